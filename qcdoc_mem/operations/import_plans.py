"""Merging imported data into what a user already has. An import only adds: nothing that is stored is changed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

from qcdoc_mem.erasure.facts import FactErasure
from qcdoc_mem.erasure.notes import apply_note_erasure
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


@dataclass(frozen=True, slots=True)
class SkippedRecord:
    """A record that an import left out."""

    id: str
    """A fact's id, a summary's section or a note's path."""
    reason: str


@dataclass(slots=True)
class ImportReport:
    """What the import of one user added and left out."""

    added: Counter[str] = field(default_factory=Counter)
    """The number of records that were added, by kind."""
    present: int = 0
    """The number of facts and notes that were already stored."""
    skipped: list[SkippedRecord] = field(default_factory=list)

    def skip(self, record_id: str, reason: str) -> None:
        """Note that a record was left out."""
        self.skipped.append(SkippedRecord(record_id, reason))


def merge_import(
    stored: UserData,
    imported: UserData,
    policy: Policy,
    report: ImportReport,
    new_commit: Callable[[str], Commit],
    *,
    is_export: bool,
) -> UserData:
    """Return a user's data with the imported records added.

    Importing an export into an empty user makes an exact copy. Any other import also makes a commit for each agent, so
    that it can be undone.

    Args:
        stored: What the user already has.
        imported: What was read from the source.
        policy: Supplies the secret scanner and the word lists.
        report: Is filled in with what was added and left out.
        new_commit: Returns an empty commit for an agent.
        is_export: Whether the source is this package's own export, instead of another program's memory.
    """
    imported = _replay_erasures(imported, stored, policy, report)
    additions = _select_additions(stored, imported, policy, report, is_export=is_export)
    agents = dict(stored.agents)
    for agent_name, added in additions.items():
        agents[agent_name] = _combine(stored.agent(agent_name), added)
        _count_additions(stored.agent(agent_name), added, report)

    commits = {commit.id: commit for commit in (*imported.commits, *stored.commits)}
    report.added["commits"] += len(commits) - len(stored.commits)
    is_exact_copy = is_export and not stored.agents and not stored.commits
    if not is_exact_copy:
        for agent_name, added in additions.items():
            commit = _record_additions(new_commit(agent_name), added)
            if not commit.is_empty:
                commits[commit.id] = commit
    return replace(
        stored,
        agents=agents,
        commits=tuple(sorted(commits.values(), key=attrgetter("at"), reverse=True)),
        erased_hashes=stored.erased_hashes | imported.erased_hashes,
    )


def _replay_erasures(imported: UserData, stored: UserData, policy: Policy, report: ImportReport) -> UserData:
    """Apply to the imported data each erasure that has run in this store since the data was exported."""
    erasure_filter = ErasureFilter(stored.erased_hashes, policy.analyzer)
    completed_hashes = find_completed(imported.erased_hashes, stored.erased_hashes)
    # The store already has the hashes of these erasures, so those that replaying them makes are not kept.
    hashes_to_keep = imported.erased_hashes - completed_hashes

    agent_names = set(imported.agents) | {commit.agent_name for commit in imported.commits}
    for agent_name in sorted(agent_names):
        erased_ids = _find_erased_fact_ids(imported, agent_name, erasure_filter)
        if erased_ids or completed_hashes:
            erasure = FactErasure(imported, agent_name, erased_ids, policy, extra_pending_hashes=completed_hashes)
            for fact_id in sorted(erasure.targets.ids & imported.agent(agent_name).facts.keys()):
                report.skip(fact_id, "it has been erased here")
            imported = erasure.apply(salt="")

    # Erased notes are only taken out of history here. The current ones are skipped, with a reason, by `_select_notes`.
    history = UserData(commits=imported.commits)
    for note_id in _changed_note_ids(imported.commits):
        if erasure_filter.is_erased_id(note_id):
            history = apply_note_erasure(history, note_id, policy.analyzer, salt="") or history
    return replace(imported, commits=history.commits, erased_hashes=hashes_to_keep)


