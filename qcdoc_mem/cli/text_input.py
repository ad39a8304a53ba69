"""Reads the text that a command takes as an argument, from a file or from standard input."""

import sys
from pathlib import Path

import click

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text

STANDARD_INPUT = "-"

file_option = click.option("--file", metavar="FILE", help="Read the text from this file; - is standard input.")


def read_text_input(text: str | None, file: str | None) -> str | None:
    """Return the TEXT argument or the contents of --file, or None if neither was given. Either one may be `-`."""
    if text is not None and file:
        raise click.UsageError("give either TEXT or --file")
    if text == STANDARD_INPUT:
        file = STANDARD_INPUT
    if file is None:
        return text
    try:
        if file == STANDARD_INPUT:
            return decode_text(sys.stdin.buffer.read())
        return decode_text(Path(file).read_bytes())
    except OSError as error:
        raise InvalidRequestError(f"cannot read {file}: {error.strerror}") from None
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{file}: {error}") from None
