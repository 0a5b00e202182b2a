"""The image mathematics behind `PatchEncoder`.

Images are float32 arrays of shape (n, height, width, channels).
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, ndimage

from isbl_cli.learners.core.threads import one_thread

# Full size normalisation would make a "1" as wide as a "0".
SIZE_EXPONENT = 0.7
INK_FLOOR = 0.2
_KMEANS_ROUNDS = 15
THRESHOLD = 0.6
_BEND = 0.1  # a bend's coefficients, as a share of the image's side
_PRINCIPAL_AXES = 400
_NUISANCE_RIDGE = 0.15


def shrink(images: np.ndarray, max_side: int) -> np.ndarray:
    """Average square blocks of pixels, so that no side exceeds `max_side`."""
    step = -(-max(images.shape[1:3]) // max_side)
    if step == 1:
        return images
    for axis in (1, 2):
        starts = np.arange(0, images.shape[axis], step)
        widths = np.diff(starts, append=images.shape[axis]).astype(np.float32)
        images = np.add.reduceat(images, starts, axis) / widths.reshape(-1, *[1] * (3 - axis))
    return images


def ink_moments(
    images: np.ndarray, ink_floor: float = INK_FLOOR
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre (y, x), slant cov(x, y) / var(y), and spread (y, x) once the slant is removed.

    Ink is the distance from the border's median, so either polarity works. Faint ink is ignored,
    or background noise would dominate the moments.
    """
    grey = images.mean(axis=3)
    border = np.hstack([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]])
    ink = np.abs(grey - np.median(border, axis=1)[:, None, None])
    ink = np.maximum(ink - ink_floor * ink.max(axis=(1, 2), keepdims=True), 0)
    ink[~ink.any(axis=(1, 2))] = 1
    ink /= ink.sum(axis=(1, 2), keepdims=True)
    rows, columns = ink.sum(axis=2), ink.sum(axis=1)
    y, x = (np.arange(size, dtype=np.float32) for size in grey.shape[1:])
    centre = np.column_stack([(rows * y).sum(axis=1), (columns * x).sum(axis=1)])
    dy, dx = y - centre[:, :1], x - centre[:, 1:]
    pixel_variance = 1 / 12
    var_y = (rows * dy**2).sum(axis=1) + pixel_variance
    var_x = (columns * dx**2).sum(axis=1) + pixel_variance
    covariance = (dy[:, None, :] @ ink @ dx[:, :, None]).ravel()
    slant = covariance / var_y
    var_x = np.maximum(var_x - slant * covariance, pixel_variance)
    return centre, slant, np.sqrt(np.column_stack([var_y, var_x]))


