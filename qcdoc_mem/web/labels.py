"""The English labels for the names that appear in results. Templates translate them like any other phrase."""

from qcdoc_mem.models.records import ANSWER_CATEGORY, CATEGORIES, NOTE_TYPES

PAGES = {name: name.title() for name in ("memory", "activity", "review", "context", "notes", "audit", "status")}
KINDS = {name: name.title() for name in (*CATEGORIES, ANSWER_CATEGORY, *NOTE_TYPES)} | {"context": "Background"}
"""The categories of facts, and the types of notes."""
LISTS = {"current": "Facts", "past": "Past facts", "answers": "What the assistant said"}
"""The lists of the Memory page."""
SECTIONS = {
    "workContext": "Work",
    "personalContext": "Personal",
    "topOfMind": "Top of mind",
    "recentMonths": "Recent months",
    "earlierContext": "Earlier",
    "longTermBackground": "Long-term background",
}
SOURCES = {
    "conversation": "From a conversation",
    "manual": "Saved directly",
    "consolidation": "Merged",
    "handwritten": "Written in a file",
    "import": "Imported",
}
STATUSES = {"stored": "Stored", "nothing": "Nothing stored", "failed": "Failed", "waiting": "Waiting"}
ACTIONS = {
    "add": "Added",
    "edit": "Edited",
    "reinforce": "Confirmed",
    "readjudicate": "Checked",
    "delete": "Deleted",
    "remove": "Removed",
    "end": "Ended",
    "dispute": "Disputed",
    "refine": "Refined",
    "forget": "Forgotten",
    "replace": "Replaced",
    "expire": "Expired",
    "merge": "Merged",
    "evict": "Evicted",
    "restore": "Restored",
    "withdraw": "Withdrawn",
}
EXTRACTORS = {"model": "A model", "rules": "The built-in rules", "host": "The client's model", "none": "None"}
OUTCOMES = {"ok": "Found", "empty": "Empty", "error": "Error", "refused": "Refused"}
REVIEW_KINDS = {
    "fact": "New fact",
    "answer": "What the assistant said",
    "edit": "Edit of a fact",
    "dispute": "Disputed",
    "summary": "Summary",
    "note": "Note",
}
