"""Erasing a note from everything that is kept about a user."""

from dataclasses import replace

from qcdoc_mem.models.erased_hashes import make_erased_hash
from qcdoc_mem.models.records import NOTES_AGENT
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.text.terms import Analyzer


def without_note(dossier: UserData, note_id: str, analyzer: Analyzer, salt: str) -> UserData | None:
    """Return the dossier with no version of a note, nor any query that has a word of one; None if it has none."""
    share = dossier.agents.get(NOTES_AGENT, AgentData())
    held = {key: item for key, item in share.pending_items.items() if item.note and note_id in (key, item.note.id)}
    changes = (change for commit in dossier.commits for change in commit.notes if change.id == note_id)
    known = [share.notes.get(note_id), *(item.note for item in held.values())]
    known += (note for change in changes for note in (change.before, change.after))
    if not any(known):
        return None
    terms = {term for note in known if note for term in analyzer.content_terms(f"{note.title}\n{note.content}")}
    left = replace(
        share,
        notes={key: note for key, note in share.notes.items() if key != note_id},
        pending_items={key: item for key, item in share.pending_items.items() if key not in held},
    )
    commits = (replace(each, notes=tuple(c for c in each.notes if c.id != note_id)) for each in dossier.commits)
    return replace(
        dossier,
        agents={**dossier.agents, NOTES_AGENT: left},
        commits=tuple(each for each in commits if each.facts or each.summaries or each.notes),
        audit_records=tuple(
            read if terms.isdisjoint(analyzer.index_terms(read.query or "")) else replace(read, query=None)
            for read in dossier.audit_records
        ),
        erased_hashes=dossier.erased_hashes | {make_erased_hash("id", note_id, salt)},
    )
