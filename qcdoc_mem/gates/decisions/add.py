"""The `add` decision: store a new fact, and remove the facts that it replaces."""

from collections.abc import Mapping
from datetime import UTC

from qcdoc_mem.gates import staleness
from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, ExtractionInput, LockedContext, Rejection
from qcdoc_mem.gates.decisions import remove
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.fact_texts import map_fact_texts
from qcdoc_mem.models.proposal import Addition
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.extra_keys import remove_entries
from qcdoc_mem.text.words import shorten

_MAX_AVOID_CHARS = 300
_FIELDS_CHECKED_FOR_SECRETS = ("content", "quote", "avoid")
"""A gate checks the content, the quote is from a redacted message, and `_mistake_to_avoid` checks `avoid`."""


def replaced_facts_are_unchanged(addition: Addition, context: LockedContext) -> Rejection | None:
    """Each stored fact that the addition replaces must still be as the extractor saw it."""
    for fact in _replaced_facts(addition, context):
        if rejection := context.check_unchanged(fact.id):
            return rejection
    return None


def quote_is_not_private(addition: Addition, context: LockedContext) -> Rejection | None:
    """A message that the user marked as private can ask for a removal, but cannot support a new fact."""
    if context.transcript.get_quote(addition.quote).turn.private:
        return Rejection(Reason.UNSUPPORTED)
    return None


def fact_was_not_deleted_since(addition: Addition, context: LockedContext) -> Rejection | None:
    """An old message must not bring back a fact that someone has since deleted or reworded."""
    if context.builder.find_duplicate(addition.content):
        return None  # The fact is stored now, so nothing would be brought back.
    quote = context.transcript.get_quote(addition.quote)
    if not context.was_deleted_since(addition.content, quote):
        return None
    context.builder.hide_turn(_build_fact(addition, context), quote)
    evidence_reason = context.transcript.check_addition(addition, _replaced_facts(addition, context))
    return Rejection(evidence_reason or Reason.OLDER_THAN_STORED)


def quote_supports_the_fact(addition: Addition, context: LockedContext) -> Rejection | None:
    """The user's words must say what the fact says.

    This check compares words and can be wrong, so a fact that fails it goes to the review queue where that is safe.
    """
    reason = context.transcript.check_addition(addition, _replaced_facts(addition, context))
    if reason is None:
        return None
    if not _may_be_reviewed(addition, context):
        return Rejection(reason)
    review_id = context.builder.review_queue.add_fact(_build_fact(addition, context), reason)
    return Rejection(reason, review_id=review_id)


def fact_is_not_a_duplicate(addition: Addition, context: LockedContext) -> Rejection | None:
    """A fact that is already stored is not stored again.

    A duplicate that replaces other facts passes, so that `apply` removes those.
    """
    duplicate_id = context.builder.find_duplicate(addition.content)
    if duplicate_id is None:
        return None
    context.builder.record_quote(duplicate_id, context.transcript.get_quote(addition.quote))
    replaces_its_duplicate = duplicate_id in context.extraction.replaced_ids(addition)
    if _replaced_facts(addition, context) and not replaces_its_duplicate:
        return None
    return Rejection(Reason.DUPLICATE, fact_id=duplicate_id)


def quote_ends_the_replaced_facts(addition: Addition, context: LockedContext) -> Rejection | None:
    """The quote must end or contradict each fact that is replaced, and must not be older than it."""
    quote = context.transcript.get_quote(addition.quote)
    for fact in _replaced_facts(addition, context):
        if reason := context.transcript.evidence.check_removal(fact.content, quote, addition.content):
            return Rejection(reason)
        if rejection := context.check_not_older(quote, fact.as_of):
            return rejection
    return None


def replacements_are_within_the_limit(addition: Addition, context: LockedContext) -> Rejection | None:
    """Replaced facts count towards the number of facts that one proposal may remove."""
    if context.removed_count + len(_facts_to_remove(addition, context)) > remove.MAX_REMOVALS:
        return Rejection(Reason.TOO_MANY)
    return None


