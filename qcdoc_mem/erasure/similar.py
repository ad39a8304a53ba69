"""Finding the text that an erasure leaves although it may say the same, so that a person can decide about it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from qcdoc_mem.gates.evidence import shares_key_term
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import NOTES_AGENT, Fact, Note
from qcdoc_mem.models.user_data import AgentData
from qcdoc_mem.text.words import split_sentences


@dataclass(frozen=True, slots=True)
class SimilarText:
    """A text that stays after an erasure, and may say the same as an erased fact."""

    agent_name: str
    record_id: str
    """The id of a fact or a note, or the section of a summary."""
    text: str


class SimilarTextFinder:
    """Looks for the erased facts with looser tests than the erasure itself uses, since it only reports."""

    def __init__(self, facts: Sequence[Fact], scrubber: Scrubber, match_log: MatchLog, policy: Policy) -> None:
        """`scrubber` and `match_log` are the erasure's own."""
        self._statements = [fact.content for fact in facts]
        self._has_user_facts = any(not fact.is_answer for fact in facts)
        self._dispute_times = {fact.disputed_at for fact in facts}
        self._scrubber = scrubber
        # This one is told of no remaining texts, so a rare word counts even if a remaining fact has it too.
        self._broad_scrubber = Scrubber(facts, (), policy)
        self._match_log = match_log
        self._lexicon = policy.lexicon

    def find_in_facts(self, facts_by_agent: Mapping[str, Mapping[str, Fact]]) -> Iterator[SimilarText]:
        """Yield each similar fact, each that came from words which disputed an erased one, and each related answer."""
        for agent_name, facts in facts_by_agent.items():
            for fact in facts.values():
                if self._is_similar(fact.content) or self._is_from_dispute(fact) or self._is_related_answer(fact):
                    yield SimilarText(agent_name, fact.id, fact.content)

    def find_in_notes(self, versions: Iterable[Note]) -> Iterator[SimilarText]:
        """Yield the first similar text of each note, given all the notes' versions as they are after the erasure."""
        reported_ids = set()
        for note in versions:
            if note.id in reported_ids:
                continue
            file_name = note.name.replace("-", " ")
            for text in (note.title, *note.tags, file_name, *split_sentences(note.content), note.extra):
                if self._is_similar(text):
                    reported_ids.add(note.id)
                    yield SimilarText(NOTES_AGENT, note.id, text)
                    break

    def find_in_summaries(self, agents: Mapping[str, AgentData]) -> Iterator[SimilarText]:
        """Yield each summary sentence that the erasure leaves, and that shares a key term with the facts."""
        for agent_name, agent_data in agents.items():
            for section, summary in agent_data.summaries.items():
                for sentence in split_sentences(self._scrubber.scrub_text(summary.text)):
                    if self._shares_key_term(sentence):
                        yield SimilarText(agent_name, section, sentence)

    def _is_related_answer(self, fact: Fact) -> bool:
        return fact.is_answer and self._has_user_facts and self._shares_key_term(fact.content)

    def _shares_key_term(self, text: str) -> bool:
        matches = shares_key_term(text, self._statements, self._lexicon)
        return self._match_log.record_and_check("bears on", text, matches)

    def _is_from_dispute(self, fact: Fact) -> bool:
        return fact.created_at in self._dispute_times and self._broad_scrubber.has_dispute_term(fact.content)

    def _is_similar(self, text: str) -> bool:
        if self._match_log.record_and_check("similar", text, self._broad_scrubber.reveals_facts(text)):
            return True
        return self._scrubber.reveals_facts(text)
