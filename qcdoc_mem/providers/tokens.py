"""Exact token counts with the o200k vocabulary that ships in the package. Nothing is downloaded."""

import gzip
import threading
from binascii import a2b_base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

_VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SAFE_CHARS = 200_000
_loading = threading.Lock()


def count_tokens(text: str) -> int:
    """Return the number of o200k tokens in `text`. Special-token strings count as ordinary text."""
    with _loading:
        encoding = _encoding()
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
