"""Finds, within one message, the phrases and `<private>` tags that limit what may be remembered.

There are two kinds of request. A request for privacy ("Don't remember this") keeps messages from the extractor. A
request to forget ("Forget my address") has to reach the extractor, which removes the stored facts that it names.
"""

import re
from dataclasses import dataclass, replace
from string import Template

from qcdoc_mem.text.patterns import Patterns, compile_any_of
from qcdoc_mem.text.words import fold, split_sentences, split_words

# A tag that stands alone between backticks is only being talked about, so it does not match.
_PRIVATE_TAG = re.compile(r"(?i)(?!(?<=`)</?private>`)<(?P<closing>/?)private(?:\s[^<>]{0,200})?>")
# Text in backticks, or in double quotes that open after the start of the sentence.
_QUOTATION = re.compile(r'(?<=\S )"[^"\n]{1,200}"|`[^`\n]{1,200}`')
_CLAUSE_END = re.compile(r"[,:;.!?。]|\s[-–]\s|—|\s(?:but|because|since)\s|$")


@dataclass(frozen=True, slots=True)
class PrivacyRequest:
    """A user's request that their message is not remembered. The fields say what else the request covers."""

    previous_message: bool = False
    next_message: bool = False
    rest_of_chat: bool = False
    whole_chat: bool = False
    removes_stored: bool = False
    """The request is clear enough to remove what was already stored from the previous message or the whole chat."""
    statement: str = ""
    """What the request itself states: "i have asthma" in "Don't remember that I have asthma"."""
    topic: str = ""
    """What it names without stating it: "my health" in "Don't keep anything about my health"."""
    topic_request: str = ""
    """The words that ask for that topic to be removed, which an extractor has to read."""

    @property
    def subject(self) -> str:
        """The statement or the topic, or an empty string if the request has neither."""
        return self.statement or self.topic


class PrivacyPhrases:
    """Recognises requests for privacy and requests to forget, using the patterns in `prompts/patterns/privacy`."""

    def __init__(self, patterns: Patterns) -> None:
        self._any_request = _compile(patterns, "private", "rest_of_chat", "whole_chat", "statement", "topic")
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
        """Return a message's request for privacy, or None if it makes none."""
        request = None
        for sentence in split_sentences(text):
            normalized = _normalize(sentence)
            if request and self._resume.search(normalized):
                request = replace(request, rest_of_chat=False)
            if not self._any_request.search(normalized):
                continue
            normalized = self._blank_out_ordinary_phrases(normalized)
            if not self._any_request.search(normalized):
                continue
            request = request or PrivacyRequest()
            if not self._is_doubtful(normalized):
                request = self._widen_request(request, sentence, normalized)
        covers_only_own_message = request == PrivacyRequest()
        if covers_only_own_message:
            return self._widen_to_adjacent_message(text)
        return request

    def text_after_resuming(self, text: str) -> str | None:
        """Return what follows the words that put a chat back on the record, or None if a message has no such words.

        For "Back on the record. I keep bees." that is "I keep bees."
        """
        sentence_end = 0
        for sentence in split_sentences(text):
            sentence_end = text.index(sentence, sentence_end) + len(sentence)
            normalized = _normalize(sentence)
            if match := self._resume.search(normalized):
                rest_of_sentence = _as_written(sentence, normalized, match.end(), len(normalized))
                return (rest_of_sentence + text[sentence_end:]).lstrip(" .!\n")
        return None

    def is_only_a_request(self, text: str) -> bool:
        """Tell whether a message is only about what may be remembered, so that no fact could be extracted from it."""
        if self.find_request(text) or self.text_after_resuming(text) == "":
            return True
        for sentence in split_sentences(text):
            if split_words(self.find_forget_clause(sentence)) != split_words(sentence):
                return False
        return True

    def asks_to_forget(self, sentence: str) -> bool:
        """Tell whether a sentence asks for something that is stored to be removed, as "Forget my job" does."""
        return self._forget.search(_normalize(sentence)) is not None

    def find_forget_requests(self, text: str) -> list[str]:
        """Return the sentences of a message that ask for something to be forgotten."""
        return [sentence for sentence in split_sentences(text) if self.asks_to_forget(sentence)]

    def find_forget_clause(self, sentence: str) -> str:
        """Return only the clause in which a sentence asks for something to be forgotten, or an empty string.

        For "I have lupus, so forget that I have asthma" that is "so forget that I have asthma".
        """
        normalized = _normalize(sentence)
        match = self._forget.search(normalized)
        if match is None:
            return ""
        start = _clause_start(normalized, match.end())
        # The request must open its clause, since words before it may be private: "I have lupus and forget my pills".
        if split_words(normalized[: match.start()]) and not self._forget_opening.search(normalized[start:]):
            return ""
        return _as_written(sentence, normalized, start, _clause_end(normalized, match.end()))

    def withdraws_request(self, sentence: str) -> bool:
        """Tell whether a sentence takes back the request before it, as "No, keep it" does."""
        return self._withdraw.search(_normalize(sentence)) is not None

    def find_subject_to_keep(self, sentence: str) -> str:
        """Return what a change of mind names, or an empty string: "the allergy" in "Actually, keep the allergy"."""
        normalized = _normalize(sentence)
        match = self._withdraw_named.search(normalized)
        if match is None:
            return ""
        return _rest_of_clause(normalized, match.end())

    def _blank_out_ordinary_phrases(self, normalized: str) -> str:
        """Blank out the words that only look like a request, as in "I don't remember this song"."""
        return self._ordinary.sub(_underscores, normalized)

    def _is_doubtful(self, normalized: str) -> bool:
        """Tell whether a request may be about a program or another person, or may be the user failing to recall.

        "For guest users, don't store this conversation" is doubtful, so it covers only its own message.
        """
        return bool(self._condition.search(normalized)) and not self._own_voice.search(normalized)

    def _widen_request(self, request: PrivacyRequest, sentence: str, normalized: str) -> PrivacyRequest:
        """Add what one sentence covers beyond its own message. A subject wins over words such as "from now on"."""
        if match := self._statement.search(normalized):
            return replace(request, statement=_rest_of_clause(normalized, match.end()))
        if match := self._topic.search(normalized):
            end = _clause_end(normalized, match.end())
            topic_request = _as_written(sentence, normalized, match.start(), end)
            return replace(request, topic=normalized[match.end() : end], topic_request=topic_request)
        if match := self._whole_chat.search(normalized):
            return replace(request, rest_of_chat=True, whole_chat=True, removes_stored=self._asks_for_removal(match))
        if self._rest_of_chat.search(normalized):
            return replace(request, rest_of_chat=True)
        return request

    def _widen_to_adjacent_message(self, text: str) -> PrivacyRequest:
        """Return the request of a message that names nothing, which may then mean the message before or after it.

        "Don't remember that." means the previous message, and "Can I tell you something off the record?" the next.
        """
        normalized = self._blank_out_ordinary_phrases(" ".join(_normalize(text).split()))
        if self._is_doubtful(normalized):
            return PrivacyRequest()
        if match := self._previous_message.search(normalized):
            return PrivacyRequest(previous_message=True, removes_stored=self._asks_for_removal(match))
        return PrivacyRequest(next_message=bool(self._next_message.search(normalized)))

    def _asks_for_removal(self, request_match: re.Match[str]) -> bool:
        """Tell whether a request is clear enough to remove what is stored. "Can you not remember that?" is not."""
        return self._removal.search(request_match[0]) is not None


