"""The rules that recognise requests for privacy, and the checks on turns that are already queued.

`screening.py` applies the rules to a submission before anything of it is queued or kept. A later message can still
make a queued one private, so each batch is also filtered here before an extractor reads it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases
from qcdoc_mem.models.privacy_state import PrivacyState
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import remove_sentences

OMITTED_REPLY = "…"
"""Replaces a reply that was left out, so that the user's next "Yes" is not read as the answer to an earlier one."""


@dataclass(frozen=True, slots=True)
class PrivacyRules:
    """The patterns that recognise a request for privacy, and the analyzer that finds the terms of its subject."""

    phrases: PrivacyPhrases
    analyzer: Analyzer
    has_team_phrase: Callable[[str], bool]
    """Tells whether a message has one of the `private` phrases that a team added to its `signals` patterns."""


def filter_queued_turns(turns: Sequence[Turn], state: PrivacyState, rules: PrivacyRules) -> list[Turn]:
    """Return queued turns without what the user has made private, edited away or withdrawn since they were queued."""
    withheld = set(state.withheld)
    withdrawn_requests = dict(state.withdrawn)
    allowed_turns = []
    follows_withheld_message = False
    for turn in turns:
        # A turn that is marked `private` has already been cut down to a request to remove something, so it stays.
        is_withheld = not turn.private and turn.fingerprint in withheld
        if turn.role == "assistant":
            if is_withheld or follows_withheld_message or turn.replies_to in withheld:
                allowed_turns.append(replace(turn, text=OMITTED_REPLY))
            else:
                allowed_turns.append(turn)
            continue
        follows_withheld_message = is_withheld
        if is_withheld:
            continue
        if turn.fingerprint not in withdrawn_requests:
            allowed_turns.append(turn)
        elif text := without_forget_requests(turn, withdrawn_requests[turn.fingerprint], rules):
            allowed_turns.append(replace(turn, text=text))
    return allowed_turns


def mentions_subject(turn: Turn, subject: str, rules: PrivacyRules) -> bool:
    """Tell whether a message or a reply has every term of a subject that the user has called private.

    "My asthma is worse" mentions "i have asthma". A request such as "Forget that I have asthma" does not count.
    """
    subject_terms = set(rules.analyzer.content_terms(subject))
    if not subject_terms or turn.private:
        return False
    if not subject_terms.issubset(rules.analyzer.index_terms(turn.text)):
        return False
    return turn.role == "assistant" or not rules.phrases.find_forget_requests(turn.text)


def without_forget_requests(turn: Turn, indexes: Collection[int], rules: PrivacyRules) -> str:
    """Return a turn's text without some of its requests to forget, which are given by their indexes among them."""
    requests = rules.phrases.find_forget_requests(turn.text)
    if turn.private and len(requests) <= len(indexes):
        return ""  # Such a turn consists of its requests, and all of them are withdrawn.
    withdrawn = {request for index, request in enumerate(requests) if index in indexes}
    return remove_sentences(turn.text, lambda sentence: sentence in withdrawn)
