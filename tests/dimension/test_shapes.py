"""Laser scans, whose clusters are lines, surfaces and volumes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import patternfold as pf
from patternfold.datasets import balanced_label_error, make_street_scan
from patternfold.dimension.neighbours.spatial import build_spatial_tree
from patternfold.dimension.shape import _covariances

POINTS, TRUTH = make_street_scan(15_000, spacing=0.25, random_state=6)
SHAPES = ["lines", "surfaces", "volumes"]


@pytest.fixture(scope="module")
def model():
    return pf.DIC().fit(POINTS)


def test_spreads_are_those_of_the_principal_axes():
    tree = build_spatial_tree(POINTS)
    neighbours = tree.nearest(tree.points[::150], 100)[1]
    for spreads, rows in zip(_covariances(tree.points, neighbours)[1], neighbours, strict=True):
        variances = [
            np.linalg.eigvalsh(np.cov(tree.points[rows[:k]].T, bias=True)) for k in (6, 12, 25, 50, 100)
        ]
        np.testing.assert_allclose(spreads[:, ::-1] ** 2, variances, atol=1e-9)


def test_a_street_that_is_mostly_ground(model, tmp_path):
    assert balanced_label_error(TRUTH, model.labels_) < 0.1
    assert (model.labels_ == TRUTH).mean() > 0.95
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(POINTS), model.labels_)
    model.result_.save(tmp_path / "run")
    assert pf.load(tmp_path / "run").shapes == SHAPES


def test_position_units_order_and_threads_do_not_matter(model):
    moved = 1000 * Rotation.random(random_state=0).apply(POINTS[::-1]) + 4e9
    found = pf.dimension_clusters(np.column_stack([moved, np.ones(len(moved))]), 3, n_jobs=1)
    assert (found.labels[::-1] == model.labels_).mean() > 0.999


@pytest.mark.parametrize(
    ("n_clusters", "shapes"), [(2, 2), (5, ["lines", "surfaces", "surfaces", "surfaces", "volumes"])]
)
def test_another_number_of_clusters_drops_or_cuts_a_shape(model, n_clusters, shapes):
    found = pf.dimension_clusters(POINTS, n_clusters)
    assert set(found.labels) == set(range(n_clusters))
    assert shapes in (found.shapes, len(found.shapes))
    before, after = np.take(SHAPES, model.labels_), np.take(found.shapes, found.labels)
    assert (after == before)[np.isin(before, found.shapes)].all()


def test_ground_is_split_by_density_only_at_a_step():
    treeless, truth = make_street_scan(15_000, spacing=0.25, random_state=5)
    assert set(truth) == {0, 1}
    assert pf.dimension_clusters(treeless).shapes == ["lines", "surfaces"]
    rng = np.random.default_rng(0)
    dense, sparse = (rng.random((1000, 3)) * [side, side, 0] for side in (1, 8))
    found = pf.dimension_clusters(np.vstack([dense - 5, sparse, rng.random((1000, 3)) + 15]))
    np.testing.assert_array_equal(found.labels, np.repeat([0, 1, 2], 1000))


def test_ground_whose_points_are_closer_than_the_noise_is_a_surface():
    rng = np.random.default_rng(0)
    ground = rng.normal(0, 0.02, (30_000, 3)) + rng.exponential(1, (30_000, 1)) * [1, 0, 0]
    ground[:, 1] += rng.uniform(0, 2, len(ground))
    bush = rng.normal((3, 1, 2), 0.4, (3000, 3))
    found = pf.dimension_clusters(np.vstack([ground, bush]))
    shapes = np.take(found.shapes, found.labels)
    assert (shapes == np.repeat(["surfaces", "volumes"], [len(ground), len(bush)])).mean() > 0.95


def test_threads_in_dust_are_no_scan():
    rng = np.random.default_rng(0)
    ends = rng.random((2, 6, 1, 3))
    threads = (ends[0] + rng.random((6, 150, 1)) * (ends[1] - ends[0])).reshape(-1, 3)
    found = pf.dimension_clusters(np.vstack([rng.normal(threads, 0.002), rng.random((1100, 3))]))
    assert (found.labels != np.repeat([0, 1], [900, 1100])).mean() < 0.01


def test_the_next_tile_is_judged_by_its_own_shapes(model):
    points, truth = make_street_scan(15_000, spacing=0.25, random_state=7)
    assert balanced_label_error(truth, model.predict(points + np.array([500, 0, 0]))) < 0.1


def test_one_half_of_the_oakland_scan_predicts_the_other(data):
    table = pd.read_csv(data / "known/scans/oakland.csv.gz")
    truth = table.label.map({"wire": 0, "pole": 0, "ground": 1, "facade": 1, "vegetation": 2})
    points, west = table[["x", "y", "z"]], table.x < table.x.median()
    predicted, fitted = (
        pf.DIC(3).fit(points[west]).predict(points[~west]),
        pf.DIC(3).fit_predict(points[~west]),
    )
    assert balanced_label_error(truth[~west], predicted) < balanced_label_error(truth[~west], fitted) + 0.05


@pytest.mark.parametrize("spreads", [(1, 1, 0.05), (1, 0.05, 0.05)])
def test_a_normal_cloud_is_not_split_into_a_thick_core_and_a_thin_rim(spreads):
    assert pf.dimension_clusters(np.random.default_rng(0).normal(0, spreads, (4000, 3))).n_clusters == 1


@pytest.mark.parametrize("part", ["x > 0", "x < 122", "z < -4", "label != 'vegetation' or x < 112"])
def test_the_oakland_scan_with_other_shares_of_the_classes(data, part):
    table = pd.read_csv(data / "known/scans/oakland.csv.gz").query(part)
    truth = table.label.map({"wire": 0, "pole": 0, "ground": 1, "facade": 1, "vegetation": 2})
    found = pf.dimension_clusters(table[["x", "y", "z"]])
    assert found.shapes == SHAPES
    assert balanced_label_error(truth, found.labels) < 0.16
