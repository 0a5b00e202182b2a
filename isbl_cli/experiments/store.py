"""Keep an experiment's rows on disk as they are made, and never lose earlier ones."""

import json
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from shutil import copy2
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.files import atomic_write, locked, write_csv, write_text
from isbl_cli.results import EXPLANATIONS, MANIFEST, REFERENCE, RUNS, read_results, read_runs

SUPERSEDED = "superseded"

log = logging.getLogger(__name__)


class RunStore:
    """The rows of the planned fits. Results outside the plan move to `superseded/`, and return with it."""

    def __init__(
        self, folder: Path, manifest: dict[str, Any], planned: Collection[str], explained: Collection[str]
    ) -> None:
        self.folder, self._manifest, self._planned, self._explained = folder, manifest, planned, explained
        self.failures: list[dict[str, Any]] = []
        self._next_save = 0.0
        self._rows: dict[tuple[str, str], dict[str, Any]] = {}
        self._begun = False
        for path in [*sorted(folder.glob(f"{SUPERSEDED}/*/{RUNS}")), folder / RUNS]:
            with suppress(UserError):  # a damaged file is set aside, not reused
                runs = read_runs(path)
                self._remember(runs[runs["fit_id"].isin(planned)].to_dict("records"))

    def has(self, fit_id: str, test_sets: Collection[str]) -> bool:
        return all((fit_id, name) in self._rows for name in test_sets)

    def add(self, rows: list[dict[str, Any]]) -> None:
        """Keep these rows. They are saved at once, unless saving would take over a twentieth of the run."""
        self._remember(rows)
        if perf_counter() >= self._next_save:
            self.save()

    @property
    def is_empty(self) -> bool:
        return not self._rows

    def save(self) -> None:
        """The folder is untouched until there is a row to save."""
        if self.is_empty:
            return
        began = perf_counter()
        if not self._begun:
            self._set_aside_other_results()
            self._begun = True
        write_text(
            self.folder / MANIFEST, json.dumps(self._manifest | {"failures": self.failures}, indent=1) + "\n"
        )
        write_csv(self.folder / RUNS, pd.DataFrame(self._rows.values()).dropna(axis=1, how="all"))
        self._next_save = began + 20 * (perf_counter() - began)

    def save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        with atomic_write(self.folder / name) as file:
            np.savez_compressed(file, **arrays)

    def _remember(self, rows: list[dict[str, Any]]) -> None:
        self._rows |= {(row["fit_id"], row["test_set"]): row for row in rows}

    def _set_aside_other_results(self) -> None:
        old = [path for path in self.folder.iterdir() if path.is_file() and not path.name.startswith(".")]
        stays = None
        with suppress(UserError):
            ids = read_results(self.folder).runs["fit_id"]
            if ids.isin(self._planned).all():
                return
            stays = EXPLANATIONS if ids.isin(self._explained).any() else None
        if not old:
            return
        archive = self.folder / SUPERSEDED / datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
        archive.mkdir(parents=True)
        # Copy all before removing any, so that a kill leaves at least one whole set.
        for path in old:
            copy2(path, archive)
        for path in old:
            if path.name != stays:
                path.unlink()
        log.warning(
            f"Earlier results with other methods, settings, data or code are now in {archive}. "
            "Running their command again brings them back."
        )


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep a second run out of the folder."""
    if folder.name == REFERENCE:
        raise UserError(f"The name {REFERENCE!r} is kept for the project's own results. Rename the config.")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, wait=False):
        yield
