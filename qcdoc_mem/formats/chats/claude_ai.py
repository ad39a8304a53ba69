"""Claude.ai's export, in which each conversation is a list of messages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from qcdoc_mem.conversations.messages import normalize_role
from qcdoc_mem.formats.chats.builder import Chat, ChatBuilder, Skipped, SkipReason, blocks_of, fields_of, texts_of


def is_claude_ai(record: Mapping[str, Any]) -> bool:
    """Tell whether a record is one of Claude.ai's conversations."""
    return "chat_messages" in record and "role" not in record


def read_claude_ai(records: Iterable[object], skipped: Skipped) -> Iterator[Chat]:
    """Yield each conversation's live branch, without its attachments."""
    for record in map(fields_of, records):
        if not isinstance(record.get("chat_messages"), list):
            skipped[SkipReason.DAMAGED] += 1
            continue
        dialogue, messages = (
            ChatBuilder(skipped, record.get("created_at")),
            list(map(fields_of, record["chat_messages"])),
        )
        live = _live_branch(messages, record.get("current_leaf_message_uuid"))
        skipped[SkipReason.OTHER_BRANCH] += len(messages) - len(live)
        for message in live:
            if (role := normalize_role(str(message.get("sender")))) in ("user", "assistant"):
                said = _text(message), message.get("created_at"), message.get("uuid")
                dialogue.add("user" if role == "user" else "assistant", *said)
            else:
                skipped[SkipReason.OTHER_TYPE if message.get("sender") else SkipReason.DAMAGED] += 1
        yield from dialogue.chats(record.get("uuid"))


def _live_branch(messages: list[Mapping[str, Any]], leaf: object) -> list[Mapping[str, Any]]:
    """Only some exports link their messages. The first of every branch has the same made-up parent."""
    by_id = {str(message.get("uuid")): message for message in messages}
    parents = {str(message.get("parent_message_uuid")) for message in messages}
    if len(by_id) < len(messages) or len(parents - by_id.keys()) != 1 or parents.isdisjoint(by_id):
        return messages
    branch, key = [], str(leaf) if str(leaf) in by_id else next(reversed(by_id))
    while key in by_id:
        branch.append(by_id.pop(key))
        key = str(branch[-1].get("parent_message_uuid"))
    return branch[::-1]


def _text(message: Mapping[str, Any]) -> str:
    blocks = blocks_of(message.get("content") or message.get("text"))
    calls = [at for at, block in enumerate(blocks) if block.get("type") == "tool_use"]
    return "\n".join(texts_of(blocks[max(calls, default=0) :]) or texts_of(blocks))
