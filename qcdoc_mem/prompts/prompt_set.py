"""The prompts, categories and word lists in force for one agent: the team's files over the bundled ones."""

import hashlib
import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeVar
from unicodedata import normalize

import yaml

from qcdoc_mem.conversations.project_classifier import ProjectClassifier
from qcdoc_mem.conversations.signals import SIGNAL_NAMES, SignalDetector
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.dedup import DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.index.guarantee import AllergyPatterns
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.prompts import template
from qcdoc_mem.prompts.bundled import load_patterns, prompts_folder
from qcdoc_mem.prompts.overrides import PATTERN_KINDS, PATTERNS_FOLDER, PROMPT_FILES, SourceFile, naming_file_in_errors
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import one_line

_COMMENT = re.compile(r"(?s)<!--.*?-->")
_UNCLOSED = re.compile(r"(?s)<!--(?:(?!-->).)*?(?:<!--|\Z)")
_NUMBER_SIGN = re.compile(r" +#[^\s#].*")
_CATEGORY_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_HINTS = (*SIGNAL_NAMES, "repository", "categories", "guidance")
_T = TypeVar("_T")
Patterns = Mapping[str, Mapping[str, Any]]


class PromptSet:
    """Nothing is read or compiled before it is used. A fault in a team's file raises InvalidRequestError."""

    def __init__(self, own: Mapping[str, SourceFile] | None = None) -> None:
        self.overrides = dict(own or {})

    @cached_property
    def system_prompt(self) -> str:
        """The extractor's instructions, with the team's categories and guidance after them."""
        return "\n\n".join(filter(None, (self._read("system.md"), self.team_instructions))) + "\n"

    @cached_property
    def team_instructions(self) -> str:
        """What the team has added to the instructions, or an empty string."""
        categories = "\n".join(f"- {name}: {meaning}" for name, meaning in self._own_categories.items())
        parts = {"categories": categories, "guidance": self.guidance}
        return "\n\n".join(f"{self.hints[name]}\n{text}" for name, text in parts.items() if text)

    @cached_property
    def guidance(self) -> str:
        """The team's plain instructions."""
        return str(self._read("guidance.md")) if "guidance.md" in self.overrides else ""

    @cached_property
    def request_template(self) -> str:
        """The template of the variable part."""
        return str(self._read("request.md"))

    @cached_property
    def hints(self) -> Mapping[str, str]:
        """The line for each signal, and those that introduce the team's rules."""
        return _hints(_bundled("hints.yaml")) | dict(self._read("hints.yaml"))

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """The built-in categories, then the team's."""
        return tuple(dict.fromkeys((*CATEGORIES, *self._own_categories)))

    @cached_property
    def version(self) -> str:
        """Changes with the wording of any prompt or pattern, and not with how a file was saved."""
        return _version(tuple(self.overrides.items()))

    def _hash_of_all_texts(self) -> str:
        bundled = (
            path.relative_to(path.parents[1]).as_posix()
            for path in prompts_folder().glob(f"{PATTERNS_FOLDER}/*/*.yaml")
        )
        patterns = sorted({*bundled, *(name for name in self.overrides if "/" in name)})
        texts = [self.system_prompt, self.request_template, *self.hints.values(), *map(self._text, patterns)]
        return hashlib.sha256(normalize("NFC", "\0".join(map(one_line, texts))).encode()).hexdigest()[:12]

    @cached_property
    def analyzer(self) -> Analyzer:
        """What turns text into search terms."""
        return self.compile_patterns("search", Analyzer)

    @cached_property
    def periods(self) -> PeriodParser:
        """What finds the time that a query names."""
        return self.compile_patterns("search", PeriodParser)

    @cached_property
    def duplicate_rules(self) -> DuplicateRules:
        """The word lists of the duplicate gate."""
        return self.compile_patterns("duplicates", DuplicateRules)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The word lists of the evidence gate."""
        return self.compile_patterns("evidence", Lexicon)

    @cached_property
    def allergies(self) -> AllergyPatterns:
        """What finds allergies among stored facts."""
        return self.compile_patterns("rules", AllergyPatterns, AllergyPatterns.SECTIONS)

    @cached_property
    def signal_detector(self) -> SignalDetector:
        """The signal and acknowledgement patterns."""
        return self.compile_patterns("signals", SignalDetector)

    @cached_property
    def project_classifier(self) -> ProjectClassifier:
        """What tells talk about a repository from talk about the user."""
        return self.compile_patterns("projects", ProjectClassifier)

    def compile_patterns(self, kind: str, build: Callable[[Patterns], _T], sections: tuple[str, ...] = ()) -> _T:
        """Return one kind of patterns, built once for the whole process.

        Name `sections` if only those are needed. A team's file that lacks one of them then gets the bundled one.
        """
        own = tuple((name, source) for name, source in self.overrides.items() if name.startswith(f"{kind}/"))
        built: _T = _compiled(kind, build, own, sections)
        return built

    @cached_property
    def _own_categories(self) -> Mapping[str, str]:
        return dict(self._read("categories.yaml")) if "categories.yaml" in self.overrides else {}

    def _read(self, name: str) -> Any:
        return read_prompt_file(name, self.overrides.get(name) or SourceFile(prompts_folder() / name, _bundled(name)))

    def _text(self, name: str) -> str:
        return self.overrides[name].text if name in self.overrides else _bundled(name)


def is_same_as_bundled(name: str, source: SourceFile) -> bool:
    """Tell whether a team's file only repeats ours, as after `prompts eject`."""
    try:
        return source.text.strip() == _bundled(name).strip()
    except FileNotFoundError:
        return False


