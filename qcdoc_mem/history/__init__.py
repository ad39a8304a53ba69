"""Reading, undoing and pruning a user's history of commits."""
