"""A marker word enters by every path, in a seeded random order. After an erasure no byte and no result has it."""

import hashlib
import io
import random
import re
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem import MemoryService
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import (
    add,
    assistant,
    contents,
    files_containing,
    remove,
    run_sql_if_postgres,
    summary,
    user,
    write_files,
)

pytestmark = [pytest.mark.both_stores, pytest.mark.usefixtures("no_rescan_delay")]
MARKER = "zqxcanary"
STEM = "zqxcanar"
SAID = f"I take {MARKER} every morning"
FACT = f"Takes {MARKER} every morning"
WHO = {"user_id": "ada", "agent_name": "nurse"}


class Embedder(DeterministicFakeEmbedding):
    """An embedder that records each text that contains the marker."""

    marked: list = []  # noqa: RUF012 - pydantic copies it for each instance.

    def embed_documents(self, texts):
        vectors = super().embed_documents(texts)
        self.marked += [text for text in texts if STEM in text.lower()]
        return vectors


class Planter:
    """Puts the marker into memory. Each `plant_` method uses one path, and `ids` collects what to erase afterwards."""

    def __init__(self, opened, model, root, store_kind):
        self.embedder = Embedder(size=8)
        self.settings = {"keep_conversations_days": 30, "review_categories": ["constraint"], "debounce_seconds": 3600}
        self.memory = opened(model=model.settings, embeddings=self.embedder, **self.settings)
        self.tool = MemoryService(*manager_and_defaults(self.memory), by_model=True)
        self.opened = opened
        self.model = model
        self.root = root
        self.on_files = store_kind == "files"
        self.ids = []
        self.threads = 0

    def extract(self, said, **decisions):
        self.threads += 1
        self.model.reply = decisions
        chat = [user(said), assistant(f"Noted. {said.replace('I ', 'You ')}.")]
        self.memory.remember_conversation(chat, thread_id=f"t{self.threads}", **WHO)
        return self.memory.flush(user_id="ada")["receipts"][-1]

    def save(self, text, **options):
        fact_id = self.memory.remember(text, at="2025-01-01", **options, **WHO)["id"]
        self.memory.flush(user_id="ada")
        return fact_id

    def add_pending_item(self, said, content, category="constraint"):
        return self.extract(said, add=[add(content, said, category=category)])["rejected"][0]["review_id"]

    def plant_extraction_with_a_summary(self):
        said = f"{SAID}. I keep bees"
        receipt = self.extract(
            said, add=[add(FACT, SAID), add("Keeps bees", said)], summaries=[summary(f"{FACT}. Keeps bees.", SAID)]
        )
        decisions = receipt["applied"] + receipt["rejected"]
        self.ids.append(next(decision["id"] for decision in decisions if decision["content"] == FACT))

    def plant_edit(self):
        fact_id = self.save(f"Buys {MARKER} in Leeds")
        self.memory.update_fact(fact_id, content="Buys bread in Leeds", **WHO)

    def plant_save_and_delete(self):
        self.memory.delete_fact(self.save(f"Stores {MARKER} in the fridge"), **WHO)

    def plant_merge(self):
        ids = [self.save(f"Plays the {instrument}", category="behavior") for instrument in (MARKER, "flute")]
        for instrument in "harp lute tuba viola organ banjo".split():
            self.memory.remember(f"Plays the {instrument}", category="behavior", **WHO)
        assert self.extract("I tidy up", merge=[{"ids": ids, "content": f"Plays the {MARKER} and the flute"}])[
            "applied"
        ]
        self.ids.append(ids[0])

    def plant_replacement(self):
        old = self.save(f"Works at {MARKER.title()}")
        said = "I work at Acme now"
        assert self.extract(said, add=[add("Works at Acme", said, replaces=[old])])["applied"]

    def plant_answer_and_dispute(self):
        said = f"My mornings are all {MARKER} now"
        reply = f"Since you take {MARKER} every morning, eat first."
        proposal = {"remove": [remove(self.save("Swims at dawn"), said)], "add": [add(reply, reply, category="answer")]}
        receipt = self.memory.propose([user(said), assistant(reply)], proposal, **WHO)
        assert (len(receipt["applied"]), "review_id" in receipt["rejected"][0]) == (1, True)

    def plant_request_to_forget(self):
        said = f"Please forget that I collect {MARKER} stamps"
        assert self.extract(said, remove=[remove(self.save(f"Collects {MARKER} stamps"), said)])["applied"]

    def plant_approval(self):
        review_id = self.add_pending_item(f"I am allergic to {MARKER}", f"Is allergic to {MARKER}")
        self.ids.append(self.memory.approve(review_id, **WHO)["id"])

    def plant_rewording(self):
        self.memory.approve(
            self.add_pending_item(f"I can't drive after {MARKER}", f"Can't drive after {MARKER}"),
            content="Walks",
            **WHO,
        )

    def plant_rejection(self):
        review_id = self.add_pending_item(f"The {MARKER} has kept me busy", f"Sells {MARKER} to Initech", "context")
        self.memory.reject(review_id, **WHO)
        self.ids.append(review_id)

    def plant_pending_items(self):
        self.add_pending_item(f"I can't swim in {MARKER} lake", f"Can't swim in {MARKER} lake")
        self.tool.update_fact(self.save("Avoids lifts", category="constraint"), content=f"Avoids {MARKER}", **WHO)

    def plant_undo(self):
        said = f"I grow {MARKER} tomatoes"
        self.memory.undo(self.extract(said, add=[add(f"Grows {MARKER} tomatoes", said)])["commit_id"], **WHO)

    def plant_refused_proposal(self):
        self.extract(
            "I row", add=[add(f"Sells {MARKER}", "words that nobody said")], summaries=[summary(FACT, "I row")]
        )

    def plant_import(self):
        elsewhere = self.root.with_name("elsewhere")
        other = self.opened(storage_path=elsewhere, database_url=None, **self.settings)
        other.delete_fact(other.remember(f"Once sold {MARKER} shares", **WHO)["id"], **WHO)
        self.ids.append(other.remember(f"Owns a boat named {MARKER.title()}", **WHO)["id"])
        other.export(elsewhere.with_suffix(".json"))
        self.memory.import_memory(elsewhere.with_suffix(".json"))

    def plant_hand_written_files(self):
        if self.on_files:
            files = {"hand.md": f"Paints {MARKER} portraits", "walks.md": f"---\nwhy: {MARKER}\n---\nHikes on Sundays"}
            write_files(self.root / "users/ada/agents/nurse/facts", files)
            self.memory.update_fact("walks", confidence=0.5, **WHO)
            self.ids.append("hand")

    def plant_reads(self):
        self.memory.search(MARKER, **WHO)
        self.memory.context(f"what about {MARKER}", **WHO)

    def plant_elsewhere(self):
        """These are not the agent's own, so erasing the agent leaves them."""
        note = self.memory.note("diary", FACT, f"{FACT}. Slept well.", tags=[FACT], user_id="ada")
        self.memory.note("diary", FACT, f"Slept badly. {FACT}.", note_id=note["id"], user_id="ada")
        proposal = {"summaries": [summary(f"{FACT}. Rows.", SAID)]}
        assert self.memory.propose([user(f"{SAID}. I row.")], proposal, user_id="ada", agent_name="coach")["applied"]

    def leave_work_queued(self):
        self.model.status = 400
        self.model.error = f"cannot read: {SAID}"
        self.memory.remember_conversation([user(f"{MARKER} makes me sleepy")], thread_id="failed", **WHO)
        self.memory.flush(user_id="ada", timeout_seconds=5)
        self.model.error = "still down"
        self.memory.remember_conversation([user(f"More {MARKER} today. I play chess.")], thread_id="queued", **WHO)

    def find_marker_in_results(self, memory):
        """Make every kind of read, and return the marker with its surroundings wherever it shows."""
        results = [memory.review(), memory.audit(), memory.status(), memory.doctor(), memory.notes(user_id="ada")]
        for agent_name in ("nurse", "coach", None):
            who = {"user_id": "ada", "agent_name": agent_name}
            results += [memory.get(**who), memory.history(limit=1000, **who), memory.context(project="diary", **who)]
            results += [memory.search(MARKER, **who)["results"], memory.context(MARKER, **who)["context"]]
        memory.export(exported := io.StringIO())
        return re.findall(f".{{,80}}{STEM}.{{,40}}", str([results, exported.getvalue()]).lower())

    def marked_vectors(self):
        digests = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in self.embedder.marked]
        stored = [path.read_bytes() for path in self.root.rglob(".vectors/*")]
        stored += [digest for (digest,) in run_sql_if_postgres("select hash from vectors")]
        still_stored = []
        for digest in digests:
            if any(digest in data for data in stored):
                still_stored.append(digest)
        return still_stored


