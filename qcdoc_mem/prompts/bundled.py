"""Reads the prompts and pattern files that ship with the package."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE_FOLDER = Path(__file__).resolve().parents[1]


@cache
def prompts_folder() -> Path:
    """Return the bundled `prompts` folder. It is inside the package in a wheel, and beside it in a checkout."""
    packaged_folder = _PACKAGE_FOLDER / "_prompts"
    if packaged_folder.is_dir():
        return packaged_folder
    return _PACKAGE_FOLDER.parent / "prompts"


def load_patterns(kind: str, sections: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    """Read every `prompts/patterns/<kind>/<language>.yaml`, and return their contents by language.

    Every scalar is read as a string, since YAML would turn the words `no` and `on` into booleans. If `sections`
    are named, only those are parsed, which is quicker.
    """
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    patterns = {}
    for path in sorted((prompts_folder() / "patterns" / kind).glob("*.yaml")):
        text = path.read_text("utf-8")
        if sections:
            text = _select_sections(text, sections)
        patterns[path.stem] = yaml.load(text, loader) or {}
    return patterns


def _select_sections(text: str, sections: Collection[str]) -> str:
    """Return only the lines of the named sections. In a bundled file, a line that starts with a letter starts one."""
    selected_lines = []
    is_wanted = False
    for line in text.splitlines(keepends=True):
        if line[0].isalpha():
            is_wanted = line.partition(":")[0] in sections
        if is_wanted:
            selected_lines.append(line)
    return "".join(selected_lines)
