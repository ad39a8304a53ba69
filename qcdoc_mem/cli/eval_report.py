"""Formats the reports of `qcdoc-mem eval`: a table with a column for each variant, then the cases to look at."""

from collections.abc import Sequence

from qcdoc_mem.evaluation.scores import MEASURE_TITLES, CaseResult, Rate, Report
from qcdoc_mem.text.words import one_line, shorten

_TITLE_WIDTH = 29
_MAX_FAILURES_SHOWN = 10
_MAX_FAULTS_CHARS = 300


def format_reports(reports: Sequence[Report], changed_ids: Sequence[str], *, verbose: bool) -> str:
    """Return the table, the cases that differ between the reports, and the cases that failed in the last report."""
    lines = _format_table(reports)
    if len(reports) > 1:
        lines += _format_changed_cases(reports, changed_ids)
    if verbose or len(reports) == 1:
        lines += _format_failed_cases(reports[-1], verbose=verbose)
    return "\n".join(lines)


def _format_table(reports: Sequence[Report]) -> list[str]:
    reasons = []
    for report in reports:
        for reason in report["rejections"]:
            if reason not in reasons:
                reasons.append(reason)
    columns = [_build_column(report, reasons) for report in reports]

    width = 0
    for column in columns:
        for cell in column.values():
            width = max(width, len(cell))

    lines = []
    for title in columns[0]:
        cells = "   ".join(column[title].ljust(width) for column in columns)
        lines.append(title.ljust(_TITLE_WIDTH) + cells.rstrip())
    return lines


def _build_column(report: Report, reasons: Sequence[str]) -> dict[str, str]:
    """Return one report's cells by row title, with a row for each of the reasons for rejection."""
    column = {"": report["name"], "Extractor": report["extractor"], "Prompt version": report["prompt_version"]}
    for measure, title in MEASURE_TITLES.items():
        column[title] = _format_rate(report["measures"][measure])
    column["Could not be extracted"] = str(report["errors"])
    column["Rejected by the gates"] = str(sum(report["rejections"].values()))
    for reason in reasons:
        column[f"  {reason}"] = str(report["rejections"].get(reason, 0))
    usage = report["usage"]
    column["Model calls"] = f"{usage['calls']} ({report['cached_calls']} cached)"
    column["Tokens in / out"] = f"{usage['input_tokens']:,} / {usage['output_tokens']:,}"
    return column


def _format_rate(rate: Rate) -> str:
    if rate["percent"] is None:
        return "-"
    return f"{rate['percent']:.0f}% ({rate['count']}/{rate['total']})"


def _format_changed_cases(reports: Sequence[Report], changed_ids: Sequence[str]) -> list[str]:
    verdicts: dict[str, list[str]] = {case_id: [] for case_id in changed_ids}
    for report in reports:
        for case in report["cases"]:
            if case["id"] in verdicts:
                verdicts[case["id"]].append(f"    {report['name']}: {'; '.join(case['faults']) or 'passed'}")

    lines = ["", f"Cases that changed: {len(changed_ids)}"]
    for case_id in changed_ids:
        lines.append(f"  {case_id}")
        lines += verdicts[case_id]
    return lines


def _format_failed_cases(report: Report, *, verbose: bool) -> list[str]:
    failed_cases = [case for case in report["cases"] if not case["passed"]]
    if not failed_cases:
        return []
    lines = ["", f"Cases that failed: {len(failed_cases)}"]
    if not verbose:
        for case in failed_cases[:_MAX_FAILURES_SHOWN]:
            lines.append(_format_faults(case))
        lines.append("  (--verbose lists them all, with what was kept)")
        return lines

    for case in failed_cases:
        lines.append(_format_faults(case))
        for text in case["facts"] + case["summaries"]:
            lines.append(f"    kept: {one_line(text)}")
        for text in case["past"]:
            lines.append(f"    past: {one_line(text)}")
        for text in case["answers"]:
            lines.append(f"    answer: {one_line(text)}")
        for text in case["rejected"]:
            lines.append(f"    rejected: {one_line(text)}")
    return lines


def _format_faults(case: CaseResult) -> str:
    return f"  {case['id']}: {shorten('; '.join(case['faults']), _MAX_FAULTS_CHARS)}"
