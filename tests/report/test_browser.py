"""The report in a browser. One page, with a part for each kind of result, serves all of a browser's tests."""

import base64
import io
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import browsers
import numpy as np
import pandas as pd
import pytest
import samples
import tables
from PIL import Image
from scipy.spatial import KDTree

import patternfold as pf
from patternfold.plot.charts.cluster import heatmap
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.charts.points import points
from patternfold.results.tsv import escape

AWKWARD, WIDE, CLOUD, CELLS, RATINGS, NEIGHBOURS, COMPARISON = (f"#part-{n}" for n in range(1, 8))
SHOWN = "(css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility())"


@cache
def cloud():
    """30,000 points: the river, 15 times over. The first 1,519 are labelled "wire"."""
    river = samples.river()
    per_row = ("labels", "dimension", "density", "probabilities")
    tiled = {name: np.concatenate([getattr(river, name)] * 15) for name in per_row}
    kinds = {"kind": ["wire"] * 1519 + ["soil"] * (30_000 - 1519)}
    matrix = pf.Matrix(np.tile(river.matrix.values, (15, 1)), row_annotations=kinds)
    return replace(river, matrix=matrix, **tiled)


@cache
def results():
    """One for each part of the page."""
    neighbours = pf.similar(samples.awkward().matrix, "g7", n=30, n_jobs=1)
    named = [samples.awkward(), samples.wide(), cloud(), samples.cells(), samples.ratings(), neighbours]
    return [*named, samples.comparison(), samples.blocks(), samples.recommendations()]


