"""Code that a setting asks for: a class of the team's own, or one of this package's extras."""

import json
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


def missing_extra_message(extra: str) -> str:
    """Say how to add an extra, from wherever this package was installed."""
    from importlib.metadata import distributions
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    origins = (each.read_text("direct_url.json") for each in distributions(name="qcdoc-mem"))
    origin = json.loads(next(filter(None, origins), "{}"))
    if "url" not in origin:
        return f'needs the {extra} extra: in a checkout, run pip install ".[{extra}]"'
    if origin.get("dir_info", {}).get("editable"):
        return f'needs the {extra} extra: pip install -e "{url2pathname(urlsplit(origin["url"]).path)}[{extra}]"'
    kept = origin.get("vcs_info")
    url = f"{kept['vcs']}+{origin['url']}@{kept['commit_id']}" if kept else origin["url"]
    return f'needs the {extra} extra: pip install "qcdoc-mem[{extra}] @ {url}"'
