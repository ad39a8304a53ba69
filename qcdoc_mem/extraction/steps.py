"""The steps of the extraction workflow. `graph.py` connects them.

Each step takes the state and the batch's `Job`, and returns the keys that it adds to the state.
"""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from langgraph.runtime import Runtime

from qcdoc_mem.extraction.job import Job
from qcdoc_mem.extraction.prompts import prepare_prompt
from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from qcdoc_mem.extraction.retry import Failure, record_failure
from qcdoc_mem.extraction.state import State, Untraced
from qcdoc_mem.gates import decide
from qcdoc_mem.gates.context import ExtractionInput
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.chunks import Chunk, split_in_half
from qcdoc_mem.models.deletions import FindDeletions
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.providers.model import ModelError
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage.deletions import find_deletions
from qcdoc_mem.storage.protocols.queue import Completion

_TRUNCATED_MESSAGE = "the model's reply was truncated at its token limit"
_MAX_RECENT_COMMITS = 50
"""How many commits the gates read to find deleted facts. Deletions in older commits are found by their hashes."""


def filter_batch(state: State, runtime: Runtime[Job]) -> State:
    """Decide whether the batch needs an extractor at all."""
    job = runtime.context
    if "proposal" in state:
        with job.open_index() as index:
            return {"needs_extractor": False, "snapshot": Untraced(index.snapshot)}
    if job.prompt_set.signal_detector.is_worth_extracting(state["turns"]):
        return {"needs_extractor": True}
    return {"needs_extractor": False, "snapshot": Untraced(Snapshot()), "proposal": Proposal()}


def apply_rules(state: State, runtime: Runtime[Job]) -> State:
    """Have the built-in rules write the proposal, when there is no model."""
    job = runtime.context
    with job.open_index() as index:
        snapshot = index.snapshot
    proposal = job.prompt_set.rule_extractor.propose(state["turns"], snapshot.facts.values(), snapshot.past.values())
    return {"proposal": proposal, "snapshot": Untraced(snapshot)}


def select_facts(state: State, runtime: Runtime[Job]) -> State:
    """Choose the stored facts that the model should see, and write the prompt."""
    prompt, snapshot = prepare_prompt(runtime.context, state["turns"])
    return {"prompt": prompt, "snapshot": Untraced(snapshot)}


def call_model(state: State, runtime: Runtime[Job]) -> State:
    """Make the batch's one model call. No lock of the store is held."""
    job = runtime.context
    request = state["prompt"].request
    was_truncated = job.claim is not None and job.claim.last_error == _TRUNCATED_MESSAGE
    if was_truncated and len(split_in_half(state["turns"])) == 1:
        # The reply to one short message overran, so the model was repeating itself. A bounded schema stops that.
        request = replace(request, bounded=True)
    try:
        response = job.model.ask(request)
    except ModelError as error:
        return {"failure": Failure(str(error), batch_too_large=error.prompt_too_long, pause=error.pause)}
    return {"response": response, "usage": response.usage}


def parse(state: State, runtime: Runtime[Job]) -> State:
    """Find the proposal in the model's reply."""
    if state["response"].truncated:
        return {"failure": Failure(_TRUNCATED_MESSAGE, batch_too_large=True)}
    try:
        return {"proposal": parse_reply(state["response"].text)}
    except UnusableReplyError as error:
        return {"failure": Failure(str(error), batch_too_large=error.truncated)}


def check_proposal(state: State, runtime: Runtime[Job]) -> State:
    """Run the gates that need no lock: labels, confidence, length, secrets, and the quotes of new facts."""
    job = runtime.context
    extraction = ExtractionInput(
        turns=state["turns"],
        snapshot=state["snapshot"].get(),
        thread_id=job.submission.thread_id,
        aliases=state["prompt"].aliases if "prompt" in state else {},
        is_reread=job.submission.again,
        saw_private_text=job.host_saw_private_text,
    )
    proposal = _narrow_private_quotes(state["proposal"], state["turns"])
    proposal = _label_repository_items(job, proposal, extraction)
    erased_hashes = job.repository.store.erased_hashes(job.scope.user_id)
    return {"checked_proposal": Untraced(decide.check_proposal(proposal, extraction, job.policy, erased_hashes))}


