"""Reading what is to be imported: telling its kind, and an export in any of its forms, whole or not at all."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.folders import read_folder
from qcdoc_mem.formats.memories.other_programs import ImportSource, is_data_directory, read_data_directory, read_json
from qcdoc_mem.formats.memories.records import END, HEADER, LISTS, VERSION, UserDataBuilder
from qcdoc_mem.models.identity import parse_id
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, json_start, read_values

_BLOCK = re.compile(r"(?ms)^```jsonl qcdoc-mem[^\S\n]*\n(.*?)(^```|\Z)")
_NOT_AN_EXPORT = (
    "this is not a qcdoc-mem export, a DeerFlow file or a mem0 dump; `qcdoc-mem ingest` reads conversations"
)
EXPORT = "export"


def read_path(path: Path, default_user: str, redact: Callable[[str], str]) -> ImportSource:
    """Read a file or a folder of any kind that can be imported. What names no user is the `default_user`'s."""
    try:
        if path.is_dir():
            return (read_data_directory if is_data_directory(path) else read_folder)(path, default_user)
        data = path.read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if data.startswith(b"\x1f\x8b"):
        raise InvalidRequestError(f"{path} is a gzip archive; unpack it, or if it is a backup, use `qcdoc-mem restore`")
    values: list[object] = []
    with suppress(InvalidRequestError, FormatError):  # Reading it as an export says what is wrong.
        if not _BLOCK.search(text := decode_text(data)) and (start := json_start(text)) is not None:
            values = [value for _, value in read_values(text, start)]
    found = read_json(values, path, default_user) if values else None
    return found or ImportSource(EXPORT, read_export(data, str(path), redact))


def read_export(data: bytes, name: str, redact: Callable[[str], str]) -> dict[str, UserData]:
    """Return each user's dossier. Raises InvalidRequestError as `NAME, line N: cause`."""
    try:
        text = decode_text(data)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{name}: {error}") from None
    users: dict[str, UserDataBuilder] = {}
    try:
        for offset, kind, user_id, record in _records(text):
            try:
                users.setdefault(parse_id(user_id, "user_id"), UserDataBuilder(redact)).add(kind, record)
            except InvalidRequestError as error:
                raise FormatError(offset, str(error)) from None
    except FormatError as error:
        raise InvalidRequestError(f"{name}, line {text.count(chr(10), 0, error.offset) + 1}: {error}") from None
    return {user_id: gatherer.build() for user_id, gatherer in users.items()}


def _records(text: str) -> Iterator[tuple[int, str, object, Mapping[str, Any]]]:
    is_open = False
    for offset, value in _values(text):
        if not isinstance(value, dict) or not ("kind" in value or value.get("format") == HEADER["format"]):
            raise FormatError(offset, _NOT_AN_EXPORT)
        if "kind" in value:
            yield offset, str(value["kind"]), value.get("user_id"), value
            continue
        is_open = "users" not in value and "end" not in value
        if "end" not in value and str(value.get("version")) not in map(str, range(1, VERSION + 1)):
            raise FormatError(offset, "this export is in a format that needs a newer qcdoc-mem")
        for user in _objects(value, "users", offset):
            if unknown := user.keys() - {"user_id", *LISTS.values()}:
                raise FormatError(
                    offset, f"a user has no list {min(unknown)[:30]!r}; there are {', '.join(LISTS.values())}"
                )
            for kind, key in LISTS.items():
                for record in _objects(user, key, offset):
                    yield getattr(record, "offset", offset), kind, user.get("user_id"), record
    if is_open:
        raise FormatError(len(text.rstrip()), f"the file was cut short, since it does not end with {json.dumps(END)}")


def _values(text: str) -> Iterator[tuple[int, object]]:
    blocks = list(_BLOCK.finditer(text))
    for block in blocks:
        if not block[2]:
            raise FormatError(block.start(), "this block of data is not closed, so the file was cut short")
        try:
            yield from ((block.start(1) + offset, value) for offset, value in read_values(block[1].strip(), 0))
        except FormatError as error:
            raise FormatError(block.start(1) + error.offset, str(error)) from None
    if not blocks and text.strip() != "# Memory":
        if (start := json_start(text)) is None:
            raise FormatError(0, _NOT_AN_EXPORT)
        for offset, value in read_values(text, start):  # JSON Lines may have been gathered into a list.
            yield from (
                (getattr(each, "offset", offset), each) for each in (value if isinstance(value, list) else [value])
            )


def _objects(holder: Mapping[str, Any], key: str, offset: int) -> list[Mapping[str, Any]]:
    items = holder.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FormatError(getattr(holder, "offset", offset), f"{key} must be a list of objects")
    return items
