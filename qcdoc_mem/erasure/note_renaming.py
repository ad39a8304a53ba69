"""New file names for the notes whose names give an erased fact away."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.notes import candidate_file_names, is_reserved_note, make_note_id
from qcdoc_mem.models.records import Note


class Renaming:
    """A note's id comes from its file's name, so a renamed note has a new id, in every version of it."""

    def __init__(self, versions: Sequence[Note], scrubber: Scrubber, was_erased: Callable[[str], bool]) -> None:
        """`versions` has every version of the user's notes, the latest first."""
        latest = {note.id: note for note in reversed(versions)}
        taken = set(latest)
        self._places: dict[str, tuple[str, str]] = {}
        for old_id in sorted(
            {note.id for note in versions if not is_reserved_note(note) and scrubber.file_name_reveals_facts(note)}
        ):
            note = latest[old_id]
            for name in candidate_file_names(scrubber.scrub_note(note).title, note.created_at):
                new_id = make_note_id(note.project, name)
                if new_id not in taken and not was_erased(new_id):
                    taken.add(new_id)
                    self._places[old_id] = (new_id, name)
                    break

    @property
    def old_ids(self) -> list[str]:
        """The ids that no note has any more."""
        return list(self._places)

    def id_of(self, old_id: str) -> str:
        """Return the id that a note has from now on."""
        return self._places[old_id][0] if old_id in self._places else old_id

    def note(self, note: Note) -> Note:
        """Return a note in its new place, if it has one."""
        if note.id not in self._places:
            return note
        new_id, name = self._places[note.id]
        return replace(note, id=new_id, name=name)
