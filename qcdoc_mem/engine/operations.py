"""The parts behind erasure, history, review, maintenance and the health checks.

They are imported on first use, so that a quick command which only reads or saves does not pay for them. A new
operation needs no entry here: write it as a function in `qcdoc_mem.operations`, and have its service method pass it
`engine.parts.repository`.
"""

from typing import TYPE_CHECKING

from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.operations.health import HealthChecks
from qcdoc_mem.operations.history import HistoryOperations
from qcdoc_mem.operations.maintenance import Maintenance
from qcdoc_mem.operations.review import ReviewOperations
from qcdoc_mem.settings import BackendSettings

if TYPE_CHECKING:
    from qcdoc_mem.engine.parts import Parts


class OperationParts:
    """The operations that are built from several other parts. Building them starts nothing."""

    def __init__(self, parts: "Parts", settings: BackendSettings) -> None:
        repository = parts.repository
        extraction = parts.extraction
        self.eraser = Eraser(repository, parts.invalidate)
        self.history = HistoryOperations(repository, self.eraser)
        self.review = ReviewOperations(repository)
        self.maintenance = Maintenance(repository, parts.retriever, parts.audit, parts.notes, parts.invalidate)
        self.health = HealthChecks(
            repository, parts.retriever, self.eraser, extraction.worker, extraction.token_budget, settings
        )
