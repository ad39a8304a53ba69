"""A typed transcript: `User: ...` and `Assistant: ...`, in plain text or Markdown."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from qcdoc_mem.formats.chats.raw import RawChat
from qcdoc_mem.formats.chats.speakers import role_of_label
from qcdoc_mem.parsing.json_text import FormatError
from qcdoc_mem.text.words import fold

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_LABEL = re.compile(
    r"(?P<indent>\s*+)(?:(?P<heading>#{1,6}) *+|(?P<bullet>[-*•>]|\d{1,4}[.)]) ++)?[*_]{0,2}+"
    rf"(?:[\[(【](?P<stamp>(?=[^\])】]*\d)[^\])】]{{4,60}})[\])】]"
    rf"|(?P<bare_stamp>{_DATE}(?:,?[ T]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?)?|{_CLOCK}))?"
    rf"[\s|–-]*+(?:[\U0001f300-\U0001faff][\u200d\ufe0f]?){{0,3}} ?(?P<open>[*_\[<【]{{0,3}}+)"
    r"(?P<name>[^\W\d_][\w.-]{0,24}?(?: [^\W\d_]{1,20}?)??)(?: said)?[*_\]>】]{0,3}+"
    r"(?:\s*+[(\[（](?P<aside>[^)\]）]{1,60})[)\]）][*_]{0,2}+)?"
    r"(?:[^\S\n]{0,4}(?P<colon>[:：])(?!//|:)(?:[*_]{1,2}(?=\s|$)|(?<=[:：])\*\*(?!.*\*\*))?\s*+|\s*+$|(?<=[\]>】])\s++)"
)
_LABEL_WITHIN = re.compile(r"(?i)(?:\buser|\bhuman|用户)\W{0,3}[:：]")
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_RULE = re.compile(r"\s*+(?:[-=*_]{3,}+)?\s*+")
_CHINESE_DATE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日\s*")
_USUAL_NAMES = ("user", "human", "用户", "用戶", "assistant", "助手")
_OTHER_USUAL_NAMES = ("system", "tool", "developer", "系统", "系統", "工具")
_NOT_SPEAKERS = re.compile(
    r"(?:note|nb|ps|p\.s\.?|btw|fyi|edit|update|example|error|warning|tip|question|answer|context|goal|task|todo|summary"
    r"|subject|title|date|time|name|output|input|result|source|link|url|also|important|reason|background|problem|step"
    r"|details?|code|log|file|address|location|email|phone"
    r"|thanks|please note|注意?|备注|備註|例如|比如|问题|背景|补充|要求)s?"
)
_LONGEST_TITLE_LINES = 20
_HOW_TO_LABEL = "start each message with 'User:' or 'Assistant:'"


@dataclass(frozen=True, slots=True)
class _Label:
    """A line that starts like a message. `role` is None for any other `Word:` line."""

    index: int
    name: str
    role: str | None
    style: str
    parts: re.Match[str]

    @property
    def text(self) -> str:
        return self.parts.string[self.parts.end() :]


def has_speaker(text: str) -> bool:
    """Tell whether any line starts a message beyond doubt, unlike `Model: small` in a title."""
    labels = (_label(index, line) for index, line in enumerate(text.split("\n")))
    return any(label and (label.role == "user" or label.name in _USUAL_NAMES) for label in labels)


def read_transcript(text: str) -> RawChat:
    """Return the one conversation in a transcript. Lines above the first label are its title. Raises FormatError."""
    lines = text.split("\n")
    offsets = [0]
    for line in lines:
        offsets.append(offsets[-1] + len(line) + 1)
    labels = list(_labels_outside_code(lines, offsets))
    speakers = _speakers(labels, lines)
    if doubt := _first_doubt(labels, speakers, lines):
        raise FormatError(offsets[doubt[0]], doubt[1])
    ends = [*(label.index for label in speakers[1:]), len(lines)]
    messages = (_message(label, lines[label.index + 1 : end]) for label, end in zip(speakers, ends, strict=True))
    return RawChat([(offsets[label.index], message) for label, message in zip(speakers, messages, strict=True)])


def _label(index: int, line: str) -> _Label | None:
    parts = _LABEL.match(line.lstrip("\ufeff"))
    if parts is None:
        return None
    name = fold(parts["name"])
    role = role_of_label(name) or ("assistant" if re.fullmatch(r"ai assistant|(chat)?gpt-?\d[\w.]*", name) else None)
    if role is None and not (parts["colon"] or parts["heading"]):
        return None
    style = "heading" if parts["heading"] or not parts["colon"] else "bullet" if parts["bullet"] else "inline"
    return _Label(index, name, role, style, parts)


def _labels_outside_code(lines: list[str], offsets: list[int]) -> Iterator[_Label]:
    fence, opened_at, hides_speaker, started = "", 0, False, False
    for index, line in enumerate(lines):
        label = _label(index, line)
        if fence:
            hides_speaker |= label is not None and label.name in _USUAL_NAMES
            fence = "" if line.rstrip().endswith(fence) else fence
            continue
        if label:
            started |= label.role == "user" or label.name in _USUAL_NAMES
            yield label
        # A fence above the first message wraps the whole transcript.
        if started and (opening := _FENCE.match(label.text if label else line)):
            fence, opened_at, hides_speaker = opening[1], index, False
    if fence and hides_speaker:
        cause = f"this code block is never closed, so the messages after it cannot be told from code; add {fence[:9]}"
        raise FormatError(offsets[opened_at], cause)


def _speakers(labels: list[_Label], lines: list[str]) -> list[_Label]:
    """Choose the labels that start messages: those written as the file's own are, unlike `Model: X200` in a message."""
    known = [label for label in labels if label.role]
    users = [label for label in known if label.role == "user"]
    if not users:
        return []
    first = next((label for label in users if label.name in _USUAL_NAMES), users[0])
    deepest = len(first.parts["indent"].expandtabs(4)) + 1
    chosen: list[_Label] = []
    for role in ("user", "assistant"):
        # Above the first user's message, a name that never comes again is part of the title: `Model: small`.
        below = {*_USUAL_NAMES, *(label.name for label in known if label.index >= users[0].index)}
        own = [label for label in known if label.role == role and label.name in below]
        own = [label for label in own if label.style == first.style] or own
        own = [label for label in own if len(label.parts["indent"].expandtabs(4)) <= deepest] or own
        counts = Counter(label.name for label in own)
        names = counts.keys() & _USUAL_NAMES or {name for name, _ in counts.most_common(1)}
        chosen += [label for label in own if label.name in names]
        chosen += _stand_ins([label for label in own if label.name not in names], known, role)
    fields = {label.index for label in labels if label.role is None and label.text}
    for label in known:
        if label.name in _OTHER_USUAL_NAMES and label.style == first.style and len(label.parts["indent"]) <= deepest:
            above = lines[label.index - 1].rstrip() if label.index > first.index else ""
            in_a_form = above and (above.endswith((":", "：")) or {label.index - 1, label.index + 1} & fields)
            if not in_a_form:
                chosen.append(label)
    return sorted(chosen, key=lambda label: label.index)