class Page:
    def __init__(self, browser, url):
        self.browser, self.run = browser, browser.run
        browser.open(url)
        self.wait("document.body.matches('.pf-ready')")

    def wait(self, condition):
        self.run(
            f"""async () => {{
                for (let tries = 0; !({condition}); tries++) {{
                    if (tries > 1000) throw Error("gave up waiting");
                    await new Promise((go) => setTimeout(go, 20));
                }}
            }}"""
        )

    def texts(self, css):
        return self.each(css, "each.textContent")

    def each(self, css, expression):
        return self.run(f"(css) => ({SHOWN})(css).map((each) => {expression})", css)

    def point(self, css, left=0.5, top=0.5, click=False):
        box = self.run(
            """async (css) => {
                const target = document.querySelector(css);
                target.scrollIntoView({ block: "center", inline: "nearest" });
                await new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)));
                return target.getBoundingClientRect().toJSON();
            }""",
            css,
        )
        self.browser.point(box["x"] + left * box["width"], box["y"] + top * box["height"], click)

    def click(self, css):
        self.point(css, click=True)

    def search(self, part, query):
        """Returns the lines of the answer."""
        self.run(
            "(css, value) => Object.assign(document.querySelector(css), { value })"
            ".dispatchEvent(new Event('input'))",
            f"{part} [role=searchbox]",
            query,
        )
        return self.texts(f"{part} [role=status] li")

    def listed(self):
        """The clusters' numbers in the first table, which must be those of the cards too."""
        table, cards = (self.texts(f"{AWKWARD} {part}") for part in (".pf-index a", "summary b"))
        assert table == cards
        return [int(name.split()[1]) for name in table]

    def download(self, figure, nth):
        """The name and bytes of what a figure's nth button saves."""
        self.run(
            """() => {
                window.saved = null;
                URL.createObjectURL = (blob) => ((window.blob = blob), "data:,");
                HTMLAnchorElement.prototype.click = function () {
                    const reader = new FileReader();
                    reader.onload = () => (window.saved = [this.download, reader.result.split(",")[1]]);
                    reader.readAsDataURL(window.blob);
                };
            }"""
        )
        self.click(f"{figure} button:nth-child({nth})")
        self.wait("window.saved")
        name, contents = self.run("() => window.saved")
        return name, base64.b64decode(contents)

    def table(self, figure):
        return pd.read_csv(io.BytesIO(self.download(figure, 3)[1]), sep="\t", index_col=0, quoting=3)

    def copy(self, css):
        """What the clipboard took. Firefox lets no page read it back."""
        self.run(
            """() => {
                window.copied = null;
                navigator.clipboard.writeText = async function (text) {
                    await Clipboard.prototype.writeText.call(this, text);
                    window.copied = text;
                };
            }"""
        )
        self.click(css)
        self.wait("window.copied")
        return self.run("() => window.copied").split("\n")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    pf.write_report(results(), path)
    return path.as_uri()


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def loaded(request, url, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as browser:
        browser.resize(1280)
        yield Page(browser, url)


@pytest.fixture
def page(loaded):
    yield loaded
    loaded.browser.resize(1280)
    loaded.run(
        """() => document.querySelectorAll("[role=searchbox]").forEach((box) => {
            if (box.value) Object.assign(box, { value: "" }).dispatchEvent(new Event("input"));
        })"""
    )
    loaded.run("() => document.querySelectorAll('details').forEach((c) => (c.open = /-0$/.test(c.id)))")
    assert not loaded.browser.trouble


def wide_figure(nth):
    """By dish, by age, the values, the aligned values, or the heatmap."""
    return f"#part-2-cluster-0 figure:nth-child({nth})"


def test_sorting_is_by_value_and_reverses(page):
    assert page.listed() == [0, 1, 2]
    headings = page.texts(f"{AWKWARD} .pf-index thead th")
    for heading, expected in [
        ("Rows", [1, 0, 2]),
        ("Rows", [2, 0, 1]),
        ("p-value", [2, 0, 1]),
        ("Cluster", [0, 1, 2]),
    ]:
        page.click(f"{AWKWARD} .pf-index th:nth-child({headings.index(heading) + 1}) button")
        assert page.listed() == expected


def test_a_search_leaves_the_clusters_that_hold_a_name(page):
    for query, expected in [
        ("g7", [0]),
        ("G12", [0, 2]),
        ("sym3", [1]),  # A whole name wins over SYM30 to SYM39.
        ("ym39", [2]),
        ("c8", [2]),
        ("g7, g39 nonesuch", [0, 2]),
        ("ribosome", [2]),
        ("</script>", [0, 1, 2]),
        ("'=1+1", [0]),
        ("nonesuch", []),
        ("", [0, 1, 2]),
    ]:
        page.search(AWKWARD, query)
        assert page.listed() == expected, query
    page.search(AWKWARD, "g7")
    assert page.texts("#cluster-0 pre mark") == ["g7    SYM7"]


def test_a_name_is_not_taken_for_a_longer_one(page):
    assert page.search(WIDE, "ATG1") == ["ATG1 (5399): measured, but in no cluster here"]
    assert not page.texts(f"{WIDE} .pf-index a")
    assert page.search(WIDE, "ATG") == [
        "ATG: unknown as a name here, but part of 2 other names:",
        "ATG19 (5124): in Cluster 0",
        "ATG1 (5399): measured, but in no cluster here",
    ]
    assert page.search(WIDE, "hsp2") == ["HSP1 /// HSP2 (5007): in Cluster 0"]


def test_lists_are_answered_name_by_name_however_they_were_pasted(page):
    for pasted in [
        "ATG19, ATG1; XYZ9",
        "ATG19\r\nATG1\r\nXYZ9\r\n",
        "ATG19\tATG1\tXYZ9",
        'c("ATG19", "ATG1",\n  "XYZ9")',
        '[1] "ATG19" "ATG1" \n[3] "XYZ9"',
        "[1] ATG19 ATG1  XYZ9\nLevels: ATG1 ATG19 XYZ9",
        "['ATG19', 'ATG1', 'XYZ9']",
        "[ATG19, ATG1, XYZ9]",
        "{'ATG19', 'ATG1', 'XYZ9'}",
        "[np.str_('ATG19'), np.str_('ATG1'), np.str_('XYZ9')]",
        repr(np.array(["ATG19", "ATG1", "XYZ9"])),
        repr(pd.Index(["ATG19", "ATG1", "XYZ9"], name="gene")),
        repr(pd.Series(["ATG19", "ATG1", "XYZ9"], name="gene")),
    ]:
        assert page.search(WIDE, pasted) == [
            "ATG19 (5124): in Cluster 0",
            "ATG1 (5399): measured, but in no cluster here",
            "XYZ9: unknown as a name here",
        ], pasted


def test_a_set_is_found_beyond_those_listed(page):
    assert "GO:11" not in page.texts(f"{WIDE} td")
    for query in ("GO:11", "process number 11"):
        assert page.search(WIDE, query) == ["GO:11 process number 11: in Cluster 0 (q 0.0001)"]


def test_every_point_of_a_large_cloud_is_found_drawn_and_copied(page):
    members = np.flatnonzero(cloud().labels == 0)
    assert len(members) > 5000  # More than are drawn
    assert page.search(CLOUD, str(members[-1])) == [f"row {members[-1]}: in Cluster 0"]
    assert page.texts("#part-3-cluster-0 figure:first-child b.pf-find") == [str(members[-1])]
    assert page.copy("#part-3-cluster-0 .pf-members button") == list(map(str, members))
    assert page.texts("#part-3-cluster-0 .pf-members button") == [f"Copied {len(members):,} ids"]


def test_copying_gives_ids_that_a_spreadsheet_keeps_as_text(page):
    assert page.copy("#cluster-0 .pf-members button") == ["'=1+1", *(f"g{i}" for i in range(7, 15))]


def test_the_address_follows_the_cluster_that_is_opened(page):
    page.click(f"{AWKWARD} .pf-index tbody tr:nth-child(2) td")
    assert page.run("() => location.hash") == "#cluster-1"
    assert page.texts("#cluster-1 figure")
    page.click("#cluster-2 summary")
    assert page.run("() => location.hash") == "#cluster-2"
    page.click("#cluster-2 summary")
    assert page.run("() => location.hash") == ""


def test_a_link_shows_a_cluster_that_a_search_had_left_out(page):
    page.search(AWKWARD, "g7")
    page.run("() => { location.hash = '#cluster-2'; }")
    page.wait("document.querySelector('#cluster-2').open")
    assert page.listed() == [0, 1, 2]
    assert page.texts("#cluster-2 figure")


def test_names_stay_text(page):
    page.click("#cluster-1 summary")
    lines = page.texts("#cluster-1 pre")[0].split("\n")
    assert [line.split("  ")[0] for line in lines[1:]] == samples.AWKWARD
    for place in (".pf-legend span", ".pf-x span"):
        assert {"<script>", "</script>", "$x_1$"} <= set(page.texts(f"#cluster-1 {place}"))
    page.search(AWKWARD, "\n".join(samples.AWKWARD))
    figure = "#cluster-1 figure:last-child"
    texts = ElementTree.fromstring(page.download(figure, 1)[1]).iterfind(".//{*}text")
    assert {"<script>", "_a&amp;b"} <= {text.text for text in texts}
    assert set(map(escape, samples.AWKWARD)) <= set(page.table(figure).columns)
    count = "(css) => document.querySelectorAll(css).length"
    assert (page.run(count, "script"), page.run(count, "img, u, h1 i, .pf-legend b")) == (1, 0)
    assert page.run("() => document.title").startswith("Pattern clusters in <i>genes.tsv")


def test_a_member_that_was_left_out_of_the_plots_is_drawn_and_named_once_found(page):
    cluster = samples.wide()[0]
    row = next(int(row) for row in cluster.hubs[16:] if row < 270)  # Just after the hubs that are drawn.
    name = f"GEN{row} ({5000 + row})"
    labels = f"{wide_figure(5)} .pf-y span"
    before = page.texts(labels)
    page.search(WIDE, f"gen{row}")
    for nth in (3, 4):
        assert page.texts(f"{wide_figure(nth)} .pf-area b") == [name]
    # In the heatmap it takes another row's place, and so that row's name must go.
    assert [new for old, new in zip(before, page.texts(labels), strict=True) if new != old] == [name]

    # Its line passes through its own highest value, and so do its cells.
    cols = heatmap(Excerpt.of(cluster)).x.names
    left = (cols.index("t137") + 0.5) / len(cols)
    for nth, part, top in ((3, "path", 0), (5, "rect:last-child", 0.5)):
        mark = page.run(
            "(css) => { const box = document.querySelector(css).getBBox(); return [box.y, box.height]; }",
            f"{wide_figure(nth)} g.pf-find {part}",
        )
        page.point(f"{wide_figure(nth)} .pf-area", left, (mark[0] + top * mark[1]) / 600)
        assert page.texts(".pf-tip")[0].split("\n")[0] == name
    value = cluster.matrix.values[row]
    expected = (value[137] - value.mean()) / cluster.factors[row]
    assert page.texts(".pf-tip") == [f"{name}\nt137: {expected:.3g}"]
    page.search(WIDE, "")
    assert page.texts(labels) == before


def test_pointing_names_a_cell_of_the_activity(page):
    page.point(f"{WIDE} .pf-wide .pf-area", 137.5 / 500, 0.6)
    activity = samples.wide()[0].activity
    assert page.texts(".pf-tip")[0].split("\n")[1] == f"t137: {activity[137] - np.median(activity):.3g}"


def test_every_table_that_downloads_is_whole_and_agrees_with_the_saved_result(page, tmp_path):
    if not isinstance(page.browser, browsers.Chromium):
        pytest.skip("one browser is enough for the numbers")
    lacking = []
    for part, result in enumerate(results(), 1):
        result.save(tmp_path / str(part))
        saved = pf.load(tmp_path / str(part))
        for key, title, text, caption in page.run(
            """async (css) => {
                let take;
                URL.createObjectURL = (blob) => (take(blob.text()), "data:,");
                HTMLAnchorElement.prototype.click = () => {};
                const all = [];
                for (const figure of document.querySelectorAll(css)) {
                    const button = figure.querySelector("button:nth-child(3)");
                    const text = button && (await new Promise((go) => ((take = go), button.click())));
                    const [title, caption] = ["h4", "figcaption"].map((tag) => figure.querySelector(tag));
                    const key = figure.closest("details")?.id;
                    all.push([key, title.firstChild.data, text, caption.textContent]);
                }
                return all;
            }""",
            f"#part-{part} figure",
        ):
            if text is None:
                assert "Too large for a table" in caption
                lacking.append((key, title))
            else:
                tables.check(saved, int(key.split("-")[-1]) if key else None, title, text)
    assert lacking == [("part-4-cluster-0", "In context")]  # 900 genes in 300 cells


def test_the_page_opens_with_the_findings_then_a_map_and_the_clusters_by_name(page):
    headline, largest, following, *others = page.texts(f"{CELLS} :is(.pf-headline, .pf-finding)")
    assert "3 broad and 1 specific" in headline
    assert f"is Cluster 1 ({samples.LONG_SET}), with 5.0% of the variance, up in cell_type B." in largest
    assert re.findall(r"Cluster (\d).*?(\S+%)", following) == [("2", "3.0%"), ("0", "2.0%")]
    assert others == [
        "A third or more of the activity is explained by cell_type in 4 clusters.",
        *samples.cells().notes,
        "Flagged as possibly technical: Cluster 0 (follows depth), Cluster 1 (follows depth), "
        "Cluster 2 (follows depth) +1 more.",
    ]
    assert page.each(f"{CELLS} :is(h3, h4)", "each.firstChild.data")[:2] == [
        "Map of the cells, by cell_type",
        "Clusters ",
    ]
    assert page.texts(f"{CELLS} .pf-index tr:nth-child(2) td")[:2] == [samples.LONG_SET, "broad"]
    (methods,) = page.texts(f"{CELLS} .pf-methods")
    assert "total of 1,500. Values were transformed to log2(1 + x)." in methods


def test_a_figure_of_some_rows_says_how_many_of_those_on_the_page(page):
    assert "800 of 1,100 rows that are in these clusters" in page.texts(f"{CELLS} .pf-x-title")


def test_programs_in_the_same_cells_overlap_wholly(page):
    figure = f"{CELLS} > .pf-grid figure:nth-child(3)"
    assert page.texts(f"{figure} .pf-legend")[0].strip().startswith("% of its cells in the other")
    page.point(f"{figure} .pf-area", 1.5 / 4, 0.5 / 4)
    assert page.texts(".pf-tip") == ["cluster 0\n% in cluster 1: 100"]


def test_a_faint_program_of_a_rare_type_shows_and_is_not_said_to_be_detected(page):
    (source,) = page.run(
        "(css) => [document.querySelector(css).getAttribute('href')]", f"{CELLS} .pf-wide image"
    )
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).convert("RGB"), int)
    assert (np.ptp(pixels[3], axis=1) > 100).sum() == 10
    sentences = page.texts(f"{CELLS} .pf-card summary span")
    assert "to be on in 10 of 1,000 cells (only 4 of which have any of them detected)" in sentences[3]
    assert sentences[0].startswith("These 900 genes are on in 300 of 1,000 cells, and")


