"""The settings, and their precedence: arguments, then the environment, then the config file, then defaults."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from qcdoc_mem.config import environment
from qcdoc_mem.config.config_file import read_config_file
from qcdoc_mem.config.environment import VARIABLES
from qcdoc_mem.config.validators import ABSOLUTE_PATH, BLANK_TO_NONE, LOWERCASE, SPLIT_WORDS, Days, Words
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.models.notes import project_key
from qcdoc_mem.models.records import MAX_AGE_DAYS, NOTE_TYPES
from qcdoc_mem.text.suggestions import find_nearest_name

__all__ = ["BackendSettings", "Defaults", "MemorySettings", "configure_defaults"]

_StructuredOutput = Literal["auto", "json_schema", "json_mode", "function_calling", "none"]


class _Settings(BaseModel):
    model_config = ConfigDict(
        defer_build=True, frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )


class ModelSettings(_Settings):
    """The chat model that extracts facts from conversations."""

    provider: Annotated[str | None, LOWERCASE] = None
    """LangChain's name for the provider. By default it follows from `model`, or is `openai` with a `base_url`."""
    model: str | None = None
    """The model's name, optionally as `provider:name`."""
    base_url: str | None = None
    """The address of the server, if it is not the provider's own."""
    temperature: float | None = Field(default=None, ge=0)
    """The sampling temperature. None leaves it to the provider."""
    timeout_seconds: float = Field(default=120, gt=0)
    """How long one call may take."""
    max_tokens: int | None = Field(default=None, gt=0)
    """The length of the longest reply."""
    structured_output: Annotated[_StructuredOutput, LOWERCASE] = "auto"
    """How the model is asked for JSON. `auto` tries the ways that the provider has, in order."""
    api_key: SecretStr | None = None
    """The provider's key. It is accepted from code, but not from the config file."""


class KeyInFile(ModelSettings):
    """A model whose key was written in the config file. The key is dropped, and the model refuses to run."""


class OtherProvider(ModelSettings):
    """A model of another provider than the configured one. It must not be sent the configured model's key."""


class EmbeddingSettings(_Settings):
    """The embedding model, which adds search by meaning."""

    provider: Annotated[str | None, LOWERCASE] = None
    """The provider's name, such as `fastembed` or `openai`."""
    model: str | None = None
    """The model's name."""
    base_url: str | None = None
    """The address of the server, if it is not the provider's own."""


