"""Taking out of a conversation what the user asked not to be remembered, before anything is queued or kept."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.core.privacy_phrases import PrivacyPhrases, PrivacyRequest, split_private_blocks
from qcdoc_mem.core.privacy_state import MessageRef, PrivacyState, reference_to, term_codes
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.retraction import Retraction
from qcdoc_mem.core.seen import Seen
from qcdoc_mem.core.terms import Analyzer
from qcdoc_mem.core.text import sentences, without_sentences

OMITTED = "…"
"""Stands for a reply that was left out, so that the user's next "Yes" is not read as the answer to an earlier one."""

_ECHO_MESSAGES = 20
_MAX_FINGERPRINTS = 20_000
_MAX_TOPICS = 20
_WITHDRAWN_WITHIN_SENTENCES = 2


@dataclass(frozen=True, slots=True)
class PrivacyRules:
    """What recognises a request, and the words that it is about."""

    phrases: PrivacyPhrases
    analyzer: Analyzer
    is_team_phrase: Callable[[str], bool]
    """Tells whether a message has one of the phrases that a team added to its `signals` patterns."""


@dataclass(slots=True)
class Screened:
    """What may be used of a submission. Turns are given by their position in it."""

    seen: Seen
    turns: dict[int, Turn] = field(default_factory=dict)
    """What an extractor may read. A private message is missing."""
    unkept: set[int] = field(default_factory=set)
    """The turns that an extractor may read, but that must not be kept for search."""
    retraction: Retraction = field(default_factory=Retraction)


def screen(
    turns: Sequence[Turn],
    start: int,
    new: Container[int],
    seen: Seen,
    rules: PrivacyRules,
    now: datetime,
    *,
    threaded: bool,
) -> Screened:
    """Apply a thread's requests for privacy to the turns from `start` on, which must have their fingerprints.

    Only a `new` turn changes what is recorded about the thread, or retracts what is stored.
    """
    return _Screen(seen, rules, now, threaded).run(turns, start, new)


def still_allowed(turns: Sequence[Turn], state: PrivacyState, rules: PrivacyRules) -> list[Turn]:
    """Return queued turns without what the user has made private, edited away or taken back since they were queued."""
    withheld = set(state.withheld)
    withdrawn = set(state.withdrawn)
    allowed = []
    after_dropped = False
    for turn in turns:
        dropped = not turn.private and turn.fingerprint in withheld
        if turn.role == "assistant":
            allowed.append(replace(turn, text=OMITTED) if dropped or after_dropped else turn)
            continue
        if state.topics and not turn.private and not dropped:
            codes = term_codes(rules.analyzer.document(turn.text))
            dropped = any(map(codes.issuperset, state.topics)) and not _forget_requests(turn.text, rules)
        after_dropped = dropped
        if turn.fingerprint in withdrawn:
            text = "" if turn.private else without_sentences(turn.text, rules.phrases.asks_to_forget)
            allowed += [replace(turn, text=text)] if text and not dropped else []
        elif not dropped:
            allowed.append(turn)
    return allowed


def _forget_requests(text: str, rules: PrivacyRules) -> list[str]:
    return [sentence for sentence in sentences(text) if rules.phrases.asks_to_forget(sentence)]


