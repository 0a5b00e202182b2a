"""Show a user's model in the terminal."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from isbl_cli.cli.printing import print_table
from isbl_cli.encoders.columns import PIXEL
from isbl_cli.model.estimate import labels_needed
from isbl_cli.model.history import Batch
from isbl_cli.model.scores import Scores
from isbl_cli.model.storage import FORMAT_VERSION
from isbl_cli.model.table_model import TableModel

_COMPARISONS = {
    "better": "It beats the supervised baseline on these rows.",
    "worse": "The supervised baseline does better on these rows: try --method bls.",
    "unclear": "These labels show no clear difference from the supervised baseline.",
}


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _with_interval(summary: dict[str, Any], key: str) -> str:
    low, high = summary[f"{key}_interval"]
    return f"{summary[key]:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def _columns(model: TableModel) -> list[dict[str, str]]:
    return [{"column": c.name, "kind": c.kind, "note": c.note} for c in model.encoding.columns]


def _classes(model: TableModel) -> dict[str, int]:
    return dict(zip(model.classes_, model.learner.class_count_.tolist(), strict=True))


def _print_description(model: TableModel) -> None:
    columns = [column for column in _columns(model) if column["kind"] != PIXEL]
    if model.patches:
        shape = " × ".join(map(str, model.patches.image_shape))
        columns.append(
            {"column": f"the other {model.encoding.width}", "kind": PIXEL, "note": f"{shape} images"}
        )
    print_table("Columns", pd.DataFrame(columns), numeric=False)
    print_table("Classes", pd.DataFrame(_classes(model).items(), columns=["class", "labelled rows"]))


def _print_estimate(method: str, estimate: dict[str, Any]) -> None:
    rows = [
        [name, _with_interval(estimate[key], "accuracy"), _with_interval(estimate[key], "macro_f1")]
        for name, key in ((method, "model"), ("supervised baseline (BLS)", "baseline"))
    ]
    title = f"Estimate from {estimate['model']['n_rows']:,} held-out labels of the first table, 95% intervals"
    print_table(title, pd.DataFrame(rows, columns=["method", "accuracy", "macro-F1"]))
    if method != "bls":
        print(_COMPARISONS[estimate["comparison"]])
    if estimate["biased"]:
        print("These rows were picked by isbl suggest, which biases the estimate. For a fair one, label some")
        print("from isbl suggest --random.")


def print_fit(model: TableModel, estimated: bool) -> None:
    n_rows, n_labeled = sum(b.n_rows for b in model.history), sum(b.n_labeled for b in model.history)
    print(f"Fitted {model.method} to {n_rows:,} rows, {n_labeled:,} of them labelled.")
    _print_description(model)
    for spellings in model.merged_spellings:
        print(f"Taken as one class: {', '.join(map(repr, spellings))}")
    if model.estimate:
        _print_estimate(model.method, model.estimate)
    elif estimated:
        print(f"\nNo estimate of accuracy: that needs at least {labels_needed(len(model.spellings))} labels.")


def print_update(batch: Batch, new_classes: list[str]) -> None:
    print(f"Learnt {batch.source}: {batch.n_rows:,} rows, {batch.n_labeled:,} of them labelled.")
    if batch.accuracy is not None:
        print(f"On those, before learning: accuracy {batch.accuracy:.1%}, macro-F1 {batch.macro_f1:.1%}.")
    if new_classes:
        print(f"New classes: {', '.join(map(repr, new_classes))}")


def print_scores(scores: Scores, learnt: bool, as_json: bool) -> None:
    summary = scores.summary()
    if as_json:
        details = {
            "classes": scores.by_class(),
            "confusion": scores.confusion.tolist(),
            "table_was_learnt": learnt,
        }
        print(json.dumps(summary | details, indent=1))
        return
    print(f"{scores.n_rows:,} labelled rows, with 95% intervals")
    print(f"accuracy {_with_interval(summary, 'accuracy')}\nmacro-F1 {_with_interval(summary, 'macro_f1')}")
    rows = [
        row | {key: _percent(row[key]) for key in ("precision", "recall", "f1")} for row in scores.by_class()
    ]
    print_table("By class", pd.DataFrame(rows))
    if learnt:
        print("\nThe model has learnt these very rows, so new ones may score lower.")


def print_info(model: TableModel, as_json: bool) -> None:
    hidden = ("rows_digest", "labels_digest", "filled")
    history = [{k: v for k, v in asdict(batch).items() if k not in hidden} for batch in model.history]
    if as_json:
        description = {"format_version": FORMAT_VERSION, "method": model.method, "label": model.rule.column}
        description |= {"parameters": model.learner.get_params(), "columns": _columns(model)}
        description |= {"classes": _classes(model), "estimate": model.estimate, "history": history}
        print(json.dumps(description, indent=1))
        return
    print(f"{model.method}, predicting {model.rule.column!r}")
    _print_description(model)
    if model.estimate:
        _print_estimate(model.method, model.estimate)
    cells = pd.DataFrame(
        row | {key: _percent(row[key]) for key in ("accuracy", "macro_f1")} for row in history
    )
    names = {"source": "table", "n_rows": "rows", "n_labeled": "labelled", "macro_f1": "macro-F1"}
    print_table(
        "History: each table's labelled rows were scored before they were learnt", cells.rename(columns=names)
    )