def has_only_comments(name: str, source: SourceFile) -> bool:
    """Tell whether a file of guidance or categories holds only comments."""
    try:
        return name in ("guidance.md", "categories.yaml") and not read_prompt_file(name, source)
    except InvalidRequestError:
        return False


def read_prompt_file(name: str, source: SourceFile) -> Any:
    """Return what one of `PROMPT_FILES` says. Raises InvalidRequestError, naming the file and line."""
    readers = dict(zip(PROMPT_FILES, (_system, _request, _hints, _guidance, _categories), strict=True))
    with naming_file_in_errors(source.path):
        return readers[name](source.text)


def _bundled(name: str) -> str:
    folder = prompts_folder() / PATTERNS_FOLDER if name.startswith(PATTERN_KINDS) else prompts_folder()
    return (folder / name).read_text("utf-8")


@lru_cache(maxsize=64)
def _version(own: tuple[tuple[str, SourceFile], ...]) -> str:
    """Reading every bundled file takes longer than an extraction by the rules, so it is done once for the process."""
    return PromptSet(dict(own))._hash_of_all_texts()


@lru_cache(maxsize=64)
def _compiled(
    kind: str, build: Callable[[Patterns], Any], own: tuple[tuple[str, SourceFile], ...], sections: tuple[str, ...]
) -> Any:
    patterns = load_patterns(kind, sections)
    for name, source in own:
        root = yaml_text.compose(source.text)
        content = yaml_text.to_python(root) if root else {}
        language = name.removeprefix(f"{kind}/").removesuffix(".yaml")
        if sections and language in patterns:
            # These are kept apart from the team's sections, because they need the bundled terms.
            lacking = {key: value for key, value in patterns[language].items() if key == "terms" or key not in content}
            patterns[f"bundled {language}"] = lacking
        patterns[language] = content
    return build(patterns)


def _checked(text: str, required: tuple[str, ...], optional: tuple[str, ...]) -> str:
    template.check_placeholders(_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text), required, optional)
    return _guidance(text)


def _system(text: str) -> str:
    if not (instructions := template.fill_template(_checked(text, (), ()), {})):
        raise InvalidRequestError("line 1: the file is empty; delete it to use the bundled instructions")
    return instructions


def _request(text: str) -> str:
    return _checked(text, ("conversation", "facts", "summaries"), ("hints",))


def _guidance(text: str) -> str:
    if unclosed := _UNCLOSED.search(text):
        raise InvalidRequestError(f"line {text.count(chr(10), 0, unclosed.start()) + 1}: this <!-- has no -->")
    return _COMMENT.sub("", text).strip()


def _hints(text: str) -> dict[str, str]:
    hints = {}
    for name, value, line in yaml_text.mapping_entries(
        yaml_text.compose(text), "lines such as `goal: The user may...`"
    ):
        if name.lower() not in _HINTS:
            raise InvalidRequestError(f"line {line}: there is no hint {name[:40]!r}; there are {', '.join(_HINTS)}")
        hints[name.lower()] = _sentence(value, line)
    return hints


def _categories(text: str) -> dict[str, str]:
    categories = {}
    for name, value, line in yaml_text.mapping_entries(
        yaml_text.compose(text), "lines such as `travel: Seats and airlines`"
    ):
        if not _CATEGORY_NAME.fullmatch(name):
            raise InvalidRequestError(
                f"line {line}: a category's name is one word of at most 40 letters, digits, - or _"
            )
        if not (meaning := one_line(_sentence(value, line))):
            raise InvalidRequestError(f"line {line}: say after the colon what belongs in {name}")
        categories[name.lower()] = meaning
    return categories


def _sentence(value: yaml.Node, line: int) -> str:
    if not isinstance(value, yaml.ScalarNode):
        raise InvalidRequestError(f"line {line}: expected text after the colon")
    # YAML takes the rest of "tickets such as #123" for a comment.
    rest = value.style is None and _NUMBER_SIGN.match(value.end_mark.buffer or "", value.end_mark.pointer)
    return yaml_text.strip_curly_quotes(value.value + (rest[0].rstrip("\0") if rest else ""))
