"""A fact's words with the differences that carry no meaning taken out, for finding duplicates."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from qcdoc_mem.text.spelling import Speller
from qcdoc_mem.text.words import fold, stem

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_TOKEN = re.compile(
    rf"(?:(?<![\w.])\.|(?<![\w-])--?)?{_LETTER}+(?:['.]{_LETTER}+)*(?:-(?![\w-]))?"
    r"|(?:(?<![\w.])\.)?\d+(?:[.,:]\d+)*|[:;]-?[()](?!\w)|\(\)|\[\]|!=|(?<=\w)::(?=\w)|\S"
)
_WIDE = re.compile(r"[\uff01-\uffee]+")
_PLAIN = str.maketrans("’‘ʼ´“”„«»「」『』‐‑–−。、【】", "'" * 4 + '"' * 9 + "----.,[]", "\u200b\ufe0f\xad¡¿")
_PUNCTUATION = frozenset("`.,;:!\"'()[]-—…·•《》")
_LONE_MARK = re.compile(r"(?<!\S)[^\w\s]+(?!\S)|(?<=[\"'])[^\w\s\"']+(?=[\"'])")
_SIGNED = re.compile(r"-(?:[\d$€£]|\.\d)|(?<=\d )- \d|(?<=\d)-(?!\w)")
_INITIALS = re.compile(r"[a-z](?:\.[a-z])+")
_CASED_UNIT = re.compile(r"[KMGT]b(?:ps|it)?|m[WV]h?")
_PATH = re.compile(r"(?<!\S)[~.]{0,2}/\w\S*")
_MINUS = "−"


class Word(NamedTuple):
    """One word, number or symbol."""

    text: str
    named: bool = False
    """Written with a capital letter where the sentence does not call for one."""
    pause: str = ""
    """The punctuation before it."""
    form: str = ""
    """`ing` for `cooking` or `to cook` after a verb such as `likes`, or for the verb of `is cooking`."""


class Wording(NamedTuple):
    """A fact without its subject, articles, fillers and punctuation."""

    subject: frozenset[str]
    """How its first word may be tied to the user: `does`, `is`, `is a` or `owns`."""
    words: tuple[Word, ...]
    marks: tuple[str, ...]
    """Punctuation that stands alone or in quotes, and so may be what the fact is about."""


class DuplicateRules:
    """The word lists of `prompts/patterns/duplicates`, for all languages together."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        def listed(key: str) -> list[str]:
            return [entry for language in patterns.values() for entry in language.get(key, ())]

        def words(key: str) -> frozenset[str]:
            return frozenset(word for entry in listed(key) for word in entry.split())

        self.articles, self.fillers, self.negations = words("articles"), words("fillers"), words("negations")
        self.conjunctions, self.order_words = words("conjunctions"), words("order_words")
        self.before_list, self.after_list = words("before_list"), words("after_list")
        self.liking_verbs, self.not_plurals = words("liking_verbs"), words("not_plurals")
        self.possessives, self.adverbs = words("possessives"), words("adverbs")
        self.general_verbs, self.after_noun = words("general_verbs") | self.liking_verbs, words("after_noun")
        self.prepositions = words("prepositions")
        self._labels, self._quantities, self._copulas = words("labels"), words("quantities"), words("copulas")
        self._same = {
            written: tuple(meant.split())
            for language in patterns.values()
            for written, meant in language.get("same_as", {}).items()
        }
        self._speller = Speller(words("spellings"), words("not_typos"))
        self._opening = re.compile(
            rf"(?i)[\s\"'•]*(?:[-*] (?!\d))?(?:(?:{_any_of(listed('openers'))})[\s,:]*){{0,3}}"
            rf"(?:(?P<owner>{_any_of(listed('owners'))})|(?P<subject>{_any_of(listed('subjects'))}))?"
            rf"(?:\s*(?:{_any_of(listed('after_subject'))}))?"
        )
        self._closing = re.compile(rf"(?i)(?:{_any_of(listed('closers'))})[\s.!)]*$")
        self._idle = re.compile("|".join(listed("idle")) or "(?!)")
        self._unkeyed = self.articles | self.fillers | self._copulas | _PUNCTUATION | {"to"}
        self._weight = lru_cache(maxsize=50_000)(self._weight_of)
        self._token_weight = lru_cache(maxsize=50_000)(self._token_weight_of)

    def signature(self, text: str) -> int:
        """Return a number that any two duplicates share. Different facts may share it too."""
        return sum(map(self._weight, self._trim(text)[1].split())) or hash(plain(text))

    def read(self, text: str) -> Wording:
        """Return what is left of `text` to compare."""
        opening, body = self._trim(text)
        written = self._words(body)
        words = self._without_padding(written)
        subject = {"does"} if opening["subject"] else {"does", "is", "is a", "owns"}
        if opening["owner"]:
            subject = {"owns", "is"} if opening["owner"].lower().endswith("'s") else {"owns"}
        elif len(words) > 1 and words[0].text in self._copulas:
            del words[0]
            with_article = any(
                word.text in self.articles for word in takewhile(lambda w: w.text != words[0].text, written)
            )
            subject = {"is a"} if with_article else {"is", "is a"}
            if words[0].text.endswith("ing") and not with_article:
                subject, words[0] = subject | {"does"}, words[0]._replace(form="ing")
        marks = tuple(mark for mark in _LONE_MARK.findall(body) if mark not in ("-", "--", "—", "&"))
        return Wording(frozenset(subject), tuple(self._with_verb_forms(words)), marks)

    def corrected(self, word: str) -> str:
        """Return the listed word that `word` misspells, else `word`."""
        return self._speller.correct(word)

    def _trim(self, text: str) -> tuple[re.Match[str], str]:
        if not text.isascii():
            # Full NFKC would turn 10² into 102.
            text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
            text = unicodedata.normalize("NFC", text).translate(_PLAIN)
        text = self._idle.sub("", " ".join(text.split()))
        opening = self._opening.match(text)
        assert opening is not None  # Every part of the pattern is optional.
        closing = self._closing.search(text, max(opening.end(), len(text) - 20))
        body = text[opening.end() : closing.start() if closing else None]
        if opening["subject"] and body.startswith("'"):  # I'm, I'd, the user's not
            ending, _, rest = body.partition(" ")
            body = " ".join([*self._same.get(ending.lower(), ("is" if ending.lower() == "'s" else ending,)), rest])
        return opening, body

    def _spelled_out(self, token: str) -> tuple[str, ...]:
        if token[0] == "-" and len(token) == 2:  # -v and -V are different options.
            return (token,)
        word = token.casefold()
        if word in self._same:
            return self._same[word]
        if _INITIALS.fullmatch(word):
            return (word.replace(".", ""),)
        head, apostrophe, tail = word.rpartition("'")
        if apostrophe and len(head) > 1 and head.endswith("n") and tail == "t":
            return (*self._same.get(head[:-1], (head[:-1],)), "not")
        if apostrophe and f"'{tail}" in self._same:
            return (*filter(None, [head]), *self._same[f"'{tail}"])
        return (word,)

    def _weight_of(self, chunk: str) -> int:
        """Sum the hashes of the stems in a run of non-spaces. A sum ignores their order."""
        tokens = _TOKEN.findall(chunk)
        return sum(map(self._token_weight, tokens))

    def _token_weight_of(self, token: str) -> int:
        if token.isdigit():
            return hash(token)
        words = (self.corrected(word) for word in self._spelled_out(token) if word not in self._unkeyed)
        return sum(hash(stem(fold(word)) if word[0].isalpha() else word) for word in words)

    def _words(self, body: str) -> list[Word]:
        words: list[Word] = []
        pause, cased, titled = "", not body.isupper(), body.istitle() and body.count(" ") > 1
        paths = [range(*found.span()) for found in _PATH.finditer(body)]
        for found in _TOKEN.finditer(body):
            token = found[0]
            if token == "-" and _SIGNED.match(body, found.start()):
                token = _MINUS
            if token in _PUNCTUATION:
                pause += token if token in ",;:.!" else ""
                continue
            named = cased and token != token.lower() and (bool(words) or not token.istitle())
            named = named and not (titled and token.lower() in self.articles)
            keeps_case = _CASED_UNIT.fullmatch(token) or any(found.start() in path for path in paths)
            for part in (token,) if keeps_case else self._spelled_out(token):
                words.append(Word(part, named, pause))
                pause = ""
        return words

    def _without_padding(self, words: list[Word]) -> list[Word]:
        kept: list[Word] = []
        pause = ""
        for place, word in enumerate(words):
            before = words[place - 1].text if place else ""
            after = words[place + 1] if place + 1 < len(words) else None
            filler = word.text in self.fillers and before not in self.negations
            article = word.text in self.articles and self._is_article(word, before, after)
            if filler or article:
                pause += word.pause
            else:
                kept.append(word._replace(pause=pause + word.pause))
                pause = ""
        return kept

    def _is_article(self, word: Word, before: str, after: Word | None) -> bool:
        """Tell `a dog` from `vitamin A`, `plan a or b` and `a few`."""
        if after is None or after.pause or not (after.text[0].isalnum() or after.text[0] in ".$€£"):
            return False
        if len(word.text) > 2:
            return True
        is_letter = (word.named and not word.pause) or before in self._labels or before.isdigit()
        follows_noun = after.text in self.conjunctions or after.text in self.after_list or after.text in self._copulas
        return not (is_letter or follows_noun or after.text in self._quantities)

    def _with_verb_forms(self, words: list[Word]) -> Iterable[Word]:
        skip = False
        for place, word in enumerate(words):
            liked = place > 0 and words[place - 1].text in self.liking_verbs
            if skip:
                skip = False
                yield word._replace(form="to")
            elif liked and word.text == "to" and place + 1 < len(words):
                skip = True
            else:
                yield word._replace(form="ing") if liked and word.text.endswith("ing") else word


def plain(text: str) -> str:
    """Return the text with only its spacing, letter case and final full stop levelled."""
    return " ".join(text.casefold().split()).removesuffix(".")


def _any_of(patterns: list[str]) -> str:
    """Join patterns, longest first. One that ends in a Latin letter must end a word."""
    ended = (rf"(?:{pattern})(?:(?<![a-z])|(?![a-z\d_/-]|\.\w))" for pattern in sorted(patterns, key=len, reverse=True))
    return "|".join(ended) or "(?!)"
