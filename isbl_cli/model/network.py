"""All that a prediction needs, whichever method made it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.ridge import network_scores
from isbl_cli.learners.core.scaling import InputScaler, working_dtype
from isbl_cli.learners.core.tails import RobustScaler


class Judgement(NamedTuple):
    probabilities: np.ndarray
    novelty: np.ndarray

    @property
    def codes(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)


@dataclass(frozen=True)
class Network:
    scaler: InputScaler | RobustScaler
    nodes: BroadMap
    weights: np.ndarray
    checks: Checks
    precision: str = "auto"

    def scale(self, X: np.ndarray) -> np.ndarray:
        return self.scaler.transform(X, working_dtype(len(X), self.precision))

    def judge(self, X: np.ndarray) -> Judgement:
        scaled = self.scale(X)
        logits, novelty = self.checks.judge(network_scores(self.nodes, self.weights, scaled), scaled)
        return Judgement(softmax(logits, axis=1), novelty)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.judge(X).probabilities
