"""The file store's queue of conversations that wait for extraction."""
