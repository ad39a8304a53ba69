"""Describing a model call's messages as a `RecallRequest`, so that nothing below the middleware needs LangChain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from langchain_core.messages import BaseMessage

from qcdoc_mem.middleware.messages import find_user_positions, message_role, message_text, to_turn
from qcdoc_mem.models.recall import RecallRequest, RequestOutline
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord
from qcdoc_mem.service.agent_memory import AgentRun, is_turn_among, to_recall_query


@dataclass(frozen=True, slots=True)
class _UserMessage:
    position: int | None
    text: str


_NO_MESSAGE = _UserMessage(position=None, text="")


def build_recall_request(
    run: AgentRun, messages: Sequence[BaseMessage], max_tokens: int | None, *, with_facts: bool, resends_blocks: bool
) -> RecallRequest:
    """Return the request for the memory that should go with these messages."""
    user_positions = find_user_positions(messages)
    written_by_user = _find_messages_written_by_user(messages, user_positions)
    latest = next(written_by_user, _NO_MESSAGE)
    previous = next(written_by_user, _NO_MESSAGE)
    non_system = [message for message in messages if message_role(message) != "system"]

    is_answered = False
    if latest.position is not None:
        is_answered = any(message_role(message) == "assistant" for message in messages[latest.position :])
    outline = RequestOutline(
        first_message_hash=hash(message_text(non_system[0])) if non_system else None,
        user_message_hashes={position: hash(message_text(messages[position])) for position in user_positions},
        latest_position=latest.position,
        previous_position=previous.position,
        is_answered=is_answered,
    )

    def is_in_request(record: SearchRecord) -> bool:
        if isinstance(record, KeptTurn):
            return is_turn_among(record, map(message_text, reversed(non_system)))
        if isinstance(record, Fact) and record.is_answer and record.quote and record.thread_id == run.thread_id:
            replies = (message for message in non_system if message_role(message) == "assistant")
            return any(record.quote in message_text(reply) for reply in replies)
        return False

    return RecallRequest(
        query=to_recall_query(latest.text),
        previous_query=to_recall_query(previous.text),
        user_texts=(message_text(messages[position]) for position in reversed(user_positions)),
        outline=outline,
        max_tokens=max_tokens,
        with_facts=with_facts,
        resends_blocks=resends_blocks,
        # With no thread id, a conversation is known by its first message, and starts again when that is sent alone.
        thread_key=run.thread_id or outline.first_message_hash,
        starts_thread=not run.thread_id and len(non_system) <= 1,
        is_in_request=is_in_request,
    )


def _find_messages_written_by_user(
    messages: Sequence[BaseMessage], user_positions: Sequence[int]
) -> Iterator[_UserMessage]:
    """Yield the messages that the user wrote, the latest first.

    Summaries and notifications have the user's role too. The latest of those is yielded only if there is nothing else.
    """
    now = datetime.now(UTC)
    has_yielded = False
    for position in reversed(user_positions):
        turn = to_turn(messages[position], now, has_stable_ids=True)
        # A message with no text and no flags, such as an image, is the user's too.
        if turn or not messages[position].additional_kwargs:
            has_yielded = True
            yield _UserMessage(position, turn.text if turn else "")
    if user_positions and not has_yielded:
        position = user_positions[-1]
        yield _UserMessage(position, str(messages[position].text))
