"""Run one function on many tasks: here, in other processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

from isbl_cli.errors import UserError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.scheduler and self.jobs > 1:
            raise UserError("Give --jobs or --scheduler, not both: a cluster has its own number of workers.")

    @property
    def serial(self) -> bool:
        return self.jobs == 1 and not self.scheduler

    def map(
        self, function: Callable[[Any, Any], Result], common: Any, tasks: Sequence[Any]
    ) -> Iterator[Result]:
        """`function(common, task)` for each task, in order. It may run twice, so it must be pure."""
        if self.scheduler:
            return _on_cluster(self.scheduler, function, common, tasks)
        return _in_processes(self.jobs, function, common, tasks)


def _in_processes(
    jobs: int, function: Callable[[Any, Any], Result], common: Any, tasks: Sequence[Any]
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    # joblib gives each process its share of the BLAS threads, and maps large arrays instead of copying.
    parallel = Parallel(max(1, min(jobs, len(tasks))), return_as="generator", batch_size=1)
    try:
        yield from parallel(delayed(function)(common, task) for task in tasks)
    except BrokenExecutor as error:
        raise UserError(
            "A worker process was killed, most likely for lack of memory. Run again with fewer --jobs."
        ) from error


def _first(*values: Any) -> Any:
    return values[0]


def _on_cluster(
    address: str, function: Callable[[Any, Any], Result], common: Any, tasks: Sequence[Any]
) -> Iterator[Result]:
    import warnings

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UserError("--scheduler needs Dask. Install isbl with its `dask` extra.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        if not (n_workers := len(client.nthreads())):
            raise UserError(f"The Dask scheduler at {address} has no workers. Start some with: dask worker")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not scattered, so that it outlives the worker that holds it.
            held = client.submit(_first, common, pure=False)
        running = []  # a bounded window, so that results do not pile up on the workers
        try:
            for task in tasks:
                running.append(client.submit(function, held, task, pure=False))
                if len(running) > 4 * n_workers:
                    yield running.pop(0).result()
            while running:
                yield running.pop(0).result()
        except KilledWorker as error:
            raise UserError("One task has killed several workers in turn. Give them more memory.") from error
        except Exception as error:
            # Which error Dask raises depends on the call that it was in.
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise UserError(f"The Dask scheduler at {address} was lost. Start it, and run again.") from error
