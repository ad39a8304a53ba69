"""A host's own model as the extractor."""

import asyncio
import json

import pytest
from mcp import Client

from qcdoc_mem import QcdocMemError
from qcdoc_mem.contract import HostHooks, MemorySettings, build_memory_manager
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.settings import Defaults
from tests.support.common import (
    add,
    assistant,
    contents,
    days_ago,
    files_containing,
    reasons,
    store_settings,
    summary,
    user,
    write_files,
)

pytestmark = pytest.mark.both_stores
MOVED = [user("I moved to Lisbon", id="m1"), assistant("You own a yacht.")]


def proposal_to_move(old_id):
    facts = [
        add("User lives in Lisbon", "I moved to Lisbon", replaces=[old_id]),
        add("User owns a yacht", "You own a yacht"),
    ]
    return {"add": facts, "summaries": [summary("Lives in Lisbon.", "I moved to Lisbon")]}


@pytest.mark.parametrize("write_proposal", [dict, lambda proposal: f"Here:\n```json\n{json.dumps(proposal)}\n```"])
def test_a_proposal_passes_the_same_gates_and_is_one_commit(opened, model, history, write_proposal):
    hook_receipts = []
    memory = opened(model=model.settings, hooks=HostHooks(on_receipt=hook_receipts.append))
    receipt = memory.propose(
        MOVED, write_proposal(proposal_to_move(memory.remember("User lives in Porto")["id"])), thread_id="t"
    )
    assert (receipt["status"], receipt["extractor"], reasons(receipt)) == ("stored", "host", ["quote_not_found"])
    (fact,) = memory.get()["facts"]
    assert (fact["content"], fact["thread_id"], fact["message_id"]) == ("User lives in Lisbon", "t", "m1")
    assert (history()[0].id, history()[0].thread_id, len(history())) == (receipt["commit_id"], "t", 2)
    assert (model.requests, memory.status()["pending"], hook_receipts) == ([], 0, [receipt])


def test_a_dry_run_gives_the_same_decisions_and_changes_no_file(opened, root):
    def files():
        return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}

    def decisions(receipt):
        return [(item["decision"], item["content"]) for item in receipt["applied"] + receipt["rejected"]]

    proposal = proposal_to_move(opened().remember("User lives in Porto")["id"])
    before = files()
    dry_receipt = opened(read_only=True).propose(MOVED, proposal, dry_run=True)
    assert (dry_receipt["dry_run"], dry_receipt["commit_id"], files()) == (True, None, before)
    with pytest.raises(QcdocMemError, match="read-only"):
        opened(read_only=True).propose(MOVED, proposal)
    assert decisions(opened().propose(MOVED, proposal)) == decisions(dry_receipt)


@pytest.mark.parametrize("first", ["queued", "proposed"])
@pytest.mark.parametrize("ending", ["forget", "delete_fact"])
def test_a_thread_proposed_again_does_not_bring_back_what_was_taken_out(opened, first, ending):
    memory = opened()
    messages = [user("I live in Lisbon")]
    facts = [add("I live in Lisbon", "I live in Lisbon"), add("User rows", "I row")]
    if first == "queued":
        memory.remember_conversation(messages, thread_id="t", at=days_ago(1))
        memory.flush()
    else:
        memory.propose(messages, {"add": facts}, thread_id="t", at=days_ago(1))
    (fact,) = memory.get()["facts"]
    if ending == "delete_fact":
        memory.delete_fact(fact["id"])
    else:
        memory.forget()
    for _ in range(2):
        memory.propose([*messages, user("I row")], {"add": facts}, thread_id="t")
        assert (contents(memory), memory.status()["pending"]) == (["User rows"], 0)


def test_a_secret_in_the_messages_or_the_proposal_reaches_no_file(memory, root):
    text = "I deploy with ghp_" + "a1B2c3D4e5F6" * 3
    receipt = memory.propose([user(text)], {"add": [add(text, text), {"quote": text}], "remove": [{"id": text}]})
    assert (receipt["status"], "secret" in reasons(receipt), files_containing(root, "ghp_")) == ("nothing", True, [])


@pytest.mark.parametrize(
    ("messages", "proposal", "cause"),
    [
        (MOVED, {"adds": []}, "no list 'adds'"),
        (MOVED, [], "must be an object"),
        (MOVED, '{"add": [{"content": "Us', "truncated"),
        (MOVED, {"add": ["x" * 10**6]}, "1,000,000 characters"),
        ([{"role": "wizard", "content": "Hi"}], {}, "unknown role"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_with_its_cause(memory, messages, proposal, cause):
    with pytest.raises(QcdocMemError, match=cause) as raised:
        memory.propose(messages, proposal)
    assert raised.value.kind == "invalid_request"


@pytest.mark.parametrize("has_model", [False, True])
def test_an_mcp_host_is_given_the_teams_instructions_and_can_propose(root, model, tmp_path, opened, has_model):
    team = write_files(
        tmp_path / "team", {"guidance.md": "Never keep pay.", "agents/coach/system.md": "Coach's rules."}
    )
    settings = {**store_settings(root), "prompts_dir": team, "model": model.settings if has_model else None}
    manager = build_memory_manager(MemorySettings(backend_config=settings))

    async def use():
        async with Client(build_server(manager, Defaults())) as client:
            (listed,) = (await client.list_prompts()).prompts
            prompt = await client.get_prompt(listed.name, {"agent_name": "coach"})
            proposal = json.dumps({"add": [add("User lives in Lisbon", "I moved to Lisbon")]})
            result = await client.call_tool("memory_propose", {"messages": MOVED, "proposal": proposal})
            return client.instructions, prompt.messages[0].content.text, result.structured_content

    instructions, prompt, receipt = asyncio.run(use())
    manager.close()
    assert ("memory_propose" in instructions, "Never keep pay." in instructions) == (not has_model, True)
    assert all(part in prompt for part in ("Coach's rules.", "Never keep pay.", "memory_propose", '"readjudicate"'))
    assert (receipt["extractor"], contents(opened())) == ("host", ["User lives in Lisbon"])
