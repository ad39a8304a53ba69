"""Finds the words that the user really wrote, given a model's copy of them.

A model rarely copies a quote exactly. Case, punctuation and abbreviations never matter here, the model may leave parts
out with "...", and `loose_matching.py` allows for the rest.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from qcdoc_mem.gates.evidence.lexicon import Lexicon, split_units
from qcdoc_mem.gates.evidence.loose_matching import LooseMatcher, UnitRange
from qcdoc_mem.models.records import Turn

_ELLIPSIS = regex.compile(r"\.{3,}|…+|⋯+|。{3,}|\. \. \.")
_CLOSING_PUNCTUATION = regex.compile(r"[.!?。！？%]*")

# The cost of loose matching is the square of the length, and a longer copy is either exact or has an ellipsis.
_MAX_LOOSE_FRAGMENT_UNITS = 400
_MAX_LOOSE_CANDIDATES = 4
_MAX_VOTES_PER_UNIT = 200
_MIN_WINDOW_MARGIN_UNITS = 6
_MAX_SHORT_GAP_UNITS = 3
_MIN_CROSS_TURN_FRAGMENT_UNITS = 3

_Fragment = list[str]
"""The forms of the units in one part of a quote, between its ellipses."""


@dataclass(frozen=True)
class Quote:
    """The user's own words, and the turn that contains them."""

    turn: Turn
    text: str
    """A substring of `turn.text`. It includes whatever the model left out with an ellipsis."""
    start: int | None = None
    """The position of `text` in the turn. None means its first occurrence."""


class _IndexedTurn:
    """One turn of the user's, with the positions of each of its units."""

    def __init__(self, turn: Turn, text: str, lexicon: Lexicon) -> None:
        self._turn = turn
        self._units = split_units(text, lexicon.abbreviations)
        self.forms = [unit.form for unit in self._units]
        self._positions: dict[str, list[int]] = {}
        for position, form in enumerate(self.forms):
            self._positions.setdefault(form, []).append(position)

    def find_exactly(self, fragment: _Fragment, search_from: int = 0) -> UnitRange | None:
        """Return the first exact occurrence of a fragment that starts at or after `search_from`."""
        if not all(form in self._positions for form in fragment):
            return None
        # The fragment can only be where its rarest unit is.
        rarest_form = min(fragment, key=lambda form: len(self._positions[form]))
        offset = fragment.index(rarest_form)
        for position in self._positions[rarest_form]:
            start = position - offset
            end = start + len(fragment)
            if start >= search_from and self.forms[start:end] == fragment:
                return UnitRange(start, end)
        return None

    def guess_starts(self, fragment: _Fragment, search_from: int) -> list[int]:
        """Return the likeliest starts of an inexact copy. Each of its units votes for where the copy would begin."""
        present_forms = [form for form in fragment if form in self._positions]
        if len(present_forms) * 2 < len(fragment):
            return []
        votes: Counter[int] = Counter()
        for offset, form in enumerate(fragment):
            for position in self._positions.get(form, [])[:_MAX_VOTES_PER_UNIT]:
                if position >= search_from:
                    votes[position - offset] += 1
        return [start for start, _count in votes.most_common(_MAX_LOOSE_CANDIDATES)]

    def build_quote(self, units: UnitRange) -> Quote:
        """Return the original text of a range of units, with any punctuation that closes it."""
        start = self._units[units.start].start
        end = self._units[units.end - 1].end
        closing = _CLOSING_PUNCTUATION.match(self._turn.text, end)
        if closing:
            end = closing.end()
        return Quote(self._turn, self._turn.text[start:end], start)


class _Match(NamedTuple):
    """A place in a turn where a quote was found."""

    turn: _IndexedTurn
    units: UnitRange


