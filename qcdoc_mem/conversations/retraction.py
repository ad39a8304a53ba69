"""Plans how to take back the effects of earlier messages.

That is needed when the user edits a message, makes one private afterwards, or withdraws a request to forget.
`extraction/retracting.py` applies these plans to the store.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter

from qcdoc_mem.gates.evidence import clearly_states
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.history.undo import plan_undo
from qcdoc_mem.models.changes import Commit, FactChange, Plan
from qcdoc_mem.models.privacy_state import MessageRef, term_codes
from qcdoc_mem.models.records import Fact, KeptTurn, Turn
from qcdoc_mem.results import Receipt
from qcdoc_mem.text.words import fold, split_sentences, split_words

HistoryReader = Callable[[datetime], Iterable[Commit]]
"""Returns the scope's commits since a moment, the newest first."""


@dataclass(slots=True)
class Retraction:
    """What one submission takes back. It is false if that is nothing. Applying it a second time changes nothing."""

    edits: list[Turn] = field(default_factory=list)
    """The new text of each edited message. It is marked `private` if the edit made any of the message private."""
    messages: list[MessageRef] = field(default_factory=list)
    """The earlier messages that have become private."""
    whole_thread: bool = False
    """Everything that the thread has sent has become private."""
    statements: list[str] = field(default_factory=list)
    """What the user asked not to be remembered. Facts that state it are removed, whichever thread they came from."""
    subjects: list[str] = field(default_factory=list)
    """Those statements, and the topics that the user named. The thread's queued messages about them are dropped."""
    withdrawn: MessageRef | None = None
    """A message whose request to forget has been withdrawn."""

    @property
    def is_private(self) -> bool:
        """Whether it takes words back because they are private, and not only because they were wrong."""
        return bool(self.messages or self.whole_thread or self.subjects or any(edit.private for edit in self.edits))

    def __bool__(self) -> bool:
        return bool(self.edits or self.messages or self.whole_thread or self.subjects or self.withdrawn)


def plan_retraction(
    context: WriteContext, retraction: Retraction, thread_id: str | None, read_history: HistoryReader
) -> Plan:
    """Plan to remove the facts and pending items that came from retracted words, and to restore what they replaced."""
    builder = PlanBuilder(context, thread_id)
    removed_from_thread = []
    for fact in context.snapshot.facts.values():
        if action := _removal_action(fact, retraction, thread_id, context.policy):
            builder.remove_fact(fact, action)
            if fact.thread_id == thread_id:
                removed_from_thread.append(fact)

    for item in builder.review_queue:
        action = None
        if item.fact:
            action = _removal_action(item.fact, retraction, thread_id, context.policy)
        if action == "forget" and not item.edits:
            builder.forget_pending_item(item)
        elif action or (retraction.whole_thread and item.thread_id == thread_id):
            builder.review_queue.remove(item.id)

    for fact in _find_replaced_facts(removed_from_thread, read_history):
        is_retracted_too = _removal_action(fact, retraction, thread_id, context.policy) is not None
        if is_retracted_too or fact.id in context.snapshot.facts or builder.find_duplicate(fact):
            continue
        builder.put_fact(fact, "undo")
    return builder.build()


def plan_restoration(
    context: WriteContext, request: MessageRef, thread_id: str | None, read_history: HistoryReader
) -> Plan:
    """Plan to restore the facts that a request to forget removed before it was withdrawn."""
    later_commits = list(read_history(request.received_at))
    removals = _find_removals_for(request, later_commits, thread_id, context.policy)
    commits_to_undo = []
    for commit in later_commits:
        if changes := tuple(change for change in commit.facts if change in removals):
            commits_to_undo.append(replace(commit, facts=changes))
    if not commits_to_undo:
        return Plan()
    return plan_undo(context, commits_to_undo, later_commits, None)


def find_retracted_turn_ids(
    turns: Iterable[KeptTurn], retraction: Retraction, thread_id: str | None, policy: Policy
) -> set[str]:
    """Return the ids of a thread's kept turns that contain retracted words, and of the replies to them."""
    thread_turns = [turn for turn in turns if turn.thread_id == thread_id]
    turn_ids = set()
    is_retracted = False
    for turn in sorted(thread_turns, key=attrgetter("received_at")):
        if turn.role == "user":
            is_retracted = _is_turn_retracted(turn, retraction, policy)
        if is_retracted or retraction.whole_thread:
            turn_ids.add(turn.id)
    return turn_ids


