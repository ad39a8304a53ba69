"""The data directory: its format version, and where each user's files are.

No id can name a path outside the directory. A plain lower-case user id such as `ada` is used as the folder's name,
and any other id gets a name with a hash in it, such as `bo-example-org~<hash>`. Folders that DeerFlow named are
recognised too.
"""

import hashlib
import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, BackendError, InvalidRequestError
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.records import fact_file, summaries
from qcdoc_mem.storage.keys import hash_ids

FORMAT_VERSION = 2
RESCAN_SECONDS = 1.0
"""How long a process trusts what it has read before it looks for hand edits again."""

FORMAT_FILE = "format.json"
OWNER_FILE = ".user"
RULES_FILE = "MEMORY.md"
PROJECTS_FOLDER = "projects"
INBOX_FOLDER = ".inbox"
INDEX_FOLDER = ".index"
REVIEW_FOLDER = ".review"
TURNS_FOLDER = ".turns"
VECTORS_FOLDER = ".vectors"
DERIVED_FOLDERS = (INDEX_FOLDER, VECTORS_FOLDER)
"""The folders of a user that can be deleted at any time, because they are built again when they are needed."""
DOT_FOLDERS = (
    ".audit .erased .forgetting .history .inbox .index .journal .locks .metadata .queue .receipts .retrieval .review "
    ".seen .tokens .trash .turns .usage .vectors"
).split()
"""Every bookkeeping folder, at any depth. The directory's `.gitignore` lists them."""

_PLAIN_NAME = re.compile(r"[a-z0-9_-]{1,64}")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
# DeerFlow uses an id such as `Ada` as it is, and turns one such as `a@b.c` into `a-b-c-<16 hex digits>`.
_DEERFLOW_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")
_DEERFLOW_HASHED_NAME = re.compile(r".*-[0-9a-f]{16}")
_MAX_NAME_LENGTH = 255
_MAX_READABLE_CHARS = 40
_FACTS_SAMPLED_FOR_OWNER = 10
_MAX_CACHED_USERS = 1_024


def safe_file_name(name: str, suffix: str) -> str:
    """Return the file name for an id.

    Raises InvalidRequestError if the id cannot name a file. Our own ids always can, but an imported one may not.
    """
    has_forbidden_character = not set("/\\\0").isdisjoint(name)
    if not name or name[0] == "." or has_forbidden_character or len((name + suffix).encode()) > _MAX_NAME_LENGTH:
        raise InvalidRequestError(f"the id {name[:MAX_SHOWN_NAME_CHARS]!r} cannot be a file's name")
    return name + suffix


@dataclass(frozen=True)
class UserPaths:
    """Where one user's files are. The folders need not exist."""

    root: Path
    """The data directory."""
    user_id: str
    folder: Path
    """The user's own folder, under `users`."""
    owns_root: bool
    """Whether this user owns the memory that DeerFlow wrote with no user id, directly under the root."""
    is_migrated: bool = True
    """False while the data directory is in an earlier format."""

    @cached_property
    def base_folders(self) -> tuple[Path, ...]:
        """The folders that may contain the user's `memory.json` and `agents`. New files go in the first."""
        if self.owns_root:
            return (self.folder, self.root)
        return (self.folder,)

    def agent_folders(self, agent_name: str) -> list[Path]:
        """Return one agent's folder in each of the base folders."""
        folder_name = agent_folder_name(agent_name)
        return [base / "agents" / folder_name for base in self.base_folders]

    def summary_paths(self, agent_name: str) -> list[Path]:
        """Return the files that may contain an agent's summaries. New text goes in the first."""
        folders = self.base_folders if agent_name == DEFAULT_AGENT else self.agent_folders(agent_name)
        return [folder / summaries.FILE_NAME for folder in folders]

    def agent_names(self) -> list[str]:
        """Return the agents that have facts, summaries, kept turns or review items, and `NOTES_AGENT` for any notes."""
        names = []
        for base in self.base_folders:
            for name in disk.list_names(base / "agents"):
                folder = base / "agents" / name
                if (folder / "facts").is_dir() or (folder / summaries.FILE_NAME).is_file():
                    names.append(name)
        names += disk.list_names(self.folder / TURNS_FOLDER)
        names += disk.list_names(self.folder / REVIEW_FOLDER)
        if (self.folder / PROJECTS_FOLDER).is_dir() or (self.folder / RULES_FILE).exists():
            names.append(NOTES_AGENT)
        return sorted({agent_name_of(name) for name in names if not name.startswith(".")})

    def new_fact_path(self, agent_name: str, fact_id: str) -> Path:
        """Return the path for a new fact. Facts are spread over subfolders by a hash of their id."""
        shard = hashlib.sha256(fact_id.encode()).hexdigest()[:2]
        return self.agent_folders(agent_name)[0] / "facts" / shard / safe_file_name(fact_id, ".md")

    def relative_path(self, path: Path | str) -> str:
        """Return a path relative to the data directory, which is how messages name a file."""
        return os.path.relpath(path, self.root)


