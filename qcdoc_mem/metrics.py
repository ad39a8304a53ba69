"""Prometheus metrics for a server or a worker. Labels are fixed names, never a user's id or text."""

import time
from collections.abc import Callable, Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage.scheduling import Backlog

_BUCKETS_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """The counters cover this process, and the queue's gauges cover the whole store."""

    content_type = CONTENT_TYPE_LATEST

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._calls = self._counter("calls", "Tool calls, by `ok` or the kind of error.", "tool", "outcome")
        self._seconds = Histogram(
            "qcdoc_mem_call_seconds", "Time in a tool call.", ["tool"], registry=self.registry, buckets=_BUCKETS_SECONDS
        )
        self._extractions = self._counter("extractions", "Batches, by their receipt's status.", "extractor", "status")
        self._decisions = self._counter("decisions", "By `applied`, or the gate's reason.", "decision", "outcome")
        self._model_calls = self._counter("model_calls", "Calls to the model that extracts.")
        self._tokens = self._counter("tokens", "The model's tokens, as its provider reported them.", "direction")

    def count_call(self, tool: str, outcome: str, seconds: float) -> None:
        """Count a tool call. Its `outcome` is `ok` or the kind of its error."""
        self._calls.labels(tool, outcome).inc()
        self._seconds.labels(tool).observe(seconds)

    def count_receipt(self, receipt: Receipt) -> None:
        """Count an extraction, with its decisions, model calls and tokens."""
        self._extractions.labels(receipt["extractor"], receipt["status"]).inc()
        for decision in (*receipt["applied"], *receipt["rejected"]):
            self._decisions.labels(decision["decision"], decision.get("reason", "applied")).inc()
        self._model_calls.inc(receipt["usage"]["calls"])
        self._tokens.labels("input").inc(receipt["usage"]["input_tokens"])
        self._tokens.labels("output").inc(receipt["usage"]["output_tokens"])

    def watch_queue(self, read_backlog: Callable[[], Backlog]) -> None:
        """Measure the queue whenever the metrics are read."""
        self.registry.register(_QueueCollector(read_backlog))

    def render(self) -> bytes:
        """Return all the metrics in Prometheus's text format."""
        return generate_latest(self.registry)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"qcdoc_mem_{name}", description, labels, registry=self.registry)


class _QueueCollector(Collector):
    """Asks the store about its queue each time the metrics are read."""

    def __init__(self, read_backlog: Callable[[], Backlog]) -> None:
        self._read_backlog = read_backlog

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            backlog = self._read_backlog()
        except QcdocMemError:
            backlog = None
        yield GaugeMetricFamily("qcdoc_mem_store_up", "Whether the store answers.", 0 if backlog is None else 1)
        if backlog:
            age_seconds = max(0, time.time() - backlog.oldest_at) if backlog.oldest_at else 0
            yield GaugeMetricFamily("qcdoc_mem_queue_depth", "Queued batches.", backlog.entries)
            yield GaugeMetricFamily("qcdoc_mem_queue_failed", "Those of them that have failed.", backlog.failed)
            yield GaugeMetricFamily("qcdoc_mem_queue_age_seconds", "How long the oldest has waited.", age_seconds)
