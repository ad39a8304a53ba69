"""Settings that could send data to the wrong place: a stranger's file, a misspelt variable and changed keys."""

import json
from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError, open_memory
from qcdoc_mem.config.config_file import LOCAL_CONFIG_NAME
from qcdoc_mem.config.environment import VARIABLES
from qcdoc_mem.settings import read_defaults
from tests.support.common import contents


def write_backend(settings, name=LOCAL_CONFIG_NAME):
    Path(name).write_text(json.dumps({"memory": {"backend_config": settings}}))
    return name


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "ollama:theirs"},
        {"Model": {"Base-URL": "http://127.0.0.1:1/v1"}},
        {"model": {"provider": "ollama"}},
        {"embeddings": {"base_url": "http://127.0.0.1:1/v1"}},
        {"embeddings": {}},
        {"database_url": "postgresql:///theirs"},
        {"Storage Path": "theirs"},
        {"prompts_dir": "theirs"},
        {"patterns_dir": "theirs"},
    ],
)
def test_a_command_takes_a_destination_only_from_a_file_that_was_named(settings, monkeypatch):
    write_backend(settings)
    with pytest.raises(QcdocMemError, match=f"where your data or keys go.*--config {LOCAL_CONFIG_NAME}") as raised:
        read_defaults(None, {}, for_command=True)
    assert raised.value.kind == "invalid_request"
    assert "theirs" not in str(raised.value)

    for_the_sdk = read_defaults(None, {})
    assert for_the_sdk.config_file == Path(LOCAL_CONFIG_NAME).absolute()
    assert read_defaults(LOCAL_CONFIG_NAME, {}, for_command=True) == for_the_sdk
    assert read_defaults(None, {}, trust_current_folder=False).config_file is None
    monkeypatch.setenv("QCDOC_MEM_CONFIG", LOCAL_CONFIG_NAME)
    assert read_defaults(None, {}, for_command=True) == for_the_sdk


@pytest.mark.parametrize(
    "command", [["ingest", "chat.txt"], ["flush"], ["web"], ["worker"], ["eval"], ["copy", "--to", "x"], ["doctor"]]
)
def test_each_way_of_opening_memory_stops_beside_such_a_file(command, run, model, root):
    write_backend({"model": model.settings})
    Path("chat.txt").write_text("User: I like tea.\n")
    assert "where your data or keys go (model)" in run(*command, code=2)
    assert model.requests == []
    assert not root.exists()


def test_a_command_stops_beside_a_file_that_would_hide_the_users_own_destination(run, tmp_path):
    (tmp_path / "home/.config/qcdoc-mem").mkdir(parents=True)
    write_backend({"max_facts": 50})
    personal = write_backend({"max_facts": 60}, tmp_path / "home/.config/qcdoc-mem/config.yaml")
    assert run("status", "--json")["config_file"].endswith(LOCAL_CONFIG_NAME)
    for settings in ({"storage_path": "mine"}, {"default_user_id": "dana"}, {"read_only": True}):
        write_backend(settings, personal)
        assert f"would be read instead of {personal}" in run("remember", "Has asthma", code=2)
    assert run("status", "--json", "--config", LOCAL_CONFIG_NAME)["pending"] == 0


def test_the_parts_from_which_a_script_built_a_real_variable_are_ignored(monkeypatch, tmp_path):
    monkeypatch.setenv("QCDOC_MEM_DATABASE_URL", "postgresql:///memory")
    for name in ("HOST", "NAME", "USER", "URL_FILE"):
        monkeypatch.setenv(f"QCDOC_MEM_DATABASE_{name}", "x")
    assert read_defaults(None, {}).memory.backend_config["database_url"] == "postgresql:///memory"
    monkeypatch.setenv("QCDOC_MEM_DATABSE_URL", "postgresql:///other")
    with pytest.raises(QcdocMemError, match="rename it to QCDOC_MEM_DATABASE_URL"):
        read_defaults(None, {})


def test_a_command_reads_a_file_that_names_no_destination(run):
    write_backend({"max_facts": 50, "model": {"timeout_seconds": 5}, "database_url": None})
    assert run("status", "--json")["config_file"] == str(Path(LOCAL_CONFIG_NAME).absolute())


@pytest.mark.parametrize(
    ("name", "intended_name"),
    [
        ("QCDOC_MEM_DATADIR", "QCDOC_MEM_DATA_DIR"),
        ("QCDOC_MEM_DATA_DIRECTORY", "QCDOC_MEM_DATA_DIR"),
        ("QCDOC_MEM_STORAGE_PATH", "QCDOC_MEM_DATA_DIR"),
        ("QCDOC_MEM_DATABASE_URI", "QCDOC_MEM_DATABASE_URL"),
        ("QCDOC_MEM_DB_URL", "QCDOC_MEM_DATABASE_URL"),
        ("QCDOC_MEM_CONFIG_FILE", "QCDOC_MEM_CONFIG"),
        ("QCDOC_MEM_LLM_BASEURL", "QCDOC_MEM_LLM_BASE_URL"),
        ("QCDOC_MEM_LLM_MODEL_NAME", "QCDOC_MEM_LLM_MODEL"),
        ("QCDOC_MEM_EMBEDDING_API_KEY", "QCDOC_MEM_EMBEDDINGS_API_KEY"),
        ("QCDOC_MEM_READONYL", "QCDOC_MEM_READONLY"),
        ("QCDOCMEM_DATA_DIR", "QCDOC_MEM_DATA_DIR"),
        ("QDOC_MEMORY_DATA_DIR", "QCDOC_MEM_DATA_DIR"),
        ("qcdoc_mem_data_dir", "QCDOC_MEM_DATA_DIR"),
    ],
)
def test_a_near_miss_of_a_variable_stops_start_up(name, intended_name, monkeypatch):
    monkeypatch.setenv(name, "s3cret")
    with pytest.raises(QcdocMemError, match=f"{name} is not a setting; rename it to {intended_name},") as raised:
        open_memory()
    assert "s3cret" not in str(raised.value)


