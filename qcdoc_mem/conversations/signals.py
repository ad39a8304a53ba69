"""What a batch looks like before any extractor reads it: bare acknowledgements, and signals worth a hint."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import fold, split_sentences, split_words

SIGNAL_NAMES = ("correction", "reinforcement", "preference", "identity", "goal", "decision")
_LONGEST_ACKNOWLEDGEMENT = 80


class SignalDetector:
    """The patterns of `prompts/patterns/signals`, compiled."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        def entries(key: str) -> list[str]:
            return [entry for language in patterns.values() for entry in language.get(key, ())]

        def any_of(key: str) -> re.Pattern[str]:
            return re.compile("|".join(f"(?:{pattern})" for pattern in entries(key)) or "(?!)")

        self._signals = {name: any_of(name) for name in SIGNAL_NAMES}
        self._offer = any_of("offers")
        self._standing, self._private = any_of("standing"), any_of("private")
        self._acknowledgements = {"".join(split_words(phrase)) for phrase in entries("acknowledgements")}

    def detect(self, turns: Sequence[Turn]) -> list[str]:
        """Return the names of the signals in the user's turns."""
        said = fold("\n".join(turn.text for turn in turns if turn.role == "user"))
        return [name for name, pattern in self._signals.items() if pattern.search(said)]

    def has_private_phrase(self, text: str) -> bool:
        """Tell whether a message asks for something not to be remembered."""
        return self._private.search(fold(text)) is not None

    def is_worth_extracting(self, turns: Sequence[Turn]) -> bool:
        """Tell whether the user did more than acknowledge. A short answer to a real question is more."""
        return any(
            turn is not None
            and turn.role == "user"
            and (not self._acknowledges(turn.text) or (self._asks(before) and bool(split_words(turn.text))))
            for before, turn in pairwise([None, *turns])
        )

    def _asks(self, turn: Turn | None) -> bool:
        if turn is None or turn.role != "assistant":
            return False
        questions = (sentence for sentence in split_sentences(fold(turn.text)) if "?" in sentence)
        return any(self._standing.search(question) or not self._offer.search(question) for question in questions)

    def _acknowledges(self, text: str) -> bool:
        if len(text) > _LONGEST_ACKNOWLEDGEMENT:
            return False
        letters = "".join(split_words(text))
        reached = [0]
        for end in range(1, len(letters) + 1):
            if any(letters[start:end] in self._acknowledgements for start in reached):
                reached.append(end)
        return reached[-1] == len(letters)
