"""Filling the prompt files for one batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.extraction.selection import SHOWN_CHARS, Shown
from qcdoc_mem.gates.decide import MAX_SUMMARY_CHARS
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Summary, Turn
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.prompts.template import fill_template
from qcdoc_mem.providers.model import ModelRequest
from qcdoc_mem.text.tags import escape_for_prompt
from qcdoc_mem.text.words import one_line, shorten

_NOTHING = "(none)"


@dataclass(frozen=True, slots=True)
class Prompt:
    """An extraction call, and the fact id behind each short name in it."""

    request: ModelRequest
    aliases: Mapping[str, str]


def build_prompt(
    turns: Sequence[Turn],
    summaries: Mapping[str, Summary],
    shown: Sequence[Shown],
    playbook: PromptSet,
    policy: Policy,
) -> Prompt:
    """The system message never varies. Stored text is guarded again, since a person may have typed a secret in it."""

    def stored(text: str, limit: int) -> str:
        return escape_for_prompt(shorten(one_line(policy.redact(text)), limit))

    aliases = {f"f{number}": item for number, item in enumerate(shown, 1)}
    ended_at = max(turn.at for turn in turns)
    facts = [
        f"{alias} [{_labels(item, ended_at)}] {stored(item.fact.content, SHOWN_CHARS)}"
        for alias, item in aliases.items()
    ]
    sections = [
        f"{name}: {stored(summaries[name].text, MAX_SUMMARY_CHARS)}" for name in SUMMARY_SECTIONS if name in summaries
    ]
    hints = [playbook.hints[signal] for signal in playbook.signal_detector.detect(turns)]
    if any(turn.repository is not None for turn in turns):
        hints.append(playbook.hints["repository"])
    values = {
        "summaries": "\n".join(sections) or _NOTHING,
        "facts": "\n".join(facts) or _NOTHING,
        "conversation": _conversation(turns),
        "hints": "\n".join(filter(None, hints)),
    }
    question = ModelRequest(
        playbook.system_prompt, fill_template(playbook.request_template, values).strip(), playbook.categories
    )
    return Prompt(question, {alias: item.fact.id for alias, item in aliases.items()})


def _labels(item: Shown, ended_at: datetime) -> str:
    labels = [escape_for_prompt(one_line(item.fact.category))[:40]]
    labels += [f"due, from {item.fact.as_of:%Y-%m-%d}"] if item.due else []
    labels += ["newer"] if item.fact.as_of > ended_at else []
    return ", ".join(labels + (["mergeable"] if item.mergeable else []))


def _conversation(turns: Sequence[Turn]) -> str:
    lines, day = [], None
    for turn in turns:
        if turn.at.date() != day:
            day = turn.at.date()
            lines.append(f"Date: {day:%A %Y-%m-%d}")
        name = turn.name and turn.role == "user" and turn.name.translate(str.maketrans("", "", '"<>'))
        speaker = f'{turn.role} name="{name}"' if name else turn.role
        lines.append(f"<message {speaker}>{escape_for_prompt(turn.text)}</message>")
    return "\n".join(lines)
