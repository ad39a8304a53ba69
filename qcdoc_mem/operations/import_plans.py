"""Merging imported data into what a user already has.

An import adds records. All that it changes in a stored one is to give a fact a later ending or dispute.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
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
from qcdoc_mem.models.lifecycle import is_same_statement, is_settled, may_be_another_occasion, was_said_before_it_ended
from qcdoc_mem.models.notes import is_rules_note, project_key
from qcdoc_mem.models.pending_erasure import find_completed
from qcdoc_mem.models.records import NOTES_AGENT, Fact, Note, Summary
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.operations.import_endings import LaterEndings

_REMOVED_HERE = "it has been deleted or replaced here; undo that to bring it back"
_ENDED_HERE = "it has ended or been replaced here, and stays a past fact"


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
    today: date,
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
        today: The day by which a fact may have lapsed.
        is_export: Whether the source is this package's own export, instead of another program's memory.
    """
    imported = _replay_erasures(imported, stored, policy, report, today)
    additions = _select_additions(stored, imported, policy, report, today, is_export=is_export)
    agents = dict(stored.agents)
    for agent_name, added in additions.items():
        agents[agent_name] = _combine(stored.agent(agent_name), added)
        _count_additions(stored.agent(agent_name), added, report)

    commits = {commit.id: commit for commit in (*imported.commits, *stored.commits)}
    report.added["commits"] += len(commits) - len(stored.commits)
    is_exact_copy = is_export and not stored.agents and not stored.commits
    if not is_exact_copy:
        for agent_name, added in additions.items():
            commit = _record_additions(new_commit(agent_name), stored.agent(agent_name), added)
            if not commit.is_empty:
                commits[commit.id] = commit
    return replace(
        stored,
        agents=agents,
        commits=tuple(sorted(commits.values(), key=attrgetter("at"), reverse=True)),
        erased_hashes=stored.erased_hashes | imported.erased_hashes,
    )


def _replay_erasures(
    imported: UserData, stored: UserData, policy: Policy, report: ImportReport, today: date
) -> UserData:
    """Apply to the imported data each erasure that has run in this store since the data was exported."""
    erasure_filter = ErasureFilter(stored.erased_hashes, policy.analyzer)
    completed_hashes = find_completed(imported.erased_hashes, stored.erased_hashes)
    # The store already has the hashes of these erasures, so those that replaying them makes are not kept.
    hashes_to_keep = imported.erased_hashes - completed_hashes

    agent_names = set(imported.agents) | {commit.agent_name for commit in imported.commits}
    for agent_name in sorted(agent_names):
        erased_ids = _find_erased_fact_ids(imported, agent_name, erasure_filter)
        if erased_ids or completed_hashes:
            erasure = FactErasure(
                imported, agent_name, erased_ids, policy, today, extra_pending_hashes=completed_hashes
            )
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
    stored: UserData, imported: UserData, policy: Policy, report: ImportReport, today: date, *, is_export: bool
) -> dict[str, AgentData]:
    """Return each agent's imported records, with only those facts, notes and summaries that are to be stored."""
    additions = {}
    skipped_statements: list[str] = []
    for agent_name, agent_data in imported.agents.items():
        known = _KnownFacts(stored, agent_name, policy, today)
        facts = _select_facts(known, agent_data.facts, policy, report, is_export=is_export)
        notes = _select_notes(stored, agent_data.notes, policy, report)
        additions[agent_name] = replace(agent_data, facts=facts, notes=notes)
        skipped_ids = {record.id for record in report.skipped}
        for fact in agent_data.facts.values():
            same = known.find_same(fact)
            is_in_doubt_here = same is not None and is_settled(fact) and not is_settled(same)
            if fact.id in skipped_ids or is_in_doubt_here:
                skipped_statements.append(fact.content)

    # Summaries come last, because one agent's summary may state a fact that was skipped for another agent.
    for agent_name, agent_data in imported.agents.items():
        stored_summaries = stored.agent(agent_name).summaries
        summaries = _select_summaries(stored_summaries, agent_data.summaries, skipped_statements, policy, report)
        additions[agent_name] = replace(additions[agent_name], summaries=summaries)
    return additions


def _select_facts(
    known: "_KnownFacts", imported_facts: Mapping[str, Fact], policy: Policy, report: ImportReport, *, is_export: bool
) -> dict[str, Fact]:
    """Return the imported facts that are new, and the stored ones that others end or dispute. Report the rest."""
    new_facts = {}
    for fact_id, fact in imported_facts.items():
        # An exported fact may have been written or edited by hand. As in its old store, it is redacted when it is read.
        secret_kind = None if is_export else policy.find_secret(*fact_texts(fact))
        if secret_kind:
            report.skip(fact_id, f"it contains a secret ({secret_kind})")
        elif marked := known.find_later_ending(fact):
            new_facts[marked.id] = marked
            report.present += 1
        elif conflict := known.find_conflict(fact):
            report.skip(fact_id, conflict)
        elif known.find_same(fact):
            report.present += 1
        else:
            new_facts[fact_id] = fact
            if not is_export:  # Another program's facts may repeat one another too.
                known.add(fact)
    return new_facts


