"""Decides which messages of a conversation are new, which are private, and which are kept for search.

`messages` reads a caller's messages into turns. `turn_selection` then chooses the ones to queue and to keep, using
`new_turns` and `privacy`. `copied_turns` recognises the messages that a fork has from another thread. `retraction`
plans how to take back what an edit or a request for privacy covers.
"""
