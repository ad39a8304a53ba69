"""Finding and redacting keys, passwords, card and bank numbers, and national ids."""
