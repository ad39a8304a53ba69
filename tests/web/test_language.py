"""The web page's languages."""

import re

import pytest

from qcdoc_mem.history.undo import CONFLICT_EXPLANATIONS
from qcdoc_mem.models.reasons import EXPLANATIONS
from qcdoc_mem.web import labels
from qcdoc_mem.web.language import choose_translator, load_phrases
from tests.support.common import PROJECT

TRANSLATE_CALL = re.compile(r"""\b(?:_|translate)\(\s*(["'])(?P<phrase>.+?)\1""")
PLACEHOLDER = re.compile(r"\{\w+\}")


@pytest.mark.parametrize(
    ("header", "tag"),
    [
        ("", "en"),
        ("zh", "zh-Hans"),
        ("zh-HK,en;q=0.5", "zh-Hant"),
        ("zh-Hans-HK", "zh-Hans"),
        ("fr, en;q=0.2, ZH-Hant;q=0.7", "zh-Hant"),
        ("en-GB,zh;q=0.9", "en"),
        ("zh;q=0, ;;q=x", "en"),
    ],
)
def test_the_language_follows_the_browser(header, tag):
    assert choose_translator(header).language_tag == tag


def test_every_phrase_is_translated_and_every_translation_is_used():
    used_phrases = {*EXPLANATIONS.values(), *CONFLICT_EXPLANATIONS.values()}
    for path in (PROJECT / "qcdoc_mem/web").rglob("*"):
        if path.suffix in (".html", ".py"):
            used_phrases.update(call["phrase"] for call in TRANSLATE_CALL.finditer(path.read_text("utf-8")))
    for name, table in vars(labels).items():
        if name.isupper() and isinstance(table, dict):
            used_phrases.update(table.values())
    assert used_phrases == load_phrases().keys()


def test_every_phrase_has_two_translations_with_the_same_placeholders():
    for phrase, (simplified, traditional) in load_phrases().items():
        placeholders = set(PLACEHOLDER.findall(phrase))
        assert set(PLACEHOLDER.findall(simplified)) == placeholders
        assert set(PLACEHOLDER.findall(traditional)) == placeholders
