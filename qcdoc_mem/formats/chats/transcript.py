"""Reading a typed transcript: `User: ...` and `Assistant: ...`, in plain text or Markdown.

Many lines look like labels, so the reader works in three steps. It finds every such line (`transcript_labels.py`),
chooses the ones that start messages, and refuses the file if that would lose a line or credit it to the wrong speaker.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from qcdoc_mem.formats.chats.raw import RawChat, RawMessage
from qcdoc_mem.formats.chats.transcript_labels import DATE_PATTERN, STANDARD_NAMES, TIME_PATTERN, Label, find_labels
from qcdoc_mem.parsing.json_text import FormatError

_USER_LABEL_ANYWHERE = re.compile(r"(?i)(?:\buser|\bhuman|用户)\W{0,3}[:：]")
_BLANK_OR_RULE = re.compile(r"\s*+(?:[-=*_]{3,}+)?\s*+")
_CHINESE_DATE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日\s*")
_SYSTEM_AND_TOOL_NAMES = ("system", "tool", "developer", "系统", "系統", "工具")
_NOT_A_SPEAKER = re.compile(
    r"(?:note|nb|ps|p\.s\.?|btw|fyi|edit|update|example|error|warning|tip|question|answer|context|goal|task|todo|summary"
    r"|subject|title|date|time|name|output|input|result|source|link|url|also|important|reason|background|problem|step"
    r"|details?|code|log|file|address|location|email|phone"
    r"|thanks|please note|注意?|备注|備註|例如|比如|问题|背景|补充|要求)s?"
)
_MAX_TITLE_LINES = 20
_TAB_WIDTH = 4
_LETTERS_PER_TYPO = 4
_HOW_TO_LABEL = "start each message with 'User:' or 'Assistant:'"


@dataclass(frozen=True, slots=True)
class _Ambiguity:
    """A line that would be lost, or credited to the wrong speaker."""

    line_index: int
    cause: str


def read_transcript(text: str) -> RawChat:
    """Return the one conversation in a transcript. Lines above the first speaker are its title. Raises FormatError."""
    lines = text.split("\n")
    line_offsets = [0]
    for line in lines:
        line_offsets.append(line_offsets[-1] + len(line) + 1)
    labels = list(find_labels(lines, line_offsets))
    speakers = _choose_speakers(labels, lines)
    ambiguity = _find_ambiguity(labels, speakers, lines)
    if ambiguity:
        raise FormatError(line_offsets[ambiguity.line_index], ambiguity.cause)

    ends = [speaker.line_index for speaker in speakers[1:]]
    ends.append(len(lines))
    chat = RawChat()
    for speaker, end in zip(speakers, ends, strict=True):
        message = _build_message(speaker, lines[speaker.line_index + 1 : end])
        chat.messages.append(RawMessage(line_offsets[speaker.line_index], message))
    return chat


# Choosing the labels that start messages


def _choose_speakers(labels: list[Label], lines: list[str]) -> list[Label]:
    """Return the labels that start messages, in order.

    The first `User` label sets the file's style. Labels written like it count, unlike `Model: X200` in a message.
    """
    role_labels = [label for label in labels if label.role]
    user_labels = [label for label in role_labels if label.role == "user"]
    if not user_labels:
        return []
    standard_user_labels = [label for label in user_labels if label.name in STANDARD_NAMES]
    example = standard_user_labels[0] if standard_user_labels else user_labels[0]

    # A name that comes only above the user's first message is part of the title, such as `Model: small`.
    names_in_use = set(STANDARD_NAMES)
    for label in role_labels:
        if label.line_index >= user_labels[0].line_index:
            names_in_use.add(label.name)

    speakers: list[Label] = []
    for role in ("user", "assistant"):
        candidates = [label for label in role_labels if label.role == role and label.name in names_in_use]
        candidates = _prefer_written_like(example, candidates)
        main_names = _find_main_names(candidates)
        for label in candidates:
            if label.name in main_names:
                speakers.append(label)
        other_labels = [label for label in candidates if label.name not in main_names]
        speakers += _find_renamed_speakers(other_labels, role_labels, role)
    speakers += _find_system_and_tool_speakers(labels, example, lines)
    return sorted(speakers, key=lambda label: label.line_index)


def _max_indent(example: Label) -> int:
    return len(example.indent.expandtabs(_TAB_WIDTH)) + 1


def _prefer_written_like(example: Label, labels: list[Label]) -> list[Label]:
    """Keep the labels in the example's style, and then those at its indentation. A test that none passes is dropped."""
    in_same_style = [label for label in labels if label.style == example.style]
    labels = in_same_style or labels
    max_indent = _max_indent(example)
    not_indented = [label for label in labels if len(label.indent.expandtabs(_TAB_WIDTH)) <= max_indent]
    return not_indented or labels


