"""Clients for the tests of who may use an MCP server over HTTP."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.common import WAIT_SECONDS

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@asynccontextmanager
async def connected(address, token, transport="http", **options):
    """Yield an MCP client that sends a bearer token, given as the result of `create_token`."""
    headers = {"Authorization": f"Bearer {token['token']}"}
    async with httpx2.AsyncClient(headers=headers, timeout=WAIT_SECONDS) as http:
        if transport == "sse":
            connection = sse_client(f"{address}/sse", headers)
        else:
            connection = streamable_http_client(f"{address}/mcp", http_client=http)
        async with Client(connection, **options) as client:
            yield client


def post(address, token=None, path="/mcp", **headers):
    """Send a ping, with the bearer token if there is one, and return the HTTP response."""
    if token:
        headers["Authorization"] = f"Bearer {token['token']}"
    return httpx2.post(address + path, json=PING, headers={"Accept": "application/json, text/event-stream", **headers})
