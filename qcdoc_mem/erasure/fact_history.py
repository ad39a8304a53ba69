"""Rewriting a user's history as if the erased facts had never been stored."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qcdoc_mem.erasure.fact_notes import NoteScrubber
from qcdoc_mem.erasure.targets import ErasureTargets
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.changes import Commit, FactChange, NoteChange, SummaryChange
from qcdoc_mem.models.records import Fact, summary_text


class HistoryScrubber:
    """Removes the erased facts from commits."""

    def __init__(self, targets: ErasureTargets, scrubber: Scrubber, notes: NoteScrubber) -> None:
        self._targets = targets
        self._scrubber = scrubber
        self._notes = notes

    def scrub_commits(self, commits: Iterable[Commit]) -> tuple[Commit, ...]:
        """Return what is left of the commits. One that has no change left is dropped."""
        remaining = []
        for commit in commits:
            scrubbed = replace(
                commit,
                facts=tuple(self._scrub_fact_changes(commit)),
                summaries=tuple(self._scrub_summary_changes(commit)),
                notes=tuple(self._scrub_note_changes(commit)),
            )
            if not scrubbed.is_empty:
                remaining.append(scrubbed)
        return tuple(remaining)

    def _scrub_fact_changes(self, commit: Commit) -> Iterator[FactChange]:
        for change in commit.facts:
            if self._targets.removes(commit.agent_name, change.id):
                continue
            if commit.agent_name == self._targets.agent_name and self._is_merge_into_erased_fact(change):
                continue
            if self._states_erased_fact(change.before) or self._states_erased_fact(change.after):
                continue
            before = self._scrub_version(change.before)
            after = self._scrub_version(change.after)
            # An edit that only took the erased words out of a quote has no effect left.
            if before and after and replace(after, revision=before.revision) == before:
                continue
            yield replace(change, before=before, after=after)

    def _scrub_summary_changes(self, commit: Commit) -> Iterator[SummaryChange]:
        for change in commit.summaries:
            before = self._scrubber.scrub_summary(change.before)
            after = self._scrubber.scrub_summary(change.after)
            if summary_text(before) != summary_text(after):
                yield SummaryChange(change.section, before, after)

    def _scrub_note_changes(self, commit: Commit) -> Iterator[NoteChange]:
        for change in commit.notes:
            if scrubbed := self._notes.scrub_change(change):
                yield scrubbed

    def _scrub_version(self, fact: Fact | None) -> Fact | None:
        return self._scrubber.scrub_fact(fact) if fact else None

    def _is_merge_into_erased_fact(self, change: FactChange) -> bool:
        return change.id in self._targets.restored and change.action == "merge" and not change.after

    def _states_erased_fact(self, version: Fact | None) -> bool:
        """Tell whether a past version of another fact says the same as an erased one.

        A text that a stored fact still has does not count, because only a person may decide to erase that.
        """
        if version is None or version.content in self._targets.remaining_texts:
            return False
        return self._scrubber.states_facts(version.content)
