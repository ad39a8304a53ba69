"""Reading the exports and logs of chat products: whose words count, and what is skipped."""

import json
import tracemalloc
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.builder import SkipCounts
from qcdoc_mem.formats.chats.sources import read_log, read_source
from tests.support.common import write_files
from tests.support.histories import JAN, JUN, chatgpt, claude_ai, entry, lines, node, rollout, text, tree

META = rollout("session_meta", id="c1", source="cli")


def read(content):
    """Read a path, a file's content or a value to be saved as JSON. Return the conversations and what was skipped."""
    if isinstance(content, list):
        content = json.dumps(content)
    if not isinstance(content, Path):
        content = write_files(Path(), {"history": content}) / "history"
    skipped = SkipCounts()
    return list(read_source(str(content), skipped)), dict(+skipped)


def read_texts(content):
    threads, skipped = read(content)
    texts = []
    for thread in threads:
        texts += [turn.text for turn in thread.turns]
    return texts, skipped


def event(words):
    return rollout("event_msg", type="user_message", message=words)


def model_input(role, words):
    return rollout("response_item", type="message", role=role, content=[text(words, "input_text")])


@pytest.mark.parametrize("current", ["new", None])
def test_chatgpt_gives_the_live_branch_with_its_dates(current):
    nodes = [
        node("u", "root", "user", "Hello", JAN + 60),
        node("a", "u", "assistant", "Where do you live?"),
        node("old", "a", "user", "In Oslo", JAN + 100),
        node("new", "a", "user", "In Bergen", JUN),
    ]
    (thread,), skipped = read([tree("t", *nodes, current_node=current)])
    assert [(turn.id, turn.at.timestamp()) for turn in thread.turns] == [("u", JAN + 60), ("a", JAN + 60), ("new", JUN)]
    assert (thread.id, skipped) == ("t", {"other_branch": 1})


def test_chatgpt_keeps_typed_and_spoken_words_and_final_replies():
    parts = [{"content_type": "image_asset_pointer"}, "My cat", {"content_type": "audio_transcription", "text": "Miso"}]
    nodes = [
        node("h", "root", "user", "A file's text", metadata={"is_visually_hidden_from_conversation": True}),
        node("u", "h", "user", {"content_type": "multimodal_text", "parts": parts}),
        node("t", "u", "tool", "A page"),
        node("a", "t", "assistant", "Sweet.\ue200cite\ue202turn0\ue201"),
        node("b", "a", "assistant", "Has a cat.", recipient="bio"),
        node("n", "b", "user", {"content_type": "hologram"}),
    ]
    assert read_texts([tree("t", *nodes)]) == (
        ["My cat\nMiso", "Sweet."],
        {"not_typed": 1, "working": 2, "other_type": 1},
    )


@pytest.mark.parametrize("bare_fields", [{"about_user_message": "I keep bees."}, None])
def test_custom_instructions_are_kept_once_without_boilerplate_and_dated_by_first_use(bare_fields):
    content = {"content_type": "user_editable_context", "user_profile": "The user provided:\n```I keep bees.```"}
    flags = {"is_visually_hidden_from_conversation": True, "user_context_message_data": bare_fields}
    chats = [tree(str(at), node(str(at), "root", "user", content, metadata=flags), at=at) for at in (JUN, JAN)]
    (thread,), _ = read(chats)
    assert [(turn.role, turn.text, turn.at.timestamp()) for turn in thread.turns] == [("user", "I keep bees.", JAN)]


def test_a_conversation_marked_do_not_remember_is_left_out():
    chats = [chatgpt("a", "I have gout", is_do_not_remember=True), chatgpt("b", "I row", is_do_not_remember=False), 7]
    assert read_texts(chats) == (["I row", "Noted."], {"do_not_remember": 1, "damaged": 1})


