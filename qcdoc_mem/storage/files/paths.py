"""Where everything lives under the root. No id can name a path outside it."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.records import fact_file, summaries
from qcdoc_mem.storage.keys import hash_ids

FORMAT_VERSION = 2
RESCAN_SECONDS = 1.0
FORMAT_FILE, OWNER_FILE = "format.json", ".user"
PROJECTS, RULES_FILE = "projects", "MEMORY.md"
DOT_FOLDERS = (
    ".audit .erased .forgetting .history .inbox .index .journal .locks .metadata .queue .receipts .retrieval .review "
    ".seen .tokens .trash .turns .usage .vectors"
).split()
_PLAIN = re.compile(r"[a-z0-9_-]{1,64}")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_DEERFLOW_PLAIN = re.compile(r"[A-Za-z0-9_-]+")
_DEERFLOW_ENCODED = re.compile(r".*-[0-9a-f]{16}")
_MAX_NAME_CHARS = 255
_FACTS_TO_ASK = 10
_CACHED_HOMES = 1_024


def file_name(key: str, suffix: str) -> str:
    """Return the file name for an id. Ours always pass; one from an import may not."""
    if not key or key[0] == "." or set("/\\\0") & set(key) or len((key + suffix).encode()) > _MAX_NAME_CHARS:
        raise InvalidRequestError(f"the id {key[:60]!r} cannot be a file's name")
    return key + suffix


@dataclass(frozen=True)
class UserPaths:
    """One user's places."""

    root: Path
    user_id: str
    folder: Path
    owns_root: bool
    """Whether memory that DeerFlow wrote with no user id, directly under the root, is this user's."""
    is_migrated: bool = True
    """False while the data directory is in an earlier format."""

    @cached_property
    def base_folders(self) -> tuple[Path, ...]:
        """The folders that may hold a `memory.json` and `agents`; new files go in the first."""
        return (self.folder, self.root) if self.owns_root else (self.folder,)

    def agent_folders(self, agent_name: str) -> list[Path]:
        """Return the folders of one agent."""
        name = f"{agent_name}~" if _RESERVED_ON_WINDOWS.fullmatch(agent_name) else agent_name
        return [base / "agents" / name for base in self.base_folders]

    def summary_paths(self, agent_name: str) -> list[Path]:
        """Return the files that may contain an agent's summaries; new text goes in the first."""
        folders = self.base_folders if agent_name == DEFAULT_AGENT else self.agent_folders(agent_name)
        return [folder / summaries.FILE_NAME for folder in folders]

    def agent_names(self) -> list[str]:
        """Return the agents that have facts, summaries, kept turns or items for review, and any notebook."""
        folders = (base / "agents" / name for base in self.base_folders for name in disk.list_names(base / "agents"))
        names = []
        for folder in folders:
            if (folder / "facts").is_dir() or (folder / summaries.FILE_NAME).is_file():
                names.append(folder.name)
        names += disk.list_names(self.folder / ".turns") + disk.list_names(self.folder / ".review")
        names += [NOTES_AGENT] if (self.folder / PROJECTS).is_dir() or (self.folder / RULES_FILE).exists() else []
        return sorted({name.rstrip("~") for name in names if name[0] != "."})

    def new_fact(self, agent_name: str, fact_id: str) -> Path:
        """Return the path for a new fact."""
        shard = hashlib.sha256(fact_id.encode()).hexdigest()[:2]
        return self.agent_folders(agent_name)[0] / "facts" / shard / file_name(fact_id, ".md")


@dataclass(slots=True)
class _Found:
    home: UserPaths | None = None
    at: float = 0


