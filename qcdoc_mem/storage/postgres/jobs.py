"""Procrastinate's jobs. One holds only a user's key, and means that their inbox should be looked at.

They are written in SQL. Procrastinate cannot bring a waiting job forward, and its refusal of a twin would end the
transaction that holds the conversation.
"""

import time
from collections.abc import Mapping, Sequence

from qcdoc_mem.storage.postgres.database import Database

TASK = "attend"
QUEUES = {False: "rules", True: "model"}
"""By `for_model`, so that a process with no model is never given work that needs one."""
_LONGEST_WAIT_SECONDS = 60
"""No job is put off for longer, so one that lies further ahead shows that the server's clock has stepped back."""
_INSERT = "insert into procrastinate_jobs (queue_name, task_name, queueing_lock, args, scheduled_at)"
_TWIN = "on conflict (queueing_lock) where status = 'todo' do"
_SCHEDULE = f"""
{_INSERT} values (
    %(queue)s::text, '{TASK}', %(queue)s::text || %(key)s::uuid, jsonb_build_object('key', %(key)s::uuid),
    now() + make_interval(secs => %(seconds)s)
)
{_TWIN} update set scheduled_at = excluded.scheduled_at where procrastinate_jobs.scheduled_at > excluded.scheduled_at
"""
_RECOVER = f"""
{_INSERT} select queue, '{TASK}', queue || user_key, jsonb_build_object('key', user_key), now()
from (select distinct queue, user_key from inbox) waiting
where not exists (select from procrastinate_jobs where status = 'todo' and queueing_lock = queue || user_key)
order by 3
{_TWIN} nothing
"""
_AFTER_A_CLOCK_STEP = f"""
update procrastinate_jobs set scheduled_at = now() where id in (
    select id from procrastinate_jobs
    where status = 'todo' and scheduled_at > clock_timestamp() + interval '{_LONGEST_WAIT_SECONDS + 1} seconds'
    for update skip locked
)
"""
# An entry that is locked is being taken out, or will be marked by the flush's next round.
_MARK = """
update inbox set hurried = true where (user_key, id) in (
    select user_key, id from inbox join unnest(%s::uuid[], %s::text[]) wanted (user_key, id) using (user_key, id)
    for update of inbox skip locked
) returning queue || user_key
"""
_BRING_FORWARD = """
update procrastinate_jobs set scheduled_at = now() where id in (
    select id from procrastinate_jobs
    where status = 'todo' and queueing_lock = any(%s) and scheduled_at > now() order by id for update
)
"""


def schedule(database: Database, key: str, due: Mapping[bool, float]) -> None:
    """See that the user has a job in each of these queues, no later than its Unix time by this node's clock."""
    for for_model, at in sorted(due.items()):
        seconds = min(max(at - time.time(), 0.0), _LONGEST_WAIT_SECONDS)
        database.rows(_SCHEDULE, {"queue": QUEUES[for_model], "key": key, "seconds": float(seconds)})


def recover(database: Database) -> None:
    """Give a job to all work that has none waiting, as after its worker died. One that is running comes to no harm."""
    database.rows(_RECOVER)
    database.rows(_AFTER_A_CLOCK_STEP)


def hurry(database: Database, entries: Sequence[tuple[str, str]]) -> None:
    """Have entries, given by their user's key and their id, run at once."""
    marked = database.column(_MARK, [[key for key, _ in entries], [entry_id for _, entry_id in entries]])
    database.rows(_BRING_FORWARD, [marked])
    recover(database)