def test_claude_ai_gives_text_blocks_once_and_no_thinking_or_attachments():
    steps = [{"type": "thinking", "thinking": "Hmm"}, text("Looking."), {"type": "tool_use"}, text(" Nice.")]
    messages = [
        {"sender": "human", "text": "I row", "content": [text("I row")], "attachments": [{"extracted_content": "CV"}]},
        {"sender": "assistant", "text": "", "content": steps},
        {"sender": "Human", "text": "Daily", "content": [], "created_at": "2025-02-03T09:00:00Z"},
    ]
    (thread,), skipped = read([claude_ai("blank", {"sender": "human", "text": ""}), claude_ai("t", *messages)])
    assert [(turn.text, turn.at.day) for turn in thread.turns] == [("I row", 1), ("Nice.", 1), ("Daily", 3)]
    assert skipped == {"empty": 1}


def test_claude_ai_follows_the_live_branch_where_messages_are_linked():
    links = [("old", "0", "human"), ("a", "old", "assistant"), ("new", "0", "human"), ("b", "new", "assistant")]
    messages = [
        {"uuid": key, "parent_message_uuid": parent, "sender": sender, "text": key} for key, parent, sender in links
    ]
    assert read_texts([claude_ai("t", *messages)]) == (["new", "b"], {"other_branch": 2})


@pytest.mark.parametrize(
    ("content", "flags", "reason"),
    [
        ([{"type": "tool_result", "content": "I am a tool"}], {}, "working"),
        ("I am a tool", {"toolUseResult": "done"}, "working"),
        ("I am a skill", {"isMeta": True}, "not_typed"),
        ("I am a summary", {"isCompactSummary": True}, "not_typed"),
        ("I am a task", {"origin": {"kind": "task-notification"}}, "not_typed"),
        ("I am an agent", {"isSidechain": True}, "sub_agent"),
        ("<command-name>/model</command-name> opus", {}, "not_typed"),
        ("<local-command-stdout>I am output</local-command-stdout>", {}, "not_typed"),
        ("<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>", {}, "not_typed"),
        ("<next-years-wrapper>I am new</next-years-wrapper>", {}, "not_typed"),
        ("Caveat: The messages below were generated", {}, "not_typed"),
        ("[Request interrupted by user]", {}, "not_typed"),
        ("<system-reminder>Hook: <memory>- I ski</memory> I am a hook</system-reminder>", {}, "not_typed"),
        (None, {}, "damaged"),
    ],
)
def test_claude_code_credits_the_user_with_nothing_that_they_did_not_type(content, flags, reason):
    assert read_texts(lines(entry("1", None, "I row"), entry("2", "1", content, **flags))) == (["I row"], {reason: 1})


def test_claude_code_keeps_the_typed_part_of_a_message_and_the_final_reply():
    typed = "<system-reminder>a <memory>b</memory> c</system-reminder>I use <b>vim</b>"
    log = lines(
        {"type": "mode", "sessionId": "s1"},
        entry("1", None, [text("<ide_opened_file>a.py</ide_opened_file>"), text(typed)]),
        entry("2", "1", [text("Let me look.")], "assistant"),
        entry("3", "2", [{"type": "tool_use"}], "assistant"),
        entry("4", "3", [text("Done.")], "assistant"),
    )
    (thread,), _ = read(log)
    assert [turn.text for turn in thread.turns] == ["I use <b>vim</b>", "Done."]
    assert (thread.id, thread.turns[0].at) == ("s1", datetime(2026, 3, 2, 10, tzinfo=UTC))


def test_claude_code_drops_what_was_rewound_and_keeps_what_was_compacted():
    log = lines(
        entry("1", None, "Hello"),
        entry("2", "1", "Hi", "assistant"),
        entry("3", "2", "I live in Oslo"),
        entry("4", "3", "And I ski"),
        {"type": "attachment", "uuid": "5", "parentUuid": "2"},
        entry("6", "5", "I live in Bergen"),
        entry("6", "5", "I live in Bergen"),
        {"type": "system", "subtype": "compact_boundary", "uuid": "7", "parentUuid": None, "logicalParentUuid": "6"},
        entry("8", "7", "I row"),
    )
    skipped = {"other_branch": 2, "other_type": 2, "repeated": 1}
    assert read_texts(log) == (["Hello", "Hi", "I live in Bergen", "I row"], skipped)


