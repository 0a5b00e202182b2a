"""Gradient boosting of one hidden layer: each stage is a small block of ReLU units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import linalg, optimize

from isbl_cli.learners.core.calibration import fit_pool

BATCH_SIZE = 128
# Few rows make few batches; a stage needs this many steps to learn anything.
MIN_STEPS = 30
STEP_SIZE = 0.01
# Units that start small grow only along directions that matter, and generalise better.
INITIAL_SCALE = 0.1
TARGET_SCALE = 0.3
# The constant input behind the biases. Like the rest, it suits feature rows of length near 1.
BIAS_INPUT = 0.3
# The ridge on a stage's outputs weighs as much as this many rows, so it fades as labels grow.
RIDGE_ROWS = 30
# A stage counts as progress if it lowers the validation loss by this share.
TOLERANCE = 5e-3
MIN_VALIDATION_ROWS = 5
# Above 0, so that calibration never changes a prediction.
MIN_SHARPNESS = 0.01


@dataclass(frozen=True)
class Layer:
    """f(z) = max(z W + b, 0) V."""

    weights: np.ndarray
    biases: np.ndarray
    outputs: np.ndarray

    def hidden(self, Z: np.ndarray) -> np.ndarray:
        """h(z) = max(z W + b, 0)."""
        return np.maximum(Z @ self.weights + self.biases, 0)

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        """f(z) = h(z) V."""
        return self.hidden(Z) @ self.outputs

    def linearize(self, Z: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return g and c with f(z_i)[columns_i] = g_i . z_i + c_i.

        This is exact: a ReLU unit is linear where it is on, and zero where it is off.
        """
        active = (self.hidden(Z) > 0) * self.outputs.T[columns].astype(Z.dtype)
        return active @ self.weights.T, active @ self.biases

    def split(self, n_blocks: int) -> Iterator["Layer"]:
        """Yield equal consecutive blocks of units, whose sum is this layer."""
        width = len(self.biases) // n_blocks
        for start in range(0, len(self.biases), width):
            units = slice(start, start + width)
            yield Layer(self.weights[:, units], self.biases[units], self.outputs[units])

    @property
    def n_parameters(self) -> int:
        """Count every stored number."""
        return self.weights.size + self.biases.size + self.outputs.size


def merge(stages: Sequence[Layer]) -> Layer:
    """Set the stages' units side by side: one layer that computes their sum."""
    return Layer(
        np.hstack([stage.weights for stage in stages]),
        np.hstack([stage.biases for stage in stages]),
        np.vstack([stage.outputs for stage in stages]),
    )


def negative_gradient(F: np.ndarray, T: np.ndarray) -> np.ndarray:
    """R = T max(0, 1 - T F): minus the derivative of each term of the squared hinge loss."""
    return T * np.maximum(0, 1 - T * F)


def squared_hinge(F: np.ndarray, T: np.ndarray) -> float:
    """L = sum max(0, 1 - T F)^2 / 2n, for scores F and one-against-rest targets T = +-1."""
    return float(np.square(negative_gradient(F, T)).sum(dtype=np.float64)) / (2 * len(F))


def initial_scores(T: np.ndarray) -> np.ndarray:
    """F_0 = mean T: the constant with the least squared hinge loss."""
    return np.asarray(T.mean(axis=0, dtype=np.float64), dtype=T.dtype)


