"""Reduces a fact to the words that matter for finding duplicates.

Its subject, articles, filler words and punctuation are removed, and contractions are written out. "FYI, the user
doesn't own a car." becomes `do not own car`. `dedup.py` compares the results.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from qcdoc_mem.text.pattern_terms import NEVER_MATCHES
from qcdoc_mem.text.patterns import Patterns, section_entries
from qcdoc_mem.text.spelling import Speller
from qcdoc_mem.text.words import fold, one_line, stem

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
# A word (also `.NET`, `--force`, `U.K` and `O-`), a number, an emoticon, an operator, or any other single character.
_TOKEN = re.compile(
    rf"(?:(?<![\w.])\.|(?<![\w-])--?)?{_LETTER}+(?:['.]{_LETTER}+)*(?:-(?![\w-]))?"
    r"|(?:(?<![\w.])\.)?\d+(?:[.,:]\d+)*|[:;]-?[()](?!\w)|\(\)|\[\]|!=|(?<=\w)::(?=\w)|\S"
)
_FULL_WIDTH_RUN = re.compile(r"[\uff01-\uffee]+")
# Replaces typographic and Chinese punctuation with ASCII, and deletes invisible characters and the Spanish ¡ and ¿.
_PLAIN_PUNCTUATION = str.maketrans(
    "’‘ʼ´“”„«»「」『』‐‑–−。、【】", "'" * 4 + '"' * 9 + "----.,[]", "\u200b\ufe0f\xad¡¿"
)
_PUNCTUATION = frozenset("`.,;:!\"'()[]-—…·•《》")
_PAUSE_PUNCTUATION = ",;:.!"
# Punctuation that stands alone or in quotation marks.
_LONE_PUNCTUATION = re.compile(r"(?<!\S)[^\w\s]+(?!\S)|(?<=[\"'])[^\w\s\"']+(?=[\"'])")
_CONNECTING_PUNCTUATION = ("-", "--", "—", "&")
# A hyphen that belongs to a number: `-18`, `6-8`, `6 - 8` or `18-`.
_NUMERIC_HYPHEN = re.compile(r"-(?:[\d$€£]|\.\d)|(?<=\d )- \d|(?<=\d)-(?!\w)")
_MINUS = "−"
_INITIALS = re.compile(r"[a-z](?:\.[a-z])+")
# Letter case matters in these units (`Mb` is not `MB`) and in paths.
_CASE_SENSITIVE_UNIT = re.compile(r"[KMGT]b(?:ps|it)?|m[WV]h?")
_PATH = re.compile(r"(?<!\S)[~.]{0,2}/\w\S*")

_MAX_CLOSING_PHRASE_CHARS = 20
_HASH_CACHE_SIZE = 50_000


class Word(NamedTuple):
    """One word, number or symbol."""

    text: str
    is_name: bool = False
    """Whether it has a capital letter where the sentence does not call for one."""
    punctuation_before: str = ""
    verb_form: str = ""
    """`ing` for the last word of "likes cooking" or "is cooking", `to` for that of "likes to cook", or else empty."""


class Wording(NamedTuple):
    """A fact without its subject, articles, fillers and punctuation."""

    subject_relations: frozenset[str]
    """How its first word may relate to the user: `does`, `is`, `is a` or `owns`.

    This keeps "User's doctor" apart from "User is a doctor", although only `doctor` is left of both.
    """
    words: tuple[Word, ...]
    lone_punctuation: tuple[str, ...]
    """Punctuation that stands alone or in quotation marks, and so may be what the fact is about."""


class _TrimmedFact(NamedTuple):
    """A fact, split after its subject."""

    opening: re.Match[str]
    """What comes before the body. Its group `subject` is set for "the user", and `owner` for "the user's"."""
    body: str


class DuplicateRules:
    """The word lists of `prompts/patterns/duplicates`, for all languages together. `en.yaml` explains each list."""

    def __init__(self, patterns: Patterns) -> None:
        self.negations = _collect_words(patterns, "negations")
        self.conjunctions = _collect_words(patterns, "conjunctions")
        self.order_words = _collect_words(patterns, "order_words")
        self.before_list = _collect_words(patterns, "before_list")
        self.after_list = _collect_words(patterns, "after_list")
        self.not_plurals = _collect_words(patterns, "not_plurals")
        self.possessives = _collect_words(patterns, "possessives")
        self.adverbs = _collect_words(patterns, "adverbs")
        self.after_noun = _collect_words(patterns, "after_noun")
        self.prepositions = _collect_words(patterns, "prepositions")
        self._liking_verbs = _collect_words(patterns, "liking_verbs")
        self.general_verbs = _collect_words(patterns, "general_verbs") | self._liking_verbs
        self._articles = _collect_words(patterns, "articles")
        self._fillers = _collect_words(patterns, "fillers")
        self._labels = _collect_words(patterns, "labels")
        self._quantities = _collect_words(patterns, "quantities")
        self._copulas = _collect_words(patterns, "copulas")
        self._left_out_of_signature = self._articles | self._fillers | self._copulas | _PUNCTUATION | {"to"}

        self._standard_forms: dict[str, tuple[str, ...]] = {}
        for language in patterns.values():
            for written_form, standard_form in language.get("same_as", {}).items():
                self._standard_forms[written_form] = tuple(standard_form.split())
        self._speller = Speller(_collect_words(patterns, "spellings"), _collect_words(patterns, "not_typos"))

        self._opening_pattern = _compile_opening_pattern(patterns)
        self._closing_pattern = re.compile(rf"(?i)(?:{_join_phrases(patterns, 'closers')})[\s.!)]*$")
        self._ignored_pattern = re.compile("|".join(section_entries(patterns, "idle")) or NEVER_MATCHES)

        self._hash_chunk = lru_cache(maxsize=_HASH_CACHE_SIZE)(self._compute_chunk_hash)
        self._hash_token = lru_cache(maxsize=_HASH_CACHE_SIZE)(self._compute_token_hash)

    def compute_signature(self, text: str) -> int:
        """Return a number that any two duplicates share. Different facts may share it too.

        It is the sum of the hashes of the fact's stems, so the order of the words does not affect it.
        """
        signature = sum(map(self._hash_chunk, self._trim(text).body.split()))
        if signature:
            return signature
        # No word counts, as in "the" or "...", so only spacing, letter case and a final full stop are ignored.
        return hash(one_line(text.casefold()).removesuffix("."))

    def parse(self, text: str) -> Wording:
        """Return what is left of a fact to compare."""
        opening, body = self._trim(text)
        all_words = self._split_words(body)
        words = self._remove_fillers_and_articles(all_words)

        if opening["owner"]:
            # "User's" can also be short for "user is", which "my" cannot.
            relations = {"owns", "is"} if opening["owner"].lower().endswith("'s") else {"owns"}
        elif len(words) > 1 and words[0].text in self._copulas:
            del words[0]
            if self._has_article_before(words[0], all_words):
                relations = {"is a"}
            elif words[0].text.endswith("ing"):
                relations = {"is", "is a", "does"}
                words[0] = words[0]._replace(verb_form="ing")
            else:
                relations = {"is", "is a"}
        elif opening["subject"]:
            relations = {"does"}
        else:
            relations = {"does", "is", "is a", "owns"}

        lone_punctuation = [mark for mark in _LONE_PUNCTUATION.findall(body) if mark not in _CONNECTING_PUNCTUATION]
        return Wording(frozenset(relations), tuple(self._mark_verb_forms(words)), tuple(lone_punctuation))

    def correct_spelling(self, word: str) -> str:
        """Return the listed word that `word` misspells, or else `word`."""
        return self._speller.correct(word)

    def _trim(self, text: str) -> _TrimmedFact:
        """Normalize a fact's characters, and cut off its opening ("FYI, the user") and its closing (", by the way")."""
        if not text.isascii():
            # NFKC is applied only to full-width characters, because it would turn 10² into 102.
            text = _FULL_WIDTH_RUN.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
            text = unicodedata.normalize("NFC", text).translate(_PLAIN_PUNCTUATION)
        text = self._ignored_pattern.sub("", one_line(text))

        opening = self._opening_pattern.match(text)
        assert opening is not None  # Every part of the pattern is optional.
        closing = self._closing_pattern.search(text, max(opening.end(), len(text) - _MAX_CLOSING_PHRASE_CHARS))
        body_end = closing.start() if closing else len(text)
        body = text[opening.end() : body_end]
        if opening["subject"] and body.startswith("'"):
            body = self._expand_leading_contraction(body)
        return _TrimmedFact(opening, body)

    def _expand_leading_contraction(self, body: str) -> str:
        """Write out what is left of "I'm", "I'd" or "the user's not" once the subject is cut off."""
        contraction, _, rest = body.partition(" ")
        if contraction.lower() in self._standard_forms:
            return " ".join([*self._standard_forms[contraction.lower()], rest])
        if contraction.lower() == "'s":
            return f"is {rest}"
        return f"{contraction} {rest}"

    def _standardize(self, token: str) -> tuple[str, ...]:
        """Return the lower-case words that a token stands for: `do not` for "doesn't", and `uk` for "U.K"."""
        if token[0] == "-" and len(token) == 2:  # -v and -V are different options.
            return (token,)
        word = token.casefold()
        if word in self._standard_forms:
            return self._standard_forms[word]
        if _INITIALS.fullmatch(word):
            return (word.replace(".", ""),)

        head, apostrophe, tail = word.rpartition("'")
        if not apostrophe:
            return (word,)
        if len(head) > 1 and head.endswith("n") and tail == "t":
            verb = head.removesuffix("n")
            return (*self._standard_forms.get(verb, (verb,)), "not")
        tail_words = self._standard_forms.get(f"'{tail}")
        if tail_words is None:
            return (word,)
        if not head:
            return tail_words
        return (head, *tail_words)

    def _compute_chunk_hash(self, chunk: str) -> int:
        """Sum the hashes of the tokens in a run of characters without spaces."""
        return sum(map(self._hash_token, _TOKEN.findall(chunk)))

    def _compute_token_hash(self, token: str) -> int:
        if token.isdigit():
            return hash(token)
        total = 0
        for word in self._standardize(token):
            if word in self._left_out_of_signature:
                continue
            corrected = self.correct_spelling(word)
            if corrected[0].isalpha():
                total += hash(stem(fold(corrected)))
            else:
                total += hash(corrected)
        return total

    def _split_words(self, body: str) -> list[Word]:
        """Split a fact's body into standardized words, each of which records the punctuation before it."""
        is_all_capitals = body.isupper()
        is_title_case = body.istitle() and body.count(" ") > 1
        path_positions: set[int] = set()
        for path in _PATH.finditer(body):
            path_positions.update(range(path.start(), path.end()))

        words: list[Word] = []
        punctuation = ""
        for match in _TOKEN.finditer(body):
            token = match[0]
            if token == "-" and _NUMERIC_HYPHEN.match(body, match.start()):
                token = _MINUS
            if token in _PUNCTUATION:
                if token in _PAUSE_PUNCTUATION:
                    punctuation += token
                continue

            is_name = not is_all_capitals and self._is_name(token, is_first=not words, in_title_case=is_title_case)
            keeps_case = _CASE_SENSITIVE_UNIT.fullmatch(token) or match.start() in path_positions
            texts = (token,) if keeps_case else self._standardize(token)
            for text in texts:
                words.append(Word(text, is_name, punctuation))
                punctuation = ""
        return words

    def _is_name(self, token: str, *, is_first: bool, in_title_case: bool) -> bool:
        """Tell whether a token has a capital letter that its position does not explain."""
        if token == token.lower():
            return False
        if is_first and token.istitle():
            return False
        return not (in_title_case and token.lower() in self._articles)

    def _remove_fillers_and_articles(self, words: list[Word]) -> list[Word]:
        """Remove words such as "really" and "the". The punctuation before one moves to the next word that is kept."""
        kept_words: list[Word] = []
        punctuation = ""
        for index, word in enumerate(words):
            previous_text = words[index - 1].text if index > 0 else ""
            next_word = words[index + 1] if index + 1 < len(words) else None
            # A filler does count after a negation: "does not really like" is not "does not like".
            is_filler = word.text in self._fillers and previous_text not in self.negations
            is_article = word.text in self._articles and self._is_used_as_article(word, previous_text, next_word)
            punctuation += word.punctuation_before
            if not (is_filler or is_article):
                kept_words.append(word._replace(punctuation_before=punctuation))
                punctuation = ""
        return kept_words

    def _is_used_as_article(self, word: Word, previous_text: str, next_word: Word | None) -> bool:
        """Tell the "a" of "a dog" from that of "vitamin A", "plan a or b" and "a few"."""
        if next_word is None or next_word.punctuation_before:
            return False
        next_text = next_word.text
        if not (next_text[0].isalnum() or next_text[0] in ".$€£"):
            return False
        if len(word.text) > 2:  # A longer article, such as "the", cannot be a letter or a label.
            return True
        is_capital_letter = word.is_name and not word.punctuation_before
        if is_capital_letter or previous_text in self._labels or previous_text.isdigit():
            return False
        is_used_as_noun = next_text in self.conjunctions or next_text in self.after_list or next_text in self._copulas
        return not is_used_as_noun and next_text not in self._quantities

    def _has_article_before(self, target: Word, words: list[Word]) -> bool:
        """Tell whether an article comes before the first of `words` that is spelt like `target`."""
        for word in words:
            if word.text == target.text:
                return False
            if word.text in self._articles:
                return True
        return False

    def _mark_verb_forms(self, words: list[Word]) -> Iterator[Word]:
        """Mark the verb in "likes cooking" and in "likes to cook", and leave out the "to"."""
        follows_to = False
        for index, word in enumerate(words):
            follows_liking_verb = index > 0 and words[index - 1].text in self._liking_verbs
            if follows_to:
                follows_to = False
                yield word._replace(verb_form="to")
            elif follows_liking_verb and word.text == "to" and index + 1 < len(words):
                follows_to = True
            elif follows_liking_verb and word.text.endswith("ing"):
                yield word._replace(verb_form="ing")
            else:
                yield word


