"""What a user's history says about their facts: every version, which fact came from which, and which await erasure."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from operator import attrgetter

from qcdoc_mem.gates.evidence.statements import share_a_single_valued_topic, share_a_verb
from qcdoc_mem.gates.plan_builder import NEVER_STORED
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.related_facts import is_remainder_of
from qcdoc_mem.models.changes import Commit, FactChange
from qcdoc_mem.models.dispute_words import DISPUTE_SOURCE, find_added_words
from qcdoc_mem.models.records import Fact, Note
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.models.user_data import UserData

FORGET_GRACE_PERIOD = timedelta(days=7)
"""How long a fact that the user asked to have forgotten stays in history, where a person can undo its removal."""
_ENDING_ACTIONS = ("replace", "remove", "refine")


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
    ids: Iterable[str], commits: Sequence[Commit], stored: Mapping[str, Fact], policy: Policy, today: date = date.min
) -> set[str]:
    """Return the ids of the facts that these replaced, refined or were merged from, directly or indirectly.

    For a past fact they are only those that reveal it, so one that it replaced with another value is left out.

    The search stops at a fact that is current on `today`, either itself or as part of another merged fact. The one
    exception is a disputed fact of which one of these is the remainder, since it says all that the remainder does.
    """
    ids = set(ids)
    versions = [*stored.values(), *fact_versions(commits)]
    current_ids = {fact.id for fact in stored.values() if not fact.is_past(today)}
    for fact in versions:
        if fact.id in ids:
            current_ids -= _find_disputed_sources(fact, stored)
    current_ids |= Lineage(versions).ancestors(current_ids - ids)
    predecessors = _find_direct_predecessors(versions, commits, stored, policy)
    edges = {fact_id: earlier_ids - current_ids for fact_id, earlier_ids in predecessors.items()}
    past_ids = _select_past(ids, commits, stored, today)
    found = _find_reachable(ids - past_ids, edges)
    if past_ids:
        found |= _find_reachable(past_ids, _select_revealing(edges, versions, commits))
    return found


def read_commits_since_origin(ids: Iterable[str], commits: Iterable[Commit]) -> list[Commit]:
    """Read commits, the newest first, only as far back as `find_predecessors` needs them for these facts."""
    unseen_ids = set(ids)
    needed = []
    for commit in commits:
        needed.append(commit)
        for change in commit.facts:
            if change.id in unseen_ids and change.after and not change.before and change.action != "undo":
                unseen_ids.remove(change.id)
                unseen_ids.update(change.after.replaces, change.after.merged_from)
                unseen_ids.update(other.id for other in commit.facts if other.action in _ENDING_ACTIONS)
        if not unseen_ids:
            break
    return needed


def _select_past(ids: set[str], commits: Sequence[Commit], stored: Mapping[str, Fact], today: date) -> set[str]:
    """Return those of the ids whose facts are past, or were when they were removed."""
    past_ids = {fact_id for fact_id in ids & stored.keys() if stored[fact_id].is_past(today)}
    unseen_ids = ids - stored.keys()
    for commit in commits:
        for change in commit.facts:
            if change.id in unseen_ids and change.before and not change.after:
                unseen_ids.remove(change.id)
                if change.before.is_past(commit.at.astimezone().date()):
                    past_ids.add(change.id)
    return past_ids


def _select_revealing(
    edges: Mapping[str, set[str]], versions: Sequence[Fact], commits: Sequence[Commit]
) -> dict[str, set[str]]:
    """Keep only the predecessors that a fact refined, was merged from, or is the remainder of."""
    refined_ids: set[str] = set()
    for commit in commits:
        refined_ids.update(change.id for change in commit.facts if change.action == "refine")
    facts_by_id = {fact.id: fact for fact in versions}
    revealing: dict[str, set[str]] = {}
    for fact in versions:
        for earlier_id in edges.get(fact.id, ()):
            is_whole = earlier_id in facts_by_id and is_remainder_of(fact, facts_by_id[earlier_id])
            if is_whole or earlier_id in refined_ids or earlier_id in fact.merged_from:
                revealing.setdefault(fact.id, set()).add(earlier_id)
    return revealing


def _find_disputed_sources(remainder: Fact, stored: Mapping[str, Fact]) -> set[str]:
    sources = [stored[fact_id] for fact_id in remainder.replaces if fact_id in stored]
    return {source.id for source in sources if source.disputed_at and is_remainder_of(remainder, source)}


def _find_direct_predecessors(
    versions: Iterable[Fact], commits: Sequence[Commit], stored: Mapping[str, Fact], policy: Policy
) -> dict[str, set[str]]:
    """Return, by a fact's id, the ids of the facts that it replaced, refined or was merged from."""
    predecessors: dict[str, set[str]] = {}
    for fact in versions:
        # Neither a fact that was never approved nor the words of a dispute have replaced anything.
        if fact.revision != NEVER_STORED and fact.source != DISPUTE_SOURCE and (fact.replaces or fact.merged_from):
            predecessors.setdefault(fact.id, set()).update(fact.replaces, fact.merged_from)
    for commit in commits:
        added = [change.after for change in commit.facts if change.after and not change.before]
        for change in commit.facts:
            if change.before is None or change.action not in _ENDING_ACTIONS:
                continue
            for successor in _find_successors(change.before, added, policy):
                earlier_ids = predecessors.setdefault(successor.id, set())
                if _was_reopened_since(change, stored) and not is_remainder_of(successor, change.before):
                    earlier_ids.discard(change.id)
                else:
                    earlier_ids.add(change.id)
    return predecessors


def _was_reopened_since(ending: FactChange, stored: Mapping[str, Fact]) -> bool:
    """Tell whether an ending was undone, so that if the fact is past, that is for another reason."""
    fact = stored.get(ending.id)
    return fact is not None and ending.after is not None and fact.ended_at != ending.after.ended_at


def _find_successors(old: Fact, added: Sequence[Fact], policy: Policy) -> list[Fact]:
    """Return those of the facts added by a commit that took the place of one that it ended.

    Models often write a replacement as a removal and a separate addition. Then only their words can pair the two.
    """
    named = [new for new in added if old.id in new.replaces]
    if any(not is_remainder_of(new, old) for new in named):
        return named
    return [new for new in added if new in named or _reads_as_replacement(new, old, policy)]


def _reads_as_replacement(new: Fact, old: Fact, policy: Policy) -> bool:
    if new.is_answer or not have_same_subject(new, old):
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


def _find_due_times(commits: Iterable[Commit], stored_ids: Container[str]) -> dict[str, datetime]:
    """Return the erasure time of each forgotten fact of one agent. Only the latest removal of a fact counts."""
    due_times: dict[str, datetime] = {}
    removed_ids = set()
    restored_words: set[str] = set()
    for commit in commits:
        for change in commit.facts:
            if change.action == "undo":
                restored_words.update(find_added_words(change))
            if change.before and change.before.source == DISPUTE_SOURCE and change.before.content in restored_words:
                continue  # Disputing words return on their fact, and not under the id with which they were forgotten.
            is_removal = change.after is None and change.action != "undo"
            if not is_removal or change.id in removed_ids:
                continue
            removed_ids.add(change.id)
            if change.action == "forget" and change.id not in stored_ids:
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
