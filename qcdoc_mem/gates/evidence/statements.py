"""Compare stored texts with each other: a merge with its sources, and a summary with facts."""

from collections.abc import Sequence
from functools import partial

from qcdoc_mem.gates.evidence.details import Details, foreign_details
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import names_in
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, coverage
from qcdoc_mem.gates.evidence.polarity import NEGATORS, reverses, stance, swaps_order
from qcdoc_mem.gates.evidence.reading import read
from qcdoc_mem.gates.evidence.support import differs_in_detail
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.text.words import remove_sentences

_AGAINST = {Polarity.NEGATED, Polarity.LESSER}


def check_merge(sources: Sequence[str], merged: str, lexicon: Lexicon) -> Reason | None:
    """Refuse a merge unless it keeps each source's substance, names, numbers and negations, and adds none."""
    result, parts = read(merged, lexicon), [read(source, lexicon) for source in sources]
    everything = Passage(word for part in parts for word in part)
    added = [
        word for word in result.substance if not everything.find(word) and not word.sense.labels & everything.topics
    ]
    # A rewording in an unspaced script changes single characters, and in an unlisted language, grammar words.
    allowance = len(result.substance) // 4 if not result.listed or all(word.is_character for word in added) else 0
    if not result or len(added) > allowance or foreign_details(result, [Details(everything)]):
        return Reason.LOSSY_MERGE
    if result.has(*NEGATORS) and not everything.has(*NEGATORS, "instead"):
        return Reason.LOSSY_MERGE
    kept = Details(result)
    return None if all(_is_kept(part, kept, everything) for part in parts) else Reason.LOSSY_MERGE


def _is_kept(source: Passage, merged: Details, everything: Passage) -> bool:
    result = merged.source
    lost = [word for word in source.substance if not result.find(word)]
    if len(lost) > len(source.substance) // 5 or foreign_details(source, [merged]) or swaps_order(source, result):
        return False
    if (source.has("past") and not result.has("past", "ended")) or (
        source.has(*NEGATORS) and not result.has(*NEGATORS)
    ):
        return False
    for word in source.substance:
        # A word that the sources both affirm and negate, as `eats` in "eats fish but not pork", may go either way.
        before, after = ({other.polarity for other in each.find(word)} for each in (everything, result))
        if before == {Polarity.AFFIRMED} and after and after <= _AGAINST:
            return False
        if before <= _AGAINST and after == {Polarity.AFFIRMED}:
            return False
    # "Does not eat pork and fish" leaves in doubt what one source affirmed.
    doubted = [word for word in result.substance if stance(word, result) is Polarity.UNSURE]
    return not any(stance(word, everything) is Polarity.AFFIRMED and _is_bare(word, result) for word in doubted)


def _is_bare(word: Word, passage: Passage) -> bool:
    """Tell whether a word is all that its clause has, so that it hangs on the verb of the clause before."""
    clause = passage.around([word])
    return len(clause.content) == 1 and not clause.has("auxiliary") and len(clause.words) <= 2


def remove_sentences_stating(summary: str, facts: Sequence[str], lexicon: Lexicon) -> str:
    """Return the summary less the sentences that state any of the facts; the same string if none does."""
    claims = [claim for fact in facts for claim in _claims(read(fact, lexicon))]
    return remove_sentences(summary, lambda sentence: any(map(partial(states, read(sentence, lexicon)), claims)))


def clearly_states(text: str, facts: Sequence[str], lexicon: Lexicon) -> bool:
    """Tell whether a sentence states any of the facts, and for a fact of one word is also about that word."""
    sentence = read(text, lexicon)

    def is_about(claim: Passage) -> bool:
        """Tell "I have a dog called Rex" from "I work at a dog rescue"."""
        if len(claim.substance) != 1:
            return True
        found = sentence.find(claim.substance[0])
        substance = list(sentence.around(found).substance)
        return any(word in substance[:1] or substance[1:] == [word] for word in found)

    return any(states(sentence, claim) and is_about(claim) for fact in facts for claim in _claims(read(fact, lexicon)))


def shares_key_term(text: str, facts: Sequence[str], lexicon: Lexicon) -> bool:
    """Tell whether a text has a word of the substance of any of the facts."""
    passage, claims = read(text, lexicon), (read(fact, lexicon) for fact in facts)
    return any(passage.find(word) for claim in claims for word in claim.substance or claim.content)


