"""The bearer tokens, as hashes, in one file."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, BearerToken
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir


def read(root: DataDir) -> tuple[BearerToken, ...]:
    """Return the tokens as they are now, so that a revoked one fails on its next request."""
    data = disk.read(_path(root))
    if data is None:
        return ()
    try:
        return _parsed(data or b"[]") or (ALL_REVOKED,)  # The file exists only if there has been a token.
    except ValidationError:
        raise BackendError(f"{_path(root)} is damaged; delete it, and create the tokens again") from None


def change(root: DataDir, edit: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
    """Change the list, as one step across all processes."""
    root.prepare()
    with disk.locked(root.locks / "tokens.lock"):
        disk.write_atomically(
            _path(root), codec_for(tuple[BearerToken, ...]).dump_json(tuple(edit(read(root))), indent=2)
        )


def has_had_any(root: DataDir) -> bool:
    """Tell whether the store has ever had a token. A backup records this, and none of the tokens."""
    return _path(root).exists()


def require(root: DataDir) -> None:
    """Make servers ask for a token, as if the store had had one. The tokens that it has stay as they are."""
    if not has_had_any(root):
        change(root, lambda tokens: tokens or [ALL_REVOKED])


@lru_cache(maxsize=1)
def _parsed(data: bytes) -> tuple[BearerToken, ...]:
    return codec_for(tuple[BearerToken, ...]).validate_json(data)


def _path(root: DataDir) -> Path:
    return root.path / ".tokens" / "tokens.json"
