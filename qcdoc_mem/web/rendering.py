"""Loads the templates, and has the filters that they use for Markdown, times and long texts.

Stored text is always escaped, so it can never add HTML to a page.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from rapidfuzz.distance import Postfix, Prefix

from qcdoc_mem.models.reasons import EXPLANATIONS
from qcdoc_mem.presenting import is_dispute
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import shorten
from qcdoc_mem.web import labels

_HEADING_LEVEL_OFFSET = 2
"""A note's own headings go below the page's title and the note's title."""
_MAX_HEADING_LEVEL = 6
_MAX_EXCERPT_CHARS = 600
_EXCERPT_MARGIN_CHARS = 100
_ALLOWED_LINK_PREFIXES = ("http://", "https://", "mailto:")


class _MarkdownParser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library chose the name.
        """Allow only web and mail links; any other stays as text. A relative link would lead into these pages."""
        return url.lower().startswith(_ALLOWED_LINK_PREFIXES)


@cache
def templates() -> Environment:
    """Return the Jinja environment, which escapes every value."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "markdown": render_markdown,
        "local_time": _format_local_time,
        "differing_part": _excerpt_differing_part,
        "thousands": "{:,}".format,
    }
    environment.tests["dispute"] = is_dispute
    environment.globals |= {"labels": labels, "explanations": EXPLANATIONS}
    return environment


def render_markdown(text: str) -> Markup:
    """Render a note. HTML in it is shown as text, and an image becomes a link, so the browser fetches nothing."""
    parser = _markdown_parser()
    tokens = parser.parse(text)
    _adapt_to_page(tokens)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


@cache
def _markdown_parser() -> MarkdownIt:
    return _MarkdownParser("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def _adapt_to_page(tokens: Sequence[Token]) -> None:
    """Lower the headings, stop links from sending a referrer, and turn the alignment of table cells into a class."""
    for token in tokens:
        attributes: dict[str, Any] = token.attrs
        if token.type in ("heading_open", "heading_close"):
            level = int(token.tag.removeprefix("h")) + _HEADING_LEVEL_OFFSET
            token.tag = f"h{min(level, _MAX_HEADING_LEVEL)}"
        elif token.type == "link_open":
            attributes["rel"] = "noreferrer nofollow"
        elif "style" in attributes:
            # The content security policy forbids inline styles, so `text-align:right` becomes the class `right`.
            attributes["class"] = attributes.pop("style").rpartition(":")[2]
        _adapt_to_page(token.children or ())


def _excerpt_differing_part(text: str, other: str) -> str:
    """Shorten a long text to the part in which it differs from another, with a little on either side."""
    if len(text) <= _MAX_EXCERPT_CHARS:
        return text
    difference_start = Prefix.similarity(text, other)
    difference_end = len(text) - Postfix.similarity(text, other)
    start = max(0, difference_start - _EXCERPT_MARGIN_CHARS)
    end = max(start + 2 * _EXCERPT_MARGIN_CHARS, difference_end + _EXCERPT_MARGIN_CHARS)
    excerpt = shorten(text[start:end], _MAX_EXCERPT_CHARS)
    if start > 0:
        excerpt = f"… {excerpt}"
    if end < len(text):
        excerpt = f"{excerpt} …"
    return excerpt


def _format_local_time(iso_time: str) -> str:
    """Return a time in this machine's time zone, which is also the reader's."""
    return f"{parse_time(iso_time).astimezone():%Y-%m-%d %H:%M}"
