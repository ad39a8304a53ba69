"""Splitting long input into chunks that each fit one model call."""

from hypothesis import given
from hypothesis import strategies as st

from qcdoc_mem import count_tokens
from qcdoc_mem.models.chunks import estimate_tokens, split_in_half, split_into_chunks
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.times import parse_time
from tests.support.common import assistant, user

NOW = parse_time("2026-01-01")


def test_long_input_is_split_across_calls_and_none_of_it_is_cut(opened, model):
    memory = opened(model=model.settings, max_batch_tokens=1000)
    sentences = [f"This is sentence {n} of many." for n in range(600)]
    memory.remember_conversation([user(" ".join(sentences)), assistant("Long. " * 5000)])
    assert memory.flush()["ok"]
    prompts = [model.prompt(n) for n in range(len(model.requests))]
    for sentence in sentences:
        assert len([prompt for prompt in prompts if sentence in prompt]) == 1
    assert max(map(count_tokens, prompts)) < 1500


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text(min_size=1), st.integers(1, 400)), max_size=6)
)
def test_chunking_and_halving_keep_every_character_that_the_user_wrote(parts):
    def user_characters(turns):
        return "".join("".join(turn.text.split()) for turn in turns if turn.role == "user")

    turns = [Turn(role, text * times, NOW) for role, text, times in parts]
    halved_turns = []
    for chunk in split_into_chunks(turns, 700):
        assert estimate_tokens(chunk) <= 700
        for half in split_in_half(chunk):
            halved_turns += half
    assert user_characters(halved_turns) == user_characters(turns)
