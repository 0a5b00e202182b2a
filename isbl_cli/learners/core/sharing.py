"""Let a series of fits on the same rows reuse the work that needs no labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from time import perf_counter
from typing import Any, TypeVar, cast

Step = TypeVar("Step", bound=Callable[..., Any])


@dataclass
class _Result:
    arguments: tuple[Any, ...]
    value: Any
    seconds: float


class SharedWork:
    """The latest result of each `@shared` step.

    Arrays are matched by identity, so the caller must not change them between fits.
    Shared steps must not call each other, or their time would be counted twice.
    """

    def __init__(self) -> None:
        self._latest: dict[Callable[..., Any], _Result] = {}
        self.seconds_saved = 0.0

    @contextmanager
    def active(self) -> Iterator[None]:
        """Share work inside this block; `seconds_saved` is what its reused steps first cost."""
        self.seconds_saved = 0.0
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def call(self, step: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if step in self._latest and _same(self._latest[step].arguments, arguments):
            self.seconds_saved += self._latest[step].seconds
        else:
            self._latest.pop(step, None)  # free the old result before making the new one
            start = perf_counter()
            value = step(*arguments)
            self._latest[step] = _Result(arguments, value, perf_counter() - start)
        return self._latest[step].value


_ACTIVE: ContextVar[SharedWork | None] = ContextVar("shared_work", default=None)


def _same(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    plain = (int, float, str)
    return len(first) == len(second) and all(
        a is b or (isinstance(a, plain) and isinstance(b, plain) and a == b)
        for a, b in zip(first, second, strict=True)
    )


def shared(step: Step) -> Step:
    """Mark a pure function whose result callers only read. Calls with keywords are never shared."""

    @wraps(step)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        work = _ACTIVE.get()
        return step(*arguments, **keywords) if work is None or keywords else work.call(step, arguments)

    return cast(Step, wrapper)
