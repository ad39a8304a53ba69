"""Replies that a provider binds to the request that produced them, and what to do when that request's memory changes.

Claude refuses a thinking block if anything before it has changed. With `use_previous_response_id`, OpenAI goes on from
its own copy of the earlier requests, and so from their memory. Each such "bound" reply is therefore stamped with a
short hash of the memory that came before it. Any process can then tell which replies do not fit the request that it is
building, and remove their thinking blocks and response ids.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.models.recall import MemoryBlock, RecallResult

_THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning_content")
_STAMP_BYTES = 6
_CACHED_REPLIES = 20_000

# A client that keeps the history itself may send a reply back without its metadata, so the stamps are cached too.
_stamps_by_reply: PerProcess[LruCache[int, dict[str, str]]] = PerProcess(
    lambda: LruCache(_CACHED_REPLIES, lambda _: {})
)


class ReplyStamper:
    """Checks the earlier replies in one request against its memory, and stamps the new reply.

    A stamp is stored in a reply's `response_metadata`, under `metadata_key`.
    """

    def __init__(self, metadata_key: str, recalled: RecallResult) -> None:
        self._metadata_key = metadata_key
        self._recalled = recalled

    def unbind_stale_replies(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """Return the messages, unbinding the last reply that was given under other memory and all replies before it.

        The earlier ones are included because Claude accepts the loss of the oldest thinking blocks, but not a gap.
        """
        stamp = _extend_stamp("", "profile", self._recalled.profile)
        stale_count = 0
        for position, message in enumerate(messages):
            if position in self._recalled.turn_blocks:
                stamp = _extend_stamp(stamp, str(position), self._recalled.turn_blocks[position])
            elif _is_bound(message) and self._read_stamp(message) != stamp:
                stale_count = position + 1
        unbound = [_unbind(message) for message in messages[:stale_count]]
        return unbound + list(messages[stale_count:])

    def stamp(self, reply: BaseMessage) -> BaseMessage:
        """Return a bound reply with its stamp, which is empty if the request had no memory. Others need no stamp."""
        if not _is_bound(reply):
            return reply
        stamp = _extend_stamp("", "profile", self._recalled.profile)
        for position, block in sorted(self._recalled.turn_blocks.items()):
            stamp = _extend_stamp(stamp, str(position), block)
        _cached_stamps(reply)[self._metadata_key] = stamp
        return reply.model_copy(update={"response_metadata": {**reply.response_metadata, self._metadata_key: stamp}})

    def _read_stamp(self, reply: BaseMessage) -> str:
        if self._metadata_key in reply.response_metadata:
            return str(reply.response_metadata[self._metadata_key])
        return _cached_stamps(reply).get(self._metadata_key, "")


def _extend_stamp(stamp: str, location: str, block: MemoryBlock) -> str:
    """Return the stamp for the memory so far and one more block.

    The records' random ids go into the hash, so that an erased fact cannot be guessed from it.
    """
    if not block.text:
        return stamp
    hash_input = "\0".join((stamp, location, block.text, *sorted(block.lines)))
    return hashlib.blake2b(hash_input.encode(errors="replace"), digest_size=_STAMP_BYTES).hexdigest()


def _cached_stamps(reply: BaseMessage) -> dict[str, str]:
    """Return this process's stamps for a reply, by metadata key. A reply is known by its id and its signatures."""
    identifiers = [_response_id(reply)]
    for block in _thinking_blocks(reply):
        identifiers.append(str(block.get("signature") or block.get("data") or block))
    return _stamps_by_reply.get().get(hash(tuple(identifiers)))


def _is_bound(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(_response_id(message) or _thinking_blocks(message))


def _unbind(message: AnyMessage) -> AnyMessage:
    """Return a reply without its thinking blocks and its response id."""
    if not _is_bound(message):
        return message
    changes: dict[str, Any] = {}
    if _thinking_blocks(message):
        changes["content"] = [block for block in message.content if not _is_thinking(block)]
    if _response_id(message):
        metadata = dict(message.response_metadata)
        del metadata["id"]
        changes["response_metadata"] = metadata
    return message.model_copy(update=changes)


def _response_id(message: BaseMessage) -> str:
    """Return the id from which langchain-openai would continue, or an empty string if the reply has none."""
    response_id = str(message.response_metadata.get("id"))
    return response_id if response_id.startswith("resp_") else ""


def _thinking_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [block for block in message.content if isinstance(block, dict) and _is_thinking(block)]


def _is_thinking(block: object) -> bool:
    """Tell whether a content block is thinking that is only valid after an unchanged request."""
    if not isinstance(block, Mapping):
        return False
    if block.get("type") == "non_standard":
        return _is_thinking(block.get("value"))
    if block.get("type") == "reasoning":
        # OpenAI's reasoning items have no signature, and must stay beside the output that they belong to.
        return "signature" in (block.get("extras") or ())
    return block.get("type") in _THINKING_TYPES
