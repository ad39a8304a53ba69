"""Find a model's copy of a quote in what the user really wrote."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

import regex

from qcdoc_mem.gates.evidence.lexicon import Lexicon, Unit, cut
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.distance import count_typos
from qcdoc_mem.text.words import is_unspaced

_ELISION = regex.compile(r"\.{3,}|…+|⋯+|。{3,}|\. \. \.")
_CLOSING = regex.compile(r"[.!?。！？%]*")
_MOST_CANDIDATES = 4
_LONGEST_LOOSE_QUOTE = 400
"""In units. Aligning costs the square of the length, and a longer copy is either exact or elided."""

Span = tuple[int, int]


@dataclass(frozen=True)
class Quote:
    """The user's own words, and the turn that holds them."""

    turn: Turn
    text: str
    """A substring of `turn.text`, which covers whatever the model elided."""
    start: int | None = None
    """Where `text` stands in the turn; its first occurrence if not given."""


class _Text:
    """One turn, indexed by its units."""

    def __init__(self, turn: Turn, units: list[Unit]) -> None:
        self.turn, self.units = turn, units
        self.forms = [unit.form for unit in units]
        self.places: dict[str, list[int]] = {}
        for at, form in enumerate(self.forms):
            self.places.setdefault(form, []).append(at)


