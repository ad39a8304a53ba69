"""Recognising what is to be imported, and reading our own export in any of its forms.

One mistake in an export refuses the whole file.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.folders import read_notes_folder
from qcdoc_mem.formats.memories.import_source import ImportSource
from qcdoc_mem.formats.memories.other_programs import is_data_directory, read_data_directory, read_other_programs_json
from qcdoc_mem.formats.memories.records import END, HEADER, LIST_NAMES, VERSION, UserDataBuilder
from qcdoc_mem.models.identity import parse_id
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, find_json_start, read_values

EXPORT_KIND = "export"
"""The `kind` of an `ImportSource` that is one of our own exports."""

_GZIP_SIGNATURE = b"\x1f\x8b"
_DATA_BLOCK = re.compile(r"(?ms)^```jsonl qcdoc-mem[^\S\n]*\n(?P<data>.*?)(?P<closing_fence>^```|\Z)")
_EMPTY_MARKDOWN_EXPORT = "# Memory"
_READABLE_VERSIONS = [str(version) for version in range(1, VERSION + 1)]
_NOT_AN_EXPORT = (
    "this is not a qcdoc-mem export, a DeerFlow file or a mem0 dump; `qcdoc-mem ingest` reads conversations"
)


@dataclass(frozen=True, slots=True)
class _ExportRecord:
    offset: int
    kind: str
    user_id: object
    fields: Mapping[str, Any]
    version: int
    """The version that the last header before it gives."""


def read_import_source(path: Path, default_user: str, redact: Callable[[str], str]) -> ImportSource:
    """Read a file or a folder of any kind that can be imported. Data that names no user is the `default_user`'s."""
    try:
        if path.is_dir():
            if is_data_directory(path):
                return read_data_directory(path, default_user)
            return read_notes_folder(path, default_user)
        data = path.read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if data.startswith(_GZIP_SIGNATURE):
        raise InvalidRequestError(f"{path} is a gzip archive; unpack it, or if it is a backup, use `qcdoc-mem restore`")
    values = _try_reading_json(data)
    if values:
        source = read_other_programs_json(values, path, default_user)
        if source:
            return source
    return ImportSource(EXPORT_KIND, read_export(data, str(path), redact))


def _try_reading_json(data: bytes) -> list[object]:
    """Return the top-level values of a JSON file, and nothing for any other. Reading it as an export reports errors."""
    try:
        text = decode_text(data)
        if _DATA_BLOCK.search(text):
            return []
        start = find_json_start(text)
        if start is None:
            return []
        return [value for _, value in read_values(text, start)]
    except (InvalidRequestError, FormatError):
        return []


def read_export(data: bytes, name: str, redact: Callable[[str], str]) -> dict[str, UserData]:
    """Return each user's data from one of our exports. Raises InvalidRequestError as `NAME, line N: cause`."""
    try:
        text = decode_text(data)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{name}: {error}") from None
    builders: dict[str, UserDataBuilder] = {}
    try:
        for record in _read_records(text):
            try:
                user_id = parse_id(record.user_id, "user_id")
                builder = builders.setdefault(user_id, UserDataBuilder(redact, record.version))
                builder.add(record.kind, record.fields)
            except InvalidRequestError as error:
                raise FormatError(record.offset, str(error)) from None
    except FormatError as error:
        raise InvalidRequestError(f"{name}, line {error.line_in(text)}: {error}") from None
    return {user_id: builder.build() for user_id, builder in builders.items()}


def _read_records(text: str) -> Iterator[_ExportRecord]:
    """Yield an export's records. Each top-level value is a record, a header, an end mark or a whole JSON export."""
    needs_end_mark = False
    version = VERSION
    for offset, value in _read_top_level_values(text):
        if not isinstance(value, dict) or not ("kind" in value or value.get("format") == HEADER["format"]):
            raise FormatError(offset, _NOT_AN_EXPORT)
        if "kind" in value:
            yield _ExportRecord(offset, str(value["kind"]), value.get("user_id"), value, version)
            continue
        needs_end_mark = "users" not in value and "end" not in value
        if "end" not in value:
            if str(value.get("version")) not in _READABLE_VERSIONS:
                raise FormatError(offset, "this export is in a format that needs a newer qcdoc-mem")
            version = int(value["version"])
        for user in _read_object_list(value, "users", offset):
            yield from _read_user_records(user, offset, version)
    if needs_end_mark:
        raise FormatError(len(text.rstrip()), f"the file was cut short, since it does not end with {json.dumps(END)}")


def _read_user_records(user: Mapping[str, Any], offset: int, version: int) -> Iterator[_ExportRecord]:
    """Yield the records of one user in a JSON export, which has a list for each kind."""
    unknown_keys = user.keys() - {"user_id", *LIST_NAMES.values()}
    if unknown_keys:
        known_lists = ", ".join(LIST_NAMES.values())
        raise FormatError(offset, f"a user has no list {min(unknown_keys)[:30]!r}; there are {known_lists}")
    for kind, list_name in LIST_NAMES.items():
        for fields in _read_object_list(user, list_name, offset):
            yield _ExportRecord(getattr(fields, "offset", offset), kind, user.get("user_id"), fields, version)


def _read_top_level_values(text: str) -> Iterator[tuple[int, object]]:
    """Yield the JSON values of an export with their offsets. In Markdown, they are in the blocks of data."""
    blocks = list(_DATA_BLOCK.finditer(text))
    for block in blocks:
        yield from _read_data_block(block)
    if blocks or text.strip() == _EMPTY_MARKDOWN_EXPORT:
        return
    start = find_json_start(text)
    if start is None:
        raise FormatError(0, _NOT_AN_EXPORT)
    for offset, value in read_values(text, start):
        items = value if isinstance(value, list) else [value]  # JSON Lines may have been gathered into a list.
        for item in items:
            yield getattr(item, "offset", offset), item


def _read_data_block(block: re.Match[str]) -> list[tuple[int, object]]:
    if not block["closing_fence"]:
        raise FormatError(block.start(), "this block of data is not closed, so the file was cut short")
    data_start = block.start("data")
    try:
        values = read_values(block["data"].strip(), 0)
    except FormatError as error:
        raise FormatError(data_start + error.offset, str(error)) from None
    return [(data_start + offset, value) for offset, value in values]


def _read_object_list(parent: Mapping[str, Any], key: str, offset: int) -> list[Mapping[str, Any]]:
    items = parent.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FormatError(getattr(parent, "offset", offset), f"{key} must be a list of objects")
    return items
