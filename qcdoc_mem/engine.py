"""The built-in MemoryManager. It only orchestrates: the rules are in the core, and the files are the store's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from qcdoc_mem.core import edits
from qcdoc_mem.core.batching import Piece, cut, with_questions
from qcdoc_mem.core.conversation import read_messages
from qcdoc_mem.core.evidence import without_statements
from qcdoc_mem.core.identity import read_agent, read_id, read_user
from qcdoc_mem.core.recall import Recalled
from qcdoc_mem.core.records import DEFAULT_AGENT, Scope
from qcdoc_mem.core.schedule import Entry
from qcdoc_mem.core.seen import Seen, find_new, redated
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.extraction.job import Job
from qcdoc_mem.extraction.worker import NEEDS_A_MODEL, Worker
from qcdoc_mem.library import Library
from qcdoc_mem.manager import Caller, HostHooks, KeywordRanker, MemoryManager
from qcdoc_mem.plugins import load_class
from qcdoc_mem.providers.chat import ChatModel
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
)
from qcdoc_mem.settings import BackendSettings, validated
from qcdoc_mem.storage.port import Claim, ClaimLostError, Store, Submission

RULES_ADVICE = (
    "The built-in rules are extracting, because no model is in use. A model finds more: set QCDOC_MEM_LLM_MODEL, "
    "then `qcdoc-mem ingest --again` lets it reread the same files."
)
_FILE_STORE = "qcdoc_mem.storage.files.store.FileStore"


class Engine(MemoryManager):
    """Memory on any `Store`. Every method may be called from any thread."""

    def __init__(self, settings: BackendSettings, hooks: HostHooks, store: Store, ranker: KeywordRanker | None) -> None:
        self._settings, self._hooks, self._store = settings, hooks, store
        self.default_user_id, self.strict_user_scope = settings.default_user_id, settings.strict_user_scope
        model = hooks.model if settings.model is None else settings.model
        self._model = ChatModel(model)
        self._extractor: str = settings.extractor
        if self._extractor == "auto":
            self._extractor = "rules" if model is None else "model"
        self._library = Library(store, settings, ranker)
        self._reader = Reader(self._library, settings)
        self._worker = Worker(store, settings, self._extractor, self._extract, hooks.on_receipt)
        self.closed, self.read_only = False, settings.read_only

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        settings = validated(BackendSettings, backend_config)
        store = load_class("storage_class", settings.storage_class or _FILE_STORE, "load", "update")
        adapter = settings.retrieval_adapter
        ranker = load_class("retrieval_adapter", adapter, "rank")() if adapter else None
        return cls(settings, hooks, store(settings), ranker)

    def start(self) -> None:
        if not self._settings.read_only and self._extractor != "none":
            self._worker.start()

    def close(self) -> None:
        self.closed = True
        self._worker.close()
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
        return self._reader.context(_scope(caller), query, max_tokens)

    def recall(self, caller: Caller, wish: Wish) -> Recalled:
        """Return memory for one model call of an agent."""
        return self._reader.recall(_scope(caller), wish)

    def search(self, caller: Caller, query: str, limit: int, category: str | None) -> SearchResult:
        return self._reader.search(_scope(caller), query, limit, category)

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        return self._reader.get(_scope(caller), limit, offset)

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        self._check_writable()
        check_category(category)
        plan, commit_id = self._library.write(
            _scope(caller),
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
            check_category(category)
        plan, _ = self._library.write(
            _scope(caller),
            lambda situation: edits.plan_edit(situation, fact_id, content, category, confidence),
            actor=caller.actor,
        )
        return next(fact_result(change.after) for change in plan.facts if change.after)

    def delete_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        self._check_writable()
        _, commit_id = self._library.write(
            _scope(caller), lambda situation: edits.plan_delete(situation, fact_id), actor=caller.actor
        )
        return DeleteResult(id=fact_id, commit_id=commit_id)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> QueueResult:
        self._check_writable()
        policy, default_at = self._library.policy, at or datetime.now(UTC)
        thread_id = thread_id and policy.safe_id(thread_id)
        turns = [
            replace(
                turn,
                text=policy.redact(turn.text),
                id=turn.id and policy.safe_id(turn.id),
                name=turn.name and policy.redact(turn.name),
            )
            for turn in read_messages(messages, default_at)
        ]
        result = QueueResult(queued=0, extractor=self._extractor)
        if not turns or self._extractor == "none":
            return result

        def admit(seen: Seen) -> tuple[Seen, list[Piece]]:
            unseen, seen = find_new(seen, turns, threaded=thread_id is not None)
            new = range(len(turns)) if again else unseen
            result["queued"] = len(new)
            dated = redated(turns, unseen, default_at, seen.dated) if again and not at and seen.dated else turns
            pieces = cut(with_questions(dated, new), self._settings.max_batch_tokens)
            return replace(seen, dated=default_at) if unseen else seen, pieces

        self._worker.expect(caller.user_id)
        for_model = self._extractor == "model"
        self._store.enqueue(
            Submission(_scope(caller), thread_id, caller.actor, again, for_model, caller.trace_id), admit
        )
        return result

    def forget(self, caller: Caller) -> ForgetResult:
        self._check_writable()
        if caller.agent_name is None:
            result = self._store.erase_user(caller.user_id)
        else:
            lexicon = self._library.policy.lexicon
            result = self._store.erase_agent(
                _scope(caller), lambda text, facts: without_statements(text, facts, lexicon)
            )
        self._library.drop(caller.user_id)
        self._reader.drop(caller.user_id)
        return result

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        self._check_writable()
        if self._extractor == "none":  # Whatever is queued was meant for another process's extractor.
            pending = sum(1 for _ in self._waiting(user_id))
            return FlushResult(ok=not pending, pending=pending, receipts=[])
        return self._worker.flush(user_id, timeout_seconds)

    def discard_parked(self, user_id: str | None) -> int:
        self._check_writable()
        return sum(map(self._store.discard_parked, self._store.waiting_users() if user_id is None else [user_id]))

    def status(self, user_id: str | None) -> Mapping[str, Any]:
        waiting, misconfigured = list(self._waiting(user_id)), self._model.problem()
        problems = (
            [f"the model is misconfigured: {misconfigured}"] if misconfigured and self._extractor == "model" else []
        )
        problems += [] if self._extractor == "none" or all(map(self._worker.may_take, waiting)) else [NEEDS_A_MODEL]
        return {
            "backend": self._store.name,
            "storage_path": str(self._settings.storage_path),
            "llm_configured": misconfigured is None,
            "model": self._model.name,
            "extractor": self._extractor,
            "pending": len(waiting),
            "failed": sum(entry.attempts > 0 for entry in waiting),
            "problems": problems + self._worker.problems(user_id) + self._store.problems(user_id),
            "advice": RULES_ADVICE if self._extractor == "rules" else None,
            "usage": self._store.usage(datetime.now(UTC)),
        }

    def _extract(self, claim: Claim) -> Receipt:
        job = Job(claim, self._library, self._extractor, self._model)
        try:
            from qcdoc_mem.extraction import graph

            return graph.run(job, self._hooks.callbacks or ())
        except (ClaimLostError, QcdocMemError):
            raise
        except Exception as error:  # noqa: BLE001 - a fault of ours parks this batch, and blocks no other.
            return job.fail(f"extraction crashed: {type(error).__name__}: {str(error)[:200]}")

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


def _scope(caller: Caller) -> Scope:
    return Scope(caller.user_id, caller.agent_name or DEFAULT_AGENT)
