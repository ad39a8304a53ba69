"""Copying a whole store into another one, and verifying the copy. This is what `qcdoc-mem copy` runs.

Each user is copied in one atomic step. Nothing that the target already has is changed, so an interrupted copy can be
run again.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import astuple, fields, replace
from datetime import UTC, datetime, time
from functools import partial
from pathlib import Path

from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, active_tokens
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.results import CopyResult
from qcdoc_mem.settings import BackendSettings, refuse_if_read_only, validate_settings
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.admin import HashRecord, UserDump

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Shows progress. Given the number of steps, it returns a context manager that yields a function to call after each."""

_STEPS_PER_USER = 2
"""A user is copied, and later verified."""
_USAGE_DAYS = 3_650
_USE_A_NEW_TARGET = "copy into a new folder or database"
_EMPTY_DUMP = UserDump(UserData(), {}, {})
_PART_NAMES = {"agents": "records", "commits": "history", "erased_hashes": "erased hashes", "audit_records": "audit"}
"""What messages call the fields of `UserData`, where that is not the field's own name."""


def copy_between_locations(
    settings: BackendSettings, source: str | None, target: str | None, progress: Progress | None = None
) -> CopyResult:
    """Open the stores at two locations, and copy the first into the second.

    A location is a folder, a database's URL, or None for the store that `settings` names.

    Raises:
        InvalidRequestError: The two locations are the same, or the source is a folder that does not exist.
    """
    refuse_if_read_only(settings)
    source_settings = _settings_for(source, settings)
    target_settings = _settings_for(target, settings)
    # A source database is opened read-only, so that naming the wrong one does not create our tables in it.
    source_settings = source_settings.model_copy(update={"read_only": bool(source_settings.database_url)})
    with closing(open_store(source_settings)) as source_store, closing(open_store(target_settings)) as target_store:
        source_location = source_store.database_address or source_settings.storage_path.resolve()
        target_location = target_store.database_address or target_settings.storage_path.resolve()
        if source_location == target_location:
            raise InvalidRequestError(f"both ends are {source_location}; name another source or target")
        if isinstance(source_location, Path) and not source_location.is_dir():
            raise InvalidRequestError(f"there is no data directory at {source_location}")
        user_ids = source_store.users()
        if progress is None:
            return copy_store(source_store, target_store, str(target_location), user_ids, advance=lambda: None)
        with progress(_STEPS_PER_USER * len(user_ids)) as advance:
            return copy_store(source_store, target_store, str(target_location), user_ids, advance)


def copy_store(
    source: Store, target: Store, target_name: str, user_ids: Sequence[str], advance: Callable[[], None]
) -> CopyResult:
    """Copy one open store into another, then read both again and compare them.

    Args:
        source: The store to copy from.
        target: The store to copy into.
        target_name: What the result calls the target.
        user_ids: The source's users, as of the start of the copy.
        advance: Called after each user is copied, and again after each is verified.
    """
    result = CopyResult(
        target=target_name, copied=0, present=0, facts=0, notes=0, queued=0, verified=False, problems=[]
    )
    _copy_bearer_tokens(source, target)
    keys_erased_in_target = {record.key for record in _erasure_records(target) - _erasure_records(source)}
    refused = set()
    for user_id in user_ids:
        refusal = _copy_user(source, target, user_id, result, was_erased=hash_ids(user_id) in keys_erased_in_target)
        if refusal:
            refused.add(user_id)
            result["problems"].append(refusal)
        advance()
    target.add_hash_records(source.all_hash_records())
    _copy_daily_usage(source, target)

    for user_id in user_ids:
        if user_id not in refused:
            result["problems"].extend(_verify_user(source, target, user_id))
        advance()
    result["problems"].extend(_verify_store(source, target, user_ids))
    result["verified"] = not result["problems"]
    return result


def _settings_for(location: str | None, settings: BackendSettings) -> BackendSettings:
    """Return a copy of `settings` that opens the store at `location`."""
    if location is None:
        return settings
    # Besides a URL, libpq takes `key=value` pairs, such as `host=db dbname=memory`.
    is_database = "://" in location or re.match(r"\s*\w+\s*=", location) is not None
    if is_database:
        validated = validate_settings(BackendSettings, {"database_url": location})
        storage_path = settings.storage_path
    else:
        validated = validate_settings(BackendSettings, {"storage_path": location})
        storage_path = validated.storage_path
    return settings.model_copy(
        update={"storage_class": None, "database_url": validated.database_url, "storage_path": storage_path}
    )


# Copying


