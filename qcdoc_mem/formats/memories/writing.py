"""Writing an export as JSON, JSON Lines or Markdown, one user at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from qcdoc_mem.clock import local_today
from qcdoc_mem.formats.memories.records import END, HEADER, LIST_NAMES, Row, to_records
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT, Fact, Note
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.text.words import one_line

_DATA_FENCE = "```jsonl qcdoc-mem"
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]|^[-+]|(?<=^\d)[.)]")
# JSON allows these inside a string, but some programs that read line by line would break the line there.
_UNICODE_LINE_BREAK = re.compile("[\x85\u2028\u2029]")

_Users = Iterable[tuple[str, UserData]]


def export_text(users: _Users, form: str) -> Iterator[str]:
    """Yield the text of an export in parts. `form` is `json`, `jsonl` or `markdown`."""
    writers = {"json": _write_json, "jsonl": _write_json_lines, "markdown": _write_markdown}
    return writers[form](users)


def _write_json(users: _Users) -> Iterator[str]:
    yield json.dumps(HEADER).removesuffix("}") + ', "users": ['
    separator = "\n"
    for user_id, user_data in users:
        lists: dict[str, list[Row]] = {name: [] for name in LIST_NAMES.values()}
        for kind, record in to_records(user_data):
            lists[LIST_NAMES[kind]].append(record)
        yield separator + json.dumps({"user_id": user_id, **lists}, ensure_ascii=False, indent=2)
        separator = ",\n"
    yield "\n]}\n"


def _write_json_lines(users: _Users) -> Iterator[str]:
    yield json.dumps(HEADER) + "\n"
    for user_id, user_data in users:
        for kind, record in to_records(user_data):
            line = json.dumps({"kind": kind, "user_id": user_id, **record}, ensure_ascii=False)
            yield _UNICODE_LINE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"
    yield json.dumps(END) + "\n"


def _write_markdown(users: _Users) -> Iterator[str]:
    """Write each user's memory for people to read, followed by the same as JSON Lines for `import`."""
    yield "# Memory\n"
    for user_id, user_data in users:
        yield f"\n## {_escape(user_id)}\n"
        for agent_name, agent_data in sorted(user_data.agents.items()):
            yield from _write_summaries_and_facts(agent_name, agent_data)
        notes = user_data.agents.get(NOTES_AGENT, AgentData()).notes
        for note in sorted(notes.values(), key=lambda note: (note.project, note.name)):
            yield from _write_note(note)
        yield f"\n### Data\n\n`qcdoc-mem import` reads this block, not the text above.\n\n{_DATA_FENCE}\n"
        yield from _write_json_lines([(user_id, user_data)])
        yield "```\n"


def _write_summaries_and_facts(agent_name: str, agent_data: AgentData) -> Iterator[str]:
    owner = "" if agent_name == DEFAULT_AGENT else f" of the agent {_escape(agent_name)}"
    if agent_data.summaries:
        yield f"\n### Summaries{owner}\n\n"
    for section, summary in agent_data.summaries.items():
        yield f"- **{section}:** {_escape(summary.text)}\n"
    current = []
    past = []
    answers = []
    today = local_today()
    for fact in sorted(agent_data.facts.values(), key=lambda fact: (fact.category, fact.created_at, fact.id)):
        if fact.is_answer:
            answers.append(fact)
        elif fact.is_past(today):
            past.append(fact)
        else:
            current.append(fact)
    yield from _write_facts(f"Facts{owner}", current)
    yield from _write_facts(f"Past facts{owner}, no longer true", past, label="No longer true: ")
    yield from _write_facts(f"Answers{owner}", answers, label="The assistant said: ")


def _write_facts(heading: str, facts: Sequence[Fact], label: str = "") -> Iterator[str]:
    """Write a list of facts. The `label` starts each line, so that a line is not misleading without its heading."""
    if facts:
        yield f"\n### {heading}\n\n"
    for fact in facts:
        yield f"- {label}{_escape(fact.content)} ({', '.join(_describe_fact(fact))})\n"
        if fact.quote:
            yield f"  - Said: {_escape(fact.quote)}\n"
        if fact.disputed_at:
            words = _escape(fact.shown_disputed_quote) or "words that cannot be shown"
            yield f"  - Possibly outdated by what was said on {fact.disputed_at.date()}: {words}\n"


def _describe_fact(fact: Fact) -> list[str]:
    details = [_escape(fact.category), str(fact.created_at.date())]
    if fact.subject:
        details.append(f"about {_escape(fact.subject)}")
    if fact.speaker:
        details.append(f"said by {_escape(fact.speaker)}")
    if fact.is_plan:
        details.append(f"planned for {fact.valid_from}")
    elif fact.is_dated_event and not fact.valid_until:
        details.append(f"happened {fact.valid_from}")
    elif fact.valid_from:
        details.append(f"from {fact.valid_from}")
    if fact.valid_until:
        details.append(f"until {fact.valid_until}")
    return details


def _write_note(note: Note) -> Iterator[str]:
    heading = ": ".join(part for part in (note.project, note.title) if part)
    yield f"\n### {_escape(heading)}\n\n"
    for line in note.content.splitlines():
        yield f"    {line}\n"


def _escape(text: str) -> str:
    """Return text on one line, with a backslash before everything that Markdown would read as markup."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
