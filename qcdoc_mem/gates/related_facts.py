"""What else goes, and what must stay, when a fact is forgotten or erased.

A request to forget hides these records at once, and an erasure removes the same ones.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from qcdoc_mem.gates.evidence import shares_key_term
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, covers
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.dispute_words import DISPUTE_SOURCE
from qcdoc_mem.models.records import Fact, KeptTurn
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.text.partial_dates import may_be_the_same
from qcdoc_mem.text.words import split_sentences


class RepeatFinder:
    """Recognises the past facts and answers that repeat some facts. A current fact is left for a person to judge."""

    def __init__(
        self, facts: Sequence[Fact], predecessors: Sequence[Fact], current_facts: Iterable[Fact], policy: Policy
    ) -> None:
        """Prepare to look for repeats of `facts`, and for answers that state the `predecessors` that they replaced."""
        self._user_facts = [fact for fact in facts if not fact.is_answer]
        self._answers = [parse_passage(fact.content, policy.lexicon) for fact in facts if fact.is_answer]
        self._current_texts = [fact.content for fact in current_facts]
        self._policy = policy
        self._ids = {fact.id for fact in (*facts, *predecessors)}
        self._scrubber = Scrubber([*self._user_facts, *predecessors], self._current_texts, policy)
        self._scrubbers_by_text: dict[str, Scrubber] = {}

    def is_repeat(self, record: Fact) -> bool:
        """Tell whether a past fact or an answer repeats one of the facts. A fact's successor never does."""
        if not self._ids.isdisjoint(record.replaces):
            return False
        if record.is_answer and self._repeats_an_answer(record):
            return True
        if not self._scrubber.may_reveal(self._policy.analyzer.index_terms(record.content)):
            return False
        if not record.is_answer:
            return any(self._says_the_same(record, fact) for fact in self._user_facts)
        if self._scrubber.reveals_facts(record.content):
            return True
        return any(self._alludes_to(record, fact) for fact in self._user_facts)

    def _repeats_an_answer(self, record: Fact) -> bool:
        """Two answers on one topic share most of their words, so only one that has all the key terms is a repeat."""
        if not self._answers:
            return False
        passage = parse_passage(record.content, self._policy.lexicon)
        return any(answer.key_terms and covers(passage, answer.key_terms) for answer in self._answers)

    def _says_the_same(self, past_fact: Fact, fact: Fact) -> bool:
        if not have_same_subject(past_fact, fact) or _are_separate_events(past_fact, fact):
            return False
        if fact.content not in self._scrubbers_by_text:
            self._scrubbers_by_text[fact.content] = Scrubber([fact], self._current_texts, self._policy)
        return self._scrubbers_by_text[fact.content].states_facts(past_fact.content)

    def _alludes_to(self, answer: Fact, fact: Fact) -> bool:
        """Tell whether an answer gives a fact away without stating it, as "Suggested sunscreen for lupus" does.

        It must share a key term that no current fact has. That is enough if it has all the fact's key terms, or was
        said along with the fact. For a fact about health or from the same conversation, two key terms are enough.
        """
        lexicon = self._policy.lexicon
        claim = parse_passage(fact.content, lexicon)
        passage = parse_passage(answer.content, lexicon)
        shared_words = passage.select_present(claim.key_terms)
        index_terms = self._policy.analyzer.index_terms
        own_words = [word for word in shared_words if not self._current_terms.issuperset(index_terms(word.text))]
        if not own_words:
            return False
        is_same_thread = fact.thread_id is not None and fact.thread_id == answer.thread_id
        if len(shared_words) == len(claim.key_terms) or (is_same_thread and answer.created_at == fact.created_at):
            return True
        is_about_health = bool(claim.topics & lexicon.protected_topics)
        if len(shared_words) > 1:
            return is_about_health or is_same_thread
        return is_about_health and self._names_the_condition(own_words[0], claim, passage)

    def _names_the_condition(self, word: Word, claim: Passage, answer: Passage) -> bool:
        """Tell the "lupus" or "diabetes" of a fact about health from the "back" and "pain" of "back pain".

        A listed word must stand alone in one of the texts. Any other must do so in both, and be all that the fact has
        beside a word such as "diagnosed".
        """
        matches = [match for match in answer.find_similar(word) if match.text == word.text]
        is_alone_in_answer = any(_stands_alone(match, answer) for match in matches)
        if word.sense.topics & self._policy.lexicon.protected_topics:
            return is_alone_in_answer or _stands_alone(word, claim)
        return is_alone_in_answer and _stands_alone(word, claim) and len(claim.key_terms) == 2

    @cached_property
    def _current_terms(self) -> set[str]:
        terms: set[str] = set()
        for text in self._current_texts:
            terms.update(self._policy.analyzer.index_terms(text))
        return terms


