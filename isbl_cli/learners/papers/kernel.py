"""LapRR and LapSVM, the manifold-regularised kernel methods of Belkin, Niyogi and Sindhwani (2006).

Both minimise  ½ C Σᵢ loss(yᵢ, f(xᵢ)) + ½‖f‖² + ½ λ fᵀLf  over f = Σⱼ αⱼ k(xⱼ, ·), with j over all rows.
The last two terms are the norm of the kernel K̃ = K(I + λLK)⁻¹. So each method is its supervised
counterpart on the labelled block of K̃, and the one large factorisation needs no labels.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.utils import gen_batches

from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.gaussian import gaussian_kernel
from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.normal_equations import factor_dual
from isbl_cli.learners.core.parameters import COUNT, NOT_NEGATIVE, POSITIVE, one_of
from isbl_cli.learners.core.scaling import SCALINGS, InputScaler, fit_scaler, working_dtype
from isbl_cli.learners.core.stages import TwoStageClassifier
from isbl_cli.learners.graph.weights import graph_laplacian
from isbl_cli.learners.papers.hinge import kernel_ridge, squared_hinge_svm

_QUERY_ROWS = 1024


class _Deformation(NamedTuple):
    scaler: InputScaler
    support: np.ndarray  # the scaled rows
    kernel: np.ndarray  # K
    factors: tuple[np.ndarray, np.ndarray]  # the LU factors of I + λLK


class _LaplacianKernelClassifier(TwoStageClassifier):
    _rules: ClassVar = {
        "C": POSITIVE,
        "graph_weight": NOT_NEGATIVE,
        "gamma": POSITIVE,
        "n_neighbors": COUNT,
        "scaling": one_of(*SCALINGS),
    }

    def __init__(
        self,
        *,
        C: float = 100.0,
        graph_weight: float = 0.01,
        gamma: float = 1.0,
        n_neighbors: int = 5,
        scaling: str = "columns",
        unlabeled: Any = -1,
    ) -> None:
        self.C = C
        self.graph_weight = graph_weight
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.scaling = scaling
        self.unlabeled = unlabeled

    def _solve(self, kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The supervised method's coefficients and intercepts, for one-hot targets."""
        raise NotImplementedError

    def _validate_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows, codes = super()._validate_fit(X, y)
        self._require_memory(len(rows), int(np.count_nonzero(codes != UNLABELED)))
        return rows, codes

    def _require_memory(self, n: int, n_labeled: int = 0) -> None:
        require_memory(
            16 * (n**2 + n * n_labeled + n_labeled**2),
            f"{type(self).__name__}'s {n:,} × {n:,} kernel",
            "ISBLClassifier (method isbl) and BLSClassifier (bls) need no kernel and scale to many rows.",
        )

    def _study_rows(self, X: np.ndarray) -> _Deformation:
        self._require_memory(len(X))
        scaler = fit_scaler(X, self.scaling)
        support = scaler.transform(X, np.float64)
        kernel = gaussian_kernel(support, support, self.gamma)
        coupling = self.graph_weight * self.C * graph_laplacian(support, self.n_neighbors)
        return _Deformation(scaler, support, kernel, factor_dual(kernel, coupling))

    def _fit_labels(self, study: _Deformation, codes: np.ndarray) -> None:
        self.scaler_, self.support_, kernel, factors = study
        labeled = np.flatnonzero(codes != UNLABELED)
        # (I + λLK)⁻ᵀ K[:, labelled] holds the labelled columns of K̃.
        deformed = linalg.lu_solve(factors, kernel[labeled].T, trans=1, overwrite_b=True, check_finite=False)
        deformed = deformed[labeled]
        beta = np.zeros((len(codes), len(self.classes_)))
        beta[labeled], self.intercept_ = self._solve(
            (deformed + deformed.T) / 2, one_hot(codes[labeled], len(self.classes_))
        )
        self.dual_coef_ = linalg.lu_solve(factors, beta, check_finite=False)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        # Large coefficients cancel each other, which float32 cannot follow.
        cancels = np.linalg.norm(self.dual_coef_, axis=0).max() * max(self.gamma, 1) > 1e3
        dtype = working_dtype(len(X), "float64" if cancels else "auto")
        support, coefficients = self.support_.astype(dtype, copy=False), self.dual_coef_.astype(dtype)
        scores = [
            gaussian_kernel(self.scaler_.transform(X[rows], dtype), support, self.gamma) @ coefficients
            for rows in gen_batches(len(X), _QUERY_ROWS)
        ]
        return np.vstack(scores) + self.intercept_


class LapRRClassifier(_LaplacianKernelClassifier):
    """Laplacian ridge regression (LapRLS): squared loss on one-hot targets, with a Gaussian kernel.

    For n rows a fit takes O(n³) time and at least 16n² bytes, and the model keeps every row.
    Past what memory holds it refuses at once. `predict_proba` is not calibrated.

    Parameters
    ----------
    C : float
        A labelled row's weight against the kernel norm.
    graph_weight : float
        λ / C: how much a graph edge counts beside a labelled row. 0 gives the supervised method.
    gamma : float
        Of exp(−γ‖x − y‖²), on rows scaled to a mean squared length of 1.
    n_neighbors, scaling, unlabeled
        As in `ISBLClassifier`.

    Attributes
    ----------
    support_ : the scaled training rows
    dual_coef_, intercept_ : α, of shape (rows, classes), and b

    Examples
    --------
    >>> LapRRClassifier().fit([[0.0], [0.1], [2.0], [2.1]], ["a", None, None, "b"]).predict([[0.2], [1.9]])
    array(['a', 'b'], dtype='<U1')
    """

    _sharpness = 8.0

    def _solve(self, kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return kernel_ridge(kernel, targets, self.C), np.zeros(targets.shape[1])


class LapSVMClassifier(_LaplacianKernelClassifier):
    """Laplacian SVM: squared hinge loss with a free intercept, each class against the rest.

    It is trained in the primal, as in Melacci and Belkin (2011), to the exact optimum.
    The parameters, attributes, cost and limits are those of `LapRRClassifier`.

    Examples
    --------
    >>> LapSVMClassifier().fit([[0.0], [0.1], [2.0], [2.1]], [0, -1, -1, 1]).predict([[0.2], [1.9]])
    array([0, 1])
    """

    _sharpness = 4.0

    def _solve(self, kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return squared_hinge_svm(kernel, 2 * targets - 1, self.C)
