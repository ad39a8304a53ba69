"""Everything of an engine that has a thread, a lock, a connection or a cache, and so belongs to one process."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qcdoc_mem.manager import HostHooks
from qcdoc_mem.models.records import Scope
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.notes import NoteOperations
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.repository import Repository
from qcdoc_mem.retrieval.context import ContextBuilder
from qcdoc_mem.retrieval.expiry import ExpirySweeper
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.retrieval.search import SearchOperations
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.extraction import ExtractionParts
    from qcdoc_mem.engine.operations import OperationParts
    from qcdoc_mem.extraction.token_budget import TokenBudget
    from qcdoc_mem.providers.model import Model


@dataclass(frozen=True, slots=True)
class Configuration:
    """What the parts are built from. A forked child builds its own parts from the same configuration."""

    settings: BackendSettings
    hooks: HostHooks
    prompt_sets: Mapping[str | None, PromptSet]
    extractor: str
    usage_store: Store | None
    """Where the model's tokens are counted, if not in the engine's own store."""
    wrap_model: "Callable[[TokenBudget], Model] | None"
    """Puts something in front of the model, such as an evaluation's cache of replies."""
    new_id: Callable[[Scope], str] | None
    """Makes the ids of new facts, which are otherwise random."""


class Parts:
    """One process's store, and everything that is built on it. Building them starts no thread."""

    def __init__(self, configuration: Configuration) -> None:
        settings = configuration.settings
        self._configuration = configuration
        self.opened_at = time.time()
        self.store = open_store(settings)
        self.repository = Repository(self.store, settings, configuration.prompt_sets, configuration.new_id)
        self._expiry = ExpirySweeper(self.store, settings)
        self.retriever = Retriever(self.repository, self._expiry, settings)
        self.search_operations = SearchOperations(self.repository, self.retriever)
        self.context_builder = ContextBuilder(self.repository, self.retriever, self.search_operations, settings)
        self.audit = AuditLog(self.store, settings)
        self.notes = NoteOperations(self.repository, settings)
        self.extracts_in_background = False
        self._extraction: ExtractionParts | None = None
        self._operations: OperationParts | None = None
        self._building = threading.RLock()  # Building the operations builds the extraction too.

    @property
    def extraction(self) -> "ExtractionParts":
        """The model, the queue and its worker, which are imported and built on first use."""
        with self._building:
            if self._extraction is None:
                from qcdoc_mem.engine.extraction import ExtractionParts

                self._extraction = ExtractionParts(self, self._configuration)
            return self._extraction

    @property
    def operations(self) -> "OperationParts":
        """Erasure, history, review, maintenance and the health checks, which are imported and built on first use."""
        with self._building:
            if self._operations is None:
                from qcdoc_mem.engine.operations import OperationParts

                self._operations = OperationParts(self, self._configuration.settings)
            return self._operations

    def start(self, erase_due: Callable[[], None]) -> None:
        """Begin the background work. `erase_due` is called from time to time."""
        settings = self._configuration.settings
        self.store.start_background_work()
        self._expiry.start(erase_due)
        if self.retriever.semantic_search:
            self.retriever.semantic_search.start()
        if settings.background_extraction and not settings.read_only and self._configuration.extractor != "none":
            self.extraction.start()
            self.extracts_in_background = True

    def close(self) -> None:
        """Stop the background work promptly, and close the store."""
        self.extracts_in_background = False
        if self._extraction:
            self._extraction.close()
        self._expiry.close()
        if self.retriever.semantic_search:
            self.retriever.semantic_search.close()
        self.audit.flush()
        self.store.close()

    def invalidate(self, user_id: str) -> None:
        """Drop everything that is cached about a user."""
        self.repository.invalidate(user_id)
        self.context_builder.invalidate(user_id)
        if self.retriever.semantic_search:
            self.retriever.semantic_search.invalidate(user_id)
