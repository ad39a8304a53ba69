"""What a user's history says of their facts: every version, what came of each, and which wait to be erased."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from qcdoc_mem.gates.evidence.statements import share_a_single_valued_topic, share_a_verb
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AgentData, UserData

FORGET_GRACE_PERIOD = timedelta(days=7)
"""How long a fact that the user asked to have forgotten stays in history."""


def fact_versions(commits: Iterable[Commit]) -> Iterator[Fact]:
    """Yield each fact as it stood before and after each change."""
    return (fact for commit in commits for change in commit.facts for fact in (change.before, change.after) if fact)


class Lineage:
    """Which facts came of which."""

    def __init__(self, facts: Iterable[Fact], parents_of: Callable[[Fact], Sequence[str]]) -> None:
        self._parents: dict[str, set[str]] = {}
        self._children: dict[str, set[str]] = {}
        for fact in facts:
            for parent in parents_of(fact):
                self._parents.setdefault(fact.id, set()).add(parent)
                self._children.setdefault(parent, set()).add(fact.id)

    def ancestors(self, ids: Iterable[str]) -> set[str]:
        """Return what these came of, however long ago."""
        return _reach(ids, self._parents)

    def descendants(self, ids: Iterable[str]) -> set[str]:
        """Return what came of these, however indirectly."""
        return _reach(ids, self._children)


def predecessors(
    ids: Iterable[str], commits: Sequence[Commit], standing: Mapping[str, Fact], policy: Policy
) -> set[str]:
    """Return the facts that these replaced or were merged from, however long ago, and that live on in no other."""
    steps: dict[str, set[str]] = {}
    for commit in commits:
        gone = [change.before for change in commit.facts if change.before and change.action in ("replace", "remove")]
        for change in commit.facts:
            if change.after and not change.before:
                earlier = steps.setdefault(change.id, set())
                earlier.update(change.after.merged_from)
                earlier.update(old.id for old in gone if _takes_the_place_of(change.after, old, commit, policy))
    ids = set(ids)
    known = [*standing.values(), *fact_versions(commits)]
    alive = standing.keys() | Lineage(known, lambda fact: fact.merged_from).ancestors(standing.keys() - ids)
    return _reach(ids, {key: earlier - alive for key, earlier in steps.items()})


def _takes_the_place_of(new: Fact, old: Fact, commit: Commit, policy: Policy) -> bool:
    """Models often write a replacement as a removal beside an addition, and then only their words pair the two."""
    if old.id in new.replaces:
        return True
    if not any(change.id == old.id and change.action == "remove" for change in commit.facts):
        return False
    analyzer = policy.analyzer
    new_terms = analyzer.content_terms(new.content)
    old_terms = analyzer.content_terms(old.content)
    if len(set(new_terms) & set(old_terms)) > 1:
        return True
    if share_a_verb(new.content, old.content, policy.lexicon):
        return True
    if not new_terms or new_terms[:1] != old_terms[:1]:
        return False
    # One shared word may be only the subject, as in "sister lives in Ghent" and "sister has lupus".
    only_the_last_word_differs = analyzer.index_terms(new.content)[:-1] == analyzer.index_terms(old.content)[:-1]
    return only_the_last_word_differs or share_a_single_valued_topic(new.content, old.content, policy.lexicon)


def forgotten(commits: Iterable[Commit], standing: Container[str]) -> dict[str, datetime]:
    """Return, from one agent's commits, when each fact that the user asked to have forgotten is to be erased."""
    due: dict[str, datetime] = {}
    settled = set()
    for commit in commits:
        for change in commit.facts:
            if change.after is None and change.action != "undo" and change.id not in settled:
                settled.add(change.id)
                if change.action == "forget" and change.id not in standing:
                    due[change.id] = commit.at + FORGET_GRACE_PERIOD
    return due


def all_forgotten(dossier: UserData) -> dict[str, dict[str, datetime]]:
    """Return `forgotten` for each agent that has any."""
    agents = {commit.agent_name for commit in dossier.commits if any(c.action == "forget" for c in commit.facts)}
    found = {
        agent: forgotten(
            (commit for commit in dossier.commits if commit.agent_name == agent),
            dossier.agents.get(agent, AgentData()).facts,
        )
        for agent in sorted(agents)
    }
    return {agent: due for agent, due in found.items() if due}


def next_erasure_time(dossier: UserData) -> datetime | None:
    """Return when the first of the forgotten facts is to be erased."""
    return min((at for waiting in all_forgotten(dossier).values() for at in waiting.values()), default=None)


def _reach(ids: Iterable[str], steps: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    edge = set(ids)
    while edge := {other for key in edge for other in steps.get(key, ())} - found:
        found |= edge
    return found
