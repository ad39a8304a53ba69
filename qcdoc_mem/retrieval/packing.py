"""Packing facts, summaries and kept turns into a `<memory>` block that never exceeds a token budget.

Every line ends in a line break and starts with neither a space nor `/`. The o200k tokenizer therefore never joins two
lines in one token, and the token counts of the lines add up to the count of the whole text.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

from qcdoc_mem.index.lines import LineRenderer, to_safe_line
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Fact, KeptTurn, SearchRecord, Summary
from qcdoc_mem.text.words import split_sentences

OPENING_TAG = "<memory>\n"
CLOSING_TAG = "</memory>"

_GUARANTEED_HEADING = "Keep in mind:\n"
_SUMMARIES_HEADING = "About the user:\n"
_FACTS_HEADING = "Facts about the user:\n"
_OTHERS_HEADING = "About other people and things:\n"
_PAST_HEADING = "No longer true:\n"
_ANSWERS_HEADING = "What the assistant said earlier:\n"
_FIXED_HEADINGS = (
    _GUARANTEED_HEADING,
    _SUMMARIES_HEADING,
    _FACTS_HEADING,
    _OTHERS_HEADING,
    _PAST_HEADING,
    _ANSWERS_HEADING,
)
"""In the order in which they are shown. The kept turns follow, with a heading for each day."""
_SUMMARY_TITLES = dict(
    zip(SUMMARY_SECTIONS, ("Work", "Personal", "Top of mind", "Recent months", "Earlier", "Background"), strict=True)
)
_PASSING_SECTIONS = ("topOfMind", "recentMonths")
_FRESH_SUMMARY_DAYS = 30
"""After this, a summary in one of the passing sections shows its date."""
_ANY_DAY = Viewpoint(date.min)

_TOP_RECORDS = 3
"""How many of the best records are added before the summaries."""
_NEARLY_FULL_TOKENS = 40
_MAX_MISSES_WHEN_NEARLY_FULL = 50
"""Once the block is nearly full, the search for a record that still fits ends after this many that do not."""

TokenCounter = Callable[[str], int]
SectionRenderer = Callable[[int, TokenCounter], str]
"""Renders whole lines of text, given the most tokens that they may take and a way to count them."""


@dataclass(frozen=True, slots=True)
class PackedContext:
    """A `<memory>` block, its exact size, and the ids of the records that it shows. By default it is empty."""

    text: str = ""
    tokens: int = 0
    ids: tuple[str, ...] = ()


def pack_context(
    *,
    guaranteed: Iterable[Fact],
    summaries: Mapping[str, Summary],
    records: Iterable[SearchRecord],
    budget_tokens: int,
    reserve_tokens: int,
    count_tokens: TokenCounter,
    viewpoint: Viewpoint = _ANY_DAY,
    render_record: Callable[[SearchRecord], str] = lambda record: LineRenderer().render(record, _ANY_DAY),
    with_subject: Callable[[Fact], Fact] = lambda fact: fact,
    notice: str = "",
    covered_fact_ids: Callable[[SearchRecord], Iterable[str]] = lambda _: (),
    render_header: SectionRenderer = lambda *_: "",
    render_footer: SectionRenderer = lambda *_: "",
    spare_tokens: int = 0,
) -> PackedContext:
    """Fill a token budget: first the guaranteed facts, then the best few records, the summaries and the other records.

    Args:
        guaranteed: The facts that may use the reserve, the best first.
        summaries: The summaries, by section. One that is too long is cut at the end of a sentence.
        records: Facts, answers and kept turns, the best first. Turns are shown by day, in the order of their thread.
        budget_tokens: The most tokens that the whole block may take.
        reserve_tokens: How much of the budget goes to guaranteed facts before anything else can take it.
        count_tokens: Counts the tokens in a line.
        viewpoint: The time that the block is for, which decides what is past.
        render_record: Renders a record as one line.
        with_subject: Returns a fact with the subject that decides its heading.
        notice: A line to put right after the opening tag.
        covered_fact_ids: Returns the facts that a kept turn stands in for. Once it is shown, they count as shown.
        render_header: Renders the text that comes first. It may take up to a third of the budget.
        render_footer: Renders the text that comes last. It may take half of what is left after the guaranteed facts,
            and also whatever the rest does not need.
        spare_tokens: How much of the budget the records must leave unused, apart from the best few.

    Returns:
        The block, which is empty if nothing fits.
    """
    frame_tokens = count_tokens(OPENING_TAG) + count_tokens(CLOSING_TAG) + count_tokens(notice)
    packer = _Packer(
        budget_tokens - frame_tokens, count_tokens, viewpoint, render_record, with_subject, covered_fact_ids
    )

    header = render_header(min(budget_tokens // 3, packer.free_tokens), count_tokens)
    packer.free_tokens -= count_lines_tokens(header, count_tokens)
    packer.add_guaranteed_facts(list(guaranteed), reserve_tokens)

    # Set the footer's share aside. It is rendered again at the end, when it is known how much else is left.
    footer_tokens = count_lines_tokens(render_footer(packer.free_tokens // 2, count_tokens), count_tokens)
    packer.free_tokens -= footer_tokens
    packer.add_records_and_summaries(records, summaries, spare_tokens)
    packer.free_tokens += footer_tokens
    footer = render_footer(packer.free_tokens, count_tokens)
    packer.free_tokens -= count_lines_tokens(footer, count_tokens)

    body = header + packer.render() + footer
    if not body:
        return PackedContext()
    text = OPENING_TAG + notice + body + CLOSING_TAG
    return PackedContext(text, budget_tokens - packer.free_tokens, tuple(packer.shown_ids))


def count_lines_tokens(text: str, count_tokens: TokenCounter) -> int:
    """Count the tokens in a text line by line, so that each line's count can come from a cache."""
    return sum(map(count_tokens, text.splitlines(keepends=True)))


