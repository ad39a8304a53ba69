"""Builds each agent's `PromptSet` from a team's folders.

Every file is checked in full here, so that an error stops start-up. Otherwise every later write would fail unnoticed.
"""

from collections.abc import Mapping
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.prompts.overrides import PROMPT_FILES, SourceFile, find_overrides
from qcdoc_mem.prompts.pattern_check import check_pattern_file
from qcdoc_mem.prompts.prompt_files import has_only_comments, read_prompt_file
from qcdoc_mem.prompts.prompt_set import PromptSet, is_same_as_bundled

PromptSets = Mapping[str | None, PromptSet]
"""The prompt set of each agent that has files of its own. Every other agent uses the one under None."""


def load_prompt_sets(prompts_dir: Path | None, patterns_dir: Path | None) -> PromptSets:
    """Return the prompt sets. Raises InvalidRequestError for the first problem, naming its file and line."""
    prompt_sets, problems = check_prompt_sets(prompts_dir, patterns_dir)
    if problems:
        raise InvalidRequestError(problems[0])
    return prompt_sets


def check_prompt_sets(prompts_dir: Path | None, patterns_dir: Path | None) -> tuple[PromptSets, list[str]]:
    """Return the prompt sets and every problem in the team's files. The sets are usable only if there is none."""
    problems: list[str] = []
    files_by_agent = find_overrides(prompts_dir, patterns_dir, problems.append)
    prompt_sets = {}
    for agent, agent_files in files_by_agent.items():
        prompt_set = PromptSet(_combine_files(files_by_agent[None], agent_files))
        prompt_sets[agent] = prompt_set
        problems += _find_problems(prompt_set, agent_files)
    return prompt_sets, list(dict.fromkeys(problems))


def _combine_files(
    shared_files: Mapping[str, SourceFile], agent_files: Mapping[str, SourceFile]
) -> dict[str, SourceFile]:
    """Return the files that apply to an agent and differ from the bundled ones. Its own win over the shared ones."""
    files = dict(shared_files)
    for name, source in agent_files.items():
        # An ejected file that still has only its comments must not cancel the team's policy for one agent.
        if not has_only_comments(name, source):
            files[name] = source
    return {name: source for name, source in files.items() if not is_same_as_bundled(name, source)}


def _find_problems(prompt_set: PromptSet, agent_files: Mapping[str, SourceFile]) -> list[str]:
    """Return the first problem in each file of a prompt set.

    A shared pattern file is checked again for an agent only if the agent has its own categories, which rules may name.
    """
    problems = []
    for name, source in prompt_set.overrides.items():
        try:
            if name in PROMPT_FILES:
                read_prompt_file(name, source)
            elif name in agent_files or "categories.yaml" in agent_files:
                kind = name.partition("/")[0]
                check_pattern_file(kind, source, prompt_set)
        except InvalidRequestError as error:
            problems.append(str(error))
    return problems
