"""Builds the settings to evaluate: one variant for each combination of a prompt folder and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qcdoc_mem.prompts.loading import load_prompt_sets
from qcdoc_mem.providers.naming import override_model
from qcdoc_mem.settings import BackendSettings


@dataclass(frozen=True, slots=True)
class Variant:
    """One set of settings to evaluate, and the name of its column in the report."""

    name: str
    settings: BackendSettings


def build_variants(settings: BackendSettings, prompt_folders: Sequence[str], models: Sequence[str]) -> list[Variant]:
    """Return a variant for each prompt folder with each model. If either list is empty, `settings` supplies that part.

    The folder `bundled` means the bundled prompts and patterns, and the model `rules` means the built-in rules.
    """
    variants = []
    for folder in prompt_folders or [""]:
        for model in models or [""]:
            variant_settings = _override_settings(settings, folder, model)
            # Loading the prompts here reports a mistake in them before any variant has spent tokens.
            load_prompt_sets(variant_settings.prompts_dir, variant_settings.patterns_dir)
            name = ", ".join(part for part in (folder, model) if part)
            variants.append(Variant(name or "configured", variant_settings))
    return variants


def _override_settings(settings: BackendSettings, folder: str, model: str) -> BackendSettings:
    changes: dict[str, Any] = {}
    if folder == "bundled":
        changes["prompts_dir"] = None
        changes["patterns_dir"] = None
    elif folder:
        changes["prompts_dir"] = Path(folder).expanduser().absolute()

    if model == "rules":
        changes["extractor"] = "rules"
    elif model:
        changes["extractor"] = "model"
        changes["model"] = override_model(settings.model, model)
    return settings.model_copy(update=changes)
