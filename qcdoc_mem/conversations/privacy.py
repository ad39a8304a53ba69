"""Taking out of a conversation what the user asked not to be remembered, before anything is queued or kept."""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases, PrivacyRequest, split_private_blocks
from qcdoc_mem.conversations.retraction import Retraction
from qcdoc_mem.models.privacy_state import MessageRef, PrivacyState, make_message_ref, term_codes
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import ThreadState, message_fingerprint
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import remove_sentences, split_sentences

OMITTED_REPLY = "…"
"""Stands for a reply that was left out, so that the user's next "Yes" is not read as the answer to an earlier one."""

_HIDDEN_REPLIES = 4
"""The assistant may repeat private words, so its reply to them is left out, and those to the next three messages."""
_MAX_FINGERPRINTS = 20_000
_WITHDRAWN_WITHIN_SENTENCES = 2


@dataclass(frozen=True, slots=True)
class PrivacyRules:
    """What recognises a request, and the words that it is about."""

    phrases: PrivacyPhrases
    analyzer: Analyzer
    is_team_phrase: Callable[[str], bool]
    """Tells whether a message has one of the phrases that a team added to its `signals` patterns."""


@dataclass(slots=True)
class ScreeningResult:
    """What may be used of a submission. Turns are given by their position in it."""

    thread_state: ThreadState
    turns: dict[int, Turn] = field(default_factory=dict)
    """What an extractor may read. A private message is missing."""
    not_to_keep: set[int] = field(default_factory=set)
    """The turns that an extractor may read, but that must not be kept for search."""
    retraction: Retraction = field(default_factory=Retraction)
    private_messages: str = ""
    """The `message_fingerprint` of each message that has become private."""


@dataclass(frozen=True, slots=True)
class ScreeningContext:
    """Where and when a submission is screened."""

    rules: PrivacyRules
    now: datetime
    has_thread_id: bool
    scope_key: str
    private_copies: Container[int]
    """The positions of the messages that were made private in another thread."""


def screen_turns(
    turns: Sequence[Turn], start: int, new: Container[int], seen: ThreadState, occasion: ScreeningContext
) -> ScreeningResult:
    """Apply a thread's requests for privacy to the turns from `start` on, which must have their fingerprints.

    Only a `new` turn changes what is recorded about the thread, or retracts what is stored.
    """
    return _Screen(seen, occasion).run(turns, start, new)


def filter_queued_turns(turns: Sequence[Turn], state: PrivacyState, rules: PrivacyRules) -> list[Turn]:
    """Return queued turns without what the user has made private, edited away or taken back since they were queued."""
    withheld = set(state.withheld)
    withdrawn = dict(state.withdrawn)
    allowed = []
    after_dropped = False
    for turn in turns:
        dropped = not turn.private and turn.fingerprint in withheld
        if turn.role == "assistant":
            allowed.append(replace(turn, text=OMITTED_REPLY) if dropped or after_dropped else turn)
            continue
        after_dropped = dropped
        if turn.fingerprint in withdrawn:
            text = _without_requests(turn, withdrawn[turn.fingerprint], rules)
            allowed += [replace(turn, text=text)] if text and not dropped else []
        elif not dropped:
            allowed.append(turn)
    return allowed


def mentions_subject(turn: Turn, subject: str, rules: PrivacyRules) -> bool:
    """Tell whether a user's message has every word of what they called private, other than to have it removed."""
    terms = set(rules.analyzer.content_terms(subject))
    if not terms or turn.role != "user" or turn.private:
        return False
    return terms.issubset(rules.analyzer.index_terms(turn.text)) and not _forget_requests(turn.text, rules)


def _without_requests(turn: Turn, numbers: Collection[int], rules: PrivacyRules) -> str:
    """Return a turn's text without some of its requests to forget."""
    requests = _forget_requests(turn.text, rules)
    if turn.private and len(requests) <= len(numbers):
        return ""
    unwanted = {request for number, request in enumerate(requests) if number in numbers}
    return remove_sentences(turn.text, unwanted.__contains__)


