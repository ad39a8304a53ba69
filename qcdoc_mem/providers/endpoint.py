"""Where a configured model is served, and which API key it takes."""

import os
from importlib.util import find_spec
from urllib.parse import urlsplit

from qcdoc_mem.config.plugins import missing_extra_message
from qcdoc_mem.providers.naming import STRUCTURED_OUTPUT_METHODS, resolve_model_name
from qcdoc_mem.settings import KeyInFile, ModelSettings, OtherProvider

KEY_VARIABLE = "QCDOC_MEM_LLM_API_KEY"
_PROVIDER_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "deepseek": "DEEPSEEK_API_KEY"}
_PROVIDERS_IN_EXTRAS = ("anthropic", "ollama")
_DEEPSEEK_URL = "https://api.deepseek.com/v1"
_DEEPSEEK_HOST = "api.deepseek.com"
_OPENAI_HOST = "api.openai.com"


class Endpoint:
    """The provider, address and key that some `ModelSettings` mean. The environment is read each time it is needed.

    A host's own model object has no settings, so it gets an endpoint for None, which knows no provider or address.
    """

    def __init__(self, settings: ModelSettings | None) -> None:
        self._settings = settings
        self.provider: str | None = None
        self.model_name: str | None = None
        if settings:
            self.provider, self.model_name = resolve_model_name(settings)

    @property
    def base_url(self) -> str | None:
        """The address to call, or None to leave that to the provider's package."""
        if self._settings and self._settings.base_url:
            return self._settings.base_url
        if self.provider == "openai":
            return os.environ.get("OPENAI_BASE_URL")
        if self.provider == "deepseek":
            return _DEEPSEEK_URL
        return None

    @property
    def api_key(self) -> str | None:
        """The key to send: the one in the settings, else the one in our variable, else the provider's usual one."""
        own_key = self._own_key().strip()
        if own_key:
            return own_key
        variable = _PROVIDER_KEY_VARIABLES.get(self._actual_provider() or "")
        if variable is None:
            return None
        return os.environ.get(variable, "").strip() or None

    @property
    def is_compatible_server(self) -> bool:
        """Whether the endpoint speaks OpenAI's protocol without being OpenAI."""
        return self.provider in ("openai", "deepseek") and self._host() not in (None, _OPENAI_HOST)

    def structured_output_methods(self) -> tuple[str, ...]:
        """Return the methods of asking for structured output, in the order in which to try them."""
        if self._settings and self._settings.structured_output != "auto":
            return (self._settings.structured_output,)
        return STRUCTURED_OUTPUT_METHODS.get(self._actual_provider() or "", ("none",))

    def find_problem(self) -> str | None:
        """Return what is wrong with the settings, as far as can be told without importing or calling anything."""
        settings = self._settings
        if settings is None:
            return None
        if isinstance(settings, KeyInFile):
            return f"the config file holds an api_key; remove it and set {KEY_VARIABLE} instead"
        if not self.model_name:
            return "the model has no name; set model.model or QCDOC_MEM_LLM_MODEL"
        if settings.base_url and not settings.base_url.lower().startswith(("http://", "https://")):
            return "the model's base_url must start with http:// or https://"
        if self.provider in _PROVIDERS_IN_EXTRAS and not find_spec(f"langchain_{self.provider}"):
            return f"the provider {self.provider} {missing_extra_message(self.provider)}"
        # A server at any other address may not need a key.
        variable = _PROVIDER_KEY_VARIABLES.get(self.provider or "")
        if variable and not self.api_key and self.base_url in (None, _DEEPSEEK_URL):
            if isinstance(settings, OtherProvider):
                return f"the model has no API key; set {variable}"
            return f"the model has no API key; set {KEY_VARIABLE} or {variable}"
        return None

    def _own_key(self) -> str:
        """Return the key that was configured for qcdoc-mem, or an empty string."""
        if isinstance(self._settings, OtherProvider):
            return ""  # That key was meant for the configured provider, and this is another.
        if self._settings and self._settings.api_key:
            return self._settings.api_key.get_secret_value()
        return os.environ.get(KEY_VARIABLE, "")

    def _actual_provider(self) -> str | None:
        """Return the provider, recognising DeepSeek by its address even if it is configured as `openai`."""
        return "deepseek" if self._host() == _DEEPSEEK_HOST else self.provider

    def _host(self) -> str | None:
        try:
            return urlsplit(self.base_url or "").hostname
        except ValueError:
            return None
