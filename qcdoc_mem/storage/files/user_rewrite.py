"""Reading all of a user's files as one `UserData`, and committing a changed version of it.

Erasing a fact, pruning and importing are pure functions from one `UserData` to another. This module commits the
difference between the two through the journal. An erasure also renames every inbox entry, so that a model call which
saw the erased text cannot commit its result.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import fact_versions, next_erasure_time
from qcdoc_mem.models.changes import Commit, FactChange, NoteChange, Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, Scope, TurnLink
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files import erasure, erasure_state
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.note_files import new_scope_files
from qcdoc_mem.storage.files.paths import INDEX_FOLDER, PROJECTS_FOLDER, UserPaths
from qcdoc_mem.storage.files.queue import inbox
from qcdoc_mem.storage.files.records import audit, history, receipts, review_items, turn_links, turns, vectors
from qcdoc_mem.storage.files.scope_files import ScopeFiles
from qcdoc_mem.storage.upgrading import upgrade_user_data


class UserRewrite:
    """One user's data as read from disk, bypassing every cached snapshot.

    Hold the user's lock from before this is created until after `apply`.
    """

    def __init__(self, user: UserPaths) -> None:
        self._user = user
        self._files_by_agent: dict[str, ScopeFiles] = {}
        self._commit_paths_by_id: dict[str, Path] = {}
        self._damaged_paths: list[Path] = []
        """The commits and review items that cannot be read. An erasure deletes them, as they may contain the text."""
        self.user_data = self._read_user_data()

    # Reading

    def _read_user_data(self) -> UserData:
        user = self._user
        agents = {}
        for agent_name in sorted({DEFAULT_AGENT, *user.agent_names()}):
            agent_data = self._read_agent_data(agent_name)
            if agent_data != AgentData():
                agents[agent_name] = agent_data
        commits = self._read_commits()
        self._damaged_paths += review_items.find_damaged(user)
        return UserData(
            agents=agents,
            commits=tuple(commits),
            erased_hashes=frozenset(erasure_state.read_hashes(user) or ()),
            receipts=tuple(receipts.read(user)),
            queued=inbox.read_chunks(user),
            audit_records=tuple(audit.read(user)),
            problems=tuple(self._find_problems()),
        )

    def _read_agent_data(self, agent_name: str) -> AgentData:
        snapshot = self._scope_files(agent_name).snapshot
        links: set[TurnLink] = set()
        for links_of_turn in snapshot.links.values():
            links.update(link for link in links_of_turn if link.turn_id in snapshot.turns)
        return AgentData(
            facts={fact.id: fact for fact in snapshot.all_facts()},
            turns=snapshot.turns,
            links=frozenset(links),
            pending_items={item.id: item for item in review_items.read(self._user, agent_name)},
            notes=snapshot.notes,
            summaries=snapshot.summaries,
        )

    def _read_commits(self) -> list[Commit]:
        commits = []
        for path in history.commit_paths(self._user.folder):
            commit = history.read(path)
            if commit is None:
                self._damaged_paths.append(path)
            else:
                commits.append(commit)
                self._commit_paths_by_id[commit.id] = path
        return commits

    def _find_problems(self) -> list[str]:
        user = self._user
        problems: list[str] = []
        for files in self._files_by_agent.values():
            problems += files.find_problems(user)
        problems = list(dict.fromkeys(problems))  # Every agent reports a broken `memory.json` of the user's.
        for path in _find_editor_copies(user):
            problems.append(f"{user.relative_path(path)}: it looks like an editor's copy")
        problems += erasure_state.find_problems(user)
        for path in turn_links.find_damaged(user):
            problems.append(
                f"{user.relative_path(path)} is damaged; it only links kept turns to facts, "
                "and the kept turns themselves were read"
            )
        return problems

    def _scope_files(self, agent_name: str) -> ScopeFiles:
        if agent_name not in self._files_by_agent:
            files = new_scope_files(Scope(self._user.user_id, agent_name))
            self._files_by_agent[agent_name] = files
            files.scan(self._user)
        return self._files_by_agent[agent_name]

    # Writing

    def apply(self, writer: Writer, new: UserData, *, erasing: bool, extra_steps: Sequence[Step] = ()) -> None:
        """Commit the difference between `user_data` and `new`, together with any `extra_steps`.

        The caller has unpacked the inbox's log. With `erasing`, derived and damaged copies of the text are deleted too.
        """
        user = self._user
        steps = []
        for agent_name in {*self._files_by_agent, *new.agents}:
            steps += self._agent_steps(agent_name, new, erasing=erasing)
        steps += extra_steps
        # The default agent comes last, so that its step for the user's `memory.json` replaces the other agents' steps.
        for agent_name in sorted(self._files_by_agent, key=lambda name: name == DEFAULT_AGENT):
            steps += self._summary_steps(agent_name, new, erasing=erasing)
        history_steps = self._history_steps(new)
        steps += history_steps
        steps += self._bookkeeping_steps(new, erasing=erasing)
        if erasing:
            steps += inbox.erasure_steps(user, new.queued)
            unsearchable_paths = self._damaged_paths + erasure.deerflow_copy_paths(user)
            steps += [Step(path, None) for path in unsearchable_paths if path.exists()]
            erasure_state.record_erasure_time(writer.data_dir, user.user_id)
        # A vector says much about its text, and deleted text survives inside an index.
        removes_records = erasing or self._removes_facts_or_changes_turns(new)
        if removes_records:
            self._prune_vectors(new)
        if removes_records or any(step.data is None for step in history_steps):
            steps.append(Step(user.folder / INDEX_FOLDER, None))
        steps += erasure_state.marker_steps(writer.data_dir, user.user_id, next_erasure_time(new))

        # Only the last step for each path is kept, so that recovery can safely repeat them all.
        steps_by_path = {step.path: step for step in steps}
        if steps_by_path:
            writer.commit(list(steps_by_path.values()), changes_records=True)
            writer.announce_everything()
            inbox.update_marker(writer)
        if erasing:
            _remove_empty_project_folders(user)

    def _agent_steps(self, agent_name: str, new: UserData, *, erasing: bool) -> list[Step]:
        """Return the steps for one agent's facts, notes, kept turns and review items."""
        user = self._user
        before = _agent_data(self.user_data, agent_name)
        after = _agent_data(new, agent_name)
        steps = self._scope_files(agent_name).record_steps(user, _plan_between(before, after))
        for step in steps:
            if step.expected_digest is None and step.path.exists():
                raise BackendError(f"{user.relative_path(step.path)} is broken and in the way; fix or move it")
        if erasing or before.turns != after.turns or before.links != after.links:
            folder = turns.agent_folder(user, agent_name)
            steps += turns.replace_all_steps(folder, after.turns.values())
            steps += turn_links.replace_all_steps(folder, after.links)
        changed_items = []
        for item_id, item in after.pending_items.items():
            if item != before.pending_items.get(item_id):
                changed_items.append(item)
        removed_ids = before.pending_items.keys() - after.pending_items.keys()
        return steps + review_items.change_steps(user, agent_name, changed_items, removed_ids)

    def _summary_steps(self, agent_name: str, new: UserData, *, erasing: bool) -> list[Step]:
        files = self._scope_files(agent_name)
        before = files.snapshot.summaries
        after = _agent_data(new, agent_name).summaries
        changes = {section: after.get(section) for section in _changed_keys(before, after)}
        if not changes and not erasing:
            return []
        for file in files.summary_files:
            if file.problem:
                raise BackendError(f"{file.path} is broken, so its summaries cannot be changed; fix it first")
        if erasing:
            # A file that DeerFlow left at the root may contain text that the user's own file hides.
            for file in files.summary_files[1:]:
                for section, summary in file.summaries.items():
                    if summary != before[section]:
                        changes[section] = after.get(section)
        if not changes:
            return []
        return files.summary_steps(changes, datetime.now(UTC))

    def _history_steps(self, new: UserData) -> list[Step]:
        before = {commit.id: commit for commit in self.user_data.commits}
        after = {commit.id: commit for commit in new.commits}
        steps = []
        for commit_id, commit in before.items():
            if commit != after.get(commit_id):
                steps.append(Step(self._commit_paths_by_id[commit_id], None))
        for commit_id, commit in after.items():
            if commit != before.get(commit_id):
                steps.append(history.commit_step(self._user, commit))
        return steps

    def _bookkeeping_steps(self, new: UserData, *, erasing: bool) -> list[Step]:
        """Return the steps for the erased hashes, the audit and the receipts."""
        user = self._user
        old = self.user_data
        if not erasing and new.has_additions_since(old):
            erasure_state.require_hashes(user)  # An import that cannot tell what was erased might bring it back.
        steps = []
        if new.erased_hashes != old.erased_hashes:
            steps += erasure_state.hash_steps(user, new.erased_hashes)
        if erasing or new.audit_records != old.audit_records:
            steps += audit.replace_all_steps(user, new.audit_records)
        if erasing or new.receipts != old.receipts:
            steps += receipts.keep_only_steps(user, new.receipts)
        return steps

    def _removes_facts_or_changes_turns(self, new: UserData) -> bool:
        for agent_name, before in self.user_data.agents.items():
            after = _agent_data(new, agent_name)
            if before.turns != after.turns or before.facts.keys() - after.facts.keys():
                return True
        return False

    def _prune_vectors(self, new: UserData) -> None:
        """Delete the vectors of whatever the rewrite removes. This happens at once, ahead of the commit."""
        # The files also have the vectors of a fact's earlier texts, so a fact that loses a version loses all of them.
        remaining_versions = {(fact.id, fact.content) for fact in fact_versions(new.commits)}
        ids_losing_a_version = set()
        for fact in fact_versions(self.user_data.commits):
            if (fact.id, fact.content) not in remaining_versions:
                ids_losing_a_version.add(fact.id)

        for agent_name, files in self._files_by_agent.items():
            before = _agent_data(self.user_data, agent_name)
            after = _agent_data(new, agent_name)
            intact_ids = after.facts.keys() - ids_losing_a_version
            for turn_id, turn in after.turns.items():
                if before.turns.get(turn_id) == turn:
                    intact_ids.add(turn_id)
            for section in files.snapshot.sections.values():
                if before.notes[section.note_id] == after.notes.get(section.note_id):
                    intact_ids.add(section.id)
            vectors.keep_only(self._user.folder, agent_name, intact_ids)


