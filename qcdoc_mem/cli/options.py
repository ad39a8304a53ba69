"""The five options that every subcommand takes, and what becomes of those that do not apply to one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import click

from qcdoc_mem.console import command
from qcdoc_mem.errors import InvalidRequestError

_F = TypeVar("_F", bound=Callable[..., Any])


def common_options(function: _F) -> _F:
    """Pass `user`, `agent`, `data_dir`, `config` and `as_json`. The decorators below go above this one."""
    options = (
        click.option("--user", metavar="ID", help="Whose memory.  [default: the default user]"),
        click.option("--agent", metavar="NAME", help="Which agent's facts."),
        command.data_dir_option,
        command.config_option,
        click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    )
    for option in reversed(options):
        function = option(function)
    return function


def for_everyone(function: _F) -> _F:
    """Say in the help that no --user means all of them."""
    for option in _options(function, "user"):
        option.help = "Only this user.  [default: everyone]"
    return function


def ignoring(*names: str) -> Callable[[_F], _F]:
    """Accept options that can make no difference, without listing or passing them."""

    def decorate(function: _F) -> _F:
        for option in _options(function, *names):
            option.hidden, option.expose_value = True, False
        return function

    return decorate


def refusing(*names: str, because: str) -> Callable[[_F], _F]:
    """Refuse options that would seem to narrow a job and could not. They are passed as None."""

    def decorate(function: _F) -> _F:
        for option in _options(function, *names):
            option.hidden, option.callback = True, partial(_refuse, because)
        return function

    return decorate


def _refuse(reason: str, _: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        raise InvalidRequestError(f"leave {option.opts[0]} out: {reason}")


def _options(function: Any, *names: str) -> Iterator[click.Option]:
    return (option for option in function.__click_params__ if option.name in names)
