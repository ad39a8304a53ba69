"""The numbers of our advisory locks. Processes of different versions share them, so they must never change."""

from enum import IntEnum
from typing import Any

from psycopg import Connection

from qcdoc_mem.storage.keys import hash_ids

_LOCK_HEX_DIGITS = 15
"""A lock's number is a signed 64-bit integer, and 15 hex digits always fit in one."""


class GlobalLock(IntEnum):
    """The locks that belong to no user. Their numbers are arbitrary."""

    MIGRATION = 0x7163_646D_0000_0001
    BEARER_TOKENS = 0x7163_646D_0000_0002
    USAGE = 0x7163_646D_0000_0003
    RULES_CONSUMER = 0x7163_646D_0000_0004
    MODEL_CONSUMER = 0x7163_646D_0000_0005


def write_lock_number(user_id: str) -> int:
    """Return the number of the user's lock, which a transaction holds while it changes their data."""
    return _user_lock_number("write", user_id)


def lease_lock_number(user_id: str) -> int:
    """Return the number of the user's lease, which a worker holds while it extracts for them."""
    return _user_lock_number("lease", user_id)


def lock_until_commit(connection: Connection[Any], lock_number: int) -> None:
    """Wait for a lock, and hold it until the connection's current transaction ends."""
    connection.execute("select pg_advisory_xact_lock(%s::bigint)", [int(lock_number)])


def _user_lock_number(purpose: str, user_id: str) -> int:
    return int(hash_ids(purpose, user_id)[:_LOCK_HEX_DIGITS], 16)
