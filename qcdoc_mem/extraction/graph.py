"""The extraction workflow, as a LangGraph graph of the steps in `steps.py`. Importing this module loads LangGraph.

```text
filter_batch -> select_facts -> call_model -> parse -> check_proposal -> decide_and_commit
```

Without a model, `apply_rules` replaces the three steps in the middle. A batch that needs no extractor skips them. A
failed call or an unusable reply ends in `keep_for_retry`, and a dry run ends in `decide_only`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.tracers import LangChainTracer
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from qcdoc_mem.extraction import steps
from qcdoc_mem.extraction.job import Job
from qcdoc_mem.extraction.state import State


@cache
def build_workflow() -> CompiledStateGraph[State, Job, State, State]:
    """Return the compiled graph.

    It has no checkpointer, because a checkpoint is a copy of the conversation that erasure could not reach.
    """
    graph = StateGraph(State, context_schema=Job)
    graph.add_node(steps.filter_batch)
    graph.add_node(steps.apply_rules)
    graph.add_node(steps.select_facts)
    graph.add_node(steps.call_model)
    graph.add_node(steps.parse)
    graph.add_node(steps.check_proposal)
    graph.add_node(steps.decide_and_commit)
    graph.add_node(steps.decide_only)
    graph.add_node(steps.keep_for_retry)

    graph.add_edge(START, "filter_batch")
    graph.add_conditional_edges("filter_batch", _after_filter_batch)
    graph.add_edge("apply_rules", "check_proposal")
    graph.add_edge("select_facts", "call_model")
    graph.add_conditional_edges("call_model", _after_call_model)
    graph.add_conditional_edges("parse", _after_parse)
    graph.add_conditional_edges("check_proposal", _after_check_proposal)
    graph.add_edge("decide_and_commit", END)
    graph.add_edge("decide_only", END)
    graph.add_edge("keep_for_retry", END)
    return graph.compile(checkpointer=False, name="qcdoc-mem extraction")


def run_workflow(job: Job, initial_state: State, callbacks: Sequence[Any]) -> Iterator[State]:
    """Run one batch through the graph, and yield the state after each step. The last state has the receipt.

    Raises ClaimLostError if the batch is erased while it runs.
    """
    config = RunnableConfig(
        callbacks=list(callbacks),
        metadata={"trace_id": job.submission.trace_id, "conversation": job.submission.thread_id},
    )
    # A host's LANGSMITH_TRACING must not upload conversations, which erasure could not reach. A tracer that the host
    # has passed in `callbacks` may, and None leaves tracing as it is.
    has_tracer = any(isinstance(callback, LangChainTracer) for callback in callbacks)
    tracing_enabled = None if has_tracer else False
    with tracing_context(enabled=tracing_enabled):
        for state in build_workflow().stream(initial_state, config, context=job, stream_mode="values"):
            yield cast(State, state)


def _after_filter_batch(
    state: State, runtime: Runtime[Job]
) -> Literal["select_facts", "apply_rules", "check_proposal"]:
    if not state["needs_extractor"]:
        return "check_proposal"
    if runtime.context.extractor == "model":
        return "select_facts"
    return "apply_rules"


def _after_call_model(state: State) -> Literal["parse", "keep_for_retry"]:
    return "keep_for_retry" if "failure" in state else "parse"


def _after_parse(state: State) -> Literal["check_proposal", "keep_for_retry"]:
    return "keep_for_retry" if "failure" in state else "check_proposal"


def _after_check_proposal(state: State, runtime: Runtime[Job]) -> Literal["decide_and_commit", "decide_only"]:
    return "decide_only" if runtime.context.dry_run else "decide_and_commit"
