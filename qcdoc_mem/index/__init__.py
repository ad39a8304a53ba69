"""The in-memory index of a scope: data that is derived from its records, so that reading them is quick."""