def block_gradients(
    Z: np.ndarray, R: np.ndarray, W: np.ndarray, V: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Differentiate |max(Z W, 0) V - R|^2 / 2 by W and by V."""
    H = np.maximum(Z @ W, 0)
    error = H @ V - R
    return Z.T @ ((error @ V.T) * (H > 0)), H.T @ error


def batches(n_rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the row numbers of batches of nearly equal size, reshuffled each epoch, for ever."""
    while True:
        yield from np.array_split(rng.permutation(n_rows), -(-n_rows // BATCH_SIZE))


def fit_units(
    Z: np.ndarray, R: np.ndarray, n_units: int, n_epochs: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise |max(Z W + b, 0) V - R|^2 by Adam (Kingma and Ba, 2015); return W and b."""
    # Residuals shrink from stage to stage. Rescaled, one step size suits every stage.
    R = R * (TARGET_SCALE / (float(np.sqrt(np.square(R).mean())) or 1.0))
    Z = np.hstack([Z, np.full((len(Z), 1), BIAS_INPUT, dtype=Z.dtype)])
    W = (INITIAL_SCALE * rng.standard_normal((Z.shape[1], n_units))).astype(Z.dtype)
    V = np.zeros((n_units, R.shape[1]), dtype=Z.dtype)
    state = [(array, np.zeros_like(array), np.zeros_like(array)) for array in (W, V)]
    n_steps = max(MIN_STEPS, n_epochs * -(-len(Z) // BATCH_SIZE))
    for step, rows in enumerate(islice(batches(len(Z), rng), n_steps), start=1):
        # The step falls to zero over the second half, which averages out the batches' noise.
        size = STEP_SIZE * min(1, 2 * (1 - step / (n_steps + 1)))
        size *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        gradients = block_gradients(Z[rows], R[rows], W, V)
        for (array, mean, square), gradient in zip(state, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array -= size * mean / (np.sqrt(square) + 1e-8)
    return W[:-1], W[-1] * BIAS_INPUT


def ridge_outputs(H: np.ndarray, R: np.ndarray) -> np.ndarray:
    """V = (H'H + a I)^-1 H'R, with a = RIDGE_ROWS × mean(H^2)."""
    # float64, since the units of a block can be nearly collinear.
    H64 = H.astype(np.float64)
    gram = H64.T @ H64
    gram[np.diag_indices_from(gram)] += RIDGE_ROWS * gram.diagonal().mean() / len(H) or 1.0
    return np.asarray(linalg.cho_solve(linalg.cho_factor(gram), H64.T @ R), dtype=H.dtype)


def line_search(F: np.ndarray, D: np.ndarray, T: np.ndarray) -> float:
    """rho = argmin L(F + rho D), from 0 up to the Newton step R.D / |D where R != 0|^2.

    Without the cap, a block that separates the rows would take a step too long to be shrunk.
    """
    R = negative_gradient(F, T)
    slope, curvature = float((R * D).sum()), float(np.square(D[R != 0]).sum())
    if slope <= 0 or curvature == 0:
        return 0.0
    result = optimize.minimize_scalar(
        lambda rho: squared_hinge(F + float(rho) * D, T),
        bounds=(0, slope / curvature),
        options={"xatol": 1e-3},
    )
    return float(result.x)


def grow(
    Z: np.ndarray,
    T: np.ndarray,
    *,
    n_units: int,
    n_epochs: int,
    learning_rate: float,
    rng: np.random.Generator,
) -> Iterator[Layer]:
    """Yield stages f_m = learning_rate rho_m g_m, with g_m fitted to -dL/dF (Friedman, 2001).

    Ends when the training loss has all but vanished.
    """
    F = np.tile(initial_scores(T), (len(T), 1))
    floor = 1e-4 * squared_hinge(F, T)
    while True:
        R = negative_gradient(F, T)
        W, b = fit_units(Z, R, n_units, n_epochs, rng)
        H = np.maximum(Z @ W + b, 0)
        V = ridge_outputs(H, R)
        V *= float(learning_rate) * line_search(F, H @ V, T)
        F += H @ V
        yield Layer(W, b, V)
        if squared_hinge(F, T) <= floor:
            return


def stop_early(
    stages: Iterator[Layer], Z: np.ndarray, T: np.ndarray, start: np.ndarray, patience: int
) -> tuple[list[Layer], list[float]]:
    """Draw stages until `patience` in a row fail to lower the loss on the validation rows Z.

    Returns the stages up to the last that lowered it, and the loss after every stage drawn.
    """
    F = np.tile(start, (len(T), 1))
    drawn: list[Layer] = []
    losses: list[float] = []
    n_kept = 0
    for stage in stages:
        F += stage(Z)
        drawn.append(stage)
        losses.append(squared_hinge(F, T))
        if n_kept == 0 or losses[-1] < (1 - TOLERANCE) * losses[n_kept - 1]:
            n_kept = len(drawn)
        if len(drawn) - n_kept >= patience:
            break
    return drawn[:n_kept], losses


def hold_out(codes: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Mark about `fraction` of each class for validation, but never a class's last row.

    Marks nothing if that would give too few rows to judge by.
    """
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    spare = by_class[1:][np.diff(codes[by_class]) == 0]
    count = min(round(fraction * len(codes)), len(spare))
    held = np.zeros(len(codes), dtype=bool)
    if count >= MIN_VALIDATION_ROWS:
        held[spare[(2 * np.arange(count) + 1) * len(spare) // (2 * count)]] = True
    return held


def fit_sharpness(F: np.ndarray, T: np.ndarray) -> float:
    """a = argmin -sum P log softmax(a F), which turns hinge scores into logits.

    P is the one-hot target smoothed by one row's worth of doubt, so a is finite without errors.
    """
    P = (len(T) * (T > 0) + 1 / T.shape[1]) / (len(T) + 1)
    (sharpness,) = fit_pool(F[..., None].astype(np.float64), P, prior=np.ones(1), stiffness=np.zeros((1, 1)))
    return max(float(sharpness), MIN_SHARPNESS)
