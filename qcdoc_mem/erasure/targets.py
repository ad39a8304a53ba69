"""Working out which facts an erasure removes, given the ids that a caller asked for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from qcdoc_mem.erasure.repeats import add_ending_words, find_repeats
from qcdoc_mem.erasure.review_traces import ReviewTraces, find_review_traces
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.related_facts import find_kept_parts
from qcdoc_mem.history.lineage import Lineage, fact_versions, find_predecessors
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.pending_erasure import MatchLog, find_pending
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.models.user_data import UserData


@dataclass(frozen=True)
class ErasureTargets:
    """The facts of one agent that an erasure removes, and the facts that stay."""

    agent_name: str
    primary_ids: set[str]
    """The facts that were asked for, and those that they were merged from."""
    ids: set[str]
    """Every fact that is removed: the primary ones, what they replaced or were merged into, and their repeats.

    It is empty if none of the requested ids is known.
    """
    repeat_ids: dict[str, set[str]]
    """By agent name, the past facts and answers that are removed because they repeat the facts."""
    versions: list[Fact]
    """The versions of the facts whose words are removed from all other text."""
    edited_merges: list[Fact]
    """The merged facts that are removed although a person has edited them, and may have added something else."""
    restored: dict[str, Fact]
    """By id, the facts that had been merged with an erased one, and are stored on their own again."""
    remaining_facts: dict[str, Mapping[str, Fact]]
    """The facts that stay, by agent name and then id. This includes the restored ones."""
    kept_parts: list[Fact]
    """The facts that stay although they are a part of an erased one."""
    review_traces: ReviewTraces
    match_log: MatchLog
    pending_hashes: set[ErasedHash]
    """The hashes of the pending erasures that run as part of this one."""
    primary_pending_hashes: set[ErasedHash]
    """Those of `pending_hashes` that were asked for, instead of belonging to a fact that was only replaced."""

    def removes(self, agent_name: str, record_id: str) -> bool:
        """Tell whether one of any agent's records is removed."""
        if agent_name == self.agent_name:
            return record_id in self.ids
        return record_id in self.repeat_ids.get(agent_name, ())

    @cached_property
    def remaining_texts(self) -> set[str]:
        """The content of each fact that stays."""
        contents: set[str] = set()
        for facts in self.remaining_facts.values():
            contents.update(fact.content for fact in facts.values())
        return contents

    @property
    def primary_versions(self) -> list[Fact]:
        """Those of `versions` that belong to a primary fact."""
        return [fact for fact in self.versions if fact.id in self.primary_ids]


def find_targets(
    user_data: UserData,
    agent_name: str,
    requested_ids: Collection[str],
    policy: Policy,
    today: date,
    *,
    spare_restated: bool = False,
    extra_versions: Sequence[Fact] = (),
    extra_pending_hashes: Collection[ErasedHash] = (),
) -> ErasureTargets:
    """Find the facts that an erasure of `requested_ids` removes.

    Args:
        user_data: Everything that is stored about the user.
        agent_name: The agent whose facts are erased.
        requested_ids: The ids of facts or review items. Unknown ones are ignored.
        policy: The agent's word lists.
        today: The day that decides which facts are past.
        spare_restated: Keep the words of a fact that the user has stated again since.
        extra_versions: Versions of the facts that `user_data` may lack, because they are from another data directory.
        extra_pending_hashes: The hashes of more pending erasures to run.
    """
    agent_data = user_data.agent(agent_name)
    stored = agent_data.facts
    commits = user_data.commits_by(agent_name)
    review_traces = find_review_traces(user_data, agent_name, requested_ids)
    pending_facts = [item.fact for item in agent_data.pending_items.values() if item.fact]
    known = [*stored.values(), *fact_versions(commits), *pending_facts, *review_traces.wordings, *extra_versions]
    known_ids = {fact.id for fact in known}

    merges = Lineage(known)
    primary_ids = known_ids.intersection(requested_ids)
    # A source that is stored again, because its merge was undone, is a separate fact.
    primary_ids |= merges.ancestors(requested_ids) - stored.keys()
    for requested_id in requested_ids:
        if find_pending(user_data.erased_hashes, agent_name, [requested_id]):
            primary_ids.add(requested_id)
    ids = primary_ids | merges.descendants(primary_ids)
    merged_ids = ids - primary_ids
    replaced_ids = find_predecessors(primary_ids, commits, stored, policy, today) - ids
    ids |= replaced_ids

    restored = _find_sources_to_restore(stored, known, ids, policy)
    remaining = {fact_id: fact for fact_id, fact in stored.items() if fact_id not in ids} | restored
    remaining_facts = {name: other.facts for name, other in user_data.agents.items()} | {agent_name: remaining}

    versions = [fact for fact in known if fact.id in primary_ids and not _is_undone_merge(fact, remaining)]
    replaced_versions = [fact for fact in known if fact.id in replaced_ids]
    # Neither an answer nor a remainder shows that the user has said an erased fact again.
    kept_parts = find_kept_parts([*versions, *replaced_versions], remaining.values(), policy)
    part_ids = {part.id for part in kept_parts}
    said_again = [fact for fact in remaining.values() if not fact.is_answer and fact.id not in part_ids]
    versions += _without_current_values(replaced_versions, said_again, policy)
    if spare_restated:
        versions = _without_restated(versions, said_again, policy)

    spared_ids = known_ids - {fact.id for fact in versions}
    pending_hashes = find_pending(user_data.erased_hashes, agent_name, (primary_ids | replaced_ids) - spared_ids)
    pending_hashes.update(extra_pending_hashes)
    targets = ErasureTargets(
        agent_name=agent_name,
        primary_ids=primary_ids,
        ids=ids,
        repeat_ids={},
        versions=add_ending_words(versions, primary_ids, agent_data, commits, policy),
        edited_merges=_find_edited_merges(stored, merged_ids),
        restored=restored,
        remaining_facts=remaining_facts,
        kept_parts=kept_parts,
        review_traces=review_traces,
        match_log=MatchLog(pending_hashes),
        pending_hashes=pending_hashes,
        primary_pending_hashes=find_pending(pending_hashes, agent_name, primary_ids).union(extra_pending_hashes),
    )
    repeats = find_repeats(user_data, targets.versions, primary_ids, remaining_facts, targets.match_log, policy, today)
    return _with_repeats(targets, repeats, known)


