"""Helpers that read the pages of the manual."""

import re

import pytest

from tests.support.common import PROJECT

PAGES = [*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/*.md")), PROJECT / "prompts/cases/README.md"]
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def text_of(name):
    """Return the text of a file, given by its path from the root of the repository."""
    return (PROJECT / name).read_text("utf-8")


def blocks(page, language):
    """Return the code of a page's fenced blocks in one language."""
    return [code for block_language, code in _FENCE.findall(text_of(page)) if block_language == language]


def block_languages(page):
    """Return the languages of a page's fenced blocks."""
    return {language for language, _ in _FENCE.findall(text_of(page))}


def prose(page):
    """Return a page without its fenced blocks."""
    return _FENCE.sub("", text_of(page))


def pages_with(language):
    """Return a decorator that runs a test for each page with a block in this language."""
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(PROJECT)))


def table(page, heading):
    """Return the rows, each a list of cells, of the table whose first column has this heading."""
    rows = re.search(rf"(?m)^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", text_of(page))[1]
    cells_by_row = []
    for row in rows.splitlines():
        cells = re.split(r"(?<!\\)\|", row)[1:-1]  # An escaped pipe is part of its cell.
        cells_by_row.append([cell.strip() for cell in cells])
    return cells_by_row


def names_in(cell):
    """Return everything that is in backticks."""
    return re.findall(r"`([^`]+)`", cell)
