"""Reading and writing files of conversations and of memories."""
