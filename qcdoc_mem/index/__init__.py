"""What is derived from a scope's records and kept in memory, so that reading is quick."""
