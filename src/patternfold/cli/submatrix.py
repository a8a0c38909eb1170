"""patternfold submatrix"""

from typing import Annotated

import typer

from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table

_SHOWN = 5


@reads_matrix
def submatrix(
    source: Source,
    max_blocks: Annotated[int, typer.Option("--max-blocks", "-n", help="The most blocks to report.")] = 20,
    method: Annotated[
        str, typer.Option(metavar="refined|paper", help="paper is the method as it was published.")
    ] = "refined",
    seed: Annotated[int, typer.Option(help="Seeds the random samples.")] = 0,
    output: Output = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
) -> None:
    """Find rows and columns whose block has a low rank.

    Prints a line per block. With -o, clusters.tsv lists every member.
    """
    from patternfold.lowrank.search import low_rank_submatrices

    check_output(output, overwrite)
    found = low_rank_submatrices(
        source.read(), max_blocks, method=method.lower(), n_jobs=jobs, progress=True, random_state=seed
    )
    say(f"Found {len(found) or 'no'} low-rank block{'s' * (len(found) != 1)}.")
    for note in found.notes:
        say(note)
    if output is not None:
        write_run(found, output, overwrite)
    table = found.table()
    for axis in ("rows", "cols"):
        table[axis] = [",".join(names[:_SHOWN]) + ",..." * (len(names) > _SHOWN) for names in table[axis]]
    print_table(table)