def _forget_requests(text: str, rules: PrivacyRules) -> list[str]:
    return [sentence for sentence in split_sentences(text) if rules.phrases.asks_to_forget(sentence)]


class _Screen:
    """Reads one submission in order, carrying the thread's state from each message to the next."""

    def __init__(self, seen: ThreadState, occasion: ScreeningContext) -> None:
        self._occasion = occasion
        self._rules = occasion.rules
        self._threaded = occasion.has_thread_id
        self._result = ScreeningResult(seen)
        self._stored = seen.privacy
        self._withheld = dict.fromkeys(self._stored.withheld)
        self._off_record_after = dict.fromkeys(self._stored.off_record_after)
        self._withdrawn = dict(self._stored.withdrawn)
        self._off_record = False
        self._hides_next_message = False
        self._hidden_replies = 0
        self._unkept_reply = False
        self._latest: MessageRef | None = None
        self._latest_turn: Turn | None = None
        self._latest_position: int | None = None
        self._latest_is_new = False

    def run(self, turns: Sequence[Turn], start: int, new: Container[int]) -> ScreeningResult:
        has_new = False
        for position in range(start, len(turns)):
            is_new = position in new
            if is_new and not has_new:
                has_new = True
                self._resume_thread()
            if turns[position].role == "user":
                self._user_message(position, turns[position], is_new)
            else:
                self._reply(position, turns[position], is_new)
        if has_new:
            self._result.thread_state = replace(
                self._result.thread_state, privacy=self._state(), in_confidence=self._unkept_reply
            )
        elif self._off_record and self._threaded:
            self._result.thread_state = replace(
                self._result.thread_state, privacy=replace(self._stored, off_record=True)
            )
        return self._result

    def _resume_thread(self) -> None:
        """Add what earlier calls asked for. Conversations with no id share one record, so it is not all theirs."""
        if self._threaded:
            self._off_record |= self._stored.off_record
        self._hidden_replies = max(self._hidden_replies, self._stored.hidden_replies)
        if self._latest_position is None:
            self._latest = self._stored.latest
            self._hides_next_message |= self._stored.hides_next_message
            self._unkept_reply |= self._result.thread_state.in_confidence

    def _state(self) -> PrivacyState:
        return PrivacyState(
            off_record=self._off_record and self._threaded,
            hides_next_message=self._hides_next_message,
            hidden_replies=self._hidden_replies,
            withheld=tuple(self._withheld)[-_MAX_FINGERPRINTS:],
            off_record_after=tuple(self._off_record_after)[-_MAX_FINGERPRINTS:],
            withdrawn=tuple(self._withdrawn.items())[-_MAX_FINGERPRINTS:],
            latest=self._latest,
        )

    def _reply(self, position: int, turn: Turn, is_new: bool) -> None:
        text = ""
        if not (self._hidden_replies or self._off_record or (not is_new and turn.fingerprint in self._withheld)):
            text, _ = split_private_blocks(turn.text)
        if is_new and text:
            self._withheld.pop(turn.fingerprint, None)
        elif is_new:
            self._withheld[turn.fingerprint] = None
        self._result.turns[position] = replace(turn, text=text or OMITTED_REPLY)
        if self._unkept_reply or not text:
            self._result.not_to_keep.add(position)

    def _user_message(self, position: int, turn: Turn, is_new: bool) -> None:
        text, blocks = split_private_blocks(turn.text)
        self._hidden_replies = _HIDDEN_REPLIES if blocks else max(self._hidden_replies - 1, 0)
        if not is_new and self._latest_position is None and turn.fingerprint in self._off_record_after:
            self._off_record = True
        if self._off_record and (resumed := self._rules.phrases.text_after_resuming(text)) is not None:
            self._off_record = False
            self._hides_next_message = False
            self._hidden_replies = _HIDDEN_REPLIES
            text = resumed
            if is_new:  # What came before the words that resume is private, in a fork too.
                self._result.private_messages += message_fingerprint(self._occasion.scope_key, turn)
        request = self._request_in(text)
        was_withheld = position in self._occasion.private_copies or (not is_new and turn.fingerprint in self._withheld)
        is_covered = self._off_record or self._hides_next_message or was_withheld
        self._hides_next_message = False
        self._unkept_reply = False
        forget_requests: list[str] = []
        if request:
            self._withhold(turn, is_new)
            self._apply(request, position, turn, is_new)
            if request.statement or request.topic or request.removes:
                forget_requests = [request.statement or request.topic]  # These remove facts too.
        else:
            text = self._without_withdrawn_requests(text, is_new)
            forget_requests = _forget_requests(text, self._rules)
            if not is_covered:
                self._allow(position, replace(turn, text=text), is_new, asks_to_forget=bool(forget_requests))
            else:
                self._withhold(turn, is_new)
                forget_requests = list(filter(None, map(self._rules.phrases.find_forget_clause, forget_requests)))
                if forget_requests and not was_withheld:
                    self._pass_only(position, replace(turn, text="\n".join(forget_requests)), is_new)
        if self._off_record:
            self._off_record_after[turn.fingerprint] = None
        self._remember_as_latest(position, turn, is_new, forget_requests)

    def _request_in(self, text: str) -> PrivacyRequest | None:
        request = self._rules.phrases.find_request(text)
        if request is None and self._rules.is_team_phrase(text) and not _forget_requests(text, self._rules):
            return PrivacyRequest()
        return request

    def _allow(self, position: int, turn: Turn, is_new: bool, *, asks_to_forget: bool) -> None:
        if turn.text:
            self._result.turns[position] = turn
        if asks_to_forget:
            self._result.not_to_keep.add(position)
            self._unkept_reply = True
        if not is_new:
            return
        # The user has now said this on the record, whatever they asked of the same words before.
        self._withheld.pop(turn.fingerprint, None)
        self._off_record_after.pop(turn.fingerprint, None)
        self._withdrawn.pop(turn.fingerprint, None)

    def _withhold(self, turn: Turn, is_new: bool) -> None:
        self._withheld[turn.fingerprint] = None
        self._hidden_replies = _HIDDEN_REPLIES
        if is_new:
            self._result.private_messages += message_fingerprint(self._occasion.scope_key, turn)

    def _pass_only(self, position: int, request: Turn, is_new: bool) -> None:
        """Let the extractor read a private message's request to remove something, and nothing else of it."""
        self._result.turns[position] = replace(request, private=True)
        self._result.not_to_keep.add(position)
        if is_new:
            self._withdrawn.pop(request.fingerprint, None)

    def _apply(self, request: PrivacyRequest, position: int, turn: Turn, is_new: bool) -> None:
        """Act on what a request covers beyond its own message."""
        result = self._result
        self._off_record |= request.rest_of_chat
        self._hides_next_message = request.next_message
        if request.whole_chat:
            self._take_back(list(result.turns), is_new)
            if is_new and self._threaded:
                result.retraction.whole_thread |= request.removes
                result.private_messages += result.thread_state.messages
                fingerprints = "".join(result.thread_state.runs).split(",")[:-1]
                self._withheld |= dict.fromkeys(f"{fingerprint}," for fingerprint in fingerprints)
        if request.previous_message and self._latest:
            self._withheld[self._latest.fingerprint] = None
            if self._latest_position is not None:
                self._take_back([self._latest_position], is_new)
            if is_new:
                result.private_messages += self._latest.message_fingerprint
            if is_new and request.removes and not self._latest_is_new:
                result.retraction.messages.append(self._latest)
        if subject := request.statement or request.topic:
            self._take_back(
                [at for at, said in result.turns.items() if mentions_subject(said, subject, self._rules)], is_new
            )
            if is_new:
                result.retraction.subjects.append(subject)
                result.retraction.statements += [request.statement] if request.statement else []
        if request.topic_request:
            self._pass_only(position, replace(turn, text=request.topic_request), is_new)

    def _take_back(self, positions: Iterable[int], is_new: bool) -> None:
        """Withhold earlier messages of this submission, with the replies to them."""
        turns = self._result.turns
        for position in positions:
            reply = position
            if position in turns and turns[position].role == "user":
                self._withhold(turns.pop(position), is_new)
                reply += 1
            while reply in turns and turns[reply].role == "assistant" and turns[reply].text != OMITTED_REPLY:
                self._withheld[turns[reply].fingerprint] = None
                turns[reply] = replace(turns[reply], text=OMITTED_REPLY)
                self._result.not_to_keep.add(reply)
                reply += 1

    def _without_withdrawn_requests(self, text: str, is_new: bool) -> str:
        """Take out a request to forget that is withdrawn in this message, and the words that withdraw it."""
        phrases = self._rules.phrases
        unwanted: set[str] = set()
        requests: list[str] = []
        for number, sentence in enumerate(split_sentences(text)):
            if phrases.asks_to_forget(sentence):
                requests.append(sentence)
            if requests:
                codes = [self._codes_of(each) if each is not sentence else () for each in requests]
                if numbers := self._withdrawn_by(sentence, codes):
                    unwanted.update([sentence, *(requests[each] for each in numbers)])
                    requests = [each for each in requests if each not in unwanted]
            elif number < _WITHDRAWN_WITHIN_SENTENCES and self._withdraw_latest(sentence, is_new):
                unwanted.add(sentence)
        return remove_sentences(text, unwanted.__contains__) if unwanted else text

    def _withdrawn_by(self, sentence: str, requests: Sequence[Collection[int]]) -> tuple[int, ...]:
        """Return the numbers of the requests, given by their codes, that a sentence takes back."""
        if self._rules.phrases.withdraws_request(sentence):
            return tuple(range(len(requests)))
        named = set(self._codes_of(self._rules.phrases.find_subject_to_keep(sentence)))
        return tuple(number for number, codes in enumerate(requests) if not named.isdisjoint(codes))

    def _withdraw_latest(self, sentence: str, is_new: bool) -> bool:
        """Withdraw those of the previous message's requests to forget that this sentence takes back."""
        latest = self._latest
        if latest is None or not latest.forget_codes:
            return False
        numbers = self._withdrawn_by(sentence, latest.forget_codes)
        if not numbers:
            return False
        numbers = tuple(sorted({*numbers, *self._withdrawn.get(latest.fingerprint, ())}))
        self._withdrawn[latest.fingerprint] = numbers
        turns = self._result.turns
        if self._latest_turn and self._latest_position in turns:
            del turns[self._latest_position]
            if text := _without_requests(self._latest_turn, numbers, self._rules):
                turns[self._latest_position] = replace(self._latest_turn, text=text)
        if is_new and not self._latest_is_new:
            codes = tuple(latest.forget_codes[number] for number in numbers if number < len(latest.forget_codes))
            self._result.retraction.withdrawn = replace(latest, forget_codes=codes)
        return True

    def _remember_as_latest(self, position: int, turn: Turn, is_new: bool, forget_requests: Sequence[str]) -> None:
        stored = self._stored.latest
        allowed = self._result.turns.get(position)
        if not is_new and stored and stored.fingerprint == turn.fingerprint:
            self._latest = stored
        else:
            public = replace(turn, text=allowed.text if allowed and not allowed.private else "")
            copies = message_fingerprint(self._occasion.scope_key, turn)
            reference = make_message_ref(public, turn.at if is_new else None, self._occasion.now, copies)
            self._latest = replace(reference, forget_codes=tuple(map(self._codes_of, forget_requests)))
        self._latest_turn = allowed
        self._latest_position = position
        self._latest_is_new = is_new

    def _codes_of(self, text: str) -> tuple[int, ...]:
        return tuple(sorted(term_codes(self._rules.analyzer.content_terms(text))))
