"""Upgrading a data directory to the current format.

First the version in `format.json` is raised, with a note of the format that the data is still in, so that an earlier
release writes nothing more. Then each user is migrated in one commit, and last the note is removed. Migrating a user
again changes nothing, so a migration that was killed simply runs again.
"""

import errno
import logging
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.changes import Commit, FactChange, Plan
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state, journal
from qcdoc_mem.storage.files.admin import shared_summaries
from qcdoc_mem.storage.files.admin.stats import scan_scopes
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.records import fact_file, history, review_items
from qcdoc_mem.storage.files.scope_files import ScopeFiles
from qcdoc_mem.storage.upgrading import upgrade_user_data

logger = logging.getLogger("qcdoc_mem")

_WAIT_FOR_OTHER_PROCESS_SECONDS = 3_600
_WHOLE_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def migrate(data_dir: DataDir) -> None:
    """Migrate the directory if it is outdated, or wait for another process that is doing so."""
    if data_dir.is_migrated():
        return
    with disk.locked(data_dir.locks_folder / "migration.lock", _WAIT_FOR_OTHER_PROCESS_SECONDS):
        if data_dir.is_migrated():
            return
        data_dir.write_format(migrating_from=1)
        for user_id in dict.fromkeys(user.user_id for user in data_dir.all_user_paths()):
            _migrate_user(data_dir, user_id)
        data_dir.write_format()


def _migrate_user(data_dir: DataDir, user_id: str) -> None:
    """Give a user's shared summaries to the agent that owns them, and upgrade their facts.

    If the user's files are damaged, they stay as they are, so that everyone else can still write.
    """
    try:
        problems = journal.find_problems(data_dir.user_paths(user_id))
        if problems:
            logger.warning("One user's memory was not migrated: %s", problems[0])
            return
        with lock_for_writing(data_dir, user_id) as writer:
            steps = shared_summaries.move_steps(writer.user) + _upgrade_steps(writer.user)
            if steps:
                # `writer.commit` would refuse, because the directory is still in the earlier format.
                journal.commit(writer.user, steps, writer.announce_paths)
    except InvalidRequestError as error:
        logger.warning("One user's memory was not migrated: %s", error)
    except OSError as error:
        if error.errno in _WHOLE_DISK_ERRORS:
            raise
        logger.warning("One user's memory was not migrated: cannot use %s", error.filename)


def _upgrade_steps(user: UserPaths) -> list[Step]:
    """Return the steps that store what `upgrade_user_data` changes. A damaged file is left out, and stays as it is."""
    if history.has_commit_in_format_2(user.folder):
        return []
    files_by_agent = {files.scope.agent_name: files for files in scan_scopes(user)}
    agents = {}
    for agent_name, files in files_by_agent.items():
        facts = {fact.id: fact for fact in files.snapshot.all_facts()}
        items = {item.id: item for item in review_items.read(user, agent_name)}
        agents[agent_name] = AgentData(facts, pending_items=items)
    commits: dict[Path, Commit] = {}
    for path in history.commit_paths(user.folder):
        if commit := history.read(path):
            commits[path] = commit
    erased_hashes = frozenset(erasure_state.read_hashes(user) or ())
    old = UserData(agents, tuple(commits.values()), erased_hashes, problems=tuple(erasure_state.find_problems(user)))
    new = upgrade_user_data(old)

    steps = []
    for agent_name, agent_data in new.agents.items():
        files = files_by_agent.get(agent_name) or ScopeFiles(Scope(user.user_id, agent_name))
        steps += _agent_steps(user, files, old.agent(agent_name), agent_data)
    for (path, old_commit), commit in zip(commits.items(), new.commits, strict=True):
        if commit != old_commit:
            steps.append(Step(path, history.commit_step(user, commit).data))
    return steps


def _agent_steps(user: UserPaths, files: ScopeFiles, old: AgentData, new: AgentData) -> list[Step]:
    changes = []
    for fact in new.facts.values():
        # Clashing keys are renamed as a file of format 1 is read, so the file still has their old names.
        if fact != old.facts.get(fact.id) or fact_file.has_renamed_keys(fact.extra):
            changes.append(FactChange(fact.id, "edit", old.facts.get(fact.id), fact))
    steps = files.record_steps(user, Plan(tuple(changes)))
    items = [item for item in new.pending_items.values() if item != old.pending_items[item.id]]
    return steps + review_items.change_steps(user, files.scope.agent_name, items, ())
