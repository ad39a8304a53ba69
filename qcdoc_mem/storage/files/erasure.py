"""Removing every copy of a user's, or an agent's, text."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.erasure.agents import SharedSummaryCleaner
from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.records import DEFAULT_AGENT, KeptTurn, Scope
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state, index
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import PROJECTS, DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import audit, history, receipts, review_items, summaries, turns, vectors
from qcdoc_mem.storage.files.scope_files import ScopeFiles, count_markdown

# What DeerFlow leaves beside the records. Each holds copies of them.
_SHARED_INDEX = ".retrieval"
_BACKUPS = ("memory.json.v1.bak", ".memory.journal.json", ".recovery")
# Only these go from the root's own `agents` folder, which may hold other things when the root is a project.
_AGENT_PARTS = ("facts", ".metadata", "memory.json", "memory.json.v1.bak")


def at_the_root(home: UserPaths) -> list[Path]:
    """Return the places of memory that DeerFlow wrote with no user id, if that is this user's."""
    agents = [home.root / "agents" / name for name in disk.list_names(home.root / "agents")]
    places = [home.root / summaries.FILE_NAME, *(agent / part for agent in agents for part in _AGENT_PARTS)]
    return places if home.owns_root else []


def foreign_copies(home: UserPaths) -> list[Path]:
    """Return the places of DeerFlow's index and backups."""
    old_files = (path for base in home.base_folders for path in base.glob(f"agents/*/{_BACKUPS[0]}"))
    return [home.root / _SHARED_INDEX, *(base / name for base in home.base_folders for name in _BACKUPS), *old_files]


def erase_user(writer: Writer) -> ForgetResult:
    """Move the user's folders aside and delete them. No record is parsed, so a broken one cannot stand in the way."""
    root, home = writer.root, writer.home
    root.check_format()
    folders = root.folders(home.user_id)
    fact_folders = [facts for folder in folders for facts in folder.glob("agents/*/facts")]
    fact_folders += [path for path in at_the_root(home) if path.name == "facts"]
    result = ForgetResult(
        facts=sum(map(count_markdown, fact_folders)),
        notes=sum(count_markdown(folder / PROJECTS) for folder in folders),
        commits=sum(1 for folder in folders for _ in history.paths(folder)),
        cancelled=len(inbox.entries(home)),
    )
    if misfiled := root.misfiled(home.user_id):
        result["problems"] = misfiled
    doomed = [*foreign_copies(home), *at_the_root(home), *folders, erasure_state.marker_of(root, home.user_id)]
    erasure_state.stamp(root, home.user_id)
    with suppress(OSError):  # A full disk must not stand in the way either.
        inbox.keep_fingerprints(home)
        fingerprints.mark_erasure(home)
    writer.announce()
    for path in filter(Path.exists, doomed):
        disk.make_folder(root.trash)
        disk.move(path, root.trash / secrets.token_hex(8))
        disk.sync_folder(path.parent)
    writer.announce()
    inbox.mark(writer)
    empty_trash(root)
    return result


def expire(writer: Writer, shelf: ScopeFiles, keeps: Callable[[KeptTurn], bool]) -> None:
    """Delete the other kept turns, with their vectors and the index, in which deleted text survives."""
    home, agent_name = writer.home, shelf.scope.agent_name
    staying = [*shelf.snapshot.facts, *(turn.id for turn in shelf.snapshot.turns.values() if keeps(turn))]
    vectors.prune(home.folder, agent_name, staying)
    steps = shelf.turn_files.purge_steps(turns.folder_of(home, agent_name), keeps)
    writer.commit([*steps, Step(index.path_of(home.folder, agent_name), None)], changes_records=True)


def empty_trash(root: DataDir) -> None:
    """Delete what has been moved aside, also by an erasure that was cut short."""
    for name in disk.list_names(root.trash):
        disk.remove(root.trash / name)


def erase_agent(writer: Writer, shelf: ScopeFiles, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
    """Erase an agent's memory in one commit, with the sentences that state it in the default agent's summaries."""
    home, agent_name = writer.home, shelf.scope.agent_name
    default = ScopeFiles(Scope(home.user_id, DEFAULT_AGENT))
    if agent_name != DEFAULT_AGENT:
        default.reread(home, [])
    if broken := [file.path for file in default.summary_files if file.problem]:
        raise BackendError(
            f"{broken[0]} is broken, so its summaries cannot be cleaned; mend it or forget the whole user"
        )
    commits = {path: history.read(path) for path in history.paths(home.folder)}
    kept = [commit for commit in commits.values() if commit and commit.agent_name != agent_name]
    own = {path: commit for path, commit in commits.items() if not commit or commit.agent_name == agent_name}
    cleaner = SharedSummaryCleaner(shelf.snapshot.facts.values(), filter(None, own.values()), without)
    inbox.unpack(writer)
    fingerprints.mark_erasure(home)
    queued = inbox.paths_of_agent(home, agent_name)
    own_folder, *inherited = home.agent_folders(agent_name)
    doomed = [*own, *queued, own_folder, *(folder / part for folder in inherited for part in _AGENT_PARTS)]
    doomed += [home.folder / index.FOLDER, home.folder / receipts.FOLDER, home.folder / audit.FOLDER]
    doomed += [turns.folder_of(home, agent_name), *(home.folder / vectors.FOLDER).glob(f"{agent_name}.*")]
    doomed += [review_items.folder_of(home, agent_name), *foreign_copies(home)]
    erasure_state.stamp(writer.root, home.user_id)
    steps = [Step(path, None) for path in doomed if path.exists()]
    steps += (history.step(home, left) for commit in kept if (left := cleaner.clean_commit(commit)) != commit)
    if now := {
        key: rest for key, old in default.snapshot.summaries.items() if (rest := cleaner.clean_summary(old)) != old
    }:
        steps += default.summary_steps(now, datetime.now(UTC))
    if steps:
        writer.commit(steps, changes_records=True)
        writer.announce()
        inbox.mark(writer)
    return ForgetResult(facts=len(shelf.snapshot.facts), notes=0, commits=len(own), cancelled=len(queued))
