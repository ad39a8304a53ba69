"""Keeps the names of private classes out of the errors that callers see."""

import inspect


def name_methods_after(public_class: type, implementation: type) -> None:
    """Give the public class's name to the functions that implement its methods.

    When a call has a wrong argument, Python names the class in which the method was written. After this, the error
    reads "MemoryService.remember() got an unexpected keyword argument", wherever `remember` was written.
    """
    for name, _ in inspect.getmembers(public_class, _is_written_in_python):
        if name.startswith("_") and name != "__init__":
            continue
        method = getattr(implementation, name)
        function = getattr(method, "__func__", method)  # A class method wraps its function.
        function.__qualname__ = f"{public_class.__name__}.{name}"
        function.__module__ = public_class.__module__


def _is_written_in_python(member: object) -> bool:
    return inspect.isfunction(member) or inspect.ismethod(member)
