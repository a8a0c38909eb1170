"""patternfold mine"""

import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite, Pattern, Scheduler, TimeLimit, dask_client
from patternfold.cli.output import check_output, describe_run, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import IncompleteWarning, InputError

if TYPE_CHECKING:
    from patternfold.results.clusters import Clusters

_SHOWN = 10


@reads_matrix
def mine(
    source: Source,
    delta: Annotated[float, typer.Option(help="The most by which two rows' difference may vary.")],
    min_rows: Annotated[int | None, typer.Option(help="The fewest rows in a cluster.")] = None,
    min_cols: Annotated[int | None, typer.Option(help="The fewest columns in a cluster.")] = None,
    largest: Annotated[
        int | None, typer.Option(help="Find only this many, with the most cells. Minimum sizes are optional.")
    ] = None,
    max_overlap: Annotated[
        float, typer.Option(help="With --largest, the largest cell Jaccard of any two clusters.")
    ] = 1,
    output: Output = None,
    overwrite: Overwrite = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the unfinished run in -o DIR.")
    ] = False,
    count: Annotated[
        bool, typer.Option("--count", help="Print only the number of clusters; store none.")
    ] = False,
    pattern: Pattern = "shift",
    transform: Annotated[str, typer.Option(metavar="none|log2", help="Mine the logarithms.")] = "none",
    algorithm: Annotated[str, typer.Option(metavar="auto|columns|pairs", help="The search.")] = "auto",
    pruning: Annotated[str, typer.Option(metavar="block|symmetric", help="For the pairs search.")] = "block",
    time_limit: TimeLimit = None,
    max_clusters: Annotated[int | None, typer.Option(help="Stop after this many clusters.")] = None,
    max_gb: Annotated[
        float | None, typer.Option(min=0, help="Stop at this size of result: 2 in memory, up to 20 with -o.")
    ] = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """List every maximal pattern cluster at thresholds that you give, or only the largest."""
    if resume and (output is None or overwrite):
        raise InputError("--resume needs -o DIR, and does not go with --overwrite")
    if count and output is not None:
        raise InputError("--count stores nothing, so it does not go with -o")
    if largest is None and (min_rows is None or min_cols is None):
        raise InputError("give --min-rows and --min-cols to list every cluster, or --largest N")
    if largest is not None and (count or resume):
        raise InputError("--largest does not go with --count or --resume")
    if largest is None and max_overlap != 1:
        raise InputError("--max-overlap needs --largest")
    check_output(output, overwrite or resume)
    matrix = source.read()

    from patternfold.mining import api

    with dask_client(scheduler) as client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", IncompleteWarning)
        options: dict[str, Any] = {
            "min_rows": min_rows,
            "min_cols": min_cols,
            "pattern": pattern,
            "transform": transform,
            "algorithm": algorithm,
            "pruning": pruning,
            "time_limit": time_limit,
            "max_clusters": max_clusters,
            "n_jobs": jobs,
            "client": client,
            "progress": True,
        }
        if count:
            print(api.count(matrix, delta, **options))
        else:
            options |= {"checkpoint": None if largest else output, "overwrite": overwrite}
            options |= {"largest": largest, "max_overlap": max_overlap, "max_bytes": max_gb and max_gb * 1e9}
            found = api.mine(matrix, delta, **options)
            _print_best(found)
    for warning in caught:
        say(str(warning.message))

    incomplete = any(warning.category is IncompleteWarning for warning in caught)
    if output is not None and largest:
        write_run(found, output, overwrite)
    elif output is not None:
        if incomplete:
            say(f"What was found is in {output}. Add --resume to the same command to go on.")
        try:
            describe_run(found, output, brief=_is_hurried(found))
        except OSError:
            if not incomplete:  # Otherwise the full disk has been reported.
                raise
    elif not count and not largest and len(found) > _SHOWN and not _is_hurried(found):
        say("Those are the best distinct ones. Add -o DIR to save them all, with a table and a report.")
    if incomplete:
        raise typer.Exit(3)


def _is_hurried(found: Clusters) -> bool:
    """A stopped run should end promptly, not spend minutes on ranking and writing part of the answer."""
    return not found.complete and len(found) > 100_000


def _print_best(found: Clusters) -> None:
    from patternfold.core.ids import abridge
    from patternfold.plot.selection import best_positions

    for note in found.notes:
        say(note)
    wanted, state = found.parameters, "" if found.complete else " (incomplete)"
    kind = "largest maximal" if "largest" in wanted else "maximal"
    print(
        f"{len(found)} {kind} pCluster{'s' * (len(found) != 1)} of at least "
        f"{wanted['min_rows']} x {wanted['min_cols']} at delta {wanted['delta']:g}{state}"
    )
    if len(found) and not _is_hurried(found):
        shown = best_positions(found, wanted.get("largest", _SHOWN))
        best = {position: found[position] for position in shown}
        table: dict[str, list[Any]] = {
            "cluster": list(best),
            "n_rows": [len(cluster.rows) for cluster in best.values()],
            "n_cols": [len(cluster.cols) for cluster in best.values()],
            "rows": [abridge(cluster.row_names) for cluster in best.values()],
            "columns": [abridge(cluster.col_names, 5) for cluster in best.values()],
        }
        print_table(table)
