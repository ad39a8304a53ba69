"""The format of each kind of file in a data directory."""
