"""The broad network that learns the labels and the guesses: G = G_settled + G_memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.labels import moved, one_hot
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.ridge import accumulate, choose_ridge, held_out_scores, network_scores
from isbl_cli.learners.core.streaming import count_labels
from isbl_cli.learners.plus.memory import Memory

_PROBES, _LEAST_PROBES = 750, 100  # rows whose leave-one-out error chooses the ridge


@dataclass(frozen=True)
class Settled:
    """What is left of rows that the memory no longer holds. It fixes the nodes, and cannot be revised."""

    equations: NormalEquations
    class_count: np.ndarray
    class_mass: np.ndarray  # `class_count`, less what was forgotten
    age: float  # what forgetting has left of its newest row
    checks: Checks | None  # of these rows, where no memory was there to renew them

    @staticmethod
    def of(nodes: BroadMap, X: np.ndarray, memory: Memory, class_weights: np.ndarray) -> "Settled":
        """The sums of scaled, labelled rows."""
        codes, n_classes = memory.codes, len(class_weights)
        equations = NormalEquations(nodes.n_nodes, n_classes)
        weights = class_weights[codes] * memory.weights * memory.ages
        accumulate(equations, nodes, X, one_hot(codes, n_classes), weights)
        counts, mass = count_labels(codes, n_classes), count_labels(codes, n_classes, memory.ages)
        return Settled(equations, counts, mass, float(memory.ages.max()), None)

    def plus(self, earlier: "Settled | None") -> "Settled":
        """Both together, in this one's arrays."""
        if earlier is None:
            return self
        self.equations.add_packed(earlier.equations.packed(), earlier.equations.cross)
        counts, mass = self.class_count + earlier.class_count, self.class_mass + earlier.class_mass
        return Settled(self.equations, counts, mass, max(self.age, earlier.age), earlier.checks)

    def carried(self, old: np.ndarray, new: np.ndarray, ageing: float) -> "Settled":
        """A copy, after the classes went from `old` to `new` and the past was weighed down."""
        equations = self.equations.copy(moved(self.equations.cross, old, new))
        if ageing < 1:
            equations.scale(ageing)
        counts, mass = moved(self.class_count, old, new), ageing * moved(self.class_mass, old, new)
        return Settled(
            equations, counts, mass, ageing * self.age, self.checks and self.checks.carried(old, new, ageing)
        )


class Student(NamedTuple):
    equations: NormalEquations
    ridge: float
    weights: np.ndarray
    held_out: np.ndarray  # for each labelled row


def fit_student(
    nodes: BroadMap,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    label_weight: float,
    hidden_in: np.ndarray,
    labeled: np.ndarray,
    settled: Settled | None,
    ridge: float,
    probes: np.ndarray,
) -> Student:
    """W = (ridge I + G)⁻¹B with G = AᵀCA and B = AᵀCT, for each view's targets T at once.

    G does not depend on the targets, so all views share one factorisation. A labelled row's held-out scores
    leave it out of the view whose guesses never saw its label.
    C is `label_weight` × `weights`. `ridge` stays if the `probes` are too few to speak for the settled rows.
    """
    (n_views, _, n_classes), weights = targets.shape, label_weight * weights
    equations = NormalEquations(nodes.n_nodes, n_views * n_classes)
    if settled:
        equations = settled.equations.copy(np.tile(settled.equations.cross, n_views))
    used = np.flatnonzero(weights)
    # The ridges to try follow the rows' weight, or a few labels could never bend the network.
    unit = float(weights[used].mean() / label_weight) if len(used) else ridge
    accumulate(equations, nodes, X, np.hstack(list(targets)), weights, unit)
    probes = probes[weights[probes] > 0][:_PROBES]
    if len(probes) > (_LEAST_PROBES if settled else 0):
        ridge = choose_ridge(equations, nodes.transform(X[probes]), targets[0, probes], weights[probes], unit)
    outputs = equations.solve(ridge).reshape(-1, n_views, n_classes)
    equations.cross = equations.cross[:, :n_classes].copy()

    scores = np.zeros((len(X), n_classes))
    for view in np.unique(hidden_in[labeled]):
        rows = labeled & (hidden_in == view)
        scores[rows] = network_scores(nodes, outputs[:, view], X[rows])
    scores[labeled] = held_out_scores(
        equations, ridge, nodes, X[labeled], scores[labeled], targets[0, labeled], weights[labeled]
    )
    return Student(equations, ridge, outputs[:, 0].copy(), scores)
