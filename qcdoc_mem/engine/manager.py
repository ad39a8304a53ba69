"""The built-in MemoryManager. It only orchestrates: the rules are in the core, and the data is the store's."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

from qcdoc_mem.concurrency import forks
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.engine.parts import Configuration, Parts
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import Caller, HostHooks, MemoryManager, SearchOptions
from qcdoc_mem.models.identity import parse_agent_name, parse_id, parse_user_id
from qcdoc_mem.models.records import Scope
from qcdoc_mem.operations import fact_plans
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.notes import NoteOperations
from qcdoc_mem.operations.set_aside import SetAsideFolders
from qcdoc_mem.presenting import check_category, to_fact_result
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.prompts.loading import load_prompt_sets
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    Evicted,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    HistoryResult,
    NotesResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    UndoResult,
)
from qcdoc_mem.retrieval.context import ContextPreview, RecallRequest
from qcdoc_mem.retrieval.recall import RecallResult
from qcdoc_mem.settings import BackendSettings, choose_extractor, refuse_if_read_only, validate_settings
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.extraction import ExtractionParts
    from qcdoc_mem.extraction.token_budget import TokenBudget
    from qcdoc_mem.operations.transfer import TransferOperations
    from qcdoc_mem.providers.model import Model

logger = logging.getLogger("qcdoc_mem")


class Engine(MemoryManager):
    """Memory on any `Store`. Every method may be called from any thread."""

    def __init__(
        self,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        usage_store: Store | None = None,
        wrap_model: "Callable[[TokenBudget], Model] | None" = None,
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        """The keywords let an evaluation count its tokens elsewhere, reuse replies, and be repeatable."""
        self.settings = settings
        self.default_user_id = settings.default_user_id
        self.strict_user_scope = settings.strict_user_scope
        self.extractor = choose_extractor(settings, has_a_hosts_model=hooks.model is not None)
        self.closed = False
        self._started = False
        playbooks = load_prompt_sets(settings.prompts_dir, settings.patterns_dir)
        configuration = Configuration(settings, hooks, playbooks, self.extractor, usage_store, wrap_model, new_id)
        self._own_parts = forks.PerProcess(partial(self._build_parts, configuration))
        with suppress(BackendError):  # A store that cannot be read says so on first use.
            self.erase_due(None)

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        return cls(validate_settings(BackendSettings, backend_config), hooks)

    @property
    def _parts(self) -> Parts:
        """A forked child gets new ones, so callers must keep the engine and not one of its parts."""
        return self._own_parts.get()

    @property
    def store(self) -> Store:
        """The store, as opened by this process."""
        return self._parts.store

    @property
    def audit(self) -> AuditLog:
        """The record of reads."""
        return self._parts.audit

    @property
    def notebook(self) -> NoteOperations:
        """Notes and standing rules."""
        return self._parts.notebook

    @property
    def extraction(self) -> "ExtractionParts":
        """Extraction, history and the operator's jobs, which are imported on first use."""
        return self._parts.backstage

    @property
    def transfer(self) -> "TransferOperations":
        """Export and import, which are imported on first use."""
        from qcdoc_mem.operations.transfer import TransferOperations

        return TransferOperations(self._parts.scopes, self.audit)

    def prompt_set(self, agent_name: str | None) -> PromptSet:
        """Return the prompts and patterns in force for an agent."""
        return self._parts.scopes.prompt_set(agent_name)

    def redact(self, text: str) -> str:
        """Return a text without its secrets, if the guard is on."""
        return self._parts.scopes.redact(text)

    def start(self) -> None:
        self._parts.start(partial(self.erase_due, None))
        self._started = True
        if unread := self.extraction.health.unused_guidance_warning:
            logger.warning("%s.", unread)

    def close(self) -> None:
        self.closed = True
        if parts := self._own_parts.get_if_built():
            parts.close()

    def catch_up(self, user_id: str) -> None:
        """Before a user's first read, briefly wait for the conversations that an earlier process left queued."""
        if self._parts.extracts_in_background:
            self.extraction.short_runs.catch_up(user_id)

    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        return self.context(self._caller(user_id, agent_name), None, None, None)["context"]

    def add(
        self,
        thread_id: str | None,
        messages: Sequence[Any],
        *,
        user_id: str | None = None,
        agent_name: str | None = None,
        trace_id: str | None = None,
    ) -> QueueResult:
        thread_id = None if thread_id in (None, "") else parse_id(thread_id, "thread_id")
        trace_id = None if trace_id in (None, "") else parse_id(trace_id, "trace_id")
        caller = replace(self._caller(user_id, agent_name), trace_id=trace_id)
        return self.remember_conversation(caller, messages, thread_id, None, False)

    def context(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> ContextResult:
        self.catch_up(caller.user_id)
        read = partial(self._parts.teller.build_context, caller.scope, query, max_tokens, project)
        return self.audit.run_and_record(caller, "context", query, read, itemgetter("context"), project)

    def preview(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> ContextPreview:
        """Return a context, with what it leaves out."""
        read = partial(self._parts.teller.build_preview, caller.scope, query, max_tokens, project)
        return self.audit.run_and_record(caller, "context", query, read, lambda shown: shown.result["context"], project)

    def notes(
        self,
        caller: Caller,
        project: str | None,
        kind: str | None,
        note_id: str | None,
        limit: int,
        max_chars: int | None,
    ) -> NotesResult:
        """List notes, or return one."""
        read = partial(self.notebook.list_notes, caller, project, kind, note_id, limit, max_chars)
        return self.audit.run_and_record(caller, "notes", None, read, itemgetter("notes"), project)

    def erase_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Erase every version of a note."""
        self.audit.flush()
        return self.extraction.eraser.erase_note(caller, note_id)

    def recall(self, caller: Caller, wish: RecallRequest) -> RecallResult:
        """Return memory for one model call of an agent."""
        self.catch_up(caller.user_id)
        read = partial(self._parts.teller.recall, caller.scope, wish)
        return self.audit.run_and_record(caller, "context", None, read, lambda told: told != RecallResult())

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> SearchResult:
        for kind in options.note_types or ():
            self.notebook.check_type_filter(caller, kind)
        self.catch_up(caller.user_id)
        read = partial(self._parts.searcher.search, caller.scope, query, limit, options)
        return self.audit.run_and_record(caller, "search", query, read, itemgetter("results"), options.project)

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        self.catch_up(caller.user_id)
        read = partial(self._parts.searcher.list_facts, caller.scope, limit, offset)
        return self.audit.run_and_record(
            caller, "get", None, read, lambda got: got["facts"] or any(got["summaries"].values())
        )

    def history(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        self.erase_due(caller.user_id)
        read = partial(self.extraction.history.list_commits, caller, record_id, thread_id, limit)
        return self.audit.run_and_record(caller, "history", None, read, itemgetter("commits"))

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        self.check_writable()
        self.erase_due(caller.user_id)
        return self.extraction.history.undo(caller, commit_id, thread_id)

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        self.check_writable()
        self.audit.flush()
        return self.extraction.eraser.erase_fact(caller, fact_id)

    def erase_due(self, user_id: str | None) -> None:
        """Erase the forgotten facts whose time has come, for one user or all."""
        if self.settings.read_only:
            return
        due = any(at <= datetime.now(UTC) for at in self.store.next_erasure_times(user_id).values())
        if not due and user_id is None:
            due = SetAsideFolders(self.settings).has_erasures_due()
        if due and self.extraction.eraser.erase_due_facts(user_id):
            logger.warning("A forgotten fact could not be erased; `qcdoc-mem doctor` gives the cause.")

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        self.check_writable()
        check_category(category, self.prompt_set(caller.agent_name).categories)
        plan, commit_id = self._parts.scopes.write(
            caller.scope,
            lambda situation: fact_plans.plan_save(
                situation, content, category, confidence, at or situation.now, by_model=caller.by_model
            ),
            actor=caller.actor,
        )
        saved, *evicted = (Evicted(id=str(outcome.id), content=outcome.content) for outcome in plan.outcomes)
        result = RememberResult(id=saved["id"], created=commit_id is not None, commit_id=commit_id, evicted=evicted)
        return {**result, "review_id": waits} if (waits := plan.outcomes[0].review_id) else result

    def update_fact(
        self, caller: Caller, fact_id: str, content: str | None, category: str | None, confidence: float | None
    ) -> FactResult:
        self.check_writable()
        if category is not None:
            check_category(category, self.prompt_set(caller.agent_name).categories)
        plan, _ = self._parts.scopes.write(
            caller.scope,
            lambda situation: fact_plans.plan_edit(
                situation, fact_id, content, category, confidence, by_model=caller.by_model
            ),
            actor=caller.actor,
        )
        if plan.outcomes and (waits := plan.outcomes[0].review_id):
            result: FactResult = {**to_fact_result(self.store.load(caller.scope).facts[fact_id]), "review_id": waits}
        else:
            result = next(to_fact_result(change.after) for change in plan.facts if change.after)
        return redact_result(result, self.redact)

    def delete_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        self.check_writable()
        _, commit_id = self._parts.scopes.write(
            caller.scope, lambda situation: fact_plans.plan_delete(situation, fact_id), actor=caller.actor
        )
        return DeleteResult(id=fact_id, commit_id=commit_id)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> QueueResult:
        return self.enqueue(caller, Conversation(messages, thread_id, at, again))

    def enqueue(self, caller: Caller, conversation: Conversation) -> QueueResult:
        """Queue the new turns."""
        self.check_writable()
        queued = self.extraction.intake.enqueue(
            caller, conversation, lambda: self.extraction.flusher.note_queued(caller.user_id)
        )
        return QueueResult(queued=queued, extractor=self.extractor)

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether another user has joined a thread."""
        return self.extraction.intake.accepts_conversations and self.store.is_thread_shared(
            user_id, thread_id, joining=joining
        )

    def propose(
        self,
        caller: Caller,
        messages: Sequence[Any],
        proposal: Mapping[str, Any],
        thread_id: str | None,
        at: datetime | None,
        dry_run: bool,
    ) -> Receipt:
        if not dry_run:
            self.check_writable()
        conversation = Conversation(messages, thread_id, at)
        receipt = self.extraction.intake.propose(caller, conversation, proposal, dry_run=dry_run)
        if not dry_run:
            self.extraction.worker.notify_receipt(receipt)
        return receipt

    def forget(self, caller: Caller) -> ForgetResult:
        self.check_writable()
        self.audit.flush()
        return self.extraction.eraser.forget(caller)

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        self.check_writable()
        deadline = time.monotonic() + timeout_seconds
        if (
            self.extractor == "none" and not self.store.consumed_queues()
        ):  # What is queued is for another process's extractor.
            result = self.extraction.flusher.result_without_extracting(user_id)
        else:
            result = self.extraction.flusher.flush(user_id, timeout_seconds)
        self.store.expire_turns(user_id)
        self.store.expire_receipts(user_id or self.default_user_id)
        self.erase_due(user_id)
        if self._parts.finder.semantic_search:
            user = user_id or self.default_user_id
            scopes = [Scope(user, agent) for agent in self.store.agents(user)]
            self._parts.finder.semantic_search.catch_up(scopes, deadline - time.monotonic())
        return result

    def discard_parked(self, user_id: str | None) -> int:
        self.check_writable()
        if user_id is not None:
            return self.store.discard_parked(user_id)
        discarded = 0
        for user, entries in self.store.inboxes(None).items():
            if any(entry.parked for entry in entries):
                try:
                    discarded += self.store.discard_parked(user)
                except BackendError:
                    logger.warning("One user's parked work could not be dropped; `qcdoc-mem status` gives the cause.")
        return discarded

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        return self.extraction.health.status(user_id, agent_name)

    def _build_parts(self, configuration: Configuration) -> Parts:
        parts = Parts(configuration)
        if self._started and not self.closed:  # This is a forked child, which inherited none of the threads.
            parts.start(partial(self.erase_due, None))
        return parts

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        return Caller(
            parse_user_id(user_id, self.default_user_id, strict=self.strict_user_scope), parse_agent_name(agent_name)
        )

    def check_writable(self) -> None:
        """Raise InvalidRequestError if nothing may be written."""
        refuse_if_read_only(self.settings)
        if self.closed:
            raise InvalidRequestError("this memory has been closed")
