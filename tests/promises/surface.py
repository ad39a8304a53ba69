"""The public surface, as what each name offers to a program and what it demands of one.

A later version may offer more and demand less. `python -m tests.promises.surface` records what has been added, and
refuses to record a break.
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
from qcdoc_mem.storage.port import Backlog

SNAPSHOT = Path(__file__).with_name("surface.json")
MODULES = [f"qcdoc_mem{name}" for name in ("", ".contract", ".middleware", ".results", ".service", ".settings")]
_SETTINGS = ("BackendSettings", "EmbeddingSettings", "MemorySettings", "ModelSettings", "ServerSettings")
_LIMITS = {"at most": ("maximum", "exclusiveMaximum", "maxLength", "maxItems")}
_LIMITS["at least"] = ("minimum", "exclusiveMinimum", "minLength", "minItems")


def current():
    """Return `{name: [offers, demands]}`."""
    entries = [*(entry for name in MODULES for entry in _module(name)), *_settings(), *_servers()]
    entries += [*_command("qcdoc-mem", cli), *_command("qcdoc-mem-mcp", serve)]
    words = {"reasons": Reason, "categories": CATEGORIES, "summaries": SUMMARY_SECTIONS, "note types": NOTE_TYPES}
    words |= {"prompt files": PROMPT_FILES, "pattern kinds": PATTERN_KINDS}
    words |= {"error kinds": [kind.kind for kind in QcdocMemError.__subclasses__()]}
    entries += _proposal()
    entries += ((name, map(str, values), []) for name, values in words.items())
    return tabled(entries)


def tabled(entries):
    return {name: [sorted(set(offers)), sorted(set(demands))] for name, offers, demands in entries}


def breaks(old, new):
    """Describe each way in which a program written against `old` could fail on `new`."""
    for name, (offered, demanded) in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        offers, demands = new[name]
        yield from (f"{name} has lost: {each}" for each in offered if each not in offers)
        yield from (f"{name} now: {each}" for each in demands if not any(_implies(was, each) for was in demanded))


def _implies(old, new):
    limits = [re.fullmatch(r"(at most|at least) (\S+)", each) for each in (old, new)]
    if not all(limits) or limits[0][1] != limits[1][1]:
        return old == new
    before, after = (float(each[2]) for each in limits)
    return before <= after if limits[0][1] == "at most" else before >= after


# Python


def _module(module_name):
    module = import_module(module_name)
    yield module_name, module.__all__, []
    for name in module.__all__:
        value = getattr(module, name)
        if typing_extensions.is_typeddict(value):
            yield from result(name, value)
        elif isinstance(value, type):
            yield from _class(name, value)
        elif callable(value):
            yield from function(name, value)


def _class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("qcdoc_mem")]
    members = {key for base in ours for key in (*vars(base), *vars(base).get("__annotations__", ()))}
    members = {key for key in members if key[0] != "_" or key in ("__enter__", "__exit__")}
    bases = [f"is a {base.__name__}" for base in kind.__mro__ if base not in (*ours, typing.Generic, object)]
    if issubclass(kind, BaseModel):
        yield name, [*kind.model_fields, "is a BaseModel"], []
        return
    yield name, [*members, *bases], [f"needs {each}" for each in getattr(kind, "__abstractmethods__", ())]
    if dataclasses.is_dataclass(kind) or (not hasattr(kind, "rank") and any("__init__" in vars(b) for b in ours)):
        yield from function(f"{name}()", kind.__init__)
    for key in sorted(members):
        if inspect.isroutine(member := getattr(kind, key, None)) and key[0] != "_":
            yield from function(f"{name}.{key}", member, overridden=kind is MemoryManager or key == "rank")


def function(name, value, *, overridden=False):
    """A method that users override is called by us, so there even an optional argument is a demand."""
    signature = inspect.signature(value)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    fixed = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    demands = [f"needs {each.name}" for each in fixed if overridden or each.default is each.empty]
    demands += (f"may return {each}" for each in _alternatives(signature.return_annotation))
    yield name, ["is awaited" if inspect.iscoroutinefunction(value) else "is called"], demands
    for position, each in enumerate(parameters):
        offers = [f"takes {kind}" for kind in _alternatives(each.annotation)]
        offers += [f"position {position}"] if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) else []
        offers += ["by keyword"] if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD) else []
        offers += [f"defaults to {each.default!r}"] if each.default is not each.empty else []
        yield f"{name}: {each.name}", offers, []


def result(name, kind):
    """Whatever a key may hold is a demand, since a program must be ready for it."""
    for key, hint in typing_extensions.get_type_hints(kind).items():
        demands = [f"may be {each}" for each in _alternatives(hint)]
        yield f"{name}[{key}]", [], demands + ([] if key in kind.__required_keys__ else ["may be missing"])


def _alternatives(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return sorted(each for argument in arguments for each in _alternatives(argument))
    if origin is typing.Literal:
        return sorted(map(repr, arguments))
    if isinstance(hint, list):
        return [f"({', '.join(' | '.join(_alternatives(each)) for each in hint)})"]
    if origin:
        return [f"{origin.__name__}[{', '.join(' | '.join(_alternatives(each)) for each in arguments)}]"]
    return ["None" if hint in (None, type(None)) else getattr(hint, "__name__", str(hint))]


# Settings, tools and commands


def _settings():
    for name in _SETTINGS:
        yield from schema(f"setting {name}", getattr(settings, name).model_json_schema())
    yield "environment", settings.VARIABLES, []


def _proposal():
    for name, decisions in proposal_schema(CATEGORIES)["properties"].items():
        # A model is asked for every field, though a caller may leave some out.
        yield from schema(f"proposal {name}", {"properties": decisions["items"]["properties"]})


def _servers():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.yaml").touch()
        with open_memory(config=Path(folder, "empty.yaml"), storage_path=folder, extractor="none") as memory:
            server, tools = build_server(*manager_and_defaults(memory)), memory_tools(memory)
    for tool in asyncio.run(server.list_tools()):
        yield from schema(f"MCP tool {tool.name}", tool.input_schema)
        shape = tool.output_schema
        for key in shape["properties"]:
            yield f"MCP tool {tool.name}[{key}]", [], [] if key in shape.get("required", ()) else ["may be missing"]
    for prompt in asyncio.run(server.list_prompts()):
        needs = [f"needs {each.name}" for each in prompt.arguments if each.required]
        yield f"MCP prompt {prompt.name}", [each.name for each in prompt.arguments], needs
    yield "MCP resources", [str(each.uri) for each in asyncio.run(server.list_resources())], []
    apps = server.sse_app(), server.streamable_http_app()
    yield "MCP routes", [route.path for app in apps for route in app.routes], []
    for tool in tools:
        yield from schema(f"LangChain tool {tool.name}", tool.tool_call_schema.model_json_schema())
    (metrics := Metrics()).watch_queue(lambda: Backlog(0, 0, None))
    yield "metrics", [family.name for family in metrics.registry.collect()], []


def schema(name, shape):
    """Describe a JSON Schema of arguments."""
    yield name, [], [f"needs {key}" for key in shape.get("required", ())]
    for key, given in shape["properties"].items():
        yield f"{name}: {key}", *_value(given)


def _value(given):
    offers, demands = [f"defaults to {given['default']!r}"] if given.get("default") is not None else [], []
    for shape in given.get("anyOf", [given]):
        offers += [f"takes {shape['type']}"] if "type" in shape else [] if "$ref" in shape else ["takes anything"]
        offers += (f"takes {each!r}" for each in shape.get("enum", ()))
        demands += [f"{word} {shape[key]}" for word, keys in _LIMITS.items() for key in keys if key in shape]
        demands += [f"has a fixed {key}" for key in ("enum", "pattern", "format") if key in shape]
        if "items" in shape:
            inner = _value(shape["items"])
            offers, demands = offers + [f"item {x}" for x in inner[0]], demands + [f"item {x}" for x in inner[1]]
    return offers, demands


def _command(name, value):
    yield from command(name, value)
    for each in value.list_commands(None) if isinstance(value, click.Group) else ():
        yield from _command(f"{name} {each}", value.get_command(None, each))


def command(name, value):
    """An argument is known by its position, and an option by each of its spellings."""
    arguments = [each for each in value.params if isinstance(each, click.Argument)]
    named = [(f"argument {position}", each) for position, each in enumerate(arguments, 1)]
    named += ((flag, o) for o in value.params if o not in arguments for flag in (*o.opts, *o.secondary_opts))
    yield name, [], [f"needs {key}" for key, each in named if each.required]
    for key, each in named:
        kind, is_flag = each.type, getattr(each, "is_flag", False)
        offers = ["is a switch" if is_flag else "takes a value"]
        offers += ["takes several"] if each.multiple or each.nargs == -1 else []
        offers += (f"takes {choice}" for choice in getattr(kind, "choices", ()))
        offers += [f"defaults to {each.default!r}"] if type(each.default) in (int, float, str) else []
        limits = {"at least": getattr(kind, "min", None), "at most": getattr(kind, "max", None)}
        demands = [f"{word} {limit}" for word, limit in limits.items() if limit is not None]
        kinds = {click.types.IntParamType: "whole", click.types.FloatParamType: "a number", click.Choice: "a choice"}
        demands += (f"must be {word}" for base, word in kinds.items() if isinstance(kind, base))
        yield f"{name}: {key}", offers, demands + (["is refused"] if each.callback and each.hidden else [])


if __name__ == "__main__":
    surface = current()
    broken = list(breaks(json.loads(SNAPSHOT.read_text("utf-8")), surface))
    if broken and "--accept-breaks" not in sys.argv:
        advice = "If users gain by it, put the upgrade step in CHANGELOG.md, and pass --accept-breaks."
        sys.exit("\n".join(["These would break programs that people have written:", *broken, advice]))
    rows = (f"{json.dumps(name)}: {json.dumps(surface[name])}" for name in sorted(surface))
    SNAPSHOT.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
