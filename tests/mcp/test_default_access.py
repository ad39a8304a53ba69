"""Whom an HTTP server serves when it is given neither --auth nor --no-auth."""

import asyncio
import os
import socket
import sys
from contextlib import closing, contextmanager

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from qcdoc_mem import open_memory
from qcdoc_mem.mcp.accounts import find_client_uid
from qcdoc_mem.mcp.gateway import Gateway
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED
from qcdoc_mem.service import manager_and_defaults
from tests.mcp.helpers import connected, post
from tests.support.common import WAIT_SECONDS, call_memory_tool, new_store, run_sql_if_postgres, serving

OTHER_ACCOUNT = 12_345
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whose a connection is")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can open a socket as another account")


def stored_tokens(memory):
    return list(manager_and_defaults(memory)[0].store.bearer_tokens())


@contextmanager
def other_accounts_socket():
    with socket.socket() as client:
        os.fchown(client.fileno(), OTHER_ACCOUNT, -1)
        client.settimeout(WAIT_SECONDS)
        yield client


def status_for_another_account(address, path, *headers):
    with other_accounts_socket() as client:
        client.connect(("127.0.0.1", httpx2.URL(address).port))
        client.sendall("\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode())
        return int(client.recv(1_000).split()[1])


def metrics_status(memory, token=None, *, auth=None):
    """Return the HTTP status with which a new gateway answers a request for the metrics."""
    tokens = manager_and_defaults(memory)[0].store.bearer_tokens
    gateway = Gateway(
        Starlette(),
        auth=auth,
        read_tokens=tokens,
        has_database=False,
        allowed_hosts=(),
        requests_per_minute=10,
        metrics=Metrics(),
    )
    headers = {"Authorization": f"Bearer {token['token']}"} if token else {}
    return TestClient(gateway, "http://127.0.0.1", client=("127.0.0.1", 1)).get("/metrics", headers=headers).status_code


@pytest.mark.both_stores
def test_a_running_server_needs_a_token_from_the_first_one_on(opened, root, store_kind):
    memory = opened()
    memory.remember("Plays squash", user_id="bobby")

    async def bobbys_facts(address, token):
        async with connected(address, token) as client:
            return await call_memory_tool(client, "get", user_id="bobby")

    with serving("--data-dir", root) as address:
        if store_kind == "postgres":  # While the tokens cannot be read, a client connects but no call runs.
            run_sql_if_postgres("insert into tokens values (1, '{}')")
            assert asyncio.run(bobbys_facts(address, {"token": "none"}))["kind"] == "backend_error"
            run_sql_if_postgres("delete from tokens")
        assert asyncio.run(bobbys_facts(address, {"token": "none"}))["total"] == 1
        token = memory.create_token(user_id="ada")
        assert post(address).status_code == 401
        assert "its own user" in asyncio.run(bobbys_facts(address, token))["error"]
        memory.revoke_token(token["id"])
        assert [post(address, sent_token).status_code for sent_token in (None, token)] == [401, 401]


@pytest.mark.both_stores
def test_revoking_every_token_leaves_a_new_server_closed_unless_it_has_no_auth(opened):
    memory = opened()
    memory.revoke_token(memory.create_token(user_id="ada")["id"])
    assert memory.list_tokens()["tokens"] == []
    assert [metrics_status(memory, sent_token) for sent_token in (None, {"token": ""})] == [401, 401]
    assert metrics_status(memory, auth=False) == 200
    token = memory.create_token(all_users=True)
    assert metrics_status(memory, token) == 200
    assert [stored.id for stored in stored_tokens(memory)] == [token["id"]]


@on_linux
def test_a_caller_whose_account_is_unknown_is_refused_unless_the_server_has_no_auth(opened):
    memory = opened()
    assert [metrics_status(memory, auth=auth) for auth in (None, False)] == [403, 200]


@on_linux
@as_root
def test_another_account_needs_a_token(opened, root):
    with serving("--data-dir", root) as address:
        for path in ("/mcp", "/metrics"):
            assert status_for_another_account(address, path) == 403
        with socket.create_connection(("127.0.0.1", httpx2.URL(address).port)) as owners_socket:
            forwarded = f"X-Forwarded-For: 127.0.0.1:{owners_socket.getsockname()[1]}"
            assert status_for_another_account(address, "/metrics", forwarded) == 403
        assert httpx2.get(f"{address}/metrics", headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 200
        assert status_for_another_account(address, "/health") == 200
        token = opened().create_token(all_users=True)
        assert status_for_another_account(address, "/metrics", f"Authorization: Bearer {token['token']}") == 200


@pytest.mark.parametrize("content", ["[]", ""])
def test_a_folder_whose_tokens_file_lists_none_has_had_a_token(root, content):
    (root / ".tokens").mkdir(parents=True)
    (root / ".tokens/tokens.json").write_text(content)
    with closing(new_store(root)) as store:
        assert list(store.bearer_tokens()) == [ALL_REVOKED]


@pytest.mark.parametrize("revoked", [False, True])
def test_a_copy_needs_a_token_if_its_source_did(opened, database, tmp_path, revoked):
    memory = opened()
    memory.remember("Plays squash")
    memory.copy(target=tmp_path / "early")
    token = memory.create_token(all_users=True)
    if revoked:
        memory.revoke_token(token["id"])
    assert memory.copy(target=database)["verified"]
    assert memory.copy(source=database, target=tmp_path / "new")["verified"]
    assert memory.copy(target=tmp_path / "early")["verified"] == revoked
    with open_memory(storage_path=tmp_path / "new") as new, open_memory(storage_path=tmp_path / "early") as early:
        assert stored_tokens(new) == stored_tokens(memory)
        assert stored_tokens(early) == [ALL_REVOKED]


def test_a_restored_backup_needs_a_token_if_its_source_did(opened, tmp_path):
    memory = opened()
    memory.remember("Plays squash")
    memory.backup(tmp_path / "before.tgz")
    token = memory.create_token(all_users=True)
    memory.backup(tmp_path / "after.tgz")
    with open_memory(storage_path=tmp_path / "elsewhere") as elsewhere:
        elsewhere.restore(tmp_path / "before.tgz")
        assert stored_tokens(elsewhere) == []
        elsewhere.restore(tmp_path / "after.tgz")
        assert stored_tokens(elsewhere) == [ALL_REVOKED]
    for name in ("before.tgz", "after.tgz"):
        memory.restore(tmp_path / name)
        assert [stored.id for stored in stored_tokens(memory)] == [token["id"]]


@on_linux
@pytest.mark.parametrize(("listen", "connect"), [("127.0.0.1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1"), ("::1",) * 2])
def test_a_connections_account_is_known_only_while_the_client_has_it_open(listen, connect):
    try:
        listener = socket.create_server((listen, 0), family=socket.AF_INET6 if ":" in listen else socket.AF_INET)
        client = socket.socket(socket.AF_INET6 if ":" in connect else socket.AF_INET)
    except OSError:
        pytest.skip("this machine has no IPv6")
    account = os.geteuid() or OTHER_ACCOUNT
    with listener, client:
        os.fchown(client.fileno(), account, -1)
        client.connect((connect, listener.getsockname()[1]))
        accepted, peer = listener.accept()
        with accepted:
            assert find_client_uid(peer[:2], accepted.getsockname()[:2]) == account
            client.close()
            assert find_client_uid(peer[:2], accepted.getsockname()[:2]) is None
