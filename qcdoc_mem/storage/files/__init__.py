"""The default store: Markdown and JSON files on a local disk."""
