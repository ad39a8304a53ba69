"""The five options that every command takes, and decorators that adjust them for one command.

The adjusting decorators go above `common_options` (or `with_session`), because they change the options that it added.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from qcdoc_mem.console import command
from qcdoc_mem.errors import InvalidRequestError

_Function = TypeVar("_Function", bound=Callable[..., Any])


def common_options(function: _Function) -> _Function:
    """Add the options that are passed as `user`, `agent`, `data_dir`, `config` and `as_json`."""
    options = (
        click.option("--user", metavar="ID", help="Whose memory to use.  [default: the default user]"),
        click.option("--agent", metavar="NAME", help="Which agent's facts to use."),
        command.data_dir_option,
        command.config_option,
        click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    )
    for option in reversed(options):
        function = option(function)
    return function


def defaults_to_all_users(function: _Function) -> _Function:
    """Change the help for --user, to say that the command covers every user without it."""
    for option in _find_options(function, "user"):
        option.help = "Only this user.  [default: everyone]"
    return function


def ignore_options(*names: str) -> Callable[[_Function], _Function]:
    """Accept common options that make no difference to this command, but neither list them nor pass them to it."""

    def decorate(function: _Function) -> _Function:
        for option in _find_options(function, *names):
            option.hidden = True
            option.expose_value = False
        return function

    return decorate


def refuse_options(*names: str, because: str) -> Callable[[_Function], _Function]:
    """Refuse common options that look as if they limit the command, but cannot. They are passed to it as None."""

    def refuse(_context: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            raise InvalidRequestError(f"leave {option.opts[0]} out: {because}")

    def decorate(function: _Function) -> _Function:
        for option in _find_options(function, *names):
            option.hidden = True
            option.callback = refuse
        return function

    return decorate


def _find_options(function: Any, *names: str) -> list[click.Option]:
    return [option for option in function.__click_params__ if option.name in names]
