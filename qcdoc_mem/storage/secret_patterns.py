"""The one file that every store reads from the data directory."""

from pathlib import Path

from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.text.words import clean_text

SECRET_PATTERNS_FILE = "guard-block.txt"


def read_secret_patterns(folder: Path) -> list[str]:
    """Return the lines of the team's own patterns for the secret guard."""
    text = decode_text(disk.read(folder / SECRET_PATTERNS_FILE) or b"")
    return [clean_text(line) for line in text.split("\n")]
