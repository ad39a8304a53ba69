"""Stops stored text from sending control sequences to the terminal.

While a command runs, everything that it writes to standard output and standard error passes through one filter, which
shows each control character as a visible escape such as `\\u001b`. JSON reads that escape as the character itself, so
JSON output keeps its exact values. The only sequences that pass through are the colours made by `style`.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

import click

_SEQUENCE_START = "\x1b["
_TRUSTED_SEQUENCE_START = f"{_SEQUENCE_START}{int.from_bytes(os.urandom(16))};"
"""Marks the sequences made by `style`. Stored text cannot guess the random number, and the filter never prints it."""
_CONTROL_CHARACTER = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e]")
"""Every control character except tabs and line ends, and also the two that override the direction of text."""


def style(text: str, *, fg: str | None = None, bold: bool | None = None, dim: bool | None = None) -> str:
    """Colour text as `click.style` does, but with sequences that the filter lets through."""
    start = click.style("", fg=fg, bold=bold, dim=dim, reset=False)
    trusted_start = start.replace(_SEQUENCE_START, _TRUSTED_SEQUENCE_START)
    trusted_reset = f"{_TRUSTED_SEQUENCE_START}0m"
    return f"{trusted_start}{text}{trusted_reset}"


@contextmanager
def filtered_output() -> Iterator[None]:
    """Send standard output and standard error through the filter."""
    with redirect_stdout(_add_filter(sys.stdout)), redirect_stderr(_add_filter(sys.stderr)):
        yield


def without_filter(stream: TextIO) -> TextIO:
    """Return the stream behind the filter. Use it only for output with no stored text, such as a progress bar."""
    if isinstance(stream, _FilteredStream):
        return stream.target
    return stream


def without_filter_unless_terminal(stream: TextIO) -> TextIO:
    """Return the stream for a document that must reach a file or a pipe unchanged, such as an export."""
    if stream.isatty():
        return stream
    return without_filter(stream)


def _add_filter(stream: TextIO | None) -> TextIO | None:
    if stream is None:  # The process was started with this stream closed.
        return None
    return cast(TextIO, _FilteredStream(stream))


class _FilteredStream:
    """A text stream that escapes control characters, and otherwise behaves like its target."""

    encoding = "utf-8"  # If this were ASCII, click would bypass the stream and write to its buffer.

    def __init__(self, target: TextIO) -> None:
        self.target = target

    def write(self, text: str) -> int:
        parts = [_CONTROL_CHARACTER.sub(_escape, part) for part in text.split(_TRUSTED_SEQUENCE_START)]
        self.target.write(_SEQUENCE_START.join(parts))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        if name == "buffer" and os.name == "nt" and self.target.isatty():
            raise AttributeError(name)  # If there were a buffer, click would write straight to the Windows console.
        return getattr(self.target, name)


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
