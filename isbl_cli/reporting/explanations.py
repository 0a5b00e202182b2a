"""Draw the k-means centroids, and those that counted most towards a few predictions."""

from collections.abc import Iterator
from zipfile import BadZipFile

import numpy as np
from matplotlib.axes import Axes

from isbl_cli.reporting.figures import Picture
from isbl_cli.reporting.style import drawing
from isbl_cli.results import EXPLANATIONS, Results, damaged

_MOST_CENTROIDS = 192
_PER_LINE = 16


def draw_explanations(results: Results) -> Iterator[Picture]:
    path = results.folder / EXPLANATIONS
    if not path.exists():
        return
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            saved = dict(archive)
        yield _draw_centroids(results, saved["centroids"])
        yield _draw_reasons(results, saved)
    except (BadZipFile, KeyError, ValueError) as error:
        raise damaged(path, error) from error


def _show(axes: Axes, image: np.ndarray) -> None:
    image = image.astype(float)
    axes.imshow((image - image.min()) / (np.ptp(image) or 1), cmap="gray_r", interpolation="nearest")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _draw_centroids(results: Results, centroids: np.ndarray) -> Picture:
    shown = centroids[:_MOST_CENTROIDS]
    padded = np.concatenate([shown, np.full((-len(shown) % _PER_LINE, *shown.shape[1:]), shown.min())])
    lines = [np.hstack(list(line)) for line in np.split(padded, len(padded) // _PER_LINE)]
    title = f"The model's {len(centroids)} k-means centroids" + f" (the first {len(shown)})" * (
        len(shown) < len(centroids)
    )
    path = results.folder / "centroids.png"
    with drawing(path, 6.6, 0.5 + 0.4 * len(lines)) as figure:
        _show(figure.add_subplot(), np.vstack(lines))
        figure.suptitle(title)
    return Picture(f"{title}, found without labels.", path)


def _draw_reasons(results: Results, saved: dict[str, np.ndarray]) -> Picture:
    names, (n_images, n_shown) = results.class_names, saved["strongest"].shape
    path = results.folder / "explanations.png"
    with drawing(path, 2 + 0.95 * n_shown, 0.4 + 1.05 * n_images) as figure:
        for row, line in enumerate(figure.subplots(n_images, 1 + n_shown, squeeze=False)):
            true, predicted = names[saved["true"][row]], names[saved["predicted"][row]]
            _show(line[0], saved["images"][row])
            line[0].set_title(
                f"{true}, right" if true == predicted else f"{true}, read as {predicted}", size=9
            )
            totals = f"score {saved['score'][row]:.1f}\ncentroids {saved['from_centroids'][row]:+.1f}"
            line[0].set_ylabel(totals, size=8, rotation=0, ha="right", va="center")
            for place, axes in enumerate(line[1:]):
                _show(axes, saved["centroids"][saved["strongest"][row, place]])
                how = "like" if saved["resemblance"][row, place] > 0 else "unlike"
                axes.set_title(f"{how}: {saved['contributions'][row, place]:+.2f}", size=9)
        figure.suptitle("Test images, and the centroids that counted most")
    caption = (
        "Each centroid's exact part in the predicted class's score. The rest comes from pixels and biases."
    )
    return Picture(caption, path)
