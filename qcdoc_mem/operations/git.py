"""Finding the git repository that a folder is in. Its files are read directly, so git need not be installed."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.operations.projects import GitRepository
from qcdoc_mem.text.words import clean_text, one_line

_SECTION = re.compile(r'\s*\[(?:remote\s+"(?P<remote>[^"]+)"|[^\]]*)\]', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"(?P<quoted>[^"]+)"|(?P<bare>[^"#;\s][^#;]*))', re.IGNORECASE)
_SCHEME = re.compile(r"(?:\w+::)?[a-z][a-z\d+.-]*://", re.IGNORECASE)
_SCP_STYLE = re.compile(r"[^/\\]{2,}:")  # As in git@host:owner/name. A single letter would be a Windows drive.
# The large hosts add these to one spelling of a repository's address and not to the other.
_HOST_PREFIX = re.compile(r"^(?:www|ssh|altssh)\.(?=.+\.)")
_PATH_FILLERS = ("", "_git", "scm", "v3")


def find_repository(folder: Path) -> GitRepository | None:
    """Return the repository that contains a folder, or None if there is none."""
    folder = Path(os.path.abspath(folder))
    for root in (folder, *folder.parents):
        if os.path.isdir(root / ".git"):
            return _repository(root.name, root / ".git")
        if os.path.isfile(root / ".git"):
            return _linked_repository(root)
    return None


def describe_plain_folder(folder: Path) -> GitRepository:
    """Describe a folder that is in no repository. It is known by its path."""
    return GitRepository(Path(os.path.abspath(folder)).name, _path_text(folder))


def normalize_remote(url: str, base: Path) -> str:
    """Return what the spellings of one remote have in common: no scheme, credentials, port, query or `.git`.

    A remote that is a relative path is taken from `base`.
    """
    if scheme := _SCHEME.match(url):
        address = url[scheme.end() :]
    elif _SCP_STYLE.match(url):
        address = url
    else:
        return _path_text(base / url).removesuffix(".git").rstrip("/\\").casefold()
    if address.startswith("/"):
        return normalize_remote(address, base)
    address = re.sub(r"[?&][\w-]+=.*", "", address)
    address = re.sub(r"^.*(?<!/)@", "", address)  # A password may itself contain @ or /.
    if scheme:
        host, _, path = address.partition("/")
        host = re.sub(r":\d*$", "", host)
    else:
        host, _, path = address.rpartition(":")
    parts = [part for part in path.casefold().split("/") if part not in _PATH_FILLERS]
    key = "/".join([_HOST_PREFIX.sub("", host.casefold()), *parts])
    return one_line(clean_text(key)).removesuffix(".git")


def _linked_repository(root: Path) -> GitRepository:
    """Follow the `.git` file of a worktree or a submodule."""
    link = _read(root / ".git").removeprefix("gitdir:").strip()
    git_folder = Path(os.path.normpath(root / link))
    if git_folder.parent.name != "worktrees":
        return _repository(root.name, git_folder)
    shared = git_folder.parents[1]
    name = shared.parent.name if shared.name.startswith(".") else shared.name.removesuffix(".git")
    return _repository(name, shared)


def _repository(name: str, git_folder: Path) -> GitRepository:
    home = git_folder.parent if git_folder.name.startswith(".") else git_folder
    remotes = tuple(normalize_remote(url, home) for url in _remote_urls(git_folder / "config"))
    return GitRepository(name, _path_text(home), remotes, _created(git_folder))


def _created(git_folder: Path) -> str:
    """Return the time of `description`, which git writes at `init` or `clone` and never again, or an empty string."""
    try:
        return datetime.fromtimestamp(os.path.getmtime(git_folder / "description"), UTC).isoformat()
    except (OSError, ValueError):
        return ""


def _remote_urls(config: Path) -> list[str]:
    """Return the address of `origin` first, then those of the other remotes. As in git, a remote's first one counts."""
    urls: dict[str, str] = {}
    remote = None
    for line in _read(config).splitlines():
        if section := _SECTION.match(line):
            remote = section["remote"]
        url = _URL.match(line, section.end() if section else 0)
        if remote and url:
            urls.setdefault(remote, url["quoted"] or url["bare"].strip())
    return [urls[name] for name in sorted(urls, key=lambda name: name != "origin")]


def _read(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _path_text(path: Path) -> str:
    """Return a path as one line that any file can hold."""
    real = os.fsencode(os.path.normcase(os.path.realpath(path))).decode(errors="backslashreplace")
    return one_line(clean_text(real))
