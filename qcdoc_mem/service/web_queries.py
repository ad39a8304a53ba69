"""The reads that the web page needs in addition to the methods of `MemoryService`. Nothing here is public."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.engine import Engine
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.lineage import fact_versions
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.records import Fact, public_agent_name
from qcdoc_mem.presenting import to_commit_result, to_fact_result
from qcdoc_mem.results import CommitResult, FactResult, Receipt, SearchHit
from qcdoc_mem.retrieval.context import ContextPreview
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.service.facts import MAX_QUERY_CHARS

_BEGINNING_OF_TIME = datetime.min.replace(tzinfo=UTC)


class WebQueries(ServiceBase):
    """Reads for the web page, which needs the built-in engine. Only the search and the preview are audited."""

    @property
    def read_only(self) -> bool:
        """Whether every write is refused."""
        return self._web_engine().read_only

    def users(self, limit: int) -> list[str]:
        """Return at most `limit` of the users."""
        return call_backend(self._web_engine().store.users, limit)

    def agents(self, user_id: str) -> list[str]:
        """Return the names of the user's agents, without the default agent."""
        names = call_backend(self._web_engine().store.agents, self._caller(user_id, None).user_id)
        return [name for name in names if public_agent_name(name)]

    def categories(self, user_id: str, agent_name: str | None) -> list[str]:
        """Return the categories that the agent's facts may have."""
        return list(self._web_engine().categories(self._caller(user_id, agent_name).agent_name))

    def note_counts_by_project(self, user_id: str) -> dict[str, int]:
        """Return how many notes each project has. The project with the newest note comes first."""
        notes = self._web_engine().parts.notes
        caller = self._caller(user_id, None)
        listing = call_backend(notes.list_notes, caller, project=None, kind=None, note_id=None, limit=0, max_chars=None)
        return listing["projects"]

    def fact_text(self, fact_id: str, user_id: str, agent_name: str | None) -> str | None:
        """Return a fact's current text, or None if there is no such fact."""
        snapshot = call_backend(self._web_engine().store.load, self._caller(user_id, agent_name).scope)
        fact = snapshot.find_fact(fact_id)
        return self._redact(fact.content) if fact else None

    def find_commits(
        self, commit_ids: Collection[str], since: datetime | None, user_id: str
    ) -> tuple[dict[str, CommitResult], set[str]]:
        """Return some commits by id, and the ids of the commits that are undone. None before `since` is looked at."""
        store = self._web_engine().store
        user_id = self._caller(user_id, None).user_id

        def read_history() -> tuple[dict[str, CommitResult], set[str]]:
            commits: dict[str, CommitResult] = {}
            undone_ids: set[str] = set()
            for commit in store.history(user_id, since):  # The newest comes first.
                if commit.id not in undone_ids:  # An undo that was itself undone has no effect.
                    undone_ids.update(commit.undoes)
                if commit.id in commit_ids:
                    commits[commit.id] = redact_result(to_commit_result(commit), self._redact)
                if len(commits) == len(commit_ids):
                    break
            return commits, undone_ids

        return call_backend(read_history)

    def count_queued(self, user_id: str) -> int:
        """Count the user's queued batches."""
        return len(call_backend(self._web_engine().store.inbox, self._caller(user_id, None).user_id))

    def receipts(self, user_id: str, agent_name: str | None) -> list[Receipt]:
        """Return the stored receipts of one agent, with the newest first."""
        engine = self._web_engine()
        caller = self._caller(user_id, agent_name)
        call_backend(engine.erase_due, caller.user_id)
        receipts = call_backend(engine.store.receipts, caller.user_id, _BEGINNING_OF_TIME)
        return [receipt for receipt in reversed(receipts) if receipt["agent_name"] == caller.agent_name]

    def last_known_texts(self, fact_ids: Collection[str], user_id: str, agent_name: str | None) -> dict[str, str]:
        """Return the last text of some past or deleted facts, by id. One that is not even in history is left out."""
        store = self._web_engine().store
        scope = self._caller(user_id, agent_name).scope
        if not fact_ids:
            return {}

        def read_texts() -> dict[str, str]:
            snapshot = store.load(scope)
            texts: dict[str, str] = {}
            for fact_id in fact_ids:
                if stored := snapshot.find_fact(fact_id):
                    texts[fact_id] = stored.content
            commits = (commit for commit in store.history(scope.user_id) if commit.agent_name == scope.agent_name)
            for fact in fact_versions(commits):  # The newest comes first.
                if len(texts) == len(fact_ids):
                    break
                if fact.id in fact_ids:
                    texts.setdefault(fact.id, fact.content)
            return texts

        return redact_result(call_backend(read_texts), self._redact)

    def present_facts(self, facts: Sequence[Fact]) -> list[FactResult]:
        """Return stored facts as callers see them, such as a page of the facts that a preview leaves out."""
        return redact_result([to_fact_result(fact) for fact in facts], self._redact)

    def redact_receipt(self, receipt: Receipt) -> Receipt:
        """Return a stored receipt without its secrets, which an older secret scanner may have missed."""
        return redact_result(receipt, self._redact)

    def search_facts(self, query: str, limit: int, user_id: str, agent_name: str | None) -> list[SearchHit]:
        """Search the current facts, past facts and answers, without counting the matches as used."""
        query = arguments.parse_text(query, "query", MAX_QUERY_CHARS)
        options = SearchOptions(kinds=frozenset({"fact", "answer"}), include_past=True, is_use=False)
        result = call_backend(self._manager.search, self._caller(user_id, agent_name), query, limit, options)
        return result["results"]

    def preview_context(
        self, query: str, max_tokens: int | None, project: str | None, user_id: str, agent_name: str | None
    ) -> ContextPreview:
        """Return the text that `context` would return, together with what it leaves out."""
        parts = self._web_engine().parts
        caller = self._caller(user_id, agent_name)
        query_text = arguments.parse_text(query, "query", MAX_QUERY_CHARS) if query.strip() else None
        project = arguments.parse_optional_project(project)
        read = partial(parts.context_builder.build_preview, caller.scope, query_text, max_tokens, project)
        return call_backend(parts.audit.run_and_record, caller, "context", query_text, read, _has_text, project)

    def _web_engine(self) -> Engine:
        return self._engine("the web page")

    def _redact(self, text: str) -> str:
        return self._web_engine().parts.repository.redact(text)


def _has_text(preview: ContextPreview) -> bool:
    return bool(preview.result["context"])
