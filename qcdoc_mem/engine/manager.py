"""The built-in `MemoryManager`.

It implements the public contract by calling its parts in the right order. The rules are in the gates and the planners,
and the data is in the store. Operations outside the contract, such as notes and review, have no method here: the
service calls their parts directly. Some methods take keywords that the contract lacks, which the service passes only
to this manager.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

from qcdoc_mem import results
from qcdoc_mem.concurrency import forks
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.engine.backend import Backend
from qcdoc_mem.engine.parts import Configuration, Parts
from qcdoc_mem.engine.public_names import name_methods_after
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import Caller, HostHooks, MemoryManager, SearchOptions
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.fact_details import NO_DETAILS, FactDetails
from qcdoc_mem.models.identity import parse_agent_name, parse_id, parse_user_id
from qcdoc_mem.models.recall import RecallRequest, RecallResult
from qcdoc_mem.models.records import Scope, check_category
from qcdoc_mem.operations import fact_plans
from qcdoc_mem.operations.set_aside import SetAsideFolders
from qcdoc_mem.presenting import to_fact_result
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.prompts.loading import load_prompt_sets
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.settings import BackendSettings, choose_extractor, refuse_if_read_only, validate_settings
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.extraction import ExtractionParts
    from qcdoc_mem.extraction.token_budget import TokenBudget
    from qcdoc_mem.providers.model import Model

logger = logging.getLogger("qcdoc_mem")


class Engine(MemoryManager, Backend):
    """Memory on any `Store`. Every method may be called from any thread."""

    keeps_notes = True
    skips_seen_messages = True

    def __init__(
        self,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        usage_store: Store | None = None,
        wrap_model: "Callable[[TokenBudget], Model] | None" = None,
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        """Open the store. The keywords are for evaluations, and `Configuration` describes them."""
        self.settings = settings
        self.default_user_id = settings.default_user_id
        self.has_chosen_default_user = "default_user_id" in settings.model_fields_set
        self.strict_user_scope = settings.strict_user_scope
        self.read_only = settings.read_only
        self.extractor = choose_extractor(settings, host_has_model=hooks.model is not None)
        self.closed = False
        self._started = False
        prompt_sets = load_prompt_sets(settings.prompts_dir, settings.patterns_dir)
        configuration = Configuration(settings, hooks, prompt_sets, self.extractor, usage_store, wrap_model, new_id)
        self._parts = forks.PerProcess(partial(self._build_parts, configuration))
        with suppress(BackendError):  # If the store cannot be read, its first use reports that.
            self.erase_due(None)

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        return cls(validate_settings(BackendSettings, backend_config), hooks)

    @property
    def parts(self) -> Parts:
        """This process's parts. A forked child builds new ones, so keep the engine and never one of its parts."""
        return self._parts.get()

    @property
    def store(self) -> Store:
        return self.parts.store

    @property
    def extraction(self) -> "ExtractionParts":
        """The model, the queue and its worker."""
        return self.parts.extraction

    def start(self) -> None:
        self.parts.start(partial(self.erase_due, None))
        self._started = True
        if warning := self.parts.operations.health.unused_guidance_warning:
            logger.warning("%s.", warning)

    def close(self) -> None:
        self.closed = True
        if parts := self._parts.get_if_built():
            parts.close()

    def check_writable(self) -> None:
        """Raise InvalidRequestError if this memory is read-only or has been closed."""
        refuse_if_read_only(self.settings)
        if self.closed:
            raise InvalidRequestError("this memory has been closed")

    # Reading

    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        return self.context(self._caller(user_id, agent_name), None, None, None)["context"]

    def context(
        self,
        caller: Caller,
        query: str | None,
        max_tokens: int | None,
        project: str | None,
        *,
        as_of: date | datetime | None = None,
    ) -> results.ContextResult:
        self._catch_up(caller.user_id)
        read = partial(self.parts.context_builder.build_context, caller.scope, query, max_tokens, project, as_of=as_of)
        return self.parts.audit.run_and_record(caller, "context", query, read, itemgetter("context"), project)

    def recall(self, caller: Caller, request: RecallRequest, thread_id: str | None = None) -> RecallResult:
        with limit_embedder_wait():
            self._catch_up(caller.user_id)
            read = partial(self.parts.context_builder.recall, caller.scope, request)
            return self.parts.audit.run_and_record(caller, "context", None, read, _recalled_anything)

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> results.SearchResult:
        if options.note_types:
            for note_type in options.note_types:
                self.parts.notes.check_type_filter(caller, note_type)
        self._catch_up(caller.user_id)
        read = partial(self.parts.search_operations.search, caller.scope, query, limit, options)
        return self.parts.audit.run_and_record(caller, "search", query, read, itemgetter("results"), options.project)

    def get(
        self, caller: Caller, limit: int | None, offset: int, *, include_past: bool = False, subject: str | None = None
    ) -> results.GetResult:
        self._catch_up(caller.user_id)
        list_facts = self.parts.search_operations.list_facts
        read = partial(list_facts, caller.scope, limit, offset, include_past=include_past, subject=subject)
        return self.parts.audit.run_and_record(caller, "get", None, read, _listed_anything)

    def history(
        self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int
    ) -> results.HistoryResult:
        self.erase_due(caller.user_id)
        read = partial(self.parts.operations.history.list_commits, caller, record_id, thread_id, limit)
        return self.parts.audit.run_and_record(caller, "history", None, read, itemgetter("commits"))

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        return self.parts.operations.health.status(user_id, agent_name)

    # Changing one fact

    def remember(
        self,
        caller: Caller,
        content: str,
        category: str,
        confidence: float,
        at: datetime | None,
        *,
        details: FactDetails = NO_DETAILS,
    ) -> results.RememberResult:
        self.check_writable()
        check_category(category, self.categories(caller.agent_name))

        def planner(context: WriteContext) -> Plan:
            said_at = at or context.now
            return fact_plans.plan_save(
                context, content, category, confidence, said_at, details, by_model=caller.by_model
            )

        plan, commit_id = self.parts.repository.write(caller.scope, planner, actor=caller.actor)
        saved = plan.outcomes[0]
        evicted = [results.Evicted(id=str(outcome.id), content=outcome.content) for outcome in plan.outcomes[1:]]
        created = saved.reason is None
        result = results.RememberResult(id=str(saved.id), created=created, commit_id=commit_id, evicted=evicted)
        if saved.review_id:
            result["review_id"] = saved.review_id
        return result

    def update_fact(
        self,
        caller: Caller,
        fact_id: str,
        content: str | None,
        category: str | None,
        confidence: float | None,
        *,
        details: FactDetails = NO_DETAILS,
    ) -> results.FactResult:
        self.check_writable()

        def planner(context: WriteContext) -> Plan:
            return fact_plans.plan_edit(
                context, fact_id, content, category, confidence, details, by_model=caller.by_model
            )

        plan, _ = self.parts.repository.write(caller.scope, planner, actor=caller.actor)
        if plan.outcomes and plan.outcomes[0].review_id:
            result = to_fact_result(
                fact_plans.get_fact(self.store.load(caller.scope), fact_id, self.parts.repository.redact)
            )
            result["review_id"] = plan.outcomes[0].review_id
        else:
            edited_facts = [change.after for change in plan.facts if change.after]
            result = to_fact_result(edited_facts[0])
        return redact_result(result, self.parts.repository.redact)

    def delete_fact(self, caller: Caller, fact_id: str) -> results.DeleteResult:
        self.check_writable()
        _, commit_id = self.parts.repository.write(
            caller.scope, lambda context: fact_plans.plan_delete(context, fact_id), actor=caller.actor
        )
        return results.DeleteResult(id=fact_id, commit_id=commit_id)

    # Undoing and erasing. The audit is written out before an erasure, which must also reach the queries in it.

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> results.UndoResult:
        self.check_writable()
        self.erase_due(caller.user_id)
        return self.parts.operations.history.undo(caller, commit_id, thread_id)

    def erase_fact(self, caller: Caller, fact_id: str) -> results.DeleteResult:
        self.check_writable()
        self.parts.audit.flush()
        return self.parts.operations.eraser.erase_fact(caller, fact_id)

    def forget(self, caller: Caller) -> results.ForgetResult:
        self.check_writable()
        self.parts.audit.flush()
        return self.parts.operations.eraser.forget(caller)

    def erase_due(self, user_id: str | None) -> None:
        """Erase the forgotten facts that are due, for one user or for all."""
        if self.settings.read_only:
            return
        is_due = any(due_at <= datetime.now(UTC) for due_at in self.store.next_erasure_times(user_id).values())
        if not is_due and user_id is None:
            is_due = SetAsideFolders(self.settings).has_erasures_due()
        if not is_due:
            return
        problems = self.parts.operations.eraser.erase_due_facts(user_id)
        if problems:
            logger.warning("A forgotten fact could not be erased; `qcdoc-mem doctor` gives the cause.")

    # Extracting

    def add(
        self,
        thread_id: str | None,
        messages: Sequence[Any],
        *,
        user_id: str | None = None,
        agent_name: str | None = None,
        trace_id: str | None = None,
    ) -> results.QueueResult:
        thread_id = None if thread_id in (None, "") else parse_id(thread_id, "thread_id")
        trace_id = None if trace_id in (None, "") else parse_id(trace_id, "trace_id")
        caller = replace(self._caller(user_id, agent_name), trace_id=trace_id)
        return self.remember_conversation(caller, messages, thread_id, None, False)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> results.QueueResult:
        return self.enqueue(caller, Conversation(messages, thread_id, at, again))

    def enqueue(self, caller: Caller, conversation: Conversation) -> results.QueueResult:
        self.check_writable()
        extraction = self.extraction
        queued = extraction.intake.enqueue(
            caller, conversation, lambda: extraction.flusher.record_queued(caller.user_id)
        )
        return results.QueueResult(queued=queued, extractor=self.extractor)

    def propose(
        self,
        caller: Caller,
        messages: Sequence[Any],
        proposal: Mapping[str, Any],
        thread_id: str | None,
        at: datetime | None,
        dry_run: bool,
    ) -> results.Receipt:
        if not dry_run:
            self.check_writable()
        conversation = Conversation(messages, thread_id, at)
        receipt = self.extraction.intake.propose(caller, conversation, proposal, dry_run=dry_run)
        if not dry_run:
            self.extraction.worker.notify_receipt(receipt)
        return receipt

    def flush(self, user_id: str | None, timeout_seconds: float) -> results.FlushResult:
        self.check_writable()
        deadline = time.monotonic() + timeout_seconds
        if self.extractor == "none" and not self.store.consumed_queues():
            # Whatever is queued is meant for another process's extractor.
            result = self.extraction.flusher.result_without_extracting(user_id)
        else:
            result = self.extraction.flusher.flush(user_id, timeout_seconds)
        user_or_default = user_id or self.default_user_id
        self.store.expire_turns(user_id)
        self.store.expire_receipts(user_or_default)
        self.erase_due(user_id)
        if semantic_search := self.parts.retriever.semantic_search:
            scopes = [Scope(user_or_default, agent_name) for agent_name in self.store.agents(user_or_default)]
            semantic_search.catch_up(scopes, deadline - time.monotonic())
        return result

    def discard_parked(self, user_id: str | None) -> int:
        self.check_writable()
        if user_id is not None:
            return self.store.discard_parked(user_id)
        discarded = 0
        for user, entries in self.store.inboxes(None).items():
            if not any(entry.parked for entry in entries):
                continue
            try:
                discarded += self.store.discard_parked(user)
            except BackendError:
                logger.warning("One user's parked work could not be dropped; `qcdoc-mem status` gives the cause.")
        return discarded

    # The rest of `Backend`

    @property
    def manager(self) -> Self:
        return self

    def require_engine(self, message: str) -> Self:
        return self

    def prompt_set(self, agent_name: str | None) -> PromptSet:
        return self.parts.repository.prompt_set(agent_name)

    def categories(self, agent_name: str | None) -> Sequence[str]:
        return self.prompt_set(agent_name).categories

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        if not self.extraction.intake.accepts_conversations:
            return False
        return self.store.is_thread_shared(user_id, thread_id, joining=joining)

    def hide_forgotten(self, receipts: list[results.Receipt]) -> list[results.Receipt]:
        return self.parts.operations.eraser.hide_forgotten_in_receipts(receipts)

    def record_refusal(self, caller: Caller, operation: str) -> None:
        self.parts.audit.record(caller, operation, "refused")

    def _build_parts(self, configuration: Configuration) -> Parts:
        parts = Parts(configuration)
        if self._started and not self.closed:  # This is a forked child, which inherited none of the threads.
            parts.start(partial(self.erase_due, None))
        return parts

    def _catch_up(self, user_id: str) -> None:
        """Before a user's first read, wait briefly for the conversations that an earlier process left queued."""
        if self.parts.extracts_in_background:
            self.extraction.short_runs.catch_up(user_id)

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        user_id = parse_user_id(user_id, self.default_user_id, strict=self.strict_user_scope)
        return Caller(user_id, parse_agent_name(agent_name))


name_methods_after(MemoryManager, Engine)


def _recalled_anything(result: RecallResult) -> bool:
    return result != RecallResult()


def _listed_anything(result: results.GetResult) -> bool:
    return bool(result["facts"] or result.get("answers")) or any(result["summaries"].values())