def _find_erased_fact_ids(imported: UserData, agent_name: str, erasure_filter: ErasureFilter) -> set[str]:
    """Return the ids of an agent's imported facts, whether current, past or pending, that were erased in this store."""
    agent_data = imported.agent(agent_name)
    known_ids = set(agent_data.facts)
    known_ids.update(fact.id for fact in fact_versions(imported.commits_by(agent_name)))
    known_ids.update(item.fact.id for item in agent_data.pending_items.values() if item.fact)
    erased_ids = {fact_id for fact_id in known_ids if erasure_filter.is_erased_id(fact_id)}
    # A merged fact is removed along with an erased source. Erasing it directly would remove its other sources too.
    merged_ids = set()
    for fact in (*agent_data.facts.values(), *fact_versions(imported.commits)):
        if not erased_ids.isdisjoint(fact.merged_from):
            merged_ids.add(fact.id)
    return erased_ids - merged_ids


def _changed_note_ids(commits: Sequence[Commit]) -> set[str]:
    note_ids: set[str] = set()
    for commit in commits:
        note_ids.update(change.id for change in commit.notes)
    return note_ids


def _select_additions(
    stored: UserData, imported: UserData, policy: Policy, report: ImportReport, *, is_export: bool
) -> dict[str, AgentData]:
    """Return each agent's imported records, with only those facts, notes and summaries that are to be added."""
    additions = {}
    skipped_statements: list[str] = []
    for agent_name, agent_data in imported.agents.items():
        facts = _select_facts(stored, agent_name, agent_data.facts, policy, report, is_export=is_export)
        notes = _select_notes(stored, agent_data.notes, policy, report)
        additions[agent_name] = replace(agent_data, facts=facts, notes=notes)
        skipped_ids = {record.id for record in report.skipped}
        skipped_statements += [fact.content for fact in agent_data.facts.values() if fact.id in skipped_ids]

    # Summaries come last, because one agent's summary may state a fact that was skipped for another agent.
    for agent_name, agent_data in imported.agents.items():
        stored_summaries = stored.agent(agent_name).summaries
        summaries = _select_summaries(stored_summaries, agent_data.summaries, skipped_statements, policy, report)
        additions[agent_name] = replace(additions[agent_name], summaries=summaries)
    return additions


def _select_facts(
    stored: UserData,
    agent_name: str,
    imported_facts: Mapping[str, Fact],
    policy: Policy,
    report: ImportReport,
    *,
    is_export: bool,
) -> dict[str, Fact]:
    """Return the imported facts that are new to an agent, and report the others."""
    stored_facts = stored.agent(agent_name).facts
    duplicates = DuplicateIndex(policy.duplicate_rules)
    for fact in stored_facts.values():
        duplicates.add(fact.id, fact.content)
    deleted_ids: set[str] = set()
    for commit in _commits_to_respect(stored):
        if commit.agent_name == agent_name:
            deleted_ids.update(change.id for change in commit.facts if not change.after)

    new_facts = {}
    for fact_id, fact in imported_facts.items():
        # An exported fact may have been written or edited by hand. As in its old store, it is redacted when it is read.
        secret_kind = None if is_export else policy.find_secret(*fact_texts(fact))
        if secret_kind:
            report.skip(fact_id, f"it contains a secret ({secret_kind})")
        elif fact_id in stored_facts and stored_facts[fact_id].content != fact.content:
            report.skip(fact_id, "the fact with this id has other text here")
        elif fact_id in stored_facts or duplicates.find_duplicate(fact.content):
            report.present += 1
        elif fact_id in deleted_ids:
            report.skip(fact_id, "it has been deleted or replaced here; undo that to bring it back")
        else:
            new_facts[fact_id] = fact
            if not is_export:  # Another program's facts may repeat one another too.
                duplicates.add(fact_id, fact.content)
    return new_facts


