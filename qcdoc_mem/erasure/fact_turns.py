"""Removing erased facts from conversations: the turns that are kept for search, and those that wait in the queue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from qcdoc_mem.erasure.review_traces import TurnSentence, find_quoted_sentences
from qcdoc_mem.erasure.targets import ErasureTargets
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import LOST_FACT_ID, KeptTurn, TurnLink, text_hash
from qcdoc_mem.models.user_data import AgentData
from qcdoc_mem.text.words import remove_sentences, split_sentences


@dataclass(frozen=True, slots=True)
class _Message:
    """A kept or queued turn."""

    role: str
    text: str
    is_source: bool = False
    """Whether an erased fact was extracted from it."""


def find_review_sources(agent_data: AgentData, targets: ErasureTargets, match_log: MatchLog) -> set[TurnSentence]:
    """Return the sentences of kept turns that the erased review items came from.

    They are found by the items' quotes, because most items have no link to a turn.
    """
    sources = find_quoted_sentences(targets.review_traces.wordings, agent_data.turns.values())
    match_log.record("source", (_log_entry(source.turn_id, source.sentence) for source in sources))
    if match_log.has_pending:
        for turn in agent_data.turns.values():
            for sentence in split_sentences(turn.content):
                if match_log.matched_earlier("source", _log_entry(turn.id, sentence)):
                    sources.add(TurnSentence(turn.id, sentence))
    return sources


class TurnScrubber:
    """Removes the erased facts from turns, and remembers which sentences it removed."""

    def __init__(
        self, targets: ErasureTargets, review_sources: set[TurnSentence], scrubber: Scrubber, match_log: MatchLog
    ) -> None:
        self._targets = targets
        self._review_sources = review_sources
        self._scrubber = scrubber
        self._match_log = match_log
        self.removed_sentences: set[str] = set()

    def scrub_kept_turns(self, agent_name: str, agent_data: AgentData) -> dict[str, KeptTurn]:
        """Return what is left of an agent's kept turns, by id."""
        repeat_ids = self._targets.repeat_ids.get(agent_name, ())
        source_ids = {link.turn_id for link in agent_data.links if link.fact_id in repeat_ids}
        if agent_name == self._targets.agent_name:
            source_ids |= self._find_source_turn_ids(agent_data)
        threads: dict[str | None, list[KeptTurn]] = {}
        for turn in sorted(agent_data.turns.values(), key=attrgetter("received_at")):
            threads.setdefault(turn.thread_id, []).append(turn)

        remaining = {}
        for thread in threads.values():
            texts = self._scrub_conversation(
                [_Message(turn.role, turn.content, turn.id in source_ids) for turn in thread]
            )
            for turn, text in zip(thread, texts, strict=True):
                content = self._record_and_replay_cuts(turn, text)
                if content:
                    remaining[turn.id] = replace(turn, content=content)
        return remaining

    def update_links(
        self, agent_name: str, links: frozenset[TurnLink], remaining_turns: Mapping[str, KeptTurn]
    ) -> frozenset[TurnLink]:
        """Drop the links of removed turns and erased facts, and link each restored fact to the turns with its quote."""
        updated = set()
        for link in links:
            if link.turn_id in remaining_turns and not self._targets.removes(agent_name, link.fact_id):
                updated.add(link)
        if agent_name != self._targets.agent_name:
            return frozenset(updated)
        for fact in self._targets.restored.values():
            for turn in remaining_turns.values():
                if fact.quote and fact.quote in turn.content:
                    updated.add(TurnLink(turn.id, fact.id, text_hash(fact.content)))
        return frozenset(updated)

    def scrub_queue(self, queued: Mapping[str, Chunk]) -> dict[str, Chunk]:
        """Return what is left of the queued turns, by entry id. An entry that loses all its text is dropped."""
        remaining = {}
        for entry_id, chunk in queued.items():
            texts = self._scrub_conversation([_Message(turn.role, turn.text) for turn in chunk])
            if chunk and chunk[0].role == "assistant":
                # The message that it replies to is in another entry, and may be the one that stated the fact.
                texts[0] = self._scrubber.scrub_strictly(texts[0])
            turns = tuple(replace(turn, text=text) for turn, text in zip(chunk, texts, strict=True) if text)
            if turns:
                remaining[entry_id] = turns
        return remaining

    def _find_source_turn_ids(self, agent_data: AgentData) -> set[str]:
        """Return the ids of the kept turns that the facts were extracted from."""
        targets = self._targets
        source_ids = {link.turn_id for link in agent_data.links if link.fact_id in targets.primary_ids}
        source_ids |= targets.review_traces.turn_ids
        # Where a link was damaged, only the quotes can tell.
        damaged_ids = {link.turn_id for link in agent_data.links if link.fact_id == LOST_FACT_ID}
        damaged_turns = [turn for turn in agent_data.turns.values() if turn.id in damaged_ids]
        quoted = find_quoted_sentences(targets.primary_versions, damaged_turns)
        source_ids.update(source.turn_id for source in quoted | self._review_sources)
        return source_ids

    def _scrub_conversation(self, messages: Sequence[_Message]) -> list[str]:
        """Return what is left of each message's text.

        A message that a fact was extracted from is removed whole, because it may state the fact in any words. An
        assistant's message is scrubbed strictly if the user's message before or after it loses anything.
        """
        texts = []
        changed_user_positions = set()
        for position, message in enumerate(messages):
            text = "" if message.is_source else self._scrubber.scrub_text(message.text)
            texts.append(text)
            if message.role == "user" and text != message.text:
                changed_user_positions.add(position)

        for position, message in enumerate(messages):
            if message.role == "assistant" and changed_user_positions & {position - 1, position + 1}:
                texts[position] = self._scrubber.scrub_strictly(texts[position])
            self.removed_sentences |= _missing_sentences(message.text, texts[position])
        return texts

    def _record_and_replay_cuts(self, turn: KeptTurn, text: str) -> str:
        """Record the sentences that a turn has lost, and remove from `text` those that a pending erasure recorded.

        They are recorded with the turn's id, because what a turn loses depends on its neighbours.
        """
        cut_sentences = _missing_sentences(turn.content, text)
        self._match_log.record("cut", (_log_entry(turn.id, sentence) for sentence in cut_sentences))
        if not self._match_log.has_pending:
            return text

        def was_cut_earlier(sentence: str) -> bool:
            return self._match_log.matched_earlier("cut", _log_entry(turn.id, sentence))

        return remove_sentences(text, was_cut_earlier)


def _missing_sentences(before: str, after: str) -> set[str]:
    if before == after:
        return set()
    return set(split_sentences(before)) - set(split_sentences(after))


def _log_entry(turn_id: str, sentence: str) -> str:
    """Return the text under which the match log records a sentence of one turn."""
    return f"{turn_id} {sentence}"
