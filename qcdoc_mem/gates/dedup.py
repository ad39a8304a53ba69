"""Finds the stored fact that a new fact duplicates.

Two facts are duplicates if they differ only in ways that carry no meaning, as "User prefers short answers" and "The
user prefers short answers." do. When in doubt they are not duplicates, so both are kept. `wording.py` reduces each fact
to the words that matter, and this module compares them.
"""

from collections.abc import Container, Iterator, Sequence

from qcdoc_mem.gates.wording import DuplicateRules, Word, Wording
from qcdoc_mem.text.words import fold, one_line

__all__ = ["DuplicateIndex", "DuplicateRules"]

_MAX_LIST_ITEM_WORDS = 6
_MIN_LENGTH_TO_IGNORE_ACCENTS = 7


class DuplicateIndex:
    """The facts of one scope, indexed so that finding a duplicate reads only the few facts that have the same words."""

    def __init__(self, rules: DuplicateRules) -> None:
        self._rules = rules
        self._signature_by_id: dict[str, int] = {}
        # For each signature, the text of each fact that has it, by the fact's id.
        self._texts_by_signature: dict[int, dict[str, str]] = {}

    def add(self, fact_id: str, text: str) -> None:
        """Index a fact, replacing any earlier text with that id."""
        self.discard(fact_id)
        signature = self._rules.compute_signature(text)
        self._signature_by_id[fact_id] = signature
        self._texts_by_signature.setdefault(signature, {})[fact_id] = text

    def discard(self, fact_id: str) -> None:
        """Remove a fact from the index, if it is there."""
        signature = self._signature_by_id.pop(fact_id, None)
        if signature is None:
            return
        texts = self._texts_by_signature[signature]
        del texts[fact_id]
        if not texts:
            del self._texts_by_signature[signature]

    def find_duplicate(self, text: str, ignored_ids: Container[str] = ()) -> str | None:
        """Return the id of the first fact that `text` adds nothing to, or None."""
        for fact_id in self.find_all(text):
            if fact_id not in ignored_ids:
                return fact_id
        return None

    def find_all(self, text: str) -> Iterator[str]:
        """Yield the id of each fact that `text` adds nothing to: exact copies before near ones, and then by id."""
        texts = self._texts_by_signature.get(self._rules.compute_signature(text), {})
        exact_text = one_line(text)
        near_texts = {}
        for fact_id, stored_text in sorted(texts.items()):
            if one_line(stored_text) == exact_text:
                yield fact_id
            else:
                near_texts[fact_id] = stored_text
        if not near_texts:
            return
        wording = self._rules.parse(text)
        for fact_id, stored_text in near_texts.items():
            if _is_duplicate(self._rules.parse(stored_text), wording, self._rules):
                yield fact_id


def _is_duplicate(old: Wording, new: Wording, rules: DuplicateRules) -> bool:
    """Tell whether two facts have equivalent words in the same order, apart from the order of a plain list."""
    if old.subject_relations.isdisjoint(new.subject_relations) or len(old.words) != len(new.words):
        return False
    if _differ_in_lone_punctuation(old, new):
        return False
    differences = []
    for index in range(len(old.words)):
        if not _are_equivalent_at(old.words, new.words, index, rules):
            differences.append(index)
    if not differences:
        return True
    return _is_reordered_list(old.words, new.words, differences[0], differences[-1] + 1, rules)


def _differ_in_lone_punctuation(old: Wording, new: Wording) -> bool:
    """Tell whether two facts are about different marks, as `Uses ";" as the delimiter` and `Uses "," ...` are."""
    if old.lone_punctuation == new.lone_punctuation:
        return False
    return bool(old.lone_punctuation and new.lone_punctuation) or not old.words


def _are_equivalent_at(old: Sequence[Word], new: Sequence[Word], index: int, rules: DuplicateRules) -> bool:
    """Tell whether the words at one position of two facts mean the same there."""
    old_word = old[index]
    new_word = new[index]
    follows_negation = index > 0 and old[index - 1].text in rules.negations
    if follows_negation and bool(old_word.punctuation_before) != bool(new_word.punctuation_before):
        return False  # "No, coffee is fine" is not "No coffee is fine".
    if old_word.text == new_word.text:
        return (old_word.verb_form == "to") == (new_word.verb_form == "to")  # "Likes to fish" is not "Likes fish".
    if _differ_only_in_accents(old_word.text, new_word.text):
        return True
    if old_word.is_name or new_word.is_name:
        return False
    if rules.correct_spelling(old_word.text) == rules.correct_spelling(new_word.text):
        return True
    if old_word.verb_form == "ing":
        return _is_ing_form_of(old_word, new_word, opens_fact=index == 0)
    if new_word.verb_form == "ing":
        return _is_ing_form_of(new_word, old_word, opens_fact=index == 0)
    return _differ_by_final_s(old_word.text, new_word.text, rules) and _is_final_s_optional(old, index, rules)


def _differ_only_in_accents(first: str, second: str) -> bool:
    """Tell whether one word is the other without its accents, as "dusseldorf" is "düsseldorf".

    Accents do tell short words and verb endings apart: "schon" and "schön", "trabajo" and "trabajó".
    """
    if len(first) < _MIN_LENGTH_TO_IGNORE_ACCENTS or first[-1] != second[-1]:
        return False
    return fold(first) == second or first == fold(second)


def _is_ing_form_of(ing_word: Word, verb: Word, *, opens_fact: bool) -> bool:
    """Match "is learning" with "learns" at the start of a fact, and "likes cooking" with "likes to cook" elsewhere."""
    base_forms = _possible_base_forms(ing_word.text)
    if not opens_fact:
        return verb.verb_form == "to" and verb.text in base_forms
    return verb.text in base_forms or any(verb.text in _forms_with_s(base_form) for base_form in base_forms)


