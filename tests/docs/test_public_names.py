"""A Python name is public only if the manual lists it."""

from importlib import import_module

from tests.docs.pages import names_in, table
from tests.promises import surface

LISTED = {names_in(module)[0]: names_in(names) for module, names in table("docs/extending.md", "Module")}


def test_the_manual_lists_exactly_the_names_that_are_exported_and_recorded():
    assert sorted(LISTED) == sorted(surface.MODULES)
    for module, names in LISTED.items():
        assert sorted(names) == sorted(import_module(module).__all__), module