def _find_main_names(labels: list[Label]) -> set[str]:
    """Return the standard names among one role's labels. If there is none, return the commonest name."""
    counts = Counter(label.name for label in labels)
    standard_names = counts.keys() & STANDARD_NAMES
    return standard_names or {name for name, _ in counts.most_common(1)}


def _find_renamed_speakers(candidates: list[Label], role_labels: list[Label], role: str) -> list[Label]:
    """Return the labels that give a speaker another name, such as `AI` for `Assistant`, where it is their turn."""
    dialogue = [label for label in role_labels if label.role in ("user", "assistant")]
    role_before: dict[int, str | None] = {}
    role_after: dict[int, str | None] = {}
    for earlier, later in pairwise(dialogue):
        role_before[later.line_index] = earlier.role
        role_after[earlier.line_index] = later.role
    speakers = []
    for label in candidates:
        line_index = label.line_index
        if line_index in role_before and role not in (role_before[line_index], role_after.get(line_index)):
            speakers.append(label)
    return speakers


def _find_system_and_tool_speakers(labels: list[Label], example: Label, lines: list[str]) -> list[Label]:
    """Return the `System:` and `Tool:` labels, except where one is a field of a form, such as `System: Fedora`."""
    field_lines = {label.line_index for label in labels if label.role is None and label.text}
    max_indent = _max_indent(example)
    speakers = []
    for label in labels:
        if not label.role or label.name not in _SYSTEM_AND_TOOL_NAMES:
            continue
        if label.style != example.style or len(label.indent) > max_indent:
            continue
        line_above = lines[label.line_index - 1].rstrip() if label.line_index > example.line_index else ""
        is_beside_field = label.line_index - 1 in field_lines or label.line_index + 1 in field_lines
        is_in_form = line_above and (line_above.endswith((":", "：")) or is_beside_field)
        if not is_in_form:
            speakers.append(label)
    return speakers


# Refusing what is ambiguous


def _find_ambiguity(labels: list[Label], speakers: list[Label], lines: list[str]) -> _Ambiguity | None:
    known_names = {*STANDARD_NAMES, *_SYSTEM_AND_TOOL_NAMES}
    known_names.update(speaker.name for speaker in speakers)
    unknown_labels = []
    for label in labels:
        if label.name not in known_names and not _NOT_A_SPEAKER.fullmatch(label.name):
            unknown_labels.append(label)

    if not speakers:
        for label in unknown_labels:
            if label.has_colon and not label.role:
                return _Ambiguity(label.line_index, f"unknown speaker {label.written_name!r}; {_HOW_TO_LABEL}")
        return _Ambiguity(0, f"no user's message found; {_HOW_TO_LABEL}, or give a JSON list of messages")

    title_ambiguity = _find_message_in_title(speakers[0], lines)
    if title_ambiguity:
        return title_ambiguity
    missed = _find_missed_speaker(unknown_labels, speakers)
    if missed:
        fix = "write 'User:' or 'Assistant:' if it starts a message, or indent the line if it is part of one"
        return _Ambiguity(missed.line_index, f"unknown speaker {missed.written_name!r}; {fix}")
    return None


