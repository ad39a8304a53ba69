"""The operations other than extraction and retrieval. Each `_plans` module has the pure planners for one of them."""
