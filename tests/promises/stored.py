"""Writes and reads the `format-N` folders, each a memory with some of everything as one release stored it.

`python -m tests.promises.stored NAME` writes today's format into a new folder beside this file. It needs PostgreSQL,
preferably the oldest version at hand, because every later one can load its dump.
A folder that has been released is never changed.
"""

import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from qcdoc_mem import MemoryService, open_memory
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.storage.files import journal
from qcdoc_mem.storage.opening import open_store
from tests.support.common import ScriptedModel, add, assistant, remove, summary, user, write_files
from tests.support.every_kind import leave_a_replacement_for_review, store_every_kind
from tests.support.postgres import Server, find_programs, sql

HERE = Path(__file__).parent
USERS = ("ada", "Bo/é 李")
SETTINGS = {"keep_conversations_days": 36_500, "background_extraction": False}
MOVED = [user("I live in Porto. I keep bees.", id="m1"), assistant("How many hives?", id="m2")]
ROWS = [user("I row on Sundays", id="r1")]
CHEF = {"user_id": "ada", "agent_name": "chef"}
DIARY = {"user_id": USERS[1], "agent_name": "diary"}
ERASED = "I take zqxcanary every morning"
_BY_HAND = "---\ncreatedAt: 2026-02-01\nmood: calm\n# Ask about the boat.\n---\nSails on Sundays\n"


def fill(memory, model):
    """Store some of everything. Return the bearer token, which a test needs and could not read back."""
    _extract_adas_conversations(memory, model)
    memory.update_fact(memory.remember("Likes tea", **CHEF)["id"], content="Likes green tea", **CHEF)
    memory.note(
        "Kiln", "Glaze: why tenmoku", "# Why\n\nIt hides 咖啡 stains.", type="decision", tags=["a b"], user_id="ada"
    )
    memory.note("Kiln", "Half fired", "Next: the lids.", type="handoff", author="codex", user_id="ada")
    memory.rules("Be brief.", user_id="ada")
    memory.rules("Use Celsius.", project="Kiln", user_id="ada")
    memory.remember("对花生过敏", category="constraint", confidence=0.8, user_id=USERS[1])
    _tidy_the_chefs_facts(memory)
    store_every_kind(memory, **DIARY)
    manager_of(memory).shares_thread("ada", "shared", joining=True)
    memory.search("bees", user_id="ada")
    memory.context("花生", user_id=USERS[1])
    _forget_and_withhold(memory)
    _leave_work_queued(memory, model)
    return {"token": memory.create_token(user_id="ada", name="laptop", read_only=True)["token"]}


def manager_of(memory):
    """Return the manager behind a `MemoryService`."""
    manager, _ = manager_and_defaults(memory)
    return manager


def _extract_adas_conversations(memory, model):
    """Add, reject, replace, reinforce and erase facts through the real workflow."""

    def extract(thread_id, messages, at, **decisions):
        model.reply = decisions
        memory.remember_conversation(messages, thread_id=thread_id, at=at, user_id="ada")
        return memory.flush()["receipts"][-1]

    additions = [
        add("Keeps bees", "I keep bees", valid_days=400),
        add("Lives in Porto", "I live in Porto"),
        add("Owns a yacht", "I keep bees"),
    ]
    summaries = [summary("Keeps bees.", "I keep bees")]
    receipt = extract("january", MOVED, "2026-01-05T10:00:00Z", add=additions, summaries=summaries)
    bees_id, porto_id = (item["id"] for item in receipt["applied"] if item["decision"] == "add")

    lisbon = add("Lives in Lisbon", "I moved to Lisbon", category="identity", replaces=[porto_id])
    grams = add("Wants amounts in grams", "use grams, not cups", category="correction", avoid="cups")
    bees = {"id": bees_id, "quote": "I still keep bees"}
    messages = [user("I moved to Lisbon. I still keep bees. Please use grams, not cups.")]
    extract("june", messages, "2026-06-01T08:30:00Z", add=[lisbon, grams], reinforce=[bees])

    medicine = add("Takes zqxcanary every morning", ERASED)
    receipt = extract("health", [user(ERASED)], "2026-06-02T09:00:00Z", add=[medicine])
    memory.delete_fact(receipt["applied"][0]["id"], erase=True, user_id="ada")


