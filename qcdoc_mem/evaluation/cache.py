"""Replies kept on disk by what was asked, so that running an evaluation again is free."""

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


def usual_folder() -> Path:
    """Return where replies are kept unless another folder is named."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "qcdoc-mem" / "replies"


class CachedModel:
    """A call that failed, or whose reply would fail every rerun, is not kept."""

    def __init__(self, meter: TokenBudget, folder: Path | None) -> None:
        self._meter, self._folder = meter, folder
        self._identity = f"{__version__} {meter.chat.cache_key}"
        self.reused: list[ModelResponse] = []

    def ask(self, question: ModelRequest) -> ModelResponse:
        """Return the kept reply, or ask the model."""
        if self._folder is None:
            return self._meter.ask(question)
        key = hashlib.sha256(json.dumps([self._identity, asdict(question)]).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValueError, TypeError):
            reply = ModelResponse(**json.loads(path.read_bytes()))
            self.reused.append(reply)
            return reply
        reply = self._meter.ask(question)
        with suppress(OSError, UnusableReplyError):
            # A reply that was cut off leads to a smaller question, unless this is already the smallest.
            if not question.bounded if reply.truncated else parse_reply(reply.text):
                disk.write_atomically(path, json.dumps(asdict(reply)).encode(), durable=False)
        return reply
