"""Reading conversation files as people save them."""

import json

import pytest

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.files import read_conversations

USER = {"role": "user", "content": "I run a café."}
REPLY = {"role": "assistant", "content": "Noted."}
USER_JSON = json.dumps(USER, ensure_ascii=False)
REPLY_JSON = json.dumps(REPLY)


def read(text):
    return read_conversations(text.encode(), "chat.txt")


def roles_and_texts(text):
    (conversation,) = read(text)
    return [(message["role"], message["content"]) for message in conversation.messages]


FORMS = [
    f"[{USER_JSON},\n{REPLY_JSON}]",
    f'{{"Messages": [{USER_JSON}, {REPLY_JSON}]}}',
    f'[{{"messages": [{USER_JSON}, {REPLY_JSON}]}}]',
    f'{{"conversations": [{{"messages": [{USER_JSON}, {REPLY_JSON}]}}]}}',
    f"[[{USER_JSON}, {REPLY_JSON}]]",
    f"{USER_JSON}\n\n{REPLY_JSON}\n",
    f'{{"title": "Monday"}}\n{USER_JSON},\n{REPLY_JSON},\n',
    f"```json\n[{USER_JSON}, // mine\n{REPLY_JSON},]\n```",
    '[{"ROLE": "Human", "Content": "I run a café."}, {"Role": "AI", "TEXT": "Noted."}]',
    '[{"conversations": [{"from": "human", "value": "I run a café."}, {"from": "gpt", "value": "Noted."}]}]',
    "User: I run a café.\nAssistant: Noted.",
    "USER:I run a café.\n\n\nassistant :  Noted.  \n",
    "**User:** I run a café.\n\n---\n\n**Assistant**: Noted.",
    "## User\n\nI run a café.\n\n## Assistant\n\nNoted.",
    "**User**\nI run a café.\n**Assistant**\nNoted.",
    "[User] I run a café.\n[Assistant] Noted.",
    "You said:\nI run a café.\nChatGPT said:\nNoted.",
    "- Me: I run a café.\n- Claude: Noted.",
    "  User: I run a café.\n  Assistant: Noted.",
    "[10:32] User: I run a café.\n[10:33] Assistant: Noted.",
    "```\nUser: I run a café.\nAssistant: Noted.\n```",
    "\x1b[32mUser:\x1b[0m I run a café.\nAssistant: Noted.",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("title", ["", "# Monday's chat\nModel: small\n\n"])
def test_every_format_gives_the_same_messages_however_it_was_saved(form, title):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        (conversation,) = read_conversations((title + form).replace("\n", "\r\n").encode(encoding), "chat")
        assert conversation.messages == [USER, REPLY]
        assert conversation.thread_id is None


def test_chinese_labels_and_colons_are_read():
    (conversation,) = read_conversations("用户：我住在苏州。\n助手：好的".encode("gbk"), "chat")
    assert conversation.messages == [
        {"role": "user", "content": "我住在苏州。"},
        {"role": "assistant", "content": "好的"},
    ]


def test_conversations_keep_the_ids_that_the_file_gives():
    lines = "\n".join(json.dumps({**fields, "messages": [USER]}) for fields in ({"id": 7}, {"threadId": "b"}, {}))
    assert [conversation.thread_id for conversation in read(lines)] == ["7", "b", None]


def test_interleaved_messages_are_grouped_by_thread():
    lines = "\n".join(json.dumps({**USER, "conversation_id": thread}) for thread in "aba")
    assert [(chat.thread_id, len(chat.messages)) for chat in read(lines)] == [("a", 2), ("b", 1)]


def test_other_keys_are_kept_and_a_conversation_dates_its_messages():
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]}
    first = {**USER, "ID": "m1", "hideFromUi": False}
    (conversation,) = read(json.dumps({"date": "2026-03-14", "messages": [first, {**call, "timestamp": 1773500000}]}))
    assert conversation.messages == [
        {**USER, "id": "m1", "hide_from_ui": False, "timestamp": "2026-03-14"},
        {**call, "timestamp": 1773500000},
    ]


