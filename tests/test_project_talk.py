"""What is typed to a coding agent about its repository never becomes memory that other repositories get."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from qcdoc_mem.core.records import Turn
from qcdoc_mem.playbook import Playbook
from tests.configs import write_config
from tests.histories import entry, lines, rollout
from tests.support import add, contents, reasons, summary, user

ABOUT_THE_REPOSITORY = [
    "Never touch the legacy folder.",
    "Always run make lint before you commit.",
    "From now on, use snake_case for table names.",
    "Always respond with a 404 for unknown ids.",
    "We use pnpm.",
    "Our database is Postgres 14.",
    "I prefer tabs in this project.",
    "In this repo we use Jest and I prefer tabs.",
    "I prefer tabs. But only in this repo.",
    "Rules for this repo:\nI prefer tabs.",
    "I prefer tabs for web-shop.",
    "I always put helpers in src/util.",
    "I never edit settings.py by hand.",
    "I never want you to edit vendored code.",
    "I want every function documented.",
    "In tests, I prefer plain asserts.",
    "I never touch generated code.",
    "My team requires two approvals.",
    "I use Postgres 15.",
    "My API runs on Flask.",
    "I decided to use Redis.",
    "I'm working on a billing rewrite.",
    "我们的项目用 pnpm。",
    "以后不要动 legacy 目录。",
    "Ich nutze in diesem Projekt pnpm.",
    "Älä koskaan koske vanhaan kansioon.",
]
ABOUT_THE_USER = [
    "I'm vegetarian.",
    "I prefer short answers.",
    "I want short answers.",
    "By the way, I’m allergic to sesame.",
    "Remember that I live in the Netherlands.",
    "I like tea, coffee, and juice.",
    "I'm a project manager at Acme.",
    "I prefer TypeScript and Node.js.",
    "My pronouns are she/her.",
    "Call me Sam.",
    "I can't eat gluten.",
    "I use Neovim.",
    "Always answer in British English.",
    "In all my projects, always use tabs.",
    "我吃素。",
    "Ich bin Vegetarierin.",
    "Soy vegetariana.",
    "Je suis végétarienne.",
]


def claude_code(*said):
    records = []
    for number, words in enumerate(said):
        records.append(entry(f"u{number}", f"a{number - 1}", words, cwd="/home/ada/web-shop"))
        records.append(entry(f"a{number}", f"u{number}", "I will leave the legacy folder alone.", "assistant"))
    return lines(*records)


def codex(*said):
    messages = [rollout("event_msg", type="user_message", message=words) for words in said]
    return lines(rollout("session_meta", id="s1", cwd="C:\\code\\web-shop"), *messages)


@pytest.mark.parametrize("text", ABOUT_THE_REPOSITORY + ABOUT_THE_USER)
def test_a_message_is_about_the_repository_unless_it_is_plainly_about_the_user(text):
    turn = Turn("user", text, datetime.now(UTC), repository="web-shop")
    assert Playbook().project_talk.may_keep(turn) == (text in ABOUT_THE_USER)


@pytest.mark.both_stores
@pytest.mark.parametrize("log", [claude_code, codex])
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
    Path("log.jsonl").write_text(claude_code(said))
    (receipt,) = run("ingest", "log.jsonl", "--json", *flags)["receipts"]
    assert [item["content"] for item in receipt["applied"]] == ["Is vegetarian"]
    assert reasons(receipt) == ["not_about_user"] * 4
    stored = opened(extractor="none").get()
    assert [fact["quote"] for fact in stored["facts"]] == ([] if flags else ["I'm vegetarian"])
    assert not any(stored["summaries"].values())


def test_a_request_to_forget_still_works_in_a_coding_session(run, opened):
    opened().remember("Hates the legacy folder")
    Path("log.jsonl").write_text(
        claude_code("Forget what I said about the legacy folder.").replace("2026-03", "2036-03")
    )
    run("ingest", "log.jsonl")
    assert contents(opened()) == []


def test_other_conversations_are_read_as_before(learn, memory):
    learn([user("We live by the sea.")], add=[add("Lives by the sea", "We live by the sea")])
    assert contents(memory) == ["Lives by the sea"]
