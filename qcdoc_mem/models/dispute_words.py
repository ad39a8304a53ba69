"""The words that dispute a fact, which can be forgotten, erased or taken back while the fact stays."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from qcdoc_mem.models.changes import FactChange
from qcdoc_mem.models.records import Fact, KeptTurn

DISPUTE_SOURCE = "dispute"
"""The `source` of a record that only stands for such words, and is never stored."""
_SEPARATOR = " … "


def split_dispute(fact: Fact | None) -> list[str]:
    """Return the words of each message that disputes a fact."""
    if fact is None:
        return []
    return [words for words in fact.disputed_quote.split(_SEPARATOR) if words]


def find_added_words(change: FactChange) -> list[str]:
    """Return the disputing words that a change gave a fact."""
    earlier = split_dispute(change.before)
    return [words for words in split_dispute(change.after) if not is_among(words, earlier)]


def is_among(words: str, others: Iterable[str]) -> bool:
    """Tell whether some disputing words are one of the others, or are what is left of one that was shortened."""
    return any(words.strip("… ") in other for other in others)


def change_dispute(fact: Fact, change: Callable[[str], str]) -> Fact:
    """Apply a function to each message's disputing words. Return the same object if nothing changes."""
    changed = [change(words) for words in split_dispute(fact)]
    if changed == split_dispute(fact):
        return fact
    return replace(fact, disputed_quote=_SEPARATOR.join(filter(None, changed)))


def without_words(fact: Fact, removed: Iterable[str]) -> Fact:
    """Return a fact without some of the words that dispute it. It keeps its mark."""
    removed = list(removed)
    return change_dispute(fact, lambda words: "" if is_among(words, removed) else words)


def words_as_fact(words: str, disputed: Fact, record_id: str, turns: Iterable[KeptTurn]) -> Fact:
    """Wrap disputing words in a record, so that they can be forgotten and erased as a fact is."""
    said_at = disputed.disputed_at or disputed.updated_at
    source = next((turn for turn in turns if turn.role == "user" and is_among(words, [turn.content])), None)
    if source:
        said_at = source.created_at
    return Fact(
        record_id,
        words,
        category=disputed.category,
        confidence=1,
        created_at=said_at,
        updated_at=said_at,
        source=DISPUTE_SOURCE,
        quote=words,
        thread_id=source.thread_id if source else None,
        message_id=source.message_id if source else None,
        replaces=(disputed.id,),
        disputed_quote=words,
    )
