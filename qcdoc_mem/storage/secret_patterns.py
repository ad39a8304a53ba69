"""Reading a team's own patterns for the secret scanner. Both stores read this file from the data directory."""

from pathlib import Path

from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.text.words import clean_text

SECRET_PATTERNS_FILE = "guard-block.txt"


def read_secret_patterns(data_dir: Path) -> list[str]:
    """Return the lines of the patterns file, including empty ones. A missing file reads as an empty one."""
    text = decode_text(disk.read(data_dir / SECRET_PATTERNS_FILE) or b"")
    return [clean_text(line) for line in text.split("\n")]
