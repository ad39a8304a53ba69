"""The subcommands for growing past one machine: `worker` and `copy`."""

import json
import signal
import threading
from contextlib import closing, suppress
from functools import partial

import click

from qcdoc_mem.cli.options import common_options, refusing
from qcdoc_mem.cli.render import count
from qcdoc_mem.cli.session import progress
from qcdoc_mem.engine import as_backend, build_manager
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.results import CopyResult
from qcdoc_mem.settings import BackendSettings, read_defaults, validate_settings
from qcdoc_mem.storage.copying import copy_between_locations


@click.command()
@click.option("--concurrency", type=int, help="Users extracted at once.  [default: max_concurrent_extractions]")
@click.option("--metrics-port", type=click.IntRange(1, 65_535), help="Serve Prometheus metrics on this port.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, help="The address for them.")
@refusing("user", "agent", because="a worker covers every user")
@common_options
def worker(
    concurrency: int | None,
    metrics_port: int | None,
    metrics_host: str,
    data_dir: str | None,
    config: str | None,
    as_json: bool,
    **_: None,
) -> None:
    """Extract queued conversations until stopped. Run as many as you like."""
    from prometheus_client import start_http_server

    from qcdoc_mem.metrics import Metrics

    given = {"storage_path": data_dir, "max_concurrent_extractions": concurrency, "background_extraction": True}
    metrics = Metrics()
    defaults = read_defaults(config, given, for_command=True)
    manager = build_manager(defaults.memory, HostHooks(on_receipt=metrics.count_receipt), background=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(manager), suppress(KeyboardInterrupt):
        engine = as_backend(manager).require_engine("a worker needs the built-in memory backend")
        engine.check_writable()
        if engine.extractor == "none":
            raise InvalidRequestError("a worker would have nothing to do, because the extractor setting is `none`")
        # It would take jobs from the workers that can do them.
        if engine.extractor == "model" and (problem := engine.extraction.model.find_config_problem()):
            raise InvalidRequestError(f"the model is misconfigured: {problem}")
        metrics.watch_queue(engine.store.backlog)
        try:
            if metrics_port:
                start_http_server(metrics_port, metrics_host, metrics.registry)
        except OSError as error:
            raise BackendError(f"cannot listen on {metrics_host}, port {metrics_port}: {error.strerror}") from None
        engine.start()
        extractor = engine.extraction.model.name if engine.extractor == "model" else "the built-in rules"
        store = str(engine.store.database_address or engine.settings.storage_path)
        click.echo(f"Extracting with {extractor} from {store}", err=True)
        if as_json:
            click.echo(json.dumps({"extractor": engine.extractor, "store": store}, ensure_ascii=False))
        threading.Event().wait()


@click.command(epilog="A PLACE is a data directory or a postgresql:// URL. Put a password in PGPASSWORD.")
@click.option("--from", "source", metavar="PLACE", help="What to copy.  [default: the configured store]")
@click.option("--to", "target", metavar="PLACE", help="Where to put it.  [default: the configured store]")
@refusing("user", "agent", because="copy covers every user; for one, use `qcdoc-mem export --user ID`")
@common_options
def copy(
    source: str | None, target: str | None, data_dir: str | None, config: str | None, as_json: bool, **_: None
) -> None:
    """Copy a whole store into another, and verify the result. Stop whatever writes to either first."""
    configured = read_defaults(config, {"storage_path": data_dir}, for_command=True).memory.backend_config
    bar = partial(progress, "Copying, then verifying")
    result = copy_between_locations(
        validate_settings(BackendSettings, configured), source, target, lambda steps: bar(lambda: steps)
    )
    click.echo(json.dumps(result, ensure_ascii=False, indent=2) if as_json else _copied(result))
    if not result["verified"]:
        raise BackendError(f"the copy is not exact: {count(len(result['problems']), 'problem')}")


def _copied(result: CopyResult) -> str:
    target, held = result["target"], [count(result["facts"], "fact"), count(result["notes"], "note")]
    queue = count(result["queued"], "queued batch", "queued batches")
    lines = [f"Copied {count(result['copied'], 'user')} to {target}, with {', '.join(held)} and {queue}."]
    if result["present"] and not result["copied"]:
        lines = [f"Nothing was copied. Before you delete the source, make sure that {target} is another store."]
    lines += [f"Already there: {count(result['present'], 'user')}."] if result["present"] else []
    lines += [f"Problem: {each}" for each in result["problems"]] or [
        "Verified: both stores were read again, and agree."
    ]
    return "\n".join(lines)
