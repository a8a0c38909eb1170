"""One dimension for a whole cloud, against clouds whose dimension is known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import patternfold as pf

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def on_sphere(rng, dimension):
    points = rng.normal(size=(2000, dimension + 1))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def on_torus(rng, dimension):
    angles = rng.uniform(0, 2 * np.pi, (2000, dimension))
    return np.hstack([np.cos(angles), np.sin(angles)])


CLOUDS = {
    "cube": lambda rng, dimension: np.pad(rng.random((2000, dimension)), ((0, 0), (0, 3))),
    "normal": lambda rng, dimension: rng.normal(size=(2000, dimension)) @ np.eye(dimension, dimension + 3),
    "sphere": on_sphere,
}


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("dimension", [1, 3, 20, 50])
def test_known_dimensions(cloud, dimension):
    found = pf.intrinsic_dimension(CLOUDS[cloud](np.random.default_rng(0), dimension))
    assert float(found) == pytest.approx(dimension, rel=0.08)
    assert found.interval[0] <= found.dimension <= found.interval[1] < 1.2 * dimension


def test_curvature_is_taken_out():
    found = pf.intrinsic_dimension(on_torus(np.random.default_rng(0), 4))
    assert found.dimension == pytest.approx(4, rel=0.1)
    assert found.dimension - 4 < 0.6 * (found.interval[1] - 4)  # The upper end is what the angles alone give.


def test_noise_is_passed_over_by_a_larger_scale():
    rng = np.random.default_rng(0)
    found = pf.intrinsic_dimension(rng.normal(np.pad(rng.random((4000, 2)), ((0, 0), (0, 18))), 0.003))
    assert found.dimensions[0] > 5
    assert found.dimension == pytest.approx(2, rel=0.1)
    assert (np.diff(found.radii) > 0).all()


POINTS = np.random.default_rng(1).normal(size=(600, 4))
FORMS = {
    "manhattan": (POINTS, "manhattan", True),
    "cosine": (on_sphere(np.random.default_rng(1), 4)[:600] * np.arange(1, 601)[:, None], "cosine", True),
    "distances": (cdist(POINTS, POINTS), "precomputed", True),
    "city-block distances": (cdist(POINTS, POINTS, "cityblock"), "precomputed", False),
    "chebyshev": (POINTS, "chebyshev", False),
    "graph": (kneighbors_graph(POINTS, 10, mode="distance"), "precomputed", False),
}


@pytest.mark.parametrize("form", FORMS)
def test_angles_are_used_only_where_the_metric_has_them(form):
    data, metric, has_angles = FORMS[form]
    found = pf.intrinsic_dimension(data, metric=metric)
    assert found.dimension == pytest.approx(4, rel=0.08 if has_angles else 0.2)
    assert found.has_angles == has_angles != ("distances alone" in repr(found))


def test_units_copies_and_threads_do_not_matter():
    same = pf.intrinsic_dimension(1e30 * np.tile(POINTS, (3, 1)), n_jobs=1)
    np.testing.assert_allclose(same.dimensions[0], pf.intrinsic_dimension(POINTS).dimensions[0])


@pytest.mark.parametrize("points", [POINTS[:6], np.eye(40)])
def test_too_few_or_equally_distant_points(points):
    with pytest.raises(pf.InputError, match="over 6 points with neighbours at unequal distances"):
        pf.intrinsic_dimension(points)