def _with_repeats(targets: ErasureTargets, repeats: dict[str, set[str]], known: Sequence[Fact]) -> ErasureTargets:
    """Add the past facts and answers that repeat the targets. A past fact is then erased as a replaced one is."""
    own_ids = repeats.get(targets.agent_name, set()) - targets.ids
    repeat_ids = repeats | {targets.agent_name: own_ids}
    remaining_facts: dict[str, Mapping[str, Fact]] = {}
    for agent_name, facts in targets.remaining_facts.items():
        removed_ids = repeat_ids.get(agent_name, ())
        remaining_facts[agent_name] = {fact.id: fact for fact in facts.values() if fact.id not in removed_ids}
    past_versions = [fact for fact in known if fact.id in own_ids and not fact.is_answer]
    return replace(
        targets,
        ids=targets.ids | own_ids,
        repeat_ids=repeat_ids,
        versions=targets.versions + past_versions,
        restored={fact_id: fact for fact_id, fact in targets.restored.items() if fact_id not in own_ids},
        remaining_facts=remaining_facts,
    )


def _find_edited_merges(stored: Mapping[str, Fact], dependent_ids: set[str]) -> list[Fact]:
    """Return the stored facts among these whose text a person has changed since they were merged."""
    merged_facts = [stored[fact_id] for fact_id in sorted(stored.keys() & dependent_ids)]
    return [fact for fact in merged_facts if fact.source != "consolidation"]


def _is_undone_merge(fact: Fact, remaining: Mapping[str, Fact]) -> bool:
    """Tell whether a fact is an unedited merge of facts that all stay, so that it says nothing of its own."""
    if fact.source != "consolidation" or not fact.merged_from:
        return False
    return all(source_id in remaining for source_id in fact.merged_from)


def _without_current_values(replaced: Sequence[Fact], remaining: Sequence[Fact], policy: Policy) -> list[Fact]:
    """Leave out the replaced facts that a remaining fact states, as when the user has gone back to an old value."""
    if not replaced:
        return []
    terms: set[str] = set()
    for fact in replaced:
        terms.update(policy.analyzer.query_terms(fact.content))
    related = []
    for fact in remaining:
        if not terms.isdisjoint(policy.analyzer.index_terms(fact.content)):
            related.append(fact)
    return _not_stated_by(replaced, related, policy)


def _without_restated(versions: Sequence[Fact], remaining: Sequence[Fact], policy: Policy) -> list[Fact]:
    """Leave out the versions that a newer remaining fact states."""
    if not versions:
        return []
    last_stated_at = max(fact.last_said_at for fact in versions)
    newer = [fact for fact in remaining if fact.last_said_at > last_stated_at]
    return _not_stated_by(versions, newer, policy)


def _not_stated_by(facts: Sequence[Fact], others: Sequence[Fact], policy: Policy) -> list[Fact]:
    unstated = []
    for fact in facts:
        text = "\n".join(other.content for other in others if have_same_subject(other, fact))
        if not _states(text, fact, policy):
            unstated.append(fact)
    return unstated


def _states(text: str, fact: Fact, policy: Policy) -> bool:
    return remove_sentences_stating(text, [fact.content], policy.lexicon) != text


def _find_sources_to_restore(
    stored: Mapping[str, Fact], known: Sequence[Fact], erased_ids: set[str], policy: Policy
) -> dict[str, Fact]:
    """Return the last version of each fact that is not erased, but exists only inside a merged fact that is."""
    latest_versions = {fact.id: fact for fact in reversed(known)}
    restored = {}
    for merged_id in erased_ids & stored.keys():
        merged = stored[merged_id]
        source_ids = list(merged.merged_from)
        visited_ids = set()
        while source_ids:
            source_id = source_ids.pop()
            source = latest_versions.get(source_id)
            if source is None or source_id in visited_ids or source_id in stored:
                continue
            visited_ids.add(source_id)
            if source_id in erased_ids:
                source_ids += source.merged_from
            # A person may have edited the source out of the merged text.
            elif merged.source == "consolidation" or _states(merged.content, source, policy):
                restored[source_id] = _in_state_of(source, merged)
    return restored


def _in_state_of(source: Fact, merged: Fact) -> Fact:
    """Return a part of a merged fact with the ending or the dispute that the whole has had since."""
    return replace(
        source,
        valid_until=merged.valid_until or source.valid_until,
        ended_at=merged.ended_at,
        disputed_at=merged.disputed_at,
        disputed_quote=merged.disputed_quote,
        dispute_awaits_review=merged.dispute_awaits_review,
    )
