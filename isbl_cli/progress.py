"""Say what a long command is doing. Nothing shows unless a display is open, as it is on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def showing(display: "Progress | None") -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        if display:
            display.stop()  # an error leaves the stage of a generator open


@contextmanager
def stage(doing: str) -> Iterator[Callable[[str], None]]:
    """A line that lasts as long as the block. Gives a function that says how far it has come."""
    if (display := _display.get()) is None:
        yield lambda _: None
        return
    task = display.add_task(doing)
    display.start()
    try:
        yield lambda far: display.update(task, description=f"{doing}: {far}")
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
