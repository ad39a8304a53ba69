"""Turning one user's data in format 1 into format 2. Both stores' migrations and the import use this one function.

In format 1 a fact that ended was only kept in history. Here it becomes a past fact, and the change that ended it gets
that past fact as its `after`, so that the commit is undone like any other.

Format 1 did not record whether a removed fact had ended or had never been true, and its users expected it to be gone.
So a removal makes a past fact only if the same commit added a fact in its place. Format 1 also replaced a whole fact
when the user had ended only a part of it, or none. Such a fact comes back as current, and disputed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import Ending, Evidence, Quote, remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.history.lineage import fact_versions, find_predecessors, find_scheduled_erasures
from qcdoc_mem.models.changes import Commit, FactChange
from qcdoc_mem.models.lifecycle import dispute_fact, end_fact
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.storage.files.records.fact_file import rename_clashing_keys

ENDING_ACTIONS = ("replace", "expire", "remove")
"""The actions in format 1's history that may leave a past fact."""

_FactKey = tuple[str, str]
"""An agent's name and a fact's id."""


def upgrade_user_data(user_data: UserData) -> UserData:
    """Return data of format 1 as format 2 stores it, apart from the summaries. A second call changes nothing."""
    user_data = _map_facts(user_data, lambda fact: replace(fact, extra=rename_clashing_keys(fact.extra)))
    agents = {name: _rejudge_pending_replacements(agent_data) for name, agent_data in user_data.agents.items()}
    user_data = replace(user_data, agents=agents)
    past_facts = _find_past_facts(user_data)
    if past_facts:
        for key in _find_erased_lineage(user_data):
            past_facts.pop(key, None)
        past_facts = _without_deleted_words(past_facts, user_data)
        past_facts = _without_forgotten_words(past_facts, user_data)
        past_facts = _without_needless_disputes(past_facts, user_data)
    return _with_past_facts(user_data, past_facts)


def _map_facts(user_data: UserData, change_fact: Callable[[Fact], Fact]) -> UserData:
    """Change every fact that has extra keys, whether it is stored, in history or waiting for review."""

    def changed(fact: Fact | None) -> Fact | None:
        return change_fact(fact) if fact and fact.extra else fact

    agents = {}
    for agent_name, agent_data in user_data.agents.items():
        facts = {fact_id: changed(fact) or fact for fact_id, fact in agent_data.facts.items()}
        items = {item.id: replace(item, fact=changed(item.fact)) for item in agent_data.pending_items.values()}
        agents[agent_name] = replace(agent_data, facts=facts, pending_items=items)
    commits = []
    for commit in user_data.commits:
        changes = [replace(old, before=changed(old.before), after=changed(old.after)) for old in commit.facts]
        commits.append(replace(commit, facts=tuple(changes)))
    return replace(user_data, agents=agents, commits=tuple(commits))


def _rejudge_pending_replacements(agent_data: AgentData) -> AgentData:
    """Keep the approval of a review item from ending a fact that it only refines, or that it would wrongly replace."""
    facts = dict(agent_data.facts)
    items = dict(agent_data.pending_items)
    for item in agent_data.pending_items.values():
        new = item.fact
        if new is None or item.edits:
            continue
        replaced_ids = list(new.replaces)
        refined_ids = []
        for old in [facts[fact_id] for fact_id in new.replaces if fact_id in facts]:
            if _is_refined_by(old, new):
                refined_ids.append(old.id)
            elif _is_wrongly_replaced(old, new, []):
                replaced_ids.remove(old.id)
                if old.last_said_at <= new.created_at:
                    facts[old.id] = dispute_fact(old, new.quote, new.created_at, awaits_review=True)
        new = replace(new, replaces=tuple(replaced_ids))
        items[item.id] = replace(item, fact=new, refined_ids=tuple(refined_ids))
    return replace(agent_data, facts=facts, pending_items=items)