class BackendSettings(_Settings):
    """The settings of the built-in manager: `memory.backend_config`, and the keywords of `open_memory`.

    Args:
        **data: Any of the settings below, by name. Each one has a default.

    Raises:
        pydantic.ValidationError: A setting is unknown, or its value is not allowed.
    """

    storage_path: Annotated[Path, ABSOLUTE_PATH] = Field(default=Path("~/.qcdoc-mem"), validate_default=True)
    """The data directory. The first write creates it."""
    database_url: Annotated[SecretStr | None, BLANK_TO_NONE] = None
    """A PostgreSQL database to use instead of files."""
    database_pool_size: int = Field(default=10, ge=1, le=200)
    """The size of each process's pool of database connections."""
    model: Any = None
    """The model that extracts: `ModelSettings` (or a mapping or a name), a LangChain chat model, or None."""
    extractor: Annotated[Literal["auto", "model", "rules", "none"], LOWERCASE] = "auto"
    """What reads conversations. `auto` is the model if one is named, and otherwise the rules. `none` queues nothing."""
    embeddings: Any = None
    """The model for search by meaning: `EmbeddingSettings` (or a mapping), a LangChain `Embeddings`, or None."""
    keep_conversations_days: Days = Field(default=0, ge=0, le=MAX_AGE_DAYS)
    """How long turns are kept for search. With 0 they are dropped once they have been extracted."""
    debounce_seconds: float = Field(default=30, ge=0)
    """How long a thread must be quiet before it is extracted. A busy one waits at most ten times as long."""
    max_batch_tokens: int = Field(default=6_000, ge=500, le=100_000)
    """How much conversation goes into one model call, estimated at four bytes a token."""
    max_concurrent_extractions: int = Field(default=4, ge=1, le=64)
    """How many users one process extracts for at once."""
    background_extraction: bool = True
    """Whether this process extracts work when it falls due. If not, that is left to workers and to `flush`."""
    fact_confidence_threshold: float = Field(default=0.7, ge=0, le=1)
    """The lowest confidence at which an extracted fact is stored."""
    max_facts: int = Field(default=100_000, ge=10, le=100_000)
    """How many facts are kept for each user and agent."""
    max_injection_tokens: int = Field(default=2_000, ge=0)
    """The context's token budget when a call gives none."""
    guaranteed_token_budget: int = Field(default=500, ge=0)
    """The part of that budget which is reserved for the `guaranteed_categories`."""
    guaranteed_categories: Words = ("correction", "constraint")
    """The categories of facts that come first in a context."""
    review_categories: Words = ()
    """The categories in which what a model writes waits for a person's approval. `*` means all of them."""
    note_types: Words = NOTE_TYPES
    """The types that a note may have. `handoff` and `note` always exist."""
    note_retention_days: dict[str, Annotated[Days, Field(ge=0)]] = Field(default_factory=dict)
    """The age at which `prune` deletes notes, by project. `*` stands for every other project."""
    remember_events: bool = True
    """Whether what the user did or plans is extracted, with its date."""
    remember_answers: bool = True
    """Whether specifics that the assistant gave, such as a recommendation, are extracted."""
    staleness_review_enabled: bool = True
    """Whether the model is asked to review old facts."""
    staleness_age_days: int = Field(default=90, ge=1, le=3_650)
    """The age at which a fact is due for that review."""
    staleness_min_candidates: int = Field(default=3, ge=1)
    """How many facts must be due before the model is asked."""
    consolidation_enabled: bool = True
    """Whether the model may merge related facts."""
    consolidation_min_facts: int = Field(default=8, ge=2)
    """How many facts a category needs before the model is asked to merge them."""
    default_user_id: str = Field(default="default", min_length=1)
    """The user of a call that names none."""
    strict_user_scope: bool = False
    """Whether a call that names no user is an error."""
    read_only: bool = False
    """Whether every write is refused."""
    guard: bool = True
    """Whether the secret scanner is on."""
    guard_kinds: Annotated[tuple[Annotated[Literal["phone", "email"], LOWERCASE], ...], SPLIT_WORDS] = ()
    """Further kinds of text that the secret scanner treats as secrets."""
    daily_token_limit: int | None = Field(default=None, ge=0)
    """The most model tokens that all processes on one store may spend in a day (UTC)."""
    prompts_dir: Annotated[Path | None, ABSOLUTE_PATH] = None
    """A folder of the team's own prompt files."""
    patterns_dir: Annotated[Path | None, ABSOLUTE_PATH] = None
    """A folder of the team's own pattern files."""
    storage_class: str | None = None
    """The import path of a store to use instead of the built-in ones."""
    retrieval_adapter: str | None = None
    """The import path of a ranker to use instead of the built-in one. An empty string switches the index off."""

    @field_validator("note_retention_days")
    @classmethod
    def _refuse_repeated_projects(cls, value: dict[str, float]) -> dict[str, float]:
        days_by_project: dict[str, float] = {}
        for name, days in value.items():
            if days_by_project.setdefault(project_key(name), days) != days:
                raise ValueError(f"the project {name!r} is given twice; letter case does not tell projects apart")
        return value

    @field_validator("model", mode="before")
    @classmethod
    def _read_model(cls, value: object) -> object:
        if isinstance(value, str):
            value = {"model": value} if value.strip() else None
        if isinstance(value, Mapping):
            model = validate_settings(ModelSettings, value, "model")
            return model if model.model or model.provider or model.base_url else None
        if value is None or isinstance(value, ModelSettings) or hasattr(value, "invoke"):
            return value
        raise ValueError("must be a mapping of settings, a model's name or a LangChain chat model")

    @field_validator("embeddings", mode="before")
    @classmethod
    def _read_embeddings(cls, value: object) -> object:
        if isinstance(value, Mapping):
            if "api_key" in value:
                raise ValueError("takes no api_key; set QCDOC_MEM_EMBEDDINGS_API_KEY instead")
            return validate_settings(EmbeddingSettings, value, "embeddings")
        if value is None or isinstance(value, EmbeddingSettings) or hasattr(value, "embed_documents"):
            return value
        raise ValueError("must be a mapping such as {provider: fastembed}, or a LangChain Embeddings")


