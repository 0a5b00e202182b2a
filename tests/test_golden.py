"""Small fits of every kind behind the reference results. If one has moved, those results are stale.

`python tests/test_golden.py` rewrites the stored values.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from isbl_cli.datasets import DataFolder, load_dataset
from isbl_cli.experiments.config import Config
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.splits import make_split
from isbl_cli.files import write_text

GOLDEN = Path(__file__).parents[1] / "results" / "reference" / "golden.json"
TEST_ROWS = 60
# Of the mean change in the true class's probability. Other BLAS builds and library versions stay well inside.
TOLERANCE = 1e-3

SMALL = {"n_enhancement_nodes": 200}
PUBLISHED = SMALL | {"n_feature_nodes": 30, "orthogonalize": False, "activation": "tanh", "scaling": "rows"}
ONCE = {"n_rows": 400, "n_labeled": [100]}
STREAM = {"stream": {"batches": 3, "labeled": 40, "unlabeled": 160}}
CASES = {
    "bls": (ONCE, {"learner": "bls", "params": SMALL}),
    "isbl": (ONCE, {"learner": "isbl", "params": PUBLISHED}),
    "isbl-stream": (STREAM, {"learner": "isbl", "params": PUBLISHED}),
    "laprr": (ONCE, {"learner": "laprr"}),
    "lapsvm": (ONCE, {"learner": "lapsvm"}),
    "boosted-intensional": (
        ONCE,
        {"learner": "boosted-intensional", "params": {"n_clusters": 10, "max_stages": 3}},
    ),
    "patches": (
        ONCE,
        {
            "learner": "laprr",
            "params": {"scaling": "global"},
            "patches": {"n_centroids": 8, "n_components": 16},
        },
    ),
    "suggested": (ONCE | {"n_labeled": [20]}, {"learner": "laprr", "pick": "typical"}),
    "isbl-plus": (ONCE, {"learner": "isbl-plus", "params": SMALL}),
    "isbl-plus-stream": (STREAM, {"learner": "isbl-plus", "params": SMALL, "forgetting": 0.7}),
}


def true_class_probabilities(case):
    split, method = CASES[case]
    config = Config(dataset="digits", methods={case: method}, **split)
    digits, method = load_dataset("digits", DataFolder(Path())), config.methods[case]
    trial = Trial(config, digits, make_split(config, digits, 0))
    *_, fit = trial.fits(method, config.label_counts(method))
    X, y = (part[:TEST_ROWS] for part in next(iter(digits.tests.values())))
    return fit.learner.predict_proba(fit.patches.transform(X) if fit.patches else X)[np.arange(len(y)), y]


@pytest.mark.parametrize("case", CASES)
def test_reference_results_are_of_this_code(case):
    change = np.abs(true_class_probabilities(case) - json.loads(GOLDEN.read_text())[case]).mean()
    assert change < TOLERANCE, (
        "This fit has moved. If that is meant, run `isbl reproduce --reference --out results/reference`, "
        "then `python tests/test_golden.py`."
    )


if __name__ == "__main__":
    lines = [f' "{case}": {true_class_probabilities(case).round(5).tolist()}' for case in CASES]
    write_text(GOLDEN, "{\n" + ",\n".join(lines) + "\n}\n")
