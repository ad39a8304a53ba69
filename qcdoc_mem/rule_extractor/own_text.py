"""Finds the sentences in which the user speaks for themselves.

Code, quotations, pasted text and role play are not the user's own statements. They are masked out, character for
character, so that an offset into the masked text is also an offset into the original.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.models.records import Turn
from qcdoc_mem.rule_extractor.language import Language, Pattern, languages_of
from qcdoc_mem.text.words import split_sentences

MASK = "\ufffc"
"""Replaces each character that is not the user's own."""

_MAX_SENTENCE_CHARS = 600
_SURROUNDING_CHARS = 200
_MAX_QUOTED_NAME_CHARS = 40
_MAX_BARE_REQUEST_CHARS = 80
_PLAIN_APOSTROPHES = str.maketrans("’‘ʼ", "'''")
_BLOCK = regex.compile(
    # A fenced or triple-quoted block, or a comment. One that is not closed runs to the end of the text.
    r"(```|~~~|\"\"\"|''').*?(?:\1|\Z)|/\*\s.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)"
    # An element that wraps pasted text.
    r"|<(document|text|email|article|quote|blockquote|code|pre|file|input|transcript)\b[^>\n]{0,200}>.*?(?:</\2>|\Z)",
    regex.DOTALL,
)
_PASTED_LINE = regex.compile(
    # A line that starts like a block quote, comment, shell command, table or log, or is indented and no list item.
    r"^(?:[ \t]*+(?:>|#|//|--[ \t]|\$ |\||\[?\d\d:\d\d|\d{4}-\d\d-\d\d[T ]\d)|(?: {4}|\t)[ \t]*+(?![-*•\d])).*"
    # A line that ends with a brace, or a comment at the end of a line.
    r"|^.*[{}][ \t]*$|(?<=[ \t])(?:#|//)[ \t].*",
    regex.MULTILINE,
)
_QUOTATION = regex.compile(
    # Text between a pair of quotation marks or backticks.
    r"\"[^\"]{1,2000}+\"|“[^“”]{1,2000}+”|「[^「」]{1,2000}+」|『[^『』]{1,2000}+』|«[^«»]{1,2000}+»|`[^`\n]{1,400}+`"
    # Text in single quotes, which may contain apostrophes.
    r"|(?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){1,600}+'(?!\w)"
    # A quotation that is not closed, to the end of its line. The mark in `27"` means inches, and opens none.
    r"|[\"“「](?<!\d\")(?=\w)[^\"“”「」\n]*+$",
    regex.MULTILINE,
)
_SENTENCE_BREAK = regex.compile(r"[.!?]\s|[。！？\n]")
# A line break, or a colon that is not part of a URL or a time.
_BEFORE_PASTED_TEXT = regex.compile(r"(?::(?!//|\d)|[：\n])\s*")
_MASK_OR_OPENING_QUOTE = regex.compile(rf"{MASK}|[\"“「『«'`]")


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence of a user's turn."""

    turn: Turn
    start: int
    """Its offset in the turn's text."""
    text: str
    """The sentence with plain apostrophes, and with `MASK` over what is not the user's own. Its length is unchanged."""
    assistant_sentence: str = ""
    """For the first sentence of a turn, the assistant's last sentence before it, which it may answer."""
    is_private: bool = False
    """The user asks for it not to be kept, so all that it can do is ask for something to be forgotten."""

    @property
    def end(self) -> int:
        """The offset of its end in the turn's text."""
        return self.start + len(self.text)

    @property
    def surroundings(self) -> str:
        """The sentence with the text just before and after it in the turn."""
        return self.turn.text[max(self.start - _SURROUNDING_CHARS, 0) : self.end + _SURROUNDING_CHARS]


def find_own_sentences(turns: Sequence[Turn], languages: Sequence[Language]) -> list[Sentence]:
    """Return the sentences that may state something about the user, in order."""
    sentences: list[Sentence] = []
    in_fiction = False
    assistant_sentence = ""
    previous_user_turn = None
    for turn in turns:
        if turn.role != "user":
            assistant_sentence = _last_sentence(turn.text)
            continue
        turn_languages = languages_of(turn.text, languages)
        text = turn.text.translate(_PLAIN_APOSTROPHES)
        text = _mask_code_and_quotations(text, turn_languages)
        text = _mask_pasted_text(text, turn_languages)
        text, in_fiction = _mask_fiction(text, turn_languages, in_fiction)
        for start, sentence_text in _split_with_offsets(text, turn_languages):
            if any(language.takes_back.search(sentence_text) for language in turn_languages):
                is_same_speaker = previous_user_turn is not None and previous_user_turn.name == turn.name
                _drop_latest_turn(sentences, turn, previous_user_turn if is_same_speaker else None)
            if any(language.private.search(sentence_text) for language in turn_languages):
                also_covered = previous_user_turn if _is_bare_request(sentence_text, text) else None
                _drop_latest_turn(sentences, turn, also_covered)
                sentences.append(Sentence(turn, start, sentence_text, is_private=True))
                break
            if sentence_text.strip(MASK):
                sentences.append(Sentence(turn, start, sentence_text, assistant_sentence))
            assistant_sentence = ""
        assistant_sentence = ""
        previous_user_turn = turn
    return sentences


