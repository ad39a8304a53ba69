"""Reads the conversation files that are named on the command line."""

from collections.abc import Sequence

from qcdoc_mem.cli.progress import progress_counter
from qcdoc_mem.formats.chats.builder import SkipCounts
from qcdoc_mem.formats.chats.sources import read_source
from qcdoc_mem.formats.chats.spool import Spool


def read_into_spool(files: Sequence[str], spool: Spool) -> SkipCounts:
    """Add every conversation in the files to a spool, and return counts of what was skipped.

    The spool is temporary, so nothing has been stored yet if one of the files cannot be read.
    """
    skipped = SkipCounts()
    with progress_counter("Reading", "conversation") as set_count:
        for file in files:
            for thread in read_source(file, skipped):
                spool.add(thread)
                set_count(spool.conversations)
    return skipped
