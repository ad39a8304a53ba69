"""Choosing the hashes that an erasure of facts leaves behind, so that the erased text cannot come back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qcdoc_mem.erasure.targets import ErasureTargets
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber, split_fragments
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.erased_hashes import ErasedHash, make_erased_hash, split_units
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import split_sentences, split_words

_MIN_DISPUTE_UNITS = 3
"""A bare "No" reveals nothing, and cutting it from a thread's other messages would reverse their meaning."""


def build_erased_hashes(
    targets: ErasureTargets,
    removed_sentences: Iterable[str],
    renamed_note_ids: Iterable[str],
    policy: Policy,
    salt: str,
) -> Iterator[ErasedHash]:
    """Yield hashes of the erased ids, of the facts' texts and quotes, and of the sentences removed from turns.

    Only the words of the primary facts are blocked everywhere. A value that was only replaced may still be true, so it
    is blocked in its own message and nowhere else.
    """
    for record_id in (*targets.ids, *renamed_note_ids):
        yield make_erased_hash("id", record_id, salt)
    yield from _activate_pending_hashes(targets)

    primary_versions = targets.primary_versions
    scrubber = Scrubber(primary_versions, targets.remaining_texts, policy, kept_parts=targets.kept_parts)
    for sentence in removed_sentences:
        if scrubber.is_revealing_anywhere(sentence) and scrubber.reveals_facts(sentence):
            yield make_erased_hash("said", sentence, salt)
    for fact in primary_versions:
        for sentence in split_sentences(fact.content):
            if split_words(sentence):
                yield make_erased_hash("statement", sentence, salt)
    for fact in targets.versions:
        yield from _hash_quote(fact, scrubber, salt, is_primary=fact.id in targets.primary_ids)


def hash_disputes(targets: ErasureTargets, commits: Iterable[Commit], salt: str) -> Iterator[ErasedHash]:
    """Yield hashes of the words that disputed the facts.

    They are blocked only in their own message, because the user may say "I quit my job" of another job.
    """
    for commit in commits:
        for change in commit.facts:
            if change.id not in targets.primary_ids or change.after is None or change.cause is None:
                continue
            message_id = change.cause.message_id
            for fragment in split_fragments(change.after.disputed_quote):
                if len(split_units(fragment)) < _MIN_DISPUTE_UNITS:
                    continue
                if commit.thread_id:
                    yield make_erased_hash("said_here", fragment, salt, (commit.thread_id, message_id))
                if message_id:
                    yield make_erased_hash("said_here", fragment, salt, (None, message_id))


def _activate_pending_hashes(targets: ErasureTargets) -> Iterator[ErasedHash]:
    """Yield the hashes of the pending erasures that run with this one, in the form that takes effect."""
    for pending_hash in targets.pending_hashes:
        if pending_hash.rule == "matches":
            continue
        blocks_words_everywhere = pending_hash.rule not in ("id", "said_here")
        if not blocks_words_everywhere or pending_hash in targets.primary_pending_hashes:
            yield replace(pending_hash, pending_for=())


def _hash_quote(fact: Fact, scrubber: Scrubber, salt: str, *, is_primary: bool) -> Iterator[ErasedHash]:
    for fragment in split_fragments(fact.quote):
        blocked_everywhere = is_primary and scrubber.is_revealing_anywhere(fragment)
        if blocked_everywhere:
            yield make_erased_hash("said", fragment, salt)
        if fact.thread_id or fact.message_id or (is_primary and not blocked_everywhere):
            yield make_erased_hash("said_here", fragment, salt, (fact.thread_id, fact.message_id))
        if not blocked_everywhere and fact.thread_id and fact.message_id:
            # A forked thread has the same message ids under another thread id.
            yield make_erased_hash("said_here", fragment, salt, (None, fact.message_id))
