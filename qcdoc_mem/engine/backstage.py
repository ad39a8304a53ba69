"""The parts of the engine that reading and saving do without, so that a quick command need not import them."""

from collections.abc import Callable

from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.intake import Intake
from qcdoc_mem.extraction.short_runs import ShortRuns
from qcdoc_mem.extraction.token_budget import Meter
from qcdoc_mem.extraction.worker import Worker
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.operations.audit import Audit
from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.operations.health import Health
from qcdoc_mem.operations.history import History
from qcdoc_mem.operations.maintenance import Upkeep
from qcdoc_mem.operations.notes import Notebook
from qcdoc_mem.operations.review import Review
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import Model
from qcdoc_mem.repository import Scopes
from qcdoc_mem.retrieval.retriever import Finder
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store


class Backstage:
    """Building them starts nothing."""

    def __init__(
        self,
        scopes: Scopes,
        finder: Finder,
        audit: Audit,
        notebook: Notebook,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        extractor: str,
        let_go: Callable[[str], None],
        ledger: Store | None,
        around_model: Callable[[Meter], Model] | None,
        opened_at: float,
    ) -> None:
        self.model = ChatModel(hooks.model if settings.model is None else settings.model, settings.max_batch_tokens)
        self.meter = Meter(self.model, ledger or scopes.store, settings.daily_token_limit)
        asked = around_model(self.meter) if around_model else self.meter
        self.intake = Intake(scopes, finder, settings, hooks, extractor, asked)
        self.worker = Worker(scopes.store, settings, extractor, self.intake.extract, self.meter, hooks.on_receipt)
        self.flusher, self.eraser = Flusher(scopes.store, settings, self.worker, self.meter), Eraser(scopes, let_go)
        self.history, self.review = History(scopes, self.eraser), Review(scopes)
        self.upkeep = Upkeep(scopes, finder, audit, notebook, let_go)
        self.health = Health(scopes, finder, self.eraser, self.worker, self.meter, settings)
        self.short_runs = ShortRuns(scopes.store, self.worker, self.flusher, self.meter, opened_at)

    def start(self) -> None:
        """Extract in the background, and as the process exits."""
        self.short_runs.start()
        self.worker.start()

    def close(self) -> None:
        """Stop extracting."""
        self.worker.close(self.short_runs.close)
        self.meter.closed = True
