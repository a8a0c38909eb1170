"""patternfold report"""

from pathlib import Path
from typing import Annotated

import typer

from patternfold.cli.options import Jobs
from patternfold.cli.output import say
from patternfold.core.errors import InputError, check_choice


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result saved by -o DIR, or by save.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, DIR/report.html.")
    ] = None,
    n_clusters: Annotated[
        int, typer.Option("--n-clusters", "-n", min=1, help="The most clusters to show.")
    ] = 100,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Save every figure as a file here. DIR's report stays as it is."),
    ] = None,
    format: Annotated[str, typer.Option(metavar="png|svg|pdf", help="The format of those files.")] = "png",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a FILE that is no report, and figures in FOLDER.")
    ] = False,
    jobs: Jobs = -1,
) -> None:
    """Make the report of a saved result: one HTML file, to open or to send on."""
    from patternfold.report.render import FORMATS, REPORT, check_page, save_figures, write_report
    from patternfold.results.registry import load
    from patternfold.results.storage import RUN_RECORD, read_run_record, write_json

    check_choice("--format", format := format.lower().lstrip("."), FORMATS)
    result = load(folder)
    page = output or folder
    page = page / REPORT if page.is_dir() else page
    if not page.parent.is_dir():
        raise InputError(f"there is no folder {page.parent}")
    # Someone who asks only for figures may have made the report with a title or a length of its own.
    is_kept = figures is not None and output is None and title is None and page.exists()
    if not is_kept:
        check_page(page, overwrite)
    if figures is not None and not overwrite and any(figures.glob(f"*.{format}")):
        raise InputError(f"{figures} holds .{format} files; choose another folder, or overwrite them")

    if figures is not None:
        saved = save_figures(result, figures, format, n_clusters=n_clusters, progress=True)
        say(f"Saved {len(saved):,} figures in {figures}")
    if is_kept:
        return
    write_report(result, page, n_clusters=n_clusters, title=title)
    # The report is listed in run.json, so that it goes when the result is resumed or overwritten.
    run = read_run_record(folder) if (folder / RUN_RECORD).exists() else {"files": []}
    if run and page.resolve() == (folder / REPORT).resolve():
        write_json(folder / RUN_RECORD, run | {"files": sorted({*run["files"], REPORT})})
    say(f"Open {page}")
