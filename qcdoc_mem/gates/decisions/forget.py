"""Following the user's request to forget something. What is forgotten is never past: it is hidden, and later erased."""

from dataclasses import replace
from itertools import pairwise

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext, Rejection
from qcdoc_mem.gates.decisions.endings import MAX_ENDINGS
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, covers
from qcdoc_mem.gates.request_targets import RequestMatch, describe
from qcdoc_mem.models.dispute_words import split_dispute, without_words, words_as_fact
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import split_sentences


def apply(fact: Fact, request: Quote, context: LockedContext) -> Rejection | None:
    """Forget a fact that a removal names, if the request may be about it. Return the reason if it stays.

    If the request is only about the words that dispute the fact, those are forgotten instead.
    """
    if context.ending_count >= MAX_ENDINGS:
        return Rejection(Reason.TOO_MANY)
    if _may_be_target(fact, request, context) or _may_be_target_by_another_name(fact, request, context):
        context.ending_count += 1
        _forget(fact, context)
        return None
    for record in _list_disputing_words(fact, context):
        if _may_be_target(record, request, context):
            _forget_disputing_words(record, request, context)
            return None
    return Rejection(Reason.NOT_CONTRADICTED)


def forget_unnamed_records(context: LockedContext) -> None:
    """Forget the pending facts, past facts, answers and disputing words that the user plainly asks to have forgotten.

    An extractor sees few of these or none, so it cannot be relied on to propose their removal.
    """
    builder = context.builder
    for request in _find_requests_to_forget(context):
        for item in builder.review_queue:
            if item.fact and not item.edits and _is_named_pending_fact(item.fact, request, context):
                builder.forget_pending_item(item)

        analyzer = context.policy.analyzer
        request_terms = set(analyzer.content_terms(request.text))
        for fact in builder.all_facts():
            records = _list_disputing_words(fact, context) if builder.is_current(fact) else [fact]
            for record in records:
                if request_terms.isdisjoint(analyzer.index_terms(describe(record))):
                    continue
                if not _is_named_answer(record, request, context) and not _is_named_record(record, request, context):
                    continue
                if record is fact:
                    _forget(fact, context)
                else:
                    _forget_disputing_words(record, request, context)


def _may_be_target(fact: Fact, request: Quote, context: LockedContext) -> bool:
    if not context.transcript.evidence.is_target_of_request(describe(fact), request):
        return False
    return not _match(request.text, request, fact, context).is_ruled_out()


def _may_be_target_by_another_name(fact: Fact, request: Quote, context: LockedContext) -> bool:
    """Trust an extractor that takes "my kid" for the daughter, unless the request fits another record as it stands."""
    if not context.transcript.evidence.is_target_of_request(describe(fact), request):
        return False
    if not _match(request.text, request, fact, context).may_use_another_name():
        return False
    analyzer = context.policy.analyzer
    request_terms = set(analyzer.content_terms(request.text))
    for other in context.write.snapshot.all_facts():
        shares_a_term = not request_terms.isdisjoint(analyzer.index_terms(other.content))
        if shares_a_term and _match(request.text, request, other, context).names_the_record():
            return False
    return True


def _forget(fact: Fact, context: LockedContext) -> None:
    context.builder.remove_fact(fact, "forget")
    context.builder.record_outcome("remove", fact.content, fact.id)


def _list_disputing_words(fact: Fact, context: LockedContext) -> list[Fact]:
    turns = context.write.snapshot.turns.values()
    return [words_as_fact(words, fact, "", turns) for words in split_dispute(fact)]


def _forget_disputing_words(record: Fact, request: Quote, context: LockedContext) -> None:
    """Take words off the fact that they dispute. The request repeats them, so it is hidden and erased with them."""
    said = "\n".join([record.content, *_find_asking_sentences(request, context)])
    _forget(replace(record, id=context.write.new_id(), disputed_quote=said), context)
    if disputed := context.builder.find_fact(record.replaces[0]):
        context.builder.amend_fact(without_words(disputed, [record.content]))


def _find_requests_to_forget(context: LockedContext) -> list[Quote]:
    requests = []
    for turn in context.extraction.turns:
        if turn.role != "user" or len(turn.text) > MAX_QUOTE_CHARS:
            continue
        quote = Quote(turn, turn.text)
        if context.transcript.evidence.asks_to_forget(quote):
            requests.append(quote)
    return requests


def _is_named_pending_fact(fact: Fact, request: Quote, context: LockedContext) -> bool:
    """No extractor sees a fact that waits for review, so the request need not have all of its words."""
    if _is_named_answer(fact, request, context):
        return True
    if request.turn.at < fact.created_at or not _may_be_target(fact, request, context):
        return False
    sentences = []
    for sentence in split_sentences(request.text):
        sentences.append(_match(sentence, request, fact, context).without_later_clauses())
    shortened_turn = replace(request.turn, text="\n".join(sentences))
    return context.transcript.evidence.plainly_asks_to_forget(describe(fact), shortened_turn)


def _is_named_record(fact: Fact, request: Quote, context: LockedContext) -> bool:
    """Tell whether a request names a record so plainly that no extractor needs to confirm it."""
    if request.turn.at < fact.created_at:
        return False
    for sentence in _find_asking_sentences(request, context):
        if _match(sentence, request, fact, context).names_the_record():
            return True
        # "Erase that from your memory" names nothing, but the rest of its message may.
        if not parse_passage(sentence, context.policy.lexicon).key_terms:
            is_plain = context.transcript.evidence.plainly_asks_to_forget(fact.content, request.turn)
            if is_plain and _match(request.text, request, fact, context).names_the_record():
                return True
    return False


def _is_named_answer(fact: Fact, request: Quote, context: LockedContext) -> bool:
    """Tell whether a request names an answer as the assistant's, as in "Forget the restaurants you recommended"."""
    if not fact.is_answer or request.turn.at < fact.created_at:
        return False
    answer = parse_passage(fact.content, context.policy.lexicon)
    for text in _find_asking_sentences(request, context):
        sentence = parse_passage(text, context.policy.lexicon)
        verbs = _find_verbs_of_assistant(sentence)
        named_words = [word for word in sentence.key_terms if word not in verbs]
        if verbs and covers(answer, named_words):
            return True
    return False


def _find_verbs_of_assistant(sentence: Passage) -> list[Word]:
    """Return the "recommended" of "you recommended", but not the "forget" of "Can you forget"."""
    verbs = []
    for word, next_word in pairwise(sentence.words):
        if word.has_cue("addressee") and not next_word.has_cue("forget", "erase"):
            verbs.append(next_word)
    return verbs


def _find_asking_sentences(request: Quote, context: LockedContext) -> list[str]:
    """Return the sentences of a message that ask for something to be forgotten."""
    evidence = context.transcript.evidence
    return [text for text in split_sentences(request.text) if evidence.asks_to_forget(Quote(request.turn, text))]


def _match(text: str, request: Quote, fact: Fact, context: LockedContext) -> RequestMatch:
    return RequestMatch(text, request.turn.name, fact, context.policy.lexicon)
