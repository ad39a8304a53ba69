"""Formats results as text for people. This is the part that several commands share."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime

from qcdoc_mem.console.terminal import style
from qcdoc_mem.results import DeleteResult, Evicted, FactResult, NoteResult, SearchHit
from qcdoc_mem.results.wording import describe_dates, describe_dispute
from qcdoc_mem.text.words import clean_text, one_line

ACTION_LABELS = {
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
"""The word that is printed for a decision in a receipt, or for an action in history."""
EXTRACTOR_LABELS = {"rules": "the built-in rules", "model": "the model"}


def bold(text: str) -> str:
    """Return text that a terminal shows in bold."""
    return style(text, bold=True)


def dim(text: str) -> str:
    """Return text that a terminal shows dimmed."""
    return style(text, dim=True)


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as `1 fact` or `2,000 facts`. The plural is the noun and `s` by default."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def format_date(iso_time: str) -> str:
    """Return the date part of an ISO time."""
    return iso_time[: len("YYYY-MM-DD")]


def format_local_time(iso_time: str) -> str:
    """Return an ISO time to the minute, in this machine's time zone."""
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M}"


def format_details(details: Iterable[str | None]) -> str:
    """Return a record's details on one dimmed, indented line. Those that are missing are left out."""
    return dim("  " + "  ".join(detail for detail in details if detail))


def format_action_label(label: str, colour: str) -> str:
    """Return a word such as `added` in colour, padded so that the text after it lines up."""
    return style(f"{label:<9}", fg=colour)


def format_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return the rows in aligned columns, under bold headings."""
    clean_rows = []
    for row in [headings, *rows]:
        clean_rows.append([one_line(clean_text(cell)) for cell in row])

    widths = [0] * len(headings)
    for row in clean_rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], len(cell))

    lines = []
    for row in clean_rows:
        padded_cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded_cells).rstrip())
    lines[0] = bold(lines[0])
    return "\n".join(lines)


def format_fact(fact: FactResult, others: Iterable[FactResult | SearchHit] = (), held_on: date | None = None) -> str:
    """Return a fact's text, with its details below it. The other arguments are those of `describe_dates`."""
    details = [fact["id"], fact["category"], f"{fact['confidence']:.2f}", format_date(fact["created_at"])]
    if fact["confirmations"]:
        details.append(f"confirmed {format_count(fact['confirmations'], 'time')}")
    if subject := fact.get("subject"):
        details.append(f"about {subject}")
    headline = fact["content"]
    if dates := describe_dates(fact, others, held_on):
        headline += f" ({dates})"
    lines = [headline, format_details(details)]
    if fact["avoid"]:
        lines.append(dim(f"  avoid: {one_line(fact['avoid'])}"))
    if fact["quote"] and fact["quote"].lower() not in fact["content"].lower():
        lines.append(dim(f'  said: "{one_line(fact["quote"])}"'))
    if dispute := describe_dispute(fact):
        lines.append(style(f"  {dispute}", fg="yellow"))
    return "\n".join(lines)


def format_note(note: NoteResult) -> str:
    """Return a note's title, details and whole text."""
    title = bold(f"# {note['title']}")
    return f"{title}\n{format_note_details(note)}\n\n{note['content']}"


def format_note_details(note: NoteResult) -> str:
    """Return a note's id, project, type, time, author and tags, on one dimmed line."""
    details = [note["id"], note["project"], note["type"], format_local_time(note["updated_at"]), note["author"]]
    for tag in note["tags"]:
        details.append(f"#{tag}")
    return dim("  ".join(detail for detail in details if detail))


def format_evictions(evicted: Sequence[Evicted]) -> list[str]:
    """Return a line for each fact that was removed to make room for a new one."""
    return [f"Evicted to make room: {one_line(fact['content'])}" for fact in evicted]


def format_deletion(result: DeleteResult) -> str:
    """Say how to undo a deletion, or what an erasure did and what it could not do."""
    if result["commit_id"]:
        return f"Deleted {result['id']}. To bring it back: qcdoc-mem undo {result['commit_id']}"

    erased_ids = result.get("erased") or [result["id"]]
    lines = [f"Erased {', '.join(erased_ids)}."]
    for fact_id in result.get("restored", ()):
        lines.append(f"Restored {fact_id}, which had been merged with it.")
    for note_id in result.get("shortened_notes", ()):
        lines.append(f"Removed its text from {note_id}.")
    for record in result.get("similar", ()):
        name = record["id"]
        if record["agent_name"]:
            name += f", of the agent {record['agent_name']}"
        lines.append(f"{style('Similar, and not erased:', fg='yellow')} {one_line(record['content'])} ({name})")
    for problem in result.get("problems", ()):
        lines.append(f"{style('Note:', fg='red')} {problem}")
    lines.append(dim(result.get("caveat", "")))
    return "\n".join(lines)
