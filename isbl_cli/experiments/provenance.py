"""What a result came from: settings, data, code and machine."""

import hashlib
import json
import platform
import re
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

from isbl_cli.datasets import DATASETS, Dataset, user_table
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.experiments.config import Config, Method
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.measures import explanations
from isbl_cli.experiments.source import PACKAGE, name_of, reachable_code
from isbl_cli.experiments.splits import make_split
from isbl_cli.learners import registry, suggest_rows
from isbl_cli.results import FORMAT_VERSION
from isbl_cli.workers import Workers

_LIBRARIES = ("numpy", "scipy", "scikit-learn")

# Steps that run only for a method that sets the key.
_STEPS = {"patches": PatchEncoder, "pick": suggest_rows, "explain": explanations}
# Every fit's code mentions these, but runs only the entries and steps that its config chooses.
_CHOICES = frozenset(
    [(registry.__name__, "LEARNERS"), ("isbl_cli.datasets", "DATASETS"), *map(name_of, _STEPS.values())]
)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@cache
def _library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


@cache
def code_versions() -> dict[str, str]:
    """The versions in use, and a hash of all our source."""
    source = _digest([file.read_text(encoding="utf-8") for file in sorted(PACKAGE.rglob("*.py"))])
    return _library_versions() | {"isbl": version("isbl"), "code": source}


def fit_code(dataset: Dataset, method: Method) -> str:
    """A hash of the code that this method's fits run, from reading the data to scoring."""
    name = dataset.name.removesuffix("-modified")
    reader = DATASETS[name][1] if name in DATASETS else user_table.read
    built_in = [registry.built_in(name) for name in method.learners]
    learners = [getattr(make, "func", make) for make in built_in if make]
    steps = [step for key, step in _STEPS.items() if getattr(method, key) not in (None, False)]
    roots = tuple(map(name_of, [reader, make_split, Trial, *learners, *steps]))
    presets = [getattr(make, "keywords", {}) for make in built_in]
    # Someone else's learner may call any of our code.
    outside = [own, code_versions()["code"]] if (own := method.outside_code()) else None
    return _digest([reachable_code(roots, _CHOICES), roots, presets, outside, _library_versions()])


def fit_id(
    config: Config, dataset: Dataset, name: str, method: Method, seed: int, n_labeled: int, code: str
) -> str:
    """Two fits have the same id only if nothing that could move their result differs."""
    split = config.model_dump(
        exclude={
            **dict.fromkeys(["title", "seeds", "reference_seeds", "n_labeled", "methods", "tuning"], True),
            **dict.fromkeys(["dataset", "table", "minutes", "per_class", "figures", "paper"], True),
            "stream": {"batches"},
        }
    )
    data = [dataset.name, dataset.hashes, dataset.image_shape]
    learner = method.model_dump(exclude={"title", "grid", "sweep", "n_labeled", "max_seeds", "optional"})
    if method.pick == "active":  # each round builds on those before it
        learner["rounds"] = [count for count in config.label_counts(method) if count < n_labeled]
    return "f" + _digest([split, data, name, learner, seed, n_labeled, code])


def _processor() -> str:
    listing = Path("/proc/cpuinfo")  # on Linux, `platform` does not know the model
    model = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def describe_machine() -> dict[str, Any]:
    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {
        "cpu": _processor(),
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "system": f"{platform.system()} {platform.machine()}",
        "blas": blas[0]["internal_api"] if blas else None,
        "threads": blas[0]["num_threads"] if blas else None,
    }


def make_manifest(config: Config, datasets: list[Dataset], n_fits: int, workers: Workers) -> dict[str, Any]:
    several = len(datasets) > 1
    return {
        "format_version": FORMAT_VERSION,
        "date": datetime.now(UTC).date().isoformat(),
        "dataset": f"{len(datasets)} data sets" if several else datasets[0].name,
        "class_names": {each.name: each.class_names for each in datasets},
        "data_hashes": {
            f"{each.name}: " * several + file: digest
            for each in datasets
            for file, digest in each.hashes.items()
        },
        "n_fits": n_fits,
        "versions": code_versions(),
        "machine": describe_machine(),
        "workers": "a Dask cluster" if workers.scheduler else workers.jobs,
        "config": config.model_dump(mode="json"),
    }
