"""What carries ISBL+ from one batch to the next: its rows, its nodes, and the sums of rows that have left."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from isbl_cli.learners.core.base import draw_seed
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.copies import anonymous, row_hashes
from isbl_cli.learners.core.labels import UNLABELED, class_weights, moved, recoded
from isbl_cli.learners.core.scaling import working_dtype
from isbl_cli.learners.core.streaming import StreamingClassifier, count_labels
from isbl_cli.learners.core.tails import RobustScaler
from isbl_cli.learners.plus.memory import FADED, Memory, merge
from isbl_cli.learners.plus.nodes import fit_nodes, wake
from isbl_cli.learners.plus.student import Settled

_LABEL_WEIGHT = 300.0  # a labelled row's weight × the mean squared length of a row of A


class RememberingClassifier(StreamingClassifier):
    """Merges each batch into the memory. A subclass gives `teach`, and the parameters below."""

    n_feature_nodes: int
    n_enhancement_nodes: int
    enhancement_scale: float
    scaling: str
    random_state: Any
    scaler_: RobustScaler
    checks_: Checks
    settled_: Settled | None

    def teach(self, X: np.ndarray, memory: Memory, most_rows: float = np.inf) -> np.ndarray:
        """Learn prepared rows afresh, on top of what is settled. Returns the positions of those to keep."""
        raise NotImplementedError

    def _start(self) -> None:
        super()._start()
        self.seed_, self.settled_ = draw_seed(self.random_state), None
        self.rows_, self.memory_ = np.empty((0, 0)), Memory.empty()

    def _learn(self, X: np.ndarray, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        rows = np.vstack([self.rows_, X]) if len(self.rows_) else X
        # The same row may come in either precision.
        hashes = row_hashes(
            rows if X.dtype == self.rows_.dtype or not len(self.rows_) else rows.astype(np.float32)
        )
        old = replace(self.memory_, codes=recoded(self.memory_.codes, self.classes_, classes))
        new = Memory.of(codes, int(old.arrivals.max(initial=-1)) + 1, weights=weights)
        merger = merge(old, new, hashes, anonymous(hashes, rows.T, len(old)))
        ageing = self.ageing(merger.n_new)
        merger, work = merger.aged(ageing), copy(self)  # a copy, so that a batch that fails changes nothing
        rows = rows[merger.sources]
        memory = work.prepare(rows, merger.memory, classes, ageing)
        kept = work.teach(rows, memory)
        work.rows_, work.memory_ = rows[kept], memory.take(kept)
        work.n_unlabeled_ += int(np.sum(codes == UNLABELED))
        self.__dict__ = work.__dict__

    def prepare(
        self, X: np.ndarray, memory: Memory, classes: np.ndarray, ageing: float, announced: bool = True
    ) -> Memory:
        """Fit or widen the nodes, and age the sums. Returns `memory`, in the classes that are left.

        Those are the ones with labels and, if `announced`, those that have yet to get any.
        """
        if not hasattr(self, "seed_"):
            self._start()
        settled = self.settled_ if self.is_settled(memory, ageing) else None
        counts = count_labels(memory.codes, len(classes))
        counts += moved(settled.class_count, self.classes_, classes) if settled else 0
        left = classes[(counts > 0) | announced & (moved(self.class_count_, self.classes_, classes) == 0)]
        if settled:
            n_before, rng = self.map_.encoder.shape[1], np.random.default_rng([self.seed_, self.map_.n_nodes])
            self.scaler_, self.map_ = wake(self.scaler_, self.map_, X, self.enhancement_scale, rng)
            settled = settled.carried(self.classes_, left, ageing)
            settled.equations.insert_nodes(n_before, self.map_.encoder.shape[1] - n_before)
        else:
            sizes = self.n_feature_nodes, self.n_enhancement_nodes
            self.scaler_, self.map_ = fit_nodes(X, self.scaling, *sizes, self.enhancement_scale, self.seed_)
            # Feature nodes have variance 1, and cosines ½.
            self.C_ = _LABEL_WEIGHT / (self.map_.encoder.shape[1] + self.n_enhancement_nodes / 2)
        memory = replace(memory, codes=recoded(memory.codes, classes, left))
        self.classes_, self.settled_, self.forgetting_, self.n_features_in_ = left, settled, 1.0, X.shape[1]
        self._count(memory)
        return memory

    def is_settled(self, memory: Memory, ageing: float) -> bool:
        """Whether sums fix the nodes. Those that have faded are dropped, unless a class has nothing else."""
        if (settled := getattr(self, "settled_", None)) is None:
            return False
        remembered = np.unique(memory.codes[memory.labeled])
        return bool(ageing * settled.age >= FADED or len(remembered) < np.count_nonzero(self.class_count_))

    def settle_all(self) -> None:
        """Go on without the rows: all that they taught now lies in the sums."""
        self.rows_, self.memory_, self.settled_ = np.empty((0, 0)), Memory.empty(), None
        if self.class_count_.any():
            self.settled_ = Settled(self.equations_, self.class_count_, self.class_mass_, 1, self.checks_)

    def sums_of(self, X: np.ndarray, memory: Memory, classes: np.ndarray) -> Settled:
        """What labelled rows add to the sums, under this model's nodes."""
        mass = np.maximum(
            moved(self.class_mass_, self.classes_, classes), count_labels(memory.codes, len(classes))
        )
        return Settled.of(
            self.map_, self.scale(X), memory, self.C_ * class_weights(self.class_weight, classes, mass)
        )

    def _count(self, memory: Memory) -> None:
        self.class_count_ = count_labels(memory.codes, len(self.classes_))
        self.class_mass_ = count_labels(memory.codes, len(self.classes_), memory.ages).astype(float)
        if self.settled_:
            self.class_count_ += self.settled_.class_count
            self.class_mass_ += self.settled_.class_mass

    def scale(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(X, working_dtype(len(X)))

    @property
    def state_bytes_(self) -> int:
        """The size of all that is kept between batches."""
        apart = self.settled_ is not None and self.settled_.equations is not self.equations_
        return super().state_bytes_ + self.rows_.nbytes + apart * self.equations_.nbytes