@pytest.mark.parametrize(
    "label",
    [
        "[2026-03-14 10:00] User:",
        "2026-03-14 10:00 - User:",
        "**User** (2026-03-14 10:00):",
        "[2026年3月14日 10:00] 用户：",
    ],
)
def test_a_label_may_carry_a_timestamp(label):
    (conversation,) = read(f"{label} I row.")
    assert conversation.messages[0]["timestamp"].replace("-3-", "-03-") == "2026-03-14 10:00"


@pytest.mark.parametrize(
    "body",
    [
        "I row.\n\nNote: only on Sundays.",
        "My log:\n```\nUser: root\nAssistant: none\n```\nWhat now?",
        "My settings\n    user: root\n    system: linux",
        "My laptop:\nSystem: Fedora\nModel: X200\nMemory: 8 GB",
        "I am shopping.\nModel: X200",
        "It said\n> Assistant: hello",
        "My outline\n## User\nAssistant",
        f"Is this valid?\n[{USER_JSON}]",
    ],
)
def test_lines_inside_a_message_stay_in_it(body):
    assert roles_and_texts(f"User: {body}\nAssistant: Noted.") == [("user", body), ("assistant", "Noted.")]


def test_system_and_tool_lines_are_not_credited_to_the_user():
    roles = [
        role for role, _ in roles_and_texts("System: Be brief.\nUser: Weather?\nTool: Sunny\nAI: Sunny.\nUser: Thanks")
    ]
    assert roles == ["system", "user", "tool", "assistant", "user"]


def test_a_speaker_may_change_name():
    assert [role for role, _ in roles_and_texts("User: a\nAssistant: b\nMe: c\nAI: d")] == ["user", "assistant"] * 2


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (" \n", ": the file is empty"),
        ("[]", "line 1: the file has no message"),
        ("Just some notes.", "line 1: no user's message"),
        (f'[{USER_JSON},\n{{"role": "wizard", "content": "x"}}]', "line 2: message 2: unknown role 'wizard'"),
        (f'Title\n\n[{USER_JSON},\n{{"role": "user"}}]', "line 4: message 2: it has no content"),
        (f'{USER_JSON}\n{{"role": "user", "content": "cut', "line 2: .*cut off"),
        (f'{USER_JSON}\n{{"role": "user", "content": "open}}\n{REPLY_JSON}', "line 2: .*closing quote"),
        (f"[{USER_JSON}\n{REPLY_JSON}]", "line 1: .*comma"),
        (f"{USER_JSON}\nI also row.\n{REPLY_JSON}", "line 2: this line is not JSON"),
        ("[{'role': 'user'}]", "line 1: .*double quotes"),
        ('{"role": "user", "Role": "assistant", "content": "x"}', "line 1: .*given twice"),
        (f'{USER_JSON}\n{{"messages": [{USER_JSON}]}}', "line 2: .*mixed"),
        ('["hello"]', "line 1: expected a message"),
        pytest.param('{"a":' * 500_000, "line 1: .*nested too deeply", id="deep"),
        ('[{"title": "t", "mapping": {}}]', "ChatGPT export"),
        ('[{"uuid": "u", "chat_messages": []}]', "Claude export"),
        ('{"type": "session_meta", "payload": {}}', "Codex export"),
        ("Ana: I row.\nBo: I ski.", "line 1: unknown speaker 'Ana'"),
        ("Me: I row.\nYou: I ski.\nMe: Good.", "line 2: unknown speaker 'You'"),
        ("User: I row.\nBo: I ski.", "line 2: unknown speaker 'Bo'"),
        ("User: a\nAssistant: b\nUser: c\nAsistant: d", "line 4: unknown speaker 'Asistant'"),
        ("Usr: a\nAssistant: b\nUser: c", "line 1: unknown speaker 'Usr'"),
        ("User: a\n```\nAssistant: b", "line 2: .*never closed"),
        ("User: a\n[01/02/2026] Assistant: b", "line 2: message 2: timestamp .* not a clear date"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_name_line_and_cause(text, error):
    with pytest.raises(InvalidRequestError, match=rf"^chat\.txt.*{error}"):
        read(text)


def test_a_decoding_error_names_the_file():
    with pytest.raises(InvalidRequestError, match=r"^chat\.txt, line 2: "):
        read_conversations("User: Zürich\n".encode() + b"caf\xe9", "chat.txt")