def _possible_base_forms(ing_form: str) -> list[str]:
    """Return the verbs that an -ing form may come from: "cook" for "cooking", but also "bake" and "run"."""
    root = ing_form.removesuffix("ing")
    base_forms = [root, root + "e"]
    ends_in_double_letter = root[-2:] == root[-1:] * 2
    if ends_in_double_letter:
        base_forms.append(root[:-1])
    return base_forms


def _forms_with_s(word: str) -> tuple[str, ...]:
    """Return the ways in which English may spell the plural or the third person of a word."""
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return (word + "es",)
    if word.endswith("y"):
        return (word + "s", word[:-1] + "ies")
    if word.endswith("o"):
        return (word + "s", word + "es")
    return (word + "s",)


def _differ_by_final_s(first: str, second: str, rules: DuplicateRules) -> bool:
    """Tell whether one word is the other plus an s, as "seats" is. "News" and its like do not count."""
    shorter, longer = sorted((first, second), key=len)
    return len(shorter) >= 2 and longer in _forms_with_s(shorter) and longer not in rules.not_plurals


def _is_final_s_optional(words: Sequence[Word], index: int, rules: DuplicateRules) -> bool:
    """Tell whether a final s on the word at `index` changes nothing.

    That is so on the verb ("always write(s) tests") and on a thing that is liked in general ("prefers window
    seat(s)"), but not in "has cat(s)".
    """
    words_before = [word.text for word in words[:index]]
    if rules.adverbs.issuperset(words_before):
        # The first word is the verb, unless the next word shows it to be a noun: "Sisters live in Ghent".
        next_word = words[index + 1].text if index + 1 < len(words) else "is"
        return next_word not in rules.after_noun
    if len(words[index].text) < 3:
        return False
    for word in words_before:
        if word in rules.possessives or word.endswith("'s"):
            return False
    return not rules.general_verbs.isdisjoint(words_before[:3])


def _is_reordered_list(old: Sequence[Word], new: Sequence[Word], start: int, end: int, rules: DuplicateRules) -> bool:
    """Tell whether the words from `start` to `end` lie in a plain list that has the same items in both facts.

    An example is "Speaks Welsh, Dutch and Thai" and "Speaks Thai, Welsh and Dutch".
    """
    if not _may_contain_unordered_list(old, rules):
        return False
    # The first and last items may begin or end with the same words, so the list can reach beyond the differences.
    nearby_starts = range(max(start - _MAX_LIST_ITEM_WORDS, 0), start + 1)
    nearby_ends = range(end, min(end + _MAX_LIST_ITEM_WORDS, len(old)) + 1)
    list_starts = [index for index in nearby_starts if _can_start_list(old, new, index, rules)]
    list_ends = [index for index in nearby_ends if _can_end_list(old, new, index, rules)]
    for list_start in list_starts:
        for list_end in list_ends:
            old_items = _split_items(old[list_start:list_end], rules)
            if len(old_items) > 1 and sorted(old_items) == sorted(_split_items(new[list_start:list_end], rules)):
                return all(_is_plain_item(item, rules) for item in old_items)
    return False


def _may_contain_unordered_list(words: Sequence[Word], rules: DuplicateRules) -> bool:
    """Tell whether a fact has one kind of conjunction or several commas, and no word such as "first" or "then"."""
    conjunctions = set()
    comma_count = 0
    for word in words:
        if word.text in rules.order_words:
            return False
        if word.text in rules.conjunctions:
            conjunctions.add(word.text)
        if "," in word.punctuation_before:
            comma_count += 1
    if conjunctions:
        return len(conjunctions) == 1
    # Two things with only a comma between them, such as "Paris, Texas", are not a list.
    return comma_count >= 2


def _can_start_list(old: Sequence[Word], new: Sequence[Word], index: int, rules: DuplicateRules) -> bool:
    """Tell whether a list can start at `index`: after punctuation, a verb, or a word such as "with"."""
    if index == 0 or (old[index].punctuation_before and new[index].punctuation_before):
        return True
    previous = old[index - 1]
    if previous.verb_form or previous.text in rules.before_list or previous.text in rules.conjunctions:
        return True
    # The fact's own verb ends in s, and only adverbs come before it: "Usually speaks ...".
    return previous.text.endswith("s") and all(word.text in rules.adverbs for word in old[: index - 1])


def _can_end_list(old: Sequence[Word], new: Sequence[Word], index: int, rules: DuplicateRules) -> bool:
    """Tell whether a list can end just before `index`: at the end, at punctuation, or before a word such as "at"."""
    if index == len(old) or (old[index].punctuation_before and new[index].punctuation_before):
        return True
    return old[index].text in rules.after_list or old[index].text in rules.conjunctions


def _split_items(words: Sequence[Word], rules: DuplicateRules) -> list[list[str]]:
    """Split a list at its commas and conjunctions, and return the words of each item."""
    items: list[list[str]] = [[]]
    for word in words:
        is_conjunction = word.text in rules.conjunctions
        if is_conjunction or "," in word.punctuation_before:
            items.append([])
        if not is_conjunction:
            items[-1].append(word.text)
    return [item for item in items if item]


def _is_plain_item(item: Sequence[str], rules: DuplicateRules) -> bool:
    """Tell whether an item means the same anywhere in its list, unlike "no milk", "coffee with milk" or "4"."""
    if len(item) > _MAX_LIST_ITEM_WORDS or not any(map(str.isalpha, item)):
        return False
    return rules.negations.isdisjoint(item) and rules.prepositions.isdisjoint(item)
