"""The gates: the checks that decide which parts of an extractor's proposal are stored.

Start at `gate_list.py`, which lists every gate in the order in which it runs. `decide.py` runs that list over a
proposal, and `decisions/` has the gates and the effect of each of the six kinds of decision. The other modules are what
the gates use: `evidence/` compares a claim with the user's words, `dedup.py` finds duplicates, and `secrets/` finds
secrets.

Nothing here reads a file, the clock or a model. The result is a `Plan`, which the store commits.
"""
