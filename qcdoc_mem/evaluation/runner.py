"""Running cases through the real queue, workflow and gates, in a store that is thrown away."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path

from qcdoc_mem.engine import Engine
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.evaluation.cache import CachedModel
from qcdoc_mem.evaluation.cases import Case
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import Receipt
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.opening import open_store

_BETWEEN_SESSIONS = timedelta(days=7)
_TRIES = 3


@dataclass(slots=True)
class Played:
    """What became of one case."""

    case: Case
    before: list[str] = field(default_factory=list)
    """The facts as the last conversation began."""
    facts: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Run:
    """One extractor's outcomes."""

    extractor: str
    prompt_version: str
    outcomes: list[Played]
    cached_calls: int


def run(cases: Sequence[Case], settings: BackendSettings, cache: Path | None, advance: Callable[[], None]) -> Run:
    """Each case is a user of its own. Only a daily token limit reaches the real store, where the tokens count."""
    if settings.extractor == "none":
        raise InvalidRequestError("there is nothing to evaluate, because the extractor setting is `none`")
    outcomes = {str(number): Played(case) for number, case in enumerate(cases)}
    numbers: defaultdict[Scope, count[int]] = defaultdict(count)
    models: list[CachedModel] = []

    def on_receipt(receipt: Receipt) -> None:
        outcomes[receipt["user_id"]].receipts.append(receipt)
        if not receipt["error"]:
            advance()

    def cached(meter: TokenBudget) -> CachedModel:
        models.append(CachedModel(meter, cache))
        return models[0]

    with ExitStack() as stack:
        # Which facts are due depends on today's date, and a run must not.
        scratch = {"storage_class": None, "database_url": None, "read_only": False, "staleness_review_enabled": False}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qcdoc-mem-eval-")))
        engine = Engine(
            settings.model_copy(update={**scratch, "storage_path": folder}),
            HostHooks(on_receipt=on_receipt),
            usage_store=None
            if settings.daily_token_limit is None
            else stack.enter_context(closing(open_store(settings))),
            wrap_model=cached,
            new_id=lambda scope: f"fact_{next(numbers[scope]):04}",  # Ids break ties in a prompt's order.
        )
        _play(stack.enter_context(MemoryService(engine)), outcomes)
    name = engine.extraction.model.name if engine.extractor == "model" else "built-in rules"
    versions = dict.fromkeys(engine.prompt_set(case.agent).version for case in cases)
    return Run(name or "no model", ", ".join(versions), list(outcomes.values()), len(models[0].reused))


def _play(memory: MemoryService, outcomes: dict[str, Played]) -> None:
    for step in range(max(len(outcome.case.sessions) for outcome in outcomes.values())):
        playing = {user: each for user, each in outcomes.items() if step < len(each.case.sessions) and not each.error}
        for user, outcome in playing.items():
            case, who = outcome.case, {"user_id": user, "agent_name": outcome.case.agent}
            for text in () if step else case.known:
                try:
                    memory.remember(text, at=case.at - _BETWEEN_SESSIONS, user_id=user, agent_name=case.agent)
                except InvalidRequestError as error:
                    raise InvalidRequestError(f"case {case.id[:60]!r}, under `known`: {error}") from None
            outcome.before = [fact["content"] for fact in memory.get(user_id=user, agent_name=case.agent)["facts"]]
            at = case.at + step * _BETWEEN_SESSIONS
            memory.remember_conversation(case.sessions[step], thread_id=str(step), at=at, again=False, **who)
        errors = _extract(memory, list(playing))
        for user, outcome in playing.items():
            kept = memory.get(user_id=user, agent_name=outcome.case.agent)
            outcome.facts = [fact["content"] for fact in kept["facts"]]
            outcome.summaries = list(filter(None, kept["summaries"].values()))
            outcome.error = errors.get(user)


def _extract(memory: MemoryService, users: Sequence[str]) -> dict[str, str]:
    """Return the cause for each user whose conversation could not be extracted in a few tries."""
    errors: dict[str, str] = {}
    for attempt in range(_TRIES):
        result = memory.flush(timeout_seconds=float("inf"))
        errors |= {receipt["user_id"]: receipt["error"] for receipt in result["receipts"] if receipt["error"]}
        if result["ok"]:
            return {}
        if attempt and all(receipt["error"] for receipt in result["receipts"]):
            break
    return {user: errors.get(user, "not extracted") for user in users if memory.status(user_id=user)["pending"]}
