import numpy as np
import pytest
from sklearn.datasets import load_iris

from isbl_cli.errors import UserError
from isbl_cli.learners.registry import LEARNERS, built_in, make_learner

OURS = [name for name in LEARNERS if name != "mlp"]


@pytest.mark.parametrize("name", OURS)
def test_every_parameter_is_checked(name):
    for parameter in make_learner(name, {}, 0).get_params().keys() - {"unlabeled"}:
        with pytest.raises(UserError, match=f"'{parameter}' parameter of .* must be"):
            make_learner(name, {parameter: [1]}, 0)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *(("bls", {"C": value}) for value in (0, np.nan, np.inf, True, "Auto")),
        ("isbl", {"n_neighbors": 2.0}),
        ("mlp", {"alpha": -1}),
        ("RandomForestClassifier", {"n_estimators": "many"}),
    ],
)
def test_bad_values_are_refused_before_any_fit(name, params):
    with pytest.raises(UserError, match=f"'{next(iter(params))}' parameter"):
        make_learner(name, params, 0)


def test_a_config_cannot_make_the_marker_a_class():
    with pytest.raises(UserError, match="no parameter 'unlabeled'"):
        make_learner("isbl", {"unlabeled": None}, 0)


@pytest.mark.parametrize("name", OURS)
def test_scaled_features_are_not_scaled_again_unless_asked(name):
    assert make_learner(name, {}, 0, scaled=True).scaling == "global"
    assert make_learner(name, {"scaling": "rows"}, 0, scaled=True).scaling == "rows"


@pytest.mark.parametrize("name", ["laprr", "lapsvm", "boosted-intensional"])
def test_a_prepared_fit_equals_a_plain_one(name):
    X, y = load_iris(return_X_y=True)
    learner = make_learner(name, {"max_stages": 3} if "boosted" in name else {}, 0)
    labellings = [np.where(np.arange(150) % step, -1, y) for step in (2, 10)]
    models = list(map(learner.prepare(X), labellings))
    for model, labels in zip(models, labellings, strict=True):
        np.testing.assert_array_equal(model.predict_proba(X), learner.fit(X, labels).predict_proba(X))


@pytest.mark.parametrize(
    "name", ["DummyClassifier", "CalibratedClassifierCV", "GaussianNB", "OneVsRestClassifier"]
)
def test_classifiers_of_scikit_learn_are_found(name):
    assert built_in(name).__name__ == name
    assert built_in("Pipeline") is built_in("Ridge") is None
