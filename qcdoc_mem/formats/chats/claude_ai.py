"""Reading Claude.ai's export, in which each conversation is a list of messages."""

from collections.abc import Iterable, Iterator

from qcdoc_mem.conversations.messages import normalize_role
from qcdoc_mem.formats.chats.builder import Chat, ChatBuilder, Role, SkipCounts, SkipReason
from qcdoc_mem.formats.chats.record_fields import Record, as_mapping, read_blocks, read_texts


def is_claude_ai(record: Record) -> bool:
    """Tell whether a record is one of Claude.ai's conversations."""
    return "chat_messages" in record and "role" not in record


def read_claude_ai(records: Iterable[object], skipped: SkipCounts) -> Iterator[Chat]:
    """Yield each conversation's live branch, without its attachments."""
    for record in map(as_mapping, records):
        if not isinstance(record.get("chat_messages"), list):
            skipped[SkipReason.DAMAGED] += 1
            continue
        messages = [as_mapping(message) for message in record["chat_messages"]]
        branch = _find_live_branch(messages, str(record.get("current_leaf_message_uuid")))
        skipped[SkipReason.OTHER_BRANCH] += len(messages) - len(branch)
        builder = ChatBuilder(skipped, record.get("created_at"))
        for message in branch:
            _add_message(builder, message, skipped)
        yield from builder.build(record.get("uuid"))


def _find_live_branch(messages: list[Record], leaf_id: str) -> list[Record]:
    """Return the messages that lead to the leaf, oldest first. In an export without links, that is all of them."""
    messages_by_id = {str(message.get("uuid")): message for message in messages}
    parent_ids = {str(message.get("parent_message_uuid")) for message in messages}
    has_unique_ids = len(messages_by_id) == len(messages)
    has_one_root = len(parent_ids - messages_by_id.keys()) == 1  # Every branch starts at the same made-up parent.
    has_links = not parent_ids.isdisjoint(messages_by_id)
    if not (has_unique_ids and has_one_root and has_links):
        return messages
    message_id = leaf_id if leaf_id in messages_by_id else str(messages[-1].get("uuid"))
    branch = []
    while message_id in messages_by_id:
        message = messages_by_id.pop(message_id)
        branch.append(message)
        message_id = str(message.get("parent_message_uuid"))
    branch.reverse()
    return branch


def _add_message(builder: ChatBuilder, message: Record, skipped: SkipCounts) -> None:
    sender = normalize_role(str(message.get("sender")))
    if sender in ("user", "assistant"):
        role: Role = "user" if sender == "user" else "assistant"
        builder.add(role, _read_final_text(message), message.get("created_at"), message.get("uuid"))
    elif message.get("sender"):
        skipped[SkipReason.OTHER_TYPE] += 1
    else:
        skipped[SkipReason.DAMAGED] += 1


def _read_final_text(message: Record) -> str:
    """Return the text after a message's last tool call, or all of its text if there is none after it."""
    blocks = read_blocks(message.get("content") or message.get("text"))
    last_call = 0
    for position, block in enumerate(blocks):
        if block.get("type") == "tool_use":
            last_call = position
    return "\n".join(read_texts(blocks[last_call:]) or read_texts(blocks))
