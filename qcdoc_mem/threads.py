"""Starting background work."""

import contextvars
import sys
import threading
from collections.abc import Callable

NAME_PREFIX = "qcdoc-mem "


def background(name: str, work: Callable[[], object]) -> threading.Thread:
    """Return a daemon thread, not yet started.

    It runs in an empty context, so that nothing of the caller's run (streams, callbacks, identity) comes along.
    """
    return threading.Thread(target=contextvars.Context().run, args=(work,), name=NAME_PREFIX + name, daemon=True)


def is_importing(thread: threading.Thread) -> bool:
    """Tell whether a thread is in the middle of an import, where it must be neither interrupted nor left behind."""
    frame = sys._current_frames().get(thread.ident or 0)
    while frame is not None:
        if frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            return True
        frame = frame.f_back
    return False