def _collect_words(patterns: Patterns, key: str) -> frozenset[str]:
    """Return the words of one list in every language. An entry may contain several."""
    words: list[str] = []
    for entry in section_entries(patterns, key):
        words += entry.split()
    return frozenset(words)


def _join_phrases(patterns: Patterns, key: str) -> str:
    """Return a regular expression for any phrase in one list, trying the longest first.

    A phrase that ends in a Latin letter must also end a word, so "user" does not match the start of "username".
    """
    alternatives = []
    for phrase in sorted(section_entries(patterns, key), key=len, reverse=True):
        alternatives.append(rf"(?:{phrase})(?:(?<![a-z])|(?![a-z\d_/-]|\.\w))")
    return "|".join(alternatives) or NEVER_MATCHES


def _compile_opening_pattern(patterns: Patterns) -> re.Pattern[str]:
    """Return a pattern for a bullet, up to three openers such as "FYI," and the subject. Each part is optional."""
    openers = _join_phrases(patterns, "openers")
    owners = _join_phrases(patterns, "owners")
    subjects = _join_phrases(patterns, "subjects")
    after_subject = _join_phrases(patterns, "after_subject")
    return re.compile(
        rf"(?i)[\s\"'•]*(?:[-*] (?!\d))?(?:(?:{openers})[\s,:]*){{0,3}}"
        rf"(?:(?P<owner>{owners})|(?P<subject>{subjects}))?"
        rf"(?:\s*(?:{after_subject}))?"
    )
