"""Removing erased facts from notes, from their earlier versions, and from the names of their files."""

from dataclasses import dataclass, replace
from functools import cached_property

from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.history.lineage import note_versions
from qcdoc_mem.models.changes import NoteChange
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.notes import candidate_file_names, is_reserved_note, is_rules_note, make_note_id
from qcdoc_mem.models.records import NOTES_AGENT, Note
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import remove_sentences


@dataclass(frozen=True, slots=True)
class _NewName:
    """A renamed note's id and file name."""

    id: str
    name: str


class NoteScrubber:
    """Removes the erased facts from a user's notes.

    A note whose file name reveals a fact is renamed. Its id comes from that name, so every version of it gets a new id.
    """

    def __init__(self, user_data: UserData, scrubber: Scrubber, analyzer: Analyzer) -> None:
        self._user_data = user_data
        self._stored_notes = user_data.agent(NOTES_AGENT).notes
        self._scrubber = scrubber
        self._analyzer = analyzer

    @property
    def renamed_ids(self) -> list[str]:
        """The old ids of the notes that are renamed."""
        return list(self._new_names)

    def scrub(self, note: Note) -> Note:
        """Return a note without the facts, and with its new name if it gets one."""
        scrubbed = self._scrubber.scrub_note(note)
        new_name = self._new_names.get(note.id)
        if new_name is None:
            return scrubbed
        return replace(scrubbed, id=new_name.id, name=new_name.name)

    def scrub_change(self, change: NoteChange) -> NoteChange | None:
        """Return what is left of a change in history, or None if nothing is."""
        if change.id in self._dropped_ids:
            return None
        before = self._scrub_past_version(change.before)
        after = self._scrub_past_version(change.after)
        if not (before or after):
            return None
        return replace(change, id=self._new_id(change.id), before=before, after=after)

    def find_shortened_ids(self) -> list[str]:
        """Return the new ids of the stored notes that lose some words."""
        shortened_ids = []
        for note_id, note in self._stored_notes.items():
            if self.scrub(note) != note:
                shortened_ids.append(self._new_id(note_id))
        return sorted(shortened_ids)

    def _new_id(self, old_id: str) -> str:
        new_name = self._new_names.get(old_id)
        return new_name.id if new_name else old_id

    def _scrub_past_version(self, note: Note | None) -> Note | None:
        """Scrub a version in history. A standing rule stays there if it is still in force, but not otherwise."""
        if note is None:
            return None
        if not is_rules_note(note):
            return self.scrub(note)
        stored = self._stored_notes.get(note.id)
        current_rules = stored.content if stored else ""

        def should_remove(sentence: str) -> bool:
            return sentence not in current_rules and self._scrubber.only_states_facts(sentence)

        content = remove_sentences(note.content, should_remove)
        return replace(note, content=content) if content else None

    @cached_property
    def _dropped_ids(self) -> set[str]:
        """The deleted notes whose title states a fact. It is in their file name too, so they leave history whole."""
        dropped_ids = set()
        for note in note_versions(self._user_data.commits):
            if note.id in self._stored_notes:
                continue
            if self._scrubber.only_states_facts(note.title) and self._scrubber.title_reveals_facts(note.title):
                dropped_ids.add(note.id)
        return dropped_ids

    @cached_property
    def _new_names(self) -> dict[str, _NewName]:
        """By old id, the new name of each note whose file name reveals a fact in any of its versions."""
        versions = self._list_versions()
        revealing_ids = set()
        for note in versions:
            if not is_reserved_note(note) and self._scrubber.file_name_reveals_facts(note):
                revealing_ids.add(note.id)

        latest_versions = {note.id: note for note in reversed(versions)}
        used_ids = set(latest_versions)
        erasure_filter = ErasureFilter(self._user_data.erased_hashes, self._analyzer)
        new_names = {}
        for old_id in sorted(revealing_ids):
            note = latest_versions[old_id]
            for name in candidate_file_names(self._scrubber.scrub_note(note).title, note.created_at):
                new_id = make_note_id(note.project, name)
                if new_id not in used_ids and not erasure_filter.is_erased_id(new_id):
                    used_ids.add(new_id)
                    new_names[old_id] = _NewName(new_id, name)
                    break
        return new_names

    def _list_versions(self) -> list[Note]:
        """Return every version of the user's notes: the stored ones, those that wait for review, and then history's."""
        pending_items = self._user_data.agent(NOTES_AGENT).pending_items.values()
        pending_notes = [item.note for item in pending_items if item.note]
        return [*self._stored_notes.values(), *pending_notes, *note_versions(self._user_data.commits)]
