"""The prompts, categories and word lists of each agent: the bundled ones, and a team's files that override them."""

from qcdoc_mem.prompts.prompt_set import PromptSet

__all__ = ["PromptSet"]
