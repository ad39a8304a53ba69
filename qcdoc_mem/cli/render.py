"""Results as text for people."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import cast

from qcdoc_mem.console.terminal import style
from qcdoc_mem.models.reasons import EXPLANATIONS, Reason
from qcdoc_mem.results import (
    Counts,
    Decision,
    DeleteResult,
    Evicted,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    IndexStatus,
    Receipt,
    RememberResult,
    SearchHit,
    SearchResult,
    StatusResult,
    Usage,
)
from qcdoc_mem.text.words import clean_text, one_line

VERBS = {
    "add": "added",
    "remove": "removed",
    "reinforce": "confirmed",
    "readjudicate": "checked",
    "merge": "merged",
    "summaries": "summary",
    "evict": "evicted",
    "edit": "edited",
    "delete": "deleted",
    "forget": "forgotten",
    "replace": "replaced",
    "expire": "expired",
}
"""For a receipt's decisions and history's actions."""
_HEADLINES = {
    "stored": ("stored", "green"),
    "nothing": ("nothing to remember", None),
    "failed": ("failed", "red"),
    "waiting": ("waiting", "yellow"),
}
_DAYS_SHOWN, _SCOPES_SHOWN = 7, 10
_EXTRACTORS = {"rules": "the built-in rules", "model": "the model"}


def count(number: int, noun: str, plural: str = "") -> str:
    """Return `1 fact` or `2 facts`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def local_time(moment: str) -> str:
    """Return an ISO time to the minute, in this machine's zone."""
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return rows in columns."""
    cells = [[one_line(clean_text(cell)) for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    first, *rest = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join([style(first, bold=True), *rest])


def fact(item: FactResult) -> str:
    """Return a fact's text, with its details below."""
    details = [item["id"], item["category"], f"{item['confidence']:.2f}", item["created_at"][:10]]
    details += [f"confirmed {count(item['confirmations'], 'time')}"] if item["confirmations"] else []
    lines = [item["content"], style("  " + "  ".join(details), dim=True)]
    if item["avoid"]:
        lines.append(style(f"  avoid: {one_line(item['avoid'])}", dim=True))
    if item["quote"] and item["quote"].lower() not in item["content"].lower():
        lines.append(style(f'  said: "{one_line(item["quote"])}"', dim=True))
    return "\n".join(lines)


def memory(result: GetResult) -> str:
    """Return the summaries, then the facts."""
    blocks = []
    if summaries := [f"{style(name, bold=True)}: {text}" for name, text in result["summaries"].items() if text]:
        blocks.append("\n".join(summaries))
    if result["total"]:
        part = "" if len(result["facts"]) == result["total"] else f"{len(result['facts'])} of "
        blocks.append("\n".join([style(part + count(result["total"], "fact"), bold=True), *map(fact, result["facts"])]))
    return "\n\n".join(blocks)


def hits(result: SearchResult) -> str:
    """Return the matching facts, turns and notes."""
    ways = {"turn": _turn, "note": _note}
    shown = (
        ways[hit["kind"]](hit) if hit["kind"] in ways else fact(cast(FactResult, hit)) for hit in result["results"]
    )
    return "\n".join(shown) or "Nothing matches."


def _note(hit: SearchHit) -> str:
    place = " > ".join(filter(None, (hit.get("title"), hit.get("heading"))))
    details = filter(None, (hit["id"], hit.get("project"), hit.get("type"), hit.get("updated_at", "")[:10]))
    return f"{style(place, bold=True)}: {hit['content']}\n{style('  ' + '  '.join(details), dim=True)}"


def _turn(hit: SearchHit) -> str:
    details = filter(None, ("turn", hit["thread_id"], hit["message_id"], hit["created_at"][:10]))
    said = one_line(f"{hit.get('speaker') or hit.get('role')}: {hit['content']}")
    return f"{said}\n{style('  ' + '  '.join(map(one_line, details)), dim=True)}"


def saved(result: RememberResult) -> str:
    """Say what became of a save."""
    lines = [f"Saved as {result['id']}." if result["created"] else f"Already remembered, as {result['id']}."]
    return "\n".join(lines + gave_way(result["evicted"]))


def deleted(result: DeleteResult) -> str:
    """Say how to take a deletion back, or what an erasure did and could not do."""
    if result["commit_id"]:
        return f"Deleted {result['id']}. To bring it back: qcdoc-mem undo {result['commit_id']}"
    lines = [f"Erased {', '.join(result.get('erased') or [result['id']])}."]
    lines += (f"Restored {key}, which had been merged with it." for key in result.get("restored", ()))
    lines += (f"Cut it from {key}." for key in result.get("shortened_notes", ()))
    for each in result.get("similar", ()):
        owner = f", of the agent {each['agent_name']}" if each["agent_name"] else ""
        lines.append(f"{style('Left:', fg='yellow')} {one_line(each['content'])} ({each['id']}{owner})")
    lines += (f"{style('Note:', fg='red')} {problem}" for problem in result.get("problems", ()))
    return "\n".join([*lines, style(result.get("caveat", ""), dim=True)])


def erased(result: ForgetResult) -> str:
    """Say what an erasure removed."""
    history, batches = (
        count(result["commits"], "history entry", "history entries"),
        count(result["cancelled"], "queued batch", "queued batches"),
    )
    notes = f", {count(result['notes'], 'note')}" if result.get("notes") else ""
    done = f"Erased {count(result['facts'], 'fact')}{notes} and {history}, and cancelled {batches}."
    return "\n".join([done, *(f"{style('Left:', fg='red')} {problem}" for problem in result.get("problems", ()))])


