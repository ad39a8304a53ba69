"""Importing a class that a setting names."""

import pkgutil
from typing import Any

from qcdoc_mem.errors import InvalidRequestError


def load_class(setting: str, path: str, *methods: str) -> Any:
    """Return the class at `package.module.Class` or `package.module:Class`, which must have `methods`."""
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidRequestError(f"setting {setting}: cannot import {path!r} ({error})") from error
    abstract = getattr(found, "__abstractmethods__", ())
    if missing := sorted({*abstract, *(name for name in methods if not callable(getattr(found, name, None)))}):
        raise InvalidRequestError(f"setting {setting}: {path!r} lacks {', '.join(missing)}")
    return found
