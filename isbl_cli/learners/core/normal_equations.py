"""The output weights of a broad network.

With M = C + λL, Eq. 9 is least where (I + G)W = B, for G = AᵀMA and B = AᵀCY.
Eq. 20 drops the edges between batches, so G and B are sums over batches.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack
from scipy.spatial.distance import squareform
from sklearn.utils import gen_batches

from isbl_cli.learners.core.threads import one_thread, threaded

_PANEL = 256
_QR_BLOCK = 32
_UPDATE_ADVANTAGE = 12  # updating the factor beats making it anew with this many nodes to a row
_ROUNDING_BUDGET = 0.25  # how far float32 may move an eigenvalue of G, as a share of the ridge


class NormalEquations:
    """The running sums G and B. Their size does not depend on the number of rows seen.

    One square array holds G above its diagonal and, on and below it, the Cholesky factor
    of the last solve, which a small batch updates in O(rows × nodes²).
    """

    def __init__(self, n_nodes: int, n_classes: int = 0) -> None:
        self.square = np.zeros((n_nodes, n_nodes))
        self.diagonal = np.zeros(n_nodes)  # of G
        self.cross = np.zeros((n_nodes, n_classes))
        self.factored_ridge: float | None = None  # None while the factor is out of date
        self.rounding = 0.0

    @property
    def nbytes(self) -> int:
        return self.square.nbytes + self.diagonal.nbytes + self.cross.nbytes

    @property
    def gram(self) -> np.ndarray:
        upper = np.triu(self.square, 1)
        return upper + upper.T + np.diag(self.diagonal)

    def add(
        self, nodes: np.ndarray, coupling: sparse.csr_array, targets: np.ndarray, least_ridge: float = 1.0
    ) -> None:
        """Eq. 21: G += AᵀMA and B += AᵀCY, for A = nodes, M = coupling and CY = targets.

        Products are in the precision of A. They move to float64 once the rounding gathered in G
        would rival `least_ridge`, the weakest that will be solved with.
        """
        if self.factored_ridge is not None and _UPDATE_ADVANTAGE * len(nodes) < len(self.square):
            self._update_factor(nodes, coupling)
        else:
            self.factored_ridge = None
        if nodes.dtype == np.float32:
            rounding = np.hypot(self.rounding, float32_rounding(nodes, coupling))
            if rounding > _ROUNDING_BUDGET * least_ridge:
                nodes = nodes.astype(np.float64)
            else:
                self.rounding = rounding
        coupling = coupling.astype(nodes.dtype)

        # Panels of columns skip the lower triangle, which halves the work, and MA is never held whole.
        def add_panel(panel: slice) -> None:
            block = (coupling @ nodes[:, panel]).T @ nodes[:, panel.start :]
            self.diagonal[panel] += block.diagonal()
            block[:, : len(block)] = np.triu(block[:, : len(block)], 1)
            self.square[panel, panel.start :] += block

        threaded(add_panel, gen_batches(nodes.shape[1], _PANEL))
        with one_thread():
            self.cross += (targets.T.astype(nodes.dtype) @ nodes).T

    def _update_factor(self, nodes: np.ndarray, coupling: sparse.csr_array) -> None:
        """RᵀR + SᵀS is R₁ᵀR₁ for the triangle R₁ of the QR of [R; S]. Here S = √M A."""
        with one_thread():
            values, vectors = linalg.eigh(coupling.toarray())
            root = nodes.T @ (vectors * np.sqrt(values.clip(0)))
        lapack.dtpqrt(0, min(_QR_BLOCK, len(root)), self.square.T, root.T, overwrite_a=True)

    def copy(self, cross: np.ndarray) -> "NormalEquations":
        """The same G, with another B."""
        twin = NormalEquations(0)
        twin.square, twin.diagonal, twin.cross = self.square.copy(), self.diagonal.copy(), cross
        twin.factored_ridge, twin.rounding = self.factored_ridge, self.rounding
        return twin

    def insert_nodes(self, position: int, count: int) -> None:
        """Make room for nodes that were 0 in every row so far."""
        where = np.full(count, position)
        self.square = np.insert(np.insert(self.square, where, 0, axis=0), where, 0, axis=1)
        self.diagonal = np.insert(self.diagonal, where, 0)
        self.cross = np.insert(self.cross, where, 0, axis=0)
        self.factored_ridge = None

    def scale(self, factor: float) -> None:
        for array in (self.square, self.diagonal, self.cross):
            array *= factor
        self.rounding, self.factored_ridge = factor * self.rounding, None

    def packed(self) -> np.ndarray:
        """G's diagonal, then the rest of its upper triangle: half the bytes to send."""
        return np.r_[self.diagonal, squareform(self.square, checks=False)]

    @staticmethod
    def unpacked(gram: np.ndarray, cross: np.ndarray, rounding: float) -> "NormalEquations":
        equations, n_nodes = NormalEquations(0), len(cross)
        equations.diagonal, equations.square = gram[:n_nodes].copy(), squareform(gram[n_nodes:])
        equations.cross, equations.rounding = cross.copy(), rounding
        return equations

    def add_packed(self, gram: np.ndarray, cross: np.ndarray) -> None:
        self.diagonal += gram[: len(self.diagonal)]
        self.square += squareform(gram[len(self.diagonal) :])
        self.cross += cross
        self.factored_ridge = None

    def solve(self, ridge: float = 1.0) -> np.ndarray:
        """Eq. 12: W = (ridge I + G)⁻¹B."""
        if not self.cross.size:
            return self.cross.copy()
        if self.factored_ridge == ridge or self._factor(ridge):
            return linalg.cho_solve((self.square.T, False), self.cross, check_finite=False)
        root = self._inverse_root(ridge)
        return root @ (root.T @ self.cross)

    def leverage(self, ridge: float, rows: np.ndarray) -> np.ndarray:
        """a (ridge I + G)⁻¹aᵀ for each row a."""
        if self.factored_ridge == ridge or self._factor(ridge):
            # Sums that float32 was good enough for have a factor that it is good enough for.
            factor = self.square.astype(rows.dtype if self.rounding else np.float64, copy=False)
            half = linalg.solve_triangular(factor, rows.T, lower=True, check_finite=False)
        else:
            half = (rows @ self._inverse_root(ridge)).T
        return np.einsum("ij,ij->j", half, half)

    def _inverse_root(self, ridge: float) -> np.ndarray:
        """For a C so large that rounding outweighs the ridge. Directions below that noise carry nothing."""
        values, vectors = linalg.eigh(self.gram)
        return vectors / np.sqrt(ridge + values.clip(abs(values[0])))

    def _factor(self, ridge: float) -> bool:
        square = self.square
        for panel in gen_batches(len(square), 128):
            corner = np.triu(square[panel, panel], 1)
            square[panel, panel] = corner + corner.T
            square[panel.stop :, panel] = square[panel, panel.stop :].T
        np.fill_diagonal(square, self.diagonal + ridge)
        failed = lapack.dpotrf(square.T, clean=False, overwrite_a=True)[1]  # .T is LAPACK's order: no copy
        self.factored_ridge = None if failed else ridge
        return not failed


