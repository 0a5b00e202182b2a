import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

from isbl_cli.learners.graph.neighbors import neighbors_among
from isbl_cli.learners.graph.weights import local_graph
from isbl_cli.learners.peers import PoissonClassifier, SpreadingClassifier

X, Y = load_digits(return_X_y=True)
FEW = np.where(np.arange(500) < 25, Y[:500], -1)


def graph_of(model):
    return local_graph(model.support_, model.n_neighbors).toarray()


def test_spreading_is_scikit_learns_on_the_same_graph():
    model = SpreadingClassifier(alpha=0.9, scaling="global").fit(X[:500], FEW)
    theirs = LabelSpreading(lambda *_: graph_of(model), alpha=0.9, max_iter=500, tol=1e-8).fit(X[:500], FEW)
    assert np.abs(model.scores_ - theirs.label_distributions_).mean() < 1e-3


def test_poisson_solves_its_equation():
    model = PoissonClassifier(n_neighbors=20, scaling="global").fit(X[:500], FEW)
    weights, sources = graph_of(model), np.zeros((500, 10))
    sources[:25] = np.eye(10)[Y[:25]] - np.eye(10)[Y[:25]].mean(axis=0)
    degrees = weights.sum(axis=1)
    exact = np.linalg.pinv(np.diag(degrees) - weights) @ sources
    exact -= degrees @ exact / degrees.sum()
    assert np.mean(model.scores_.argmax(axis=1) == exact.argmax(axis=1)) > 0.98


@pytest.mark.parametrize("learner", [PoissonClassifier, SpreadingClassifier])
def test_new_rows_are_predicted(learner):
    model = learner(scaling="global").fit(X[:500], FEW)
    assert model.score(X[500:], Y[500:]) > 0.78
    np.testing.assert_allclose(model.predict_proba(X[500:]).sum(axis=1), 1)


def test_neighbours_of_new_rows_are_exact():
    distances = neighbors_among(X[:50], X[50:], 4)[1]
    np.testing.assert_allclose(np.sort(distances), np.sort(cdist(X[:50], X[50:], "sqeuclidean"))[:, :4])