def agent_folder_name(agent_name: str) -> str:
    """Return the name of an agent's folders. A name that Windows reserves, such as `con`, gets a `~` after it."""
    if _RESERVED_ON_WINDOWS.fullmatch(agent_name):
        return f"{agent_name}~"
    return agent_name


def agent_name_of(folder_name: str) -> str:
    """Return the agent that a folder is named after. This is the reverse of `agent_folder_name`."""
    return folder_name.rstrip("~")


@dataclass(slots=True)
class _CachedPaths:
    """The result of the last search for a user's folder."""

    paths: UserPaths | None = None
    found_at: float = 0


class DataDir:
    """The data directory. It checks the format and finds users' folders, and opening it creates nothing."""

    def __init__(self, path: Path, default_user_id: str) -> None:
        self.path = path
        self.default_user_id = default_user_id
        self.locks_folder = path / ".locks"
        self.queue_folder = path / ".queue"
        self.trash_folder = path / ".trash"
        self._cached_paths: LruCache[str, _CachedPaths] = LruCache(_MAX_CACHED_USERS, lambda _: _CachedPaths())
        if path.exists() and not path.is_dir():
            raise InvalidRequestError(f"the data directory {path} is a file")
        self._is_migrated = self.check_format() == FORMAT_VERSION

    def check_format(self) -> int | None:
        """Return the format version that the data is in, or None if the directory records none.

        Raises BackendError if `format.json` is damaged, or names a newer format than this release knows.
        """
        path = self.path / FORMAT_FILE
        data = disk.read(path)
        if data is None:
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

    def prepare_for_write(self) -> None:
        """Check the format before a write, and create the directory's own files if this is the first write."""
        version = self.check_format()  # Another release may have taken the directory over since it was opened.
        if version is None:
            self.write_format()
        elif version < FORMAT_VERSION:
            raise BackendError(
                f"{self.path} is still in format {version}, so nothing was written; "
                "stop any older qcdoc-mem that uses it, and start this one again"
            )

    def write_format(self, *, migrating_from: int | None = None) -> None:
        """Write `.gitignore` and `format.json`. From then on, every earlier release refuses the directory."""
        record = {"qcdoc-mem": FORMAT_VERSION}
        if migrating_from:
            record["migrating_from"] = migrating_from
        with disk.locked(self.locks_folder / "root.lock"):
            self._extend_gitignore()
            disk.write_atomically(self.path / FORMAT_FILE, json.dumps(record).encode() + b"\n")
        self._cached_paths.drop_where(lambda _: True)

    def is_migrated(self) -> bool:
        """Tell whether nothing is in an earlier format. Another process may migrate the data at any time."""
        if self._is_migrated:
            return True
        version = self.check_format()
        if version is None:  # DeerFlow records no format, and lays its files out as format 1 does.
            patterns = (summaries.FILE_NAME, f"users/*/{summaries.FILE_NAME}")
            return not any(any(self.path.glob(pattern)) for pattern in patterns)
        self._is_migrated = version == FORMAT_VERSION
        return self._is_migrated

    def user_paths(self, user_id: str) -> UserPaths:
        """Return where a user's files are, or where they would go."""
        # Finding a folder's owner means reading its files, so the answer is trusted for as long as a scan is.
        cached = self._cached_paths.get(user_id)
        paths = cached.paths
        if paths is None or time.monotonic() - cached.found_at >= RESCAN_SECONDS or not paths.folder.is_dir():
            folder = self._choose_folder(user_id)
            paths = UserPaths(self.path, user_id, folder, user_id == self.default_user_id, self.is_migrated())
            cached.paths = paths
            cached.found_at = time.monotonic()
        return paths

    def all_user_paths(self, having: str = "") -> Iterator[UserPaths]:
        """Yield the default user's paths, and then those of every folder under `users`.

        The default user may therefore come twice. With `having`, folders that lack that subfolder are skipped.
        """
        yield self.user_paths(self.default_user_id)
        is_migrated = self.is_migrated()
        for name in disk.list_names(self.path / "users"):
            folder = self.path / "users" / name
            try:
                if not (folder / having).is_dir():
                    continue
                owner = _recorded_owner(folder) or name
            except OSError:  # Whoever reads the folder next reports this error, and goes on to the other users.
                owner = name
            yield UserPaths(self.path, owner, folder, owns_root=False, is_migrated=is_migrated)

    def select_user_paths(self, user_id: str | None, *, having: str = "") -> Iterable[UserPaths]:
        """Return one user's paths, or `all_user_paths` if `user_id` is None."""
        if user_id is None:
            return self.all_user_paths(having)
        return [self.user_paths(user_id)]

    def existing_folders(self, user_id: str) -> list[Path]:
        """Return the user's folders that exist: the one with our hashed name, and the one with DeerFlow's name."""
        folders = []
        hashed_folder = self._hashed_folder(user_id)
        if hashed_folder.is_dir():
            folders.append(hashed_folder)
        name = _deerflow_folder_name(user_id)
        named_folder = self.path / "users" / name
        if len(name) <= _MAX_NAME_LENGTH and named_folder.is_dir() and _is_spelled_exactly(named_folder):
            owner = _recorded_owner(named_folder)
            # A folder that records no owner and has a hashed name belongs to the id that was hashed, not to an id
            # that happens to look like that name.
            if owner == user_id or (owner is None and not _DEERFLOW_HASHED_NAME.fullmatch(user_id)):
                folders.append(named_folder)
        return folders

    def find_owner_problems(self, user_id: str) -> list[str]:
        """Describe a folder that has the user's name but records another id, as after copying in another's files."""
        folder = self.path / "users" / user_id
        if not _is_usable_as_folder_name(user_id) or not folder.is_dir():
            return []
        if not _is_spelled_exactly(folder) or _recorded_owner(folder) in (None, user_id):
            return []
        return [
            f"users/{user_id} records another user's id, so it is neither read nor erased; "
            f"if it belongs to {user_id!r}, put that in the userId of its {summaries.FILE_NAME}"
        ]

    def _extend_gitignore(self) -> None:
        path = self.path / ".gitignore"
        content = disk.read(path) or b""
        wanted = [f"{name}/".encode() for name in DOT_FOLDERS]
        missing = [pattern for pattern in wanted if pattern not in content.split()]
        if missing:
            disk.write_atomically(path, b"\n".join(content.splitlines() + missing) + b"\n")

    def _choose_folder(self, user_id: str) -> Path:
        existing = self.existing_folders(user_id)
        if existing:
            return existing[0]
        plain_folder = self.path / "users" / user_id
        if _is_usable_as_folder_name(user_id) and not _belongs_to_another(plain_folder, user_id):
            return plain_folder
        return self._hashed_folder(user_id)

    def _hashed_folder(self, user_id: str) -> Path:
        readable = re.sub(r"[^a-z0-9_]+", "-", user_id.lower())[:_MAX_READABLE_CHARS].strip("-")
        return self.path / "users" / f"{readable or 'user'}~{hash_ids(user_id)}"


