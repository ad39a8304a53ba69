"""Runs cases through the real queue, workflow and gates, in a temporary store."""

import itertools
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from qcdoc_mem.engine import Engine
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.evaluation.cache import CachedModel
from qcdoc_mem.evaluation.cases import Case
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import FactResult, Receipt
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.opening import open_store

_TIME_BETWEEN_SESSIONS = timedelta(days=7)
_MAX_ATTEMPTS = 3


@dataclass(slots=True)
class CaseOutcome:
    """What memory contained after one case was run."""

    case: Case
    facts_before: list[str] = field(default_factory=list)
    """The texts of the current facts at the start of the last conversation."""
    facts: list[FactResult] = field(default_factory=list)
    """The current facts."""
    past: list[FactResult] = field(default_factory=list)
    answers: list[FactResult] = field(default_factory=list)
    context: str = ""
    """The context for the case's query, if the case has expectations of one."""
    summaries: list[str] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    error: str | None = None
    """Why a conversation could not be extracted. The case's later conversations are then not run."""


@dataclass(frozen=True, slots=True)
class Run:
    """The outcomes of all the cases with one extractor."""

    extractor: str
    prompt_version: str
    outcomes: list[CaseOutcome]
    cached_calls: int


def run_cases(
    cases: Sequence[Case], settings: BackendSettings, cache_folder: Path | None, on_progress: Callable[[], None]
) -> Run:
    """Run each case as a separate user, calling `on_progress` after each conversation that is extracted.

    The real store is opened only if there is a daily token limit, so that the tokens count towards it.
    """
    if settings.extractor == "none":
        raise InvalidRequestError("there is nothing to evaluate, because the extractor setting is `none`")
    outcomes_by_user = {str(number): CaseOutcome(case) for number, case in enumerate(cases)}
    cached_models: list[CachedModel] = []

    def record_receipt(receipt: Receipt) -> None:
        outcomes_by_user[receipt["user_id"]].receipts.append(receipt)
        if not receipt["error"]:
            on_progress()

    def add_cache(budget: TokenBudget) -> CachedModel:
        cached_models.append(CachedModel(budget, cache_folder))
        return cached_models[0]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qcdoc-mem-eval-")))
        usage_store = None
        if settings.daily_token_limit is not None:
            usage_store = stack.enter_context(closing(open_store(settings)))
        engine = Engine(
            _settings_for_temporary_store(settings, folder),
            HostHooks(on_receipt=record_receipt),
            usage_store=usage_store,
            wrap_model=add_cache,
            new_id=_sequential_ids(),
        )
        memory = stack.enter_context(MemoryService(engine))
        for session_index in range(max(len(case.sessions) for case in cases)):
            _run_session(memory, outcomes_by_user, session_index)

    extractor_name = "built-in rules"
    if engine.extractor == "model":
        extractor_name = engine.extraction.model.name or "no model"
    prompt_versions = dict.fromkeys(engine.prompt_set(case.agent).version for case in cases)
    return Run(
        extractor=extractor_name,
        prompt_version=", ".join(prompt_versions),
        outcomes=list(outcomes_by_user.values()),
        cached_calls=len(cached_models[0].cache_hits),
    )


def _settings_for_temporary_store(settings: BackendSettings, folder: Path) -> BackendSettings:
    changes = {
        "storage_path": folder,
        "storage_class": None,
        "database_url": None,
        "read_only": False,
        # Which facts are due for a staleness review depends on today's date, and a run's result must not.
        "staleness_review_enabled": False,
    }
    return settings.model_copy(update=changes)


def _sequential_ids() -> Callable[[Scope], str]:
    """Return a function that numbers each scope's facts. Random ids would reorder a prompt's facts on every run."""
    counters: defaultdict[Scope, Iterator[int]] = defaultdict(itertools.count)

    def new_id(scope: Scope) -> str:
        return f"fact_{next(counters[scope]):04}"

    return new_id


def _run_session(memory: MemoryService, outcomes_by_user: dict[str, CaseOutcome], session_index: int) -> None:
    """Queue one conversation from every case that has it, extract them together, and update the outcomes."""
    active_outcomes = {}
    for user_id, outcome in outcomes_by_user.items():
        if session_index < len(outcome.case.sessions) and not outcome.error:
            active_outcomes[user_id] = outcome

    for user_id, outcome in active_outcomes.items():
        case = outcome.case
        if session_index == 0:
            _save_known_facts(memory, user_id, case)
        stored = memory.get(user_id=user_id, agent_name=case.agent)
        outcome.facts_before = [fact["content"] for fact in stored["facts"]]
        memory.remember_conversation(
            case.sessions[session_index],
            thread_id=str(session_index),
            at=case.at + session_index * _TIME_BETWEEN_SESSIONS,
            again=False,
            user_id=user_id,
            agent_name=case.agent,
        )

    errors_by_user = _extract_queued(memory, list(active_outcomes))
    for user_id, outcome in active_outcomes.items():
        _record_memory(memory, user_id, outcome)
        outcome.error = errors_by_user.get(user_id)


def _record_memory(memory: MemoryService, user_id: str, outcome: CaseOutcome) -> None:
    case = outcome.case
    stored = memory.get(include_past=True, user_id=user_id, agent_name=case.agent)
    outcome.facts = [fact for fact in stored["facts"] if fact["current"]]
    outcome.past = [fact for fact in stored["facts"] if not fact["current"]]
    outcome.answers = stored["answers"]
    outcome.summaries = [text for text in stored["summaries"].values() if text]
    if case.context:
        outcome.context = memory.context(query=case.context.query, user_id=user_id, agent_name=case.agent)["context"]


def _save_known_facts(memory: MemoryService, user_id: str, case: Case) -> None:
    for text in case.known:
        try:
            memory.remember(text, at=case.at - _TIME_BETWEEN_SESSIONS, user_id=user_id, agent_name=case.agent)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"case {case.quoted_id}, under `known`: {error}") from None


def _extract_queued(memory: MemoryService, user_ids: Sequence[str]) -> dict[str, str]:
    """Extract what is queued, with a few attempts. Return the error for each user whose conversation still failed."""
    last_errors = {}
    for attempt in range(_MAX_ATTEMPTS):
        result = memory.flush(timeout_seconds=math.inf)
        if result["ok"]:
            return {}
        for receipt in result["receipts"]:
            if receipt["error"]:
                last_errors[receipt["user_id"]] = receipt["error"]
        is_retry = attempt > 0
        if is_retry and all(receipt["error"] for receipt in result["receipts"]):
            break

    errors_by_user = {}
    for user_id in user_ids:
        if memory.status(user_id=user_id)["pending"]:
            errors_by_user[user_id] = last_errors.get(user_id, "not extracted")
    return errors_by_user
