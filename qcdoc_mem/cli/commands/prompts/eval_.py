"""The `eval` command, which measures an extractor on test cases, or compares several."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from qcdoc_mem.cli.eval_report import format_reports
from qcdoc_mem.cli.flushing import hide_extraction_warnings
from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import common_options, ignore_options
from qcdoc_mem.cli.progress import progress_bar
from qcdoc_mem.cli.session import print_json
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.evaluation.cache import default_cache_folder
from qcdoc_mem.evaluation.cases import Case, read_cases
from qcdoc_mem.evaluation.runner import run_cases
from qcdoc_mem.evaluation.scores import Report, find_changed_cases, score_run
from qcdoc_mem.evaluation.thresholds import THRESHOLD_MEASURES, find_shortfalls, parse_thresholds
from qcdoc_mem.evaluation.variants import Variant, build_variants
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.prompts.bundled import prompts_folder
from qcdoc_mem.prompts.overrides import CASES_FOLDER, is_prompt_folder
from qcdoc_mem.settings import BackendSettings, choose_extractor, read_defaults, validate_settings

_ESTIMATED_TOKENS_PER_CALL = 2_500


@click.command("eval")
@click.argument("case_paths", nargs=-1, type=Path, metavar="[CASES]...")
@click.option(
    "--prompts",
    "prompt_folders",
    multiple=True,
    metavar="DIR",
    help="A prompt folder, or `bundled`. Give two to compare them.",
)
@click.option("--model", "models", multiple=True, metavar="NAME", help="A model, or `rules`. Give two to compare them.")
@click.option(
    "--fail-under",
    multiple=True,
    metavar="[MEASURE=]PERCENT",
    help=(
        f"Exit with 1 if the last column is below this. The measures are {', '.join(THRESHOLD_MEASURES)}.  "
        "[default measure: passed]"
    ),
)
@click.option("--max-leaks", type=click.IntRange(0), metavar="N", help="Exit with 1 if more cases than this leak.")
@click.option(
    "--cache", type=Path, metavar="DIR", help="Where replies are cached.  [default: ~/.cache/qcdoc-mem/replies]"
)
@click.option("--no-cache", is_flag=True, help="Always call the model, and do not cache its replies.")
@click.option("--verbose", "-v", is_flag=True, help="List every failing case, with what was kept and rejected.")
@ignore_options("user")
@common_options
def eval_(
    case_paths: Sequence[Path],
    prompt_folders: Sequence[str],
    models: Sequence[str],
    fail_under: Sequence[str],
    max_leaks: int | None,
    cache: Path | None,
    no_cache: bool,
    verbose: bool,
    agent: str | None,
    data_dir: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Measure the extractor on CASES, in a temporary store.

    CASES are YAML or JSON files, or folders of them. The default is the `cases` folder in your prompts_dir, or else
    the bundled starter set, which is invented and model-labelled.
    """
    for path in case_paths:
        if is_prompt_folder(path):
            raise InvalidRequestError(f"CASES are files of cases; for a prompt folder, use --prompts {path}")
    thresholds = parse_thresholds(fail_under)
    agent_name = parse_agent_name(agent)
    defaults = read_defaults(config, {"storage_path": data_dir}, for_command=True)
    settings = validate_settings(BackendSettings, defaults.memory.backend_config)
    variants = build_variants(settings, prompt_folders, models)

    cases = []
    for case in read_cases(case_paths or [_default_cases_folder(variants[-1].settings)]):
        cases.append(replace(case, agent=case.agent or agent_name))
    cache_folder = None
    if not no_cache:
        cache_folder = cache or default_cache_folder()

    _announce_cost(cases, variants, compares_prompts=len(prompt_folders) > 1)
    reports = [_evaluate(variant, cases, cache_folder) for variant in variants]
    changed_ids = find_changed_cases(reports)
    if as_json:
        print_json({"runs": reports, "changed": changed_ids})
    else:
        click.echo(format_reports(reports, changed_ids, verbose=verbose))

    shortfalls = find_shortfalls(reports, thresholds, max_leaks)
    if shortfalls:
        raise BackendError("; ".join(shortfalls))


def _default_cases_folder(settings: BackendSettings) -> Path:
    if settings.prompts_dir:
        team_cases = settings.prompts_dir / CASES_FOLDER
        if team_cases.is_dir():
            return team_cases
    return prompts_folder() / CASES_FOLDER


def _announce_cost(cases: Sequence[Case], variants: Sequence[Variant], *, compares_prompts: bool) -> None:
    """Say what the model calls will cost, or warn that a comparison of prompts has no model to use them."""
    model_variants = [variant for variant in variants if choose_extractor(variant.settings) == "model"]
    call_count = len(model_variants) * _count_conversations(cases)
    if call_count:
        cost = f"{format_count(call_count, 'model call')} and {call_count * _ESTIMATED_TOKENS_PER_CALL:,} tokens"
        click.echo(f"This takes about {cost}, less any replies that are cached.", err=True)
    elif compares_prompts:
        click.echo("No model is named, and the built-in rules read no prompt, so only patterns can differ.", err=True)


def _evaluate(variant: Variant, cases: Sequence[Case], cache_folder: Path | None) -> Report:
    with progress_bar("Evaluating", lambda: _count_conversations(cases)) as advance, hide_extraction_warnings():
        run = run_cases(cases, variant.settings, cache_folder, advance)
        return score_run(variant.name, run)


def _count_conversations(cases: Sequence[Case]) -> int:
    return sum(len(case.sessions) for case in cases)