class ServerSettings(_Settings):
    """The settings of the MCP server: the config file's `server` section."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8130, ge=0, le=65_535)
    """The port to listen on."""
    default_user_id: str | None = Field(default=None, min_length=1)
    """The user of a call that names none, unless `backend_config` has its own `default_user_id`."""
    auth: bool | None = None
    """Whether requests need a bearer token. None leaves the choice to the server."""
    allowed_hosts: Words = ()
    """Further host names under which the server may be reached."""
    requests_per_minute: int = Field(default=12_000, ge=1)
    """The rate limit for requests."""


class MemorySettings(_Settings):
    """Which manager to build, and with what: the config file's `memory` section.

    Args:
        **data: Any of the settings below, by name. Each one has a default.

    Raises:
        pydantic.ValidationError: A setting is unknown, or its value is not allowed.
    """

    mode: Annotated[Literal["middleware", "tool"], LOWERCASE] = "middleware"
    """How an agent gets its memory. With `tool`, it is given the summaries, and tools for the rest."""
    manager_class: str | None = None
    """The import path of a manager to use instead of the built-in one."""
    backend_config: dict[str, Any] = Field(default_factory=dict)
    """What the manager's `from_config` receives. For the built-in manager, these are the `BackendSettings`."""


@dataclass(frozen=True, slots=True)
class Defaults:
    """The configuration as it was read, for a `MemoryService` and the manager behind it.

    Args:
        memory: Which manager to build, and its settings.
        server: The settings of the MCP server.
        config_file: The file that was read, if there was one.
    """

    memory: MemorySettings = field(default_factory=MemorySettings)
    server: ServerSettings = field(default_factory=ServerSettings)
    config_file: Path | None = None


_configured: Defaults | None = None


def configure_defaults(config: str | os.PathLike[str] | None = None, **backend_settings: Any) -> Defaults:
    """Read the config file and the environment, and make the result what `get_memory_manager` builds from.

    Args:
        config: The config file. By default it is looked for in the usual places.
        **backend_settings: Settings that win over the file and the environment. A value of None is ignored.

    Returns:
        The merged configuration.

    Raises:
        QcdocMemError: With the kind `invalid_request`, if the file cannot be read, if a setting in it is unknown or
            has a wrong value, or if an environment variable is misspelt.
    """
    global _configured
    _configured = read_defaults(config, backend_settings)
    return _configured


def current_defaults() -> Defaults:
    """Return what `configure_defaults` last read. If it was never called, read the configuration now."""
    return _configured or read_defaults(None, {})


def choose_extractor(settings: BackendSettings, *, host_has_model: bool = False) -> str:
    """Return which extractor runs: `model`, `rules` or `none`."""
    if settings.extractor != "auto":
        return settings.extractor
    return "model" if settings.model is not None or host_has_model else "rules"


def refuse_if_read_only(settings: BackendSettings) -> None:
    """Raise InvalidRequestError if the settings forbid writing."""
    if settings.read_only:
        raise InvalidRequestError("this memory is read-only (the read_only setting, or QCDOC_MEM_READONLY)")


