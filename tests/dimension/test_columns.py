"""Columns that are no coordinates are set aside, and one in other units is named."""

import numpy as np
import pandas as pd
import pytest

import patternfold as pf

POINTS, TRUTH = pf.datasets.make_flats(3, [1], 150)
N = len(POINTS)
RNG = np.random.default_rng(0)
COLOURS = RNG.integers(0, 256, (N, 3))
NORMALS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)


def frame(names, *parts):
    return pd.DataFrame(np.column_stack(parts), columns=names.split())


WITH_EXTRAS = {
    "index": np.column_stack([np.arange(N), POINTS]),
    "shuffled index": np.column_stack([POINTS, RNG.permutation(N) + 1]),
    "index with gaps": np.column_stack([np.cumsum(RNG.integers(1, 4, N)), POINTS]),
    "two timestamps": np.column_stack([POINTS, 1.7e9 + np.sort(RNG.uniform(0, 1e5, (N, 2)), axis=0)]),
    "index and class": np.column_stack([np.arange(N), POINTS, TRUTH]),
    "unnamed colours": np.column_stack([POINTS, COLOURS]),
    "unnamed normals": np.column_stack([POINTS, NORMALS]),
    "letters": frame("//X Y Z R G B", POINTS, COLOURS),
    "time first": frame("gps_time x y z amplitude", RNG.random(N), POINTS, RNG.random(N)),
    "survey": frame("Easting Northing Elevation Intensity", POINTS, COLOURS[:, 0]),
}


@pytest.mark.parametrize("name", WITH_EXTRAS)
def test_extra_columns_change_nothing(name):
    with pytest.warns(UserWarning, match="Taking"):
        model = pf.DIC().fit(WITH_EXTRAS[name])
    np.testing.assert_array_equal(model.result_.coordinates.values, POINTS)
    np.testing.assert_array_equal(model.labels_, pf.dimension_clusters(POINTS).labels)
    np.testing.assert_array_equal(model.predict(WITH_EXTRAS[name][:9]), model.labels_[:9])
    assert pf.dimension_clusters(WITH_EXTRAS[name], 1, coordinates="raw").set_aside == []


@pytest.mark.parametrize("names", ["x y z w", "a b c d"])
def test_a_fourth_axis_stays(names):
    assert pf.dimension_clusters(frame(names, POINTS, RNG.random(N)), 1).set_aside == []


def test_a_height_among_other_sizes_is_no_scan():
    assert (
        pf.dimension_clusters(frame("x y height width area", POINTS, RNG.random((N, 2))), 1).set_aside == []
    )
    assert pf.dimension_clusters(frame("x y height intensity", POINTS, RNG.random(N)), 1).set_aside == [3]


def test_columns_that_were_chosen_on_reading_stay(tmp_path):
    WITH_EXTRAS["time first"].to_csv(tmp_path / "scan.csv", index=False)
    matrix = pf.read(tmp_path / "scan.csv", columns="x:amplitude")
    assert pf.dimension_clusters(matrix, 1).coordinates.shape == (N, 4)


@pytest.mark.parametrize("factor", [100, 1e9])
def test_a_column_in_far_larger_units_is_named_or_scaled(factor):
    table = frame("a mass c", POINTS * [1, factor, 1])
    with pytest.raises(pf.InputError, match=r"^mass spreads"):
        pf.dimension_clusters(table)
    model = pf.DIC(coordinates="scaled").fit(table)
    np.testing.assert_allclose(model.dimension_, pf.dimension_clusters(POINTS / POINTS.std(axis=0)).dimension)
    np.testing.assert_array_equal(model.predict(table[:9]), model.labels_[:9])


def test_two_unsorted_times_are_named_too():
    start = 1.7e9 + RNG.uniform(0, 1e6, N)
    with pytest.raises(pf.InputError, match=r"^(start|end) spreads"):
        pf.dimension_clusters(frame("a b c start end", POINTS, start, start + 60 * RNG.random(N)))


def test_intensities_in_a_file_without_a_header(tmp_path):
    points, _ = pf.datasets.make_flats()
    np.savetxt(tmp_path / "scan.txt", np.column_stack([points, RNG.integers(0, 256, len(points))]))
    assert pf.dimension_clusters(pf.read(tmp_path / "scan.txt"), 1).set_aside == [3]


def test_the_correlation_dimension_leaves_an_index_out_too():
    with pytest.warns(UserWarning, match="running index"):
        assert pf.correlation_dimension(WITH_EXTRAS["index"]) == pf.correlation_dimension(POINTS)
