"""The configuration files of MCP clients: where each one is, what `setup` adds to it, and how that is merged in."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk

CLIENTS = ("claude-code", "claude-desktop", "codex", "copilot", "cursor")
_SERVER_NAME = "qcdoc-mem"
_HOOK_EVENTS = ("SessionStart", "PreCompact", "SessionEnd")
_HOOK_TIMEOUT_SECONDS = 15
_NEW_FILE_MODE = 0o600
_HTTP_SERVER_KEYS = ("url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var")

_SHELL_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s;&|<>"'])+"""
_HOOK_COMMAND = re.compile(
    rf"""(?:"[^"]*qcdoc-mem(?:\.exe)?"|'[^']*qcdoc-mem(?:\.exe)?'|[^\s;&|"']*qcdoc-mem(?:\.exe)?) +hook\b"""
    rf"(?P<flags>(?: +{_SHELL_WORD})*)"
)
"""Our command within a shell line: `/bin/qcdoc-mem hook --user ada` in `a.sh && /bin/qcdoc-mem hook --user ada; b`."""
_MEMORY_FLAG = re.compile(rf" +--(?:data-dir|config|user)(?:=| +){_SHELL_WORD}")
"""One of the flags that `setup` writes, with its value."""

_Document = MutableMapping[str, Any]
"""A parsed JSON or TOML file."""


