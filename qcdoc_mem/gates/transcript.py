"""The turns of one batch as the gates see them, with any erased words masked."""

from collections.abc import Sequence

from qcdoc_mem.gates.evidence import Evidence, Quote
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.erased_hashes import ErasedHash, ErasureFilter
from qcdoc_mem.models.proposal import Addition
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.models.subjects import means_the_user, opens_with_name


class Transcript:
    """Finds quotes in a batch's turns and checks claims against them.

    It caches its answers, so text that was analysed before the user's lock was taken is not analysed again under it.
    """

    def __init__(
        self, turns: Sequence[Turn], thread_id: str | None, erased_hashes: Sequence[ErasedHash], policy: Policy
    ) -> None:
        self.erased_hashes = tuple(erased_hashes)
        self.erasure_filter = ErasureFilter(erased_hashes, policy.analyzer)
        masked_turns = self.erasure_filter.mask_turns(turns, thread_id)
        self.turns = tuple(masked_turns)
        self.evidence = Evidence(masked_turns, policy.lexicon)
        self._named_turns = [turn for turn in masked_turns if turn.role == "user" and turn.name]
        self._unmasked_evidence: Evidence | None = None
        if list(masked_turns) != list(turns):
            self._unmasked_evidence = Evidence(turns, policy.lexicon)
        self._checked_additions: dict[tuple[str, ...], Reason | None] = {}

    def find_quote(self, text: str) -> Quote | None:
        """Find an extractor's copy of a quote in the user's messages."""
        return self.evidence.find_quote(text)

    def get_quote(self, text: str) -> Quote:
        """Return a quote that is known to be there, because its decision has passed the `quote_is_found` gate."""
        quote = self.find_quote(text)
        if quote is None:
            raise LookupError("a gate that uses the quote is listed before quote_is_found")
        return quote

    def get_addition_quote(self, addition: Addition) -> Quote:
        """Return an addition's quote. If several speakers said those words, prefer the one whom the fact is about."""
        quote = self.get_quote(addition.quote)
        about = addition.subject or addition.content
        if not quote.turn.name or opens_with_name(about, quote.turn.name):
            return quote
        for turn in reversed(self._named_turns):
            if quote.text in turn.text and opens_with_name(about, str(turn.name)):
                return Quote(turn, quote.text)
        return quote

    def is_erased_quote(self, text: str) -> bool:
        """Tell whether a quote that cannot be found is missing because its words were erased."""
        if self.erasure_filter.contains_erased_words(text):
            return True
        return self._unmasked_evidence is not None and self._unmasked_evidence.find_quote(text) is not None

    def check_addition(self, addition: Addition, replaced: Sequence[Fact]) -> Reason | None:
        """Return why a new fact's quote does not support it, or None if it does."""
        replaced_texts = [fact.content for fact in replaced]
        key = (addition.content, addition.quote, addition.subject, *replaced_texts)
        if key not in self._checked_additions:
            quote = self.get_addition_quote(addition)
            subject = "" if means_the_user(addition.subject) else addition.subject
            self._checked_additions[key] = self.evidence.check_fact(addition.content, quote, replaced_texts, subject)
        return self._checked_additions[key]