def test_a_cell_type_selects_the_programs_that_are_up_in_it_and_lists_no_barcodes(page):
    tested, counted = page.search(CELLS, "B")
    assert re.fullmatch(
        r"cell_type B: in Cluster [01] \(up.*, Cluster [01] \(up.*\. Down in Cluster 2", tested
    )
    assert counted == "B: 300 columns"
    assert page.texts(f"{CELLS} .pf-index a") == ["Cluster 0", "Cluster 1"]
    assert page.search(CELLS, "T") == ["T: 690 columns, in Cluster 2 (690)"]  # No test lists it.


def test_a_label_marks_all_of_its_points_and_has_a_table_by_cluster(page):
    counts = pd.crosstab(np.array(cloud().matrix.row_annotations["kind"]), cloud().labels)
    (answer,) = page.search(CLOUD, "wire")
    assert answer.startswith("wire: 1,519 rows, in ")
    assert f"Cluster 0 ({counts.loc['wire', 0]:,})" in answer
    assert page.texts(f"{CLOUD} figcaption b")[0] == " Marked: all 1,519 rows found."
    path = page.each(f"{CLOUD} figure g.pf-find path", "each.getAttribute('d')")[0]
    chart, (across, up) = points(cloud()), cloud().matrix.values[:1519].T
    places = np.c_[1000 * chart.x.shares(across), 600 * (1 - chart.y.shares(up))]
    marks = KDTree(np.array(re.findall(r"M(\S+) (\S+?)h", path), float))
    assert marks.query(places)[0].max() < 5  # Of the picture's 1,000 by 600 units.
    assert page.texts(f"{CLOUD} .pf-table td") == [
        text for kind in ("wire", "soil") for text in (kind, *(f"{count:,}" for count in counts.loc[kind]))
    ]


