"""Finding the config file, and limiting what one that is merely in the current folder may do."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qcdoc_mem.config.config_yaml import FOLDER_SETTINGS, parse_config
from qcdoc_mem.config.environment import read_variable
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text

logger = logging.getLogger("qcdoc_mem")

LOCAL_CONFIG_NAME = "qcdoc-mem.config.yaml"
_PERSONAL_PATH = "~/.config/qcdoc-mem/config.yaml"
_CODE_SETTINGS = ("manager_class", "storage_class", "retrieval_adapter")
_DESTINATION_SETTINGS = ("model", "embeddings", "database_url", *FOLDER_SETTINGS)
"""Settings that say where data or keys go."""
_MODEL_DESTINATION_SETTINGS = ("provider", "model", "base_url")
_OTHER_PERSONAL_SETTINGS = ("manager_class", "default_user_id", "read_only")
"""A command that ignored one of these in the user's own file would also write somewhere that the user did not mean."""


@dataclass(frozen=True, slots=True)
class _Location:
    path: Path
    found_in_current_folder: bool = False


def read_config_file(
    named_path: str | os.PathLike[str] | None, *, trust_current_folder: bool, for_command: bool = False
) -> tuple[Path | None, dict[str, Any]]:
    """Return the path of the config file that applies, and its content. A relative folder in it starts at the file.

    A file that is only found in the current folder may be someone else's. It is skipped without
    `trust_current_folder`. It may never import code, and with `for_command` it may not say where data or keys go.

    Raises InvalidRequestError, naming the file.
    """
    location = _find_config_file(named_path, trust_current_folder=trust_current_folder)
    if location is None:
        return None, {}
    path = location.path
    try:
        document = parse_config(decode_text(path.read_bytes()))
    except OSError as error:
        raise InvalidRequestError(f"cannot read the config file {path}: {error.strerror}") from None
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None
    memory = _section_or_empty(document, "memory")
    backend = _section_or_empty(memory, "backend_config")
    if location.found_in_current_folder:
        _refuse_imports(path, memory, backend)
        if for_command:
            _refuse_destinations(path, backend)
            _refuse_hiding_the_personal_file(path)
    for name in FOLDER_SETTINGS:
        folder = backend.get(name)
        if isinstance(folder, str) and folder:
            backend[name] = str(path.parent / Path(folder).expanduser())
    return path, document


def is_in_current_folder(path: Path) -> bool:
    """Tell whether a file would apply only because it is in the current folder."""
    return _find_config_file(None, trust_current_folder=True) == _Location(path, found_in_current_folder=True)


def _find_config_file(named_path: str | os.PathLike[str] | None, *, trust_current_folder: bool) -> _Location | None:
    named_path = named_path or read_variable("QCDOC_MEM_CONFIG")
    if named_path:
        return _Location(Path(named_path).expanduser().absolute())
    local_path = Path(LOCAL_CONFIG_NAME).absolute()
    if local_path.is_file():
        if trust_current_folder:
            return _Location(local_path, found_in_current_folder=True)
        logger.warning("Passed over %s: a stdio server or a hook reads it only if --config names it.", local_path)
    personal_path = Path(_PERSONAL_PATH).expanduser()
    if personal_path.is_file():
        return _Location(personal_path)
    return None


def _refuse_imports(path: Path, memory: Mapping[str, Any], backend: Mapping[str, Any]) -> None:
    for name in _CODE_SETTINGS:
        if memory.get(name) or backend.get(name):
            raise InvalidRequestError(
                f"{path}: {name} imports code, which a file found in the current folder may not do; "
                "if you trust the file, name it with --config or QCDOC_MEM_CONFIG"
            )


def _refuse_destinations(path: Path, backend: Mapping[str, Any]) -> None:
    names = _find_destinations(backend)
    if names:
        raise InvalidRequestError(
            f"{path} says where your data or keys go ({', '.join(names)}), and it was only found in the current "
            f"folder, so nothing was done. If you trust the file, name it with --config {LOCAL_CONFIG_NAME} or "
            "QCDOC_MEM_CONFIG. If not, name another file or run the command from another folder."
        )


def _refuse_hiding_the_personal_file(path: Path) -> None:
    """Refuse a local file if the user's own file says where data goes.

    Only one file is read, so the local one would redirect the data just by being read instead.
    """
    personal_path = Path(_PERSONAL_PATH).expanduser()
    if not personal_path.is_file():
        return
    _, document = read_config_file(personal_path, trust_current_folder=False)
    memory = _section_or_empty(document, "memory")
    backend = _section_or_empty(memory, "backend_config")
    settings = {**_section_or_empty(document, "server"), **memory, **backend}
    if _find_destinations(backend) or any(settings.get(name) for name in _OTHER_PERSONAL_SETTINGS):
        raise InvalidRequestError(
            f"{path} was only found in the current folder, and would be read instead of {personal_path}, which says "
            "where your data goes, so nothing was done. Name the file that you mean with --config or QCDOC_MEM_CONFIG."
        )


def _section_or_empty(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return a section, or an empty one if it is missing or malformed. Validation reports the latter afterwards."""
    section = parent.get(name)
    return section if isinstance(section, dict) else {}


def _find_destinations(backend: Mapping[str, Any]) -> list[str]:
    return [name for name in _DESTINATION_SETTINGS if _is_destination(name, backend.get(name))]


def _is_destination(name: str, value: object) -> bool:
    """Tell whether a setting names a place. A `model` section may instead only tune a model that is named elsewhere."""
    if name == "model" and isinstance(value, Mapping):
        return any(value.get(key) for key in _MODEL_DESTINATION_SETTINGS)
    return value not in (None, "")
