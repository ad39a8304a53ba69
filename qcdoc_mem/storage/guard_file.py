"""The one file that every store reads from the data directory."""

from pathlib import Path

from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.text.words import clean

GUARD_FILE = "guard-block.txt"


def read_guard_file(folder: Path) -> list[str]:
    """Return the lines of the team's own patterns for the secret guard."""
    text = decode_text(disk.read(folder / GUARD_FILE) or b"")
    return [clean(line) for line in text.split("\n")]
