"""Whether a new fact adds anything to a stored one. When unsure, the answer is that it does."""

from collections.abc import Container, Sequence

from qcdoc_mem.gates.wording import DuplicateRules, Word, Wording
from qcdoc_mem.text.words import fold, one_line

__all__ = ["DuplicateIndex", "DuplicateRules"]

_LONGEST_ITEM = 6
_ACCENTS_OPTIONAL_FROM = 7


class DuplicateIndex:
    """The facts of one scope, filed so that finding a duplicate reads only the few that share its words."""

    def __init__(self, rules: DuplicateRules) -> None:
        self._rules = rules
        self._signatures: dict[str, int] = {}
        self._texts: dict[int, dict[str, str]] = {}

    def add(self, fact_id: str, text: str) -> None:
        """File a fact, in place of any earlier text with that id."""
        self.discard(fact_id)
        signature = self._signatures[fact_id] = self._rules.signature(text)
        self._texts.setdefault(signature, {})[fact_id] = text

    def discard(self, fact_id: str) -> None:
        """Drop a fact, if it is there."""
        signature = self._signatures.pop(fact_id, None)
        if signature is not None:
            del self._texts[signature][fact_id]
            if not self._texts[signature]:
                del self._texts[signature]

    def find_duplicate(self, text: str, ignored_ids: Container[str] = ()) -> str | None:
        """Return the id of a fact that `text` adds nothing to: an exact copy before a near one, then the lowest id."""
        filed = self._texts.get(self._rules.signature(text), {})
        candidates = sorted(item for item in filed.items() if item[0] not in ignored_ids)
        if not candidates:
            return None
        exact = one_line(text)
        for fact_id, stored in candidates:
            if one_line(stored) == exact:
                return fact_id
        new = self._rules.read(text)
        return next((key for key, stored in candidates if _same(self._rules.read(stored), new, self._rules)), None)


def _same(old: Wording, new: Wording, rules: DuplicateRules) -> bool:
    if not old.subject & new.subject or len(old.words) != len(new.words):
        return False
    if old.marks != new.marks and ((old.marks and new.marks) or not old.words):
        return False
    unequal = [place for place in range(len(old.words)) if not _same_word(old.words, new.words, place, rules)]
    return not unequal or _is_reordered_list(old.words, new.words, unequal[0], unequal[-1] + 1, rules)


def _same_word(old: Sequence[Word], new: Sequence[Word], place: int, rules: DuplicateRules) -> bool:
    one, other = old[place], new[place]
    if place and old[place - 1].text in rules.negations and bool(one.pause) != bool(other.pause):
        return False  # "No, coffee is fine" is not "No coffee is fine".
    if one.text == other.text:
        return (one.form == "to") == (other.form == "to")
    # Accents tell short words and verb endings apart: "schon" and "schön", "trabajo" and "trabajó".
    accents_optional = len(one.text) >= _ACCENTS_OPTIONAL_FROM and one.text[-1] == other.text[-1]
    if accents_optional and (fold(one.text) == other.text or one.text == fold(other.text)):
        return True
    if one.named or other.named:
        return False
    if rules.corrected(one.text) == rules.corrected(other.text):
        return True
    short, long = sorted((one, other), key=lambda word: len(word.text))
    if "ing" in (one.form, other.form):
        verb, gerund = (other, one) if one.form == "ing" else (one, other)
        bases = _bases_of_gerund(gerund.text)
        if place == 0:
            return verb.text in bases or any(verb.text in _with_s(base) for base in bases)
        return verb.form == "to" and verb.text in bases
    if long.text not in _with_s(short.text) or long.text in rules.not_plurals or len(short.text) < 2:
        return False
    return _s_is_idle(old, place, rules)


def _s_is_idle(words: Sequence[Word], place: int, rules: DuplicateRules) -> bool:
    """Tell whether a final s changes nothing: on the verb, or on a thing liked in general, but not in `has cats`."""
    before = [word.text for word in words[:place]]
    if all(word in rules.adverbs for word in before):
        following = words[place + 1].text if place + 1 < len(words) else "is"
        return following not in rules.after_noun
    if len(words[place].text) < 3 or any(word in rules.possessives or word.endswith("'s") for word in before):
        return False
    return any(word in rules.general_verbs for word in before[:3])


def _with_s(word: str) -> tuple[str, ...]:
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return (word + "es",)
    return (word + "s", word[:-1] + "ies") if word.endswith("y") else (word + "s", word + "es" * word.endswith("o"))


def _bases_of_gerund(gerund: str) -> tuple[str, ...]:
    root = gerund.removesuffix("ing")
    return (root, root + "e", root[:-1]) if root[-2:] == root[-1:] * 2 else (root, root + "e")


def _is_reordered_list(old: Sequence[Word], new: Sequence[Word], first: int, last: int, rules: DuplicateRules) -> bool:
    """Tell whether the words from `first` to `last` lie in a plain list that has the same items in both facts."""
    if any(word.text in rules.order_words for word in old):
        return False
    joins = {word.text for word in old if word.text in rules.conjunctions}
    if len(joins) > 1:
        return False
    starts = [at for at in range(max(first - _LONGEST_ITEM, 0), first + 1) if _opens_list(old, new, at, rules)]
    ends = [at for at in range(last, min(last + _LONGEST_ITEM, len(old)) + 1) if _closes_list(old, new, at, rules)]
    # Two things with only a comma between them, such as "Paris, Texas", are not a list.
    is_list = bool(joins) or sum("," in word.pause for word in old) >= 2
    for start in starts if is_list else ():
        for end in ends:
            items = _items(old[start:end], rules)
            if len(items) > 1 and sorted(items) == sorted(_items(new[start:end], rules)):
                return all(_is_plain_item(item, rules) for item in items)
    return False


def _opens_list(old: Sequence[Word], new: Sequence[Word], at: int, rules: DuplicateRules) -> bool:
    if at == 0 or (old[at].pause and new[at].pause):
        return True
    before = old[at - 1]
    is_verb = all(word.text in rules.adverbs for word in old[: at - 1]) and before.text.endswith("s")
    return is_verb or bool(before.form) or before.text in rules.before_list or before.text in rules.conjunctions


def _closes_list(old: Sequence[Word], new: Sequence[Word], at: int, rules: DuplicateRules) -> bool:
    if at == len(old) or (old[at].pause and new[at].pause):
        return True
    return old[at].text in rules.after_list or old[at].text in rules.conjunctions


def _items(words: Sequence[Word], rules: DuplicateRules) -> list[tuple[str, ...]]:
    items: list[list[str]] = [[]]
    for word in words:
        if word.text in rules.conjunctions or "," in word.pause:
            items.append([])
        if word.text not in rules.conjunctions:
            items[-1].append(word.text)
    return [tuple(item) for item in items if item]


def _is_plain_item(item: tuple[str, ...], rules: DuplicateRules) -> bool:
    if len(item) > _LONGEST_ITEM or not any(word.isalpha() for word in item):
        return False
    return not any(word in rules.negations or word in rules.prepositions for word in item)