def count_key_terms(text: str, lexicon: Lexicon) -> int:
    """Count a text's words that would mean something if another text shared them."""
    return len(read(text, lexicon).substance)


def share_a_single_valued_topic(one: str, other: str, lexicon: Lexicon) -> bool:
    """Tell whether two facts both name something that a person has one of at a time, such as a home or a job."""
    return bool(read(one, lexicon).labels & read(other, lexicon).labels & lexicon.single_valued)


def share_a_verb(one: str, other: str, lexicon: Lexicon) -> bool:
    """Tell whether two facts about the user have the same verb, as "Drives a Volvo" and "Drives a red Tesla" do."""
    verb = _opening_verb(read(one, lexicon))
    return verb is not None and verb == _opening_verb(read(other, lexicon))


def _opening_verb(fact: Passage) -> str | None:
    """Return the term of a fact's first word of content, unless it looks like a subject: "User's dog", "Ada"."""
    first = next((word for word in fact.content if not word.has("now")), None)
    if first is None or first.has("person"):
        return None
    place = fact.words.index(first)
    if place == 0:
        return first.term if first.form.endswith(("s", "ed")) else None
    before = fact.words[place - 1]
    if before.has("article", "owner") or before.form == "s":
        return None
    return first.term


def _claims(fact: Passage) -> list[Passage]:
    """Return a fact, and each part of it that says enough to be stated alone."""
    parts = [clause for clause in fact.clauses() if _size(clause.substance) >= 2 or _is_on_a_topic(clause)]
    return [fact, *parts] if len(fact.clauses()) > 1 else [fact]


def _is_on_a_topic(clause: Passage) -> bool:
    return any(word.sense.topics - word.sense.labels for word in clause.substance)


def _size(words: Sequence[Word]) -> float:
    return sum(0.5 if word.is_character else 1 for word in words)


def states(sentence: Passage, fact: Passage) -> bool:
    """Tell whether a sentence states a fact, as true now or as once true."""
    if not fact.substance:
        numbers_kept = not foreign_details(fact, [Details(sentence)])
        return numbers_kept and coverage(fact.content or fact.words, sentence) == 1
    shared = [word for word in fact.substance if sentence.find(word)]
    if len(fact.substance) == 1:
        if not (shared and _says_the_same_of(shared[0], fact, sentence)):
            return False
    elif (len(shared) < 2 or len(shared) < 0.6 * len(fact.substance)) and not _abridges(sentence, fact):
        return False
    if differs_in_detail(fact, sentence) or _has_another_object(fact, shared, sentence):
        return False
    return sentence.has("ended", "past") or not reverses(fact, sentence)


def _abridges(sentence: Passage, fact: Passage) -> bool:
    """Tell whether a sentence is a shorter form of a fact: "Uses Helix" for "my main editor is Helix"."""
    within = coverage(sentence.substance, fact) == 1 and sentence.topics <= fact.topics
    telling = _size(sentence.substance) >= 2 or bool(names_in(sentence))
    return within and telling and (fact.has("liking") or not sentence.has("liking"))


def _says_the_same_of(word: Word, fact: Passage, sentence: Passage) -> bool:
    """Tell "Is a nurse in Leeds" for "works as a nurse" from "Sells tea" for "likes tea"."""
    clause = sentence.around(sentence.find(word))
    verbs = [other for other in fact.content if not other.distinctive]
    if coverage(verbs, sentence if not clause.content[1:] else clause) > 0 or not verbs:
        return True
    if fact.has("liking") or any(word in name for name in names_in(fact)):
        return len(clause.content) == 1 or (fact.has("liking") and clause.has("liking"))
    return any(other in clause.content[:2] for other in sentence.find(word))


def _has_another_object(fact: Passage, shared: Sequence[Word], sentence: Passage) -> bool:
    """Tell whether a short fact's last word has given way to another: "drinks green tea", "drinks green juice"."""
    last = fact.substance[-1]
    if last in shared or len(fact.substance) > 3:
        return False
    clause = sentence.around(sentence.find(shared[-1]))
    return bool(clause.substance) and not fact.touches(clause.substance[-1])
