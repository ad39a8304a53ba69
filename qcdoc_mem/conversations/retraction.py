"""Plans how to take back the effects of earlier messages.

That is needed when the user edits a message, makes one private afterwards, or withdraws a request to forget.
`extraction/retracting.py` applies these plans to the store.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from operator import attrgetter

from qcdoc_mem.conversations.reversal import reverse_changes
from qcdoc_mem.gates.evidence import clearly_states
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.request_targets import RequestMatch, describe
from qcdoc_mem.history.lineage import Lineage
from qcdoc_mem.history.undo import plan_undo
from qcdoc_mem.models.changes import Cause, Commit, FactChange, Plan
from qcdoc_mem.models.dispute_words import DISPUTE_SOURCE, find_added_words, split_dispute, without_words
from qcdoc_mem.models.lifecycle import clear_dispute
from qcdoc_mem.models.privacy_state import MessageRef, term_codes
from qcdoc_mem.models.records import Fact, KeptTurn, Turn
from qcdoc_mem.results import Receipt
from qcdoc_mem.text.words import fold, split_sentences, split_words

HistoryReader = Callable[[datetime | None], Iterable[Commit]]
"""Returns the scope's commits since a moment, or all of them for None, the newest first."""

_MAX_COMMITS_FOR_AN_EDIT = 200
"""Edits are common, so only this many commits are searched for what the old wording ended or disputed."""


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
    speakers: dict[str, set[str | None]] = field(default_factory=dict)
    """By statement, the names on the messages that made it."""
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
    context: WriteContext,
    retraction: Retraction,
    thread_id: str | None,
    read_history: HistoryReader,
    withheld: Collection[str] = (),
) -> Plan:
    """Plan to remove what came from retracted words, and to put back what they replaced, ended or disputed.

    `withheld` has the fingerprints of the thread's withheld messages, which include the old wording of an edit.
    """
    builder = PlanBuilder(context, thread_id)
    policy = context.policy
    removed_from_thread = []
    for fact in context.snapshot.all_facts():
        if action := _removal_action(fact, retraction, thread_id, policy):
            builder.remove_fact(fact, action)
            if fact.thread_id == thread_id:
                removed_from_thread.append(fact)
        elif private := [words for words in split_dispute(fact) if _states_any(words, retraction.statements, policy)]:
            shortened = without_words(fact, private)
            builder.put_fact(shortened if shortened.disputed_quote else clear_dispute(fact), "undo")

    for item in builder.review_queue:
        action = None
        if item.fact:
            action = _removal_action(item.fact, retraction, thread_id, policy)
        if item.fact and item.fact.is_answer and not action:
            action = _answer_removal_action(item.fact, None, retraction, thread_id, withheld)
        if action == "forget" and not item.edits:
            builder.forget_pending_item(item)
        elif action or (retraction.whole_thread and item.thread_id == thread_id):
            builder.review_queue.remove(item.id)

    commits = list(_read_relevant_commits(retraction, removed_from_thread, read_history))
    causes = _find_causes_of_new_records(commits)
    for answer in context.snapshot.answers.values():
        action = _answer_removal_action(answer, causes.get(answer.id), retraction, thread_id, withheld)
        if action and not builder.changes_fact(answer.id):
            builder.remove_fact(answer, action)
    reverse_changes(
        builder,
        commits,
        removed_from_thread,
        partial(_was_caused_by_retracted_words, retraction, thread_id),
        lambda fact: _removal_action(fact, retraction, thread_id, policy) is not None,
    )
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


def without_private_disputes(
    commits: Sequence[Commit], agent_name: str, retraction: Retraction, thread_id: str | None, policy: Policy
) -> tuple[Commit, ...]:
    """Return a user's history without the private words that one agent's facts were disputed with."""
    private_part = replace(retraction, edits=[edit for edit in retraction.edits if edit.private])
    private_quotes = set()
    for commit in commits:
        for change in commit.facts:
            if commit.agent_name != agent_name or change.action != "dispute" or change.after is None:
                continue
            is_from_private_message = _was_caused_by_retracted_words(private_part, thread_id, commit, change)
            for words in find_added_words(change):
                if is_from_private_message or _states_any(words, retraction.statements, policy):
                    private_quotes.add(words)

    def scrub(fact: Fact | None) -> Fact | None:
        return without_words(fact, private_quotes) if fact else None

    scrubbed = []
    for commit in commits:
        changes = [replace(change, before=scrub(change.before), after=scrub(change.after)) for change in commit.facts]
        scrubbed.append(replace(commit, facts=tuple(changes)))
    return tuple(scrubbed)


