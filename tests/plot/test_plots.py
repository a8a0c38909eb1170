from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import patternfold as pf
from patternfold.plot.chart import Axis, Lines
from patternfold.plot.charts.cluster import profiles
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.palette import BLUE, MISSING
from patternfold.plot.ticks import number_ticks

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error")


def _mapped_cells():
    counts, _ = pf.datasets.make_cells((300, 200), [0.3], depth=200, strength=3, random_state=0)
    return pf.Matrix(counts, absent="zero", embedding=("tsne", np.random.default_rng(0).random((200, 2))))


SUBJECTS = {
    **dict.fromkeys(["profiles", "heatmap", "activity_by"], lambda: samples.awkward()[0]),
    **dict.fromkeys(["activity", "overview", "overlap"], samples.awkward),
    **dict.fromkeys(
        ["plane", "points", "dimensions", "growth_curves", "correlation_integral", "intrinsic_dimension"],
        samples.river,
    ),
    **dict.fromkeys(["submatrix", "singular_values"], lambda: samples.blocks()[0]),
    "activity_map": lambda: pf.discover(_mapped_cells(), 1)[0],
    "pair": lambda: samples.neighbours()[0],
    "predictions": samples.recommendations,
    "votes": lambda: samples.recommendations()[0],
}


def lines(ax):
    """Each collection of lines, as an array of lines x corners x 2."""
    return [np.array(c.get_segments()) for c in ax.collections if isinstance(c, LineCollection)]


def dots(ax):
    return {
        to_hex(c.get_facecolor()[0]): c.get_offsets() for c in ax.collections if type(c) is PathCollection
    }


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize("name", pf.plot.__all__)
def test_every_plot_draws_on_the_axes_given_and_returns_them(name):
    ax = Figure().add_subplot()
    assert getattr(pf.plot, name)(SUBJECTS[name](), ax=ax) is ax
    assert ax.has_data()
    assert not pyplot.get_fignums()
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_save(tmp_path, ending, start):
    pf.plot.heatmap(samples.awkward()[1]).figure.savefig(tmp_path / f"figure.{ending}")
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)


@pytest.mark.parametrize("plot", [pf.plot.profiles, pf.plot.heatmap])
def test_names_are_drawn_as_they_are(tmp_path, plot):
    matrix = samples.awkward().matrix.replace(row_annotations={})
    cluster = samples.clusters_of(matrix, [(range(6), range(6))])[0]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot(cluster).figure.savefig(tmp_path / "figure.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")]
    for name in set(samples.AWKWARD) - {max(samples.AWKWARD, key=len)}:
        assert texts.count(name) >= 2  # As a row, and as a column.


@pytest.mark.parametrize(
    ("pattern", "combine", "expected"),
    [
        ("shift", np.add, [-7 / 3, -4 / 3, 11 / 3]),
        ("scale", np.multiply, np.array([1, 2, 7]) / 14 ** (1 / 3)),
    ],
)
def test_aligned_profiles_of_a_perfect_pattern_coincide(pattern, combine, expected):
    values = np.c_[np.arange(8.0), combine.outer([1, 2, -3, 4, 5, 6, -7, 8], [1, 2, 7])]
    cluster = samples.clusters_of(pf.Matrix(values), [(range(8), [1, 2, 3])], pattern)[0]
    ax = pf.plot.profiles(cluster, aligned=True, outside=False)
    assert names(ax.xaxis) == ["1", "2", "3"]
    np.testing.assert_allclose(lines(ax)[-2][:, :, 1], [expected] * 8)
    ax = pf.plot.profiles(cluster)
    assert names(ax.xaxis) == ["1", "2", "3", "0"]
    assert sorted(lines(ax)[-2][:, :, 1].tolist()) == sorted(values[:, 1:].tolist())


def test_heatmap_cells_stand_under_their_names_and_missing_ones_are_grey():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(8, 6)), list("abcdefgh"), list("uvwxyz"))
    frame.loc["b", "y"] = np.nan
    cluster = samples.clusters_of(
        pf.Matrix(frame.values, frame.index, frame.columns), [([1, 4, 6], [0, 1, 2, 5])]
    )[0]
    ax = pf.plot.heatmap(cluster, aligned=False, groups={"z": "sick", "v": "well", "w": "well", "u": "sick"})
    rows, cols = names(ax.yaxis), names(ax.xaxis)
    assert (sorted(rows[:3]), cols[:4]) == (list("beg"), list("uzvw"))
    image = ax.images[0]
    np.testing.assert_array_equal(image.get_array().filled(np.nan), frame.loc[rows, cols])
    assert to_hex(image.cmap.get_bad()) == MISSING
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["missing", "sick", "well"]


