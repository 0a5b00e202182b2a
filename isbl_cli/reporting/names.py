"""What methods and parameters are called in figures and tables."""

from isbl_cli.results import Results

_METHODS = {
    "isbl": "ISBL",
    "isbl-plus": "ISBL+",
    "isbl-retrained": "ISBL, retrained",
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
    title = results.config["methods"].get(method, {}).get("title") or _METHODS.get(method, method)
    return f"{title}, {setting}" if setting else title


def parameter_title(name: str) -> str:
    return _PARAMETERS.get(name, name)
