"""The settings that an evaluation compares."""

from qcdoc_mem.evaluation.variants import build_variants
from qcdoc_mem.providers.naming import resolve_model_name
from qcdoc_mem.settings import BackendSettings, ModelSettings


def test_a_bare_model_name_keeps_the_configured_provider():
    settings = BackendSettings(model=ModelSettings(model="ollama:qwen3:8b", base_url="http://127.0.0.1:1"))
    (variant,) = build_variants(settings, [], ["llama3"])
    assert resolve_model_name(variant.settings.model) == ("ollama", "llama3")
    assert variant.settings.model.base_url == "http://127.0.0.1:1"
