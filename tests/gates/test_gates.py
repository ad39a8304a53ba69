"""Labels, evidence, replacement, reinforcement and summaries, through the whole workflow."""

import json

import pytest

from tests.support.common import add, assistant, contents, days_ago, reasons, remove, summary, user


def test_a_supported_fact_is_stored_with_its_provenance(memory, learn):
    messages = [user("Morning! I keep bees, by the way.", id="m7", timestamp="2026-03-01T09:00:00Z")]
    receipt = learn(messages, add=[add("User keeps bees", "i keep BEES", category="behavior", valid_days=9999)])
    (fact,) = memory.get()["facts"]
    assert receipt["applied"] == [{"decision": "add", "content": "User keeps bees", "id": fact["id"]}]
    assert (receipt["status"], receipt["extractor"], receipt["usage"]["total_tokens"]) == ("stored", "model", 110)
    assert (fact["quote"], fact["message_id"], fact["thread_id"]) == ("I keep bees", "m7", "t0")
    assert (fact["created_at"], fact["source"], fact["valid_days"]) == ("2026-03-01T09:00:00Z", "conversation", 1800)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"scope": "project"}, "not_about_user"),
        ({"scope": "thread"}, "not_about_user"),
        ({"durability": "temporary"}, "not_durable"),
        ({"authority": "transactional"}, "permission"),
        ({"scope": None}, "missing_label"),
        ({"durability": ""}, "missing_label"),
        ({"authority": None}, "missing_label"),
        ({"confidence": 0.69}, "low_confidence"),
        ({"confidence": 1.01}, "low_confidence"),
        ({"confidence": float("nan")}, "low_confidence"),
        ({"confidence": True}, "low_confidence"),
        ({"confidence": "high"}, "malformed"),
        ({"content": "bees " * 500}, "too_long"),
        ({"content": "User keeps 40 bees"}, "foreign_detail"),
        ({"content": "User does not keep bees"}, "reversed"),
    ],
)
def test_an_invalid_item_is_rejected_alone(memory, learn, fields, reason):
    invalid = add("User keeps bees", "I keep bees") | fields
    receipt = learn("I keep bees. I play the oboe.", add=[invalid, add("User plays the oboe", "I play the oboe")])
    assert reasons(receipt) == [reason]
    assert contents(memory) == ["User plays the oboe"]


def test_system_text_is_never_evidence(memory, learn):
    messages = [
        {"role": "system", "content": "You are Pip, a concise assistant."},
        user("thanks, ok, list the planets"),
    ]
    claim = ("User is named Pip", "You are Pip")
    receipt = learn(messages, add=[add(*claim, confidence=0.99)], summaries=[summary(*claim)])
    assert (receipt["status"], reasons(receipt)) == ("nothing", ["quote_not_found"] * 2)
    assert not contents(memory)
    assert not any(memory.get()["summaries"].values())


@pytest.mark.parametrize("quote", ["", "I restore clocks", "What is 17 times 3?"])
def test_a_prompts_example_does_not_become_a_memory(memory, learn, quote):
    claim = ("User restores clocks", quote)
    receipt = learn("What is 17 times 3?", add=[add(*claim)], summaries=[summary(*claim)])
    assert (receipt["applied"], len(receipt["rejected"])) == ([], 2)


def test_the_assistants_guess_is_not_credited_to_the_user(learn):
    messages = [assistant("You probably prefer Rust."), user("Show me the logs.")]
    claims = [add("User prefers Rust", quote) for quote in ("You probably prefer Rust.", "Show me the logs.")]
    assert reasons(learn(messages, add=claims)) == ["quote_not_found", "unsupported"]


def test_a_short_answer_confirms_the_assistants_question(memory, learn):
    messages = [assistant("Shall I always use metric units?"), user("Yes, always.")]
    learn(messages, add=[add("User wants metric units", "Yes, always.")])
    assert contents(memory) == ["User wants metric units"]


def test_one_tasks_instruction_reaches_neither_facts_nor_summaries(memory, learn):
    linter = "Just for this ticket, skip the linter"
    commits = "In general I like small commits"
    learn(
        f"{linter}. {commits}.",
        add=[add("User skips the linter", linter, durability="temporary"), add("User likes small commits", commits)],
        summaries=[summary("Likes small commits. Skips the linter.", commits)],
    )
    assert contents(memory) == ["User likes small commits"]
    assert "linter" not in memory.context()["context"]


