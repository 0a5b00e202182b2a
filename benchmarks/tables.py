"""Compare ISBL+ with its peers on tables with 50, 200 and 1,000 labels drawn at random.

    python -m benchmarks.tables tune  --data-dir DATA    # each peer's best setting on the development sets
    python -m benchmarks.tables score --data-dir DATA    # those settings, on fresh draws of every set

DATA holds `tables/*.csv` and `nsl-kdd/KDDTrain+.txt`. Needs the `benchmark` extra.
Every method gets the same rows, columns and labels. ISBL+ and BLS run with their defaults. Test rows
stay out of every fit, except that GraphLearning's Poisson learning can only label rows in its graph.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import graphlearning
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

from isbl_cli import BLSClassifier, ISBLPlusClassifier
from isbl_cli.datasets.nsl_kdd import ATTACKS
from isbl_cli.learners.core.calibration import calibration_error

DEVELOPMENT = ["adult", "letters", "digits", "nsl-kdd"]
UNSEEN = ["breast-cancer", "credit", "mushrooms", "penguins", "phoneme"]
LABEL_COLUMNS = {
    "letters": "letter",
    "breast-cancer": "diagnosis",
    "credit": "default",
    "mushrooms": "type",
    "penguins": "species",
}
LABEL_COUNTS = [50, 200, 1000]
MAX_ROWS = 6000
TEST_SHARE = 0.3
FIRST_TUNING_SEED = 1000
SCALERS = {"standard": StandardScaler, "range": MinMaxScaler}


class Draw(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # -1 where unlabelled
    X_test: np.ndarray
    seed: int


def read(name: str, data_dir: Path) -> tuple[pd.DataFrame, np.ndarray]:
    if name == "digits":
        table, labels = load_digits(return_X_y=True, as_frame=True)
    elif name == "nsl-kdd":
        whole = pd.read_csv(data_dir / "nsl-kdd" / "KDDTrain+.txt", header=None)
        labels = whole[41].map({attack: kind for kind, names in ATTACKS.items() for attack in names.split()})
        # Counts get the logarithm that the project's own reader gives them.
        table = whole.iloc[:, :41].apply(lambda c: np.log1p(c) if c.dtype.kind in "if" else c)
    else:
        path = data_dir / "tables" / f"{name}.csv"
        table = pd.read_csv(path, header=0 if name in LABEL_COLUMNS else None, skipinitialspace=True)
        labels = table.pop(LABEL_COLUMNS.get(name, table.columns[-1]))
    return table.drop(columns="id", errors="ignore").rename(columns=str), pd.factorize(labels, sort=True)[0]


def split(
    table: pd.DataFrame, y: np.ndarray, n_labeled: int, scaling: str, seed: int
) -> tuple[Draw, np.ndarray]:
    """A random draw, encoded by its training rows alone, and its test labels."""
    order = np.random.default_rng([seed, n_labeled]).permutation(len(y))[:MAX_ROWS]
    test, train = np.split(order, [int(TEST_SHARE * len(order))])
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), SCALERS[scaling]()),
            list(table.select_dtypes("number")),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    X = encoder.fit_transform(table.iloc[train])
    few = np.where(np.arange(len(train)) < n_labeled, y[train], -1)
    return Draw(X, few, encoder.transform(table.iloc[test]), seed), y[test]


def supervised(model: Any, draw: Draw) -> Any:
    return model.fit(draw.X[draw.y >= 0], draw.y[draw.y >= 0])


def self_training(draw: Draw, base: str, threshold: float) -> Any:
    forest = RandomForestClassifier(random_state=draw.seed)
    learner = forest if base == "forest" else LogisticRegression(max_iter=300)
    return SelfTrainingClassifier(learner, threshold=threshold, max_iter=5).fit(draw.X, draw.y)


class Poisson:
    """GraphLearning's Poisson learning, on one graph of the training and test rows."""

    def __init__(self, draw: Draw, k: int, priors: bool) -> None:
        rows = np.vstack([draw.X, draw.X_test])
        # Its kernel divides by the k-th distance, which duplicates would make 0.
        rows += 1e-5 * np.random.default_rng(draw.seed).standard_normal(rows.shape)
        distances, neighbors = NearestNeighbors(n_neighbors=k + 1).fit(rows).kneighbors(rows)
        weights = graphlearning.weightmatrix.knn(None, k, knn_data=(neighbors, distances))
        labeled = np.flatnonzero(draw.y >= 0)
        classes, codes, counts = np.unique(draw.y[labeled], return_inverse=True, return_counts=True)
        model = graphlearning.ssl.poisson(
            weights, class_priors=counts / counts.sum() if priors else None, solver="gradient_descent"
        )
        self.answers = classes[model.fit_predict(labeled, codes)[len(draw.X) :]]

    def predict(self, X_test: np.ndarray) -> np.ndarray:
        return self.answers


