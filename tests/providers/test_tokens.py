"""The first texts of a process are counted with part of the vocabulary, and get the same counts as later ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qcdoc_mem import count_tokens
from qcdoc_mem.providers import tokens

FRAGMENTS = [*"aZzé9 '\n/…喝茶。！～-", "'LL", "  ", "internationalisation", "<|endoftext|>"]


def count_with_full_vocabulary(text):
    return len(tokens._full_encoding().encode_ordinary(text))


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_the_partial_vocabulary_gives_the_same_count_as_the_full_one(text):
    count = tokens._count_with_partial_vocabulary(text)
    if count is None:
        assert len(text) > tokens._MAX_WORD_BYTES // 3
    else:
        assert count == count_with_full_vocabulary(text)


@pytest.mark.parametrize("text", ["Любит собак", "Signs off with 🐝", "a lone \ud800", "-" * 500, "tea " * 4_000])
def test_an_unusual_or_long_first_text_is_counted_with_the_full_vocabulary(monkeypatch, text):
    monkeypatch.setattr(tokens, "_partial_chars_left", tokens._PARTIAL_VOCABULARY_CHARS)
    assert count_tokens(text) == count_with_full_vocabulary(text)
    assert tokens._partial_chars_left == 0


def test_the_vocabulary_file_is_sorted_so_that_it_can_be_searched():
    lines = tokens._vocabulary_lines()
    assert lines == sorted(lines)