class _Screen:
    """Reads one submission in order, carrying the thread's state from each message to the next."""

    def __init__(self, seen: Seen, rules: PrivacyRules, now: datetime, threaded: bool) -> None:
        self._rules = rules
        self._now = now
        self._threaded = threaded
        self._result = Screened(seen)
        self._stored = seen.privacy
        self._withheld = dict.fromkeys(self._stored.withheld)
        self._off_record_after = dict.fromkeys(self._stored.off_record_after)
        self._withdrawn = dict.fromkeys(self._stored.withdrawn)
        self._topics = list(self._stored.topics)
        self._echo_codes = set(self._stored.echo_codes)
        self._echo_messages_left = self._stored.echo_messages_left
        self._off_record = False
        self._hides_next_message = False
        self._hides_reply = False
        self._unkept_reply = False
        self._latest: MessageRef | None = None
        self._latest_position: int | None = None
        self._latest_is_new = False

    def run(self, turns: Sequence[Turn], start: int, new: Container[int]) -> Screened:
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
            self._result.seen = replace(self._result.seen, privacy=self._state(), in_confidence=self._unkept_reply)
        elif self._off_record and self._threaded:
            self._result.seen = replace(self._result.seen, privacy=replace(self._stored, off_record=True))
        return self._result

    def _resume_thread(self) -> None:
        """Add what earlier calls asked for. Conversations with no id share one record, so it is not all theirs."""
        if self._threaded:
            self._off_record |= self._stored.off_record
        if self._latest_position is None:
            self._latest = self._stored.latest
            self._hides_next_message |= self._stored.hides_next_message
            self._hides_reply |= self._stored.hides_reply
            self._unkept_reply |= self._result.seen.in_confidence

    def _state(self) -> PrivacyState:
        return PrivacyState(
            off_record=self._off_record and self._threaded,
            hides_next_message=self._hides_next_message,
            hides_reply=self._hides_reply,
            withheld=tuple(self._withheld)[-_MAX_FINGERPRINTS:],
            off_record_after=tuple(self._off_record_after)[-_MAX_FINGERPRINTS:],
            withdrawn=tuple(self._withdrawn)[-_MAX_FINGERPRINTS:],
            topics=tuple(self._topics[-_MAX_TOPICS:]),
            echo_codes=tuple(sorted(self._echo_codes)),
            echo_messages_left=self._echo_messages_left,
            latest=self._latest,
        )

    def _reply(self, position: int, turn: Turn, is_new: bool) -> None:
        text = ""
        if not (self._hides_reply or self._off_record or (not is_new and turn.fingerprint in self._withheld)):
            text, _ = split_private_blocks(turn.text)
            if self._echo_codes:
                text = without_sentences(text, self._echoes)
        if is_new and text:
            self._withheld.pop(turn.fingerprint, None)
        elif is_new:
            self._withheld[turn.fingerprint] = None
        self._result.turns[position] = replace(turn, text=text or OMITTED)
        if self._unkept_reply or not text:
            self._result.unkept.add(position)

    def _echoes(self, sentence: str) -> bool:
        return not self._echo_codes.isdisjoint(term_codes(self._rules.analyzer.telling(sentence)))

    def _user_message(self, position: int, turn: Turn, is_new: bool) -> None:
        if is_new:
            self._age_echo_codes()
        text, blocks = split_private_blocks(turn.text)
        self._watch_for_echo(blocks, is_new)
        request = self._request_in(text)
        if not is_new and self._latest_position is None and turn.fingerprint in self._off_record_after:
            self._off_record = True
        if self._off_record and request is None and (resumed := self._rules.phrases.after_resuming(text)):
            self._off_record = False
            self._hides_next_message = False
            text = resumed
        is_covered = self._off_record or self._hides_next_message or (not is_new and turn.fingerprint in self._withheld)
        self._hides_next_message = False
        self._unkept_reply = False
        self._hides_reply = bool(blocks)
        forget_requests: list[str] = []
        if request or is_covered:
            self._withhold(turn, request.remainder if request else text, is_new)
            if request:
                self._apply(request, position, turn, is_new)
                if request.statement or request.topic or request.previous_message:
                    forget_requests = [request.statement or request.topic]  # These remove facts too.
        else:
            text = self._without_withdrawn_requests(text, is_new)
            forget_requests = _forget_requests(text, self._rules)
            self._allow(position, replace(turn, text=text), is_new, asks_to_forget=bool(forget_requests))
        if self._off_record:
            self._off_record_after[turn.fingerprint] = None
        self._remember_as_latest(position, turn, is_new, forget_requests)

    def _request_in(self, text: str) -> PrivacyRequest | None:
        request = self._rules.phrases.request_in(text)
        if request is None and self._rules.is_team_phrase(text) and not _forget_requests(text, self._rules):
            return PrivacyRequest(remainder=text)
        return request

    def _allow(self, position: int, turn: Turn, is_new: bool, *, asks_to_forget: bool) -> None:
        if turn.text:
            self._result.turns[position] = turn
        if asks_to_forget:
            self._result.unkept.add(position)
            self._unkept_reply = True
        if not is_new:
            return
        # The user has now said this on the record, whatever they asked of the same words before.
        for fingerprints in (self._withheld, self._off_record_after, self._withdrawn):
            fingerprints.pop(turn.fingerprint, None)
        if self._topics and not asks_to_forget:
            codes = term_codes(self._rules.analyzer.document(turn.text))
            self._topics = [topic for topic in self._topics if not codes.issuperset(topic)]

    def _withhold(self, turn: Turn, private_text: str, is_new: bool) -> None:
        self._withheld[turn.fingerprint] = None
        self._hides_reply = True
        self._watch_for_echo(private_text, is_new)

    def _watch_for_echo(self, private_text: str, is_new: bool) -> None:
        if private_text:
            self._echo_codes |= term_codes(self._rules.analyzer.telling(private_text))
            if is_new or not self._echo_messages_left:
                self._echo_messages_left = _ECHO_MESSAGES

    def _age_echo_codes(self) -> None:
        """Codes are coarse, so keeping them for ever would in time take every reply out of a long thread."""
        if self._echo_messages_left:
            self._echo_messages_left -= 1
        else:
            self._echo_codes.clear()

    def _apply(self, request: PrivacyRequest, position: int, turn: Turn, is_new: bool) -> None:
        """Act on what a request covers beyond its own message."""
        retraction = self._result.retraction
        self._off_record |= request.rest_of_chat
        self._hides_next_message = request.next_message
        if request.whole_chat:
            self._take_back(list(self._result.turns), is_new)
            if is_new and self._threaded:
                retraction.whole_thread = True
                fingerprints = "".join(self._result.seen.runs).split(",")[:-1]
                self._withheld |= dict.fromkeys(f"{fingerprint}," for fingerprint in fingerprints)
        if request.previous_message and self._latest:
            self._withheld[self._latest.fingerprint] = None
            if self._latest_position is not None:
                self._take_back([self._latest_position], is_new)
            if is_new and not self._latest_is_new:
                retraction.messages.append(self._latest)
        if terms := set(self._rules.analyzer.telling(request.statement or request.topic)):
            self._take_back(self._mentioning(terms), is_new)
            if is_new:
                self._topics.append(tuple(sorted(term_codes(terms))))
                retraction.statements += [request.statement] if request.statement else []
        if request.topic_request:
            self._result.turns[position] = replace(turn, text=request.topic_request, private=True)
            self._result.unkept.add(position)
            if is_new:
                self._withdrawn.pop(turn.fingerprint, None)

    def _mentioning(self, terms: set[str]) -> list[int]:
        found = []
        for position, turn in self._result.turns.items():
            if turn.role == "user" and position not in self._result.unkept:
                found += [position] if terms.issubset(self._rules.analyzer.document(turn.text)) else []
        return found

    def _take_back(self, positions: Iterable[int], is_new: bool) -> None:
        """Withhold earlier messages of this submission, with the replies to them."""
        turns = self._result.turns
        for position in positions:
            reply = position
            if position in turns and turns[position].role == "user":
                turn = turns.pop(position)
                self._withhold(turn, turn.text, is_new)
                reply += 1
            while reply in turns and turns[reply].role == "assistant" and turns[reply].text != OMITTED:
                self._withheld[turns[reply].fingerprint] = None
                turns[reply] = replace(turns[reply], text=OMITTED)
                self._result.unkept.add(reply)
                reply += 1

    def _without_withdrawn_requests(self, text: str, is_new: bool) -> str:
        """Take out a request to forget that is withdrawn in this message, and the words that withdraw it."""
        phrases = self._rules.phrases
        unwanted: set[str] = set()
        requests: list[str] = []
        for number, sentence in enumerate(sentences(text)):
            if phrases.asks_to_forget(sentence):
                requests.append(sentence)
            if requests:
                if self._withdraws(sentence, self._codes_of(each for each in requests if each is not sentence)):
                    unwanted.update((*requests, sentence))
                    requests = []
            elif number < _WITHDRAWN_WITHIN_SENTENCES and self._withdraw_latest(sentence, is_new):
                unwanted.add(sentence)
        return without_sentences(text, unwanted.__contains__) if unwanted else text

    def _withdraws(self, sentence: str, request_codes: Iterable[int]) -> bool:
        phrases = self._rules.phrases
        return phrases.withdraws(sentence) or not self._codes_of([phrases.wants_kept(sentence)]).isdisjoint(
            request_codes
        )

    def _withdraw_latest(self, sentence: str, is_new: bool) -> bool:
        """Withdraw the previous message's request to forget, if it made one and this sentence takes it back."""
        latest = self._latest
        if latest is None or latest.forget_codes is None or not self._withdraws(sentence, latest.forget_codes):
            return False
        self._withdrawn[latest.fingerprint] = None
        turns = self._result.turns
        if self._latest_position in turns:
            turn = turns.pop(self._latest_position)
            if not turn.private and (text := without_sentences(turn.text, self._rules.phrases.asks_to_forget)):
                turns[self._latest_position] = replace(turn, text=text)
        if is_new and not self._latest_is_new:
            self._result.retraction.withdrawn = latest
        return True

    def _remember_as_latest(self, position: int, turn: Turn, is_new: bool, forget_requests: Sequence[str]) -> None:
        forget_codes = tuple(sorted(self._codes_of(forget_requests))) if forget_requests else None
        stored = self._stored.latest
        if not is_new and stored and stored.fingerprint == turn.fingerprint:
            self._latest = stored
        else:
            self._latest = reference_to(turn, turn.at if is_new else None, self._now, forget_codes)
        self._latest_position = position
        self._latest_is_new = is_new

    def _codes_of(self, texts: Iterable[str]) -> set[int]:
        return term_codes(term for text in texts for term in self._rules.analyzer.telling(text))
