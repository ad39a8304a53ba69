"""Removing every copy of a user's text, an agent's text, or expired turns.

Erasing a single fact or note is a rewrite of the user's data, and is in `user_rewrite.py`.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.erasure.agents import SharedSummaryCleaner
from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.records import DEFAULT_AGENT, KeptTurn, Scope
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state, index
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import INDEX_FOLDER, PROJECTS_FOLDER, DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import audit, history, receipts, review_items, summaries, turns, vectors
from qcdoc_mem.storage.files.scanning import count_markdown
from qcdoc_mem.storage.files.scope_files import ScopeFiles

# DeerFlow leaves these beside the records, and each of them contains copies of the records' text.
_DEERFLOW_INDEX = ".retrieval"
_DEERFLOW_V1_BACKUP = "memory.json.v1.bak"
_DEERFLOW_BACKUPS = (_DEERFLOW_V1_BACKUP, ".memory.journal.json", ".recovery")
# Only these are deleted from the root's own `agents` folder, which may contain other things if the root is a project.
_AGENT_MEMORY_NAMES = ("facts", ".metadata", "memory.json", _DEERFLOW_V1_BACKUP)


def root_memory_paths(user: UserPaths) -> list[Path]:
    """Return where DeerFlow puts memory that has no user id, if that memory belongs to this user."""
    paths = [user.root / summaries.FILE_NAME]
    for agent_name in disk.list_names(user.root / "agents"):
        paths += [user.root / "agents" / agent_name / name for name in _AGENT_MEMORY_NAMES]
    return paths if user.owns_root else []


def deerflow_copy_paths(user: UserPaths) -> list[Path]:
    """Return where DeerFlow's shared index, and its backups of this user's memory, may be."""
    paths = [user.root / _DEERFLOW_INDEX]
    for base in user.base_folders:
        paths += [base / name for name in _DEERFLOW_BACKUPS]
    for base in user.base_folders:
        paths += base.glob(f"agents/*/{_DEERFLOW_V1_BACKUP}")
    return paths


def erase_user(writer: Writer) -> ForgetResult:
    """Move the user's folders into the trash and delete them. No record is parsed, so a broken one cannot block it."""
    data_dir = writer.data_dir
    user = writer.user
    data_dir.check_format()
    folders = data_dir.existing_folders(user.user_id)
    result = _count_user_records(user, folders)
    problems = data_dir.find_owner_problems(user.user_id)
    if problems:
        result["problems"] = problems
    paths_to_delete = [
        *deerflow_copy_paths(user),
        *root_memory_paths(user),
        *folders,
        erasure_state.marker_path(data_dir, user.user_id),
    ]

    erasure_state.record_erasure_time(data_dir, user.user_id)
    with suppress(OSError):  # A full disk must not block the erasure either.
        inbox.save_thread_states(user)
        fingerprints.mark_erasure(user)
    writer.announce_everything()
    for path in paths_to_delete:
        if path.exists():
            disk.make_folder(data_dir.trash_folder)
            disk.move(path, data_dir.trash_folder / secrets.token_hex(8))
            disk.sync_folder(path.parent)
    writer.announce_everything()
    inbox.update_marker(writer)
    empty_trash(data_dir)
    return result


def _count_user_records(user: UserPaths, folders: list[Path]) -> ForgetResult:
    fact_folders: list[Path] = []
    for folder in folders:
        fact_folders += folder.glob("agents/*/facts")
    fact_folders += [path for path in root_memory_paths(user) if path.name == "facts"]
    return ForgetResult(
        facts=sum(count_markdown(folder) for folder in fact_folders),
        notes=sum(count_markdown(folder / PROJECTS_FOLDER) for folder in folders),
        commits=sum(len(list(history.commit_paths(folder))) for folder in folders),
        cancelled=len(inbox.list_entries(user)),
    )


def empty_trash(data_dir: DataDir) -> None:
    """Delete everything in the trash, including what an interrupted erasure left there."""
    for name in disk.list_names(data_dir.trash_folder):
        disk.remove(data_dir.trash_folder / name)