def _interpolate(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """out[i, j] = values[i, positions[i, j]], linear between entries, constant past the ends."""
    n, size, depth = values.shape
    positions = np.clip(positions, 0, size - 1)
    below = np.floor(positions)
    index = below.astype(np.intp) + size * np.arange(n)[:, None]
    flat = values.reshape(-1, depth)
    low, high = flat.take(index, axis=0), flat.take(index + (positions > below), axis=0)
    return low + (high - low) * (positions - below)[..., None]


def straighten(
    images: np.ndarray,
    typical_spread: np.ndarray,
    ink_floor: float = INK_FLOOR,
    exponent: float = SIZE_EXPONENT,
) -> np.ndarray:
    """out(y, x) = image(c_y + z_y y, c_x + z_x x + slant z_y y), y and x taken from the middle.

    The zoom is z = (spread / typical_spread)^exponent.
    """
    n, height, width, channels = images.shape
    centre, slant, spread = ink_moments(images, ink_floor)
    zoom = (spread / typical_spread) ** exponent
    y = zoom[:, :1] * (np.arange(height, dtype=np.float32) - (height - 1) / 2)
    x = zoom[:, 1:] * (np.arange(width, dtype=np.float32) - (width - 1) / 2)
    rows = _interpolate(images.reshape(n, height, -1), centre[:, :1] + y)
    source = (centre[:, 1:] + x)[:, None, :] + (slant[:, None] * y)[:, :, None]
    out = _interpolate(rows.reshape(-1, width, channels), source.reshape(-1, width))
    return out.reshape(images.shape)


def bend(images: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Move each image's pixels by its own small random cubic function of their position."""
    grid = np.indices(images.shape[1:3])
    sides = np.reshape(images.shape[1:3], (2, 1, 1))
    y, x = (2 * grid + 1) / sides - 1
    terms = np.stack([y**i * x**j for i in range(4) for j in range(4 - i)])
    bent = np.empty_like(images)
    for image, out in zip(images, bent, strict=True):
        source = grid + _BEND * sides * np.tensordot(rng.standard_normal((2, len(terms))), terms, 1)
        for c in range(images.shape[3]):
            ndimage.map_coordinates(image[..., c], source, out[..., c], order=1, mode="nearest")
    return bent


def thicken(images: np.ndarray) -> np.ndarray:
    """Grow bright regions by one pixel."""
    return ndimage.grey_dilation(images, (1, 2, 2, 1))


def patches_and_energy(images: np.ndarray, size: int) -> np.ndarray:
    """A column for the patch x around each pixel, by (y, x, image): its values, then ‖x − mean x‖².

    With the image index last, every copy and sum runs over contiguous memory.
    """
    n, height, width, channels = images.shape
    down, across = ((np.arange(side + size - 1) - (size - 1) // 2) for side in (height, width))
    padded = images.transpose(3, 1, 2, 0).take(down, 1, mode="clip").take(across, 2, mode="clip")
    columns = np.empty((channels * size**2 + 1, height * width * n), images.dtype)
    values = columns[:-1]
    windows = sliding_window_view(padded, (height, width), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
    values.reshape(windows.shape)[:] = windows
    totals = np.ones(len(values), images.dtype) @ values
    np.maximum(np.einsum("ij,ij->j", values, values) - totals**2 / len(values), 0, out=columns[-1])
    return columns


@one_thread()
def spherical_kmeans(points: np.ndarray, n_centroids: int, rng: np.random.RandomState) -> np.ndarray:
    """Unit vectors c that maximise Σᵢ maxₖ cₖ·xᵢ (Coates and Ng's damped update)."""
    centroids = points[rng.choice(len(points), n_centroids, replace=len(points) < n_centroids)]
    members = np.eye(n_centroids, dtype=np.float32)
    for _ in range(_KMEANS_ROUNDS):
        centroids = unit_rows(centroids)
        centroids += members[(points @ centroids.T).argmax(axis=1)].T @ points
    return unit_rows(centroids)


@cache
def pooling_weights(size: int, cells: int) -> np.ndarray:
    """w[c, i] ∝ exp(-(i - centre of c)² / 2σ²), σ half a cell; each row sums to 1."""
    cells = min(cells, size)
    pitch = size / cells
    centres = (np.arange(cells) + 0.5) * pitch - 0.5
    weights = np.exp(-2 * ((np.arange(size) - centres[:, None]) / pitch) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def pooled_responses(
    images: np.ndarray,
    centroids: np.ndarray,
    size: int,
    cells: int,
    floor: float,
    threshold: float = THRESHOLD,
) -> np.ndarray:
    """f[cell, k] = √(Σₚ w[cell, p] max(0, cₖ·xₚ - threshold √(‖xₚ‖² + floor))) over centred patches xₚ.

    Centring hides a patch's brightness, so each cell also gets its mean of each channel.
    """
    n, height, width, _ = images.shape
    down, across = pooling_weights(height, cells), pooling_weights(width, cells)

    def pool(maps: np.ndarray) -> np.ndarray:
        pooled = across @ (down @ maps.reshape(height, -1)).reshape(len(down), width, -1)
        return pooled.reshape(len(down) * len(across), n, -1).transpose(1, 0, 2).reshape(n, -1)

    columns = patches_and_energy(images, size)
    columns[-1] = np.sqrt(columns[-1] + np.float32(floor))
    # The centring and the threshold ride in the matrix product, which saves passes over the largest arrays.
    filters = np.full((len(columns), len(centroids)), -threshold, np.float32)
    filters[:-1] = centroids.T - centroids.mean(axis=1)
    responses = columns.T @ filters
    np.maximum(responses, 0, out=responses)
    return np.hstack([np.sqrt(pool(responses)), 0.5 * pool(images.transpose(1, 2, 0, 3))])


def leading_axes(features: np.ndarray, at_least: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of the scatter S of the centred features, and their vectors."""
    rank = min(max(_PRINCIPAL_AXES, at_least), features.shape[1])
    values, axes = linalg.eigh(features.T @ features, driver="evd")
    return values[-rank:], axes[:, -rank:]


def stable_axes(values: np.ndarray, axes: np.ndarray, nuisances: list[np.ndarray], n_axes: int) -> np.ndarray:
    """The leading v of S v = λ (N + ridge I) v, as columns with vᵀ(N + ridge I)v = 1.

    N is the mean scatter of the nuisances: differences between rows that ought to be alike, each kind scaled
    to a mean eigenvalue of 1. This is Fisher's discriminant without labels. It is solved among the
    `leading_axes` of S, in which the nuisances are given.
    """
    rank = len(values)
    noise = _NUISANCE_RIDGE * np.eye(rank)
    for differences in nuisances:
        scatter = differences.T @ differences
        noise += scatter * rank / (len(nuisances) * (np.trace(scatter) or 1))
    return axes @ linalg.eigh(np.diag(values), noise)[1][:, ::-1][:, :n_axes]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """x / ‖x‖; a zero row stays zero."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.maximum(lengths, 1e-12)
