"""Finding the git repository that a folder is in. Its files are read directly, so git need not be installed."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.operations.projects import GitRepository
from qcdoc_mem.text.words import clean_text, one_line

# Any section header in git's config, such as `[core]` or `[remote "origin"]`.
_CONFIG_SECTION = re.compile(r'\s*\[(?:remote\s+"(?P<remote>[^"]+)"|[^\]]*)\]', re.IGNORECASE)
# `url = ...`, quoted or not, up to any comment.
_CONFIG_URL = re.compile(r'\s*url\s*=\s*(?:"(?P<quoted>[^"]+)"|(?P<bare>[^"#;\s][^#;]*))', re.IGNORECASE)
_SCHEME = re.compile(r"(?:\w+::)?[a-z][a-z\d+.-]*://", re.IGNORECASE)
_SCP_STYLE = re.compile(r"[^/\\]{2,}:")  # As in git@host:owner/name. A single letter would be a Windows drive.
_QUERY = re.compile(r"[?&][\w-]+=.*")
_CREDENTIALS = re.compile(r"^.*(?<!/)@")  # It is greedy, because a password may itself contain @ or /.
_PORT = re.compile(r":\d*$")
# The large hosts add these to one spelling of a repository's address and not to the other.
_OPTIONAL_HOST_PREFIX = re.compile(r"^(?:www|ssh|altssh)\.(?=.+\.)")
_OPTIONAL_PATH_PARTS = ("", "_git", "scm", "v3")


def find_repository(folder: Path) -> GitRepository | None:
    """Return the repository that contains a folder, or None if there is none."""
    folder = Path(os.path.abspath(folder))
    for root in (folder, *folder.parents):
        if os.path.isdir(root / ".git"):
            return _read_repository(root.name, root / ".git")
        if os.path.isfile(root / ".git"):
            return _read_linked_repository(root)
    return None


def describe_plain_folder(folder: Path) -> GitRepository:
    """Describe a folder that is in no repository. Only its path identifies it."""
    return GitRepository(Path(os.path.abspath(folder)).name, _normalize_path(folder))


def normalize_remote(url: str, base: Path) -> str:
    """Return a remote's address in a form that is the same for all its spellings.

    It has no scheme, credentials, port, query or `.git`, so `git@github.com:Acme/shop.git` and
    `https://github.com/acme/shop` both become `github.com/acme/shop`. A relative path is resolved from `base`.
    """
    scheme = _SCHEME.match(url)
    if not scheme and not _SCP_STYLE.match(url):
        return _normalize_path(base / url).removesuffix(".git").rstrip("/\\").casefold()
    address = url[scheme.end() :] if scheme else url
    if address.startswith("/"):  # As in file:///srv/shop.
        return normalize_remote(address, base)

    address = _CREDENTIALS.sub("", _QUERY.sub("", address))
    if scheme:
        host, _, path = address.partition("/")
        host = _PORT.sub("", host)
    else:
        host, _, path = address.rpartition(":")
    host = _OPTIONAL_HOST_PREFIX.sub("", host.casefold())
    path_parts = [part for part in path.casefold().split("/") if part not in _OPTIONAL_PATH_PARTS]
    return one_line(clean_text("/".join([host, *path_parts]))).removesuffix(".git")


def _read_linked_repository(root: Path) -> GitRepository:
    """Read the repository of a worktree or a submodule, whose `.git` is a file that names the real git folder."""
    link = _read_text(root / ".git").removeprefix("gitdir:").strip()
    git_folder = Path(os.path.normpath(root / link))
    if git_folder.parent.name != "worktrees":
        return _read_repository(root.name, git_folder)
    main_git_folder = git_folder.parents[1]
    if main_git_folder.name.startswith("."):
        return _read_repository(main_git_folder.parent.name, main_git_folder)
    return _read_repository(main_git_folder.name.removesuffix(".git"), main_git_folder)  # A bare repository.


def _read_repository(name: str, git_folder: Path) -> GitRepository:
    root = git_folder.parent if git_folder.name.startswith(".") else git_folder
    remotes = tuple(normalize_remote(url, root) for url in _read_remote_urls(git_folder / "config"))
    return GitRepository(name, _normalize_path(root), remotes, _read_creation_time(git_folder))


def _read_creation_time(git_folder: Path) -> str:
    """Return when a clone was made, or "" if that is unknown. Git writes `description` then, and never again."""
    try:
        return datetime.fromtimestamp(os.path.getmtime(git_folder / "description"), UTC).isoformat()
    except (OSError, ValueError):
        return ""


def _read_remote_urls(config_path: Path) -> list[str]:
    """Return the address of `origin`, then those of the other remotes. As in git, a remote's first address counts."""
    urls_by_remote: dict[str, str] = {}
    remote = None
    for line in _read_text(config_path).splitlines():
        position = 0
        if section := _CONFIG_SECTION.match(line):
            remote = section["remote"]
            position = section.end()  # A setting may follow its section's header on the same line.
        url = _CONFIG_URL.match(line, position)
        if remote and url:
            urls_by_remote.setdefault(remote, url["quoted"] or url["bare"].strip())
    other_urls = [address for name, address in urls_by_remote.items() if name != "origin"]
    if "origin" in urls_by_remote:
        return [urls_by_remote["origin"], *other_urls]
    return other_urls


def _read_text(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _normalize_path(path: Path) -> str:
    """Return a path with its links resolved, as one line of text that can be stored in any file."""
    real_path = os.fsencode(os.path.normcase(os.path.realpath(path))).decode(errors="backslashreplace")
    return one_line(clean_text(real_path))
