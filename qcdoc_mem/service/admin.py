"""The operator's jobs. None is an MCP tool."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from qcdoc_mem.engine import Engine
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.models.bearer_tokens import active_tokens
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.operations import auth
from qcdoc_mem.operations.note_plans import NoteRetention
from qcdoc_mem.presenting import to_token_result
from qcdoc_mem.results import (
    BackupResult,
    CopyResult,
    DoctorResult,
    ExportResult,
    ImportResult,
    NewToken,
    PruneResult,
    ReindexResult,
    RestoreResult,
    TokenResult,
    TokensResult,
)
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend, read_optional_project
from qcdoc_mem.storage import disk
from qcdoc_mem.text.words import one_line

if TYPE_CHECKING:
    from qcdoc_mem.operations.transfer import TransferOperations

FORMATS = ("json", "jsonl", "markdown")
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".md": "markdown", ".markdown": "markdown"}
_MAX_NAME_CHARS = 100
_Path = str | os.PathLike[str]


class Operations(ServiceBase):
    """Part of `MemoryService`. Here no user means everyone."""

    def backup(self, output: _Path) -> BackupResult:
        """Write a tar.gz of the whole data directory, in which each user is as of one moment. Writers may go on."""
        engine = self._engine("backup")
        return call_backend(engine.store.back_up, _output(output, engine))

    def restore(self, path: _Path) -> RestoreResult:
        """Check a backup, then put it in the place of all the data, which is kept in the folder `replaced`."""
        engine = self._engine("restore", writes=True)
        return call_backend(engine.store.restore, arguments.parse_path(path, "path"))

    def copy(self, *, source: _Path | None = None, target: _Path | None = None) -> CopyResult:
        """Copy a whole store into another, and verify the result. Stop whatever writes to either first.

        Each is a data directory or a database's URL; the one that is left out is this memory.
        """
        from qcdoc_mem.storage.copying import copy_between_locations

        engine = self._engine("copy", writes=True)
        engine.parts.audit.flush()
        return call_backend(copy_between_locations, engine.settings, _place(source, "source"), _place(target, "target"))

    def export(
        self,
        output: _Path | TextIO,
        *,
        format: str | None = None,  # noqa: A002 - it is the word that callers expect.
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ExportResult:
        """Write memory and its history to a file or a text stream, as `json`, `jsonl` or `markdown`.

        The default follows the file's suffix, and is otherwise `json`.
        """
        engine, user, agent = self._engine("export"), self._named_user(user_id), parse_agent_name(agent_name)
        form = format and arguments.parse_choice("markdown" if format == "md" else format, "format", FORMATS)
        call_backend(engine.erase_due, user)
        if not isinstance(output, str | os.PathLike):
            return call_backend(
                _transfer(engine).export, partial(_write_to, output), form or "json", user, agent, self._actor
            )
        path = _output(output, engine)
        with _naming(path), disk.atomic_writer(path) as file:

            def write(text: str) -> None:
                with _naming(path):
                    file.write(text.encode(errors="replace"))

            form = form or _BY_SUFFIX.get(path.suffix.lower(), "json")
            return call_backend(_transfer(engine).export, write, form, user, agent, self._actor)

    def import_memory(self, path: _Path, *, user_id: str | None = None) -> ImportResult:
        """Add an export, DeerFlow's or mem0's memory, or a folder of Markdown, changing nothing that is stored.

        Running it twice adds nothing. `user_id` picks one of the source's users, or renames its only one.
        """
        engine, source = self._engine("import", writes=True), arguments.parse_path(path, "path")
        if source.resolve() == engine.settings.storage_path.resolve():
            raise InvalidRequestError("that is this memory's own data directory, which needs no import")
        return call_backend(
            _transfer(engine).import_path, source, self._named_user(user_id), self.default_user_id, self._actor
        )

    def prune(
        self,
        *,
        history_days: float | None = None,
        audit_days: float | None = None,
        turn_days: float | None = None,
        project: str | None = None,
        note_days: float | None = None,
        whole_project: bool = False,
        dry_run: bool = False,
        user_id: str | None = None,
    ) -> PruneResult:
        """Delete, for good, the history, audit entries and kept turns that are older than so many days.

        Notes are retired in a commit, which can be undone: those older than `note_days`, of one `project` or of all, or
        a `whole_project`. Given no age at all, it follows the `note_retention_days` setting.
        """
        given = {"history_days": history_days, "audit_days": audit_days, "turn_days": turn_days, "note_days": note_days}
        *days, note_days = [
            None if value is None else arguments.parse_number(value, name) for name, value in given.items()
        ]
        engine, project = self._engine("prune", writes=not dry_run), read_optional_project(project)
        if (whole_project and not project) or (project and any(each is not None for each in days)):
            raise InvalidRequestError("a whole project needs its name, and only notes belong to a project")
        if whole_project and note_days is not None:
            raise InvalidRequestError("a whole project goes whatever its notes' age, so give either an age or that")
        retention = {} if note_days is None and not whole_project else {"*": note_days or 0}
        if (
            not retention
            and all(each is None for each in days)
            and not (retention := engine.settings.note_retention_days)
        ):
            raise InvalidRequestError(
                "give an age in days for history, audit, turns or notes, or set note_retention_days"
            )
        old_notes = NoteRetention(project, retention, bool(whole_project))
        return call_backend(
            engine.parts.operations.maintenance.prune,
            self._named_user(user_id),
            days,
            old_notes,
            self._actor,
            dry_run=bool(dry_run),
        )

    def reindex(self, *, user_id: str | None = None) -> ReindexResult:
        """Build the search indexes, and any vectors, again from the records."""
        return call_backend(
            self._engine("reindex", writes=True).parts.operations.maintenance.reindex, self._named_user(user_id)
        )

    def doctor(self, *, fix: bool = False, user_id: str | None = None) -> DoctorResult:
        """Check the set-up and every file, with one small call to the model. `fix` mends permissions and indexes."""
        health, file = self._engine("doctor", writes=bool(fix)).parts.operations.health, self._defaults.config_file
        checks = [make_check("config", f"{file} is valid" if file else "there is no config file, so defaults apply")]
        checks += call_backend(health.run_checks, self._named_user(user_id), fix=bool(fix))
        return DoctorResult(ok=all(each["ok"] or each["fixed"] for each in checks), checks=checks)

    def create_token(
        self, *, user_id: str | None = None, all_users: bool = False, read_only: bool = False, name: str | None = None
    ) -> NewToken:
        """Make a bearer token for the MCP server, for one user or for `all_users`. Its secret is shown only here.

        From the first token on, HTTP servers on this store need one for every request, even if all are revoked.
        """
        if (user_id is None) != bool(all_users):
            raise InvalidRequestError("a token is for either one user (--user) or all users (--all-users)")
        name = None if name is None else one_line(arguments.parse_text(name, "name", _MAX_NAME_CHARS))
        store = self._engine("tokens", writes=True).store
        return call_backend(auth.create_token, store, self._named_user(user_id), name, read_only=bool(read_only))

    def list_tokens(self) -> TokensResult:
        """List the tokens, without their secrets."""
        stored = call_backend(self._engine("tokens").store.bearer_tokens)
        return TokensResult(tokens=[to_token_result(token) for token in active_tokens(stored)])

    def revoke_token(self, token_id: str) -> TokenResult:
        """End a token, given its id or name. Every server refuses it from the next request on."""
        store = self._engine("tokens", writes=True).store
        return call_backend(auth.revoke_token, store, arguments.parse_text(token_id, "token_id", _MAX_NAME_CHARS))


def _transfer(engine: Engine) -> "TransferOperations":
    from qcdoc_mem.operations.transfer import TransferOperations

    return TransferOperations(engine.parts.repository, engine.parts.audit)


def _output(output: object, engine: Engine) -> Path:
    path = arguments.parse_path(output, "output")
    if path.resolve().is_relative_to(engine.settings.storage_path.resolve()):
        raise InvalidRequestError("output must lie outside the data directory, since erasure would miss it")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidRequestError(f"output must name a file in a folder that exists, which {path} does not")
    return path


def _place(place: object, name: str) -> str | None:
    return (
        place if place is None or (isinstance(place, str) and place.strip()) else str(arguments.parse_path(place, name))
    )


def _write_to(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
    except (UnicodeEncodeError, TypeError, AttributeError):
        raise InvalidRequestError("output must be a path, or a text stream that takes Unicode, as UTF-8 does") from None
    except OSError as error:
        raise BackendError(f"cannot write the export: {error.strerror}") from None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BackendError(f"cannot write {path}: {error.strerror}") from None
