"""Decides whether an evaluation passes, given --fail-under and --max-leaks."""

from collections.abc import Mapping, Sequence

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.evaluation.scores import ERROR_FAULT_PREFIX, Report

THRESHOLD_MEASURES = ("passed", "found", "silent", "followed")
"""The measures for which higher is better."""


def parse_thresholds(texts: Sequence[str]) -> dict[str, float]:
    """Parse values such as `80` and `found=90%` into the lowest acceptable percentage for each measure."""
    thresholds = {}
    for text in texts:
        measure, _, percent_text = text.lower().rpartition("=")
        measure = measure or "passed"
        percent = _parse_percent(percent_text)
        if measure not in THRESHOLD_MEASURES or percent is None:
            raise InvalidRequestError(
                f"--fail-under takes a percentage such as 80, or one of {', '.join(THRESHOLD_MEASURES)} as in found=80"
            )
        thresholds[measure] = percent
    return thresholds


def _parse_percent(text: str) -> float | None:
    try:
        percent = float(text.rstrip("% "))
    except ValueError:
        return None
    # A value between 0 and 1 is refused, because someone who writes 0.8 means 80%.
    if percent == 0 or 1 <= percent <= 100:
        return percent
    return None


def find_shortfalls(reports: Sequence[Report], thresholds: Mapping[str, float], max_leaks: int | None) -> list[str]:
    """Return each reason why the evaluation fails. Errors count in any report, and the limits only in the last."""
    shortfalls = []
    for report in reports:
        if report["errors"]:
            cause = _find_first_error(report)
            shortfalls.append(f"{report['errors']} of {len(report['cases'])} cases could not be extracted ({cause})")

    measures = reports[-1]["measures"]
    for measure, min_percent in thresholds.items():
        rate = measures[measure]
        if not rate["total"]:
            shortfalls.append(f"no case measures {measure}")
        elif 100 * rate["count"] < min_percent * rate["total"]:  # The rate's own percentage is rounded.
            shortfalls.append(f"{measure} is {rate['percent']}%, under {min_percent:g}%")

    leak_count = measures["leaks"]["count"]
    if max_leaks is not None and leak_count > max_leaks:
        shortfalls.append(f"leaks is {leak_count}, over {max_leaks}")
    return shortfalls


def _find_first_error(report: Report) -> str | None:
    for case in report["cases"]:
        for fault in case["faults"]:
            if fault.startswith(ERROR_FAULT_PREFIX):
                return fault
    return None
