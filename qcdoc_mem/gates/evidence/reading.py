"""Turn a text into a `Passage`: words with their cues, senses, sentences, clauses and polarity."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from qcdoc_mem.gates.evidence.lexicon import Language, Lexicon, Sense, Unit, cut
from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.gates.evidence.polarity import mark_polarity
from qcdoc_mem.text.words import is_unspaced, split_sentences

_PAUSE = regex.compile(r"[,;:()\[\]—–，、；：（）…]|\s-|\.\.")
_QUESTION_END = regex.compile(r"[?？][^\p{L}\p{N}]{0,8}$")
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_HANGUL = regex.compile(r"\p{Hangul}")
_CLAUSE_OPENERS = ("break", "joiner")
_DESCRIPTIVE = {
    "person",
    "averse",
    "harmful",
    "consumes",
    "ending_particle",
    "request",
    "common_capital",
    "measure",
    "neutral",
    "resumed",
    "perfect",
    "grants",
    "waiver",
}
"""Signals that say what a word is. The others say how a sentence is meant, and their words carry no substance."""
_LONGEST_PHRASE = 10
_LONGEST_SENTENCE = 100
"""In words. Text with no punctuation is cut, since some checks cost the square of a sentence's length."""


def read(text: str, lexicon: Lexicon) -> Passage:
    """Read a text in whichever languages it is written."""
    spaced, unspaced = lexicon.spaced_language(text), lexicon.unspaced_language(text)

    def language_of(unit: Unit) -> Language:
        if not is_unspaced(unit.form):
            return spaced
        return unspaced if _HAN_OR_KANA.match(unit.form) else lexicon.unlisted

    words: list[Word] = []
    offset = 0
    for sentence in split_sentences(text):
        offset = text.index(sentence, offset)
        runs = groupby(cut(sentence, spaced.abbreviations, offset), language_of)
        found = [word for language, run in runs for word in _words(text, list(run), language)]
        for at in range(0, len(found), _LONGEST_SENTENCE):
            piece = found[at : at + _LONGEST_SENTENCE]
            _mark_structure(text, piece, words[-1] if words else None)
            _mark_question(piece, sentence)
            mark_polarity(piece)
            words += piece
        offset += len(sentence)
    return Passage(words)


def _words(text: str, units: list[Unit], language: Language) -> Iterator[Word]:
    """Group units into the longest phrases that the lists know."""
    if not language.listed:
        units = _with_trigrams(units)
    forms = [unit.form for unit in units]
    stems = [language.stem(form) for form in forms]
    reach = _reach(text, units)
    signals = _signals(forms, reach, language)
    at = 0
    while at < len(units):
        end = at + _phrase_length(forms[at : reach[at]], stems[at : reach[at]], language)
        start_offset, end_offset = units[at].start, units[end - 1].end
        key, own = tuple(forms[at:end]), tuple(stems[at:end])
        grammar, values = language.grammar.entries.get(key, set()), language.values.entries.get(key, {})
        sense = language.senses.entries.get(own) or Sense(" ".join(own))
        signalled = set().union(*signals[at:end])
        form = ("" if is_unspaced(key[0]) else " ").join(key)
        content = not (grammar or form[0].isdigit() or "number" in values or _HIRAGANA.fullmatch(form))
        vague = sense.weak or "days" in values or (bool(signalled - _DESCRIPTIVE) and not sense.topics)
        yield Word(
            text=text[start_offset:end_offset],
            form=form,
            stems=own,
            start=start_offset,
            end=end_offset,
            language=language,
            sense=sense,
            cues=signalled | grammar,
            values=values,
            content=content,
            distinctive=content and not vague,
        )
        at = end


def _phrase_length(forms: Sequence[str], stems: Sequence[str], language: Language) -> int:
    grammar, _ = language.grammar.match(forms, 0)
    if grammar > 1 and is_unspaced(forms[0]) and language.senses.match(stems, grammar - 1)[0] > 1:
        grammar -= 1  # 不过敏 is "not allergic", although 不过 is "but".
    return max(grammar, language.values.match(forms, 0)[0], language.senses.match(stems, 0)[0], 1)


def _is_pause(gap: str) -> bool:
    return gap not in ("", " ") and _PAUSE.search(gap) is not None


def _reach(text: str, units: Sequence[Unit]) -> list[int]:
    """Return, for each unit, the index at which a phrase that starts there must have ended."""
    reach, limit = [0] * len(units), len(units)
    for at in range(len(units) - 1, -1, -1):
        reach[at] = min(limit, at + _LONGEST_PHRASE)
        if at and _is_pause(text[units[at - 1].end : units[at].start]):
            limit = at
    return reach


def _signals(forms: Sequence[str], reach: Sequence[int], language: Language) -> list[set[str]]:
    signals: list[set[str]] = []
    while (at := len(signals)) < len(forms):
        length, cues = language.signals.match(forms[at : reach[at]], 0)
        signals += [cues or set()] * max(length, 1)
    return signals


def _with_trigrams(units: list[Unit]) -> list[Unit]:
    """Stand in overlapping runs of three letters for the words of Thai and its like, which we cannot cut."""
    return [
        Unit("".join(each.form for each in units[at : at + 3]), unit.start, unit.end)
        if is_unspaced(unit.form) and not _HANGUL.match(unit.form)
        else unit
        for at, unit in enumerate(units)
    ]


def _mark_structure(text: str, words: Sequence[Word], last: Word | None) -> None:
    words[0].opens_sentence = True
    sentence, clause = (last.sentence + 1, last.clause + 1) if last else (0, 0)
    previous = None
    for word in words:
        if previous:
            word.after_pause = _is_pause(text[previous.end : word.start])
            new_subject = word.has("subject") and not previous.has(*_CLAUSE_OPENERS)
            clause += word.after_pause or new_subject or word.has(*_CLAUSE_OPENERS)
        word.sentence, word.clause, previous = sentence, clause, word


def _mark_question(words: Sequence[Word], sentence: str) -> None:
    unpunctuated = words[0].has("wh") and not words[0].has("break") and sentence[-1].isalnum()
    if _QUESTION_END.search(sentence[-10:]) or words[-1].has("question_particle") or unpunctuated:
        for word in words:
            word.asked = True
