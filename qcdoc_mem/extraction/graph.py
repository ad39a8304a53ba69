"""The extraction workflow, as a LangGraph graph. Importing this module is what loads LangGraph."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, TypedDict, cast

from langchain_core.tracers import LangChainTracer
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from qcdoc_mem.extraction.job import DryRun, Job
from qcdoc_mem.extraction.prompts import Prompt
from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from qcdoc_mem.models.chunks import split_in_half
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.records import Turn
from qcdoc_mem.prompts.prompt_set import Patterns, PromptSet
from qcdoc_mem.providers.model import ModelError, ModelResponse, Pause
from qcdoc_mem.results import Receipt
from qcdoc_mem.rule_extractor import RuleExtractor

_Ending = Literal["decide_and_commit", "decide_only", "keep_for_retry"]
_TRUNCATED = "the model's reply was truncated at its token limit"


class State(TypedDict, total=False):
    """What the nodes hand on."""

    turns: Sequence[Turn]
    worth_reading: bool
    prompt: Prompt
    reply: ModelResponse
    proposal: Proposal
    error: str
    too_much: bool
    pause: Pause | None
    receipt: Receipt
    gates: dict[str, dict[str, int]]
    """For tracers: how many decisions of each kind were `applied`, and how many were `rejected` for each reason."""


def run(job: Job, callbacks: Sequence[Any], proposal: Proposal | None = None) -> State:
    """Take one batch, with a host's `proposal` if it has one, to its receipt.

    Raises ClaimLostError if it was erased meanwhile.
    """
    submission = job.submission
    given = State(turns=job.turns, proposal=proposal) if proposal else State(turns=job.turns)
    metadata = {"trace_id": submission.trace_id, "conversation": submission.thread_id}
    # A host's LANGSMITH_TRACING must not upload transcripts that erasure cannot reach. A tracer in `callbacks` may.
    with tracing_context(enabled=None if any(isinstance(each, LangChainTracer) for each in callbacks) else False):
        return cast(
            State, build_workflow().invoke(given, {"callbacks": list(callbacks), "metadata": metadata}, context=job)
        )


@cache
def build_workflow() -> CompiledStateGraph[State, Job, State, State]:
    """Return the graph. It has no checkpointer, because a checkpoint is one more copy of the transcript."""
    graph = StateGraph(State, context_schema=Job)
    for node in (screen, apply_rules, select_facts, ask_model, parse, decide_and_commit, decide_only, keep_for_retry):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "screen")
    decide = ["decide_and_commit", "decide_only"]
    graph.add_conditional_edges("screen", _choose_extractor, ["select_facts", "apply_rules", *decide])
    graph.add_conditional_edges("apply_rules", _choose_ending, decide)
    graph.add_edge("select_facts", "ask_model")
    graph.add_conditional_edges("ask_model", lambda state: "error" in state, {True: "keep_for_retry", False: "parse"})
    graph.add_conditional_edges("parse", _choose_ending, [*decide, "keep_for_retry"])
    for ending in (*decide, "keep_for_retry"):
        graph.add_edge(ending, END)
    return graph.compile(checkpointer=False, name="qcdoc-mem extraction")


def screen(state: State, runtime: Runtime[Job]) -> State:
    """Spare the extractor a batch of bare acknowledgements, or one that came with its proposal."""
    job = runtime.context
    if "proposal" in state:
        with job.looking():
            return {"worth_reading": False}
    return {"worth_reading": job.playbook.signal_detector.is_worth_extracting(state["turns"])}


def _choose_extractor(state: State, runtime: Runtime[Job]) -> Literal["select_facts", "apply_rules"] | _Ending:
    if not state["worth_reading"]:
        return _choose_ending(state, runtime)
    return "select_facts" if runtime.context.extractor == "model" else "apply_rules"


def _choose_ending(state: State, runtime: Runtime[Job]) -> _Ending:
    if "error" in state:
        return "keep_for_retry"
    return "decide_only" if runtime.context.rehearsal else "decide_and_commit"


def apply_rules(state: State, runtime: Runtime[Job]) -> State:
    """Let the built-in rules propose."""
    job = runtime.context
    with job.looking():
        rules = rule_extractor(job.playbook)
    return {"proposal": rules.propose(state["turns"], job.seen.facts.values())}


def rule_extractor(playbook: PromptSet) -> RuleExtractor:
    """Return the built-in rules under an agent's patterns and categories."""
    return playbook.compile_patterns("rules", _rules_for(playbook.categories))


@cache
def _rules_for(categories: tuple[str, ...]) -> Callable[[Patterns], RuleExtractor]:
    return partial(RuleExtractor, categories=categories)


def select_facts(state: State, runtime: Runtime[Job]) -> State:
    """Choose the stored facts that the model should see, and write the prompt."""
    return {"prompt": runtime.context.prompt()}


def ask_model(state: State, runtime: Runtime[Job]) -> State:
    """Make the batch's one model call. No lock of the store is held."""
    job = runtime.context
    # A reply that overran on one short message was a model repeating itself, which a bound in the schema stops.
    looped = job.claim is not None and job.claim.last_error == _TRUNCATED and len(split_in_half(job.turns)) == 1
    try:
        reply = job.model.ask(replace(state["prompt"].request, bounded=looped))
    except ModelError as error:
        return {"error": str(error), "too_much": error.prompt_too_long, "pause": error.pause}
    job.usage = reply.usage
    return {"reply": reply}


def parse(state: State, runtime: Runtime[Job]) -> State:
    """Find the proposal in the reply."""
    if state["reply"].truncated:
        return {"error": _TRUNCATED, "too_much": True}
    try:
        return {"proposal": parse_reply(state["reply"].text)}
    except UnusableReplyError as error:
        return {"error": str(error), "too_much": error.truncated}


def decide_and_commit(state: State, runtime: Runtime[Job]) -> State:
    """Run the gates and commit, under one lock so that nothing changes in between."""
    return _decided(runtime.context.commit(state.get("proposal", Proposal())))


def decide_only(state: State, runtime: Runtime[Job]) -> State:
    """Run the gates for a dry run."""
    job = runtime.context
    return _decided(job.rehearse(state.get("proposal", Proposal()), job.rehearsal or DryRun()))


def _decided(receipt: Receipt) -> State:
    applied = Counter(item["decision"] for item in receipt["applied"])
    rejected = Counter(item["reason"] for item in receipt["rejected"])
    return {"receipt": receipt, "gates": {"applied": dict(applied), "rejected": dict(rejected)}}


def keep_for_retry(state: State, runtime: Runtime[Job]) -> State:
    """Leave the batch in the inbox, with the cause."""
    return {"receipt": runtime.context.fail(state["error"], too_much=state["too_much"], pause=state.get("pause"))}
