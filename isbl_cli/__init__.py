"""Classify data when labels are scarce."""
# ruff: noqa: F401, F403

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isbl_cli.encoders.patches import PatchEncoder
    from isbl_cli.learners import *
    from isbl_cli.model.classifier import TableClassifier, load_model

_HOMES = {
    "BLSClassifier": "learners",
    "BoostedIntensionalClassifier": "learners",
    "ISBLClassifier": "learners",
    "ISBLPlusClassifier": "learners",
    "LabeledKFold": "learners",
    "LapRRClassifier": "learners",
    "LapSVMClassifier": "learners",
    "PatchEncoder": "encoders.patches",
    "TableClassifier": "model.classifier",
    "load_model": "model.classifier",
    "suggest_rows": "learners",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `isbl --help` does not wait for NumPy and scikit-learn.
    if name in _HOMES:
        return getattr(import_module(f"isbl_cli.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