METHODS: dict[str, Callable[..., Any]] = {
    "isbl-plus": lambda d: ISBLPlusClassifier(random_state=d.seed).fit(d.X, d.y),
    "bls": lambda d: BLSClassifier(random_state=d.seed).fit(d.X, d.y),
    "random-forest": lambda d, **s: supervised(RandomForestClassifier(200, random_state=d.seed, **s), d),
    "svc": lambda d, **s: supervised(SVC(**s), d),
    "label-spreading": lambda d, **s: LabelSpreading(kernel="knn", max_iter=100, **s).fit(d.X, d.y),
    "self-training": self_training,
    "poisson": Poisson,
}


def both_scalings(*settings: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"scaling": scaling, **setting} for scaling in SCALERS for setting in settings]


# Eight settings for each peer.
GRIDS: dict[str, list[dict[str, Any]]] = {
    "random-forest": [
        {"max_features": share, "criterion": criterion}
        for share in ("sqrt", "log2", 0.1, 0.33)
        for criterion in ("gini", "entropy")
    ],
    "svc": both_scalings(*({"C": C} for C in (1, 3, 10, 100))),
    "label-spreading": both_scalings(*({"n_neighbors": k, "alpha": a} for k in (7, 20) for a in (0.5, 0.9))),
    "self-training": [
        *({"base": "forest", "threshold": t} for t in (0.6, 0.75, 0.9, 0.97)),
        *both_scalings(*({"base": "logistic", "threshold": t} for t in (0.75, 0.95))),
    ],
    "poisson": both_scalings(*({"k": k, "priors": p} for k in (10, 25) for p in (False, True))),
}


def run(
    names: list[str], grids: dict[str, list[dict[str, Any]]], seeds: range, data_dir: Path
) -> Iterator[dict]:
    for name in names:
        table, y = read(name, data_dir)
        for n_labeled in [count for count in LABEL_COUNTS if count < (1 - TEST_SHARE) * len(y)]:
            print(name, n_labeled, file=sys.stderr)
            for seed in seeds:
                draws = {scaling: split(table, y, n_labeled, scaling, seed) for scaling in SCALERS}
                cell = {"dataset": name, "role": "development" if name in DEVELOPMENT else "unseen"}
                cell |= {"n_labeled": n_labeled, "seed": seed}
                for method, grid in grids.items():
                    for setting in grid:
                        yield cell | measure(method, setting, *draws[setting.get("scaling", "standard")])


def measure(method: str, setting: dict[str, Any], draw: Draw, y_test: np.ndarray) -> dict[str, Any]:
    start = time.process_time()
    model = METHODS[method](draw, **{key: value for key, value in setting.items() if key != "scaling"})
    seconds = time.process_time() - start
    predicted = model.predict(draw.X_test)
    result = {
        "method": method,
        "setting": str(setting),
        "n_unlabeled": np.count_nonzero(draw.y < 0),
        "accuracy": np.mean(predicted == y_test),
        "macro_f1": f1_score(y_test, predicted, average="macro"),
        "cpu_seconds": seconds,
    }
    if hasattr(model, "predict_proba"):
        confidence = np.nan_to_num(model.predict_proba(draw.X_test)).max(axis=1)
        result["calibration_error"] = calibration_error(confidence, predicted == y_test)
    return result


def best_settings(tuning: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    means = tuning.groupby(["method", "setting"])["accuracy"].mean()
    return {m: [s for s in grid if str(s) == means[m].idxmax()] for m, grid in GRIDS.items()}


def summarize(runs: pd.DataFrame) -> str:
    cells = 100 * runs.pivot_table("accuracy", ["role", "dataset", "n_labeled"], "method", sort=False)
    means = pd.concat([cells.groupby("role").mean(), cells.mean().to_frame("all").T])
    return f"{cells.round(1).to_string()}\n\n{means.round(2).to_string()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stage", choices=["tune", "score"])
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--out", type=Path, default=Path("results/tables"))
    parser.add_argument("--seeds", type=int, help="draws per cell (default: 2 to tune, 5 to score)")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn about convergence and rare classes
    args.out.mkdir(parents=True, exist_ok=True)
    tuning = args.out / "tuning.csv"
    if args.stage == "tune":
        seeds = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + (args.seeds or 2))
        pd.DataFrame(run(DEVELOPMENT, GRIDS, seeds, args.data_dir)).to_csv(tuning, index=False)
        print(best_settings(pd.read_csv(tuning)))
        return
    if not tuning.exists():
        parser.error(f"{tuning} is missing. Run the tune stage first.")
    grids = {"isbl-plus": [{}], "bls": [{}], **best_settings(pd.read_csv(tuning))}
    runs = pd.DataFrame(run(DEVELOPMENT + UNSEEN, grids, range(args.seeds or 5), args.data_dir))
    runs.to_csv(args.out / "scores.csv", index=False)
    print(summarize(runs))


if __name__ == "__main__":
    main()
