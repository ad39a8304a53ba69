"""Small chat histories in each product's format."""

import json

# The first of January and of June 2024, as ChatGPT writes times.
JAN = 1704067200.5
JUN = 1717200000.5


def node(key, parent, role, text, at=None, **fields):
    """Build one message of a ChatGPT conversation. `text` may be a whole content object instead."""
    content = text if isinstance(text, dict) else {"content_type": "text", "parts": [text]}
    message = {"id": key, "author": {"role": role}, "create_time": at, "content": content, "recipient": "all", **fields}
    return {"id": key, "parent": parent, "message": message}


def tree(name, *nodes, at=JAN, **fields):
    """Build a ChatGPT conversation whose current branch ends at the last node."""
    mapping = {message_node["id"]: message_node for message_node in reversed(nodes)}
    mapping["root"] = {"id": "root", "message": None, "parent": None}
    return {"title": name, "id": name, "create_time": at, "mapping": mapping, "current_node": nodes[-1]["id"], **fields}


def chatgpt(name, text, at=JAN, **fields):
    """Build a ChatGPT conversation with one user message and its answer."""
    question = node("u", "root", "user", text, at)
    answer = node("a", "u", "assistant", "Noted.", at)
    return tree(name, question, answer, at=at, **fields)


def claude_ai(name, *messages):
    """Build a conversation of a claude.ai export."""
    return {"uuid": name, "name": "", "created_at": "2025-02-01T09:00:00Z", "chat_messages": list(messages)}


def entry(key, parent, content, kind="user", **fields):
    """Build one line of a Claude Code session."""
    message = {"role": kind, "content": content}
    place = {"uuid": key, "parentUuid": parent, "sessionId": "s1", "timestamp": "2026-03-02T10:00:00.000Z"}
    return {"type": kind, "message": message, **place, **fields}


def rollout(kind, **payload):
    """Build one line of a Codex session."""
    return {"timestamp": "2026-04-05T08:00:00.000Z", "type": kind, "payload": payload}


def text(words, kind="text"):
    """Build a text block of a message's content."""
    return {"type": kind, "text": words}


def lines(*records):
    """Write records as JSON Lines."""
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
