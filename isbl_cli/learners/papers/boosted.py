"""Boosted intensional learning (Fong and Hong, 2020): k-means, then a boosted hidden layer."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, gen_batches

from isbl_cli.learners.core.base import draw_seed
from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.parameters import (
    COUNT,
    FLAG,
    POSITIVE,
    SEED,
    integer,
    number,
    one_of,
)
from isbl_cli.learners.core.scaling import SCALINGS
from isbl_cli.learners.core.stages import TwoStageClassifier
from isbl_cli.learners.core.threads import one_thread
from isbl_cli.learners.papers import boosting
from isbl_cli.learners.papers.centroids import CentroidFeatures, fit_features

# Bounds the memory of the hidden layer's activations in a query.
QUERY_ROWS = 2048


@dataclass(frozen=True)
class Explanation:
    """Each row's score, taken apart: score = centroids.sum(1) + inputs.sum(1) + bias.

    Attributes
    ----------
    label : (n_rows,) the class whose score is explained.
    score : (n_rows,) that class's logit, less the mean logit of all classes.
    centroids : (n_rows, n_centroids) each centroid's contribution.
    inputs : (n_rows, n_features) each input column's direct contribution.
    bias : (n_rows,) the intercept, and the biases of the units that are on.
    resemblance : (n_rows, n_centroids) the row's similarity to each centroid, less the training
        rows' mean. Where it is negative, the centroid contributes by being unlike the row.
    """

    label: np.ndarray
    score: np.ndarray
    centroids: np.ndarray
    inputs: np.ndarray
    bias: np.ndarray
    resemblance: np.ndarray


class _Clustering(NamedTuple):
    features: CentroidFeatures
    Z: np.ndarray  # the features of the training rows
    rng: np.random.Generator  # for boosting, not yet drawn from


class BoostedIntensionalClassifier(TwoStageClassifier):
    """One hidden layer, grown by gradient boosting, over the inputs and their k-means similarities.

    k-means runs on all rows, labelled or not. Each boosting stage fits a block of ReLU units to
    the negative gradient of the squared hinge loss on the labelled rows, and is added with
    shrinkage, until the loss on held-out labelled rows stops falling.

    A k-means iteration costs O(rows × features × n_clusters), and the principal axes
    O(rows × features × min(rows, features)). A stage is linear in the labelled rows.

    Drawbacks: unlabelled rows only shape the features, so with a handful of labels a graph method
    does better. Beyond 64 principal directions, those that hold the last tenth of the variance
    reach the layer only through the similarities.

    Parameters
    ----------
    n_clusters : int or "auto"
        Centroids, at most one per distinct row. "auto" is one per four rows, from 2 to 128.
        0 leaves k-means out: boosting alone.
    init : "random-partition" or "k-means++"
        The start of k-means. The first is the paper's Fig. 3.
    gamma : float
        Of the similarity exp(−γ‖x − c‖²), on rows scaled to a mean squared length of 1.
    scaling : {"columns", "rows", "global"}
        As in `ISBLClassifier`. "global" leaves k-means the inputs' own Euclidean distance.
    n_units : int
        Hidden units that each stage adds.
    n_epochs : int
        Passes over the labelled rows in each stage; more are made if they give under 30 batches.
    learning_rate : float
        The shrinkage of each stage, in (0, 1].
    max_stages : int
        The most stages. `max_stages=1, learning_rate=1`, with many units and epochs, trains the
        layer in one go: k-means alone.
    validation_fraction : float
        The share of labelled rows held out to stop boosting and to calibrate probabilities.
        If that is under five rows, none is held out and the training rows serve instead.
    patience : int
        Stop after this many stages in a row fail to lower the validation loss by 0.5%.
        Those stages are dropped.
    refit : bool
        Grow the chosen number of stages again on all labelled rows. It doubles the cost of
        boosting, and pays when labels are few.
    unlabeled : number, str or None
        What marks an unlabelled row in `y`, besides None, NaN and "". With None, -1 is a class.
    random_state : int, RandomState or None
        Seeds k-means, the validation split and the stages.

    Attributes
    ----------
    cluster_centers_ : (n_centroids, n_features) the centroids, in the units of X
        (of its standardised rows, if `scaling="rows"`).
    features_ : the fixed map from rows to the layer's inputs.
    layer_, intercept_ : the logits are `layer_(features) + intercept_`.
    n_stages_ : stages kept; the layer has `n_stages_ × n_units` units.
    validation_loss_ : the loss after every stage tried, dropped ones included.
    n_parameters_ : every number that prediction needs, centroids and whitening included.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> few = np.where(np.arange(1200) < 600, y[:1200], -1)
    >>> model = BoostedIntensionalClassifier(random_state=0).fit(X[:1200], few)
    >>> model.score(X[1200:], y[1200:]) > 0.88
    True
    >>> why = model.explain(X[1200:1201])
    >>> strongest = np.argsort(-why.centroids[0])[:3]
    >>> model.cluster_centers_[strongest].shape
    (3, 64)
    """

    _rules: ClassVar = {
        "n_clusters": integer(0) | one_of("auto"),
        "init": one_of("random-partition", "k-means++"),
        "gamma": POSITIVE,
        "scaling": one_of(*SCALINGS),
        "n_units": COUNT,
        "n_epochs": COUNT,
        "learning_rate": number("a number in (0, 1]", lambda x: 0 < x <= 1),
        "max_stages": COUNT,
        "validation_fraction": number("a number in [0, 1)", lambda x: 0 <= x < 1),
        "patience": COUNT,
        "refit": FLAG,
        "random_state": SEED,
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        init: str = "random-partition",
        gamma: float = 1.0,
        scaling: str = "columns",
        n_units: int = 64,
        n_epochs: int = 6,
        learning_rate: float = 0.7,
        max_stages: int = 100,
        validation_fraction: float = 0.1,
        patience: int = 5,
        refit: bool = False,
        unlabeled: Any = -1,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.gamma = gamma
        self.scaling = scaling
        self.n_units = n_units
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.max_stages = max_stages
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.refit = refit
        self.unlabeled = unlabeled
        self.random_state = random_state

    @one_thread()  # its products are small, and the result then does not depend on the cores
    def _study_rows(self, X: np.ndarray) -> _Clustering:
        # Separate streams keep the validation rows the same whatever k-means draws.
        cluster_rng, rng = np.random.default_rng(draw_seed(self.random_state)).spawn(2)
        wanted = np.clip(len(X) // 4, 2, 128) if self.n_clusters == "auto" else self.n_clusters
        features, Z = fit_features(
            X,
            n_clusters=min(int(wanted), len(X)),
            init=self.init,
            gamma=float(self.gamma),
            scaling=self.scaling,
            rng=cluster_rng,
        )
        return _Clustering(features, Z, rng)

    @one_thread()
    def _fit_labels(self, study: _Clustering, codes: np.ndarray) -> None:
        self.features_, Z, rng = study
        labeled = codes != UNLABELED
        self._boost(Z[labeled], codes[labeled], deepcopy(rng))
        scaler = self.features_.scaler
        self.cluster_centers_ = scaler.centre + scaler.spread * self.features_.centers
        self.n_parameters_ = self.features_.n_parameters + self.layer_.n_parameters + self.intercept_.size

    def _boost(self, Z: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> None:
        T = (2 * one_hot(codes, len(self.classes_)) - 1).astype(np.float32)
        held = boosting.hold_out(codes, self.validation_fraction, rng)
        judged = held if held.any() else ~held

        start = boosting.initial_scores(T[~held])
        candidates = self._grow(Z[~held], T[~held], self.max_stages, rng)
        stages, losses = boosting.stop_early(candidates, Z[judged], T[judged], start, self.patience)
        scores = sum((stage(Z[judged]) for stage in stages), start)
        sharpness = boosting.fit_sharpness(scores, T[judged])
        if self.refit and held.any():
            start, stages = boosting.initial_scores(T), list(self._grow(Z, T, len(stages), rng))

        layer = boosting.merge(stages)
        self.layer_ = replace(layer, outputs=sharpness * layer.outputs)
        self.intercept_ = sharpness * start
        self.n_stages_ = len(stages)
        self.validation_loss_ = np.array(losses)

    def _grow(
        self, Z: np.ndarray, T: np.ndarray, n_stages: int, rng: np.random.Generator
    ) -> Iterator[boosting.Layer]:
        stages = boosting.grow(
            Z, T, n_units=self.n_units, n_epochs=self.n_epochs, learning_rate=self.learning_rate, rng=rng
        )
        return islice(stages, n_stages)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        parts = [self.layer_(self.features_(X[part])) for part in gen_batches(len(X), QUERY_ROWS)]
        return np.vstack(parts) + self.intercept_

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield the predictions after each kept stage. The last are those of `predict`."""
        rows = self._validate_query(X)
        Z = self.features_(rows)
        scores = self.intercept_
        for stage in self.layer_.split(self.n_stages_):
            scores = scores + stage(Z)
            yield self.classes_[scores.argmax(axis=1)]

    def explain(self, X: ArrayLike, labels: ArrayLike | None = None) -> Explanation:
        """Split each row's score exactly among the centroids, the input columns and the biases.

        Given which units are on, the score is linear in the similarities. A centroid's
        contribution is its weight in that sum times the row's `resemblance` to it.
        `labels` names a class to explain for each row; the default is the predicted class.
        """
        rows = self._validate_query(X)
        columns = self._scores(rows).argmax(axis=1) if labels is None else self._columns(labels)
        check_consistent_length(rows, columns)
        # What raises every class alike changes no prediction, so it is left out.
        outputs, intercept = self.layer_.outputs.astype(np.float64), self.intercept_.astype(np.float64)
        layer = replace(self.layer_, outputs=outputs - outputs.mean(axis=1, keepdims=True))

        U, S = self.features_.deviations(rows)
        Z = self.features_.project(U, S)
        pieces = [layer.linearize(Z[part], columns[part]) for part in gen_batches(len(Z), QUERY_ROWS)]
        gradient, bias = (np.concatenate(piece) for piece in zip(*pieces, strict=True))
        bias += intercept[columns] - intercept.mean()
        by_input, by_centroid = self.features_.pull_back(gradient)
        return Explanation(
            label=self.classes_[columns],
            score=(gradient * Z).sum(axis=1) + bias,
            centroids=by_centroid * S,
            inputs=by_input * U,
            bias=bias,
            resemblance=S,
        )

    def _columns(self, labels: ArrayLike) -> np.ndarray:
        position = {label: column for column, label in enumerate(self.classes_.tolist())}
        try:
            return np.array([position[label] for label in np.ravel(labels).tolist()])
        except KeyError as error:
            raise ValueError(f"{error} is not a class of this model. Use one of {list(position)}.") from None
