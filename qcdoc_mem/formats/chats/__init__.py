"""Readers for conversations that were saved as files."""
