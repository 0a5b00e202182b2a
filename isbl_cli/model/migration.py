"""Turn a model of an earlier format version into one of today's."""

from dataclasses import replace
from typing import Any

import numpy as np

from isbl_cli.encoders.block import Block
from isbl_cli.encoders.categories import Categories
from isbl_cli.encoders.columns import IGNORED, LABEL, PIXEL, Column, ColumnChoices, Schema
from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.numbers import Cycle, Missing, Quantity
from isbl_cli.encoders.pixels import Pixels
from isbl_cli.learners.core.calibration import Link
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.record import Record
from isbl_cli.model.archive import build_part
from isbl_cli.model.history import Batch
from isbl_cli.model.network import Network
from isbl_cli.model.table_model import METHODS, PLUS, Recipe, TableModel
from isbl_cli.tables.values import CATEGORY, IDENTIFIER

# What version 1 left to constants in the code.
_FARTHEST, _FARTHEST_SCALED, _SCORE_FLOOR, _SHARPNESS = 10.0, 1e6, 0.02, 8.0
_IMAGES = {"ink_floor_": 0.2, "size_exponent_": 0.7, "threshold_": 0.6}
_IGNORED_KINDS = {"as asked": IGNORED, "the label": LABEL, "an identifier": IDENTIFIER}


def build_version_1(part: str, fields: dict[str, Any]) -> Any:
    """Each part of a version 1 file, the innermost first. All that it learnt counts as settled."""
    if part in ("column", "encoding"):
        return fields
    if part == "model":
        return _model(**fields)
    if part == "batch":
        return Batch(**fields, n_scored=fields["n_labeled"] * (fields["accuracy"] is not None))
    if part == "normal-equations":
        equations = NormalEquations(0)
        for name in ("square", "diagonal", "cross", "factored_ridge", "rounding"):
            setattr(equations, name, fields[name])
        return equations
    if part == "input-scaler":
        fields["farthest"] = _FARTHEST_SCALED
    if part in (*METHODS, "patch-encoder"):
        params = {name: value for name, value in fields.items() if "_" not in (name[0], name[-1])}
        fields = {name: value for name, value in fields.items() if name.endswith("_")} | {"params": params}
        fields |= {"forgetting_": 1.0} if part in METHODS else _IMAGES
    if part == PLUS:
        fields["checks_"] = Checks(Record.empty(), Link(fields.pop("link_"), _SCORE_FLOOR), None)
    return build_part(part, fields)


def _model(
    method: str, encoding: dict[str, Any], rule: Any, patches: Any, learner: Any, **rest: Any
) -> TableModel:
    old = encoding.pop("columns")
    schema = Schema([_column(**each) for each in old], **encoding)
    used = [each for each in old if each["kind"] != IGNORED]
    used.sort(key=lambda each: (each["kind"], each["centre"], each["spread"], each["categories"]))
    choices = ColumnChoices([each.name for each in schema.columns if each.kind == IGNORED])
    blocks: list[Block] = [Pixels([each["name"] for each in used], patches)]
    if patches:
        choices = replace(choices, image_shape=patches.image_shape, deskew=patches.deskew)
    else:
        blocks = [block for each in used for block in _blocks(**each)]

    params, defaults = learner.get_params(), type(learner)().get_params()
    changed = {name: value for name, value in params.items() if value != defaults[name]}
    recipe = Recipe(rule, choices, method, changed, seed=changed.pop("random_state", 0))
    softmax = Checks(Record.empty(), Link(np.array([_SHARPNESS, 0]), _SCORE_FLOOR), None)
    checks, precision = getattr(learner, "checks_", softmax), params.get("precision", "auto")
    network = Network(learner.scaler_, learner.map_, learner.weights_, checks, precision)
    first, *later = rest.pop("history")
    history = [first, *(replace(batch, by_update=True) for batch in later)]
    whole = Encoding(schema, blocks)
    return TableModel(
        recipe,
        whole,
        network,
        class_count=learner.class_count_,
        history=history,
        digested=whole.width,
        learner=learner,
        **rest,
    )


def _column(name: str, kind: str, note: str, **_: Any) -> Column:
    if kind == IGNORED:
        kind = _IGNORED_KINDS.get(note, CATEGORY)
        return Column(name, kind, kind in (IGNORED, LABEL), note)
    return Column(name, kind, kind == PIXEL, note)


def _blocks(
    name: str, kind: str, categories: list[str], cycles: list[float], flags_missing: bool, **numbers: Any
) -> list[Block]:
    if kind == CATEGORY:
        return [Categories([name], categories)]
    quantity = Quantity([name], numbers["centre"], numbers["tail"], numbers["spread"], -_FARTHEST, _FARTHEST)
    return [quantity, *(Cycle([name], period) for period in cycles), *[Missing([name])] * flags_missing]
