"""Removing the wording of a review item that was rejected or reworded, and finding what is left of it to erase.

The model's words go at once, with the turns that were held back for them. A turn that is still served stays, since it
is what the user really said. It is marked with hashes of the parts that bear on the item, for a later erasure.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from qcdoc_mem.core.bars import Bars, bar
from qcdoc_mem.core.changes import Held
from qcdoc_mem.core.dossier import Dossier, Share
from qcdoc_mem.core.held import unserved
from qcdoc_mem.core.policy import Policy
from qcdoc_mem.core.records import Fact, KeptTurn, named_agent, text_hash
from qcdoc_mem.core.scrubbing import Scrubber, pieces_of
from qcdoc_mem.core.text import sentences, words
from qcdoc_mem.core.times import read_time
from qcdoc_mem.results import Decision, Receipt


@dataclass(slots=True)
class Leftovers:
    """What is still kept of some items that wait for review, or once did."""

    ids: set[str] = field(default_factory=set)
    """Those of the wanted ids that name such an item."""
    wordings: list[Fact] = field(default_factory=list)
    """Their texts, or the rare words of them, each as a version of the fact that has the wanted id."""
    turn_ids: set[str] = field(default_factory=set)
    """The turns that were held back for them."""
    said: list[tuple[str, KeptTurn]] = field(default_factory=list)
    """The marked sentences, each with its turn."""


def dismissed(
    dossier: Dossier, agent_name: str, held: Held, stored_id: str | None, policy: Policy, salt: str
) -> Dossier:
    """Return the dossier without the wording of an item. `stored_id` is the record with a person's words."""
    share = dossier.agents.get(agent_name, Share())
    own_ids = [held.id]
    if held.fact and not held.edits and held.fact.id != stored_id:
        own_ids.append(held.fact.id)
    scrubber = Scrubber([_wording(held)], (fact.content for fact in share.facts.values()), policy)

    hidden = set()
    waiting = dict(share.held)
    for fact in unserved([held]):
        if fact.id not in share.facts or text_hash(share.facts[fact.id].content) != text_hash(fact.content):
            wording = (fact.id, text_hash(fact.content))
            hidden = {tie.turn_id for tie in share.ties if (tie.fact_id, tie.text_hash) == wording}
            # One sentence may be the quote of several items, and approving another would serve it.
            for key, other in share.held.items():
                if other.fact and not other.edits:
                    waiting[key] = replace(other, fact=scrubber.fact(other.fact))
    ids = [*own_ids, stored_id] if stored_id and held.fact else own_ids
    turns = {key: _marked(turn, ids, held, scrubber) for key, turn in share.turns.items() if key not in hidden}
    ties = frozenset(tie for tie in share.ties if tie.turn_id in turns)

    return replace(
        dossier,
        agents={**dossier.agents, agent_name: replace(share, turns=turns, ties=ties, held=waiting)},
        receipts=tuple(_cleaned(receipt, held.id, share, scrubber) for receipt in dossier.receipts),
        reads=tuple(replace(read, query=scrubber.reply(read.query or "") or None) for read in dossier.reads),
        bars=dossier.bars.union(bar("id", _dismissed_id(key), salt) for key in own_ids),
    )


def leftovers(dossier: Dossier, agent_name: str, ids: Collection[str], policy: Policy) -> Leftovers:
    """Find what is kept of the review items with these ids, and of the earlier wordings of the facts with them."""
    share = dossier.agents.get(agent_name, Share())
    bars = Bars(dossier.bars, policy.analyzer)
    found = Leftovers(ids={key for key in ids if bars.hold_id(_dismissed_id(key))})
    for key in ids:
        if key in share.held:
            found.wordings.append(replace(_wording(share.held[key]), id=key))
    for turn in share.turns.values():
        _add_marked(found, turn, ids)
    _add_from_receipts(found, dossier.receipts, agent_name, share, ids)
    found.ids.update(fact.id for fact in found.wordings)
    return found


def _dismissed_id(key: str) -> str:
    """Return the name under which an id is remembered. It is not the id itself, which would count as erased."""
    return f"dismissed {key}"


def _wording(held: Held) -> Fact:
    """Return an item's text as a fact, whatever its kind."""
    if held.fact:
        return held.fact
    record = held.summary.text if held.summary else ""
    return Fact(held.id, held.note.title if held.note else record, "other", 1, held.at, held.at)


def _marked(turn: KeptTurn, ids: Sequence[str], held: Held, scrubber: Scrubber) -> KeptTurn:
    quoted = []
    if held.fact and (turn.role, turn.thread_id, turn.message_id) == (
        "user",
        held.fact.thread_id,
        held.fact.message_id,
    ):
        quoted = [piece.strip() for piece in pieces_of(held.fact)]
    parts = []
    for sentence in sentences(turn.content):
        if scrubber.holds(sentence) or any(piece in sentence for piece in quoted):
            parts += [sentence, *scrubber.rare_words(sentence)]
    if not parts:
        return turn
    marks = {(key, text_hash(part)) for key in ids for part in parts}
    return replace(turn, marks=tuple(sorted(marks.union(turn.marks))))


def _cleaned(receipt: Receipt, review_id: str, share: Share, scrubber: Scrubber) -> Receipt:
    def cleaned(decision: Decision) -> Decision:
        if decision.get("review_id") == review_id:
            return {**decision, "content": ""}
        if decision.get("id") in share.facts:
            return decision
        return {**decision, "content": scrubber.text(decision["content"])}

    applied = [cleaned(decision) for decision in receipt["applied"]]
    rejected = [cleaned(decision) for decision in receipt["rejected"]]
    return {**receipt, "applied": applied, "rejected": rejected}


def _add_marked(found: Leftovers, turn: KeptTurn, ids: Collection[str]) -> None:
    wanted = {digest: key for key, digest in turn.marks if key in ids}
    if not wanted:
        return
    found.ids.update(wanted.values())
    for sentence in sentences(turn.content):
        if text_hash(sentence) in wanted:
            found.said.append((sentence, turn))
    for word in set(words(turn.content)):
        if key := wanted.get(text_hash(word)):
            found.wordings.append(Fact(key, word, "other", 1, turn.created_at, turn.created_at))


def _add_from_receipts(
    found: Leftovers, receipts: Sequence[Receipt], agent_name: str, share: Share, ids: Collection[str]
) -> None:
    """An item that left the list with no verdict, as by an undo, is known only by its receipt and its turns' ties."""
    facts_by_hash = {tie.text_hash: tie.fact_id for tie in share.ties if tie.fact_id in ids}
    hashes = set()
    for receipt in receipts:
        if receipt["agent_name"] != named_agent(agent_name):
            continue
        for decision in receipt["rejected"]:
            review_id = decision.get("review_id")
            # A removal that waits for its replacement names the item too, but holds the old fact's text.
            if not (review_id and decision["content"]) or decision["decision"] == "remove":
                continue
            digest = text_hash(decision["content"])
            key = review_id if review_id in ids else facts_by_hash.get(digest)
            if key:
                at = read_time(receipt["at"])
                found.wordings.append(Fact(key, decision["content"], "other", 1, at, at))
                hashes.add(digest)
    for tie in share.ties:
        if tie.text_hash in hashes and tie.fact_id not in share.facts:
            found.turn_ids.add(tie.turn_id)
