"""The entry points of extraction: queue a conversation, extract a queued batch, apply a host's proposal, or dry-run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.conversations.turn_selection import select_new_turns
from qcdoc_mem.extraction.job import DryRun, Job
from qcdoc_mem.extraction.prompts import prepare_prompt
from qcdoc_mem.extraction.retry import failure_from_exception, record_failure
from qcdoc_mem.extraction.state import State
from qcdoc_mem.extraction.turn_recorder import TurnRecorder
from qcdoc_mem.manager import Caller, HostHooks
from qcdoc_mem.models.chunks import Chunk, split_in_half, with_replies_as_context
from qcdoc_mem.models.proposal import read_proposal
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.providers.model import Model, ModelRequest
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import Receipt
from qcdoc_mem.results.facts import make_usage, sum_usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.protocols.queue import Claim, ClaimLostError, Submission


class Intake:
    """Takes conversations in, and runs the workflow on them. LangGraph is not imported until the first batch runs."""

    def __init__(
        self,
        repository: Repository,
        retriever: Retriever,
        settings: BackendSettings,
        hooks: HostHooks,
        extractor: str,
        model: Model,
    ) -> None:
        self._repository = repository
        self._retriever = retriever
        self._extractor = extractor
        self._model = model
        self._callbacks = hooks.callbacks or ()
        self._recorder = TurnRecorder(repository, settings, extractor)
        self.accepts_conversations = extractor != "none" or settings.keep_conversations_days > 0
        """False if conversations are neither extracted nor kept for search."""

    def enqueue(self, caller: Caller, conversation: Conversation, before_queueing: Callable[[], None]) -> int:
        """Durably queue a conversation's new turns, and return how many there were.

        `before_queueing` is called first, if there may be any.
        """
        submission, incoming = self._recorder.read(caller, conversation)
        if not incoming.turns or not self.accepts_conversations:
            return 0
        before_queueing()
        return self._recorder.record_for_queue(submission, incoming).new_turn_count

    def extract(self, claim: Claim) -> Receipt:
        """Run a batch that a worker has claimed, and return its receipt.

        If anything fails, the batch stays queued with the cause, which every process can then see. Raises
        ClaimLostError if the batch is erased while it runs.
        """
        job = self._make_job(claim.submission, claim=claim)
        state = State(turns=claim.turns, usage=make_usage())
        try:
            state["turns"] = job.filter_private_turns(claim.turns)
            self._recorder.keep_delayed_turns(claim, state["turns"])
            state["turns"] = tuple(self._recorder.without_erased_words(claim.submission, state["turns"]))
            if self._has_nothing_to_remove(job, state["turns"]):
                state["turns"] = ()
            if self._extractor != "model" or not self._repository.extracts_answers(job.scope.agent_name):
                state["turns"] = tuple(with_replies_as_context(state["turns"]))  # Another process may have queued it.
            for new_state in self._run_steps(job, state):
                state = new_state  # After a failure, the latest state says what the model call cost.
            return state["receipt"]
        except ClaimLostError:
            raise
        except Exception as error:  # noqa: BLE001 - a fault of ours parks this batch, and blocks no other.
            return record_failure(job, state["turns"], failure_from_exception(error), state["usage"])

    def propose(
        self, caller: Caller, conversation: Conversation, proposal: Mapping[str, Any], *, dry_run: bool
    ) -> Receipt:
        """Put a proposal that the host's own model wrote through the gates, at once and without the queue."""
        submission, incoming = self._recorder.read(caller, conversation)
        parsed_proposal = read_proposal(proposal)
        selection = self._recorder.record_for_proposal(submission, incoming, dry_run=dry_run)
        job = Job(
            submission,
            self._repository,
            self._retriever,
            self._model,
            extractor="host",
            dry_run=DryRun() if dry_run else None,
            host_saw_private_text=selection.has_withheld_text,
        )
        state = State(turns=tuple(selection.to_extract), usage=make_usage(), proposal=parsed_proposal)
        return self._run(job, state)["receipt"]

    def dry_run(self, caller: Caller, conversations: Iterable[Conversation]) -> Iterator[list[Receipt]]:
        """Yield the receipts that each conversation would get. Nothing is stored."""
        dry_run = DryRun()
        thread_states: dict[str | None, ThreadState] = {}
        for conversation in conversations:
            submission, incoming = self._recorder.read(caller, conversation)
            if submission.thread_id not in thread_states:
                thread_states[submission.thread_id] = self._repository.store.thread_state(submission)
            selection = self._recorder.select_turns(submission, incoming, thread_states[submission.thread_id])
            thread_states[submission.thread_id] = selection.thread_state
            chunks = self._recorder.split_for_model(submission, selection.to_extract)
            if self._extractor == "none":
                yield []
            else:
                yield self._dry_run_chunks(self._make_job(submission, dry_run=dry_run), chunks)

    def model_requests(self, caller: Caller, conversation: Conversation) -> Iterator[ModelRequest]:
        """Yield what a model would be sent for each batch of a conversation, given memory as it is now."""
        submission, incoming = self._recorder.read(caller, conversation)
        job = self._make_job(submission)
        selection = select_new_turns(incoming, ThreadState(salt=""))
        for chunk in self._recorder.split_for_model(submission, selection.to_extract):
            if job.prompt_set.signal_detector.is_worth_extracting(chunk):
                prompt, _ = prepare_prompt(job, chunk)
                yield prompt.request

    def _dry_run_chunks(self, job: Job, chunks: Sequence[Chunk]) -> list[Receipt]:
        """Run chunks in order until one fails. One that is too large is split and tried again, as in the queue."""
        remaining = list(chunks)
        receipts = []
        usage_of_failed_tries = []
        while remaining:
            chunk = remaining.pop(0)
            state = self._run(job, State(turns=chunk, usage=make_usage()))
            receipt = state["receipt"]
            if "failure" in state and state["failure"].batch_too_large:
                halves = split_in_half(chunk)
                if len(halves) > 1:
                    remaining = halves + remaining
                    usage_of_failed_tries.append(receipt["usage"])
                    continue
            receipt["usage"] = sum_usage([*usage_of_failed_tries, receipt["usage"]])
            usage_of_failed_tries = []
            receipts.append(receipt)
            if receipt["error"]:
                break
        return receipts

    def _has_nothing_to_remove(self, job: Job, turns: Chunk) -> bool:
        """Tell whether a batch has only private requests to remove something, and memory is empty.

        Such a batch is not sent to a model.
        """
        user_turns = [turn for turn in turns if turn.role == "user"]
        if not user_turns or not all(turn.private for turn in user_turns):
            return False
        store = self._repository.store
        return not store.load(job.scope).facts and not store.pending_items(job.scope)

    def _make_job(self, submission: Submission, *, claim: Claim | None = None, dry_run: DryRun | None = None) -> Job:
        return Job(submission, self._repository, self._retriever, self._model, self._extractor, claim, dry_run)

    def _run(self, job: Job, initial_state: State) -> State:
        """Run the workflow to its end, and return the final state."""
        return list(self._run_steps(job, initial_state))[-1]

    def _run_steps(self, job: Job, initial_state: State) -> Iterator[State]:
        from qcdoc_mem.extraction.graph import run_workflow

        return run_workflow(job, initial_state, self._callbacks)
