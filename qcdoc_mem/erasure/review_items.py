"""Removing the wording of a review item that was rejected or reworded.

The model's words go at once, with the sentences that were held back for them. A turn that is still served stays, since
it is what the user really said. A later erasure could not find that without the words, so it is worked out now and
kept as pending bars.
"""

from dataclasses import replace

from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.review_traces import quoted_sentences, wording_of
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.pending_erasure import mark_pending
from qcdoc_mem.models.records import Fact, KeptTurn, text_hash
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import Decision, Receipt
from qcdoc_mem.text.words import remove_sentences


def dismissed(
    dossier: UserData, agent_name: str, held: PendingItem, stored_id: str | None, policy: Policy, salt: str
) -> UserData:
    """Return the dossier without the wording of an item. `stored_id` is the record with a person's words."""
    share = dossier.agents.get(agent_name, AgentData())
    wording = wording_of(held)
    ids = [held.id, wording.id]
    if held.fact and stored_id:
        ids.append(stored_id)
    erasure = _erasure_while_waiting(dossier, agent_name, held, policy)
    bars = mark_pending(erasure.rehearsed(salt), agent_name, ids)

    scrubber = Scrubber([wording], (fact.content for fact in share.facts.values()), policy)
    if unapproved_facts([held]):
        share = _without_held_back(share, wording, scrubber)
    return replace(
        dossier,
        agents={**dossier.agents, agent_name: share},
        receipts=tuple(_cleaned(receipt, held.id, share, scrubber) for receipt in dossier.receipts),
        audit_records=tuple(
            replace(read, query=scrubber.scrub_strictly(read.query or "") or None) for read in dossier.audit_records
        ),
        erased_hashes=dossier.erased_hashes | bars,
    )


def _erasure_while_waiting(dossier: UserData, agent_name: str, held: PendingItem, policy: Policy) -> FactErasure:
    """Return the erasure of the item as if it were still on the list. It spares a stored fact with the same id."""
    share = dossier.agents.get(agent_name, AgentData())
    key = held.id
    if held.fact and not held.edits and held.fact.id not in share.facts:
        key = held.fact.id
    share = replace(share, pending_items={**share.pending_items, held.id: held})
    return FactErasure(replace(dossier, agents={**dossier.agents, agent_name: share}), agent_name, [key], policy)


def _without_held_back(share: AgentData, fact: Fact, scrubber: Scrubber) -> AgentData:
    """Cut a fact's sentences from the turns that were held back for it, and let the rest of them be served."""
    wording = (fact.id, text_hash(fact.content))
    holding_back = {tie for tie in share.links if (tie.fact_id, tie.text_hash) == wording}
    quoted = {sentence for _, sentence in quoted_sentences([fact], share.turns.values())}
    turns = dict(share.turns)
    for tie in holding_back:
        turn = turns.pop(tie.turn_id)
        rest = _rest_of(turn, quoted, scrubber)
        # A turn that loses nothing says it across several sentences, so it goes whole.
        if rest and rest != turn.content:
            turns[turn.id] = replace(turn, content=rest)
    ties = frozenset(tie for tie in share.links - holding_back if tie.turn_id in turns)
    # One sentence may be the quote of several items, and approving another would serve it.
    waiting = dict(share.pending_items)
    for key, other in share.pending_items.items():
        if other.fact and not other.edits:
            waiting[key] = replace(other, fact=scrubber.scrub_fact(other.fact))
    return replace(share, turns=turns, links=ties, pending_items=waiting)


def _rest_of(turn: KeptTurn, quoted: set[str], scrubber: Scrubber) -> str:
    if turn.role == "assistant":
        return scrubber.scrub_strictly(turn.content)
    return remove_sentences(scrubber.scrub_text(turn.content), quoted.__contains__)


def _cleaned(receipt: Receipt, review_id: str, share: AgentData, scrubber: Scrubber) -> Receipt:
    def cleaned(decision: Decision) -> Decision:
        if decision.get("review_id") == review_id:
            return {**decision, "content": ""}
        if decision.get("id") in share.facts:
            return decision
        return {**decision, "content": scrubber.scrub_text(decision["content"])}

    applied = [cleaned(decision) for decision in receipt["applied"]]
    rejected = [cleaned(decision) for decision in receipt["rejected"]]
    return {**receipt, "applied": applied, "rejected": rejected}
