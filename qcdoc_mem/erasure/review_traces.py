"""Finding what is kept of a review item that waits, or that left the list with no verdict."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from qcdoc_mem.gates.scrubbing import quote_fragments
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.records import Fact, KeptTurn, public_agent_name, text_hash
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import Receipt
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import split_sentences


@dataclass(slots=True)
class Leftovers:
    """What is still kept of some review items."""

    wordings: list[Fact] = field(default_factory=list)
    """Their texts, each as a version of the fact that has the wanted id."""
    review_ids: set[str] = field(default_factory=set)
    """The ids of those that still wait."""
    turn_ids: set[str] = field(default_factory=set)
    """The turns that were held back for them."""


def leftovers(dossier: UserData, agent_name: str, ids: Collection[str]) -> Leftovers:
    """Find what is kept of the review items that have these ids, or whose facts do."""
    share = dossier.agents.get(agent_name, AgentData())
    found = Leftovers()
    for held in share.pending_items.values():
        wording = wording_of(held)
        if held.id in ids:
            wording = replace(wording, id=held.id)
        if wording.id in ids:
            found.wordings.append(wording)
            found.review_ids.add(held.id)
    found.wordings += _from_receipts(dossier.receipts, agent_name, share, ids)
    hashes = {text_hash(fact.content) for fact in found.wordings}
    for tie in share.links:
        stored = share.facts.get(tie.fact_id)
        if tie.text_hash in hashes and (stored is None or text_hash(stored.content) != tie.text_hash):
            found.turn_ids.add(tie.turn_id)
    return found


def wording_of(held: PendingItem) -> Fact:
    """Return an item's text as a fact, whatever its kind."""
    if held.fact:
        return held.fact
    record = held.summary.text if held.summary else ""
    return Fact(held.id, held.note.title if held.note else record, "other", 1, held.at, held.at)


def quoted_sentences(facts: Iterable[Fact], turns: Collection[KeptTurn]) -> set[tuple[str, str]]:
    """Return the turn id and the sentence from which each part of the facts' quotes was taken."""
    found: set[tuple[str, str]] = set()
    for fact in facts:
        place = ("user", fact.thread_id, fact.message_id)
        message = [turn for turn in turns if (turn.role, turn.thread_id, turn.message_id) == place]
        for piece in map(str.strip, quote_fragments(fact)):
            quoted = [turn for turn in message if piece in turn.content]
            if quoted:
                latest = max(quoted, key=lambda turn: turn.received_at)
                found.update((latest.id, sentence) for sentence in split_sentences(latest.content) if piece in sentence)
    return found


def _from_receipts(
    receipts: Sequence[Receipt], agent_name: str, share: AgentData, ids: Collection[str]
) -> Iterator[Fact]:
    """An item that left the list with no verdict, as by an undo, is known only by its receipt and its turns' ties."""
    facts_by_hash = {tie.text_hash: tie.fact_id for tie in share.links if tie.fact_id in ids}
    for receipt in receipts:
        if receipt["agent_name"] != public_agent_name(agent_name):
            continue
        for decision in receipt["rejected"]:
            review_id = decision.get("review_id")
            # A removal that waits for its replacement names the item too, but holds the old fact's text.
            if not (review_id and decision["content"]) or decision["decision"] == "remove":
                continue
            key = review_id if review_id in ids else facts_by_hash.get(text_hash(decision["content"]))
            if key:
                at = parse_time(receipt["at"])
                yield Fact(key, decision["content"], "other", 1, at, at)
