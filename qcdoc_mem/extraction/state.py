"""The state that the extraction workflow's steps pass on to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypedDict, TypeVar

from qcdoc_mem.extraction.prompts import Prompt
from qcdoc_mem.extraction.retry import Failure
from qcdoc_mem.gates.decide import CheckedProposal
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.providers.model import ModelResponse
from qcdoc_mem.results import Receipt, Usage

_T = TypeVar("_T")


@dataclass(init=False, repr=False, eq=False)
class Untraced(Generic[_T]):
    """A value in the state that a tracer must not record.

    A tracer copies and uploads every step's state, where erasure cannot reach it. A trace should show one batch and
    not the user's whole memory, so the value is kept in a closure, which serializers do not look into. The class is a
    dataclass with no fields so that a serializer which refuses unknown types writes an empty object instead.
    """

    def __init__(self, value: _T) -> None:
        self.get: Callable[[], _T] = lambda: value

    def __repr__(self) -> str:
        return "<not traced>"


class State(TypedDict, total=False):
    """The state of one batch. A run starts with `turns`, an empty `usage`, and any `proposal` that a host wrote."""

    turns: Chunk
    needs_extractor: bool
    """False if the batch came with its proposal, or has only acknowledgements such as "ok, thanks"."""
    snapshot: Untraced[Snapshot]
    """Memory as the extractor saw it."""
    prompt: Prompt
    response: ModelResponse
    usage: Usage
    """The tokens that the model call used."""
    proposal: Proposal
    checked_proposal: Untraced[CheckedProposal]
    failure: Failure
    receipt: Receipt
    gates: dict[str, dict[str, int]]
    """For tracers: how many decisions of each kind were `applied`, and how many were `rejected` for each reason."""