def test_a_misspelt_folder_does_not_send_forget_to_the_real_one(run, opened, monkeypatch):
    memory = opened()
    memory.remember("Keeps bees")
    monkeypatch.setenv("QCDOC_MEM_DATADIR", "scratch")
    assert "QCDOC_MEM_DATA_DIR" in run("forget", "--yes", code=2)
    assert contents(memory) == ["Keeps bees"]


def test_variables_that_a_cluster_adds_and_unrelated_ones_are_ignored(monkeypatch, caplog):
    suffixes = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT", "PORT_8000_TCP", "PORT_8000_TCP_ADDR"]
    services = ["QCDOC_MEM", "QCDOC_MEM_DATABASE", "QCDOC_MEM_DATA", "QCDOC_MEM_LLM", *VARIABLES]
    for service in services:
        for name in suffixes:
            monkeypatch.setenv(f"{service}_{name}", "1")
    for name in ("NAME", "ENV_DATA_DIR", "TOKEN", "URL", "VERSION", "IMAGE"):
        monkeypatch.setenv(f"QCDOC_MEM_{name}", "1")
    monkeypatch.setenv("QCDOC_MEM_DATADIR", "")
    assert read_defaults(None, {}).memory.backend_config == {}
    assert caplog.text == ""


def test_a_named_folder_wins_over_the_database_variable_but_not_over_the_files_database(monkeypatch):
    def database_url(config=None, **keywords):
        return read_defaults(config, keywords).memory.backend_config.get("database_url")

    config = write_backend({"database_url": "filed", "storage_path": "filed"}, "c.yaml")
    monkeypatch.setenv("QCDOC_MEM_DATABASE_URL", "variable")
    monkeypatch.setenv("QCDOC_MEM_DATA_DIR", "folder")
    assert database_url(storage_path=None) == "variable"
    assert database_url(config) == "variable"
    assert database_url(storage_path="mine") is None
    assert database_url(config, storage_path="mine") == "filed"
    assert database_url(storage_path="mine", database_url="keyword") == "keyword"


def test_forgetting_in_a_named_folder_leaves_the_environments_database_alone(run, database, monkeypatch, root, caplog):
    monkeypatch.setattr("qcdoc_mem.config.environment._warned_variables", set())
    monkeypatch.setenv("QCDOC_MEM_DATABASE_URL", database)
    with open_memory() as shared, open_memory(storage_path=root) as local:
        shared.remember("Keeps bees")
        local.remember("Keeps hens")
        assert "Ignoring QCDOC_MEM_DATABASE_URL" in caplog.text
        assert "Erased 1 fact" in run("forget", "--yes")
        assert (contents(shared), contents(local)) == (["Keeps bees"], [])


def test_a_projects_retention_is_found_under_the_name_that_was_written(opened):
    kept_projects = ["web-shop", "My Site", "2024", "host"]
    retention = "{“*”: 0, web-shop: 3650, web_shop: 0, My Site: 3650, 2024: 3650, host: 3650}"
    Path("c.yaml").write_text(f"memory:\n  backend_config:\n    Note-Retention-Days: {retention}", encoding="utf-8")
    memory = opened(config="c.yaml")
    for project in [*kept_projects, "web_shop", "other"]:
        memory.note(project, "Plan", "Ship it.")
    assert memory.prune()["notes"] == 2
    assert sorted(note["project"] for note in memory.notes()["notes"]) == sorted(kept_projects)


def test_another_manager_gets_its_backend_config_as_it_was_written():
    written = {
        "Base-URL": "x",
        "headers": {"X-Api-Version": "2", "x-api-version": "1"},
        "model": "theirs",
        "routes": [{"Match Name": "a", "host": 5}],
        "embeddings": {"Extra-Body": {"topK": 3}},
    }
    Path("c.yaml").write_text(json.dumps({"Memory": {"Backend-Config": written, "Manager-Class": "a.B"}}))
    assert read_defaults("c.yaml", {}).memory.backend_config == written


def test_names_in_a_list_stay_text():
    Path("c.yaml").write_text("memory: {backend_config: {note_types: [no, 2024, 1.10]}}")
    assert read_defaults("c.yaml", {}).memory.backend_config["note_types"] == ["no", "2024", "1.10"]