def _find_past_facts(user_data: UserData) -> dict[_FactKey, Fact]:
    """Return each fact whose last change ended it, unless that change or the one that added it was undone."""
    undone_commit_ids: set[str] = set()
    for commit in user_data.commits:  # The newest is first, so an undo that was itself undone does not count.
        if commit.id not in undone_commit_ids:
            undone_commit_ids.update(commit.undoes)

    past_facts: dict[_FactKey, Fact] = {}
    for commit, change in _last_changes(user_data.commits):
        is_stored = change.id in user_data.agent(commit.agent_name).facts
        if is_stored or change.after or change.action not in ENDING_ACTIONS or commit.id in undone_commit_ids:
            continue
        if change.before and (past_fact := _make_past_fact(change.before, change.action, commit)):
            past_facts[commit.agent_name, change.id] = past_fact
    for commit in user_data.commits:
        for change in commit.facts:
            if change.action == "add" and commit.id in undone_commit_ids:
                past_facts.pop((commit.agent_name, change.id), None)
    return past_facts


def _last_changes(commits: Sequence[Commit]) -> Iterator[tuple[Commit, FactChange]]:
    """Yield the newest change to each fact, with its commit."""
    seen: set[_FactKey] = set()
    for commit in commits:
        for change in commit.facts:
            if (commit.agent_name, change.id) not in seen:
                seen.add((commit.agent_name, change.id))
                yield commit, change


def _make_past_fact(fact: Fact, action: str, commit: Commit) -> Fact | None:
    """Return a fact as a commit ended or disputed it, or None if it was only refined, or may never have been true."""
    successors = _find_successors(fact, commit)
    if action == "remove" and not successors:
        return None
    if any(_is_refined_by(fact, successor) or _is_corrected_by(fact, successor) for successor in successors):
        return None
    fact = replace(fact, revision=fact.revision + 1)
    if not successors:
        return end_fact(fact, commit.at)
    first = min(successors, key=lambda successor: successor.created_at)
    added = [change.after for change in commit.facts if change.after and change.before is None]
    if all(_is_wrongly_replaced(fact, successor, added) for successor in successors):
        return dispute_fact(fact, first.quote, first.created_at, awaits_review=False)
    return end_fact(fact, min(commit.at, first.created_at))


def _is_refined_by(fact: Fact, successor: Fact) -> bool:
    evidence, quote = _as_evidence(successor.content, successor)
    return evidence.judge_ending(fact, quote, successor) is Ending.REFINED


def _is_corrected_by(fact: Fact, successor: Fact) -> bool:
    """Tell whether the built-in rules read the user's words as saying that a fact was never true."""
    turn = Turn("user", successor.quote, successor.created_at)
    proposal = _bundled_prompts().rule_extractor.propose([turn], [fact])
    return any(addition.was_wrong and addition.replaces for addition in proposal.add)


def _is_wrongly_replaced(fact: Fact, successor: Fact, added: Sequence[Fact]) -> bool:
    """Tell whether the user's words plainly left some of a fact true.

    A model's doubtful replacement is trusted. That of the built-in rules, which store the user's own words, is not.
    """
    if not successor.quote:
        return False
    evidence, quote = _as_evidence(successor.quote, successor)
    ending = evidence.judge_ending(fact, quote, successor)
    if ending is not Ending.DOUBTFUL:
        return ending is Ending.NONE
    if successor.content in successor.quote or evidence.tells_of_long_ago(quote):
        return True
    return evidence.leaves_a_part(fact, quote, [other.content for other in added if other.id != successor.id])


def _as_evidence(words: str, successor: Fact) -> tuple[Evidence, Quote]:
    """Return some words as if they were all of the message that a fact came from."""
    turn = Turn("user", words, successor.created_at)
    return Evidence([turn], _bundled_policy().lexicon), Quote(turn, words)


def _find_successors(fact: Fact, commit: Commit) -> list[Fact]:
    """Return the facts that a commit added in the place of one that it took out."""
    successors = []
    for change in commit.facts:
        if change.action == "add" and change.after:
            if fact.id in find_predecessors([change.id], [commit], {}, _bundled_policy()):
                successors.append(change.after)
    return successors


def _find_erased_lineage(user_data: UserData) -> Iterator[_FactKey]:
    """Yield the facts that led up to one that has been erased, or that waits to be.

    An erasure in format 1 left them in history, where a replacement then has no successor.
    """
    ids_by_agent = {name: set(due_times) for name, due_times in find_scheduled_erasures(user_data).items()}
    may_have_erased = bool(user_data.erased_hashes or user_data.problems)
    if may_have_erased:
        for commit, change in _last_changes(user_data.commits):
            if change.action == "replace" and change.before and not _find_successors(change.before, commit):
                ids_by_agent.setdefault(commit.agent_name, set()).add(change.id)
    for agent_name, ids in ids_by_agent.items():
        stored = user_data.agent(agent_name).facts
        for fact_id in ids | find_predecessors(ids, user_data.commits_by(agent_name), stored, _bundled_policy()):
            yield agent_name, fact_id


