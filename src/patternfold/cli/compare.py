"""`patternfold compare`."""

from pathlib import Path
from typing import Annotated

import typer

from patternfold.cli.options import IdMap, Jobs, Output, Overwrite
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.words import counted


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN ...", help="Folders saved by discover.")],
    output: Output = None,
    overwrite: Overwrite = False,
    id_map: IdMap = None,
    jobs: Jobs = -1,
) -> None:
    """Find the programs that recur in several saved runs."""
    from patternfold.core.errors import InputError
    from patternfold.core.ids import abridge
    from patternfold.discovery.compare import compare

    if output is not None and output.resolve() in [run.resolve() for run in runs]:
        raise InputError(f"{output} is one of the runs; choose another folder")
    check_output(output, overwrite)
    shared = compare(runs, id_map=id_map)
    for note in shared.notes:
        say(note)
    table = shared.table()
    del table["genes"]
    if len(shared):
        print_table(
            {
                name: [abridge(c, 4) if isinstance(c, list) else c for c in cells]
                for name, cells in table.items()
            }
        )
    say(f"{counted(len(shared), 'program')} in two runs or more.")
    if output is not None:
        write_run(shared, output, overwrite)
