"""The settings, and their precedence: arguments, then the environment, then the config file, then defaults."""

import difflib
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError, field_validator

from qcdoc_mem.config import config_file
from qcdoc_mem.config.environment import read_variable, refuse_misspelt_variables
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.notes import project_key
from qcdoc_mem.models.records import MAX_AGE_DAYS, NOTE_TYPES

__all__ = ["BackendSettings", "Defaults", "MemorySettings", "configure_defaults"]

logger = logging.getLogger("qcdoc_mem")

DATABASE_VARIABLE = "QCDOC_MEM_DATABASE_URL"
_MODEL_VARIABLES = {
    "provider": "QCDOC_MEM_LLM_PROVIDER",
    "model": "QCDOC_MEM_LLM_MODEL",
    "base_url": "QCDOC_MEM_LLM_BASE_URL",
}
VARIABLES = (
    "QCDOC_MEM_CONFIG",
    "QCDOC_MEM_DATA_DIR",
    DATABASE_VARIABLE,
    "QCDOC_MEM_READONLY",
    "QCDOC_MEM_READ_ONLY",
    *_MODEL_VARIABLES.values(),
    "QCDOC_MEM_LLM_API_KEY",
    "QCDOC_MEM_EMBEDDINGS_API_KEY",
)
_OTHER_WORDS = {"data_dir": "storage_path", "path": "storage_path", "user": "default_user_id", "llm": "model"}
_DEERFLOW_NAMES = (
    "enabled", "injection_enabled", "model_name", "token_counting", "shutdown_flush_timeout_seconds",
    "manifest_filename", "file_lock_timeout_seconds", "queue_max_depth", "watermark_max_keys", "failure_policy",
    "extraction_callback", "should_keep_hidden_message", "host_llm", "trace_context_manager",
)  # fmt: skip
_DEERFLOW_PREFIXES = ("staleness_max_", "staleness_protected_", "consolidation_max_", "eviction_", "fact_eviction_")


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _word_list(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _path(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("must not be empty")
    return Path(value).expanduser().absolute() if isinstance(value, str | Path) else value


def _blank_as_none(value: object) -> object:
    return value.strip() or None if isinstance(value, str) else value


def _not_a_switch(value: object) -> object:
    if value is True:
        raise ValueError("must be a number of days")
    return value


_Word = BeforeValidator(_word)


class _Settings(BaseModel):
    model_config = ConfigDict(
        defer_build=True, frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )


class ModelSettings(_Settings):
    """The chat model that extracts."""

    provider: Annotated[str | None, _Word] = None
    model: str | None = None
    base_url: str | None = None
    temperature: float | None = Field(default=None, ge=0)
    timeout_seconds: float = Field(default=120, gt=0)
    max_tokens: int | None = Field(default=None, gt=0)
    structured_output: Annotated[Literal["auto", "json_schema", "json_mode", "function_calling", "none"], _Word] = (
        "auto"
    )
    api_key: SecretStr | None = None
    """Accepted from code only."""


class KeyInFile(ModelSettings):
    """A model whose key was written in the config file. The key is dropped, and the model refuses to run."""


class OtherProvider(ModelSettings):
    """A model tried beside the configured one, whose key it must not be sent."""


class EmbeddingSettings(_Settings):
    """The model that gives search by meaning."""

    provider: Annotated[str | None, _Word] = None
    model: str | None = None
    base_url: str | None = None


class BackendSettings(_Settings):
    """The settings of the built-in manager: `memory.backend_config`, and the keywords of `open_memory`."""

    storage_path: Annotated[Path, BeforeValidator(_path)] = Field(default=Path("~/.qcdoc-mem"), validate_default=True)
    database_url: Annotated[SecretStr | None, BeforeValidator(_blank_as_none)] = None
    database_pool_size: int = Field(default=10, ge=1, le=200)
    model: Any = None
    """`ModelSettings`, a LangChain chat model, or None."""
    extractor: Annotated[Literal["auto", "model", "rules", "none"], _Word] = "auto"
    embeddings: Any = None
    """`EmbeddingSettings`, a LangChain `Embeddings`, or None."""
    keep_conversations_days: Annotated[float, BeforeValidator(_not_a_switch)] = Field(default=0, ge=0, le=MAX_AGE_DAYS)
    debounce_seconds: float = Field(default=30, ge=0)
    max_batch_tokens: int = Field(default=6_000, ge=500, le=100_000)
    max_concurrent_extractions: int = Field(default=4, ge=1, le=64)
    background_extraction: bool = True
    fact_confidence_threshold: float = Field(default=0.7, ge=0, le=1)
    max_facts: int = Field(default=100_000, ge=10, le=100_000)
    max_injection_tokens: int = Field(default=2_000, ge=0)
    guaranteed_token_budget: int = Field(default=500, ge=0)
    guaranteed_categories: Annotated[tuple[Annotated[str, _Word], ...], BeforeValidator(_word_list)] = (
        "correction",
        "constraint",
    )
    review_categories: Annotated[tuple[Annotated[str, _Word], ...], BeforeValidator(_word_list)] = ()
    note_types: Annotated[tuple[Annotated[str, _Word], ...], BeforeValidator(_word_list)] = NOTE_TYPES
    note_retention_days: dict[str, Annotated[float, BeforeValidator(_not_a_switch), Field(ge=0)]] = Field(
        default_factory=dict
    )
    staleness_review_enabled: bool = True
    staleness_age_days: int = Field(default=90, ge=1, le=3_650)
    staleness_min_candidates: int = Field(default=3, ge=1)
    consolidation_enabled: bool = True
    consolidation_min_facts: int = Field(default=8, ge=2)
    default_user_id: str = Field(default="default", min_length=1)
    strict_user_scope: bool = False
    read_only: bool = False
    guard: bool = True
    guard_kinds: Annotated[tuple[Annotated[Literal["phone", "email"], _Word], ...], BeforeValidator(_word_list)] = ()
    daily_token_limit: int | None = Field(default=None, ge=0)
    prompts_dir: Annotated[Path | None, BeforeValidator(_path)] = None
    patterns_dir: Annotated[Path | None, BeforeValidator(_path)] = None
    storage_class: str | None = None
    retrieval_adapter: str | None = None

    @field_validator("note_retention_days")
    @classmethod
    def _check_projects(cls, value: dict[str, float]) -> dict[str, float]:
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
    """Where the MCP server listens, whom it lets in, and whose memory a call without a user reaches."""

    host: str = "127.0.0.1"
    port: int = Field(default=8130, ge=0, le=65_535)
    default_user_id: str | None = Field(default=None, min_length=1)
    auth: bool | None = None
    allowed_hosts: Annotated[tuple[Annotated[str, _Word], ...], BeforeValidator(_word_list)] = ()
    requests_per_minute: int = Field(default=12_000, ge=1)


class MemorySettings(_Settings):
    """Which manager to build, and the `backend_config` that its `from_config` receives."""

    mode: Annotated[Literal["middleware", "tool"], _Word] = "middleware"
    manager_class: str | None = None
    backend_config: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Defaults:
    """The configuration as it was read, for a `MemoryService` and the manager behind it."""

    memory: MemorySettings = field(default_factory=MemorySettings)
    server: ServerSettings = field(default_factory=ServerSettings)
    config_file: Path | None = None


_configured: Defaults | None = None


def configure_defaults(config: str | os.PathLike[str] | None = None, **backend_settings: Any) -> Defaults:
    """Read the config file and the environment, and make the result what `get_memory_manager` builds from.

    Raises QcdocMemError (`invalid_request`) for a file that cannot be read or a setting that does not exist.
    """
    global _configured
    _configured = read_defaults(config, backend_settings)
    return _configured


def choose_extractor(settings: BackendSettings, *, has_a_hosts_model: bool = False) -> str:
    """Return which extractor runs, with `auto` decided."""
    if settings.extractor != "auto":
        return settings.extractor
    return "model" if settings.model is not None or has_a_hosts_model else "rules"


def refuse_if_read_only(settings: BackendSettings) -> None:
    """Raises InvalidRequestError."""
    if settings.read_only:
        raise InvalidRequestError("this memory is read-only (the read_only setting, or QCDOC_MEM_READONLY)")


def current_defaults() -> Defaults:
    """Return what `configure_defaults` last read, or if it was never called, what it would read now."""
    return _configured or read_defaults(None, {})


def read_defaults(
    config: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    *,
    trust_current_folder: bool = True,
    for_command: bool = False,
) -> Defaults:
    """Merge the sources of settings. An override of None is one that was not given.

    The keywords limit what a config file in the current folder may do, as `config_file.read` describes.
    """
    refuse_misspelt_variables(VARIABLES)
    path, document = config_file.read_config_file(
        config, trust_current_folder=trust_current_folder, for_command=for_command
    )
    try:
        _check_names(document, ("server", "memory"), "")
        server = validate_settings(ServerSettings, _section(document, "server"), "server")
        memory = validate_settings(MemorySettings, _section(document, "memory"), "memory")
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
    _apply_environment(backend, built_in=memory.manager_class is None)
    _apply_database_variable(backend, overrides)
    backend |= {name: value for name, value in overrides.items() if value is not None}
    chosen: dict[str, Any] = {
        name: backend.pop(name) for name in ("mode", "manager_class") if name in overrides and name in backend
    }
    return Defaults(
        validate_settings(MemorySettings, {**dict(memory), **chosen, "backend_config": backend}), server, path
    )


def _apply_environment(backend: dict[str, Any], *, built_in: bool) -> None:
    if folder := read_variable("QCDOC_MEM_DATA_DIR"):
        backend.setdefault("storage_path", folder)
    if read_only := read_variable("QCDOC_MEM_READONLY") or read_variable("QCDOC_MEM_READ_ONLY"):
        backend["read_only"] = read_only
    model_variables = {key: value for key, name in _MODEL_VARIABLES.items() if (value := read_variable(name))}
    if not built_in and not model_variables:
        return  # Another manager gets its own `model` setting as it was written.
    written = backend.get("model") or {}
    model = dict(written) if isinstance(written, Mapping) else {"model": written}
    model |= model_variables
    if built_in and model.pop("api_key", None):
        backend["model"] = validate_settings(KeyInFile, model, "model")
    elif model:
        backend["model"] = model


def _apply_database_variable(backend: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """A folder that was named by a flag or an argument wins over the variable, though not over the file's database."""
    url = read_variable(DATABASE_VARIABLE)
    if not url:
        return
    if overrides.get("storage_path") is None:
        backend["database_url"] = url
        return
    uses_files = not backend.get("database_url") and overrides.get("database_url") is None
    if uses_files and DATABASE_VARIABLE not in _warned:
        _warned.add(DATABASE_VARIABLE)
        logger.warning("Ignoring %s, because --data-dir or storage_path names a folder.", DATABASE_VARIABLE)


def _section(document: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    section = document.get(name) or {}
    if not isinstance(section, Mapping):
        raise InvalidRequestError(f"{name} must hold `name: value` settings")
    return section


_SettingsT = TypeVar("_SettingsT", bound=_Settings)


def validate_settings(kind: type[_SettingsT], values: Mapping[str, Any], where: str = "") -> _SettingsT:
    """Build settings of one `kind`. Raises InvalidRequestError, naming the setting at fault and never its value."""
    known = _check_names(values, kind.model_fields, where)
    try:
        return kind(**{name: values[name] for name in known if values[name] is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(filter(None, (where, str(first["loc"][0]))))
        raise InvalidRequestError(f"setting {name}: {first['msg'].removeprefix('Value error, ')}") from None


_PLACES = {
    **dict.fromkeys(ModelSettings.model_fields, "memory.backend_config.model"),
    **dict.fromkeys(BackendSettings.model_fields, "memory.backend_config"),
    **dict.fromkeys(MemorySettings.model_fields, "memory"),
    **dict.fromkeys(ServerSettings.model_fields, "server"),
}
_warned: set[str] = set()


def _check_names(names: Iterable[str], allowed: Iterable[str], where: str) -> list[str]:
    known, allowed = [], list(allowed)
    for name in map(str, names):
        if name in allowed:
            known.append(name)
        elif name in _DEERFLOW_NAMES or name.startswith(_DEERFLOW_PREFIXES):
            if name not in _warned:
                _warned.add(name)
                logger.warning("Ignoring %s: it is a DeerFlow setting that qcdoc-mem does not have.", name)
        else:
            nearest = difflib.get_close_matches(_OTHER_WORDS.get(name, name), allowed, n=1, cutoff=0)[0]
            hint = f"it belongs under {_PLACES[name]}" if name in _PLACES else f"the nearest known one is {nearest!r}"
            raise InvalidRequestError(f"unknown setting {name[:60]!r}{f' in {where}' if where else ''}; {hint}")
    return known
