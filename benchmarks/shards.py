"""What one more file costs `isbl fit`: a worker's time, and the bytes that it gets and sends."""

import pickle
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from threadpoolctl import threadpool_limits

from benchmarks.inputs import write_csv
from benchmarks.measuring import Row, apart, isbl
from isbl_cli.model.shards import read_shard
from isbl_cli.model.storage import read_model
from isbl_cli.tables.formats import ReadOptions

ROWS, COLUMNS = 1_000_000, 50
SHARE_OF_MEMORY = 2000  # rows, as with 20 files or more


def learn_shard(folder: Path) -> Row:
    common = replace(read_model(folder / "model"), rows=None), ReadOptions(), SHARE_OF_MEMORY
    with threadpool_limits(1):
        start = perf_counter()
        shard = read_shard(common, (1, folder / "shard.csv"))
    return {
        "worker_seconds_on_one_thread": perf_counter() - start,
        "model_mb_sent_once": len(pickle.dumps(common)) / 1e6,
        "mb_returned": len(pickle.dumps(shard)) / 1e6,
    }


def run(only: str) -> list[Row]:
    rows = []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_csv(folder / "first.csv", 20_000, COLUMNS, 200)
        isbl(folder, "fit", "first.csv", "--label", "label", "-o", "model", "--no-estimate")
        for n_labeled in (1000, ROWS):
            write_csv(folder / "shard.csv", ROWS, COLUMNS, n_labeled, seed=1)
            rows.append({"rows": ROWS, "labels": n_labeled} | apart(learn_shard, folder))
    return rows
