"""Every text field of a fact is covered, including one that is added later: these tests run for each of them."""

import json
from dataclasses import dataclass, fields, make_dataclass, replace
from datetime import UTC, datetime
from typing import Literal

import pytest

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.decisions import new_fact
from qcdoc_mem.gates.secrets import redaction
from qcdoc_mem.gates.secrets.redaction import redact_record, redact_result
from qcdoc_mem.history.undo import _is_same_fact
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.fact_texts import FACT_TEXT_FIELDS, fact_texts, find_text_fields, map_fact_texts
from qcdoc_mem.models.records import Fact, Identifier, YamlText
from tests.support.common import add, contents, files_containing, summary, user

NOW = datetime(2025, 1, 1, tzinfo=UTC)
FACT = Fact("fact_bees", "Keeps bees", "context", 1, NOW, NOW)
FIELD_TYPES = {field.name: field.type for field in fields(Fact)}
SECRET = "zq7Xv9canary"


def fact_with(field_name, text):
    if FIELD_TYPES[field_name] == YamlText:
        return replace(FACT, **{field_name: f"why: {text}\n"})
    if FIELD_TYPES[field_name] == tuple[str, ...]:
        return replace(FACT, **{field_name: (text,)})
    return replace(FACT, **{field_name: text})


def import_fact(memory, tmp_path, fact, *, as_deleted=False):
    """Import an export that has the fact, either as a current one or only in history."""
    if fact.disputed_quote:
        fact = replace(fact, disputed_at=NOW)
    row = codec_for(Fact).dump_python(fact, mode="json")
    user_data = {"user_id": "default", "facts": [row]}
    if as_deleted:
        change = {"id": fact.id, "action": "delete", "before": row, "after": None}
        commit = {"id": "commit_1", "at": row["created_at"], "actor": "sdk", "thread_id": None, "summaries": []}
        user_data = {"user_id": "default", "history": [{**commit, "facts": [change]}]}
    path = tmp_path / "export.json"
    path.write_text(json.dumps({"format": "qcdoc-mem", "version": 2, "users": [user_data]}))
    return memory.import_memory(path)


@pytest.mark.parametrize("annotation", [str, str | None, tuple[str, ...], YamlText])
def test_a_new_string_field_is_text_by_default(annotation):
    assert find_text_fields(make_dataclass("Record", [("new", annotation)])) == ("new",)


@pytest.mark.parametrize(
    "annotation", [Identifier, Identifier | None, tuple[Identifier, ...], datetime | None, int, Literal["a", "b"]]
)
def test_identifiers_and_other_values_are_not_text(annotation):
    assert find_text_fields(make_dataclass("Record", [("new", annotation)])) == ()


@dataclass
class Nested:
    text: str


@pytest.mark.parametrize("annotation", [dict[str, str], list[str], tuple[tuple[str, ...], ...], Nested | None, "str"])
def test_a_field_in_which_text_could_hide_is_refused(annotation):
    with pytest.raises(TypeError, match=r"Record\.new may contain text"):
        find_text_fields(make_dataclass("Record", [("new", annotation)]))


def test_mapping_changes_only_text_and_returns_the_same_fact_if_nothing_changes():
    fact = replace(FACT, quote="I keep bees", extra="why: honey\n")
    assert fact_texts(fact) == ["Keeps bees", "I keep bees", "why: honey\n"]
    assert map_fact_texts(fact, str.upper) == replace(fact, content="KEEPS BEES", quote="I KEEP BEES")
    changed = map_fact_texts(fact, str.upper, change_yaml=str.title, skip=("content",))
    assert fact_texts(changed, changed_from=fact) == ["I KEEP BEES", "Why: Honey\n"]
    assert map_fact_texts(fact, str.strip) is fact


@pytest.mark.both_stores
@pytest.mark.parametrize("field_name", [name for name in FACT_TEXT_FIELDS if name != "content"])
def test_erasure_reaches_each_text_field_of_another_fact(opened, root, tmp_path, field_name):
    memory = opened()
    import_fact(memory, tmp_path, fact_with(field_name, "Takes zqxcanary every morning"))
    assert files_containing(root, "zqxcanary"), f"the store does not save Fact.{field_name}"
    memory.delete_fact(memory.remember("Takes zqxcanary every morning")["id"], erase=True)
    assert files_containing(root, "zqxcanar") == []
    assert contents(memory) == ["Keeps bees"]


@pytest.mark.parametrize("field_name", [name for name in FACT_TEXT_FIELDS if FIELD_TYPES[name] != YamlText])
def test_import_redacts_each_text_field_in_history(opened, root, tmp_path, field_name):
    result = import_fact(opened(), tmp_path, fact_with(field_name, f"The wifi password is {SECRET}"), as_deleted=True)
    assert result["added"]["commits"] == 1
    assert files_containing(root, SECRET) == []


@pytest.mark.parametrize("field_name", [name for name in FACT_TEXT_FIELDS if name not in ("quote", "extra")])
def test_each_text_field_that_a_context_may_show_is_redacted(field_name):
    redacted = redact_record(fact_with(field_name, SECRET), lambda text: text.replace(SECRET, "[redacted]"))
    assert SECRET not in repr(redacted)


