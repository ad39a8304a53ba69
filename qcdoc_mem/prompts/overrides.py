"""Finding a team's prompt and pattern files. A file that would be ignored is an error, since it was meant to count."""

import difflib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.parsing.decoding import decode_text

PROMPT_FILES = ("system.md", "request.md", "hints.yaml", "guidance.md", "categories.yaml")
PATTERN_KINDS = ("signals", "rules", "evidence", "duplicates", "search", "projects", "privacy")
PATTERNS_FOLDER, AGENTS_FOLDER, CASES_FOLDER = "patterns", "agents", "cases"
_PATTERN_FILE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]+)?\.yaml")
_CLUTTER = re.compile(r"[.#].*|.*(?:~|\.bak|\.orig|\.swp)|readme(?:\..*)?|thumbs\.db|desktop\.ini|__macosx")


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One file. Two are equal if their text is."""

    path: Path = field(compare=False)
    text: str


Overrides = dict[str | None, dict[str, SourceFile]]
"""By agent (None for all), then by name: `system.md`, or `rules/en.yaml`."""


def find_overrides(prompts_dir: Path | None, patterns_dir: Path | None, complain: Callable[[str], None]) -> Overrides:
    """Read both folders. Files in `patterns_dir` win over those in the `patterns` folder of `prompts_dir`."""
    finder = _Finder(complain)
    for setting, folder, read in (
        ("prompts_dir", prompts_dir, finder.prompts),
        ("patterns_dir", patterns_dir, finder.patterns),
    ):
        if folder and not folder.is_dir():
            complain(f"{folder}: there is no such folder ({setting})")
        elif folder:
            read(folder, None)
    return finder.found


@contextmanager
def naming_file_in_errors(path: Path) -> Iterator[None]:
    """Put the file's name before an error about one of its lines."""
    try:
        yield
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}{',' if str(error).startswith('line ') else ':'} {error}") from None
    except OSError as error:
        raise InvalidRequestError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InvalidRequestError(f"{path}: it is nested too deeply, or refers to itself") from None


class _Finder:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self.found: Overrides = {None: {}}
        self._complain = complain

    def prompts(self, folder: Path, agent: str | None) -> None:
        for name, path in self._entries(folder):
            if name in PROMPT_FILES:
                self._read(path, name, agent)
            elif name == PATTERNS_FOLDER:
                self.patterns(path, agent)
            elif name == AGENTS_FOLDER and agent is None:
                self._agents(path, self.prompts)
            elif name == CASES_FOLDER and agent:
                self._complain(f"{path}: an agent's cases go in the shared cases folder, with `agent: {agent}`")
            elif name != CASES_FOLDER:
                self._misnamed(path, [*PROMPT_FILES, PATTERNS_FOLDER, AGENTS_FOLDER, CASES_FOLDER])

    def patterns(self, folder: Path, agent: str | None) -> None:
        for kind, path in self._entries(folder):
            if kind == AGENTS_FOLDER and agent is None:
                self._agents(path, self.patterns)
            elif kind not in PATTERN_KINDS:
                self._misnamed(path, [*PATTERN_KINDS, AGENTS_FOLDER])
            else:
                for name, file in self._entries(path):
                    if _PATTERN_FILE.fullmatch(name):
                        self._read(file, f"{kind}/{name}", agent)
                    else:
                        self._complain(f"{file}: a pattern file is named after its language, as en.yaml is")

    def _agents(self, folder: Path, read: Callable[[Path, str | None], None]) -> None:
        for name, path in self._entries(folder):
            with self._noting(path):
                read(path, parse_agent_name(name))

    def _entries(self, folder: Path) -> list[tuple[str, Path]]:
        with self._noting(folder):
            return [
                (name, path) for path in sorted(folder.iterdir()) if not _CLUTTER.fullmatch(name := path.name.lower())
            ]
        return []

    def _read(self, path: Path, name: str, agent: str | None) -> None:
        with self._noting(path):
            self.found.setdefault(agent, {})[name] = SourceFile(path, decode_text(path.read_bytes()))

    def _misnamed(self, path: Path, known: Sequence[str]) -> None:
        nearest = difflib.get_close_matches(path.name.lower(), known, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"the names are {', '.join(known)}"
        self._complain(f"{path}: nothing of this name is read; {hint}")

    @contextmanager
    def _noting(self, path: Path) -> Iterator[None]:
        try:
            with naming_file_in_errors(path):
                yield
        except InvalidRequestError as error:
            self._complain(str(error))


def is_prompt_folder(path: Path) -> bool:
    """Tell whether a path that should name something else names one."""
    return any(os.path.isfile(path / name) for name in PROMPT_FILES)