def _deerflow_folder_name(user_id: str) -> str:
    if _DEERFLOW_PLAIN_NAME.fullmatch(user_id):
        return user_id
    readable = re.sub(r"[^A-Za-z0-9_-]", "-", user_id)
    return f"{readable}-{hashlib.sha256(user_id.encode()).hexdigest()[:16]}"


def _is_usable_as_folder_name(user_id: str) -> bool:
    if not _PLAIN_NAME.fullmatch(user_id):
        return False
    return not _RESERVED_ON_WINDOWS.fullmatch(user_id) and not _DEERFLOW_HASHED_NAME.fullmatch(user_id)


def _belongs_to_another(folder: Path, user_id: str) -> bool:
    """Tell whether a folder is someone else's. One that only exists may be being created for this very user."""
    if not folder.exists():
        return False
    return not _is_spelled_exactly(folder) or _recorded_owner(folder) not in (None, user_id)


def _recorded_owner(folder: Path) -> str | None:
    """Return the user id that a folder's files record: in `memory.json`, else in `.user`, else in its facts."""
    owner = summaries.read(folder / summaries.FILE_NAME).user_id
    if owner:
        return owner
    if "~" in folder.name:
        data = disk.read(folder / OWNER_FILE)
        if data:
            return data.decode(errors="replace")
    if not (folder / "agents").is_dir():
        return None
    fact_counts: Counter[str] = Counter()
    for path in islice(folder.glob("agents/*/facts/**/*.md"), _FACTS_SAMPLED_FOR_OWNER):
        owner = fact_file.read_owner(path)
        if owner:
            fact_counts[owner] += 1
    # A fact that was copied in from someone else's folder does not change whose folder it is.
    if folder.name in fact_counts:
        return folder.name
    return max(fact_counts, key=lambda user_id: fact_counts[user_id], default=None)


def _is_spelled_exactly(folder: Path) -> bool:
    """Tell whether a folder has exactly this name. A file system that ignores case would open `Alice` for `alice`."""
    ignores_case = folder.with_name(folder.name.swapcase()).exists()
    return not ignores_case or folder.name in disk.list_names(folder.parent)
