"""Every learner, with its defaults, on small, usual and ten times the usual input, narrow and wide."""

from copy import deepcopy

from benchmarks.inputs import made_up
from benchmarks.measuring import Row, apart, once, timed
from isbl_cli.learners.registry import make_learner, takes_unlabeled

LEARNERS = ["isbl-plus", "isbl", "bls", "laprr", "lapsvm", "boosted-intensional"]
PEERS = {"RandomForestClassifier": {"n_jobs": -1}, "LabelSpreading": {"kernel": "knn", "n_jobs": -1}}
SIZES = {100: 30, 7000: 200, 70_000: 2000}  # rows, and labels among them
WIDTHS = [16, 500]
_KERNEL_ROWS = 20_000


def time_learner(name: str, n_rows: int, n_columns: int) -> Row:
    task = made_up(n_rows, n_columns, SIZES[n_rows])
    model = make_learner(name, PEERS.get(name, {}), seed=0)
    X, y = task[:2] if takes_unlabeled(model) else (task.X[task.y >= 0], task.y[task.y >= 0])
    row = {
        "fit_seconds": timed(lambda: model.fit(X, y)),
        "predict_one_seconds": once(lambda: [model.predict(task.X_test[:1]) for _ in range(10)]) / 10,
        "predict_10000_seconds": once(lambda: model.predict(task.X_test)),
        "accuracy": task.accuracy(model.predict(task.X_test)),
    }
    if hasattr(model, "partial_fit"):
        rows, labels = task.X_test[:100], task.y_test[:100].copy()
        labels[10:] = -1
        copies = [deepcopy(model) for _ in range(3)]
        row["update_100_seconds"] = min(once(lambda c=copy: c.partial_fit(rows, labels)) for copy in copies)
    return row


def run(only: str) -> list[Row]:
    return [
        {"learner": name, "rows": n_rows, "columns": width} | apart(time_learner, name, n_rows, width)
        for n_rows in SIZES
        for width in WIDTHS
        for name in [*LEARNERS, *PEERS]
        if only in name and not (name.startswith("lap") and n_rows > _KERNEL_ROWS)
    ]
