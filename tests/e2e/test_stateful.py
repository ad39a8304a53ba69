"""Random sequences of operations on a real store, against a simple model of it."""

import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from qcdoc_mem import QcdocMemError, open_memory
from tests.support.common import add, fact_file, files_holding, user

pytestmark = [pytest.mark.usefixtures("no_rescan_delay"), pytest.mark.slow]


class Memory(RuleBasedStateMachine):
    """The model is each fact's word by id, and for each commit the words before and after. No word is used twice."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name) / "memory"
        self.memory = open_memory(storage_path=self.root, keep_conversations_days=1)
        self.facts, self.commits, self.words, self.erased, self.said = {}, {}, {}, set(), []
        self.random = random.Random(0)

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()

    def word(self):
        return "".join(self.random.choices("bcdfghjkmnpqrtvwxz", k=10)).capitalize()

    def committed(self, changes):
        latest = self.memory.history(limit=1)["commits"][0]["id"]
        assert latest not in self.commits
        self.commits[latest] = {key: (self.facts.get(key), word) for key, word in changes.items()}
        for key, word in changes.items():
            self.words.setdefault(key, set()).update(filter(None, (word, self.facts.pop(key, None))))
            self.facts |= {key: word} if word else {}

    def pick(self, data, among):
        """By position, since ids are random and a run must be repeatable."""
        return list(among)[data.draw(st.integers(0, len(among) - 1))]

    @rule()
    def save(self):
        word = self.word()
        self.committed({self.memory.remember(f"I live in {word}")["id"]: word})

    @rule()
    def extract(self):
        self.said.append([user(f"I have a friend called {(word := self.word())}.")])
        text = self.said[-1][0]["content"][:-1]
        receipt = self.memory.propose(self.said[-1], {"add": [add(text, text)]}, thread_id=word.lower()[::-1])
        self.committed({receipt["applied"][0]["id"]: word})

    @rule()
    def queue(self):
        self.said.append([user(f"I am allergic to {(word := self.word())}.")])
        self.memory.remember_conversation(self.said[-1])
        self.committed({self.memory.flush()["receipts"][-1]["applied"][0]["id"]: word})

    @precondition(lambda self: self.erased)
    @rule()
    def send_the_erased_turns_again(self):
        for messages in self.said:
            if any(word in messages[0]["content"] for word in self.erased):
                self.memory.remember_conversation(messages, thread_id="again", again=True)
        assert self.memory.flush()["ok"]

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def edit(self, data):
        key, word = self.pick(data, self.facts), self.word()
        self.memory.update_fact(key, content=f"I work at {word}")
        self.committed({key: word})

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def edit_by_hand(self, data):
        key, word = self.pick(data, self.facts), self.word()
        path = fact_file(self.root, key)
        path.write_text(f"{path.read_text().rpartition('---')[0]}---\nI sail to {word}\n")
        self.facts[key] = word
        # Text that was only ever written and overwritten by hand is unknown to history, and so to erasure.
        recorded = {each for changes in self.commits.values() for each in changes.get(key, ()) if each}
        self.words[key] = recorded | {word}

    @precondition(lambda self: self.facts)
    @rule(data=st.data())
    def delete(self, data):
        self.memory.delete_fact(key := self.pick(data, self.facts))
        self.committed({key: None})

    @precondition(lambda self: self.commits)
    @rule(data=st.data())
    def undo(self, data):
        ((key, (before, after)),) = self.commits[commit_id := self.pick(data, self.commits)].items()
        now, result = self.facts.get(key), self.memory.undo(commit_id)
        clash = now not in (before, after) and bool(now or before)
        assert [each["id"] for each in result["conflicts"]] == [key] * clash
        assert bool(result["commit_id"]) == (now == after)
        if now == after:
            self.committed({key: before})

    @precondition(lambda self: self.words)
    @rule(data=st.data())
    def erase(self, data):
        self.memory.delete_fact(key := self.pick(data, self.words), erase=True)
        self.erased |= self.words.pop(key)
        self.facts.pop(key, None)
        for commit_id in [each for each, changes in self.commits.items() if key in changes]:
            del self.commits[commit_id]
            with pytest.raises(QcdocMemError, match="no commit"):
                self.memory.undo(commit_id)

    @rule()
    def restart(self):
        self.memory.close()
        self.memory = open_memory(storage_path=self.root, keep_conversations_days=1)

    @invariant()
    def the_store_agrees_with_the_model(self):
        assert {
            fact["id"]: fact["content"].split()[-1].rstrip(".") for fact in self.memory.get()["facts"]
        } == self.facts
        assert [commit["id"] for commit in self.memory.history(limit=1_000)["commits"]] == list(self.commits)[::-1]
        for key, words in self.words.items():
            for word in words:
                found = self.memory.search(word)["results"]
                assert [hit["id"] for hit in found if hit["kind"] == "fact"] == [key] * (self.facts.get(key) == word)
                assert not found or self.facts.get(key) == word
        assert not [word for word in self.erased if files_holding(self.root, word.lower())]


TestMemory = Memory.TestCase
TestMemory.settings = settings(max_examples=30, stateful_step_count=20, phases=[Phase.generate])
