"""Removing the wording of a review item that a person rejected or reworded.

The model's words are removed at once, along with the sentences of kept turns that were hidden while the item was
pending. A turn that search still returns stays, because it is what the user really said. A later erasure of the item
could not find that turn without the words, so the erasure is worked out now and stored as pending hashes.
"""

from dataclasses import replace

from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.review_traces import find_quoted_sentences, item_as_fact
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.pending_erasure import mark_pending
from qcdoc_mem.models.records import Fact, KeptTurn, text_hash
from qcdoc_mem.models.user_data import AgentData, AuditRecord, UserData
from qcdoc_mem.results import Decision, Receipt
from qcdoc_mem.text.words import remove_sentences


def remove_item_wording(
    user_data: UserData, agent_name: str, item: PendingItem, stored_id: str | None, policy: Policy, salt: str
) -> UserData:
    """Return a user's data without the wording of an item that has just left the review queue.

    `stored_id` is the id of the record that was stored in a person's words, or None if the item was rejected.
    """
    wording = item_as_fact(item)
    trigger_ids = [item.id, wording.id]
    if item.fact and stored_id:
        trigger_ids.append(stored_id)
    erasure = _build_erasure_as_if_pending(user_data, agent_name, item, policy)
    pending_hashes = mark_pending(erasure.dry_run(salt), agent_name, trigger_ids)

    agent_data = user_data.agent(agent_name)
    scrubber = Scrubber([wording], (fact.content for fact in agent_data.facts.values()), policy)
    if unapproved_facts([item]):
        agent_data = _scrub_hidden_turns(agent_data, wording, scrubber)
        agent_data = _scrub_other_pending_facts(agent_data, scrubber)
    return replace(
        user_data.with_agent(agent_name, agent_data),
        receipts=tuple(_scrub_receipt(receipt, item.id, agent_data, scrubber) for receipt in user_data.receipts),
        audit_records=tuple(_scrub_audit_record(record, scrubber) for record in user_data.audit_records),
        erased_hashes=user_data.erased_hashes | pending_hashes,
    )


def _build_erasure_as_if_pending(
    user_data: UserData, agent_name: str, item: PendingItem, policy: Policy
) -> FactErasure:
    """Return the erasure of the item as if it were still in the queue. It spares a stored fact with the same id."""
    agent_data = user_data.agent(agent_name)
    erased_id = item.id
    if item.fact and not item.edits and item.fact.id not in agent_data.facts:
        erased_id = item.fact.id
    agent_data = replace(agent_data, pending_items={**agent_data.pending_items, item.id: item})
    return FactErasure(user_data.with_agent(agent_name, agent_data), agent_name, [erased_id], policy, item.at.date())


def _scrub_hidden_turns(agent_data: AgentData, fact: Fact, scrubber: Scrubber) -> AgentData:
    """Cut a fact's sentences from the turns that were hidden while it was pending, and let search return the rest."""
    content_hash = text_hash(fact.content)
    hiding_links = {link for link in agent_data.links if link.fact_id == fact.id and link.text_hash == content_hash}
    quoted_sentences = {source.sentence for source in find_quoted_sentences([fact], agent_data.turns.values())}
    turns = dict(agent_data.turns)
    for link in hiding_links:
        turn = turns.pop(link.turn_id)
        content = _scrub_turn(turn, quoted_sentences, scrubber)
        # A turn that loses nothing must state the fact across several sentences, so it is removed whole.
        if content and content != turn.content:
            turns[turn.id] = replace(turn, content=content)
    links = frozenset(link for link in agent_data.links - hiding_links if link.turn_id in turns)
    return replace(agent_data, turns=turns, links=links)


def _scrub_turn(turn: KeptTurn, quoted_sentences: set[str], scrubber: Scrubber) -> str:
    if turn.role == "assistant":
        return scrubber.scrub_strictly(turn.content)
    return remove_sentences(scrubber.scrub_text(turn.content), lambda sentence: sentence in quoted_sentences)


def _scrub_other_pending_facts(agent_data: AgentData, scrubber: Scrubber) -> AgentData:
    """Scrub the other new facts in the queue. They may quote the same sentence, and approving one would reveal it."""
    pending_items = dict(agent_data.pending_items)
    for review_id, item in agent_data.pending_items.items():
        if item.fact and not item.edits:
            pending_items[review_id] = replace(item, fact=scrubber.scrub_fact(item.fact))
    return replace(agent_data, pending_items=pending_items)


def _scrub_receipt(receipt: Receipt, review_id: str, agent_data: AgentData, scrubber: Scrubber) -> Receipt:
    def scrub_decision(decision: Decision) -> Decision:
        if decision.get("review_id") == review_id:
            return {**decision, "content": ""}
        if decision.get("id") in agent_data.facts:
            return decision
        return {**decision, "content": scrubber.scrub_text(decision["content"])}

    applied = [scrub_decision(decision) for decision in receipt["applied"]]
    rejected = [scrub_decision(decision) for decision in receipt["rejected"]]
    return {**receipt, "applied": applied, "rejected": rejected}


def _scrub_audit_record(record: AuditRecord, scrubber: Scrubber) -> AuditRecord:
    query = scrubber.scrub_strictly(record.query or "")
    return replace(record, query=query or None)
