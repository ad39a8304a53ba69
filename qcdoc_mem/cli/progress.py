"""Progress displays on standard error. They are shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.console.terminal import without_filter


@contextmanager
def progress_bar(label: str, count_steps: Callable[[], int]) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield a function that advances it by one step.

    `count_steps` returns the total. It is called only if the display is shown.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(file=without_filter(sys.stderr))
    if not console.is_terminal:
        yield lambda: None
        return
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True) as progress:
        task = progress.add_task(label, total=count_steps())
        yield lambda: progress.advance(task)


@contextmanager
def progress_counter(label: str, noun: str) -> Iterator[Callable[[int], None]]:
    """Show a running count, for work whose total is not known, and yield a function that sets the count."""
    from rich.console import Console

    console = Console(file=without_filter(sys.stderr))
    if not console.is_terminal:
        yield lambda _: None
        return
    with console.status(label) as status:
        yield lambda number: status.update(f"{label}: {format_count(number, noun)}")