@dataclass(frozen=True, slots=True)
class ConfigEdit:
    """One change to one of a client's files. `apply` makes the change in place, to the parsed file."""

    path: Path
    apply: Callable[[_Document], None]

    def as_new_file(self) -> str:
        """Return the text of a file that contains only this change."""
        return self.merge_into("")

    def merge_into(self, text: str) -> str:
        """Return a file's text with the change made. If the file already has it, the text is returned as it is.

        Raises:
            InvalidRequestError: The file cannot be parsed, or cannot be changed safely.
        """
        original = self._parse(text)
        edited = self._parse(text)
        # These errors mean that the file is not laid out as expected, such as a list where a table should be.
        with suppress(AttributeError, TypeError, ValueError, TOMLKitError):
            self.apply(edited)
            if edited == original:
                return text
            if self.path.suffix != ".toml":
                return json.dumps(edited, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
            merged_text = self._merge_into_toml(text, edited)
            if merged_text is not None:
                return merged_text
        raise InvalidRequestError(f"{self.path} has an unexpected structure, so add the setting by hand")

    def _parse(self, text: str) -> Any:
        try:
            if self.path.suffix == ".toml":
                return tomllib.loads(text)
            return json.loads(text.strip() or "{}")
        except ValueError as error:
            raise InvalidRequestError(f"{self.path} cannot be read ({error}), so add the setting by hand") from None

    def _merge_into_toml(self, text: str, expected: _Document) -> str | None:
        """Return TOML that keeps the comments in `text` and parses to `expected`, or None if that fails."""
        document = tomlkit.parse(text)
        self.apply(document)
        candidates = [tomlkit.dumps(document)]
        # Among dotted keys, tomlkit may start a table that swallows the keys after it. Appending avoids that.
        if text:
            candidates.append(f"{text}\n{self.as_new_file()}")
        for candidate in candidates:
            with suppress(ValueError):
                if tomllib.loads(candidate) == expected:
                    return candidate
        return None


@dataclass(frozen=True, slots=True)
class WriteOutcome:
    """Whether a file was changed, and where its old contents were saved if it already existed."""

    changed: bool
    backup: Path | None = None


def edits_for_client(client: str, flags: Sequence[str]) -> list[ConfigEdit]:
    """Return the edits that connect one of the `CLIENTS`. The server and the hook are both given `flags`."""
    server = {"command": _find_program("qcdoc-mem-mcp"), "args": ["--transport", "stdio", *flags]}
    typed_server = {"type": "stdio", **server}
    home = Path.home()
    if client == "claude-code":
        server_path = _folder_from_environment("CLAUDE_CONFIG_DIR", home) / ".claude.json"
        hooks_path = _folder_from_environment("CLAUDE_CONFIG_DIR", home / ".claude") / "settings.json"
        return [_server_edit(server_path, typed_server), _hooks_edit(hooks_path, flags)]
    if client == "claude-desktop":
        return [_server_edit(_application_config_folder() / "Claude/claude_desktop_config.json", server)]
    if client == "codex":
        path = _folder_from_environment("CODEX_HOME", home / ".codex") / "config.toml"
        return [_server_edit(path, server, table="mcp_servers")]
    if client == "copilot":
        path = _folder_from_environment("COPILOT_HOME", home / ".copilot") / "mcp-config.json"
        return [_server_edit(path, typed_server, defaults={"tools": ["*"]})]
    return [_server_edit(home / ".cursor/mcp.json", typed_server)]


def write_edits(edits: Sequence[ConfigEdit]) -> list[WriteOutcome]:
    """Make the edits, and return an outcome for each. If any file cannot be read or merged, none is changed."""
    try:
        old_contents = [disk.read(edit.path) for edit in edits]
        new_texts = [_merge_if_needed(edit, content) for edit, content in zip(edits, old_contents, strict=True)]
        outcomes = []
        for edit, old_content, new_text in zip(edits, old_contents, new_texts, strict=True):
            if new_text is None:
                outcomes.append(WriteOutcome(changed=False))
            else:
                backup = _replace_file(edit.path, old_content, new_text)
                outcomes.append(WriteOutcome(changed=True, backup=backup))
        return outcomes
    except OSError as error:
        raise BackendError(f"cannot change {error.filename or 'the file'}: {error.strerror}") from None


def _merge_if_needed(edit: ConfigEdit, old_content: bytes | None) -> str | None:
    """Return the file's new text, or None if it needs no change."""
    try:
        old_text = decode_text(old_content or b"")
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{edit.path}: {error}") from None
    new_text = edit.merge_into(old_text)
    if new_text == old_text:
        return None
    return new_text


def _replace_file(path: Path, old_content: bytes | None, text: str) -> Path | None:
    """Write a file, keeping its permissions and line endings. Return the path of its backup, if it existed."""
    real_path = path.resolve()  # The path may be a link into someone's dotfiles.
    mode = _NEW_FILE_MODE
    backup = None
    if old_content is not None:
        mode = real_path.stat().st_mode
        backup = path.with_name(f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S%f}.bak")
        disk.write_atomically(backup, old_content)
        if b"\r\n" in old_content:
            text = text.replace("\n", "\r\n")
    disk.write_atomically(real_path, text.encode(errors="backslashreplace"))
    real_path.chmod(mode)
    return backup


def _server_edit(
    path: Path, values: dict[str, Any], *, table: str = "mcpServers", defaults: dict[str, Any] | None = None
) -> ConfigEdit:
    """Return an edit that sets `values` in our server's entry, and adds any of the `defaults` that are missing.

    Anything else that a person has put in the entry is kept, such as its environment, unless it is for HTTP.
    """

    def apply(document: _Document) -> None:
        if isinstance(document, tomlkit.TOMLDocument):
            document.setdefault(table, tomlkit.table(is_super_table=True))
        else:
            document.setdefault(table, {})
        document[table].setdefault(_SERVER_NAME, {})
        entry = document[table][_SERVER_NAME]
        for key in _HTTP_SERVER_KEYS:
            entry.pop(key, None)
        for key, value in values.items():
            if entry.get(key) != value:
                entry[key] = value
        for key, value in (defaults or {}).items():
            entry.setdefault(key, value)

    return ConfigEdit(path, apply)


def _hooks_edit(path: Path, flags: Sequence[str]) -> ConfigEdit:
    """Return an edit that makes Claude Code run `qcdoc-mem hook` on each of the events that it handles."""
    words = [_find_program("qcdoc-mem"), "hook", *flags]
    if sys.platform == "win32":
        command = subprocess.list2cmdline(words)
    else:
        command = shlex.join(words)

    def update_command(old_command: re.Match[str]) -> str:
        return command + _MEMORY_FLAG.sub("", old_command["flags"])

    def apply(document: _Document) -> None:
        for event in _HOOK_EVENTS:
            groups = document.setdefault("hooks", {}).setdefault(event, [])
            our_hooks = _find_our_hooks(groups)
            if our_hooks:
                # Anything else that a person has put in the line is kept, such as another command or `--project`.
                hook = our_hooks[0]
                hook["command"] = _HOOK_COMMAND.sub(update_command, hook["command"])
            else:
                groups.append({"hooks": [{"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}]})

    return ConfigEdit(path, apply)


def _find_our_hooks(groups: Sequence[_Document]) -> list[_Document]:
    our_hooks = []
    for group in groups:
        for hook in group.get("hooks", ()):
            if _HOOK_COMMAND.search(str(hook.get("command"))):
                our_hooks.append(hook)
    return our_hooks


def _find_program(name: str) -> str:
    """Return the full path of one of our programs, since a client starts it with a PATH of its own."""
    install_folders = [str(Path(sys.argv[0]).absolute().parent), sysconfig.get_path("scripts")]
    path = shutil.which(name, path=os.pathsep.join(install_folders)) or shutil.which(name)
    if path is None:
        raise BackendError(f"the command {name} cannot be found; install qcdoc-mem again")
    return path


def _application_config_folder() -> Path:
    """Return the folder in which desktop applications keep their settings on this platform."""
    platform = sys.platform
    if platform == "darwin":
        return Path.home() / "Library/Application Support"
    if platform == "win32":
        return _folder_from_environment("APPDATA", Path.home() / "AppData/Roaming")
    return _folder_from_environment("XDG_CONFIG_HOME", Path.home() / ".config")


def _folder_from_environment(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
