"""Loads what an earlier release stored, and what that release read from it."""

import json
import re
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from qcdoc_mem.text.times import parse_time
from tests.support.postgres import sql


def expected_of(release, kind="files"):
    """Return what the release read from one kind of store."""
    return json.loads((release / f"{kind}.json").read_text("utf-8"))


def records_of(release, kind="files", *, is_migrated=True):
    """Return what the release read, with the two changes that the migration from format 1 makes.

    An agent who is not the only one loses the shared summaries, and the replaced fact is past, so its message can
    be found. A store that is not migrated shows the past fact only in its exports.
    """
    records = expected_of(release, kind)["records"]
    if release.name == "format-1":
        chefs = records["ada/chef"]["get"]
        chefs["summaries"] = dict.fromkeys(chefs["summaries"], "")
        _make_replaced_fact_past(records, is_migrated)
    return records


def _make_replaced_fact_past(records, is_migrated):
    (export,) = records["ada"]
    change = _find_replacement(export["history"], "facts")
    change["after"] = change["before"] | {
        "revision": 2,
        "valid_until": "2026-06-01",
        "ended_at": "2026-06-01T08:30:00Z",
    }
    export["facts"].append(change["after"] | {"agent_name": None})
    export["facts"].sort(key=lambda fact: (fact["agent_name"] or "", parse_time(fact["created_at"]), fact["id"]))
    if is_migrated:
        change = _find_replacement(records["ada/None"]["history"]["commits"], "changes")
        change["after"] = change["before"] | {"current": False, "valid_until": "2026-06-01"}
        hits = records["ada/None"]["turns"]
        (turn,) = (turn for turn in export["turns"] if "Porto" in turn["content"])
        hits.append({key: turn.get(key, value) for key, value in hits[0].items()})
        hits.sort(key=lambda hit: hit["id"])


def _find_replacement(commits, key):
    changes = chain.from_iterable(commit[key] for commit in commits)
    return next(change for change in changes if change["action"] == "replace")


def known_keys(actual, expected):
    """Return `actual` without the keys that `expected` lacks, which results have gained since that release."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: known_keys(value, expected[key]) for key, value in actual.items() if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(known_keys, actual, expected))
    return actual


def load_dump(url, dump):
    """Load a release's dump into an empty database, after the procrastinate migrations that the dump names."""
    sql(url, "create schema qcdoc_mem")
    procrastinate_migrations = Path(find_spec("procrastinate").origin).with_name("sql") / "migrations"
    for name in sorted(re.findall(r"'procrastinate/(.*?)'", dump)):
        if (procrastinate_migrations / name).exists():  # An older procrastinate lacks the latest.
            sql(url, (procrastinate_migrations / name).read_text("utf-8"))
    sql(url, dump)
