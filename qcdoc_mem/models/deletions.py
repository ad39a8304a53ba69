"""Hashes of deleted facts, which stop an old conversation from adding them again once history is long or pruned."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.erased_hashes import ErasedHash, ErasureFilter, make_erased_hash, opening_keys
from qcdoc_mem.models.records import Fact, Turn, text_hash
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import split_sentences, split_words

_QUOTE_CHARS = 200
"""How far outside a new quote an old one that overlaps it may begin."""


@dataclass(frozen=True, slots=True)
class Deletion:
    """The hash of a deleted fact's terms, or of one sentence of its quote. The salt is the fact's id."""

    bar: ErasedHash
    at: datetime
    undone: bool
    """The fact was removed by an undo, so reading its conversation with `again` may add it back."""
    thread: str | None
    """A hash of the id of the thread that the fact came from."""
    message: str | None
    """A hash of the id of the message that it came from."""


FindDeletions = Callable[[Collection[int]], Sequence[Deletion]]
"""Returns the deletions whose hashes have one of the given `ErasedHash.opening` values."""


def build_deletions(fact: Fact, at: datetime, analyzer: Analyzer, *, undone: bool) -> list[Deletion]:
    """Return the records by which to recognise a fact later."""
    bars = []
    terms = analyzer.query_terms(fact.content)
    if statement := _statement(fact.content, analyzer):
        bars.append(make_erased_hash("statement", statement, fact.id))
    for sentence in split_sentences(fact.quote):
        for part in filter(split_words, sentence.split("…")):
            if set(terms).isdisjoint(analyzer.index_terms(part)):
                # An answer such as "Yes, always" means something else in another conversation.
                bars.append(make_erased_hash("said_here", part, fact.id, (fact.thread_id, fact.message_id)))
                if fact.message_id:
                    bars.append(make_erased_hash("said_here", part, fact.id, (None, fact.message_id)))
            else:
                bars.append(make_erased_hash("said", part, fact.id))
    return [Deletion(each, at, undone, _hash(fact.thread_id), _hash(fact.message_id)) for each in bars]


class DeletedFacts:
    """The deleted facts of one scope, looked up by a text's own words so that the length of history does not matter."""

    def __init__(self, find: FindDeletions, analyzer: Analyzer, thread_id: str | None, *, again: bool) -> None:
        self._find = find
        self._analyzer = analyzer
        self._thread_id = thread_id
        self._again = again

    def would_restore(self, content: str, quote: str, turn: Turn) -> bool:
        """Tell whether storing `content`, on the evidence of a quote from `turn`, would bring a deleted fact back."""
        statements = [_statement(sentence, self._analyzer) for sentence in split_sentences(content)]
        statements.append(_statement(content, self._analyzer))
        start = max(turn.text.find(quote), 0)
        keys = opening_keys(turn.text[max(start - _QUOTE_CHARS, 0) : start + len(quote) + _QUOTE_CHARS])
        for statement in statements:
            keys |= opening_keys(statement)
        for deletion in self._find(keys):
            if deletion.undone and self._again:
                continue
            said_before = turn.at < deletion.at
            if deletion.bar.rule == "statement":
                if said_before and _is_among(deletion.bar, statements):
                    return True
            elif said_before or self._is_same_message(deletion, turn):
                for first, last in ErasureFilter([deletion.bar], self._analyzer).find_spans(turn, self._thread_id):
                    if first < start + len(quote) and start < last:
                        return True
        return False

    def _is_same_message(self, deletion: Deletion, turn: Turn) -> bool:
        """A message with no timestamp gets a later date when its thread is forked or read again."""
        if turn.id is not None and _hash(turn.id) == deletion.message:
            return True
        return self._again and _hash(self._thread_id) == deletion.thread


def _statement(content: str, analyzer: Analyzer) -> str:
    """Return a text's terms in a fixed order, without the subject that models put in front of a fact."""
    return " ".join(sorted(set(analyzer.query_terms(content)) - {"user"}))


def _is_among(known: ErasedHash, statements: Iterable[str]) -> bool:
    return any(make_erased_hash("statement", statement, known.salt) == known for statement in statements)


def _hash(name: str | None) -> str | None:
    return None if name is None else text_hash(name)
