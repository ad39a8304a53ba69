"""Find the sentences in which users speak for themselves: not code, quotation, pasted text, fiction or a secret."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.models.records import Turn
from qcdoc_mem.rule_extractor.language import Language, Pattern
from qcdoc_mem.text.words import split_sentences

HIDDEN = "\ufffc"
"""Stands for each character that is not the user's own, so that every offset stays true."""

_MAX_SENTENCE_CHARS = 600
_NEAR_CHARS = 200
_APOSTROPHES = str.maketrans("’‘ʼ", "'''")
_BLOCK = regex.compile(
    r"(```|~~~|\"\"\"|''').*?(?:\1|\Z)|/\*\s.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)"
    r"|<(document|text|email|article|quote|blockquote|code|pre|file|input|transcript)\b[^>\n]{0,200}>.*?(?:</\2>|\Z)",
    regex.DOTALL,
)
_FOREIGN_LINE = regex.compile(
    r"^(?:[ \t]*+(?:>|#|//|--[ \t]|\$ |\||\[?\d\d:\d\d|\d{4}-\d\d-\d\d[T ]\d)|(?: {4}|\t)[ \t]*+(?![-*•\d])).*"
    r"|^.*[{}][ \t]*$|(?<=[ \t])(?:#|//)[ \t].*",
    regex.MULTILINE,
)
_QUOTATION = regex.compile(
    r"\"[^\"]{1,2000}+\"|“[^“”]{1,2000}+”|「[^「」]{1,2000}+」|『[^『』]{1,2000}+』|«[^«»]{1,2000}+»|`[^`\n]{1,400}+`"
    r"|(?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){1,600}+'(?!\w)|[\"“「](?<!\d\")(?=\w)[^\"“”「」\n]*+$",
    regex.MULTILINE,
)
_SENTENCE_BREAK = regex.compile(r"[.!?]\s|[。！？\n]")
_MATERIAL_STARTS = regex.compile(r"(?::(?!//|\d)|[：\n])\s*")
_ENCLOSED = regex.compile(rf"{HIDDEN}|[\"“「『«'`]")


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence of a user's turn."""

    turn: Turn
    start: int
    text: str
    """As long as the original, with plain apostrophes, and `HIDDEN` over what is not the user's own."""
    asked: str = ""
    """For a turn's first sentence, the assistant's last one before it."""
    private: bool = False
    """The user asks for it not to be kept, so it can only ask for something to be forgotten."""

    @property
    def surroundings(self) -> str:
        """The sentence with what stands close to it in the turn."""
        return self.turn.text[max(self.start - _NEAR_CHARS, 0) : self.start + len(self.text) + _NEAR_CHARS]


def own_sentences(turns: Sequence[Turn], languages: Sequence[Language]) -> list[Sentence]:
    """Return the sentences that may state something about the user, in order."""
    found: list[Sentence] = []
    in_fiction, asked, previous = False, "", None
    for turn in turns:
        if turn.role != "user":
            asked = "".join(split_sentences(turn.text[-_MAX_SENTENCE_CHARS:].translate(_APOSTROPHES))[-1:])
            continue
        spoken = [language for language in languages if language.script.search(turn.text)]
        text = _without_material(_without_markup(turn.text.translate(_APOSTROPHES), spoken), spoken)
        text, in_fiction = _without_fiction(text, spoken, in_fiction)
        for number, (start, piece) in enumerate(_located(text, spoken)):
            if any(language.takes_back.search(piece) for language in spoken):
                _drop_latest(found, turn, previous)
            if any(language.private.search(piece) for language in spoken):
                _drop_latest(found, turn, previous if len(text) < 2 * len(piece) and len(piece) < 80 else None)
                found.append(Sentence(turn, start, piece, private=True))
                break
            if piece.strip(HIDDEN):
                found.append(Sentence(turn, start, piece, "" if number else asked))
        asked, previous = "", turn
    return found


def _drop_latest(found: list[Sentence], turn: Turn, previous: Turn | None) -> None:
    """Withdraw what `turn` has said so far or, when that is nothing, what the `previous` one said."""
    target = turn if found and found[-1].turn is turn else previous
    while found and found[-1].turn is target:
        found.pop()


def _located(text: str, languages: Sequence[Language]) -> list[tuple[int, str]]:
    """Return each sentence with its offset. An afterthought (`No emoji. Ever.`) joins the sentence before it."""
    spans: list[tuple[int, int]] = []
    end = 0
    for piece in split_sentences(text):
        start = text.index(piece, end)
        end = start + len(piece)
        if spans and any(language.afterthought.match(piece) for language in languages):
            start = spans.pop()[0]
        spans.append((start, end))
    return [(start, text[start:end]) for start, end in spans if end - start <= _MAX_SENTENCE_CHARS]


def _hide(text: str, start: int, end: int) -> str:
    return text[:start] + HIDDEN * (end - start) + text[end:]


def _without_markup(text: str, languages: Sequence[Language]) -> str:
    """Hide code and quotations. A short quoted name or title stays, as part of the user's sentence."""

    def quotation(found: regex.Match[str]) -> str:
        quoted = found[0]
        speaks = any(language.first_person.search(quoted) for language in languages)
        if len(quoted) <= 40 and not speaks and not _SENTENCE_BREAK.search(quoted):
            return quoted
        closes_sentence = quoted[-2] in ".!?。！？"
        return HIDDEN * (len(quoted) - 1) + ("\n" if closes_sentence else HIDDEN)

    for pattern in (_BLOCK, _FOREIGN_LINE):
        text = pattern.sub(lambda found: HIDDEN * len(found[0]), text)
    return _QUOTATION.sub(quotation, text)


def _without_material(text: str, languages: Sequence[Language]) -> str:
    """Hide text that is handed over to be worked on. Unless it is enclosed, nothing shows where it ends."""
    for language in languages:
        if header := language.document.search(text):
            text = _hide(text, header.start(), len(text))
        if intro := language.introduces.search(text):
            text = _hide(text, intro.end(), len(text))
        if back := language.points_back.search(text):
            text = _hide(text, 0, back.start())
        position = 0
        while (cue := language.hands_over.search(text, position)) and (
            opening := _MATERIAL_STARTS.search(text, cue.end())
        ):
            position = opening.end()
            if HIDDEN not in text[cue.end() : position] and not _ENCLOSED.match(text, position):
                text = _hide(text, position, len(text))
                break
    return text


def _without_fiction(text: str, languages: Sequence[Language], in_fiction: bool) -> tuple[str, bool]:
    """Hide everything from where a pretence begins to where it is dropped, and tell whether it goes on."""
    position = 0
    while True:
        if not in_fiction:
            begins = _first([language.fiction for language in languages], text, position)
            if begins is None:
                return text, False
            position = begins.start()
        ends = _first([language.fiction_ends for language in languages], text, position)
        text = _hide(text, position, ends.start() if ends else len(text))
        if ends is None:
            return text, True
        position, in_fiction = ends.end(), False


def _first(patterns: Sequence[Pattern], text: str, position: int) -> regex.Match[str] | None:
    matches = (pattern.search(text, position) for pattern in patterns)
    return min(filter(None, matches), key=lambda found: found.start(), default=None)
