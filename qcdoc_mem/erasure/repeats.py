"""Finding where else erased facts were said: in past facts, in answers, and in the words that ended them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import date

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.related_facts import RepeatFinder, with_ending_words
from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AgentData, UserData


def find_repeats(
    user_data: UserData,
    versions: Sequence[Fact],
    primary_ids: Container[str],
    remaining_facts: Mapping[str, Mapping[str, Fact]],
    match_log: MatchLog,
    policy: Policy,
    today: date,
) -> dict[str, set[str]]:
    """Return, by agent name, the ids of the past facts and answers, stored or not, that repeat the `versions`."""
    current_facts = []
    for facts in remaining_facts.values():
        current_facts += [fact for fact in facts.values() if not fact.is_answer and not fact.is_past(today)]
    primary_versions = [fact for fact in versions if fact.id in primary_ids]
    replaced_versions = [fact for fact in versions if fact.id not in primary_ids]
    finder = RepeatFinder(primary_versions, replaced_versions, current_facts, policy)

    repeats: dict[str, set[str]] = {}
    for agent_name, facts in remaining_facts.items():
        for fact in _list_records(user_data, agent_name, facts):
            if not fact.is_answer and not fact.is_past(today):
                continue
            if match_log.record_and_check("repeat", f"{fact.id} {fact.content}", finder.is_repeat(fact)):
                repeats.setdefault(agent_name, set()).add(fact.id)
    return repeats


def add_ending_words(
    versions: Sequence[Fact], ids: Container[str], agent_data: AgentData, commits: Sequence[Commit], policy: Policy
) -> list[Fact]:
    """Return the versions, with the words that ended them added to those that have one of these ids."""
    # A verdict rests on no words, so the message of that time is about something else.
    expired_ids: set[str] = set()
    for commit in commits:
        expired_ids.update(change.id for change in commit.facts if change.action == "expire")
    other_facts = [*agent_data.facts.values(), *fact_versions(commits)]
    completed = []
    for fact in dict.fromkeys(versions):
        if fact.id in ids and fact.id not in expired_ids:
            completed.append(with_ending_words(fact, agent_data.turns.values(), other_facts, policy))
        else:
            completed.append(fact)
    return completed


def _list_records(user_data: UserData, agent_name: str, remaining: Mapping[str, Fact]) -> Iterator[Fact]:
    """Yield an agent's remaining facts, and those that are only in its history or its review queue."""
    yield from remaining.values()
    agent_data = user_data.agent(agent_name)
    pending_facts = [item.fact for item in agent_data.pending_items.values() if item.fact]
    for fact in (*pending_facts, *fact_versions(user_data.commits_by(agent_name))):
        if fact.id not in remaining and fact.id not in agent_data.facts:
            yield fact
