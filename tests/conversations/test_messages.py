"""How a caller's messages are read, and which of their words count."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from qcdoc_mem import QcdocMemError
from tests.support.common import add, assistant, files_containing, user


def test_only_the_users_words_and_final_replies_reach_the_prompt(learn, model):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,HIDDEN"}}
    learn(
        [
            {"role": "Developer", "content": "HIDDEN"},
            {"role": "HUMAN", "content": [{"type": "text", "text": "I grow chillies"}, image]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "HIDDEN"}]},
            assistant([{"type": "text", "text": "HIDDEN"}, {"type": "tool_use", "input": {}}]),
            {"role": "function", "content": "HIDDEN" * 400_000},
            {"role": "gpt", "content": [{"type": "reasoning", "text": "HIDDEN"}, "<think>HIDDEN</think>How hot?"]},
            user("HIDDEN", hide_from_ui=True),
            user("<uploaded_files>\nHIDDEN\n</uploaded_files>Very <memory>\n- HIDDEN\n</memory>hot"),
            SystemMessage("HIDDEN"),
            HumanMessage("HIDDEN", additional_kwargs={"lc_source": "summarization"}),
            AIMessage("HIDDEN", tool_calls=[{"name": "a", "args": {}, "id": "1"}]),
            ToolMessage("HIDDEN", tool_call_id="1"),
            AIMessage("Wear gloves."),
        ]
    )
    assert "HIDDEN" not in model.prompt()
    assert (
        "<message user>I grow chillies</message>\n<message assistant>How hot?</message>\n"
        "<message user>Very hot</message>\n<message assistant>Wear gloves.</message>"
    ) in model.prompt()


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([user("Hello"), {"role": "wizard", "content": "x"}], "message 2: unknown role 'wizard'"),
        ([{"content": "x"}], "no role"),
        ([{"role": "user", "text": "x"}], "no content"),
        ([user(5)], "content must be text"),
        (["Hello"], "expected an object"),
        ("Hello", "must be a list"),
        ([user("x", timestamp="01/02/2026")], "not a clear date"),
        ([user("x")] * 10_001, "10,000 messages"),
        ([user("x" * 2_000_001)] * 2, "4 MB"),
    ],
)
def test_a_bad_submission_is_refused_entirely(memory, messages, cause):
    with pytest.raises(QcdocMemError, match=cause) as raised:
        memory.remember_conversation(messages)
    assert raised.value.kind == "invalid_request"
    assert memory.status()["pending"] == 0


def test_a_secret_in_an_id_is_not_stored(memory, model, root):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    model.reply = {"add": [add("User keeps bees", "I keep bees")]}
    for queued in (1, 0):
        assert memory.remember_conversation([user("I keep bees", id=token)], thread_id=token)["queued"] == queued
    assert memory.flush()["receipts"][0]["status"] == "stored"
    assert not files_containing(root, token.lower())


def test_roles_are_read_under_their_usual_names_in_any_case(learn, model):
    roles = ["User", "AI", "human", "GPT", "USER", "Model", "SYSTEM", "developer", "Tool", "FUNCTION", "Assistant"]
    learn([{"role": role, "content": f"Written as {role}"} for role in roles])
    shown = [line for line in model.prompt().splitlines() if line.startswith("<message")]
    assert shown == [
        "<message user>Written as User</message>",
        "<message assistant>Written as AI</message>",
        "<message user>Written as human</message>",
        "<message assistant>Written as GPT</message>",
        "<message user>Written as USER</message>",
        "<message assistant>Written as Model</message>",
        "<message assistant>Written as Assistant</message>",
    ]


def test_at_dates_only_the_messages_that_have_no_timestamp(memory, learn):
    said = [user("I keep bees", timestamp="2026-01-05T10:00:00Z"), user("I play the oboe")]
    facts = [add("User keeps bees", "I keep bees"), add("User plays the oboe", "I play the oboe")]
    learn(said, at="2026-02-01T08:00:00Z", add=facts)
    assert {fact["content"]: fact["created_at"] for fact in memory.get()["facts"]} == {
        "User keeps bees": "2026-01-05T10:00:00Z",
        "User plays the oboe": "2026-02-01T08:00:00Z",
    }


def test_nuls_and_lone_surrogates_are_cleaned_from_messages(memory, learn, model):
    learn([user("I keep\0 bees\ud800", id="m\ud8001", name="A\0da")], add=[add("User keeps bees", "I keep bees")])
    assert '<message user name="Ada">I keep bees</message>' in model.prompt()
    assert memory.get()["facts"][0]["message_id"] == "m1"


@pytest.mark.parametrize("xml", ['<memory unit="GiB">16</memory>', "<memory>4 GiB</memory>"])
def test_a_users_own_memory_tag_is_kept_and_ours_is_not(opened, xml):
    memory = opened(keep_conversations_days=1, extractor="none")
    memory.remember_conversation([user(f"My machine has {xml} too.<memory v='1'>\n- HIDDEN {xml} HIDDEN\n</memory>")])
    assert [hit["content"] for hit in memory.search("machine")["results"]] == [f"My machine has {xml} too."]


@pytest.mark.parametrize("field", ["role", "timestamp"])
@pytest.mark.parametrize("secret", ["ghp_" + "a1B2" * 9, "4111 1111 1111 1111"])
def test_an_error_does_not_repeat_a_secret_that_was_put_in_the_wrong_field(memory, field, secret):
    with pytest.raises(QcdocMemError, match=field) as refusal:
        memory.remember_conversation([{**user("Hello"), field: secret}])
    assert secret[:9] not in str(refusal.value)
