"""The commands for changing the extractor's prompts and measuring the effect."""
