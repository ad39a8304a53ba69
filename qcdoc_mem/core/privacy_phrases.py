"""Finding, in one message, the requests that limit what may be remembered."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from string import Template
from typing import Any

from qcdoc_mem.core.text import fold, sentences

_TAG = re.compile(r"(?i)<(/?)private(?:\s[^<>]{0,200})?>")
_QUOTATION = re.compile(r'(?<=\S )"[^"\n]{1,200}"|`[^`\n]{1,200}`')
_CLAUSE_END = re.compile(r"[,:;.!?。]|\s[-–]\s|—|\s(?:but|because|since)\s|$")


@dataclass(frozen=True, slots=True)
class PrivacyRequest:
    """A user's request that their message is not remembered, and what else the request covers."""

    previous_message: bool = False
    next_message: bool = False
    rest_of_chat: bool = False
    whole_chat: bool = False
    statement: str = ""
    """What the request itself states: "i have asthma" in "Don't remember that I have asthma"."""
    topic: str = ""
    """What it names without stating it: "my health" in "Don't keep anything about my health"."""
    topic_request: str = ""
    """The words that ask for that topic to be removed, which an extractor has to read."""
    remainder: str = ""
    """The message without the words of the request."""


class PrivacyPhrases:
    """The patterns of `prompts/patterns/privacy`, compiled."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        # Without a cue of its own, a language has to be matched in full against every message.
        self._cue = _compile(patterns, "cue") if all("cue" in each for each in patterns.values()) else re.compile("")
        self._private = _compile(patterns, "private", "statement", "topic")
        self._statement = _compile(patterns, "statement")
        self._topic = _compile(patterns, "topic")
        self._previous_message = _compile(patterns, "previous_message")
        self._next_message = _compile(patterns, "next_message")
        self._rest_of_chat = _compile(patterns, "rest_of_chat")
        self._whole_chat = _compile(patterns, "whole_chat")
        self._resume = _compile(patterns, "resume")
        self._forget = _compile(patterns, "forget")
        self._withdraw = _compile(patterns, "withdraw")
        self._withdraw_named = _compile(patterns, "withdraw_named")

    def request_in(self, text: str) -> PrivacyRequest | None:
        """Return what a message asks not to be remembered, or None if it asks nothing of the kind."""
        if not self._cue.search(fold(text)):
            return None
        requests = []
        remainder = []
        statement = topic = topic_request = ""
        for sentence in sentences(text):
            plain = _plain(sentence)
            found = list(self._private.finditer(plain)) if self._cue.search(plain) else []
            remainder.append(self._private.sub(" ", plain) if found else plain)
            if not found:
                continue
            requests.append(plain[: _clause_end(plain, found[-1].end())])
            if named := self._statement.search(plain):
                statement = plain[named.end() : _clause_end(plain, named.end())]
            elif named := self._topic.search(plain):
                end = _clause_end(plain, named.end())
                topic = plain[named.end() : end]
                topic_request = _original(sentence, plain, named.start(), end)
        if not requests:
            return None
        asked = "\n".join(requests)
        whole_chat = self._whole_chat.search(asked) is not None
        rest_of_chat = whole_chat or self._rest_of_chat.search(asked) is not None
        if rest_of_chat:
            return PrivacyRequest(rest_of_chat=True, whole_chat=whole_chat, remainder=" ".join(remainder))
        message = " ".join(_plain(text).split())
        next_message = self._next_message.search(message) is not None
        previous_message = not (next_message or statement or topic) and bool(self._previous_message.search(message))
        return PrivacyRequest(
            previous_message=previous_message,
            next_message=next_message,
            statement=statement,
            topic=topic,
            topic_request=topic_request,
            remainder=" ".join(remainder),
        )

    def after_resuming(self, text: str) -> str | None:
        """Return a message from the sentence in which it goes back on the record, or None if it does not."""
        for sentence in sentences(text):
            if self._resume.search(_plain(sentence)):
                return text[text.index(sentence) :]
        return None

    def asks_to_forget(self, sentence: str) -> bool:
        """Tell whether a sentence asks for something that is stored to be removed."""
        plain = _plain(sentence)
        return bool(self._cue.search(plain) and self._forget.search(plain))

    def withdraws(self, sentence: str) -> bool:
        """Tell whether a sentence takes back the request before it, as "No, keep it" does."""
        return self._withdraw.search(_plain(sentence)) is not None

    def wants_kept(self, sentence: str) -> str:
        """Return what a change of mind names: "the allergy" in "Actually, keep the allergy". It may be empty."""
        plain = _plain(sentence)
        found = self._withdraw_named.search(plain)
        return plain[found.end() : _clause_end(plain, found.end())] if found else ""


def split_private_blocks(text: str) -> tuple[str, str]:
    """Return a text without its `<private>` blocks, and the text of those blocks.

    A tag that is never closed hides the rest of the text, and one that was never opened hides the start.
    """
    public: list[str] = []
    private: list[str] = []
    depth = 0
    position = 0
    for tag in _TAG.finditer(text):
        (private if depth else public).append(text[position : tag.start()])
        position = tag.end()
        if not tag[1]:
            depth += 1
        elif depth:
            depth -= 1
        else:
            private += public
            public = []
    if not position:
        return text, ""
    (private if depth else public).append(text[position:])
    # A line break keeps the words on either side of a block from reading as one sentence.
    return "\n".join(part.strip() for part in public if part.strip()), "\n".join(private)


def without_private_blocks(text: str) -> str:
    """Return a text without its `<private>` blocks."""
    return split_private_blocks(text)[0]


def _compile(patterns: Mapping[str, Mapping[str, Any]], *keys: str) -> re.Pattern[str]:
    alternatives = []
    for language in patterns.values():
        terms: dict[str, str] = {}
        for name, pattern in language.get("terms", {}).items():
            terms[name] = f"(?:{Template(pattern).safe_substitute(terms)})"
        for key in keys:
            for pattern in language.get(key, ()):
                alternatives.append(f"(?:{Template(pattern).safe_substitute(terms)})")
    return re.compile("|".join(alternatives) or "(?!)")


def _plain(text: str) -> str:
    """Fold a text and blank out what it only quotes."""
    return _QUOTATION.sub(lambda found: "_" * len(found[0]), fold(text))


def _clause_end(plain: str, start: int) -> int:
    found = _CLAUSE_END.search(plain, start)
    return found.start() if found else len(plain)


def _original(sentence: str, plain: str, start: int, end: int) -> str:
    """Return part of a sentence as it was written, unless folding has moved its characters."""
    source = sentence if len(sentence) == len(plain) else plain
    return source[start:end].strip(" ,;:")
