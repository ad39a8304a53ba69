"""What the web page shows beside the results of `MemoryService`. None of it is public."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.gates.secrets.redaction import redact_record, redact_result
from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.records import Fact, public_agent_name
from qcdoc_mem.presenting import to_commit_result
from qcdoc_mem.results import CommitResult, Receipt, SearchHit
from qcdoc_mem.retrieval.context import ContextPreview
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend, read_optional_project
from qcdoc_mem.service.facts import MAX_QUERY_CHARS

_FACTS = frozenset({"fact"})
_EVER = datetime.min.replace(tzinfo=UTC)


class WebQueries(ServiceBase):
    """Only the search and the preview are audited."""

    @property
    def read_only(self) -> bool:
        """Whether every write is refused."""
        return self._engine("the web page").settings.read_only

    def users(self, limit: int) -> list[str]:
        """Return some of the users."""
        return call_backend(self._engine("the web page").store.users, limit)

    def agents(self, user_id: str) -> list[str]:
        """Return the user's named agents."""
        names = call_backend(self._engine("the web page").store.agents, self._caller(user_id, None).user_id)
        return list(filter(public_agent_name, names))

    def categories(self, user_id: str, agent_name: str | None) -> list[str]:
        """Return the categories that the agent's facts may have."""
        return list(self._engine("the web page").prompt_set(self._caller(user_id, agent_name).agent_name).categories)

    def note_counts_by_project(self, user_id: str) -> dict[str, int]:
        """Return how many notes each project has, the one that was written in last first."""
        listed = self._engine("the web page").parts.notes.list_notes
        return call_backend(listed, self._caller(user_id, None), None, None, None, 0, None)["projects"]

    def fact_text(self, fact_id: str, user_id: str, agent_name: str | None) -> str | None:
        """Return what a fact says now, if it stands."""
        fact = call_backend(self._engine("the web page").store.load, self._caller(user_id, agent_name).scope).facts.get(
            fact_id
        )
        return self._redact(fact.content) if fact else None

    def find_commits(
        self, commit_ids: Collection[str], since: datetime | None, user_id: str
    ) -> tuple[dict[str, CommitResult], set[str]]:
        """Return some commits, made no earlier than `since`, and the ids of those that stand undone."""
        store, user = self._engine("the web page").store, self._caller(user_id, None).user_id

        def find() -> tuple[dict[str, CommitResult], set[str]]:
            found, undone = dict[str, CommitResult](), set[str]()
            for commit in store.history(user, since):
                undone.update(() if commit.id in undone else commit.undoes)  # An undo may itself have been undone.
                if commit.id in commit_ids:
                    found[commit.id] = redact_result(to_commit_result(commit), self._redact)
                if len(found) == len(commit_ids):
                    break
            return found, undone

        return call_backend(find)

    def count_queued(self, user_id: str) -> int:
        """Count the user's queued batches."""
        return len(call_backend(self._engine("the web page").store.inbox, self._caller(user_id, None).user_id))

    def receipts(self, user_id: str, agent_name: str | None) -> list[Receipt]:
        """Return the receipts that are kept for one agent, the newest first."""
        engine, caller = self._engine("the web page"), self._caller(user_id, agent_name)
        call_backend(engine.erase_due, caller.user_id)
        kept = call_backend(engine.store.receipts, caller.user_id, _EVER)
        return [receipt for receipt in reversed(kept) if receipt["agent_name"] == caller.agent_name]

    def last_known_texts(self, fact_ids: Collection[str], user_id: str, agent_name: str | None) -> dict[str, str]:
        """Return what some facts said when they went, for those that history still holds."""
        store, scope = self._engine("the web page").store, self._caller(user_id, agent_name).scope

        def find() -> dict[str, str]:
            found: dict[str, str] = {}
            for fact in fact_versions(
                each for each in store.history(scope.user_id) if each.agent_name == scope.agent_name
            ):
                if fact.id in fact_ids and found.setdefault(fact.id, fact.content) and len(found) == len(fact_ids):
                    break
            return found

        return redact_result(call_backend(find), self._redact) if fact_ids else {}

    def redact_facts(self, facts: Sequence[Fact]) -> list[Fact]:
        """Return stored facts, such as a page of those that a preview leaves out, as they may be shown."""
        return [redact_record(fact, self._redact) for fact in facts]

    def redact_receipt(self, receipt: Receipt) -> Receipt:
        """Return a kept receipt as it may be shown. An older guard may have let a secret into it."""
        return redact_result(receipt, self._redact)

    def search_facts(self, query: str, limit: int, user_id: str, agent_name: str | None) -> list[SearchHit]:
        """Search, without counting what is found as used."""
        text, options = arguments.parse_text(query, "query", MAX_QUERY_CHARS), SearchOptions(kinds=_FACTS, is_use=False)
        return call_backend(self._manager.search, self._caller(user_id, agent_name), text, limit, options)["results"]

    def preview_context(
        self, query: str, max_tokens: int | None, project: str | None, user_id: str, agent_name: str | None
    ) -> ContextPreview:
        """Return what `context` would, and what it leaves out."""
        parts = self._engine("the web page").parts
        caller = self._caller(user_id, agent_name)
        text = arguments.parse_text(query, "query", MAX_QUERY_CHARS) if query.strip() else None
        project = read_optional_project(project)
        read = partial(parts.context_builder.build_preview, caller.scope, text, max_tokens, project)
        return call_backend(
            parts.audit.run_and_record, caller, "context", text, read, lambda shown: shown.result["context"], project
        )

    def _redact(self, text: str) -> str:
        return self._engine("the web page").parts.repository.redact(text)
