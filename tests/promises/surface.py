"""Describes everything that is public, so that a change which would break a user's program is noticed.

The surface has an entry for each public name, argument, result key, setting, tool and flag. An entry lists what it
offers to a program ("takes str", "defaults to 10") and what it demands of one ("needs user_id", "may be None"). A later
version may offer more and demand less. The wording of those phrases is the format of `surface.json`.

`python -m tests.promises.surface` records what has been added, and refuses to record a break.
"""

import asyncio
import dataclasses
import inspect
import json
import re
import sys
import tempfile
import types
import typing
from importlib import import_module
from pathlib import Path

import click
import typing_extensions
from pydantic import BaseModel

from qcdoc_mem import QcdocMemError, open_memory, settings
from qcdoc_mem.cli.main import cli
from qcdoc_mem.contract import MemoryManager
from qcdoc_mem.mcp.main import serve
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.middleware import memory_tools
from qcdoc_mem.models.proposal import proposal_schema
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import CATEGORIES, NOTE_TYPES, SUMMARY_SECTIONS
from qcdoc_mem.prompts.overrides import PATTERN_KINDS, PROMPT_FILES
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.storage.scheduling import Backlog

SNAPSHOT = Path(__file__).with_name("surface.json")
MODULES = [
    "qcdoc_mem",
    "qcdoc_mem.contract",
    "qcdoc_mem.middleware",
    "qcdoc_mem.results",
    "qcdoc_mem.service",
    "qcdoc_mem.settings",
]
_SETTINGS_CLASSES = ("BackendSettings", "EmbeddingSettings", "MemorySettings", "ModelSettings", "ServerSettings")
_SCHEMA_LIMITS = {
    "maximum": "at most",
    "exclusiveMaximum": "at most",
    "maxLength": "at most",
    "maxItems": "at most",
    "minimum": "at least",
    "exclusiveMinimum": "at least",
    "minLength": "at least",
    "minItems": "at least",
}
_LIMIT = re.compile(r"(?P<direction>at most|at least) (?P<number>\S+)")
_CLICK_TYPES = {click.types.IntParamType: "whole", click.types.FloatParamType: "a number", click.Choice: "a choice"}


@dataclasses.dataclass
class Entry:
    """One public thing, with what it offers to a program and what it demands of one."""

    name: str
    offers: list[str] = dataclasses.field(default_factory=list)
    demands: list[str] = dataclasses.field(default_factory=list)


def current():
    """Return the surface of the code as it is, as `{name: [offers, demands]}`."""
    entries = []
    for module_name in MODULES:
        entries += _describe_module(module_name)
    entries += _describe_settings()
    entries += _describe_tools()
    entries.append(_describe_metrics())
    entries += _describe_command_tree("qcdoc-mem", cli)
    entries += _describe_command_tree("qcdoc-mem-mcp", serve)
    entries += _describe_proposal()
    entries += _describe_vocabularies()
    return to_table(entries)


def to_table(entries):
    """Convert entries to `{name: [offers, demands]}`. Of two entries with one name, the later is kept."""
    return {entry.name: [sorted(set(entry.offers)), sorted(set(entry.demands))] for entry in entries}


# Comparing two surfaces


def find_breaks(old, new):
    """Describe each way in which a program written against the `old` surface could fail on the `new` one."""
    breaks = []
    for name, (old_offers, old_demands) in old.items():
        if name not in new:
            breaks.append(f"{name} is gone")
            continue
        new_offers, new_demands = new[name]
        for offer in old_offers:
            if offer not in new_offers:
                breaks.append(f"{name} has lost: {offer}")
        for demand in new_demands:
            if not any(_implies(old_demand, demand) for old_demand in old_demands):
                breaks.append(f"{name} now: {demand}")
    return breaks


def _implies(old_demand, new_demand):
    """Return whether a program that meets the old demand meets the new one, as "at most 5" implies "at most 9"."""
    old_limit = _LIMIT.fullmatch(old_demand)
    new_limit = _LIMIT.fullmatch(new_demand)
    if not old_limit or not new_limit or old_limit["direction"] != new_limit["direction"]:
        return old_demand == new_demand
    if old_limit["direction"] == "at most":
        return float(old_limit["number"]) <= float(new_limit["number"])
    return float(old_limit["number"]) >= float(new_limit["number"])


# Python names


def _describe_module(module_name):
    module = import_module(module_name)
    yield Entry(module_name, offers=list(module.__all__))
    for name in module.__all__:
        value = getattr(module, name)
        if typing_extensions.is_typeddict(value):
            yield from describe_result(name, value)
        elif isinstance(value, type):
            yield from _describe_class(name, value)
        elif callable(value):
            yield from describe_function(name, value)


