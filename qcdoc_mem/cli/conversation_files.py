"""Reads the conversation files that are named on the command line."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from qcdoc_mem.cli.progress import progress_counter
from qcdoc_mem.formats.chats.builder import SkipCounts
from qcdoc_mem.formats.chats.sources import SourceConversation, read_source
from qcdoc_mem.formats.chats.spool import Spool


def read_into_spool(files: Sequence[str], spool: Spool, was_read: Callable[[str], bool] | None = None) -> SkipCounts:
    """Add every conversation in the files to a spool, and return counts of what was skipped.

    The spool is temporary, so nothing has been stored yet if one of the files cannot be read. `was_read` tells
    whether memory has had a thread with some id.
    """
    skipped = SkipCounts()
    with progress_counter("Reading", "conversation") as set_count:
        for file in files:
            for thread in read_source(file, skipped):
                spool.add(_with_first_id(thread, was_read) if was_read else thread)
                set_count(spool.conversations)
    return skipped


def _with_first_id(conversation: SourceConversation, was_read: Callable[[str], bool]) -> SourceConversation:
    """Return a conversation under the id that it was first read with, in case its opening has grown since."""
    if conversation.earlier_ids:
        for thread_id in (conversation.id, *conversation.earlier_ids):
            if was_read(thread_id):
                return replace(conversation, id=thread_id)
    return conversation
