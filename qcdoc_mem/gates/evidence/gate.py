"""The `Evidence` class, which checks proposed changes against what the user said in one batch of turns."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from qcdoc_mem.gates.evidence import actors, answers, attribution, forgetting, restatement, summaries, support
from qcdoc_mem.gates.evidence.citation import Answer, Citation, Exchange, build_citation, build_exchange
from qcdoc_mem.gates.evidence.date_context import DateContext
from qcdoc_mem.gates.evidence.dates import parse_iso_date
from qcdoc_mem.gates.evidence.details import Details, find_foreign_details
from qcdoc_mem.gates.evidence.endings.judge import Ending, EndingJudge
from qcdoc_mem.gates.evidence.endings.parts import Target
from qcdoc_mem.gates.evidence.endings.statements import tells_of_an_earlier_life
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, overlaps
from qcdoc_mem.gates.evidence.quotes import Quote, QuoteLocator
from qcdoc_mem.gates.evidence.reversal import swaps_in_rival
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.text.words import split_sentences


class _UserTurn(NamedTuple):
    """A turn of the user's, and its parsed form."""

    turn: Turn
    exchange: Exchange


class Evidence:
    """What the user said in one batch. Each `check_` method returns the reason to reject a change, or None.

    The turns are in order. They may begin with a turn of the assistant's that is there only as context.
    """

    def __init__(self, turns: Sequence[Turn], lexicon: Lexicon) -> None:
        self._turns = tuple(turns)
        self._lexicon = lexicon
        self._passage_cache: dict[str, Passage] = {}
        self._date_context_cache: dict[Turn, DateContext] = {}
        self._quote_cache: dict[str, Quote | None] = {}

    def find_quote(self, quote: str) -> Quote | None:
        """Find a quote in the user's turns, allowing for case, punctuation, typos, abbreviations and ellipses."""
        if quote not in self._quote_cache:
            self._quote_cache[quote] = self._quote_locator.find_quote(quote)
        return self._quote_cache[quote]

    def check_fact(self, content: str, quote: Quote, replaced: Sequence[str] = (), subject: str = "") -> Reason | None:
        """Check a new fact against its quote.

        Args:
            content: The fact.
            quote: The user's words.
            replaced: The facts that it supersedes, from which it may keep details.
            subject: Whom the extractor says that it is about, or "" for the user.
        """
        claim = self._parse(content)
        if support.grants_permission(claim):
            return Reason.PERMISSION
        citation = self._cite(quote).narrow_to(claim)
        speaker = self._parse(quote.turn.name or "")
        others = [self._parse(name) for name in self._speaker_names if name != quote.turn.name]
        if attribution.credits_the_wrong_person(
            claim, self._parse(subject), citation.exchange.message, speaker, others
        ):
            return Reason.UNSUPPORTED
        if not support.is_supported(claim, citation):
            return Reason.UNSUPPORTED

        # Besides the user's words, a fact may use those of the facts that it replaces and of a question that it denies.
        other_sources = Passage.join(map(self._parse, replaced)) + citation.exchange.denied_question
        user_words = self._user_details.passage
        known = Passage(word for word in claim if user_words.find_exact(word) or other_sources.find_exact(word))
        if support.is_reversed(claim, citation, known):
            return Reason.REVERSED

        sources = [self._user_details, Details(other_sources)]
        if find_foreign_details(claim, sources, self._select_date_contexts(quote.turn), citation.quoted_words):
            return Reason.FOREIGN_DETAIL
        if swaps_in_rival(claim, citation.quoted_sentences, known):
            return Reason.FOREIGN_DETAIL
        return None

    def find_assistant_quote(self, quote: str) -> Quote | None:
        """Find a quote in the assistant's turns, whether it copies their Markdown marks or leaves them out."""
        for locator in self._assistant_quote_locators:
            if found := locator.find_quote(quote):
                return found
        return None

    def check_answer(self, content: str, quote: Quote) -> Reason | None:
        """Check a record of what the assistant said against its replies. One record may sum up several of them."""
        replies = []
        item_count = 0
        for turn in self._turns:
            if turn.role == "assistant" and not turn.is_context:
                # A link's address and an item's number are specifics too, so a reply is also read without its marks.
                replies += [self._parse(turn.text), self._parse(answers.blank_markdown(turn.text))]
                item_count += answers.count_items(turn.text)
        claim = self._parse(content)
        quoted_reply = self._parse(quote.turn.text)
        if not overlaps(claim, quoted_reply) and not quoted_reply.select_present(claim.content_words):
            return Reason.UNSUPPORTED
        questions = Passage.join(exchange.message for _turn, exchange in self._user_turns)
        date_context = self._get_date_context(quote.turn)
        return answers.check_answer(claim, Passage.join(replies), questions, item_count, date_context)

    def supports_date(self, date: str, quote: Quote) -> bool:
        """Tell whether a year, month or day, as ISO text, was given by the user or follows from their words."""
        contexts = [self._get_date_context(quote.turn), *self._all_date_contexts]
        return any(context.can_lead_to(parse_iso_date(date)) for context in contexts)

    def is_remainder(self, content: str, stored: Fact, quote: Quote | None) -> bool:
        """Tell whether a new fact only keeps a part of a stored one, and `quote` does not deny that part."""
        no_words = Quote(Turn("user", "", stored.created_at), "")
        return self._build_judge(stored, quote or no_words).keeps(self._parse(content))

    def judge_ending(
        self,
        stored: Fact,
        quote: Quote,
        successor: Fact | None = None,
        remainders: Sequence[str] = (),
        *,
        was_wrong: bool = False,
    ) -> Ending:
        """Return how surely a quote ends a stored fact.

        Args:
            stored: The fact.
            quote: The user's words.
            successor: The new fact that is to take its place, if there is one.
            remainders: The parts of the fact that are kept as facts of their own, and so need not be ended.
            was_wrong: Whether the extractor says that the fact was never true.
        """
        if actors.is_another_speaker(stored, quote):
            return Ending.NONE if self._cite(quote).quoted_sentences.has_cue("self", "owner") else Ending.DOUBTFUL
        judge = self._build_judge(stored, quote, successor)
        return judge.judge([self._parse(remainder) for remainder in remainders], was_wrong=was_wrong)

    def leaves_a_part(self, stored: Fact, quote: Quote, remainders: Sequence[str]) -> bool:
        """Tell whether a quote ends one part of a fact, while another part is neither ended nor among `remainders`."""
        judge = self._build_judge(stored, quote)
        return judge.leaves_a_part([self._parse(remainder) for remainder in remainders])

    def is_costly_to_lose(self, stored: Fact) -> bool:
        """Tell whether a fact is a constraint, or is on a topic such as health, so that losing it could do harm."""
        return Target(self._parse(stored.content), self._lexicon, False, stored.category == "constraint").is_costly

    def plainly_restates(self, stored: Fact, quote: Quote) -> bool:
        """Tell whether a quote says that all of a fact is true at present, which is enough to settle its dispute."""
        if self.check_reinforcement(stored, quote):
            return False
        return restatement.plainly_restates(self._parse(stored.content), self._cite(quote))

    def tells_of_a_change(self, quote: Quote) -> bool:
        """Tell whether a quote says that something has ended or changed, and not that it was a mistake."""
        words = self._cite(quote).quoted_sentences
        if words.has_cue("wrong"):
            return False
        if words.has_cue("negation"):  # "Not any more" is a change, while "I never moved" is not.
            return any(word.has_cue("past") for word in words.words_with_cue("ended"))
        return words.has_cue("ended", "change", "now")

    def tells_of_long_ago(self, quote: Quote) -> bool:
        """Tell whether a quote is about an earlier time of life, as "I moved to Oslo when I was six" is."""
        return tells_of_an_earlier_life(self._cite(quote).quoted_sentences)

    def is_target_of_request(self, content: str, request: Quote) -> bool:
        """Given that a quote asks to forget something, tell whether that may be this fact."""
        fact = self._parse(content)
        return forgetting.is_target_of_request(fact, self._cite(request).narrow_to(fact), self._lexicon)

    def check_reinforcement(self, stored: Fact, quote: Quote) -> Reason | None:
        """Check that the user restates or confirms a stored fact, with the same numbers, names, order and negation."""
        fact = self._parse(stored.content)
        citation = self._cite(quote).narrow_to(fact)
        if actors.is_another_speaker(stored, quote):
            return Reason.NOT_RESTATED
        if actors.is_about_another(citation, fact, self._parse(actors.get_third_party(stored, quote.turn.name))):
            return Reason.NOT_RESTATED
        if restatement.restates(fact, citation) and not forgetting.asks_to_forget(citation):
            return None
        return Reason.NOT_RESTATED

    def check_summary(
        self, text: str, quote: Quote, known: Sequence[str], refused: Sequence[str] = ()
    ) -> Reason | None:
        """Check, sentence by sentence, what a summary adds to the `known` texts, which are already in memory.

        What it adds may rest on any of the user's messages, not only on the quoted one. It must not newly state a
        `refused` text, which is one that was rejected or removed.
        """
        usable_texts = [known_text for known_text in known if known_text not in refused]
        stored_texts = summaries.StoredTexts(usable_texts, self._lexicon)
        for sentence in split_sentences(text):
            if stored_texts.contains_sentence(sentence):
                continue
            reason = self._check_summary_sentence(self._parse(sentence), stored_texts, refused)
            if reason:
                return reason
        return None

    def check_avoid(self, avoid: str) -> Reason | None:
        """Check the mistake that a correction says to avoid. The assistant made it, so its turns count too."""
        claim = self._parse(avoid)
        if not claim:
            return None
        if not overlaps(claim, self._conversation_details.passage):
            return Reason.UNSUPPORTED
        if find_foreign_details(claim, [self._conversation_details], self._all_date_contexts):
            return Reason.FOREIGN_DETAIL
        return None

    def asks_to_forget(self, quote: Quote) -> bool:
        """Tell whether a quote asks for something to be taken out of memory, as opposed to saying that it changed."""
        return forgetting.asks_to_forget(self._cite(quote))

    def plainly_asks_to_forget(self, content: str, turn: Turn) -> bool:
        """Tell whether a message asks to forget a fact so plainly that no extractor needs to confirm it."""
        fact = self._parse(content)
        for sentence in split_sentences(turn.text):
            if forgetting.plainly_asks_to_forget(fact, self._cite(Quote(turn, sentence))):
                return True
        return False

    def _build_judge(self, stored: Fact, quote: Quote, successor: Fact | None = None) -> EndingJudge:
        return EndingJudge(stored, successor, self._cite(quote), quote.turn, self._parse, self._lexicon)

    def _check_summary_sentence(
        self, sentence: Passage, stored_texts: summaries.StoredTexts, rejected_texts: Sequence[str]
    ) -> Reason | None:
        if support.grants_permission(sentence):
            return Reason.PERMISSION
        stored_sources = stored_texts.find_sources(sentence)
        stored_words = Passage.join(stored_sources)
        for rejected_text in rejected_texts:
            if summaries.repeats_rejected_text(sentence, self._parse(rejected_text), stored_words):
                return Reason.UNSUPPORTED

        user_words = self._user_details.passage
        if not summaries.is_grounded(sentence, stored_words, user_words):
            return Reason.UNSUPPORTED
        if support.is_question_or_premise(sentence, user_words):
            return Reason.UNSUPPORTED
        for clause in sentence.clauses:
            if summaries.reverses_closest_sources(clause, [*stored_sources, *self._find_user_sentences(clause)]):
                return Reason.REVERSED

        # A summary has no quote of its own whose numbers it must keep, so it may always use 1 for "a" or "every".
        sources = [self._user_details, Details(stored_words)]
        if find_foreign_details(sentence, sources, self._all_date_contexts, quoted_words=Passage()):
            return Reason.FOREIGN_DETAIL
        return None

    def _find_user_sentences(self, clause: Passage) -> set[Passage]:
        """Return the sentences that the user said or confirmed which share a key term with a clause."""
        matches = self._user_details.passage.find_all_similar(clause.key_terms)
        return {self._user_sentence_by_word[word] for word in matches if word in self._user_sentence_by_word}

    def _parse(self, text: str) -> Passage:
        if text not in self._passage_cache:
            self._passage_cache[text] = parse_passage(text, self._lexicon)
        return self._passage_cache[text]

    def _cite(self, quote: Quote) -> Citation:
        start = quote.start
        if start is None:
            start = max(quote.turn.text.find(quote.text), 0)
        return build_citation(self._find_exchange(quote.turn), start, start + len(quote.text))

    def _find_exchange(self, turn: Turn) -> Exchange:
        # Two turns can be equal, as when "Yes" answers two questions, so identity is tried first.
        for user_turn in self._user_turns:
            if user_turn.turn is turn:
                return user_turn.exchange
        for user_turn in reversed(self._user_turns):
            if user_turn.turn == turn:
                return user_turn.exchange
        return build_exchange(self._parse(turn.text), Passage(), Passage())

    def _select_date_contexts(self, quoted_turn: Turn) -> list[DateContext]:
        """Return the date contexts for a fact. A date in the quoted message overrules what the others would allow."""
        quoted_context = self._get_date_context(quoted_turn)
        if quoted_context.states_a_date:
            return [quoted_context]
        return self._all_date_contexts

    def _get_date_context(self, turn: Turn) -> DateContext:
        if turn not in self._date_context_cache:
            self._date_context_cache[turn] = DateContext(self._parse(turn.text), turn.at.date())
        return self._date_context_cache[turn]

    @cached_property
    def _all_date_contexts(self) -> list[DateContext]:
        return [self._get_date_context(user_turn.turn) for user_turn in self._user_turns]

    @cached_property
    def _speaker_names(self) -> list[str]:
        return list(dict.fromkeys(turn.name for turn in self._turns if turn.name))

    @cached_property
    def _quote_locator(self) -> QuoteLocator:
        return QuoteLocator(self._turns, self._lexicon)

    @cached_property
    def _assistant_quote_locators(self) -> list[QuoteLocator]:
        return [
            QuoteLocator(self._turns, self._lexicon, "assistant"),
            QuoteLocator(self._turns, self._lexicon, "assistant", answers.blank_markdown),
        ]

    @cached_property
    def _user_turns(self) -> list[_UserTurn]:
        user_turns = []
        previous_assistant_message = Passage()
        previous_user_message = Passage()
        for turn in self._turns:
            message = self._parse(turn.text)
            if turn.role == "user":
                exchange = build_exchange(message, previous_assistant_message, previous_user_message)
                user_turns.append(_UserTurn(turn, exchange))
                previous_assistant_message = Passage()
                previous_user_message = message
            else:
                previous_assistant_message = message
        return user_turns

    @cached_property
    def _user_sentence_by_word(self) -> dict[Word, Passage]:
        """The sentence of each word in the user's messages, and in the questions that they confirm."""
        sentence_by_word: dict[Word, Passage] = {}
        for _turn, exchange in self._user_turns:
            for sentence in exchange.message.sentences + exchange.confirmed_question.sentences:
                sentence_by_word.update(dict.fromkeys(sentence, sentence))
        return sentence_by_word

    @cached_property
    def _user_details(self) -> Details:
        """The user's messages, the questions that they answer without a denial, and the names of the speakers."""
        messages = []
        questions = []
        for _turn, exchange in self._user_turns:
            messages.append(exchange.message)
            if exchange.answer is not Answer.NO:
                questions.append(exchange.question)
        return Details(Passage.join([*messages, *questions, *map(self._parse, self._speaker_names)]))

    @cached_property
    def _conversation_details(self) -> Details:
        """All that `_user_details` has, and the assistant's messages too."""
        assistant_messages = [self._parse(turn.text) for turn in self._turns if turn.role == "assistant"]
        return Details(self._user_details.passage + Passage.join(assistant_messages))
