"""Telling what a person typed from what a coding agent added to the message in their name."""

import re

from qcdoc_mem.conversations.messages import without_tagged_blocks

_CLIENT_TAGS = (
    "memory", "system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "task-notification",
    "teammate-message", "user-prompt-submit-hook", "session-start-hook", "environment_context", "user_instructions",
    "subagent_notification", "turn_aborted", "skill",
)  # fmt: skip
"""Blocks in these tags are removed from a text, and the rest of it is kept."""

_CLIENT_OPENING = re.compile(
    r"<(?:command-|local-command-|bash-(?:input|std)|system-reminder|environment_context|teammate-message|image\b)"
    r"|</image>|Caveat: The messages below|\[Request interrupted by user|# AGENTS\.md instructions"
    r"|This session is being continued from a previous conversation|Another language model started to solve"
    r"|Warning: apply_patch was requested|Stop hook feedback:"
    # Clients keep adding wrappers, and all their names have a hyphen or an underscore: <some-name>...</some-name>.
    r"|<([a-z]++[-_][\w-]++)[^<>]*+>.*</\1>\Z",
    re.DOTALL,
)
"""A text that starts like this was written by the client as a whole."""


def extract_typed_text(texts: list[str]) -> str:
    """Return the part of a user message's texts that the person typed, which may be nothing."""
    typed_texts = []
    for text in texts:
        remainder = without_tagged_blocks(text, _CLIENT_TAGS).strip()
        if remainder and not _CLIENT_OPENING.match(remainder):
            typed_texts.append(remainder)
    return "\n".join(typed_texts)
