"""The bearer tokens that give access to the servers. They are stored as hashes, in `.tokens/tokens.json`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, BearerToken
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir


def read(data_dir: DataDir) -> tuple[BearerToken, ...]:
    """Return the tokens. The file is read on every call, so that a revoked token fails on its next request."""
    path = _tokens_path(data_dir)
    data = disk.read(path)
    if data is None:
        return ()
    try:
        tokens = _parse(data or b"[]")
    except ValidationError:
        raise BackendError(f"{path} is damaged; delete it, and create the tokens again") from None
    # The file exists only if there has been a token, so an empty one must not leave the servers open to everyone.
    return tokens or (ALL_REVOKED,)


def update(data_dir: DataDir, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
    """Change the list of tokens, atomically across all processes."""
    data_dir.prepare_for_write()
    with disk.locked(data_dir.locks_folder / "tokens.lock"):
        tokens = tuple(change(read(data_dir)))
        disk.write_atomically(_tokens_path(data_dir), codec_for(tuple[BearerToken, ...]).dump_json(tokens, indent=2))


def has_had_any(data_dir: DataDir) -> bool:
    """Tell whether the store has ever had a token. A backup records this, but none of the tokens."""
    return _tokens_path(data_dir).exists()


def make_required(data_dir: DataDir) -> None:
    """Make the servers ask for a token, as if the store had once had one. Existing tokens are not changed."""
    if not has_had_any(data_dir):
        update(data_dir, lambda tokens: tokens or [ALL_REVOKED])


@lru_cache(maxsize=1)
def _parse(data: bytes) -> tuple[BearerToken, ...]:
    return codec_for(tuple[BearerToken, ...]).validate_json(data)


def _tokens_path(data_dir: DataDir) -> Path:
    return data_dir.path / ".tokens" / "tokens.json"
