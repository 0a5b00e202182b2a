import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from isbl_cli import PatchEncoder
from isbl_cli.encoders.images import ink_moments, pooled_responses, pooling_weights, straighten, unit_rows


@parametrize_with_checks([PatchEncoder((1, -1), n_centroids=4, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_responses_equal_a_loop_over_patches():
    rng = np.random.default_rng(0)
    images, centroids = (
        rng.random((2, 6, 7, 3), np.float32),
        unit_rows(rng.standard_normal((4, 27), np.float32)),
    )
    maps = np.empty((2, 6, 7, 4))
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)), mode="edge")
    for n, y, x in np.ndindex(2, 6, 7):
        patch = padded[n, y : y + 3, x : x + 3].transpose(2, 0, 1).ravel()
        patch = patch - patch.mean()
        maps[n, y, x] = np.maximum(centroids @ patch - 0.1 * np.sqrt(patch @ patch + 0.2), 0)
    expected = np.einsum("ay,bx,nyxk->nabk", pooling_weights(6, 2), pooling_weights(7, 2), maps).reshape(
        2, -1
    )
    found = pooled_responses(
        images, 6 * centroids, 3, 2, 0.2
    )  # six times the centroids: a sixth of the threshold
    np.testing.assert_allclose(found[:, :16], np.sqrt(6 * expected), atol=1e-5)


@pytest.mark.parametrize("paper", [0.0, 1.0])
def test_straightening_centres_a_stroke_and_removes_its_slant(paper):
    y, x = np.indices((28, 28))
    stroke = ndimage.gaussian_filter(((abs(x - 11 - 0.5 * (y - 12)) < 2) & (abs(y - 12) < 8)) * 1.0, 0.7)
    image = np.abs(paper - stroke).astype(np.float32)[None, :, :, None]
    centre, slant, _ = ink_moments(straighten(image, ink_moments(image)[2][0]))
    np.testing.assert_allclose([*centre[0], slant[0]], [13.5, 13.5, 0], atol=0.06)


def test_colour_images_of_any_size():
    """Shifted stripes look nothing alike pixel by pixel. The classes differ in direction or in colour."""
    rng, (y, x), labels = np.random.default_rng(0), np.indices((50, 70)), np.arange(90) % 3
    waves = [np.sin((x if label else y) / 2 + rng.uniform(0, 7)) for label in labels]
    images = np.array(waves)[..., None] * np.eye(3)[labels // 2][:, None, None]
    X = (images + 0.3 * rng.standard_normal(images.shape)).reshape(90, -1)
    codes = PatchEncoder((50, 70, 3), n_components=8, random_state=0).fit_transform(X)
    assert KNeighborsClassifier(1).fit(codes[:3], labels[:3]).score(codes, labels) > 0.95


def test_the_unit_of_brightness_does_not_matter():
    X = load_digits().data[:150]
    near = [PatchEncoder((8, 8), random_state=0).fit_transform(rows) for rows in (X, X / 16)]
    np.testing.assert_allclose(near[0] @ near[0].T, near[1] @ near[1].T, atol=1e-3)


def test_wrong_shape_is_named():
    with pytest.raises(ValueError, match="64 values do not fold"):
        PatchEncoder((28, 28)).fit(load_digits().data)
