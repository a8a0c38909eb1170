"""`patternfold inspect`."""

from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs


@reads_matrix
def inspect(source: Source, jobs: Jobs = -1) -> None:
    """Show how a file is read: its ids, annotations, values and missing cells."""
    from patternfold.io.summary import describe

    print(describe(source.read()))
