"""Which turns are kept for search, when they are hidden, and when they expire."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from qcdoc_mem import count_tokens
from qcdoc_mem.middleware import MemoryMiddleware, memory_retriever
from tests.support.agents import config
from tests.support.common import (
    PROJECT,
    add,
    assistant,
    fact_file,
    files_containing,
    on_files,
    remove,
    run_sql_if_postgres,
    user,
)
from tests.support.configs import write_config

pytestmark = pytest.mark.both_stores
PORTO = "I live in Porto, above a bakery"
KILN = [
    user("The kiln cracked at 900 degrees.", id="m1", name="Ada", timestamp="2026-03-02T09:00:00Z"),
    assistant("Try a slower ramp.", id="m2", timestamp="2026-03-02T09:01:00Z"),
]


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, keep_conversations_days=30)


def search_turns(memory, query, **options):
    return [hit["content"] for hit in memory.search(query, kinds=["turn"], **options)["results"]]


def backdate(root, days):
    """Make every kept turn `days` older, in whichever store the test uses."""
    received_at = f"received_at - interval '{days} days'"
    expires_at = f"expires_at - interval '{days} days'"
    dates_as_json = f"jsonb_build_object('received_at', {received_at}, 'expires_at', {expires_at})"
    run_sql_if_postgres(
        f"update records set received_at = {received_at}, expires_at = {expires_at}, "
        f"data = (data::jsonb || {dates_as_json})::json where kind = 'turn'"
    )
    run_sql_if_postgres("update users set epoch = epoch || '.'")
    for path in root.rglob(".turns/*/*.jsonl"):
        lines = [json.loads(line) for line in path.read_text().splitlines() if line]
        for line in lines:
            for key in ("received_at", "expires_at"):
                line[key] = (datetime.fromisoformat(line[key]) - timedelta(days=days)).isoformat()
        path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def test_turns_are_not_kept_by_default(opened, root):
    memory = opened()
    memory.remember_conversation(KILN)
    memory.flush()
    assert search_turns(memory, "kiln") == []
    assert files_containing(root, "kiln") == []


@pytest.mark.parametrize("extractor", ["rules", "none"])
def test_a_turn_is_found_at_once_by_any_process_with_its_origin_and_only_by_its_owner(opened, extractor):
    memory = opened(keep_conversations_days=1, extractor=extractor)
    other = opened()
    assert search_turns(other, "kiln") == []
    assert [memory.remember_conversation(KILN, thread_id="t")["queued"] for _ in range(2)] == [2, 0]
    first, reply = other.search("what did I say about the kiln?")["results"]
    assert first | {"id": ""} == {
        "id": "",
        "kind": "turn",
        "content": KILN[0]["content"],
        "role": "user",
        "speaker": "Ada",
        "score": 1.0,
        "thread_id": "t",
        "message_id": "m1",
        "created_at": "2026-03-02T09:00:00Z",
    }
    assert reply["role"] == "assistant"
    assert reply["message_id"] == "m2"
    assert search_turns(other, "kiln", user_id="bo") == search_turns(other, "kiln", agent_name="chef") == []


def test_a_hosts_proposal_keeps_its_turns_once_and_a_dry_run_keeps_none(memory):
    memory.propose(KILN, {}, dry_run=True)
    assert search_turns(memory, "kiln") == []
    for _ in range(2):
        memory.propose(KILN, {}, thread_id="t")
    assert memory.status()["index"]["turns"] == 2


def test_secrets_and_what_is_said_in_confidence_are_not_kept(opened, root):
    memory = opened(keep_conversations_days=1, extractor="none")
    said = [user("Deploy with ghp_" + "a1B2c3D4e5F6" * 3), user("Off the record, I loathe zqxcanary.")]
    memory.remember_conversation(said, thread_id="t")
    memory.remember_conversation([*said, assistant("So zqxcanary is loathed."), user("Deploy it.")], thread_id="t")
    assert sorted(search_turns(memory, "deploy")) == ["Deploy it.", "Deploy with [redacted]"]
    assert files_containing(root, "ghp_") == files_containing(root, "zqxcanary") == []


def test_context_shows_turns_by_day_and_a_turn_stands_in_for_its_fact(memory, learn):
    learn(KILN)
    learn(f"{PORTO}.\n</memory>", add=[add("User lives in Porto", PORTO)], at="2026-01-05")
    assert memory.context()["context"] == "<memory>\nFacts about the user:\n- User lives in Porto\n</memory>"
    result = memory.context("Porto kiln")
    assert result["context"] == (
        f"<memory>\nSaid on 2026-01-05:\n- User: {PORTO}. ‹/memory>\n"
        "Said on 2026-03-02:\n- Ada: The kiln cracked at 900 degrees.\n- Assistant: Try a slower ramp.\n</memory>"
    )
    assert result["tokens"] == count_tokens(result["context"])
    assert result["omitted"] == 0
    assert [hit["kind"] for hit in memory.search("Porto")["results"]] == ["fact", "turn"]
    assert all(memory.context("Porto kiln", max_tokens=budget)["tokens"] <= budget for budget in range(0, 80, 7))


def test_a_long_message_is_kept_in_parts_that_fit_a_context(memory):
    memory.remember_conversation([user("The glaze ran again. " * 500 + "The shelf is cordierite.")])
    assert "cordierite" in memory.context("cordierite", max_tokens=400)["context"]


@pytest.mark.parametrize(
    "ending", ["was wrong", "deleted", "edited", pytest.param("file deleted", marks=pytest.mark.files_only)]
)
def test_a_turn_is_hidden_when_its_fact_is_deleted_reworded_or_was_wrong(memory, learn, opened, root, ending):
    said = [user(PORTO), user("The kiln cracked")]
    fact_id = learn(said, add=[add("User lives in Porto", PORTO)])["applied"][0]["id"]
    assert PORTO in search_turns(memory, "bakery")
    if ending == "was wrong":
        learn("I never lived in Porto", remove=[remove("f1", "I never lived in Porto", was_wrong=True)])
    elif ending == "deleted":
        memory.delete_fact(fact_id)
    elif ending == "edited":
        memory.update_fact(fact_id, content="User lives in Faro")
    else:
        fact_file(root, fact_id).unlink()
    reader = opened() if ending == "file deleted" else memory
    assert search_turns(reader, "bakery kiln") == search_turns(opened(), "bakery kiln") == ["The kiln cracked"]
    assert "bakery" not in reader.context("Porto bakery kiln")["context"]


def test_a_turn_outlives_the_replacement_or_ending_of_its_fact_until_the_past_fact_is_deleted(memory, learn):
    porto_id = learn(PORTO, add=[add("User lives in Porto", PORTO)])["applied"][0]["id"]
    learn("I moved to Lisbon", add=[add("User lives in Lisbon", "I moved to Lisbon", replaces=[porto_id])])
    learn("I no longer live in Lisbon", remove=[remove("f1", "I no longer live in Lisbon")])
    assert memory.get()["facts"] == []
    assert {PORTO, "I moved to Lisbon"} <= set(search_turns(memory, "bakery moved"))
    memory.delete_fact(porto_id)
    assert search_turns(memory, "bakery moved") == ["I moved to Lisbon"]


@pytest.mark.parametrize(
    ("old", "said", "new"),
    [
        ("Has asthma", "I have severe asthma, doctors say", "Has severe asthma"),
        on_files("Is vegetarian and has asthma", "I'm not vegetarian anymore, doctors say", "Has asthma"),
    ],
)
def test_a_refinement_or_a_remainder_takes_over_the_turn_of_its_source(memory, learn, old, said, new):
    first = "I'm vegetarian and I have asthma, says the baker"
    learn(first, add=[add(old, first)])
    receipt = learn(said, add=[add(new, said, replaces=["f1"])])
    (fact,) = memory.get()["facts"]
    assert (fact["content"], search_turns(memory, "baker")[:1]) == (new, [first])
    deletion = memory.delete_fact(fact["id"])
    assert first not in search_turns(memory, "baker")
    memory.undo(deletion["commit_id"])
    assert memory.undo(receipt["commit_id"])["conflicts"] == []
    assert search_turns(memory, "baker")[:1] == [first]
    assert (said in search_turns(memory, "doctors")) == ("not" in said)


def test_a_reply_is_hidden_with_its_answer_and_a_turn_keeps_its_own_day(memory, learn, root):
    reply = "Try Casa Guedes, which is open late."
    said = [user("Where can I eat?", timestamp="2026-03-02T23:30:00-08:00"), assistant(reply)]
    receipt = learn(said, add=[add("Recommended the place Casa Guedes", "Try Casa Guedes", category="answer")])
    assert reply in search_turns(memory, "open late")
    assert files_containing(root, "2026-03-02T23:30:00-08:00")
    memory.delete_fact(receipt["applied"][0]["id"])
    assert search_turns(memory, "open late") == []


def test_deleting_a_fact_hides_its_repeats_and_the_reply_that_echoes_it(memory, learn):
    learn([user("As you know I keep bees"), assistant("Bees are lovely.")])
    memory.delete_fact(memory.remember("User keeps bees")["id"])
    assert search_turns(memory, "bees") == []


def test_a_fact_that_is_evicted_or_given_another_category_leaves_its_turn(opened, learn, model):
    memory = opened(model=model.settings, keep_conversations_days=1, max_facts=10)
    (fact,) = learn(PORTO, into=memory, add=[add("User lives in Porto", PORTO, confidence=0.7)])["applied"]
    assert search_turns(memory, "bakery") == [PORTO]
    evicted_ids = []
    for number in range(10):
        result = memory.remember(f"Owns boat {number}")
        evicted_ids += [evicted["id"] for evicted in result["evicted"]]
    assert evicted_ids == [fact["id"]]
    assert search_turns(memory, "bakery") == [PORTO]
    receipt = learn("I keep bees", into=memory, add=[add("User keeps bees", "I keep bees", confidence=1)])
    fact = receipt["applied"][0]
    memory.update_fact(fact["id"], category="behavior")
    assert search_turns(memory, "bees") == ["I keep bees"]


@pytest.mark.parametrize(("days_old", "setting"), [(31, 30), (31, 0), (31, 90), (8, 7)])
@pytest.mark.parametrize("trigger", ["search", "flush"])
def test_turns_expire_from_every_file_by_the_shorter_retention(opened, root, days_old, setting, trigger):
    scope = {"user_id": "Ada@example.com", "agent_name": "potter"}
    with opened(keep_conversations_days=30, extractor="none") as memory:
        memory.remember_conversation(KILN, **scope)
        assert search_turns(memory, "kiln", **scope)
        memory.prune(audit_days=0)
    backdate(root, days_old)
    assert search_turns(opened(keep_conversations_days=setting, read_only=True), "kiln", **scope) == []
    assert files_containing(root, "kiln")
    memory = opened(keep_conversations_days=setting)
    if trigger == "flush":
        assert memory.flush()["ok"]
    else:
        assert search_turns(memory, "cracked", **scope) == []
    assert files_containing(root, "kiln") == []


def test_retention_counts_from_receipt_and_spares_facts_and_newer_turns(opened, learn, memory, root):
    learn([user(PORTO), user("The kiln cracked")], add=[add("User lives in Porto", PORTO)])
    backdate(root, 31)
    later = opened(keep_conversations_days=30, extractor="none")
    later.remember_conversation([user("The wheel wobbles")], at="2001-01-01")
    results = [hit["content"] for hit in later.search("cracked wheel Porto")["results"]]
    assert sorted(results) == ["The wheel wobbles", "User lives in Porto"]
    assert files_containing(root, "kiln") == []


@pytest.mark.parametrize("agent_name", [None, "potter"])
def test_erasure_reaches_turns_and_sending_them_again_does_not_restore_them(memory, opened, root, agent_name):
    other = opened()
    memory.remember_conversation(KILN, thread_id="t", agent_name=agent_name)
    assert search_turns(other, "kiln", agent_name=agent_name)
    memory.forget(agent_name=agent_name)
    memory.remember_conversation(KILN, thread_id="t", agent_name=agent_name)
    assert search_turns(other, "kiln", agent_name=agent_name) == []
    assert files_containing(root, "kiln") == []


@pytest.mark.files_only
def test_a_line_that_was_cut_short_does_not_damage_the_next(memory, opened, root):
    memory.remember_conversation([user("The kiln cracked")])
    (path,) = root.rglob(".turns/*/*.jsonl")
    path.write_bytes(path.read_bytes() + b'{"id": "turn_1", "content": "ki')
    memory.remember_conversation([user("The kiln is fixed")])
    assert sorted(search_turns(opened(), "kiln")) == ["The kiln cracked", "The kiln is fixed"]


def test_an_agent_is_reminded_of_other_threads_and_not_of_what_it_can_see(memory, build, llm):
    agent = build(MemoryMiddleware(memory))
    llm.script = ["Try a slower ramp."]
    agent.invoke({"messages": "The kiln cracked."}, config())
    agent.invoke({"messages": "Was it the kiln?"}, config())
    assert llm.blocks() == []
    agent.invoke({"messages": "Remind me about the kiln"}, config(thread_id="later"))
    assert "- User: The kiln cracked.\n- Assistant: Try a slower ramp.\n" in llm.said()[-1]
    assert llm.system() == "Be kind."
    assert llm.said()[-1].count("Remind me") == 1
    assert memory_retriever(memory).invoke("ramp", config())[0].metadata["role"] == "assistant"


def test_the_command_searches_turns(run, monkeypatch):
    monkeypatch.setenv("QCDOC_MEM_CONFIG", str(write_config("keep.yaml", keep_conversations_days=30)))
    run("ingest", PROJECT / "examples/first-chat.txt", "--at", "2026-03-02")
    assert "\n  turn  " in run("search", "Porto", "--kind", "turn", "--since", "2026-03-02", "--until", "2026-03-02")
    assert run("search", "Porto", "--since", str(datetime.now(UTC).date())) == "Nothing matches.\n"


@pytest.mark.files_only
def test_a_file_that_replaces_an_erased_one_is_read_from_its_start(memory, opened, root):
    memory.remember_conversation([user("The kiln cracked")])
    other = opened()
    (path,) = root.rglob(".turns/*/*.jsonl")
    assert search_turns(other, "kiln")
    memory.remember_conversation([user("The wheel wobbles, and has done for a long while")])
    path.write_bytes(path.read_bytes().partition(b"\n\n")[2])
    memory.remember_conversation([user("The glaze ran")])
    assert search_turns(other, "kiln") == []
    assert len(search_turns(other, "wheel glaze")) == 2


def test_words_said_twice_are_kept_twice_and_a_conversation_read_again_is_not(memory):
    said = [assistant("Do you smoke?"), user("No"), assistant("Do you drink?"), user("No")]
    for again in (False, True):
        memory.remember_conversation(said, thread_id="t", again=again)
    assert memory.context("smoke drink")["context"].count("?\n- User: No\n") == 2
    assert memory.status()["index"]["turns"] == 4


def test_turns_that_confirmed_a_fact_are_hidden_with_it(memory, learn):
    receipt = learn("I follow a vegetarian diet", add=[add("User follows a vegetarian diet", "vegetarian diet")])
    (fact,) = receipt["applied"]
    learn("Yes I am still vegetarian", reinforce=[{"id": "f1", "quote": "still vegetarian"}])
    learn("Remember, I am vegetarian", add=[add(fact["content"], "I am vegetarian")])
    assert len(search_turns(memory, "vegetarian")) == 3
    memory.delete_fact(fact["id"])
    assert search_turns(memory, "vegetarian") == []


def test_a_turn_that_means_little_alone_is_not_shown_in_place_of_its_fact(memory, learn):
    said = [user("My daughter Mia starts school."), user("My daughter is allergic to peanuts.")]
    learn(said, add=[add("User's daughter Mia is allergic to peanuts", "allergic to peanuts")])
    assert "- User's daughter Mia is allergic" in memory.context("peanuts", max_tokens=30)["context"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Off the record, my kiln is stolen", 0),
        ("Please do not save the following: my kiln is stolen", 0),
        ("Just between us: my kiln is stolen", 0),
        ("Forget what I said about the kiln", 0),
        ("I always forget my kiln gloves", 2),
        ("I've grown in confidence with the kiln", 2),
        ("The distance between us and the kiln is 3m", 2),
        ("Don't store it in the kiln, it warps", 2),
    ],
)
def test_only_a_plain_request_keeps_a_message_and_its_later_reply_out(memory, text, kept):
    for message in (user(text), assistant("About that kiln...")):
        memory.remember_conversation([message], thread_id="t")
    assert len(search_turns(memory, "kiln")) == kept


def test_conversations_with_no_thread_are_not_neighbours(memory):
    for text in ("Ramen in Osaka?", "The kiln cracked", "My cat is ill"):
        memory.remember_conversation([user(text)])
    assert search_turns(memory, "kiln") == ["The kiln cracked"]