def decide_and_commit(state: State, runtime: Runtime[Job]) -> State:
    """Run the remaining gates and commit what passes, under one lock so that nothing changes in between.

    The same commit stores the receipt and takes the batch out of the queue.
    """
    job = runtime.context
    recent_commits = _load_recent_commits(job, state["turns"])
    receipts = []

    def planner(write: WriteContext) -> Plan:
        checked = state["checked_proposal"].get()
        turns = job.filter_private_turns(state["turns"])
        if turns != state["turns"]:
            # The user took a message back while the extractor was reading it.
            extraction = replace(checked.extraction, turns=turns, saw_private_text=True)
            checked = decide.check_proposal(checked.proposal, extraction, write.policy, write.load_erased_hashes())
        return decide.decide(checked, write, recent_commits, _deletion_finder(job))

    def build_receipt(plan: Plan, commit_id: str | None) -> Receipt:
        receipts.append(job.build_receipt(state["usage"], plan=plan, commit_id=commit_id))
        return receipts[-1]

    job.repository.write(
        job.scope, planner, actor=job.submission.actor, completion=Completion(job.claim, build_receipt)
    )
    return _final_state(receipts[-1])


def decide_only(state: State, runtime: Runtime[Job]) -> State:
    """Run the remaining gates for a dry run. What passes is kept in memory, for the run's next batch."""
    job = runtime.context
    recent_commits = _load_recent_commits(job, state["turns"])
    with job.open_index() as index:
        write = job.repository.build_write_context(job.scope, index)
        plan = decide.decide(state["checked_proposal"].get(), write, recent_commits, _deletion_finder(job))
        if job.dry_run and not plan.is_empty:
            if job.dry_run.index is None:
                job.dry_run.index = job.repository.new_index(job.scope)
            job.dry_run.index.sync(plan.apply_to(index.snapshot))
    return _final_state(job.build_receipt(state["usage"], plan=plan))


def keep_for_retry(state: State, runtime: Runtime[Job]) -> State:
    """Leave a failed batch in the queue, with the cause."""
    return {"receipt": record_failure(runtime.context, state["turns"], state["failure"], state["usage"])}


def _final_state(receipt: Receipt) -> State:
    applied = Counter(item["decision"] for item in receipt["applied"])
    rejected = Counter(item["reason"] for item in receipt["rejected"])
    return {"receipt": receipt, "gates": {"applied": dict(applied), "rejected": dict(rejected)}}


def _narrow_private_quotes(proposal: Proposal, turns: Chunk) -> Proposal:
    """Cut each removal's quote of a private message down to the request in it.

    Of a private message the gates see only its requests to remove something, but a host may quote all of it.
    """
    requests = []
    for turn in turns:
        if turn.private:
            requests += [line for line in turn.text.splitlines() if line]
    removals = []
    for removal in proposal.remove:
        quoted_requests = [request for request in requests if request in removal.quote]
        if quoted_requests:
            removals.append(removal.model_copy(update={"quote": "\n".join(quoted_requests)}))
        else:
            removals.append(removal)
    return replace(proposal, remove=tuple(removals))


def _label_repository_items(job: Job, proposal: Proposal, extraction: ExtractionInput) -> Proposal:
    """Give the scope `project` to what a coding session says only about its repository, so that a gate rejects it."""
    if all(turn.repository is None for turn in extraction.turns):
        return proposal
    categories = {fact.id: fact.category for fact in extraction.snapshot.facts.values()}
    for alias, fact_id in extraction.aliases.items():
        categories[alias] = categories.get(fact_id, "")
    return job.prompt_set.project_classifier.relabel_project_items(
        proposal, extraction.turns, job.policy, by_model=job.extractor != "rules", categories=categories
    )


def _load_recent_commits(job: Job, turns: Chunk) -> list[Commit]:
    """Return the scope's latest commits since the first of the turns was written."""
    since = min((turn.at for turn in turns), default=datetime.now(UTC))
    commits = islice(job.repository.store.history(job.scope.user_id, since), _MAX_RECENT_COMMITS)
    return [commit for commit in commits if commit.agent_name == job.scope.agent_name]


def _deletion_finder(job: Job) -> FindDeletions:
    """Return the function with which the gates look up the hashes of the scope's deleted facts."""
    read_hash_records = partial(job.repository.store.read_hash_records, job.scope.user_id)
    return partial(find_deletions, read_hash_records, job.scope.agent_name)
