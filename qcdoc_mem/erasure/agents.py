"""What an erased agent leaves in summaries that its user's agents once shared.

Those are now the default agent's, and their earlier versions may be in any agent's history.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.models.changes import Commit, SummaryChange
from qcdoc_mem.models.records import Fact, Summary


class SharedSummaryCleaner:
    """Takes out every sentence that states one of the agent's facts, past or present."""

    def __init__(
        self, facts: Iterable[Fact], commits: Iterable[Commit], without: Callable[[str, Sequence[str]], str]
    ) -> None:
        self._texts, self._without = sorted({fact.content for fact in (*facts, *fact_versions(commits))}), without

    def clean_summary(self, summary: Summary | None) -> Summary | None:
        """Return what is left of a summary, if anything is."""
        text = summary and self._without(summary.text, self._texts)
        return replace(summary, text=text) if summary and text else None

    def clean_commit(self, commit: Commit) -> Commit:
        """Return what is left of another agent's commit."""
        changes = (
            SummaryChange(c.section, self.clean_summary(c.before), self.clean_summary(c.after))
            for c in commit.summaries
        )
        return replace(commit, summaries=tuple(changes))
