"""Removes from a submission what the user asked not to be remembered, before anything is queued or kept.

A request can cover its own message, the previous or the next one, the rest of the chat, the whole chat, or a subject.
So the messages are read in order, and what still applies at the end is saved in the thread's `PrivacyState`. Messages
that the thread has sent before are read too, but only a new one can take back what is already stored.
"""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.conversations.messages import has_injected_tag
from qcdoc_mem.conversations.privacy import OMITTED_REPLY, PrivacyRules, mentions_subject, without_forget_requests
from qcdoc_mem.conversations.privacy_phrases import PrivacyRequest, split_private_blocks, without_private_blocks
from qcdoc_mem.conversations.retraction import Retraction
from qcdoc_mem.models.privacy_state import MessageRef, PrivacyState, make_message_ref, term_codes
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import MAX_FINGERPRINTS, ThreadState, message_fingerprint, split_fingerprints
from qcdoc_mem.text.words import remove_sentences, split_sentences

_HIDDEN_REPLY_COUNT = 4
"""The assistant may repeat private words, so its reply to them is left out, and those to the next three messages."""
_WITHDRAWAL_SENTENCES = 2
"""Only this many sentences at the start of a message can withdraw a request in the previous message."""


@dataclass(frozen=True, slots=True)
class ScreeningContext:
    """What screening needs besides the turns and their thread's state."""

    rules: PrivacyRules
    now: datetime
    has_thread_id: bool
    scope_key: str
    private_copies: Container[int]
    """The positions of the messages that were made private in another thread."""


@dataclass(slots=True)
class ScreeningResult:
    """What may be used of a submission. Turns are identified by their position in it."""

    thread_state: ThreadState
    turns: dict[int, Turn] = field(default_factory=dict)
    """What an extractor may read. A private message is missing, and a hidden reply is `OMITTED_REPLY`."""
    not_to_keep: set[int] = field(default_factory=set)
    """The turns that an extractor may read, but that must not be kept for search."""
    retraction: Retraction = field(default_factory=Retraction)
    private_messages: str = ""
    """The `message_fingerprint` of each message that has become private."""


@dataclass(frozen=True, slots=True)
class _Message:
    """A turn of the submission, its position, and whether the thread is sending it for the first time."""

    turn: Turn
    position: int
    is_new: bool


def screen_turns(
    turns: Sequence[Turn], start: int, new_positions: Container[int], state: ThreadState, context: ScreeningContext
) -> ScreeningResult:
    """Apply a thread's requests for privacy to the turns from `start` on, which must have their fingerprints set."""
    messages = [_Message(turns[position], position, position in new_positions) for position in range(start, len(turns))]
    return _Screener(state, context).screen(messages)