def test_a_log_loses_only_its_damaged_lines():
    log = lines(entry("1", None, "I row"), 42, [1]) + "{oops\n" + lines(entry("2", "1", "Café", timestamp="soon"))
    cut_off = lines(entry("3", "2", "温")).encode().partition("温".encode()[1:])[0]
    assert read_texts(log.encode() + cut_off) == (["I row", "Café"], {"damaged": 4})


def test_a_line_that_a_crash_cut_inside_a_character_garbles_nothing_else_in_the_hooks_log():
    cut_off = lines(entry("2", "1", "温")).encode().partition("温".encode()[1:])[0]
    before = lines(entry("1", None, "I don’t eat meat")).encode()
    after = lines(entry("3", "1", "I run a café")).encode()
    Path("log.jsonl").write_bytes(before + cut_off + b"\n" + after)
    (session,) = read_log(Path("log.jsonl"))
    assert [turn.text for turn in session.turns] == ["I don’t eat meat", "I run a café"]


@pytest.mark.parametrize(
    "screen_events",
    [
        [event("I row")],
        [rollout("event_msg", type="item_completed", item={"type": "UserMessage", "content": [text("I row")]})],
        [event("# Context from my IDE setup:\n\n## Open tabs: a.py\n\n## My request for Codex:\nI row")],
        [],
    ],
)
def test_codex_gives_each_typed_message_once_from_whichever_layer_has_it(screen_events):
    log = lines(
        META,
        model_input("developer", "Be brief"),
        model_input("user", "# AGENTS.md instructions for /repo\nI am a file"),
        model_input("user", "<environment_context><cwd>/repo</cwd></environment_context>"),
        model_input("user", "I row"),
        *screen_events,
        rollout("event_msg", type="agent_message", message="Noted."),
        model_input("assistant", "Noted."),
        rollout("compacted", replacement_history=[model_input("user", "I row")["payload"]]),
    )
    assert read_texts(log) == (["I row", "Noted."], {"not_typed": 3, "repeated": 2 + len(screen_events)})


def test_codex_trusts_its_events_over_the_models_input_and_honours_a_rollback():
    rollback = rollout("event_msg", type="thread_rolled_back", num_turns=1)
    log = lines(META, event("I row"), model_input("user", "Injected"), event("I ski"), rollback, event("I swim"))
    assert read_texts(log) == (["I row", "I swim"], {"not_typed": 1, "other_branch": 1})


def test_a_codex_sub_agent_is_skipped_with_the_copy_of_its_parent():
    child = rollout("session_meta", id="c2", forked_from_id="c1", source={"subagent": "review"})
    assert read_texts(lines(child, META, event("I row"), event("You are a reviewer"))) == ([], {"sub_agent": 4})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "form",
    [
        json.dumps([chatgpt("t", "I run a café")], indent=2, ensure_ascii=False),
        json.dumps(chatgpt("t", "I run a café"), indent=2),
        "My export\n\n" + json.dumps([chatgpt("t", "I run a café")]),
        lines(chatgpt("t", "I run a café")),
        lines(entry("1", None, "I run a café"), entry("2", "1", "Noted.", "assistant")),
        json.dumps([entry("1", None, "I run a café"), entry("2", "1", "Noted.", "assistant")]),
    ],
    ids=range(6),
)
def test_a_history_is_read_however_it_was_saved(form, encoding):
    assert read_texts(form.replace("\n", "\r\n").encode(encoding)) == (["I run a café", "Noted."], {})


