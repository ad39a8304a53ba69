"""The commands for saving, finding, changing and deleting facts."""
