"""Turning the text of a config file into plain dicts, lists and values.

The names of our own settings are normalized, so `Max-Facts` is `max_facts`. Every other key, such as a project's name
or a setting of another manager, is kept as it was written.
"""

import re
from typing import Any

import yaml

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing import yaml_text

FOLDER_SETTINGS = ("storage_path", "prompts_dir", "patterns_dir")
_TEXT_SETTINGS = (
    "default_user_id", "model", "host", "allowed_hosts", "guaranteed_categories", "review_categories", "note_types",
    *FOLDER_SETTINGS,
)  # fmt: skip
"""Settings whose values always stay text. YAML would read the user `007` as 7, and the user `no` as false."""

_KeyPath = tuple[str, ...]
"""The keys that lead from the top of the file to a value, such as `("memory", "mode")`."""

_BACKEND_SECTION = ("memory", "backend_config")
_GENERAL_SECTIONS: tuple[_KeyPath, ...] = ((), ("server",), ("memory",))
_BUILT_IN_MANAGER_SECTIONS: tuple[_KeyPath, ...] = (
    _BACKEND_SECTION,
    (*_BACKEND_SECTION, "model"),
    (*_BACKEND_SECTION, "embeddings"),
)


def parse_config(text: str) -> dict[str, Any]:
    """Return a config file's content. Raises InvalidRequestError, naming the line but not the file."""
    root = yaml_text.compose(text)
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InvalidRequestError("line 1: expected sections such as `memory:` and `server:`")
    manager_class = _find_setting(_find_setting(root, "memory"), "manager_class")
    own_sections = _GENERAL_SECTIONS
    if manager_class is None or yaml_text.is_null(manager_class):
        own_sections += _BUILT_IN_MANAGER_SECTIONS
    try:
        return _read_mapping(root, (), own_sections)
    except RecursionError:
        raise InvalidRequestError("not valid YAML") from None


def _find_setting(section: yaml.Node | None, name: str) -> yaml.Node | None:
    """Return the value of one setting in a section, if both exist."""
    if not isinstance(section, yaml.MappingNode):
        return None
    pairs: list[tuple[yaml.Node, yaml.Node]] = section.value
    for key, value in pairs:
        if _normalize_name(str(key.value)) == name:
            return value
    return None


def _normalize_name(name: str) -> str:
    return re.sub(r"[-\s]+", "_", yaml_text.strip_curly_quotes(name).lower())


def _read_mapping(node: yaml.MappingNode, key_path: _KeyPath, own_sections: tuple[_KeyPath, ...]) -> dict[str, Any]:
    """Read a mapping. Its keys are normalized only if it is one of `own_sections`."""
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        line = yaml_text.line_of(key)
        if not isinstance(key, yaml.ScalarNode):
            raise InvalidRequestError(f"line {line}: expected a name before the colon")
        name = _normalize_name(key.value) if key_path in own_sections else yaml_text.strip_curly_quotes(key.value)
        if name in mapping:
            raise InvalidRequestError(f"line {line}: {name} is set twice")
        mapping[name] = _read_value(value, (*key_path, name), own_sections)
    return mapping


def _read_value(node: yaml.Node, key_path: _KeyPath, own_sections: tuple[_KeyPath, ...]) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_read_value(item, key_path, own_sections) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _read_mapping(node, key_path, own_sections)
    section = key_path[:-1]
    setting = None
    # We read `default_user_id` and the folders ourselves, even from another manager's backend_config.
    if section in own_sections or section == _BACKEND_SECTION:
        setting = key_path[-1]
    if yaml_text.is_null(node):
        if setting == "retrieval_adapter" and not node.value:
            return ""  # An empty value switches the index off, whereas `null` means the default.
        return None
    if node.tag.endswith((":int", ":float", ":bool")) and setting not in _TEXT_SETTINGS:
        return _read_number_or_boolean(node.value)
    return yaml_text.strip_curly_quotes(node.value)


def _read_number_or_boolean(text: str) -> Any:
    """Convert a scalar, unless YAML would misread it: `12:30` as base 60, or `010` as octal."""
    if ":" in text or re.match(r"0\d", text):
        return text
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return text
