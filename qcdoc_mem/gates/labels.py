"""The label gate: only what an extractor itself calls lasting, descriptive and about the user may be kept."""

from qcdoc_mem.models.reasons import Reason


def check_labels(scope: str, authority: str = "descriptive", durability: str = "durable") -> Reason | None:
    """Return why these labels rule a decision out. Leave out the labels that its kind does not carry."""
    if not (scope and authority and durability):
        return Reason.MISSING_LABEL
    if authority != "descriptive":
        return Reason.PERMISSION if authority == "transactional" else Reason.MISSING_LABEL
    if scope != "user":
        return Reason.NOT_ABOUT_USER
    return None if durability == "durable" else Reason.NOT_DURABLE


def check_confidence(confidence: float, minimum: float) -> Reason | None:
    """Reject a confidence outside `minimum` to 1, which includes NaN and the infinities."""
    return None if minimum <= confidence <= 1 else Reason.LOW_CONFIDENCE
