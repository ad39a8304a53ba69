"""Pure functions on a user's history of commits: tracing facts through it, undoing commits, and pruning it.

The operations that call them are in `operations/history.py` and `operations/maintenance.py`.
"""