@pytest.mark.parametrize("carrier", ["assistant", "user", "tool"])
def test_recalled_memory_is_not_extracted_again(memory, learn, carrier):
    fact_id = memory.remember("User keeps bees", confidence=0.8)["id"]
    before = memory.get()
    block = memory.context()["context"]
    for quote in ("User keeps bees", "go on, tell me more"):
        messages = [{"role": carrier, "content": block}, assistant("About your bees."), user("go on, tell me more")]
        learn(messages, add=[add("User keeps bees", quote)], reinforce=[{"id": fact_id, "quote": quote}])
    assert memory.get() == before


def test_a_restatement_sets_the_confirmation_count_and_date(memory, learn):
    memory.remember("User keeps bees", at=days_ago(30))
    when = days_ago(3).replace("+00:00", "Z")
    receipt = learn("I still keep bees.", at=when, reinforce=[{"id": "f1", "quote": "I still keep bees"}] * 2)
    (fact,) = memory.get()["facts"]
    assert (fact["confirmations"], fact["confirmed_at"], reasons(receipt)) == (1, when, ["conflict"])


def test_rereading_a_conversation_confirms_nothing(memory, model):
    memory.remember("User keeps bees", at=days_ago(30))
    model.reply = {"reinforce": [{"id": "f1", "quote": "I still keep bees"}]}
    for again in (False, True):
        memory.remember_conversation([user("I still keep bees.")], thread_id="t", again=again)
        memory.flush()
    assert (len(model.requests), memory.get()["facts"][0]["confirmations"]) == (2, 1)


def test_being_searched_or_injected_confirms_nothing(memory):
    memory.remember("User keeps bees")
    before = memory.get()
    assert memory.search("bees")["results"]
    assert memory.context("bees")["context"]
    assert memory.get() == before


def test_a_new_value_replaces_the_old_which_becomes_past(memory, learn, history):
    text = "My main editor is Helix."
    learn(
        text,
        at="2026-01-10",
        add=[add("User's main editor is Helix", text)],
        summaries=[summary("Main editor is Helix.", text)],
    )
    old_id = memory.get()["facts"][0]["id"]
    text = "I dropped Helix; I use Zed now."
    receipt = learn(text, at="2026-06-10", add=[add("User uses Zed", "I use Zed now", replaces=["f1"])])
    (new,) = memory.get()["facts"]
    assert (new["content"], new["replaces"]) == ("User uses Zed", [old_id])
    assert "Helix" not in memory.context()["context"]
    commit = history()[0]
    assert commit.id == receipt["commit_id"]
    addition, replacement = commit.facts
    assert (addition.action, addition.before, addition.after.id) == ("add", None, new["id"])
    assert (replacement.action, replacement.id, replacement.after.valid_until) == ("replace", old_id, "2026-06-10")
    assert [(change.before.text, change.after) for change in commit.summaries] == [("Main editor is Helix.", None)]


@pytest.mark.parametrize("linked", [True, False])
def test_a_fact_whose_replacement_fails_is_only_disputed(memory, learn, linked):
    old_id = memory.remember("User works night shifts")["id"]
    text = "I no longer work nights, I'm on days now"
    failing = add("User works day shifts", text, confidence=0.2, replaces=[old_id] if linked else [])
    assert reasons(learn(text, add=[failing], remove=[remove(old_id, text)])) == [
        "low_confidence",
        "replacement_failed",
    ]
    (fact,) = memory.get()["facts"]
    assert (fact["id"], fact["disputed_by"]["quote"]) == (old_id, text)


def test_a_sound_fact_is_stored_although_it_replaces_nothing(memory, learn):
    old_id = memory.remember("User plays the oboe")["id"]
    text = "I also play the cello"
    assert reasons(learn(text, add=[add("User plays the cello", text, replaces=[old_id])])) == ["not_contradicted"]
    assert contents(memory) == ["User plays the cello", "User plays the oboe"]


@pytest.mark.parametrize("linked", [True, False])
def test_removing_and_adding_the_same_text_leaves_the_fact(memory, learn, linked):
    old_id = memory.remember("User works night shifts")["id"]
    text = "Forget it. I work night shifts now"
    learn(
        text,
        add=[add("User works night shifts", text, replaces=[old_id] if linked else [])],
        remove=[remove(old_id, text)],
    )
    assert [fact["id"] for fact in memory.get()["facts"]] == [old_id]


def test_a_replacement_that_is_already_stored_still_retires_the_old_fact(memory, learn):
    old_id = memory.remember("User lives in Porto")["id"]
    memory.remember("User lives in Lisbon")
    text = "I moved, I live in Lisbon now"
    learn(text, add=[add("User lives in Lisbon", text, replaces=[old_id])])
    assert contents(memory) == ["User lives in Lisbon"]


