"""Parses a text into a `Passage`.

Each sentence is split into units, the units are grouped into the longest phrases that the word lists know, and the
resulting words are marked with their cues, sense, sentence, clause and polarity.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from qcdoc_mem.gates.evidence.lexicon import Language, Lexicon, Sense, TextUnit, split_units
from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.gates.evidence.polarity import mark_polarity
from qcdoc_mem.text.words import is_unspaced, split_sentences

_PAUSE = regex.compile(r"[,;:()\[\]—–，、；：（）…]|\s-|\.\.")
# A question mark that only a few other marks or emoji follow.
_QUESTION_END = regex.compile(r"[?？][^\p{L}\p{N}]{0,8}$")
_QUESTION_END_CHARS = 10
_QUOTATION = regex.compile(r'["“„«「][^"“”„«»「」\n]{1,500}["”“»」]')
_HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_HANGUL = regex.compile(r"\p{Hangul}")
_CLAUSE_OPENING_CUES = ("break", "joiner")

# These signals say what a word is, so their words can still be key terms. The others say how a sentence is meant.
_DESCRIPTIVE_SIGNALS = {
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
    "past_tense",
    "parting",
    "long_ago",
    "ahead",
    "time_of_day",
    "region",
    "beginning",
    "taken_back",
}

_MAX_PHRASE_UNITS = 10
# A longer sentence is treated as several, because the cost of some checks is the square of a sentence's length.
_MAX_SENTENCE_WORDS = 100


def parse_passage(text: str, lexicon: Lexicon) -> Passage:
    """Parse a text, which may mix a spaced language such as English with an unspaced one such as Chinese."""
    spaced_language = lexicon.guess_spaced_language(text)
    unspaced_language = lexicon.guess_unspaced_language(text)

    def get_language(unit: TextUnit) -> Language:
        if not is_unspaced(unit.form):
            return spaced_language
        if _HAN_OR_KANA.match(unit.form):
            return unspaced_language
        return lexicon.unknown_language

    words: list[Word] = []
    offset = 0
    for sentence in split_sentences(text):
        offset = text.index(sentence, offset)
        units = split_units(sentence, spaced_language.abbreviations, offset)
        sentence_words: list[Word] = []
        for language, units_in_language in groupby(units, get_language):
            sentence_words += _build_words(text, list(units_in_language), language)

        for start in range(0, len(sentence_words), _MAX_SENTENCE_WORDS):
            part = sentence_words[start : start + _MAX_SENTENCE_WORDS]
            _mark_sentence_and_clauses(text, part, word_before=words[-1] if words else None)
            if _is_question(part, sentence):
                for word in part:
                    word.in_question = True
            mark_polarity(part)
            words += part
        offset += len(sentence)
    _mark_quoted_words(text, words)
    return Passage(words)


def _mark_quoted_words(text: str, words: Sequence[Word]) -> None:
    for quotation in _QUOTATION.finditer(text):
        first = bisect_left(words, quotation.start(), key=lambda word: word.start)
        end = bisect_left(words, quotation.end(), key=lambda word: word.start)
        for word in words[first:end]:
            word.is_quoted = True


def _build_words(text: str, units: list[TextUnit], language: Language) -> Iterator[Word]:
    """Group units into the longest phrases that the language's lists know, and yield a word for each."""
    if not language.has_word_lists:
        units = _replace_with_trigrams(units)
    forms = [unit.form for unit in units]
    stems = [language.stem(form) for form in forms]
    limits = _find_phrase_limits(text, units)
    signals_by_unit = _find_signals(forms, limits, language)

    start = 0
    while start < len(units):
        limit = limits[start]
        end = start + _measure_phrase(forms[start:limit], stems[start:limit], language)
        yield _build_word(
            text,
            start=units[start].start,
            end=units[end - 1].end,
            phrase=tuple(forms[start:end]),
            stems=tuple(stems[start:end]),
            signals=set().union(*signals_by_unit[start:end]),
            language=language,
        )
        start = end


