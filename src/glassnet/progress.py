"""The progress bar, on stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress_bar(stays: bool) -> Iterator[Callable[..., None]]:
    """A function that takes the share done, and perhaps a label. Unless it stays, the bar is for a terminal alone."""
    from rich.console import Console
    from rich.progress import Progress

    is_hidden = not (stays or sys.stderr.isatty())
    with Progress(console=Console(stderr=True), transient=not stays, redirect_stdout=False, disable=is_hidden) as bar:
        task = bar.add_task("Training", total=1)
        yield lambda share, label=None: bar.update(task, completed=share, description=label)


def tracked(steps: Sequence[T], label: str, is_shown: bool = True) -> Iterator[T]:
    if not is_shown:
        yield from steps
        return
    with progress_bar(stays=False) as draw:
        for done, step in enumerate(steps):
            draw(done / len(steps), label)
            yield step
