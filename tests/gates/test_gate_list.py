"""The list of gates, and the gates that several kinds of decision share: shape, labels, length and secrets."""

import inspect
import pkgutil
from importlib import import_module

import pytest

from qcdoc_mem.gates import decisions, gate_list
from qcdoc_mem.gates.context import GateContext, LockedContext, Rejection
from qcdoc_mem.gates.gate_list import GATES
from tests.support.common import contents, reasons, remove, summary

SECRET = "password is zq7Xv9-canary"
PETS = "bees hens goats ducks geese rabbits pigeons snails".split()


def test_every_gate_that_is_written_is_in_the_list():
    modules = [gate_list]
    for module in pkgutil.iter_modules(decisions.__path__, f"{decisions.__name__}."):
        modules.append(import_module(module.name))
    written = set()
    for module in modules:
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if name == "apply" or name.startswith("_"):
                continue
            if function.__annotations__.get("return") == Rejection | None:
                written.add(function)
    assert written == {gate.check for gate in GATES}


def test_the_list_is_in_the_order_in_which_the_gates_run():
    needs_lock = [gate.needs_lock for gate in GATES]
    assert needs_lock == sorted(needs_lock), "the gates that need no lock run first, so list them first"
    for gate in GATES:
        context_type = gate.check.__annotations__["context"]
        assert context_type is GateContext or (context_type is LockedContext and gate.needs_lock), gate.check.__name__


def test_an_unknown_verdict_is_malformed(memory, learn):
    fact_id = memory.remember("User keeps bees")["id"]
    receipt = learn("Please list the planets", readjudicate=[{"id": fact_id, "verdict": "delete"}])
    assert reasons(receipt) == ["malformed"]


def test_a_removal_and_a_summary_need_a_scope(memory, learn):
    fact_id = memory.remember("User keeps bees")["id"]
    said = "I no longer keep bees"
    receipt = learn(said, remove=[remove(fact_id, said, scope="")], summaries=[summary("Keeps none.", said, scope="")])
    assert reasons(receipt) == ["missing_label", "missing_label"]
    assert contents(memory) == ["User keeps bees"]


@pytest.mark.parametrize(("ending", "reason"), [(" Keeps bees." * 200, "too_long"), (f" The {SECRET}", "secret")])
def test_a_summary_must_be_short_and_free_of_secrets(memory, learn, ending, reason):
    receipt = learn("I keep bees", summaries=[summary(f"Keeps bees.{ending}", "I keep bees")])
    assert reasons(receipt) == [reason]
    assert not any(memory.get()["summaries"].values())


@pytest.mark.parametrize(("ending", "reason"), [(" and hens" * 300, "too_long"), (f". The {SECRET}", "secret")])
def test_a_merged_fact_must_be_short_and_free_of_secrets(memory, learn, ending, reason):
    ids = [memory.remember(f"User keeps {pet}")["id"] for pet in PETS]
    receipt = learn("Please list the planets", merge=[{"ids": ids[:2], "content": f"User keeps bees and hens{ending}"}])
    assert reasons(receipt) == [reason]
    assert len(contents(memory)) == len(PETS)