class DataDir:
    """The data directory."""

    def __init__(self, path: Path, default_user_id: str) -> None:
        self.path, self.default_user_id = path, default_user_id
        self.locks, self.queue, self.trash = path / ".locks", path / ".queue", path / ".trash"
        self._found: LruCache[str, _Found] = LruCache(_CACHED_HOMES, lambda _: _Found())
        if path.exists() and not path.is_dir():
            raise InvalidRequestError(f"the data directory {path} is a file")
        self._is_migrated = self.check_format() == FORMAT_VERSION

    def prepare(self) -> None:
        """Before each write, check the format, and create the root's own files if this is the first."""
        version = self.check_format()  # Another version may have taken the folder over since it was opened.
        if version is None:
            self.record_format()
        elif version < FORMAT_VERSION:
            raise BackendError(
                f"{self.path} is still in format {version}, so nothing was written; "
                "stop any older qcdoc-mem that uses it, and start this one again"
            )

    def record_format(self, *, migrating_from: int | None = None) -> None:
        """Write the root's own files. From then on, every earlier release refuses the folder."""
        record = {"qcdoc-mem": FORMAT_VERSION}
        if migrating_from:
            record["migrating_from"] = migrating_from
        with disk.locked(self.locks / "root.lock"):
            ignored = disk.read(self.path / ".gitignore") or b""
            missing = [line for name in DOT_FOLDERS if (line := f"{name}/".encode()) not in ignored.split()]
            if missing:
                disk.write_atomically(self.path / ".gitignore", b"\n".join([*ignored.splitlines(), *missing, b""]))
            disk.write_atomically(self.path / FORMAT_FILE, json.dumps(record).encode() + b"\n")
        self._found.drop_where(lambda _: True)

    def is_migrated(self) -> bool:
        """Tell whether the data is in today's format. Another process may migrate it at any time."""
        if not self._is_migrated:
            self._is_migrated = self.check_format() == FORMAT_VERSION
        return self._is_migrated

    def user_paths(self, user_id: str) -> UserPaths:
        """Return the user's places. The folder need not exist."""
        # Telling whose a folder is means reading its files, so the answer stands for as long as a scan of them does.
        found = self._found.get(user_id)
        if found.home is None or time.monotonic() - found.at >= RESCAN_SECONDS or not found.home.folder.is_dir():
            found.home, found.at = self._find_home(user_id), time.monotonic()
        return found.home

    def _find_home(self, user_id: str) -> UserPaths:
        existing = self.folders(user_id)
        plain = self.path / "users" / user_id
        if existing:
            folder = existing[0]
        elif _is_plain(user_id) and not _DEERFLOW_ENCODED.fullmatch(user_id) and not self._taken(plain, user_id):
            folder = plain
        else:
            folder = self._encoded(user_id)
        return UserPaths(self.path, user_id, folder, user_id == self.default_user_id, self.is_migrated())

    def all_user_paths(self, having: str = "") -> Iterator[UserPaths]:
        """Yield the places of the default user, then of every folder under `users`, or of those `having` an entry."""
        yield self.user_paths(self.default_user_id)
        for name in disk.list_names(self.path / "users"):
            folder = self.path / "users" / name
            try:
                if not (folder / having).is_dir():
                    continue
                owner = _recorded_owner(folder) or name
            except OSError:  # Whoever reads the folder next reports this, and goes on to the other users.
                owner = name
            yield UserPaths(self.path, owner, folder, owns_root=False, is_migrated=self.is_migrated())

    def folders(self, user_id: str) -> list[Path]:
        """Return the existing folders that are this user's: ours, and one under the name that DeerFlow would use."""
        found = [folder] if (folder := self._encoded(user_id)).is_dir() else []
        name = user_id
        if not _DEERFLOW_PLAIN.fullmatch(user_id):
            name = f"{re.sub(r'[^A-Za-z0-9_-]', '-', user_id)}-{hashlib.sha256(user_id.encode()).hexdigest()[:16]}"
        named = self.path / "users" / name
        if len(name) <= _MAX_NAME_CHARS and named.is_dir() and _spelled_exactly(named):
            owner = _recorded_owner(named)
            # A folder that names nobody, and has an encoded name, belongs to the id that it encodes.
            if owner == user_id or (owner is None and not _DEERFLOW_ENCODED.fullmatch(user_id)):
                found.append(named)
        return found

    def misfiled(self, user_id: str) -> list[str]:
        """Describe a folder that has the user's name and records another id, as after copying in another's files."""
        folder = self.path / "users" / user_id
        if not _is_plain(user_id) or _DEERFLOW_ENCODED.fullmatch(user_id) or not folder.is_dir():
            return []
        if not _spelled_exactly(folder) or _recorded_owner(folder) in (None, user_id):
            return []
        return [
            f"users/{user_id} records another user's id, so it is neither read nor erased; "
            f"if it belongs to {user_id!r}, put that in the userId of its {summaries.FILE_NAME}"
        ]

    def _taken(self, folder: Path, user_id: str) -> bool:
        """Another process may be creating the folder for this very user, so existing is not enough."""
        return folder.exists() and not (_spelled_exactly(folder) and _recorded_owner(folder) in (None, user_id))

    def _encoded(self, user_id: str) -> Path:
        readable = re.sub(r"[^a-z0-9_]+", "-", user_id.lower())[:40].strip("-")
        return self.path / "users" / f"{readable or 'user'}~{hash_ids(user_id)}"

    def check_format(self) -> int | None:
        """Return the format that the data is in, if the root records one. Raises BackendError for an unknown one."""
        path = self.path / FORMAT_FILE
        if (data := disk.read(path)) is None:
            return None
        try:
            record = json.loads(decode_text(data))
            version = int(record["qcdoc-mem"])
            data_version = int(record.get("migrating_from", version))
        except (ValueError, KeyError, TypeError, InvalidRequestError):
            raise BackendError(f'{path} should read {{"qcdoc-mem": {FORMAT_VERSION}}}') from None
        if version > FORMAT_VERSION:
            raise BackendError(f"{self.path} is in format {version}, which needs a newer qcdoc-mem")
        return data_version


def _recorded_owner(folder: Path) -> str | None:
    """Return the user id that a folder's files record, if any."""
    if owner := summaries.read(folder / summaries.FILE_NAME).user_id:
        return owner
    if "~" in folder.name and (named := disk.read(folder / OWNER_FILE)):
        return named.decode(errors="replace")
    if not (folder / "agents").is_dir():
        return None
    paths = islice(folder.glob("agents/*/facts/**/*.md"), _FACTS_TO_ASK)
    owners = Counter(filter(None, map(fact_file.owner_of, paths)))
    # A fact that was copied in from someone else's folder does not change whose folder it is.
    return folder.name if folder.name in owners else max(owners, key=owners.__getitem__, default=None)


def _is_plain(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and not _RESERVED_ON_WINDOWS.fullmatch(name)


def _spelled_exactly(folder: Path) -> bool:
    """On a file system that ignores case, `alice` would otherwise open the folder of `Alice`."""
    return not folder.with_name(folder.name.swapcase()).exists() or folder.name in disk.list_names(folder.parent)
