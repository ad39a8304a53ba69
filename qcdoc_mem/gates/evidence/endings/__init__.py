"""Decides how surely the user's words end a stored fact.

An extractor has already said that they do, so the ending is clear unless something can be shown against it.
`judge.py` asks three questions, in this order:

1. `statements`: which of the words tell of something real? What is imagined, quoted or still to come is set aside.
2. `denial` and `replacement`: do the others deny the fact, or give a new one that takes its place?
3. `leftovers`: is anything of the fact left over, which is neither ended nor kept?

`parts.py` has the terms that these share.
"""
