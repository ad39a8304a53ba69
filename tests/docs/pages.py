"""Reading the manual."""

import re

import pytest

from tests.support.common import PROJECT

PAGES = [*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/*.md")), PROJECT / "prompts/cases/README.md"]
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def text_of(name):
    return (PROJECT / name).read_text("utf-8")


def blocks(page, language=None):
    return [code if language else kind for kind, code in _FENCE.findall(text_of(page)) if language in (None, kind)]


def prose(page):
    return _FENCE.sub("", text_of(page))


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(PROJECT)))


def table(page, heading):
    """Return the cells of the table whose first column has this heading."""
    rows = re.search(rf"(?m)^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", text_of(page))[1]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows.splitlines()]


def names_in(cell):
    return re.findall(r"`([^`]+)`", cell)