def _build_word(
    text: str,
    *,
    start: int,
    end: int,
    phrase: tuple[str, ...],
    stems: tuple[str, ...],
    signals: set[str],
    language: Language,
) -> Word:
    grammar_cues = language.grammar.entries.get(phrase, set())
    values = language.values.entries.get(phrase, {})
    sense = language.senses.entries.get(stems) or Sense(" ".join(stems))
    separator = "" if is_unspaced(phrase[0]) else " "
    form = separator.join(phrase)

    is_number = form[0].isdigit() or "number" in values
    # A single hiragana character is nearly always a particle or an ending.
    is_content = not (grammar_cues or is_number or _HIRAGANA.fullmatch(form))
    suffix_cues = set()
    if is_content and phrase[0] != stems[0]:
        suffix_cues = {cue for suffix, cue in language.cues_by_suffix.items() if phrase[0].endswith(suffix)}
    only_signals_meaning = not signals <= _DESCRIPTIVE_SIGNALS and not sense.topics
    is_vague = sense.is_weak or "days" in values or only_signals_meaning
    return Word(
        text=text[start:end],
        form=form,
        stems=stems,
        start=start,
        end=end,
        language=language,
        sense=sense,
        cues=signals | grammar_cues | suffix_cues,
        values=values,
        is_content=is_content,
        is_key_term=is_content and not is_vague,
    )


def _measure_phrase(forms: Sequence[str], stems: Sequence[str], language: Language) -> int:
    """Return how many of these units make up the next word."""
    grammar_length = language.grammar.match_length(forms)
    if grammar_length > 1 and is_unspaced(forms[0]):
        last_unit_starts_a_word = language.senses.match_length(stems[grammar_length - 1 :]) > 1
        if last_unit_starts_a_word:
            grammar_length -= 1  # 不过敏 is "not allergic", although 不过 is "but".
    return max(grammar_length, language.values.match_length(forms), language.senses.match_length(stems), 1)


def _is_pause(gap: str) -> bool:
    """Tell whether the text between two words has a comma, a dash, a bracket or similar punctuation."""
    return gap not in ("", " ") and _PAUSE.search(gap) is not None


def _find_phrase_limits(text: str, units: Sequence[TextUnit]) -> list[int]:
    """Return, for each unit, the index by which a phrase that starts there must end. No phrase crosses a pause."""
    limits = [0] * len(units)
    next_pause = len(units)
    for index in reversed(range(len(units))):
        limits[index] = min(next_pause, index + _MAX_PHRASE_UNITS)
        if index > 0 and _is_pause(text[units[index - 1].end : units[index].start]):
            next_pause = index
    return limits


def _find_signals(forms: Sequence[str], limits: Sequence[int], language: Language) -> list[set[str]]:
    """Return the signal cues of each unit. Every unit of a listed phrase gets the cues of the whole phrase."""
    signals_by_unit: list[set[str]] = []
    while len(signals_by_unit) < len(forms):
        start = len(signals_by_unit)
        length = language.signals.match_length(forms[start : limits[start]])
        if length:
            cues = language.signals.entries[tuple(forms[start : start + length])]
            signals_by_unit += [cues] * length
        else:
            signals_by_unit.append(set())
    return signals_by_unit


def _replace_with_trigrams(units: list[TextUnit]) -> list[TextUnit]:
    """Use overlapping runs of three letters as the words of Thai and similar scripts, which we cannot split."""
    new_units = []
    for index, unit in enumerate(units):
        if is_unspaced(unit.form) and not _HANGUL.match(unit.form):
            trigram = "".join(letter.form for letter in units[index : index + 3])
            new_units.append(TextUnit(trigram, unit.start, unit.end))
        else:
            new_units.append(unit)
    return new_units


def _mark_sentence_and_clauses(text: str, words: Sequence[Word], word_before: Word | None) -> None:
    """Number one sentence and its clauses, continuing from `word_before`, the last word of the previous sentence.

    A new clause starts after a pause, at a word such as "and" or "but", and at a subject such as "I".
    """
    sentence_index = 0
    clause_index = 0
    if word_before:
        sentence_index = word_before.sentence_index + 1
        clause_index = word_before.clause_index + 1

    words[0].opens_sentence = True
    previous = None
    for word in words:
        if previous:
            word.follows_pause = _is_pause(text[previous.end : word.start])
            word.follows_slash = text[previous.end : word.start].strip() == "/"
            is_new_subject = word.has_cue("subject") and not previous.has_cue(*_CLAUSE_OPENING_CUES)
            if word.follows_pause or is_new_subject or word.has_cue(*_CLAUSE_OPENING_CUES):
                clause_index += 1
        word.sentence_index = sentence_index
        word.clause_index = clause_index
        previous = word


def _is_question(words: Sequence[Word], sentence: str) -> bool:
    """Tell whether a sentence ends in "?" or a particle such as 吗, or starts like "what is" and has no full stop."""
    if _QUESTION_END.search(sentence[-_QUESTION_END_CHARS:]) or words[-1].has_cue("question_particle"):
        return True
    # "When" and "where" may open a statement too, so they do not count.
    opens_with_question_word = words[0].has_cue("wh") and not words[0].has_cue("break")
    return opens_with_question_word and sentence[-1].isalnum()
