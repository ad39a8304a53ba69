"""The parts of a context that come from the notebook: standing rules, and where a project's work stands."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from qcdoc_mem.index.packing import inert
from qcdoc_mem.models import notes
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Note
from qcdoc_mem.text.words import one_line

_LINE_BYTES, _GIST_BYTES, _GIST_CHARS = 300, 320, 600
_HANDOFF_SHARE = 0.6
LESSONS, _MOST_LESSONS = ("decision", "failure"), 50
_Count = Callable[[str], int]


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """Each part renders itself within some tokens. As in `pack`, its lines' counts add up."""

    rules: tuple[Note, ...] = ()
    handoff: Note | None = None
    lessons: tuple[tuple[Note, str], ...] = ()
    """Decisions and failures, the most relevant first, each with the words to show."""

    def __bool__(self) -> bool:
        return bool(self.rules or self.handoff or self.lessons)

    def lead(self, room: int, count: _Count) -> str:
        """Render the rules. Neither file can crowd the other out."""
        text = ""
        for at, note in enumerate(self.rules):
            later = sum(_cost(_rules_text(other, room // 2, count), count) for other in self.rules[at + 1 :])
            text += _rules_text(note, room - later - _cost(text, count), count)
        return text

    def tail(self, room: int, count: _Count) -> str:
        """Render the handoff and the lessons."""
        handoff = self._handoff_text(int(room * _HANDOFF_SHARE), count)
        heading, lines = "Decisions and failures in this project:\n", []
        left = room - _cost(handoff, count) - count(heading)
        for note, words in self.lessons:
            line = f"- {inert(one_line(f'{_label(note)}: {words}'))}\n"
            if count(line) <= left:
                lines.append(line)
                left -= count(line)
        lessons = heading + "".join(lines) if lines else ""
        return self._handoff_text(room - _cost(lessons, count), count) + lessons

    def _handoff_text(self, room: int, count: _Count) -> str:
        if (note := self.handoff) is None:
            return ""
        heading = f"Latest handoff in the project {note.project}, by {note.author or 'unknown'}, {_label(note)}:"
        return _quoted(heading, note.content, f"cut short; the note {note.id} has the rest", room, count)


def build_project_context(
    stored: Mapping[str, Note], project: str | None, found: Sequence[tuple[Note, str]], redact: Callable[[str], str]
) -> ProjectContext:
    """Gather what a context says of the user's rules, and of one project. `found` are its notes that match a query.

    A note that was written by hand has passed no guard, so it is redacted here.
    """

    def safe(note: Note, text: str) -> Note:
        return replace(note, title=redact(note.title), content=redact(text))

    ids = (notes.make_note_id(each, notes.RULES_NOTE_NAME) for each in ("", *([project] if project else [])))
    rules = tuple(safe(stored[key], stored[key].content) for key in ids if key in stored)
    if not project:
        return ProjectContext(rules)
    recent = notes.list_newest_first(stored.values(), project)
    lessons = {note.id: (safe(note, ""), words) for note, words in found if note.type in LESSONS}
    for note in [note for note in recent if note.type in LESSONS and note.id not in lessons][:_MOST_LESSONS]:
        start = safe(note, note.content[:_GIST_CHARS])
        gist = next(split_text(start.content, _GIST_BYTES), "")
        lessons[note.id] = start, gist + " …" * (gist != start.content)
    handoff = next((safe(note, note.content) for note in recent if note.type == "handoff"), None)
    return ProjectContext(rules, handoff, tuple(lessons.values()))


def _label(note: Note) -> str:
    kind = "" if note.type == "handoff" else f"{note.type}, "
    return f"{note.title} ({kind}{note.updated_at:%Y-%m-%d})"


def _rules_text(note: Note, room: int, count: _Count) -> str:
    heading = (
        f"The user's standing rules for the project {note.project}:" if note.project else "The user's standing rules:"
    )
    return _quoted(heading, note.content, "cut short; MEMORY.md has more rules than fit", room, count)


def _quoted(heading: str, text: str, if_cut: str, room: int, count: _Count) -> str:
    """Every line is marked as quoted, so that none can pose as one of ours."""
    shown, closing = [f"{inert(one_line(heading))}\n"], f"({if_cut})\n"
    room -= count(shown[0])
    for line in _lines(text):
        if count(line) > room:
            while len(shown) > 1 and room < count(closing):
                room += count(shown.pop())
            return "".join(shown) + closing if len(shown) > 1 else ""
        shown.append(line)
        room -= count(line)
    return "".join(shown) if len(shown) > 1 else ""


def _lines(text: str) -> Iterable[str]:
    for line in inert(text).splitlines():
        parts = [line.rstrip()] if len(line.encode()) <= _LINE_BYTES else split_text(line, _LINE_BYTES)
        yield from (f"> {part}\n" for part in parts if part)


def _cost(text: str, count: _Count) -> int:
    return sum(map(count, text.splitlines(keepends=True)))
