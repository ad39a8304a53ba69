"""Memory with some of everything, as a release stored it.

`python -m tests.promises.stored NAME` writes today's format into a new folder beside this file. It needs PostgreSQL,
best the oldest at hand, whose dump every later one loads. A folder that has been released is never changed.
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
from tests.support.postgres import Server, programs, sql

HERE = Path(__file__).parent
USERS = ("ada", "Bo/é 李")
SETTINGS = {"keep_conversations_days": 36_500, "background_extraction": False}
MOVED = [user("I live in Porto. I keep bees.", id="m1"), assistant("How many hives?", id="m2")]
ROWS = [user("I row on Sundays", id="r1")]
CHEF = {"user_id": "ada", "agent_name": "chef"}
ERASED = "I take zqxcanary every morning"
_BY_HAND = "---\ncreatedAt: 2026-02-01\nmood: calm\n# Ask about the boat.\n---\nSails on Sundays\n"


def fill(memory, model):
    """Return what a test needs to know and could not read back."""

    def talk(thread, messages, at, **decisions):
        model.reply = decisions
        memory.remember_conversation(messages, thread_id=thread, at=at, user_id="ada")
        return memory.flush()["receipts"][-1]

    bees, porto = add("Keeps bees", "I keep bees", valid_days=400), add("Lives in Porto", "I live in Porto")
    about = [summary("Keeps bees.", "I keep bees")]
    first = talk(
        "january", MOVED, "2026-01-05T10:00:00Z", add=[bees, porto, add("Owns a yacht", "I keep bees")], summaries=about
    )
    bees_id, porto_id = (each["id"] for each in first["applied"] if each["decision"] == "add")
    lisbon = add("Lives in Lisbon", "I moved to Lisbon", category="identity", replaces=[porto_id])
    grams = add("Wants amounts in grams", "use grams, not cups", category="correction", avoid="cups")
    said = [user("I moved to Lisbon. I still keep bees. Please use grams, not cups.")]
    talk(
        "june",
        said,
        "2026-06-01T08:30:00Z",
        add=[lisbon, grams],
        reinforce=[{"id": bees_id, "quote": "I still keep bees"}],
    )
    secret = talk("health", [user(ERASED)], "2026-06-02T09:00:00Z", add=[add("Takes zqxcanary every morning", ERASED)])
    memory.delete_fact(secret["applied"][0]["id"], erase=True, user_id="ada")
    memory.update_fact(memory.remember("Likes tea", **CHEF)["id"], content="Likes green tea", **CHEF)
    memory.note(
        "Kiln", "Glaze: why tenmoku", "# Why\n\nIt hides 咖啡 stains.", type="decision", tags=["a b"], user_id="ada"
    )
    memory.note("Kiln", "Half fired", "Next: the lids.", type="handoff", author="codex", user_id="ada")
    memory.rules("Be brief.", user_id="ada")
    memory.rules("Use Celsius.", project="Kiln", user_id="ada")
    memory.remember("对花生过敏", category="constraint", confidence=0.8, user_id=USERS[1])
    _tidy_the_chefs_facts(memory)
    manager_and_defaults(memory)[0].shares_thread("ada", "shared", joining=True)
    memory.search("bees", user_id="ada")
    memory.context("花生", user_id=USERS[1])

    chess, asked = memory.remember("Plays chess", user_id="cy")["id"], "Please forget that I play chess"
    memory.propose([user(asked)], {"remove": [remove(chess, asked)]}, user_id="cy")
    memory.remember_conversation([user("I own a canoe")], thread_id="t", user_id="gone")
    memory.forget(user_id="gone")

    memory.remember_conversation([user("Let's go off the record.")], thread_id="private", user_id="eve")
    rowing = memory.propose(ROWS, {"add": [add("Rows", "I row on Sundays")]}, thread_id="rowing", user_id="eve")
    memory.delete_fact(rowing["applied"][0]["id"], user_id="eve")
    memory.prune(history_days=0, user_id="eve")

    model.status = 500
    memory.remember_conversation([user("I play the oboe")], thread_id="failed", user_id="ada")
    memory.flush()
    model.status = 200
    memory.remember_conversation([user("I'm vegetarian")], thread_id="queued", user_id="ada")
    memory.remember_conversation([user("I collect stamps")], thread_id="dropped", user_id="ada")
    return {"token": memory.create_token(user_id="ada", name="laptop", read_only=True)["token"]}


def _tidy_the_chefs_facts(memory):
    def save(text, **fields):
        return memory.remember(text, **fields, **CHEF)["id"]

    baking = {"add": [add("Bakes on Fridays", "I bake on Fridays")]}
    old = memory.propose([user("I bake on Fridays")], baking, at="2025-01-01", **CHEF)["applied"][0]["id"]
    french = save("Knows French cooking", category="knowledge")
    thai = save("Knows Thai cooking", category="knowledge")
    memory.update_fact(save("Dislikes dill", at="2026-12-01"), category="preference", confidence=0.75, **CHEF)
    merge = {"ids": [french, thai], "content": "Knows French cooking and Thai cooking", "category": "knowledge"}
    proposal = {"readjudicate": [{"id": old, "verdict": "extend", "valid_days": 900}], "merge": [merge]}
    proposal["summaries"] = [summary("Cooks for a living.", "I cook for a living", "workContext")]
    assert len(memory.propose([user("I cook for a living.")], proposal, **CHEF)["applied"]) == 3


def _hold_one_of_each(**place):
    with open_memory(review_categories=["*"], **place, **SETTINGS) as memory:
        tools, who = MemoryService(*manager_and_defaults(memory), by_model=True), {"user_id": USERS[1]}
        tools.update_fact(memory.get(**who)["facts"][0]["id"], content="对花生和核桃过敏", **who)
        tools.note("Garden", "Beans", "Sow in May.", **who)
        tools.propose([user("I teach maths")], {"summaries": [summary("Teaches maths.", "I teach maths")]}, **who)
        assert {item["kind"] for item in memory.review(**who)["items"]} == {"edit", "note", "summary"}


def _exported(memory, user_id):
    """This has the fields that no other result shows."""
    memory.export(stream := io.StringIO(), user_id=user_id)
    return json.loads(stream.getvalue())["users"]


def records(memory):
    """What an export carries. Reading adds to the audit, so call `upkeep` first."""
    scopes = [("ada", None), ("ada", "chef"), (USERS[1], None)]
    return {name: _exported(memory, name) for name in USERS} | {
        f"{name}/{agent}": {
            "get": memory.get(user_id=name, agent_name=agent),
            "history": memory.history(limit=100, user_id=name, agent_name=agent),
            "review": memory.review(user_id=name, agent_name=agent),
            "notes": memory.notes(user_id=name),
            "rules": [memory.rules(user_id=name, project=project) for project in (None, "Kiln")],
            "turns": sorted(
                (
                    {**hit, "score": 0}
                    for hit in memory.search("I hives", kinds=["turn"], user_id=name, agent_name=agent)["results"]
                ),
                key=lambda hit: hit["id"],
            ),
        }
        for name, agent in scopes
    }


def upkeep(memory, made_at):
    """What only the store itself holds."""
    with closing(open_store(manager_and_defaults(memory)[0].settings)) as store:
        days, receipts = store.daily_usage(made_at, 2), store.receipts("ada", made_at - timedelta(days=1))
        uses = store.dump_user("ada").fact_uses
    return {
        "audit": [memory.audit(user_id=name) for name in USERS],
        "tokens": memory.list_tokens(),
        "queue": {key: memory.status(user_id="ada")[key] for key in ("pending", "failed")},
        "receipts": receipts,
        "calls": sum(day.calls for day in days.values()),
        "uses": {key: use.count for each in uses.values() for key, use in each.items()},
    }


def _made(model, take, **place):
    eager = {"consolidation_min_facts": 2, "staleness_min_candidates": 1}
    with open_memory(model=model.settings, **eager, **place, **SETTINGS) as memory:
        known = fill(memory, model)
    _hold_one_of_each(**place)
    take()
    with open_memory(**place, **SETTINGS) as memory:
        now = datetime.now(UTC)
        return {**known, "made_at": now.isoformat(), "upkeep": upkeep(memory, now), "records": records(memory)}


def _write_files(folder, scratch, model):
    def take():
        write_files(scratch, {"users/ada/agents/__default__/facts/by-hand.md": _BY_HAND})
        with mock.patch.object(journal, "recover"), open_memory(storage_path=scratch, **SETTINGS) as memory:
            memory.remember("Was saved just before a crash", user_id="dee")
        # Git would obey that file, and leave out the dot-folders.
        shutil.copytree(scratch, folder / "data", ignore=shutil.ignore_patterns(".gitignore"))

    expected = _made(model, take, storage_path=scratch)
    with open_memory(storage_path=scratch, **SETTINGS) as memory:
        memory.backup(folder / "backup.tar.gz")
        for suffix in ("json", "jsonl", "md"):
            memory.export(folder / f"export.{suffix}")
    return expected


def _write_database(folder, scratch, model):
    """Procrastinate's part of the schema is left out, since it is theirs. The `migrations` table names it."""

    def take():
        ours = sql(url, "select tablename from pg_tables where schemaname = 'qcdoc_mem' and tablename !~ '^procras'")
        command = [
            programs() / "pg_dump",
            "--inserts",
            "--no-owner",
            *(f"--table=qcdoc_mem.{name}" for (name,) in ours),
        ]
        dump = subprocess.run([*command, url], capture_output=True, encoding="utf-8", check=True).stdout
        (folder / "database.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|SET .*|)\n", "", dump), "utf-8")

    with Server() as server, server.database() as url:
        return _made(model, take, storage_path=scratch, database_url=url)


if __name__ == "__main__":
    (target := HERE / sys.argv[1]).mkdir()
    for name, write in (("files", _write_files), ("postgres", _write_database)):
        with tempfile.TemporaryDirectory() as temporary, ScriptedModel() as scripted:
            made = write(target, Path(temporary, "memory"), scripted)
        (target / f"{name}.json").write_text(json.dumps(made, ensure_ascii=False, indent=1) + "\n", "utf-8")
