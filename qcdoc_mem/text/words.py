"""Basic text handling: cleaning, folding, stemming, and splitting into words and sentences.

An "unspaced" script is one that does not put spaces between its words, such as Chinese, Japanese or Thai.
"""

import threading
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import regex
import Stemmer

# Korean has spaces, but it attaches particles to its words, so it is split like the scripts that have none.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
WORD_PATTERN = regex.compile(
    rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+"
    rf"|{_LETTER}+(?:(?:(?<=\d)[.,:](?=\d)|['’](?=\p{{L}})){_LETTER}+)*(?:(?<=\p{{L}})(?:\+\+|#)(?!{_LETTER}))?",
    regex.V1,
)
"""One word (`don't`, `3.11`, `C++` and `C#` are one each), or one whole run of an unspaced script."""

_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED}]")
# Terminal colour codes, control characters, lone surrogates, the byte order mark and two non-characters.
_UNWRITABLE = regex.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
# Typographic quotes, and the letters that Unicode does not decompose into a plain letter and an accent.
_PLAIN_FORMS = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)
# The gap after a sentence's closing punctuation (but not after "Dr." or "e.g."), or a line break.
_SENTENCE_BREAK = regex.compile(
    r"(?<=[.!?…][\"'”’)]*)(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e)\.)\s+|(?<=[。！？])(?![。！？”」）])\s*|\s*\n\s*"
)
_STEMMER_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_thread_stemmers = threading.local()  # A PyStemmer object must not be used by two threads at once.

_ELLIPSIS = " … "
_MAX_QUOTED_CHARS = 32
_MAX_QUOTED_DIGITS = 14


class Span(NamedTuple):
    """A part of a text, and a readable name for what was found there."""

    start: int
    end: int
    kind: str


def clean_text(text: str) -> str:
    """Return text that can be written to any UTF-8 file.

    Colour codes, control characters and lone surrogates are removed, and every line ends in `\\n`.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNWRITABLE.sub(_replace_unwritable, text).strip()


def _replace_unwritable(match: regex.Match[str]) -> str:
    return " " if match[0].isspace() else ""


def one_line(text: str) -> str:
    """Collapse every run of white space, including line breaks of any kind, to one space."""
    return " ".join(text.split())


def fold(text: str) -> str:
    """Remove differences of case, width, accents and typographic quotes. The length of the text may change."""
    if text.isascii():
        return text.lower()
    lower_case = unicodedata.normalize("NFKC", text).casefold()
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", lower_case))
    return unicodedata.normalize("NFC", unaccented).translate(_PLAIN_FORMS)


def split_words(text: str) -> list[str]:
    """Return the folded words of `text`, as `WORD_PATTERN` defines them."""
    return WORD_PATTERN.findall(fold(text))


def is_unspaced(word: str) -> bool:
    """Tell whether `word` starts in a script that does not put spaces between its words."""
    return not word.isascii() and _UNSPACED_CHARACTER.match(word) is not None


@lru_cache(maxsize=100_000)
def stem(word: str, language: str | None = None) -> str:
    """Return the Snowball stem of a folded word.

    `language` is the name of a Snowball stemmer. Without one, the word's script decides, and the default is English.
    """
    if not word:
        return word
    if not language:
        # A character's Unicode name starts with its script, as in "CYRILLIC SMALL LETTER A".
        script = unicodedata.name(word[0], "?").split()[0]
        language = _STEMMER_BY_SCRIPT.get(script, "english")
    return str(_get_stemmer(language).stemWord(word))


def _get_stemmer(language: str) -> Stemmer.Stemmer:
    if not hasattr(_thread_stemmers, language):
        setattr(_thread_stemmers, language, Stemmer.Stemmer(language))
    return getattr(_thread_stemmers, language)


def split_sentences(text: str) -> list[str]:
    """Split a text at sentence ends and line breaks. Each sentence is a substring of `text`, with its punctuation."""
    return [sentence for sentence in _SENTENCE_BREAK.split(text.strip()) if sentence]


def remove_sentences(text: str, is_unwanted: Callable[[str], bool]) -> str:
    """Return the text without its unwanted sentences. If there are none, the text is returned exactly as it was."""
    kept_parts = []
    removed_any = False
    position = 0
    for sentence in split_sentences(text):
        end = text.index(sentence, position) + len(sentence)
        if is_unwanted(sentence):
            removed_any = True
        else:
            kept_parts.append(text[position:end])
        position = end
    if not removed_any:
        return text
    return "".join(kept_parts).strip()


def shorten(text: str, limit: int) -> str:
    """Replace the middle of a text with an ellipsis if the text is longer than `limit` characters."""
    if len(text) <= limit:
        return text
    half = (limit - len(_ELLIPSIS)) // 2
    return text[:half].rstrip() + _ELLIPSIS + text[-half:].lstrip()


def quote_if_safe(value: object) -> str:
    """Quote an invalid value for an error message, unless it is long enough to be a key or a card number."""
    text = str(value)
    if len(text) > _MAX_QUOTED_CHARS or sum(map(str.isdigit, text)) > _MAX_QUOTED_DIGITS:
        return "(not shown)"
    if regex.search(r"[\w-]{19}", text):
        return "(not shown)"
    return repr(text)
