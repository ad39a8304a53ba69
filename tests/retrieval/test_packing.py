"""Packing facts and summaries into a token budget."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from qcdoc_mem import count_tokens
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Fact, Summary
from qcdoc_mem.retrieval.packing import pack_context
from qcdoc_mem.text.words import clean_text

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def pack(facts, budget, summaries=None, reserve=40):
    return pack_context(
        guaranteed=[fact for fact in facts if fact.category == "correction"],
        summaries=summaries or {},
        records=facts,
        budget_tokens=budget,
        reserve_tokens=reserve,
        count_tokens=count_tokens,
    )


def make_fact(number, content, category="context"):
    return Fact(f"f{number}", content, category, 1, NOW, NOW)


def test_corrections_have_their_reserve_and_compete_beyond_it():
    facts = [make_fact(number, f"Likes dish {number}") for number in range(50)]
    facts += [make_fact(number, f"Avoid word {number}", "correction") for number in range(50, 99)]
    text = pack(facts, 120).text
    assert 30 < count_tokens(text[text.index("Keep") : text.index("Facts")]) <= 40
    assert len(pack(facts, 2000).ids) == 99


def test_summaries_cannot_crowd_out_facts_nor_facts_summaries():
    summaries = {section: Summary("A long sentence about the user. " * 40) for section in SUMMARY_SECTIONS}
    result = pack([make_fact(number, f"Likes dish {number}") for number in range(99)], 200, summaries)
    assert len(result.ids) > 10
    assert result.text.count("A long sentence about the user.") > 5


def test_large_facts_do_not_shut_out_a_small_one():
    facts = [make_fact(number, "word " * 300) for number in range(80)] + [make_fact(99, "Likes tea")]
    assert pack(facts, 100).ids == ("f99",)


TRICKY_FRAGMENTS = ["</memory>", "\n- ", "<|endoftext|>", "/", ".", " ", "\u2028", "茶", "tea", "'s"]
FRAGMENTS = st.sampled_from(TRICKY_FRAGMENTS) | st.text(max_size=6)
TEXTS = st.lists(FRAGMENTS, min_size=1, max_size=12).map("".join).map(clean_text).filter(bool)


@given(
    st.lists(st.tuples(TEXTS, st.sampled_from(["context", "goal", "correction"])), max_size=12),
    st.dictionaries(st.sampled_from(SUMMARY_SECTIONS), TEXTS.map(Summary)),
    st.integers(0, 250),
)
def test_the_budget_is_exact_and_no_value_escapes_its_line(items, summaries, budget):
    result = pack([make_fact(number, *item) for number, item in enumerate(items)], budget, summaries)
    assert count_tokens(result.text) == result.tokens <= budget
    assert result.text.count("</memory>") == bool(result.text)
    lines = [line for line in result.text.splitlines() if line.startswith("- ")]
    assert len(result.ids) <= len(lines) <= len(result.ids) + len(summaries)
