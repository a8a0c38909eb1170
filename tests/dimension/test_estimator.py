import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import patternfold as pf
from patternfold.datasets import label_error, make_point_cloud

_NOT_A_CLASSIFIER = "it reads the classifier tags of any estimator that has predict_proba"
EXPECTED_FAILURES = {
    "check_clustering": "it expects blobs of one dimension and density to be told apart by their position",
    "check_estimator_sparse_array": _NOT_A_CLASSIFIER,
    "check_estimator_sparse_matrix": _NOT_A_CLASSIFIER,
}


@pytest.mark.filterwarnings("ignore:Only . of the")
@parametrize_with_checks([pf.DIC()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_fitted_points_are_placed_where_they_were(method):
    points, _ = make_point_cloud("nested3")
    model = pf.DIC(3, method=method).fit(points)
    np.testing.assert_array_equal(model.predict(points), model.labels_)
    np.testing.assert_allclose(model.predict_proba(points[:7]), model.probabilities_[:7], atol=1e-6)
    np.testing.assert_allclose(model.transform(points), np.column_stack([model.dimension_, model.density_]))
    np.testing.assert_allclose(model.probabilities_.sum(axis=1), 1)


def test_new_points():
    (points, _), (new, truth) = (make_point_cloud("flat2in3", random_state=seed) for seed in (1, 2))
    model = pf.DIC(2).fit(points)
    assert (model.predict(new) != 1 - truth).mean() < 0.05
    assert model.predict([[1e6, 0.5, 0.5]]).tolist() == [1]
    table = pf.DIC(2, metric="precomputed").fit(cdist(points, points))
    np.testing.assert_allclose(table.transform(cdist(new, points)), model.transform(new))
    assert label_error(truth, table.predict(cdist(new, points))) < 0.12


def test_a_cloud_far_from_the_fitted_one_is_judged_by_its_own_neighbours():
    (points, _), (new, truth) = (pf.datasets.make_flats(3, [1], random_state=seed) for seed in (1, 2))
    model = pf.DIC(2).fit(points)
    assert (model.predict(new + 10) != 1 - truth).mean() < 0.05
    assert (model.predict(np.repeat(new[:3] + 10, 50, axis=0)) == 1).all()


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix])
def test_sparse_input(form):
    points = make_point_cloud("circle")[0][:200]
    model = pf.DIC(2).fit(form(points))
    np.testing.assert_allclose(
        model.predict_proba(form(points)), pf.DIC(2).fit(points).probabilities_, atol=1e-6
    )


def test_frames_keep_their_ids():
    points, _ = make_point_cloud("circle")
    frame = pd.DataFrame(points, columns=["x", "y"]).rename(index="p{}".format)
    model = pf.DIC().set_output(transform="pandas")
    plane = model.fit_transform(frame)
    assert list(plane.columns) == ["dimension", "density"]
    assert plane.index.tolist() == model.result_.to_frame()["id"].tolist() == frame.index.tolist()
    with pytest.raises(pf.InputError, match="feature names"):
        model.predict(frame[["y", "x"]])


def test_clones_share_the_client_and_pickles_drop_it(dask_client):
    model = pf.DIC(client=dask_client)
    assert clone(model).client is dask_client
    assert pickle.loads(pickle.dumps(model)).client is None
    assert model.client is dask_client
