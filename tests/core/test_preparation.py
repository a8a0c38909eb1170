import numpy as np
import pytest
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.core import steps
from patternfold.core.recognition import recognise
from patternfold.datasets import make_noise

COUNTS = np.array([[0, 2, 12], [3, 6, 0], [1, 0, 4], [0, 0, 0.0]])


def prepare(matrix, transform="none", **options):
    return steps.prepare(recognise(matrix), steps.Steps(transform, **options))[0]


def looks_raw(matrix):
    return recognise(matrix).preparation.scale == "linear"


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_steps_run_in_order_and_keep_positions(store):
    matrix = pf.Matrix(store(COUNTS), absent="zero")
    logs = np.log2(COUNTS * [2, 1, 0.5] + 1)
    np.testing.assert_allclose(prepare(matrix, "log2", normalize=True).block(), logs)

    scores = np.full((4, 3), np.nan)
    scores[:2] = (logs[:2] - logs[:2].mean(axis=1, keepdims=True)) / logs[:2].std(axis=1, keepdims=True)
    prepared = prepare(matrix, "log2", normalize=True, top_rows=2, standardize=True)
    np.testing.assert_allclose(prepared.block(), scores)
    assert prepared.preparation.units == "standard deviations"
    np.testing.assert_array_equal(matrix.block(), COUNTS)


def test_one_is_added_only_if_there_are_zeros():
    assert prepare(pf.Matrix([[1, 4]]), "log2").values.tolist() == [[0, 2]]
    assert prepare(pf.Matrix([[0, 3]]), "log2").values.tolist() == [[0, 2]]
    with pytest.raises(pf.InputError, match="-2"):
        prepare(pf.Matrix([[-2, 3]]), "log2")


def test_an_included_row_survives_top_rows():
    kept = prepare(pf.Matrix(COUNTS), top_rows=2, keep_rows=(2,)).values
    assert np.isnan(kept).all(axis=1).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("options", "transform"),
    [
        ({"pattern": "shift"}, "log2"),
        ({"delta": 1}, "none"),
        ({"pattern": "scale"}, "none"),
        ({"transform": "none"}, "none"),
    ],
)
def test_counts_are_logged_unless_that_would_change_the_question(options, transform):
    X = make_noise((100, 8), "counts", random_state=0)
    found = pf.discover(X, 1, **options)
    assert found.parameters["transform"] == transform
    assert ("log2(x + 1)" in "".join(found.notes)) == (transform == "log2")
    np.testing.assert_array_equal(found.matrix.values, np.log2(X + 1) if transform == "log2" else X)


def test_the_papers_uniform_integers_are_not_counts():
    assert not looks_raw(pf.Matrix(np.random.default_rng(0).integers(0, 501, (500, 30))))


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("expression/featurecounts_yeast.txt", True),
        ("expression/GSE285754_series_matrix.txt.gz", True),
        ("expression/10x_v3", True),
        ("expression/GDS750.soft.gz", True),
        ("expression/01_alpha_factor.csv", False),
        ("yeast/yeast.matrix", False),
    ],
)
def test_raw_files_are_told_from_logged_ones(data, name, raw):
    assert looks_raw(pf.read(data / name, missing=-1)) == raw


def stabilised(values):
    return prepare(pf.Matrix(values), "auto")


@pytest.mark.parametrize("unit", [1, 1e-3, 1e4])
def test_counts_lose_their_depth_and_their_low_noise_in_any_unit(unit):
    rng = np.random.default_rng(0)
    means = rng.lognormal(3, 2.5, (3000, 1))
    counts = rng.poisson(means * rng.lognormal(0, 0.6, 12) * rng.lognormal(0, 0.25, (3000, 12)))
    logs = stabilised(counts * unit).values
    np.testing.assert_allclose(logs, stabilised(counts).values, rtol=1e-6)
    low, high = (means[:, 0] > 1) & (means[:, 0] < 4), means[:, 0] > 1000
    assert np.ptp(logs[high].mean(axis=0)) < 0.15
    assert 0.5 < logs[low].std(axis=1).mean() / logs[high].std(axis=1).mean() < 1.5


def test_zeros_among_intensities_are_missing():
    rng = np.random.default_rng(0)
    intensities = rng.lognormal(18, 2, (500, 1)) * rng.lognormal(0, 0.2, (500, 12))
    is_undetected = rng.random(intensities.shape) < 0.1
    logs = stabilised(np.where(is_undetected, 0, intensities)).values
    np.testing.assert_allclose(logs, np.where(is_undetected, np.nan, np.log2(intensities)))


def test_ratios_are_logged_and_logarithms_are_not():
    rng = np.random.default_rng(0)
    ratios = 2 ** rng.standard_t(4, (500, 12))
    np.testing.assert_allclose(stabilised(ratios).values, np.log2(ratios))
    sparse_counts = make_noise((500, 40), "sparse_counts", random_state=0)
    for logs in (
        np.log2(ratios) + 12,
        np.log1p(sparse_counts),
        np.log2(1 + rng.lognormal(1, 2.5, (500, 12))),
    ):
        assert stabilised(logs).preparation.transform == "none"


def test_a_long_table_of_intensities_is_logged_though_a_pair_is_unlisted():
    values = np.random.default_rng(0).lognormal(10, 2, (60, 8))
    values[3, 2] = 0
    prepared = prepare(pf.Matrix(csr_array(values), absent="missing"), "auto")
    np.testing.assert_allclose(prepared.block(), np.log2(np.where(values > 0, values, np.nan)))
