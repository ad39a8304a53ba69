"""Made-up facts and questions, with words as unevenly frequent as in real text."""

import random
from itertools import accumulate, product
from pathlib import Path

_SYLLABLES = ["".join(letters) for letters in product("bdfgklmnprtv", "aiou")]
_WORDS = ["".join(parts) + "k" for parts in product(_SYLLABLES, repeat=3)][::14]
# Zipf's law, from rank 100: the commonest words of a language are those that a query drops.
_WEIGHTS = list(accumulate(1 / (100 + rank) for rank in range(len(_WORDS))))


def sentences(count: int, words: int, seed: int) -> list[str]:
    """Return sentences of as many telling words."""
    rng = random.Random(seed)
    return [" ".join(rng.choices(_WORDS, cum_weights=_WEIGHTS, k=words)) for _ in range(count)]


def write_facts(root: Path, user_id: str, facts: list[str]) -> None:
    """Write facts as a person would, which is quicker than saving each."""
    for number, text in enumerate(facts):
        folder = root / "users" / user_id / "agents/__default__/facts" / f"{number % 256:02x}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"fact_{number}.md").write_text(
            f"---\nconfidence: 0.9\ncreatedAt: 2026-01-01\n---\n{text}\n", "utf-8"
        )