def _forget_and_withhold(memory):
    """Leave a retracted fact, a forgotten user, a private thread, and a deleted fact whose history is pruned."""
    chess_id = memory.remember("Plays chess", user_id="cy")["id"]
    request = "Please forget that I play chess"
    memory.propose([user(request)], {"remove": [remove(chess_id, request)]}, user_id="cy")
    memory.remember_conversation([user("I own a canoe")], thread_id="t", user_id="gone")
    memory.forget(user_id="gone")

    memory.remember_conversation([user("Let's go off the record.")], thread_id="private", user_id="eve")
    rowing = memory.propose(ROWS, {"add": [add("Rows", "I row on Sundays")]}, thread_id="rowing", user_id="eve")
    memory.delete_fact(rowing["applied"][0]["id"], user_id="eve")
    memory.prune(history_days=0, user_id="eve")


def _leave_work_queued(memory, model):
    """Leave one batch that has failed, and two that have not been tried."""
    model.status = 500
    memory.remember_conversation([user("I play the oboe")], thread_id="failed", user_id="ada")
    memory.flush()
    model.status = 200
    memory.remember_conversation([user("I'm vegetarian")], thread_id="queued", user_id="ada")
    memory.remember_conversation([user("I collect stamps")], thread_id="dropped", user_id="ada")


def _tidy_the_chefs_facts(memory):
    """Extend a stale fact, merge two facts and write a summary, as the agent `chef`."""

    def save(text, **fields):
        return memory.remember(text, **fields, **CHEF)["id"]

    baking = {"add": [add("Bakes on Fridays", "I bake on Fridays")]}
    baking_id = memory.propose([user("I bake on Fridays")], baking, at="2025-01-01", **CHEF)["applied"][0]["id"]
    french = save("Knows French cooking", category="knowledge")
    thai = save("Knows Thai cooking", category="knowledge")
    memory.update_fact(save("Dislikes dill", at="2026-12-01"), category="preference", confidence=0.75, **CHEF)
    merge = {"ids": [french, thai], "content": "Knows French cooking and Thai cooking", "category": "knowledge"}
    proposal = {"readjudicate": [{"id": baking_id, "verdict": "extend", "valid_days": 900}], "merge": [merge]}
    proposal["summaries"] = [summary("Cooks for a living.", "I cook for a living", "workContext")]
    assert len(memory.propose([user("I cook for a living.")], proposal, **CHEF)["applied"]) == 3


def _leave_items_for_review(**location):
    """Leave an edit, a note, a summary and each kind of replacement in the review queue."""
    with open_memory(review_categories=["*"], **location, **SETTINGS) as memory:
        tools = MemoryService(*manager_and_defaults(memory), by_model=True)
        scope = {"user_id": USERS[1]}
        tools.update_fact(memory.get(**scope)["facts"][0]["id"], content="对花生和核桃过敏", **scope)
        tools.note("Garden", "Beans", "Sow in May.", **scope)
        tools.propose([user("I teach maths")], {"summaries": [summary("Teaches maths.", "I teach maths")]}, **scope)
        leave_a_replacement_for_review(memory, **DIARY)
        ids = {fact["content"]: fact["id"] for fact in memory.get(**DIARY)["facts"]}
        refinement = add(
            "Plays the viola in a quartet", "I play the viola in a quartet", replaces=[ids["Plays the viola"]]
        )
        words = "That was wrong, I live in Tallinn, not Tartu"
        correction = add("Lives in Tallinn", words, replaces=[ids["Lives in Tartu"]], was_wrong=True)
        for addition in (refinement, correction):
            memory.propose([user(addition["quote"])], {"add": [addition]}, **DIARY)
        kinds = {item["kind"] for item in memory.review(**scope)["items"]}
        assert kinds == {"edit", "note", "summary", "fact", "dispute"}


def read_export(memory, user_id):
    """Return a user's export, which has the fields that no other result shows."""
    stream = io.StringIO()
    memory.export(stream, user_id=user_id)
    return json.loads(stream.getvalue())["users"]


def read_records(memory):
    """Return everything that an export carries. Reading adds to the audit, so call `read_bookkeeping` first."""
    records = {user_id: read_export(memory, user_id) for user_id in USERS}
    for user_id, agent_name in [("ada", None), ("ada", "chef"), (USERS[1], None), (USERS[1], "diary")]:
        scope = {"user_id": user_id, "agent_name": agent_name}
        records[f"{user_id}/{agent_name}"] = {
            "get": memory.get(**scope),
            "history": memory.history(limit=100, **scope),
            "review": memory.review(**scope),
            "notes": memory.notes(user_id=user_id),
            "rules": [memory.rules(user_id=user_id, project=project) for project in (None, "Kiln")],
            "turns": _read_kept_turns(memory, scope),
        }
    return records


