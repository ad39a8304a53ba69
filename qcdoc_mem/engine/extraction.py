"""The parts of the engine that reading and saving do without, so that a quick command need not import them."""

from collections.abc import Callable

from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.intake import Intake
from qcdoc_mem.extraction.short_runs import ShortRuns
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import Worker
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.operations.health import HealthChecks
from qcdoc_mem.operations.history import HistoryOperations
from qcdoc_mem.operations.maintenance import Maintenance
from qcdoc_mem.operations.notes import NoteOperations
from qcdoc_mem.operations.review import ReviewOperations
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import Model
from qcdoc_mem.repository import Repository
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store


class ExtractionParts:
    """Building them starts nothing."""

    def __init__(
        self,
        scopes: Repository,
        finder: Retriever,
        audit: AuditLog,
        notebook: NoteOperations,
        settings: BackendSettings,
        hooks: HostHooks,
        *,
        extractor: str,
        let_go: Callable[[str], None],
        ledger: Store | None,
        around_model: Callable[[TokenBudget], Model] | None,
        opened_at: float,
    ) -> None:
        self.model = ChatModel(hooks.model if settings.model is None else settings.model, settings.max_batch_tokens)
        self.token_budget = TokenBudget(self.model, ledger or scopes.store, settings.daily_token_limit)
        asked = around_model(self.token_budget) if around_model else self.token_budget
        self.intake = Intake(scopes, finder, settings, hooks, extractor, asked)
        self.worker = Worker(
            scopes.store, settings, extractor, self.intake.extract, self.token_budget, hooks.on_receipt
        )
        self.flusher, self.eraser = (
            Flusher(scopes.store, settings, self.worker, self.token_budget),
            Eraser(scopes, let_go),
        )
        self.history, self.review = HistoryOperations(scopes, self.eraser), ReviewOperations(scopes)
        self.upkeep = Maintenance(scopes, finder, audit, notebook, let_go)
        self.health = HealthChecks(scopes, finder, self.eraser, self.worker, self.token_budget, settings)
        self.short_runs = ShortRuns(scopes.store, self.worker, self.flusher, self.token_budget, opened_at)

    def start(self) -> None:
        """Extract in the background, and as the process exits."""
        self.short_runs.start()
        self.worker.start()

    def close(self) -> None:
        """Stop extracting."""
        self.worker.close(self.short_runs.close)
        self.token_budget.closed = True
