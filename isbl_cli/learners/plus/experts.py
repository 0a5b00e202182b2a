"""Ways to guess the class of every row from a few labels.

An expert gives each row one score per class, roughly from 0 to 1, in several views: the first has all the
labels, and each other lacks one fold of them. So the labelled rows show how far it can be trusted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from isbl_cli.learners.core.gaussian import gaussian_kernel
from isbl_cli.learners.core.relevance import grow_forest, scarce_labels, stretch
from isbl_cli.learners.core.threads import threaded
from isbl_cli.learners.graph.propagation import Diffusion, cluster_shares, local_shares

_KERNEL_ROWS = 1500  # the most labels that a kernel takes, which bounds its cost
_SMOOTH_GAMMA, _SHARP_GAMMA = 0.1, 0.7  # for rows with a mean squared length of 1
_KERNEL_RIDGE = 0.1
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Lesson:
    """All that an expert may look at."""

    X: np.ndarray  # scaled rows
    labels: np.ndarray  # a row's share of each class × its weight; 0 where it has no label
    known: np.ndarray  # the labelled rows, shuffled, with one of each class first
    hidden_in: np.ndarray  # the view that lacks each row's label, or 0
    graph: Diffusion
    n_trees: int
    seed: int

    @cached_property
    def views(self) -> list[np.ndarray]:
        """The labelled rows of each view."""
        hidden_in = self.hidden_in[self.known]
        return [self.known, *(self.known[hidden_in != view] for view in range(1, hidden_in.max() + 1))]

    @cached_property
    def forests(self) -> tuple[np.ndarray, np.ndarray]:
        """The votes, and the importance of each column, in each view. The first has the trees of all."""
        X, folds = self.X.astype(np.float32, copy=False), self.views[1:] or self.views

        def grow(fold: int) -> tuple[np.ndarray, np.ndarray]:
            forest = grow_forest(
                X, folds[fold], self.labels, -(-self.n_trees // len(folds)), self.seed + fold
            )
            votes = np.zeros(self.labels.shape, np.float32)
            votes[:, forest.classes_] = forest.predict_proba(X)
            return votes, forest.feature_importances_

        with scarce_labels():
            grown = zip(*threaded(grow, range(len(folds))), strict=True)
        votes, importance = (np.stack([np.mean(each, axis=0), *each])[: len(self.views)] for each in grown)
        return votes, importance


def propagated(propagate: Callable[[Diffusion, np.ndarray], np.ndarray], lesson: Lesson) -> np.ndarray:
    def view(rows: np.ndarray) -> np.ndarray:
        labels = np.zeros_like(lesson.labels)
        labels[rows] = lesson.labels[rows]
        return propagate(lesson.graph, labels)

    return np.stack(threaded(view, lesson.views), dtype=np.float32)


def smooth_kernel(lesson: Lesson) -> np.ndarray:
    return kernel_scores(lesson.X, lesson.labels, lesson.views, _SMOOTH_GAMMA)


def sharp_kernel(lesson: Lesson) -> np.ndarray:
    """A narrow kernel, on the columns that the view's forest found to matter."""
    variance = lesson.X.var(axis=0, dtype=np.float64)
    return np.concatenate(
        [
            kernel_scores(lesson.X * stretch(variance, importance), lesson.labels, [rows], _SHARP_GAMMA)
            for rows, importance in zip(lesson.views, lesson.forests[1], strict=True)
        ]
    )


def kernel_scores(X: np.ndarray, labels: np.ndarray, views: list[np.ndarray], gamma: float) -> np.ndarray:
    """Kernel ridge regression with k = 1 + exp(−γ‖x − x′‖²), on the rows of each view within the first."""
    centres = views[0][:_KERNEL_ROWS]
    exact, weights = X[centres].astype(np.float64), labels[centres].sum(axis=1)
    system = gaussian_kernel(exact, exact, gamma) + 1 + np.diag(_KERNEL_RIDGE / weights)
    dual = np.zeros((len(centres), len(views), labels.shape[1]))
    for view, rows in enumerate(views):
        seen = np.isin(centres, rows)
        factor = linalg.cho_factor(system[np.ix_(seen, seen)], check_finite=False)
        dual[seen, view] = linalg.cho_solve(factor, labels[centres[seen]] / weights[seen, None])
    support, rounded = X[centres], dual.reshape(len(centres), -1).astype(X.dtype)
    blocks = threaded(
        lambda rows: gaussian_kernel(X[rows], support, gamma) @ rounded, gen_batches(len(X), _BLOCK_ROWS)
    )
    scores = np.vstack(blocks).reshape(len(X), *dual.shape[1:]) + dual.sum(axis=0).astype(X.dtype)
    return scores.transpose(1, 0, 2)


# Each gives an array of (views, rows, classes).
EXPERTS: dict[str, Callable[[Lesson], np.ndarray]] = {
    "clusters": partial(propagated, cluster_shares),
    "neighbors": partial(propagated, local_shares),
    "forest": lambda lesson: lesson.forests[0],
    "smooth_kernel": smooth_kernel,
    "sharp_kernel": sharp_kernel,
}
