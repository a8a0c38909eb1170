"""`patternfold similar`."""

from typing import Annotated

import typer

from patternfold.cli.annotations import SideFiles, Titles
from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Kind, Output, Overwrite, Pattern, Scale
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table


@reads_matrix
def similar(
    source: Source,
    row: Annotated[
        str,
        typer.Argument(metavar="ID", help="The row's id, symbol or title. For a column, add --transpose."),
    ],
    delta: Annotated[
        float | None,
        typer.Option(
            metavar="D", help="Rank by the columns on which the differences spread by at most this much."
        ),
    ] = None,
    n: Annotated[int, typer.Option("-n", help="The most neighbours to list.")] = 20,
    min_cols: Annotated[int, typer.Option(help="The fewest columns that a neighbour must share.")] = 2,
    pattern: Pattern = "shift",
    rank_by: Annotated[
        str,
        typer.Option(
            metavar="auto|signal|columns|similarity",
            help="How much the agreement tells, the columns shared within δ, or their share. "
            "auto is columns with a δ or for ratings, and otherwise signal.",
        ),
    ] = "auto",
    kind: Kind = "auto",
    scale: Scale = "auto",
    transform: Annotated[
        str,
        typer.Option(metavar="auto|none|log2", help="auto takes logarithms of raw counts if no δ is given."),
    ] = "auto",
    titles: Titles = None,
    output: Output = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
) -> None:
    """List the rows that move with one row, or against it."""
    from patternfold.core.ids import TITLE, abridge, titles_of
    from patternfold.discovery.similar import similar as find_similar

    check_output(output, overwrite)
    matrix = SideFiles(source.read(), titles=titles).matrix
    found = find_similar(
        matrix,
        row,
        delta=delta,
        n=n,
        min_cols=min_cols,
        pattern=pattern,
        rank_by=rank_by,
        kind=kind,
        scale=scale,
        transform=transform,
        n_jobs=jobs,
    )
    for note in found.notes:
        say(note)
    query, delta = titles_of(matrix, [found.query], "row")[0], found.parameters["delta"]
    how = (
        "by how much their agreement tells"
        if delta is None
        else f"at δ={delta:g} in {found.parameters['units']}"
    )
    say(f"{len(found)} neighbours of {query} {how}")
    table = found.table()
    if TITLE in matrix.row_annotations:
        table = {"row": table["row"], "title": titles_of(matrix, found.rows, "row")} | table
    titled = dict(zip(matrix.col_names, titles_of(matrix, range(matrix.shape[1])), strict=True))
    print_table(
        table | {"columns": [abridge([titled[name] for name in names]) for names in table["columns"]]}
    )
    if output is not None:
        write_run(found, output, overwrite)