@pytest.mark.parametrize("n_rows", [5, 5000])
@pytest.mark.parametrize("size", [None, (4, 3)])
def test_labels_never_collide(n_rows, size):
    values = np.random.default_rng(0).normal(size=(n_rows + 50, 90))
    matrix = pf.Matrix(
        values, (f"ENSG{i:011}" for i in range(len(values))), (f"sample {j}" for j in range(90))
    )
    cluster = samples.clusters_of(matrix, [(range(n_rows), range(60))])[0]
    ax = pf.plot.heatmap(cluster, ax=size and Figure(size, layout="constrained").add_subplot())
    ax.figure.draw_without_rendering()
    for axis in (ax.xaxis, ax.yaxis):
        boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
        assert len(boxes) >= 5
        assert not any(a.padded(-0.5).overlaps(b.padded(-0.5)) for a, b in pairwise(boxes))
    if size is None:
        assert n_rows > 5 or set(cluster.row_names) <= set(names(ax.yaxis))
        assert n_rows == 5 or "120 of 5,000 rows" in ax.get_xlabel()


def test_profiles_of_a_wide_cluster_hold_its_extremes_and_join_only_neighbours():
    chart = profiles(Excerpt.of(samples.wide()[0]))
    times = np.array([int(name[1:]) for name in chart.x.names])
    assert len(times) < 500
    assert {137, 363} <= set(times)
    drawn = (pairwise(mark.x) for mark in chart.marks if isinstance(mark, Lines))
    assert {times[int(b)] - times[int(a)] for pairs in drawn for a, b in pairs if a < b} == {1}
    assert [text for text, _ in chart.legend] == [
        "7 of 270 rows",
        "1 of 30 inverted rows",
        "mean of 270 rows",
    ]


def test_inverted_rows_coincide_with_the_others_once_aligned():
    values = np.outer([1, 2, -3, 4, 5, -6, 7, 8], [1, 2, 7, 3]) + np.arange(8.0)[:, None]
    cluster = pf.Cluster(pf.Matrix(values), np.arange(8), np.arange(4), "shift-scale", 0)
    drawn = np.concatenate([each for each in lines(pf.plot.profiles(cluster, aligned=True)) if each.size])
    np.testing.assert_allclose(drawn[:, :, 1], [4.5 * (np.array([1, 2, 7, 3]) - 3.25)] * 9)


def test_a_row_with_a_tiny_factor_does_not_flatten_the_aligned_pattern():
    values = np.outer(np.ones(200), [-1, -1, 1, 1])
    values[1] = 0.001 * values[1] + [1, -1, 1, -1]
    cluster = pf.Cluster(pf.Matrix(values), np.arange(200), np.arange(4), "shift-scale", 0)
    assert np.abs(pf.plot.profiles(cluster, aligned=True).get_ylim()).max() < 2


def test_no_two_sample_groups_share_a_colour():
    annotations = {
        name: [f"{name}{j % n}" for j in range(60)] for name, n in (("a", 24), ("b", 10), ("c", 5))
    }
    matrix = pf.Matrix(np.random.default_rng(0).normal(size=(4, 60)), col_annotations=annotations)
    legend = pf.plot.activity(samples.clusters_of(matrix, [(range(4), range(60))])).get_legend()
    assert len({to_hex(patch.get_facecolor()) for patch in legend.legend_handles}) == 39


def test_activity_by_sample_group_and_trait():
    values = np.add.outer([0, 1, 5], np.arange(12.0) ** 2)
    cluster = samples.clusters_of(pf.Matrix(values), [(range(3), range(12))])[0]
    activity = values[0] - values[0].mean()
    ax = pf.plot.activity([cluster], groups=["a", "b"] * 6)
    order = [int(name) for name in names(ax.xaxis)]
    assert order == [*range(0, 12, 2), *range(1, 12, 2)]
    np.testing.assert_allclose(ax.images[0].get_array()[0], (activity - np.median(activity))[order])

    ax = pf.plot.activity_by(cluster, ["a", "b"] * 6)
    assert names(ax.xaxis) == ["a", "b"]
    np.testing.assert_allclose(dots(ax)[BLUE][:, 1], activity[::2])
    assert [bar[0, 0, 1] for bar in lines(ax)] == pytest.approx([activity[::2].mean(), activity[1::2].mean()])

    ages = pd.Series([np.nan, *range(31, 42)], map(str, range(12)), name="age")
    ax = pf.plot.activity_by(cluster, ages[::-1])
    assert ax.get_xlabel() == "age"
    np.testing.assert_allclose(dots(ax)[BLUE], np.c_[ages, activity][1:])
    with pytest.raises(pf.InputError, match="no groups or traits"):
        pf.plot.activity_by(cluster)