def flushed(result: FlushResult) -> str:
    """Return the receipts of a flush."""
    return receipts(result["receipts"]) or ("Nothing was queued." if result["ok"] else "")


def receipts(items: Sequence[Receipt]) -> str:
    """Return each receipt as a headline and its decisions."""
    several_users = len({receipt["user_id"] for receipt in items}) > 1
    lines = []
    for receipt in items:
        headline, colour = _HEADLINES.get(receipt["status"], (receipt["status"], None))
        headline = "would be stored" if receipt["dry_run"] and headline == "stored" else headline
        name = (f"{receipt['user_id']} " if several_users else "") + (receipt["thread_id"] or "conversation")
        extractor = _EXTRACTORS.get(receipt["extractor"], receipt["extractor"])
        tokens = f", {receipt['usage']['total_tokens']:,} tokens" if receipt["usage"]["total_tokens"] else ""
        by = "" if receipt["error"] and not tokens else f" (read by {extractor}{tokens})"
        lines.append(f"{style(one_line(name), bold=True)}: {style(headline, fg=colour)}{by}")
        lines += map(_decision, [*receipt["applied"], *receipt["rejected"]])
        lines += [f"  {receipt['error']}"] if receipt["error"] else []
    return "\n".join(lines)


def _decision(item: Decision) -> str:
    text = one_line(item["content"])
    if "reason" in item:
        what = "" if item["decision"] == "add" else f"{item['decision']}: "
        waits = f"; see {item['review_id']} in `qcdoc-mem review`" if "review_id" in item else ""
        why = style(f"({EXPLANATIONS[Reason(item['reason'])]}{waits})", dim=True)
        word = "held     " if item["reason"] == Reason.AWAITING_REVIEW else "rejected "
        return f"  {style(word, fg='yellow')} {what}{text} {why}"
    verb = "expired" if item.get("verdict") == "remove" else VERBS.get(item["decision"], item["decision"])
    return f"  {style(f'{verb:<9}', fg='red' if verb in ('removed', 'expired', 'evicted') else 'green')} {text}"


def status(result: StatusResult) -> str:
    """Return the status as a short table, then what needs attention."""
    limit = result["daily_token_limit"]
    days = {day: _used(used) for day, used in islice(result["usage_by_day"].items(), _DAYS_SHOWN)}
    days.pop(str(datetime.now(UTC).date()), None)
    rows = {
        "Store": " at ".join(filter(None, (result["backend"], result["database"] or result["storage_path"])))
        + ", read-only" * result["read_only"],
        "Config file": result["config_file"] or "none",
        "Extractor": _EXTRACTORS.get(result["extractor"], result["extractor"]),
        "Model": result["model"] or "none",
        "Prompts": f"version {result['prompt_version'] or 'unknown'}",
        "Search": f"by keywords and {result['embeddings']}" if result["embeddings"] else "by keywords",
        **({"Index": _indexed(result["index"], bool(result["embeddings"]))} if result["index"] else {}),
        "Queued": f"{count(result['pending'], 'batch', 'batches')}, of which {result['failed']} failed",
        "Used today": _used(result["usage"]) + ("" if limit is None else f", of a limit of {limit:,}"),
        **{f"  {day}": used for day, used in days.items()},
    }
    lines = [f"{style(f'{name:<12}', bold=True)} {value}" for name, value in rows.items()]
    held = list(map(_held, result["counts"][:_SCOPES_SHOWN]))
    if held and (len(result["counts"]) > _SCOPES_SHOWN or not result["counts_complete"]):
        held.append("and more; --user shows any one")
    lines += [
        f"{style('' if number else 'Holds', bold=True)}{'':<{13 if number else 8}}{text}"
        for number, text in enumerate(held)
    ]
    lines += [f"{style('Problem     ', fg='red')} {problem}" for problem in result["problems"]]
    return "\n".join(lines + ([f"\n{result['advice']}"] if result["advice"] else []))


def _held(counts: Counts) -> str:
    owner = one_line(clean_text(counts["user_id"])) + (
        f", agent {counts['agent_name']}" if counts["agent_name"] else ""
    )
    categories = ", ".join(f"{number:,} {name}" for name, number in counts["categories"].items())
    parts = [count(counts["facts"], "fact") + (f" ({categories})" if categories else "")]
    parts += [count(counts["turns"], "kept turn")] if counts["turns"] else []
    parts += [count(counts["notes"], "note")] if counts["notes"] else []
    parts += [f"{counts['review']:,} for review"] if counts["review"] else []
    return f"{owner}: {', '.join(parts)}"


def _indexed(index: IndexStatus, embeds: bool) -> str:
    embedded = f", {index['embedded']:,} embedded" if embeds else ""
    return f"{count(index['facts'], 'fact')}, {count(index['turns'], 'turn')}{embedded}, {index['bytes'] / 1e6:.1f} MB"


def _used(used: Usage) -> str:
    return f"{count(used['calls'], 'model call')}, {count(used['total_tokens'], 'token')}"


def gave_way(evicted: Sequence[Evicted]) -> list[str]:
    """Name the facts that a write pushed out."""
    return [f"Evicted to make room: {one_line(gone['content'])}" for gone in evicted]
