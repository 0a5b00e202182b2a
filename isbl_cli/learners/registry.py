"""The learners that a config or a command may name, and the one way to build them."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.neural_network import MLPClassifier
from sklearn.utils import all_estimators

from isbl_cli.errors import UserError, check_keys, nearest
from isbl_cli.learners.core.base import SemiSupervisedClassifier
from isbl_cli.learners.papers.boosted import BoostedIntensionalClassifier
from isbl_cli.learners.papers.broad import BLSClassifier, ISBLClassifier
from isbl_cli.learners.papers.kernel import LapRRClassifier, LapSVMClassifier
from isbl_cli.learners.plus.classifier import ISBLPlusClassifier

LEARNERS: dict[str, Callable[..., BaseEstimator]] = {
    "isbl-plus": ISBLPlusClassifier,
    "isbl": ISBLClassifier,
    "bls": BLSClassifier,
    "laprr": LapRRClassifier,
    "lapsvm": LapSVMClassifier,
    "boosted-intensional": BoostedIntensionalClassifier,
    "mlp": partial(MLPClassifier, hidden_layer_sizes=(256, 256), early_stopping=True),
}


@cache
def _scikit_learn_classifiers() -> dict[str, Callable[..., BaseEstimator]]:
    return dict(all_estimators(type_filter="classifier"))


def make_learner(name: str, params: Mapping[str, Any], seed: int | None, scaled: bool = False) -> Any:
    """One of ours or, by its class name, one from scikit-learn's own list. Nothing else is imported.

    `scaled` says that the features come from our column encoders, which have scaled each block once.
    Our learners then leave the columns' relative sizes alone, unless `params` says otherwise.

    >>> make_learner("bls", {"C": 2}, seed=0, scaled=True)
    BLSClassifier(C=2, random_state=0, scaling='global')
    """
    make = LEARNERS.get(name) or _scikit_learn_classifiers().get(name)
    if make is None:
        raise UserError(f"unknown learner {name!r}. {nearest(name, LEARNERS | _scikit_learn_classifiers())}")
    accepted = [key for key in signature(make).parameters if key != "unlabeled"]  # callers mark with -1
    check_keys(name, params, accepted)
    settings = {"random_state": seed, **params} if "random_state" in accepted else dict(params)
    if isinstance(weights := settings.get("class_weight"), dict):
        if not all(str(number).isdigit() for number in weights):
            raise UserError("the keys of class_weight are the classes' numbers, from 0")
        settings["class_weight"] = {int(number): weight for number, weight in weights.items()}
    try:
        learner = make(**settings)
    except TypeError as error:
        raise UserError(f"{name} cannot be built from a config: {error}") from error
    if scaled and "scaling" not in params and isinstance(learner, SemiSupervisedClassifier):
        learner.set_params(scaling="global")
    if complaint := _bad_parameter(learner):
        raise UserError(complaint)
    return learner


def _bad_parameter(learner: BaseEstimator) -> str | None:
    """Find it now, and not an hour into a run.

    scikit-learn has no public check of parameters, but its `fit`, like ours, looks at them before the data.
    """
    try:
        clone(learner).fit(None, None)
    except Exception as error:  # any other complaint is about the missing data
        if f"parameter of {type(learner).__name__} must be" in str(error):
            return str(error)
    return None


def takes_unlabeled(learner: BaseEstimator) -> bool:
    """Any other classifier would take -1 for a class."""
    return isinstance(learner, SemiSupervisedClassifier) or ".semi_supervised." in type(learner).__module__
