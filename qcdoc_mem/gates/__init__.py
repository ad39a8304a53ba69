"""The checks that decide which parts of a proposal are stored."""
