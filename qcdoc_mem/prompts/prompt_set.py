"""`PromptSet`: the prompts, categories and compiled patterns that one agent uses."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar
from unicodedata import normalize

from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases
from qcdoc_mem.conversations.project_classifier import ProjectClassifier
from qcdoc_mem.conversations.signals import SignalDetector
from qcdoc_mem.gates.dedup import DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.index.guarantee import FactPatterns
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.prompts.bundled import load_patterns, prompts_folder
from qcdoc_mem.prompts.overrides import PATTERN_KINDS, PATTERNS_FOLDER, SourceFile
from qcdoc_mem.prompts.prompt_files import parse_hints, read_prompt_file
from qcdoc_mem.text.patterns import Patterns
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import one_line

if TYPE_CHECKING:  # These are imported on first use, since reading memory needs neither.
    from qcdoc_mem.conversations.privacy import PrivacyRules
    from qcdoc_mem.rule_extractor import RuleExtractor

_VERSION_CHARS = 12
_Compiled = TypeVar("_Compiled")
_HashableOverrides = tuple[tuple[str, SourceFile], ...]
"""The items of `PromptSet.overrides`, in a form that can be a cache's key."""


class PromptSet:
    """The prompts, categories and compiled patterns of one agent: a team's files, and the bundled ones for the rest.

    Nothing is read or compiled until it is used. An error in a team's file then raises InvalidRequestError.
    """

    def __init__(self, overrides: Mapping[str, SourceFile] | None = None) -> None:
        self.overrides = dict(overrides or {})
        """The team's files by name, such as `system.md` or `rules/en.yaml`."""

    @cached_property
    def system_prompt(self) -> str:
        """The model's instructions, followed by the team's categories and guidance."""
        instructions = self._read_prompt_file("system.md")
        if self.team_instructions:
            return f"{instructions}\n\n{self.team_instructions}\n"
        return f"{instructions}\n"

    @cached_property
    def team_instructions(self) -> str:
        """The team's categories and guidance, each after the line that introduces it. It may be empty."""
        category_lines = [f"- {name}: {description}" for name, description in self._team_categories.items()]
        paragraphs = []
        if category_lines:
            paragraphs.append("\n".join([self.hints["categories"], *category_lines]))
        if self.guidance:
            paragraphs.append("\n".join([self.hints["guidance"], self.guidance]))
        return "\n\n".join(paragraphs)

    @cached_property
    def guidance(self) -> str:
        """The text of the team's `guidance.md`, or an empty string if it has none."""
        if "guidance.md" not in self.overrides:
            return ""
        return str(self._read_prompt_file("guidance.md"))

    @cached_property
    def request_template(self) -> str:
        """The template of the part of the prompt that changes from call to call."""
        return str(self._read_prompt_file("request.md"))

    @cached_property
    def hints(self) -> Mapping[str, str]:
        """The line that each signal adds to the prompt, and the lines that introduce the team's instructions."""
        bundled_hints = parse_hints(_read_bundled_text("hints.yaml"))
        return bundled_hints | dict(self._read_prompt_file("hints.yaml"))

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """The built-in categories, followed by the team's."""
        return tuple(dict.fromkeys((*CATEGORIES, *self._team_categories)))

    def defines_category(self, name: str) -> bool:
        """Tell whether the team has a category of this name, which then has the team's meaning and not ours."""
        return name in self._team_categories

    @cached_property
    def version(self) -> str:
        """A hash of the wording of every prompt and pattern. It ignores how a file was saved, such as its encoding."""
        return _cached_version(tuple(self.overrides.items()))

    @cached_property
    def analyzer(self) -> Analyzer:
        """Turns text into search terms."""
        return self.compile_patterns("search", Analyzer)

    @cached_property
    def periods(self) -> PeriodParser:
        """Finds the period of time that a query names."""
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
    def fact_patterns(self) -> FactPatterns:
        """Finds the allergies and the passing states among stored facts."""
        return self.compile_patterns("rules", FactPatterns, FactPatterns.SECTIONS)

    @cached_property
    def signal_detector(self) -> SignalDetector:
        """Finds signals and bare acknowledgements in a batch."""
        return self.compile_patterns("signals", SignalDetector)

    @cached_property
    def project_classifier(self) -> ProjectClassifier:
        """Tells what is said about a code repository from what is said about the user."""
        return self.compile_patterns("projects", ProjectClassifier)

    @property
    def privacy_phrases(self) -> PrivacyPhrases:
        """Finds requests for privacy in one message."""
        return self.compile_patterns("privacy", PrivacyPhrases)

    @property
    def privacy_rules(self) -> "PrivacyRules":
        """Everything that is needed to apply requests for privacy to a conversation."""
        from qcdoc_mem.conversations.privacy import PrivacyRules

        return PrivacyRules(self.privacy_phrases, self.analyzer, self.signal_detector.has_private_phrase)

    @property
    def rule_extractor(self) -> "RuleExtractor":
        """The built-in extractor, with this agent's patterns and categories."""
        return self.compile_patterns("rules", _rule_extractor_builder(self.periods, self.lexicon, self.categories))

    def compile_patterns(
        self, kind: str, build: Callable[[Patterns], _Compiled], sections: tuple[str, ...] = ()
    ) -> _Compiled:
        """Call `build` with one kind of patterns, and return its result, which is cached for the whole process.

        Name `sections` if only those are needed. A team's file that lacks one of them then gets the bundled one.
        """
        team_files = tuple((name, source) for name, source in self.overrides.items() if name.startswith(f"{kind}/"))
        compiled: _Compiled = _compile_once(kind, build, team_files, sections)
        return compiled

    @cached_property
    def _team_categories(self) -> Mapping[str, str]:
        """The description of each category that the team has added, by name."""
        if "categories.yaml" not in self.overrides:
            return {}
        return dict(self._read_prompt_file("categories.yaml"))

    def _read_prompt_file(self, name: str) -> Any:
        source = self.overrides.get(name)
        if source is None:
            source = SourceFile(prompts_folder() / name, _read_bundled_text(name))
        return read_prompt_file(name, source)

    def _compute_version(self) -> str:
        pattern_names = {name for name in self.overrides if "/" in name}
        for path in prompts_folder().glob(f"{PATTERNS_FOLDER}/*/*.yaml"):
            pattern_names.add(f"{path.parent.name}/{path.name}")
        texts = [self.system_prompt, self.request_template, *self.hints.values()]
        for name in sorted(pattern_names):
            if name in self.overrides:
                texts.append(self.overrides[name].text)
            else:
                texts.append(_read_bundled_text(name))
        wording = normalize("NFC", "\0".join(map(one_line, texts)))
        return hashlib.sha256(wording.encode()).hexdigest()[:_VERSION_CHARS]


