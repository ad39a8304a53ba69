"""Copying a whole store into another, and checking the result."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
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
from qcdoc_mem.storage.port import HashRecord, Store, UserDump

_DAYS = 3_650
_START_AFRESH = "copy into a new folder or database"
_NOTHING = UserDump(UserData(), {}, {})


Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Given a number of steps, it yields what is called after each."""


def copy_between_locations(
    settings: BackendSettings, source: str | None, target: str | None, progress: Progress | None = None
) -> CopyResult:
    """Copy from one place to another. Each is a folder or a database's URL, or None for the store in the settings."""
    refuse_if_read_only(settings)
    ours, theirs = _at(settings, source), _at(settings, target)
    ours = ours.model_copy(update={"read_only": bool(ours.database_url)})  # A wrong database is not set up.
    with closing(open_store(ours)) as old, closing(open_store(theirs)) as new:
        places = [store.database_address or each.storage_path.resolve() for store, each in ((old, ours), (new, theirs))]
        if places[0] == places[1]:
            raise InvalidRequestError(f"both ends are {places[0]}; name another source or target")
        if isinstance(places[0], Path) and not places[0].is_dir():
            raise InvalidRequestError(f"there is no data directory at {places[0]}")
        users = old.users()
        with progress(2 * len(users)) if progress else nullcontext(lambda: None) as advance:
            return copy_store(old, new, str(places[1]), users, advance)


def copy_store(
    source: Store, target: Store, place: str, users: Sequence[str], advance: Callable[[], None]
) -> CopyResult:
    """Copy each user in one step, then read both stores again. `advance` is called twice for each of the `users`.

    Nothing that the target holds is changed, so a copy that was interrupted can be run again.
    """
    result = CopyResult(target=place, copied=0, present=0, facts=0, notes=0, queued=0, verified=False, problems=[])
    problems, refused = result["problems"], set()
    _copy_tokens(source, target)
    erased_there = {trace.key for trace in _erasures(target) - _erasures(source)}
    for user in users:
        try:
            source.erased_hashes(user)
        except BackendError as error:
            refused.add(user)
            problems.append(f"{user!r} was not copied, since the target could not tell what was erased: {error}")
            advance()
            continue
        belongings = source.dump_user(user)
        problems += (f"a file was left out: {problem}" for problem in belongings.user_data.problems)
        if (there := _readable(target.dump_user(user))) == _readable(belongings):
            result["present"] += there != _NOTHING
        elif there == _NOTHING and hash_ids(user) not in erased_there:
            target.restore_user(user, _readable(belongings))
            result["copied"] += 1
            result["facts"] += sum(len(share.facts) for share in belongings.user_data.agents.values())
            result["notes"] += sum(len(share.notes) for share in belongings.user_data.agents.values())
            result["queued"] += len(belongings.queue)
        else:
            refused.add(user)
            state = "has been erased" if there == _NOTHING else "has other memory"
            problems.append(f"{user!r} {state} in the target, and was not copied; {_START_AFRESH}")
        advance()
    target.add_hash_records(source.all_hash_records())
    for day, used in source.daily_usage(datetime.now(UTC), _DAYS).items():
        target.update_daily_usage(datetime.combine(day, time.min, UTC), partial(_greater, used))
    for user in users:
        if user not in refused and (parts := _differing(source.dump_user(user), target.dump_user(user))):
            problems.append(f"{user!r} differs in {parts}; if either store is in use, stop that first")
        advance()
    problems += _unverified(source, target, users)
    return {**result, "verified": not problems}


def _copy_tokens(source: Store, target: Store) -> None:
    """Only a new store takes the tokens, or a second run would bring back any that were revoked there.

    Any other store still learns that its memory now needs a token.
    """
    tokens = source.bearer_tokens()
    if not tokens:
        return
    if target.users() or next(target.all_hash_records(), None) is not None:
        tokens = [ALL_REVOKED]
    target.update_bearer_tokens(lambda there: there or tokens)


def _at(settings: BackendSettings, place: str | None) -> BackendSettings:
    if place is None:
        return settings
    is_database = "://" in place or re.match(r"\s*\w+\s*=", place) is not None  # libpq takes `key=value` too.
    named = validate_settings(BackendSettings, {"database_url" if is_database else "storage_path": place})
    path = settings.storage_path if is_database else named.storage_path
    return settings.model_copy(update={"storage_class": None, "database_url": named.database_url, "storage_path": path})


def _readable(belongings: UserDump) -> UserDump:
    return replace(belongings, user_data=replace(belongings.user_data, problems=()))


def _differing(ours: UserDump, theirs: UserDump) -> str:
    names = {"agents": "records", "commits": "history", "reads": "audit"}
    ours, theirs = _readable(ours), _readable(theirs)
    parts = [f.name for f in fields(UserData) if getattr(ours.user_data, f.name) != getattr(theirs.user_data, f.name)]
    parts += (name for name in ("queue", "uses") if getattr(ours, name) != getattr(theirs, name))
    return ", ".join(names.get(name, name) for name in parts)


def _unverified(source: Store, target: Store, users: Sequence[str]) -> Iterator[str]:
    if late := set(source.users()).difference(users):
        yield f"{len(late):,} users came after the copy began; stop what writes to the source, and copy again"
    if lost := len(set(map(hash, source.all_hash_records())) - set(map(hash, target.all_hash_records()))):
        yield f"{lost:,} of the records of threads and erasures differ, so a message may be extracted again"
    if others := [user for user in set(target.users()).difference(users) if target.dump_user(user) != _NOTHING]:
        yield f"{len(others):,} users are only in the target, such as {min(others)!r}; {_START_AFRESH}"
    if set(active_tokens(source.bearer_tokens())) != set(active_tokens(target.bearer_tokens())):
        yield f"the bearer tokens differ, as after revoking one; {_START_AFRESH}"
    now = datetime.now(UTC)
    theirs = target.daily_usage(now, _DAYS)
    if any(
        _greater(used, theirs.get(day, DailyUsage())) != theirs.get(day)
        for day, used in source.daily_usage(now, _DAYS).items()
    ):
        yield "the model's token counts differ"


def _erasures(store: Store) -> set[HashRecord]:
    return {trace for trace in store.all_hash_records() if trace.kind == "erased"}


def _greater(one: DailyUsage, other: DailyUsage) -> DailyUsage:
    """Not the sum, which a second run would double."""
    return DailyUsage(*map(max, astuple(one), astuple(other)))
