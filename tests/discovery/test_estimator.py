import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import consensus_score
from sklearn.utils.estimator_checks import check_estimator

import patternfold as pf


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 2, "absent": "zero"},
        {"n_clusters": 2, "absent": "zero", "transpose": True},
        {"method": "mine", "delta": 0, "min_rows": 5, "min_cols": 3},
    ],
)
def test_scikit_learn_accepts_it(options):
    check_estimator(pf.PCluster(**options, n_jobs=1), on_skip=None)


def test_consensus_score_and_submatrices_work_with_missing_cells():
    X, truth = pf.datasets.make_hidden_blocks(
        (300, 25), 2, cluster_shape=(25, 8), noise=0.02, missing=0.05, random_state=0
    )
    frame = pd.DataFrame(X, [f"g{i}" for i in range(300)], [f"s{j}" for j in range(25)])
    model = pf.PCluster().fit(frame)
    masks = [np.array([np.isin(range(X.shape[axis]), block[axis]) for block in truth]) for axis in (0, 1)]
    assert consensus_score(model.biclusters_, tuple(masks)) == 1
    np.testing.assert_array_equal(model.get_submatrix(0, X), model.clusters_[0].values)
    assert model.clusters_[0].row_names == frame.index[model.rows_[0]].tolist()


def test_mine_keeps_every_cluster_or_the_best():
    X = np.random.default_rng(0).integers(0, 4, (7, 5))
    model = pf.PCluster(method="mine", delta=1, min_rows=2, min_cols=2).fit(pf.Matrix(X))
    members = {tuple(map(tuple, model.get_indices(i))) for i in range(len(model.rows_))}
    assert members == set(naive.maximal_pclusters(X, 1, 2, 2))
    assert model.set_params(n_clusters=2).fit(X).rows_.shape == (2, 7)
    with pytest.raises(pf.InputError, match="needs delta"):
        pf.PCluster(method="mine").fit(X)


def test_a_client_is_shared_by_clones_and_left_out_of_pickles(dask_client):
    import pickle

    from sklearn.base import clone

    model = pf.PCluster(3, client=dask_client)
    assert clone(model).client is dask_client
    assert pickle.loads(pickle.dumps(model)).get_params() == pf.PCluster(3).get_params()


def test_set_output_names_the_activities_by_sample_and_cluster():
    X, _ = pf.datasets.make_hidden_blocks((300, 25), 2, cluster_shape=(25, 8), random_state=0)
    samples = pd.DataFrame(X.T, [f"s{j}" for j in range(25)], [f"g{i}" for i in range(300)])
    plain = pf.PCluster(transpose=True).fit_transform(samples)
    named = pf.PCluster(transpose=True).set_output(transform="pandas").fit_transform(samples)
    pd.testing.assert_frame_equal(named, pd.DataFrame(plain, samples.index, ["pcluster0", "pcluster1"]))
    assert not any(hasattr(pf.PCluster(), name) for name in ("set_output", "transform", "fit_transform"))
