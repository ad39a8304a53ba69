"""A real PostgreSQL server on loopback, for one test process."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path

import psycopg

from qcdoc_mem.storage.postgres.address import parse_address
from qcdoc_mem.storage.postgres.migrate import migrate
from tests.support.common import PROJECT, free_port

MISSING = "PostgreSQL was not found; run scripts/postgres, or name its bin folder in QCDOC_TEST_POSTGRES"
_AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# With triggers and foreign keys off, the tables can be emptied in any order.
_EMPTY = """
select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid();
set session_replication_role = replica;
do $$
declare name text;
begin
    for name in select tablename from pg_tables where schemaname = 'qcdoc_mem' and tablename <> 'migrations' loop
        execute format('delete from qcdoc_mem.%I', name);
    end loop;
end $$;
"""


@cache
def programs():
    """Return the folder that holds `initdb`, or None."""
    if named := os.environ.get("QCDOC_TEST_POSTGRES"):
        return Path(named)
    on_path = shutil.which("initdb")
    places = [PROJECT / ".cache/postgres/bin", *([Path(on_path).resolve().parent] if on_path else [])]
    places += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return next((place for place in places if (place / "postgres").exists()), None)


class Server:
    """PostgreSQL refuses to run as root, so there it runs as `nobody`."""

    def __init__(self, *settings):
        self.port, self._settings, self._numbers = (
            free_port(),
            settings or ("fsync=off", "shared_buffers=16MB"),
            count(),
        )
        self._has_reused = False

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="qcdoc-postgres-", dir="/tmp" if _AS_ROOT else None))
        if _AS_ROOT:
            shutil.chown(self._folder, "nobody")
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        self.run("create database ready")
        with psycopg.connect(parse_address(self.url("ready"), read_only=False).conninfo, autocommit=True) as connection:
            migrate(connection, read_only=False)
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=''", *self._settings)
        options = " ".join(f"-c {each}" for each in settings)
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self):
        """As in a crash, with no checkpoint."""
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Stop the server and its sessions where they are, as in a paused container."""
        pids = [int((self._folder / "data/postmaster.pid").read_text().split()[0])]
        pids += (pid for (pid,) in self.run("select pid from pg_stat_activity where pid <> pg_backend_pid()"))
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def url(self, name="postgres"):
        return f"postgresql://postgres:hunter2pw@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        return sql(self.url(), statement)

    @contextmanager
    def database(self, template="ready"):
        """Yield the URL of a new database. From `template0` it has no schema yet."""
        name = f"test_{next(self._numbers)}"
        self.run(f"create database {name} template {template}")
        try:
            yield self.url(name)
        finally:
            self.run(f"drop database {name} with (force)")

    @contextmanager
    def reused_database(self):
        """Yield the URL of this server's one lasting database, and empty it afterwards. Leave its schema as it is."""
        if not self._has_reused:
            self.run("create database reused template ready")
            self._has_reused = True
        try:
            yield self.url("reused")
        finally:
            with psycopg.connect(self.url("reused"), autocommit=True) as connection:
                connection.execute(_EMPTY)

    def _run(self, program, *arguments):
        done = subprocess.run(
            [programs() / program, "-D", self._folder / "data", *arguments],
            user="nobody" if _AS_ROOT else None,
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def sql(url, statement, *arguments):
    with psycopg.connect(url, autocommit=True, options="-c search_path=qcdoc_mem -c bytea_output=escape") as connection:
        cursor = connection.execute(statement, arguments or None)
        return cursor.fetchall() if cursor.rownumber is not None else []


def tables_holding(url, text):
    """Search every column of every table, procrastinate's too."""
    tables = [name for (name,) in sql(url, "select tablename from pg_tables where schemaname = 'qcdoc_mem'")]
    rows = [f"select '{name}', each::text from {name} each" for name in tables]
    rows.append("select 'inbox', convert_from(data, 'UTF8') from inbox")
    return sorted({name for name, row in sql(url, " union all ".join(rows)) if text in row.lower()})
