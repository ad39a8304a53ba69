"""Finding and reading the config file, however it was saved."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.parsing.decoding import decode_text

logger = logging.getLogger("qcdoc_mem")

LOCAL_NAME = "qcdoc-mem.config.yaml"
_PERSONAL_PATH = "~/.config/qcdoc-mem/config.yaml"
_IMPORTING_KEYS = ("manager_class", "storage_class", "retrieval_adapter")
_FOLDER_KEYS = ("storage_path", "prompts_dir", "patterns_dir")
_DESTINATION_KEYS = ("model", "embeddings", "database_url", *_FOLDER_KEYS)
_OTHER_PERSONAL_KEYS = ("manager_class", "default_user_id", "read_only")
"""Without these too, a command would write somewhere that the user's own file does not mean."""
_MODEL_DESTINATION_KEYS = ("provider", "model", "base_url")
_NAME_KEYS = (
    "default_user_id", "model", "host", "allowed_hosts", "guaranteed_categories", "review_categories", "note_types",
    *_FOLDER_KEYS,
)  # fmt: skip
"""Settings whose values are names. YAML would read the user `007` as 7, and the user `no` as false."""

_Place = tuple[str, ...]
_BACKEND = ("memory", "backend_config")
_GENERAL_SECTIONS: tuple[_Place, ...] = ((), ("server",), ("memory",))
_BUILT_IN_SECTIONS: tuple[_Place, ...] = (_BACKEND, (*_BACKEND, "model"), (*_BACKEND, "embeddings"))


def read_config_file(
    named: str | os.PathLike[str] | None, *, trust_current_folder: bool, for_command: bool = False
) -> tuple[Path | None, dict[str, Any]]:
    """Return the config file that applies, and its content.

    The names of our own settings are normalized, so `Max-Facts` is `max_facts`. Every other key is kept as it was
    written. A relative folder is taken from the file's own folder.

    A file that is only found in the current folder may be someone else's. It is skipped without
    `trust_current_folder`. It may never import code, and `for_command` it may not say where data or keys go.

    Raises InvalidRequestError, naming the file.
    """
    path, found_here = _find(named, trust_current_folder)
    if path is None:
        return None, {}
    try:
        document = _parse(decode_text(path.read_bytes()))
    except OSError as error:
        raise InvalidRequestError(f"cannot read the config file {path}: {error.strerror}") from None
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None
    memory, backend = _memory_sections(document)
    if found_here:
        _refuse_imports(path, memory, backend)
    if found_here and for_command:
        _refuse_destinations(path, backend)
        _refuse_hiding_the_personal_file(path)
    for key in _FOLDER_KEYS:
        if isinstance(folder := backend.get(key), str) and folder:
            backend[key] = str(path.parent / Path(folder).expanduser())
    return path, document


def is_in_current_folder(path: Path) -> bool:
    """Tell whether a file would apply only because it is in the current folder."""
    return _find(None, trust_current_folder=True) == (path, True)


def _find(named: str | os.PathLike[str] | None, trust_current_folder: bool) -> tuple[Path | None, bool]:
    if named := named or os.environ.get("QCDOC_MEM_CONFIG", "").strip():
        return Path(named).expanduser().absolute(), False
    local = Path(LOCAL_NAME).absolute()
    if local.is_file():
        if trust_current_folder:
            return local, True
        logger.warning("Passed over %s: a stdio server or a hook reads it only if --config names it.", local)
    personal = Path(_PERSONAL_PATH).expanduser()
    return (personal if personal.is_file() else None), False


def _refuse_imports(path: Path, memory: Mapping[str, Any], backend: Mapping[str, Any]) -> None:
    for key in _IMPORTING_KEYS:
        if memory.get(key) or backend.get(key):
            raise InvalidRequestError(
                f"{path}: {key} imports code, which a file found in the current folder may not do; "
                "if you trust the file, name it with --config or QCDOC_MEM_CONFIG"
            )


def _refuse_destinations(path: Path, backend: Mapping[str, Any]) -> None:
    keys = [key for key in _DESTINATION_KEYS if _is_destination(key, backend.get(key))]
    if keys:
        raise InvalidRequestError(
            f"{path} says where your data or keys go ({', '.join(keys)}), and it was only found in the current "
            f"folder, so nothing was done. If you trust the file, name it with --config {LOCAL_NAME} or "
            "QCDOC_MEM_CONFIG. If not, name another file or run the command from another folder."
        )


