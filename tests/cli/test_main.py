"""How `qcdoc-mem` finds its commands."""

import sys
from importlib import invalidate_caches

import pytest

from qcdoc_mem.cli import commands
from qcdoc_mem.cli.commands import everyday
from tests.support.commands import run_in_process
from tests.support.common import write_files

NEW_COMMAND = '''
import click

@click.command("count-facts")
def count_facts():
    """Count the facts."""
    click.echo("Counted.")
'''


@pytest.fixture
def only_new_command(tmp_path, monkeypatch):
    """Look for commands in a temporary folder that has one new file, so that the package itself is not changed."""
    write_files(tmp_path, {"everyday/count_facts.py": NEW_COMMAND})
    monkeypatch.setattr(commands, "__file__", str(tmp_path / "__init__.py"))
    monkeypatch.setattr(everyday, "__path__", [str(tmp_path / "everyday")])
    invalidate_caches()
    commands._find_modules.cache_clear()
    yield
    commands._find_modules.cache_clear()
    sys.modules.pop(f"{everyday.__name__}.count_facts", None)


@pytest.mark.usefixtures("only_new_command")
def test_a_new_file_is_a_new_command():
    assert run_in_process("count-facts").stdout == "Counted.\n"
    assert "Everyday:\n  count-facts  Count the facts." in run_in_process("--help").stdout


def test_each_command_has_the_name_of_its_file():
    for name in commands.list_names():
        assert commands.load(name).name == name


def test_running_a_command_imports_no_other(run, monkeypatch):
    imported_names = []
    import_module = commands.import_module

    def record_import(name):
        imported_names.append(name)
        return import_module(name)

    monkeypatch.setattr(commands, "import_module", record_import)
    run("context")
    assert imported_names == ["qcdoc_mem.cli.commands.everyday.context"]
