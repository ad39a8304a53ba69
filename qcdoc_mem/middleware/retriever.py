"""A LangChain retriever over one user's memory."""

import asyncio
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig

from qcdoc_mem.middleware.client import MemoryClient, NoUserError
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.service import MemoryService, arguments


def memory_retriever(
    memory: MemoryService | None = None, *, user_id: UserId = None, agent_name: str | None = None, limit: int = 10
) -> BaseRetriever:
    """Build a retriever that searches the memory of the current run's user.

    Args:
        memory: What `open_memory` returned. The default is the process-wide memory for the current configuration.
        user_id: An id, or a function that finds one in the runtime. The default is as for `MemoryMiddleware`.
        agent_name: Which agent's facts to search.
        limit: The most documents to return for a query.

    Returns:
        A retriever with one document for each search result, the best first. The result's other keys are the
        document's metadata. A call to the retriever raises QcdocMemError if the search fails. It returns no documents
        for a blank query, or for a run with no user (which is an error under `strict_user_scope`).

    Raises:
        QcdocMemError: An argument or a setting is wrong.
    """
    limit = arguments.parse_int(limit, "limit", 1)
    return MemoryRetriever(client=MemoryClient(memory, user_id, agent_name, actor="retriever"), limit=limit)


class MemoryRetriever(BaseRetriever):
    """The retriever that `memory_retriever` builds.

    The config names the user, but LangChain does not pass it to a retriever's own methods. So `invoke` and `ainvoke`
    pass it on as `caller_config`.
    """

    client: MemoryClient
    limit: int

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
        for hit in self.client.memory.search_for_retriever(run, query, self.limit):
            metadata = dict(hit)
            del metadata["content"]
            documents.append(Document(hit["content"], id=hit["id"], metadata=metadata))
        return documents
