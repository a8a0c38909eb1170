"""patternfold dimension"""

from typing import TYPE_CHECKING, Annotated

import typer

from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite, Scheduler, dask_client
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import check_choice

if TYPE_CHECKING:
    from patternfold.core.matrix import Matrix

_MOST_CLASSES = 20


@reads_matrix
def dimension(
    source: Source,
    n_clusters: Annotated[
        int | None, typer.Option("--n-clusters", "-n", metavar="K", help="By default, chosen from the data.")
    ] = None,
    on: Annotated[str, typer.Option(metavar="rows|columns", help="Which of them are the points.")] = "rows",
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="euclidean (the default), manhattan (the default for --method paper), cosine, correlation, "
            "chebyshev, hamming, jaccard, canberra, braycurtis, or precomputed if FILE holds distances.",
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="refined|paper", help="paper is the method as it was published.")
    ] = "refined",
    k_min: Annotated[int | None, typer.Option(help="The nearest neighbour in each fit; usually 10.")] = None,
    k_max: Annotated[
        int | None, typer.Option(help="The farthest neighbour in each fit; usually 100.")
    ] = None,
    output: Output = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Group points by the dimension and density of their surroundings.

    Prints a line per cluster. With -o, labels.tsv has a line per point.
    """
    from patternfold.dimension.clustering import dimension_clusters
    from patternfold.dimension.result import ClusterSummary

    check_choice("--on", on.lower(), ("rows", "columns"))
    check_output(output, overwrite)
    matrix = source.read()
    if metric is None and _holds_distances(matrix):
        say("Taking the values as distances between the rows; --metric euclidean takes them as coordinates.")
        metric = "precomputed"
    if not source.options.keys() & {"columns", "annotations"} and str(metric).lower() != "precomputed":
        matrix = _without_class_numbers(matrix)
    with dask_client(scheduler) as client:
        found = dimension_clusters(
            matrix if on.lower() == "rows" else matrix.transpose(),
            n_clusters,
            method=method.lower(),
            metric=metric,
            k_min=k_min,
            k_max=k_max,
            n_jobs=jobs,
            client=client,
            progress=True,
        )
    for note in found.notes:
        say(note)
    if output is not None:
        write_run(found, output, overwrite)
    print_table(dict(zip(ClusterSummary._fields, zip(*found.clusters, strict=True), strict=True)))


def _holds_distances(matrix: "Matrix") -> bool:
    import numpy as np

    values = matrix.values
    if matrix.is_sparse or matrix.shape[0] != matrix.shape[1]:
        return False
    return not values.diagonal().any() and values.min() >= 0 and np.allclose(values, values.T)


def _without_class_numbers(matrix: "Matrix") -> "Matrix":
    """Set aside a first or last column of a few whole numbers, if the other columns are all continuous."""
    import numpy as np

    n_rows, n_cols = matrix.shape
    if matrix.is_sparse or n_cols < 3 or n_rows < 2 * _MOST_CLASSES:
        return matrix
    sample = matrix.values[:: n_rows // 1000 + 1]
    whole = ~(sample % 1 > 0).any(axis=0)
    column = int(whole.argmax())
    name = matrix.given_col_names[column] if matrix.given_col_names else f"column {column + 1}"
    if whole.sum() != 1 or column not in (0, n_cols - 1) or name.lower() in ("x", "z"):
        return matrix
    classes = matrix.values[:, column]
    if not 1 < len(np.unique(classes)) <= _MOST_CLASSES:
        return matrix
    say(f"Taking {name} as class numbers, not as a coordinate; --annotations none keeps it.")
    kept = slice(1, None) if column == 0 else slice(-1)
    return matrix.replace(
        values=matrix.values[:, kept],
        col_names=matrix.col_names[kept],
        row_annotations=matrix.row_annotations | {name: [f"{value:g}" for value in classes]},
        col_annotations={key: values[kept] for key, values in matrix.col_annotations.items()},
    )
