"""Which words a sentence affirms and which it negates, and whether one text reverses another."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, coverage

NEGATORS = ("negation", "negation_after", "refusal")
_AGAINST = (Polarity.NEGATED, Polarity.LESSER)


def mark_polarity(sentence: Sequence[Word]) -> None:
    """Set each word's polarity. A negation reaches to the end of its clause, and leaves a list after it in doubt."""
    choosing = conditional = in_doubt = False
    for _, run in groupby(sentence, lambda word: word.clause):
        clause = list(run)
        first = clause[0]
        conditional = (conditional and not first.after_pause) or any(word.has("condition") for word in clause)
        choosing = choosing and not first.has("break")
        in_doubt = in_doubt and not first.has("break", "subject")
        _join_split_endings(clause)
        _drop_denied_changes(clause)
        negators = [word for word in clause if word.has(*NEGATORS)]
        if negators and (conditional or _is_qualified(clause, negators)):
            _set(clause[clause.index(negators[0]) :], Polarity.UNSURE, None)
        else:
            _set(clause, Polarity.UNSURE if in_doubt else Polarity.AFFIRMED, None)
            _mark_clause(clause, choosing)
        choosing = choosing or any(word.has("choosing") for word in clause)
        in_doubt = clause[-1].polarity is not Polarity.AFFIRMED and (in_doubt or any(word.content for word in clause))


def _join_split_endings(clause: Sequence[Word]) -> None:
    """Read "gave the flat up" and 不跑了 as endings, although their two parts stand apart."""
    for at, word in enumerate(clause):
        if word.has("ending_verb") and any(other.has("ending_particle") for other in clause[at + 1 : at + 6]):
            word.cues = word.cues | {"ended"}


def _drop_denied_changes(clause: Sequence[Word]) -> None:
    """Keep "I haven't moved" and "I never quit" from being read as news of a change."""
    for before, word in pairwise(clause):
        denied = before.has("negation") and not before.has("no", "ended")
        if denied and word.has("ended", "change") and not word.has("past"):
            word.cues = word.cues - {"ended", "change"} | {"unchanged"}


def _is_qualified(clause: Sequence[Word], negators: Sequence[Word]) -> bool:
    """Tell whether a negation is cancelled or softened: "never skips breakfast", "hasn't been there yet"."""
    cancelling = [word for word in negators if not word.has("concord", "negates_one")]
    return len(cancelling) > 1 or any(word.has("softener") for word in clause[clause.index(negators[0]) :])


def _mark_clause(clause: Sequence[Word], choosing: bool) -> None:
    state, negator = clause[0].polarity, None
    for at, word in enumerate(clause):
        choosing = choosing or word.has("choosing")
        if word.has("negation_after"):
            _set(clause[:at], Polarity.NEGATED, negator or word)
        if word.has("negates_one"):
            _set(clause[at + 1 : at + 2], Polarity.NEGATED, word)
        elif word.has("negation", "refusal"):
            state, negator = Polarity.NEGATED, negator if state is Polarity.NEGATED else word
        elif word.has("instead") or (choosing and negator is None and _compares(clause, at)):
            state, negator = Polarity.LESSER, word
        elif negator:
            word.polarity, word.negator = state, negator


def _set(words: Sequence[Word], polarity: Polarity, negator: Word | None) -> None:
    for word in words:
        word.polarity, word.negator = polarity, negator


def _compares(sentence: Sequence[Word], at: int) -> bool:
    """Tell "prefers tea to coffee" from "prefers to walk" and "prefers answers to be short"."""
    if not (sentence[at].has("comparison") and 0 < at < len(sentence) - 1):
        return False
    before, after = sentence[at - 1], sentence[at + 1]
    if sentence[at].has("infinitive"):
        return before.distinctive and (after.distinctive or after.has("article"))
    return not before.has("choosing") and "number" not in after.values and not after.form[0].isdigit()


