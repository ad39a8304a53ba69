"""A `database_url`: what libpq is given, and what people may be shown."""

import os
from dataclasses import dataclass, field

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from qcdoc_mem.errors import InvalidRequestError

SCHEMA = "qcdoc_mem"
# A peer that has vanished is noticed within half a minute, from either end, so that its locks do not last.
_DEFAULTS = {
    "application_name": "qcdoc-mem",
    "connect_timeout": "3",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_SESSION = {
    "search_path": SCHEMA,
    "lock_timeout": "30s",
    "idle_in_transaction_session_timeout": "60s",  # A process that has been stopped must not keep a user's lock.
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "default_transaction_isolation": r"read\ committed",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "3",
    "tcp_keepalives_count": "3",
}
_MALFORMED = (
    "setting database_url: expected postgresql://user:password@host:port/database, "
    "with any @ / : ? # or % in the password percent-encoded"
)


@dataclass(frozen=True, slots=True)
class Address:
    """Only `shown` may reach a log, an error or a result."""

    shown: str
    conninfo: str = field(repr=False)


def parse_address(url: str, *, read_only: bool) -> Address:
    """Raises InvalidRequestError, without repeating any of the URL."""
    try:
        given = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (Error, ValueError):
        raise InvalidRequestError(_MALFORMED) from None
    user, host, port, name = (given.get(key, "") for key in ("user", "host", "port", "dbname"))
    # Where a password was not encoded, libpq takes a part of it for one of these, and would repeat that in an error.
    if "@" in host + name or not all(each.isdecimal() for each in port.split(",") if each):
        raise InvalidRequestError(_MALFORMED)
    session = {**_SESSION, **({"default_transaction_read_only": "on"} if read_only else {})}
    options = [given.get("options", os.environ.get("PGOPTIONS", "")), *(f"-c {k}={v}" for k, v in session.items())]
    settings = {**_DEFAULTS, **given, "client_encoding": "UTF8", "options": " ".join(options).strip()}
    return Address(
        f"postgresql://{user}{'@' * bool(user)}{host}{':' * bool(port)}{port}/{name}", make_conninfo(**settings)
    )
