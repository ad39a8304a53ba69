"""The built-in MemoryManager. It only orchestrates: the rules are in the core, and the files are the store's."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from qcdoc_mem.core import edits
from qcdoc_mem.core.evidence import without_statements
from qcdoc_mem.core.identity import read_agent, read_id, read_user
from qcdoc_mem.core.proposal import read_proposal
from qcdoc_mem.core.recall import Recalled
from qcdoc_mem.core.records import Scope
from qcdoc_mem.core.schedule import Entry
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.expiry import Expiry
from qcdoc_mem.extraction.meter import Meter
from qcdoc_mem.extraction.playbooks import load_playbooks
from qcdoc_mem.extraction.worker import NEEDS_A_MODEL, Worker
from qcdoc_mem.finder import Finder
from qcdoc_mem.intake import Conversation, Intake
from qcdoc_mem.library import Library
from qcdoc_mem.manager import Caller, HostHooks, MemoryManager, SearchOptions
from qcdoc_mem.plugins import load_class
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import Model
from qcdoc_mem.providers.playbook import Playbook
from qcdoc_mem.reader import Reader, Wish, check_category, fact_result
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    Evicted,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    usage,
)
from qcdoc_mem.settings import BackendSettings, validated
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

RULES_ADVICE = (
    "The built-in rules are extracting, because no model is in use. A model finds more: set QCDOC_MEM_LLM_MODEL, "
    "then `qcdoc-mem ingest --again` lets it reread the same files."
)
_UNREAD_GUIDANCE = "guidance.md has no effect on the built-in rules, which are extracting; only a model reads it"
_DAYS_SHOWN = 30
_FILE_STORE = "qcdoc_mem.storage.files.store.FileStore"


class Engine(MemoryManager):
    """Memory on any `Store`. Every method may be called from any thread."""

    def __init__(
        self,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        ledger: Store | None = None,
        around_model: Callable[[Meter], Model] | None = None,
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        """The keywords let an evaluation count its tokens elsewhere, reuse replies, and be repeatable."""
        playbooks = load_playbooks(settings.prompts_dir, settings.patterns_dir)
        self._settings, self._hooks, self._store = settings, hooks, open_store(settings)
        self.default_user_id, self.strict_user_scope = settings.default_user_id, settings.strict_user_scope
        model = hooks.model if settings.model is None else settings.model
        self.model = ChatModel(model, settings.max_batch_tokens)
        self.extractor: str = settings.extractor
        if self.extractor == "auto":
            self.extractor = "rules" if model is None else "model"
        self._library = Library(self._store, settings, playbooks, new_id)
        self._expiry = Expiry(self._store, settings)
        self._finder = Finder(self._library, self._expiry, settings)
        self._reader = Reader(self._library, self._finder, settings)
        self._meter = Meter(self.model, ledger or self._store, settings.daily_token_limit)
        asked = around_model(self._meter) if around_model else self._meter
        self.intake = Intake(self._library, self._finder, settings, hooks, self.extractor, asked)
        self._worker = Worker(self._store, settings, self.extractor, self.intake.extract, self._meter, hooks.on_receipt)
        self._ignores_guidance = self.extractor == "rules" and any(each.guidance for each in playbooks.values())
        self.closed, self.read_only = False, settings.read_only

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        return cls(validated(BackendSettings, backend_config), hooks)

    def playbook(self, agent_name: str | None) -> Playbook:
        """Return the prompts and patterns in force for an agent."""
        return self._library.playbook(agent_name)

    def start(self) -> None:
        self._store.start()
        self._expiry.start()
        if self._finder.semantic:
            self._finder.semantic.start()
        if not self._settings.read_only and self.extractor != "none":
            self._worker.start()
        if self._ignores_guidance:
            logger.warning("%s.", _UNREAD_GUIDANCE)

    def close(self) -> None:
        self.closed = True
        self._worker.close()
        self._meter.closed = True
        self._expiry.close()
        if self._finder.semantic:
            self._finder.semantic.close()
        self._store.close()

    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        return self.context(self._caller(user_id, agent_name), None, None)["context"]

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

    def context(self, caller: Caller, query: str | None, max_tokens: int | None) -> ContextResult:
        return self._reader.context(caller.scope, query, max_tokens)

    def recall(self, caller: Caller, wish: Wish) -> Recalled:
        """Return memory for one model call of an agent."""
        return self._reader.recall(caller.scope, wish)

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> SearchResult:
        return self._reader.search(caller.scope, query, limit, options)

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        return self._reader.get(caller.scope, limit, offset)

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        self._check_writable()
        check_category(category, self.playbook(caller.agent_name).categories)
        plan, commit_id = self._library.write(
            caller.scope,
            lambda situation: edits.plan_save(situation, content, category, confidence, at or situation.now),
            actor=caller.actor,
        )
        saved, *evicted = (Evicted(id=str(outcome.id), content=outcome.content) for outcome in plan.outcomes)
        return RememberResult(id=saved["id"], created=commit_id is not None, evicted=evicted)

    def update_fact(
        self, caller: Caller, fact_id: str, content: str | None, category: str | None, confidence: float | None
    ) -> FactResult:
        self._check_writable()
        if category is not None:
            check_category(category, self.playbook(caller.agent_name).categories)
        plan, _ = self._library.write(
            caller.scope,
            lambda situation: edits.plan_edit(situation, fact_id, content, category, confidence),
            actor=caller.actor,
        )
        return next(fact_result(change.after) for change in plan.facts if change.after)

    def delete_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        self._check_writable()
        _, commit_id = self._library.write(
            caller.scope, lambda situation: edits.plan_delete(situation, fact_id), actor=caller.actor
        )
        return DeleteResult(id=fact_id, commit_id=commit_id)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> QueueResult:
        return self.enqueue(caller, Conversation(messages, thread_id, at, again))

    def enqueue(self, caller: Caller, conversation: Conversation) -> QueueResult:
        """Queue the new turns."""
        self._check_writable()
        queued = self.intake.enqueue(caller, conversation, lambda: self._worker.expect(caller.user_id))
        return QueueResult(queued=queued, extractor=self.extractor)

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether another user has joined a thread."""
        return self.intake.takes_turns and self._store.shares_thread(user_id, thread_id, joining=joining)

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
            self._check_writable()
        conversation = Conversation(messages, thread_id, at)
        receipt = self.intake.propose(caller, conversation, read_proposal(proposal), dry_run=dry_run)
        if not dry_run:
            self._worker.announce(receipt)
        return receipt

    def forget(self, caller: Caller) -> ForgetResult:
        self._check_writable()
        if caller.agent_name is None:
            result = self._store.erase_user(caller.user_id)
        else:
            lexicon = self.playbook(caller.agent_name).lexicon
            result = self._store.erase_agent(caller.scope, lambda text, facts: without_statements(text, facts, lexicon))
        self._library.drop(caller.user_id)
        self._reader.drop(caller.user_id)
        if self._finder.semantic:
            self._finder.semantic.drop(caller.user_id)
        return result

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        self._check_writable()
        deadline = time.monotonic() + timeout_seconds
        if self.extractor == "none":  # Whatever is queued was meant for another process's extractor.
            pending = sum(1 for _ in self._waiting(user_id))
            result = FlushResult(ok=not pending, pending=pending, receipts=[])
        else:
            result = self._worker.flush(user_id, timeout_seconds)
        self._store.expire(user_id)
        if self._finder.semantic:
            user = user_id or self.default_user_id
            scopes = [Scope(user, agent) for agent in self._store.agents(user)]
            self._finder.semantic.catch_up(scopes, deadline - time.monotonic())
        return result

    def discard_parked(self, user_id: str | None) -> int:
        self._check_writable()
        return sum(map(self._store.discard_parked, self._store.waiting_users() if user_id is None else [user_id]))

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        waiting, playbook, now = list(self._waiting(user_id)), self.playbook(agent_name), datetime.now(UTC)
        days = self._store.days(now, _DAYS_SHOWN)
        used = {str(at): usage(day.calls, day.input_tokens, day.output_tokens) for at, day in days.items() if day.calls}
        return {
            "backend": self._store.name,
            "storage_path": str(self._settings.storage_path),
            "llm_configured": self.model.problem() is None,
            "model": self.model.name,
            "extractor": self.extractor,
            "pending": len(waiting),
            "failed": sum(entry.attempts > 0 for entry in waiting),
            "problems": [*self._problems(waiting), *self._worker.problems(user_id), *self._store.problems(user_id)],
            "advice": RULES_ADVICE if self.extractor == "rules" else None,
            "prompt_version": playbook.version,
            "categories": list(playbook.categories),
            "usage": used.get(str(now.date()), usage()),
            "usage_by_day": used,
            "daily_token_limit": self._settings.daily_token_limit,
            "embeddings": self._finder.semantic and self._finder.semantic.embedder.name,
            "keep_conversations_days": self._settings.keep_conversations_days,
            "index": self._finder.index_status(Caller(user_id or self.default_user_id, agent_name).scope),
        }

    def _problems(self, waiting: Sequence[Entry]) -> Iterator[str]:
        if self.extractor == "model" and (misconfigured := self.model.problem()):
            yield f"the model is misconfigured: {misconfigured}"
        elif waiting and (pause := self._meter.pause()) and pause.cause != "limit":
            yield f"extraction is paused: {pause.reason}"
        if waiting and (held_back := self._meter.held_back()):
            yield held_back
        if self.extractor != "none" and not all(map(self._worker.may_take, waiting)):
            yield NEEDS_A_MODEL
        if self._finder.semantic and (fault := self._finder.semantic.embedder.problem()):
            yield fault
        if self._ignores_guidance:
            yield _UNREAD_GUIDANCE

    def _waiting(self, user_id: str | None) -> Iterator[Entry]:
        for user in self._store.waiting_users() if user_id is None else [user_id]:
            yield from self._store.waiting(user)

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        return Caller(read_user(user_id, self.default_user_id, strict=self.strict_user_scope), read_agent(agent_name))

    def _check_writable(self) -> None:
        if self._settings.read_only:
            raise InvalidRequestError("this memory is read-only (the read_only setting, or QCDOC_MEM_READONLY)")
        if self.closed:
            raise InvalidRequestError("this memory has been closed")


def open_store(settings: BackendSettings) -> Store:
    """Open the store that the settings name."""
    store: Store = load_class("storage_class", settings.storage_class or _FILE_STORE, "load", "update")(settings)
    return store
