"""The shape of a fact: the parts that can end separately, and the words that limit when or where it applies."""

from itertools import pairwise

from qcdoc_mem.gates.evidence.dates import is_month_name
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.numbers import find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES


def split_parts(fact: Passage, lexicon: Lexicon) -> list[Passage]:
    """Return the statements and list items of a fact. "Speaks French and German" has two."""
    parts: list[Passage] = []
    for segment in _split_segments(fact):
        if not parts or (select_values(parts[-1]) and _stands_alone(segment, fact, lexicon)):
            parts.append(segment)
        else:
            parts[-1] += segment
    return _spell_out_items(parts)


def _spell_out_items(parts: list[Passage]) -> list[Passage]:
    """Give each bare list item the words that lead up to the list: "and kiwi" becomes "is allergic to and kiwi"."""
    full_parts: list[Passage] = []
    lead = Passage()
    for part in parts:
        if full_parts and not (opens_with_verb(part) or part.has_cue("averse", "auxiliary", *NEGATION_CUES)):
            full_parts.append(lead + part)
        else:
            full_parts.append(part)
            lead = Passage(part.words[: _find_last_phrase(part)])
    return full_parts


def _find_last_phrase(part: Passage) -> int:
    """Return the index at which the last thing that a part names begins. Its first content word is kept as the verb."""
    index = len(part.words)
    while index > 0 and part.words[index - 1].is_key_term:
        if index < len(part.words) and part.words[index - 1] is part.content_words[0]:
            break
        index -= 1
    return index


def split_statements(quote: Passage) -> list[Passage]:
    """Return the clauses of a quote, with each one-word item of a list spelt out like the clause that opens it.

    "I no longer grow figs, plums or pears" then denies all three.
    """
    statements = quote.clauses
    for sentence in quote.sentences:
        lead = Passage()
        items: list[Passage] = []
        for segment in _split_segments(sentence):
            words = [word for word in segment if not word.has_cue("joiner", "alternative", "article", "owner")]
            if not lead or len(words) != 1 or not words[0].is_key_term:
                lead = Passage(segment.words[: _find_last_phrase(segment)])
                items = []
                continue
            items.append(lead + Passage(words))
            if segment.words[0].has_cue("joiner", "alternative"):
                statements = statements + items
    return statements


def _split_segments(passage: Passage) -> list[Passage]:
    """Split a text into its clauses, and those again before "or" and "with"."""
    segments: list[list[Word]] = []
    for clause in passage.clauses:
        segments.append([])
        for word in clause:
            if segments[-1] and (word.has_cue("alternative") or word.form == "with"):
                segments.append([])
            segments[-1].append(word)
    return [Passage(words) for words in segments]


def _stands_alone(segment: Passage, fact: Passage, lexicon: Lexicon) -> bool:
    """Tell a statement or an item from a detail of the one before, such as "due in March" or "who rents out a flat"."""
    opener = segment.words[0]
    if all(map(is_time, select_values(segment))):
        return False
    if opener.has_cue("wh") or opener.form == "with":
        return bool(segment.topics & lexicon.protected_topics)
    if opener.has_cue("joiner", "alternative", "break") or opener.opens_sentence:
        return True
    if not opener.follows_pause or opener.has_cue("negation", "instead"):
        return False
    if opener.sense.opposite_groups and fact.words[fact.words.index(opener) - 1].sense.opposite_groups:
        return False  # The comma is between two adjectives, as in "long, detailed answers".
    is_in_list = any(word.start > opener.start for word in fact.words_with_cue("joiner", "alternative"))
    has_details = find_names(segment) or find_numbers(segment) or any(map(is_time, segment))
    return is_in_list or opens_with_verb(segment) or not has_details


def opens_with_verb(segment: Passage) -> bool:
    """Tell whether a segment of a fact opens like "and works in Ghent" or "has two sons"."""
    for word in segment:
        if not word.has_cue("joiner", "break"):
            return word.has_cue("subject") or (word.text.islower() and word.form.split()[0].endswith("s"))
    return False


def select_values(passage: Passage) -> list[Word]:
    """Return the words that say what a text is about: its numbers, its months and its key terms other than adverbs."""
    words = []
    for word in passage:
        is_number = word.form[0].isdigit() or ("number" in word.values and not word.has_cue("vague_number"))
        if (
            is_number
            or is_month_name(word)
            or word.sense.opposite_groups
            or (word.is_key_term and not _is_adverb(word))
        ):
            words.append(word)
    return words


def _is_adverb(word: Word) -> bool:
    is_listed = word.sense.topics or word.sense.related_groups
    return word.form.endswith("ly") and not is_listed and not is_capitalised(word)


def is_capitalised(word: Word) -> bool:
    """Tell whether a word has a capital letter that neither its place nor the calendar explains."""
    return not word.opens_sentence and word.text != word.text.lower() and not is_time(word)


def is_past_tense(word: Word) -> bool:
    """Tell whether a word looks like an English verb in the past."""
    return word.form.split()[0].endswith("ed") or word.form in ("did", "had")


def is_intention(passage: Passage) -> bool:
    """Tell whether a text opens like "Plans to" or "I want to", so that what follows is not yet true."""
    for word in passage.content_words[:1]:
        return word.term == "=want" or (word.sense.is_weak and "plans" in word.sense.named_topics)
    return False


def is_time(word: Word) -> bool:
    """Tell whether a word is a weekday, a month, a time of day or a stretch of time."""
    return "time_of_day" in word.sense.rival_groups or not {"weekday", "month", "days"}.isdisjoint(word.values)


def adds_a_limit(statement: Passage, fact: Passage) -> bool:
    """Tell whether a statement applies only at some times or places, such as "on Saturdays", and the fact at all."""
    if fact.select_absent(word for word in statement if word.has_cue("setting") or word.form == "part time"):
        return True
    return _has_schedule(statement) and not _has_schedule(fact) and not any(map(is_time, fact))


def _has_schedule(passage: Passage) -> bool:
    """Catch "on Saturdays", "every Saturday", "a Saturday job" and "after 3pm", but not "on Saturday"."""
    for previous, word in pairwise(passage):
        if previous.has_cue("order") and word.form[0].isdigit():
            return True
        if is_time(previous) and previous.is_key_term and word.sense.named_topics and not word.follows_pause:
            return True
        if is_time(word) and not word.has_cue("now", "one_off"):
            is_counted = bool(find_numbers(Passage([previous]))) or previous.has_cue("several")
            if previous.has_cue("lasting") or (word.form.endswith("s") and not is_counted):
                return True
    return False
