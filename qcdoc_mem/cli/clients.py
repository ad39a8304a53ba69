"""MCP clients' configuration files: where each is, what goes in it, and merging that in."""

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
SERVER_NAME = "qcdoc-mem"
_HOOK_EVENTS = ("SessionStart", "PreCompact", "SessionEnd")
_HOOK_SECONDS = 15
_REMOTE_KEYS = ("url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var")
_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s;&|<>"'])+"""
_OUR_HOOK = re.compile(
    rf"""(?:"[^"]*qcdoc-mem(?:\.exe)?"|'[^']*qcdoc-mem(?:\.exe)?'|[^\s;&|"']*qcdoc-mem(?:\.exe)?) +hook\b"""
    rf"(?P<flags>(?: +{_WORD})*)"
)
_PIN = re.compile(rf" +--(?:data-dir|config|user)(?:=| +){_WORD}")
_Document = MutableMapping[str, Any]


@dataclass(frozen=True, slots=True)
class Setting:
    """One change to one of a client's files."""

    path: Path
    change: Callable[[_Document], None]

    def alone(self) -> str:
        """Return a file that holds nothing else."""
        return self.merged_into("")

    def merged_into(self, text: str) -> str:
        """Return a file's text with the change. If there is none to make, that is the same text."""
        is_toml = self.path.suffix == ".toml"
        try:
            before, after = (tomllib.loads(text) if is_toml else json.loads(text.strip() or "{}") for _ in range(2))
        except ValueError as error:
            raise InvalidRequestError(f"{self.path} cannot be read ({error}), so add the setting by hand") from None
        with suppress(AttributeError, TypeError, ValueError, TOMLKitError):
            self.change(after)
            if before == after:
                return text
            if not is_toml:
                return json.dumps(after, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
            self.change(document := tomlkit.parse(text))
            # Among dotted keys, tomlkit may start a table that takes in the keys after it.
            for merged in (tomlkit.dumps(document), f"{text}\n{self.alone()}" if text else ""):
                with suppress(ValueError):
                    if tomllib.loads(merged) == after:
                        return merged
        raise InvalidRequestError(f"{self.path} has a shape that is not expected, so add the setting by hand")


def settings_for(client: str, pins: Sequence[str]) -> list[Setting]:
    """Return the changes that connect a client. `pins` are the flags that both commands are given."""
    server = {"command": _command("qcdoc-mem-mcp"), "args": ["--transport", "stdio", *pins]}
    home = Path.home()
    if client == "claude-code":
        words = [_command("qcdoc-mem"), "hook", *pins]
        hook = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
        return [
            _server(_folder("CLAUDE_CONFIG_DIR", home) / ".claude.json", {"type": "stdio", **server}),
            Setting(
                _folder("CLAUDE_CONFIG_DIR", home / ".claude") / "settings.json", lambda file: _add_hooks(file, hook)
            ),
        ]
    if client == "claude-desktop":
        folders = {
            "darwin": home / "Library/Application Support",
            "win32": _folder("APPDATA", home / "AppData/Roaming"),
        }
        folder = folders.get(sys.platform) or _folder("XDG_CONFIG_HOME", home / ".config")
        return [_server(folder / "Claude/claude_desktop_config.json", server)]
    if client == "codex":
        return [_server(_folder("CODEX_HOME", home / ".codex") / "config.toml", server, "mcp_servers")]
    if client == "copilot":
        path = _folder("COPILOT_HOME", home / ".copilot") / "mcp-config.json"
        return [_server(path, {"type": "stdio", **server}, defaults={"tools": ["*"]})]
    return [_server(home / ".cursor/mcp.json", {"type": "stdio", **server})]


def write(settings: Sequence[Setting]) -> list[tuple[bool, Path | None]]:
    """Merge the changes in, once all the files have been read. Return whether each changed, and any backup of it."""
    try:
        old = [disk.read(each.path) for each in settings]
        texts = [_decoded(each.path, data or b"") for each, data in zip(settings, old, strict=True)]
        new = [each.merged_into(text) for each, text in zip(settings, texts, strict=True)]
        return [
            (False, None) if after == before else (True, _replace(each.path, data, after))
            for each, data, before, after in zip(settings, old, texts, new, strict=True)
        ]
    except OSError as error:
        raise BackendError(f"cannot change {error.filename or 'the file'}: {error.strerror}") from None


def _decoded(path: Path, data: bytes) -> str:
    try:
        return decode_text(data)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None


def _replace(path: Path, old: bytes | None, text: str) -> Path | None:
    real, backup = path.resolve(), None  # It may be a link into someone's dotfiles.
    mode = real.stat().st_mode if old is not None else 0o600
    if old is not None:
        disk.write_atomically(backup := path.with_name(f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S%f}.bak"), old)
    disk.write_atomically(
        real, text.replace("\n", "\r\n" if b"\r\n" in (old or b"") else "\n").encode(errors="backslashreplace")
    )
    real.chmod(mode)
    return backup


def _server(
    path: Path, entry: dict[str, Any], table: str = "mcpServers", defaults: dict[str, Any] | None = None
) -> Setting:
    def change(file: _Document) -> None:
        """Whatever else a person has given the entry stays, such as its environment."""
        file.setdefault(table, tomlkit.table(is_super_table=True) if isinstance(file, tomlkit.TOMLDocument) else {})
        file[table].setdefault(SERVER_NAME, {})
        ours = file[table][SERVER_NAME]
        for key in _REMOTE_KEYS:
            ours.pop(key, None)
        for key, value in {**entry, **{key: ours.get(key, value) for key, value in (defaults or {}).items()}}.items():
            if ours.get(key) != value:
                ours[key] = value

    return Setting(path, change)


def _add_hooks(file: _Document, command: str) -> None:
    for event in _HOOK_EVENTS:
        groups = file.setdefault("hooks", {}).setdefault(event, [])
        hooks = (hook for group in groups for hook in group.get("hooks", ()))
        if ours := [hook for hook in hooks if _OUR_HOOK.search(str(hook.get("command")))]:
            # Whatever else a person has put in the line stays, such as another command or `--project`.
            ours[0]["command"] = _OUR_HOOK.sub(lambda old: command + _PIN.sub("", old["flags"]), ours[0]["command"])
        else:
            groups.append({"hooks": [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]})


def _command(name: str) -> str:
    """A client starts it with a PATH of its own, so it needs the whole path."""
    beside = (str(Path(sys.argv[0]).absolute().parent), sysconfig.get_path("scripts"))
    if (found := shutil.which(name, path=os.pathsep.join(beside)) or shutil.which(name)) is None:
        raise BackendError(f"the command {name} cannot be found; install qcdoc-mem again")
    return found


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
