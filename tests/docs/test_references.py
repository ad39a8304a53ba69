"""The manual says what the code does, and its links lead somewhere."""

import inspect
import re
import tomllib
from typing import get_args

import pytest
from typing_extensions import get_type_hints

from qcdoc_mem import MemoryService, results, settings
from qcdoc_mem.cli.main import cli
from qcdoc_mem.conversations.messages import MAX_MESSAGES
from qcdoc_mem.mcp.main import serve
from qcdoc_mem.middleware import MemoryMiddleware
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.models.queue_schedule import MAX_QUEUED_ENTRIES
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS
from qcdoc_mem.service.arguments import MAX_PROPOSAL_CHARS
from qcdoc_mem.service.facts import MAX_QUERY_CHARS
from tests.docs import commands
from tests.docs.pages import PAGES, names_in, prose, table, text_of
from tests.promises import surface
from tests.support.common import PROJECT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
OPERATIONS = {names_in(row[0])[0]: row for row in table("docs/tools.md", "Operation")}
SCOPE_ARGUMENTS = {"user_id", "agent_name"}


@pytest.fixture(scope="module")
def public():
    """The public surface of the code as it is."""
    return surface.current()


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_the_files_that_a_page_names_exist(page):
    if page.name == "THIRD_PARTY_NOTICES.md":  # It names other projects' files.
        return
    names = re.findall(r"`((?:[\w.]+/)+\w+\.(?:py|sql))", prose(page))
    names += re.findall(r"`((?:scripts|\.ci)/\w+)", prose(page))
    missing = []
    for name in names:
        if not (PROJECT / name).exists() and not (PROJECT / "qcdoc_mem" / name).exists():
            missing.append(name)
    assert missing == []


@each_page
def test_the_flags_that_a_page_names_exist(page, public):
    known_flags = {name.rpartition(": ")[2] for name in public} | {"--help", *serve.params[-1].opts}
    our_commands = {*cli.list_commands(None), "qcdoc-mem"}
    named_flags = set()
    for code in names_in(prose(page)):
        if code.split()[0] in our_commands or code.startswith("--"):
            named_flags.update(re.findall(r"--[\w-]+", code))
    assert named_flags - known_flags == set()


def test_the_index_and_the_readme_lead_to_every_page():
    pages = {page.name for page in PROJECT.glob("docs/*.md")} - {"README.md"}
    assert pages <= set(re.findall(r"\]\(([\w-]+\.md)", text_of("docs/README.md")))
    assert pages <= set(re.findall(r"\]\(docs/([\w-]+\.md)", text_of("README.md")))


def test_the_commands_page_is_current():
    assert commands.page() == text_of(commands.PAGE), "run: python -m tests.docs.commands"


def test_the_operations_are_the_mcp_tools(public):
    tools = set()
    for name in public:
        if match := re.fullmatch(r"MCP tool memory_(\w+)", name):
            tools.add(match[1])
    assert set(OPERATIONS) == tools


def names_outside_parentheses(cell):
    """Return what is in backticks in a cell, apart from the remarks in parentheses."""
    return names_in(re.sub(r" \([^)]*\)", "", cell))


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_the_documented_arguments(name, public):
    _, _, arguments_cell, _ = OPERATIONS[name]
    documented = {}
    for argument in names_outside_parentheses(arguments_cell):
        key, _, default = argument.partition("=")
        documented[key] = default
    defaults = {}
    for key, parameter in inspect.signature(getattr(MemoryService, name)).parameters.items():
        if key != "self" and key not in SCOPE_ARGUMENTS:
            defaults[key] = parameter.default
    prefix = f"MCP tool memory_{name}: "
    tool_arguments = {key.removeprefix(prefix) for key in public if key.startswith(prefix)}
    assert set(documented) == set(defaults) == tool_arguments - SCOPE_ARGUMENTS

    in_bold = set(re.findall(r"\*\*`(\w+)", arguments_cell))
    required = {key for key, default in defaults.items() if default is inspect.Parameter.empty}
    assert in_bold == required

    for key, documented_default in documented.items():
        if documented_default and defaults[key] is not None:
            assert documented_default == repr(defaults[key]).replace("'", '"'), key


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_the_documented_command_and_result_keys(name):
    _, command_cell, _, result_cell = OPERATIONS[name]
    for command in names_in(command_cell):
        assert command.split()[0] in cli.list_commands(None)
    if documented_keys := set(names_outside_parentheses(result_cell)):
        result_type = inspect.signature(getattr(MemoryService, name)).return_annotation
        assert result_type.__required_keys__ <= documented_keys <= set(get_type_hints(result_type))


