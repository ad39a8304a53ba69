"""A LangChain retriever over one user's memory."""

import asyncio
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig

from qcdoc_mem.middleware.client import MemoryClient, NoUserError
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.results import SearchHit
from qcdoc_mem.results.wording import describe_dates, describe_dispute, find_day_held
from qcdoc_mem.service import MemoryService, arguments


def memory_retriever(
    memory: MemoryService | None = None,
    *,
    user_id: UserId = None,
    agent_name: str | None = None,
    limit: int = 10,
    kinds: Sequence[str] | None = None,
    subject: str | None = None,
    include_past: bool = False,
    as_of: str | date | None = None,
) -> BaseRetriever:
    """Build a retriever that searches the memory of the current run's user.

    Args:
        memory: What `open_memory` returned. The default is the process-wide memory for the current configuration.
        user_id: An id, or a function that finds one in the runtime. The default is as for `MemoryMiddleware`.
        agent_name: Which agent's facts to search.
        limit: The most documents to return for a query.
        kinds: Finds only these kinds of record, out of `fact`, `answer`, `turn` and `note`.
        subject: Finds only facts, about this person or thing, in any letter case.
        include_past: Also finds the facts that are no longer true.
        as_of: Answers as at this time, or as at the end of this day, month or year.

    Returns:
        A retriever with one document for each search result, the best first. The result's other keys are the
        document's metadata. Its text also gives any subject, dates or dispute, and who said an answer or a turn.
        A call to the retriever raises QcdocMemError if the search fails. It returns no documents for a blank query, or
        for a run with no user (which is an error under `strict_user_scope`).

    Raises:
        QcdocMemError: An argument or a setting is wrong.
    """
    options = {
        "limit": arguments.parse_int(limit, "limit", 1),
        "kinds": arguments.parse_kinds(kinds),
        "subject": arguments.parse_subject(subject),
        "include_past": include_past,
        "as_of": arguments.parse_as_of(as_of),
    }
    return MemoryRetriever(client=MemoryClient(memory, user_id, agent_name, actor="retriever"), search_options=options)


class MemoryRetriever(BaseRetriever):
    """The retriever that `memory_retriever` builds.

    The config names the user, but LangChain does not pass it to a retriever's own methods. So `invoke` and `ainvoke`
    pass it on as `caller_config`.
    """

    client: MemoryClient
    search_options: dict[str, Any]

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:  # noqa: A002
        return super().invoke(input, config, **kwargs, caller_config=config)

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:  # noqa: A002
        return await super().ainvoke(input, config, **kwargs, caller_config=config)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return self._search(query, kwargs["caller_config"])

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._search, query, kwargs["caller_config"])

    def _search(self, query: str, config: RunnableConfig | None) -> list[Document]:
        try:
            run = self.client.current_run(config)
        except NoUserError:
            return []
        documents = []
        hits = self.client.memory.search_for_retriever(run, query, **self.search_options)
        for hit in hits:
            metadata = dict(hit)
            del metadata["content"]
            documents.append(Document(self._page_content(hit, hits), id=hit["id"], metadata=metadata))
        return documents

    def _page_content(self, hit: SearchHit, hits: Sequence[SearchHit]) -> str:
        """Return a result's text, with what is needed to read it correctly. A chain often shows a model no more."""
        text = hit["content"]
        if hit["kind"] == "answer":
            return f"The assistant said: {text}"
        if hit["kind"] == "turn":
            speaker = "the assistant" if hit.get("role") == "assistant" else hit.get("speaker") or "the user"
            day = datetime.fromisoformat(hit["created_at"]).astimezone().date()
            text = f"On {day} {speaker} said: {text}"
        as_of = self.search_options["as_of"]
        held_on = find_day_held(hit, as_of, include_past=self.search_options["include_past"])
        subject = hit.get("subject")
        remarks = [
            f"about {subject}" if subject else "",
            describe_dates(hit, hits, held_on),
            describe_dispute(hit, as_of),
        ]
        if not any(remarks):
            return text
        return f"{text} ({'; '.join(remark for remark in remarks if remark)})"
