"""The result types of facts."""

from qcdoc_mem.results import FactResult, SearchHit


def test_a_search_hit_declares_every_key_of_a_fact():
    # MCP clients get only the declared keys.
    keys = set(FactResult.__annotations__) - {"review_id"}  # Only an edit that awaits review has this one.
    assert keys <= set(SearchHit.__annotations__), "add the new key to SearchHit too"
