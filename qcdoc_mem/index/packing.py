"""Packing memory into text that never exceeds a token budget."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from qcdoc_mem.models.records import SUMMARY_SECTIONS, Fact, KeptTurn, SearchRecord, Summary
from qcdoc_mem.text.tags import escape_for_context
from qcdoc_mem.text.words import one_line, split_sentences

OPEN, CLOSE = "<memory>\n", "</memory>"
_RULES, _PROFILE, _FACTS = "Keep in mind:\n", "About the user:\n", "Facts about the user:\n"
_TITLES = dict(
    zip(SUMMARY_SECTIONS, ("Work", "Personal", "Top of mind", "Recent months", "Earlier", "Background"), strict=True)
)
_TIME_BOUND = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|recently|currently|ago|soon|years? old|"
    r"(?:this|last|next) (?:\w+day|week|weekend|month|year|spring|summer|autumn|fall|winter))\b"
    r"|今[天年]|明[天年]|去年|最近|目前|正在|[上下]个?[周月]|岁"
)
_LEADING_FACTS = 3
_NEARLY_FULL_TOKENS, _LAST_TRIES = 40, 50
Part = Callable[[int, Callable[[str], int]], str]
"""Renders whole lines within some tokens, given a counter."""


@dataclass(frozen=True, slots=True)
class PackedContext:
    """A context block, its exact size, and the records in it."""

    text: str
    tokens: int
    ids: tuple[str, ...]


def inert(text: str) -> str:
    """Return text that cannot open or close a context block."""
    return escape_for_context(text)


def render_line(record: SearchRecord) -> str:
    """Render a record on one line. A fact has its date if it is a plan or is worded relative to when it was said."""
    if isinstance(record, KeptTurn):
        speaker = record.speaker if record.speaker and record.role == "user" else record.role.title()
        return f"- {inert(one_line(f'{speaker}: {record.content}'))}\n"
    if not isinstance(fact := record, Fact):
        return f"- {inert(one_line(record.content))}\n"
    avoid = f" (avoid: {fact.avoid})" if fact.avoid else ""
    dated = fact.category in ("goal", "decision") or _TIME_BOUND.search(fact.content)
    date = f" ({fact.created_at:%Y-%m-%d})" if dated else ""
    return f"- {inert(one_line(fact.content + avoid))}{date}\n"


def pack_context(
    *,
    guaranteed: Iterable[Fact],
    summaries: Mapping[str, Summary],
    facts: Iterable[SearchRecord],
    budget_tokens: int,
    reserve_tokens: int,
    count: Callable[[str], int],
    line: Callable[[SearchRecord], str] = render_line,
    notice: str = "",
    stood_for: Callable[[SearchRecord], Iterable[str]] = lambda _: (),
    lead: Part = lambda *_: "",
    tail: Part = lambda *_: "",
    spare_tokens: int = 0,
) -> PackedContext:
    """Fill the budget: `guaranteed` facts from their reserve, then summaries, then `facts`. Both come best first.

    After the first few, `facts` leave `spare_tokens` of the budget unused.

    A `lead` comes before them all, with up to a third of the budget. A `tail` has half of what the reserve leaves, and
    whatever the rest does not need.

    Kept turns may be among `facts`. They are shown by day, in the order in which they were said, and the facts that one
    has `stood_for` then count as shown.

    Every line ends in a line break and starts with neither a space nor `/`, so o200k never joins two lines in one
    token and the counts of the lines add up to the count of the text.
    """
    block = _Block(budget_tokens - count(OPEN) - count(CLOSE) - count(notice), count, line, stood_for)
    first = block.spend(lead(min(budget_tokens // 3, block.room), count))
    guaranteed = list(guaranteed)
    block.fill(_RULES, guaranteed, floor=max(0, block.room - reserve_tokens))
    last = block.spend(tail(block.room // 2, count))
    beyond_reserve = {fact.id for fact in guaranteed} - block.ids.keys()
    waiting = (fact for fact in facts if fact.id not in block.ids)
    leading = list(islice(waiting, _LEADING_FACTS))
    half = block.room // 2 if leading else 0
    block.fill(_FACTS, leading, first=beyond_reserve, floor=half)
    if all(fact.id not in block.ids for fact in leading):  # One at least, even if it needs more than half of the room.
        block.fill(_FACTS, leading[:1], first=beyond_reserve)
    floor = max(0, block.room - half) if leading else 0
    block.add_summaries(summaries, floor)
    block.fill(_FACTS, leading, first=beyond_reserve)
    block.fill(_FACTS, waiting, first=beyond_reserve, floor=spare_tokens)
    block.add_summaries(summaries, 0)
    block.room += block.cost(last)
    last = block.spend(tail(block.room, count))
    if not (body := first + block.text() + last):
        return PackedContext("", 0, ())
    return PackedContext(OPEN + notice + body + CLOSE, budget_tokens - block.room, tuple(block.ids))


class _Block:
    def __init__(
        self,
        room: int,
        count: Callable[[str], int],
        line: Callable[[SearchRecord], str],
        stood_for: Callable[[SearchRecord], Iterable[str]],
    ) -> None:
        self.room, self._count, self._line, self._stood_for = room, count, line, stood_for
        self.ids: dict[str, None] = {}
        self._order: dict[str, datetime] = {}
        self._parts: dict[str, dict[str, str]] = {_RULES: {}, _PROFILE: {}, _FACTS: {}}

    def cost(self, text: str) -> int:
        return sum(map(self._count, text.splitlines(keepends=True)))

    def spend(self, text: str) -> str:
        """Take room for lines that go outside the headings."""
        self.room -= self.cost(text)
        return text

    def text(self) -> str:
        profile = self._parts[_PROFILE]
        parts = {heading: list(lines.values()) for heading, lines in self._parts.items()}
        parts[_PROFILE] = [profile[section] for section in SUMMARY_SECTIONS if section in profile]
        days = sorted(parts.keys() - {_RULES, _PROFILE, _FACTS})
        parts |= {
            day: [self._parts[day][key] for key in sorted(self._parts[day], key=self._order.__getitem__)]
            for day in days
        }
        return "".join(
            heading + "".join(parts[heading]) for heading in (_RULES, _PROFILE, _FACTS, *days) if parts[heading]
        )

    def fill(
        self, heading: str, records: Iterable[SearchRecord], *, first: set[str] | None = None, floor: int = 0
    ) -> None:
        """Add each record that leaves `floor` tokens free; those in `first` go under the first heading."""
        tries = _LAST_TRIES
        for record in records:
            if record.id in self.ids:
                continue
            under = _RULES if first and record.id in first else heading
            if isinstance(record, KeptTurn):
                under, self._order[record.id] = f"Said on {record.created_at:%Y-%m-%d}:\n", record.received_at
            if self._put(under, record.id, self._line(record), floor):
                self.ids |= dict.fromkeys((record.id, *self._stood_for(record)))
            elif self.room - floor < _NEARLY_FULL_TOKENS and not (tries := tries - 1):
                return

    def add_summaries(self, summaries: Mapping[str, Summary], floor: int) -> None:
        """Add, or lengthen, each summary by as many whole sentences as fit."""
        for section in SUMMARY_SECTIONS:
            if section in summaries:
                text, end = inert(one_line(summaries[section].text)), 0
                ends = [end := text.index(sentence, end) + len(sentence) for sentence in split_sentences(text)]
                lines = (f"- {_TITLES[section]}: {text[:end]}\n" for end in reversed(ends))
                any(self._put(_PROFILE, section, line, floor) for line in lines)

    def _put(self, heading: str, key: str, line: str, floor: int) -> bool:
        lines = self._parts.setdefault(heading, {})
        cost = self._count(line) - (self._count(lines[key]) if key in lines else 0)
        cost += 0 if lines else self._count(heading)
        if self.room - cost < floor:
            return False
        self.room -= cost
        lines[key] = line
        return True
