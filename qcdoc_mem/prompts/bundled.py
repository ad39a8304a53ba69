"""The prompts and pattern files that ship with the package."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]


@cache
def prompts_folder() -> Path:
    """Return `prompts/`: inside the package in a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "_prompts"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "prompts"


def load_patterns(kind: str, sections: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    """Read `prompts/patterns/<kind>/<language>.yaml` for each language there is.

    Every scalar is read as a string, since YAML would turn the words `no` and `on` into booleans. If `sections`
    are named, only those are parsed, which is quicker.
    """
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    files = sorted((prompts_folder() / "patterns" / kind).glob("*.yaml"))
    return {file.stem: yaml.load(_only(file.read_text("utf-8"), sections), loader) or {} for file in files}


def _only(text: str, sections: Collection[str]) -> str:
    """In the bundled files, a line that starts with a letter starts a section."""
    if not sections:
        return text
    kept = []
    is_wanted = False
    for line in text.splitlines(keepends=True):
        if line[0].isalpha():
            is_wanted = line.partition(":")[0] in sections
        if is_wanted:
            kept.append(line)
    return "".join(kept)
