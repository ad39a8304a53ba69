"""The commands for project notes, standing rules and coding agents."""