def _select_notes(
    stored: UserData, imported_notes: Mapping[str, Note], policy: Policy, report: ImportReport
) -> dict[str, Note]:
    """Return the imported notes that are new, with their projects spelt as in the store, and report the others."""
    stored_notes = stored.agent(NOTES_AGENT).notes
    erasure_filter = ErasureFilter(stored.erased_hashes, policy.analyzer)
    project_names = {project_key(note.project): note.project for note in stored_notes.values()}
    deleted_ids: set[str] = set()
    for commit in _commits_to_respect(stored):
        deleted_ids.update(change.id for change in commit.notes if not change.after)

    new_notes = {}
    for note_id, note in imported_notes.items():
        path = f"{note.project}/{note.name}.md".lstrip("/")
        stored_note = stored_notes.get(note_id)
        if secret_kind := policy.find_secret(path, note.title, note.content, note.author, note.extra, *note.tags):
            report.skip(policy.redact(path), f"it contains a secret ({secret_kind})")
        elif stored_note and (stored_note.title != note.title or stored_note.content != note.content):
            report.skip(path, "this note has other text here")
        elif stored_note:
            report.present += 1
        elif note_id in deleted_ids or erasure_filter.is_erased_id(note_id):
            report.skip(path, "it has been deleted or erased here")
        else:
            project = project_names.setdefault(project_key(note.project), note.project)
            new_notes[note_id] = replace(note, project=project)
    return new_notes


def _select_summaries(
    stored_summaries: Mapping[str, Summary],
    imported_summaries: Mapping[str, Summary],
    skipped_statements: Sequence[str],
    policy: Policy,
    report: ImportReport,
) -> dict[str, Summary]:
    """Return the imported sections that the store lacks, without the sentences that state a skipped fact."""
    new_summaries = {}
    for section, summary in imported_summaries.items():
        if section not in stored_summaries:
            text = remove_sentences_stating(summary.text, skipped_statements, policy.lexicon)
            if text:
                new_summaries[section] = replace(summary, text=text)
        elif stored_summaries[section].text != summary.text:
            report.skip(section, "this summary has other text here")
    return new_summaries


def _commits_to_respect(stored: UserData) -> Iterator[Commit]:
    """Yield the commits whose deletions an import respects.

    That is all but the undos of direct writes, which have no thread, so that an import that was undone can be repeated.
    """
    direct_write_ids = {commit.id for commit in stored.commits if not commit.thread_id and not commit.undoes}
    for commit in stored.commits:
        undoes_direct_writes = commit.undoes and direct_write_ids.issuperset(commit.undoes)
        if not undoes_direct_writes:
            yield commit


def _combine(stored: AgentData, added: AgentData) -> AgentData:
    """Return an agent's stored and imported records together. Where both have an id, the stored record wins."""
    return AgentData(
        facts={**added.facts, **stored.facts},
        turns={**added.turns, **stored.turns},
        links=stored.links | added.links,
        pending_items={**added.pending_items, **stored.pending_items},
        notes={**added.notes, **stored.notes},
        summaries={**stored.summaries, **added.summaries},
    )


def _count_additions(stored: AgentData, added: AgentData, report: ImportReport) -> None:
    rules_count = len([note for note in added.notes.values() if is_rules_note(note)])
    report.added.update(
        facts=len(added.facts),
        summaries=len(added.summaries),
        notes=len(added.notes) - rules_count,
        rules=rules_count,
        turns=len(added.turns.keys() - stored.turns.keys()),
        review=len(added.pending_items.keys() - stored.pending_items.keys()),
    )


def _record_additions(commit: Commit, added: AgentData) -> Commit:
    """Fill an empty commit with the facts, summaries and notes that an import adds to its agent."""
    return replace(
        commit,
        facts=tuple(FactChange(fact_id, "add", None, fact) for fact_id, fact in added.facts.items()),
        summaries=tuple(SummaryChange(section, None, summary) for section, summary in added.summaries.items()),
        notes=tuple(NoteChange(note_id, "add", None, note) for note_id, note in added.notes.items()),
    )
