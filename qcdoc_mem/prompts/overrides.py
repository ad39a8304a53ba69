"""Finds and reads a team's prompt and pattern files.

A file that would be ignored, such as `sytem.md`, is reported as a problem, because its author expects it to be used.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.text.suggestions import find_similar_name

PROMPT_FILES = ("system.md", "request.md", "hints.yaml", "guidance.md", "categories.yaml")
PATTERN_KINDS = ("signals", "rules", "evidence", "duplicates", "search", "projects", "privacy")
PATTERNS_FOLDER = "patterns"
AGENTS_FOLDER = "agents"
CASES_FOLDER = "cases"

_PATTERN_FILE_NAME = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]+)?\.yaml")  # en.yaml, pt-br.yaml
# Hidden files, editors' backups, READMEs, and the files that Windows and macOS leave in a folder.
_IGNORED_NAME = re.compile(r"[.#].*|.*(?:~|\.bak|\.orig|\.swp)|readme(?:\..*)?|thumbs\.db|desktop\.ini|__macosx")


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A prompt or pattern file and its text. Two are equal if they have the same text."""

    path: Path = field(compare=False)
    text: str


Overrides = dict[str | None, dict[str, SourceFile]]
"""A team's files by agent (None for all agents), and then by name, such as `system.md` or `rules/en.yaml`."""


def find_overrides(
    prompts_dir: Path | None, patterns_dir: Path | None, report_problem: Callable[[str], None]
) -> Overrides:
    """Read both folders. A file in `patterns_dir` wins over one in the `patterns` folder of `prompts_dir`."""
    reader = _FolderReader(report_problem)
    if prompts_dir:
        if prompts_dir.is_dir():
            reader.read_prompts_folder(prompts_dir, None)
        else:
            report_problem(f"{prompts_dir}: there is no such folder (prompts_dir)")
    if patterns_dir:
        if patterns_dir.is_dir():
            reader.read_patterns_folder(patterns_dir, None)
        else:
            report_problem(f"{patterns_dir}: there is no such folder (patterns_dir)")
    return reader.overrides


def is_prompt_folder(path: Path) -> bool:
    """Tell whether a path is a folder with a prompt file in it. Commands use this to notice a misplaced argument."""
    return any(os.path.isfile(path / name) for name in PROMPT_FILES)


@contextmanager
def naming_file_in_errors(path: Path) -> Iterator[None]:
    """Turn an error in reading or parsing a file into an InvalidRequestError that starts with the file's path."""
    try:
        yield
    except InvalidRequestError as error:
        separator = "," if str(error).startswith("line ") else ":"
        raise InvalidRequestError(f"{path}{separator} {error}") from None
    except OSError as error:
        raise InvalidRequestError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InvalidRequestError(f"{path}: it is nested too deeply, or refers to itself") from None


class _FolderReader:
    """Collects the files of a team's folders in `overrides`. It reports each problem and carries on."""

    def __init__(self, report_problem: Callable[[str], None]) -> None:
        self.overrides: Overrides = {None: {}}
        self._report_problem = report_problem

    def read_prompts_folder(self, folder: Path, agent: str | None) -> None:
        for name, path in self._list_folder(folder):
            if name in PROMPT_FILES:
                self._read_file(path, name, agent)
            elif name == PATTERNS_FOLDER:
                self.read_patterns_folder(path, agent)
            elif name == AGENTS_FOLDER and agent is None:
                self._read_agent_folders(path, self.read_prompts_folder)
            elif name == CASES_FOLDER and agent:
                self._report_problem(f"{path}: an agent's cases go in the shared cases folder, with `agent: {agent}`")
            elif name != CASES_FOLDER:
                self._report_unknown_name(path, [*PROMPT_FILES, PATTERNS_FOLDER, AGENTS_FOLDER, CASES_FOLDER])

    def read_patterns_folder(self, folder: Path, agent: str | None) -> None:
        for name, path in self._list_folder(folder):
            if name == AGENTS_FOLDER and agent is None:
                self._read_agent_folders(path, self.read_patterns_folder)
            elif name in PATTERN_KINDS:
                self._read_pattern_files(path, name, agent)
            else:
                self._report_unknown_name(path, [*PATTERN_KINDS, AGENTS_FOLDER])

    def _read_pattern_files(self, folder: Path, kind: str, agent: str | None) -> None:
        for name, path in self._list_folder(folder):
            if _PATTERN_FILE_NAME.fullmatch(name):
                self._read_file(path, f"{kind}/{name}", agent)
            else:
                self._report_problem(f"{path}: a pattern file must be named after its language, such as en.yaml")

    def _read_agent_folders(self, folder: Path, read_folder: Callable[[Path, str | None], None]) -> None:
        for name, path in self._list_folder(folder):
            with self._reporting_errors(path):
                read_folder(path, parse_agent_name(name))

    def _list_folder(self, folder: Path) -> list[tuple[str, Path]]:
        """Return the lower-case name and the path of everything in a folder that is not ignored."""
        entries = []
        with self._reporting_errors(folder):
            for path in sorted(folder.iterdir()):
                name = path.name.lower()
                if not _IGNORED_NAME.fullmatch(name):
                    entries.append((name, path))
        return entries

    def _read_file(self, path: Path, name: str, agent: str | None) -> None:
        with self._reporting_errors(path):
            source = SourceFile(path, decode_text(path.read_bytes()))
            self.overrides.setdefault(agent, {})[name] = source

    def _report_unknown_name(self, path: Path, known_names: Sequence[str]) -> None:
        similar_name = find_similar_name(path.name.lower(), known_names)
        hint = f"did you mean {similar_name}?" if similar_name else f"the known names are {', '.join(known_names)}"
        self._report_problem(f"{path}: unknown file or folder name; {hint}")

    @contextmanager
    def _reporting_errors(self, path: Path) -> Iterator[None]:
        try:
            with naming_file_in_errors(path):
                yield
        except InvalidRequestError as error:
            self._report_problem(str(error))