def test_overlap_and_overview_agree_with_the_members():
    found = samples.awkward()
    # Clusters 0 (9 x 7) and 2 (30 x 4) have 5 rows and 3 columns in common.
    expected = [[100, 0, 1500 / 63], [0, 100, 0], [1500 / 120, 0, 100]]
    np.testing.assert_allclose(pf.plot.overlap(found).images[0].get_array(), expected, rtol=1e-6)
    rows = pf.plot.overview(found, of="rows").images[0].get_array()
    assert [((line == 2).sum(), (line == 1).sum()) for line in rows] == [(9, 0), (6, 0), (25, 5)]
    ax = pf.plot.overview(found)
    for cluster, line in zip(found, ax.images[0].get_array(), strict=True):
        means = cluster.values.mean(axis=0)
        order = np.argsort([0, 3, 6, 1, 4, 7, 2, 5, 8])  # The columns are sorted by their group.
        assert line.count() == len(cluster.cols)
        np.testing.assert_allclose(line[order[cluster.cols]], means - means.mean())


def test_plane_and_points_hold_the_clusters_own_points():
    found = samples.river()
    own = found.labels == 0
    np.testing.assert_array_equal(dots(pf.plot.points(found))[BLUE], found.matrix.values[own])
    np.testing.assert_array_equal(
        dots(pf.plot.plane(found))[BLUE], np.c_[found.dimension, found.density][own]
    )


def test_fitted_lines_have_the_dimension_as_their_slope():
    def slope(line):
        rise = np.diff(np.log(line[0]), axis=0)[0]
        return rise[1] / rise[0]

    found = samples.river()
    assert slope(lines(pf.plot.correlation_integral(found))[0]) == pytest.approx(found.correlation.dimension)
    for summary in found.clusters[:2]:
        curves, fit = lines(pf.plot.growth_curves(found, cluster=summary.cluster))
        assert slope(fit) == pytest.approx(summary.dimension, abs=0.2)
        assert curves[:, -1, 0].min() < fit[0, -1, 0] < curves[:, -1, 0].max()


def test_growth_curves_without_clusters():
    curves = pf.growth_curves(samples.river().matrix, [3, 8], k_max=6)
    np.testing.assert_array_equal(lines(pf.plot.growth_curves(curves))[0][:, :, 0], curves.radii)


def test_reordering_makes_a_low_rank_block_smooth():
    block = samples.blocks()[0]
    drawn = pf.plot.submatrix(block).images[0].get_array()[: len(block.rows), : len(block.cols)]
    np.testing.assert_array_equal(np.sort(drawn, axis=None), np.sort(block.values, axis=None))
    assert np.abs(np.diff(drawn, axis=0)).mean() < 0.6 * np.abs(np.diff(block.values, axis=0)).mean()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda found: pf.plot.profiles(found), r"found\[0\]"),
        (lambda found: pf.plot.overview(found[:0]), "no clusters"),
        (lambda found: pf.plot.pair(found[0]), "two rows"),
        (lambda found: pf.plot.plane(found), "DimensionClusters"),
        (lambda found: pf.plot.heatmap(found[0], groups="tissue"), "no column annotation"),
        (lambda found: pf.plot.heatmap(found[0], groups=[1, 2]), "2 groups for 9 columns"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(pf.InputError, match=message):
        call(samples.awkward())


@given(st.floats(-1e30, 1e30).map(np.float32), st.floats(-1e30, 1e30).map(np.float32), st.booleans())
def test_any_axis_gets_a_few_distinct_ticks(a, b, log):
    axis = Axis.around([a, b], log=log)
    ticks = number_ticks(axis)
    assert 1 <= len(set(ticks.values())) == len(ticks) <= 7
    assert np.abs(axis.shares(list(ticks)) - 0.5).max() <= 0.501
