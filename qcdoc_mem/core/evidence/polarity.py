"""Which words a sentence affirms and which it negates, and whether one text reverses another."""

from collections.abc import Sequence

from qcdoc_mem.core.evidence.passage import Passage, Polarity, Word, coverage

NEGATORS = ("negation", "negation_after", "refusal")
_AGAINST = (Polarity.NEGATED, Polarity.LESSER)


def mark_polarity(sentence: Sequence[Word]) -> None:
    """Set each word's polarity. A negation reaches to the end of its clause, and leaves a list after it in doubt."""
    state, negator, reached = Polarity.AFFIRMED, None, False
    choosing = conditional = False
    for at, word in enumerate(sentence):
        if at and word.clause != sentence[at - 1].clause:
            carries_on = reached and state is not Polarity.AFFIRMED and not word.has("break", "subject")
            state, negator = Polarity.UNSURE if carries_on else Polarity.AFFIRMED, None
            conditional = conditional and not word.after_pause
            choosing = choosing and not word.has("break")
        conditional = conditional or word.has("condition")
        choosing = choosing or word.has("choosing")
        if word.has("negation", "refusal"):
            doubled = negator is not None and state is Polarity.NEGATED
            if doubled and negator and not (word.has("concord") or negator.has("concord")):
                _set([other for other in sentence[:at] if other.negator is negator], Polarity.UNSURE, None)
                state, negator = Polarity.UNSURE, None
            elif not doubled:
                state, negator, reached = (
                    (Polarity.UNSURE, None, False) if conditional else (Polarity.NEGATED, word, False)
                )
        elif word.has("instead") or (choosing and state is Polarity.AFFIRMED and _compares(sentence, at)):
            state, negator = Polarity.LESSER, word
        else:
            word.polarity, word.negator = state, negator
            reached = reached or word.content
        if word.has("negation_after"):
            clause = [other for other in sentence[max(at - 30, 0) : at] if other.clause == word.clause]
            _set(clause, Polarity.NEGATED, word)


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
    """ "Guitar rather than mandolin" against "mandolin, not guitar"."""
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
        hedges = [word for word in claim if word.has("averse", "past", "limit", "change") and not scope.find(word)]
        if hedges or clause.has(*NEGATORS):
            continue
        nothing_else = coverage(claim.substance, scope) == 1
        if negator.has("instead", "comparison"):
            if nothing_else:
                return True
        elif nothing_else or (len(echoed) * 2 > len(denied) and not _shifts_the_subject(clause, scope, source)):
            return True
    return False


def _shifts_the_subject(clause: Passage, scope: Passage, source: Passage) -> bool:
    """Tell whether most of a clause is about something other than the denied words, so that it may only mention them."""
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
        nearby = [word for word in source if word.sentence in sentences]
        if any(word.has("averse", "past", "limit", "change", "ended") and not scope.find(word) for word in nearby):
            continue
        if clause.has(*NEGATORS) or _has_dangling_negation(source):
            continue
        # "Tastes like soap" supports "dislikes", so the source must show the liking, or use the very verb that is denied.
        if clause.has("liking") or (not negator.has("refusal") and source.find(scope.content[0])):
            return True
    return False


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
    """ "Tolerates" against "intolerant"."""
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
