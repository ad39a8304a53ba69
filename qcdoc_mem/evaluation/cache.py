"""Caches the model's replies on disk, by request, so that running an evaluation again costs nothing."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.providers.model import ModelRequest, ModelResponse
from qcdoc_mem.storage import disk
from qcdoc_mem.version import __version__


def default_cache_folder() -> Path:
    """Return where replies are cached unless another folder is named."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "qcdoc-mem" / "replies"


class CachedModel:
    """A model whose replies are cached in a folder. With no folder, nothing is cached.

    A call that failed is not cached, and neither is a reply that would make every later run fail.
    """

    def __init__(self, budget: TokenBudget, folder: Path | None) -> None:
        self._budget = budget
        self._folder = folder
        self._model_key = f"{__version__} {budget.chat.cache_key}"
        self.cache_hits: list[ModelResponse] = []

    def ask(self, request: ModelRequest) -> ModelResponse:
        """Return the cached reply to a request, or else call the model."""
        if self._folder is None:
            return self._budget.ask(request)
        key = hashlib.sha256(json.dumps([self._model_key, asdict(request)]).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValueError, TypeError):  # A missing or damaged file is a cache miss.
            response = ModelResponse(**json.loads(path.read_bytes()))
            self.cache_hits.append(response)
            return response

        response = self._budget.ask(request)
        if _is_worth_caching(request, response):
            with suppress(OSError):
                disk.write_atomically(path, json.dumps(asdict(response)).encode(), durable=False)
        return response


def _is_worth_caching(request: ModelRequest, response: ModelResponse) -> bool:
    if response.truncated:
        # A reply that was cut off leads to a smaller request, unless this one is already the smallest.
        return not request.bounded
    try:
        return bool(parse_reply(response.text))
    except UnusableReplyError:
        return False
