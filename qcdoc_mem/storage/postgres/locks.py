"""The numbers of our advisory locks."""

from enum import IntEnum
from typing import Any

from psycopg import Connection

from qcdoc_mem.storage.keys import hash_ids


class Lock(IntEnum):
    """The locks that belong to no user. They are arbitrary, and must never change."""

    MIGRATION = 0x7163_646D_0000_0001
    TOKENS = 0x7163_646D_0000_0002
    USAGE = 0x7163_646D_0000_0003
    SERVING_RULES = 0x7163_646D_0000_0004
    SERVING_MODEL = 0x7163_646D_0000_0005


def number_of(purpose: str, user_id: str) -> int:
    """Return the number of one of a user's locks."""
    return int(hash_ids(purpose, user_id)[:15], 16)


def take(connection: Connection[Any], number: int) -> None:
    """Hold a lock until the transaction ends."""
    connection.execute("select pg_advisory_xact_lock(%s::bigint)", [int(number)])
