import base64
import html
import io
import re

import numpy as np
import pandas as pd
import pytest
import samples
from PIL import Image
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.plot.chart import Axis, Cells, Chart, Dots, Lines
from patternfold.plot.palette import ColourScale
from patternfold.report import save_figures
from patternfold.report.svg import lay_out
from patternfold.report.views import section_of
from patternfold.results.registry import KINDS
from patternfold.results.storage import Store

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def report(tmp_path):
    def text(result, **options):
        pf.write_report(result, tmp_path / "report.html", **options)
        page = (tmp_path / "report.html").read_text("utf-8")
        assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]*|<template>[^<]*', "", page))
        return html.unescape(page)

    return text


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_every_kind_reports_the_same_from_its_saved_folder(report, tmp_path):
    kinds = set()
    for make in samples.EVERY_KIND:
        make().save(folder := tmp_path / make.__name__)
        kinds.add(Store.open(folder).kind)
        assert "<svg" in (page := report(make()))
        assert report(pf.load(folder)) == page
    assert kinds == set(KINDS)


def test_it_says_what_was_read_and_chosen_but_names_no_folder(report, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/ids.txt").write_text("a\nb\nc\n")
    (tmp_path / "private/m.txt").write_text("1 2 4 -1\n3 4 6 0\n5 6 8 3\n")
    matrix = pf.read(tmp_path / "private/m.txt", missing=-1, row_names=tmp_path / "private/ids.txt")
    page = report(pf.mine(matrix, 0.25, 3, 3))
    assert "1 maximal pattern cluster of at least 3 × 3 at δ = 0.25, in 3 rows × 4 columns." in page
    for words in ("m.txt", "ids.txt", "missing: -1", matrix.source["sha256"][:16], "<b>Complete</b>"):
        assert words in page
    assert "private" not in page


def test_an_unfinished_search_says_so(report):
    with pytest.warns(pf.IncompleteWarning):
        found = pf.mine(noise(30, 6), 1, 3, 3, max_clusters=4)
    page = report(found)
    assert "<b>Incomplete</b>" in page
    assert found.stopped in page


def test_a_large_result_shows_its_top_clusters_under_their_own_numbers():
    found = pf.mine(noise(60, 8), 1.5, 4, 3)
    section = section_of(found, 10)
    assert len(found) > 1000
    assert f"best 10 distinct clusters of the {len(found):,}" in section.shown
    for card, best in zip(section.cards, found.top(10), strict=True):
        numbered = found[int(card.title.split()[1])]
        assert (numbered.row_names, numbered.col_names) == (best.row_names, best.col_names)
        assert card.members[0].text.split("\n") == ["id", *best.row_names]


def test_significance_and_enrichment_go_with_their_cluster():
    cards = section_of(samples.awkward(), 50).cards
    assert [card.line["p-value"].text for card in cards] == ["1e−20", "3e−07", "2e−100"]
    assert [card.line["Name"] for card in cards] == ["SYM6, SYM7, SYM8", "SYM0, SYM1, SYM2", "ribosome"]
    assert [len(card.tables[0].lines) for card in cards] == [0, 0, 1]


def test_a_huge_sparse_table_is_not_made_dense(report):
    rows, cols = np.repeat(np.arange(4) * 70_000, 3), np.tile([5, 9, 299_999], 4)
    matrix = pf.Matrix(csr_array((np.arange(12.0), (rows, cols)), (300_000, 300_000)), absent="missing")
    assert "299999" in report(samples.clusters_of(matrix, [(rows[::3], cols[:3]), (rows[:6:3], cols[:2])]))


def holed(values):
    return np.where(np.random.default_rng(1).random(values.shape) < 0.1, np.nan, values)


UNUSUAL = {
    "no cluster": (lambda: pf.mine(noise(9, 4), 0, 5, 3), "No maximal pattern cluster"),
    "constant": (lambda: pf.mine(np.zeros((9, 4)), 0, 2, 2), "9 rows on 4 columns"),
    "two by two": (lambda: pf.mine([[1, 2], [3, 4]], 0, 2, 2), "2 × 2"),
    "huge values": (lambda: pf.mine(1e150 * noise(9, 4), 1e151, 2, 2), "9 rows on 4 columns"),
    "tiny values": (lambda: pf.mine(1e-150 * noise(9, 4), 1e-149, 2, 2), "9 rows on 4 columns"),
    "scaling": (lambda: pf.mine([[1, 2, 0], [-2, -4, 0], [3, 6, None]], 0, 3, 2, pattern="scale"), "Factors"),
    "sparse zeros": (lambda: pf.mine(csr_array(np.eye(8)), 0, 4, 3, absent="zero"), "Cluster"),
    "no neighbour": (lambda: pf.similar(noise(5, 6), 0, delta=0), "No neighbour"),
    "scaled neighbour": (
        lambda: pf.similar([[1, 2, 0], [2, 4, 1]], 0, delta=0, pattern="scale"),
        "About 2 times",
    ),
    "no block": (lambda: pf.low_rank_submatrices(noise(40, 30)), "No low-rank block"),
    "holed block": (lambda: pf.low_rank_submatrices(holed(samples.blocks().matrix.values)), "missing"),
    "one column": (lambda: pf.dimension_clusters(noise(100, 1)), "Points by cluster"),
    "few points": (lambda: pf.dimension_clusters(noise(12, 3)), "12 points"),
    "holed points": (lambda: pf.dimension_clusters(holed(noise(100, 300))), "principal component"),
    "tied points": (lambda: pf.dimension_clusters(np.r_[np.eye(40), 9 + noise(40, 40)]), "80 points"),
    "many clusters": (lambda: pf.dimension_clusters(noise(300, 2), 12), "Cluster 9"),
    "distances": (
        lambda: pf.dimension_clusters(np.abs(noise(80, 1) - noise(80, 1).T), metric="precomputed"),
        "Dimension and density",
    ),
    "unknown user": (lambda: pf.recommend(samples.ratings().matrix, "nobody", n=2), "is the baseline"),
    "nothing left to rate": (lambda: pf.recommend([[1, 2], [2, 3]], 0), "No item"),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_results(report, name):
    make, words = UNUSUAL[name]
    assert words in report(make())


def test_svg_places_marks_where_the_axes_say():
    marks = [
        Cells(np.array([[0, 1], [np.nan, 7]])),
        Lines([0, 1, 2, 3, 4], [1, 10, np.nan, 100, 10], "#000000"),
        Dots([2, 3], [10, -1], "#000000"),
    ]
    scale = ColourScale(("#000000", "#ff0000"), 0, 1, "", blank="#00ff00")
    _, line, dot = lay_out(Chart("", Axis(0, 4), Axis(1, 100, log=True), marks, scale=scale)).shapes
    assert line.elements == [{"d": "m0 600l250-300m250-300m250 0l250 300"}]
    assert dot.elements == [{"d": "M500 300h.01"}]
    (image,) = (
        lay_out(Chart("", Axis.across("abcd"), Axis.down("ab"), marks[:1], scale=scale)).shapes[0].elements
    )
    assert [image[key] for key in ("x", "y", "width", "height")] == [0, 0, 500, 600]
    pixels = Image.open(io.BytesIO(base64.b64decode(image["href"].split(",")[1]))).convert("RGB")
    assert np.array(pixels).tolist() == [[[0, 0, 0], [255, 0, 0]], [[0, 255, 0], [255, 0, 0]]]


@pytest.mark.parametrize("make", samples.EVERY_KIND)
def test_notebook_display(make):
    result = make()
    for shown in [result, *([result[0]] if hasattr(result, "__getitem__") else [])]:
        fragment = shown._repr_html_()
        assert "<svg" in fragment
        assert "<script" not in fragment
        assert " id=" not in fragment


def test_saved_figures_have_names_of_their_own(tmp_path):
    saved = save_figures(samples.awkward(), tmp_path, "svg", n_clusters=1)
    assert [path.stem for path in saved] == [
        "activity-by-cluster-and-sample",
        *(f"cluster-0-{x}" for x in ("activity-by-b-kind-b", "values", "offsets-removed", "in-context")),
    ]
    assert all("Cluster 0: " in path.read_text() for path in saved[1:])
    assert sorted(saved) == sorted(tmp_path.iterdir())


def test_a_weak_gene_set_names_no_cluster():
    found = samples.awkward()[:]
    found.annotations["gene_sets"]["p_adjusted"] = [0.01]
    assert section_of(found, 9).charts[0].y.names[2] == "2 · SYM10, SYM11, SYM12"


def test_the_methods_follow_what_was_done():
    counts = pf.datasets.make_noise((300, 12), "counts", random_state=0)
    batch = pd.Series(list("ab") * 6, name="batch")
    found = pf.discover(counts, 2, alpha=1, adjust_for=batch, top_rows=200, random_state=5, n_jobs=1)
    methods = section_of(found, 9).methods
    for words in (
        "300 rows and 12 columns",
        f"log2(1 + x / {found.preparation.pseudocount:.3g})",
        "effects of batch",
        "200 most variable rows",
        "seed 5",
        "p ≤ 1,",
    ):
        assert words in methods
    exact = section_of(pf.mine(noise(9, 4), 0.5, 3, 2), 9).methods
    assert "δ = 0.5, in at least 3 rows and 2 columns, by an exhaustive search" in exact
    assert not re.search("log2|seed|batch|tested", exact)


def test_the_map_of_the_samples_has_the_principal_components_of_the_most_variable_rows():
    values = samples.wide().matrix.values
    values = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    _, sizes, axes = np.linalg.svd(
        values[np.argsort(-np.square(values).sum(axis=1))[:200]], full_matrices=False
    )
    (chart,) = section_of(samples.wide(), 9).lead
    np.testing.assert_allclose(np.abs(chart.numbers.x), np.abs(sizes[0] * axes[0]), atol=1e-6)


def test_all_that_discover_lists_by_default_are_shown(report):
    found = samples.clusters_of(pf.Matrix(noise(101, 2)), [([i, i + 1], [0, 1]) for i in range(100)])
    assert report(found).count('class="pf-card"') == 100


def test_a_dimension_above_the_number_of_columns_is_explained():
    found = samples.river()
    said = ["more than 2 columns can hold" in card.sentence for card in section_of(found, 9).cards]
    assert said == [each.dimension > 2.05 for each in found.clusters]
    assert any(said)


@pytest.mark.parametrize("rank_by", ["signal", "columns", "similarity"])
def test_similarity_is_shown_only_where_it_orders_the_neighbours(report, rank_by):
    page = report(pf.similar(samples.awkward().matrix, "g7", n=3, rank_by=rank_by, n_jobs=1))
    assert ("Similarity" in page) == (rank_by != "columns")
    assert "From 0 to 1" not in page


def test_what_is_no_result_is_refused(report):
    with pytest.raises(pf.InputError, match="got Cluster"):
        report(samples.awkward()[0])


def test_a_fitted_estimator_reports_as_its_result(report):
    model = pf.PCluster(method="mine", delta=1, min_rows=3, min_cols=3).fit(noise(12, 4))
    assert report(model) == report(model.clusters_)