def erase_agent(
    writer: Writer, files: ScopeFiles, remove_statements: Callable[[str, Sequence[str]], str]
) -> ForgetResult:
    """Erase an agent's memory in one commit, with the sentences that state its facts in the default agent's summaries.

    `remove_statements(summary, facts)` returns what is left of a summary without those facts.
    """
    user = writer.user
    agent_name = files.scope.agent_name
    default_files = _read_default_summaries(user, agent_name)

    own_commit_paths = []
    own_commits: list[Commit] = []
    other_commits: list[Commit] = []
    for path in history.commit_paths(user.folder):
        commit = history.read(path)
        if commit is None:  # A damaged commit may be this agent's, so it is deleted too.
            own_commit_paths.append(path)
        elif commit.agent_name == agent_name:
            own_commit_paths.append(path)
            own_commits.append(commit)
        else:
            other_commits.append(commit)
    facts = list(files.snapshot.all_facts())
    cleaner = SharedSummaryCleaner(facts, own_commits, remove_statements)

    inbox.unpack_log(writer)
    fingerprints.mark_erasure(user)
    queued_paths = inbox.agent_entry_paths(user, agent_name)
    paths_to_delete = own_commit_paths + queued_paths + _agent_data_paths(user, agent_name)
    erasure_state.record_erasure_time(writer.data_dir, user.user_id)

    steps = [Step(path, None) for path in paths_to_delete if path.exists()]
    steps += _cleaning_steps(user, cleaner, other_commits, default_files)
    if steps:
        writer.commit(steps, changes_records=True)
        writer.announce_everything()
        inbox.update_marker(writer)
    return ForgetResult(facts=len(facts), notes=0, commits=len(own_commit_paths), cancelled=len(queued_paths))


def _read_default_summaries(user: UserPaths, erased_agent_name: str) -> ScopeFiles:
    """Read the default agent's summaries, unless it is the agent being erased. Raises BackendError if one is broken."""
    default_files = ScopeFiles(Scope(user.user_id, DEFAULT_AGENT))
    if erased_agent_name != DEFAULT_AGENT:
        default_files.reread(user, [])
    for file in default_files.summary_files:
        if file.problem:
            raise BackendError(
                f"{file.path} is broken, so its summaries cannot be cleaned; fix it or forget the whole user"
            )
    return default_files


def _agent_data_paths(user: UserPaths, agent_name: str) -> list[Path]:
    """Return the files and folders that may contain an agent's text, apart from the history and the inbox."""
    own_folder, *root_folders = user.agent_folders(agent_name)
    paths = [own_folder]
    for folder in root_folders:
        paths += [folder / name for name in _AGENT_MEMORY_NAMES]
    paths += [user.folder / INDEX_FOLDER, user.folder / receipts.FOLDER, user.folder / audit.FOLDER]
    paths.append(turns.agent_folder(user, agent_name))
    paths += vectors.agent_paths(user.folder, agent_name)
    paths.append(review_items.agent_folder(user, agent_name))
    paths += deerflow_copy_paths(user)
    return paths


def _cleaning_steps(
    user: UserPaths, cleaner: SharedSummaryCleaner, other_commits: list[Commit], default_files: ScopeFiles
) -> list[Step]:
    """Return the steps that take an agent's facts out of the default agent's summaries, and out of their history."""
    steps = []
    for commit in other_commits:
        cleaned_commit = cleaner.clean_commit(commit)
        if cleaned_commit != commit:
            steps.append(history.commit_step(user, cleaned_commit))
    changes = {}
    for section, summary in default_files.snapshot.summaries.items():
        cleaned_summary = cleaner.clean_summary(summary)
        if cleaned_summary != summary:
            changes[section] = cleaned_summary
    if changes:
        steps += default_files.summary_steps(changes, datetime.now(UTC))
    return steps


def delete_expired_turns(writer: Writer, files: ScopeFiles, is_retained: Callable[[KeptTurn], bool]) -> None:
    """Delete a scope's expired turns and their vectors, and its index too, because deleted text survives in that."""
    user = writer.user
    agent_name = files.scope.agent_name
    remaining_ids = [fact.id for fact in files.snapshot.all_facts()]
    remaining_ids += [turn.id for turn in files.snapshot.turns.values() if is_retained(turn)]
    vectors.keep_only(user.folder, agent_name, remaining_ids)
    steps = files.turn_reader.expiry_steps(turns.agent_folder(user, agent_name), is_retained)
    steps.append(Step(index.index_path(user.folder, agent_name), None))
    writer.commit(steps, changes_records=True)