def _read_kept_turns(memory, scope):
    """Return the kept turns that one search finds, without their scores and ranks, which a release may change."""
    hits = memory.search("I hives", kinds=["turn"], **scope)["results"]
    turns = [{**hit, "score": 0} for hit in hits]
    return sorted(turns, key=lambda turn: turn["id"])


def read_bookkeeping(memory, made_at):
    """Return what the store has and an export does not. The fixtures record it under the key "upkeep"."""
    with closing(open_store(manager_of(memory).settings)) as store:
        days = store.daily_usage(made_at, 2)
        receipts = store.receipts("ada", made_at - timedelta(days=1))
        uses_by_agent = store.dump_user("ada").fact_uses
    use_counts = {}
    for uses in uses_by_agent.values():
        for fact_id, use in uses.items():
            use_counts[fact_id] = use.count
    return {
        "audit": [memory.audit(user_id=user_id) for user_id in USERS],
        "tokens": memory.list_tokens(),
        "queue": {key: memory.status(user_id="ada")[key] for key in ("pending", "failed")},
        "receipts": receipts,
        "calls": sum(day.calls for day in days.values()),
        "uses": use_counts,
    }


def read_everything(memory, made_at):
    """Return the bookkeeping and the records, under the keys that the fixtures use."""
    return {"upkeep": read_bookkeeping(memory, made_at), "records": read_records(memory)}


def _fill_and_snapshot(model, take_snapshot, **location):
    """Fill a store, have its stored form copied, and return what this release reads from it."""
    low_thresholds = {"consolidation_min_facts": 2, "staleness_min_candidates": 1}
    with open_memory(model=model.settings, **low_thresholds, **location, **SETTINGS) as memory:
        credentials = fill(memory, model)
    _leave_items_for_review(**location)
    take_snapshot()
    with open_memory(**location, **SETTINGS) as memory:
        now = datetime.now(UTC)
        return {**credentials, "made_at": now.isoformat(), **read_everything(memory, now)}


def _write_files(folder, scratch, model):
    """Write the data directory, with one commit cut short by a crash, and its backup and exports."""

    def take_snapshot():
        write_files(scratch, {"users/ada/agents/__default__/facts/by-hand.md": _BY_HAND})
        with mock.patch.object(journal, "recover"), open_memory(storage_path=scratch, **SETTINGS) as memory:
            memory.remember("Was saved just before a crash", user_id="dee")
        # Git would obey that file, and leave out the dot-folders.
        shutil.copytree(scratch, folder / "data", ignore=shutil.ignore_patterns(".gitignore"))

    expected = _fill_and_snapshot(model, take_snapshot, storage_path=scratch)
    with open_memory(storage_path=scratch, **SETTINGS) as memory:
        memory.backup(folder / "backup.tar.gz")
        for suffix in ("json", "jsonl", "md"):
            memory.export(folder / f"export.{suffix}")
    return expected


def _write_database(folder, scratch, model):
    """Write a dump of our tables. Procrastinate's are left out, and the `migrations` table names their version."""

    def take_snapshot():
        our_tables = sql(
            url, "select tablename from pg_tables where schemaname = 'qcdoc_mem' and tablename !~ '^procras'"
        )
        command = [
            find_programs() / "pg_dump",
            "--inserts",
            "--no-owner",
            *(f"--table=qcdoc_mem.{name}" for (name,) in our_tables),
        ]
        dump = subprocess.run([*command, url], capture_output=True, encoding="utf-8", check=True).stdout
        # Leave out comments, psql's own commands, settings and empty lines.
        (folder / "database.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|SET .*|)\n", "", dump), "utf-8")

    with Server() as server, server.database() as url:
        return _fill_and_snapshot(model, take_snapshot, storage_path=scratch, database_url=url)


def main(folder_name):
    """Write a new fixture, from both stores."""
    folder = HERE / folder_name
    folder.mkdir()
    for store_kind, write in (("files", _write_files), ("postgres", _write_database)):
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
            expected = write(folder, Path(scratch, "memory"), model)
        (folder / f"{store_kind}.json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
