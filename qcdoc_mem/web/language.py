"""Chooses the page's language from the browser's preferences, and translates phrases into it.

The code and the templates contain each phrase in English. `phrases.yaml` has its translations.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

_ENGLISH = "en"
_SIMPLIFIED_CHINESE = "zh-Hans"
_TRADITIONAL_CHINESE = "zh-Hant"
_TRANSLATED_LANGUAGES = (_SIMPLIFIED_CHINESE, _TRADITIONAL_CHINESE)
"""The languages of `phrases.yaml`, in the order of each phrase's translations."""
_TRADITIONAL_SUBTAGS = {"hant", "tw", "hk", "mo"}
_PREFERENCE = re.compile(r"\s*(?P<tag>[a-z0-9-]+)\s*(?:;\s*q\s*=\s*(?P<weight>[01](?:\.\d*)?))?\s*")
"""One entry of an Accept-Language header, such as `zh-hk` or `en;q=0.5`."""


@dataclass(frozen=True, slots=True)
class Translator:
    """Translates phrases into one language. Templates know it as `_`."""

    language_tag: str

    def __call__(self, phrase: str, /, **values: object) -> str:
        """Translate a phrase and fill in its `{placeholders}`. The result is plain text, which a template escapes."""
        text = phrase
        if self.language_tag in _TRANSLATED_LANGUAGES:
            translations = load_phrases().get(phrase)
            if translations:
                text = translations[_TRANSLATED_LANGUAGES.index(self.language_tag)]
        if not values:
            return text
        for name, value in values.items():
            if isinstance(value, int):
                values[name] = f"{value:,}"
        return text.format(**values)


@cache
def load_phrases() -> dict[str, list[str]]:
    """Return the translations of each English phrase."""
    phrases: dict[str, list[str]] = yaml.load(Path(__file__).with_name("phrases.yaml").read_bytes(), yaml.BaseLoader)
    return phrases


def choose_translator(accept_language: str) -> Translator:
    """Return a translator for the browser's most preferred language among those that we have, or else for English."""
    for tag in _parse_preferred_tags(accept_language):
        language, *subtags = tag.split("-")
        if language == "en":
            return Translator(_ENGLISH)
        if language == "zh":
            if "hans" not in subtags and _TRADITIONAL_SUBTAGS.intersection(subtags):
                return Translator(_TRADITIONAL_CHINESE)
            return Translator(_SIMPLIFIED_CHINESE)
    return Translator(_ENGLISH)


def _parse_preferred_tags(accept_language: str) -> list[str]:
    """Return the header's language tags in lower case, most preferred first. A weight of 0 means not acceptable."""
    preferences = []
    for entry in accept_language.lower().split(","):
        preference = _PREFERENCE.fullmatch(entry)
        if preference and _weight(preference) > 0:
            preferences.append(preference)
    preferences.sort(key=_weight, reverse=True)
    return [preference["tag"] for preference in preferences]


def _weight(preference: re.Match[str]) -> float:
    return float(preference["weight"] or 1)
