"""Reading text, JSON and YAML from files that people saved."""
