"""The part of `Store` that keeps the bearer tokens, with which clients of the server prove who they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from qcdoc_mem.models.bearer_tokens import BearerToken


class BearerTokenStorage(ABC):
    """One list of bearer tokens for the whole store."""

    @abstractmethod
    def bearer_tokens(self) -> Sequence[BearerToken]:
        """Return the current bearer tokens. The server calls this for every request, so it must be quick."""

    @abstractmethod
    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        """Replace the bearer tokens with what `change` returns for the current ones, atomically across processes."""
