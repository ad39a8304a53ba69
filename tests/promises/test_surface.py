"""A program that was written against a release keeps working."""

import json
from typing import NotRequired, TypedDict

import click
import pytest

from tests.promises import surface


@pytest.fixture(scope="module")
def recorded():
    """The surface as `surface.json` records it."""
    return json.loads(surface.SNAPSHOT.read_text("utf-8"))


def test_nothing_public_is_removed_or_narrowed(recorded):
    assert surface.find_breaks(recorded, surface.current()) == []


def test_whatever_is_public_is_recorded(recorded):
    assert surface.current() == recorded, "run: python -m tests.promises.surface"


def function(parameters):
    """Return the surface of a function with this parameter list."""
    namespace = {}
    exec(f"def f({parameters}): pass", namespace)
    return surface.to_table(surface.describe_function("f", namespace["f"]))


def command(*flags, **settings):
    """Return the surface of a command with one option."""
    option = click.Option(flags, **settings)
    return surface.to_table(surface.describe_command("c", click.Command("c", params=[option])))


def tool(required=(), **properties):
    """Return the surface of a tool whose arguments have these schemas."""
    return surface.to_table(surface.describe_schema("t", {"properties": properties, "required": required}))


def result(**keys):
    """Return the surface of a result whose keys have these types."""
    return surface.to_table(surface.describe_result("r", TypedDict("R", keys)))


WIDE_AND_NARROW = {
    "an argument is removed": (function("a, b=1"), function("a")),
    "an argument becomes required": (function("a=None"), function("a")),
    "an argument becomes a keyword": (function("a"), function("*, a")),
    "an argument takes fewer types": (function("a: int | str"), function("a: int")),
    "a flag loses a spelling": (command("--yes", "-y"), command("--yes")),
    "a flag becomes required": (command("--to"), command("--to", required=True)),
    "a flag loses a choice": (command("--as", type=click.Choice("ab")), command("--as", type=click.Choice("a"))),
    "a flag's range shrinks": (command("-n", type=click.IntRange(0, 9)), command("-n", type=click.IntRange(0, 5))),
    "a tool needs more": (tool(a={"type": "string"}), tool(["a"], a={"type": "string"})),
    "a tool gains a limit": (tool(a={"type": "string"}), tool(a={"type": "string", "maxLength": 5})),
    "a tool's limit rises": (tool(a={"type": "integer", "minimum": 0}), tool(a={"type": "integer", "minimum": 1})),
    "a tool's list takes less": (
        tool(a={"type": "array", "items": {"enum": "ab"}}),
        tool(a={"type": "array", "items": {"enum": "a"}}),
    ),
    "a result loses a key": (result(a=int, b=int), result(a=int)),
    "a result may be null": (result(a=int), result(a=int | None)),
    "a result may lack a key": (result(a=int), result(a=NotRequired[int])),
}


@pytest.mark.parametrize("change", WIDE_AND_NARROW)
def test_narrowing_is_a_break_and_widening_is_not(change):
    wide, narrow = WIDE_AND_NARROW[change]
    assert surface.find_breaks(wide, narrow)
    assert surface.find_breaks(narrow, wide) == []


@pytest.mark.parametrize(("old", "new"), [("a, b", "b, a"), ("a=1", "a=2"), ("a", "a, *, b")])
def test_a_new_order_default_or_required_argument_is_a_break(old, new):
    assert surface.find_breaks(function(old), function(new))