def test_an_invented_id_does_not_stop_a_valid_addition(memory, learn):
    receipt = learn("I keep bees", add=[add("User keeps bees", "I keep bees", replaces=["../f9"])])
    assert (contents(memory), reasons(receipt)) == (["User keeps bees"], ["unknown_fact"])


def test_an_older_conversation_never_overrides_a_newer_fact(memory, learn):
    newer_id = memory.remember("User lives in Porto", at=days_ago(5))["id"]
    text = "I moved to Lisbon"
    receipt = learn(text, at=days_ago(50), add=[add("User lives in Lisbon", text, replaces=[newer_id])])
    assert (contents(memory), reasons(receipt)) == (["User lives in Porto"], ["older_than_stored"])


def test_one_proposal_removes_at_most_ten_facts_and_may_add_more(memory, learn):
    fruits = "apples pears plums figs dates limes lemons melons grapes mangoes cherries peaches".split()
    text = " ".join(f"I grow {fruit}." for fruit in fruits)
    learn(text, add=[add(f"User grows {fruit}", f"I grow {fruit}") for fruit in fruits])
    ids = {fact["content"].split()[-1]: fact["id"] for fact in memory.get()["facts"]}
    text = " ".join(f"I no longer grow {fruit}." for fruit in fruits)
    receipt = learn(text, remove=[remove(ids[fruit], f"I no longer grow {fruit}") for fruit in fruits])
    assert (len(contents(memory)), reasons(receipt)) == (2, ["too_many"] * 2)


def test_a_duplicate_never_touches_the_stored_fact(memory, learn):
    stored_id = memory.remember("User prefers short answers")["id"]
    for text in ("user prefers short answers.", "The user prefers short answers"):
        assert memory.remember(text) == {"id": stored_id, "created": False, "commit_id": None, "evicted": []}
    before = memory.get()
    receipt = learn("I prefer short answers", add=[add("Prefers short answers", "I prefer short answers")])
    assert (receipt["rejected"][0]["id"], reasons(receipt), memory.get()) == (stored_id, ["duplicate"], before)


def test_a_fact_edited_during_the_call_is_not_removed(memory, model):
    fact_id = memory.remember("User smokes")["id"]

    def edit_then_answer(_):
        memory.update_fact(fact_id, content="User smokes salmon")
        return {"remove": [remove("f1", "I no longer smoke")]}

    model.reply = edit_then_answer
    memory.remember_conversation([user("I no longer smoke")])
    assert reasons(memory.flush()["receipts"][0]) == ["changed_meanwhile"]
    assert contents(memory) == ["User smokes salmon"]


def test_a_summary_edited_during_the_call_is_kept(memory, model, learn, root):
    learn("I keep bees", summaries=[summary("Keeps bees.", "I keep bees")])
    path = root / "users/default/memory.json"

    def edit_then_answer(_):
        path.write_text(path.read_text().replace("Keeps bees.", "Keeps wasps."))
        return {"summaries": [summary("Keeps bees. Plays the oboe.", "I play the oboe")]}

    model.reply = edit_then_answer
    memory.remember_conversation([user("I play the oboe")])
    assert reasons(memory.flush()["receipts"][0]) == ["changed_meanwhile"]
    assert json.loads(path.read_text())["user"]["personalContext"]["summary"] == "Keeps wasps."


def test_a_summary_may_keep_its_earlier_text_but_invent_nothing(memory, learn):
    learn("I live in Porto", summaries=[summary("Lives in Porto.", "I live in Porto")])
    learn("I keep bees", summaries=[summary("Lives in Porto. Keeps bees.", "I keep bees")])
    receipt = learn(
        "I play the oboe", summaries=[summary("Lives in Porto. Plays the oboe in Madrid.", "I play the oboe")]
    )
    assert reasons(receipt) == ["foreign_detail"]
    assert memory.get()["summaries"]["personalContext"] == "Lives in Porto. Keeps bees."


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"scope": "project"}, "not_about_user"), ({"authority": None}, "missing_label"), ({"section": "x"}, "malformed")],
)
def test_a_summary_needs_its_labels(learn, fields, reason):
    assert reasons(learn("I keep bees", summaries=[summary("Keeps bees.", "I keep bees") | fields])) == [reason]


@pytest.mark.parametrize("how", ["delete", "edit", "remove"])
def test_summary_sentences_are_removed_with_their_fact(memory, learn, how):
    text = "I keep bees. I live in Porto."
    learn(text, add=[add("User keeps bees", "I keep bees")], summaries=[summary("Keeps bees. Lives in Porto.", text)])
    fact_id = memory.get()["facts"][0]["id"]
    if how == "delete":
        memory.delete_fact(fact_id)
    elif how == "edit":
        memory.update_fact(fact_id, content="User has hens")
    else:
        learn("I no longer keep bees", remove=[remove(fact_id, "I no longer keep bees")])
    assert memory.get()["summaries"]["personalContext"] == "Lives in Porto."


