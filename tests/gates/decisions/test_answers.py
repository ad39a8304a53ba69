"""Records of what the assistant said, which never become or change a fact about the user."""

import pytest

from tests.support.common import add, assistant, contents, reasons, remove, summary, user

REPLY = "For a beginner I recommend the Norvik 200 loom. It costs 340 euros. You live in Tartu now."
TALK = [user("Which loom should I get?"), assistant(REPLY)]


def answer(content="Recommended loom for a beginner: the Norvik 200, at 340 euros", quote="the Norvik 200", **fields):
    return add(content, quote, category="answer", **fields)


@pytest.mark.both_stores
def test_an_answer_is_stored_apart_from_the_facts_and_only_once(memory):
    memory.propose(TALK, {"add": [answer(scope="thread", durability="temporary")]})
    assert reasons(memory.propose(TALK, {"add": [answer()]})) == ["duplicate"]
    result = memory.get()
    assert (result["facts"], [item["quote"] for item in result["answers"]]) == ([], ["the Norvik 200"])


@pytest.mark.parametrize(
    ("addition", "reason"),
    [
        (answer(quote="Which loom should I get?"), "quote_not_found"),
        (answer("Recommended loom: the Norvik 200, at 430 euros"), "foreign_detail"),
        (answer("Enjoys baking sourdough"), "unsupported"),
        (add("Owns a Norvik 200 loom", "the Norvik 200"), "quote_not_found"),
    ],
)
def test_an_answer_needs_the_assistants_words_and_a_fact_the_users(memory, addition, reason):
    assert reasons(memory.propose(TALK, {"add": [addition]})) == [reason]


def test_the_assistants_words_change_no_fact_and_support_no_summary(memory):
    fact_id = memory.remember("Lives in Turku", at="2025-01-05")["id"]
    before = memory.get()["facts"]
    quote = "You live in Tartu now."
    proposal = {
        "add": [answer("The user lives in Tartu now", quote, replaces=[fact_id])],
        "remove": [remove(fact_id, quote)],
        "summaries": [summary("The user lives in Tartu now.", "Which loom should I get?")],
    }
    memory.propose(TALK, proposal)
    result = memory.get()
    assert (result["facts"], len(result["answers"]), any(result["summaries"].values())) == (before, 1, False)


def test_a_reply_that_repeats_memory_is_no_new_answer(memory):
    memory.propose(TALK, {"add": [answer()]}, at="2025-01-05")
    talk = [user("Which loom was it that you recommended?"), assistant("It was the Norvik 200, at 340 euros.")]
    echo = answer("Asked which loom: the Norvik 200, at 340 euros")
    assert reasons(memory.propose(talk, {"add": [echo]})) == ["duplicate"]


def test_a_recommendation_of_what_the_user_owns_is_an_answer(memory):
    memory.remember("Owns a copy of Dune by Frank Herbert")
    talk = [user("Which book should my club read?"), assistant("Dune by Frank Herbert.")]
    memory.propose(talk, {"add": [answer("Book for the club: Dune by Frank Herbert", "Dune by Frank Herbert")]})
    assert len(memory.get()["answers"]) == 1


def test_a_conversation_leaves_only_a_few_answers(memory):
    for sizes in (range(4), range(4, 8)):
        talk = [user("Which reeds?"), assistant(" ".join(f"Reed {size} fits." for size in sizes))]
        additions = [answer(f"Reed {size} fits", f"Reed {size} fits") for size in sizes]
        receipt = memory.propose(talk, {"add": additions}, thread_id="t", at="2025-01-05")
    assert reasons(receipt) == ["too_many"] * 3
    assert len(memory.get()["answers"]) == 5


def test_with_answers_off_none_is_asked_for_or_stored(opened, model, learn):
    memory = opened(model=model.settings, remember_answers=False)
    assert learn(TALK, into=memory, add=[answer()])["applied"] == []
    assert "Keep nothing that only the assistant said" in model.prompt()
    assert '"answer"' not in str(model.requests[-1]["response_format"]).replace("'", '"')


def test_a_teams_own_category_answer_keeps_its_meaning(opened, tmp_path):
    (tmp_path / "categories.yaml").write_text("answer: The user's replies to our survey\n")
    memory = opened(prompts_dir=tmp_path)
    talk = [user("My favourite fibre is linen"), assistant(REPLY)]
    memory.propose(talk, {"add": [answer("Favourite fibre is linen", "My favourite fibre is linen"), answer()]})
    assert (contents(memory), memory.get()["answers"]) == (["Favourite fibre is linen"], [])
