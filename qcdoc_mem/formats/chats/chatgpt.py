"""ChatGPT's export, in which each conversation is a tree of edits and regenerated answers."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from qcdoc_mem.conversations.messages import normalize_role
from qcdoc_mem.formats.chats.builder import (
    UNDATED,
    Chat,
    ChatBuilder,
    Skipped,
    SkipReason,
    blocks_of,
    fields_of,
    read_date,
)
from qcdoc_mem.text.words import clean_text

_QUOTED = re.compile(r"```(.*)```", re.DOTALL)
_CITATION = re.compile("\ue200[^\ue200\ue201]*+\ue201")
# A bare name or job means nothing without the question on the form that it answers.
_QUESTIONS = {"name_user_message": "What should I call you?", "role_user_message": "What do you do?"}


def is_chatgpt(record: Mapping[str, Any]) -> bool:
    """Tell whether a record is one of ChatGPT's conversations."""
    is_a_tree = "mapping" in record and ("current_node" in record or "title" in record)
    return is_a_tree and record.keys().isdisjoint(("role", "messages"))


def read_chatgpt(records: Iterable[object], skipped: Skipped) -> Iterator[Chat]:
    """Yield each live branch, and then each custom instruction once, dated by its first use."""
    instructions: dict[tuple[str, str], datetime] = {}
    for record in map(fields_of, records):
        if not isinstance(record.get("mapping"), dict):
            skipped[SkipReason.DAMAGED] += 1
        elif record.get("is_do_not_remember"):
            skipped[SkipReason.DO_NOT_REMEMBER] += 1
        else:
            dialogue = ChatBuilder(skipped, record.get("create_time"))
            for message in _live_branch(record, skipped):
                if fields_of(message.get("content")).get("content_type") != "user_editable_context":
                    _add(dialogue, message, skipped)
                    continue
                used = read_date(message.get("create_time")) or read_date(record.get("create_time")) or UNDATED
                for instruction in _instructions(message):
                    instructions[instruction] = min(instructions.get(instruction, used), used)
            yield from dialogue.chats(record.get("conversation_id") or record.get("id"))
    for (question, text), used in instructions.items():
        dialogue = ChatBuilder(skipped, used)
        if question:
            dialogue.add("assistant", question)
        dialogue.add("user", text)
        yield from dialogue.chats(f"custom-instructions#{hashlib.sha256((question + text).encode()).hexdigest()[:12]}")


def _live_branch(record: Mapping[str, Any], skipped: Skipped) -> list[Mapping[str, Any]]:
    nodes = {key: fields_of(node) for key, node in record["mapping"].items()}
    key = str(record.get("current_node"))
    if key not in nodes:
        key = _newest_leaf(nodes)
    branch = []
    while key in nodes:
        branch.append(nodes.pop(key))
        key = str(branch[-1].get("parent"))
    skipped[SkipReason.OTHER_BRANCH] += sum(bool(node.get("message")) for node in nodes.values())
    return [fields_of(node["message"]) for node in reversed(branch) if node.get("message")]


def _newest_leaf(nodes: Mapping[str, Mapping[str, Any]]) -> str:
    def written(key: str) -> float:
        at = read_date(fields_of(nodes[key].get("message")).get("create_time"))
        return at.timestamp() if at else 0

    parents = {str(node.get("parent")) for node in nodes.values()}
    return max((key for key in reversed(list(nodes)) if key not in parents), key=written, default="")


def _add(dialogue: ChatBuilder, message: Mapping[str, Any], skipped: Skipped) -> None:
    author, content = fields_of(message.get("author")).get("role"), fields_of(message.get("content"))
    role = normalize_role(str(author))
    is_text = content.get("content_type") in ("text", "multimodal_text")
    to_the_user = message.get("recipient") in (None, "all") and message.get("channel") in (None, "final")
    if not author or not content:
        skipped[SkipReason.DAMAGED] += 1
    elif role == "system" or fields_of(message.get("metadata")).get("is_visually_hidden_from_conversation"):
        skipped[SkipReason.NOT_TYPED] += 1
    elif role == "tool" or (role == "assistant" and not (is_text and to_the_user)):
        skipped[SkipReason.WORKING] += 1
    elif role is None or not is_text:
        skipped[SkipReason.OTHER_TYPE] += 1
    else:
        parts = blocks_of(content.get("parts"))
        said = (
            part for part in parts if part.get("type") == "text" or part.get("content_type") == "audio_transcription"
        )
        text = "\n".join(part["text"] for part in said if isinstance(part.get("text"), str))
        details = message.get("create_time"), message.get("id")
        dialogue.add("user" if role == "user" else "assistant", _CITATION.sub("", text), *details)


def _instructions(message: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return each field that the user filled in, with its question if it needs one, and without the boilerplate."""
    fields = fields_of(fields_of(message.get("metadata")).get("user_context_message_data"))
    if not any(fields.values()):
        wrapped = (_QUOTED.search(str(message["content"].get(key))) for key in ("user_profile", "user_instructions"))
        fields = {str(number): found[1] for number, found in enumerate(wrapped) if found}
    texts = {key: clean_text(text) for key, text in fields.items() if isinstance(text, str)}
    return [(_QUESTIONS.get(key, ""), text) for key, text in texts.items() if text]