@pytest.mark.parametrize(
    ("word", "kind"), [("fact", results.FactResult), ("note", results.NoteResult), ("receipt", results.Receipt)]
)
def test_a_records_keys_are_all_given(word, kind):
    paragraph = re.search(rf"(?s)A \*\*{word}\*\* has.*?\n\n", text_of("docs/tools.md"))[0]
    assert kind.__required_keys__ <= set(names_in(paragraph))


def format_default(value):
    """Write a default value as the manual does."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:,g}"
    if not value:
        return "none"
    if isinstance(value, tuple):
        return ", ".join(value)
    return str(value)


def names_in_first_column(rows):
    """Return everything that is in backticks in the first column of a table."""
    names = []
    for row in rows:
        names += names_in(row[0])
    return names


def test_every_backend_setting_is_given_with_its_default():
    fields = settings.BackendSettings.model_fields
    rows = table("docs/configuration.md", "Setting")
    assert sorted(names_in_first_column(rows)) == sorted(fields)
    for names, documented, _ in rows:
        defaults = [format_default(fields[name].get_default(call_default_factory=True)) for name in names_in(names)]
        if documented == "bundled":
            assert set(defaults) == {"none"}
        else:
            assert re.sub(r"[`\[\]]", "", documented) == ", ".join(defaults)


def test_every_other_setting_variable_and_reason_is_named():
    names = list(settings.VARIABLES)
    for model in (settings.ModelSettings, settings.ServerSettings, settings.MemorySettings, settings.EmbeddingSettings):
        names += model.model_fields
    text = text_of("docs/configuration.md")
    assert [name for name in names if name not in text] == []
    assert [names_in(row[0])[0] for row in table("docs/gates.md", "Reason")] == list(Reason)


def test_the_other_defaults_and_choices_are_as_given():
    text = text_of("docs/configuration.md")
    model_cells = {row[0]: row[2] for row in table("docs/configuration.md", "Key")}
    meanings = {row[0]: row[2] for row in table("docs/configuration.md", "Setting")}
    server = settings.ServerSettings()
    fields = settings.ModelSettings.model_fields
    assert model_cells["`timeout_seconds`"] == format_default(fields["timeout_seconds"].default)
    assert set(names_in(model_cells["`structured_output`"])) == set(get_args(fields["structured_output"].annotation))
    extractors = get_args(settings.BackendSettings.model_fields["extractor"].annotation)
    assert set(names_in(meanings["`extractor`"])) == set(extractors)
    assert f"({server.requests_per_minute:,})" in text
    assert f"host: {server.host}, port: {server.port}" in text


def test_the_extras_are_the_packages():
    extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
    assert set(names_in_first_column(table("docs/configuration.md", "Extra"))) == set(extras)


def test_the_middlewares_arguments_are_as_given():
    documented = {}
    for row in table("docs/integration.md", "Argument"):
        for name in names_in(row[0]):
            documented[name] = row[1]
    parameters = inspect.signature(MemoryMiddleware).parameters
    assert list(documented) == list(parameters)
    for name, parameter in parameters.items():
        if parameter.default is not None:
            assert documented[name] == format_default(parameter.default), name


def test_the_limits_are_as_given():
    limits = {what: re.match(r"[\d,]*\d", limit)[0] for what, limit in table("docs/operations.md", "What")}
    enforced = [
        MAX_FACT_CHARS,
        MAX_NOTE_CHARS,
        MAX_PROPOSAL_CHARS,
        MAX_QUERY_CHARS,
        MAX_ID_CHARS,
        MAX_MESSAGES,
        MAX_QUEUED_ENTRIES,
    ]
    assert list(limits.values()) == [f"{number:,}" for number in enforced]


def test_every_variable_that_the_code_reads_is_known():
    source = "".join(map(text_of, PROJECT.glob("qcdoc_mem/**/*.py")))
    assert set(re.findall(r"QCDOC_MEM_[A-Z_]+", source)) == set(settings.VARIABLES)


def test_the_layers_are_those_that_imports_are_checked_against():
    contract = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    enforced = [layer.split(" : ") for layer in contract["layers"]]
    documented = [names_in(row[0]) for row in table("docs/architecture.md", "Layer")]
    assert documented == enforced
