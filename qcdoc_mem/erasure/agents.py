"""Removing an erased agent's facts from the summaries that its user's agents shared in older formats.

Those summaries belong to the default agent, and their earlier versions may be in any agent's history.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.models.changes import Commit, SummaryChange
from qcdoc_mem.models.records import Fact, Summary


class SharedSummaryCleaner:
    """Removes from summaries every sentence that states one of an agent's facts, past or present."""

    def __init__(
        self,
        facts: Iterable[Fact],
        commits: Iterable[Commit],
        remove_statements: Callable[[str, Sequence[str]], str],
    ) -> None:
        """Prepare to remove one agent's facts.

        Args:
            facts: The agent's stored facts.
            commits: The agent's history.
            remove_statements: Returns a text without the sentences that make one of the given statements.
        """
        self._statements = sorted({fact.content for fact in (*facts, *fact_versions(commits))})
        self._remove_statements = remove_statements

    def clean_summary(self, summary: Summary | None) -> Summary | None:
        """Return what is left of a summary, or None if nothing is."""
        if summary is None:
            return None
        text = self._remove_statements(summary.text, self._statements)
        return replace(summary, text=text) if text else None

    def clean_commit(self, commit: Commit) -> Commit:
        """Return another agent's commit with each version of its summaries cleaned."""
        changes = []
        for change in commit.summaries:
            before = self.clean_summary(change.before)
            after = self.clean_summary(change.after)
            changes.append(SummaryChange(change.section, before, after))
        return replace(commit, summaries=tuple(changes))