def test_a_long_list_is_answered_to_its_end_and_a_figure_says_what_it_leaves_out(page):
    answers = page.search(WIDE, " ".join([*map(str, range(5000, 5400)), "XYZ9"]))
    assert (len(answers), answers[-1]) == (401, "XYZ9: unknown as a name here")
    assert page.texts(f"{WIDE} [role=status] p")[0].endswith("1 unknown: XYZ9")
    assert page.texts(f"{wide_figure(3)} figcaption b") == [" Marked: 200 of the 300 rows found."]
    assert page.texts(f"{wide_figure(5)} figcaption b") == [" Marked: 25 of the 300 rows found."]


def test_finds_have_colours_of_their_own_unless_the_legend_gives_them_one(page):
    strokes, swatches = "getComputedStyle(each).stroke", "each.style.backgroundColor"
    answers = page.search(WIDE, "GEN1 GEN2 GEN280")
    assert answers[1:] == ["GEN2 (5002): in Cluster 0", "GEN280 (5280): in Cluster 0 (inverted)"]
    assert "GEN280 (5280), inverted" in page.texts(f"{wide_figure(4)} .pf-area b")
    own = set(page.each(f"{wide_figure(4)} g.pf-find path:nth-child(even)", strokes))
    assert len(own - set(page.each(f"{wide_figure(4)} .pf-legend i", swatches))) == 3

    page.search(AWKWARD, "SYM1")
    page.click("#cluster-1 summary")
    figure = "#cluster-1 figure:nth-child(2)"
    legend = dict(
        zip(page.texts(f"{figure} .pf-legend span"), page.each(f"{figure} i", swatches), strict=True)
    )
    assert page.each(f"{figure} g.pf-find path:last-child", strokes) == [legend["SYM1"]]


