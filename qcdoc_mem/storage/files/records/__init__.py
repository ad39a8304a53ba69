"""The format of each kind of file in a data directory.

These modules read files, and most of them write by returning journal steps: a function whose name ends in `_step` or
`_steps` changes nothing until its result is committed.
"""
