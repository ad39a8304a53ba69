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
WHO = {"user_id", "agent_name"}


@pytest.fixture(scope="module")
def public():
    return surface.current()


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_the_files_and_flags_that_a_page_names_exist(page, public):
    files = re.findall(r"`((?:[\w.]+/)+\w+\.(?:py|sql))", prose(page)) + re.findall(
        r"`((?:scripts|\.ci)/\w+)", prose(page)
    )
    theirs = page.name == "THIRD_PARTY_NOTICES.md"
    assert (
        theirs
        or [name for name in files if not any((PROJECT / top / name).exists() for top in ("", "qcdoc_mem"))] == []
    )
    flags = {name.rpartition(": ")[2] for name in public} | {"--help", *serve.params[-1].opts}
    ours = [
        code
        for code in names_in(prose(page))
        if code.split()[0] in (*cli.list_commands(None), "qcdoc-mem") or code[:2] == "--"
    ]
    assert [flag for code in ours for flag in re.findall(r"--[\w-]+", code) if flag not in flags] == []


def test_the_index_and_the_readme_lead_to_every_page():
    pages = {page.name for page in PROJECT.glob("docs/*.md")} - {"README.md"}
    assert pages <= set(re.findall(r"\]\(([\w-]+\.md)", text_of("docs/README.md")))
    assert pages <= set(re.findall(r"\]\(docs/([\w-]+\.md)", text_of("README.md")))


def test_the_commands_page_is_current():
    assert commands.page() == text_of(commands.PAGE), "run: python -m tests.docs.commands"


def test_the_operations_are_the_mcp_tools(public):
    assert set(OPERATIONS) == {found[1] for name in public if (found := re.fullmatch(r"MCP tool memory_(\w+)", name))}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_the_arguments_and_keys_given(name, public):
    _, command, arguments, result = OPERATIONS[name]
    signature = inspect.signature(getattr(MemoryService, name))
    taken = {key: each.default for key, each in signature.parameters.items() if key not in {"self", *WHO}}
    written = dict(each.partition("=")[::2] for each in names_in(re.sub(r" \([^)]*\)", "", arguments)))
    by_tool = {key.partition(": ")[2] for key in public if key.startswith(f"MCP tool memory_{name}: ")}
    assert set(written) == set(taken) == by_tool - WHO
    assert set(re.findall(r"\*\*`(\w+)", arguments)) == {key for key in taken if taken[key] is inspect.Parameter.empty}
    stated = {key: value for key, value in written.items() if value and taken[key] is not None}
    assert stated == {key: repr(taken[key]).replace("'", '"') for key in stated}
    assert all(each.split()[0] in cli.list_commands(None) for each in names_in(command))
    keys, returned = set(names_in(re.sub(r" \([^)]*\)", "", result))), signature.return_annotation
    assert not keys or returned.__required_keys__ <= keys <= set(get_type_hints(returned))


@pytest.mark.parametrize(
    ("word", "kind"), [("fact", results.FactResult), ("note", results.NoteResult), ("receipt", results.Receipt)]
)
def test_a_records_keys_are_all_given(word, kind):
    paragraph = re.search(rf"(?s)A \*\*{word}\*\* has.*?\n\n", text_of("docs/tools.md"))[0]
    assert kind.__required_keys__ <= set(names_in(paragraph))


def written_default(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:,g}"
    return ", ".join(value) if isinstance(value, tuple) and value else str(value) if value else "none"


def test_every_backend_setting_is_given_with_its_default():
    fields, rows = settings.BackendSettings.model_fields, table("docs/configuration.md", "Setting")
    assert sorted(name for row in rows for name in names_in(row[0])) == sorted(fields)
    for names, written, _ in rows:
        defaults = [written_default(fields[name].get_default(call_default_factory=True)) for name in names_in(names)]
        assert re.sub(r"[`\[\]]", "", written) == (
            "bundled" if set(defaults) == {"none"} and written == "bundled" else ", ".join(defaults)
        )


def test_every_other_setting_variable_and_reason_is_named():
    kinds = settings.ModelSettings, settings.ServerSettings, settings.MemorySettings, settings.EmbeddingSettings
    text = text_of("docs/configuration.md")
    assert [
        name
        for name in (*settings.VARIABLES, *(key for kind in kinds for key in kind.model_fields))
        if name not in text
    ] == []
    assert [names_in(row[0])[0] for row in table("docs/gates.md", "Reason")] == list(Reason)


def test_the_other_defaults_and_choices_are_as_given():
    text, model = text_of("docs/configuration.md"), {row[0]: row[2] for row in table("docs/configuration.md", "Key")}
    meanings = {row[0]: row[2] for row in table("docs/configuration.md", "Setting")}
    server, fields = settings.ServerSettings(), settings.ModelSettings.model_fields
    assert model["`timeout_seconds`"] == written_default(fields["timeout_seconds"].default)
    assert set(names_in(model["`structured_output`"])) == set(get_args(fields["structured_output"].annotation))
    extractors = get_args(settings.BackendSettings.model_fields["extractor"].annotation)
    assert set(names_in(meanings["`extractor`"])) == set(extractors)
    assert f"({server.requests_per_minute:,})" in text
    assert f"host: {server.host}, port: {server.port}" in text


def test_the_extras_are_the_packages():
    extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
    assert {name for row in table("docs/configuration.md", "Extra") for name in names_in(row[0])} == set(extras)


def test_the_middlewares_arguments_are_as_given():
    written = {name: row[1] for row in table("docs/integration.md", "Argument") for name in names_in(row[0])}
    taken = {name: each.default for name, each in inspect.signature(MemoryMiddleware).parameters.items()}
    assert list(written) == list(taken)
    assert all(written[name] == written_default(value) for name, value in taken.items() if value is not None)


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
    (contract, *_) = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    assert [" | ".join(names_in(row[0])) for row in table("docs/architecture.md", "Layer")] == contract["layers"]
