"""A progress bar for long passes. It appears only on a terminal, and leaves nothing behind."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE_SECONDS = 1.0
T = TypeVar("T")


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    )


def tracked(
    blocks: Iterable[T],
    rows: int,
    description: str = "Passing over the rows",
    size: Callable[[Any], int] = len,
) -> Iterator[T]:
    """The same blocks. `rows` is their total size, or an estimate."""
    started, done, bar = time.monotonic(), 0, None
    with ExitStack() as stack:
        for block in blocks:
            yield block
            done += size(block)
            if bar is None and time.monotonic() - started >= PATIENCE_SECONDS and _on_terminal():
                bar = stack.enter_context(_bar())
                job = bar.add_task(description, total=rows)
            if bar is not None:
                bar.update(job, completed=min(done, 0.99 * rows))


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """A moving bar, for work whose length is not known."""
    with ExitStack() as stack:
        if _on_terminal():
            stack.enter_context(_bar()).add_task(description, total=None)
        yield