def _without_forgotten_words(past_facts: dict[_FactKey, Fact], user_data: UserData) -> dict[_FactKey, Fact]:
    """Leave out the past facts and the quotes that reveal a fact which the user asked to have forgotten."""
    forgotten: list[Fact] = []
    for agent_name, due_times in find_scheduled_erasures(user_data).items():
        forgotten += [fact for fact in fact_versions(user_data.commits_by(agent_name)) if fact.id in due_times]
    if not forgotten:
        return past_facts
    scrubber = Scrubber(forgotten, (), _bundled_policy())
    remaining = {}
    for key, fact in past_facts.items():
        if not scrubber.states_facts(fact.content):
            remaining[key] = scrubber.scrub_fact(fact)
    return remaining


def _without_deleted_words(past_facts: dict[_FactKey, Fact], user_data: UserData) -> dict[_FactKey, Fact]:
    """Leave out the facts that were stored again later and then deleted, and take deleted words out of disputes."""
    policy = _bundled_policy()
    deleted_texts: dict[str, list[str]] = defaultdict(list)
    indexes: dict[str, DuplicateIndex] = defaultdict(lambda: DuplicateIndex(policy.duplicate_rules))
    remaining = {}
    for commit, change in _last_changes(user_data.commits):
        agent_name = commit.agent_name
        if change.action == "delete" and change.before:
            deleted_texts[agent_name].append(change.before.content)
            indexes[agent_name].add(change.id, change.before.content)
        fact = past_facts.get((agent_name, change.id))
        if fact is None or indexes[agent_name].find_duplicate(fact.content):
            continue
        if fact.disputed_quote:
            words = remove_sentences_stating(fact.disputed_quote, deleted_texts[agent_name], policy.lexicon)
            fact = replace(fact, disputed_quote=words)
        remaining[agent_name, change.id] = fact
    return remaining


def _without_needless_disputes(past_facts: dict[_FactKey, Fact], user_data: UserData) -> dict[_FactKey, Fact]:
    """Leave out the disputed facts that the user has stated again since, so that none is current twice.

    A dispute also loses its words unless a stored fact still quotes them, since a person may have edited them out.
    """
    remaining = dict(past_facts)
    for (agent_name, fact_id), fact in past_facts.items():
        if fact.disputed_at is None:
            continue
        others = list(user_data.agent(agent_name).facts.values())
        others += [other for (owner, _), other in past_facts.items() if owner == agent_name]
        if any(other.content == fact.content and other.created_at > fact.created_at for other in others):
            del remaining[agent_name, fact_id]
        elif not any(other.created_at == fact.disputed_at and other.quote for other in others):
            remaining[agent_name, fact_id] = replace(fact, disputed_quote="")
    return remaining


def _with_past_facts(user_data: UserData, past_facts: Mapping[_FactKey, Fact]) -> UserData:
    """Store the past facts, and make each of them the `after` of its last change."""
    not_in_history = dict(past_facts)
    commits = []
    for commit in user_data.commits:
        changes = []
        for change in commit.facts:
            fact = not_in_history.pop((commit.agent_name, change.id), None)
            if fact is None:
                changes.append(change)
            else:
                changes.append(replace(change, after=fact, action="dispute" if fact.disputed_at else change.action))
        commits.append(replace(commit, facts=tuple(changes)))

    facts_by_agent: dict[str, dict[str, Fact]] = {}
    for (agent_name, fact_id), fact in past_facts.items():
        facts_by_agent.setdefault(agent_name, {})[fact_id] = fact
    for agent_name, facts in facts_by_agent.items():
        agent_data = user_data.agent(agent_name)
        user_data = user_data.with_agent(agent_name, replace(agent_data, facts={**agent_data.facts, **facts}))
    return replace(user_data, commits=tuple(commits))


@cache
def _bundled_prompts() -> PromptSet:
    return PromptSet()


@cache
def _bundled_policy() -> Policy:
    """Return the bundled word lists. A team's own are not used, so the result depends on nothing but the data."""
    prompt_set = _bundled_prompts()
    return Policy(prompt_set.lexicon, prompt_set.duplicate_rules, None, prompt_set.analyzer, count_tokens)
