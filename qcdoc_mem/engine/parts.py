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
from qcdoc_mem.retrieval.search import Searcher
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.extraction import ExtractionParts
    from qcdoc_mem.extraction.token_budget import TokenBudget
    from qcdoc_mem.providers.model import Model


@dataclass(frozen=True, slots=True)
class Configuration:
    """What the parts are built from. A forked child builds its own from the same configuration."""

    settings: BackendSettings
    hooks: HostHooks
    playbooks: Mapping[str | None, PromptSet]
    extractor: str
    ledger: Store | None
    around_model: "Callable[[TokenBudget], Model] | None"
    new_id: Callable[[Scope], str] | None


class Parts:
    """Building them starts no thread."""

    def __init__(self, configuration: Configuration) -> None:
        settings = configuration.settings
        self._configuration = configuration
        self.opened_at = time.time()
        self.store = open_store(settings)
        self.scopes = Repository(self.store, settings, configuration.playbooks, configuration.new_id)
        self._expiry = ExpirySweeper(self.store, settings)
        self.finder = Retriever(self.scopes, self._expiry, settings)
        self.searcher = Searcher(self.scopes, self.finder)
        self.teller = ContextBuilder(self.scopes, self.finder, self.searcher, settings)
        self.audit = AuditLog(self.store, settings)
        self.notebook = NoteOperations(self.scopes, settings)
        self.extracts_in_background = False
        self._backstage: ExtractionParts | None = None
        self._building = threading.Lock()

    @property
    def backstage(self) -> "ExtractionParts":
        """Extraction, history and the operator's jobs, which are imported on first use."""
        with self._building:
            if self._backstage is None:
                from qcdoc_mem.engine.extraction import ExtractionParts

                self._backstage = ExtractionParts(
                    self.scopes,
                    self.finder,
                    self.audit,
                    self.notebook,
                    self._configuration.settings,
                    self._configuration.hooks,
                    extractor=self._configuration.extractor,
                    let_go=self.let_go,
                    ledger=self._configuration.ledger,
                    around_model=self._configuration.around_model,
                    opened_at=self.opened_at,
                )
            return self._backstage

    def start(self, erase_due: Callable[[], None]) -> None:
        """Begin the background work."""
        settings = self._configuration.settings
        self.store.start_background_work()
        self._expiry.start(erase_due)
        if self.finder.semantic_search:
            self.finder.semantic_search.start()
        if settings.background_extraction and not settings.read_only and self._configuration.extractor != "none":
            self.backstage.start()
            self.extracts_in_background = True

    def close(self) -> None:
        """Stop the background work promptly, and close the store."""
        self.extracts_in_background = False
        if self._backstage:
            self._backstage.close()
        self._expiry.close()
        if self.finder.semantic_search:
            self.finder.semantic_search.close()
        self.audit.flush()
        self.store.close()

    def let_go(self, user_id: str) -> None:
        """Drop what is cached about a user."""
        self.scopes.invalidate(user_id)
        self.teller.invalidate(user_id)
        if self.finder.semantic_search:
            self.finder.semantic_search.invalidate(user_id)
