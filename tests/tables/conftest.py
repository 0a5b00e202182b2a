import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def readings():
    def make(n=400, seed=0, classes=("Leak", "normal", "-2")):
        """Sensor readings with every kind of column. The class shows in `pressure`, `flow` and `valve`."""
        rng = np.random.default_rng(seed)
        kind = rng.integers(len(classes), size=n)
        return pd.DataFrame(
            {
                "id": 1000 + np.arange(n),
                "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90, size=n), "D")).date,
                "pressure": np.round(6 * kind + rng.standard_normal(n) - 5, 2),
                "flow": np.round(np.exp(3 * kind + rng.standard_normal(n)), 1),
                "valve": np.array(["open", "half", "shut", "stuck"])[kind],
                "site": "north",
                "state": np.array(classes)[kind],
            }
        )

    return make


@pytest.fixture
def fit(isbl):
    """`isbl fit` with a small network."""

    def run(*arguments, model="m.isbl", estimate=False, **options):
        small = ["--set", "n_enhancement_nodes=100", "--estimate" if estimate else "--no-estimate"]
        label = [] if "--label" in arguments else ["--label", "state"]
        return isbl("fit", *arguments, *label, "-o", model, *small, **options)

    return run


@pytest.fixture
def few(readings, tmp_path):
    """few.csv, in which the first 60 of 400 rows have labels."""
    table = readings()
    table.loc[60:, "state"] = ""
    table.to_csv(tmp_path / "few.csv", index=False)
    return table
