"""Reading ChatGPT's export, in which each conversation is a tree of edits and regenerated answers."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.conversations.messages import normalize_role
from qcdoc_mem.formats.chats.builder import Chat, ChatBuilder, Role, SkipCounts, SkipReason
from qcdoc_mem.formats.chats.dates import UNDATED
from qcdoc_mem.formats.chats.record_fields import Record, as_mapping, read_blocks, read_date
from qcdoc_mem.text.words import clean_text

_FENCED_TEXT = re.compile(r"```(.*)```", re.DOTALL)
_CITATION = re.compile("\ue200[^\ue200\ue201]*+\ue201")
# A bare name or job means nothing without the question on the form that it answers.
_QUESTIONS_BY_FIELD = {"name_user_message": "What should I call you?", "role_user_message": "What do you do?"}


@dataclass(frozen=True, slots=True)
class _CustomInstruction:
    """One field of the user's custom instructions, with the form's question if it needs one."""

    question: str
    text: str


def is_chatgpt(record: Record) -> bool:
    """Tell whether a record is one of ChatGPT's conversations."""
    is_tree = "mapping" in record and ("current_node" in record or "title" in record)
    return is_tree and "role" not in record and "messages" not in record


def read_chatgpt(records: Iterable[object], skipped: SkipCounts) -> Iterator[Chat]:
    """Yield each conversation's live branch, and then each custom instruction once, dated by its first use."""
    first_uses: dict[_CustomInstruction, datetime] = {}
    for record in map(as_mapping, records):
        if not isinstance(record.get("mapping"), dict):
            skipped[SkipReason.DAMAGED] += 1
        elif record.get("is_do_not_remember"):
            skipped[SkipReason.DO_NOT_REMEMBER] += 1
        else:
            yield from _read_conversation(record, first_uses, skipped)
    for instruction, first_used_at in first_uses.items():
        builder = ChatBuilder(skipped, first_used_at)
        if instruction.question:
            builder.add("assistant", instruction.question)
        builder.add("user", instruction.text)
        digest = hashlib.sha256((instruction.question + instruction.text).encode()).hexdigest()
        yield from builder.build(f"custom-instructions#{digest[:12]}")


def _read_conversation(
    record: Record, first_uses: dict[_CustomInstruction, datetime], skipped: SkipCounts
) -> Iterator[Chat]:
    """Return one conversation. Its custom instructions are recorded in `first_uses` instead."""
    builder = ChatBuilder(skipped, record.get("create_time"))
    for message in _find_live_branch(record, skipped):
        if as_mapping(message.get("content")).get("content_type") == "user_editable_context":
            used_at = read_date(message.get("create_time")) or read_date(record.get("create_time")) or UNDATED
            for instruction in _read_custom_instructions(message):
                first_uses[instruction] = min(first_uses.get(instruction, used_at), used_at)
        else:
            _add_message(builder, message, skipped)
    return builder.build(record.get("conversation_id") or record.get("id"))


def _find_live_branch(record: Record, skipped: SkipCounts) -> list[Record]:
    """Return the messages from the root to the current node, and count the others as skipped."""
    nodes = {node_id: as_mapping(node) for node_id, node in record["mapping"].items()}
    node_id = str(record.get("current_node"))
    if node_id not in nodes:
        node_id = _find_newest_leaf(nodes)
    messages = []
    while node_id in nodes:
        node = nodes.pop(node_id)
        if node.get("message"):
            messages.append(as_mapping(node["message"]))
        node_id = str(node.get("parent"))
    messages.reverse()
    skipped[SkipReason.OTHER_BRANCH] += sum(1 for node in nodes.values() if node.get("message"))
    return messages


def _find_newest_leaf(nodes: Mapping[str, Record]) -> str:
    """Return the id of the newest node that has no children. Of two with the same date, the later in the file wins."""

    def creation_time(node_id: str) -> float:
        created_at = read_date(as_mapping(nodes[node_id].get("message")).get("create_time"))
        return created_at.timestamp() if created_at else 0

    parent_ids = {str(node.get("parent")) for node in nodes.values()}
    leaf_ids = [node_id for node_id in nodes if node_id not in parent_ids]
    return max(reversed(leaf_ids), key=creation_time, default="")


def _add_message(builder: ChatBuilder, message: Record, skipped: SkipCounts) -> None:
    author = as_mapping(message.get("author")).get("role")
    content = as_mapping(message.get("content"))
    sender = normalize_role(str(author))
    is_text = content.get("content_type") in ("text", "multimodal_text")
    is_for_the_user = message.get("recipient") in (None, "all") and message.get("channel") in (None, "final")
    if not author or not content:
        skipped[SkipReason.DAMAGED] += 1
    elif sender == "system" or as_mapping(message.get("metadata")).get("is_visually_hidden_from_conversation"):
        skipped[SkipReason.NOT_TYPED] += 1
    elif sender == "tool" or (sender == "assistant" and not (is_text and is_for_the_user)):
        skipped[SkipReason.WORKING] += 1
    elif sender is None or not is_text:
        skipped[SkipReason.OTHER_TYPE] += 1
    else:
        role: Role = "user" if sender == "user" else "assistant"
        builder.add(role, _read_text(content), message.get("create_time"), message.get("id"))


def _read_text(content: Record) -> str:
    """Return the typed and the spoken parts of a message, without citation marks."""
    texts = []
    for part in read_blocks(content.get("parts")):
        has_words = part.get("type") == "text" or part.get("content_type") == "audio_transcription"
        if has_words and isinstance(part.get("text"), str):
            texts.append(part["text"])
    return _CITATION.sub("", "\n".join(texts))


def _read_custom_instructions(message: Record) -> list[_CustomInstruction]:
    """Return each field that the user filled in."""
    fields = as_mapping(as_mapping(message.get("metadata")).get("user_context_message_data"))
    if not any(fields.values()):
        fields = _read_fenced_fields(message["content"])
    instructions = []
    for name, value in fields.items():
        text = clean_text(value) if isinstance(value, str) else ""
        if text:
            instructions.append(_CustomInstruction(_QUESTIONS_BY_FIELD.get(name, ""), text))
    return instructions


def _read_fenced_fields(content: Record) -> dict[str, str]:
    """Take the user's words out of the boilerplate around them, for exports that do not have the bare fields."""
    fields = {}
    for name in ("user_profile", "user_instructions"):
        match = _FENCED_TEXT.search(str(content.get(name)))
        if match:
            fields[name] = match[1]
    return fields
