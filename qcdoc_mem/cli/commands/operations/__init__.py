"""The commands for the person who runs the store: checks, backups, access tokens and workers."""
