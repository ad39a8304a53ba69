"""The templates, and how stored text, Markdown and times become HTML. Stored text never becomes markup."""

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
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import shorten
from qcdoc_mem.web import labels

_BELOW_THE_TITLE, _SHOWN_CHARS, _AROUND_CHARS = 2, 600, 100
_LINKED = ("http://", "https://", "mailto:")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library's name.
        """Any other link stays text. A relative one would lead into these pages."""
        return url.lower().startswith(_LINKED)


@cache
def templates() -> Environment:
    """Return the environment, which escapes every value."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "markdown": markdown,
        "moment": moment,
        "apart_from": apart_from,
        "thousands": "{:,}".format,
    }
    environment.globals |= {"labels": labels, "explanations": EXPLANATIONS}
    return environment


def markdown(text: str) -> Markup:
    """Render a note. HTML in it is shown as text, and an image is only a link, so nothing is fetched."""
    parser = _parser()
    tokens = parser.parse(text)
    _tame(tokens)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def apart_from(text: str, other: str) -> str:
    """Shorten a long text to the part in which it differs from another, with a little on either side."""
    if len(text) <= _SHOWN_CHARS:
        return text
    start = max(0, Prefix.similarity(text, other) - _AROUND_CHARS)
    end = max(start + 2 * _AROUND_CHARS, len(text) - Postfix.similarity(text, other) + _AROUND_CHARS)
    return "… " * bool(start) + shorten(text[start:end], _SHOWN_CHARS) + " …" * (end < len(text))


def moment(at: str) -> str:
    """Return a time as this machine's clock showed it, which is also the reader's."""
    return f"{parse_time(at).astimezone():%Y-%m-%d %H:%M}"


@cache
def _parser() -> MarkdownIt:
    return _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def _tame(tokens: Sequence[Token]) -> None:
    for token in tokens:
        attributes: dict[str, Any] = token.attrs
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + _BELOW_THE_TITLE)}"
        elif token.type == "link_open":
            attributes["rel"] = "noreferrer nofollow"
        elif alignment := attributes.pop("style", None):  # The content security policy forbids a style.
            attributes["class"] = alignment.rpartition(":")[2]
        _tame(token.children or ())