def _refuse_hiding_the_personal_file(path: Path) -> None:
    """Only one file is read, so a local one also redirects data by taking the place of the user's own."""
    personal = Path(_PERSONAL_PATH).expanduser()
    if not personal.is_file():
        return
    _, document = read_config_file(personal, trust_current_folder=False)
    memory, backend = _memory_sections(document)
    server = document["server"] if isinstance(document.get("server"), dict) else {}
    settings = {**server, **memory, **backend}
    names_a_place = any(_is_destination(key, backend.get(key)) for key in _DESTINATION_KEYS)
    if names_a_place or any(settings.get(key) for key in _OTHER_PERSONAL_KEYS):
        raise InvalidRequestError(
            f"{path} was only found in the current folder, and would be read instead of {personal}, which says where "
            "your data goes, so nothing was done. Name the file that you mean with --config or QCDOC_MEM_CONFIG."
        )


def _memory_sections(document: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return `memory` and its `backend_config`. One that is missing or malformed is empty."""
    memory = document["memory"] if isinstance(document.get("memory"), dict) else {}
    backend = memory["backend_config"] if isinstance(memory.get("backend_config"), dict) else {}
    return memory, backend


def _is_destination(key: str, value: object) -> bool:
    """Tell whether a setting names a place. A model's section may also only tune a model that is named elsewhere."""
    if key == "model" and isinstance(value, Mapping):
        return any(value.get(name) for name in _MODEL_DESTINATION_KEYS)
    return value not in (None, "")


def _parse(text: str) -> dict[str, Any]:
    root = yaml_text.compose(text)
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InvalidRequestError("line 1: expected sections such as `memory:` and `server:`")
    manager_class = _setting(_setting(root, "memory"), "manager_class")
    sections = _GENERAL_SECTIONS
    if manager_class is None or yaml_text.is_null(manager_class):
        sections += _BUILT_IN_SECTIONS
    try:
        return _mapping(root, (), sections)
    except RecursionError:
        raise InvalidRequestError("not valid YAML") from None


def _setting(section: yaml.Node | None, name: str) -> yaml.Node | None:
    """Return the value of one setting in a section, if both exist."""
    if not isinstance(section, yaml.MappingNode):
        return None
    pairs: list[tuple[yaml.Node, yaml.Node]] = section.value
    for key, value in pairs:
        if _normalized(str(key.value)) == name:
            return value
    return None


def _normalized(name: str) -> str:
    return re.sub(r"[-\s]+", "_", yaml_text.strip_curly_quotes(name).lower())


def _mapping(node: yaml.MappingNode, place: _Place, sections: tuple[_Place, ...]) -> dict[str, Any]:
    """Read a mapping. Its keys are names of settings only if its `place` is one of the `sections`."""
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        line = yaml_text.line_of(key)
        if not isinstance(key, yaml.ScalarNode):
            raise InvalidRequestError(f"line {line}: expected a name before the colon")
        name = _normalized(key.value) if place in sections else yaml_text.strip_curly_quotes(key.value)
        if name in mapping:
            raise InvalidRequestError(f"line {line}: {name} is set twice")
        mapping[name] = _value(value, (*place, name), sections)
    return mapping


def _value(node: yaml.Node, place: _Place, sections: tuple[_Place, ...]) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, place, sections) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, place, sections)
    # We read `default_user_id` and the folders ourselves, even from another manager's backend_config.
    setting = place[-1] if place[:-1] in (*sections, _BACKEND) else None
    if yaml_text.is_null(node):
        return "" if setting == "retrieval_adapter" and not node.value else None
    if node.tag.endswith((":int", ":float", ":bool")) and setting not in _NAME_KEYS:
        return _number_or_switch(node.value)
    return yaml_text.strip_curly_quotes(node.value)


def _number_or_switch(text: str) -> Any:
    """Convert a scalar, unless YAML would misread it: `12:30` as base 60, or `010` as octal."""
    if ":" in text or re.match(r"0\d", text):
        return text
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return text
