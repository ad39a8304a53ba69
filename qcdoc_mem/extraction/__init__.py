"""Extraction: everything between a conversation that arrives and the commit of the facts that it yields.

Taking work in:
    intake.py           the entry points: queue a conversation, extract a batch, apply a proposal, dry-run
    turn_recorder.py    records a conversation as it arrives; `retracting.py` applies what it takes back
    thread_copies.py    finds the thread that a fork was copied from

Deciding when it runs:
    worker.py           polls the queue, and starts one thread for each user with work that is due
    batch_scheduler.py  chooses a user's next batch
    batch_runner.py     claims that batch, extracts it and delivers the receipt
    worker_state.py     what the worker's threads share, under one lock
    flush.py            runs queued work at once, and waits for it
    short_runs.py       extracts when a short-lived process exits, and catches up in the next one
    outage.py           finds out whether the model answers again

Extracting one batch:
    graph.py            the workflow, which connects `steps.py` and passes `state.py`; `job.py` is what they work with
    selection.py        chooses the stored facts for the prompt, which `prompts.py` writes
    token_budget.py     calls the model, within the daily token limit
    reply.py            finds the proposal in the model's reply
    retry.py            puts a failed batch back in the queue
    receipts.py         builds the receipt
    loading.py          imports the workflow on first use
"""
