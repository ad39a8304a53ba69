"""The default store: Markdown and JSON files on a local disk, which people may also edit by hand.

The user is the unit of locking, atomicity and erasure. Start reading at `store.py`.

The modules:

    store            `FileStore`: loading, committing, rewriting and erasing
    base             the state that `FileStore` shares with its mixins
    search_mixin     its methods for keyword indexes, vectors and counts of use
    paths            the data directory, its format version, and which folder belongs to which user
    os_errors        turning an `OSError` into a `BackendError`

    locking          the user's lock, and the `Writer` that holding it gives
    journal          changing several files in one atomic commit
    change_log       telling other processes which files a commit changed
    user_rewrite     reading all of a user's data, and committing a changed version of it
    erasure          erasing a user or an agent, and deleting expired turns
    erasure_state    erased hashes, the time of the last erasure, and the erasures that are scheduled

    scope_cache      keeping one scope's snapshot up to date
    scope_files      a scope's facts, summaries and kept turns as last read, and the steps that write a plan
    note_files       the same for a user's notes
    scanning         listing Markdown files, and telling whether they changed
    watcher          noticing hand edits in a large scope without a scan
    parse_cache      parsed files, saved for the next process
    index            a scope's SQLite keyword index

    records/         the format of each kind of file
    queue/           conversations that wait for extraction
    admin/           backup, restore, copying, migration, `status` and `doctor`

A data directory:

    format.json                              the version of this layout
    guard-block.txt                          optional: the team's own secret patterns
    users/<user>/
        memory.json                          the default agent's summaries, a revision and the exact user id
        .user                                the exact user id, if the folder's name has a hash in it
        agents/<agent>/memory.json           a named agent's summaries
        agents/<agent>/facts/<ab>/<id>.md    one fact
        agents/<agent>/.metadata/            how often search returned each fact
        projects/<project>/<name>.md         one note
        projects/<project>/MEMORY.md         a project's standing rules
        MEMORY.md                            the user's standing rules
        .history/<month>/                    one file for each commit
        .review/<agent>/                     one file for each item that is pending review
        .turns/<agent>/                      kept turns (`.jsonl`), and their links to facts (`.ties`)
        .erased/bars.json                    hashes of erased text
        .inbox/                              queued conversations
        .journal/                            a commit in progress
        .receipts/  .audit/                  recent receipts, and who read what
        .index/  .vectors/                   derived data, which may be deleted at any time
    .seen/<user hash>/                       fingerprints of each thread's messages, and hashes of deleted facts
    .seen/threads/                           which users have joined each thread, as hashes
    .queue/<user hash>                       marks a user who has queued work
    .forgetting/<user hash>.json             marks a user who has an erasure scheduled
    .locks/<user hash>.lock  .lease          the user's lock, and the lease of the worker that extracts for them
    .locks/<user hash>.head  .erased         the user's change log, and the time of their last erasure
    .tokens/  .usage/                        hashes of bearer tokens, and the model's token counts for each day
    .erased/set-aside/                       where each restore moved the earlier data
    .trash/                                  erased folders, until they have been deleted

A folder that DeerFlow wrote opens in place. It may also have `memory.json` and `agents/` directly under the root,
and those belong to the default user.
"""
