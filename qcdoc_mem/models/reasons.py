"""The reasons for which a gate can reject a decision. `docs/gates.md` lists them too."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a decision was not applied. Receipts carry the value."""

    MALFORMED = "malformed"
    MISSING_LABEL = "missing_label"
    NOT_ABOUT_USER = "not_about_user"
    NOT_DURABLE = "not_durable"
    PERMISSION = "permission"
    LOW_CONFIDENCE = "low_confidence"
    TOO_LONG = "too_long"
    SECRET = "secret"
    QUOTE_NOT_FOUND = "quote_not_found"
    UNSUPPORTED = "unsupported"
    REVERSED = "reversed"
    FOREIGN_DETAIL = "foreign_detail"
    NOT_CONTRADICTED = "not_contradicted"
    NOT_RESTATED = "not_restated"
    DUPLICATE = "duplicate"
    UNKNOWN_FACT = "unknown_fact"
    CHANGED_MEANWHILE = "changed_meanwhile"
    OLDER_THAN_STORED = "older_than_stored"
    REPLACEMENT_FAILED = "replacement_failed"
    CONFLICT = "conflict"
    TOO_MANY = "too_many"
    NOT_DUE = "not_due"
    NOT_MERGEABLE = "not_mergeable"
    LOSSY_MERGE = "lossy_merge"
    CAPACITY = "capacity"
    BROKEN_FILE = "broken_file"
    AWAITING_REVIEW = "awaiting_review"
    ERASED = "erased"


# What the command line and the web page say for each reason.
EXPLANATIONS = {
    Reason.MALFORMED: "a field is missing or has the wrong type",
    Reason.MISSING_LABEL: "it lacks a scope, durability or authority label",
    Reason.NOT_ABOUT_USER: "it is about a project or one thread, not the user",
    Reason.NOT_DURABLE: "it is temporary",
    Reason.PERMISSION: "a permission to act is never memory",
    Reason.LOW_CONFIDENCE: "its confidence is not a number between the threshold and 1",
    Reason.TOO_LONG: "its text is over the length limit",
    Reason.SECRET: "it contains a secret",
    Reason.QUOTE_NOT_FOUND: "its quote is in none of the user's messages",
    Reason.UNSUPPORTED: "the quoted message does not say this",
    Reason.REVERSED: "the user said the opposite",
    Reason.FOREIGN_DETAIL: "it has a name or number that the user did not give",
    Reason.NOT_CONTRADICTED: "the quote does not end or contradict the stored fact",
    Reason.NOT_RESTATED: "the quote does not restate or confirm the stored fact",
    Reason.DUPLICATE: "it is already stored",
    Reason.UNKNOWN_FACT: "no stored fact has this id",
    Reason.CHANGED_MEANWHILE: "the record changed after the extractor saw it",
    Reason.OLDER_THAN_STORED: "the conversation is older than the record",
    Reason.REPLACEMENT_FAILED: "its replacement was rejected, so the old fact stays",
    Reason.CONFLICT: "another decision in the proposal already covers this record",
    Reason.TOO_MANY: "one proposal may not do this many",
    Reason.NOT_DUE: "the fact is not due to be checked",
    Reason.NOT_MERGEABLE: "these facts are not open to merging",
    Reason.LOSSY_MERGE: "the merged text drops or adds something",
    Reason.CAPACITY: "memory is full of facts that rank higher",
    Reason.BROKEN_FILE: "the file that contains the summaries is broken; status names it",
    Reason.AWAITING_REVIEW: "it waits for a person's approval",
    Reason.ERASED: "its quote was erased",
}
