"""Erasing a note from everything that is stored about a user."""

from collections.abc import Iterable
from dataclasses import replace

from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.erased_hashes import make_erased_hash
from qcdoc_mem.models.records import NOTES_AGENT, Note
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.text.terms import Analyzer


def apply_note_erasure(user_data: UserData, note_id: str, analyzer: Analyzer, salt: str) -> UserData | None:
    """Return a user's data without any version of a note, and without any query that has one of the note's words.

    `note_id` may also be the id of a review item that contains a note. The result is None if there is no such note.
    """
    notes_data = user_data.agent(NOTES_AGENT)
    versions = _find_versions_in_history(user_data.commits, note_id)
    notes = dict(notes_data.notes)
    if note_id in notes:
        versions.append(notes.pop(note_id))
    pending_items = {}
    for review_id, item in notes_data.pending_items.items():
        if item.note and note_id in (review_id, item.note.id):
            versions.append(item.note)
        else:
            pending_items[review_id] = item
    if not versions:
        return None

    return replace(
        user_data.with_agent(NOTES_AGENT, replace(notes_data, notes=notes, pending_items=pending_items)),
        commits=_remove_from_history(user_data.commits, note_id),
        audit_records=_remove_related_queries(user_data.audit_records, versions, analyzer),
        erased_hashes=user_data.erased_hashes | {make_erased_hash("id", note_id, salt)},
    )


def _find_versions_in_history(commits: Iterable[Commit], note_id: str) -> list[Note]:
    versions = []
    for commit in commits:
        for change in commit.notes:
            if change.id == note_id:
                versions += [note for note in (change.before, change.after) if note]
    return versions


def _remove_from_history(commits: Iterable[Commit], note_id: str) -> tuple[Commit, ...]:
    remaining = []
    for commit in commits:
        scrubbed = replace(commit, notes=tuple(change for change in commit.notes if change.id != note_id))
        if not scrubbed.is_empty:
            remaining.append(scrubbed)
    return tuple(remaining)


def _remove_related_queries(
    records: Iterable[AuditRecord], versions: Iterable[Note], analyzer: Analyzer
) -> tuple[AuditRecord, ...]:
    terms: set[str] = set()
    for note in versions:
        terms.update(analyzer.content_terms(f"{note.title}\n{note.content}"))
    scrubbed = []
    for record in records:
        if terms.isdisjoint(analyzer.index_terms(record.query or "")):
            scrubbed.append(record)
        else:
            scrubbed.append(replace(record, query=None))
    return tuple(scrubbed)
