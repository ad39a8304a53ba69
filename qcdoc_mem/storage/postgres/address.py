"""Turning the `database_url` setting into connection parameters for libpq, and into an address that is safe to show."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from qcdoc_mem.errors import InvalidRequestError

SCHEMA = "qcdoc_mem"

# The URL may override these. With the keep-alive settings here and below, either end notices within half a minute that
# the other has vanished, so a lost process's locks do not last.
_CONNECTION_DEFAULTS = {
    "application_name": "qcdoc-mem",
    "connect_timeout": "3",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
# The server's settings for each of our sessions. The URL cannot override these.
_SESSION_SETTINGS = {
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
_MALFORMED_URL = (
    "setting database_url: expected postgresql://user:password@host:port/database, "
    "with any @ / : ? # or % in the password percent-encoded"
)


@dataclass(frozen=True, slots=True)
class Address:
    """Where a database is."""

    display_url: str
    """The address without its password. Only this may appear in a log, an error or a result."""
    conninfo: str = field(repr=False)
    """The full connection string, for libpq."""


def parse_address(url: str, *, read_only: bool) -> Address:
    """Parse a URL or a libpq connection string, and add our own connection settings to it.

    Raises:
        InvalidRequestError: It is malformed. The message repeats no part of it, since that could be the password.
    """
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (Error, ValueError):
        raise InvalidRequestError(_MALFORMED_URL) from None
    if _has_misplaced_password(parameters):
        raise InvalidRequestError(_MALFORMED_URL)
    conninfo = {**_CONNECTION_DEFAULTS, **parameters}
    conninfo["client_encoding"] = "UTF8"
    conninfo["options"] = _session_options(parameters, read_only=read_only)
    return Address(_display_url(parameters), make_conninfo(**conninfo))


def _has_misplaced_password(parameters: Mapping[str, str]) -> bool:
    """Tell whether libpq took a part of the password for the host, the port or the database's name.

    That happens when the password is not percent-encoded, as in `app:x@secret@host/db` or `app:secret/x@host/db`.
    Connecting would then repeat that part in an error.
    """
    if "@" in parameters.get("host", "") or "@" in parameters.get("dbname", ""):
        return True
    ports = parameters.get("port", "").split(",")
    return any(port and not port.isdecimal() for port in ports)


def _session_options(parameters: Mapping[str, str], *, read_only: bool) -> str:
    """Return libpq's `options`: the user's own, followed by ours."""
    options = [parameters.get("options", os.environ.get("PGOPTIONS", ""))]
    for name, value in _SESSION_SETTINGS.items():
        options.append(f"-c {name}={value}")
    if read_only:
        options.append("-c default_transaction_read_only=on")
    return " ".join(options).strip()


def _display_url(parameters: Mapping[str, str]) -> str:
    server = parameters.get("host", "")
    if parameters.get("user"):
        server = f"{parameters['user']}@{server}"
    if parameters.get("port"):
        server = f"{server}:{parameters['port']}"
    return f"postgresql://{server}/{parameters.get('dbname', '')}"
