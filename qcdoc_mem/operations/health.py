"""What `status` and `doctor` report about the model, the embedder, the queue and overdue erasures."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import NEEDS_A_MODEL, Worker
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.operations.notes import allowed_note_types
from qcdoc_mem.providers.model import ModelError, ModelRequest
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import Check, Usage
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.scheduling import MODEL_QUEUE

RULES_ADVICE = (
    "The built-in rules are extracting, because no model is in use. A model finds more: set QCDOC_MEM_LLM_MODEL, "
    "then `qcdoc-mem ingest --again` lets it reread the same files."
)
_UNUSED_GUIDANCE = "guidance.md has no effect on the built-in rules, which are extracting; only a model reads it"
_USAGE_DAYS_SHOWN = 30
_PROBE_SYSTEM_MESSAGE = "This is a test of the connection."
_PROBE_REQUEST = "Answer with a JSON object whose lists are all empty."


class HealthChecks:
    """Reports on the state of memory, for one user, or for everyone if `user_id` is None."""

    def __init__(
        self,
        repository: Repository,
        retriever: Retriever,
        eraser: Eraser,
        worker: Worker,
        token_budget: TokenBudget,
        settings: BackendSettings,
    ) -> None:
        self._repository = repository
        self._store = repository.store
        self._retriever = retriever
        self._eraser = eraser
        self._worker = worker
        self._token_budget = token_budget
        self._settings = settings
        self._extractor = worker.extractor
        self.unused_guidance_warning: str | None = None
        """Set if the team has written guidance for a model, but no model is in use."""
        if self._extractor == "rules" and any(prompt_set.guidance for prompt_set in repository.prompt_sets.values()):
            self.unused_guidance_warning = _UNUSED_GUIDANCE

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        """Return the part of the status that the built-in engine knows. This makes no call to the model."""
        settings = self._settings
        chat = self._token_budget.chat
        semantic_search = self._retriever.semantic_search
        queued = self.queued_entries(user_id)
        prompt_set = self._repository.prompt_set(agent_name)
        now = datetime.now(UTC)
        usage_by_day = self._usage_by_day(now)
        stats = self._store.stats(user_id)
        return {
            "backend": self._store.name,
            "storage_path": None if self._store.database_address else str(settings.storage_path),
            "database": self._store.database_address,
            "read_only": settings.read_only,
            "llm_configured": chat.find_config_problem() is None,
            "model": chat.name,
            "extractor": self._extractor,
            "pending": len(queued),
            "failed": _count_failed(queued),
            "problems": [*self._find_problems(queued), *self._worker.problems(user_id), *stats.problems],
            "advice": RULES_ADVICE if self._extractor == "rules" else None,
            "prompt_version": prompt_set.version,
            "categories": list(prompt_set.categories),
            "note_types": allowed_note_types(settings),
            "usage": usage_by_day.get(str(now.date()), make_usage()),
            "usage_by_day": usage_by_day,
            "daily_token_limit": settings.daily_token_limit,
            "embeddings": semantic_search.embedder.name if semantic_search else None,
            "keep_conversations_days": settings.keep_conversations_days,
            "index": self._retriever.index_status(Caller(user_id or settings.default_user_id, agent_name).scope),
            "counts": stats.counts,
            "counts_complete": stats.is_complete,
        }

    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        """Run every check of `doctor`. This makes one small call to the model, and runs any erasure that is due."""
        return [
            *self._check_configuration(),
            self._check_model(),
            *self._store.run_checks(user_id, fix=fix),
            *self._check_queue(user_id),
            *self._check_erasures(user_id),
        ]

    def queued_entries(self, user_id: str | None) -> list[QueueEntry]:
        """Return the entries in one user's inbox, or in all inboxes."""
        user_ids = None if user_id is None else [user_id]
        entries: list[QueueEntry] = []
        for inbox in self._store.inboxes(user_ids).values():
            entries += inbox
        return entries

    def _usage_by_day(self, now: datetime) -> dict[str, Usage]:
        usage_by_day = {}
        for day, usage in self._store.daily_usage(now, _USAGE_DAYS_SHOWN).items():
            if usage.calls:
                usage_by_day[str(day)] = make_usage(usage.calls, usage.input_tokens, usage.output_tokens)
        return usage_by_day

    def _find_problems(self, queued: Sequence[QueueEntry]) -> Iterator[str]:
        """Yield a message for each thing that keeps extraction or search from working as configured."""
        if queued and self._lacks_a_worker():
            yield "no worker is running, so queued work waits for one, or for a flush"
        if problem := self._find_model_problem(queued):
            yield problem
        if queued and (limit_message := self._token_budget.limit_message()):
            yield limit_message
        if self._worker.lacks_a_model(queued):
            yield NEEDS_A_MODEL
        if semantic_search := self._retriever.semantic_search:
            if problem := semantic_search.embedder.find_problem():
                yield problem
        if self.unused_guidance_warning:
            yield self.unused_guidance_warning

    def _find_model_problem(self, queued: Sequence[QueueEntry]) -> str | None:
        if self._extractor == "model" and not self._workers_call_the_model():
            if problem := self._token_budget.chat.find_config_problem():
                return f"the model is misconfigured: {problem}"
        if queued:
            pause = self._token_budget.current_pause()
            if pause and pause.cause != "limit":  # The daily limit has a message of its own.
                return f"extraction is paused: {pause.reason}"
        return None

    def _lacks_a_worker(self) -> bool:
        """Tell whether this process leaves extraction to a database's workers, although none is running."""
        if self._settings.background_extraction or not self._store.database_address:
            return False
        return not self._store.consumed_queues()

    def _workers_call_the_model(self) -> bool:
        """Tell whether this process leaves extraction to workers that have a model. It then needs no key itself."""
        return not self._settings.background_extraction and MODEL_QUEUE in self._store.consumed_queues()

    def _check_configuration(self) -> Iterator[Check]:
        if self.unused_guidance_warning:
            remedy = "name a model in QCDOC_MEM_LLM_MODEL, or remove the file"
            yield make_check("config", self.unused_guidance_warning, remedy)
        if semantic_search := self._retriever.semantic_search:
            if problem := semantic_search.embedder.find_problem():
                yield make_check("embedder", problem, "fix the embeddings setting")
            else:
                yield make_check("embedder", f"{semantic_search.embedder.name} answers")

    def _check_model(self) -> Check:
        if self._extractor == "rules":
            return make_check("model", "none is in use, so the built-in rules extract")
        if self._extractor != "model":
            return make_check("model", "none is in use")
        problem = self._token_budget.chat.find_config_problem()
        if not problem:
            return self._probe_model()
        if self._workers_call_the_model():
            return make_check("model", "it is left to the workers")
        return make_check("model", f"it is misconfigured: {problem}", "fix the model's settings, then flush")

    def _probe_model(self) -> Check:
        """Make one small call to the model. A read-only process cannot record usage, so it bypasses the budget."""
        chat = self._token_budget.chat
        categories = self._repository.prompt_set(None).categories
        model = chat if self._settings.read_only else self._token_budget
        try:
            model.ask(ModelRequest(_PROBE_SYSTEM_MESSAGE, _PROBE_REQUEST, categories, bounded=True))
        except ModelError as error:
            if error.pause and error.pause.cause == "limit":
                remedy = "wait, or raise the limit"
            else:
                remedy = "check that it is running, and its provider, base_url, name and key"
            return make_check("model", self._repository.redact(str(error)), remedy)
        return make_check("model", f"{chat.name} answers")

    def _check_queue(self, user_id: str | None) -> list[Check]:
        queued = self.queued_entries(user_id)
        parked_count = len([entry for entry in queued if entry.parked])
        failed_count = _count_failed(queued)
        checks = []
        if parked_count:
            detail = f"parked after repeated failures: {parked_count:,} of {len(queued):,} batches"
            remedy = (
                "`qcdoc-mem status` gives the cause, and says whether it will be retried when the model answers; "
                "`qcdoc-mem flush` tries it now, and `flush --discard` drops it"
            )
            checks.append(make_check("queue", detail, remedy))
        elif failed_count:
            detail = f"nothing is parked; {failed_count:,} of {len(queued):,} batches are to be tried again"
            checks.append(make_check("queue", detail))
        for user, cause in self._store.unreadable_inboxes(user_id).items():
            checks.append(make_check("queue", f"the queued work of {user!r} is stuck", f"fix the cause: {cause}"))
        if self._worker.lacks_a_model(queued):
            checks.append(make_check("queue", NEEDS_A_MODEL, "do as it says, then run `qcdoc-mem flush`"))
        return checks or [make_check("queue", "nothing has failed")]

    def _check_erasures(self, user_id: str | None) -> Iterator[Check]:
        """Run the erasures that are due, and yield a check for each failure. A read-only process can only look."""
        if self._settings.read_only:
            now = datetime.now(UTC)
            if any(due_at <= now for due_at in self._store.next_erasure_times(user_id).values()):
                yield make_check("erasure", "a forgotten fact is overdue for erasure", "run this without read_only")
            return
        for failure in self._eraser.erase_due_facts(user_id):
            yield make_check("erasure", failure, "fix the cause, and run this again")


def _count_failed(entries: Sequence[QueueEntry]) -> int:
    return len([entry for entry in entries if entry.attempts > 0])
