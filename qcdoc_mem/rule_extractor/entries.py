"""What a batch has done to each stored or new fact, and the decisions that follow from that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from qcdoc_mem.models.proposal import Addition, Proposal, Reinforcement, Removal
from qcdoc_mem.models.records import Fact
from qcdoc_mem.rule_extractor.normalized_fact import NormalizedFact
from qcdoc_mem.rule_extractor.own_text import MASK
from qcdoc_mem.rule_extractor.statements import Statement

_MAX_QUOTE_CHARS = 600


@dataclass(eq=False, slots=True)
class Entry:
    """A stored fact or a new one from this batch, and what the batch has done to it so far."""

    fact: Fact
    """A new fact has no id."""
    normalized: NormalizedFact
    stated_by: Statement | None = None
    ended_by: Statement | None = None
    doubted_by: Statement | None = None
    """Words that may have ended a stored fact."""
    replaces: list["Entry"] = field(default_factory=list)
    """The stored facts that a new one replaces."""
    part_of: "Entry | None" = None
    """The list of which this is what is left, after one of its items ended."""

    @property
    def is_stored(self) -> bool:
        """Whether the fact was in memory before this batch."""
        return bool(self.fact.id)


def build_proposal(stored_entries: Iterable[Entry], new_entries: Sequence[Entry], *, names_speakers: bool) -> Proposal:
    """Return the decisions that give the entries' net effect.

    With `names_speakers`, a fact says who its "I" is: "Mira: I live in Oslo".
    """
    additions = []
    replaced: set[Entry] = set()
    split_lists = {entry.part_of for entry in new_entries}
    for entry in new_entries:
        if entry.part_of and not entry.part_of.ended_by:
            continue
        if entry.ended_by:
            if _was_true_for_a_time(entry, entry.ended_by) and entry not in split_lists:
                addition = _build_addition(replace(entry, replaces=[]), names_speakers=names_speakers)
                additions.append(addition.model_copy(update={"end_quote": entry.ended_by.quote}))
            continue
        additions.append(_build_addition(entry, names_speakers=names_speakers))
        if entry.stated_by:
            replaced.update(entry.replaces)
    removals = []
    reinforcements = []
    for entry in stored_entries:
        if entry in replaced:
            continue
        if entry.ended_by:
            removals.append(_build_removal(entry.fact.id, entry.ended_by))
        elif entry.doubted_by:
            removals.append(_build_removal(entry.fact.id, entry.doubted_by, only_disputes=True))
        elif entry.stated_by:
            reinforcements.append(Reinforcement(id=entry.fact.id, quote=entry.stated_by.quote))
    return Proposal(add=tuple(additions), reinforce=tuple(reinforcements), remove=tuple(removals))


def _was_true_for_a_time(entry: Entry, ending: Statement) -> bool:
    """Tell whether a new fact that the batch ends is worth a past fact. One that ends on its own day was a slip."""
    if ending.asks_to_forget or ending.was_wrong or entry.stated_by is None:
        return False
    return ending.sentence.turn.at.date() > entry.fact.created_at.date()


def _build_addition(entry: Entry, *, names_speakers: bool) -> Addition:
    """Propose a new fact. What is left of a stored list was not stated again, so it has that list's own quote."""
    fact = entry.fact
    content = fact.content
    if names_speakers and fact.speaker:
        content = f"{fact.speaker}: {content}"
    endings = [replaced.ended_by for replaced in entry.replaces if replaced.ended_by]
    if entry.stated_by is None:
        quote = fact.quote or fact.content
    elif entry.replaces:
        quote = _quote_change(entry.stated_by, endings)
    else:
        quote = entry.stated_by.quote
    return Addition(
        quote=quote,
        content=content,
        category=fact.category,
        confidence=fact.confidence,
        scope="user",
        durability="durable",
        authority="descriptive",
        subject=fact.subject or "",
        valid_from=fact.valid_from or "",
        valid_days=fact.valid_days or 0,
        replaces=tuple(replaced.fact.id for replaced in entry.replaces),
        was_wrong=bool(endings) and all(ending.was_wrong for ending in endings),
    )


def _build_removal(fact_id: str, statement: Statement, *, only_disputes: bool = False) -> Removal:
    if statement.asks_to_forget:
        reason = "the user asked to have it forgotten"
    elif statement.was_wrong:
        reason = "the user said that it was never true"
    else:
        reason = "the user said that it no longer holds"
    return Removal(
        id=fact_id,
        quote=_quote_change(statement),
        scope="user",
        was_wrong=statement.was_wrong and not only_disputes,
        reason=reason,
        only_disputes=only_disputes,
    )


def _quote_change(statement: Statement, endings: Iterable[Statement] = ()) -> str:
    """Quote a change with its whole sentence and any ending in the same turn, since those show that it is a change.

    If that would be too long, or would include redacted or masked text, only the statement itself is quoted.
    """
    sentence = statement.sentence
    start = sentence.start
    end = sentence.end
    for ending in endings:
        if ending.sentence.turn is sentence.turn:
            start = min(start, ending.sentence.start)
            end = max(end, ending.sentence.end)
    quote = sentence.turn.text[start:end]
    if len(quote) > _MAX_QUOTE_CHARS or "[redacted]" in quote or MASK in sentence.text:
        return statement.quote
    return quote
