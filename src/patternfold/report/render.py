"""Fills the templates."""

import base64
import hashlib
import re
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from patternfold import __version__
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.progress import progress_bar
from patternfold.plot.chart import Chart, shorten
from patternfold.report.data import PageData
from patternfold.report.model import Card, Number, number
from patternfold.report.svg import lay_out
from patternfold.report.views import card_of, section_of
from patternfold.results.storage import PathLike, atomic_file

REPORT = "report.html"
FORMATS = ("png", "svg", "pdf")
_IN_NOTEBOOK = 10
# One module, in which the last part starts the rest.
_SCRIPTS = ("data.js", "search.js", "figures.js", "download.js", "report.js")


def write_report(result: Any, path: PathLike, *, n_clusters: int = 100, title: str | None = None) -> None:
    """Write a page that needs no other file and no network, replacing what is at `path`.

    Parameters
    ----------
    result : a result, a fitted estimator, or a list of them
        From `discover`, `mine`, `dimension_clusters`, `low_rank_submatrices`, `similar` or `recommend`.
    path : path
    n_clusters : int
        The most clusters, blocks, neighbours or items to show of each result. Of a larger result of `mine`,
        these are the best distinct ones.
    title : str, optional
        By default, the kind of result and the name of its file.
    """
    most = check_integer("n_clusters", n_clusters, 1)
    sections = [section_of(each, most) for each in (result if isinstance(result, list | tuple) else [result])]
    script = "\n".join(map(_asset, _SCRIPTS))
    page = _render(
        "report.html",
        title=title or " · ".join(section.title for section in sections),
        sections=sections,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    with atomic_file(path) as file:
        file.write(page.encode(errors="replace"))


def check_page(path: Path, overwrite: bool) -> None:
    """A report can always be made again, so only another kind of file is protected."""
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            if b'<meta name="generator" content="patternfold ' not in file.read(200):
                raise InputError(f"{path} exists and is not a report; choose another place, or overwrite it")


def notebook_html(result: Any) -> str:
    """A short form of the report, with no script: of a result, or of one cluster, block or explanation."""
    card = card_of(result)
    return _render("notebook.html", card=card, section=None if card else section_of(result, _IN_NOTEBOOK))


def save_figures(
    result: Any, folder: PathLike, format: str = "png", *, n_clusters: int = 100, progress: bool = False
) -> list[Path]:
    """Draw each of a report's figures with matplotlib, as a "png", "svg" or "pdf" file. Returns the files."""
    from patternfold.plot.canvas import save

    check_choice("format", format, FORMATS)
    section = section_of(result, check_integer("n_clusters", n_clusters, 1))
    charts: dict[Path, Chart] = {}
    owned: list[tuple[Card | None, Chart]] = [(None, chart) for chart in (*section.lead, *section.charts)]
    owned += [(card, chart) for card in section.cards for chart in card.charts]
    for card, chart in owned:
        name = "-".join(re.findall(r"[^\W_]+", f"{card.key if card else ''} {chart.title}".lower()))[:100]
        if Path(folder, f"{name}.{format}") in charts:
            name += f"-{len(charts)}"
        title = f"{shorten(card.title, 40)}: {chart.title}" if card else chart.title
        charts[Path(folder, f"{name}.{format}")] = replace(chart, title=title)
    Path(folder).mkdir(parents=True, exist_ok=True)
    with progress_bar("Drawing", progress) as show:
        for done, (path, chart) in enumerate(charts.items(), 1):
            save(chart, path)
            show(done / len(charts))
    return list(charts)


def _render(template: str, **contents: Any) -> str:
    style = _asset("report.css") + _asset("chart.css")
    return _templates().get_template(template).render(style=style, **contents)


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"lay_out": lay_out, "number": number, "PageData": PageData}
    environment.tests["numeric"] = lambda cell: isinstance(cell, Number)
    return environment
