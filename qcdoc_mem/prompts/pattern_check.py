"""Checks a team's pattern file, and finds the line of its first error.

The names and shapes of the sections are compared with those of the bundled files. The file is then compiled by the
class that will use it, since only that shows whether its regular expressions, terms and categories are valid. Those
classes know nothing of lines, so after a failure ever smaller parts of the file are compiled alone to find the line.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import regex
import yaml

from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases
from qcdoc_mem.conversations.project_classifier import ProjectClassifier
from qcdoc_mem.conversations.signals import SignalDetector
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.dedup import DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.prompts.bundled import load_patterns
from qcdoc_mem.prompts.overrides import SourceFile, naming_file_in_errors
from qcdoc_mem.prompts.prompt_set import PromptSet
from qcdoc_mem.text.patterns import Patterns
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.suggestions import find_nearest_name
from qcdoc_mem.text.terms import Analyzer

_Sections = Sequence[tuple[str, yaml.Node, int]]
"""The name, the node and the line of each section of a file."""
_Compiler = Callable[[dict[str, Any]], object]
"""Compiles the contents of one file, and raises one of `_COMPILE_ERRORS` if it cannot."""
_ErrorFinder = Callable[[Any], str | None]
"""Compiles a value in the place that it has in its file, and returns the error, or None if there is none."""

_COMPILE_ERRORS = (ValueError, TypeError, AttributeError, KeyError, IndexError, re.error, regex.error)
_SHAPE_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "`name: value` lines"}
_LIST_ONLY_RULE_SECTIONS = ("keep", "mentions", "forget", "ended")
_LANGUAGE_NAME = "this file"  # The rule extractor puts this name before the cause in its errors.


def check_pattern_file(kind: str, source: SourceFile, prompt_set: PromptSet) -> None:
    """Raise InvalidRequestError, naming the file and the line, if a team's pattern file has an error."""
    compiler = _compiler_for(kind, prompt_set)
    with naming_file_in_errors(source.path):
        sections = yaml_text.mapping_entries(yaml_text.compose(source.text), "sections, as in the bundled en.yaml")
        if not sections:
            raise InvalidRequestError("line 1: the file is empty, so it would match nothing; delete it or fill it in")
        _check_names_and_shapes(kind, sections)
        content = {name: yaml_text.to_python(node) for name, node, _ in sections}
        error = _find_error(compiler, content)
        if error is not None:
            _check_each_section(compiler, sections, content.get("terms", {}))
            # No section fails alone, so the error belongs to the file as a whole.
            raise InvalidRequestError(f"line 1: {error}")


def _compiler_for(kind: str, prompt_set: PromptSet) -> _Compiler:
    if kind == "rules":
        from qcdoc_mem.rule_extractor.language import Language

        return partial(Language, _LANGUAGE_NAME, categories=prompt_set.categories)
    if kind == "search":
        return partial(_compile_search_patterns, load_patterns(kind)["en"]["calendar"])
    classes: dict[str, Callable[[Patterns], object]] = {
        "signals": SignalDetector,
        "evidence": Lexicon,
        "duplicates": DuplicateRules,
        "projects": ProjectClassifier,
        "privacy": PrivacyPhrases,
    }
    return lambda content: classes[kind]({"en": content})


def _compile_search_patterns(bundled_calendar: Any, content: dict[str, Any]) -> object:
    """Compile a search file for both classes that read it. Its periods may use the bundled calendar's words."""
    Analyzer({"en": content})
    return PeriodParser({"words": {"calendar": bundled_calendar}, "en": content}).patterns


def _check_names_and_shapes(kind: str, sections: _Sections) -> None:
    """Refuse a misspelt section, or text where a list belongs. Either would compile, and then match nothing."""
    bundled_sections: dict[str, Any] = {}
    for language_sections in load_patterns(kind).values():
        bundled_sections.update(language_sections)
    for name, node, line in sections:
        if name not in bundled_sections:
            nearest = find_nearest_name(name, bundled_sections)
            raise InvalidRequestError(
                f"line {line}: unknown section {name[:40]!r}; the nearest known one is {nearest!r}"
            )
        expected_shape = type(bundled_sections[name])
        shape = type(yaml_text.to_python(node))
        # Most sections of a rules file take either one pattern or a list of them.
        takes_text_or_list = kind == "rules" and name not in _LIST_ONLY_RULE_SECTIONS
        if takes_text_or_list and {shape, expected_shape} == {str, list}:
            continue
        if shape is not expected_shape:
            raise InvalidRequestError(f"line {line}: {name} must contain {_SHAPE_NAMES[expected_shape]}")


def _find_error(compiler: _Compiler, content: dict[str, Any]) -> str | None:
    """Compile the contents of a file. Return what is wrong with them, or None if they compile."""
    try:
        compiler(content)
    except re.error as error:
        return f"bad pattern ({error.msg})"
    except _COMPILE_ERRORS as error:
        cause = str(error).partition(f"{_LANGUAGE_NAME!r}: ")[2]
        return cause or "this entry does not have the form of the bundled ones"
    return None


def _check_each_section(compiler: _Compiler, sections: _Sections, terms: dict[str, Any]) -> None:
    """Compile each term and then each section alone, and raise InvalidRequestError for the first that fails.

    The terms come first, because a bad one makes every pattern that uses it fail too.
    """

    def find_error_in_term(term: str, value: Any) -> str | None:
        # The other terms get a harmless value, and the `cue` section makes the compiler use this one.
        harmless_terms = dict.fromkeys(terms, "x")
        return _find_error(compiler, {"terms": harmless_terms | {term: value}, "cue": f"${term}"})

    def find_error_in_section(name: str, value: Any) -> str | None:
        return _find_error(compiler, {"terms": terms, name: value})

    for name, node, _ in sections:
        if name == "terms":
            for term, term_node, _ in yaml_text.mapping_entries(node, ""):
                _check_node(term_node, partial(find_error_in_term, term))
    for name, node, _ in sections:
        _check_node(node, partial(find_error_in_section, name))


def _check_node(node: yaml.Node, find_error: _ErrorFinder) -> None:
    """If a node does not compile, raise InvalidRequestError with the line of its smallest part that fails alone."""

    def find_error_in_item(item: Any) -> str | None:
        return find_error([item])

    def find_error_in_entry(key: str, value: Any) -> str | None:
        return find_error({key: value})

    error = find_error(yaml_text.to_python(node))
    if error is None:
        return
    if isinstance(node, yaml.SequenceNode):
        for item_node in node.value:
            _check_node(item_node, find_error_in_item)
    elif isinstance(node, yaml.MappingNode):
        for key, value_node, _ in yaml_text.mapping_entries(node, ""):
            _check_node(value_node, partial(find_error_in_entry, key))
    raise InvalidRequestError(f"line {yaml_text.line_of(node)}: {error}")
