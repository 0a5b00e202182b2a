"""Choose the rows of a table that are most worth labelling."""

from typing import Any

import numpy as np

from isbl_cli.encoders.encoding import ColumnChoices, fit_encoding
from isbl_cli.errors import UserError
from isbl_cli.learners import suggest_rows
from isbl_cli.model.table_model import TableModel
from isbl_cli.model.training import fit_patches
from isbl_cli.tables.filled import AT_RANDOM, BY_SUGGEST, PICKED, ROW, Filled
from isbl_cli.tables.labels import LabelReader, LabelRule
from isbl_cli.tables.reading import Table
from isbl_cli.tables.sampling import draw_sample
from isbl_cli.tables.writing import free_name

MOST_SUGGESTIONS = 2000


def suggest_table(
    table: Table,
    n: int,
    rule: LabelRule,
    choices: ColumnChoices,
    filled: Filled,
    model: TableModel | None,
    at_random: bool,
    seed: int,
) -> tuple[list[str], list[Any]]:
    """The names and columns of a file to fill in. Rows that have a label are never chosen."""
    if n > MOST_SUGGESTIONS and not at_random:
        raise UserError(f"At most {MOST_SUGGESTIONS:,} rows are chosen at a time. For more, give --random.")
    sample = draw_sample(table, LabelReader(table, rule, filled.labels), seed)
    filled.check_against(table, sample.n_rows)
    candidates = sample.chunk.take(np.flatnonzero(sample.keys == ""))
    if len(candidates) < n:
        raise UserError(f"{table.name} has only {len(candidates):,} unlabelled rows to choose {n:,} from.")
    if at_random:
        chosen = np.random.default_rng(seed).choice(len(candidates), n, replace=False)
    elif model:
        features = model.features(model.encoding.transform(table, candidates))
        chosen = suggest_rows(features, n, model.learner, random_state=seed)
    else:
        encoded = fit_encoding(table, sample.chunk, rule.column, choices).transform(table, candidates)
        patches = fit_patches(encoded, choices, seed)
        chosen = suggest_rows(patches.transform(encoded) if patches else encoded, n, random_state=seed)
    picks = candidates.take(np.sort(chosen))
    names = [free_name(ROW, table.names), free_name(PICKED, table.names), *table.names]
    columns = [picks.rows, [AT_RANDOM if at_random else BY_SUGGEST] * n, *picks.cells.columns]
    if table.find(rule.column) is None:
        return [*names, rule.column], [*columns, [""] * n]
    return names, columns
