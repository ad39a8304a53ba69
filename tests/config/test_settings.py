"""Where settings come from, and how the config file is read."""

from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError, open_memory
from qcdoc_mem.settings import BackendSettings, configure_defaults, read_defaults, validate_settings
from tests.support.common import user

CONFIG = "server:\n  default_user_id: 007\nmemory:\n  backend_config:\n    storage_path: café\n    max_facts: 50\n"


def write(path, text):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path.absolute()


def status(**options):
    with open_memory(**options) as memory:
        return memory.status()


def test_the_config_file_is_looked_for_in_order(monkeypatch):
    assert (status()["config_file"], status()["storage_path"]) == (None, str(Path.home() / ".qcdoc-mem"))
    for name in ("~/.config/qcdoc-mem/config.yaml", "qcdoc-mem.config.yaml"):
        assert str(write(name, "")) == status()["config_file"]
    monkeypatch.setenv("QCDOC_MEM_CONFIG", str(write("a.yaml", "")))
    assert status()["config_file"].endswith("a.yaml")
    assert status(config=write("b.yaml", "# nothing"))["config_file"].endswith("b.yaml")
    with pytest.raises(QcdocMemError, match=r"cannot read the config file .*missing\.yaml"):
        status(config="missing.yaml")


def test_arguments_beat_the_environment_which_beats_the_file_except_for_the_storage_path(monkeypatch, tmp_path):
    config = write("etc/c.yaml", "memory: {backend_config: {storage_path: data, model: {provider: ollama, model: a}}}")
    monkeypatch.setenv("QCDOC_MEM_DATA_DIR", "elsewhere")
    monkeypatch.setenv("QCDOC_MEM_LLM_MODEL", "b")
    assert status()["storage_path"] == str(tmp_path / "elsewhere")
    assert [status(config=config)[key] for key in ("storage_path", "model")] == [str(tmp_path / "etc/data"), "ollama:b"]
    chosen = status(config=config, storage_path="mine", model="openai:c")
    assert (chosen["storage_path"], chosen["model"]) == (str(tmp_path / "mine"), "openai:c")


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG.encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.replace("\n", "\r\n").encode("cp1252"),
        "My memory settings\n==================\n\n" + CONFIG,
        "My memory settings\n" + CONFIG.replace("\n", "  \n\n"),
        CONFIG.replace("  ", "\t"),
        CONFIG.replace(" ", "\xa0"),
        CONFIG.replace("max_facts: 50", 'Max-Facts: "50"').replace("server", "SERVER").replace("café", "“café”"),
    ],
)
def test_a_config_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    backend = read_defaults(write("c.yaml", saved), {}).memory.backend_config
    assert backend["storage_path"] == str(tmp_path / "café")
    assert int(backend["max_facts"]) == 50
    assert backend["default_user_id"] == "007"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CONFIG.replace("max_facts", "max_fact"), "unknown setting 'max_fact'.*nearest known one is 'max_facts'"),
        ("max_facts: 50", "belongs under memory.backend_config"),
        ("memory: {backend_config: {model: {modle: a}}}", "nearest known one is 'model'"),
        (CONFIG.replace("50", "5"), "max_facts: .*10"),
        (CONFIG + "    max_facts: 60", "line 7: max_facts is set twice"),
        (CONFIG + "   guard: [", "line 7: not valid YAML"),
        ("max_facts = 50\n" + CONFIG, "line 2: not valid YAML"),
        (CONFIG.replace("50", "0x_"), "max_facts: .*valid integer"),
        (CONFIG + "    note_retention_days: {Shop: 3650, shop: 0}", "the project 'shop' is given twice"),
        ("{[a]: b}", "line 1: expected a name"),
        ("memory: files", "memory must contain"),
        ("just words", "line 1: expected sections"),
    ],
)
def test_a_wrong_config_stops_start_up_with_the_file_and_the_cause(text, cause):
    with pytest.raises(QcdocMemError, match=rf"c\.yaml: .*{cause}") as raised:
        status(config=write("c.yaml", text))
    assert raised.value.kind == "invalid_request"


def test_an_unknown_keyword_is_refused():
    with pytest.raises(QcdocMemError, match="nearest known one is 'debounce_seconds'"):
        status(debounce=1)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("memory: {enabled: false}", "enabled"),
        ("memory: {backend_config: {token_counting: char}}", "token_counting"),
        ("memory: {backend_config: {staleness_max_removals_per_cycle: 3}}", "staleness_max_removals_per_cycle"),
    ],
)
def test_a_deerflow_setting_that_does_not_exist_here_is_refused(text, name):
    with pytest.raises(QcdocMemError, match=rf"c\.yaml: unknown setting '{name}' in memory"):
        status(config=write("c.yaml", text))


@pytest.mark.parametrize("name", ["enabled", "Enable", "disable_memory", "memory_enabled", "injection_enabled"])
def test_trying_to_switch_memory_off_suggests_no_unrelated_switch(name):
    with pytest.raises(QcdocMemError, match=f"unknown setting '{name}'; no setting turns memory off"):
        status(**{name: False})


