"""The result files of one experiment: what the runner writes, and all that reports may read."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from isbl_cli.errors import UserError, printable

FORMAT_VERSION = 2
RUNS = "runs.csv"
MANIFEST = "manifest.json"
EXPLANATIONS = "explanations.npz"
REFERENCE = "reference"  # the project's own results, inside a results folder
KEPT_SHARES = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 1.0)  # of `accuracy_kept`, most confident rows first

_COLUMNS = {
    **dict.fromkeys(["dataset", "test_set", "method", "fit_id", "confusion"], "str"),
    **dict.fromkeys(["seed", "n_features", "n_labeled", "n_unlabeled"], "int64"),
    **dict.fromkeys(["accuracy", "macro_f1", "fit_seconds"], "float64"),
}
_MANIFEST_KEYS = {"format_version", "config", "dataset", "class_names", "n_fits", "versions", "machine"}


def swept_name(method: str, parameter: str, value: Any) -> str:
    """What one point of a sweep is called in the `method` column.

    >>> swept_name("isbl", "C", 0.5)
    'isbl@C=0.5'
    """
    return f"{method}@{parameter}={value if isinstance(value, str) else json.dumps(value)}"


@dataclass(frozen=True)
class Results:
    folder: Path
    manifest: dict[str, Any]
    runs: pd.DataFrame

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def config(self) -> dict[str, Any]:
        return self.manifest["config"]

    @property
    def methods(self) -> list[str]:
        """Those with results, in the config's order."""
        order = []
        for name, method in self.config["methods"].items():
            order += [name, *(swept_name(name, key, v) for key, vs in method["sweep"].items() for v in vs)]
        ran = self.runs["method"].unique()
        return list(dict.fromkeys([*(name for name in order if name in ran), *ran]))

    @property
    def datasets(self) -> list[str]:
        """Those that were planned, with or without results."""
        return list(self.manifest["class_names"])

    @property
    def class_names(self) -> list[str]:
        """None, where there are several data sets."""
        return self.manifest["class_names"].get(self.manifest["dataset"], [])

    def of(self, dataset: str) -> "Results":
        """The results on one of the data sets."""
        runs = self.runs[self.runs["dataset"] == dataset]
        return replace(self, manifest=self.manifest | {"dataset": dataset}, runs=runs)

    @property
    def test_sets(self) -> list[str]:
        return list(self.runs["test_set"].unique())

    @property
    def published(self) -> dict[str, dict[int, float]]:
        """Published accuracies by source and label count, if they are for the data that was run."""
        paper = self.config["paper"]
        if not paper or paper["dataset"] != self.manifest["dataset"]:
            return {}
        return {name: {int(n): v for n, v in values.items()} for name, values in paper["published"].items()}


def read_results(folder: Path) -> Results:
    manifest = read_manifest(folder / MANIFEST)
    for names in manifest["class_names"].values():
        names[:] = [printable(str(name)) for name in names]
    return Results(folder, manifest, read_runs(folder / RUNS))


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} is from a newer release of isbl. Upgrade to read it.")
        if missing := _MANIFEST_KEYS - set(manifest):
            raise KeyError(min(missing))
        if manifest["format_version"] == 1:
            _upgrade(manifest)
    except UserError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, error) from error
    return manifest


def _upgrade(manifest: dict[str, Any]) -> None:
    """Version 1 had one data set, no sweeps and no record of failures."""
    manifest.update(format_version=2, failures=[], added_methods=[])
    manifest["class_names"] = {manifest["dataset"]: manifest["class_names"]}
    for method in manifest["config"]["methods"].values():
        method.update(title=None, sweep={})
    for claim in (manifest["config"]["paper"] or {"claims": []})["claims"]:
        claim["topic"] = None


def read_runs(path: Path) -> pd.DataFrame:
    try:
        runs = pd.read_csv(path, dtype=_COLUMNS, keep_default_na=False, na_values=[""])
        if missing := set(_COLUMNS) - set(runs):
            raise ValueError(f"it has no column {min(missing)!r}; its columns must be separated by commas")
        if runs.empty or runs[list(_COLUMNS)].isna().any(axis=None):
            raise ValueError("rows or cells are missing")
        if runs.duplicated(["dataset", "test_set", "method", "seed", "n_labeled"]).any():
            raise ValueError("a fit is listed twice")
        if not runs["accuracy"].between(0, 1).all():
            raise ValueError("an accuracy is not between 0 and 1")
        runs["confusion"].map(json.loads)
    except (FileNotFoundError, ValueError) as error:
        raise damaged(path, error) from error
    return runs


def describe_failures(failures: list[dict[str, Any]]) -> list[str]:
    """A sentence for each method that failed, with its first error."""
    by_method: dict[str, list[dict[str, Any]]] = {}
    for failure in failures:
        by_method.setdefault(failure["method"], []).append(failure)
    return [
        f"{method} failed in {len(own)} of its fits. First, on {own[0]['dataset']}: {own[0]['error']}"
        for method, own in by_method.items()
    ]


def damaged(path: Path, error: Exception) -> UserError:
    cause = f"no {error}" if isinstance(error, KeyError) else str(error).strip()
    state = "is missing" if isinstance(error, FileNotFoundError) else f"is damaged ({cause})"
    return UserError(f"{path} {state}. Restore it, or run the experiment again.")