class Locator:
    """Finds quotes in the user's turns of one batch."""

    def __init__(self, turns: Sequence[Turn], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._texts = [_Text(turn, self._cut(turn.text)) for turn in reversed(turns) if turn.role == "user"]

    def _cut(self, text: str) -> list[Unit]:
        return cut(text, self._lexicon.abbreviations)

    def locate(self, quote: str) -> Quote | None:
        """Prefer an exact match to a loose one, then a turn that is the quote in whole, then the latest turn."""
        pieces = [forms for piece in _ELISION.split(quote) if (forms := [unit.form for unit in self._cut(piece)])]
        if not pieces:
            return None
        whole = [form for piece in pieces for form in piece]
        for wanted, loose in (([whole], False), (pieces, False), (pieces, True)):
            found = [(text, span) for text in self._texts if (span := self._find_all(wanted, text, loose))]
            if found:
                return _quote(*max(found, key=lambda each: each[1] == (0, len(each[0].forms))))
        return self._across_turns(pieces)

    def _across_turns(self, pieces: Sequence[list[str]]) -> Quote | None:
        """A quote that joins several messages stands for the one that holds its longest piece."""
        found = []
        for piece in sorted(pieces, key=len, reverse=True):
            holders = ((text, span) for text in self._texts if (span := _find_exactly(piece, text, 0)))
            if len(piece) < 3 or not (holder := next(holders, None)):
                return None
            found.append(holder)
        return _quote(*found[0]) if len({text for text, _ in found}) > 1 else None

    def _find_all(self, pieces: Sequence[list[str]], text: _Text, loose: bool) -> Span | None:
        spans: list[Span] = []
        for piece in pieces:
            after = spans[-1][1] if spans else 0
            span = _find_exactly(piece, text, after) or (self._find_loosely(piece, text, after) if loose else None)
            if not span:
                return None
            if spans and span[0] - after <= 3 and not self._lexicon.negations.isdisjoint(text.forms[after : span[0]]):
                return None
            spans.append(span)
        return spans[0][0], spans[-1][1]

    def _find_loosely(self, piece: list[str], text: _Text, after: int) -> Span | None:
        if len(piece) > _LONGEST_LOOSE_QUOTE:
            return None
        slack = max(6, len(piece) // 2)
        for start in _likely_starts(piece, text, after):
            low = max(after, start - slack)
            if span := self._align(piece, text.forms[low : start + len(piece) + slack]):
                return low + span[0], low + span[1]
        return None

    def _align(self, piece: list[str], window: list[str]) -> Span | None:
        """Return the part of `window` that `piece` is a tidied copy of."""
        blocks = SequenceMatcher(None, piece, window, autojunk=False).get_matching_blocks()[:-1]
        if sum(block.size for block in blocks) * 2 < len(piece):
            return None
        first, last = blocks[0], blocks[-1]
        gaps = [
            (piece[one.a + one.size : other.a], window[one.b + one.size : other.b]) for one, other in pairwise(blocks)
        ]
        if not all(self._tidies(ours, theirs) for ours, theirs in gaps):
            return None
        end = last.b + last.size
        head = self._edge(piece[: first.a], [window[max(first.b - n, 0) : first.b] for n in range(first.a + 3)])
        tail_words = piece[last.a + last.size :]
        tail = self._edge(tail_words, [window[end : end + n] for n in range(len(tail_words) + 3)])
        return None if head is None or tail is None else (first.b - head, end + tail)

    def _edge(self, ours: list[str], choices: Sequence[list[str]]) -> int | None:
        """Return how many of the user's words the unmatched start or end of a quote stands for."""
        if not ours:
            return 0
        nearest = sorted(choices, key=lambda theirs: abs(len(theirs) - len(ours)))
        for theirs in nearest:
            if theirs and self._respells(ours, theirs):
                return len(theirs)
        opposed = len(choices) > 1 and self._swaps_pronoun(ours, choices[min(len(ours), len(choices) - 1)])
        return 0 if len(ours) <= 3 and self._lexicon.fillers.issuperset(ours) and not opposed else None

    def _tidies(self, ours: list[str], theirs: list[str]) -> bool:
        """Allow typos, small words put in, and a few words left out, if no negation or number is among them."""
        if self._respells(ours, theirs):
            return True
        if self._swaps_pronoun(ours, theirs) or any(map(self._is_protected, theirs if not ours else ())):
            return False
        if not ours:
            return len(theirs) <= 6
        ours, theirs = ([form for form in forms if form not in self._lexicon.fillers] for forms in (ours, theirs))
        return self._respells(ours, theirs) or (
            not ours and len(theirs) <= 2 and not any(map(self._is_protected, theirs))
        )

    def _swaps_pronoun(self, ours: Sequence[str], theirs: Sequence[str]) -> bool:
        mine, yours = (self._lexicon.pronouns.intersection(forms) for forms in (ours, theirs))
        return bool(mine and yours and mine.isdisjoint(yours))

    def _respells(self, ours: Sequence[str], theirs: Sequence[str]) -> bool:
        if "".join(ours) == "".join(theirs):
            return not any(form.isdigit() for form in ours) or not all(form.isdigit() for form in (*ours, *theirs))
        if len(ours) != len(theirs) or (len(ours) > 1 and is_unspaced(ours[0])):
            return False
        return all(map(self._is_typo, ours, theirs))

    def _is_protected(self, form: str) -> bool:
        return form in self._lexicon.negations or form in self._lexicon.numbers or any(map(str.isdigit, form))

    def _is_typo(self, one: str, other: str) -> bool:
        numbers = self._lexicon.numbers
        if one == other or any(a in numbers and f"{numbers[a]:g}" == b for a, b in ((one, other), (other, one))):
            return True
        if self._is_protected(one) or self._is_protected(other) or not (one + other).isalpha():
            return False
        if is_unspaced(one) and is_unspaced(other):
            return len(one) == len(other) == 1 and {one, other} <= self._lexicon.fillers
        shorter, longer = sorted((one, other), key=len)
        if longer.removesuffix(shorter) in self._lexicon.negative_prefixes:
            return False
        return len(longer) >= 3 and count_typos(one, other) <= (2 if len(longer) >= 7 else 1)


def _find_exactly(piece: list[str], text: _Text, after: int) -> Span | None:
    if not all(form in text.places for form in piece):
        return None
    rarest = min(range(len(piece)), key=lambda at: len(text.places.get(piece[at], ())))
    for place in text.places.get(piece[rarest], ()):
        start = place - rarest
        if start >= after and text.forms[start : start + len(piece)] == piece:
            return start, start + len(piece)
    return None


def _likely_starts(piece: Sequence[str], text: _Text, after: int) -> Iterator[int]:
    """Let each word of the quote vote for where the quote would begin."""
    if sum(form in text.places for form in piece) * 2 < len(piece):
        return
    votes: Counter[int] = Counter()
    for at, form in enumerate(piece):
        votes.update(place - at for place in text.places.get(form, ())[:200] if place >= after)
    yield from (start for start, _ in votes.most_common(_MOST_CANDIDATES))


def _quote(text: _Text, span: Span) -> Quote:
    start, end = text.units[span[0]].start, text.units[span[1] - 1].end
    closing = _CLOSING.match(text.turn.text, end)
    return Quote(text.turn, text.turn.text[start : closing.end() if closing else end], start)
