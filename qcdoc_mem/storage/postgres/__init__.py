"""The PostgreSQL store, which any number of processes on any machines can share. It needs the `postgres` extra.

`store.py` has the class, and explains how a commit works. From there:

    migrations/, migrate.py          the tables, and how a database is brought up to date
    upgrading.py                     the part of the migration to format 2 that is not SQL
    address.py, database.py          connections and transactions
    records.py, scope_cache.py       writing records, and keeping each process's snapshots current
    user_tables.py, hash_records.py  history, review items, receipts, the audit log and threads' state
    user_rewrite.py, expiry.py       erasing, pruning, copying and expiring
    queue.py, inbox.py, leases.py    the queue, and the right to extract for a user
    jobs.py, runner.py               scheduling that queue with procrastinate
"""