def fact_needs_no_review(addition: Addition, context: LockedContext) -> Rejection | None:
    """A new fact in one of the team's `review_categories` goes to the review queue instead of being stored."""
    if context.builder.find_duplicate(addition.content):
        return None
    if not context.policy.needs_review(_category(addition, context)):
        return None
    review_queue = context.builder.review_queue
    review_id = review_queue.add_fact(_build_fact(addition, context))
    if review_id is None:
        return Rejection(Reason.CAPACITY)
    if pending_fact := review_queue.find_fact(review_id):
        # The link to its message keeps search from returning the message in the place of the unapproved fact.
        context.builder.record_quote(pending_fact.id, context.transcript.get_quote(addition.quote))
    return Rejection(Reason.AWAITING_REVIEW, review_id=review_id)


def apply(addition: Addition, context: LockedContext) -> None:
    """Store the fact unless it is stored already, and remove the facts that it replaces."""
    builder = context.builder
    facts_to_remove = _facts_to_remove(addition, context)
    if duplicate_id := builder.find_duplicate(addition.content):
        builder.record_outcome("add", addition.content, duplicate_id, Reason.DUPLICATE)
    else:
        fact = _build_fact(addition, context)
        builder.put_fact(fact, "add")
        builder.record_quote(fact.id, context.transcript.get_quote(addition.quote))
        builder.record_outcome("add", fact.content, fact.id)
        if fact.replaces or fact.category == "correction":
            context.protected_ids.add(fact.id)
    for old_fact in facts_to_remove:
        remove.remove_fact(old_fact, "replace", context)


def find_replaced_facts(addition: Addition, extraction: ExtractionInput, facts: Mapping[str, Fact]) -> list[Fact]:
    """Return those of `facts` that an addition says it replaces."""
    return [facts[fact_id] for fact_id in extraction.replaced_ids(addition) if fact_id in facts]


def _replaced_facts(addition: Addition, context: LockedContext) -> list[Fact]:
    return find_replaced_facts(addition, context.extraction, context.stored_facts)


def _facts_to_remove(addition: Addition, context: LockedContext) -> list[Fact]:
    """Return the replaced facts that are still there. Two new facts may both replace the same old one."""
    return [fact for fact in _replaced_facts(addition, context) if not context.builder.changes_fact(fact.id)]


def _may_be_reviewed(addition: Addition, context: LockedContext) -> bool:
    """Tell whether an unsupported fact may wait in the review queue, which stores its text."""
    if context.extraction.saw_private_text or context.builder.find_duplicate(addition.content):
        return False
    return context.transcript.erasure_filter.remove_erased_sentences(addition.content) == addition.content


def _build_fact(addition: Addition, context: LockedContext) -> Fact:
    """Return the new fact, dated by the message that it quotes."""
    quote = context.transcript.get_quote(addition.quote)
    said_at = quote.turn.at.astimezone(UTC)
    fact = Fact(
        id=context.write.new_id(),
        content=addition.content,
        category=_category(addition, context),
        confidence=addition.confidence,
        created_at=said_at,
        updated_at=said_at,
        source="conversation",
        quote=shorten(quote.text, MAX_QUOTE_CHARS),
        thread_id=context.extraction.thread_id,
        message_id=quote.turn.id,
        avoid=_mistake_to_avoid(addition, context),
        valid_days=staleness.capped_days(addition.valid_days, staleness.MAX_NEW_DAYS),
        replaces=tuple(fact.id for fact in _replaced_facts(addition, context)),
    )
    return _redact_unchecked_texts(fact, context.policy)


def _redact_unchecked_texts(fact: Fact, policy: Policy) -> Fact:
    """Redact each text field that has no secret check of its own. A YAML field loses the whole entry instead."""

    def remove_secret_entries(yaml_text: str) -> str:
        return remove_entries(yaml_text, lambda entry: policy.find_secret(entry) is not None)

    return map_fact_texts(fact, policy.redact, change_yaml=remove_secret_entries, skip=_FIELDS_CHECKED_FOR_SECRETS)


def _category(addition: Addition, context: LockedContext) -> str:
    return addition.category if addition.category in context.policy.categories else "other"


def _mistake_to_avoid(addition: Addition, context: LockedContext) -> str:
    """Return a correction's `avoid` text if it is sound. If it is not, the correction is stored without it."""
    avoid = addition.avoid
    if addition.category != "correction" or not avoid or len(avoid) > _MAX_AVOID_CHARS:
        return ""
    if context.policy.find_secret(avoid) or context.transcript.evidence.check_avoid(avoid):
        return ""
    return avoid