def without_private_words(receipt: Receipt, retraction: Retraction, thread_id: str | None, policy: Policy) -> Receipt:
    """Return a receipt without the text of the rejected decisions that may repeat what has become private.

    A receipt does not say which message a decision came from, so all those of the thread lose their text.
    """
    clears_all = receipt["thread_id"] == thread_id and retraction.is_private
    rejected = []
    for decision in receipt["rejected"]:
        if clears_all or _states_any(decision["content"], retraction.statements, policy):
            rejected.append(decision | {"content": ""})
        else:
            rejected.append(decision)
    return receipt | {"rejected": rejected}


def _find_removals_for(
    request: MessageRef, commits: Iterable[Commit], thread_id: str | None, policy: Policy
) -> list[FactChange]:
    """Return the changes by which a request to forget removed facts.

    An earlier request may have been extracted in the same batch, so the facts that share a term with this one are
    preferred. If there are none, every fact that the thread has forgotten in these commits counts.
    """
    request_codes: set[int] = set()
    for codes in request.forget_codes:
        request_codes.update(codes)
    removals = []
    named_removals = []
    for commit in commits:
        if commit.thread_id != thread_id:
            continue
        for change in commit.facts:
            if change.action != "forget" or change.before is None:
                continue
            removals.append(change)
            fact_codes = term_codes(policy.analyzer.content_terms(change.before.content))
            if not fact_codes.isdisjoint(request_codes):
                named_removals.append(change)
    return named_removals or removals


def _is_turn_retracted(turn: KeptTurn, retraction: Retraction, policy: Policy) -> bool:
    for edit in retraction.edits:
        if edit.id == turn.message_id and not _contains_sentences(edit.text, turn.content):
            return True
    for message in retraction.messages:
        if message.is_source_of(turn.content, turn.message_id, turn.created_at):
            return True
    return _states_any(turn.content, retraction.statements, policy)


def _removal_action(fact: Fact, retraction: Retraction, thread_id: str | None, policy: Policy) -> str | None:
    """Return how a retraction removes a fact, or None if the fact stays.

    A private fact gets `forget`, so that it is later erased. One that was only edited away gets `remove`.
    """
    if _states_any(fact.content, retraction.statements, policy):
        return "forget"
    if fact.source != "conversation" or fact.thread_id != thread_id:
        return None
    if retraction.whole_thread:
        return "forget"
    for message in retraction.messages:
        if message.is_source_of(fact.quote, fact.message_id, fact.created_at):
            return "forget"
    if fact.confirmations:  # The user has said it in another message too, so it does not depend on an edited one.
        return None
    for edit in retraction.edits:
        if edit.id == fact.message_id and not _edit_keeps_quote(edit, fact):
            return "forget" if edit.private else "remove"
    return None


def _edit_keeps_quote(edit: Turn, fact: Fact) -> bool:
    """Tell whether an edited message still says what a fact quotes from it.

    The quote must be whole sentences of the new text, unless the fact has the edit's own date. If only part of a
    sentence is the same, the fact is removed, and the extractor decides again from the new text.
    """
    if fact.created_at == edit.at and fold(fact.quote) in fold(edit.text):
        return True
    return _contains_sentences(edit.text, fact.quote)


def _contains_sentences(text: str, excerpt: str) -> bool:
    """Tell whether every sentence of an excerpt is also a sentence of a text, ignoring case and punctuation."""
    text_sentences = {tuple(split_words(sentence)) for sentence in split_sentences(text)}
    return all(tuple(split_words(sentence)) in text_sentences for sentence in split_sentences(excerpt))


def _states_any(text: str, statements: Iterable[str], policy: Policy) -> bool:
    """Tell whether a sentence of a text states one of the statements, as "User has asthma" does "i have asthma"."""
    for statement in statements:
        statement_terms = set(policy.analyzer.content_terms(statement))
        if statement_terms.isdisjoint(policy.analyzer.index_terms(text)):
            continue
        for sentence in split_sentences(text):
            if clearly_states(sentence, [statement], policy.lexicon):
                return True
    return False


def _find_replaced_facts(facts: Sequence[Fact], read_history: HistoryReader) -> list[Fact]:
    """Return the facts that these ones replaced, as they last were. One that has changed again since is left out."""
    wanted_ids: set[str] = set()
    for fact in facts:
        wanted_ids.update(fact.replaces)
    if not wanted_ids:
        return []
    replaced_facts = []
    for commit in read_history(min(fact.created_at for fact in facts)):
        for change in commit.facts:
            if change.id not in wanted_ids:
                continue
            wanted_ids.remove(change.id)
            if change.before and change.action == "replace":
                replaced_facts.append(change.before)
        if not wanted_ids:
            break
    return replaced_facts
