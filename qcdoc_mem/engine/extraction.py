"""The parts that extract facts from conversations.

They are imported on first use, so that a quick command which only reads or saves does not pay for them.
"""

from typing import TYPE_CHECKING

from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.intake import Intake
from qcdoc_mem.extraction.short_runs import ShortRuns
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import Worker
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import Model

if TYPE_CHECKING:
    from qcdoc_mem.engine.parts import Configuration, Parts


class ExtractionParts:
    """The model, its token budget, and both ends of the queue. Building them starts nothing."""

    def __init__(self, parts: "Parts", configuration: "Configuration") -> None:
        settings = configuration.settings
        hooks = configuration.hooks
        extractor = configuration.extractor
        store = parts.store

        self.model = ChatModel(hooks.model if settings.model is None else settings.model, settings.max_batch_tokens)
        self.token_budget = TokenBudget(self.model, configuration.usage_store or store, settings.daily_token_limit)
        budgeted_model: Model = self.token_budget
        if configuration.wrap_model:
            budgeted_model = configuration.wrap_model(self.token_budget)

        self.intake = Intake(parts.repository, parts.retriever, settings, hooks, extractor, budgeted_model)
        self.worker = Worker(store, settings, extractor, self.intake.extract, self.token_budget, hooks.on_receipt)
        self.flusher = Flusher(store, settings, self.worker, self.token_budget)
        self.short_runs = ShortRuns(store, self.worker, self.flusher, self.token_budget, parts.opened_at)

    def start(self) -> None:
        """Begin extracting in the background, and arrange to extract what is left as the process exits."""
        self.short_runs.start()
        self.worker.start()

    def close(self) -> None:
        """Stop extracting."""
        self.worker.close(self.short_runs.close)
        self.token_budget.closed = True
