"""LapRR and LapSVM, the manifold-regularised kernel methods of Belkin, Niyogi and Sindhwani (2006).

Both minimise  ½ C Σᵢ loss(yᵢ, f(xᵢ)) + ½‖f‖² + ½ λ fᵀLf  over f = Σⱼ αⱼ k(xⱼ, ·), with j over all rows.
The last two terms are the norm of the kernel K̃ = K(I + λLK)⁻¹. So each method is its supervised
counterpart on the labelled block of K̃, and the one large factorisation needs no labels.
"""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.utils import gen_batches
from sklearn.utils._param_validation import Interval, StrOptions

from isbl_cli.learners.core.base import SemiSupervisedClassifier
from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.gaussian import gaussian_kernel
from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.normal_equations import factor_dual
from isbl_cli.learners.core.scaling import SCALINGS, fit_scaler, working_dtype
from isbl_cli.learners.core.sharing import shared
from isbl_cli.learners.graph.weights import graph_laplacian
from isbl_cli.learners.papers.hinge import kernel_ridge, squared_hinge_svm

_QUERY_ROWS = 1024


@shared
def _training_kernel(X: np.ndarray, gamma: float) -> np.ndarray:
    return gaussian_kernel(X, X, gamma)


@shared
def _deformation(kernel: np.ndarray, laplacian: sparse.csr_array, strength: float) -> tuple[np.ndarray, ...]:
    """The LU factors of I + λLK."""
    return factor_dual(kernel, strength * laplacian)


class _LaplacianKernelClassifier(SemiSupervisedClassifier):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "graph_weight": [Interval(Real, 0, None, closed="left")],
        "gamma": [Interval(Real, 0, None, closed="neither")],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "scaling": [StrOptions(SCALINGS)],
    }

    def __init__(
        self,
        *,
        C: float = 100.0,
        graph_weight: float = 0.01,
        gamma: float = 1.0,
        n_neighbors: int = 5,
        scaling: str = "columns",
    ) -> None:
        self.C = C
        self.graph_weight = graph_weight
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.scaling = scaling

    def _solve(self, kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The supervised method's coefficients and intercepts, for one-hot targets."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from scratch. A row is unlabelled where `y` is -1, None or NaN."""
        rows, codes = self._validate_fit(X, y)
        labeled = np.flatnonzero(codes != UNLABELED)
        n, n_labeled = len(rows), len(labeled)
        require_memory(
            16 * (n**2 + n * n_labeled + n_labeled**2),
            f"{type(self).__name__}'s {n:,} × {n:,} kernel",
            "ISBLClassifier (method isbl) and BLSClassifier (bls) need no kernel and scale to many rows.",
        )
        self.scaler_ = fit_scaler(rows, self.scaling)
        self.support_ = self.scaler_.transform(rows, np.float64)
        kernel = _training_kernel(self.support_, self.gamma)
        factors = _deformation(
            kernel, graph_laplacian(self.support_, self.n_neighbors), self.graph_weight * self.C
        )
        # (I + λLK)⁻ᵀ K[:, labelled] holds the labelled columns of K̃.
        deformed = linalg.lu_solve(factors, kernel[labeled].T, trans=1, overwrite_b=True, check_finite=False)
        deformed = deformed[labeled]
        beta = np.zeros((n, len(self.classes_)))
        beta[labeled], self.intercept_ = self._solve(
            (deformed + deformed.T) / 2, one_hot(codes[labeled], len(self.classes_))
        )
        self.dual_coef_ = linalg.lu_solve(factors, beta, check_finite=False)
        return self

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
    n_neighbors, scaling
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
