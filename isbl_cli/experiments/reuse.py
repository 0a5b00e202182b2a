"""Reuse work between the fits of one seed, and still charge each fit for it."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

Value = TypeVar("Value")


class Reuse:
    """The latest result of each named step. `seconds_saved` adds up what the reused ones first cost."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[object, Any, float]] = {}
        self.seconds_saved = 0.0

    def get(self, step: str, key: object, compute: Callable[[], Value]) -> Value:
        """`compute()`, unless this step's last call had an equal key. Callers must only read the result."""
        if step in self._latest and self._latest[step][0] == key:
            self.seconds_saved += self._latest[step][2]
        else:
            self._latest.pop(step, None)  # free the old result before making the new one
            start = perf_counter()
            self._latest[step] = key, compute(), perf_counter() - start
        return self._latest[step][1]
