"""The learners that a config or a command may name, and the one way to build them."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from inspect import signature
from typing import Any

import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neural_network import MLPClassifier
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier

from isbl_cli.errors import UserError, check_keys, nearest
from isbl_cli.learners.core.base import SemiSupervisedClassifier
from isbl_cli.learners.papers.boosted import BoostedIntensionalClassifier
from isbl_cli.learners.papers.broad import BLSClassifier, ISBLClassifier
from isbl_cli.learners.papers.kernel import LapRRClassifier, LapSVMClassifier
from isbl_cli.learners.peers import PoissonClassifier, SpreadingClassifier
from isbl_cli.learners.plus.classifier import ISBLPlusClassifier

LEARNERS: dict[str, Callable[..., BaseEstimator]] = {
    "isbl-plus": ISBLPlusClassifier,
    "isbl": ISBLClassifier,
    "bls": BLSClassifier,
    "laprr": LapRRClassifier,
    "lapsvm": LapSVMClassifier,
    "boosted-intensional": BoostedIntensionalClassifier,
    "poisson": PoissonClassifier,
    "label-spreading": SpreadingClassifier,
    "mlp": partial(MLPClassifier, hidden_layer_sizes=(256, 256), early_stopping=True),
}


@cache
def _scikit_learn_classifiers() -> dict[str, Callable[..., BaseEstimator]]:
    """From its public modules. Its own `all_estimators` imports them all, and with them any PyTorch."""
    return {
        name: value
        for module in sklearn.__all__
        for name, value in vars(getattr(sklearn, module)).items()
        if isinstance(value, type) and issubclass(value, ClassifierMixin) and hasattr(value, "fit")
        if not name.startswith("_")
    }


def built_in(name: str) -> Callable[..., BaseEstimator] | None:
    """One of ours or, by its class name, one of scikit-learn's."""
    return LEARNERS.get(name) or _scikit_learn_classifiers().get(name)


def make_learner(
    name: str,
    params: Mapping[str, Any],
    seed: int | None,
    scaled: bool = False,
    others: Mapping[str, Any] | None = None,
) -> Any:
    """A built-in learner, or one of `others`. Nothing else is imported.

    A parameter of the form `{"learner": ..., "params": ...}` is built in turn, and `a__b` sets its parameter.

    `scaled` says that the features come from our column encoders, which have scaled each block once.
    Our learners then leave the columns' relative sizes alone, unless `params` says otherwise.

    >>> make_learner("bls", {"C": 2}, seed=0, scaled=True)
    BLSClassifier(C=2, random_state=0, scaling='global')
    """
    make = others[name] if others and name in others else built_in(name)
    if make is None:
        known = [*LEARNERS, *(others or ()), *_scikit_learn_classifiers()]
        raise UserError(f"unknown learner {name!r}. {nearest(name, known)}")

    def built(value: Any) -> Any:
        if isinstance(value, dict) and "learner" in value:
            check_keys("A nested learner", value, ["learner", "params"])
            if not isinstance(inner := value.get("params", {}), dict):
                raise UserError("a nested learner's `params` must be a mapping")
            return make_learner(str(value["learner"]), inner, seed, scaled, others)
        if (
            isinstance(value, list)
            and len(value) == 2
            and isinstance(value[0], str)
            and isinstance(value[1], dict)
        ):
            return value[0], built(value[1])  # a named member of an ensemble
        return [built(item) for item in value] if isinstance(value, list) else value

    accepted = dict(signature(make).parameters)
    accepted.pop("unlabeled", None)  # callers mark with -1
    settings = {key: built(value) for key, value in params.items()}
    deep = {key: settings.pop(key) for key in params if "__" in key}
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        check_keys(name, settings, accepted)
    if "random_state" in accepted:
        settings.setdefault("random_state", seed)
    if isinstance(weights := settings.get("class_weight"), dict):
        if not all(str(number).isdigit() for number in weights):
            raise UserError("the keys of class_weight are the classes' numbers, from 0")
        settings["class_weight"] = {int(number): weight for number, weight in weights.items()}
    try:
        learner = make(**settings).set_params(**deep) if deep else make(**settings)
    except Exception as error:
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
    """Any other classifier would take -1 for a class, unless it says `semi_supervised = True`."""
    ours = isinstance(
        learner, SemiSupervisedClassifier | LabelPropagation | LabelSpreading | SelfTrainingClassifier
    )
    return getattr(learner, "semi_supervised", ours)
