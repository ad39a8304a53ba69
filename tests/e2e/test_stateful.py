"""Random sequences of operations on a real store, against a simple model of it, or against its own undo."""

import json
import random
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from qcdoc_mem import QcdocMemError, open_memory
from tests.support.common import add, fact_file, files_containing, remove, user

pytestmark = [pytest.mark.usefixtures("no_rescan_delay"), pytest.mark.slow]


@dataclass(frozen=True)
class Change:
    """A fact's word before and after a commit. None means that the fact did not exist."""

    fact_id: str
    before: str | None
    after: str | None


class MemoryMachine(RuleBasedStateMachine):
    """Every version of a fact ends in a random word that is used only once, and the model keeps track of those."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name) / "memory"
        self.memory = open_memory(storage_path=self.root, keep_conversations_days=1)
        self.facts = {}  # The word of each current fact, by its id.
        self.commits = {}  # The `Change` that each commit made, by the commit's id.
        self.all_words = {}  # Every word that a fact has had, by its id, until the fact is erased.
        self.erased_words = set()
        self.conversations = []
        self.random = random.Random(0)

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()

    def new_word(self):
        return "".join(self.random.choices("bcdfghjkmnpqrtvwxz", k=10)).capitalize()

    def record_commit(self, fact_id, word):
        """Check that the store has a new commit, and record in the model that it gave a fact this word."""
        commit_id = self.memory.history(limit=1)["commits"][0]["id"]
        assert commit_id not in self.commits
        old_word = self.facts.pop(fact_id, None)
        self.commits[commit_id] = Change(fact_id, old_word, word)
        self.all_words.setdefault(fact_id, set()).update({old_word, word} - {None})
        if word:
            self.facts[fact_id] = word

    def pick(self, data, ids):
        """Choose an id by its position, since ids are random and a run must be repeatable."""
        return list(ids)[data.draw(st.integers(0, len(ids) - 1))]

    @rule()
    def save(self):
        word = self.new_word()
        self.record_commit(self.memory.remember(f"I live in {word}")["id"], word)

    @rule()
    def extract(self):
        word = self.new_word()
        text = f"I have a friend called {word}"
        messages = [user(f"{text}.")]
        self.conversations.append(messages)
        receipt = self.memory.propose(messages, {"add": [add(text, text)]}, thread_id=word.lower()[::-1])
        self.record_commit(receipt["applied"][0]["id"], word)

    @rule()
    def queue(self):
        word = self.new_word()
        messages = [user(f"I am allergic to {word}.")]
        self.conversations.append(messages)
        self.memory.remember_conversation(messages)
        receipt = self.memory.flush()["receipts"][-1]
        self.record_commit(receipt["applied"][0]["id"], word)

    @precondition(lambda self: self.erased_words)
    @rule()
    def send_the_erased_turns_again(self):
        for messages in self.conversations:
            if any(word in messages[0]["content"] for word in self.erased_words):
                self.memory.remember_conversation(messages, thread_id="again", again=True)
        assert self.memory.flush()["ok"]

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def edit(self, data):
        fact_id = self.pick(data, self.facts)
        word = self.new_word()
        self.memory.update_fact(fact_id, content=f"I work at {word}")
        self.record_commit(fact_id, word)

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def edit_by_hand(self, data):
        fact_id = self.pick(data, self.facts)
        word = self.new_word()
        path = fact_file(self.root, fact_id)
        path.write_text(f"{path.read_text().rpartition('---')[0]}---\nI sail to {word}\n")
        self.facts[fact_id] = word
        # Text that was only ever written and overwritten by hand is unknown to history, and so to erasure.
        known_words = {word}
        for change in self.commits.values():
            if change.fact_id == fact_id:
                known_words |= {change.before, change.after}
        self.all_words[fact_id] = known_words - {None}

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def delete(self, data):
        fact_id = self.pick(data, self.facts)
        self.memory.delete_fact(fact_id)
        self.record_commit(fact_id, None)

    @precondition(lambda self: self.commits)
    @rule(data=st.data())
    def undo(self, data):
        commit_id = self.pick(data, self.commits)
        change = self.commits[commit_id]
        current_word = self.facts.get(change.fact_id)
        result = self.memory.undo(commit_id)
        has_conflict = current_word not in (change.before, change.after)
        assert [conflict["id"] for conflict in result["conflicts"]] == ([change.fact_id] if has_conflict else [])
        assert bool(result["commit_id"]) == (current_word == change.after)
        if current_word == change.after:
            self.record_commit(change.fact_id, change.before)

    @precondition(lambda self: self.all_words)
    @rule(data=st.data())
    def erase(self, data):
        fact_id = self.pick(data, self.all_words)
        self.memory.delete_fact(fact_id, erase=True)
        self.erased_words |= self.all_words.pop(fact_id)
        self.facts.pop(fact_id, None)
        erased_commit_ids = [commit_id for commit_id, change in self.commits.items() if change.fact_id == fact_id]
        for commit_id in erased_commit_ids:
            del self.commits[commit_id]
            with pytest.raises(QcdocMemError, match="no commit"):
                self.memory.undo(commit_id)

    @rule()
    def restart(self):
        self.memory.close()
        self.memory = open_memory(storage_path=self.root, keep_conversations_days=1)

    @invariant()
    def the_store_agrees_with_the_model(self):
        stored_words = {fact["id"]: fact["content"].split()[-1].rstrip(".") for fact in self.memory.get()["facts"]}
        assert stored_words == self.facts
        assert [commit["id"] for commit in self.memory.history(limit=1_000)["commits"]] == list(self.commits)[::-1]
        for fact_id, words in self.all_words.items():
            for word in words:
                hits = self.memory.search(word)["results"]
                if self.facts.get(fact_id) == word:
                    assert [hit["id"] for hit in hits if hit["kind"] == "fact"] == [fact_id]
                else:
                    assert hits == []
        assert not [word for word in self.erased_words if files_containing(self.root, word.lower())]


TestMemory = MemoryMachine.TestCase
TestMemory.settings = settings(max_examples=30, stateful_step_count=20, phases=[Phase.generate])


def take_a_step_in_time(memory, chance, day):
    """Do one random thing that ends, disputes, settles or edits a fact. It may be dated before the last few."""
    facts = sorted(memory.get(include_past=True)["facts"], key=lambda fact: (fact["content"], fact["created_at"]))
    items = sorted(memory.review()["items"], key=lambda item: (item["content"], item["kind"]))
    homes = [fact["id"] for fact in facts if fact["current"] and fact["content"].startswith("Lives")]
    diets = [fact["id"] for fact in facts if fact["current"] and "vegetarian" in fact["content"]]
    at = date(2025, 1, 1) + timedelta(days=10 * day - chance.choice([0, 0, 0, 55]))

    def say(text, **proposal):
        memory.propose([user(text)], proposal, at=at.isoformat(), thread_id=f"day-{day}")

    action = chance.choice(["move", "move", "diet", "diet", "edit", "approve", "approve", "reject", "undo"])
    if action == "move":
        city = chance.choice(["Porto", "Oslo", "Lima"])
        said = f"I moved to {city}"
        say(said, add=[add(f"Lives in {city}", said, category="identity", replaces=homes)])
    elif action == "diet" and diets:
        said = chance.choice(["I'm not vegetarian anymore", "I gave up the cello"])
        say(said, remove=[remove(diets[0], said)])
    elif action == "diet":
        said = "I'm vegetarian and play the cello"
        say(said, add=[add("Is vegetarian and plays the cello", said)])
    elif action == "edit" and facts:
        memory.update_fact(chance.choice(facts)["id"], confidence=0.7 + day / 1_000)
    elif action == "approve" and items:
        item = chance.choice(items)
        memory.approve(item["id"], content="Plays the cello" if "cello" in item["content"] else None)
    elif action == "reject" and items:
        memory.reject(chance.choice(items)["id"])
    elif action == "undo" and facts:
        memory.undo(chance.choice(memory.history(limit=5)["commits"])["id"])


def state_of(memory):
    fields = ("id", "content", "confidence", "current", "valid_until", "disputed_by")
    return sorted(json.dumps([fact[name] for name in fields]) for fact in memory.get(include_past=True)["facts"])


@pytest.mark.parametrize("seed", range(2))
def test_each_step_in_time_can_be_undone_and_redone_and_the_result_exported(opened, tmp_path, seed):
    memory = opened(review_categories=["identity"] if seed % 2 else [])
    chance = random.Random(seed)
    for day in range(25):
        before = state_of(memory)
        take_a_step_in_time(memory, chance, day)
        after = state_of(memory)
        if after != before and chance.random() < 0.5:
            for expected in (before, after):
                memory.undo(memory.history(limit=1)["commits"][0]["id"])
                assert state_of(memory) == expected
    memory.export(tmp_path / "export.json")
    copy = opened(storage_path=tmp_path / "copy")
    for _ in range(2):
        copy.import_memory(tmp_path / "export.json")
        assert state_of(copy) == state_of(memory)
