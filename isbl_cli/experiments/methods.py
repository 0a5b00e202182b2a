"""The learners that a config may name."""

from collections.abc import Callable
from functools import cache, partial
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.neural_network import MLPClassifier
from sklearn.utils import all_estimators

from isbl_cli import learners
from isbl_cli.errors import check_keys, nearest
from isbl_cli.learners.core.base import SemiSupervisedClassifier

LEARNERS: dict[str, Callable[..., BaseEstimator]] = {
    "isbl": learners.ISBLClassifier,
    "bls": learners.BLSClassifier,
    "laprr": learners.LapRRClassifier,
    "lapsvm": learners.LapSVMClassifier,
    "boosted-intensional": learners.BoostedIntensionalClassifier,
    "isbl-plus": learners.ISBLPlusClassifier,
    "mlp": partial(MLPClassifier, hidden_layer_sizes=(256, 256), early_stopping=True),
}


@cache
def _scikit_learn_classifiers() -> dict[str, Callable[..., BaseEstimator]]:
    return dict(all_estimators(type_filter="classifier"))


def make_learner(name: str, params: dict[str, Any], seed: int) -> BaseEstimator:
    """One of ours or, by its class name, one from scikit-learn's own list. Nothing else is imported."""
    make = LEARNERS.get(name) or _scikit_learn_classifiers().get(name)
    if make is None:
        raise ValueError(f"unknown learner {name!r}. {nearest(name, LEARNERS | _scikit_learn_classifiers())}")
    accepted = signature(make).parameters
    check_keys(name, params, accepted)
    if isinstance(weights := params.get("class_weight"), dict):
        if not all(str(number).isdigit() for number in weights):
            raise ValueError("the keys of class_weight are the classes' numbers, from 0")
        params = params | {"class_weight": {int(number): weight for number, weight in weights.items()}}
    try:
        learner = make(**({"random_state": seed} if "random_state" in accepted else {}) | params)
    except TypeError as error:
        raise ValueError(f"{name} cannot be built from a config: {error}") from error
    learner._validate_params()
    return learner


def takes_unlabeled(learner: BaseEstimator) -> bool:
    """Any other classifier would take -1 for a class."""
    return isinstance(learner, SemiSupervisedClassifier) or ".semi_supervised." in type(learner).__module__
