"""Growth curves and their lines, against every distance taken one by one."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import patternfold as pf
from patternfold.dimension.neighbours import choice, vectors


def naive_radii(distances, k):
    return np.sort(distances, axis=1)[:, 1 : k + 1]


def awkward_clouds():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(700, 5))
    return {
        "line": rng.permutation(np.cumsum(0.1 + rng.random(700)))[:, None],
        "normal": normal,
        "plane lattice": np.indices((26, 27)).reshape(2, -1).T.astype(float),
        "heavy tails in 3-D": rng.lognormal(0, 3, (700, 3)),
        "far outlier in 3-D": np.vstack([normal[:, :3], np.full(3, 1e12)]),
        "odd width": rng.random((641, 33)),
        "wide": rng.normal(size=(130, 3000)),
        "heavy tails": rng.lognormal(0, 3, (700, 6)),
        "far outlier": np.vstack([normal, np.full(5, 1e12)]),
        "far apart": np.vstack([normal[:350], normal[350:] + 1e7]),
        "two scales": np.vstack([normal[:500], normal[500:] * 1e3]),
        "lattice": np.indices((9, 9, 9)).reshape(3, -1).T.astype(float),
        "bits": np.unique(rng.integers(0, 2, (600, 20)), axis=0).astype(float),
    }


@pytest.mark.parametrize("name", awkward_clouds())
@pytest.mark.parametrize(("metric", "scipy_name"), [("euclidean", "euclidean"), ("manhattan", "cityblock")])
@pytest.mark.parametrize("k", [3, 100])
def test_the_search_is_exact(name, metric, scipy_name, k):
    points = awkward_clouds()[name]
    found = pf.growth_curves(points, k_max=k, metric=metric)
    np.testing.assert_allclose(found.radii, naive_radii(cdist(points, points, scipy_name), k), rtol=1e-8)
    np.testing.assert_allclose(found.fractions, np.arange(1, k + 1) / len(points))


def test_curves_of_chosen_rows_in_a_deep_tree():
    points, _ = pf.datasets.make_flats(3, [2], 10_000)
    rows = np.random.default_rng(0).choice(len(points), 200)
    found = pf.growth_curves(points, rows)
    np.testing.assert_allclose(found.radii, naive_radii(cdist(points[rows], points), 100))
    with pytest.raises(pf.InputError, match="positions"):
        pf.growth_curves(points[:50], [50])


@pytest.fixture
def approximate(monkeypatch):
    for limit in ("_EXACT_POINTS", "_EXACT_PRODUCTS"):
        monkeypatch.setattr(vectors, limit, 0)


def test_approximate_neighbours_give_the_exact_labels(approximate):
    points, _ = pf.datasets.make_embedding(9000, 48, [3, 12])
    model, exact = pf.DIC().fit(points), pf.dimension_clusters(points, exact=True)
    assert ("approximate" in model.result_.notes[0], exact.notes) == (True, [])
    assert (model.labels_ == exact.labels).mean() > 0.99
    assert np.median(model.dimension_ / exact.dimension) == pytest.approx(1, abs=0.03)
    np.testing.assert_array_equal(model.predict(points[:300]), model.labels_[:300])


@pytest.mark.parametrize("change", [lambda p: p * 1e30, lambda p: p + 1e6 * (np.arange(len(p)) % 2)[:, None]])
def test_an_inverted_file_that_is_probed_whole_is_exact(approximate, change):
    points = change(np.random.default_rng(0).normal(size=(1500, 30)))
    curves = pf.dimension_clusters(points, 1).curves
    np.testing.assert_allclose(curves.radii, naive_radii(cdist(points[curves.rows], points), 100), rtol=1e-4)


def test_lines_and_radius_are_the_published_ones():
    points, _ = pf.datasets.make_flats(sizes=150)
    found = pf.dimension_clusters(points, 2, method="paper", k_min=7, k_max=40)
    radii = naive_radii(cdist(points, points, "cityblock"), 40)[:, 6:]
    d, b = np.transpose([np.polyfit(np.log(r), np.log(np.arange(7, 41) / 300), 1) for r in radii])
    log_radius = -np.cov(d, b)[0, 1] / d.var(ddof=1)
    np.testing.assert_allclose(found.dimension, d)
    np.testing.assert_allclose(found.density, b + d * log_radius)
    assert found.radius == pytest.approx(np.exp(log_radius))
    assert abs(np.corrcoef(found.dimension, found.density)[0, 1]) < 1e-9


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angles_are_measured_by_the_chord(metric):
    points = np.random.default_rng(0).normal(1, 1, (200, 6))
    chords = np.sqrt(2 * cdist(points, points, metric).clip(0))
    np.testing.assert_allclose(pf.growth_curves(points, metric=metric).radii, naive_radii(chords, 50))


def test_a_sphere_has_two_dimensions_by_cosine():
    points = np.random.default_rng(0).normal(size=(1000, 3))
    assert np.median(pf.dimension_clusters(points, 1, metric="cosine").dimension) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("copies", [0, 30])
def test_every_form_of_one_metric_agrees(copies):
    points, _ = pf.datasets.make_flats(sizes=75)
    points = np.vstack([points, points[:copies]])
    expected = pf.dimension_clusters(points, 2, metric="L1", k_max=30).dimension
    forms = [
        (sparse.csr_matrix(points), "manhattan"),
        (points, lambda a, b: np.abs(a - b).sum()),
        (cdist(points, points, "cityblock"), "precomputed"),
        (kneighbors_graph(points, 70, mode="distance", p=1), "precomputed"),
    ]
    for data, metric in forms:
        np.testing.assert_allclose(
            pf.dimension_clusters(data, 2, metric=metric, k_max=30).dimension, expected
        )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
def test_rows_kept_sparse_agree_with_dense(metric, monkeypatch):
    dense = sparse.random_array((150, 120), density=0.2, rng=0).toarray()
    dense[:3], dense[3] = dense[4:7], 0
    expected = pf.growth_curves(dense, metric=metric).radii
    monkeypatch.setattr(choice, "_MOST_DENSE_CELLS", 0)
    monkeypatch.delattr(pf.Matrix, "block")
    np.testing.assert_allclose(pf.growth_curves(sparse.csr_array(dense), metric=metric).radii, expected)


def test_a_short_or_uneven_graph_sets_its_own_window():
    points, truth = pf.datasets.make_flats(3, [1], 300)
    graph = kneighbors_graph(points, 30, mode="distance").tolil()
    graph[0], graph[1, graph.rows[1][:10]] = 0, 0
    found = pf.dimension_clusters(graph.tocsr(), 2, metric="precomputed")
    assert (found.parameters["k_max"], found.correlation, found.labels[0]) == (30, None, -1)
    assert pf.datasets.label_error(truth[1:], found.labels[1:]) < 0.1
    with pytest.raises(pf.InputError, match="only 30 distinct neighbours"):
        pf.dimension_clusters(graph.tocsr(), metric="precomputed", k_max=50)


def test_threads_and_a_cluster_give_the_same(dask_client):
    points, _ = pf.datasets.make_flats(4, [2], 1500)
    one = pf.DIC(2, n_jobs=1).fit(points)
    for other in (pf.DIC(2, n_jobs=2).fit(points), pf.DIC(2, client=dask_client).fit(points)):
        np.testing.assert_array_equal(other.dimension_, one.dimension_)
        np.testing.assert_array_equal(other.probabilities_, one.probabilities_)
    table = cdist(points[:600], points[:600])
    np.testing.assert_array_equal(
        *(pf.dimension_clusters(table, 2, metric="precomputed", client=c).labels for c in (None, dask_client))
    )
