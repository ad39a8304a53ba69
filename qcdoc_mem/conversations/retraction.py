"""Taking back what earlier messages did, when the user edits one, makes it private, or withdraws its request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter

from qcdoc_mem.gates.evidence import clearly_states
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.history.undo import plan_undo
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.privacy_state import MessageRef, term_codes
from qcdoc_mem.models.records import Fact, KeptTurn, Turn
from qcdoc_mem.results import Receipt
from qcdoc_mem.text.words import fold, split_sentences, split_words

HistoryReader = Callable[[datetime], Iterable[Commit]]
"""Returns the scope's commits from a moment on, the newest first."""


@dataclass(slots=True)
class Retraction:
    """What one submission takes back. Applying it twice changes nothing more."""

    edits: list[Turn] = field(default_factory=list)
    """The new wording of each edited message. It is marked `private` if the edit made any of it so."""
    messages: list[MessageRef] = field(default_factory=list)
    """Earlier messages that are now private."""
    whole_thread: bool = False
    statements: list[str] = field(default_factory=list)
    """What the user asked not to be remembered, in whichever thread it was learnt."""
    subjects: list[str] = field(default_factory=list)
    """Those statements, and the topics that the user named. The thread's queued messages about them are dropped."""
    withdrawn: MessageRef | None = None
    """A message whose request to forget no longer stands."""

    @property
    def is_private(self) -> bool:
        """Whether it takes words back because they are private, and not only because they were wrong."""
        return bool(self.messages or self.whole_thread or self.subjects or any(edit.private for edit in self.edits))

    def __bool__(self) -> bool:
        return bool(self.edits or self.messages or self.whole_thread or self.subjects or self.withdrawn)


def plan_retraction(
    situation: WriteContext, retraction: Retraction, thread_id: str | None, history: HistoryReader
) -> Plan:
    """Remove the facts that came from retracted words, and restore the facts that those had replaced."""
    draft = PlanBuilder(situation, thread_id)
    removed = []
    for fact in situation.snapshot.facts.values():
        if action := _action_for(fact, retraction, thread_id, situation.policy):
            draft.remove_fact(fact, action)
            removed.append(fact)
    for held in draft.review_queue:
        action = _action_for(held.fact, retraction, thread_id, situation.policy) if held.fact else None
        if action == "forget" and not held.edits:
            draft.forget_pending_item(held)
        elif action or (retraction.whole_thread and held.thread_id == thread_id):
            draft.review_queue.remove(held.id)
    own = [fact for fact in removed if fact.thread_id == thread_id]
    for fact in _replaced_by(own, history):
        is_retracted = _action_for(fact, retraction, thread_id, situation.policy)
        if not (is_retracted or fact.id in situation.snapshot.facts or draft.find_duplicate(fact.content)):
            draft.put_fact(fact, "undo")
    return draft.build()


def plan_restoration(
    situation: WriteContext, request: MessageRef, thread_id: str | None, history: HistoryReader
) -> Plan:
    """Restore what a request to forget has already removed."""
    since = list(history(request.received_at))
    changes = [
        change
        for commit in since
        if commit.thread_id == thread_id
        for change in commit.facts
        if change.action == "forget" and change.before
    ]
    # An earlier request may have been extracted in the same batch, so prefer the facts that this one named.
    codes = {code for each in request.forget_codes for code in each}
    named = []
    for change in changes:
        terms = situation.policy.analyzer.content_terms(change.before.content if change.before else "")
        if not term_codes(terms).isdisjoint(codes):
            named.append(change)
    undone = []
    for commit in since:
        if facts := tuple(change for change in commit.facts if change in (named or changes)):
            undone.append(replace(commit, facts=facts))
    return plan_undo(situation, undone, since, None) if undone else Plan()


def find_retracted_turn_ids(
    turns: Iterable[KeptTurn], retraction: Retraction, thread_id: str | None, policy: Policy
) -> set[str]:
    """Return the ids of the kept turns that contain retracted words, and of the replies to them."""
    found = set()
    is_retracted = False
    for turn in sorted((turn for turn in turns if turn.thread_id == thread_id), key=attrgetter("received_at")):
        if turn.role == "user":
            is_retracted = _is_retracted(turn, retraction, policy)
        if is_retracted or retraction.whole_thread:
            found.add(turn.id)
    return found


def without_private_words(receipt: Receipt, retraction: Retraction, thread_id: str | None, policy: Policy) -> Receipt:
    """Return a receipt without the text of the rejected decisions that may repeat what is now private.

    A receipt does not say which message a decision came from, so all those of the thread lose their text.
    """
    in_thread = receipt["thread_id"] == thread_id and retraction.is_private
    rejected = []
    for decision in receipt["rejected"]:
        is_private = in_thread or any(_states(decision["content"], each, policy) for each in retraction.statements)
        rejected.append(decision | {"content": ""} if is_private else decision)
    return receipt | {"rejected": rejected}


def _is_retracted(turn: KeptTurn, retraction: Retraction, policy: Policy) -> bool:
    if any(edit.id == turn.message_id and not _has_sentences(edit.text, turn.content) for edit in retraction.edits):
        return True
    if any(message.is_source_of(turn.content, turn.message_id, turn.created_at) for message in retraction.messages):
        return True
    return any(_states(turn.content, statement, policy) for statement in retraction.statements)


def _action_for(fact: Fact, retraction: Retraction, thread_id: str | None, policy: Policy) -> str | None:
    """Return the action by which a fact is removed, or None if it stays. What is forgotten is erased in time."""
    if any(_states(fact.content, statement, policy) for statement in retraction.statements):
        return "forget"
    if fact.source != "conversation" or fact.thread_id != thread_id:
        return None
    if retraction.whole_thread:
        return "forget"
    if any(message.is_source_of(fact.quote, fact.message_id, fact.created_at) for message in retraction.messages):
        return "forget"
    for edit in retraction.edits:
        # A fact that the user has confirmed in another message no longer rests on this one.
        if edit.id == fact.message_id and not fact.confirmations and not _still_says(edit, fact):
            return "forget" if edit.private else "remove"
    return None


def _still_says(edit: Turn, fact: Fact) -> bool:
    """If only part of a sentence is the same, the fact is removed, and the extractor decides on the new wording."""
    if fact.created_at == edit.at and fold(fact.quote) in fold(edit.text):
        return True
    return _has_sentences(edit.text, fact.quote)


def _has_sentences(text: str, part: str) -> bool:
    whole = {tuple(split_words(sentence)) for sentence in split_sentences(text)}
    return all(tuple(split_words(sentence)) in whole for sentence in split_sentences(part))


def _states(text: str, statement: str, policy: Policy) -> bool:
    terms = set(policy.analyzer.content_terms(statement))
    if terms.isdisjoint(policy.analyzer.index_terms(text)):
        return False
    return any(clearly_states(sentence, [statement], policy.lexicon) for sentence in split_sentences(text))


def _replaced_by(facts: Sequence[Fact], history: HistoryReader) -> list[Fact]:
    """Return the facts that these replaced, as they last were."""
    wanted = {fact_id for fact in facts for fact_id in fact.replaces}
    if not wanted:
        return []
    found = []
    for commit in history(min(fact.created_at for fact in facts)):
        for change in commit.facts:
            if change.id in wanted:
                wanted.remove(change.id)
                found += [change.before] if change.before and change.action == "replace" else []
        if not wanted:
            break
    return found
