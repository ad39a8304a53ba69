"""Made-up facts and questions, with words as unevenly frequent as in real text, and one conversation."""

import gzip
import random
from base64 import b64decode
from functools import cache
from itertools import accumulate
from pathlib import Path

_VOCABULARY = Path(__file__).resolve().parents[1] / "qcdoc_mem/providers/o200k_base.tiktoken.gz"
_DISTINCT_WORDS = 8_000
_MIN_WORD_LETTERS = 5


@cache
def _words_and_weights() -> tuple[list[str], list[float]]:
    """Return the words to draw from, and their cumulative weights.

    They are the commonest long words of the tokenizer's vocabulary, which cost an embedder what real text does.
    """
    tokens_by_rank = {}
    for line in gzip.decompress(_VOCABULARY.read_bytes()).splitlines():
        token, rank = line.split()
        tokens_by_rank[int(rank)] = b64decode(token)
    words = []
    for _, token in sorted(tokens_by_rank.items()):
        word = token[1:]  # A token that begins a word begins with a space.
        if token.startswith(b" ") and len(word) >= _MIN_WORD_LETTERS and word.isalpha() and word.islower():
            words.append(word.decode())
    words = words[:_DISTINCT_WORDS]
    # Zipf's law, from rank 100: the commonest words of a language are those that a query drops.
    return words, list(accumulate(1 / (100 + rank) for rank in range(len(words))))


def sentences(count: int, words: int, seed: int) -> list[str]:
    """Return `count` sentences, each of `words` content words."""
    rng = random.Random(seed)
    vocabulary, weights = _words_and_weights()
    return [" ".join(rng.choices(vocabulary, cum_weights=weights, k=words)) for _ in range(count)]


def write_facts(root: Path, user_id: str, facts: list[str]) -> None:
    """Write fact files directly, which is quicker than saving each fact."""
    for number, text in enumerate(facts):
        folder = root / "users" / user_id / "agents/__default__/facts" / f"{number % 256:02x}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"fact_{number}.md").write_text(
            f"---\nconfidence: 0.9\ncreatedAt: 2026-01-01\n---\n{text}\n", "utf-8"
        )


_REPLY = (
    "That makes sense. I would begin with the simplest option, note what you expect from it, and check the result "
    "after a week before changing anything else. I can go through the steps in more detail if that would help."
)
_USER_MESSAGES = (
    "I run a small bakery in Ghent with my sister, and I do the bookkeeping.",
    "We switched our orders from paper to a spreadsheet last spring.",
    "How should I lay out a sheet that tracks flour against the loaves that we sell?",
    "The totals for March are out by about forty kilos, and I cannot see why.",
    "Found it: one supplier bills by the sack. What else should I check?",
    "From now on, please give me amounts in kilos and prices in euros.",
    "I'm training for a half marathon in October, so I can only work on this at night.",
    "Which chart would show the waste by weekday most clearly?",
    "I can't eat sesame, so suggest another topping for the rolls that I test.",
    "Last, write a two-line note to our accountant about the March correction.",
)


def _build_conversation() -> list[dict[str, str]]:
    messages = []
    for text in _USER_MESSAGES:
        messages.append({"role": "user", "content": text})
        messages.append({"role": "assistant", "content": _REPLY})
    return messages


CONVERSATION = _build_conversation()
