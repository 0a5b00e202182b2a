"""Tell whether labelled rows could be a random sample of their table."""

import numpy as np
from scipy.stats import ks_2samp
from sklearn.utils.extmath import randomized_svd

_AXES = 6
_ROWS = 2000  # of each kind
_LEAST_ROWS = 10
_FALSE_ALARMS = 0.001


def look_random(labeled: np.ndarray, unlabeled: np.ndarray) -> bool:
    """False if the two sets of features differ along a main axis, or in their distance from the centre.

    That finds labels given to the first rows of a sorted file, or equally to unequal classes, but not all.
    """
    if min(len(labeled), len(unlabeled)) < _LEAST_ROWS or not labeled.shape[1]:
        return True
    ours, theirs = (rows[:: -(-len(rows) // _ROWS)] for rows in (labeled, unlabeled))
    both = np.vstack([ours, theirs], dtype=np.float64)
    both -= both.mean(axis=0)
    axes = randomized_svd(both, min(_AXES, *both.shape), n_iter=2, random_state=0)[2]
    views = np.column_stack([both @ axes.T, np.linalg.norm(both, axis=1)]).round(6)
    chances = ks_2samp(views[: len(ours)], views[len(ours) :], method="asymp").pvalue
    return bool(chances.min() * len(chances) > _FALSE_ALARMS)
