"""Finding and reading the config file, however it was saved."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import yaml

from qcdoc_mem.core.decoding import decode_text
from qcdoc_mem.errors import InvalidRequestError

logger = logging.getLogger("qcdoc_mem")

LOCAL_NAME = "qcdoc-mem.config.yaml"
_IMPORTING_KEYS = ("manager_class", "storage_class", "retrieval_adapter")
_NULL = "tag:yaml.org,2002:null"
_FIRST_KEY = re.compile(r"""(?im)^[ \t]*(?:["']?\w+["']?[ \t]*:(?:\s|$)|[{]|---[ \t]*$)""")
_CURLY_QUOTED = re.compile(r"[“‘](.*)[”’]", re.DOTALL)


def read(named: str | os.PathLike[str] | None, *, trust_current_folder: bool) -> tuple[Path | None, dict[str, Any]]:
    """Return the config file that applies and its content, with lower-case keys.

    A relative `storage_path` in it is taken from the file's own folder. Raises InvalidRequestError, naming the file.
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
    memory = document["memory"] if isinstance(document.get("memory"), dict) else {}
    backend = memory["backend_config"] if isinstance(memory.get("backend_config"), dict) else {}
    for key in _IMPORTING_KEYS:
        if found_here and (memory.get(key) or backend.get(key)):
            raise InvalidRequestError(
                f"{path}: {key} imports code, which a file found in the current folder may not do; "
                "if you trust the file, name it with --config or QCDOC_MEM_CONFIG"
            )
    if isinstance(folder := backend.get("storage_path"), str) and folder:
        backend["storage_path"] = str(path.parent / Path(folder).expanduser())
    return path, document


def _find(named: str | os.PathLike[str] | None, trust_current_folder: bool) -> tuple[Path | None, bool]:
    if named := named or os.environ.get("QCDOC_MEM_CONFIG", "").strip():
        return Path(named).expanduser().absolute(), False
    local = Path(LOCAL_NAME).absolute()
    if local.is_file():
        if trust_current_folder:
            return local, True
        logger.warning("Passed over %s: a stdio server reads it only if --config names it.", local)
    personal = Path("~/.config/qcdoc-mem/config.yaml").expanduser()
    return (personal if personal.is_file() else None), False


def _parse(text: str) -> dict[str, Any]:
    hint = "; indent with spaces, not a mix of tabs and spaces" if "\n\t" in text and "\n " in text else ""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)  # As when it was copied from a page.
    text = re.sub(
        r"(?m)^[\t \xa0\u3000]+", lambda indent: " " * len(indent[0].expandtabs(4)), text.replace("\xa0", " ")
    )
    try:
        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except yaml.YAMLError:
            if (untitled := _without_title(text)) == text:
                raise
            root = yaml.compose(untitled, yaml.SafeLoader)
        document = {} if root is None else _value(root) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; put a Windows path in single quotes" if "double-quoted" in (error.context or "") else hint
        raise InvalidRequestError(f"line {line}: not valid YAML ({error.problem}){hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidRequestError("not valid YAML") from None
    if not isinstance(document, dict):
        raise InvalidRequestError("line 1: expected sections such as `memory:` and `server:`")
    return document


def _without_title(text: str) -> str:
    """Blank out prose above the first key, keeping the line numbers. A line with `:` or `=` may be a setting."""
    first = _FIRST_KEY.search(text)
    above = text[: first.start()] if first else ""
    if re.search(r"(?m)^[^#\n]*\w *[:=]", above):
        return text
    return "\n" * above.count("\n") + text[len(above) :]


def _value(node: yaml.Node, key: str = "") -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        mapping: dict[str, Any] = {}
        for name_node, value in node.value:
            name = re.sub(r"[-\s]+", "_", str(name_node.value).strip().lower())
            if name in mapping:
                raise InvalidRequestError(f"line {name_node.start_mark.line + 1}: {name} is set twice")
            mapping[name] = _value(value, name)
        return mapping
    if node.tag == _NULL:
        return "" if key == "retrieval_adapter" and not node.value else None
    # Names stay as they were typed: YAML would read the user `007` as 7 and the user `no` as false.
    if node.tag.endswith((":int", ":float", ":bool")) and key not in (
        "default_user_id",
        "model",
        "storage_path",
        "host",
    ):
        return node.value if ":" in node.value or re.match(r"0\d", node.value) else yaml.safe_load(node.value)
    quoted = _CURLY_QUOTED.fullmatch(node.value)
    return (quoted[1] if quoted else node.value).strip()
