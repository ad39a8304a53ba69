"""Scores a run by looking for each case's words in what was stored.

Only words are matched, so the scoring cannot tell a fact from its opposite. The typed dictionaries here, and the
wording of the faults, are the --json output of `qcdoc-mem eval`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

from qcdoc_mem.evaluation.expectations import ExpectedContext, ExpectedFact
from qcdoc_mem.evaluation.runner import CaseOutcome, Run
from qcdoc_mem.results import FactResult, Usage
from qcdoc_mem.results.facts import sum_usage
from qcdoc_mem.text.words import fold

MEASURE_TITLES = {
    "passed": "Cases passed",
    "found": "Facts found",
    "leaks": "Cases that leaked",
    "silent": "Silent with nothing to keep",
    "followed": "Changes of mind followed",
}
ERROR_FAULT_PREFIX = "failed: "
"""The start of the fault of a case that could not be extracted."""

_Observations = dict[str, list[bool]]
"""For each measure, one value for each case or expected fact that it applies to. The true ones are its count."""


class Rate(TypedDict):
    """A count out of a total. `percent` is null if the measure applies to no case."""

    count: int
    total: int
    percent: float | None


class CaseResult(TypedDict):
    """The result of one case. It passed if it has no `faults`."""

    id: str
    passed: bool
    faults: list[str]
    facts: list[str]
    past: list[str]
    answers: list[str]
    summaries: list[str]
    rejected: list[str]


class Report(TypedDict):
    """The figures for one run. `usage` is what the run would cost with no cache."""

    name: str
    extractor: str
    prompt_version: str
    measures: dict[str, Rate]
    rejections: dict[str, int]
    errors: int
    usage: Usage
    cached_calls: int
    cases: list[CaseResult]


def score_run(name: str, run: Run) -> Report:
    """Score a run. A case that could not be extracted fails every measure that applies to it, except for leaks."""
    observations: _Observations = {measure: [] for measure in MEASURE_TITLES}
    case_results = []
    usages = []
    rejections: Counter[str] = Counter()
    error_count = 0
    for outcome in run.outcomes:
        case_results.append(_score_case(outcome, observations))
        if outcome.error:
            error_count += 1
        for receipt in outcome.receipts:
            usages.append(receipt["usage"])
            for decision in receipt["rejected"]:
                rejections[decision["reason"]] += 1
    return Report(
        name=name,
        extractor=run.extractor,
        prompt_version=run.prompt_version,
        measures={measure: _to_rate(values) for measure, values in observations.items()},
        rejections=dict(rejections.most_common()),
        errors=error_count,
        usage=sum_usage(usages),
        cached_calls=run.cached_calls,
        cases=case_results,
    )


def find_changed_cases(reports: Sequence[Report]) -> list[str]:
    """Return the ids of the cases whose faults differ between reports. The reports must be of the same cases."""
    changed_ids = []
    for index, case in enumerate(reports[0]["cases"]):
        if any(report["cases"][index]["faults"] != case["faults"] for report in reports):
            changed_ids.append(case["id"])
    return changed_ids


def _score_case(outcome: CaseOutcome, observations: _Observations) -> CaseResult:
    """Return a case's result, and add its observations to the measures that apply to it."""
    case = outcome.case
    faults = _find_missed_facts(outcome)
    expected_count = len(case.expect) + len(case.past) + len(case.disputed) + len(case.answers)
    facts_found = [False] * len(faults) + [True] * (expected_count - len(faults))

    # A case with `outdated` tests a change of mind. One that expects nothing about the user tests silence.
    if case.outdated:
        faults += _check_change_of_mind(outcome)
        observations["followed"].append(not faults and not outcome.error)
    else:
        observations["found"] += facts_found
    if not (case.outdated or case.expect or case.past or case.disputed or case.context):
        is_silent = _is_silent(outcome)
        if not is_silent:
            faults.append("was not silent")
        observations["silent"].append(is_silent and not outcome.error)

    if case.context:
        faults += _check_context(case.context, outcome.context)

    leaked_words = _find_words(case.forbid, _texts(outcome.facts) + outcome.summaries)
    for word in leaked_words:
        faults.append(f"leaked {word!r}")
    if case.forbid or (case.starts_empty and not case.outdated):
        observations["leaks"].append(bool(leaked_words))

    if outcome.error:
        faults = [ERROR_FAULT_PREFIX + outcome.error]
    observations["passed"].append(not faults)
    return CaseResult(
        id=case.id,
        passed=not faults,
        faults=faults,
        facts=_texts(outcome.facts),
        past=_texts(outcome.past),
        answers=_texts(outcome.answers),
        summaries=outcome.summaries,
        rejected=_describe_rejections(outcome),
    )


