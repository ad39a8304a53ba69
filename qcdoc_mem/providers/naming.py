"""The providers that are known by name, and which provider and model a name means."""

from qcdoc_mem.settings import ModelSettings, OtherProvider

OPENAI_PROTOCOL = ("openai", "azure_openai", "deepseek")
_OPENAI_METHODS = ("json_schema", "json_mode", "function_calling", "none")
METHODS = {
    "openai": _OPENAI_METHODS,
    "azure_openai": _OPENAI_METHODS,
    "deepseek": _OPENAI_METHODS[1:],
    "anthropic": ("function_calling", "json_schema", "none"),
    "ollama": ("json_schema", "json_mode", "none"),
}
"""The ways to ask each provider for structure, in the order in which they are tried."""


def resolve_model_name(settings: ModelSettings) -> tuple[str | None, str | None]:
    """A `base_url` alone means an OpenAI-compatible server. Whatever else is unsaid, LangChain infers."""
    name = settings.model
    prefix, _, rest = (name or "").partition(":")
    if settings.provider:
        return settings.provider.replace("-", "_"), name
    if rest and prefix in METHODS:
        return prefix, rest
    if not settings.base_url and prefix.startswith("deepseek-"):
        return "deepseek", name
    if settings.base_url or prefix.startswith(("gpt-", "o1", "o3", "o4")):
        return "openai", name
    return ("anthropic" if prefix.startswith("claude") else None), name


def override_model(configured: ModelSettings | None, name: str) -> ModelSettings:
    """A bare name stays at a configured endpoint or provider. Another provider has its own endpoint and key."""
    wanted = ModelSettings(model=name)
    if configured is None or not configured.model:
        return configured.model_copy(update={"model": name}) if configured else wanted
    (provider, bare), (current, current_name) = resolve_model_name(wanted), resolve_model_name(configured)
    named = bool(configured.provider) or current_name != configured.model
    if bare == name:
        stays = named or bool(configured.base_url) or provider in (None, current)
    else:
        stays = provider == current and (named or not configured.base_url)
    if stays:
        return configured.model_copy(update={"model": bare, "provider": current})
    shared = configured.model_dump(include={"temperature", "timeout_seconds", "max_tokens"})
    return OtherProvider(provider=provider, model=bare, **shared)
