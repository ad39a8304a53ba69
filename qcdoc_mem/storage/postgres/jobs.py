"""Scheduling the queue, with the job table of the procrastinate library.

The inbox is the only record of what work there is. A job contains just a user's key, and means that a worker should
check that user's inbox. So a job that is lost or repeated does no harm, and there is no text in one to erase. A user
has at most one waiting job in each queue.

The jobs are written in SQL rather than through procrastinate, for two reasons. It cannot bring a waiting job forward.
And it refuses a duplicate job with an error, which would end the transaction that is storing the conversation.
"""

import time
from collections.abc import Mapping, Sequence

from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.scheduling import MODEL_QUEUE, RULES_QUEUE, QueueKind

TASK_NAME = "attend"
"""The name of our one task, which is stored in each job."""
QUEUE_NAMES: dict[QueueKind, str] = {RULES_QUEUE: "rules", MODEL_QUEUE: "model"}
"""There are two queues so that a process with no model is never given work that needs one."""
_LONGEST_DELAY_SECONDS = 60
"""No job is scheduled further ahead. So a job that is further ahead shows that the server's clock has stepped back."""

_INSERT = "insert into procrastinate_jobs (queue_name, task_name, queueing_lock, args, scheduled_at)"
_ON_DUPLICATE = "on conflict (queueing_lock) where status = 'todo' do"
_SCHEDULE = f"""
{_INSERT} values (
    %(queue)s::text, '{TASK_NAME}', %(queue)s::text || %(key)s::uuid, jsonb_build_object('key', %(key)s::uuid),
    now() + make_interval(secs => %(seconds)s)
)
{_ON_DUPLICATE} update set scheduled_at = excluded.scheduled_at
where procrastinate_jobs.scheduled_at > excluded.scheduled_at
"""
_CREATE_MISSING_JOBS = f"""
{_INSERT} select queue, '{TASK_NAME}', queue || user_key, jsonb_build_object('key', user_key), now()
from (select distinct queue, user_key from inbox) waiting
where not exists (select from procrastinate_jobs where status = 'todo' and queueing_lock = queue || user_key)
order by 3
{_ON_DUPLICATE} nothing
"""
_RESCHEDULE_AFTER_CLOCK_STEP = f"""
update procrastinate_jobs set scheduled_at = now() where id in (
    select id from procrastinate_jobs
    where status = 'todo' and scheduled_at > clock_timestamp() + interval '{_LONGEST_DELAY_SECONDS + 1} seconds'
    for update skip locked
)
"""
# A locked entry is skipped. Either it is being removed, or the flush's next round will mark it.
_MARK_EXPEDITED = """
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


def schedule(database: Database, user_key: str, due_times: Mapping[QueueKind, float]) -> None:
    """Make sure that the user has a job in each of these queues, no later than the given Unix time.

    The time is sent as a delay, so this machine's clock need not agree with the server's.
    """
    for queue, due_at in sorted(due_times.items()):
        delay_seconds = min(max(due_at - time.time(), 0.0), _LONGEST_DELAY_SECONDS)
        database.execute(_SCHEDULE, {"queue": QUEUE_NAMES[queue], "key": user_key, "seconds": float(delay_seconds)})


def recover_lost_jobs(database: Database) -> None:
    """Create a job for all queued work that has none waiting, as happens when its worker has died.

    Work that is still running gets one too, which is harmless. Jobs that a clock step put too far ahead become due.
    """
    database.execute(_CREATE_MISSING_JOBS)
    database.execute(_RESCHEDULE_AFTER_CLOCK_STEP)


def expedite(database: Database, entries: Sequence[tuple[str, str]]) -> None:
    """Mark entries as expedited, and make their jobs due at once. Each is a user's id and an entry's id."""
    user_keys = [hash_ids(user_id) for user_id, _ in entries]
    entry_ids = [entry_id for _, entry_id in entries]
    queueing_locks = database.fetch_column(_MARK_EXPEDITED, [user_keys, entry_ids])
    database.execute(_BRING_FORWARD, [queueing_locks])
    recover_lost_jobs(database)
