"""One user's files as a `UserData`, and the one commit that turns them into another."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import fact_versions, next_erasure_time
from qcdoc_mem.models.changes import FactChange, NoteChange, Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, Scope
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files import erasure, erasure_state, index
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.note_files import new_scope_files
from qcdoc_mem.storage.files.paths import PROJECTS, UserPaths
from qcdoc_mem.storage.files.queue import inbox
from qcdoc_mem.storage.files.records import audit, history, receipts, review_items, turns, vectors
from qcdoc_mem.storage.files.scope_files import ScopeFiles


class UserRewrite:
    """Read afresh, with the user's lock held."""

    def __init__(self, home: UserPaths) -> None:
        self._home, self._shelves = home, dict[str, ScopeFiles]()
        shares = {name: self._share(name) for name in sorted({DEFAULT_AGENT, *home.agent_names()})}
        commits = {path: history.read(path) for path in history.paths(home.folder)}
        self._commit_paths = {commit.id: path for path, commit in commits.items() if commit}
        self._damaged = [path for path, commit in commits.items() if commit is None]
        self._damaged += [
            path for path in (home.folder / review_items.FOLDER).glob("*/*.json") if not review_items.read_file(path)
        ]
        self.user_data = UserData(
            agents={name: share for name, share in shares.items() if share != AgentData()},
            commits=tuple(filter(None, commits.values())),
            erased_hashes=frozenset(erasure_state.read_bars(home) or ()),
            receipts=tuple(receipts.read(home)),
            queued=inbox.pieces(home),
            audit_records=tuple(audit.read(home)),
            problems=(
                *dict.fromkeys(each for shelf in self._shelves.values() for each in shelf.problems(home)),
                *_copies(home),
                *erasure_state.problems(home),
                *(
                    f"{os.path.relpath(path, home.root)} is damaged; it only ties kept turns to facts, "
                    "and the kept turns themselves were read"
                    for path in turns.damaged_ties(home)
                ),
            ),
        )

    def apply(self, writer: Writer, new: UserData, *, erasing: bool, also: Sequence[Step] = ()) -> None:
        """Commit the difference, with any other steps. The inbox's log has been unpacked."""
        old, home = self.user_data, self._home
        steps = [
            step for name in {*self._shelves, *new.agents} for step in self._share_steps(name, new, erasing=erasing)
        ]
        steps += also
        # The default agent comes last, so that its step for the user's `memory.json` stands in for the others'.
        for name in sorted(self._shelves, key=lambda name: name == DEFAULT_AGENT):
            steps += self._summary_steps(name, new, erasing=erasing)
        before, after = ({commit.id: commit for commit in each.commits} for each in (old, new))
        steps += (Step(self._commit_paths[key], None) for key in before if before[key] != after.get(key))
        steps += (history.step(home, commit) for key, commit in after.items() if commit != before.get(key))
        if not erasing and new.has_additions_since(old):
            erasure_state.checked_bars(home)  # An import that cannot tell what was erased might bring it back.
        if new.erased_hashes != old.erased_hashes:
            steps += erasure_state.bars_steps(home, new.erased_hashes)
        steps += audit.steps(home, new.audit_records) if erasing or new.audit_records != old.audit_records else []
        if erasing or new.receipts != old.receipts:
            steps += receipts.only(home, new.receipts)
        if erasing:
            steps += inbox.rewriting_steps(home, new.queued)
            steps += (Step(path, None) for path in (*self._damaged, *erasure.foreign_copies(home)) if path.exists())
            erasure_state.stamp(writer.root, home.user_id)
        if erasing or any(share.turns != new.agents.get(name, AgentData()).turns for name, share in old.agents.items()):
            steps += self._derived_steps(new)
        steps += erasure_state.marker_steps(writer.root, home.user_id, next_erasure_time(new))
        # A later step for one path stands in for an earlier one, so that recovery can repeat them.
        if steps := list({step.path: step for step in steps}.values()):
            writer.commit(steps, changes_records=True)
            writer.announce()
            inbox.mark(writer)
        for folder in sorted((home.folder / PROJECTS).glob("*/**"), reverse=True) if erasing else ():
            with suppress(OSError):  # An empty folder's name would outlive its erased notes.
                folder.rmdir()

    def _share(self, name: str) -> AgentData:
        snapshot = self._shelf(name).snapshot
        ties = frozenset(tie for ties in snapshot.links.values() for tie in ties if tie.turn_id in snapshot.turns)
        return AgentData(
            snapshot.facts,
            snapshot.turns,
            ties,
            {item.id: item for item in review_items.read(self._home, name)},
            snapshot.notes,
            snapshot.summaries,
        )

    def _shelf(self, name: str) -> ScopeFiles:
        if name not in self._shelves:
            self._shelves[name] = new_scope_files(Scope(self._home.user_id, name))
            self._shelves[name].scan(self._home)
        return self._shelves[name]

    def _share_steps(self, name: str, new: UserData, *, erasing: bool) -> Iterator[Step]:
        old, share, home = self.user_data.agents.get(name, AgentData()), new.agents.get(name, AgentData()), self._home
        keys = sorted(key for key in {*old.facts, *share.facts} if old.facts.get(key) != share.facts.get(key))
        changes = tuple(FactChange(key, "edit", old.facts.get(key), share.facts.get(key)) for key in keys)
        keys = sorted(key for key in {*old.notes, *share.notes} if old.notes.get(key) != share.notes.get(key))
        notes = tuple(NoteChange(key, "edit", old.notes.get(key), share.notes.get(key)) for key in keys)
        for step in self._shelf(name).record_steps(home, Plan(changes, notes=notes)):
            if step.replaces is None and step.path.exists():
                raise BackendError(f"{os.path.relpath(step.path, home.root)} is broken and in the way; mend or move it")
            yield step
        if erasing or (old.turns, old.links) != (share.turns, share.links):
            yield from turns.replacing_steps(turns.folder_of(home, name), share.turns.values(), share.links)
        changed = (item for key, item in share.pending_items.items() if item != old.pending_items.get(key))
        yield from review_items.steps(home, name, changed, old.pending_items.keys() - share.pending_items.keys())

    def _summary_steps(self, name: str, new: UserData, *, erasing: bool) -> list[Step]:
        shelf = self._shelf(name)
        old = shelf.snapshot.summaries
        wanted = new.agents.get(name, AgentData()).summaries
        changes = {key: wanted.get(key) for key in {*old, *wanted} if old.get(key) != wanted.get(key)}
        if (erasing or changes) and (broken := [file.path for file in shelf.summary_files if file.problem]):
            raise BackendError(f"{broken[0]} is broken, so its summaries cannot be changed; mend it first")
        # A file that DeerFlow left at the root may hold text that the user's own file hides.
        hidden = [key for file in shelf.summary_files[1:] for key in file.summaries if file.summaries[key] != old[key]]
        changes |= {key: wanted.get(key) for key in hidden if erasing}
        return shelf.summary_steps(changes, datetime.now(UTC)) if changes else []

    def _derived_steps(self, new: UserData) -> list[Step]:
        """Deleted text survives in an index, and a vector says much about its text."""
        folder = self._home.folder
        texts = {(fact.id, fact.content) for fact in fact_versions(new.commits)}
        reworded = {fact.id for fact in fact_versions(self.user_data.commits) if (fact.id, fact.content) not in texts}
        for name in self._shelves:
            old, share = self.user_data.agents.get(name, AgentData()), new.agents.get(name, AgentData())
            same = (key for key, turn in share.turns.items() if old.turns.get(key) == turn)
            sections = self._shelves[name].snapshot.sections.values()
            intact = (each.id for each in sections if old.notes[each.note_id] == share.notes.get(each.note_id))
            # The file also has the vectors of a fact's earlier texts, so those of one that lost a version go too.
            facts = share.facts.keys() - reworded
            vectors.prune(folder, name, [*facts, *same, *intact])
        return [Step(folder / index.FOLDER, None)]


def _copies(home: UserPaths) -> Iterator[str]:
    """Describe what editors leave beside a file, such as `fact.md~`. It is not ours to delete."""
    for base in home.base_folders:
        beside_facts = (path for path in base.glob("agents/*/facts/**/*.md?*") if path.is_file())
        beside_notes = (path for path in base.glob("projects/**/*.md?*") if path.is_file() and base == home.folder)
        for path in (*beside_facts, *beside_notes, *base.glob("*memory.json?*")):
            if path not in erasure.foreign_copies(home):
                yield f"{os.path.relpath(path, home.root)}: it looks like an editor's copy"
