"""Recording a conversation as it arrives, before any extractor reads it.

One write to the store notes which turns have been seen, queues the new ones for extraction, and keeps them for search.
Secrets, private text and erased words are taken out first, so they never reach the disk.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.clock import local_now, parse_time_said
from qcdoc_mem.conversations.kept_turns import build_kept_turns, without_already_kept
from qcdoc_mem.conversations.messages import Conversation, read_messages
from qcdoc_mem.conversations.turn_selection import (
    IncomingConversation,
    TurnSelection,
    select_new_turns,
    select_turns_for_proposal,
)
from qcdoc_mem.errors import BackendError
from qcdoc_mem.extraction.retracting import (
    apply_privacy_after_refusal,
    apply_retraction,
    find_queued_turns_about,
    load_private_messages,
    record_private_messages,
    unhide_undone_turns,
)
from qcdoc_mem.extraction.thread_copies import recognise_copies, with_thread_listed
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.chunks import Chunk, split_into_chunks, with_replies_as_context
from qcdoc_mem.models.records import KeptTurn, Turn
from qcdoc_mem.models.thread_state import ThreadState, message_fingerprint
from qcdoc_mem.repository import Repository
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.keys import ERASED_MESSAGES_NAME, hash_ids
from qcdoc_mem.storage.protocols.queue import Claim, ClaimLostError, QueueUpdate, Submission
from qcdoc_mem.text.words import split_words


class TurnRecorder:
    """Turns a caller's messages into queued and kept turns."""

    def __init__(self, repository: Repository, settings: BackendSettings, extractor: str) -> None:
        self._repository = repository
        self._store = repository.store
        self._settings = settings
        self._extractor = extractor

    def read(self, caller: Caller, conversation: Conversation) -> tuple[Submission, IncomingConversation]:
        """Return whose conversation this is, and its turns with their secrets redacted. Nothing is stored yet."""
        scope = caller.scope
        now = local_now()
        default_time = conversation.at or now
        turns = read_messages(conversation.messages, default_time, now, partial(parse_time_said, now=now))
        turns = [self._redact_turn(turn) for turn in turns]
        thread_id = conversation.thread_id
        if thread_id:
            thread_id = self._repository.redact_id(thread_id)
        for_model = self._extractor == "model"
        submission = Submission(scope, thread_id, caller.actor, conversation.again, for_model, caller.trace_id)
        incoming = IncomingConversation(
            conversation,
            turns,
            default_time,
            now,
            self._repository.prompt_set(scope.agent_name).privacy_rules,
            scope_key=hash_ids(scope.user_id, scope.agent_name),
            load_erased_messages=partial(self._load_erased_messages, scope.user_id),
            load_private_messages=partial(load_private_messages, self._repository, submission),
        )
        return submission, incoming

    def select_turns(self, submission: Submission, incoming: IncomingConversation, state: ThreadState) -> TurnSelection:
        """Choose the turns that neither this thread, nor one that it was copied from, has sent. Nothing is stored."""
        incoming, state = recognise_copies(self._store, submission, incoming, state, rereads=submission.again)
        return select_new_turns(incoming, state)

    def record_for_queue(self, submission: Submission, incoming: IncomingConversation) -> TurnSelection:
        """Queue and keep the new turns of a conversation, and return which turns those were."""
        already_kept: Iterable[KeptTurn] = ()
        if submission.again:
            already_kept = self._store.load(submission.scope).turns.values()
        select = partial(self.select_turns, submission, incoming)
        build_update = partial(self._build_queue_update, submission, already_kept)
        selection = self._record(submission, incoming, select, build_update)
        if submission.again:
            unhide_undone_turns(self._repository, submission)
        if self._settings.keep_conversations_days:
            self._repository.after_write(submission.scope)
        return selection

    def record_for_proposal(
        self, submission: Submission, incoming: IncomingConversation, *, dry_run: bool
    ) -> TurnSelection:
        """Keep the turns that came with a host's proposal, without queueing them. A dry run only selects them."""

        def select(thread_state: ThreadState) -> TurnSelection:
            marked, new_state = recognise_copies(self._store, submission, incoming, thread_state, rereads=True)
            if incoming.has_thread_id:
                return select_turns_for_proposal(marked, new_state)
            # Conversations with no thread id share one state, which a proposal neither reads nor changes.
            selection = select_turns_for_proposal(marked, ThreadState(thread_state.salt))
            return replace(selection, thread_state=thread_state)

        if dry_run:
            return select(self._store.thread_state(submission))
        already_kept = self._store.load(submission.scope).turns.values()
        return self._record(submission, incoming, select, partial(self._build_keep_update, submission, already_kept))

    def keep_delayed_turns(self, claim: Claim, turns: Sequence[Turn]) -> None:
        """Keep for search those of a claimed batch's turns that could not be kept when they arrived.

        Raises ClaimLostError if the user has been erased since the batch was claimed.
        """
        delayed_turns = [turn for turn in turns if turn.keep_later]
        if not delayed_turns:
            return
        submission = claim.submission
        already_kept = self._store.load(submission.scope).turns.values()
        last_erasure = self._store.thread_state(submission).erasure
        queued_ids = {entry.id for entry in self._store.inbox(submission.scope.user_id)}
        if claim.entries[0].id not in queued_ids:
            raise ClaimLostError

        def build_update(thread_state: ThreadState) -> QueueUpdate:
            if thread_state.erasure != last_erasure:
                raise ClaimLostError
            return QueueUpdate(thread_state, (), self._build_kept_turns(submission, delayed_turns, already_kept))

        self._store.enqueue(submission, build_update)

    def split_for_model(self, submission: Submission, turns: Sequence[Turn]) -> list[Chunk]:
        """Split turns, without their erased words, into chunks that each fit one model call."""
        return self._split(submission, self.without_erased_words(submission, turns))

    def without_erased_words(self, submission: Submission, turns: Sequence[Turn]) -> list[Turn]:
        """Mask the erased words in some turns, and leave out a turn if that takes all of its words."""
        if not turns:
            return []
        erasure_filter = self._repository.erasure_filter(submission.scope.user_id)
        remaining = []
        for masked, original in zip(erasure_filter.mask_turns(turns, submission.thread_id), turns, strict=True):
            if masked is original or split_words(masked.text):
                remaining.append(masked)
        return remaining

    def _split(self, submission: Submission, turns: Sequence[Turn]) -> list[Chunk]:
        """Split turns into chunks. The replies stay long if a model may take answers from them."""
        # A process that extracts nothing in the background leaves its queue to a worker, which may have a model.
        leaves_to_worker = self._settings.extractor == "auto" and not self._settings.background_extraction
        may_reach_model = submission.for_model or leaves_to_worker
        if not may_reach_model or not self._repository.extracts_answers(submission.scope.agent_name):
            turns = with_replies_as_context(turns)
        return split_into_chunks(turns, self._settings.max_batch_tokens)

    def _record(
        self,
        submission: Submission,
        incoming: IncomingConversation,
        select: Callable[[ThreadState], TurnSelection],
        build_update: Callable[[TurnSelection], QueueUpdate],
    ) -> TurnSelection:
        """Store a submission, and take back whatever it retracts, such as the facts from a message that was edited.

        A retraction is applied before the submission is stored, so that after a crash the submission is still new and
        can be sent again. It is applied once more afterwards, in case an extraction committed in between.
        """
        selections: list[TurnSelection] = []
        dropped_turns: list[Turn] = []

        def try_to_store(thread_state: ThreadState) -> QueueUpdate:
            selection = select(_with_withheld_turns(thread_state, dropped_turns))
            selections.append(selection)
            # If the submission cannot be stored, this raises before anything has been taken back.
            update = build_update(selection)
            is_first_try = len(selections) == 1
            if selection.retraction and is_first_try:
                return QueueUpdate(thread_state, ())
            return with_thread_listed(self._store, submission, incoming, thread_state, update)

        try:
            self._store.enqueue(submission, try_to_store)
            if retraction := selections[0].retraction:
                dropped_turns += find_queued_turns_about(
                    self._repository, submission, retraction.subjects, incoming.privacy_rules
                )
                apply_retraction(self._repository, submission, retraction)
                self._store.enqueue(submission, try_to_store)
                apply_retraction(self._repository, submission, retraction)
        except BackendError:
            if selections:
                apply_privacy_after_refusal(self._repository, submission, selections[-1], incoming.privacy_rules)
            raise
        dropped_fingerprints = "".join(message_fingerprint(incoming.scope_key, turn) for turn in dropped_turns)
        record_private_messages(self._repository, submission, selections[-1].private_messages + dropped_fingerprints)
        return selections[-1]

    def _build_queue_update(
        self, submission: Submission, already_kept: Iterable[KeptTurn], selection: TurnSelection
    ) -> QueueUpdate:
        """Return the update that queues and keeps the selected turns."""
        if self._extractor == "none":
            return self._build_keep_update(submission, already_kept, selection)
        try:
            chunks = self.split_for_model(submission, selection.to_extract)
            kept_turns = self._build_kept_turns(submission, selection.to_keep, already_kept)
        except BackendError:
            # The hashes of erased text cannot be read. The turns wait unread in the queue until that is repaired.
            keepable = {id(turn) for turn in selection.to_keep}
            turns = [replace(turn, keep_later=id(turn) in keepable) for turn in selection.to_extract]
            return QueueUpdate(selection.thread_state, self._split(submission, turns))
        return QueueUpdate(selection.thread_state, chunks, kept_turns)

    def _build_keep_update(
        self, submission: Submission, already_kept: Iterable[KeptTurn], selection: TurnSelection
    ) -> QueueUpdate:
        """Return the update that keeps the selected turns for search, and queues nothing."""
        kept_turns = self._build_kept_turns(submission, selection.to_keep, already_kept)
        return QueueUpdate(selection.thread_state, (), kept_turns)

    def _build_kept_turns(
        self, submission: Submission, turns: Sequence[Turn], already_kept: Iterable[KeptTurn]
    ) -> list[KeptTurn]:
        """Return the records to keep for search, without erased words and without talk about one repository."""
        days = self._settings.keep_conversations_days
        if not days:
            return []
        turns = self.without_erased_words(submission, turns)
        if any(turn.repository is not None for turn in turns):
            classifier = self._repository.prompt_set(submission.scope.agent_name).project_classifier
            turns = [turn for turn in turns if classifier.may_keep_turn(turn)]
        kept_turns = build_kept_turns(turns, submission.thread_id, datetime.now(UTC), days)
        return without_already_kept(kept_turns, already_kept)

    def _redact_turn(self, turn: Turn) -> Turn:
        message_id = self._repository.redact_id(turn.id) if turn.id else turn.id
        name = self._repository.redact(turn.name) if turn.name else turn.name
        return replace(turn, text=self._repository.redact(turn.text), id=message_id, name=name)

    def _load_erased_messages(self, user_id: str) -> str:
        return self._store.read_hash_records(user_id, [ERASED_MESSAGES_NAME]).get(ERASED_MESSAGES_NAME, "")


def _with_withheld_turns(thread_state: ThreadState, turns: Sequence[Turn]) -> ThreadState:
    """Return a thread's state with some more turns marked as withheld from extraction."""
    withheld = thread_state.privacy.withheld + tuple(turn.fingerprint for turn in turns)
    return replace(thread_state, privacy=replace(thread_state.privacy, withheld=withheld))
