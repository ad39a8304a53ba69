"""One module for each kind of decision in a proposal.

Each has the gates that compare such a decision with stored memory, and an `apply` function that adds a decision to the
plan once it has passed them all. `gates/gate_list.py` puts the gates in order.
"""