def is_same_as_bundled(name: str, source: SourceFile) -> bool:
    """Tell whether a team's file is a copy of the bundled one, as it is after `prompts eject`."""
    try:
        return source.text.strip() == _read_bundled_text(name).strip()
    except FileNotFoundError:
        return False


def _read_bundled_text(name: str) -> str:
    """Return the text of the bundled file with a name such as `system.md` or `rules/en.yaml`."""
    folder = prompts_folder()
    if name.startswith(PATTERN_KINDS):
        folder /= PATTERNS_FOLDER
    return (folder / name).read_text("utf-8")


@lru_cache(maxsize=64)
def _cached_version(overrides: _HashableOverrides) -> str:
    """Compute a version once for the process, since reading every file takes longer than an extraction by the rules."""
    return PromptSet(dict(overrides))._compute_version()


@cache
def _rule_extractor_builder(
    periods: PeriodParser, lexicon: Lexicon, categories: tuple[str, ...]
) -> Callable[[Patterns], "RuleExtractor"]:
    """Return the same function for the same arguments, because `_compile_once` has the function in its key."""
    from qcdoc_mem.rule_extractor import RuleExtractor

    return partial(RuleExtractor, periods=periods, lexicon=lexicon, categories=categories)


@lru_cache(maxsize=64)
def _compile_once(
    kind: str, build: Callable[[Patterns], Any], team_files: _HashableOverrides, sections: tuple[str, ...]
) -> Any:
    """Call `build` with the bundled patterns, after each of the team's files has replaced or added its language."""
    patterns = load_patterns(kind, sections)
    for name, source in team_files:
        root = yaml_text.compose(source.text)
        team_sections = yaml_text.to_python(root) if root else {}
        language = name.removeprefix(f"{kind}/").removesuffix(".yaml")
        if sections and language in patterns:
            # The sections that the team left out need the bundled terms, so they count as a separate language.
            patterns[f"bundled {language}"] = {
                key: value for key, value in patterns[language].items() if key == "terms" or key not in team_sections
            }
        patterns[language] = team_sections
    return build(patterns)
