"""Carry labels along a graph: Poisson learning, label spreading, and threshold dynamics."""

import numpy as np
from scipy import sparse

_MAX_STEPS = 300
_TOLERANCE = 1e-2
_POISSON_LEAK = 1e-4  # keeps the system definite when the graph is in pieces
_SPREADING_LEAK = 0.03
_SETTLE_ROUNDS = 3
_SETTLE_STEPS = 6


class Diffusion:
    """The operators of one weighted graph W, with degrees D and Laplacian L = D − W."""

    def __init__(self, weights: sparse.csr_array) -> None:
        degrees = weights.sum(axis=1)
        degrees[degrees == 0] = 1
        root = sparse.diags_array(degrees**-0.5)
        self.inverse_root = (degrees**-0.5).astype(np.float32)[:, None]
        self.symmetric = (root @ weights @ root).astype(np.float32).tocsr()
        self.walk = (root @ root @ weights).astype(np.float32).tocsr()

    def solve(self, sources: np.ndarray, leak: float, tolerance: float = _TOLERANCE) -> np.ndarray:
        """U = (L + leak D)⁻¹ sources, by conjugate gradients on all columns at once."""
        residual = sources.astype(np.float32) * self.inverse_root
        solution, direction = np.zeros_like(residual), residual.copy()
        energy = _column_dots(residual, residual)
        enough = tolerance**2 * energy
        for _ in range(_MAX_STEPS):
            if (energy <= enough).all():
                break
            image = (1 + leak) * direction
            image -= self.symmetric @ direction
            step = energy / np.maximum(_column_dots(direction, image), 1e-30)
            solution += step * direction
            residual -= step * image
            previous, energy = energy, _column_dots(residual, residual)
            direction *= energy / np.maximum(previous, 1e-30)
            direction += residual
        return solution * self.inverse_root


def _column_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)


def poisson_potentials(graph: Diffusion, labels: np.ndarray, tolerance: float = _TOLERANCE) -> np.ndarray:
    """L U = Y − ȳ on labelled rows and 0 elsewhere (Calder, Cook, Thorpe and Slepčev, 2020).

    `labels` is one-hot, with zero rows where the label is unknown.
    """
    labeled = labels.sum(axis=1, keepdims=True)
    return graph.solve(labels - labeled * labels.sum(axis=0) / labeled.sum(), _POISSON_LEAK, tolerance)


def settle(graph: Diffusion, scores: np.ndarray) -> np.ndarray:
    """Repeat U ← (D⁻¹W)ˢ onehot(argmax U), which moves borders to where few edges cross.

    No class size is imposed. A row that no label reaches keeps zero scores.
    """
    for _ in range(_SETTLE_ROUNDS):
        winners = np.eye(scores.shape[1], dtype=np.float32)[scores.argmax(axis=1)]
        scores = winners * scores.any(axis=1, keepdims=True)
        for _ in range(_SETTLE_STEPS):
            scores = graph.walk @ scores
    return scores


def cluster_shares(graph: Diffusion, labels: np.ndarray) -> np.ndarray:
    """Give whole clusters to classes: Poisson learning, then `settle`.

    The potentials are fixed only up to a constant for each class. A mean of 0 over all rows suits classes
    whose sizes follow their labels; a mean of 0 around the labels suits any others. The cleaner cut wins.
    """
    potentials = poisson_potentials(graph, labels)
    around = labels.sum(axis=1, dtype=np.float32)
    for _ in range(_SETTLE_STEPS):
        around = around @ graph.walk
    starts = (
        potentials,
        potentials - around @ potentials / around.sum() * potentials.any(axis=1, keepdims=True),
    )
    return min((settle(graph, start) for start in starts), key=lambda shares: cut_ratio(graph, shares))


def local_shares(graph: Diffusion, labels: np.ndarray) -> np.ndarray:
    """Each class's share of (L + leak D)⁻¹Y, which fades within a few edges of a label.

    Far from every label the shares become the class frequencies.
    """
    mass = np.maximum(graph.solve(labels, _SPREADING_LEAK), 0)
    mass += 1e-3 * mass.mean(axis=0)
    return mass / mass.sum(axis=1, keepdims=True)


def cut_ratio(graph: Diffusion, shares: np.ndarray) -> float:
    """How often one step of a random walk changes class, averaged over the classes.

    It is near 0 only if every class is a cluster of its own.
    """
    members = np.eye(shares.shape[1], dtype=np.float32)[shares.argmax(axis=1)]
    staying = _column_dots(members, graph.walk @ members) / np.maximum(members.sum(axis=0), 1)
    return float(1 - staying.mean())
