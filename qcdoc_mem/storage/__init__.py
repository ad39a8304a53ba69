"""Where memory is kept.

Start with `port.py`, which defines `Store`, the interface that the rest of the package uses. `files/` and `postgres/`
implement it, and `opening.py` chooses between them. The other modules here are shared by both stores.
"""
