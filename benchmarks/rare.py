"""What class_weight="balanced" does for NSL-KDD's rare attacks, with labels drawn at random."""

from collections.abc import Iterator

from sklearn.metrics import precision_recall_fscore_support

from benchmarks.measuring import Row
from benchmarks.public import LABEL, Draw, nsl_kdd
from isbl_cli import TableClassifier

ROWS, LABELS, SEEDS, RARE = 40_000, 15_000, 3, ["r2l", "u2r"]


def run(only: str) -> Iterator[Row]:
    whole, official = nsl_kdd("KDDTrain+.txt")[0], nsl_kdd("KDDTest+.txt")[0]
    for seed in range(SEEDS):
        shuffled = whole.sample(frac=1, random_state=seed)
        rows = Draw(shuffled[:ROWS], shuffled[ROWS:])
        for weights in (None, "balanced"):
            model = TableClassifier(LABEL, class_weight=weights, random_state=seed).fit(
                rows.with_labels(LABELS)
            )
            for name, test in (("held-out", rows.test), ("KDDTest+", official)):
                predicted = model.predict(test)
                found = precision_recall_fscore_support(test[LABEL], predicted, labels=RARE, zero_division=0)
                row = {"seed": seed, "class_weight": weights or "none", "test_set": name}
                row |= {"accuracy": (predicted == test[LABEL]).mean()}
                for measure, values in zip(("precision", "recall"), found, strict=False):
                    row |= {f"{kind}_{measure}": value for kind, value in zip(RARE, values, strict=True)}
                yield row
