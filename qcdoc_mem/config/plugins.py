"""Loading the code that a setting asks for: a class of the team's own, or one of this package's extras."""

import json
import pkgutil
from typing import Any

from qcdoc_mem.errors import InvalidRequestError


def load_class(setting: str, path: str, *methods: str) -> Any:
    """Return the class at `package.module.Class` or `package.module:Class`.

    Raises InvalidRequestError, naming the setting, if it cannot be imported, is abstract or lacks one of `methods`.
    """
    try:
        loaded_class = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidRequestError(f"setting {setting}: cannot import {path!r} ({error})") from error
    missing = set(getattr(loaded_class, "__abstractmethods__", ()))
    for name in methods:
        if not callable(getattr(loaded_class, name, None)):
            missing.add(name)
    if missing:
        raise InvalidRequestError(f"setting {setting}: {path!r} lacks {', '.join(sorted(missing))}")
    return loaded_class


def missing_extra_message(extra: str) -> str:
    """Say how to install an extra from the place that this package was installed from."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    origin = _read_install_origin()
    if "url" not in origin:
        return f'needs the {extra} extra: in a checkout, run pip install ".[{extra}]"'
    url = origin["url"]
    if origin.get("dir_info", {}).get("editable"):
        folder = url2pathname(urlsplit(url).path)
        return f'needs the {extra} extra: pip install -e "{folder}[{extra}]"'
    vcs_info = origin.get("vcs_info")
    if vcs_info:
        url = f"{vcs_info['vcs']}+{url}@{vcs_info['commit_id']}"
    return f'needs the {extra} extra: pip install "qcdoc-mem[{extra}] @ {url}"'


def _read_install_origin() -> Any:
    """Return what pip recorded in `direct_url.json`, or an empty dict if it recorded nothing."""
    from importlib.metadata import distributions

    for distribution in distributions(name="qcdoc-mem"):
        text = distribution.read_text("direct_url.json")
        if text:
            return json.loads(text)
    return {}
