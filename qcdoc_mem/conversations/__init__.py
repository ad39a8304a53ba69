"""Deciding which messages of a conversation are new, which are private, and which are kept."""
