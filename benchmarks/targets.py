"""Our work beside a floor or a peer. Each row has both times, and their ratio."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.linalg import blas, lapack
from sklearn.pipeline import make_pipeline

from benchmarks import peers
from benchmarks.inputs import mnist, shipped, write_csv
from benchmarks.measuring import Row, apart, isbl, once, timed
from isbl_cli import ISBLPlusClassifier, PatchEncoder, load_model

_BATCH, _NODES = 10_000, 5100


def table_one_batches() -> Row:
    task, model, seconds = mnist(60_000, 60_000), shipped("incremental", "isbl"), []
    y = np.where(np.arange(len(task.y)) % 2, task.y, -1)
    for rows in np.split(np.arange(len(y)), len(y) // _BATCH):
        seconds.append(once(lambda rows=rows: model.partial_fit(task.X[rows], y[rows])))
    each = " ".join(f"{value:.2f}" for value in seconds)
    return {"seconds": median(seconds), "accuracy": model.score(*task[2:]), "note": f"batches: {each} s"}


def blas_floor() -> Row:
    nodes = np.random.default_rng(0).standard_normal((_BATCH, _NODES), np.float32)
    gram = blas.ssyrk(1.0, nodes.T).astype(np.float64, order="F")

    def attempt() -> float:
        square = gram.copy(order="F")
        product = once(lambda: blas.ssyrk(1.0, nodes.T))
        return product + once(lambda: lapack.dpotrf(square, clean=False, overwrite_a=True))

    return {"seconds": median(attempt() for _ in range(5))}


def small_update() -> Row:
    task, model = mnist(12_000, 12_000), shipped("incremental", "isbl")
    X, y = task.X, np.where(np.arange(len(task.y)) % 2, task.y, -1)
    model.fit(X[:_BATCH], y[:_BATCH])
    seconds = [
        once(lambda rows=rows: model.partial_fit(X[rows], y[rows]).predict(X[rows]))
        for rows in np.split(np.arange(_BATCH, len(y)), 20)
    ]
    return {"seconds": median(seconds)}


def fit_on_7000(method: str, n_labeled: int) -> Row:
    task, model = mnist(7000, n_labeled), shipped("mnist", method)
    return {"seconds": timed(lambda: model.fit(task.X, task.y)), "accuracy": model.score(*task[2:])}


def isbl_on_all() -> Row:
    task, model = mnist(60_000, 1000), shipped("mnist", "isbl")
    seconds = once(lambda: model.fit(task.X, task.y).predict(task.X_test))
    return {"seconds": seconds, "accuracy": model.score(*task[2:])}


def plus_on_all() -> Row:
    task = mnist(60_000, 100)
    model = make_pipeline(PatchEncoder(deskew=True, random_state=0), ISBLPlusClassifier(random_state=0))
    return {"seconds": once(lambda: model.fit(task.X, task.y)), "accuracy": model.score(*task[2:])}


def boosted() -> Row:
    task, model = mnist(15_000, 15_000), shipped("intensional", "boosted-intensional")
    return {"seconds": once(lambda: model.fit(task.X, task.y)), "accuracy": model.score(*task[2:])}


def pandas_floor(folder: Path) -> Row:
    """Read the CSV, do the model's three matrix products, and write it."""
    learner = load_model(folder / "model").learner_
    factors = [m.astype(np.float32) for m in (learner.map_.encoder, learner.map_.enhancer[:-1])]
    weights = learner.weights_[-factors[1].shape[1] :].astype(np.float32)

    def work() -> None:
        table = pd.read_csv(folder / "table.csv")
        X = table.drop(columns="label").to_numpy(np.float32)
        for block in np.array_split(X, len(X) // 2048):
            block @ factors[0] @ factors[1] @ weights
        table.to_csv(folder / "copy.csv", index=False)

    return {"seconds": once(work)}


def _pair(work: str, ours: Row, beside: str, theirs: Row) -> Row:
    ratio = ours["seconds"] / theirs.get("seconds", np.nan)
    row = {"work": work, "beside": beside, "ratio": ratio}
    for key in ("seconds", "accuracy", "peak_mb"):
        row |= {key: ours.get(key), f"their_{key}": theirs.get(key)}
    return row | {"note": ours.get("note") or theirs.get("note")}


def _batch() -> Iterator[Row]:
    batch = apart(table_one_batches)
    yield _pair("one Table I batch", batch, "syrk and Cholesky", apart(blas_floor))
    yield _pair("update by 100 rows, then predict", apart(small_update), "a batch", batch | {"note": None})


def _mvbls() -> Iterator[Row]:
    yield _pair("ISBL, 7,000 rows", apart(fit_on_7000, "isbl", 1000), "MVBLS", apart(peers.mvbls))


def _lapsvm() -> Iterator[Row]:
    ours, theirs = apart(fit_on_7000, "lapsvm", 100), apart(peers.lamda_lapsvm)
    yield _pair("LapSVM, ten classes", ours, "LAMDA-SSL, two classes", theirs)


def _graphs() -> Iterator[Row]:
    ours = apart(isbl_on_all)
    yield _pair("ISBL, 60,000 rows", ours, "LabelSpreading", apart(peers.label_spreading))
    yield _pair("ISBL, 60,000 rows", ours, "GraphLearning's Poisson", apart(peers.poisson))


def _plus() -> Iterator[Row]:
    yield _pair("ISBL+, 100 labels", apart(plus_on_all), "MLP, all labels", apart(peers.mlp_20_epochs))


def _boosted() -> Iterator[Row]:
    theirs = apart(peers.tuned_mlp)
    yield _pair("boosted, 15,000 labels", apart(boosted), "tuned MLP", theirs)


def _million() -> Iterator[Row]:
    fits, predictions = [], []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for n_rows in (100_000, 1_000_000):
            write_csv(folder / "table.csv", n_rows, 50, 200)
            fits.append(isbl(folder, "fit", "table.csv", "--label", "label", "-o", "model"))
            predictions.append(isbl(folder, "predict", "model", "table.csv", "-o", "out.csv"))
        floor = apart(pandas_floor, folder)
    yield _pair("isbl predict, 1,000,000 rows", predictions[1], "pandas and the products", floor)
    yield _pair("isbl predict, 1,000,000 rows", predictions[1], "100,000 rows", predictions[0])
    yield _pair("isbl fit, 1,000,000 rows", fits[1], "100,000 rows", fits[0])


_CASES: list[Callable[[], Iterator[Row]]] = [_batch, _mvbls, _lapsvm, _graphs, _plus, _boosted, _million]


def run(only: str) -> list[Row]:
    return [row for case in _CASES if only in case.__name__ for row in case()]
