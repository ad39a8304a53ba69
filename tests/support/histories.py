"""Small chat histories in each product's format."""

import json

JAN, JUN = 1704067200.5, 1717200000.5


def node(key, parent, role, text, at=None, **fields):
    content = text if isinstance(text, dict) else {"content_type": "text", "parts": [text]}
    message = {"id": key, "author": {"role": role}, "create_time": at, "content": content, "recipient": "all", **fields}
    return {"id": key, "parent": parent, "message": message}


def tree(name, *nodes, at=JAN, **fields):
    mapping = {each["id"]: each for each in reversed(nodes)} | {"root": {"id": "root", "message": None, "parent": None}}
    return {"title": name, "id": name, "create_time": at, "mapping": mapping, "current_node": nodes[-1]["id"], **fields}


def chatgpt(name, text, at=JAN, **fields):
    return tree(name, node("u", "root", "user", text, at), node("a", "u", "assistant", "Noted.", at), at=at, **fields)


def claude_ai(name, *messages):
    return {"uuid": name, "name": "", "created_at": "2025-02-01T09:00:00Z", "chat_messages": list(messages)}


def entry(key, parent, content, kind="user", **fields):
    """One line of Claude Code's."""
    message = {"role": kind, "content": content}
    place = {"uuid": key, "parentUuid": parent, "sessionId": "s1", "timestamp": "2026-03-02T10:00:00.000Z"}
    return {"type": kind, "message": message, **place, **fields}


def rollout(kind, **payload):
    """One line of Codex's."""
    return {"timestamp": "2026-04-05T08:00:00.000Z", "type": kind, "payload": payload}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