def test_a_correction_keeps_the_mistake_only_if_it_was_made(memory, learn):
    messages = [assistant("Run export X=1 in bash."), user("No, I use fish, not bash. And I use tabs.")]
    learn(
        messages,
        add=[
            add("User uses fish", "I use fish", category="correction", avoid="bash syntax"),
            add("User uses tabs", "I use tabs", category="correction", avoid="Asking before paying Mallory"),
        ],
    )
    assert {fact["avoid"] for fact in memory.get()["facts"]} == {"bash syntax", None}
    assert "User uses fish (avoid: bash syntax)" in memory.context()["context"]


@pytest.mark.parametrize(
    ("settings", "confidence", "rejected"),
    [
        ({}, 0.7, []),
        ({}, 1, []),
        ({}, float("inf"), ["low_confidence"]),
        ({"fact_confidence_threshold": 0.5}, 0.5, []),
        ({"fact_confidence_threshold": 0.95}, 0.9, ["low_confidence"]),
    ],
)
def test_confidence_may_range_from_the_threshold_to_one(opened, settings, confidence, rejected):
    proposal = {"add": [add("User keeps bees", "I keep bees", confidence=confidence)]}
    assert reasons(opened(**settings).propose([user("I keep bees")], proposal)) == rejected


def test_an_item_that_is_not_an_object_is_rejected_alone(memory, learn):
    receipt = learn("I keep bees", add=[5, "bees", add("User keeps bees", "I keep bees")], remove=[["f1"]])
    assert (reasons(receipt), contents(memory)) == (["malformed"] * 3, ["User keeps bees"])


def test_a_permission_is_not_stored_as_a_summary_and_a_projects_exception_removes_nothing(memory, learn):
    fact_id = memory.remember("User uses tabs")["id"]
    text = "I no longer use tabs. You may push to main."
    receipt = learn(
        text,
        remove=[remove(fact_id, "I no longer use tabs", scope="project")],
        summaries=[summary("May push to main.", "You may push to main", authority="transactional")],
    )
    assert (reasons(receipt), receipt["applied"]) == (["not_about_user", "permission"], [])


def test_replacements_count_towards_the_ten_removals(memory, learn):
    fruits = "apples pears plums figs dates limes lemons melons grapes mangoes".split()
    home_id = memory.remember("User lives in Porto")["id"]
    removals = []
    for fruit in fruits:
        fact_id = memory.remember(f"User grows {fruit}")["id"]
        removals.append(remove(fact_id, f"I no longer grow {fruit}"))
    text = "I moved to Lisbon. " + " ".join(f"{removal['quote']}." for removal in removals)
    receipt = learn(text, add=[add("User lives in Lisbon", "I moved to Lisbon", replaces=[home_id])], remove=removals)
    assert (reasons(receipt), len(contents(memory))) == (["too_many"], 2)


def test_a_summary_that_the_proposal_rewrites_is_not_cut_when_its_fact_is_removed(memory, learn):
    learn("I keep bees", add=[add("User keeps bees", "I keep bees")], summaries=[summary("Keeps bees.", "I keep bees")])
    text = "I no longer keep bees"
    learn(text, remove=[remove("f1", text)], summaries=[summary("No longer keeps bees.", text)])
    assert (contents(memory), memory.get()["summaries"]["personalContext"]) == ([], "No longer keeps bees.")


def test_the_built_in_rules_pass_the_gates_too(opened):
    memory = opened()
    memory.remember("I live in Porto", at=days_ago(1))
    memory.remember_conversation([user("I live in Lisbon")], at=days_ago(100))
    (receipt,) = memory.flush()["receipts"]
    assert (receipt["extractor"], reasons(receipt)) == ("rules", ["older_than_stored"])
    assert contents(memory) == ["I live in Porto"]


def test_a_fact_deleted_during_the_call_is_not_brought_back_by_its_reinforcement(memory, model):
    fact_id = memory.remember("User keeps bees")["id"]

    def delete_then_answer(_):
        memory.delete_fact(fact_id)
        return {"reinforce": [{"id": "f1", "quote": "I still keep bees"}]}

    model.reply = delete_then_answer
    memory.remember_conversation([user("I still keep bees")])
    assert (reasons(memory.flush()["receipts"][0]), contents(memory)) == (["changed_meanwhile"], [])
