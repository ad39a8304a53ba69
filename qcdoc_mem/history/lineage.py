"""What a user's history says about their facts: every version, which fact came from which, and which await erasure."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from qcdoc_mem.gates.evidence.statements import share_a_single_valued_topic, share_a_verb
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.records import Fact, Note
from qcdoc_mem.models.user_data import UserData

FORGET_GRACE_PERIOD = timedelta(days=7)
"""How long a fact that the user asked to have forgotten stays in history, where a person can undo its removal."""


def fact_versions(commits: Iterable[Commit]) -> Iterator[Fact]:
    """Yield each fact as it was before and after each change."""
    for commit in commits:
        for change in commit.facts:
            if change.before:
                yield change.before
            if change.after:
                yield change.after


def note_versions(commits: Iterable[Commit]) -> Iterator[Note]:
    """Yield each note as it was after and before each change. If the newest commit is first, so is the newest note."""
    for commit in commits:
        for change in commit.notes:
            if change.after:
                yield change.after
            if change.before:
                yield change.before


class Lineage:
    """A graph of which facts came from which. By default, a fact's parents are the facts that it was merged from."""

    def __init__(
        self, facts: Iterable[Fact], parents_of: Callable[[Fact], Sequence[str]] = attrgetter("merged_from")
    ) -> None:
        self._parents: dict[str, set[str]] = {}
        self._children: dict[str, set[str]] = {}
        for fact in facts:
            for parent_id in parents_of(fact):
                self._parents.setdefault(fact.id, set()).add(parent_id)
                self._children.setdefault(parent_id, set()).add(fact.id)

    def ancestors(self, ids: Iterable[str]) -> set[str]:
        """Return the ids of the facts that these came from, directly or indirectly."""
        return _find_reachable(ids, self._parents)

    def descendants(self, ids: Iterable[str]) -> set[str]:
        """Return the ids of the facts that came from these, directly or indirectly."""
        return _find_reachable(ids, self._children)


def find_predecessors(
    ids: Iterable[str], commits: Sequence[Commit], current_facts: Mapping[str, Fact], policy: Policy
) -> set[str]:
    """Return the ids of the facts that these replaced or were merged from, directly or indirectly.

    The search stops at a fact that is still current, either itself or as part of another merged fact.
    """
    ids = set(ids)
    merges = Lineage([*current_facts.values(), *fact_versions(commits)])
    current_ids = current_facts.keys() | merges.ancestors(current_facts.keys() - ids)
    predecessors = _find_direct_predecessors(commits, policy)
    edges = {fact_id: earlier_ids - current_ids for fact_id, earlier_ids in predecessors.items()}
    return _find_reachable(ids, edges)


def _find_direct_predecessors(commits: Sequence[Commit], policy: Policy) -> dict[str, set[str]]:
    """Return, for each fact that a commit added, the ids of the facts that it replaced or was merged from."""
    predecessors: dict[str, set[str]] = {}
    for commit in commits:
        removed = []
        for change in commit.facts:
            if change.before and change.action in ("replace", "remove"):
                removed.append(change.before)
        for change in commit.facts:
            if change.after and not change.before:
                earlier_ids = predecessors.setdefault(change.id, set())
                earlier_ids.update(change.after.merged_from)
                earlier_ids.update(old.id for old in removed if _is_replacement(change.after, old, commit, policy))
    return predecessors


def _is_replacement(new: Fact, old: Fact, commit: Commit, policy: Policy) -> bool:
    """Tell whether a fact that a commit added took the place of one that it removed.

    Models often write a replacement as a removal and a separate addition. Then only their words can pair the two.
    """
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


def find_scheduled_erasures(user_data: UserData) -> dict[str, dict[str, datetime]]:
    """Return when each fact that the user asked to have forgotten is to be erased, by agent name and then fact id."""
    agent_names = set()
    for commit in user_data.commits:
        if any(change.action == "forget" for change in commit.facts):
            agent_names.add(commit.agent_name)
    scheduled = {}
    for agent_name in sorted(agent_names):
        due_times = _find_due_times(user_data.commits_by(agent_name), user_data.agent(agent_name).facts)
        if due_times:
            scheduled[agent_name] = due_times
    return scheduled


def _find_due_times(commits: Iterable[Commit], current_ids: Container[str]) -> dict[str, datetime]:
    """Return the erasure time of each forgotten fact of one agent. Only the latest removal of a fact counts."""
    due_times: dict[str, datetime] = {}
    removed_ids = set()
    for commit in commits:
        for change in commit.facts:
            is_removal = change.after is None and change.action != "undo"
            if not is_removal or change.id in removed_ids:
                continue
            removed_ids.add(change.id)
            if change.action == "forget" and change.id not in current_ids:
                due_times[change.id] = commit.at + FORGET_GRACE_PERIOD
    return due_times


def next_erasure_time(user_data: UserData) -> datetime | None:
    """Return when the first of a user's forgotten facts is to be erased, or None if there are none."""
    times: list[datetime] = []
    for due_times in find_scheduled_erasures(user_data).values():
        times.extend(due_times.values())
    return min(times, default=None)


def _find_reachable(start_ids: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    """Return the ids that can be reached from `start_ids` by following one or more edges."""
    reached: set[str] = set()
    to_visit = list(start_ids)
    while to_visit:
        for neighbour in edges.get(to_visit.pop(), ()):
            if neighbour not in reached:
                reached.add(neighbour)
                to_visit.append(neighbour)
    return reached
