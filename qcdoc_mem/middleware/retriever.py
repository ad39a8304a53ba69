"""A LangChain retriever over one user's memory."""

import asyncio
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig

from qcdoc_mem.middleware.link import Link, NoUserError
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.service import MemoryService, arguments
from qcdoc_mem.service.facts import MAX_QUERY_CHARS
from qcdoc_mem.text.words import shorten


def memory_retriever(
    memory: MemoryService | None = None, *, user_id: UserId = None, agent_name: str | None = None, limit: int = 10
) -> BaseRetriever:
    """Return a retriever whose documents are the user's matching facts and turns. Its calls raise QcdocMemError."""
    return MemoryRetriever(
        limit=arguments.parse_int(limit, "limit", 1), link=Link(memory, user_id, agent_name, "retriever")
    )


class MemoryRetriever(BaseRetriever):
    """LangChain does not hand a retriever its config, which names the user, so `invoke` passes it on."""

    link: Link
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
            user_id = self.link.run(config).user_id
        except NoUserError:
            return []
        if isinstance(query, str) and not (query := shorten(query, MAX_QUERY_CHARS).strip()):
            return []
        memory = self.link.opened().unquoted
        with limit_embedder_wait():
            found = memory.search(query, limit=self.limit, user_id=user_id, agent_name=self.link.agent_name)
        return [
            Document(hit["content"], id=hit["id"], metadata={k: v for k, v in hit.items() if k != "content"})
            for hit in found["results"]
        ]
