"""What `status` and `doctor` say of the model, the embedder and the queue."""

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
from qcdoc_mem.results import Check
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.settings import BackendSettings

RULES_ADVICE = (
    "The built-in rules are extracting, because no model is in use. A model finds more: set QCDOC_MEM_LLM_MODEL, "
    "then `qcdoc-mem ingest --again` lets it reread the same files."
)
_UNREAD_GUIDANCE = "guidance.md has no effect on the built-in rules, which are extracting; only a model reads it"
_CHECK_THE_MODEL = "check that it is running, and its provider, base_url, name and key"
_DAYS_SHOWN = 30
_PROBE = ("This is a test of the connection.", "Answer with a JSON object whose lists are all empty.")


class HealthChecks:
    """No user means everyone."""

    def __init__(
        self,
        scopes: Repository,
        finder: Retriever,
        eraser: Eraser,
        worker: Worker,
        meter: TokenBudget,
        settings: BackendSettings,
    ) -> None:
        self._scopes, self._store, self._finder, self._eraser = scopes, scopes.store, finder, eraser
        self._worker, self._meter, self._settings, self._extractor = worker, meter, settings, worker.extractor
        unread = self._extractor == "rules" and any(each.guidance for each in scopes.prompt_sets.values())
        self.unused_guidance_warning = _UNREAD_GUIDANCE if unread else None

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        """Return the keys of the status that the engine knows."""
        queued, playbook, now = self.queued_entries(user_id), self._scopes.prompt_set(agent_name), datetime.now(UTC)
        days, survey, settings = self._store.daily_usage(now, _DAYS_SHOWN), self._store.stats(user_id), self._settings
        used = {
            str(at): make_usage(day.calls, day.input_tokens, day.output_tokens) for at, day in days.items() if day.calls
        }
        return {
            "backend": self._store.name,
            "storage_path": None if self._store.database_address else str(settings.storage_path),
            "database": self._store.database_address,
            "read_only": settings.read_only,
            "llm_configured": self._meter.chat.find_config_problem() is None,
            "model": self._meter.chat.name,
            "extractor": self._extractor,
            "pending": len(queued),
            "failed": sum(entry.attempts > 0 for entry in queued),
            "problems": [*self._problems(queued), *self._worker.problems(user_id), *survey.problems],
            "advice": RULES_ADVICE if self._extractor == "rules" else None,
            "prompt_version": playbook.version,
            "categories": list(playbook.categories),
            "note_types": allowed_note_types(settings),
            "usage": used.get(str(now.date()), make_usage()),
            "usage_by_day": used,
            "daily_token_limit": settings.daily_token_limit,
            "embeddings": self._finder.semantic_search and self._finder.semantic_search.embedder.name,
            "keep_conversations_days": settings.keep_conversations_days,
            "index": self._finder.index_status(Caller(user_id or settings.default_user_id, agent_name).scope),
            "counts": survey.counts,
            "counts_complete": survey.is_complete,
        }

    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        """Run every check. This makes one small call to the model."""
        return [
            *self._configuration(),
            *self._model(),
            *self._store.run_checks(user_id, fix=fix),
            *(list(self._queue(user_id)) or [make_check("queue", "nothing has failed")]),
            *self._erasures(user_id),
        ]

    def queued_entries(self, user_id: str | None) -> list[QueueEntry]:
        """Return the queued entries."""
        inboxes = self._store.inboxes(None if user_id is None else [user_id])
        return [entry for inbox in inboxes.values() for entry in inbox]

    def _problems(self, queued: Sequence[QueueEntry]) -> Iterator[str]:
        if (
            queued
            and not self._settings.background_extraction
            and self._store.database_address
            and not self._store.consumed_queues()
        ):
            yield "no worker is running, so queued work waits for one, or for a flush"
        if (
            self._extractor == "model"
            and not self._is_delegated()
            and (misconfigured := self._meter.chat.find_config_problem())
        ):
            yield f"the model is misconfigured: {misconfigured}"
        elif queued and (pause := self._meter.current_pause()) and pause.cause != "limit":
            yield f"extraction is paused: {pause.reason}"
        if queued and (held_back := self._meter.limit_message()):
            yield held_back
        if self._worker.lacks_a_model(queued):
            yield NEEDS_A_MODEL
        if self._finder.semantic_search and (fault := self._finder.semantic_search.embedder.find_problem()):
            yield fault
        if self.unused_guidance_warning:
            yield self.unused_guidance_warning

    def _is_delegated(self) -> bool:
        """A node that leaves extraction to workers needs no key."""
        return not self._settings.background_extraction and True in self._store.consumed_queues()

    def _configuration(self) -> Iterator[Check]:
        if self.unused_guidance_warning:
            yield make_check(
                "config", self.unused_guidance_warning, "name a model in QCDOC_MEM_LLM_MODEL, or remove the file"
            )
        if semantic := self._finder.semantic_search:
            problem = semantic.embedder.find_problem()
            yield make_check(
                "embedder", problem or f"{semantic.embedder.name} answers", problem and "mend the embeddings setting"
            )

    def _model(self) -> Iterator[Check]:
        chat = self._meter.chat
        if self._extractor != "model":
            yield make_check(
                "model", "none is in use" + (", so the built-in rules extract" if self._extractor == "rules" else "")
            )
        elif chat.find_config_problem() and self._is_delegated():
            yield make_check("model", "it is left to the workers")
        elif problem := chat.find_config_problem():
            yield make_check("model", f"it is misconfigured: {problem}", "mend the model's settings, then flush")
        else:
            question = ModelRequest(*_PROBE, self._scopes.prompt_set(None).categories, bounded=True)
            try:
                (chat if self._settings.read_only else self._meter).ask(question)
                yield make_check("model", f"{chat.name} answers")
            except ModelError as error:
                limited = error.pause and error.pause.cause == "limit"
                remedy = "wait, or raise the limit" if limited else _CHECK_THE_MODEL
                yield make_check("model", self._scopes.redact(str(error)), remedy)

    def _queue(self, user_id: str | None) -> Iterator[Check]:
        queued = self.queued_entries(user_id)
        if parked := sum(entry.parked for entry in queued):
            remedy = (
                "`qcdoc-mem status` gives the cause, and says whether it will be retried when the model answers; "
                "`qcdoc-mem flush` tries it now, and `flush --discard` drops it"
            )
            yield make_check("queue", f"parked after repeated failures: {parked:,} of {len(queued):,} batches", remedy)
        elif failed := sum(entry.attempts > 0 for entry in queued):
            yield make_check("queue", f"nothing is parked; {failed:,} of {len(queued):,} batches are to be tried again")
        for user, cause in self._store.unreadable_inboxes(user_id).items():
            yield make_check("queue", f"the queued work of {user!r} is stuck", f"fix the cause: {cause}")
        if self._worker.lacks_a_model(queued):
            yield make_check("queue", NEEDS_A_MODEL, "do as it says, then run `qcdoc-mem flush`")

    def _erasures(self, user_id: str | None) -> Iterator[Check]:
        if not self._settings.read_only:
            yield from (
                make_check("erasure", each, "mend the cause, and run this again")
                for each in self._eraser.erase_due_facts(user_id)
            )
        elif any(due <= datetime.now(UTC) for due in self._store.next_erasure_times(user_id).values()):
            yield make_check("erasure", "a forgotten fact is overdue for erasure", "run this without read_only")
