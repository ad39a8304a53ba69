"""The smaller protocols that `Store` is made of, one for each job, with the values that their methods take and return.

Callers never need them separately: they hold a `Store`, which inherits from all of them.
"""