class _KnownFacts:
    """The facts, past facts and answers that one agent has, and those that it once had."""

    def __init__(self, stored: UserData, agent_name: str, policy: Policy, today: date) -> None:
        self._policy = policy
        self._today = today
        self._stored = stored.agent(agent_name).facts
        self._facts: dict[str, Fact] = {}
        self._index = DuplicateIndex(policy.duplicate_rules)
        self._removed_ids: set[str] = set()
        for fact in self._stored.values():
            self.add(fact)
            self._removed_ids.update(fact.replaces)  # These are known even after history has been pruned.
        commits = [commit for commit in _commits_to_respect(stored) if commit.agent_name == agent_name]
        for commit in commits:
            self._removed_ids.update(change.id for change in commit.facts if not change.after)
        self._later_endings = LaterEndings(commits)

    def add(self, fact: Fact) -> None:
        """Count a fact as known."""
        self._facts[fact.id] = fact
        self._index.add(fact.id, fact.content)

    def find_same(self, fact: Fact) -> Fact | None:
        """Return the known fact that has an imported one's id, or else one to which it adds nothing."""
        if fact.id in self._facts:
            return self._facts[fact.id]
        for other in self._find_same_words(fact):
            if self._policy.is_event(fact) and may_be_another_occasion(other, fact):
                continue
            if is_same_statement(other, fact, self._today):
                return other
        return None

    def find_later_ending(self, fact: Fact) -> Fact | None:
        """Return the stored fact that an imported one ends or disputes, as it is after that."""
        same = self.find_same(fact)
        if same is None or same.id not in self._stored or (same.id == fact.id and same.content != fact.content):
            return None
        return self._later_endings.apply(same, fact)

    def find_conflict(self, fact: Fact) -> str | None:
        """Return why an imported fact is at odds with what is stored, or None if it is not."""
        same = self.find_same(fact)
        if same and same.id == fact.id:
            return self._describe_difference(same, fact)
        if same:
            return None
        if fact.id in self._removed_ids:
            return _REMOVED_HERE
        if fact.is_answer or fact.is_past(self._today):
            return None
        for other in self._find_same_words(fact):
            if other.id in self._stored and was_said_before_it_ended(fact, other):
                return _ENDED_HERE
        return None

    def _describe_difference(self, stored: Fact, imported: Fact) -> str | None:
        if stored.content != imported.content:
            return "the fact with this id has other text here"
        if stored.is_past(self._today) == imported.is_past(self._today):
            return None
        if stored.is_past(self._today):
            return _ENDED_HERE
        return "it is past in the file, but still current here"

    def _find_same_words(self, fact: Fact) -> list[Fact]:
        return [self._facts[fact_id] for fact_id in self._index.find_all(fact.content)]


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
    """Return an agent's stored and imported records together. Only a fact can take the place of a stored record."""
    return AgentData(
        facts={**stored.facts, **added.facts},
        turns={**added.turns, **stored.turns},
        links=stored.links | added.links,
        pending_items={**added.pending_items, **stored.pending_items},
        notes={**added.notes, **stored.notes},
        summaries={**stored.summaries, **added.summaries},
    )


def _count_additions(stored: AgentData, added: AgentData, report: ImportReport) -> None:
    rules_count = len([note for note in added.notes.values() if is_rules_note(note)])
    report.added.update(
        facts=len(added.facts.keys() - stored.facts.keys()),
        summaries=len(added.summaries),
        notes=len(added.notes) - rules_count,
        rules=rules_count,
        turns=len(added.turns.keys() - stored.turns.keys()),
        review=len(added.pending_items.keys() - stored.pending_items.keys()),
    )


def _record_additions(commit: Commit, stored: AgentData, added: AgentData) -> Commit:
    """Fill an empty commit with the facts, summaries and notes that an import stores for its agent."""
    return replace(
        commit,
        facts=tuple(_describe_change(stored.facts.get(fact.id), fact) for fact in added.facts.values()),
        summaries=tuple(SummaryChange(section, None, summary) for section, summary in added.summaries.items()),
        notes=tuple(NoteChange(note_id, "add", None, note) for note_id, note in added.notes.items()),
    )


def _describe_change(before: Fact | None, after: Fact) -> FactChange:
    if before is None:
        return FactChange(after.id, "add", None, after)
    if after.ended_at:
        return FactChange(after.id, "remove", before, after)
    return FactChange(after.id, "dispute" if after.valid_until == before.valid_until else "edit", before, after)
