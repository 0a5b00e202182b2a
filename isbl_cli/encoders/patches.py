"""Image features learned without labels, from k-means on patches."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from isbl_cli.encoders.images import (
    INK_FLOOR,
    SIZE_EXPONENT,
    THRESHOLD,
    bend,
    ink_moments,
    leading_axes,
    patches_and_energy,
    pooled_responses,
    shrink,
    spherical_kmeans,
    stable_axes,
    straighten,
    thicken,
    unit_rows,
)
from isbl_cli.learners.core.threads import one_thread, threaded
from isbl_cli.learners.graph.neighbors import nearest_neighbors

_SAMPLE_IMAGES = 6000
_PATCH_IMAGES = 500
_SAMPLE_PATCHES = 30_000
_BLOCK_PIXELS = 409_600
_CACHE_PIXELS = 12_800  # the responses to this many patches stay in the processor's cache
_CONTRAST_FLOOR = 0.1


class PatchEncoder(TransformerMixin, BaseEstimator):
    """Turn flattened images into short unit vectors whose neighbours look alike.

    After Coates, Lee and Ng (2011): every patch is compared with centroids learned by k-means, and the
    thresholded responses are pooled on a grid. A linear map then keeps the directions in which
    images differ most, relative to what bending one, thickening it or moving to its nearest
    neighbour changes.

    Cost: linear in the pixels; `fit` looks at no more than 6,000 images. Drawback: one layer of
    features suits centred objects, not cluttered photographs.

    Parameters
    ----------
    image_shape : (height, width) or (height, width, channels)
        How a row folds into an image. One entry may be -1, as in `numpy.reshape`.
    deskew : bool
        Centre each image, remove its slant and even out its size. For handwriting and other
        single shapes on a plain background.
    patch_size : int
        Side of a patch, in pixels.
    n_centroids : int
        Patch shapes to learn.
    grid_size : int
        Pooling cells along each side.
    n_components : int
        Output columns, at most: tiny images may give fewer.
    max_side : int
        Larger images are first shrunk to this, so that a patch sees shape and not grain.
    random_state : int, RandomState or None
        Seeds the samples, k-means and distortions.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data[:200]
    >>> PatchEncoder((8, 8), n_components=32, random_state=0).fit_transform(X).shape
    (200, 32)
    """

    def __init__(
        self,
        image_shape: tuple[int, ...] = (28, 28),
        deskew: bool = False,
        *,
        patch_size: int = 5,
        n_centroids: int = 48,
        grid_size: int = 6,
        n_components: int = 128,
        max_side: int = 48,
        random_state: Any = None,
    ) -> None:
        self.image_shape = image_shape
        self.deskew = deskew
        self.patch_size = patch_size
        self.n_centroids = n_centroids
        self.grid_size = grid_size
        self.n_components = n_components
        self.max_side = max_side
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the centroids and the projection; `y` is ignored."""
        for name in ("patch_size", "n_centroids", "grid_size", "n_components", "max_side"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        rows = validate_data(self, X)
        self.shape_ = _resolve_shape(self.image_shape, rows.shape[1])
        rng = check_random_state(self.random_state)
        sample = rng.permutation(len(rows))[:_SAMPLE_IMAGES]
        images = np.concatenate([self._images(rows[sample[block]]) for block in self._blocks(sample)])

        self.ink_floor_, self.size_exponent_, self.threshold_ = INK_FLOOR, SIZE_EXPONENT, THRESHOLD
        self.offset_ = float(images.min())
        self.scale_ = float(images.max()) - self.offset_ or 1.0
        self.spread_ = np.median(ink_moments(images)[2], axis=0)

        columns = patches_and_energy(self._normalise(images[:_PATCH_IMAGES]), self.patch_size)
        patches = columns[:-1, rng.randint(columns.shape[1], size=_SAMPLE_PATCHES)].T
        patches -= patches.mean(axis=1, keepdims=True)
        energy = (patches**2).sum(axis=1)
        self.floor_ = _CONTRAST_FLOOR * float(energy.mean())
        textured = unit_rows(patches[energy >= self.floor_])
        self.centroids_ = spherical_kmeans(textured, self.n_centroids, rng)

        features = self._describe(images)
        self.mean_ = features.mean(axis=0)
        half = len(images) // 2
        distortions = [
            self._describe(bend(images[half:], rng)) - features[half:],
            self._describe(thicken(images[: half + 1])) - features[: half + 1],
        ]
        self.components_ = _components(features - self.mean_, distortions, self.n_components)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Encode each image as a float32 row of unit length."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False)

        def encode(block: slice) -> np.ndarray:
            return unit_rows((self._describe(self._images(rows[block])) - self.mean_) @ self.components_.T)

        return np.vstack(threaded(encode, self._blocks(rows)))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"patchencoder{number}" for number in range(len(self.components_))], object)

    def _blocks(self, rows: np.ndarray) -> Iterator[slice]:
        return gen_batches(len(rows), max(1, _BLOCK_PIXELS // self.n_features_in_))

    def _images(self, rows: np.ndarray) -> np.ndarray:
        return shrink(rows.astype(np.float32, copy=False).reshape(-1, *self.shape_), self.max_side)

    def _normalise(self, images: np.ndarray) -> np.ndarray:
        images = (images - self.offset_) / self.scale_
        return (
            straighten(images, self.spread_, self.ink_floor_, self.size_exponent_) if self.deskew else images
        )

    def _describe(self, images: np.ndarray) -> np.ndarray:
        step = max(1, _CACHE_PIXELS // (images.shape[1] * images.shape[2]))
        settings = (self.centroids_, self.patch_size, self.grid_size, self.floor_, self.threshold_)

        def describe(block: slice) -> np.ndarray:
            ready = self._normalise(images[block])
            parts = [pooled_responses(ready[part], *settings) for part in gen_batches(len(ready), step)]
            return unit_rows(np.vstack(parts))

        return np.vstack(threaded(describe, gen_batches(len(images), 32 * step)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@one_thread()  # on other threads an axis may change its sign, and so would every random node built on it
def _components(features: np.ndarray, distortions: list[np.ndarray], n_components: int) -> np.ndarray:
    values, basis = leading_axes(features, n_components)
    nuisances = [differences @ basis for differences in distortions]
    # Neighbours under a first projection show how images of one kind really differ.
    axes = stable_axes(values, basis, nuisances, n_components)
    if len(features) > 1:
        nearest = nearest_neighbors(unit_rows(features @ axes.astype(np.float32)), 1)[0][:, 0]
        nuisances.append((features - features[nearest]) @ basis)
        axes = stable_axes(values, basis, nuisances, n_components)
    return axes.T.astype(np.float32)


def _resolve_shape(image_shape: tuple[int, ...], n_columns: int) -> tuple[int, ...]:
    """(height, width, channels), with any -1 filled in."""
    if np.ndim(image_shape) != 1 or len(image_shape) not in (2, 3):
        raise ValueError(
            f"image_shape must be (height, width) or (height, width, channels); got {image_shape}."
        )
    try:
        return np.atleast_3d(np.empty(n_columns, dtype=bool).reshape(image_shape)).shape
    except (TypeError, ValueError):
        raise ValueError(
            f"Rows of {n_columns} values do not fold into image_shape={image_shape}. "
            "Give the images' true (height, width), or (height, width, channels) for colour."
        ) from None
