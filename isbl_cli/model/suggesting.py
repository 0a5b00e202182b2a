"""Choose the rows of a table that are most worth labelling."""

from typing import Any

import numpy as np
import pyarrow as pa

from isbl_cli.encoders.columns import ColumnChoices
from isbl_cli.encoders.encoding import encode_table
from isbl_cli.errors import UserError
from isbl_cli.learners.core.novelty import NOVEL
from isbl_cli.learners.graph.selection import suggest_rows
from isbl_cli.model.auditing import remembered
from isbl_cli.model.table_model import TableModel
from isbl_cli.progress import stage
from isbl_cli.tables.filled import AT_RANDOM, BY_SUGGEST, PICKED, ROW, Filled
from isbl_cli.tables.labels import LabelReader, LabelRule
from isbl_cli.tables.reading import Table
from isbl_cli.tables.sampling import draw_sample
from isbl_cli.tables.writing import free_name

MOST_SUGGESTIONS = 2000
_NOVEL_PICKS = 0.25  # at most, as a share of all
_GROUP_ROWS = 5  # novel rows for each such pick


@stage("Choosing rows")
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
    candidates = sample.chunk.take(np.flatnonzero(sample.keys == ""))
    if model and len(candidates):
        candidates = candidates.take(np.flatnonzero(remembered(model, table, candidates) < 0))
    if len(candidates) < n:
        raise UserError(f"{table.name} has only {len(candidates):,} unlabelled rows to choose {n:,} from.")
    if at_random:
        chosen = np.random.default_rng(seed).choice(len(candidates), n, replace=False)
    elif model:
        chosen = doubtful_and_novel(model, model.encoding.read(table, candidates), n, seed)
    else:
        encoding = encode_table(table, sample.chunk, rule, choices, seed)
        chosen = suggest_rows(encoding.transform(encoding.read(table, candidates)), n, random_state=seed)
    picks = candidates.take(np.sort(chosen))
    names = [free_name(ROW, table.names), free_name(PICKED, table.names), *table.names]
    columns = [picks.rows, [AT_RANDOM if at_random else BY_SUGGEST] * n, *picks.cells.columns]
    if table.find(rule.column) is None:
        return [*names, rule.column], [*columns, [""] * n]
    return names, columns


def doubtful_and_novel(model: TableModel, values: pa.RecordBatch, n: int, seed: int) -> np.ndarray:
    """Doubt alone would pass over a small new class, so some picks go to the groups among the novel rows."""
    X = model.encoding.transform(values)
    novel = np.flatnonzero(model.network.judge(X).novelty > NOVEL)
    count = min(int(np.ceil(_NOVEL_PICKS * n)), len(novel) // _GROUP_ROWS)
    groups = novel[suggest_rows(X[novel], count, random_state=seed)] if count else novel[:0]
    rest = np.delete(np.arange(len(X)), groups)
    doubtful = rest[suggest_rows(X[rest], n - count, model.network, seed)] if n > count else rest[:0]
    return np.r_[groups, doubtful]