class QuoteLocator:
    """Finds quotes in the user's turns of one batch, or in the assistant's.

    `blank` may put spaces in the place of whatever a quote can leave out of a turn's text.
    """

    def __init__(
        self, turns: Sequence[Turn], lexicon: Lexicon, role: str = "user", blank: Callable[[str], str] = str
    ) -> None:
        self._lexicon = lexicon
        self._loose_matcher = LooseMatcher(lexicon)
        self._turns_latest_first: list[_IndexedTurn] = []
        for turn in reversed(turns):
            if turn.role == role:
                self._turns_latest_first.append(_IndexedTurn(turn, blank(turn.text), lexicon))

    def find_quote(self, quoted_text: str) -> Quote | None:
        """Return what the user wrote that a model's quote is a copy of, or None.

        An exact match is preferred to a loose one, then a turn that is nothing but the quote, then the latest turn.
        """
        fragments = []
        all_forms = []
        for part in _ELLIPSIS.split(quoted_text):
            fragment = [unit.form for unit in split_units(part, self._lexicon.abbreviations)]
            if fragment:
                fragments.append(fragment)
                all_forms += fragment
        if not fragments:
            return None

        # The ellipsis may be the user's own, so the quote is first tried as one fragment.
        match = (
            self._find_in_best_turn([all_forms], loosely=False)
            or self._find_in_best_turn(fragments, loosely=False)
            or self._find_in_best_turn(fragments, loosely=True)
            or self._find_across_turns(fragments)
        )
        if match is None:
            return None
        return match.turn.build_quote(match.units)

    def _find_in_best_turn(self, fragments: Sequence[_Fragment], *, loosely: bool) -> _Match | None:
        """Return the latest turn that consists of the fragments, or else the latest that contains them."""
        latest_match = None
        for turn in self._turns_latest_first:
            units = self._find_in_order(fragments, turn, loosely=loosely)
            if units is None:
                continue
            if units == UnitRange(0, len(turn.forms)):
                return _Match(turn, units)
            if latest_match is None:
                latest_match = _Match(turn, units)
        return latest_match

    def _find_in_order(self, fragments: Sequence[_Fragment], turn: _IndexedTurn, *, loosely: bool) -> UnitRange | None:
        """Find the fragments one after another in a turn, and return the range from the first to the last."""
        ranges: list[UnitRange] = []
        search_from = 0
        for fragment in fragments:
            units = turn.find_exactly(fragment, search_from)
            if units is None and loosely:
                units = self._find_loosely(fragment, turn, search_from)
            if units is None:
                return None
            if ranges and self._skips_a_negation(turn, search_from, units.start):
                return None
            ranges.append(units)
            search_from = units.end
        return UnitRange(ranges[0].start, ranges[-1].end)

    def _skips_a_negation(self, turn: _IndexedTurn, gap_start: int, gap_end: int) -> bool:
        """Catch "I ... eat meat" as a quote of "I do not eat meat"."""
        is_short_gap = gap_end - gap_start <= _MAX_SHORT_GAP_UNITS
        return is_short_gap and not self._lexicon.negations.isdisjoint(turn.forms[gap_start:gap_end])

    def _find_loosely(self, fragment: _Fragment, turn: _IndexedTurn, search_from: int) -> UnitRange | None:
        if len(fragment) > _MAX_LOOSE_FRAGMENT_UNITS:
            return None
        margin = max(_MIN_WINDOW_MARGIN_UNITS, len(fragment) // 2)
        for likely_start in turn.guess_starts(fragment, search_from):
            window_start = max(search_from, likely_start - margin)
            window = turn.forms[window_start : likely_start + len(fragment) + margin]
            units = self._loose_matcher.align(fragment, window)
            if units is not None:
                return UnitRange(window_start + units.start, window_start + units.end)
        return None

    def _find_across_turns(self, fragments: Sequence[_Fragment]) -> _Match | None:
        """Find a quote that joins exact fragments of several turns. Its longest fragment stands for all of it."""
        matches = []
        for fragment in sorted(fragments, key=len, reverse=True):
            if len(fragment) < _MIN_CROSS_TURN_FRAGMENT_UNITS:
                return None
            match = self._find_latest_exact_match(fragment)
            if match is None:
                return None
            matches.append(match)
        if all(match.turn is matches[0].turn for match in matches):
            return None
        return matches[0]

    def _find_latest_exact_match(self, fragment: _Fragment) -> _Match | None:
        for turn in self._turns_latest_first:
            units = turn.find_exactly(fragment)
            if units is not None:
                return _Match(turn, units)
        return None
