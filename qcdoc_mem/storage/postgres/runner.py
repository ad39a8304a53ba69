"""Running the queue's jobs, with a procrastinate worker on a background thread.

Each job asks the consumer to run one user's next batch, and ends by scheduling the next check of that user's inbox.
Every three seconds a sweep creates a job for any work that has none, which covers dead workers and lost jobs. After a
failure the worker is started again, so it carries on when the database comes back.
"""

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
from qcdoc_mem.storage.postgres.leases import LeaseSession
from qcdoc_mem.storage.scheduling import QueueConsumer

if TYPE_CHECKING:
    from procrastinate import App

logger = logging.getLogger("qcdoc_mem")

_THREAD_NAME = "queue"
_SWEEP_SECONDS = 3.0
_POLL_SECONDS = 0.25
_RESTART_SECONDS = 1.0
_CLOSE_TIMEOUT_SECONDS = 2.0
_HEARTBEAT_SECONDS = 5
_STALLED_AFTER_SECONDS = 30
_WARNING_INTERVAL_SECONDS = 60


def _is_worth_logging(record: logging.LogRecord) -> bool:
    return record.threadName != NAME_PREFIX + _THREAD_NAME or logger.isEnabledFor(logging.DEBUG)


# Procrastinate logs a traceback for each thing that an outage breaks. Except when debugging, our worker's are dropped,
# and `JobRunner` logs one line instead.
for _logger_name in ("procrastinate.utils", "procrastinate.worker", f"procrastinate.worker.{POOL_NAME}"):
    logging.getLogger(_logger_name).addFilter(_is_worth_logging)


class JobRunner:
    """Runs jobs for one consumer, from when it is created until it is closed.

    It takes jobs only while the consumer is ready, so a node with a bad API key leaves them to the other nodes.
    """

    def __init__(self, database: Database, leases: LeaseSession, consumer: QueueConsumer, concurrency: int) -> None:
        self._database = database
        self._leases = leases
        self._consumer = consumer
        self._concurrency = concurrency
        self._closed = threading.Event()
        self._next_warning_at = float("-inf")
        self._stop_worker: Callable[[], object] = lambda: None
        """Makes the current `_run_worker` return. Any thread may call it."""
        self._thread = background_thread(_THREAD_NAME, self._run_until_closed)
        self._thread.start()

    def close(self) -> None:
        """Stop promptly. A job that is running is dropped, and the next sweep in any process replaces it."""
        self._closed.set()
        with suppress(RuntimeError):  # The worker's event loop has ended already.
            self._stop_worker()
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_TIMEOUT_SECONDS)

    def _run_until_closed(self) -> None:
        while not self._closed.is_set():
            try:
                self._sweep()
                if self._consumer.readiness() == "ready":
                    # Psycopg cannot use the event loop that Windows prefers.
                    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                        runner.get_loop().set_exception_handler(lambda *_: None)
                        runner.run(self._run_worker())
            except Exception as error:  # noqa: BLE001 - the queue must outlive any one failure.
                self._warn(error)
            self._closed.wait(_RESTART_SECONDS)

    async def _run_worker(self) -> None:
        """Run jobs until something fails, the consumer stops being ready, or `close` is called."""
        stop_requested = asyncio.Event()
        self._stop_worker = partial(asyncio.get_running_loop().call_soon_threadsafe, stop_requested.set)
        with forks.importing():
            app = self._build_app()
        if self._closed.is_set():
            return
        try:
            await app.connector.open_async()
            tasks = [
                asyncio.create_task(self._take_jobs(app)),
                asyncio.create_task(self._sweep_regularly(app)),
                asyncio.create_task(self._wait_while_ready()),
                asyncio.create_task(stop_requested.wait()),
            ]
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            finished.pop().result()  # If the task failed, this raises its exception.
        finally:
            await app.connector.close_async()

    def _build_app(self) -> "App":
        from procrastinate import App, PsycopgConnector

        connector = PsycopgConnector(
            conninfo=self._database.address.conninfo,
            min_size=1,
            max_size=2,
            timeout=3,
            reconnect_timeout=1,
            name=POOL_NAME,
        )
        app = App(connector=connector)

        @app.task(name=jobs.TASK_NAME)
        async def run_job(key: str) -> None:  # A stored job passes `key` by name.
            try:
                await _run_in_daemon_thread(partial(self._check_inbox, key))
            except Exception as error:  # noqa: BLE001 - the next sweep creates another job.
                self._warn(error)

        return app

    async def _take_jobs(self, app: "App") -> None:
        await app.run_worker_async(
            name=POOL_NAME,
            queues=[jobs.QUEUE_NAMES[queue] for queue in self._consumer.queues],
            concurrency=self._concurrency,
            fetch_job_polling_interval=_POLL_SECONDS,
            listen_notify=False,  # Nearly every job is for later, and each notification would wake every worker.
            delete_jobs="always",
            install_signal_handlers=False,
            shutdown_graceful_timeout=0,
            update_heartbeat_interval=_HEARTBEAT_SECONDS,
            stalled_worker_timeout=_STALLED_AFTER_SECONDS,
        )

    def _check_inbox(self, user_key: str) -> None:
        """Do one job: run the user's next batch if it is due, and schedule the next check."""
        encoded_ids = self._database.fetch_column("select user_id from users where user_key = %s", [user_key])
        if not encoded_ids:  # The user was erased after the job was created.
            return
        due_times = self._consumer.run_next_batch(encoded_ids[0].decode())
        jobs.schedule(self._database, user_key, due_times)

    async def _wait_while_ready(self) -> None:
        while self._consumer.readiness() == "ready":
            await asyncio.sleep(_POLL_SECONDS)

    async def _sweep_regularly(self, app: "App") -> None:
        from procrastinate.exceptions import ConnectorException
        from procrastinate.jobs import Status

        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await _run_in_daemon_thread(self._sweep)
            # The sweep has replaced the jobs of dead workers, so those are deleted rather than retried.
            for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=_STALLED_AFTER_SECONDS):
                with suppress(ConnectorException):  # Another worker deleted it first.
                    await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)

    def _sweep(self) -> None:
        """Replace lost jobs, and tell other processes which queues this one consumes."""
        jobs.recover_lost_jobs(self._database)
        if self._closed.is_set():
            return
        is_broken = self._consumer.readiness() == "broken"
        self._leases.announce_queues(() if is_broken else self._consumer.queues)

    def _warn(self, error: Exception) -> None:
        """Log a failure, at most once a minute. Only our own errors are quoted, as others may contain stored text."""
        if self._closed.is_set() or time.monotonic() <= self._next_warning_at:
            return
        self._next_warning_at = time.monotonic() + _WARNING_INTERVAL_SECONDS
        cause = error if isinstance(error, QcdocMemError) else type(error).__name__
        logger.warning("The queue cannot be processed at the moment, and will be tried again (%s).", cause)


async def _run_in_daemon_thread(work: Callable[[], None]) -> None:
    """Run blocking work. Unlike `asyncio.to_thread`, this never makes the process wait for a model call as it exits."""
    future: Future[None] = Future()
    background_thread("job", partial(run_into_future, future, work)).start()
    await asyncio.wrap_future(future)
