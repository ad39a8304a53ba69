"""What a programmer sees of the public methods: their docstrings, and the errors for a wrong argument."""

import asyncio
import inspect
import re

import pytest

from qcdoc_mem import MemoryService, contract, results
from qcdoc_mem.contract import MemoryManager
from qcdoc_mem.service import manager_and_defaults


def public_methods(owner):
    members = inspect.getmembers(owner, inspect.isroutine)
    return {name: method for name, method in members if not name.startswith("_")}


def test_a_wrong_keyword_names_the_service_and_no_private_class(opened):
    memory = opened()
    for name, method in public_methods(memory).items():
        if inspect.iscoroutinefunction(method):
            with pytest.raises(TypeError, match=rf"^MemoryService\.{name.removeprefix('a')}\(\) got an unexpected"):
                asyncio.run(method(no_such_keyword=1))
        else:
            with pytest.raises(TypeError, match=rf"^MemoryService\.{name}\(\) got an unexpected keyword"):
                method(no_such_keyword=1)
    with pytest.raises(TypeError, match=r"^MemoryService\.__init__\(\) got an unexpected keyword"):
        MemoryService(*manager_and_defaults(memory), no_such_keyword=1)


def test_a_wrong_keyword_names_the_contract_and_not_the_built_in_manager(opened):
    manager, _ = manager_and_defaults(opened())
    for name in public_methods(MemoryManager):
        with pytest.raises(TypeError, match=rf"^MemoryManager\.{name}\(\) got an unexpected keyword"):
            getattr(manager, name)(no_such_keyword=1)


def test_every_public_method_documents_its_arguments_and_its_result():
    functions = [*public_methods(MemoryService).values(), *public_methods(MemoryManager).values()]
    functions += [function for name, function in public_methods(contract).items() if name in contract.__all__]
    for function in functions:
        docstring = inspect.getdoc(function)
        signature = inspect.signature(function)
        arguments_section = docstring.partition("\nArgs:\n")[2].partition("\n\n")[0]
        documented = re.findall(r"^    \**(\w+):", arguments_section, re.MULTILINE)
        assert documented == [name for name in signature.parameters if name != "self"], function
        assert ("\nReturns:\n" in docstring) == (signature.return_annotation is not None), function


def test_every_service_method_documents_its_errors():
    for name, method in public_methods(MemoryService).items():
        assert "\nRaises:\n" in inspect.getdoc(method), name


def test_every_key_of_a_result_has_a_docstring():
    for module in {inspect.getmodule(getattr(results, name)) for name in results.__all__}:
        keys_without_docstring = re.findall(r'^    (\w+): .*\n(?!    """)', inspect.getsource(module), re.MULTILINE)
        assert keys_without_docstring == [], module