def is_remainder_of(fact: Fact, source: Fact) -> bool:
    """Tell whether a fact is the part of another that was still true when the rest ended. It has the same origin."""
    if source.id not in fact.replaces or fact.created_at != source.created_at:
        return False
    # An erasure may have taken the quote, and an explicit save has none.
    return fact.message_id == source.message_id and fact.quote in source.quote


def find_kept_parts(facts: Sequence[Fact], remaining: Iterable[Fact], policy: Policy) -> list[Fact]:
    """Return the remaining facts that are only a part of what is removed, and whose words are therefore no secret.

    These are the remainders of a removed fact, the facts about the user that a removed answer repeats, and the facts
    that removed words had disputed.
    """
    answers_text = "\n".join(fact.content for fact in facts if fact.is_answer)
    answer_terms = set(policy.analyzer.index_terms(answers_text))
    answers = parse_passage(answers_text, policy.lexicon)
    content_terms = policy.analyzer.content_terms
    disputed_ids = {fact.replaces[0] for fact in facts if fact.source == DISPUTE_SOURCE and fact.replaces}
    parts = []
    for other in remaining:
        if other.id in disputed_ids or (other.replaces and any(is_remainder_of(other, fact) for fact in facts)):
            parts.append(other)
        elif answer_terms and not other.is_answer and answer_terms.intersection(content_terms(other.content)):
            key_terms = parse_passage(other.content, policy.lexicon).key_terms
            if key_terms and covers(answers, key_terms):
                parts.append(other)
    return parts


def build_scrubber(facts: Sequence[Fact], remaining: Collection[Fact], policy: Policy) -> Scrubber:
    """Return a scrubber that removes some facts from other text, and spares what the remaining facts say."""
    kept_parts = find_kept_parts(facts, remaining, policy)
    return Scrubber(facts, (fact.content for fact in remaining), policy, kept_parts=kept_parts)


def with_ending_words(fact: Fact, turns: Iterable[KeptTurn], other_facts: Iterable[Fact], policy: Policy) -> Fact:
    """Return a copy of a past fact that has the words which ended it as its `disputed_quote`, for a `Scrubber`.

    Those words are not stored on the fact, so they are found by their time, in kept turns and in other facts' quotes.
    They are the sentences that share a key term with it. If none does, as in "I had a miscarriage", they are the one
    message of that time, provided that it led to no new fact.
    """
    if fact.ended_at is None:
        return fact
    messages = [turn.content for turn in turns if turn.role == "user" and turn.created_at == fact.ended_at]
    quotes = [other.quote for other in other_facts if other.created_at == fact.ended_at and not other.is_answer]
    sentences = []
    for sentence in split_sentences("\n".join([*messages, *quotes])):
        if shares_key_term(sentence, [fact.content], policy.lexicon):
            sentences.append(sentence)
    if not sentences and not quotes and len(messages) == 1:
        sentences = messages
    return replace(fact, disputed_quote="\n".join(sentences))


def _stands_alone(word: Word, passage: Passage) -> bool:
    """Tell whether a word is a phrase by itself, as "asthma" is in "for asthma", and "pain" is not in "the pain au"."""
    position = passage.words.index(word)
    neighbours = passage.words[max(position - 1, 0) : position + 2]
    return not any(other.is_key_term or other.has_cue("article") for other in neighbours if other is not word)


def _are_separate_events(first: Fact, second: Fact) -> bool:
    if not first.is_dated_event or first.valid_from is None or second.valid_from is None:
        return False
    return not may_be_the_same(first.valid_from, second.valid_from)