def test_a_misspelt_switch_still_gets_its_hint():
    with pytest.raises(QcdocMemError, match="nearest known one is 'consolidation_enabled'"):
        status(consolidation_enable=False)


def test_a_key_in_the_file_is_a_misconfigured_model(model):
    config = write("c.yaml", f"memory:\n  backend_config:\n    model: {model.settings | {'api_key': 'letmein'}}")
    with open_memory(config=config) as memory:
        memory.remember_conversation([user("I ski")])
        reports = [memory.flush()["receipts"][0]["error"], memory.status()["problems"][0]]
    assert all("QCDOC_MEM_LLM_API_KEY" in report and "letmein" not in report for report in reports)
    assert model.requests == []


@pytest.mark.parametrize("text", ["memory: {Manager-Class: a.B}", "memory: {backend_config: {storage_class: a.B}}"])
def test_the_current_folders_file_cannot_import_code(text):
    path = write("qcdoc-mem.config.yaml", text)
    with pytest.raises(QcdocMemError, match="imports code"):
        status()
    with pytest.raises(QcdocMemError, match="cannot import"):
        status(config=path)


def test_the_current_folders_file_cannot_name_a_ranker_but_may_switch_the_index_off():
    write("qcdoc-mem.config.yaml", "memory: {backend_config: {retrieval_adapter: a.B}}")
    with pytest.raises(QcdocMemError, match="retrieval_adapter imports code"):
        status()
    path = write("qcdoc-mem.config.yaml", 'memory: {backend_config: {retrieval_adapter: ""}}')
    assert status()["config_file"] == str(path)


def test_the_defaults_are_the_documented_ones():
    documented = {
        "database_url": None,
        "model": None,
        "extractor": "auto",
        "embeddings": None,
        "debounce_seconds": 30,
        "fact_confidence_threshold": 0.7,
        "max_facts": 100_000,
        "max_injection_tokens": 2_000,
        "guaranteed_token_budget": 500,
        "guaranteed_categories": ("correction", "constraint"),
        "staleness_review_enabled": True,
        "staleness_age_days": 90,
        "staleness_min_candidates": 3,
        "consolidation_enabled": True,
        "consolidation_min_facts": 8,
        "keep_conversations_days": 0,
        "review_categories": (),
        "daily_token_limit": None,
        "strict_user_scope": False,
        "read_only": False,
        "guard": True,
    }
    assert BackendSettings().model_dump(include=set(documented)) == documented
    defaults = configure_defaults()
    assert (defaults.server.host, defaults.server.port, defaults.memory.mode) == ("127.0.0.1", 8130, "middleware")


@pytest.mark.parametrize(("allowed", "beyond"), [(10, 9), (100_000, 100_001)])
def test_max_facts_runs_from_ten_to_a_hundred_thousand(allowed, beyond):
    assert status(max_facts=allowed)["problems"] == []
    with pytest.raises(QcdocMemError, match=f"max_facts: .* {allowed}$"):
        status(max_facts=beyond)


def test_the_file_chooses_the_default_user_and_the_mode():
    with open_memory(config=write("c.yaml", "server: {default_user_id: alice}\nmemory: {mode: tool}")) as memory:
        memory.remember("Likes tea")
        assert [memory.get(user_id=name)["total"] for name in ("alice", "default")] == [1, 0]
        assert memory.status()["mode"] == "tool"


def test_each_variable_beats_the_file_and_a_keyword_beats_it(model, monkeypatch):
    in_file = {"provider": "ollama", "model": "filed", "base_url": f"{model.address}/filed"}
    write("qcdoc-mem.config.yaml", f"memory: {{backend_config: {{read_only: false, model: {in_file}}}}}")
    for name, value in model.settings.items():
        monkeypatch.setenv(f"QCDOC_MEM_LLM_{name.upper()}", value)
    monkeypatch.setenv("QCDOC_MEM_READONLY", "true")
    assert configure_defaults().memory.backend_config["model"] == model.settings
    assert (status()["read_only"], status(read_only=False)["read_only"]) == (True, False)


@pytest.mark.parametrize(
    ("text", "keywords", "is_set"),
    [
        ("", {}, False),
        ("memory: {backend_config: {default_user_id: }}", {"default_user_id": None}, False),
        ("", {"default_user_id": "default"}, True),
        ("server: {default_user_id: default}", {}, True),
        ("memory: {backend_config: {default_user_id: default}}", {}, True),
        ("server: {default_user_id: default}\nmemory: {backend_config: {default_user_id: }}", {}, True),
    ],
)
def test_the_settings_show_whether_the_default_user_was_chosen(text, keywords, is_set):
    backend = read_defaults(write("c.yaml", text), keywords).memory.backend_config
    assert ("default_user_id" in backend) == is_set
    assert ("default_user_id" in validate_settings(BackendSettings, backend).model_fields_set) == is_set
