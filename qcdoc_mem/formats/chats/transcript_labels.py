"""Finding the lines of a transcript that start like a message, such as `User:`, `## Assistant` or `[10:32] Me:`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qcdoc_mem.formats.chats.speakers import role_of_label
from qcdoc_mem.parsing.json_text import FormatError
from qcdoc_mem.text.words import fold

TIME_PATTERN = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
DATE_PATTERN = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
STANDARD_NAMES = ("user", "human", "用户", "用戶", "assistant", "助手")
"""The names that always mean a speaker. Others, such as `Model` or `Client`, may be ordinary words in a message."""

_LABEL = re.compile(
    # Indentation, then a heading's hashes or a bullet, then the start of bold or italic type.
    r"(?P<indent>\s*+)(?:(?P<heading>#{1,6}) *+|(?P<bullet>[-*•>]|\d{1,4}[.)]) ++)?[*_]{0,2}+"
    # A timestamp, with or without brackets: `[2026-03-14 10:00]` or `10:00`.
    rf"(?:[\[(【](?P<stamp>(?=[^\])】]*\d)[^\])】]{{4,60}})[\])】]"
    rf"|(?P<bare_stamp>{DATE_PATTERN}(?:,?[ T]{TIME_PATTERN}(?:Z|[+-]\d\d:?\d\d)?)?|{TIME_PATTERN}))?"
    # A dash, up to three emoji, and the markup that opens the name.
    rf"[\s|–-]*+(?:[\U0001f300-\U0001faff][\u200d\ufe0f]?){{0,3}} ?(?P<open>[*_\[<【]{{0,3}}+)"
    # A name of one or two words, perhaps followed by "said", and the markup that closes it.
    r"(?P<name>[^\W\d_][\w.-]{0,24}?(?: [^\W\d_]{1,20}?)??)(?: said)?[*_\]>】]{0,3}+"
    # A remark in brackets: `User (Ana)` or `User (2026-03-14)`.
    r"(?:\s*+[(\[（](?P<aside>[^)\]）]{1,60})[)\]）][*_]{0,2}+)?"
    # A colon that is not part of `://` or `::`. Without one, the line must end here, or the name be in brackets.
    r"(?:[^\S\n]{0,4}(?P<colon>[:：])(?!//|:)(?:[*_]{1,2}(?=\s|$)|(?<=[:：])\*\*(?!.*\*\*))?\s*+|\s*+$|(?<=[\]>】])\s++)"
)
_MODEL_NAME = re.compile(r"ai assistant|(chat)?gpt-?\d[\w.]*")
_CODE_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")

_Style = Literal["heading", "bullet", "inline"]


@dataclass(frozen=True, slots=True)
class Label:
    """A line that starts like a message."""

    line_index: int
    name: str
    """The name, folded to lower case."""
    written_name: str
    role: str | None
    """The role that the name stands for. It is None for any other line of the form `Word:`."""
    style: _Style
    indent: str
    has_colon: bool
    timestamp: str | None
    aside: str | None
    """What stands in brackets after the name."""
    text: str
    """The rest of the line."""

    @property
    def is_surely_speaker(self) -> bool:
        """Whether the line starts a message beyond doubt, unlike `Model: small` in a title."""
        return self.role == "user" or self.name in STANDARD_NAMES


def has_speaker(text: str) -> bool:
    """Tell whether any line of a text starts a message beyond doubt."""
    for line_index, line in enumerate(text.split("\n")):
        label = _parse_label(line_index, line)
        if label and label.is_surely_speaker:
            return True
    return False


def find_labels(lines: list[str], line_offsets: list[int]) -> Iterator[Label]:
    """Yield the labels that are outside code blocks. Raises FormatError if an unclosed block hides a speaker."""
    open_fence = ""
    fence_line_index = 0
    fence_hides_speaker = False
    has_started = False
    for line_index, line in enumerate(lines):
        label = _parse_label(line_index, line)
        if open_fence:
            if label and label.name in STANDARD_NAMES:
                fence_hides_speaker = True
            if line.rstrip().endswith(open_fence):
                open_fence = ""
            continue
        if label:
            has_started = has_started or label.is_surely_speaker
            yield label
        if not has_started:
            continue  # A fence above the first message wraps the whole transcript.
        fence = _CODE_FENCE.match(label.text if label else line)
        if fence:
            open_fence = fence[1]
            fence_line_index = line_index
            fence_hides_speaker = False
    if open_fence and fence_hides_speaker:
        cause = "this code block is never closed, so the messages after it cannot be told from code"
        raise FormatError(line_offsets[fence_line_index], f"{cause}; add {open_fence[:9]}")


def _parse_label(line_index: int, line: str) -> Label | None:
    line = line.lstrip("\ufeff")
    match = _LABEL.match(line)
    if match is None:
        return None
    name = fold(match["name"])
    role = role_of_label(name)
    if role is None and _MODEL_NAME.fullmatch(name):
        role = "assistant"
    if role is None and not match["colon"] and not match["heading"]:
        return None
    return Label(
        line_index=line_index,
        name=name,
        written_name=match["name"],
        role=role,
        style=_read_style(match),
        indent=match["indent"],
        has_colon=bool(match["colon"]),
        timestamp=match["stamp"] or match["bare_stamp"],
        aside=match["aside"],
        text=line[match.end() :],
    )


def _read_style(match: re.Match[str]) -> _Style:
    if match["heading"] or not match["colon"]:
        return "heading"
    return "bullet" if match["bullet"] else "inline"
