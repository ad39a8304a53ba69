"""Finds out which account on this machine is at the other end of a TCP connection. This works only on Linux."""

import struct
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

ACCOUNTS_ARE_KNOWN = sys.platform == "linux"
_IPV4_TABLE = Path("/proc/net/tcp")
_IPV6_TABLE = Path("/proc/net/tcp6")
_UID_COLUMN = 7
_INODE_COLUMN = 9
_ATTEMPTS = 3  # The kernel can skip a row when other connections open or close while the table is read.

Endpoint = tuple[str, int]
"""A host and a port, as in an ASGI scope."""


def find_client_uid(client: Endpoint, server: Endpoint) -> int | None:
    """Return the user id that owns the client's socket, or None if no process on this machine has it open."""
    rows = _possible_rows(client, server)
    for _ in range(_ATTEMPTS):
        for table, addresses in rows:
            uid = _find_uid(table, addresses)
            if uid is not None:
                return uid
    return None


def _possible_rows(client: Endpoint, server: Endpoint) -> list[tuple[Path, str]]:
    """Return each table that may list the client's socket, with the two addresses as that table writes them."""
    client_host, client_port = client
    server_host, server_port = server
    client_address = _as_ipv6(client_host)
    server_address = _as_ipv6(server_host)
    rows = []
    if client_address.ipv4_mapped and server_address.ipv4_mapped:
        client_text = _format_endpoint(client_address.ipv4_mapped, client_port)
        server_text = _format_endpoint(server_address.ipv4_mapped, server_port)
        rows.append((_IPV4_TABLE, f"{client_text} {server_text}"))
    # Some clients, such as Java's, reach an IPv4 address through an IPv6 socket.
    client_text = _format_endpoint(client_address, client_port)
    server_text = _format_endpoint(server_address, server_port)
    rows.append((_IPV6_TABLE, f"{client_text} {server_text}"))
    return rows


def _as_ipv6(host: str) -> IPv6Address:
    address = ip_address(host)
    return address if isinstance(address, IPv6Address) else IPv6Address(f"::ffff:{address}")


def _format_endpoint(address: IPv4Address | IPv6Address, port: int) -> str:
    """Write an address and a port as the tables do: in hexadecimal, as 32-bit words in the machine's byte order."""
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", address.packed))
    return f"{words}:{port:04X}"


def _find_uid(table: Path, addresses: str) -> int | None:
    """Return the user id in the table's row for an open socket with these addresses, if there is one."""
    try:
        with table.open(encoding="ascii") as rows:
            for row in rows:
                if f": {addresses} " not in row:
                    continue
                columns = row.split()
                # A socket that was closed has no inode, and is listed as root's whoever opened it.
                if columns[_INODE_COLUMN] != "0":
                    return int(columns[_UID_COLUMN])
    except OSError:
        return None
    return None
