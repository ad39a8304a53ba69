"""Suggesting the known name for a misspelt one."""

from qcdoc_mem.text.suggestions import find_nearest_name, find_similar_name

NAMES = ["remember", "forget", "search"]


def test_only_a_name_that_is_alike_is_similar():
    assert find_similar_name("serach", NAMES) == "search"
    assert find_similar_name("go", NAMES) is None
    assert find_similar_name("serach", NAMES, min_similarity=0.9) is None


def test_there_is_always_a_nearest_name():
    assert find_nearest_name("go", NAMES) == "forget"
