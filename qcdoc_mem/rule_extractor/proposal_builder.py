"""Apply a batch's statements, in order, to the stored facts and to each other, and give the net change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qcdoc_mem.models.proposal import Addition, Proposal, Reinforcement, Removal
from qcdoc_mem.models.records import Fact
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.rule_extractor.normalized_fact import (
    NormalizedFact,
    bearing,
    can_end,
    normalize_fact,
    restates,
    supersedes,
    varies,
)
from qcdoc_mem.rule_extractor.own_text import HIDDEN
from qcdoc_mem.rule_extractor.statements import Candidate, Statement
from qcdoc_mem.text.words import fold, stem

_MAX_CANDIDATES = 60
_MAX_RETIRED = 5
"""A phrase that fits more facts than this does not say which it means."""
_MAX_QUOTE_CHARS = 600


@dataclass(eq=False, slots=True)
class _Entry:
    """A stored fact (with an `id`) or a candidate of this batch, and what has happened to it."""

    gist: NormalizedFact
    id: str = ""
    candidate: Candidate | None = None
    said: Statement | None = None
    ended_by: Statement | None = None
    replaces: list["_Entry"] = field(default_factory=list)


class ProposalBuilder:
    """The working state of one batch."""

    def __init__(self, facts: Collection[Fact], languages: Sequence[Language]) -> None:
        self._facts = facts
        self._languages = languages
        self._stored: dict[str, _Entry] = {}
        self._candidates: list[_Entry] = []
        self._holders: dict[str, list[int]] = {}

    def enter(self, statement: Statement) -> None:
        """Apply one statement. A later one overrides an earlier one."""
        ended = self._end(statement) if statement.ended else []
        if statement.candidate and not (ended and statement.only_ending):
            self._candidate(statement, statement.candidate, ended)

    def proposal(self) -> Proposal:
        """Return the net effect of everything entered."""
        standing = [entry for entry in self._candidates if not entry.ended_by]
        replaced = {old.id for entry in standing for old in entry.replaces}
        stored = [entry for entry in self._stored.values() if entry.id not in replaced]
        return Proposal(
            add=tuple(
                _addition(entry, entry.candidate, entry.said) for entry in standing if entry.candidate and entry.said
            ),
            reinforce=tuple(Reinforcement(id=e.id, quote=_quote(e.said)) for e in stored if e.said and not e.ended_by),
            remove=tuple(_removal(entry.id, entry.ended_by) for entry in stored if entry.ended_by),
        )

    def _end(self, statement: Statement) -> list[_Entry]:
        text, slots = statement.ended, []
        for language in self._languages:
            for slot in language.slots:
                if slot.called.search(statement.ended):
                    slots.append(slot.name)
                    text = slot.called.sub(" ", text)
        topic = normalize_fact(text, self._languages)
        scores = {
            entry: bearing(topic, slots, entry.gist, loosely=statement.forget)
            for entry in self._related(topic, slots)
            if not entry.ended_by and (statement.forget or can_end(topic, entry.gist))
        }
        best = max(scores.values(), default=0)
        # "Sold the whole Nikon kit" is half about a fact, which will do if that half is a name and fits one alone.
        named = sum(score == best for score in scores.values()) == 1 and _shares_a_name(statement.ended, scores, best)
        enough = best > 0.5 or (best == 0.5 and (statement.forget or named))
        ended = [entry for entry, score in scores.items() if score == best] if enough else []
        if len(ended) > _MAX_RETIRED:
            return []
        for entry in ended:
            entry.ended_by = statement
        return ended

    def _candidate(self, statement: Statement, candidate: Candidate, ended: Sequence[_Entry]) -> None:
        gist = normalize_fact(candidate.content, self._languages)
        replacing = ("always", "on change") if statement.changed else ("always",)
        related = self._related(gist, [name for name, value in gist.slots.items() if value.replaced in replacing])
        same = next((entry for entry in related if restates(gist, entry.gist)), None)
        rivals = [] if statement.additive else _rivals(statement, gist, [e for e in related if e is not same])
        rivals += [entry for entry in ended if entry is not same and entry not in rivals]
        for rival in rivals:
            rival.ended_by = rival.ended_by or statement
        if same:
            same.said, same.ended_by = same.said or statement, None
            for entry in self._candidates:
                entry.replaces = [old for old in entry.replaces if old is not same]
            return
        replaces = [old for rival in rivals for old in ([rival] if rival.id else rival.replaces)]
        self._candidates.append(
            _Entry(gist, candidate=candidate, said=statement, replaces=list(dict.fromkeys(replaces)))
        )

    def _related(self, gist: NormalizedFact, slots: Iterable[str]) -> list[_Entry]:
        """Return the recent candidates, and the stored facts that share the rarest terms or a slot with `gist`."""
        weights: dict[int, float] = {}
        for holders in [*map(self._holding, gist.terms), *map(self._filling, slots)]:
            for index in holders:
                weights[index] = weights.get(index, 0) + 1 / len(holders)
        related = []
        for index in sorted(weights, key=weights.__getitem__, reverse=True)[:_MAX_CANDIDATES]:
            fact = self._folded[index][0]
            if fact.id not in self._stored:
                self._stored[fact.id] = _Entry(normalize_fact(fact.content, self._languages), fact.id)
            related.append(self._stored[fact.id])
        return related + self._candidates[-_MAX_CANDIDATES:]

    @cached_property
    def _folded(self) -> list[tuple[Fact, str]]:
        return [(fact, fold(fact.content)) for fact in self._facts]

    def _holding(self, term: str) -> list[int]:
        if term not in self._holders:
            start = term[:-1] if len(term) > 3 else term  # A stem's last letter may differ from the word's.
            self._holders[term] = [n for n, (_, text) in enumerate(self._folded) if start in text]
        return self._holders[term]

    def _filling(self, slot_name: str) -> list[int]:
        name = slot_name.split()[0]
        key = f"slot {name}"
        if key not in self._holders:
            self._holders[key] = [
                n
                for language in self._languages
                for slot in language.slots
                if slot.name == name
                for n, (fact, _) in enumerate(self._folded)
                if language.script.search(fact.content) and slot.values(fact.content)
            ]
        return self._holders[key]


def _shares_a_name(ended: str, scores: Mapping[_Entry, float], best: float) -> bool:
    names = {stem(fold(word)) for word in ended.split() if word[0].isupper()}
    return any(score == best and names & entry.gist.content_terms for entry, score in scores.items())


def _rivals(statement: Statement, gist: NormalizedFact, entries: Sequence[_Entry]) -> list[_Entry]:
    """Return the entries whose place the new candidate takes."""
    entries = [e for e in entries if not (e.said and e.said.sentence is statement.sentence and not statement.changed)]
    rivals = [entry for entry in entries if supersedes(gist, entry.gist, changed=statement.changed)]
    if not rivals and statement.changed and not statement.ended:
        similar = [
            entry for entry in entries if not entry.ended_by and varies(gist, entry.gist, instead=statement.instead)
        ]
        rivals = similar if len(similar) == 1 else []
    return rivals if len(rivals) <= _MAX_RETIRED else []


def _quote(statement: Statement) -> str:
    return statement.sentence.turn.text[statement.start : statement.end]


def _evidence(statement: Statement, endings: Iterable[Statement | None] = ()) -> str:
    """Quote a change with the rest of its sentence and any nearby ending, since those say that it is a change."""
    sentence = statement.sentence
    near = [sentence, *(ending.sentence for ending in endings if ending and ending.sentence.turn is sentence.turn)]
    quote = sentence.turn.text[min(s.start for s in near) : max(s.start + len(s.text) for s in near)]
    unfit = len(quote) > _MAX_QUOTE_CHARS or "[redacted]" in quote or HIDDEN in sentence.text
    return _quote(statement) if unfit else quote


def _addition(entry: _Entry, candidate: Candidate, said: Statement) -> Addition:
    return Addition(
        quote=_evidence(said, (old.ended_by for old in entry.replaces)) if entry.replaces else _quote(said),
        content=candidate.content,
        category=candidate.category,
        confidence=candidate.confidence,
        scope="user",
        durability="durable",
        authority="descriptive",
        valid_days=candidate.valid_days,
        replaces=tuple(old.id for old in entry.replaces),
    )


def _removal(fact_id: str, statement: Statement) -> Removal:
    reason = "the user asked to have it forgotten" if statement.forget else "the user said that it no longer holds"
    return Removal(id=fact_id, quote=_evidence(statement), scope="user", reason=reason)
