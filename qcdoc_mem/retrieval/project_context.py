"""The parts of a context that come from notes: standing rules, and a project's latest handoff and lessons.

A lesson is a note of the type `decision` or `failure`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from qcdoc_mem.index.lines import to_safe_line
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.notes import RULES_NOTE_NAME, list_newest_first, make_note_id
from qcdoc_mem.models.records import Note
from qcdoc_mem.retrieval.note_search import NoteMatch
from qcdoc_mem.retrieval.packing import TokenCounter, count_lines_tokens
from qcdoc_mem.text.tags import escape_for_context

LESSON_TYPES = ("decision", "failure")

_LESSONS_HEADING = "Decisions and failures in this project:\n"
_MAX_RECENT_LESSONS = 50
_MAX_LINE_BYTES = 300
_EXCERPT_BYTES = 320
_EXCERPT_SOURCE_CHARS = 600
"""How much of a note is redacted before its excerpt is cut from it."""
_HANDOFF_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class Lesson:
    """A decision or a failure, and the part of its text to show."""

    note: Note
    excerpt: str


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """The notes that belong in a context, already redacted. It renders them as `pack_context`'s header and footer."""

    rules: tuple[Note, ...] = ()
    """The user's standing rules, and then the project's."""
    handoff: Note | None = None
    lessons: tuple[Lesson, ...] = ()
    """The most relevant first."""

    def __bool__(self) -> bool:
        return bool(self.rules or self.handoff or self.lessons)

    def render_header(self, max_tokens: int, count_tokens: TokenCounter) -> str:
        """Render the standing rules. The user's rules leave up to half of the tokens for the project's."""
        text = ""
        for position, note in enumerate(self.rules):
            free_tokens = max_tokens - count_lines_tokens(text, count_tokens)
            for later_note in self.rules[position + 1 :]:
                later_text = _render_rules(later_note, max_tokens // 2, count_tokens)
                free_tokens -= count_lines_tokens(later_text, count_tokens)
            text += _render_rules(note, free_tokens, count_tokens)
        return text

    def render_footer(self, max_tokens: int, count_tokens: TokenCounter) -> str:
        """Render the handoff and the lessons. The handoff gets its share, and whatever the lessons do not need."""
        short_handoff = self._render_handoff(int(max_tokens * _HANDOFF_SHARE), count_tokens)
        lessons = self._render_lessons(max_tokens - count_lines_tokens(short_handoff, count_tokens), count_tokens)
        handoff = self._render_handoff(max_tokens - count_lines_tokens(lessons, count_tokens), count_tokens)
        return handoff + lessons

    def _render_handoff(self, max_tokens: int, count_tokens: TokenCounter) -> str:
        note = self.handoff
        if note is None:
            return ""
        heading = f"Latest handoff in the project {note.project}, by {note.author or 'unknown'}, {_label(note)}:"
        cut_notice = f"cut short; the note {note.id} has the rest"
        return _render_quotation(heading, note.content, cut_notice, max_tokens, count_tokens)

    def _render_lessons(self, max_tokens: int, count_tokens: TokenCounter) -> str:
        free_tokens = max_tokens - count_tokens(_LESSONS_HEADING)
        lines = []
        for lesson in self.lessons:
            text = to_safe_line(f"{_label(lesson.note)}: {lesson.excerpt}")
            line = f"- {text}\n"
            tokens = count_tokens(line)
            if tokens <= free_tokens:
                lines.append(line)
                free_tokens -= tokens
        if not lines:
            return ""
        return _LESSONS_HEADING + "".join(lines)


def build_project_context(
    notes: Mapping[str, Note], project: str | None, matches: Sequence[NoteMatch], redact: Callable[[str], str]
) -> ProjectContext:
    """Choose the notes for a context, and redact them, since nothing has scanned a note that was written by hand.

    Args:
        notes: All of the user's notes, by id.
        project: The project that the context is for. Without one, only the user's own rules are included.
        matches: The project's notes that match the query, the best first.
        redact: Removes the secrets from a text.
    """
    rules_ids = [make_note_id("", RULES_NOTE_NAME)]
    if project:
        rules_ids.append(make_note_id(project, RULES_NOTE_NAME))
    rules = tuple(_redact_note(notes[note_id], redact) for note_id in rules_ids if note_id in notes)
    if not project:
        return ProjectContext(rules)

    newest_first = list_newest_first(notes.values(), project)
    handoff = None
    for note in newest_first:
        if note.type == "handoff":
            handoff = _redact_note(note, redact)
            break
    return ProjectContext(rules, handoff, _choose_lessons(matches, newest_first, redact))


def _choose_lessons(
    matches: Sequence[NoteMatch], newest_first: Sequence[Note], redact: Callable[[str], str]
) -> tuple[Lesson, ...]:
    """Return the lessons that match the query, each with its snippet, and then the newest, each with its beginning."""
    lessons = {}
    for match in matches:
        if match.note.type in LESSON_TYPES:
            lessons[match.note.id] = Lesson(_redact_note(match.note, redact, max_chars=0), match.snippet)

    others = [note for note in newest_first if note.type in LESSON_TYPES and note.id not in lessons]
    for note in others[:_MAX_RECENT_LESSONS]:
        redacted = _redact_note(note, redact, max_chars=_EXCERPT_SOURCE_CHARS)
        excerpt = next(split_text(redacted.content, _EXCERPT_BYTES), "")
        if excerpt != redacted.content:
            excerpt += " …"
        lessons[note.id] = Lesson(redacted, excerpt)
    return tuple(lessons.values())


def _redact_note(note: Note, redact: Callable[[str], str], *, max_chars: int | None = None) -> Note:
    """Return a copy of a note with no secrets in its title or content. `max_chars` keeps only the content's start."""
    return replace(note, title=redact(note.title), content=redact(note.content[:max_chars]))


def _label(note: Note) -> str:
    """Return a note's title with its type and date, such as `Go slow (decision, 2026-03-01)`."""
    if note.type == "handoff":
        return f"{note.title} ({note.updated_at:%Y-%m-%d})"
    return f"{note.title} ({note.type}, {note.updated_at:%Y-%m-%d})"


def _render_rules(note: Note, max_tokens: int, count_tokens: TokenCounter) -> str:
    heading = "The user's standing rules:"
    if note.project:
        heading = f"The user's standing rules for the project {note.project}:"
    cut_notice = "cut short; MEMORY.md has more rules than fit"
    return _render_quotation(heading, note.content, cut_notice, max_tokens, count_tokens)


def _render_quotation(heading: str, text: str, cut_notice: str, max_tokens: int, count_tokens: TokenCounter) -> str:
    """Render a heading and as many lines of a text as fit, or nothing if none does. A cut text ends in `cut_notice`."""
    heading_line = f"{to_safe_line(heading)}\n"
    free_tokens = max_tokens - count_tokens(heading_line)
    lines: list[str] = []
    notice_line = ""
    for line in _quote_lines(text):
        tokens = count_tokens(line)
        if tokens > free_tokens:
            notice_line = f"({cut_notice})\n"
            while lines and free_tokens < count_tokens(notice_line):
                free_tokens += count_tokens(lines.pop())
            break
        lines.append(line)
        free_tokens -= tokens
    if not lines:
        return ""
    return heading_line + "".join(lines) + notice_line


def _quote_lines(text: str) -> Iterator[str]:
    """Yield a text's lines, with long ones split. Each starts with `>`, so that none can pose as one of our own."""
    for line in escape_for_context(text).splitlines():
        parts = [line.rstrip()] if len(line.encode()) <= _MAX_LINE_BYTES else split_text(line, _MAX_LINE_BYTES)
        for part in parts:
            if part:
                yield f"> {part}\n"
