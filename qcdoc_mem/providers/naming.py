"""The providers that we know by name, and working out which provider and model a name such as `gpt-5-mini` means."""

from qcdoc_mem.settings import ModelSettings, OtherProvider

OPENAI_PROTOCOL_PROVIDERS = ("openai", "azure_openai", "deepseek")
STRUCTURED_OUTPUT_METHODS = {
    "openai": ("json_schema", "json_mode", "function_calling", "none"),
    "azure_openai": ("json_schema", "json_mode", "function_calling", "none"),
    "deepseek": ("json_mode", "function_calling", "none"),
    "anthropic": ("function_calling", "json_schema", "none"),
    "ollama": ("json_schema", "json_mode", "none"),
}
"""The methods of asking each provider for structured output, in the order in which they are tried."""
KNOWN_PROVIDERS = frozenset(STRUCTURED_OUTPUT_METHODS)
"""The providers whose requests we format ourselves. LangChain formats those of any other."""

_OPENAI_MODEL_PREFIXES = ("gpt-", "o1", "o3", "o4")
_PROVIDER_NEUTRAL_SETTINGS = {"temperature", "timeout_seconds", "max_tokens"}


def resolve_model_name(settings: ModelSettings) -> tuple[str | None, str | None]:
    """Return the provider that the settings mean, and the model's name without any provider in front of it.

    For example, `ollama:qwen3:8b` gives `("ollama", "qwen3:8b")`, and `claude-haiku-4-5` gives the provider
    `anthropic`. A `base_url` with no provider means an OpenAI-compatible server. If nothing shows which provider is
    meant, it is None, and LangChain infers it.
    """
    name = settings.model
    if settings.provider:
        return settings.provider.replace("-", "_"), name
    prefix, _, rest = (name or "").partition(":")
    if rest and prefix in KNOWN_PROVIDERS:
        return prefix, rest
    if settings.base_url:
        return "openai", name
    if prefix.startswith("deepseek-"):
        return "deepseek", name
    if prefix.startswith(_OPENAI_MODEL_PREFIXES):
        return "openai", name
    if prefix.startswith("claude"):
        return "anthropic", name
    return None, name


def override_model(configured: ModelSettings | None, name: str) -> ModelSettings:
    """Return the settings for using the model `name` instead of the configured one.

    A model at the configured provider keeps the configured endpoint and key. Another provider's model gets that
    provider's own, so that a key is never sent to a provider that it was not meant for.
    """
    requested = ModelSettings(model=name)
    if configured is None:
        return requested
    if not configured.model:
        return configured.model_copy(update={"model": name})

    provider, bare_name = resolve_model_name(requested)
    configured_provider, configured_bare_name = resolve_model_name(configured)
    configuration_names_provider = bool(configured.provider) or configured_bare_name != configured.model
    if bare_name == name:
        # The name has no provider in front, so any provider is only a guess. A configured provider or endpoint wins.
        stays = configuration_names_provider or bool(configured.base_url) or provider in (None, configured_provider)
    else:
        # A `base_url` alone also resolves to `openai`, but `openai:gpt-5` then means OpenAI itself.
        stays = provider == configured_provider and (configuration_names_provider or not configured.base_url)
    if stays:
        return configured.model_copy(update={"model": bare_name, "provider": configured_provider})
    neutral_settings = configured.model_dump(include=_PROVIDER_NEUTRAL_SETTINGS)
    return OtherProvider(provider=provider, model=bare_name, **neutral_settings)
