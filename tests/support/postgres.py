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
_EMPTY_DATABASE = """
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
def find_programs():
    """Return the folder with PostgreSQL's programs, or None if it is not installed."""
    if configured := os.environ.get("QCDOC_TEST_POSTGRES"):
        return Path(configured)
    folders = [PROJECT / ".cache/postgres/bin"]
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in folders:
        if (folder / "postgres").exists():
            return folder
    return None


class Server:
    """A temporary server, used as a context manager. Its arguments are settings, such as "fsync=on".

    Its database `ready` has our schema, and is the template of the others. PostgreSQL refuses to run as root, so under
    root it runs as `nobody`.
    """

    def __init__(self, *settings):
        self.port = free_port()
        self._settings = settings or ("fsync=off", "shared_buffers=16MB")
        self._database_numbers = count()
        self._has_reused_database = False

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
        """Start the server, and wait until it accepts connections."""
        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=''", *self._settings)
        options = " ".join(f"-c {setting}" for setting in settings)
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "-o", options)

    def stop(self):
        """Stop the server as a crash would, with no checkpoint."""
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Suspend the server and its sessions, as in a paused container."""
        server_pid = int((self._folder / "data/postmaster.pid").read_text().split()[0])
        pids = [server_pid]
        for (pid,) in self.run("select pid from pg_stat_activity where pid <> pg_backend_pid()"):
            pids.append(pid)
        try:
            _signal_all(pids, signal.SIGSTOP)
            yield
        finally:
            _signal_all(pids, signal.SIGCONT)

    def url(self, name="postgres"):
        """Return a database's URL. It has a password, so that tests can check that the password is never shown."""
        return f"postgresql://postgres:hunter2pw@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        """Run SQL in the maintenance database, and return its rows."""
        return sql(self.url(), statement)

    @contextmanager
    def database(self, template="ready"):
        """Yield the URL of a new database, and drop it afterwards. One made from `template0` has no schema yet."""
        name = f"test_{next(self._database_numbers)}"
        self.run(f"create database {name} template {template}")
        try:
            yield self.url(name)
        finally:
            self.run(f"drop database {name} with (force)")

    @contextmanager
    def reused_database(self):
        """Yield the URL of the database that tests share, and empty it afterwards. Tests must not change its schema."""
        if not self._has_reused_database:
            self.run("create database reused template ready")
            self._has_reused_database = True
        try:
            yield self.url("reused")
        finally:
            with psycopg.connect(self.url("reused"), autocommit=True) as connection:
                connection.execute(_EMPTY_DATABASE)

    def _run(self, program, *arguments):
        process = subprocess.run(
            [find_programs() / program, "-D", self._folder / "data", *arguments],
            user="nobody" if _AS_ROOT else None,
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr


def _signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def sql(url, statement, *arguments):
    """Run SQL in our schema on a new connection, and return its rows, if any."""
    with psycopg.connect(url, autocommit=True, options="-c search_path=qcdoc_mem -c bytea_output=escape") as connection:
        cursor = connection.execute(statement, arguments or None)
        return cursor.fetchall() if cursor.rownumber is not None else []


def tables_containing(url, text):
    """Return the tables, procrastinate's too, that contain this text in any column and in any case."""
    tables = [name for (name,) in sql(url, "select tablename from pg_tables where schemaname = 'qcdoc_mem'")]
    queries = [f"select '{name}', stored::text from {name} stored" for name in tables]
    queries.append("select 'inbox', convert_from(data, 'UTF8') from inbox")
    rows = sql(url, " union all ".join(queries))
    return sorted({table for table, row in rows if text.lower() in row.lower()})