def reverses(claim: Passage, source: Passage) -> bool:
    """Tell whether `claim` says the opposite of `source`. In doubt, and in a language with no lists, it does not."""
    if not (claim.listed and source.listed):
        return False
    return (
        _swaps_sides(claim, source)
        or _affirms_what_is_denied(claim, source)
        or _denies_what_is_affirmed(claim, source)
        or _welcomes_what_is_shunned(claim, source)
        or _adds_or_drops_a_prefix(claim, source)
        or swaps_order(claim, source)
    )


def stance(word: Word, passage: Passage) -> Polarity | None:
    """Return how `passage` stands to `word`: `None` if it lacks the word, `UNSURE` if its uses disagree."""
    found = {other.polarity for other in passage.find(word)}
    if len(found) > 1:
        return Polarity.NEGATED if found == set(_AGAINST) else Polarity.UNSURE
    return found.pop() if found else None


def _scopes(passage: Passage) -> dict[Word, Passage]:
    scopes: dict[Word, list[Word]] = {}
    for word in passage.content:
        if word.negator:
            scopes.setdefault(word.negator, []).append(word)
    return {negator: Passage(words) for negator, words in scopes.items()}


def _swaps_sides(claim: Passage, source: Passage) -> bool:
    """Catch "guitar rather than mandolin" against "mandolin, not guitar"."""
    stances = [(stance(word, claim), stance(word, source)) for word in claim.substance]
    if any(ours in _AGAINST and theirs in _AGAINST for ours, theirs in stances):
        return False
    promoted = any(ours is Polarity.AFFIRMED and theirs in _AGAINST for ours, theirs in stances)
    demoted = any(ours in _AGAINST and theirs is Polarity.AFFIRMED for ours, theirs in stances)
    return promoted and demoted and len(source.substance) <= 40


def _affirms_what_is_denied(claim: Passage, source: Passage) -> bool:
    for negator, scope in _scopes(source).items():
        denied = scope.substance
        if not denied and not claim.substance:
            denied = scope.content
        echoed = [word for word in denied if claim.find(word)]
        if not echoed or any(stance(word, claim) is not Polarity.AFFIRMED for word in echoed):
            continue
        if all(stance(word, source) not in _AGAINST for word in echoed):
            continue
        clause = claim.around(other for word in echoed for other in claim.find(word))
        hedges = [word for word in claim if word.has("averse", "past", "limit") and not scope.find(word)]
        if hedges or clause.has(*NEGATORS, "change"):
            continue
        nothing_else = coverage(claim.substance, scope) == 1
        if negator.has("instead", "comparison"):
            if nothing_else:
                return True
        elif nothing_else or (len(echoed) * 2 > len(denied) and not _shifts_the_subject(clause, scope, source)):
            return True
    return False


def _shifts_the_subject(clause: Passage, scope: Passage, source: Passage) -> bool:
    """Tell whether a clause is mostly about something else, so that it may only mention the denied words."""
    others = [word for word in clause.substance if not scope.find(word)]
    return len(others) > len(clause.substance) - len(others) + 1 and coverage(others, source) > 0.5


def _denies_what_is_affirmed(claim: Passage, source: Passage) -> bool:
    for negator, scope in _scopes(claim).items():
        denied = scope.substance or scope.content
        echoed = [word for word in denied if source.find(word)]
        if not echoed or negator.has("instead", "comparison"):
            continue
        if any(stance(word, source) not in (Polarity.AFFIRMED, None) for word in scope.content):
            continue
        theirs = [other for word in echoed for other in source.find(word)]
        clause = source.around(theirs)
        if len(echoed) * 2 <= len(denied) and coverage(clause.substance, scope) < 1:
            continue
        sentences = {word.sentence for word in theirs}
        word_for_word = coverage(clause.content, claim) == coverage(scope.content, clause) == 1
        nearby = list(clause) if word_for_word else [word for word in source if word.sentence in sentences]
        if any(word.has("averse", "past", "limit", "change", "ended") and not scope.find(word) for word in nearby):
            continue
        if clause.has(*NEGATORS) or _has_dangling_negation(source):
            continue
        # "Tastes like soap" supports "dislikes", so the source must show a liking, or use the verb that is denied.
        if clause.has("liking") or (not negator.has("refusal") and source.find(scope.content[0])):
            return True
    return False


