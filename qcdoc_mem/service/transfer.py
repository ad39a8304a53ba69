"""The service methods that move data in and out: backup, restore, copy, export and import. None is an MCP tool."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from qcdoc_mem.engine import Engine
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.results import BackupResult, CopyResult, ExportResult, ImportResult, RestoreResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.storage import disk

if TYPE_CHECKING:
    from qcdoc_mem.operations.transfer import TransferOperations

_EXPORT_FORMATS = ("json", "jsonl", "markdown")
_FORMAT_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".md": "markdown", ".markdown": "markdown"}
_PathLike = str | os.PathLike[str]


class TransferMethods(ServiceBase):
    """The part of `MemoryService` that backs up, restores, copies, exports and imports."""

    def backup(self, output: _PathLike) -> BackupResult:
        """Write a tar.gz of the whole data directory.

        Other processes may go on writing meanwhile. Each user's data is saved as it was at one moment.

        Args:
            output: The file to write. It must be outside the data directory.

        Returns:
            The file's path and size, and how many users and files it contains.

        Raises:
            QcdocMemError: The path is unusable, or the backend failed or does not offer this.
        """
        engine = self._engine("backup")
        return call_backend(engine.store.back_up, _parse_output_path(output, engine))

    def restore(self, path: _PathLike) -> RestoreResult:
        """Check a backup, and then replace all the data with it. The old data is moved aside, not deleted.

        Args:
            path: A file that `backup` wrote.

        Returns:
            How many users and files were restored, and as `replaced` the folder that contains the old data.

        Raises:
            QcdocMemError: The file is not a sound backup, or the backend failed or does not offer this.
        """
        engine = self._engine("restore", writes=True)
        return call_backend(engine.store.restore, arguments.parse_path(path, "path"))

    def copy(self, *, source: _PathLike | None = None, target: _PathLike | None = None) -> CopyResult:
        """Copy a whole store into another, and verify the result. First stop whatever writes to either of them.

        Args:
            source: A data directory or a database's URL to copy from. The default is this memory.
            target: A data directory or a database's URL to copy to. The default is this memory.

        Returns:
            What was copied, and whether the copy is exact.

        Raises:
            QcdocMemError: An argument is wrong, either store failed, or the backend does not offer this.
        """
        from qcdoc_mem.storage.copying import copy_between_locations

        engine = self._engine("copy", writes=True)
        engine.parts.audit.flush()
        return call_backend(
            copy_between_locations,
            engine.settings,
            _parse_location(source, "source"),
            _parse_location(target, "target"),
        )

    def export(
        self,
        output: _PathLike | TextIO,
        *,
        format: str | None = None,  # noqa: A002 - it is the word that callers expect.
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ExportResult:
        """Write memory and its history to a file or a text stream.

        Args:
            output: A text stream, or the path of a file outside the data directory.
            format: `json`, `jsonl` or `markdown`. The default follows the file's suffix, and is otherwise `json`.
            user_id: Only this user. Leave it out for everyone.
            agent_name: Only this agent. Leave it out for all agents.

        Returns:
            How many users, facts and notes were written, and any damaged files that had to be left out.

        Raises:
            QcdocMemError: An argument is wrong, the output cannot be written, or the backend failed or does not offer
                this.
        """
        engine = self._engine("export")
        user_id = self._user_or_everyone(user_id)
        agent_name = parse_agent_name(agent_name)
        export_format = _parse_export_format(format)
        call_backend(engine.erase_due, user_id)
        export = _load_transfer_operations(engine).export
        if not isinstance(output, str | os.PathLike):
            write_to_stream = partial(_write_to_stream, output)
            return call_backend(export, write_to_stream, export_format or "json", user_id, agent_name, self._actor)

        path = _parse_output_path(output, engine)
        if export_format is None:
            export_format = _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "json")
        with _reporting_write_errors(path), disk.atomic_writer(path) as file:

            def write_to_file(text: str) -> None:
                with _reporting_write_errors(path):
                    file.write(text.encode(errors="replace"))

            return call_backend(export, write_to_file, export_format, user_id, agent_name, self._actor)

    def import_memory(self, path: _PathLike, *, user_id: str | None = None) -> ImportResult:
        """Add the records of an export, of DeerFlow's or mem0's memory, or of a folder of Markdown.

        Nothing that is already stored is changed, so running it a second time adds nothing.

        Args:
            path: The file or folder to read.
            user_id: Picks one of the source's users, or renames its only one.

        Returns:
            The kind of source, how many records were added or were already present, and those that were skipped.

        Raises:
            QcdocMemError: An argument is wrong, the source cannot be read, or the backend failed or does not offer
                this.
        """
        engine = self._engine("import", writes=True)
        source = arguments.parse_path(path, "path")
        if source.resolve() == engine.settings.storage_path.resolve():
            raise InvalidRequestError("that is this memory's own data directory, which needs no import")
        import_path = _load_transfer_operations(engine).import_path
        return call_backend(import_path, source, self._user_or_everyone(user_id), self.default_user_id, self._actor)


def _load_transfer_operations(engine: Engine) -> "TransferOperations":
    """Import the readers and writers only when they are needed, so that quick commands do not pay for them."""
    from qcdoc_mem.operations.transfer import TransferOperations

    return TransferOperations(engine.parts.repository, engine.parts.audit)


def _parse_export_format(value: object) -> str | None:
    if not value:
        return None
    if value == "md":
        return "markdown"
    return arguments.parse_choice(value, "format", _EXPORT_FORMATS)


def _parse_output_path(output: object, engine: Engine) -> Path:
    path = arguments.parse_path(output, "output")
    if path.resolve().is_relative_to(engine.settings.storage_path.resolve()):
        raise InvalidRequestError("output must lie outside the data directory, since erasure would miss it")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidRequestError(f"output must name a file in a folder that exists, which {path} does not")
    return path


def _parse_location(value: object, name: str) -> str | None:
    """Return a store's location. Text is left as it is, because it may be a database's URL rather than a path."""
    if value is None:
        return None
    if isinstance(value, str) and value.strip():
        return value
    return str(arguments.parse_path(value, name))


def _write_to_stream(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
    except (UnicodeEncodeError, TypeError, AttributeError):
        raise InvalidRequestError("output must be a path, or a text stream that takes Unicode, as UTF-8 does") from None
    except OSError as error:
        raise BackendError(f"cannot write the export: {error.strerror}") from None


@contextmanager
def _reporting_write_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into a BackendError that names the file."""
    try:
        yield
    except OSError as error:
        raise BackendError(f"cannot write {path}: {error.strerror}") from None
