"""Reading and writing files: conversations in `chats/`, and exported memories in `memories/`."""