def test_members_come_hubs_first_under_headings_and_the_heatmap_names_the_top_ones(page):
    cluster = samples.wide()[0]
    hubs = np.argsort(-np.abs(cluster.correlations))
    headings, *lines = (
        re.split(" {2,}", line) for line in page.texts("#part-2-cluster-0 pre")[0].split("\n")
    )
    assert headings == ["id", "r", "IDENTIFIER", "gc"]
    assert [int(line[0]) - 5000 for line in lines] == hubs.tolist()
    assert [line[1] for line in lines] == [f"{r:.2f}" for r in cluster.correlations[hubs]]
    assert max(len(line[3]) for line in lines) == len("0.3333")
    symbols = cluster.matrix.row_annotations["IDENTIFIER"]
    names = [symbols[row] + ", inverted" * (row >= 270) for row in hubs[:15].tolist()]
    assert page.texts(f"{wide_figure(5)} .pf-y span")[:15] == names


def test_a_sets_name_is_whole_on_the_page_and_in_a_saved_image(page):
    figure, name = f"{CELLS} .pf-wide", f"1 · {samples.LONG_SET}"
    assert name in page.texts(f"{figure} .pf-y span")
    texts = ElementTree.fromstring(page.download(figure, 1)[1]).iterfind(".//{*}text")
    assert {text.text: float(text.get("x")) for text in texts}[name] > 0


