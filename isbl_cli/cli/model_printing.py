"""Show a user's model in the terminal."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from isbl_cli.cli.printing import print_table
from isbl_cli.encoders.columns import IGNORED, PIXEL
from isbl_cli.model.estimate import labels_needed
from isbl_cli.model.scores import Scores
from isbl_cli.model.table_model import TableModel

_COMPARISONS = {
    "better": "It beats the supervised baseline on these rows.",
    "worse": "The supervised baseline does better on these rows: try --method bls.",
    "unclear": "These labels show no clear difference from the supervised baseline.",
}
_SHOWN_COLUMNS = 10


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _with_interval(summary: dict[str, Any], key: str) -> str:
    low, high = summary[f"{key}_interval"]
    return "" if summary[key] is None else f"{summary[key]:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def _columns(model: TableModel) -> list[dict[str, str]]:
    used, columns = set(model.encoding.used), model.encoding.schema.columns
    return [
        {"column": c.name, "kind": c.kind if c.name in used else IGNORED, "note": c.note} for c in columns
    ]


def _classes(model: TableModel) -> dict[Any, int]:
    return dict(zip(model.spellings.values(), model.class_count.tolist(), strict=True))


def _print_description(model: TableModel) -> None:
    columns = [column for column in _columns(model) if column["kind"] != PIXEL]
    if shape := model.recipe.choices.image_shape:
        note = f"{' × '.join(map(str, shape))} images"
        columns.append({"column": f"the other {len(model.encoding.used)}", "kind": PIXEL, "note": note})
    print_table("Columns", pd.DataFrame(columns), numeric=False)


def _print_estimate(model: TableModel) -> None:
    """The classes, and all that the held-out labels say."""
    classes, estimate = (
        pd.DataFrame(_classes(model).items(), columns=["class", "labelled rows"]),
        model.estimate,
    )
    recalls = estimate.get("classes", []) if estimate else []
    if recalls:
        classes["held-out recall"] = [_with_interval(each, "recall") for each in recalls]
        classes[""] = ["needs more labels" * each["needs_labels"] for each in recalls]
    print_table("Classes", classes)
    if not estimate:
        needed = labels_needed(len(model.spellings))
        if model.recipe.estimate:
            print(f"\nNo estimate of accuracy: that needs at least {needed} labels, on different rows.")
        return
    method, majority = model.recipe.method, estimate.get("majority")
    rows = [
        [name, _with_interval(summary, "accuracy"), _with_interval(summary, "macro_f1")]
        for name, summary in (
            (method, estimate["model"]),
            ("supervised baseline (BLS)", estimate["baseline"]),
            (majority and f"majority class ({majority['class']})", majority),
        )
        if summary
    ]
    title = f"Estimate from {estimate['model']['n_rows']:,} held-out labels, 95% intervals"
    print_table(title, pd.DataFrame(rows, columns=["method", "accuracy", "macro-F1"]))
    if majority and estimate["majority_comparison"] != "better":
        print("These labels do not show that it is more accurate than always giving the majority class.")
    elif method != "bls" and estimate["comparison"]:
        print(_COMPARISONS[estimate["comparison"]])
    if estimate["biased"]:
        print(
            "These labels are no fair sample: isbl suggest picked them, or their rows are unlike the table's"
        )
        print(
            "others. That biases the estimate. For a fair one, label 30 or more from isbl suggest --random."
        )


def print_fit(model: TableModel) -> None:
    n_rows, n_labeled = sum(b.n_rows for b in model.history), sum(b.n_labeled for b in model.history)
    print(f"Fitted {model.recipe.method} to {n_rows:,} rows, {n_labeled:,} of them labelled.")
    _print_description(model)
    for spellings in model.merged_spellings:
        print(f"Taken as one class: {', '.join(map(repr, spellings))}")
    _print_estimate(model)


def print_update(before: TableModel, after: TableModel) -> None:
    batch = after.history[-1]
    print(f"Learnt {batch.source}: {batch.n_rows:,} rows, {batch.n_labeled:,} of them labelled.")
    if batch.n_changed:
        print(f"{batch.n_changed:,} {'label' if batch.n_changed == 1 else 'labels'} changed.")
    if batch.accuracy is not None:
        print(
            f"On its {batch.n_scored:,} new, fairly drawn labels, before learning: "
            f"accuracy {batch.accuracy:.1%}, macro-F1 {batch.macro_f1:.1%}."
        )
    for title, ours, theirs in (
        ("New classes", after, before),
        ("Classes with no labels left", before, after),
    ):
        if labels := [label for key, label in ours.spellings.items() if key not in theirs.spellings]:
            print(f"{title}: {', '.join(map(repr, labels))}")
    if columns := [name for name in after.encoding.used if name not in set(before.encoding.used)]:
        print(f"Columns now in use: {', '.join(map(repr, columns[:_SHOWN_COLUMNS]))}")
    _print_estimate(after)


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


def print_info(model: TableModel, format_version: int, as_json: bool) -> None:
    hidden = ("rows_digest", "labels_digest", "order_digest", "filled", "by_update")
    history = [{k: v for k, v in asdict(batch).items() if k not in hidden} for batch in model.history]
    n_rows, method = len(model.rows.values) if model.rows else 0, model.recipe.method
    if as_json:
        description = {"format_version": format_version, "method": method, "label": model.rule.column}
        description |= {"parameters": (model.learner or model.recipe.learner()).get_params()}
        description |= {
            "columns": _columns(model),
            "importance": model.importance,
            "classes": _classes(model),
        }
        description |= {"estimate": model.estimate, "memory_rows": n_rows, "history": history}
        print(json.dumps(description, indent=1))
        return
    kept = (
        f"It remembers {n_rows:,} rows"
        if n_rows
        else "It keeps no rows"
        if model.learner
        else "It only predicts"
    )
    print(f"{method}, predicting {model.rule.column!r}. {kept}.")
    _print_description(model)
    if shares := [(name, f"{share:.0%}") for name, share in model.importance.items() if share >= 0.005]:
        print_table(
            "Columns that matter most", pd.DataFrame(shares[:_SHOWN_COLUMNS], columns=["column", "share"])
        )
    _print_estimate(model)
    cells = pd.DataFrame(
        row
        | {key: _percent(row[key]) for key in ("accuracy", "macro_f1")}
        | {"forgetting": f"{row['forgetting']:.2g}"}
        for row in history
    )
    names = {
        "source": "table",
        "date": "date",
        "n_rows": "rows",
        "n_labeled": "labelled",
        "n_changed": "changed",
    }
    names |= {
        "forgetting": "forgetting",
        "n_scored": "scored",
        "accuracy": "accuracy",
        "macro_f1": "macro-F1",
    }
    title = "History: each table's new, fairly drawn labels were scored before they were learnt"
    print_table(title, cells[list(names)].rename(columns=names))