def _describe_class(name, cls):
    if issubclass(cls, BaseModel):
        yield Entry(name, offers=[*cls.model_fields, "is a BaseModel"])
        return

    our_bases = [base for base in cls.__mro__ if base.__module__.startswith("qcdoc_mem")]
    members = _public_members(our_bases)
    entry = Entry(name, offers=list(members))
    for base in cls.__mro__:
        if base not in (*our_bases, typing.Generic, object):
            entry.offers.append(f"is a {base.__name__}")
    for method_name in getattr(cls, "__abstractmethods__", ()):
        entry.demands.append(f"needs {method_name}")
    yield entry

    # The class with `rank` is a protocol that users implement, so its constructor is no promise.
    has_constructor = not hasattr(cls, "rank") and any("__init__" in vars(base) for base in our_bases)
    if dataclasses.is_dataclass(cls) or has_constructor:
        yield from describe_function(f"{name}()", cls.__init__)

    for member_name in members:
        member = getattr(cls, member_name, None)
        if inspect.isroutine(member) and not member_name.startswith("_"):
            is_overridden = cls is MemoryManager or member_name == "rank"
            yield from describe_function(f"{name}.{member_name}", member, is_overridden=is_overridden)


def _public_members(classes):
    """Return the sorted names of the public methods and attributes that these classes define or annotate."""
    names = set()
    for cls in classes:
        names.update(vars(cls))
        names.update(vars(cls).get("__annotations__", ()))
    return sorted(name for name in names if not name.startswith("_") or name in ("__enter__", "__exit__"))


def describe_function(name, function, *, is_overridden=False):
    """Yield an entry for a function, and one for each of its parameters.

    We are the caller of a method that users override, so there even an optional parameter is a demand.
    """
    signature = inspect.signature(function)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]

    entry = Entry(name)
    entry.offers.append("is awaited" if inspect.iscoroutinefunction(function) else "is called")
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if is_overridden or parameter.default is parameter.empty:
            entry.demands.append(f"needs {parameter.name}")
    for type_name in _type_names(signature.return_annotation):
        entry.demands.append(f"may return {type_name}")
    yield entry

    for position, parameter in enumerate(parameters):
        yield _describe_parameter(name, parameter, position)


def _describe_parameter(function_name, parameter, position):
    offers = [f"takes {type_name}" for type_name in _type_names(parameter.annotation)]
    if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
        offers.append(f"position {position}")
    if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
        offers.append("by keyword")
    if parameter.default is not parameter.empty:
        offers.append(f"defaults to {parameter.default!r}")
    return Entry(f"{function_name}: {parameter.name}", offers=offers)


def describe_result(name, typed_dict):
    """Yield an entry for each key of a result. Each type of its value is a demand, since a program must handle it."""
    for key, hint in typing_extensions.get_type_hints(typed_dict).items():
        demands = [f"may be {type_name}" for type_name in _type_names(hint)]
        if key not in typed_dict.__required_keys__:
            demands.append("may be missing")
        yield Entry(f"{name}[{key}]", demands=demands)


def _type_names(hint):
    """Name each alternative of a type hint. For `list[int] | None` they are "None" and "list[int]"."""
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        names = []
        for argument in arguments:
            names += _type_names(argument)
        return sorted(names)
    if origin is typing.Literal:
        return sorted(repr(argument) for argument in arguments)
    if isinstance(hint, list):  # The parameters of a Callable.
        return [f"({_join_hints(hint)})"]
    if origin:
        return [f"{origin.__name__}[{_join_hints(arguments)}]"]
    if hint in (None, type(None)):
        return ["None"]
    return [getattr(hint, "__name__", str(hint))]


def _join_hints(hints):
    return ", ".join(" | ".join(_type_names(hint)) for hint in hints)


# Settings, proposals and tools


def _describe_settings():
    for name in _SETTINGS_CLASSES:
        yield from describe_schema(f"setting {name}", getattr(settings, name).model_json_schema())
    yield Entry("environment", offers=list(settings.VARIABLES))


def _describe_proposal():
    for name, decisions in proposal_schema(CATEGORIES)["properties"].items():
        # The schema asks a model for every field, but a caller may leave some out, so `required` is dropped.
        yield from describe_schema(f"proposal {name}", {"properties": decisions["items"]["properties"]})


def _describe_vocabularies():
    vocabularies = {
        "reasons": Reason,
        "categories": CATEGORIES,
        "summaries": SUMMARY_SECTIONS,
        "note types": NOTE_TYPES,
        "prompt files": PROMPT_FILES,
        "pattern kinds": PATTERN_KINDS,
        "error kinds": [error_class.kind for error_class in QcdocMemError.__subclasses__()],
    }
    for name, words in vocabularies.items():
        yield Entry(name, offers=[str(word) for word in words])


def _describe_tools():
    with tempfile.TemporaryDirectory() as folder:
        empty_config = Path(folder, "empty.yaml")
        empty_config.touch()
        with open_memory(config=empty_config, storage_path=folder, extractor="none") as memory:
            server = build_server(*manager_and_defaults(memory))
            langchain_tools = memory_tools(memory)
    yield from _describe_mcp_server(server)
    for tool in langchain_tools:
        yield from describe_schema(f"LangChain tool {tool.name}", tool.tool_call_schema.model_json_schema())


