"""Adding what is imported to what a user already has. Nothing that is stored is changed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.notes import without_note
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.models.changes import Commit, FactChange, NoteChange, SummaryChange
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.notes import is_rules_note, project_key
from qcdoc_mem.models.pending_erasure import find_completed
from qcdoc_mem.models.records import NOTES_AGENT, Fact, Note, Summary
from qcdoc_mem.models.user_data import AgentData, UserData


@dataclass(slots=True)
class Tally:
    """What an import added, by kind, and what it left out."""

    added: Counter[str] = field(default_factory=Counter)
    present: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Each record's id, and the reason."""


def merged(
    ours: UserData, theirs: UserData, policy: Policy, tally: Tally, stamp: Callable[[str], Commit], *, is_export: bool
) -> UserData:
    """An export into an empty user is an exact copy. Any other import is also a commit, so that it can be undone.

    `stamp` gives an empty commit for an agent.
    """
    theirs = _without_the_erased(theirs, ours, policy, tally)
    agents, commits = dict(ours.agents), {commit.id: commit for commit in (*theirs.commits, *ours.commits)}
    tally.added["commits"] += len(commits) - len(ours.commits)
    changes: dict[str, tuple[FactChange, ...]] = {}
    left_out: list[str] = []
    written: list[NoteChange] = []
    for name, share in theirs.agents.items():
        own = ours.agents.get(name, AgentData())
        retired = {c.id for each in _binding(ours) if each.agent_name == name for c in each.facts if not c.after}
        facts = _new_facts(own.facts, share.facts, retired, policy, tally, is_export=is_export)
        notes = dict(_new_notes(ours, share.notes, policy, tally))
        written += (NoteChange(key, "add", None, note) for key, note in notes.items())
        skipped = {key for key, _ in tally.skipped}
        left_out += (fact.content for fact in share.facts.values() if fact.id in skipped)
        agents[name] = AgentData(
            {**facts, **own.facts},
            {**share.turns, **own.turns},
            own.links | share.links,
            {**share.pending_items, **own.pending_items},
            {**notes, **own.notes},
        )
        changes[name] = tuple(FactChange(key, "add", None, fact) for key, fact in facts.items())
        tally.added.update(facts=len(facts), turns=len(share.turns.keys() - own.turns.keys()))
        rules = sum(map(is_rules_note, notes.values()))
        tally.added.update(
            notes=len(notes) - rules, rules=rules, review=len(share.pending_items.keys() - own.pending_items.keys())
        )
    sections: dict[str, tuple[SummaryChange, ...]] = {}
    for name, share in theirs.agents.items():
        stored = ours.agents.get(name, AgentData()).summaries
        summaries = _new_summaries(stored, share.summaries, left_out, policy, tally)
        agents[name] = replace(agents[name], summaries={**stored, **summaries})
        sections[name] = tuple(SummaryChange(section, None, summary) for section, summary in summaries.items())
    if ours.agents or ours.commits or not is_export:
        for name in changes:
            commit = replace(stamp(name), facts=changes[name], summaries=sections[name])
            commit = replace(commit, notes=tuple(written)) if name == NOTES_AGENT else commit
            commits |= {commit.id: commit} if commit.facts or commit.summaries or commit.notes else {}
    history = tuple(sorted(commits.values(), key=_when, reverse=True))
    return replace(ours, agents=agents, commits=history, erased_hashes=ours.erased_hashes | theirs.erased_hashes)


