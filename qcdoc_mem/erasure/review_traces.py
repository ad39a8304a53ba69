"""Finding what is stored of a review item that is still pending, or that left the review queue with no verdict."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from qcdoc_mem.gates.review_queue import dispute_review_id
from qcdoc_mem.gates.scrubbing import split_fragments
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.dispute_words import split_dispute, words_as_fact
from qcdoc_mem.models.records import Fact, KeptTurn, public_agent_name, summary_text, text_hash
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import split_sentences


@dataclass(slots=True)
class ReviewTraces:
    """What is still stored of some review items."""

    wordings: list[Fact] = field(default_factory=list)
    """The items' texts, each as a version of a fact that has the id which was asked for."""
    review_ids: set[str] = field(default_factory=set)
    """The ids of the items that are still pending."""
    turn_ids: set[str] = field(default_factory=set)
    """The kept turns that are hidden from search because the items were never approved."""


class TurnSentence(NamedTuple):
    """One sentence of a kept turn."""

    turn_id: str
    sentence: str


def find_review_traces(user_data: UserData, agent_name: str, ids: Collection[str]) -> ReviewTraces:
    """Find what is stored of the review items that have these ids, or whose facts do."""
    agent_data = user_data.agent(agent_name)
    traces = ReviewTraces()
    for item in agent_data.pending_items.values():
        wording = item_as_fact(item)
        if item.id in ids:
            wording = replace(wording, id=item.id)
        if wording.id in ids:
            traces.wordings.append(wording)
            traces.review_ids.add(item.id)
    for fact in agent_data.facts.values():
        if fact.disputed_at and (review_id := dispute_review_id(fact)) in ids:
            for words in split_dispute(fact):
                traces.wordings.append(words_as_fact(words, fact, review_id, agent_data.turns.values()))
    traces.wordings += _find_wordings_in_receipts(user_data, agent_name, ids)

    wording_hashes = {text_hash(wording.content) for wording in traces.wordings}
    for link in agent_data.links:
        if link.text_hash not in wording_hashes:
            continue
        stored = agent_data.facts.get(link.fact_id)
        if stored is None or text_hash(stored.content) != link.text_hash:
            traces.turn_ids.add(link.turn_id)
    return traces


def item_as_fact(item: PendingItem) -> Fact:
    """Return a review item's fact. For a note or a summary, return a placeholder with its title or its text."""
    if item.fact:
        return item.fact
    text = item.note.title if item.note else summary_text(item.summary)
    return make_placeholder_fact(item.id, text, item.at)


def make_placeholder_fact(fact_id: str, text: str, at: datetime) -> Fact:
    """Wrap a text in a fact that is never stored, so that it can be erased in the same way as a real one."""
    return Fact(fact_id, text, category="other", confidence=1, created_at=at, updated_at=at)


def find_quoted_sentences(facts: Iterable[Fact], turns: Collection[KeptTurn]) -> set[TurnSentence]:
    """Return the sentences of the kept turns from which the facts' quotes were taken."""
    quoted: set[TurnSentence] = set()
    for fact in facts:
        candidates = [turn for turn in turns if _is_from_same_message(turn, fact)]
        for fragment in map(str.strip, split_fragments(fact.quote)):
            matching_turns = [turn for turn in candidates if fragment in turn.content]
            if not matching_turns:
                continue
            latest = max(matching_turns, key=attrgetter("received_at"))
            for sentence in split_sentences(latest.content):
                if fragment in sentence:
                    quoted.add(TurnSentence(latest.id, sentence))
    return quoted


def _is_from_same_message(turn: KeptTurn, fact: Fact) -> bool:
    return turn.role == "user" and turn.thread_id == fact.thread_id and turn.message_id == fact.message_id


def _find_wordings_in_receipts(user_data: UserData, agent_name: str, ids: Collection[str]) -> Iterator[Fact]:
    """Yield the texts that receipts have for the review items.

    An item that left the queue with no verdict, as through an undo, is known only by its receipt and its turns' links.
    """
    links = user_data.agent(agent_name).links
    fact_ids_by_hash = {link.text_hash: link.fact_id for link in links if link.fact_id in ids}
    for receipt in user_data.receipts:
        if receipt["agent_name"] != public_agent_name(agent_name):
            continue
        for decision in receipt["rejected"]:
            review_id = decision.get("review_id")
            content = decision["content"]
            # A removal that waits for its replacement names the item too, but contains the old fact's text.
            if not review_id or not content or decision["decision"] == "remove":
                continue
            record_id = review_id if review_id in ids else fact_ids_by_hash.get(text_hash(content))
            if record_id:
                yield make_placeholder_fact(record_id, content, parse_time(receipt["at"]))
