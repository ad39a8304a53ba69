"""Fixtures for the tests of how conversations are taken in."""

import pytest

from qcdoc_mem.extraction import graph


@pytest.fixture
def extracted(monkeypatch):
    """The user's turns that extraction has been given so far. The extraction itself runs as usual."""
    turns = []
    run_workflow = graph.run_workflow

    def record_and_run(job, state, callbacks):
        turns.extend(turn for turn in state["turns"] if turn.role == "user")
        return run_workflow(job, state, callbacks)

    monkeypatch.setattr(graph, "run_workflow", record_and_run)
    return turns
