"""What is typed to a coding agent about its repository never becomes memory that other repositories get."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.proposal import read_proposal
from qcdoc_mem.models.records import Turn
from qcdoc_mem.prompts import PromptSet
from tests.support.common import add, contents, reasons, summary, user
from tests.support.configs import write_config
from tests.support.histories import entry, lines, rollout

ABOUT_THE_REPOSITORY = [
    "Never touch the legacy folder.",
    "From now on, use tabs.",
    "One class per module.",
    "Always respond with a 404 for unknown ids.",
    "I think we should use pnpm.",
    "I prefer tabs in this project.",
    "In this repo, I'm a reviewer.",
    "In this repo things are different. I prefer tabs.",
    "I prefer tabs. That's just for this repo though, other ones differ.",
    "I prefer tabs for web-shop.",
    "I always put helpers in src/util.",
    "I never edit settings.py by hand.",
    "In tests, I prefer plain asserts.",
    "I use Postgres 15.",
    "My API runs on Flask.",
    "Imports are slow, so avoid pandas.",
    "I prefer tabs in this package.",
    "Here, I prefer tabs.",
    "I'm a reviewer here.",
    "I'm an admin on staging.",
    "I'm a bit lost in the payments module.",
    "I'm a fan of tabs. Only in this repo though.",
    "I work at the repository layer.",
    "My migration adds an allergies column.",
    "Always answer in JSON from the handlers.",
    "我们的项目用 pnpm。",
    "以后不要动 legacy 目录。",
    "Ich nutze in diesem Projekt pnpm.",
    "En este proyecto uso pnpm.",
]
FOR_A_MODEL_TO_JUDGE = [
    "I use Neovim.",
    "I prefer Vitest.",
    "I like Prisma over Drizzle.",
    "I hate Redux.",
    "我喜欢 Vue。",
    "I keep feature flags in LaunchDarkly.",
    "I like Zod for request validation.",
    "I switched to a Mac last month.",
    "I'm colour-blind, so avoid red and green in charts.",
    "我用的是 pnpm。",
    "Ich wohne in der Schweiz.",
    "Estoy embarazada.",
    "Eu moro em Lisboa.",
    "Я живу в Москве.",
    "Minä asun Helsingissä.",
]
ABOUT_THE_USER = [
    "I'm vegetarian.",
    "I'm no longer vegan.",
    "I want short answers.",
    "By the way, I’m allergic to the lactose in milk.",
    "I'm diabetic, if that matters.",
    "I have ADHD, so keep the answers short.",
    "Remember that I live in the Netherlands.",
    "I'm a project manager at Acme.",
    "I work as a CI/CD engineer.",
    "My pronouns are she/her.",
    "Call me Sam.",
    "I moved to Lisbon in the spring.",
    "I can't eat gluten.",
    "Always answer in British English.",
    "In all my projects, always use tabs.",
    "我吃素。",
]


def claude_code_log(*said):
    records = []
    for number, words in enumerate(said):
        records.append(entry(f"u{number}", f"a{number - 1}", words, cwd="/home/ada/web-shop"))
        records.append(entry(f"a{number}", f"u{number}", "I will leave the legacy folder alone.", "assistant"))
    return lines(*records)


def codex_log(*said):
    messages = [rollout("event_msg", type="user_message", message=words) for words in said]
    return lines(rollout("session_meta", id="s1", cwd="C:\\code\\web-shop"), *messages)


@pytest.mark.parametrize("text", ABOUT_THE_REPOSITORY + FOR_A_MODEL_TO_JUDGE + ABOUT_THE_USER)
def test_a_clause_that_the_patterns_cannot_decide_is_personal_for_a_model_but_not_for_the_rules(text):
    turn = Turn("user", text, datetime.now(UTC), repository="web-shop")
    proposal = read_proposal({"add": [add(text, text, category="preference")]})
    prompt_set = PromptSet()
    policy = Policy(prompt_set.lexicon, prompt_set.duplicate_rules, None, prompt_set.analyzer, len)
    is_kept = {}
    for extractor in ("model", "rules"):
        checked = prompt_set.project_classifier.relabel_project_items(
            proposal, [turn], policy, by_model=extractor == "model", categories={}
        )
        is_kept[extractor] = checked.add[0].scope == "user"
    assert is_kept["model"] == (text not in ABOUT_THE_REPOSITORY)
    assert is_kept["rules"] == (text in ABOUT_THE_USER)


def test_the_rules_learn_identity_and_health_beside_talk_about_the_repository(run, opened):
    said = ["Fix the chart in this repo, I'm colour-blind.", "I have gout.", "I store money as integer cents."]
    Path("log.jsonl").write_text(claude_code_log(*said))
    run("ingest", "log.jsonl")
    assert contents(opened()) == ["I have gout", "I'm colour-blind"]


@pytest.mark.both_stores
@pytest.mark.usefixtures("with_model")
@pytest.mark.parametrize(
    ("decision", "said", "confirmations"),
    [
        ("remove", "I don't use pnpm in this repo.", [0]),
        ("remove", "We no longer use pnpm.", [0]),
        ("remove", "Forget that I use pnpm for this repo.", [0]),
        ("remove", "I no longer use pnpm.", []),
        ("reinforce", "I use pnpm here.", [0]),
        ("reinforce", "I use pnpm.", [1]),
    ],
)
def test_talk_about_the_repository_neither_ends_nor_confirms_a_fact(run, opened, model, decision, said, confirmations):
    fact = opened(extractor="none").remember("User uses pnpm")
    model.reply = {decision: [{"id": fact["id"], "quote": said, "scope": "user"}]}
    Path("log.jsonl").write_text(claude_code_log(said).replace("2026-03", "2036-03"))
    run("ingest", "log.jsonl")
    assert [stored["confirmations"] for stored in opened(extractor="none").get()["facts"]] == confirmations


@pytest.mark.usefixtures("with_model")
def test_a_model_is_told_of_the_repository_only_in_a_coding_session(run, learn, model):
    Path("log.jsonl").write_text(claude_code_log("I use Neovim."))
    run("ingest", "log.jsonl")
    learn([user("I use Emacs.")])
    assert ["one code repository" in str(request) for request in model.requests] == [True, False]


@pytest.mark.both_stores
@pytest.mark.parametrize("log", [claude_code_log, codex_log])
def test_the_rules_learn_and_keep_only_what_is_about_the_user(run, opened, log):
    write_config("keep.yaml", keep_conversations_days=30)
    said = ["I'm vegetarian. Never touch the legacy folder.", "I prefer tabs for web-shop.", "I prefer short answers."]
    Path("log.jsonl").write_text(log(*said))
    run("ingest", "log.jsonl", "--config", "keep.yaml")
    memory = opened(keep_conversations_days=30)
    assert contents(memory) == ["I prefer short answers", "I'm vegetarian"]
    assert memory.search("legacy folder tabs")["results"] == []
    assert [hit["content"] for hit in memory.search("short", kinds=["turn"])["results"]] == said[2:]


@pytest.mark.both_stores
@pytest.mark.usefixtures("with_model")
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_model_that_calls_it_a_fact_about_the_user_is_overruled(run, opened, model, flags):
    said = "I'm vegetarian, and never touch the legacy folder. We use pnpm."
    model.reply = {
        "add": [
            add("Never touch the legacy folder", "never touch the legacy folder", category="constraint"),
            add("Uses pnpm", said),
            add("Is vegetarian and never touches the legacy folder", "I'm vegetarian"),
            add("Is vegetarian", said),
        ],
        "summaries": [summary("Uses pnpm and never touches the legacy folder.", said)],
    }
    Path("log.jsonl").write_text(claude_code_log(said))
    (receipt,) = run("ingest", "log.jsonl", "--json", *flags)["receipts"]
    assert [item["content"] for item in receipt["applied"]] == ["Is vegetarian"]
    assert reasons(receipt) == ["not_about_user"] * 4
    stored = opened(extractor="none").get()
    assert [fact["quote"] for fact in stored["facts"]] == ([] if flags else ["I'm vegetarian"])
    assert not any(stored["summaries"].values())


def test_a_request_to_forget_still_works_in_a_coding_session(run, opened):
    opened().remember("Hates the legacy folder")
    Path("log.jsonl").write_text(
        claude_code_log("Forget what I said about the legacy folder.").replace("2026-03", "2036-03")
    )
    run("ingest", "log.jsonl")
    assert contents(opened()) == []


@pytest.mark.parametrize(
    ("stored", "said", "remaining"),
    [
        ("I live in Oslo", "I moved to Bergen.", ["I moved to Bergen"]),
        ("I live in Oslo", "Tidy this repo. I moved to Bergen.", ["I moved to Bergen"]),
        ("I live in Oslo", "I don't live in Oslo anymore.", []),
        ("I live in Oslo", "We moved to Vitest.", ["I live in Oslo"]),
        ("I work at Siemens", "I no longer work at Siemens.", []),
        ("I use Neovim", "I no longer use Neovim.", []),
        ("I have asthma", "Forget that I have asthma, I should not have said that here.", []),
        ("I prefer tabs", "Forget that I prefer tabs. Then tidy this repo.", []),
        ("I prefer tabs", "Forget that I prefer tabs for this package.", ["I prefer tabs"]),
        ("I prefer tabs", "I prefer spaces now.", ["I prefer tabs"]),
        ("I use pnpm", "This repo is odd. I no longer use pnpm.", ["I use pnpm"]),
        ("I prefer short answers", "I'm new here, I prefer detailed answers.", ["I prefer detailed answers"]),
    ],
)
def test_the_rules_follow_a_personal_correction_but_none_for_one_repository(run, opened, stored, said, remaining):
    Path("chat.json").write_text(json.dumps([user(stored)]))
    run("ingest", "chat.json")
    assert contents(opened()) == [stored]
    Path("log.jsonl").write_text(claude_code_log(said).replace("2026-03", "2036-03"))
    run("ingest", "log.jsonl")
    assert contents(opened()) == remaining


def test_a_conversation_outside_a_repository_is_not_checked(learn, memory):
    learn([user("We live by the sea.")], add=[add("Lives by the sea", "We live by the sea")])
    assert contents(memory) == ["Lives by the sea"]
