"""Exact token counts, by tiktoken with the o200k vocabulary that ships in the package. Nothing is downloaded.

Loading all 200,000 tokens into tiktoken takes about a third of a second, and a command such as `qcdoc-mem context`
counts only a few pages. For the first texts of a process, tiktoken is therefore given just the tokens that occur in
the text. It could not have used any others, so the count is the same.
"""

import concurrent.futures.thread  # noqa: F401 - tiktoken needs it, and it cannot be imported once the main thread ends.
import gzip
from binascii import a2b_base64, b2a_base64
from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from qcdoc_mem.concurrency.forks import ForkSafeLock

if TYPE_CHECKING:
    from tiktoken import Encoding

_VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
"""Each line is a token in base64, a space and the token's rank. The lines are sorted."""
_BASE64_GROUP_BYTES = 3

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_WORD_PATTERN = (
    rf"{_PREFIX}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_PREFIX}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""How o200k splits a text into words, numbers, punctuation and spaces. No token spans two of these "words"."""
_WHOLE_TEXT_PATTERN = "(?s).+"
_STABLE_CHARACTERS = regex.compile("[\n -~\xa1-\u024f‐-…、-』一-龥！-～]*")
"""Characters that every version of Unicode classifies alike, so that `regex` and tiktoken find the same words."""

_PARTIAL_VOCABULARY_CHARS = 12_000
"""How much text a process counts before it loads the whole vocabulary, which is much quicker from then on."""
_MAX_WORD_BYTES = 100
_SAFE_CHARS = 200_000
"""tiktoken's pattern gives up on a run of about a million similar characters. A text this short is always safe."""

_loading = ForkSafeLock()
_partial_chars_left = _PARTIAL_VOCABULARY_CHARS


def count_tokens(text: str) -> int:
    """Count the o200k tokens in a text. Token budgets such as `max_tokens` are measured with this function.

    Args:
        text: Any text. Special-token strings such as `<|endoftext|>` count as ordinary text.

    Returns:
        The number of tokens.
    """
    global _partial_chars_left
    with _loading:
        if len(text) < _partial_chars_left:
            count = _count_with_partial_vocabulary(text)
            if count is not None:
                _partial_chars_left -= len(text)
                return count
        _partial_chars_left = 0
        encoding = _full_encoding()

    if len(text) < _SAFE_CHARS:
        return len(encoding.encode_ordinary(text))
    try:
        return len(encoding.encode(text, disallowed_special=()))  # Unlike `encode_ordinary`, it fails cleanly.
    except ValueError:
        count = 0
        for start in range(0, len(text), _SAFE_CHARS):
            count += len(encoding.encode(text[start : start + _SAFE_CHARS], disallowed_special=()))
        return count


def _count_with_partial_vocabulary(text: str) -> int | None:
    """Count with only the tokens that occur in the text. Return None if the text needs the full encoding."""
    if not text:
        return 0
    if not _STABLE_CHARACTERS.fullmatch(text):
        return None
    # The words are found here, since tiktoken would spend 3 ms on compiling the pattern for each new encoding.
    words = regex.findall(_WORD_PATTERN, text)
    ranks: dict[bytes, int] = {}
    for word in words:
        word_bytes = word.encode()
        if len(word_bytes) > _MAX_WORD_BYTES:
            return None
        ranks.update(_find_tokens_in(word_bytes))
    encoding = _build_encoding(_WHOLE_TEXT_PATTERN, ranks)
    return sum(len(encoding.encode_ordinary(word)) for word in words)


def _find_tokens_in(word: bytes) -> dict[bytes, int]:
    """Return the tokens that tiktoken could use for a word, with their ranks."""
    rank, _ = _look_up(word)
    if rank is not None:
        return {word: rank}  # Most words are one token, and tiktoken never splits those.
    ranks = {}
    for start in range(len(word)):
        for end in range(start + 1, len(word) + 1):
            rank, may_begin_token = _look_up(word[start:end])
            if rank is not None:
                ranks[word[start:end]] = rank
            if not may_begin_token:
                break
    return ranks


def _look_up(candidate: bytes) -> tuple[int | None, bool]:
    """Return the rank of these bytes, or None if they are not a token, and whether a token may begin with them."""
    lines = _vocabulary_lines()
    encoded = b2a_base64(candidate, newline=False)
    token, _, rank = lines[bisect_left(lines, encoded, hi=len(lines) - 1)].partition(b" ")
    if token == encoded:
        return int(rank), True
    # Base64 keeps a prefix recognisable only when the prefix is a whole number of groups.
    is_whole_groups = len(candidate) % _BASE64_GROUP_BYTES == 0
    return None, token.startswith(encoded) or not is_whole_groups


@cache
def _vocabulary_lines() -> list[bytes]:
    return gzip.decompress(_VOCABULARY.read_bytes()).splitlines()


@cache
def _full_encoding() -> "Encoding":
    _vocabulary_lines.cache_clear()  # They take 10 MB, and are not searched again.
    fields = gzip.decompress(_VOCABULARY.read_bytes()).split()
    tokens = map(a2b_base64, fields[::2])
    ranks = map(int, fields[1::2])
    return _build_encoding(_WORD_PATTERN, dict(zip(tokens, ranks, strict=True)))


def _build_encoding(pattern: str, ranks: dict[bytes, int]) -> "Encoding":
    from tiktoken import Encoding

    return Encoding("o200k_base", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