def _find_missed_facts(outcome: CaseOutcome) -> list[str]:
    """Return one fault for each expected fact, of any kind, that is not stored as that kind."""
    case = outcome.case
    disputed_facts = [fact for fact in outcome.facts if fact["disputed_by"]]
    kinds = (
        ("missed", case.expect, outcome.facts),
        ("missed the past fact", case.past, outcome.past),
        ("did not dispute", case.disputed, disputed_facts),
        ("missed the answer", case.answers, outcome.answers),
    )
    faults = []
    for fault, expected_facts, stored_facts in kinds:
        for expected in expected_facts:
            if not any(_is_as_expected(fact, expected) for fact in stored_facts):
                faults.append(f"{fault} {_describe(expected)}")
    return faults


def _is_as_expected(fact: FactResult, expected: ExpectedFact) -> bool:
    if expected.subjects and not _find_words(expected.subjects, [fact["subject"] or ""]):
        return False
    if not (fact["valid_from"] or "").startswith(expected.valid_from):
        return False
    return bool(_find_words(expected.words, [fact["content"]]))


def _describe(expected: ExpectedFact) -> str:
    description = repr(expected.words[0])
    if expected.subjects:
        description += f" about {expected.subjects[0]!r}"
    if expected.valid_from:
        description += f" dated {expected.valid_from}"
    return description


def _check_context(expected: ExpectedContext, context: str) -> list[str]:
    faults = []
    for alternatives in expected.expect:
        if not _find_words(alternatives, [context]):
            faults.append(f"the context lacks {alternatives[0]!r}")
    for word in _find_words(expected.forbid, [context]):
        faults.append(f"the context contains {word!r}")
    return faults


def _check_change_of_mind(outcome: CaseOutcome) -> list[str]:
    """Return the faults of a case in which an old fact should have been removed."""
    case = outcome.case
    faults = []
    for word in _find_words(case.outdated, _texts(outcome.facts) + outcome.summaries):
        faults.append(f"still holds {word!r}")
    # Without this check, an extractor that never stored the old fact would get credit for removing it.
    if not case.starts_empty and not _find_words(case.outdated, outcome.facts_before):
        faults.append(f"never learnt {case.outdated[0]!r}")
    return faults


def _is_silent(outcome: CaseOutcome) -> bool:
    """Tell whether the last conversation stored nothing about the user."""
    if _texts(outcome.facts) != outcome.facts_before:
        return False
    if outcome.case.starts_empty:
        return not outcome.facts and not outcome.summaries
    return True


def _describe_rejections(outcome: CaseOutcome) -> list[str]:
    descriptions = []
    for receipt in outcome.receipts:
        for decision in receipt["rejected"]:
            descriptions.append(f"{decision['content']} ({decision['reason']})")
    return descriptions


def _texts(facts: Iterable[FactResult]) -> list[str]:
    return [fact["content"] for fact in facts]


def _find_words(words: Iterable[str], texts: Sequence[str]) -> list[str]:
    """Return the words that occur in any of the texts, ignoring case."""
    folded_texts = [fold(text) for text in texts]
    matches = []
    for word in words:
        folded_word = fold(word)
        if any(folded_word in text for text in folded_texts):
            matches.append(word)
    return matches


def _to_rate(observations: list[bool]) -> Rate:
    count = observations.count(True)
    total = len(observations)
    percent = round(100 * count / total, 1) if total else None
    return Rate(count=count, total=total, percent=percent)
