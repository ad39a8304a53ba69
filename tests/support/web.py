"""Calls the web page's application in the test's own process, and submits its forms."""

import re
from contextlib import contextmanager

from starlette.testclient import TestClient

from qcdoc_mem.web import labels
from qcdoc_mem.web.app import build_app
from qcdoc_mem.web.login import Login

PATHS = ["/", *(f"/{name}" for name in labels.PAGES)]


@contextmanager
def in_process(memory):
    """Yield a client that is logged in to the web page of `memory`. It opens no socket."""
    login = Login()
    with TestClient(build_app(memory, login), base_url="http://localhost") as client:
        client.get(f"/{login.query()}")
        yield client


def post(site, action, headers=None, **form):
    """Submit a form with the CSRF token that the home page holds, and return the response."""
    secret = re.search(r'name="secret" value="(.*?)"', site.get("/").text)[1]
    return site.post(f"/do/{action}", data={"secret": secret, **form}, headers=headers)
