"""Finding, in one message, the requests that limit what may be remembered."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import Template
from typing import Any

from qcdoc_mem.text.words import fold, split_sentences, split_words

# A tag that stands alone between backticks is being talked about.
_TAG = re.compile(r"(?i)(?!(?<=`)</?private>`)<(/?)private(?:\s[^<>]{0,200})?>")
_QUOTATION = re.compile(r'(?<=\S )"[^"\n]{1,200}"|`[^`\n]{1,200}`')
_CLAUSE_END = re.compile(r"[,:;.!?。]|\s[-–]\s|—|\s(?:but|because|since)\s|$")


@dataclass(frozen=True, slots=True)
class PrivacyRequest:
    """A user's request that their message is not remembered, and what else the request covers."""

    previous_message: bool = False
    next_message: bool = False
    rest_of_chat: bool = False
    whole_chat: bool = False
    removes: bool = False
    """It is plain enough to remove what the previous message, or the whole chat, has already left in the store."""
    statement: str = ""
    """What the request itself states: "i have asthma" in "Don't remember that I have asthma"."""
    topic: str = ""
    """What it names without stating it: "my health" in "Don't keep anything about my health"."""
    topic_request: str = ""
    """The words that ask for that topic to be removed, which an extractor has to read."""


class PrivacyPhrases:
    """The patterns of `prompts/patterns/privacy`, compiled."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._request = _compile(patterns, "private", "rest_of_chat", "whole_chat", "statement", "topic")
        self._ordinary = _compile(patterns, "ordinary")
        self._condition = _compile(patterns, "condition")
        self._own_voice = _compile(patterns, "own_voice")
        self._removal = _compile(patterns, "removal")
        self._statement = _compile(patterns, "statement")
        self._topic = _compile(patterns, "topic")
        self._previous_message = _compile(patterns, "previous_message")
        self._next_message = _compile(patterns, "next_message")
        self._rest_of_chat = _compile(patterns, "rest_of_chat")
        self._whole_chat = _compile(patterns, "whole_chat")
        self._resume = _compile(patterns, "resume")
        self._forget_opening = _compile(patterns, "forget_opening")
        self._forget = _compile(patterns, "forget")
        self._withdraw = _compile(patterns, "withdraw")
        self._withdraw_named = _compile(patterns, "withdraw_named")

    def find_request(self, text: str) -> PrivacyRequest | None:
        """Return what a message asks not to be remembered, or None if it asks nothing of the kind."""
        request = None
        for sentence in split_sentences(text):
            plain = _plain(sentence)
            if request and self._resume.search(plain):
                request = replace(request, rest_of_chat=False)
            if not self._request.search(plain):
                continue
            plain = self._ordinary.sub(_blanked, plain)
            if not self._request.search(plain):
                continue
            request = request or PrivacyRequest()
            if not self._is_doubtful(plain):
                request = self._with_reach(request, sentence, plain)
        if request != PrivacyRequest():
            return request
        message = self._ordinary.sub(_blanked, " ".join(_plain(text).split()))
        if self._is_doubtful(message):
            return request
        if found := self._previous_message.search(message):
            return PrivacyRequest(previous_message=True, removes=bool(self._removal.search(found[0])))
        return PrivacyRequest(next_message=bool(self._next_message.search(message)))

    def _is_doubtful(self, plain: str) -> bool:
        """Tell whether a request may be about a program or another person, or may be the user failing to recall."""
        return bool(self._condition.search(plain)) and not self._own_voice.search(plain)

    def _with_reach(self, request: PrivacyRequest, sentence: str, plain: str) -> PrivacyRequest:
        """Add what one sentence covers beyond its own message. What it names wins over words such as "from now on"."""
        if found := self._statement.search(plain):
            return replace(request, statement=plain[found.end() : _clause_end(plain, found.end())])
        if found := self._topic.search(plain):
            end = _clause_end(plain, found.end())
            topic_request = _original(sentence, plain, found.start(), end)
            return replace(request, topic=plain[found.end() : end], topic_request=topic_request)
        if found := self._whole_chat.search(plain):
            return replace(request, rest_of_chat=True, whole_chat=True, removes=bool(self._removal.search(found[0])))
        if self._rest_of_chat.search(plain):
            return replace(request, rest_of_chat=True)
        return request

    def text_after_resuming(self, text: str) -> str | None:
        """Return what follows the words with which a message goes back on the record, or None if it does not."""
        end = 0
        for sentence in split_sentences(text):
            end = text.index(sentence, end) + len(sentence)
            plain = _plain(sentence)
            if found := self._resume.search(plain):
                rest = _original(sentence, plain, found.end(), len(plain))
                return (rest + text[end:]).lstrip(" .!\n")
        return None

    def is_only_a_request(self, text: str) -> bool:
        """Tell whether a message is about what may be remembered, and has nothing that could be learnt."""
        if self.find_request(text) or self.text_after_resuming(text) == "":
            return True
        return all(
            split_words(self.find_forget_clause(sentence)) == split_words(sentence)
            for sentence in split_sentences(text)
        )

    def asks_to_forget(self, sentence: str) -> bool:
        """Tell whether a sentence asks for something that is stored to be removed."""
        return self._forget.search(_plain(sentence)) is not None

    def find_forget_clause(self, sentence: str) -> str:
        """Return only the clause in which a sentence asks for something to be removed. It may be empty."""
        plain = _plain(sentence)
        found = self._forget.search(plain)
        if found is None:
            return ""
        start = max((mark.end() for mark in _CLAUSE_END.finditer(plain[: found.end()]) if mark[0]), default=0)
        # Words before the request may be private, as in "I have lupus and forget my pills".
        if split_words(plain[: found.start()]) and not self._forget_opening.search(plain[start:]):
            return ""
        return _original(sentence, plain, start, _clause_end(plain, found.end()))

    def withdraws_request(self, sentence: str) -> bool:
        """Tell whether a sentence takes back the request before it, as "No, keep it" does."""
        return self._withdraw.search(_plain(sentence)) is not None

    def find_subject_to_keep(self, sentence: str) -> str:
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
    return _QUOTATION.sub(_blanked, fold(text))


def _blanked(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _clause_end(plain: str, start: int) -> int:
    found = _CLAUSE_END.search(plain, start)
    return found.start() if found else len(plain)


def _original(sentence: str, plain: str, start: int, end: int) -> str:
    """Return part of a sentence as it was written, unless folding has moved its characters."""
    source = sentence if len(sentence) == len(plain) else plain
    return source[start:end].strip(" ,;:")