def split_private_blocks(text: str) -> tuple[str, str]:
    """Return a text without its `<private>` blocks, and the text of those blocks.

    A tag that is never closed hides the rest of the text, and one that was never opened hides the start.
    """
    public_parts: list[str] = []
    private_parts: list[str] = []
    depth = 0
    position = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if depth:
            private_parts.append(text[position : tag.start()])
        else:
            public_parts.append(text[position : tag.start()])
        position = tag.end()
        if not tag["closing"]:
            depth += 1
        elif depth:
            depth -= 1
        else:
            private_parts += public_parts
            public_parts = []
    if position == 0:
        return text, ""
    if depth:
        private_parts.append(text[position:])
    else:
        public_parts.append(text[position:])
    # A line break keeps the words on either side of a block from reading as one sentence.
    public_text = "\n".join(part.strip() for part in public_parts if part.strip())
    return public_text, "\n".join(private_parts)


def without_private_blocks(text: str) -> str:
    """Return a text without its `<private>` blocks."""
    public_text, _ = split_private_blocks(text)
    return public_text


def _compile(patterns: Patterns, *section_names: str) -> re.Pattern[str]:
    """Compile some sections into one pattern, with each `$name` replaced by that term of the same language."""
    expressions = []
    for sections in patterns.values():
        terms: dict[str, str] = {}
        for name, term in sections.get("terms", {}).items():
            terms[name] = f"(?:{Template(term).safe_substitute(terms)})"
        for section_name in section_names:
            for entry in sections.get(section_name, ()):
                expressions.append(Template(entry).safe_substitute(terms))
    return compile_any_of(expressions)


def _normalize(text: str) -> str:
    """Fold a text, and blank out what it only quotes, as in: What does "off the record" mean?"""
    return _QUOTATION.sub(_underscores, fold(text))


def _underscores(match: re.Match[str]) -> str:
    """Return a replacement of the same length as the match, so that no offset changes."""
    return "_" * len(match[0])


def _clause_start(normalized: str, offset: int) -> int:
    """Return where the clause that reaches `offset` starts."""
    start = 0
    for boundary in _CLAUSE_END.finditer(normalized[:offset]):
        if boundary[0]:  # The pattern also matches the empty string at the end.
            start = boundary.end()
    return start


def _clause_end(normalized: str, offset: int) -> int:
    """Return where the clause that continues at `offset` ends."""
    boundary = _CLAUSE_END.search(normalized, offset)
    return boundary.start() if boundary else len(normalized)


def _rest_of_clause(normalized: str, offset: int) -> str:
    return normalized[offset : _clause_end(normalized, offset)]


def _as_written(sentence: str, normalized: str, start: int, end: int) -> str:
    """Return part of a sentence as the user wrote it, or in its normalized form if folding changed the offsets."""
    source = sentence if len(sentence) == len(normalized) else normalized
    return source[start:end].strip(" ,;:")
