"""A procrastinate worker on a thread of its own, started again whenever the database comes back."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.threads import NAME_PREFIX, background_thread, run_into_future
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.storage.postgres import jobs
from qcdoc_mem.storage.postgres.database import POOL_NAME, Database
from qcdoc_mem.storage.postgres.leases import Leases
from qcdoc_mem.storage.scheduling import QueueConsumer

if TYPE_CHECKING:
    from procrastinate import App

logger = logging.getLogger("qcdoc_mem")

_THREAD = "queue"
_SWEEP_SECONDS = 3.0
_POLL_SECONDS, _RESTART_SECONDS, _CLOSE_SECONDS = 0.25, 1.0, 2.0
_HEARTBEAT_SECONDS, _STALLED_SECONDS, _QUIET_SECONDS = 5, 30, 60

# Procrastinate logs a traceback for each thing that an outage breaks. One line of ours says it.
for _name in ("procrastinate.utils", "procrastinate.worker", f"procrastinate.worker.{POOL_NAME}"):
    logging.getLogger(_name).addFilter(
        lambda record: record.threadName != NAME_PREFIX + _THREAD or logger.isEnabledFor(logging.DEBUG)
    )


class Runner:
    """It takes jobs only while its attendant is ready, so that a node with a bad key holds up no other."""

    def __init__(self, database: Database, leases: Leases, attendant: QueueConsumer, concurrency: int) -> None:
        self._database, self._leases, self._attendant, self._concurrency = database, leases, attendant, concurrency
        self._closed, self._quiet_until = threading.Event(), float("-inf")
        self._interrupt: Callable[[], object] = lambda: None
        self._thread = _start(_THREAD, self._keep_running)

    def close(self) -> None:
        """Stop promptly. A job in hand is dropped, and the next sweep anywhere makes another."""
        self._closed.set()
        with suppress(RuntimeError):  # Its loop has ended.
            self._interrupt()
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_SECONDS)

    def _keep_running(self) -> None:
        while not self._closed.is_set():
            try:
                self._sweep()
                if self._attendant.readiness() == "ready":
                    # Psycopg cannot use the loop that Windows prefers.
                    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                        runner.get_loop().set_exception_handler(lambda *_: None)
                        runner.run(self._work())
            except Exception as error:  # noqa: BLE001 - the queue must outlive any one failure.
                self._complain(error)
            self._closed.wait(_RESTART_SECONDS)

    def _complain(self, error: Exception) -> None:
        if not self._closed.is_set() and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            cause = error if isinstance(error, QcdocMemError) else type(error).__name__
            logger.warning("The queue cannot be worked on, and is tried until it can (%s).", cause)

    async def _work(self) -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        self._interrupt = partial(loop.call_soon_threadsafe, stopping.set)
        with forks.importing():
            app = self._app()
        if self._closed.is_set():
            return
        try:
            await app.connector.open_async()
            working = app.run_worker_async(
                name=POOL_NAME,
                queues=[jobs.QUEUES[each] for each in self._attendant.queues],
                concurrency=self._concurrency,
                fetch_job_polling_interval=_POLL_SECONDS,
                listen_notify=False,  # Nearly every job is for later, and each notice would wake every worker.
                delete_jobs="always",
                install_signal_handlers=False,
                shutdown_graceful_timeout=0,
                update_heartbeat_interval=_HEARTBEAT_SECONDS,
                stalled_worker_timeout=_STALLED_SECONDS,
            )
            tasks = [
                asyncio.create_task(each)
                for each in (working, self._keep_sweeping(app), self._watch(), stopping.wait())
            ]
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            done.pop().result()
        finally:
            await app.connector.close_async()

    def _app(self) -> "App":
        from procrastinate import App, PsycopgConnector

        pool = {"min_size": 1, "max_size": 2, "timeout": 3, "reconnect_timeout": 1, "name": POOL_NAME}
        app = App(connector=PsycopgConnector(conninfo=self._database.address.conninfo, **pool))  # type: ignore[arg-type]  # mypy cannot match the keywords.

        @app.task(name=jobs.TASK)
        async def attend(key: str) -> None:
            try:
                await _in_thread(partial(self._attend_to, key))
            except Exception as error:  # noqa: BLE001 - the next sweep makes another job.
                self._complain(error)

        return app

    def _attend_to(self, key: str) -> None:
        for user_id in self._database.column("select user_id from users where user_key = %s", [key]):
            jobs.schedule(self._database, key, self._attendant.run_next_batch(user_id.decode()))

    async def _watch(self) -> None:
        while self._attendant.readiness() == "ready":
            await asyncio.sleep(_POLL_SECONDS)

    async def _keep_sweeping(self, app: "App") -> None:
        from procrastinate.exceptions import ConnectorException
        from procrastinate.jobs import Status

        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await _in_thread(self._sweep)
            # Their work has a new job by now, so they are closed rather than retried.
            for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=_STALLED_SECONDS):
                with suppress(ConnectorException):  # Another worker came first.
                    await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)

    def _sweep(self) -> None:
        jobs.recover(self._database)
        if not self._closed.is_set():
            self._leases.announce(() if self._attendant.readiness() == "broken" else self._attendant.queues)


def _start(name: str, work: Callable[[], None]) -> threading.Thread:
    """A daemon, so that a model call never holds up the end of the process, and with none of the caller's context."""
    thread = background_thread(name, work)
    thread.start()
    return thread


async def _in_thread(work: Callable[[], None]) -> None:
    future: Future[None] = Future()
    _start("job", lambda: run_into_future(future, work))
    await asyncio.wrap_future(future)
