"""Which account on this machine is at the other end of a TCP connection. Only Linux says."""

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


def find_client_uid(client: Endpoint, server: Endpoint) -> int | None:
    """Return the user id that owns the client's socket, or None if no process on this machine has it open."""
    rows = _possible_rows(client, server)
    for _ in range(_ATTEMPTS):
        for table, addresses in rows:
            account = _find(table, addresses)
            if account is not None:
                return account
    return None


def _possible_rows(client: Endpoint, server: Endpoint) -> list[tuple[Path, str]]:
    """Return each table that may list the client's socket, with the two addresses as that table writes them."""
    client_address = _as_ipv6(client[0])
    server_address = _as_ipv6(server[0])
    rows = []
    if client_address.ipv4_mapped and server_address.ipv4_mapped:
        pair = f"{_written(client_address.ipv4_mapped, client[1])} {_written(server_address.ipv4_mapped, server[1])}"
        rows.append((_IPV4_TABLE, pair))
    # Some clients, such as Java's, reach an IPv4 address through an IPv6 socket.
    rows.append((_IPV6_TABLE, f"{_written(client_address, client[1])} {_written(server_address, server[1])}"))
    return rows


def _as_ipv6(host: str) -> IPv6Address:
    address = ip_address(host)
    return address if isinstance(address, IPv6Address) else IPv6Address(f"::ffff:{address}")


def _written(address: IPv4Address | IPv6Address, port: int) -> str:
    """The tables give an address as 32-bit words in the machine's byte order."""
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", address.packed))
    return f"{words}:{port:04X}"


def _find(table: Path, addresses: str) -> int | None:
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
