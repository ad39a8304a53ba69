"""Hashes of deleted facts, which stop an old conversation from adding those facts again.

History could answer the same question, but it may be long, and it can be pruned.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.erased_hashes import ErasedHash, ErasureFilter, make_erased_hash, opening_keys
from qcdoc_mem.models.records import Fact, Turn, text_hash
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import split_sentences, split_words

_QUOTE_MARGIN_CHARS = 200
"""How far outside a new quote an old quote that overlaps it may begin."""


@dataclass(frozen=True, slots=True)
class Deletion:
    """The stored record of a deleted fact's terms, or of one sentence of its quote."""

    bar: ErasedHash
    """The hash of the terms or the sentence, salted with the fact's id. The field's name is part of the format."""
    at: datetime
    """When the fact was deleted."""
    undone: bool
    """The fact was removed by an undo, so reading its conversation with `again` may add it back."""
    thread: str | None
    """A hash of the id of the thread that the fact came from."""
    message: str | None
    """A hash of the id of the message that the fact came from."""
    event_date: tuple[str, ...] = ()
    """For an event, a hash of its year, of its month and of its day, as far as they are known."""


FindDeletions = Callable[[Collection[int]], Sequence[Deletion]]
"""Returns the deletions whose hashes have one of the given `ErasedHash.opening` values."""


def build_deletions(fact: Fact, at: datetime, analyzer: Analyzer, *, undone: bool) -> list[Deletion]:
    """Return the records by which a deleted fact can be recognised later."""
    thread_hash = _hash_id(fact.thread_id)
    message_hash = _hash_id(fact.message_id)
    event_date = _hash_date(fact.valid_from if fact.is_dated_event else None, fact.id)
    deletions = []
    for fact_hash in _hash_fact(fact, analyzer):
        deletions.append(Deletion(fact_hash, at, undone, thread_hash, message_hash, event_date))
    return deletions


def _hash_fact(fact: Fact, analyzer: Analyzer) -> Iterator[ErasedHash]:
    """Yield a hash of the fact's terms, and hashes of the parts of its quote."""
    if statement := _normalize_statement(fact.content, analyzer):
        yield make_erased_hash("statement", statement, fact.id)
    fact_terms = set(analyzer.query_terms(fact.content))
    for sentence in split_sentences(fact.quote):
        for fragment in sentence.split("…"):
            if not split_words(fragment):
                continue
            if not fact_terms.isdisjoint(analyzer.index_terms(fragment)):
                yield make_erased_hash("said", fragment, fact.id)
                continue
            # An answer such as "Yes, always" means something else in another conversation.
            yield make_erased_hash("said_here", fragment, fact.id, (fact.thread_id, fact.message_id))
            if fact.message_id:
                yield make_erased_hash("said_here", fragment, fact.id, (None, fact.message_id))


class DeletedFacts:
    """Recognises the deleted facts of one scope.

    They are looked up by the words of the text in question, so the time does not depend on how many there are.
    """

    def __init__(
        self, find_deletions: FindDeletions, analyzer: Analyzer, thread_id: str | None, *, again: bool
    ) -> None:
        """`thread_id` is the thread that is being read, and `again` says that the caller asked to reread it."""
        self._find_deletions = find_deletions
        self._analyzer = analyzer
        self._thread_id = thread_id
        self._again = again

    def would_restore(self, content: str, quote: str, turn: Turn, event_date: str | None = None) -> bool:
        """Tell whether storing `content`, on the evidence of a quote from `turn`, would bring a deleted fact back.

        For an event, `event_date` is its `valid_from`. The same words on another date are another event.
        """
        statements = [_normalize_statement(sentence, self._analyzer) for sentence in split_sentences(content)]
        statements.append(_normalize_statement(content, self._analyzer))
        quote_start = max(turn.text.find(quote), 0)
        quote_end = quote_start + len(quote)
        keys = opening_keys(turn.text[max(quote_start - _QUOTE_MARGIN_CHARS, 0) : quote_end + _QUOTE_MARGIN_CHARS])
        for statement in statements:
            keys |= opening_keys(statement)

        for deletion in self._find_deletions(keys):
            if deletion.undone and self._again:
                continue
            date_hashes = zip(deletion.event_date, _hash_date(event_date, deletion.bar.salt), strict=False)
            if any(deleted != new for deleted, new in date_hashes) and not self._is_same_message(deletion, turn):
                continue
            said_before_deletion = turn.at < deletion.at or (turn.may_be_copy and not deletion.undone)
            if deletion.bar.rule == "statement":
                if said_before_deletion and _is_hash_of_any(deletion.bar, statements):
                    return True
            elif said_before_deletion or self._is_same_message(deletion, turn):
                for start, end in ErasureFilter([deletion.bar], self._analyzer).find_spans(turn, self._thread_id):
                    if start < quote_end and quote_start < end:
                        return True
        return False

    def _is_same_message(self, deletion: Deletion, turn: Turn) -> bool:
        """Tell whether the deleted fact came from this turn, or from the thread that is being reread.

        The date cannot tell, because a message with no timestamp gets a later one when its thread is forked or reread.
        """
        if turn.id is not None and _hash_id(turn.id) == deletion.message:
            return True
        return self._again and _hash_id(self._thread_id) == deletion.thread


def _normalize_statement(content: str, analyzer: Analyzer) -> str:
    """Return a text's terms in a fixed order, without the subject "user" that models put in front of a fact."""
    return " ".join(sorted(set(analyzer.query_terms(content)) - {"user"}))


def _is_hash_of_any(statement_hash: ErasedHash, statements: Iterable[str]) -> bool:
    salt = statement_hash.salt
    return any(make_erased_hash("statement", statement, salt) == statement_hash for statement in statements)


def _hash_date(partial_date: str | None, salt: str) -> tuple[str, ...]:
    if partial_date is None:
        return ()
    return tuple(text_hash(f"{salt} {part}") for part in partial_date.split("-"))


def _hash_id(identifier: str | None) -> str | None:
    return None if identifier is None else text_hash(identifier)
