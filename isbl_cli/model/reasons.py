"""Tell which columns moved a prediction."""

import numpy as np
import pyarrow as pa
from sklearn.utils import gen_batches

from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.pixels import Pixels
from isbl_cli.errors import UserError
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.ridge import network_scores
from isbl_cli.learners.core.threads import threaded
from isbl_cli.model.network import Network
from isbl_cli.tables.cells import as_text

_MOST_REASONS = 3
_LEAST_SHARE = 0.2  # of the strongest reason
_REFERENCES = 3
_SAMPLE_ROWS = 300
_BLOCK_ROWS = 256
_SHOWN_CHARACTERS = 40


def contributions(nodes: BroadMap, outputs: np.ndarray, X: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Split f(x) − f(r) among the inputs, for f(x) = a(x)·w and a row w of `outputs` for each x.

    These are integrated gradients (Sundararajan and others, 2017), which one hidden layer gives exactly:
    along the line from r to x, a node's mean slope is its change divided by that of its input.
    """
    encoder, enhancer = (each.astype(X.dtype) for each in (nodes.encoder, nodes.enhancer[:-1]))
    n_mapped, steps = encoder.shape[1], X - references
    entering = steps @ encoder @ enhancer
    leaving = (nodes.transform(X) - nodes.transform(references))[:, n_mapped:]
    slopes = np.divide(leaving, entering, out=np.zeros_like(leaving), where=np.abs(entering) > 1e-4)
    return steps * ((outputs[:, :n_mapped] + (slopes * outputs[:, n_mapped:]) @ enhancer.T) @ encoder.T)


def column_effects(network: Network, encoding: Encoding, X: np.ndarray) -> np.ndarray:
    """How far each of `encoding.used` raised each row's predicted class above another class.

    A row is compared with the nearest prototypes that get another class, or with the centre for want of any.
    """
    scaled, weights, novelty = network.scale(X), network.weights.T.astype(np.float32), network.checks.novelty
    scores = network_scores(network.nodes, network.weights, scaled)
    prototypes = np.zeros((1, X.shape[1]), scaled.dtype)
    if novelty:
        prototypes = np.vstack([novelty.rows_at(novelty.prototypes, X.shape[1]), prototypes])
    their_classes = network_scores(network.nodes, network.weights, prototypes).argmax(axis=1)
    position = {name: number for number, name in enumerate(encoding.used)}
    owners = np.repeat([position[b.columns[0]] for b in encoding.blocks], [b.width for b in encoding.blocks])

    def explain(rows: slice) -> np.ndarray:
        runner_up, predicted = np.argsort(scores[rows], axis=1)[:, -2:].T
        distances = np.full((len(predicted), len(prototypes)), 1e30)  # the centre comes last
        if novelty:
            distances[:, :-1] = np.where(
                their_classes[:-1] == predicted[:, None], np.inf, novelty.distances(scaled[rows])
            )
        total = np.zeros(scaled[rows].shape)
        for chosen in np.argsort(distances, axis=1)[:, :_REFERENCES].T:
            other = their_classes[chosen] != predicted
            outputs = weights[predicted] - weights[np.where(other, their_classes[chosen], runner_up)]
            found = contributions(
                network.nodes, outputs, scaled[rows], prototypes[chosen].astype(scaled.dtype)
            )
            total += found * (other | (chosen == len(prototypes) - 1))[:, None]
        effects = np.zeros((len(position), len(total)))
        np.add.at(effects, owners, total.T)
        return effects.T

    return np.vstack(threaded(explain, gen_batches(len(X), _BLOCK_ROWS)))


def importance(network: Network, encoding: Encoding, X: np.ndarray) -> dict[str, float]:
    """Each column's share of all that moved the predictions of a sample of these rows."""
    if isinstance(encoding.blocks[0], Pixels):
        return {}
    effects = column_effects(network, encoding, X[:: -(-len(X) // _SAMPLE_ROWS)]).mean(axis=0).clip(0)
    return {encoding.used[i]: float(effects[i] / (effects.sum() or 1)) for i in np.argsort(-effects)}


def reasons(network: Network, encoding: Encoding, X: np.ndarray, cells: dict[str, pa.Array]) -> list[str]:
    """For each row, as in "valve = shut; flow = 1,343.8", with the `cells` as the user wrote them."""
    if isinstance(encoding.blocks[0], Pixels):
        raise UserError("A model of images has no columns to give as reasons.")
    effects = column_effects(network, encoding, X)
    strongest = np.argsort(-effects, axis=1)[:, :_MOST_REASONS]
    sizes = np.take_along_axis(effects, strongest, axis=1)
    telling = sizes >= np.minimum(_LEAST_SHARE * sizes[:, :1], sizes[:, :1])
    phrases = np.full(strongest.shape, "", object)
    for column in np.unique(strongest[telling]):
        rows, places = np.nonzero(telling & (strongest == column))
        name = encoding.used[column]
        texts = (text.strip()[:_SHOWN_CHARACTERS] for text in as_text(cells[name].take(rows)).to_pylist())
        phrases[rows, places] = [f"{name} = {text}" if text else f"{name} is empty" for text in texts]
    return ["; ".join(filter(None, row)) for row in phrases.tolist()]
