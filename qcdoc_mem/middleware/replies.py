"""Replies that a provider ties to the request that produced them, and what to do when that request's memory changes.

Claude refuses a thinking block if anything before it has changed. With `use_previous_response_id`, OpenAI goes on from
its own copy of the earlier requests, and so from their memory. Each such reply is therefore stamped with a short hash
of the memory that came before it. Any process can then tell which replies no longer fit the request that it builds.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.retrieval.recall import Block, RecallResult

_THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning_content")
_STAMP_BYTES = 6
_REMEMBERED_REPLIES = 20_000

# A client that keeps the history itself may send a reply back without its metadata.
_stamps_by_reply: PerProcess[LruCache[int, dict[str, str]]] = PerProcess(
    lambda: LruCache(_REMEMBERED_REPLIES, lambda _: {})
)


class ReplyStamps:
    """The stamps for one request. `key` names them in a reply's `response_metadata`."""

    def __init__(self, key: str, recalled: RecallResult) -> None:
        self._key = key
        self._recalled = recalled

    def without_stale_ties(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """Untie the last reply that was given under other memory, and all replies before it.

        Claude accepts the loss of the oldest thinking blocks, but not a gap among them.
        """
        stamp = _next_stamp("", "profile", self._recalled.profile)
        stale = 0
        for position, message in enumerate(messages):
            if position in self._recalled.turns:
                stamp = _next_stamp(stamp, str(position), self._recalled.turns[position])
            elif _is_tied(message) and self._stamp_of(message) != stamp:
                stale = position + 1
        return [*map(_untied, messages[:stale]), *messages[stale:]]

    def stamped(self, reply: BaseMessage) -> BaseMessage:
        """Return the reply with its stamp, which is empty if the request had no memory. Only a tied reply needs one."""
        if not _is_tied(reply):
            return reply
        stamp = _next_stamp("", "profile", self._recalled.profile)
        for position, block in sorted(self._recalled.turns.items()):
            stamp = _next_stamp(stamp, str(position), block)
        _stamps_by_reply.get().get(_fingerprint(reply))[self._key] = stamp
        return reply.model_copy(update={"response_metadata": {**reply.response_metadata, self._key: stamp}})

    def _stamp_of(self, reply: BaseMessage) -> str:
        if self._key in reply.response_metadata:
            return str(reply.response_metadata[self._key])
        return _stamps_by_reply.get().get(_fingerprint(reply)).get(self._key, "")


def _next_stamp(stamp: str, place: str, block: Block) -> str:
    """The records' random ids go into the hash, so that an erased fact cannot be guessed from it."""
    if not block.text:
        return stamp
    parts = "\0".join((stamp, place, block.text, *sorted(block.lines)))
    return hashlib.blake2b(parts.encode(errors="replace"), digest_size=_STAMP_BYTES).hexdigest()


def _is_tied(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(_response_id(message) or _thinking(message))


def _untied(message: AnyMessage) -> AnyMessage:
    if not _is_tied(message):
        return message
    changes: dict[str, Any] = {}
    if _thinking(message):
        changes["content"] = [block for block in message.content if not _is_thinking(block)]
    if _response_id(message):
        changes["response_metadata"] = {key: value for key, value in message.response_metadata.items() if key != "id"}
    return message.model_copy(update=changes)


def _fingerprint(reply: BaseMessage) -> int:
    signatures = []
    for block in _thinking(reply):
        signatures.append(str(block.get("signature") or block.get("data") or block))
    return hash((_response_id(reply), *signatures))


def _response_id(message: BaseMessage) -> str:
    """Return the id from which langchain-openai would continue, if the reply has one."""
    response_id = str(message.response_metadata.get("id"))
    return response_id if response_id.startswith("resp_") else ""


def _thinking(message: BaseMessage) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [block for block in message.content if isinstance(block, dict) and _is_thinking(block)]


def _is_thinking(block: object) -> bool:
    """OpenAI's reasoning items have no signature, and must stay beside the output that they belong to."""
    if not isinstance(block, Mapping):
        return False
    if block.get("type") == "non_standard":
        return _is_thinking(block.get("value"))
    if block.get("type") == "reasoning":
        return "signature" in (block.get("extras") or ())
    return block.get("type") in _THINKING_TYPES
