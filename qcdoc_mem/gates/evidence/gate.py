"""One batch of turns, and the checks that a decision about it must pass."""

from collections.abc import Sequence
from functools import cached_property

from qcdoc_mem.gates.evidence import removal, support
from qcdoc_mem.gates.evidence.citation import Answer, Citation, Exchange, exchange_of
from qcdoc_mem.gates.evidence.dates import Calendar
from qcdoc_mem.gates.evidence.details import Details, foreign_details
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.locating import Locator, Quote
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage, shares_substance
from qcdoc_mem.gates.evidence.polarity import reverses, rival_of
from qcdoc_mem.gates.evidence.reading import read
from qcdoc_mem.gates.evidence.summaries import Known, is_grounded, repeats_refused
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import split_sentences


class Evidence:
    """What the user said in one batch. Each check returns the reason to refuse, or `None`.

    The turns are in order, and may begin with an assistant's turn that is there only as context.
    """

    def __init__(self, turns: Sequence[Turn], lexicon: Lexicon) -> None:
        self._turns, self._lexicon = tuple(turns), lexicon
        self._passages: dict[str, Passage] = {}
        self._calendars: dict[Turn, Calendar] = {}
        self._quotes: dict[str, Quote | None] = {}

    def find_quote(self, quote: str) -> Quote | None:
        """Find a quote in a user's turn, allowing for case, punctuation, typos, abbreviations and elision."""
        if quote not in self._quotes:
            self._quotes[quote] = self._locator.locate(quote)
        return self._quotes[quote]

    def check_fact(self, content: str, quote: Quote, replaced: Sequence[str] = ()) -> Reason | None:
        """Check a new fact against its quote. It may keep details of the facts that it supersedes, `replaced`."""
        claim = self._read(content)
        citation = self._cite(quote).about(claim)
        earlier = Passage(word for text in replaced for word in self._read(text))
        if support.grants_permission(claim):
            return Reason.PERMISSION
        if not support.supports(claim, citation):
            return Reason.UNSUPPORTED
        denied = citation.exchange.question if citation.exchange.answer is Answer.NO else Passage()
        extra = earlier + denied
        known = Passage(word for word in claim if self._said.source.exact(word) or extra.exact(word))
        if support.is_reversed(claim, citation, known):
            return Reason.REVERSED
        if self._has_foreign_detail(claim, Details(extra), quote.turn, citation.quoted):
            return Reason.FOREIGN_DETAIL
        return Reason.FOREIGN_DETAIL if rival_of(claim, citation.sentences, known) else None

    def check_removal(self, stored: str, quote: Quote, replacement: str | None = None) -> Reason | None:
        """Check that a quote ends or contradicts a stored fact, or asks for it to be forgotten."""
        old, new = self._read(stored), self._read(replacement) if replacement else None
        ends = removal.ends(old, self._cite(quote).about(old + (new or Passage())), new, self._lexicon)
        return None if ends else Reason.NOT_CONTRADICTED

    def check_reinforcement(self, stored: str, quote: Quote) -> Reason | None:
        """Check that the user restates or confirms a stored fact, with the same numbers, names, order and negation."""
        claim = self._read(stored)
        citation = self._cite(quote).about(claim)
        restated = support.restates(claim, citation) and not removal.asks_to_forget(citation)
        return None if restated else Reason.NOT_RESTATED

    def check_summary(
        self, text: str, quote: Quote, known: Sequence[str], refused: Sequence[str] = ()
    ) -> Reason | None:
        """Check, sentence by sentence, what a summary adds to the `known` texts.

        It must be supported by the user's messages, any of them, and must not newly state a `refused` text.
        """
        stored = Known([each for each in known if each not in refused], self._lexicon)
        for sentence in split_sentences(text):
            if not stored.holds(sentence) and (reason := self._check_sentence(self._read(sentence), stored, refused)):
                return reason
        return None

    def check_avoid(self, avoid: str) -> Reason | None:
        """Check a correction's mistake to avoid. The assistant made the mistake, so its turns count too."""
        claim = self._read(avoid)
        if not claim:
            return None
        if not shares_substance(claim, self._everything.source):
            return Reason.UNSUPPORTED
        return Reason.FOREIGN_DETAIL if foreign_details(claim, [self._everything], self._all_calendars) else None

    def asks_to_forget(self, quote: Quote) -> bool:
        """Tell whether a quote asks for something to be taken out of memory, as opposed to saying that it changed."""
        return removal.asks_to_forget(self._cite(quote))

    def plainly_asks_to_forget(self, content: str, turn: Turn) -> bool:
        """Tell whether a message asks to forget a fact so plainly that no extractor need confirm it."""
        stored = self._read(content)
        for sentence in split_sentences(turn.text):
            if removal.plainly_asks_to_forget(stored, self._cite(Quote(turn, sentence))):
                return True
        return False

    def _has_foreign_detail(self, claim: Passage, extra: Details, turn: Turn, quoted: Passage) -> bool:
        # A date of the quoted message's own overrules whatever the other messages would allow.
        own = self._calendar(turn)
        calendars = [own] if own.states_a_date else self._all_calendars
        return bool(foreign_details(claim, [self._said, extra], calendars, quoted))

    def _check_sentence(self, sentence: Passage, known: Known, refused: Sequence[str]) -> Reason | None:
        if support.grants_permission(sentence):
            return Reason.PERMISSION
        sources = known.sources_of(sentence)
        stored = Passage(word for source in sources for word in source)
        if any(repeats_refused(sentence, self._read(text), stored) for text in refused):
            return Reason.UNSUPPORTED
        if not is_grounded(sentence, stored, self._said.source) or support.is_idle(sentence, self._said.source):
            return Reason.UNSUPPORTED
        for clause in sentence.clauses():
            echoes = (found for word in clause.substance for found in self._said.source.find(word))
            said = {self._sentence_of[word] for word in echoes if word in self._sentence_of}
            scored = [(coverage(clause.substance, each), each) for each in (*sources, *said)]
            best = max((score for score, _ in scored), default=0)
            if best and all(reverses(clause, each) for score, each in scored if score == best):
                return Reason.REVERSED
        foreign = foreign_details(sentence, [self._said, Details(stored)], self._all_calendars, Passage())
        return Reason.FOREIGN_DETAIL if foreign else None

    def _read(self, text: str) -> Passage:
        if text not in self._passages:
            self._passages[text] = read(text, self._lexicon)
        return self._passages[text]

    def _cite(self, quote: Quote) -> Citation:
        # Two turns can be equal, as when "Yes" answers two questions, so identity is tried first.
        exchange = next((each for turn, each in self._exchanges if turn is quote.turn), None)
        exchange = exchange or next((each for turn, each in reversed(self._exchanges) if turn == quote.turn), None)
        exchange = exchange or exchange_of(self._read(quote.turn.text), Passage(), Passage())
        start = max(quote.turn.text.find(quote.text), 0) if quote.start is None else quote.start
        end = start + len(quote.text)
        held = [
            each for each in exchange.message.sentences() if each.words[-1].end > start and each.words[0].start < end
        ]
        whole = len(held) == len(exchange.message.sentences())
        cited = exchange.message if whole else Passage(word for sentence in held for word in sentence)
        return Citation(Passage(word for word in cited if word.end > start and word.start < end), cited, exchange)

    def _calendar(self, turn: Turn) -> Calendar:
        if turn not in self._calendars:
            self._calendars[turn] = Calendar(self._read(turn.text), turn.at.date())
        return self._calendars[turn]

    @cached_property
    def _all_calendars(self) -> list[Calendar]:
        return [self._calendar(turn) for turn, _ in self._exchanges]

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self._turns, self._lexicon)

    @cached_property
    def _exchanges(self) -> list[tuple[Turn, Exchange]]:
        exchanges = []
        assistant = user = Passage()
        for turn in self._turns:
            message = self._read(turn.text)
            if turn.role == "user":
                exchanges.append((turn, exchange_of(message, assistant, user)))
                assistant, user = Passage(), message
            else:
                assistant = message
        return exchanges

    @cached_property
    def _sentence_of(self) -> dict[Word, Passage]:
        passages = (passage for _, each in self._exchanges for passage in (each.message, each.confirmed))
        return {word: sentence for passage in passages for sentence in passage.sentences() for word in sentence}

    @cached_property
    def _said(self) -> Details:
        """The user's messages, the questions that they answer without a denial, and the speakers' names."""
        passages = [each.message for _, each in self._exchanges]
        passages += (each.question for _, each in self._exchanges if each.answer is not Answer.NO)
        passages += map(self._read, dict.fromkeys(turn.name for turn in self._turns if turn.name))
        return Details(Passage(word for passage in passages for word in passage))

    @cached_property
    def _everything(self) -> Details:
        replies = (word for turn in self._turns if turn.role == "assistant" for word in self._read(turn.text))
        return Details(self._said.source + Passage(replies))
