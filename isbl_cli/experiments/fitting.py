"""Fit one method on one split, at each label count."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from isbl_cli.datasets.dataset import Dataset, Rows
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.errors import UserError
from isbl_cli.experiments.config import Config, Method
from isbl_cli.experiments.measures import measure
from isbl_cli.experiments.plugins import describe_error
from isbl_cli.experiments.reuse import Reuse
from isbl_cli.experiments.splits import Split, drifted, visible_labels
from isbl_cli.learners import suggest_rows
from isbl_cli.learners.core.labels import UNLABELED
from isbl_cli.learners.core.stages import TwoStageClassifier
from isbl_cli.learners.registry import takes_unlabeled


@dataclass
class Fit:
    learner: Any
    patches: PatchEncoder | None = None
    n_labeled: int = 0
    n_unlabeled: int = 0
    seconds: float = 0.0


class Attempt(NamedTuple):
    n_labeled: int
    fit: Fit | None
    rows: list[dict[str, Any]]  # one for each test set
    error: str | None = None


def _fit_patches(X: np.ndarray, settings: dict[str, Any], seed: int) -> tuple[PatchEncoder, np.ndarray]:
    patches = PatchEncoder(**settings, random_state=seed)
    return patches, patches.fit_transform(X)


class Trial:
    """One seed's split, and the work that its fits share."""

    def __init__(self, config: Config, dataset: Dataset, split: Split) -> None:
        self.config, self.dataset, self.split = config, dataset, split
        self._reuse = Reuse()

    def attempts(self, method: Method, wanted: Collection[int]) -> Iterator[Attempt]:
        """Fit and score at each label count. An error of any kind costs only the fits that it is in."""
        left = sorted(wanted)
        while left:
            try:
                for fit in self.fits(method, set(left)):
                    rows = self.score(fit)
                    yield Attempt(left.pop(0), fit, rows)
            except Exception as error:
                yield Attempt(left.pop(0), None, [], describe_error(error, method.plugins))

    def fits(self, method: Method, wanted: Collection[int]) -> Iterator[Fit]:
        """The fits at the `wanted` label counts. Those that build on earlier ones replay them."""
        stream, split = self.config.stream, self.split
        updates = stream is not None and not method.retrain
        chained = updates or method.pick == "active"
        fit, rows, start = None, split.label_order[:0], 0
        for n_labeled in self.config.label_counts(method):
            if n_labeled not in wanted and not (chained and n_labeled < max(wanted, default=0)):
                continue
            earlier = fit
            fit = replace(fit) if fit and updates else Fit(method.build(split.seed, self.dataset.encoded))
            end = n_labeled // stream.labeled * stream.size if stream else len(split.train.y)
            fit.n_labeled, fit.n_unlabeled = n_labeled, (end - n_labeled) * method.use_unlabeled
            with self._timed(fit, method):
                X = self._features(fit, method, start, end)
                if method.pick == "active" and earlier:
                    rest = np.delete(np.arange(end), rows)
                    more = suggest_rows(
                        X[rest], n_labeled - len(rows), earlier.learner, random_state=split.seed
                    )
                    rows = np.r_[rows, rest[more]]
                elif method.pick:
                    rows = suggest_rows(X, n_labeled, random_state=split.seed)
                else:
                    rows = split.label_order[:n_labeled]
                y = visible_labels(split, rows, method.wrong_labels)[start:end]
                all_rows = method.use_unlabeled and takes_unlabeled(fit.learner)
                if not all_rows:
                    X, y = X[y != UNLABELED], y[y != UNLABELED]
                if all_rows and not stream and isinstance(fit.learner, TwoStageClassifier):
                    fit.learner = self._reuse.get("prepare", method, partial(fit.learner.prepare, X))(y)
                elif not updates:
                    fit.learner.fit(X, y)
                else:
                    if start and method.forgetting < 1:
                        fit.learner.forget(method.forgetting)
                    fit.learner.partial_fit(X, y, classes=np.arange(len(self.dataset.class_names)))
                    start = end
            if n_labeled in wanted:
                yield fit

    def _features(self, fit: Fit, method: Method, start: int, end: int) -> np.ndarray:
        X = self.split.train.X[start:end]
        if fit.patches:
            return fit.patches.transform(X)
        if method.patches is not None:
            if self.dataset.image_shape is None:
                raise ValueError(f"`patches` needs images, and {self.dataset.name} is a table.")
            settings = {"image_shape": self.dataset.image_shape} | method.patches
            encode = partial(_fit_patches, X, settings, self.split.seed)
            # A stream has nothing to share, and must not hold on to its last batch.
            fit.patches, X = encode() if self.config.stream else self._reuse.get("patches", settings, encode)
        return X

    @contextmanager
    def _timed(self, fit: Fit, method: Method) -> Iterator[None]:
        began, saved = perf_counter(), self._reuse.seconds_saved
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # an epoch limit is a setting here
                warnings.filterwarnings("ignore", "Only one sample available")  # usual with few labels
                yield
        except ValueError as error:
            raise UserError(
                f"{method.learner} could not fit {fit.n_labeled:,} labels, seed {self.split.seed}: {error}"
            ) from error
        fit.seconds = perf_counter() - began + self._reuse.seconds_saved - saved

    def score(self, fit: Fit) -> list[dict[str, Any]]:
        """A row of measures for each test set. After a drift, the test rows have drifted too."""
        rows, stream = [], self.config.stream
        for name, (X, y) in self.split.tests.items():
            counts = {"n_features": X.shape[1], "n_labeled": fit.n_labeled, "n_unlabeled": fit.n_unlabeled}
            if drift := bool(stream and fit.n_labeled > (stream.drift_after or np.inf) * stream.labeled):
                X = drifted(X)
            if fit.patches:
                X = self._reuse.get(f"encode {name}", (fit.patches, drift), partial(fit.patches.transform, X))
            test = Rows(X, y)
            try:
                measures = measure(
                    fit.learner, test, fit.seconds, len(self.dataset.class_names), self.config.calibration
                )
            except ValueError as error:
                learner = type(fit.learner).__name__
                raise UserError(
                    f"{learner} could not predict with {fit.n_labeled:,} labels: {error}"
                ) from error
            rows.append({"test_set": name, "seed": self.split.seed} | counts | measures)
        return rows
