"""The shape of a fact: its values, and the parts and phrases that they are in.

"Takes insulin for type 1 diabetes and lives in Ghent" has two *parts*, which can end separately. The first has the
*phrases* "takes insulin" and "type 1 diabetes". Its *values* are the words that could be otherwise, such as "insulin".
"""

from dataclasses import dataclass
from itertools import pairwise

from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import Passage, Word


@dataclass(frozen=True, slots=True)
class Target:
    """The stored fact that is said to have ended."""

    words: Passage
    lexicon: Lexicon
    is_plan: bool = False
    is_constraint: bool = False

    @property
    def is_costly(self) -> bool:
        """Whether losing it could do harm."""
        return self.is_constraint or bool(self.words.topics & self.lexicon.protected_topics)


def split_parts(fact: Passage) -> list[Passage]:
    """Return the statements and list items of a fact. "Speaks French and German" has two."""
    parts: list[list[Word]] = []
    for word in fact:
        if not parts or (select_values(Passage(parts[-1])) and _opens_a_part(word, parts[-1][-1], fact)):
            parts.append([])
        parts[-1].append(word)
    return [Passage(words) for words in parts]


def _opens_a_part(word: Word, previous: Word, fact: Passage) -> bool:
    """Tell a statement or an item from a detail of the one before, such as ", due in March" or ", Oregon"."""
    rest = Passage(other for other in fact.clauses_containing([word]) if other.start >= word.start)
    values = select_values(rest)
    if word.has_cue("wh") or all(value.sense.named_topics & previous.sense.topics for value in values):
        return False
    if word.opens_sentence or word.has_cue("joiner", "alternative", "break"):
        return True
    if (word.follows_slash and word.is_content) or (word.has_cue("additive") and not word.is_content):
        return True
    if word.has_cue("participle") and word.sense.named_topics - previous.sense.topics:  # "a citizen living in Hull"
        return previous.is_key_term and word is not rest.words[-1] and Passage(fact.words[:4]).has_cue("auxiliary")
    if not word.follows_pause or word.has_cue("negation", "instead") or previous.sense.opposite_groups:
        return False
    is_in_list = any(other.start > word.start for other in fact.words_with_cue("joiner", "alternative"))
    has_details = any(is_name(other) or is_amount(other) for other in rest)
    return is_in_list or not has_details or (word.has_cue("plural") and not is_name(word))


def split_phrases(passage: Passage) -> list[Passage]:
    """Return the runs of words that no function word or pause divides."""
    phrases: list[list[Word]] = [[]]
    for word in passage:
        if word.follows_pause:
            phrases.append([])
        if word.is_content or is_amount(word) or word.has_cue("possessive", "measure"):
            phrases[-1].append(word)
        else:
            phrases.append([])
    return [Passage(words) for words in phrases if words]


def select_values(passage: Passage) -> list[Word]:
    """Return the words that say what a text is about, other than its numbers and times."""
    words = []
    for index, word in enumerate(passage):
        if _is_part_of_a_date(passage, index):
            continue
        is_adverb = word.has_cue("adverb") and not (word.sense.topics or word.sense.related_groups or is_name(word))
        if (word.is_key_term or word.sense.opposite_groups) and not is_adverb and not is_amount(word):
            words.append(word)
    return words


def _is_part_of_a_date(passage: Passage, index: int) -> bool:
    """Catch the "end" of "at the end of June" and of "at the end of last year"."""
    following = passage.words[index + 1 : index + 4]
    if index < 2 or not following or not following[0].has_cue("date_filler") or following[0].has_cue("article"):
        return False
    is_introduced = passage.words[index - 2].has_cue("place") and passage.words[index - 1].has_cue("article")
    return is_introduced and any(map(is_time, following))


def select_verb(fact: Passage) -> list[Word]:
    """Return the verb that a fact such as "Drives a Volvo" or 学日语 opens with, if it has one."""
    for first, second in pairwise(fact.content_words[:2]):
        if first.has_cue("plural") or (first.is_character and not second.is_character):
            return [first]
    return []


def select_labels(fact: Passage) -> list[Word]:
    """Return the words of a fact that only say what kind of fact it is: its verb, and words such as "job"."""
    return select_verb(fact) + [word for word in fact if word.sense.named_topics and not word.sense.rival_groups]


def is_name(word: Word) -> bool:
    """Tell whether a word is a listed name, or has a capital that neither its place nor the calendar explains."""
    has_capital = word.is_content and not word.opens_sentence and word.text != word.text.lower()
    return word.sense.is_name or (has_capital and not is_time(word))


def is_time(word: Word) -> bool:
    """Tell whether a word is a weekday, a month, a time of day or a stretch of time."""
    return "time_of_day" in word.sense.rival_groups or not {"weekday", "month", "days"}.isdisjoint(word.values)


def is_amount(word: Word) -> bool:
    """Tell whether a word is a number or a time."""
    return word.form[0].isdigit() or "number" in word.values or is_time(word)


def is_clock_time(word: Word) -> bool:
    """Tell whether a word is written like "6am" or "18:30"."""
    return word.form[0].isdigit() and not word.form.isdecimal()


def adds_a_limit(statement: Passage, fact: Passage) -> bool:
    """Tell whether a statement applies only in some places or at some times, and the fact at all."""
    for word in fact.select_absent(statement.words_with_cue("setting")):
        if not any(word.sense.opposite_groups & other.sense.opposite_groups for other in fact):
            return True
    if any(map(is_time, fact)):
        return False
    for previous, word in pairwise(statement):
        if previous.has_cue("order") and is_clock_time(word):  # "after 3pm"
            return True
        if is_time(previous) and previous.is_key_term and word.sense.named_topics:  # "a Saturday job"
            return True
        is_start = previous.has_cue("break") or "month" in word.values  # "since Monday"
        is_repeated = previous.has_cue("lasting") and not is_start
        is_repeated = is_repeated or (word.has_cue("plural") and not previous.has_cue("several"))
        if is_time(word) and is_repeated and not is_amount(previous) and not word.has_cue("now", "one_off"):
            return word.is_key_term or word.values.get("days") == 7  # "on Saturdays", "at weekends"
    return False
