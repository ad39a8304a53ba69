"""The ways in for a conversation: the queue, a host's own proposal, a dry run, and a look at the prompt."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from qcdoc_mem.conversations.kept_turns import build_kept_turns, without_already_kept
from qcdoc_mem.conversations.messages import Conversation, read_messages
from qcdoc_mem.conversations.turn_selection import (
    IncomingConversation,
    TurnSelection,
    select_new_turns,
    select_turns_for_proposal,
)
from qcdoc_mem.errors import BackendError, QcdocMemError
from qcdoc_mem.extraction.job import DryRun, Job, privacy_rules
from qcdoc_mem.extraction.retracting import (
    apply_privacy_after_refusal,
    apply_retraction,
    find_queued_turns_about,
    load_private_messages,
    record_private_messages,
    unhide_undone_turns,
)
from qcdoc_mem.manager import Caller, HostHooks
from qcdoc_mem.models.chunks import Chunk, split_in_half, split_into_chunks
from qcdoc_mem.models.proposal import Proposal, read_proposal
from qcdoc_mem.models.records import KeptTurn, Turn
from qcdoc_mem.models.thread_state import ThreadState, message_fingerprint
from qcdoc_mem.providers.model import Model, ModelRequest
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import Receipt
from qcdoc_mem.results.facts import sum_usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.keys import ERASED_MESSAGES_NAME, hash_ids
from qcdoc_mem.storage.port import Claim, ClaimLostError, QueueUpdate, Submission
from qcdoc_mem.text.words import split_words


class Intake:
    """Every way ends in the same workflow. LangGraph is imported by the first batch."""

    def __init__(
        self,
        scopes: Repository,
        finder: Retriever,
        settings: BackendSettings,
        hooks: HostHooks,
        extractor: str,
        model: Model,
    ) -> None:
        self._scopes, self._finder, self._settings = scopes, finder, settings
        self._extractor, self._model = extractor, model
        self.accepts_conversations = extractor != "none" or settings.keep_conversations_days > 0
        self._callbacks = hooks.callbacks or ()

    def enqueue(self, caller: Caller, conversation: Conversation, before: Callable[[], None]) -> int:
        """Durably queue the new turns, calling `before` if there may be any, and return how many there were."""
        submission, arrival = self._read(caller, conversation)
        if not arrival.turns or not self.accepts_conversations:
            return 0
        stored = self._scopes.store.load(submission.scope).turns.values() if conversation.again else ()
        before()
        admission = self._save(
            submission, arrival, partial(select_new_turns, arrival), partial(self._to_queue, submission, stored)
        )
        if conversation.again:
            unhide_undone_turns(self._scopes, submission)
        if self._settings.keep_conversations_days:
            self._scopes.after_write(submission.scope)
        return admission.new_turn_count

    def extract(self, claim: Claim) -> Receipt:
        """Take a claimed batch to its receipt. Raises ClaimLostError if it was erased meanwhile."""
        job = self._job(claim.submission, claim.turns, claim=claim)
        try:
            self._prepare(job, claim)
            return self._run(job)[0]
        except ClaimLostError:
            raise
        except QcdocMemError as error:  # If the store can record even this much, every process sees the cause.
            return job.fail(str(error))
        except Exception as error:  # noqa: BLE001 - a fault of ours parks this batch, and blocks no other.
            return job.fail(f"extraction crashed: {type(error).__name__}: {str(error)[:200]}")

    def propose(
        self, caller: Caller, conversation: Conversation, proposal: Mapping[str, Any], *, dry_run: bool
    ) -> Receipt:
        """Put a host's proposal through the gates at once."""
        submission, arrival = self._read(caller, conversation)
        parsed = read_proposal(proposal)
        store = self._scopes.store

        def judge(seen: ThreadState) -> TurnSelection:
            if arrival.has_thread_id:
                return select_turns_for_proposal(arrival, seen)
            # Conversations with no thread id share one record, which a proposal neither reads nor changes.
            return replace(select_turns_for_proposal(arrival, ThreadState(seen.salt)), thread_state=seen)

        if dry_run:
            admission = judge(store.thread_state(submission))
        else:
            stored = store.load(submission.scope).turns.values()
            admission = self._save(
                submission,
                arrival,
                judge,
                lambda each: QueueUpdate(each.thread_state, (), self._kept(submission, each.to_keep, stored)),
            )
        job = self._job(
            submission,
            tuple(admission.to_extract),
            extractor="host",
            rehearsal=DryRun() if dry_run else None,
            withholds=admission.has_withheld_text,
        )
        return self._run(job, parsed)[0]

    def dry_run(self, caller: Caller, conversations: Iterable[Conversation]) -> Iterator[list[Receipt]]:
        """Yield the receipts that each conversation would get, up to any that fails. Nothing is stored."""
        rehearsal, threads = DryRun(), dict[str | None, ThreadState]()
        for conversation in conversations:
            submission, arrival = self._read(caller, conversation)
            admission = select_new_turns(
                arrival, threads.get(submission.thread_id) or self._scopes.store.thread_state(submission)
            )
            threads[submission.thread_id] = admission.thread_state
            pieces = self._pieces(submission, admission.to_extract)
            receipts, wasted = [], []
            while pieces and self._extractor != "none":
                job = self._job(submission, pieces.pop(0), rehearsal=rehearsal)
                receipt, too_much = self._run(job)
                if too_much and len(halves := split_in_half(job.turns)) > 1:
                    pieces[:0] = halves
                    wasted.append(receipt["usage"])
                    continue
                receipt["usage"], wasted = sum_usage([*wasted, receipt["usage"]]), []
                receipts.append(receipt)
                if receipt["error"]:
                    break
            yield receipts

    def model_requests(self, caller: Caller, conversation: Conversation) -> Iterator[ModelRequest]:
        """Yield what a model would be asked about each batch of a conversation, given memory as it is now."""
        submission, arrival = self._read(caller, conversation)
        for piece in self._pieces(submission, select_new_turns(arrival, ThreadState(salt="")).to_extract):
            job = self._job(submission, piece)
            if job.playbook.signal_detector.is_worth_extracting(piece):
                yield job.prompt().request

    def _job(self, submission: Submission, turns: Chunk, *, extractor: str = "", **rest: Any) -> Job:
        return Job(submission, turns, self._scopes, self._finder, extractor or self._extractor, self._model, **rest)

    def _save(
        self,
        submission: Submission,
        arrival: IncomingConversation,
        judge: Callable[[ThreadState], TurnSelection],
        to_store: Callable[[TurnSelection], QueueUpdate],
    ) -> TurnSelection:
        """Record a submission, and take back what it retracts.

        A retraction is applied first, so that after a crash the submission is still new and can be sent again. It is
        applied once more afterwards, in case an extraction committed in between.
        """
        admissions: list[TurnSelection] = []
        dropped: list[Turn] = []

        def attempt(seen: ThreadState) -> QueueUpdate:
            withheld = (*seen.privacy.withheld, *(turn.fingerprint for turn in dropped))
            admissions.append(judge(replace(seen, privacy=replace(seen.privacy, withheld=withheld))))
            # If the submission cannot be stored, this raises before anything has been taken back.
            admitted = to_store(admissions[-1])
            if admissions[-1].retraction and len(admissions) == 1:
                return QueueUpdate(seen, ())
            return admitted

        try:
            self._scopes.store.enqueue(submission, attempt)
            if retraction := admissions[0].retraction:
                dropped += find_queued_turns_about(self._scopes, submission, retraction.subjects, arrival.privacy_rules)
                apply_retraction(self._scopes, submission, retraction)
                self._scopes.store.enqueue(submission, attempt)
                apply_retraction(self._scopes, submission, retraction)
        except BackendError:
            if admissions:
                apply_privacy_after_refusal(self._scopes, submission, admissions[-1], arrival.privacy_rules)
            raise
        fingerprints = "".join(message_fingerprint(arrival.scope_key, turn) for turn in dropped)
        record_private_messages(self._scopes, submission, admissions[-1].private_messages + fingerprints)
        return admissions[-1]

    def _to_queue(self, submission: Submission, stored: Iterable[KeptTurn], admission: TurnSelection) -> QueueUpdate:
        if self._extractor == "none":
            return QueueUpdate(admission.thread_state, (), self._kept(submission, admission.to_keep, stored))
        try:
            pieces = self._pieces(submission, admission.to_extract)
            return QueueUpdate(admission.thread_state, pieces, self._kept(submission, admission.to_keep, stored))
        except BackendError:
            # The record of erased text cannot be read. The turns wait unread in the queue until it is repaired.
            keepable = {id(turn) for turn in admission.to_keep}
            turns = [replace(turn, keep_later=id(turn) in keepable) for turn in admission.to_extract]
            return QueueUpdate(admission.thread_state, split_into_chunks(turns, self._settings.max_batch_tokens))

    def _prepare(self, job: Job, claim: Claim) -> None:
        """Take out of a claimed batch what may no longer be read, before any extractor sees it."""
        submission = job.submission
        store = self._scopes.store
        job.turns = job.allowed_turns()
        if late := [turn for turn in job.turns if turn.keep_later]:
            self._keep_late(claim, late)
        job.turns = tuple(self._unerased(submission, job.turns))
        said = [turn for turn in job.turns if turn.role == "user"]
        only_removes = bool(said) and all(turn.private for turn in said)
        # A private request to remove something is not sent to a model when there is nothing to remove.
        if only_removes and not (store.load(submission.scope).facts or store.pending_items(submission.scope)):
            job.turns = ()

    def _keep_late(self, claim: Claim, turns: Sequence[Turn]) -> None:
        """Keep queued turns for search. Raises ClaimLostError if the user has been erased since they were claimed."""
        submission = claim.submission
        store = self._scopes.store
        stored = store.load(submission.scope).turns.values()
        erasure = store.thread_state(submission).erasure
        if claim.entries[0].id not in {entry.id for entry in store.inbox(submission.scope.user_id)}:
            raise ClaimLostError

        def keep(seen: ThreadState) -> QueueUpdate:
            if seen.erasure != erasure:
                raise ClaimLostError
            return QueueUpdate(seen, (), self._kept(submission, turns, stored))

        store.enqueue(submission, keep)

    def _pieces(self, submission: Submission, turns: Sequence[Turn]) -> list[Chunk]:
        return split_into_chunks(self._unerased(submission, turns), self._settings.max_batch_tokens)

    def _kept(self, submission: Submission, turns: Sequence[Turn], stored: Iterable[KeptTurn]) -> list[KeptTurn]:
        """Return what is to be kept for search of some turns, other than what is `stored` already."""
        days = self._settings.keep_conversations_days
        if not days:
            return []
        allowed = self._unerased(submission, turns)
        if any(turn.repository is not None for turn in allowed):
            project_talk = self._scopes.prompt_set(submission.scope.agent_name).project_classifier
            allowed = [turn for turn in allowed if project_talk.may_keep_turn(turn)]
        return without_already_kept(build_kept_turns(allowed, submission.thread_id, datetime.now(UTC), days), stored)

    def _unerased(self, submission: Submission, turns: Sequence[Turn]) -> list[Turn]:
        """Words that were erased reach neither the disk nor a model again."""
        left = (
            self._scopes.erasure_filter(submission.scope.user_id).mask_turns(turns, submission.thread_id)
            if turns
            else ()
        )
        return [turn for turn, whole in zip(left, turns, strict=True) if turn is whole or split_words(turn.text)]

    def _run(self, job: Job, proposal: Proposal | None = None) -> tuple[Receipt, bool]:
        from qcdoc_mem.extraction import graph

        state = graph.run(job, self._callbacks, proposal)
        return state["receipt"], state.get("too_much", False)

    def _read(self, caller: Caller, conversation: Conversation) -> tuple[Submission, IncomingConversation]:
        redact, safe_id = self._scopes.redact, self._scopes.redact_id
        now = datetime.now(UTC)
        default_at = conversation.at or now
        turns = [
            replace(turn, text=redact(turn.text), id=turn.id and safe_id(turn.id), name=turn.name and redact(turn.name))
            for turn in read_messages(conversation.messages, default_at)
        ]
        thread_id, for_model = conversation.thread_id and safe_id(conversation.thread_id), self._extractor == "model"
        scope = caller.scope
        submission = Submission(scope, thread_id, caller.actor, conversation.again, for_model, caller.trace_id)
        arrival = IncomingConversation(
            conversation,
            turns,
            default_at,
            now,
            privacy_rules(self._scopes.prompt_set(scope.agent_name)),
            scope_key=hash_ids(scope.user_id, scope.agent_name),
            load_erased_messages=partial(self._erased_messages, scope.user_id),
            load_private_messages=partial(load_private_messages, self._scopes, submission),
        )
        return submission, arrival

    def _erased_messages(self, user_id: str) -> str:
        return self._scopes.store.read_hash_records(user_id, [ERASED_MESSAGES_NAME]).get(ERASED_MESSAGES_NAME, "")