def read_upgraded(user: UserPaths) -> UserData:
    """Return a user's data. From a directory in format 1, return it as the migration will leave it."""
    user_data = UserRewrite(user).user_data
    if user.is_migrated or history.has_commit_in_format_2(user.folder):
        return user_data
    return upgrade_user_data(user_data)


def _agent_data(user_data: UserData, agent_name: str) -> AgentData:
    return user_data.agents.get(agent_name, AgentData())


def _changed_keys(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """Return, in order, the keys that were added, changed or removed."""
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


def _plan_between(before: AgentData, after: AgentData) -> Plan:
    """Return the plan that turns one set of facts and notes into another."""
    fact_changes = []
    for fact_id in _changed_keys(before.facts, after.facts):
        fact_changes.append(FactChange(fact_id, "edit", before.facts.get(fact_id), after.facts.get(fact_id)))
    note_changes = []
    for note_id in _changed_keys(before.notes, after.notes):
        note_changes.append(NoteChange(note_id, "edit", before.notes.get(note_id), after.notes.get(note_id)))
    return Plan(tuple(fact_changes), notes=tuple(note_changes))


def _find_editor_copies(user: UserPaths) -> list[Path]:
    """Return what editors leave beside a file, such as `fact.md~`. These are reported, but are not ours to delete."""
    paths = []
    for base in user.base_folders:
        paths += [path for path in base.glob("agents/*/facts/**/*.md?*") if path.is_file()]
        if base == user.folder:
            paths += [path for path in base.glob("projects/**/*.md?*") if path.is_file()]
        paths += base.glob("*memory.json?*")
    return [path for path in paths if path not in erasure.deerflow_copy_paths(user)]


def _remove_empty_project_folders(user: UserPaths) -> None:
    """Remove empty folders of notes, the deepest first, so that their names do not outlive the erased notes."""
    for folder in sorted((user.folder / PROJECTS_FOLDER).glob("*/**"), reverse=True):
        with suppress(OSError):
            folder.rmdir()