def float32_rounding(nodes: np.ndarray, coupling: sparse.csr_array) -> float:
    """An estimate of the spectral norm of the error that float32 leaves in AᵀMA.

    Entries err independently, in proportion to their size, so the norm grows as √nodes.
    The rows of L sum to 0 and its terms mostly cancel, so they gather as a random walk.
    """
    energy = np.einsum("ij,ij->i", nodes, nodes).astype(np.float64)
    size = coupling.sum(axis=1) @ energy + 4 * np.linalg.norm(coupling.diagonal() * energy)
    return float(2 * np.finfo(np.float32).eps * size / np.sqrt(nodes.shape[1]))


def dual_is_cheaper(n_rows: int, n_nodes: int) -> bool:
    """Compare the operations of Eq. 11 (AAᵀ and an LU) with those of Eq. 12 (a Cholesky)."""
    return 3 * n_rows**2 * n_nodes + 2 * n_rows**3 < n_nodes**3


def solve_dual(nodes: np.ndarray, coupling: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Eq. 11: W = Aᵀ(I + MAAᵀ)⁻¹CY."""
    nodes = nodes.astype(np.float64, copy=False)
    return nodes.T @ linalg.lu_solve(factor_dual(nodes @ nodes.T, coupling), targets, check_finite=False)


def factor_dual(kernel: np.ndarray, coupling: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The LU factors of I + MK, which is not symmetric."""
    system = np.empty_like(kernel, order="F")  # LAPACK's order, so it is factorised in place
    for panel in gen_batches(len(kernel), 64):
        system[:, panel] = coupling @ kernel[panel].T
    system[np.diag_indices_from(system)] += 1
    return linalg.lu_factor(system, overwrite_a=True, check_finite=False)
