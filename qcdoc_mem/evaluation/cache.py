"""Replies kept on disk by what was asked, so that running an evaluation again is free."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from qcdoc_mem.extraction.meter import Meter
from qcdoc_mem.providers.model import Question, Reply
from qcdoc_mem.storage.files import disk


def usual_folder() -> Path:
    """Return where replies are kept unless another folder is named."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "qcdoc-mem" / "replies"


class CachedModel:
    """`identity` must differ whenever the same question could get another answer. A failed call is not kept."""

    def __init__(self, meter: Meter, folder: Path | None, identity: str) -> None:
        self._meter, self._folder, self._identity = meter, folder, identity
        self.reused: list[Reply] = []

    def ask(self, question: Question) -> Reply:
        """Return the kept reply, or ask the model."""
        if self._folder is None:
            return self._meter.ask(question)
        key = hashlib.sha256(json.dumps([self._identity, asdict(question)]).encode()).hexdigest()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValueError, TypeError):
            reply = Reply(**json.loads(path.read_bytes()))
            self.reused.append(reply)
            return reply
        reply = self._meter.ask(question)
        with suppress(OSError):
            disk.write_whole(path, json.dumps(asdict(reply)).encode(), durable=False)
        return reply
