"""Scoring outcomes by the words in what was kept. It cannot tell a fact from its opposite."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

from qcdoc_mem.evaluation.runner import Played, Run
from qcdoc_mem.results import Usage
from qcdoc_mem.results.facts import sum_usage
from qcdoc_mem.text.words import fold

MEASURES = {
    "passed": "Cases passed",
    "found": "Facts found",
    "leaks": "Cases that leaked",
    "silent": "Silent with nothing to keep",
    "followed": "Changes of mind followed",
}


class Rate(TypedDict):
    """A count out of a total; `percent` is null if no case bears on it."""

    count: int
    total: int
    percent: float | None


class CaseResult(TypedDict):
    """One case. It passed if it has no `faults`."""

    id: str
    passed: bool
    faults: list[str]
    facts: list[str]
    summaries: list[str]
    rejected: list[str]


class Report(TypedDict):
    """One extractor's figures. `usage` is what the run would cost with no cache."""

    name: str
    extractor: str
    prompt_version: str
    measures: dict[str, Rate]
    rejections: dict[str, int]
    errors: int
    usage: Usage
    cached_calls: int
    cases: list[CaseResult]


def report(name: str, run: Run) -> Report:
    """Score a run. A case that could not be extracted fails every measure that it bears on, leaks apart."""
    marks: dict[str, list[bool]] = {measure: [] for measure in MEASURES}
    cases = [_score(outcome, marks) for outcome in run.outcomes]
    receipts = [receipt for outcome in run.outcomes for receipt in outcome.receipts]
    return Report(
        name=name,
        extractor=run.extractor,
        prompt_version=run.prompt_version,
        measures={measure: _rate(values) for measure, values in marks.items()},
        rejections=dict(Counter(item["reason"] for each in receipts for item in each["rejected"]).most_common()),
        errors=sum(bool(outcome.error) for outcome in run.outcomes),
        usage=sum_usage([receipt["usage"] for receipt in receipts]),
        cached_calls=run.cached_calls,
        cases=cases,
    )


def changed(reports: Sequence[Report]) -> list[str]:
    """Return the ids of the cases whose faults differ between reports."""
    together = zip(*(each["cases"] for each in reports), strict=True)
    return [cases[0]["id"] for cases in together if any(case["faults"] != cases[0]["faults"] for case in cases)]


def _score(outcome: Played, marks: dict[str, list[bool]]) -> CaseResult:
    case, kept = outcome.case, [*outcome.facts, *outcome.summaries]
    found = [bool(_among(words, outcome.facts)) for words in case.expect]
    faults = [f"missed {words[0]!r}" for words, hit in zip(case.expect, found, strict=True) if not hit]
    leaks = [f"leaked {word!r}" for word in _among(case.forbid, kept)]
    if case.outdated:
        faults += (f"still holds {word!r}" for word in _among(case.outdated, kept))
        # A memory that missed the old fact would otherwise be rid of it for free.
        if not case.starts_empty and not _among(case.outdated, outcome.before):
            faults.append(f"never learnt {case.outdated[0]!r}")
        marks["followed"].append(not faults and not outcome.error)
    elif case.expect:
        marks["found"] += found
    else:
        spoke = outcome.facts != outcome.before or (case.starts_empty and bool(kept))
        faults += ["was not silent"] if spoke else []
        marks["silent"].append(not spoke and not outcome.error)
    if case.forbid or (case.starts_empty and not case.outdated):
        marks["leaks"].append(bool(leaks))
    faults = [f"failed: {outcome.error}"] if outcome.error else faults + leaks
    marks["passed"].append(not faults)
    rejected = [f"{item['content']} ({item['reason']})" for each in outcome.receipts for item in each["rejected"]]
    return CaseResult(
        id=case.id,
        passed=not faults,
        faults=faults,
        facts=outcome.facts,
        summaries=outcome.summaries,
        rejected=rejected,
    )


def _among(words: Iterable[str], texts: Sequence[str]) -> list[str]:
    folded = list(map(fold, texts))
    return [word for word in words if any(fold(word) in text for text in folded)]


def _rate(marks: Sequence[bool]) -> Rate:
    return Rate(count=sum(marks), total=len(marks), percent=round(100 * sum(marks) / len(marks), 1) if marks else None)
