"""Loads what an earlier release stored, and what that release read from it."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from tests.support.postgres import sql


def expected_of(release, kind="files"):
    """Return what the release read from one kind of store."""
    return json.loads((release / f"{kind}.json").read_text("utf-8"))


def records_of(release, kind="files"):
    """Return what the release read, less the summaries that format 1 showed to an agent who is not the only one."""
    records = expected_of(release, kind)["records"]
    if release.name == "format-1":
        chefs = records["ada/chef"]["get"]
        chefs["summaries"] = dict.fromkeys(chefs["summaries"], "")
    return records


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