def _find_removals_for(
    request: MessageRef, commits: Iterable[Commit], thread_id: str | None, policy: Policy
) -> list[FactChange]:
    """Return the changes by which a request to forget removed facts.

    An earlier request may have been extracted in the same batch, so the facts that share a term with this one are
    preferred. If there are none, every fact that the thread has forgotten in these commits counts. What was deleted
    along with them counts too, unless it may have gone with another request, which stays in force.
    """
    request_codes: set[int] = set()
    for codes in request.forget_codes:
        request_codes.update(codes)
    removals = []
    named_removals = []
    for commit in commits:
        forgotten = [change for change in commit.facts if change.action == "forget"]
        if commit.thread_id != thread_id or not forgotten:
            continue
        related = [change for change in commit.facts if change.action == "delete" or _lost_words(change, forgotten)]
        named = [change for change in forgotten if _has_any_code(change, request_codes, policy)]
        removals += forgotten + related
        named_removals += named
        if named == forgotten:
            named_removals += related
        elif named:
            named_removals += _select_related(related, named, request_codes, policy)
    return named_removals or removals


def _lost_words(change: FactChange, forgotten: Iterable[FactChange]) -> bool:
    """Tell whether a change took forgotten words off the fact that they disputed."""
    records = [other.before for other in forgotten if other.before and other.before.source == DISPUTE_SOURCE]
    return change.action == "edit" and any(change.id in record.replaces for record in records)


def _select_related(
    related: Sequence[FactChange], named: Sequence[FactChange], request_codes: set[int], policy: Policy
) -> list[FactChange]:
    """Return those of the `related` removals that share a term with a request, or that its facts had replaced."""
    lineage = Lineage([change.before for change in (*named, *related) if change.before], attrgetter("replaces"))
    replaced_ids = lineage.ancestors(change.id for change in named)
    return [change for change in related if change.id in replaced_ids or _has_any_code(change, request_codes, policy)]


def _has_any_code(change: FactChange, codes: set[int], policy: Policy) -> bool:
    if change.before is None:
        return False
    return not codes.isdisjoint(term_codes(policy.analyzer.content_terms(change.before.content)))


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
    if _is_stated_in_request(fact, retraction, policy):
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


def _is_stated_in_request(fact: Fact, retraction: Retraction, policy: Policy) -> bool:
    """Tell whether a fact states what the user asked not to be remembered, and of the same person."""
    for statement in retraction.statements:
        if not _states_any(f"{fact.content}\n{describe(fact)}", [statement], policy):
            continue
        for speaker in retraction.speakers.get(statement, [None]):
            if not RequestMatch(statement, speaker, fact, policy.lexicon).is_ruled_out():
                return True
    return False


def _answer_removal_action(
    answer: Fact, cause: Cause | None, retraction: Retraction, thread_id: str | None, withheld: Collection[str]
) -> str | None:
    """Return how a retraction removes an answer from the reply to a retracted message, or None if it is from another.

    `cause` is the message that was replied to. If that is not known, the time decides.
    """
    if answer.thread_id != thread_id or answer.source != "conversation":
        return None
    for message in retraction.messages:
        if cause and cause.fingerprint == message.fingerprint:
            return "forget"
        if cause is None and answer.created_at >= (message.at or message.received_at):
            return "forget"
    if retraction.edits and cause and cause.fingerprint in withheld:
        return "forget" if retraction.is_private else "remove"
    return None


def _was_caused_by_retracted_words(
    retraction: Retraction, thread_id: str | None, commit: Commit, change: FactChange
) -> bool:
    cause = change.cause
    if cause is None or commit.thread_id != thread_id or change.action in ("forget", "delete"):
        return False
    if retraction.whole_thread or any(cause.fingerprint == message.fingerprint for message in retraction.messages):
        return True
    for edit in retraction.edits:
        if edit.id != cause.message_id or edit.fingerprint == cause.fingerprint:
            continue
        words = "\n".join(find_added_words(change))
        return not words or not _contains_sentences(edit.text, words)
    return False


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


def _read_relevant_commits(
    retraction: Retraction, removed_facts: Sequence[Fact], read_history: HistoryReader
) -> Iterator[Commit]:
    """Yield the commits that retracted words may have led to, the newest first."""
    if retraction.whole_thread or retraction.messages:
        yield from read_history(None)
        return
    if not retraction.edits and not removed_facts:
        return
    unseen_ids = {fact.id for fact in removed_facts if fact.replaces}
    for count, commit in enumerate(read_history(None)):
        if count >= _MAX_COMMITS_FOR_AN_EDIT and not unseen_ids:
            return
        unseen_ids.difference_update(change.id for change in commit.facts if change.action == "add")
        yield commit


def _find_causes_of_new_records(commits: Iterable[Commit]) -> dict[str, Cause]:
    causes = {}
    for commit in commits:
        for change in commit.facts:
            if change.cause and change.before is None:
                causes[change.id] = change.cause
    return causes
