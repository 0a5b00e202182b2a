"""How figures look, and how they are saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from isbl_cli.files import atomic_write

# Okabe and Ito's colours suit colour-blind readers. Markers and dashes carry the same information in grey.
_BLUE, _VERMILION, _GREEN, _ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
_PURPLE, _SKY, _GREY, _BROWN = "#CC79A7", "#56B4E9", "#666666", "#7F4F24"
_KNOWN = {
    "isbl": (_BLUE, "o", "-"),
    "isbl-tuned": (_GREEN, "D", "-"),
    "isbl-retrained": (_SKY, "d", "--"),
    "bls": (_VERMILION, "s", "--"),
    "bls-published": (_ORANGE, "v", ":"),
    "laprr": (_GREEN, "^", "-."),
    "lapsvm": (_PURPLE, "P", "--"),
    "random-forest": (_GREY, "X", ":"),
    "label-spreading": (_SKY, "<", "-."),
    "boosted-intensional": (_BLUE, "p", "-"),
    "mlp": (_VERMILION, ">", "--"),
    "poisson": (_ORANGE, "h", "-."),
    "isbl-plus": (_BROWN, "*", "-"),
}
_SPARE = [
    (_GREEN, "v", "-."),
    (_PURPLE, "x", ":"),
    (_ORANGE, "D", "--"),
    (_SKY, "1", "-"),
    (_GREY, "2", "-."),
    (_BROWN, "3", ":"),
]

_SETTINGS: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "svg.hashsalt": "isbl",  # the same results give the same file
    "text.parse_math": False,  # a user's dollar signs stay text
}


def method_styles(methods: list[str]) -> dict[str, dict[str, Any]]:
    """The same method looks the same in every figure."""
    spare = cycle(_SPARE)
    keys = ("color", "marker", "linestyle")
    return {name: dict(zip(keys, _KNOWN.get(name) or next(spare), strict=True)) for name in methods}


@contextmanager
def drawing(path: Path, width: float, height: float, also_svg: bool = True) -> Iterator[Figure]:
    """A figure that is saved as `path`, a PNG, and as an SVG beside it."""
    with mpl.rc_context(_SETTINGS):
        figure = Figure(figsize=(width, height))
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format="png")
        if not also_svg:
            return
        figure.set_layout_engine("none")  # the layout is the slow part, and is now done
        with atomic_write(path.with_suffix(".svg")) as file:
            figure.savefig(file, format="svg", metadata={"Date": None})
