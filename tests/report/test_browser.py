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
from PIL import Image

import patternfold as pf
from patternfold.results.tsv import escape

AWKWARD, WIDE, CLOUD = "#part-1", "#part-2", "#part-3"
SHOWN = "(css) => [...document.querySelectorAll(css)].filter((each) => each.checkVisibility())"


@cache
def cloud():
    """100,000 points: the river, 50 times over."""
    river = samples.river()
    per_row = ("labels", "dimension", "density", "probabilities")
    tiled = {name: np.concatenate([getattr(river, name)] * 50) for name in per_row}
    return replace(river, matrix=pf.Matrix(np.tile(river.matrix.values, (50, 1))), **tiled)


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
        return self.run(f"(css) => ({SHOWN})(css).map((each) => each.textContent)", css)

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
    others = [samples.blocks(), samples.ratings(), samples.neighbours(), samples.recommendations()]
    pf.write_report([samples.awkward(), samples.wide(), cloud(), *others], path)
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
    for part in (AWKWARD, WIDE, CLOUD):
        loaded.search(part, "")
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
    assert page.texts("#cluster-0 pre mark") == ["g7\tSYM7"]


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
    assert len(members) > 20_000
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
    assert [line.split("\t")[0] for line in lines] == samples.AWKWARD
    for place in (".pf-legend span", ".pf-x span"):
        assert {"<script>", "</script>", "$x_1$"} <= set(page.texts(f"#cluster-1 {place}"))
    page.search(AWKWARD, "\n".join(samples.AWKWARD))
    heatmap = "#cluster-1 figure:last-child"
    texts = ElementTree.fromstring(page.download(heatmap, 1)[1]).iterfind(".//{*}text")
    assert {"<script>", "_a&amp;b"} <= {text.text for text in texts}
    assert set(map(escape, samples.AWKWARD)) <= set(page.table(heatmap).columns)
    count = "(css) => document.querySelectorAll(css).length"
    assert (page.run(count, "script"), page.run(count, "img, u, h1 i, .pf-legend b")) == (1, 0)
    assert page.run("() => document.title").startswith("Pattern clusters in <i>genes.tsv")


def test_a_member_that_was_left_out_of_the_plots_is_drawn_and_named_once_found(page):
    cluster = samples.wide()[0]
    row = int(np.argsort(-cluster.correlations, kind="stable")[1])  # The first is drawn, and not the second.
    name = f"GEN{row} ({5000 + row})"
    page.search(WIDE, f"gen{row}")
    for nth in (3, 4, 5):
        assert page.texts(f"{wide_figure(nth)} b.pf-find") == [name]

    # Its line passes through its own highest value, and so do its cells.
    cols = page.table(wide_figure(3)).columns[1:].tolist()
    left = (cols.index("t137") + 0.5) / len(cols)
    for nth, part, top in ((3, "path", 0), (5, "rect:last-child", 0.5)):
        mark = page.run(
            "(css) => { const box = document.querySelector(css).getBBox(); return [box.y, box.height]; }",
            f"{wide_figure(nth)} g.pf-find {part}",
        )
        page.point(f"{wide_figure(nth)} .pf-area", left, (mark[0] + top * mark[1]) / 600)
        assert page.texts(".pf-tip")[0].split("\n")[0] == name
    value = cluster.matrix.values[row]
    expected = (value[137] - value[[int(col[1:]) for col in cols]].mean()) / cluster.factors[row]
    assert page.texts(".pf-tip") == [f"{name}\nt137: {expected:.3g}"]


def test_pointing_names_a_cell_of_the_activity(page):
    page.point(f"{WIDE} figure .pf-area", 137.5 / 500, 0.6)
    activity = samples.wide()[0].activity
    assert page.texts(".pf-tip")[0].split("\n")[1] == f"t137: {activity[137] - np.median(activity):.3g}"


def test_a_figures_table_holds_its_numbers(page):
    cluster = samples.wide()[0]
    frame = cluster.matrix.to_frame()
    values = page.table(wide_figure(3)).drop(columns="name").iloc[:-1]
    assert sorted(values.index) == cluster.row_names
    np.testing.assert_allclose(values, frame.loc[values.index, values.columns], rtol=1e-6)
    by_dish = page.table(wide_figure(1))
    assert by_dish["dish"].tolist() == cluster.matrix.col_annotations["dish"]
    np.testing.assert_allclose(by_dish["activity, log2 units"], cluster.activity, rtol=1e-6)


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
    assert page.run(overflows, "html, .pf-index") == 0
    assert {"Cluster 0", "300", "1e−09", "process number 0 (q 0.0001)"} <= set(
        page.texts(f"{WIDE} .pf-index tr > *")
    )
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
    with_lines = [sheet for sheet in sheets if re.search(r"Cluster \d+ +2 +2 ", sheet)]
    assert len(with_lines) >= 2
    assert all(re.search(r"Cluster +Rows +Columns", sheet) for sheet in with_lines)
    assert "".join(sheets).count("In context") == 45
