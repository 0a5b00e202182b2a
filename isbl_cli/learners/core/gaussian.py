"""The Gaussian kernel."""

import numpy as np
from sklearn.utils import gen_batches


def gaussian_kernel(X: np.ndarray, Y: np.ndarray, gamma: float) -> np.ndarray:
    """exp(−γ‖x − y‖²), in the precision of its inputs."""
    kernel = X @ Y.T
    half_x, half_y = np.einsum("ij,ij->i", X, X) / 2, np.einsum("ij,ij->i", Y, Y) / 2
    for rows in gen_batches(len(X), 16):  # few enough to stay in cache
        block = kernel[rows]
        block -= half_y
        block -= half_x[rows, None]
        block *= 2 * gamma
        np.exp(np.minimum(block, 0, out=block), out=block)
    return kernel
