"""Finding every copy of a text in a user's data, and removing it."""