@pytest.mark.parametrize("form", [json.dumps([chatgpt("t", "I row")]), lines(chatgpt("t", "I row"))], ids=range(2))
def test_a_dos_end_of_file_mark_is_ignored(form):
    assert read_texts(form + "\x1a") == (["I row", "Noted."], {})


def test_half_an_emoji_costs_nothing_else():
    words = "🌊\\ud83d " * 20_000
    assert read_texts([chatgpt("t", f"a\ud83db \udc00c {words}.")])[0][0] == f"ab c {words}."


def test_a_log_pasted_into_a_transcript_stays_a_transcript():
    (thread,), _ = read("User: What is this?\n" + lines(entry("1", None, "I row")))
    assert (thread.turns[0].text[:13], thread.from_history) == ("What is this?", False)


def zipped(files):
    with zipfile.ZipFile("export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Path("export.zip")


@pytest.mark.parametrize("pack", [zipped, lambda files: write_files(Path("folder"), files)])
def test_a_zip_or_a_folder_gives_its_histories_and_counts_its_other_files(pack):
    files = {
        "a/conversations-000.json": json.dumps([chatgpt("t", "I row")]),
        "b/rollout.jsonl": lines(META, event("I ski")),
        "b/subagents/agent.jsonl": lines(entry("1", None, "I am an agent", isSidechain=True)),
        "b/tool-results/output.txt": "User: I am a file",
        "user.json": json.dumps({"role": "user", "content": "I am a setting"}),
    }
    assert read_texts(pack(files)) == (["I row", "Noted.", "I ski"], {"sub_agent": 1, "other_file": 2})


EXPORT = json.dumps([chatgpt("a", "I row"), chatgpt("b", "I ski")])


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: EXPORT[:-30], "history: after record 1 .* cut off"),
        (lambda: EXPORT.replace('"I ski"', "I ski"), "history: after record 1 the JSON is not valid"),
        (lambda: zipped({"conversations.json": EXPORT[:50]}), "export.zip/conversations.json, line 1: .* cut off"),
        (lambda: zipped({"conversations.json": EXPORT}).read_bytes()[:-40], "the zip is damaged or cut off"),
        (lambda: zipped({"word/document.xml": ""}), "export.zip: .* contains no ChatGPT"),
        (lambda: write_files(Path("notes"), {"a.txt": "User: Hi"}), "notes: the folder contains no ChatGPT"),
        (lambda: lines({"type": "thread.started", "thread_id": "t"}), "codex exec --json"),
    ],
)
def test_a_history_that_cannot_be_read_is_refused_with_its_name_and_cause(make, error):
    with pytest.raises(InvalidRequestError, match=error) as caught:
        read(make())
    assert "I ski" not in str(caught.value)


def test_a_large_export_is_never_in_memory_whole():
    read([chatgpt("t", "This loads the libraries, whose memory does not count.")])
    export = zipped({"conversations.json": json.dumps([chatgpt(f"t{n}", "bees " * 20_000) for n in range(200)])})
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_source(str(export), SkipCounts()))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 200
    assert peak_bytes < 10_000_000


def test_a_rollback_counts_a_message_that_left_no_text():
    rollback = rollout("event_msg", type="thread_rolled_back", num_turns=1)
    assert read_texts(lines(META, event("I row"), event("<about_me>x</about_me>"), rollback))[0] == ["I row"]


def test_a_prompt_that_a_script_sent_is_not_the_users():
    log = lines(entry("1", None, "You are a vegan", entrypoint="sdk-cli"), entry("2", "1", "I row", entrypoint="cli"))
    assert read_texts(log) == (["I row"], {"not_typed": 1})


def test_an_endless_number_does_not_crash_the_parser():
    export = json.dumps([chatgpt("t", "I row", n="N")])
    assert read_texts(export.replace('"N"', "9" * 200_000))[0] == ["I row", "Noted."]
    with pytest.raises(InvalidRequestError, match="JSON"):
        read_texts(export.replace('"N"', "1e" + "9" * 20))
