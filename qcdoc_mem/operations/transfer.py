"""Exporting users' memory, and importing an export or another program's memory.

The `formats.memories` package reads and writes the files. `import_plans.py` decides what an import adds.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.clock import local_today
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.reading import EXPORT_KIND, read_import_source
from qcdoc_mem.formats.memories.writing import export_text
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.import_plans import ImportReport, merge_import
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import ExportResult, ImportResult, Skipped
from qcdoc_mem.storage.keys import new_commit_id

_UNNAMED_USER = " "
"""Stands for the user of a file that names none, when there is no default. No real user can have a blank id."""
_COUNTED_KINDS = ("facts", "summaries", "notes", "rules", "turns", "review", "commits")


class TransferOperations:
    """Export and import, for one user, or for everyone if `user_id` is None."""

    def __init__(self, repository: Repository, audit: AuditLog) -> None:
        self._repository = repository
        self._store = repository.store
        self._audit = audit

    def export(
        self,
        write: Callable[[str], object],
        format_name: str,
        user_id: str | None,
        agent_name: str | None,
        actor: str,
    ) -> ExportResult:
        """Pass the text of an export to `write`, part by part. Each user's memory is as it was at one moment."""
        result = ExportResult(users=0, facts=0, notes=0, problems=[])

        def load_users() -> Iterator[tuple[str, UserData]]:
            for user in self._store.select_users(user_id):
                user_data = self._store.load_user_data(user)
                if agent_name:
                    user_data = _only_agent(user_data, agent_name)
                result["problems"] += [f"a file was left out: {problem}" for problem in user_data.problems]
                if not (user_data.agents or user_data.commits or user_data.erased_hashes):
                    continue
                self._audit.record(Caller(user, agent_name, actor), "export", "ok")
                result["users"] += 1
                for agent_data in user_data.agents.values():
                    result["facts"] += len(agent_data.facts)
                    result["notes"] += len(agent_data.notes)
                yield user, user_data

        for text in export_text(load_users(), format_name):
            write(text)
        return result

    def import_path(self, path: Path, user_id: str | None, default_user: str | None, actor: str) -> ImportResult:
        """Import a file or a folder. All of it is read first, and then each user is stored in one atomic step.

        Args:
            path: What to import.
            user_id: The user to import into. If the source has several users, only this one is imported.
            default_user: The user to import into if neither `user_id` nor the source names one.
            actor: Who is recorded in the import's commits.
        """
        policy = self._repository.policy(None)
        export_policy = _policy_for_exports(policy)
        source = read_import_source(path, user_id or default_user or _UNNAMED_USER, export_policy.redact)
        is_export = source.kind == EXPORT_KIND
        if is_export:
            policy = export_policy
        data_by_user = source.data_by_user()
        skipped = source.skipped
        if user_id is not None and data_by_user:
            source_user = _choose_source_user(list(data_by_user), user_id, path)
            data_by_user = {user_id: data_by_user[source_user]}
            skipped = [record for record in skipped if record["user_id"] == source_user]
        if _UNNAMED_USER in data_by_user:
            raise InvalidRequestError(f"{path} names no user and strict_user_scope is on, so give a user_id")

        added_counts: Counter[str] = Counter()
        present_count = 0
        for user, imported in data_by_user.items():
            report = self._import_user(user, imported, policy, actor, is_export=is_export)
            added_counts += report.added
            present_count += report.present
            skipped += [Skipped(user_id=user, id=record.id, reason=record.reason) for record in report.skipped]
        return ImportResult(
            kind=source.kind,
            users=sorted(data_by_user),
            added={kind: added_counts[kind] for kind in _COUNTED_KINDS},
            present=present_count,
            skipped=skipped,
        )

    def _import_user(
        self, user_id: str, imported: UserData, policy: Policy, actor: str, *, is_export: bool
    ) -> ImportReport:
        report = ImportReport()

        def new_commit(agent_name: str) -> Commit:
            return Commit(new_commit_id(), datetime.now(UTC), actor, agent_name, thread_id=None, facts=(), summaries=())

        def merge(stored: UserData) -> UserData:
            return merge_import(stored, imported, policy, report, new_commit, today=local_today(), is_export=is_export)

        self._store.rewrite_user(user_id, merge)
        return report


def _only_agent(user_data: UserData, agent_name: str) -> UserData:
    agents = {}
    if agent_name in user_data.agents:
        agents[agent_name] = user_data.agents[agent_name]
    return replace(user_data, agents=agents, commits=tuple(user_data.commits_by(agent_name)))


def _policy_for_exports(policy: Policy) -> Policy:
    """Return a policy whose secret scanner accepts whatever an earlier release may have stored."""
    if policy.secret_scanner is None:
        return policy
    return replace(policy, secret_scanner=policy.secret_scanner.for_exports())


def _choose_source_user(source_users: list[str], user_id: str, path: Path) -> str:
    """Return which of a source's users to import as `user_id`: the one with that id, or else its only user."""
    if user_id in source_users:
        return user_id
    if len(source_users) > 1:
        raise InvalidRequestError(f"{path} contains several users, and {user_id!r} is not among them")
    return source_users[0]