# A quote and front matter also have words about other things.
FIELDS_ABOUT_THE_FACT = [name for name in FACT_TEXT_FIELDS if name not in ("quote", "extra")]


def audited_queries(memory):
    return [entry["query"] for entry in memory.audit()["entries"] if entry["query"]]


@pytest.mark.both_stores
@pytest.mark.parametrize("field_name", FIELDS_ABOUT_THE_FACT)
def test_erasure_removes_a_query_for_a_word_of_the_fact(opened, root, tmp_path, field_name):
    memory = opened()
    import_fact(memory, tmp_path, fact_with(field_name, "Suggesting zqxinsulin"))
    memory.search("zqxinsulin")
    memory.search("holiday plans")
    assert "zqxinsulin" in audited_queries(memory)
    memory.delete_fact(FACT.id, erase=True)
    assert audited_queries(memory) == ["holiday plans"]
    assert files_containing(root, "zqxinsul") == []


@pytest.mark.both_stores
def test_the_other_words_of_an_erased_fact_take_no_unrelated_text_with_them(opened, tmp_path):
    memory = opened(keep_conversations_days=1)
    details = {
        "quote": "I keep bees after work",
        "avoid": "Suggesting goats or 2024 marmalade",
        "extra": "app: obsidian\n",
    }
    import_fact(memory, tmp_path, replace(FACT, **details))
    memory.remember("Owns goats")
    text = "The marmalade recipe is in Obsidian."
    memory.propose([user(text)], {"summaries": [summary(text, text)]})
    memory.note("diary", "Breakfast", text)
    summaries = memory.get()["summaries"]
    assert text in str(summaries)
    for query in ("goats", "obsidian app", "work address", "taxes 2024", "marmalade"):
        memory.search(query)

    memory.delete_fact(FACT.id, erase=True)
    assert sorted(audited_queries(memory)) == ["goats", "obsidian app", "taxes 2024", "work address"]
    assert [hit["content"] for hit in memory.search("recipe", kinds="turn")["results"]] == [text]
    assert [note["content"] for note in memory.notes()["notes"]] == [text]
    assert memory.get()["summaries"] == summaries


def propose_with(memory, monkeypatch, field_name, text):
    """Propose a fact, and put a text in one of its fields as if the `add` decision filled that field."""
    value = getattr(fact_with(field_name, text), field_name)
    monkeypatch.setattr(new_fact, "Fact", lambda **values: Fact(**{**values, field_name: value}))
    return memory.propose([user("I keep bees")], {"add": [add("Keeps bees", "I keep bees")]})


@pytest.mark.both_stores
@pytest.mark.parametrize("field_name", FIELDS_ABOUT_THE_FACT)
def test_erasing_a_rejected_item_leaves_no_query_for_a_word_of_the_fact(opened, monkeypatch, field_name):
    memory = opened(review_categories=["context"])
    propose_with(memory, monkeypatch, field_name, "Suggesting zqxinsulin")
    (item,) = memory.review()["items"]
    memory.search("zqxinsulin")
    assert audited_queries(memory) == ["zqxinsulin"]
    memory.reject(item["id"])
    memory.delete_fact(item["id"], erase=True)
    assert audited_queries(memory) == []


@pytest.mark.parametrize("field_name", FACT_TEXT_FIELDS)
def test_extraction_stores_no_secret_in_any_text_field(opened, root, monkeypatch, field_name):
    memory = opened()
    text = f"I keep bees and the wifi password is {SECRET}"
    if field_name in ("content", "quote", "avoid"):  # These have checks of their own, before the fact is built.
        addition = {**add("Keeps bees", "I keep bees", category="correction"), field_name: text}
        memory.propose([user(text)], {"add": [addition]})
    else:
        assert propose_with(memory, monkeypatch, field_name, text)["applied"]
    assert files_containing(root, SECRET.lower()) == []


@pytest.mark.parametrize("field_name", FACT_TEXT_FIELDS)
def test_approval_lets_no_secret_through_from_any_text_field(opened, monkeypatch, field_name):
    unguarded = opened(review_categories=["context"], guard=False)
    propose_with(unguarded, monkeypatch, field_name, f"The wifi password is {SECRET}")
    memory = opened()
    (item,) = memory.review()["items"]
    if field_name in ("quote", "avoid", "extra"):
        memory.approve(item["id"])
        assert contents(memory) == ["Keeps bees"]
    else:
        with pytest.raises(InvalidRequestError, match="secret"):
            memory.approve(item["id"])
    assert SECRET not in str(memory.get())


@pytest.mark.parametrize("field_name", [*FACT_TEXT_FIELDS, "role", "project", "said_at"])
def test_a_text_field_is_redacted_in_results_whatever_its_name(monkeypatch, field_name):
    monkeypatch.setattr(redaction, "FACT_TEXT_FIELDS", (*FACT_TEXT_FIELDS, "role", "project", "said_at"))
    assert redact_result({field_name: "text", "id": "fact_1"}, str.upper) == {field_name: "TEXT", "id": "fact_1"}


@pytest.mark.parametrize("field_name", FACT_TEXT_FIELDS)
def test_undo_notices_a_later_edit_of_any_text_field_but_the_quotes_and_avoid(field_name):
    assert _is_same_fact(FACT, fact_with(field_name, "Edited")) == (field_name in ("quote", "avoid", "disputed_quote"))
