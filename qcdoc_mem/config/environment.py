"""The environment variables that are settings: reading them, applying them, and refusing misspelt ones."""

import logging
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.text.suggestions import find_similar_name

logger = logging.getLogger("qcdoc_mem")

DATABASE_VARIABLE = "QCDOC_MEM_DATABASE_URL"
_MODEL_VARIABLES = {
    "provider": "QCDOC_MEM_LLM_PROVIDER",
    "model": "QCDOC_MEM_LLM_MODEL",
    "base_url": "QCDOC_MEM_LLM_BASE_URL",
}
VARIABLES = (
    "QCDOC_MEM_CONFIG",
    "QCDOC_MEM_DATA_DIR",
    DATABASE_VARIABLE,
    "QCDOC_MEM_READONLY",
    "QCDOC_MEM_READ_ONLY",
    *_MODEL_VARIABLES.values(),
    "QCDOC_MEM_LLM_API_KEY",
    "QCDOC_MEM_EMBEDDINGS_API_KEY",
)

_PREFIX = "QCDOC_MEM_"
_PREFIX_WITH_TYPOS = re.compile(r"Q[CDO]{2,5}[_-]*MEM(?:ORY)?[_-]*")
_SYNONYMS = {
    "STORAGE_PATH": "QCDOC_MEM_DATA_DIR",
    "STORAGE_DIR": "QCDOC_MEM_DATA_DIR",
    "DATA_PATH": "QCDOC_MEM_DATA_DIR",
    "DATA_FOLDER": "QCDOC_MEM_DATA_DIR",
    "DB_URL": DATABASE_VARIABLE,
}
_NEAR_MISS_SIMILARITY = 0.7
_TYPO_SIMILARITY = 0.9
# Kubernetes and Docker links add these for each service, such as one named qcdoc-mem or qcdoc-mem-database.
_CLUSTER_SUFFIX = re.compile(r"_(?:SERVICE_HOST|SERVICE_PORT(?:_\w+)?|PORT|PORT_\d+_\w+|ENV_\w+)$")

_warned_variables: set[str] = set()


def read_variable(name: str) -> str:
    """Return a variable's value, or "" if it is not set or is blank."""
    return os.environ.get(name, "").strip()


def read_model_variables() -> dict[str, str]:
    """Return the model's settings that the environment gives, by the setting's name."""
    model = {}
    for setting, variable in _MODEL_VARIABLES.items():
        value = read_variable(variable)
        if value:
            model[setting] = value
    return model


def apply_storage_variables(backend: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Add the data directory, read-only mode and the database from the environment to the file's `backend` settings."""
    folder = read_variable("QCDOC_MEM_DATA_DIR")
    if folder:
        backend.setdefault("storage_path", folder)
    read_only = read_variable("QCDOC_MEM_READONLY") or read_variable("QCDOC_MEM_READ_ONLY")
    if read_only:
        backend["read_only"] = read_only
    _apply_database_variable(backend, overrides)


def _apply_database_variable(backend: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Use the variable's database, unless a flag or an argument names a folder.

    Such a folder wins over the variable, but not over a database in the config file.
    """
    url = read_variable(DATABASE_VARIABLE)
    if not url:
        return
    if overrides.get("storage_path") is None:
        backend["database_url"] = url
        return
    uses_files = not backend.get("database_url") and overrides.get("database_url") is None
    if uses_files and DATABASE_VARIABLE not in _warned_variables:
        _warned_variables.add(DATABASE_VARIABLE)
        logger.warning("Ignoring %s, because --data-dir or storage_path names a folder.", DATABASE_VARIABLE)


def refuse_misspelt_variables(real_names: Collection[str]) -> None:
    """Raise InvalidRequestError for a near miss of a real name, which would leave a default in force unnoticed."""
    for name in sorted(os.environ):
        intended_name = _find_intended_variable(name, real_names)
        if intended_name and read_variable(name):
            raise InvalidRequestError(
                f"the environment variable {name} is not a setting; rename it to {intended_name}, or unset it"
            )


def _find_intended_variable(name: str, real_names: Collection[str]) -> str | None:
    """Return the real variable that a wrong name resembles, if there is one."""
    upper_name = name.upper()
    prefix = _PREFIX_WITH_TYPOS.match(upper_name)
    if prefix is None or name in real_names or _CLUSTER_SUFFIX.search(upper_name):
        return None
    suffix = upper_name[prefix.end() :]
    variables_by_suffix = {real_name.removeprefix(_PREFIX): real_name for real_name in real_names} | _SYNONYMS
    similar_suffix = find_similar_name(suffix, variables_by_suffix, min_similarity=_NEAR_MISS_SIMILARITY)
    if similar_suffix is None:
        return None
    intended_name = variables_by_suffix[similar_suffix]
    is_typo = find_similar_name(similar_suffix, [suffix], min_similarity=_TYPO_SIMILARITY) is not None
    if read_variable(intended_name) and not is_typo:
        return None  # A start-up script may have built the real variable from this one, such as a URL from its host.
    return intended_name
