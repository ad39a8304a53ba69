"""Reading environment variables, and refusing misspelt ones."""

import difflib
import os
import re
from collections.abc import Collection

from qcdoc_mem.errors import InvalidRequestError

_PREFIX = "QCDOC_MEM_"
_MISTYPED_PREFIX = re.compile(r"Q[CDO]{2,5}[_-]*MEM(?:ORY)?[_-]*")
_SYNONYMS = {
    "STORAGE_PATH": "QCDOC_MEM_DATA_DIR",
    "STORAGE_DIR": "QCDOC_MEM_DATA_DIR",
    "DATA_PATH": "QCDOC_MEM_DATA_DIR",
    "DATA_FOLDER": "QCDOC_MEM_DATA_DIR",
    "DB_URL": "QCDOC_MEM_DATABASE_URL",
}
_MIN_SIMILARITY = 0.7
_PLAINLY_A_TYPO = 0.9
# Kubernetes and Docker links add these for each service, such as one named qcdoc-mem or qcdoc-mem-database.
_CLUSTER_NAME = re.compile(r"_(?:SERVICE_HOST|SERVICE_PORT(?:_\w+)?|PORT|PORT_\d+_\w+|ENV_\w+)$")


def read_variable(name: str) -> str:
    """Return a variable's value. A blank one counts as not set."""
    return os.environ.get(name, "").strip()


def refuse_misspelt_variables(real_names: Collection[str]) -> None:
    """Raise InvalidRequestError for a near miss of a real name, which would leave a default in force unnoticed."""
    for name in sorted(os.environ):
        meant = _variable_meant_by(name, real_names)
        if meant and read_variable(name):
            raise InvalidRequestError(
                f"the environment variable {name} is not a setting; rename it to {meant}, or unset it"
            )


def _variable_meant_by(name: str, real_names: Collection[str]) -> str | None:
    """Return the real variable that a wrong name resembles, if there is one."""
    upper = name.upper()
    prefix = _MISTYPED_PREFIX.match(upper)
    if prefix is None or name in real_names or _CLUSTER_NAME.search(upper):
        return None
    known = {real.removeprefix(_PREFIX): real for real in real_names} | _SYNONYMS
    matches = difflib.get_close_matches(upper[prefix.end() :], known, n=1, cutoff=_MIN_SIMILARITY)
    if not matches:
        return None
    meant = known[matches[0]]
    similarity = difflib.SequenceMatcher(None, upper[prefix.end() :], matches[0]).ratio()
    if read_variable(meant) and similarity < _PLAINLY_A_TYPO:
        return None  # A start-up script may have built the real one from it, as a URL from its host.
    return meant