def _stand_ins(others: list[_Label], known: list[_Label], role: str) -> list[_Label]:
    """Return the labels that give a speaker another name, such as `AI` for `Assistant`, where that speaker is due."""
    talk = [label for label in known if label.role in ("user", "assistant")]
    before = {second.index: first.role for first, second in pairwise(talk)}
    after = {first.index: second.role for first, second in pairwise(talk)}
    return [
        label for label in others if label.index in before and role not in (before[label.index], after.get(label.index))
    ]


def _first_doubt(labels: list[_Label], speakers: list[_Label], lines: list[str]) -> tuple[int, str] | None:
    """Find a line that would be lost, or credited to the wrong speaker."""
    usual = {*_USUAL_NAMES, *_OTHER_USUAL_NAMES, *(label.name for label in speakers)}
    strangers = [label for label in labels if label.name not in usual and not _NOT_SPEAKERS.fullmatch(label.name)]
    if not speakers:
        if stranger := next((label for label in strangers if label.parts["colon"] and not label.role), None):
            return stranger.index, f"unknown speaker {stranger.parts['name']!r}; {_HOW_TO_LABEL}"
        return 0, f"no user's message found; {_HOW_TO_LABEL}, or give a JSON list of messages"
    title = [index for index in range(speakers[0].index) if lines[index].strip()]
    if len(title) > _LONGEST_TITLE_LINES:
        return title[0], f"the text before the first speaker is too long for a title; {_HOW_TO_LABEL}"
    lost = [index for index in title if _LABEL_WITHIN.search(lines[index])]
    if lost and speakers[0].role != "user":
        return lost[0], f"this line seems to be a message, but its label cannot be read; {_HOW_TO_LABEL}"
    if stranger := _missed_speaker([label for label in strangers if label.style == speakers[0].style], speakers):
        fix = "write 'User:' or 'Assistant:' if it starts a message, or indent the line if it is part of one"
        return stranger.index, f"unknown speaker {stranger.parts['name']!r}; {fix}"
    return None


def _missed_speaker(strangers: list[_Label], speakers: list[_Label]) -> _Label | None:
    """Find an unknown label that stands alone where the other speaker's turn is missing."""
    from rapidfuzz.distance import OSA

    indent = len(speakers[0].parts["indent"]) + 1
    waiting = [label for label in reversed(strangers) if len(label.parts["indent"]) <= indent]
    counts = Counter(label.name for label in waiting)
    one_sided = all(label.role != "assistant" for label in speakers)
    for speaker, following in pairwise([None, *speakers, None]):
        inside = []
        while waiting and (following is None or waiting[-1].index < following.index):
            inside.append(waiting.pop())
        turn_missing = speaker is not None and following is not None and speaker.role == following.role
        for label in inside:
            misspelt = any(OSA.distance(label.name, name) <= len(name) // 4 for name in ("user", "human", "assistant"))
            if (
                misspelt
                and not label.name.endswith("s")
                and label.name != "use"
                and (turn_missing or not (speaker and following))
            ):
                return label
        if speaker and len({label.name for label in inside}) == 1 and not inside[0].parts["name"].islower():
            label = inside[0]
            is_name = all(word[0].isupper() or not word.isascii() for word in label.parts["name"].split())
            if is_name and (one_sided or (turn_missing and (speaker.role == "user" or counts[label.name] > 1))):
                return label
    return None


def _message(label: _Label, lines: list[str]) -> dict[str, Any]:
    lines = [label.text, *lines]
    while len(lines) > 1 and _RULE.fullmatch(lines[-1]):
        lines.pop()
    if lines[-1].strip() == "```" and sum(line.count("```") for line in lines) % 2:
        lines.pop()
    message = {"role": label.role, "content": "\n".join(line.rstrip() for line in lines).strip()}
    stamp, aside = label.parts["stamp"] or label.parts["bare_stamp"], label.parts["aside"]
    if aside and re.search(rf"{_DATE}|{_CLOCK}|\d{{4}}", aside):
        stamp = stamp or aside
    elif aside and label.role == "user" and aside.istitle():
        message["name"] = aside.strip()
    if stamp and not re.fullmatch(_CLOCK, stamp.strip()):  # A time of day alone dates nothing.
        message["timestamp"] = _CHINESE_DATE.sub(r"\1-\2-\3 ", stamp).strip()
    return message
