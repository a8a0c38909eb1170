import numpy as np
import pytest
from sklearn.datasets import load_wine

import patternfold as pf
from patternfold.datasets import label_error, make_flats, make_point_cloud

# The most error, as a mean over seeds. The benchmark runs more seeds, upright and rotated.
MOST_ERROR = {
    "flat2in3": 0.04,
    "flat40in50": 0.006,
    "nested3": 0.05,
    "nested10": 0.01,
    "rare5in10": 0.01,
    "river": 0.075,
    "circle": 0.045,
    "swiss": 0.06,
}


@pytest.mark.parametrize("name", MOST_ERROR)
def test_the_standard_clouds(name):
    clouds = [make_point_cloud(name, rotate=seed % 2, random_state=seed) for seed in range(6)]
    errors = [label_error(y, pf.dimension_clusters(X, y.max() + 1, n_jobs=1).labels) for X, y in clouds]
    assert np.mean(errors) <= MOST_ERROR[name]
    points, truth = clouds[0]
    assert pf.dimension_clusters(points, n_jobs=1).n_clusters == truth.max() + 1


# The paper has 8.1% and 1.2%. Over 100 seeds we measure 7.4% and 1.3%, so the second is not quite reached.
@pytest.mark.parametrize(("name", "most"), [("flat2in3", 0.081), ("flat40in50", 0.015)])
def test_the_published_method_comes_near_the_published_error(name, most):
    clouds = [make_point_cloud(name, random_state=seed) for seed in range(10)]
    errors = [label_error(y, pf.dimension_clusters(X, 2, method="paper").labels) for X, y in clouds]
    assert np.mean(errors) <= most


@pytest.mark.parametrize("shape", [(4000, 1), (1000, 2), (300, 3), (1000, 10), (1000, 50)])
@pytest.mark.parametrize("law", ["uniform", "normal"])
def test_one_population_is_one_cluster(shape, law):
    assert pf.dimension_clusters(getattr(np.random.default_rng(0), law)(size=shape)).n_clusters == 1


@pytest.mark.parametrize(("shape", "sigma"), [((100, 4), 1), ((100, 10), 1), ((300, 4), 2)])
def test_a_skewed_population_stays_whole(shape, sigma):
    clouds = (np.random.default_rng(seed).lognormal(0, sigma, shape) for seed in range(20))
    assert sum(pf.dimension_clusters(points, n_jobs=1).n_clusters > 1 for points in clouds) <= 1


@pytest.mark.parametrize("dimensions", [(4, 5), (8, 9)])
def test_dimensions_one_apart_are_told_apart(dimensions):
    rng = np.random.default_rng(0)
    parts = [
        rng.normal(0, d**-0.5, (1000, d)) @ np.linalg.qr(rng.normal(size=(20, d)))[0].T for d in dimensions
    ]
    found = pf.dimension_clusters(np.vstack(parts) + rng.normal(0, 0.002, (2000, 20)))
    assert (found.labels == np.repeat([0, 1], 1000)).mean() > 0.99
    np.testing.assert_allclose(found.summary()["intrinsic_dimension"], dimensions, rtol=0.06)


def test_a_curved_manifold_with_long_tails_is_one_cluster():
    rng = np.random.default_rng(0)
    latent = 1 / (1 + rng.exponential(size=(2000, 6)) / rng.exponential(size=(2000, 1)))
    assert pf.dimension_clusters(np.hstack([latent, np.sin(latent), latent**2])).n_clusters == 1


def test_a_step_in_density_alone_is_found():
    rng = np.random.default_rng(0)
    assert (
        pf.dimension_clusters(
            np.vstack([rng.random((1000, 2)), rng.uniform(0.3, 0.65, (1500, 2))])
        ).n_clusters
        == 2
    )


@pytest.mark.parametrize("n_clusters", [None, 3])
def test_a_table_without_steps_is_sent_to_other_methods(n_clusters):
    found = pf.dimension_clusters(load_wine().data, n_clusters, coordinates="scaled")
    assert found.n_clusters == (n_clusters or 1)
    assert "k-means or HDBSCAN" in found.notes[-1]
    assert pf.dimension_clusters(make_point_cloud("nested3")[0], n_clusters).notes == []


def test_labels_go_by_dimension_and_then_by_density():
    rng = np.random.default_rng(0)
    sparse_square, dense_square = rng.random((600, 2)), rng.random((600, 2)) / 5 + 3
    line = rng.random((600, 1)) * [1, 1] - 5
    found = pf.dimension_clusters(np.vstack([sparse_square, dense_square, line]))
    np.testing.assert_array_equal(found.labels, np.repeat([2, 1, 0], 600))
    assert [round(cluster.dimension) for cluster in found.clusters] == [1, 2, 2]


def test_points_outside_the_fitted_sample_are_labelled_as_well():
    points, truth = make_flats(4, [2], 8000)
    assert label_error(truth, pf.dimension_clusters(points, 2).labels) < 0.01


def test_a_saved_result_is_the_same_result(tmp_path):
    points, truth = make_point_cloud("circle")
    names = [f"=p{i}" for i in range(len(points))]
    found = pf.dimension_clusters(pf.Matrix(points, names, row_annotations={"label": truth}))
    found.save(tmp_path / "run")
    loaded = pf.load(tmp_path / "run")
    assert repr(loaded) == repr(found)
    assert loaded.to_frame().equals(found.to_frame())
    np.testing.assert_equal(tuple(loaded.curves), tuple(found.curves))
    np.testing.assert_equal(tuple(loaded.correlation), tuple(found.correlation))
    np.testing.assert_equal(tuple(loaded.intrinsic), tuple(found.intrinsic))
    np.testing.assert_allclose(loaded.curves.radii, pf.growth_curves(points, loaded.curves.rows).radii)
    loaded.write_table(tmp_path)
    header, first, *_ = (tmp_path / "labels.tsv").read_text().splitlines()
    assert header.split("\t") == ["id", "label", "dimension", "density", "probability", "input_label"]
    assert first.startswith(f"'=p0\t{found.labels[0]}\t")
    written = np.loadtxt(tmp_path / "labels.tsv", skiprows=1, usecols=range(1, 6))
    np.testing.assert_allclose(written, found.to_frame().iloc[:, 1:].astype(float), rtol=1e-6)


def test_yeast_genes(data):
    genes = pf.read(data / "yeast/yeast.matrix", missing=-1)
    found = pf.dimension_clusters(genes, 3)
    np.testing.assert_array_equal(found.labels < 0, np.isnan(genes.values).all(axis=1))
    assert found.n_clusters == 3
