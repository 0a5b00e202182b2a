"""Learners whose costly first stage needs no labels."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from isbl_cli.learners.core.base import SemiSupervisedClassifier


class TwoStageClassifier(SemiSupervisedClassifier):
    """Subclasses give `_study_rows`, `_fit_labels` and `_scores`."""

    def _study_rows(self, X: np.ndarray) -> Any:
        """All that can be worked out without labels. It sets no attribute."""
        raise NotImplementedError

    def _fit_labels(self, study: Any, codes: np.ndarray) -> None:
        """Finish the fit. It only reads `study`."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from scratch. A row is unlabelled where `y` is `unlabeled`, None, NaN or ""."""
        rows, codes = self._validate_fit(X, y)
        self._fit_labels(self._study_rows(rows), codes)
        return self

    def prepare(self, X: ArrayLike) -> Callable[[ArrayLike], Self]:
        """The function y ↦ `clone(self).fit(X, y)`, with the work that needs no labels done once."""
        self._check_parameters()
        template = clone(self)
        study = template._study_rows(self._as_rows(X))

        def fit(y: ArrayLike) -> Any:
            model = clone(template)
            model._fit_labels(study, model._validate_fit(X, y)[1])
            return model

        return fit
