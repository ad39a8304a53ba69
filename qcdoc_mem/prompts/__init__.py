"""Each agent's prompts, categories and word lists: the bundled ones, under a team's overrides."""

from qcdoc_mem.prompts.prompt_set import PromptSet

__all__ = ["PromptSet"]
