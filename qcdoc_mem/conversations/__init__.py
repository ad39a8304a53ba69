"""Decides which messages of a conversation are new, which are private, and which are kept for search.

`messages` reads a caller's messages into turns. `turn_selection` then chooses the ones to queue and to keep, using
`new_turns` and `privacy`. `retraction` plans how to take back what an edit or a request for privacy covers.
"""