def _find_message_in_title(first_speaker: Label, lines: list[str]) -> _Ambiguity | None:
    """Check that what stands above the first speaker, and would be dropped, is only a title."""
    title_indexes = [index for index in range(first_speaker.line_index) if lines[index].strip()]
    if len(title_indexes) > _MAX_TITLE_LINES:
        cause = "the text before the first speaker is too long for a title"
        return _Ambiguity(title_indexes[0], f"{cause}; {_HOW_TO_LABEL}")
    if first_speaker.role != "user":
        for index in title_indexes:
            if _USER_LABEL_ANYWHERE.search(lines[index]):
                cause = "this line seems to be a message, but its label cannot be read"
                return _Ambiguity(index, f"{cause}; {_HOW_TO_LABEL}")
    return None


def _find_missed_speaker(unknown_labels: list[Label], speakers: list[Label]) -> Label | None:
    """Find an unknown label that probably starts a message: a typo such as `Usr:`, or a name such as `Bo:`."""
    max_indent = len(speakers[0].indent) + 1
    remaining: deque[Label] = deque()
    for label in unknown_labels:
        if label.style == speakers[0].style and len(label.indent) <= max_indent:
            remaining.append(label)
    name_counts = Counter(label.name for label in remaining)
    has_assistant = any(speaker.role == "assistant" for speaker in speakers)

    # Look at each stretch between two speakers, and at those above the first and below the last.
    for speaker, next_speaker in pairwise([None, *speakers, None]):
        labels_between = []
        while remaining and (next_speaker is None or remaining[0].line_index < next_speaker.line_index):
            labels_between.append(remaining.popleft())
        is_at_edge = speaker is None or next_speaker is None
        is_turn_missing = speaker is not None and next_speaker is not None and speaker.role == next_speaker.role
        if is_at_edge or is_turn_missing:
            for label in labels_between:
                if _is_misspelt_role(label.name):
                    return label
        if speaker and _is_one_persons_name(labels_between):
            label = labels_between[0]
            if not has_assistant:
                return label
            if is_turn_missing and (speaker.role == "user" or name_counts[label.name] > 1):
                return label
    return None


def _is_misspelt_role(name: str) -> bool:
    from rapidfuzz.distance import OSA

    if name.endswith("s") or name == "use":  # `Users:` and `Use:` are words, not typos.
        return False
    return any(OSA.distance(name, role) <= len(role) // _LETTERS_PER_TYPO for role in ("user", "human", "assistant"))


def _is_one_persons_name(labels: list[Label]) -> bool:
    """Tell whether the labels all have the same name, and it is capitalised as a person's would be."""
    if len({label.name for label in labels}) != 1:
        return False
    name = labels[0].written_name
    return not name.islower() and all(word[0].isupper() or not word.isascii() for word in name.split())


# Building the messages


def _build_message(speaker: Label, following_lines: list[str]) -> dict[str, Any]:
    message = {"role": speaker.role, "content": _join_content([speaker.text, *following_lines])}
    timestamp = speaker.timestamp
    aside = speaker.aside
    if aside and re.search(rf"{DATE_PATTERN}|{TIME_PATTERN}|\d{{4}}", aside):
        timestamp = timestamp or aside
    elif aside and speaker.role == "user" and aside.istitle():
        message["name"] = aside.strip()
    if timestamp and not re.fullmatch(TIME_PATTERN, timestamp.strip()):  # A time of day alone is no date.
        message["timestamp"] = _CHINESE_DATE.sub(r"\1-\2-\3 ", timestamp).strip()
    return message


def _join_content(lines: list[str]) -> str:
    """Join a message's lines, without a rule below it or the fence that closes the whole transcript."""
    while len(lines) > 1 and _BLANK_OR_RULE.fullmatch(lines[-1]):
        lines.pop()
    if lines[-1].strip() == "```" and sum(line.count("```") for line in lines) % 2 == 1:
        lines.pop()
    return "\n".join(line.rstrip() for line in lines).strip()