def test_a_search_hides_no_term(page):
    page.search(CELLS, "nonesuch")
    assert {"Scope", "Explains", "q", "Fold", "Row factor"} <= set(page.texts(f"{CELLS} .pf-terms dt"))


def test_a_cluster_is_found_by_its_number_and_a_film_by_its_spoken_title(page):
    assert page.search(AWKWARD, "cluster 2") == ["Cluster 2"]
    assert page.listed() == [2]
    assert page.search(RATINGS, "The Sixth Sense") == [
        "The Sixth Sense, column Sixth Sense, The (1999): in Cluster 0"
    ]


def test_a_neighbour_is_not_said_to_move_with_or_against_at_a_weak_correlation(page):
    weak = (results()[5].to_frame()["correlation"].abs() < 0.3).tolist()
    assert 0 < sum(weak) < len(weak)
    assert [
        not text.startswith("Moves") for text in page.texts(f"{NEIGHBOURS} .pf-card summary span")
    ] == weak


def test_a_comparison_opens_with_programs_by_run_and_keeps_its_genes_order(page):
    assert page.each(f"{COMPARISON} h4", "each.firstChild.data")[0] == "Programs by run"
    assert page.copy("#part-7-program-0 .pf-members button") == list(
        map(escape, samples.comparison().genes[0])
    )


