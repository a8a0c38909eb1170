"""`patternfold export`."""

from pathlib import Path
from typing import Annotated

import typer

from patternfold.cli.options import Jobs
from patternfold.cli.output import load_clusters, say
from patternfold.core.words import counted


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result saved by mine or discover.")],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .tsv, .csv, .json, .gmt, .xlsx, .h5ad or .graphml file.")
    ],
    what: Annotated[
        str | None,
        typer.Option(
            metavar="table|members|values|activity",
            help="A .tsv or .csv has a line per cluster (table), per member or per cell (values), "
            "or the activities in every column. "
            "With values, a FILE without an ending becomes a folder with one matrix per cluster.",
        ),
    ] = None,
    first: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N clusters.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
    jobs: Jobs = -1,
) -> None:
    """Write saved clusters, under their own ids, for a spreadsheet or another tool."""
    clusters = load_clusters(folder)
    clusters = clusters if first is None else clusters[:first]
    clusters.export(file, what, overwrite=overwrite)
    say(f"Wrote {counted(len(clusters), 'cluster')} to {file}")
