"""Measure speed and quality on this machine, beside peers. Run nothing else during the timings."""

import argparse
import json
import logging
import os
from importlib import import_module
from pathlib import Path

import pandas as pd

from isbl_cli.experiments.provenance import code_versions, describe_machine
from isbl_cli.files import write_csv, write_text

TIMINGS = ["targets", "learners", "commands", "shards"]
SUITES = [*TIMINGS, "streams", "drift", "confidence", "novelty", "audit", "rare"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default, all")
    parser.add_argument("--only", default="", help="only the cases whose name holds this text")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks"))
    parser.add_argument("--data-dir", default=os.environ.get("ISBL_DATA_DIR", "data"))
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # advice to users
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)!r}")
    os.environ["ISBL_DATA_DIR"] = str(Path(args.data_dir).resolve())
    args.out.mkdir(parents=True, exist_ok=True)

    for name in args.suites or SUITES:
        table = pd.DataFrame(import_module(f"benchmarks.{name}").run(args.only)).round(5)
        print(f"\n{name}\n{table.to_string(index=False, na_rep='')}", flush=True)
        if not args.only:
            write_csv(args.out / f"{name}.csv", table)
    if set(args.suites or SUITES) & set(TIMINGS):
        write_text(
            args.out / "machine.json", json.dumps(describe_machine() | code_versions(), indent=1) + "\n"
        )


if __name__ == "__main__":
    main()
