"""Text as the rest of the core sees it: cleaned, folded, and cut into words, stems and sentences."""

import threading
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import regex
import Stemmer

# Korean has spaces but glues particles to its words, so it is cut like the scripts that have none.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
WORD_PATTERN = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+"
    rf"|{_LETTER}+(?:(?:(?<=\d)[.,:](?=\d)|['’](?=\p{{L}})){_LETTER}+)*(?:(?<=\p{{L}})(?:\+\+|#)(?!{_LETTER}))?",
    regex.V1,
)
"""One word (`don't`, `3.11`, `C++` and `C#` are one each), or one whole run of an unspaced script."""

_UNSPACED_START = regex.compile(f"[{_UNSPACED}]")
_UNWRITABLE = regex.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_PLAIN_FORMS = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)
_SENTENCE_END = regex.compile(
    r"(?<=[.!?…][\"'”’)]*)(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e)\.)\s+|(?<=[。！？])(?![。！？”」）])\s*|\s*\n\s*"
)
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_own_stemmers = threading.local()  # A PyStemmer object must not be used by two threads at once.


class Span(NamedTuple):
    """A stretch of a text, and the readable kind of what was found there."""

    start: int
    end: int
    kind: str


def clean_text(text: str) -> str:
    """Return text that any UTF-8 file can hold: no colour codes, controls or lone surrogates, and `\\n` line ends."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNWRITABLE.sub(lambda found: " " if found[0].isspace() else "", text).strip()


def one_line(text: str) -> str:
    """Collapse every run of white space, line breaks of any kind included, to one space."""
    return " ".join(text.split())


def fold(text: str) -> str:
    """Remove the differences of case, width, accents and typographic quotes. The length may change."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed)).translate(_PLAIN_FORMS)


def split_words(text: str) -> list[str]:
    """Return the folded words of `text`, as `WORD` defines them."""
    return WORD_PATTERN.findall(fold(text))


def is_unspaced(word: str) -> bool:
    """Tell whether `word` starts in a script that does not put spaces around its words."""
    return not word.isascii() and _UNSPACED_START.match(word) is not None


@lru_cache(maxsize=100_000)
def stem(word: str, language: str | None = None) -> str:
    """Return the Snowball stem of a folded word. Without a Snowball `language` name, the word's script decides."""
    if not word:
        return word
    language = language or _STEMMERS.get(unicodedata.name(word[0], "?").split()[0], "english")
    return str(_stemmer(language).stemWord(word))


def _stemmer(language: str) -> Stemmer.Stemmer:
    if not hasattr(_own_stemmers, language):
        setattr(_own_stemmers, language, Stemmer.Stemmer(language))
    return getattr(_own_stemmers, language)


def split_sentences(text: str) -> list[str]:
    """Cut at sentence ends and line breaks. Each piece is a substring of `text`, with its punctuation."""
    return [piece for piece in _SENTENCE_END.split(text.strip()) if piece]


def remove_sentences(text: str, unwanted: Callable[[str], bool]) -> str:
    """Return a text less the `unwanted` sentences; the same string if there are none."""
    kept, offset, dropped = [], 0, False
    for sentence in split_sentences(text):
        end = text.index(sentence, offset) + len(sentence)
        if unwanted(sentence):
            dropped = True
        else:
            kept.append(text[offset:end])
        offset = end
    return "".join(kept).strip() if dropped else text


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end of a text that is longer than `limit` characters."""
    if len(text) <= limit:
        return text
    half = (limit - 3) // 2
    return f"{text[:half].rstrip()} … {text[-half:].lstrip()}"


def quote_if_safe(value: object) -> str:
    """Return a wrong value for an error's message, unless it is long enough to be a key or a card's number."""
    text = str(value)
    harmless = len(text) <= 32 and sum(map(str.isdigit, text)) <= 14 and not regex.search(r"[\w-]{19}", text)
    return repr(text) if harmless else "(not shown)"
