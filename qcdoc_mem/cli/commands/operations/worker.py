"""The `worker` command, a process that only extracts queued conversations."""

import json
import signal
import threading
from contextlib import closing, suppress

import click

from qcdoc_mem.cli.options import common_options, refuse_options
from qcdoc_mem.engine import Engine, as_backend, build_manager
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.settings import read_defaults


@click.command()
@click.option(
    "--concurrency", type=int, help="How many users to extract for at once.  [default: max_concurrent_extractions]"
)
@click.option("--metrics-port", type=click.IntRange(1, 65_535), help="Serve Prometheus metrics on this port.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, help="The address to serve the metrics on.")
@refuse_options("user", "agent", because="a worker covers every user")
@common_options
def worker(
    concurrency: int | None,
    metrics_port: int | None,
    metrics_host: str,
    data_dir: str | None,
    config: str | None,
    as_json: bool,
    **_refused: None,
) -> None:
    """Extract queued conversations until stopped. You can run any number of workers."""
    # These are imported here so that `qcdoc-mem --help` does not load them.
    from prometheus_client import start_http_server

    from qcdoc_mem.metrics import Metrics

    metrics = Metrics()
    settings = {"storage_path": data_dir, "max_concurrent_extractions": concurrency, "background_extraction": True}
    defaults = read_defaults(config, settings, for_command=True)
    manager = build_manager(defaults.memory, HostHooks(on_receipt=metrics.count_receipt), background=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop as cleanly as for Ctrl+C.
    with closing(manager), suppress(KeyboardInterrupt):
        engine = as_backend(manager).require_engine("a worker needs the built-in memory backend")
        _check_can_extract(engine)
        metrics.watch_queue(engine.store.backlog)
        if metrics_port:
            try:
                start_http_server(metrics_port, metrics_host, metrics.registry)
            except OSError as error:
                raise BackendError(f"cannot listen on {metrics_host}, port {metrics_port}: {error.strerror}") from None
        engine.start()
        _announce_start(engine, as_json=as_json)
        threading.Event().wait()  # The engine's threads do the work, until a signal interrupts this wait.


def _check_can_extract(engine: Engine) -> None:
    """Refuse to start a worker that cannot extract, since it would take jobs from the workers that can."""
    engine.check_writable()
    if engine.extractor == "none":
        raise InvalidRequestError("a worker would have nothing to do, because the extractor setting is `none`")
    if engine.extractor == "model":
        problem = engine.extraction.model.find_config_problem()
        if problem:
            raise InvalidRequestError(f"the model is misconfigured: {problem}")


def _announce_start(engine: Engine, *, as_json: bool) -> None:
    extractor_name = engine.extraction.model.name if engine.extractor == "model" else "the built-in rules"
    location = str(engine.store.database_address or engine.settings.storage_path)
    click.echo(f"Extracting with {extractor_name} from {location}", err=True)
    if as_json:
        click.echo(json.dumps({"extractor": engine.extractor, "store": location}, ensure_ascii=False))