PATHS = [name for name in dir(Planter) if name.startswith("plant_")]


@pytest.mark.files_only
@pytest.mark.parametrize("path", PATHS)
def test_one_erasure_is_enough_for_each_path_alone(opened, model, root, store_kind, path):
    planter = Planter(opened, model, root, store_kind)
    getattr(planter, path)()
    fact_id = planter.ids[0] if planter.ids else planter.save(FACT)
    planter.memory.delete_fact(fact_id, erase=True, **WHO)
    assert files_containing(root, STEM) == planter.marked_vectors() == []


@pytest.mark.parametrize(("erased", "seed"), [("facts", 1), ("agent", 2), ("user", 3)])
def test_no_trace_of_the_marker_is_left(opened, model, root, tmp_path, store_kind, erased, seed):
    planter = Planter(opened, model, root, store_kind)
    memory = planter.memory
    memory.remember("Likes tea", user_id="bo")
    paths = list(PATHS)
    if erased == "agent":
        paths.remove("plant_elsewhere")
    shuffler = random.Random(seed)
    shuffler.shuffle(paths)
    if erased == "user":  # A user's files or rows are deleted unread, so a few paths that fill every kind will do.
        paths = ["plant_extraction_with_a_summary", "plant_elsewhere", "plant_pending_items"]
    for name in paths:
        getattr(planter, name)()
    planter.leave_work_queued()
    folders = [root]
    if store_kind == "files":
        memory.backup(tmp_path / "backup.tgz")
        folders.append(Path(memory.restore(tmp_path / "backup.tgz")["replaced"]))
        memory.reindex()
    other_process = opened(extractor="none", **planter.settings)
    assert planter.find_marker_in_results(other_process)
    assert planter.marked_vectors()

    if erased == "facts":
        shuffler.shuffle(planter.ids)
        for fact_id in planter.ids:
            memory.delete_fact(fact_id, erase=True, **WHO)
        assert {"Keeps bees", "Plays the flute", "Buys bread in Leeds", "Works at Acme"} <= set(contents(memory, **WHO))
    else:
        memory.forget(user_id="ada", agent_name="nurse" if erased == "agent" else None)

    for reader in (planter.tool, other_process):
        assert planter.find_marker_in_results(reader) == []
        reader.audit()
    for folder in folders:
        assert files_containing(folder, STEM) + list(folder.rglob(f"*{STEM}*")) == []
    assert planter.marked_vectors() == []
    assert contents(memory, user_id="bo") == ["Likes tea"]