def _describe_mcp_server(server):
    for tool in asyncio.run(server.list_tools()):
        yield from describe_schema(f"MCP tool {tool.name}", tool.input_schema)
        for key in tool.output_schema["properties"]:
            entry = Entry(f"MCP tool {tool.name}[{key}]")
            if key not in tool.output_schema.get("required", ()):
                entry.demands.append("may be missing")
            yield entry

    for prompt in asyncio.run(server.list_prompts()):
        entry = Entry(f"MCP prompt {prompt.name}")
        for argument in prompt.arguments:
            entry.offers.append(argument.name)
            if argument.required:
                entry.demands.append(f"needs {argument.name}")
        yield entry

    resources = asyncio.run(server.list_resources())
    yield Entry("MCP resources", offers=[str(resource.uri) for resource in resources])
    routes = [*server.sse_app().routes, *server.streamable_http_app().routes]
    yield Entry("MCP routes", offers=[route.path for route in routes])


def _describe_metrics():
    metrics = Metrics()
    metrics.watch_queue(lambda: Backlog(0, 0, None))
    return Entry("metrics", offers=[family.name for family in metrics.registry.collect()])


def describe_schema(name, schema):
    """Yield an entry for a JSON Schema of arguments, and one for each argument."""
    yield Entry(name, demands=[f"needs {key}" for key in schema.get("required", ())])
    for key, value_schema in schema["properties"].items():
        yield _describe_value(f"{name}: {key}", value_schema)


def _describe_value(name, schema):
    entry = Entry(name)
    if schema.get("default") is not None:
        entry.offers.append(f"defaults to {schema['default']!r}")
    for alternative in schema.get("anyOf", [schema]):
        if "type" in alternative:
            entry.offers.append(f"takes {alternative['type']}")
        elif "$ref" not in alternative:
            entry.offers.append("takes anything")
        for choice in alternative.get("enum", ()):
            entry.offers.append(f"takes {choice!r}")
        for keyword, direction in _SCHEMA_LIMITS.items():
            if keyword in alternative:
                entry.demands.append(f"{direction} {alternative[keyword]}")
        for keyword in ("enum", "pattern", "format"):
            if keyword in alternative:
                entry.demands.append(f"has a fixed {keyword}")
        if "items" in alternative:
            item = _describe_value(name, alternative["items"])
            entry.offers += [f"item {offer}" for offer in item.offers]
            entry.demands += [f"item {demand}" for demand in item.demands]
    return entry


# Commands


def _describe_command_tree(name, command):
    yield from describe_command(name, command)
    if isinstance(command, click.Group):
        for subcommand_name in command.list_commands(None):
            yield from _describe_command_tree(f"{name} {subcommand_name}", command.get_command(None, subcommand_name))


def describe_command(name, command):
    """Yield an entry for a command, one for each argument by its position, and one for each spelling of an option."""
    parameters = {}
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for position, argument in enumerate(arguments, 1):
        parameters[f"argument {position}"] = argument
    for option in command.params:
        if option not in arguments:
            for flag in (*option.opts, *option.secondary_opts):
                parameters[flag] = option

    yield Entry(name, demands=[f"needs {label}" for label, parameter in parameters.items() if parameter.required])
    for label, parameter in parameters.items():
        yield _describe_command_parameter(f"{name}: {label}", parameter)


def _describe_command_parameter(name, parameter):
    entry = Entry(name)
    entry.offers.append("is a switch" if getattr(parameter, "is_flag", False) else "takes a value")
    if parameter.multiple or parameter.nargs == -1:
        entry.offers.append("takes several")
    for choice in getattr(parameter.type, "choices", ()):
        entry.offers.append(f"takes {choice}")
    if type(parameter.default) in (int, float, str):
        entry.offers.append(f"defaults to {parameter.default!r}")

    if getattr(parameter.type, "min", None) is not None:
        entry.demands.append(f"at least {parameter.type.min}")
    if getattr(parameter.type, "max", None) is not None:
        entry.demands.append(f"at most {parameter.type.max}")
    for click_type, description in _CLICK_TYPES.items():
        if isinstance(parameter.type, click_type):
            entry.demands.append(f"must be {description}")
    if parameter.callback and parameter.hidden:  # A common option that this command refuses.
        entry.demands.append("is refused")
    return entry


def main():
    """Record the current surface, unless that would record a break."""
    surface = current()
    breaks = find_breaks(json.loads(SNAPSHOT.read_text("utf-8")), surface)
    if breaks and "--accept-breaks" not in sys.argv:
        advice = "If users gain by it, put the upgrade step in CHANGELOG.md, and pass --accept-breaks."
        sys.exit("\n".join(["These would break programs that people have written:", *breaks, advice]))
    lines = [f"{json.dumps(name)}: {json.dumps(surface[name])}" for name in sorted(surface)]
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
