"""patternfold dimension"""

from pathlib import Path
from typing import Annotated

import typer

from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite, Scheduler, dask_client
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import InputError, check_choice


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
    coordinates: Annotated[
        str,
        typer.Option(
            metavar="auto|scaled|raw",
            help="auto sets aside colours, an index and the like; scaled also evens out the columns' units; "
            "raw takes every column as it is.",
        ),
    ] = "auto",
    k_min: Annotated[int | None, typer.Option(help="The nearest neighbour in each fit; usually 10.")] = None,
    k_max: Annotated[
        int | None, typer.Option(help="The farthest neighbour in each fit; usually 100.")
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Find the true neighbours even in a large embedding.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Seeds the random samples.")] = 0,
    output: Output = None,
    write_scan: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the labelled points as .las, .laz or .ply, for CloudCompare."
        ),
    ] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Group points by the dimension and density of their surroundings.

    Prints a line per cluster: `dimension` is the median slope of its growth curves, and
    `intrinsic_dimension` the value to quote. With -o, labels.tsv has a line per point.
    """
    from patternfold.dimension.clustering import dimension_clusters
    from patternfold.dimension.result import ClusterSummary, check_scan_destination

    check_choice("--on", on.lower(), ("rows", "columns"))
    check_output(output, overwrite)
    if write_scan is not None:
        _check_scan_file(write_scan, source.file, output)
        check_scan_destination(write_scan, overwrite)
    matrix = source.read()
    with dask_client(scheduler) as client:
        found = dimension_clusters(
            matrix if on.lower() == "rows" else matrix.transpose(),
            n_clusters,
            method=method.lower(),
            metric=metric,
            coordinates=coordinates.lower(),
            k_min=k_min,
            k_max=k_max,
            exact=exact,
            n_jobs=jobs,
            client=client,
            progress=True,
            random_state=seed,
        )
    for note in found.notes:
        say(note)
    if found.intrinsic is not None:
        say(f"The whole cloud has an intrinsic dimension of {found.intrinsic}.")
    if output is not None:
        write_run(found, output, overwrite)
    print_table(dict(zip(ClusterSummary._fields, zip(*found.clusters, strict=True), strict=True)))
    if write_scan is not None:
        found.write_scan(write_scan, overwrite=overwrite)


def _check_scan_file(path: Path, input_file: str, output: Path | None) -> None:
    if path.resolve() == Path(input_file).expanduser().resolve():
        raise InputError(f"{path} is the input; choose another name for --write-scan")
    if not path.parent.is_dir() and path.parent != output:
        raise InputError(f"there is no folder {path.parent} for --write-scan")
