"""Exact token counts with the o200k vocabulary that ships in the package. Nothing is downloaded."""

import concurrent.futures.thread  # noqa: F401 - tiktoken needs it, and it cannot be imported once the main thread ends.
import gzip
from binascii import a2b_base64, b2a_base64
from bisect import bisect_left
from functools import cache
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from qcdoc_mem.concurrency.forks import ForkSafeLock

if TYPE_CHECKING:
    from tiktoken import Encoding

_VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SAFE_CHARS, _PIECE_BYTES = 200_000, 100
_LONG_KNOWN = regex.compile("[\n -~\xa1-\u024f‐-…、-』一-龥！-～]*")
"""Characters that every version of Unicode, and so every regex engine, classes alike."""
_loading = ForkSafeLock()


class _WarmUp:
    """Counts the first few pages by searching the sorted file, since building tiktoken's tables takes longer."""

    def __init__(self) -> None:
        self.chars_left = 12_000
        self._data = b""
        self._ranks: dict[bytes, float] = {}

    def count(self, text: str) -> int | None:
        if len(text) >= self.chars_left or not _LONG_KNOWN.fullmatch(text):
            return None
        pieces = [piece.encode() for piece in regex.findall(_PATTERN, text)]
        if any(len(piece) > _PIECE_BYTES for piece in pieces):
            return None
        self.chars_left -= len(text)
        self._data = self._data or b"\n" + gzip.decompress(_VOCABULARY.read_bytes())
        return sum(map(self._tokens_in, pieces))

    def end(self) -> None:
        self.chars_left, self._data, self._ranks = 0, b"", {}

    def _tokens_in(self, piece: bytes) -> int:
        parts = [piece] if self._rank(piece) < inf else [bytes([byte]) for byte in piece]
        while len(parts) > 1:
            rank, at = min((self._rank(first + second), at) for at, (first, second) in enumerate(pairwise(parts)))
            if rank == inf:
                break
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        return len(parts)

    def _rank(self, token: bytes) -> float:
        if token not in self._ranks:
            wanted = b2a_base64(token, newline=False) + b" "
            line = self._line(bisect_left(range(len(self._data)), wanted, 1, len(self._data) - 1, key=self._line))
            self._ranks[token] = int(line[len(wanted) :]) if line.startswith(wanted) else inf
        return self._ranks[token]

    def _line(self, offset: int) -> bytes:
        return self._data[self._data.rfind(b"\n", 0, offset) + 1 : self._data.find(b"\n", offset)]


_warm_up = _WarmUp()


def count_tokens(text: str) -> int:
    """Return the number of o200k tokens in `text`. Special-token strings count as ordinary text."""
    with _loading:
        if (count := _warm_up.count(text)) is not None:
            return count
        _warm_up.end()
        encoding = _encoding()
    if len(text) < _SAFE_CHARS:
        return len(encoding.encode_ordinary(text))
    try:
        return len(encoding.encode(text, disallowed_special=()))
    except ValueError:  # tiktoken's pattern gives up on a run of about a million like characters.
        pieces = (text[start : start + _SAFE_CHARS] for start in range(0, len(text), _SAFE_CHARS))
        return sum(len(encoding.encode(piece, disallowed_special=())) for piece in pieces)


@cache
def _encoding() -> "Encoding":
    from tiktoken import Encoding

    fields = gzip.decompress(_VOCABULARY.read_bytes()).split()
    ranks = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    return Encoding("o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})
