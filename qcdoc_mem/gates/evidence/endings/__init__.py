"""Decides how surely the user's words end a stored fact.

Start at `judge.py`. It asks `actors` whom the words are about and `parts` what the fact says. Then `removal` tells
whether the words deny a part, and `replacement` whether a new fact repeats it or takes its place.
`remainders` checks a new fact that keeps the part which has not ended.
"""