class _Packer:
    """Collects lines under their headings, and keeps track of how many tokens are still free."""

    def __init__(
        self,
        free_tokens: int,
        count_tokens: TokenCounter,
        viewpoint: Viewpoint,
        render_record: Callable[[SearchRecord], str],
        with_subject: Callable[[Fact], Fact],
        covered_fact_ids: Callable[[SearchRecord], Iterable[str]],
    ) -> None:
        self.free_tokens = free_tokens
        self.shown_ids: dict[str, None] = {}  # Used as an ordered set.
        self._count_tokens = count_tokens
        self._viewpoint = viewpoint
        self._render_record = render_record
        self._with_subject = with_subject
        self._covered_fact_ids = covered_fact_ids
        self._guaranteed_ids: Collection[str] = ()
        self._turn_arrivals: dict[str, datetime] = {}
        self._lines_by_heading: dict[str, dict[str, str]] = {heading: {} for heading in _FIXED_HEADINGS}
        """Under each heading, the lines by record id or summary section. Each day of kept turns adds a heading."""

    def add_guaranteed_facts(self, facts: list[Fact], reserve_tokens: int) -> None:
        """Add the guaranteed facts that fit the reserve. The others may still be added later, as ordinary records."""
        self._guaranteed_ids = {fact.id for fact in facts}
        self._add_records(facts, keep_free=max(0, self.free_tokens - reserve_tokens))

    def add_records_and_summaries(
        self, records: Iterable[SearchRecord], summaries: Mapping[str, Summary], spare_tokens: int
    ) -> None:
        """Share the free tokens between records and summaries, so that neither can crowd the other out."""
        remaining = (record for record in records if record.id not in self.shown_ids)
        top_records = list(islice(remaining, _TOP_RECORDS))
        if top_records:
            half = self.free_tokens // 2
            self._add_records(top_records, keep_free=half)
            if not any(record.id in self.shown_ids for record in top_records):
                self._add_records(top_records[:1])  # Show the best one, even if it needs more than half.
            self._add_summaries(summaries, keep_free=max(0, self.free_tokens - half))
            self._add_records(top_records)
            self._add_records(remaining, keep_free=spare_tokens)
        else:
            self._add_summaries(summaries)
        self._add_summaries(summaries)  # Lengthen them with whatever is left.

    def render(self) -> str:
        """Join the headings and their lines."""
        text = ""
        for heading in _FIXED_HEADINGS:
            keys: Collection[str] = self._lines_by_heading[heading]
            if heading == _SUMMARIES_HEADING:
                keys = [section for section in SUMMARY_SECTIONS if section in keys]
            text += self._render_heading(heading, keys)

        day_headings = self._lines_by_heading.keys() - _FIXED_HEADINGS
        for heading in sorted(day_headings):
            turn_ids = sorted(self._lines_by_heading[heading], key=self._turn_arrivals.__getitem__)
            text += self._render_heading(heading, turn_ids)
        return text

    def _render_heading(self, heading: str, keys: Collection[str]) -> str:
        """Render a heading and its lines in the order of `keys`, or nothing if it has no lines."""
        if not keys:
            return ""
        lines = self._lines_by_heading[heading]
        return heading + "".join(lines[key] for key in keys)

    def _add_records(self, records: Iterable[SearchRecord], *, keep_free: int = 0) -> None:
        """Add each record that leaves at least `keep_free` tokens free."""
        misses = 0
        for record in records:
            if record.id in self.shown_ids:
                continue
            if isinstance(record, KeptTurn):
                self._turn_arrivals[record.id] = record.received_at
            if self._try_to_put(self._choose_heading(record), record.id, self._render_record(record), keep_free):
                self.shown_ids[record.id] = None
                for fact_id in self._covered_fact_ids(record):
                    self.shown_ids[fact_id] = None
            elif self.free_tokens - keep_free < _NEARLY_FULL_TOKENS:
                misses += 1
                if misses == _MAX_MISSES_WHEN_NEARLY_FULL:
                    return

    def _choose_heading(self, record: SearchRecord) -> str:
        if not isinstance(record, Fact):
            return f"Said on {record.created_at:%Y-%m-%d}:\n"
        if record.is_answer:
            return _ANSWERS_HEADING
        if self._viewpoint.has_ended(record):
            return _PAST_HEADING
        if record.id in self._guaranteed_ids:
            return _GUARANTEED_HEADING
        if self._with_subject(record).subject:
            return _OTHERS_HEADING
        return _FACTS_HEADING

    def _add_summaries(self, summaries: Mapping[str, Summary], *, keep_free: int = 0) -> None:
        """Add each summary, or lengthen it, with as many whole sentences as leave `keep_free` tokens free."""
        for section in SUMMARY_SECTIONS:
            if section not in summaries:
                continue
            text = to_safe_line(summaries[section].text)
            title = _title_summary(section, summaries[section], self._viewpoint.day)
            for end in reversed(_find_sentence_ends(text)):
                line = f"- {title}: {text[:end]}\n"
                if self._try_to_put(_SUMMARIES_HEADING, section, line, keep_free):
                    break

    def _try_to_put(self, heading: str, key: str, line: str, keep_free: int) -> bool:
        """Put a line under a heading, replacing any line with the same key. Return False if it does not fit."""
        lines = self._lines_by_heading.setdefault(heading, {})
        tokens = self._count_tokens(line)
        if key in lines:
            tokens -= self._count_tokens(lines[key])
        if not lines:
            tokens += self._count_tokens(heading)
        if self.free_tokens - tokens < keep_free:
            return False
        self.free_tokens -= tokens
        lines[key] = line
        return True


def _title_summary(section: str, summary: Summary, day: date) -> str:
    """Return a summary's title. What was on the user's mind long ago has its date."""
    title = _SUMMARY_TITLES[section]
    if section in _PASSING_SECTIONS and summary.updated_at:
        written_on = summary.updated_at.date()
        if (day - written_on).days > _FRESH_SUMMARY_DAYS:
            return f"{title} (as of {written_on})"
    return title


def _find_sentence_ends(text: str) -> list[int]:
    """Return the offset at which each sentence of a text ends."""
    ends = []
    end = 0
    for sentence in split_sentences(text):
        end = text.index(sentence, end) + len(sentence)
        ends.append(end)
    return ends
