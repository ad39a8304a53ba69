"""The `status` command."""

from datetime import UTC, datetime
from itertools import islice

import click

from qcdoc_mem.cli.formatting import EXTRACTOR_LABELS, bold, format_count
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.results import Counts, IndexStatus, StatusResult, Usage
from qcdoc_mem.text.words import clean_text, one_line

_LABEL_WIDTH = 12
_MAX_DAYS_SHOWN = 7
_MAX_SCOPES_SHOWN = 10
_BYTES_PER_MEGABYTE = 1_000_000


@click.command()
@defaults_to_all_users
@with_session
def status(session: Session) -> None:
    """Show how memory is set up, and what needs attention."""
    session.print_result(session.memory.status(**session.user_and_agent), _format_status)


def _format_status(result: StatusResult) -> str:
    """Return the status as a short table, followed by what needs attention."""
    rows = _setup_rows(result) | _usage_rows(result)
    lines = [_format_row(label, value) for label, value in rows.items()]

    label = "Contents"
    for description in _describe_scopes(result):
        lines.append(_format_row(label, description))
        label = ""  # Only the first of these rows has a label.

    for problem in result["problems"]:
        lines.append(f"{style('Problem'.ljust(_LABEL_WIDTH), fg='red')} {problem}")
    if result["advice"]:
        lines += ["", result["advice"]]
    return "\n".join(lines)


def _format_row(label: str, value: str) -> str:
    return f"{bold(label.ljust(_LABEL_WIDTH))} {value}"


def _setup_rows(result: StatusResult) -> dict[str, str]:
    store = result["backend"]
    location = result["database"] or result["storage_path"]
    if location:
        store += f" at {location}"
    if result["read_only"]:
        store += ", read-only"

    search = "by keywords"
    if result["embeddings"]:
        search += f" and {result['embeddings']}"

    rows = {
        "Store": store,
        "Config file": result["config_file"] or "none",
        "Extractor": EXTRACTOR_LABELS.get(result["extractor"], result["extractor"]),
        "Model": result["model"] or "none",
        "Prompts": f"version {result['prompt_version'] or 'unknown'}",
        "Search": search,
    }
    if result["index"]:
        rows["Index"] = _describe_index(result["index"], has_embeddings=bool(result["embeddings"]))
    return rows


def _usage_rows(result: StatusResult) -> dict[str, str]:
    used_today = _describe_usage(result["usage"])
    if result["daily_token_limit"] is not None:
        used_today += f", of a limit of {result['daily_token_limit']:,}"
    rows = {
        "Queued": f"{format_count(result['pending'], 'batch', 'batches')}, of which {result['failed']} failed",
        "Used today": used_today,
    }
    today = str(datetime.now(UTC).date())
    for day, usage in islice(result["usage_by_day"].items(), _MAX_DAYS_SHOWN):
        if day != today:
            rows[f"  {day}"] = _describe_usage(usage)
    return rows


def _describe_index(index: IndexStatus, *, has_embeddings: bool) -> str:
    parts = [format_count(index["facts"], "fact"), format_count(index["turns"], "turn")]
    if has_embeddings:
        parts.append(f"{index['embedded']:,} embedded")
    parts.append(f"{index['bytes'] / _BYTES_PER_MEGABYTE:.1f} MB")
    return ", ".join(parts)


def _describe_usage(usage: Usage) -> str:
    return f"{format_count(usage['calls'], 'model call')}, {format_count(usage['total_tokens'], 'token')}"


def _describe_scopes(result: StatusResult) -> list[str]:
    descriptions = [_describe_scope(counts) for counts in result["counts"][:_MAX_SCOPES_SHOWN]]
    has_more = len(result["counts"]) > _MAX_SCOPES_SHOWN or not result["counts_complete"]
    if descriptions and has_more:
        descriptions.append("and more; use --user to see a particular user")
    return descriptions


def _describe_scope(counts: Counts) -> str:
    """Return a line such as `ada, agent chef: 3 facts (2 preference, 1 goal), 1 note`."""
    owner = one_line(clean_text(counts["user_id"]))
    if counts["agent_name"]:
        owner += f", agent {counts['agent_name']}"

    facts = format_count(counts["facts"], "fact")
    if counts["categories"]:
        categories = ", ".join(f"{number:,} {name}" for name, number in counts["categories"].items())
        facts += f" ({categories})"

    parts = [facts]
    if counts["turns"]:
        parts.append(format_count(counts["turns"], "kept turn"))
    if counts["notes"]:
        parts.append(format_count(counts["notes"], "note"))
    if counts["review"]:
        parts.append(f"{counts['review']:,} for review")
    return f"{owner}: {', '.join(parts)}"
