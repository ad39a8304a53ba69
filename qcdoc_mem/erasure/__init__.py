"""Finding every copy of a text in a user's data, and removing it.

A deleted fact stays in history. An erased one is removed from every file or row. The code in this package is pure: it
turns one `UserData` into another, and a store writes the difference.

How one fact is erased, as by `delete_fact(id, erase=True)`:

1. `operations/erase.py` calls `Store.rewrite_user(..., erasing=True)`. The store takes the user's lock, reads all of
   their data into a `UserData`, and passes that to a `FactErasure` (`facts.py`).
2. `targets.py` works out which facts that means: every version of the fact, what it replaced, and what it was merged
   from or into. `repeats.py` adds the past facts and answers that repeat it, and the words that ended it.
   `review_traces.py` adds what is left of it in the review queue.
3. A `Scrubber` (`gates/scrubbing.py`) decides which sentences reveal those facts. `FactErasure.apply` runs it over the
   other facts, summaries, review items and receipts, and over the kept and queued turns (`fact_turns.py`), the notes
   (`fact_notes.py`), history (`fact_history.py`) and the audit's queries (`fact_queries.py`).
4. `fact_hashes.py` leaves salted hashes of the erased words and ids, so that an old conversation or export cannot
   bring them back. `models/erased_hashes.py` checks later input against them.
5. The store writes the difference in one atomic step: one journal commit in `storage/files/user_rewrite.py`, or one
   transaction in `storage/postgres/user_rewrite.py`. It deletes the vectors and indexes that contained the text. It
   also gives every queue entry a new id, so that a model call which saw the fact and is still running cannot commit.
6. The operation drops the process's caches of that user, and reports what may still say the same (`similar.py`).

If `restore` has set any folders aside, the operation erases the fact from them first (`operations/set_aside.py`). A
fact that the user asked to have forgotten goes through the same steps, seven days later (`history/lineage.py`).

The other kinds of erasure:

- A note: `notes.py`.
- The wording of a rejected review item: `review_items.py`.
- A whole user or agent: each store deletes the files or rows itself (`Store.erase_user` and `Store.erase_agent`).
  `agents.py` and `shared_summaries.py` deal with the summaries that a user's agents shared in older formats.
"""
