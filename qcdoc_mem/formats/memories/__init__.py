"""The export format: one list of records, written as JSON, JSON Lines or Markdown, and read back from any of them."""