def _welcomes_what_is_shunned(claim: Passage, source: Passage) -> bool:
    """Catch "eats prawns" against "I'm allergic to prawns", and "loves jazz" against "Jazz? I can't stand it"."""
    if not claim.has("liking", "consumes") or claim.has(*NEGATORS, "averse", "harmful", "limit", "past", "instead"):
        return False
    things = [word for word in claim.substance if not word.has("consumes")]
    if source.has("liking", "consumes") or coverage(things, source) < 1:
        return False
    clause = source.around(found for word in things for found in source.find(word))
    if clause.has("harmful"):
        return not clause.has(*NEGATORS)
    last = max(word.clause for word in clause)
    return any(
        word.has("pointer") and word.negator and word.negator.has("refusal") and 0 < word.clause - last <= 2
        for word in source
    )


def _has_dangling_negation(passage: Passage) -> bool:
    """Tell whether a negation has no object of its own, as in "Coffee? Never touch it"."""
    scopes = _scopes(passage)
    for at, word in enumerate(passage.words):
        if word.has(*NEGATORS) and not (word.opens_sentence and word.has("no") and word not in scopes):
            pronoun = any(other.has("pointer") for other in passage.words[at : at + 5])
            if pronoun or not scopes.get(word, Passage()).substance:
                return True
    return False


def _adds_or_drops_a_prefix(claim: Passage, source: Passage) -> bool:
    """Catch "tolerates" against "intolerant"."""
    for prefixed, plain in ((claim, source), (source, claim)):
        bases = {word.stems[0]: word for word in plain.content}
        for word in prefixed.content:
            for prefix in word.language.negative_prefixes:
                rest = word.form.removeprefix(prefix)
                base = bases.get(word.language.stem(rest)) if len(word.form) > len(rest) >= 5 else None
                if base and base.polarity is word.polarity and not plain.exact(word) and not prefixed.exact(base):
                    return True
    return False


def swaps_order(claim: Passage, source: Passage) -> bool:
    """Tell whether two things change places around one word: "Ada reports to Bo", "from tea to coffee"."""
    ours, theirs = _links(claim), _links(source)
    return any((last, link, first) in theirs and (first, link, last) not in theirs for first, link, last in ours)


def _links(passage: Passage) -> set[tuple[str, str, str]]:
    kept = [word for word in passage if not word.has("article") and not word.is_character]
    links = set()
    for at, word in enumerate(kept[1:-1], 1):
        following = kept[at + 1 : at + 3]
        first, last = kept[at - 1], following[-1] if word.content and not following[0].content else following[0]
        if first.distinctive and last.distinctive and first.clause == last.clause and first.term != last.term:
            named = first.text[0].isupper() and last.text[0].isupper()
            if word.has("comparison", "order") or (named and word.content):
                links.add((first.term, word.term, last.term))
    return links


def rival_of(claim: Passage, source: Passage, known: Passage, *, opposites: bool = False) -> Word | None:
    """Return a word of `claim` that `known` lacks and that stands where `source` has a rival: `son` for `daughter`."""
    for word in claim.content:
        groups = word.sense.opposites if opposites else word.sense.rivals
        if not groups or word.polarity is Polarity.UNSURE or known.exact(word):
            continue
        for other in source.content:
            theirs = other.sense.opposites if opposites else other.sense.rivals
            if groups & theirs and other.polarity is word.polarity and not claim.exact(other):
                hedged = opposites and source.around([other]).has("averse", "limit")
                if not hedged and _same_setting(word, claim, other, source):
                    return word
    return None


def _same_setting(word: Word, claim: Passage, other: Word, source: Passage) -> bool:
    """Tell whether two words have a neighbour in common, or stand in claims too short to have any."""
    ours, theirs = _neighbours(word, claim), Passage(_neighbours(other, source))
    return not ours or any(theirs.find(neighbour) for neighbour in ours)


def _neighbours(word: Word, passage: Passage) -> list[Word]:
    words = [other for other in passage.content if other.sentence == word.sentence]
    at = words.index(word)
    return [other for other in words[max(at - 3, 0) : at + 4] if other is not word]