def _copy_user(source: Store, target: Store, user_id: str, result: CopyResult, *, was_erased: bool) -> str | None:
    """Copy one user, and count them in `result`. Return why they cannot be copied, or None if they are in the target.

    `was_erased` means that the target has erased something of this user's, and the source has not.
    """
    try:
        source.erased_hashes(user_id)
    except BackendError as error:
        return f"{user_id!r} was not copied, since the target could not tell what was erased: {error}"
    dump = source.dump_user(user_id)
    for problem in dump.user_data.problems:
        result["problems"].append(f"a file was left out: {problem}")
    dump = _without_problems(dump)
    existing = _without_problems(target.dump_user(user_id))
    if existing == dump:
        if existing != _EMPTY_DUMP:
            result["present"] += 1
        return None
    if existing != _EMPTY_DUMP:
        return f"{user_id!r} has other memory in the target, and was not copied; {_USE_A_NEW_TARGET}"
    if was_erased:
        return f"{user_id!r} has been erased in the target, and was not copied; {_USE_A_NEW_TARGET}"

    target.restore_user(user_id, dump)
    result["copied"] += 1
    result["queued"] += len(dump.queue)
    for agent_data in dump.user_data.agents.values():
        result["facts"] += len(agent_data.facts)
        result["notes"] += len(agent_data.notes)
    return None


def _copy_bearer_tokens(source: Store, target: Store) -> None:
    """Copy the bearer tokens, but only into a new store, or a second run would bring back any that were revoked there.

    Any other target that has no tokens is marked as having revoked them all, so that its memory needs a token too.
    """
    tokens = source.bearer_tokens()
    if not tokens:
        return
    target_is_new = not target.users() and next(target.all_hash_records(), None) is None
    if not target_is_new:
        tokens = [ALL_REVOKED]
    target.update_bearer_tokens(lambda existing: existing or tokens)


def _copy_daily_usage(source: Store, target: Store) -> None:
    for day, usage in source.daily_usage(datetime.now(UTC), _USAGE_DAYS).items():
        target.update_daily_usage(datetime.combine(day, time.min, UTC), partial(_merge_usage, usage))


def _merge_usage(first: DailyUsage, second: DailyUsage) -> DailyUsage:
    """Take the greater of each count. Adding them would double the counts when the copy is run again."""
    counts = [max(pair) for pair in zip(astuple(first), astuple(second), strict=True)]
    return DailyUsage(*counts)


def _erasure_records(store: Store) -> set[HashRecord]:
    return {record for record in store.all_hash_records() if record.kind == "erased"}


def _without_problems(dump: UserDump) -> UserDump:
    """Drop the list of unreadable files, which describes the source and is not data to copy."""
    return replace(dump, user_data=replace(dump.user_data, problems=()))


# Verifying


def _verify_user(source: Store, target: Store, user_id: str) -> Iterator[str]:
    """Yield a problem if the two stores have different data for the user."""
    original = _without_problems(source.dump_user(user_id))
    copy = _without_problems(target.dump_user(user_id))
    differing = []
    for field in fields(UserData):
        if getattr(original.user_data, field.name) != getattr(copy.user_data, field.name):
            differing.append(_PART_NAMES.get(field.name, field.name))
    if original.queue != copy.queue:
        differing.append("queue")
    if original.fact_uses != copy.fact_uses:
        differing.append("uses")
    if differing:
        yield f"{user_id!r} differs in {', '.join(differing)}; if either store is in use, stop that first"


def _verify_store(source: Store, target: Store, user_ids: Sequence[str]) -> Iterator[str]:
    """Yield a problem for each difference between the stores, apart from the data of the users who were copied."""
    late_users = set(source.users()).difference(user_ids)
    if late_users:
        yield f"{len(late_users):,} users came after the copy began; stop what writes to the source, and copy again"

    lost_records = _digest_hash_records(source) - _digest_hash_records(target)
    if lost_records:
        yield (
            f"{len(lost_records):,} of the records of threads and erasures differ, so a message may be extracted again"
        )

    other_users = set(target.users()).difference(user_ids)
    extra_users = [user_id for user_id in other_users if target.dump_user(user_id) != _EMPTY_DUMP]
    if extra_users:
        yield f"{len(extra_users):,} users are only in the target, such as {min(extra_users)!r}; {_USE_A_NEW_TARGET}"

    if set(active_tokens(source.bearer_tokens())) != set(active_tokens(target.bearer_tokens())):
        yield f"the bearer tokens differ, as they do after one is revoked; {_USE_A_NEW_TARGET}"

    if not _has_all_usage(source, target):
        yield "the model's token counts differ"


def _digest_hash_records(store: Store) -> set[int]:
    """Return one number for each hash record, since a large store's records would not all fit in memory."""
    return {hash(record) for record in store.all_hash_records()}


def _has_all_usage(source: Store, target: Store) -> bool:
    """Tell whether the target counts at least as much usage as the source on every day."""
    now = datetime.now(UTC)
    target_usage = target.daily_usage(now, _USAGE_DAYS)
    for day, usage in source.daily_usage(now, _USAGE_DAYS).items():
        if day not in target_usage or _merge_usage(usage, target_usage[day]) != target_usage[day]:
            return False
    return True