def read_defaults(
    config: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    *,
    trust_current_folder: bool = True,
    for_command: bool = False,
) -> Defaults:
    """Merge the config file, the environment and `overrides`, in which None means that a value was not given.

    The keywords limit what a config file in the current folder may do, as `read_config_file` describes.
    """
    environment.refuse_misspelt_variables(VARIABLES)
    path, document = read_config_file(config, trust_current_folder=trust_current_folder, for_command=for_command)
    try:
        _refuse_unknown_names(document, ("server", "memory"), "")
        server = _validate_section(ServerSettings, document, "server")
        memory = _validate_section(MemorySettings, document, "memory")
        backend = dict(memory.backend_config)
        if memory.manager_class is None:
            validate_settings(BackendSettings, backend, "memory.backend_config")
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{path}: {error}") from None

    if backend.get("default_user_id") is None:
        # The key is present only if someone chose a default user, which the middleware needs to know.
        backend.pop("default_user_id", None)
        if server.default_user_id:
            backend["default_user_id"] = server.default_user_id
    _apply_model_variables(backend, is_built_in_manager=memory.manager_class is None)
    environment.apply_storage_variables(backend, overrides)
    backend |= {name: value for name, value in overrides.items() if value is not None}

    memory_values = dict(memory)
    for name in ("mode", "manager_class"):
        if name in overrides and name in backend:
            memory_values[name] = backend.pop(name)
    memory_values["backend_config"] = backend
    return Defaults(validate_settings(MemorySettings, memory_values), server, path)


def _apply_model_variables(backend: dict[str, Any], *, is_built_in_manager: bool) -> None:
    from_environment = environment.read_model_variables()
    if not is_built_in_manager and not from_environment:
        return  # Another manager gets its own `model` setting as it was written.
    from_file = backend.get("model") or {}
    model = dict(from_file) if isinstance(from_file, Mapping) else {"model": from_file}
    model |= from_environment
    if is_built_in_manager and model.pop("api_key", None):
        backend["model"] = validate_settings(KeyInFile, model, "model")
    elif model:
        backend["model"] = model


_SettingsT = TypeVar("_SettingsT", bound=_Settings)


def validate_settings(settings_class: type[_SettingsT], values: Mapping[str, Any], section: str = "") -> _SettingsT:
    """Build settings from `values`, in which None means the default.

    Raises InvalidRequestError. It names the wrong setting and its `section`, but not its value, which may be a secret.
    """
    _refuse_unknown_names(values, settings_class.model_fields, section)
    try:
        return settings_class(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        first_error = error.errors()[0]
        name = str(first_error["loc"][0])
        if section:
            name = f"{section}.{name}"
        raise InvalidRequestError(f"setting {name}: {first_error['msg'].removeprefix('Value error, ')}") from None


def _validate_section(settings_class: type[_SettingsT], document: Mapping[str, Any], section: str) -> _SettingsT:
    values = document.get(section) or {}
    if not isinstance(values, Mapping):
        raise InvalidRequestError(f"{section} must contain `name: value` settings")
    return validate_settings(settings_class, values, section)


_SECTIONS_BY_SETTING = {
    **dict.fromkeys(ModelSettings.model_fields, "memory.backend_config.model"),
    **dict.fromkeys(BackendSettings.model_fields, "memory.backend_config"),
    **dict.fromkeys(MemorySettings.model_fields, "memory"),
    **dict.fromkeys(ServerSettings.model_fields, "server"),
}
_SYNONYMS = {"data_dir": "storage_path", "path": "storage_path", "user": "default_user_id", "llm": "model"}
_MEMORY_SWITCH = re.compile(r"(?i)((memory|injection)_)?(en|dis)abled?(_memory)?")
"""Names with which people try to turn memory off, such as `enabled` and `disable_memory`."""


def _refuse_unknown_names(names: Iterable[str], known_names: Collection[str], section: str) -> None:
    for name in map(str, names):
        if name in known_names:
            continue
        if name in _SECTIONS_BY_SETTING:
            hint = f"it belongs under {_SECTIONS_BY_SETTING[name]}"
        elif _MEMORY_SWITCH.fullmatch(name):
            # The nearest names switch other things, so following that hint would leave memory on.
            hint = "no setting turns memory off, though read_only stops all writes"
        else:
            hint = f"the nearest known one is {find_nearest_name(_SYNONYMS.get(name, name), known_names)!r}"
        place = f" in {section}" if section else ""
        raise InvalidRequestError(f"unknown setting {name[:MAX_SHOWN_NAME_CHARS]!r}{place}; {hint}")
