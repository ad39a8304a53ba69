"""Checking a team's overrides in full, so that a fault stops start-up and not, quietly, every later write."""

import difflib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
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
from qcdoc_mem.prompts import overrides
from qcdoc_mem.prompts.bundled import load_patterns
from qcdoc_mem.prompts.overrides import PROMPT_FILES, SourceFile, naming_file_in_errors
from qcdoc_mem.prompts.prompt_set import PromptSet, has_only_comments, is_same_as_bundled, read_prompt_file
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.terms import Analyzer

PromptSets = Mapping[str | None, PromptSet]
"""By agent. The one under None is for every other."""

_Build = Callable[[dict[str, Any]], object]
_FAULTS = (ValueError, TypeError, AttributeError, KeyError, IndexError, re.error, regex.error)


def load_prompt_sets(prompts_dir: Path | None, patterns_dir: Path | None) -> PromptSets:
    """Raises InvalidRequestError for the first fault, naming its file and line."""
    playbooks, problems = check_prompt_sets(prompts_dir, patterns_dir)
    if problems:
        raise InvalidRequestError(problems[0])
    return playbooks


def check_prompt_sets(prompts_dir: Path | None, patterns_dir: Path | None) -> tuple[PromptSets, list[str]]:
    """Return the playbooks, which are sound only if the list of faults is empty."""
    problems: list[str] = []
    found, playbooks = overrides.find_overrides(prompts_dir, patterns_dir, problems.append), {}
    for agent, files in found.items():
        # An ejected file that still holds only its comments must not cancel the team's policy for one agent.
        layered = found[None] | {name: source for name, source in files.items() if not has_only_comments(name, source)}
        own = {name: source for name, source in layered.items() if not is_same_as_bundled(name, source)}
        playbooks[agent] = playbook = PromptSet(own)
        for name, source in own.items():
            try:
                if name in PROMPT_FILES:
                    read_prompt_file(name, source)
                elif name in files or "categories.yaml" in files:
                    _check_patterns(name.partition("/")[0], source, playbook)
            except InvalidRequestError as error:
                problems.append(str(error))
    return playbooks, list(dict.fromkeys(problems))


def _check_patterns(kind: str, source: SourceFile, playbook: PromptSet) -> None:
    build = _builder(kind, playbook)
    with naming_file_in_errors(source.path):
        sections = yaml_text.mapping_entries(yaml_text.compose(source.text), "sections, as in the bundled en.yaml")
        if not sections:
            raise InvalidRequestError("line 1: the file is empty, so it would match nothing; delete it or fill it in")
        _check_shape(kind, sections)
        content = {key: yaml_text.to_python(node) for key, node, _ in sections}
        if (fault := _fault(build, content)) is None:
            return
        # The rules' patterns draw on their terms, so each term is first tried with harmless ones for the others.
        terms = content.get("terms", {})
        for key, node, _ in sections:
            for term, value, _ in yaml_text.mapping_entries(node, "") if key == "terms" else ():
                alone = dict.fromkeys(terms, "x")
                _blame(value, lambda part, t=term, a=alone: _fault(build, {"terms": a | {t: part}, "cue": f"${t}"}))
        for key, node, _ in sections:
            _blame(node, lambda part, key=key: _fault(build, {"terms": terms, key: part}))
        raise InvalidRequestError(f"line 1: {fault}")


def _builder(kind: str, playbook: PromptSet) -> _Build:
    if kind == "rules":
        from qcdoc_mem.rule_extractor.language import Language

        categories = playbook.categories
        return lambda content: Language("this file", content, categories)
    if kind == "search":
        words = {"words": {"calendar": load_patterns(kind)["en"]["calendar"]}}
        return lambda content: (Analyzer({"en": content}), PeriodParser({**words, "en": content}).patterns)
    build = {
        "signals": SignalDetector,
        "evidence": Lexicon,
        "duplicates": DuplicateRules,
        "projects": ProjectClassifier,
        "privacy": PrivacyPhrases,
    }[kind]
    return lambda content: build({"en": content})


def _check_shape(kind: str, sections: list[tuple[str, yaml.Node, int]]) -> None:
    """A misspelt section, or text where a list belongs, would compile and match nothing."""
    known = {key: value for language in load_patterns(kind).values() for key, value in language.items()}
    for key, node, line in sections:
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
            raise InvalidRequestError(
                f"line {line}: unknown section {key[:40]!r}; the nearest known one is {nearest!r}"
            )
        shapes = {type(known[key]), type(yaml_text.to_python(node))}
        either = kind == "rules" and shapes == {str, list} and key not in ("keep", "mentions", "forget", "ended")
        if len(shapes) > 1 and not either:
            shape = {"str": "text", "list": "a list", "dict": "`name: value` lines"}[type(known[key]).__name__]
            raise InvalidRequestError(f"line {line}: {key} must hold {shape}")


def _fault(build: _Build, content: dict[str, Any]) -> str | None:
    try:
        build(content)
    except _FAULTS as error:
        if isinstance(error, re.error):
            return f"bad pattern ({error.msg})"
        return str(error).partition("'this file': ")[2] or "this entry does not have the form of the bundled ones"
    return None


def _blame(node: yaml.Node, fault_of: Callable[..., str | None]) -> None:
    """If a node is at fault, raise for the smallest part of it that is so alone."""
    if (fault := fault_of(yaml_text.to_python(node))) is None:
        return
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _blame(item, lambda part: fault_of([part]))
    elif isinstance(node, yaml.MappingNode):
        for key, value, _ in yaml_text.mapping_entries(node, ""):
            _blame(value, lambda part, key=key: fault_of({key: part}))
    raise InvalidRequestError(f"line {yaml_text.line_of(node)}: {fault}")