class _Screener:
    """Reads one submission in order, and carries the privacy state from each message to the next."""

    def __init__(self, state: ThreadState, context: ScreeningContext) -> None:
        self._context = context
        self._rules = context.rules
        self._phrases = context.rules.phrases
        self._stored = state
        self._result = ScreeningResult(state)

        # These become the fields of the new `PrivacyState`. The two dicts with no values are ordered sets.
        self._withheld = dict.fromkeys(state.privacy.withheld)
        self._off_record_after = dict.fromkeys(state.privacy.off_record_after)
        self._withdrawn = dict(state.privacy.withdrawn)
        self._off_record = False
        self._hides_next_message = False
        self._hidden_replies = 0
        self._previous_ref: MessageRef | None = None

        self._after_forget_request = False
        self._previous: _Message | None = None  # The user's previous message as screened, if it is in this submission.

    def screen(self, messages: Iterable[_Message]) -> ScreeningResult:
        has_new_message = False
        for message in messages:
            if message.is_new and not has_new_message:
                has_new_message = True
                self._load_stored_requests()
            if message.turn.role == "user":
                self._screen_user_message(message)
            else:
                self._screen_reply(message)
        if has_new_message:
            self._result.thread_state = replace(
                self._stored, privacy=self._build_privacy_state(), in_confidence=self._after_forget_request
            )
        elif self._off_record and self._context.has_thread_id:
            self._result.thread_state = replace(self._stored, privacy=replace(self._stored.privacy, off_record=True))
        return self._result

    def _load_stored_requests(self) -> None:
        """Add the requests of earlier submissions. They apply from the first new message on."""
        privacy = self._stored.privacy
        if self._context.has_thread_id:  # Conversations with no id share one state, so it may be another's request.
            self._off_record |= privacy.off_record
        self._hidden_replies = max(self._hidden_replies, privacy.hidden_replies)
        if self._previous is None:
            self._previous_ref = privacy.latest
            self._hides_next_message |= privacy.hides_next_message
            self._after_forget_request |= self._stored.in_confidence

    def _build_privacy_state(self) -> PrivacyState:
        return PrivacyState(
            off_record=self._off_record and self._context.has_thread_id,
            hides_next_message=self._hides_next_message,
            hidden_replies=self._hidden_replies,
            withheld=tuple(self._withheld)[-MAX_FINGERPRINTS:],
            off_record_after=tuple(self._off_record_after)[-MAX_FINGERPRINTS:],
            withdrawn=tuple(self._withdrawn.items())[-MAX_FINGERPRINTS:],
            latest=self._previous_ref,
        )

    def _screen_reply(self, message: _Message) -> None:
        turn = message.turn
        is_hidden = self._hidden_replies > 0 or self._off_record or self._was_withheld_before(message)
        text = "" if is_hidden else without_private_blocks(turn.text)
        if message.is_new and text:
            self._withheld.pop(turn.fingerprint, None)
        elif message.is_new:
            self._withheld[turn.fingerprint] = None
        # "I have forgotten that you live in Ghent" must be stored neither as an answer nor for search.
        may_be_stored = bool(text) and not self._after_forget_request
        is_context = not may_be_stored or has_injected_tag(text)
        replies_to = self._previous_ref.fingerprint if self._previous_ref else ""
        reply = replace(turn, text=text or OMITTED_REPLY, is_context=is_context, replies_to=replies_to)
        self._result.turns[message.position] = reply
        if not may_be_stored:
            self._result.not_to_keep.add(message.position)

    def _screen_user_message(self, message: _Message) -> None:
        text, private_text = split_private_blocks(message.turn.text)
        if private_text:
            self._hidden_replies = _HIDDEN_REPLY_COUNT
        else:
            self._hidden_replies = max(self._hidden_replies - 1, 0)
        text = self._update_off_record(message, text)
        is_announced_as_private = self._hides_next_message
        self._hides_next_message = False
        self._after_forget_request = False

        if request := self._find_request(text):
            removal_requests = self._apply_request(message, request)
        else:
            removal_requests = self._screen_ordinary_message(message, text, is_announced_as_private)
        if self._off_record:
            self._off_record_after[message.turn.fingerprint] = None
        self._record_as_previous(message, removal_requests)

    def _update_off_record(self, message: _Message, text: str) -> str:
        """Find out whether the chat is off the record at this message, and return the text that is left to screen.

        Of a message that goes back on the record, that is only what follows the words that say so.
        """
        if not message.is_new and self._previous is None and message.turn.fingerprint in self._off_record_after:
            self._off_record = True
        if not self._off_record:
            return text
        text_on_record = self._phrases.text_after_resuming(text)
        if text_on_record is None:
            return text
        self._off_record = False
        self._hides_next_message = False
        self._hidden_replies = _HIDDEN_REPLY_COUNT
        if message.is_new:  # The start of the message is private, also in a fork of the thread.
            self._mark_private_in_all_threads(message.turn)
        return text_on_record

    def _find_request(self, text: str) -> PrivacyRequest | None:
        request = self._phrases.find_request(text)
        if request is None and self._rules.has_team_phrase(text) and not self._phrases.find_forget_requests(text):
            return PrivacyRequest()
        return request

    def _screen_ordinary_message(self, message: _Message, text: str, is_announced_as_private: bool) -> list[str]:
        """Screen a message that makes no request for privacy itself, and return its requests to forget."""
        was_withheld = message.position in self._context.private_copies or self._was_withheld_before(message)
        text = self._apply_withdrawals(message, text)
        forget_requests = self._phrases.find_forget_requests(text)
        if not (self._off_record or is_announced_as_private or was_withheld):
            self._allow(message, text, asks_to_forget=bool(forget_requests))
            return forget_requests

        # The message is private, but a request to forget in it must still be obeyed.
        self._withhold(message.turn, is_new=message.is_new)
        forget_clauses = []
        for sentence in forget_requests:
            if clause := self._phrases.find_forget_clause(sentence):
                forget_clauses.append(clause)
        if forget_clauses and not was_withheld:
            self._allow_only_removal_request(message, "\n".join(forget_clauses))
        return forget_clauses

    def _was_withheld_before(self, message: _Message) -> bool:
        return not message.is_new and message.turn.fingerprint in self._withheld

    def _allow(self, message: _Message, text: str, *, asks_to_forget: bool) -> None:
        """Let the extractor read this text of a message. A request to forget and its reply are not kept for search."""
        if text:
            self._result.turns[message.position] = replace(message.turn, text=text)
        if asks_to_forget:
            self._result.not_to_keep.add(message.position)
            self._after_forget_request = True
        if message.is_new:
            # The user has said this on the record, which overrides any earlier request about the same words.
            self._withheld.pop(message.turn.fingerprint, None)
            self._off_record_after.pop(message.turn.fingerprint, None)
            self._withdrawn.pop(message.turn.fingerprint, None)

    def _allow_only_removal_request(self, message: _Message, request_text: str) -> None:
        """Let the extractor read a private message's request to remove something, and nothing else of the message."""
        self._result.turns[message.position] = replace(message.turn, text=request_text, private=True)
        self._result.not_to_keep.add(message.position)
        if message.is_new:
            self._withdrawn.pop(message.turn.fingerprint, None)

    def _withhold(self, turn: Turn, *, is_new: bool) -> None:
        """Record a user's message as private, and hide the next replies.

        `is_new` says whether the message that causes this is new. Only then is the turn marked private in other
        threads too.
        """
        self._withheld[turn.fingerprint] = None
        self._hidden_replies = _HIDDEN_REPLY_COUNT
        if is_new:
            self._mark_private_in_all_threads(turn)

    def _mark_private_in_all_threads(self, turn: Turn) -> None:
        self._result.private_messages += message_fingerprint(self._context.scope_key, turn)

    def _apply_request(self, message: _Message, request: PrivacyRequest) -> list[str]:
        """Withhold a message that asks for privacy, and everything else that its request covers.

        A request that removes facts can be withdrawn like a request to forget, so its subject is returned as one.
        """
        self._withhold(message.turn, is_new=message.is_new)
        self._off_record |= request.rest_of_chat
        self._hides_next_message = request.next_message
        if request.whole_chat:
            self._withhold_whole_chat(request, is_new=message.is_new)
        if request.previous_message:
            self._withhold_previous_message(request, is_new=message.is_new)
        if request.subject:
            self._withhold_subject(request, message.turn.name, is_new=message.is_new)
        if request.topic_request:
            self._allow_only_removal_request(message, request.topic_request)
        if request.subject or request.removes_stored:
            return [request.subject]
        return []

    def _withhold_whole_chat(self, request: PrivacyRequest, *, is_new: bool) -> None:
        self._withhold_earlier_messages(list(self._result.turns), is_new=is_new)
        if is_new and self._context.has_thread_id:
            self._result.retraction.whole_thread |= request.removes_stored
            self._result.private_messages += self._stored.messages
            self._withheld |= dict.fromkeys(split_fingerprints("".join(self._stored.runs)))

    def _withhold_previous_message(self, request: PrivacyRequest, *, is_new: bool) -> None:
        reference = self._previous_ref
        if reference is None:
            return
        self._withheld[reference.fingerprint] = None
        if self._previous is not None:
            self._withhold_earlier_messages([self._previous.position], is_new=is_new)
        if is_new:
            self._result.private_messages += reference.message_fingerprint
            if request.removes_stored and self._previous_may_be_stored():
                self._result.retraction.messages.append(reference)

    def _withhold_subject(self, request: PrivacyRequest, speaker: str | None, *, is_new: bool) -> None:
        positions = []
        for position, turn in self._result.turns.items():
            if mentions_subject(turn, request.subject, self._rules):
                positions.append(position)
        self._withhold_earlier_messages(positions, is_new=is_new)
        if is_new:
            self._result.retraction.subjects.append(request.subject)
            if request.statement:
                self._result.retraction.statements.append(request.statement)
                self._result.retraction.speakers.setdefault(request.statement, set()).add(speaker)

    def _withhold_earlier_messages(self, positions: Iterable[int], *, is_new: bool) -> None:
        """Take messages of this submission back out of the result, and hide the replies to them."""
        turns = self._result.turns
        for position in positions:
            reply = position
            if position in turns and turns[position].role == "user":
                self._withhold(turns.pop(position), is_new=is_new)
                reply += 1
            while reply in turns and turns[reply].role == "assistant" and turns[reply].text != OMITTED_REPLY:
                self._withheld[turns[reply].fingerprint] = None
                turns[reply] = replace(turns[reply], text=OMITTED_REPLY)
                self._result.not_to_keep.add(reply)
                reply += 1

    def _previous_may_be_stored(self) -> bool:
        """Tell whether the user's previous message came in an earlier submission, and so may have been extracted."""
        return self._previous is None or not self._previous.is_new

    def _apply_withdrawals(self, message: _Message, text: str) -> str:
        """Return a message's text without the requests to forget that it withdraws, or the words that withdraw them.

        Nothing is left of "Forget my address. No wait, keep it." The request may also be in the previous message.
        """
        removed: set[str] = set()
        open_requests: list[str] = []
        for index, sentence in enumerate(split_sentences(text)):
            if self._phrases.asks_to_forget(sentence):
                open_requests.append(sentence)
            if open_requests:
                if withdrawn := self._find_withdrawn_sentences(sentence, open_requests):
                    removed.update([sentence, *withdrawn])
                    open_requests = [request for request in open_requests if request not in removed]
            elif index < _WITHDRAWAL_SENTENCES and self._withdraw_previous_requests(message, sentence):
                removed.add(sentence)
        if not removed:
            return text
        return remove_sentences(text, lambda sentence: sentence in removed)

    def _find_withdrawn_sentences(self, sentence: str, requests: Sequence[str]) -> list[str]:
        """Return the requests to forget, among those of its own message, that a sentence withdraws."""
        request_codes: list[tuple[int, ...]] = []
        for request in requests:
            if request is sentence:
                request_codes.append(())  # A sentence always shares terms with itself, so they do not count.
            else:
                request_codes.append(self._term_codes(request))
        return [requests[index] for index in self._find_withdrawn_indexes(sentence, request_codes)]

    def _find_withdrawn_indexes(self, sentence: str, request_codes: Sequence[Collection[int]]) -> list[int]:
        """Return the indexes of the requests, given by their term codes, that a sentence withdraws.

        "No, keep it" withdraws all of them, and "Actually, keep the allergy" only those that mention an allergy.
        """
        if self._phrases.withdraws_request(sentence):
            return list(range(len(request_codes)))
        codes_to_keep = set(self._term_codes(self._phrases.find_subject_to_keep(sentence)))
        return [index for index, codes in enumerate(request_codes) if not codes_to_keep.isdisjoint(codes)]

    def _withdraw_previous_requests(self, message: _Message, sentence: str) -> bool:
        """Withdraw the previous message's requests to forget that a sentence takes back, and tell if there were any."""
        reference = self._previous_ref
        if reference is None or not reference.forget_codes:
            return False
        newly_withdrawn = self._find_withdrawn_indexes(sentence, reference.forget_codes)
        if not newly_withdrawn:
            return False
        indexes = tuple(sorted({*newly_withdrawn, *self._withdrawn.get(reference.fingerprint, ())}))
        self._withdrawn[reference.fingerprint] = indexes

        turns = self._result.turns
        if self._previous is not None and self._previous.position in turns:
            del turns[self._previous.position]
            if text := without_forget_requests(self._previous.turn, indexes, self._rules):
                turns[self._previous.position] = replace(self._previous.turn, text=text)
        if message.is_new and self._previous_may_be_stored():
            codes = tuple(reference.forget_codes[index] for index in indexes if index < len(reference.forget_codes))
            self._result.retraction.withdrawn = replace(reference, forget_codes=codes)
        return True

    def _record_as_previous(self, message: _Message, removal_requests: Sequence[str]) -> None:
        """Make a user's message the one that the next "Don't remember that" or "No, keep it" refers to."""
        turn = message.turn
        allowed_turn = self._result.turns.get(message.position)
        self._previous = replace(message, turn=allowed_turn or turn)
        stored_ref = self._stored.privacy.latest
        if not message.is_new and stored_ref and stored_ref.fingerprint == turn.fingerprint:
            self._previous_ref = stored_ref
            return
        public_text = allowed_turn.text if allowed_turn and not allowed_turn.private else ""
        reference = make_message_ref(
            replace(turn, text=public_text),
            at=turn.at if message.is_new else None,
            received_at=self._context.now,
            message_fingerprint=message_fingerprint(self._context.scope_key, turn),
        )
        self._previous_ref = replace(reference, forget_codes=tuple(map(self._term_codes, removal_requests)))

    def _term_codes(self, text: str) -> tuple[int, ...]:
        return tuple(sorted(term_codes(self._rules.analyzer.content_terms(text))))
