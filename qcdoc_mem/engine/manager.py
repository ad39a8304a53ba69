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
from qcdoc_mem.models.identity import read_agent, read_id, read_user
from qcdoc_mem.models.records import Scope
from qcdoc_mem.operations import fact_plans
from qcdoc_mem.operations.audit import Audit
from qcdoc_mem.operations.notes import Notebook
from qcdoc_mem.operations.set_aside import SetAside
from qcdoc_mem.presenting import check_category, fact_result
from qcdoc_mem.prompts import Playbook
from qcdoc_mem.prompts.loading import load_playbooks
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
from qcdoc_mem.retrieval.context import Preview, Wish
from qcdoc_mem.retrieval.recall import Recalled
from qcdoc_mem.settings import BackendSettings, extractor_of, refuse_if_read_only, validated
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.backstage import Backstage
    from qcdoc_mem.extraction.token_budget import Meter
    from qcdoc_mem.operations.transfer import Transfer
    from qcdoc_mem.providers.model import Model

logger = logging.getLogger("qcdoc_mem")


class Engine(MemoryManager):
    """Memory on any `Store`. Every method may be called from any thread."""

    def __init__(
        self,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        ledger: Store | None = None,
        around_model: "Callable[[Meter], Model] | None" = None,
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        """The keywords let an evaluation count its tokens elsewhere, reuse replies, and be repeatable."""
        self.settings = settings
        self.default_user_id = settings.default_user_id
        self.strict_user_scope = settings.strict_user_scope
        self.extractor = extractor_of(settings, has_a_hosts_model=hooks.model is not None)
        self.closed = False
        self._started = False
        playbooks = load_playbooks(settings.prompts_dir, settings.patterns_dir)
        configuration = Configuration(settings, hooks, playbooks, self.extractor, ledger, around_model, new_id)
        self._own_parts = forks.PerProcess(partial(self._build_parts, configuration))
        with suppress(BackendError):  # A store that cannot be read says so on first use.
            self.erase_due(None)

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        return cls(validated(BackendSettings, backend_config), hooks)

    @property
    def _parts(self) -> Parts:
        """A forked child gets new ones, so callers must keep the engine and not one of its parts."""
        return self._own_parts.get()

    @property
    def store(self) -> Store:
        """The store, as opened by this process."""
        return self._parts.store

    @property
    def audit(self) -> Audit:
        """The record of reads."""
        return self._parts.audit

    @property
    def notebook(self) -> Notebook:
        """Notes and standing rules."""
        return self._parts.notebook

    @property
    def backstage(self) -> "Backstage":
        """Extraction, history and the operator's jobs, which are imported on first use."""
        return self._parts.backstage

    @property
    def transfer(self) -> "Transfer":
        """Export and import, which are imported on first use."""
        from qcdoc_mem.operations.transfer import Transfer

        return Transfer(self._parts.scopes, self.audit)

    def playbook(self, agent_name: str | None) -> Playbook:
        """Return the prompts and patterns in force for an agent."""
        return self._parts.scopes.playbook(agent_name)

    def redact(self, text: str) -> str:
        """Return a text without its secrets, if the guard is on."""
        return self._parts.scopes.redact(text)

    def start(self) -> None:
        self._parts.start(partial(self.erase_due, None))
        self._started = True
        if unread := self.backstage.health.unread_guidance:
            logger.warning("%s.", unread)

    def close(self) -> None:
        self.closed = True
        if parts := self._own_parts.if_built():
            parts.close()

    def catch_up(self, user_id: str) -> None:
        """Before a user's first read, briefly wait for the conversations that an earlier process left queued."""
        if self._parts.extracts_in_background:
            self.backstage.short_runs.catch_up(user_id)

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
        thread_id = None if thread_id in (None, "") else read_id(thread_id, "thread_id")
        trace_id = None if trace_id in (None, "") else read_id(trace_id, "trace_id")
        caller = replace(self._caller(user_id, agent_name), trace_id=trace_id)
        return self.remember_conversation(caller, messages, thread_id, None, False)

    def context(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> ContextResult:
        self.catch_up(caller.user_id)
        read = partial(self._parts.teller.context, caller.scope, query, max_tokens, project)
        return self.audit.around(caller, "context", query, read, itemgetter("context"), project)

    def preview(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> Preview:
        """Return a context, with what it leaves out."""
        read = partial(self._parts.teller.preview, caller.scope, query, max_tokens, project)
        return self.audit.around(caller, "context", query, read, lambda shown: shown.result["context"], project)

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
        read = partial(self.notebook.listed, caller, project, kind, note_id, limit, max_chars)
        return self.audit.around(caller, "notes", None, read, itemgetter("notes"), project)

    def erase_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Erase every version of a note."""
        self.audit.write()
        return self.backstage.eraser.erase_note(caller, note_id)

    def recall(self, caller: Caller, wish: Wish) -> Recalled:
        """Return memory for one model call of an agent."""
        self.catch_up(caller.user_id)
        read = partial(self._parts.teller.recall, caller.scope, wish)
        return self.audit.around(caller, "context", None, read, lambda told: told != Recalled())

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> SearchResult:
        for kind in options.note_types or ():
            self.notebook.check_filter(caller, kind)
        self.catch_up(caller.user_id)
        read = partial(self._parts.searcher.search, caller.scope, query, limit, options)
        return self.audit.around(caller, "search", query, read, itemgetter("results"), options.project)

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        self.catch_up(caller.user_id)
        read = partial(self._parts.searcher.get, caller.scope, limit, offset)
        return self.audit.around(caller, "get", None, read, lambda got: got["facts"] or any(got["summaries"].values()))

    def history(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        self.erase_due(caller.user_id)
        read = partial(self.backstage.history.listed, caller, record_id, thread_id, limit)
        return self.audit.around(caller, "history", None, read, itemgetter("commits"))

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        self.check_writable()
        self.erase_due(caller.user_id)
        return self.backstage.history.undo(caller, commit_id, thread_id)

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        self.check_writable()
        self.audit.write()
        return self.backstage.eraser.erase_fact(caller, fact_id)

    def erase_due(self, user_id: str | None) -> None:
        """Erase the forgotten facts whose time has come, for one user or all."""
        if self.settings.read_only:
            return
        due = any(at <= datetime.now(UTC) for at in self.store.erasures_due(user_id).values())
        if not due and user_id is None:
            due = SetAside(self.settings).has_erasures_due()
        if due and self.backstage.eraser.erase_due(user_id):
            logger.warning("A forgotten fact could not be erased; `qcdoc-mem doctor` gives the cause.")

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        self.check_writable()
        check_category(category, self.playbook(caller.agent_name).categories)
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
            check_category(category, self.playbook(caller.agent_name).categories)
        plan, _ = self._parts.scopes.write(
            caller.scope,
            lambda situation: fact_plans.plan_edit(
                situation, fact_id, content, category, confidence, by_model=caller.by_model
            ),
            actor=caller.actor,
        )
        if plan.outcomes and (waits := plan.outcomes[0].review_id):
            result: FactResult = {**fact_result(self.store.load(caller.scope).facts[fact_id]), "review_id": waits}
        else:
            result = next(fact_result(change.after) for change in plan.facts if change.after)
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
        queued = self.backstage.intake.enqueue(
            caller, conversation, lambda: self.backstage.flusher.expect(caller.user_id)
        )
        return QueueResult(queued=queued, extractor=self.extractor)

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether another user has joined a thread."""
        return self.backstage.intake.takes_turns and self.store.shares_thread(user_id, thread_id, joining=joining)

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
        receipt = self.backstage.intake.propose(caller, conversation, proposal, dry_run=dry_run)
        if not dry_run:
            self.backstage.worker.announce(receipt)
        return receipt

    def forget(self, caller: Caller) -> ForgetResult:
        self.check_writable()
        self.audit.write()
        return self.backstage.eraser.forget(caller)

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        self.check_writable()
        deadline = time.monotonic() + timeout_seconds
        if self.extractor == "none" and not self.store.served():  # What is queued is for another process's extractor.
            result = self.backstage.flusher.untried(user_id)
        else:
            result = self.backstage.flusher.flush(user_id, timeout_seconds)
        self.store.expire(user_id)
        self.store.expire_receipts(user_id or self.default_user_id)
        self.erase_due(user_id)
        if self._parts.finder.semantic:
            user = user_id or self.default_user_id
            scopes = [Scope(user, agent) for agent in self.store.agents(user)]
            self._parts.finder.semantic.catch_up(scopes, deadline - time.monotonic())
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
        return self.backstage.health.status(user_id, agent_name)

    def _build_parts(self, configuration: Configuration) -> Parts:
        parts = Parts(configuration)
        if self._started and not self.closed:  # This is a forked child, which inherited none of the threads.
            parts.start(partial(self.erase_due, None))
        return parts

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        return Caller(read_user(user_id, self.default_user_id, strict=self.strict_user_scope), read_agent(agent_name))

    def check_writable(self) -> None:
        """Raise InvalidRequestError if nothing may be written."""
        refuse_if_read_only(self.settings)
        if self.closed:
            raise InvalidRequestError("this memory has been closed")
