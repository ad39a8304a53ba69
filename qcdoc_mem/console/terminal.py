"""Keeping users' text from driving the terminal.

While a command runs, everything that it writes to standard output and standard error passes one filter, which shows
each control character as a visible escape such as `\\u001b`. JSON reads that escape as the character itself, so JSON
output keeps its exact values. The only sequences that pass are the colours that `style` made.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

import click

_SEQUENCE_START = "\x1b["
# Stored text cannot contain this random parameter, and the filter removes it, so it is never printed.
_OWN_SEQUENCE_START = f"{_SEQUENCE_START}{int.from_bytes(os.urandom(16))};"
_CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e]")
"""Every control character except tabs and line ends, and the two that override the direction of text."""


def style(text: str, *, fg: str | None = None, bold: bool | None = None, dim: bool | None = None) -> str:
    """Like `click.style`, but with sequences that the filter lets through."""
    start = click.style("", fg=fg, bold=bold, dim=dim, reset=False)
    return f"{start.replace(_SEQUENCE_START, _OWN_SEQUENCE_START)}{text}{_OWN_SEQUENCE_START}0m"


@contextmanager
def filtered_output() -> Iterator[None]:
    """Put the filter in front of standard output and standard error."""
    with redirect_stdout(_filtered(sys.stdout)), redirect_stderr(_filtered(sys.stderr)):
        yield


def unfiltered(stream: TextIO) -> TextIO:
    """Return the stream behind the filter, for a progress bar that shows nobody's text."""
    return stream.target if isinstance(stream, _FilteredStream) else stream


def exact_unless_terminal(stream: TextIO) -> TextIO:
    """Return the stream for a document that must reach a file or a pipe unchanged, such as an export."""
    return stream if stream.isatty() else unfiltered(stream)


def _filtered(stream: TextIO | None) -> TextIO | None:
    """A stream is None if the process was started with it closed."""
    return None if stream is None else cast(TextIO, _FilteredStream(stream))


class _FilteredStream:
    """A text stream that escapes control characters, and otherwise acts as its target."""

    encoding = "utf-8"  # Click would write past a stream whose encoding is ASCII.

    def __init__(self, target: TextIO) -> None:
        self.target = target

    def write(self, text: str) -> int:
        parts = [_CONTROL.sub(_escape, part) for part in text.split(_OWN_SEQUENCE_START)]
        self.target.write(_SEQUENCE_START.join(parts))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        if name == "buffer" and os.name == "nt" and self.target.isatty():
            raise AttributeError(name)  # Given a buffer, click would write straight to the Windows console.
        return getattr(self.target, name)


def _escape(control: re.Match[str]) -> str:
    return f"\\u{ord(control[0]):04x}"
