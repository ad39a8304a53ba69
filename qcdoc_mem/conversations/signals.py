"""Quick checks on a batch before any extractor reads it.

A batch of bare acknowledgements ("ok, thanks") is not worth a model call, unless a reply in it has specifics. A
signal, such as a correction or a stated goal, adds a hint to the prompt.
"""

import re
from collections.abc import Sequence

import regex

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.patterns import Patterns, compile_any_of, section_entries
from qcdoc_mem.text.words import fold, split_sentences, split_words

SIGNAL_NAMES = ("correction", "reinforcement", "preference", "identity", "goal", "decision")
_MAX_ACKNOWLEDGEMENT_CHARS = 80
_MAX_PLEASANTRY_BYTES = 300
# A number, or a word with a capital inside a clause. That leaves out the name in "You're welcome, Ana!".
_NAME_OR_NUMBER = regex.compile(r"\d+|(?<=\p{Ll}:? [*_\"“«]{0,3})\p{Lu}\p{L}+")


class SignalDetector:
    """Finds signals and acknowledgements, using the patterns in `prompts/patterns/signals`."""

    def __init__(self, patterns: Patterns) -> None:
        def compile_section(name: str) -> re.Pattern[str]:
            return compile_any_of(section_entries(patterns, name))

        self._signals = {name: compile_section(name) for name in SIGNAL_NAMES}
        self._offer = compile_section("offers")
        self._standing = compile_section("standing")
        self._wish = compile_section("wishes")
        self._private = compile_section("private")
        self._acknowledgements = {_letters_only(phrase) for phrase in section_entries(patterns, "acknowledgements")}

    def detect(self, turns: Sequence[Turn]) -> list[str]:
        """Return the names of the signals in the user's turns."""
        user_text = fold("\n".join(turn.text for turn in turns if turn.role == "user"))
        return [name for name, pattern in self._signals.items() if pattern.search(user_text)]

    def has_private_phrase(self, text: str) -> bool:
        """Tell whether a message has one of a team's own phrases that ask for it not to be remembered."""
        return self._private.search(fold(text)) is not None

    def is_worth_extracting(self, turns: Sequence[Turn]) -> bool:
        """Tell whether the user did more than acknowledge, or the assistant gave specifics that may be an answer.

        "Yes" is more than an acknowledgement after "Are you left-handed?".
        """
        for position, turn in enumerate(turns):
            if turn.role == "assistant":
                if not turn.is_context and self._has_specifics(turn.text, turns[:position]):
                    return True
                continue
            if not self._is_acknowledgement(turn.text):
                return True
            if position > 0 and self._asks_real_question(turns[position - 1]) and split_words(turn.text):
                return True
        return False

    def _has_specifics(self, reply: str, earlier_turns: Sequence[Turn]) -> bool:
        """Tell whether a reply is too long for a pleasantry, or has a name or a number that the earlier turns lack."""
        if len(reply.encode()) > _MAX_PLEASANTRY_BYTES:
            return True
        specifics = []
        for sentence in split_sentences(reply):
            if not self._wish.search(fold(sentence)):
                specifics += _NAME_OR_NUMBER.findall(sentence)
        earlier_text = " ".join(turn.text for turn in earlier_turns)
        return not set(split_words(earlier_text)).issuperset(split_words(" ".join(specifics)))

    def _asks_real_question(self, turn: Turn) -> bool:
        """Tell whether the assistant asks something whose answer may be worth remembering.

        An offer such as "Anything else?" is not, unless it is about the future: "Would you like me to always ...?"
        """
        if turn.role != "assistant":
            return False
        for sentence in split_sentences(fold(turn.text)):
            if "?" in sentence and (self._standing.search(sentence) or not self._offer.search(sentence)):
                return True
        return False

    def _is_acknowledgement(self, text: str) -> bool:
        """Tell whether a message consists only of known phrases, as "Ok, thanks a lot!" does, or has no words.

        Spaces are ignored, so that this also works for languages that have none.
        """
        if len(text) > _MAX_ACKNOWLEDGEMENT_CHARS:
            return False
        letters = _letters_only(text)
        phrase_ends = [0]  # The offsets up to which the letters can be split into known phrases.
        for end in range(1, len(letters) + 1):
            if any(letters[start:end] in self._acknowledgements for start in phrase_ends):
                phrase_ends.append(end)
        return phrase_ends[-1] == len(letters)


def _letters_only(text: str) -> str:
    return "".join(split_words(text))
