"""What methods and parameters are called in figures and tables."""

import pandas as pd

from isbl_cli.results import Results

_METHODS = {
    "isbl": "ISBL",
    "isbl-plus": "ISBL+",
    "bls": "BLS",
    "laprr": "LapRR",
    "lapsvm": "LapSVM",
    "boosted-intensional": "Boosted network",
    "mlp": "MLP",
    "poisson": "Poisson learning",
    "label-spreading": "Label spreading",
    "random-forest": "Random forest",
}
_PARAMETERS = {
    "graph_weight": "Graph weight",
    "n_clusters": "Centroids",
    "n_enhancement_nodes": "Enhancement nodes",
    "n_feature_nodes": "Feature nodes",
    "n_neighbors": "Neighbours",
}


def method_title(results: Results, name: str) -> str:
    """The config's `title` for it, or the usual one, or else its name."""
    method, _, setting = name.partition("@")
    spec, base = results.config["methods"].get(method, {}), method.removesuffix("-retrained")
    title = spec.get("title") or _METHODS.get(base, base) + ", retrained" * (base != method)
    return f"{title}, {setting}" if setting else title


def titles_with_seeds(results: Results, rows: pd.DataFrame) -> dict[str, str]:
    """For the methods in these rows of a summary. One with fewer seeds than another says so."""
    seeds = rows.groupby("method")["n_seeds"].max()
    return {
        name: method_title(results, name) + (f" ({n} seed{'s' * (n > 1)})" if n < seeds.max() else "")
        for name, n in seeds.items()
    }


def parameter_title(name: str) -> str:
    return _PARAMETERS.get(name, name)
