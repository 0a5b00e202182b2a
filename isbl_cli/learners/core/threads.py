"""Use every core for work that BLAS alone would leave on one."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # each holds a block of rows, and Python's lock caps the gain
_LENDING = Lock()  # the BLAS limit is the whole process's, so only one caller at a time may change it


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _unseen_blas_threads() -> int:
    """threadpoolctl cannot see Apple's Accelerate. joblib and Dask limit their workers by these variables."""
    asked = (os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"))
    return min([cpu_count(), *(max(1, int(count)) for count in asked if count.isdecimal())])


@contextmanager
def one_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and say how many it had.

    NumPy and SciPy each bring a BLAS whose idle threads spin, so a small threaded product slows what follows.
    """
    if not _LENDING.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = min((library["num_threads"] for library in _blas().info()), default=0)
        with _blas().limit(limits=1):
            yield allowed or _unseen_blas_threads()
    finally:
        _LENDING.release()


def threaded(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order, on the threads that BLAS was allowed, and never on more."""
    items = list(items)
    with one_thread() as allowed:
        if (count := min(allowed, len(items), _MOST_THREADS)) < 2:
            return list(map(function, items))
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(function, items))
