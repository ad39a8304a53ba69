"""Writing an export, one user at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter

from qcdoc_mem.formats.memories.records import END, HEADER, LISTS, Row, records_of
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT, Fact
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.text.words import one_line

_FENCE = "```jsonl qcdoc-mem"
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]|^[-+]|(?<=^\d)[.)]")
_Users = Iterable[tuple[str, UserData]]


def export_text(users: _Users, form: str) -> Iterator[str]:
    """Yield the export in pieces."""
    return {"json": _json, "jsonl": _json_lines, "markdown": _markdown}[form](users)


def _json(users: _Users) -> Iterator[str]:
    yield json.dumps(HEADER).removesuffix("}") + ', "users": ['
    for number, (user_id, dossier) in enumerate(users):
        lists: dict[str, list[Row]] = {name: [] for name in LISTS.values()}
        for kind, record in records_of(dossier):
            lists[LISTS[kind]].append(record)
        yield (",\n" if number else "\n") + json.dumps({"user_id": user_id, **lists}, ensure_ascii=False, indent=2)
    yield "\n]}\n"


def _json_lines(users: _Users) -> Iterator[str]:
    yield json.dumps(HEADER) + "\n"
    for user_id, dossier in users:
        for kind, record in records_of(dossier):
            line = json.dumps({"kind": kind, "user_id": user_id, **record}, ensure_ascii=False)
            yield re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"
    yield json.dumps(END) + "\n"


def _markdown(users: _Users) -> Iterator[str]:
    yield "# Memory\n"
    for user_id, dossier in users:
        yield f"\n## {_text(user_id)}\n"
        for name, share in sorted(dossier.agents.items()):
            owner = "" if name == DEFAULT_AGENT else f" of the agent {_text(name)}"
            if share.summaries:
                yield f"\n### Summaries{owner}\n\n"
            for section, summary in share.summaries.items():
                yield f"- **{section}:** {_text(summary.text)}\n"
            yield f"\n### Facts{owner}\n\n" if share.facts else ""
            yield from map(
                _fact, sorted(share.facts.values(), key=lambda fact: (fact.category, fact.created_at, fact.id))
            )
        for note in sorted(
            dossier.agents.get(NOTES_AGENT, AgentData()).notes.values(), key=attrgetter("project", "name")
        ):
            yield f"\n### {_text(': '.join(filter(None, (note.project, note.title))))}\n\n"
            yield from (f"    {line}\n" for line in note.content.splitlines())
        yield f"\n### Data\n\n`qcdoc-mem import` reads this block, not the text above.\n\n{_FENCE}\n"
        yield from _json_lines([(user_id, dossier)])
        yield "```\n"


def _fact(fact: Fact) -> str:
    said = f"  - Said: {_text(fact.quote)}\n" if fact.quote else ""
    return f"- {_text(fact.content)} ({_text(fact.category)}, {fact.created_at:%Y-%m-%d})\n{said}"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
