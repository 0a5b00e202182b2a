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

from isbl_cli.datasets import Dataset
from isbl_cli.experiments.config import Config, Method
from isbl_cli.results import FORMAT_VERSION
from isbl_cli.workers import Workers

_LIBRARIES = ("isbl", "numpy", "scipy", "scikit-learn")


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_versions() -> dict[str, str]:
    """The numeric libraries' versions, and a hash of all of our code that can move a result."""
    package = Path(__file__).parents[1]
    files = [f for part in ("datasets", "experiments", "learners") for f in (package / part).rglob("*.py")]
    source = _digest([file.read_text(encoding="utf-8") for file in sorted(files)])
    return {
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "code": source,
    }


def fit_id(config: Config, dataset: Dataset, name: str, method: Method, seed: int, n_labeled: int) -> str:
    """Two fits have the same id only if nothing that could move their result differs."""
    split = config.model_dump(
        exclude={
            **dict.fromkeys(["title", "seeds", "n_labeled", "methods", "tuning"], True),
            **dict.fromkeys(["minutes", "per_class", "figures", "paper"], True),
            "stream": {"batches"},
        }
    )
    learner = method.model_dump(exclude={"grid", "n_labeled", "optional"})
    if method.pick == "active":  # each round builds on those before it
        learner["rounds"] = [count for count in config.label_counts(method) if count < n_labeled]
    return "f" + _digest([split, dataset.hashes, name, learner, seed, n_labeled, code_versions()])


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


def make_manifest(config: Config, dataset: Dataset, n_fits: int, workers: Workers) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "date": datetime.now(UTC).date().isoformat(),
        "dataset": dataset.name,
        "class_names": dataset.class_names,
        "data_hashes": dataset.hashes,
        "n_fits": n_fits,
        "versions": code_versions(),
        "machine": describe_machine(),
        "workers": "a Dask cluster" if workers.scheduler else workers.jobs,
        "config": config.model_dump(mode="json"),
    }
