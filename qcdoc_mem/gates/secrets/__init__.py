"""Finds and redacts secrets: keys, passwords, card and bank numbers, and national ids.

`scanner.py` is the way in. It runs the `find_` functions of the other modules, each of which yields the spans of one
kind of secret. `redaction.py` applies a scanner to what a call returns.
"""
