"""The extraction workflow, as a LangGraph graph. Importing this module is what loads LangGraph."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, TypedDict

from langchain_core.tracers import LangChainTracer
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from qcdoc_mem.core.batching import halve
from qcdoc_mem.core.proposal import Proposal
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.reply import UnusableReplyError, parse_reply
from qcdoc_mem.core.selection import select
from qcdoc_mem.extraction.job import Job
from qcdoc_mem.extraction.prompts import Prompt, build_prompt
from qcdoc_mem.extraction.rules import RuleExtractor
from qcdoc_mem.providers import language
from qcdoc_mem.providers.bundled import load_patterns
from qcdoc_mem.providers.chat import ModelError, Reply
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results import Receipt

_RELEVANT_FACTS = 50
_TRUNCATED = "the model's reply was truncated at its token limit"


class State(TypedDict, total=False):
    """What the nodes hand on."""

    turns: Sequence[Turn]
    worth_reading: bool
    prompt: Prompt
    reply: Reply
    proposal: Proposal
    error: str
    too_much: bool
    receipt: Receipt
    gates: dict[str, dict[str, int]]
    """For tracers: how many decisions of each kind were `applied`, and how many were `rejected` for each reason."""


def run(job: Job, callbacks: Sequence[Any]) -> Receipt:
    """Take one batch to its receipt. Raises ClaimLostError if it was erased meanwhile."""
    submission = job.claim.submission
    metadata = {"trace_id": submission.trace_id, "conversation": submission.thread_id}
    # A host's LANGSMITH_TRACING must not upload transcripts that erasure cannot reach. A tracer in `callbacks` may.
    with tracing_context(enabled=None if any(isinstance(each, LangChainTracer) for each in callbacks) else False):
        state = workflow().invoke(
            {"turns": job.claim.turns}, {"callbacks": list(callbacks), "metadata": metadata}, context=job
        )
    receipt: Receipt = state["receipt"]
    return receipt


@cache
def workflow() -> CompiledStateGraph[State, Job, State, State]:
    """Return the graph. It has no checkpointer, because a checkpoint is one more copy of the transcript."""
    graph = StateGraph(State, context_schema=Job)
    for node in (screen, apply_rules, select_facts, ask_model, parse, decide_and_commit, keep_for_retry):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "screen")
    graph.add_conditional_edges("screen", _choose_extractor)
    graph.add_edge("apply_rules", "decide_and_commit")
    graph.add_edge("select_facts", "ask_model")
    graph.add_conditional_edges("ask_model", _failed, {True: "keep_for_retry", False: "parse"})
    graph.add_conditional_edges("parse", _failed, {True: "keep_for_retry", False: "decide_and_commit"})
    graph.add_edge("decide_and_commit", END)
    graph.add_edge("keep_for_retry", END)
    return graph.compile(checkpointer=False, name="qcdoc-mem extraction")


def screen(state: State, runtime: Runtime[Job]) -> State:
    """Spare the extractor a batch of bare acknowledgements."""
    return {"worth_reading": language.signals().worth_reading(state["turns"])}


def _choose_extractor(
    state: State, runtime: Runtime[Job]
) -> Literal["select_facts", "apply_rules", "decide_and_commit"]:
    if not state["worth_reading"]:
        return "decide_and_commit"
    return "select_facts" if runtime.context.extractor == "model" else "apply_rules"


def _failed(state: State) -> bool:
    return "error" in state


def apply_rules(state: State, runtime: Runtime[Job]) -> State:
    """Let the built-in rules propose."""
    job = runtime.context
    job.seen = job.library.store.load(job.claim.submission.scope)
    return {"proposal": _rules().propose(state["turns"], job.seen.facts.values())}


@cache
def _rules() -> RuleExtractor:
    return RuleExtractor(load_patterns("rules"))


def select_facts(state: State, runtime: Runtime[Job]) -> State:
    """Choose the stored facts that the model should see, and write the prompt."""
    job, turns = runtime.context, state["turns"]
    scope, library = job.claim.submission.scope, job.library
    said = "\n".join(turn.text for role in ("user", "assistant") for turn in turns if turn.role == role)
    with library.reading(scope) as catalog:
        job.seen = catalog.snapshot
        relevant = [job.seen.facts[fact_id] for fact_id, _ in library.rank(scope, catalog, said, _RELEVANT_FACTS)]
        shown = select(catalog, relevant, datetime.now(UTC), library.policy, count_tokens)
    prompt = build_prompt(turns, job.seen.summaries, shown, language.signals().detect(turns), library.policy)
    job.aliases = dict(prompt.aliases)
    return {"prompt": prompt}


def ask_model(state: State, runtime: Runtime[Job]) -> State:
    """Make the batch's one model call. No lock of the store is held."""
    # A reply that overran on one short message was a model repeating itself, which a bound in the schema stops.
    looped = runtime.context.claim.failure == _TRUNCATED and len(halve(state["turns"])) == 1
    try:
        reply = runtime.context.model.ask(state["prompt"].system, state["prompt"].request, bounded=looped)
    except ModelError as error:
        return {"error": str(error), "too_much": error.too_long}
    runtime.context.spend(reply.usage)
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
    receipt = runtime.context.commit(state.get("proposal", Proposal()))
    applied = Counter(item["decision"] for item in receipt["applied"])
    rejected = Counter(item["reason"] for item in receipt["rejected"])
    return {"receipt": receipt, "gates": {"applied": dict(applied), "rejected": dict(rejected)}}


def keep_for_retry(state: State, runtime: Runtime[Job]) -> State:
    """Leave the batch in the inbox, with the cause."""
    return {"receipt": runtime.context.fail(state["error"], too_much=state["too_much"])}
