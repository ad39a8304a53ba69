"""The commands with which a person checks and corrects what memory did."""
