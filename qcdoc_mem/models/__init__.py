"""The data that memory stores and passes around. Nothing here reads a file, the clock or a random number.

Start with `records.py` (facts, notes, summaries and turns) and `changes.py` (what a write does to them).
"""