def test_a_figure_downloads_with_its_title(page):
    name, svg = page.download(wide_figure(5), 1)
    root = ElementTree.fromstring(svg)
    assert name == "cluster-0-in-context.svg"
    assert {"Cluster 0: In context", "t0", "d9"} <= {text.text for text in root.iterfind(".//{*}text")}
    name, png = page.download(wide_figure(5), 2)
    image = np.array(Image.open(io.BytesIO(png)).convert("RGB"), int)
    assert (name, image.shape[1]) == ("cluster-0-in-context.png", 3 * int(root.get("width")))
    assert (np.ptp(image, axis=2) > 40).mean() > 0.1  # The cells are there.


@pytest.mark.parametrize("width", [360, 1280])
def test_every_kind_fits_the_screen_and_no_labels_collide(page, width):
    page.browser.resize(width)
    page.run("() => document.querySelectorAll('details').forEach((card) => (card.open = true))")
    overflows = (
        "(css) => [...document.querySelectorAll(css)].filter((e) => e.scrollWidth > e.clientWidth).length"
    )
    assert page.run("() => innerWidth < 700") == (width < 700)
    assert page.run(overflows, "html, .pf-scroll") == 0
    heights = page.each(":is(.pf-downloads, .pf-members) button", "each.offsetHeight")
    assert (min(heights) >= 44) == (width < 700)
    assert {"Cluster 0", "300", "1e−09", "process number 0"} <= set(page.texts(f"{WIDE} .pf-index tr > *"))
    ids = page.run("() => [...document.querySelectorAll('[id]')].map((each) => each.id)")
    assert len(ids) == len(set(ids))
    for axis, start, stop in ((".pf-x", "left", "right"), (".pf-y", "top", "bottom")):
        for boxes in page.run(
            "(css) => [...document.querySelectorAll(css)]"
            ".map((axis) => [...axis.children].map((label) => label.getBoundingClientRect().toJSON()))",
            axis,
        ):
            spans = np.array(sorted((box[start], box[stop]) for box in boxes if box["width"])).reshape(-1, 2)
            assert (spans[1:, 0] >= spans[:-1, 1] - 1).all()


def test_the_page_reads_without_javascript(loaded, url):
    if not isinstance(loaded.browser, browsers.Chromium):
        pytest.skip("only Chromium is driven with scripts off")
    page = browsers.Chromium(loaded.browser.browser, java_script_enabled=False).page
    page.goto(url)
    assert not page.get_by_role("searchbox").first.is_visible()
    page.locator("#cluster-2 summary").click()
    assert page.locator("#cluster-2 svg").first.is_visible()
    page.close()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_a_printed_copy_has_every_plot_and_the_headings_on_each_page(loaded, url, tmp_path):
    matrix = pf.Matrix(np.random.default_rng(0).normal(size=(90, 3)))
    found = samples.clusters_of(matrix, [([i, i + 45], [0, 1]) for i in range(45)])
    pf.write_report(found, tmp_path / "long.html")
    page = Page(loaded.browser, (tmp_path / "long.html").as_uri())
    page.search(AWKWARD, "7")
    done = subprocess.run(["pdftotext", "-layout", "-", "-"], input=page.browser.pdf(), capture_output=True)
    Page(loaded.browser, url)
    sheets = done.stdout.decode().split("\f")
    with_lines = [sheet for sheet in sheets if re.search(r"Cluster \d+ +\d+, \d+ +2 +2 ", sheet)]
    assert len(with_lines) >= 2
    assert all(re.search(r"Cluster +Name +Rows +Columns", sheet) for sheet in with_lines)
    assert len(re.findall(r"Cluster \d+: +In context", "".join(sheets))) == 45
    assert "row 7: in Cluster 7" in "".join(sheets)
