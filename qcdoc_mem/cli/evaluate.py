"""The `eval` subcommand."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from qcdoc_mem.cli.options import common_options, ignoring
from qcdoc_mem.cli.render import count
from qcdoc_mem.cli.session import failures_unlogged, progress
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.evaluation import cache, runner, scores
from qcdoc_mem.evaluation.cases import Case, read_cases
from qcdoc_mem.evaluation.scores import MEASURES, Rate, Report
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.prompts.bundled import prompts_folder
from qcdoc_mem.prompts.loading import load_prompt_sets
from qcdoc_mem.prompts.overrides import CASES_FOLDER, is_prompt_folder
from qcdoc_mem.providers.naming import override_model
from qcdoc_mem.settings import BackendSettings, choose_extractor, read_defaults, validate_settings
from qcdoc_mem.text.words import one_line, shorten

_FLOORS = ("passed", "found", "silent", "followed")
_TOKENS_PER_CALL = 2_500
_LISTED_FAILURES = 10


@click.command("eval")
@click.argument("cases", nargs=-1, type=Path)
@click.option(
    "--prompts",
    "folders",
    multiple=True,
    metavar="DIR",
    help="A prompt folder, or `bundled`. Give two to compare them.",
)
@click.option("--model", "models", multiple=True, metavar="NAME", help="A model, or `rules`. Give two to compare them.")
@click.option(
    "--fail-under",
    "floors",
    multiple=True,
    metavar="[MEASURE=]PERCENT",
    help=f"Exit 1 if the last column is below this. The measures are {', '.join(_FLOORS)}.  [default measure: passed]",
)
@click.option("--max-leaks", type=click.IntRange(0), metavar="N", help="Exit 1 if more cases than this leak.")
@click.option(
    "--cache", type=Path, metavar="DIR", help="Where replies are kept.  [default: ~/.cache/qcdoc-mem/replies]"
)
@click.option("--no-cache", is_flag=True, help="Ask the model afresh, and keep nothing.")
@click.option("--verbose", "-v", is_flag=True, help="List every failing case, with what was kept and rejected.")
@ignoring("user")
@common_options
def evaluate(cases: Sequence[Path], floors: Sequence[str], max_leaks: int | None, **options: Any) -> None:
    """Measure the extractor on CASES, in a scratch store.

    CASES are YAML or JSON files, or folders of them. The default is the `cases` folder in your prompts_dir, else the
    bundled starter set, which is invented and model-labelled.
    """
    if folder := next(filter(is_prompt_folder, cases), None):
        raise InvalidRequestError(f"CASES are files of cases; for a prompt folder, use --prompts {folder}")
    wanted, agent = dict(map(_floor, floors)), parse_agent_name(options["agent"])
    defaults = read_defaults(options["config"], {"storage_path": options["data_dir"]}, for_command=True)
    variants = list(
        _variants(
            validate_settings(BackendSettings, defaults.memory.backend_config), options["folders"], options["models"]
        )
    )
    chosen = [replace(case, agent=case.agent or agent) for case in read_cases(cases or [_usual_cases(variants[-1][1])])]
    replies = None if options["no_cache"] else options["cache"] or cache.usual_folder()
    _announce(chosen, [settings for _, settings in variants], compares_prompts=len(options["folders"]) > 1)
    reports = []
    for name, settings in variants:
        with progress("Evaluating", lambda: sum(len(case.sessions) for case in chosen)) as advance, failures_unlogged():
            reports.append(scores.report(name, runner.run(chosen, settings, replies, advance)))
    changed = scores.changed(reports)
    if options["as_json"]:
        click.echo(json.dumps({"runs": reports, "changed": changed}, ensure_ascii=False, indent=2))
    else:
        click.echo("\n".join([*_table(reports), *_details(reports, changed, verbose=options["verbose"])]))
    if shortfalls := list(_shortfalls(reports, wanted, max_leaks)):
        raise BackendError("; ".join(shortfalls))


def _announce(cases: Sequence[Case], variants: Sequence[BackendSettings], *, compares_prompts: bool) -> None:
    asking = [each for each in variants if choose_extractor(each) == "model"]
    if calls := len(asking) * sum(len(case.sessions) for case in cases):
        figures = f"{count(calls, 'model call')} and {calls * _TOKENS_PER_CALL:,} tokens"
        click.echo(f"This takes about {figures}, less any replies that are cached.", err=True)
    elif compares_prompts:
        click.echo("No model is named, and the built-in rules read no prompt, so only patterns can differ.", err=True)


def _floor(text: str) -> tuple[str, float]:
    measure, _, percent = text.lower().rpartition("=")
    try:
        value = float(percent.rstrip("% "))
    except ValueError:
        value = -1
    if (measure or "passed") not in _FLOORS or not 0 <= value <= 100 or 0 < value < 1:
        raise InvalidRequestError(
            f"--fail-under takes a percentage such as 80, or one of {', '.join(_FLOORS)} as in found=80"
        )
    return measure or "passed", value


def _variants(
    settings: BackendSettings, folders: Sequence[str], models: Sequence[str]
) -> Iterator[tuple[str, BackendSettings]]:
    for folder in folders or [""]:
        for model in models or [""]:
            changes: dict[str, Any] = {}
            if folder:
                changes["prompts_dir"] = None if folder == "bundled" else Path(folder).expanduser().absolute()
                changes |= {"patterns_dir": None} if folder == "bundled" else {}
            if model:
                changes |= (
                    {"extractor": "rules"}
                    if model == "rules"
                    else {"extractor": "model", "model": override_model(settings.model, model)}
                )
            variant = settings.model_copy(update=changes)
            load_prompt_sets(variant.prompts_dir, variant.patterns_dir)  # Before any other variant has cost anything.
            yield ", ".join(filter(None, (folder, model))) or "configured", variant


def _usual_cases(settings: BackendSettings) -> Path:
    own = settings.prompts_dir and settings.prompts_dir / CASES_FOLDER
    return own if own and own.is_dir() else prompts_folder() / CASES_FOLDER


def _table(reports: Sequence[Report]) -> Iterator[str]:
    def shown(rate: Rate) -> str:
        return "-" if rate["percent"] is None else f"{rate['percent']:.0f}% ({rate['count']}/{rate['total']})"

    reasons = dict.fromkeys(reason for report in reports for reason in report["rejections"])
    rows = {
        "": [report["name"] for report in reports],
        "Extractor": [report["extractor"] for report in reports],
        "Prompt version": [report["prompt_version"] for report in reports],
        **{title: [shown(report["measures"][measure]) for report in reports] for measure, title in MEASURES.items()},
        "Could not be extracted": [str(report["errors"]) for report in reports],
        "Rejected by the gates": [str(sum(report["rejections"].values())) for report in reports],
        **{f"  {reason}": [str(report["rejections"].get(reason, 0)) for report in reports] for reason in reasons},
        "Model calls": [f"{report['usage']['calls']} ({report['cached_calls']} cached)" for report in reports],
        "Tokens in / out": [f"{r['usage']['input_tokens']:,} / {r['usage']['output_tokens']:,}" for r in reports],
    }
    width = max(len(cell) for cells in rows.values() for cell in cells)
    for title, cells in rows.items():
        yield f"{title:<29}" + "   ".join(cell.ljust(width) for cell in cells).rstrip()


def _details(reports: Sequence[Report], changed: Sequence[str], *, verbose: bool) -> Iterator[str]:
    cases = [{case["id"]: case for case in report["cases"]} for report in reports]
    if len(reports) > 1:
        yield f"\nCases that changed: {len(changed)}"
        for case_id in changed:
            yield f"  {case_id}"
            for report, results in zip(reports, cases, strict=True):
                yield f"    {report['name']}: {'; '.join(results[case_id]['faults']) or 'passed'}"
    failing = [case for case in cases[-1].values() if not case["passed"]]
    if failing and (verbose or len(reports) == 1):
        yield f"\nCases that failed: {len(failing)}"
        for case in failing if verbose else failing[:_LISTED_FAILURES]:
            yield f"  {case['id']}: {shorten('; '.join(case['faults']), 300)}"
            kept = {"kept": [*case["facts"], *case["summaries"]], "rejected": case["rejected"]} if verbose else {}
            yield from (f"    {verb}: {one_line(text)}" for verb, texts in kept.items() for text in texts)
        yield from ["  (--verbose lists them all, with what was kept)"] if not verbose else []


def _shortfalls(reports: Sequence[Report], floors: dict[str, float], max_leaks: int | None) -> Iterator[str]:
    for report in reports:
        if report["errors"]:
            cause = next(fault for case in report["cases"] for fault in case["faults"] if fault.startswith("failed"))
            yield f"{report['errors']} of {len(report['cases'])} cases could not be extracted ({cause})"
    measures = reports[-1]["measures"]
    for measure, floor in floors.items():
        rate = measures[measure]
        if not rate["total"]:
            yield f"no case measures {measure}"
        elif 100 * rate["count"] < floor * rate["total"]:
            yield f"{measure} is {rate['percent']}%, under {floor:g}%"
    if max_leaks is not None and measures["leaks"]["count"] > max_leaks:
        yield f"leaks is {measures['leaks']['count']}, over {max_leaks}"
