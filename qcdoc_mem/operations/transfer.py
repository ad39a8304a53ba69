"""Export and import."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.reading import EXPORT, read_path
from qcdoc_mem.formats.memories.writing import export_text
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.import_plans import Tally, merged
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import (
    ExportResult,
    ImportResult,
    Skipped,
)
from qcdoc_mem.storage.keys import new_commit_id

_NOBODY = " "  # No user can have a blank id.


class TransferOperations:
    """No user means everyone."""

    def __init__(self, scopes: Repository, audit: AuditLog) -> None:
        self._scopes, self._store, self._audit = scopes, scopes.store, audit

    def export(
        self, write: Callable[[str], object], form: str, user_id: str | None, agent_name: str | None, actor: str
    ) -> ExportResult:
        """Write each user's memory as of one moment."""
        result = ExportResult(users=0, facts=0, notes=0, problems=[])

        def dossiers() -> Iterator[tuple[str, UserData]]:
            for user in self._store.select_users(user_id):
                dossier = self._store.load_user_data(user)
                if agent_name:
                    agents = {name: share for name, share in dossier.agents.items() if name == agent_name}
                    commits = tuple(commit for commit in dossier.commits if commit.agent_name == agent_name)
                    dossier = replace(dossier, agents=agents, commits=commits)
                result["problems"] += (f"a file was left out: {problem}" for problem in dossier.problems)
                if dossier.agents or dossier.commits or dossier.erased_hashes:
                    self._audit.record(Caller(user, agent_name, actor), "export", "ok")
                    result["users"] += 1
                    result["facts"] += sum(len(share.facts) for share in dossier.agents.values())
                    result["notes"] += sum(len(share.notes) for share in dossier.agents.values())
                    yield user, dossier

        for piece in export_text(dossiers(), form):
            write(piece)
        return result

    def import_path(self, path: Path, user_id: str | None, default_user: str | None, actor: str) -> ImportResult:
        """Add what a file or folder holds. All of it is read first, and each user is one step."""
        policy = self._scopes.policy(None)
        export_policy = replace(policy, secret_scanner=policy.secret_scanner and policy.secret_scanner.for_exports())
        found = read_path(path, user_id or default_user or _NOBODY, export_policy.redact)
        if found.kind == EXPORT:
            policy = export_policy
        users, skipped = found.data_by_user(), found.skipped
        if user_id is not None and users:
            if user_id not in users and len(users) > 1:
                raise InvalidRequestError(f"{path} holds several users, and {user_id!r} is not among them")
            source = user_id if user_id in users else next(iter(users))
            users, skipped = {user_id: users[source]}, [each for each in skipped if each["user_id"] == source]
        if _NOBODY in users:
            raise InvalidRequestError(f"{path} names no user and strict_user_scope is on, so give a user_id")
        total, present = Counter[str](), 0

        def stamp(agent_name: str) -> Commit:
            return Commit(new_commit_id(), datetime.now(UTC), actor, agent_name, None, (), ())

        for user, theirs in users.items():
            tally = Tally()
            self._store.rewrite_user(
                user,
                partial(merged, theirs=theirs, policy=policy, tally=tally, stamp=stamp, is_export=found.kind == EXPORT),
            )
            total, present = total + tally.added, present + tally.present
            skipped += (Skipped(user_id=user, id=key, reason=reason) for key, reason in tally.skipped)
        added = {kind: total[kind] for kind in ("facts", "summaries", "notes", "rules", "turns", "review", "commits")}
        return ImportResult(kind=found.kind, users=sorted(users), added=added, present=present, skipped=skipped)
