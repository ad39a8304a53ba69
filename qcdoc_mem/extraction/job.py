"""What the extraction of one batch works with: whose batch it is, and the parts that read and write memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from qcdoc_mem.conversations.privacy import filter_queued_turns
from qcdoc_mem.extraction.receipts import make_receipt
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.records import Scope
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.providers.model import Model
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import Receipt, Usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.storage.protocols.queue import Claim, Submission


@dataclass(slots=True)
class DryRun:
    """A run that stores nothing. Its batches share it, so that each sees what the earlier ones would have stored."""

    index: ScopeIndex | None = None
    """Memory as it would be by now. It is None until that differs from what is stored."""


@dataclass(frozen=True)
class Job:
    """The workflow's context, which stays the same while one batch runs. What the steps produce is in `State`."""

    submission: Submission
    repository: Repository
    retriever: Retriever
    model: Model
    extractor: str
    """Who writes the proposal: `model`, `rules`, or `host` when the caller supplies it."""
    claim: Claim | None = None
    """The queue entries that this batch is made of. It is None for turns that were never queued."""
    dry_run: DryRun | None = None
    host_saw_private_text: bool = False
    """The host that wrote the proposal saw private text which is not in the batch's turns."""

    @property
    def scope(self) -> Scope:
        """The user and agent whose memory the batch is for."""
        return self.submission.scope

    @property
    def prompt_set(self) -> PromptSet:
        """The prompts and patterns of the batch's agent."""
        return self.repository.prompt_set(self.scope.agent_name)

    @property
    def policy(self) -> Policy:
        """The gates' configuration for the batch's agent."""
        return self.repository.policy(self.scope.agent_name)

    @property
    def dry_run_index(self) -> ScopeIndex | None:
        """Memory as a dry run would have left it, if that differs from what is stored."""
        return self.dry_run.index if self.dry_run else None

    @contextmanager
    def open_index(self) -> Iterator[ScopeIndex]:
        """Give sole use of the index of the memory that this batch works on."""
        if self.dry_run_index is not None:
            yield self.dry_run_index
        else:
            with self.repository.locked_index(self.scope) as index:
                yield index

    def filter_private_turns(self, turns: Chunk) -> Chunk:
        """Return the turns without what the user has made private, edited away or withdrawn since they were queued."""
        if self.claim is None:
            return turns
        privacy = self.repository.store.thread_state(self.submission).privacy
        return tuple(filter_queued_turns(turns, privacy, self.prompt_set.privacy_rules))

    def build_receipt(
        self, usage: Usage, *, plan: Plan | None = None, commit_id: str | None = None, error: str | None = None
    ) -> Receipt:
        """Return this batch's receipt for a plan, or for an error."""
        receipt = make_receipt(self.submission, self.extractor, usage, plan=plan, commit_id=commit_id, error=error)
        receipt["prompt_version"] = self.prompt_set.version
        receipt["dry_run"] = self.dry_run is not None
        return receipt