def _without_the_erased(theirs: UserData, ours: UserData, policy: Policy, tally: Tally) -> UserData:
    """Do to the export each erasure that has been done here since."""
    bars = ErasureFilter(ours.erased_hashes, policy.analyzer)
    done = find_completed(theirs.erased_hashes, ours.erased_hashes)
    own_bars = theirs.erased_hashes - done
    for name in sorted({*theirs.agents, *(commit.agent_name for commit in theirs.commits)}):
        share = theirs.agents.get(name, AgentData())
        past = fact_versions(commit for commit in theirs.commits if commit.agent_name == name)
        known = {
            *share.facts,
            *(fact.id for fact in past),
            *(held.fact.id for held in share.pending_items.values() if held.fact),
        }
        erased = set(filter(bars.is_erased_id, known))
        # A merge goes with an erased source. Erasing it in its own right would take the other sources too.
        erased -= {
            fact.id
            for fact in (*share.facts.values(), *fact_versions(theirs.commits))
            if erased.intersection(fact.merged_from)
        }
        if erased or done:
            erasure = FactErasure(theirs, name, erased, policy, pending=done)
            tally.skipped += ((key, "it has been erased here") for key in sorted(erasure.ids & share.facts.keys()))
            theirs = erasure.applied("")
    for key in {change.id for commit in theirs.commits for change in commit.notes if bars.is_erased_id(change.id)}:
        commits = (without_note(UserData(commits=theirs.commits), key, policy.analyzer, "") or theirs).commits
        theirs = replace(theirs, commits=commits)
    return replace(theirs, erased_hashes=own_bars)


def _new_facts(
    ours: Mapping[str, Fact],
    theirs: Mapping[str, Fact],
    retired: set[str],
    policy: Policy,
    tally: Tally,
    *,
    is_export: bool,
) -> dict[str, Fact]:
    """Another program's facts may repeat one another too."""
    duplicates, new = DuplicateIndex(policy.duplicate_rules), {}
    for fact in ours.values():
        duplicates.add(fact.id, fact.content)
    for key, fact in theirs.items():
        # An exported fact may have been written or edited by hand. It is redacted when it is read, here as there.
        if not is_export and (kind := policy.find_secret(*fact_texts(fact))):
            tally.skipped.append((key, f"it holds a secret ({kind})"))
        elif key in ours and ours[key].content != fact.content:
            tally.skipped.append((key, "the fact with this id has other text here"))
        elif key in ours or duplicates.find_duplicate(fact.content):
            tally.present += 1
        elif key in retired:
            tally.skipped.append((key, "it has been deleted or replaced here; undo that to bring it back"))
        else:
            new[key] = fact
            if not is_export:
                duplicates.add(key, fact.content)
    return new


def _new_summaries(
    ours: Mapping[str, Summary], theirs: Mapping[str, Summary], left_out: list[str], policy: Policy, tally: Tally
) -> dict[str, Summary]:
    """Return the sections that we lack, without the sentences that state a fact which was left out."""
    new = {}
    for section, summary in theirs.items():
        if section not in ours:
            text = remove_sentences_stating(summary.text, left_out, policy.lexicon)
            if text:
                new[section] = replace(summary, text=text)
        elif ours[section].text != summary.text:
            tally.skipped.append((section, "this summary has other text here"))
    tally.added["summaries"] += len(new)
    return new


def _new_notes(
    dossier: UserData, theirs: Mapping[str, Note], policy: Policy, tally: Tally
) -> Iterator[tuple[str, Note]]:
    ours, bars = (
        dossier.agents.get(NOTES_AGENT, AgentData()).notes,
        ErasureFilter(dossier.erased_hashes, policy.analyzer),
    )
    retired = {change.id for commit in _binding(dossier) for change in commit.notes if not change.after}
    projects = {project_key(note.project): note.project for note in ours.values()}
    for key, note in theirs.items():
        place = f"{note.project}/{note.name}.md".lstrip("/")
        if kind := policy.find_secret(place, note.title, note.content, note.author, note.extra, *note.tags):
            tally.skipped.append((policy.redact(place), f"it holds a secret ({kind})"))
        elif key in ours and (ours[key].title, ours[key].content) != (note.title, note.content):
            tally.skipped.append((place, "this note has other text here"))
        elif key in ours:
            tally.present += 1
        elif key in retired or bars.is_erased_id(key):
            tally.skipped.append((place, "it has been deleted or erased here"))
        else:
            yield key, replace(note, project=projects.setdefault(project_key(note.project), note.project))


def _binding(dossier: UserData) -> Iterator[Commit]:
    """Yield the commits whose deletions an import respects. An import that was undone may be tried again."""
    imports = {each.id for each in dossier.commits if not each.thread_id and not each.undoes}
    return (each for each in dossier.commits if not (each.undoes and imports.issuperset(each.undoes)))


def _when(commit: Commit) -> datetime:
    return commit.at