def _last_sentence(text: str) -> str:
    sentences = split_sentences(text[-_MAX_SENTENCE_CHARS:].translate(_PLAIN_APOSTROPHES))
    return sentences[-1] if sentences else ""


def _is_bare_request(sentence: str, turn_text: str) -> bool:
    """Tell whether a request for privacy is short and most of its turn, so that it must mean the previous turn."""
    return len(sentence) < _MAX_BARE_REQUEST_CHARS and len(turn_text) < 2 * len(sentence)


def _drop_latest_turn(sentences: list[Sentence], turn: Turn, previous_turn: Turn | None) -> None:
    """Remove the sentences that `turn` has added so far or, if it has added none, those of `previous_turn`."""
    turn_to_drop = previous_turn
    if sentences and sentences[-1].turn is turn:
        turn_to_drop = turn
    while sentences and sentences[-1].turn is turn_to_drop:
        sentences.pop()


def _split_with_offsets(text: str, languages: Sequence[Language]) -> list[tuple[int, str]]:
    """Return the offset and text of each sentence that is not too long.

    An afterthought joins the sentence before it, so "No emoji. Ever." is one sentence.
    """
    spans: list[tuple[int, int]] = []
    end = 0
    for sentence in split_sentences(text):
        start = text.index(sentence, end)
        end = start + len(sentence)
        if spans and any(language.afterthought.match(sentence) for language in languages):
            start, _ = spans.pop()
        spans.append((start, end))
    return [(start, text[start:end]) for start, end in spans if end - start <= _MAX_SENTENCE_CHARS]


def _mask_code_and_quotations(text: str, languages: Sequence[Language]) -> str:
    """Mask code and quotations. A short quoted name or title stays, as part of the user's sentence."""

    def mask_quotation(match: regex.Match[str]) -> str:
        quotation = match[0]
        if _is_name_or_title(quotation, languages):
            return quotation
        # If the quotation ends a sentence, a line break keeps that sentence apart from the next.
        ends_sentence = quotation[-2] in ".!?。！？"
        last_character = "\n" if ends_sentence else MASK
        return MASK * (len(quotation) - 1) + last_character

    for pattern in (_BLOCK, _PASTED_LINE):
        text = pattern.sub(lambda match: MASK * len(match[0]), text)
    return _QUOTATION.sub(mask_quotation, text)


def _is_name_or_title(quotation: str, languages: Sequence[Language]) -> bool:
    """Tell whether a quotation only names something, as "Dune" does and "I am lost" does not."""
    if len(quotation) > _MAX_QUOTED_NAME_CHARS or _SENTENCE_BREAK.search(quotation):
        return False
    return not any(language.first_person.search(quotation) for language in languages)


def _mask_pasted_text(text: str, languages: Sequence[Language]) -> str:
    """Mask text that the user pasted for the assistant to work on, such as a letter or what follows "Translate:".

    Nothing shows where such text ends, so it is masked up to the end or the start of the message.
    """
    for language in languages:
        if header := language.document.search(text):
            text = _mask(text, header.start(), len(text))
        if introduction := language.introduces.search(text):
            text = _mask(text, introduction.end(), len(text))
        if reference := language.points_back.search(text):
            text = _mask(text, 0, reference.start())
        start = _find_text_after_instruction(text, language)
        if start is not None:
            text = _mask(text, start, len(text))
    return text


def _find_text_after_instruction(text: str, language: Language) -> int | None:
    """Return where the text starts that follows an instruction such as "Make this shorter:", or None.

    Text in quotation marks or a code block does not count, since it is masked already and has a clear end.
    """
    position = 0
    while instruction := language.hands_over.search(text, position):
        separator = _BEFORE_PASTED_TEXT.search(text, instruction.end())
        if separator is None:
            return None
        position = separator.end()
        is_enclosed = MASK in text[instruction.end() : position] or _MASK_OR_OPENING_QUOTE.match(text, position)
        if not is_enclosed:
            return position
    return None


def _mask_fiction(text: str, languages: Sequence[Language], in_fiction: bool) -> tuple[str, bool]:
    """Mask everything from words such as "Let's pretend" up to words such as "Out of character".

    `in_fiction` says whether the text starts inside a role play. Return the masked text, and whether it ends in one.
    """
    position = 0
    while True:
        if not in_fiction:
            opening = _earliest_match([language.fiction for language in languages], text, position)
            if opening is None:
                return text, False
            position = opening.start()
        closing = _earliest_match([language.fiction_ends for language in languages], text, position)
        if closing is None:
            return _mask(text, position, len(text)), True
        text = _mask(text, position, closing.start())
        position = closing.end()
        in_fiction = False


def _earliest_match(patterns: Sequence[Pattern], text: str, position: int) -> regex.Match[str] | None:
    earliest = None
    for pattern in patterns:
        match = pattern.search(text, position)
        if match and (earliest is None or match.start() < earliest.start()):
            earliest = match
    return earliest


def _mask(text: str, start: int, end: int) -> str:
    return text[:start] + MASK * (end - start) + text[end:]
