"""patternfold discover: the best few pattern clusters of a file."""

import shlex
import warnings
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.annotations import (
    AdjustFor,
    GeneSets,
    Reference,
    Samples,
    SideFiles,
    Titles,
    Unit,
    Within,
    best_labels,
)
from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Kind, Output, Overwrite, Scale, Scheduler, TimeLimit, dask_client
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import IncompleteWarning
from patternfold.core.words import counted

if TYPE_CHECKING:
    from patternfold.results.cluster import Cluster
    from patternfold.results.clusters import Clusters

_SHOWN = 20


@reads_matrix
def discover(
    source: Source,
    n_clusters: Annotated[
        int | None,
        typer.Option(
            "--n-clusters", "-n", help="The most clusters to list; by default all that pass, up to 100."
        ),
    ] = None,
    output: Output = None,
    overwrite: Overwrite = False,
    including: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A row or column that every cluster must hold. May be repeated."),
    ] = None,
    gene_sets: GeneSets = None,
    samples: Samples = None,
    unit: Unit = None,
    within: Within = None,
    reference: Reference = None,
    titles: Titles = None,
    delta: Annotated[
        float | None, typer.Option(help="One δ for all clusters. By default each gets its own.")
    ] = None,
    min_rows: Annotated[
        int | None, typer.Option(help="The fewest rows in a cluster; usually 4 or 5.")
    ] = None,
    min_cols: Annotated[int | None, typer.Option(help="The fewest columns in a cluster; usually 4.")] = None,
    pattern: Annotated[
        str,
        typer.Option(
            metavar="auto|shift-scale|trend|shift|scale",
            help="How rows may differ: by offset and factor, by all but their order, or as exact pClusters.",
        ),
    ] = "auto",
    rank_by: Annotated[
        str, typer.Option(metavar="signal|volume", help="What the pattern explains, or the number of cells.")
    ] = "signal",
    max_overlap: Annotated[float, typer.Option(help="The largest cell Jaccard of any two clusters.")] = 0.25,
    alpha: Annotated[float, typer.Option(help="The largest p-value to list; 1 keeps all.")] = 0.01,
    kind: Kind = "auto",
    scale: Scale = "auto",
    transform: Annotated[
        str,
        typer.Option(metavar="auto|none|log2", help="auto takes logarithms of raw counts or intensities."),
    ] = "auto",
    normalize: Annotated[
        bool, typer.Option("--normalize", help="Scale each column to the median column total.")
    ] = False,
    top_rows: Annotated[
        int | None, typer.Option(metavar="N", help="Search only the N most variable rows.")
    ] = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Scale each row to mean 0 and variance 1.")
    ] = False,
    adjust_for: AdjustFor = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Search each patient or study apart, and list what recurs."),
    ] = None,
    stability: Annotated[
        bool,
        typer.Option(
            "--stability", help="Measure how well each cluster survives resampling; ten times the work."
        ),
    ] = False,
    seed: Annotated[int, typer.Option(help="The same seed gives the same clusters.")] = 0,
    time_limit: TimeLimit = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Find the broad programs and specific groups, with no thresholds to guess."""
    from patternfold.discovery import api

    check_output(output, overwrite)
    design = {"unit": unit, "within": within, "reference": reference or None}
    side = SideFiles(source.read(), gene_sets, samples, titles, **design)
    options: dict[str, Any] = {
        "n_clusters": n_clusters,
        "including": including,
        "delta": delta,
        "min_rows": min_rows,
        "min_cols": min_cols,
        "pattern": pattern,
        "rank_by": rank_by,
        "max_overlap": max_overlap,
        "alpha": alpha,
        "kind": kind,
        "scale": scale,
        "transform": transform,
        "normalize": normalize,
        "top_rows": top_rows,
        "standardize": standardize,
        "adjust_for": adjust_for or None,
        "by": by,
        "stability": stability,
    }
    with (
        dask_client(scheduler) as client,
        warnings.catch_warnings(action="ignore", category=IncompleteWarning),
    ):
        found = api.discover(
            side.matrix,
            **options,
            random_state=seed,
            time_limit=time_limit,
            n_jobs=jobs,
            client=client,
            progress=True,
        )
    for note in found.notes:
        say(note)
    side.annotate(found)
    if len(found):
        _print_clusters(found if n_clusters else found[:_SHOWN])
        say(_headline(found))
        if not n_clusters and len(found) > _SHOWN:
            say(f"{len(found) - _SHOWN} more are not shown; -n {len(found)} shows all, and -o saves them.")
    if not found.complete:
        say(f"Stopped early: {found.stopped}. A longer search may find better clusters.")
    chosen = {name: found.parameters[name] for name in ("min_rows", "min_cols")}
    others = {"seed": seed, "gene_sets": gene_sets, "samples": samples, "titles": titles} | design
    say(f"Repeat with: {_command(source.file, side.matrix.source['arguments'], options | chosen | others)}")
    if output is not None:
        write_run(found, output, overwrite)
    if not found.complete:
        raise typer.Exit(3)


def _print_clusters(found: Clusters) -> None:
    from patternfold.results.flags import flags_of

    matrix = found.matrix
    labels = [best_labels(found.annotations.get(name, {}), len(found)) for name in ("gene_sets", "samples")]
    remarks = {
        "enriched": ["; ".join(filter(None, own)) for own in zip(*labels, strict=True)],
        "flags": ["; ".join(own) for own in flags_of(found)],
    }
    table: dict[str, Any] = {
        "cluster": range(len(found)),
        "scope": found.stats["scope"].tolist(),
        "n_rows": found.n_rows.tolist(),
        "n_cols": found.n_cols.tolist(),
        **({"n_groups": found.stats["n_groups"].tolist()} if "n_groups" in found.stats else {}),
        "delta": [f"{cluster.delta:g}" for cluster in found],
        "p_value": [f"{cluster.p_value:.1g}" for cluster in found],
        **({"explained": [f"{share:.2%}" for share in found.stats["explained"]]} if found.profiles else {}),
        "score": [f"{score:.0f}" if score >= 100 else f"{score:.3g}" for score in found.stats["score"]],
        **({"stability": found.stats["stability"].round(2).tolist()} if "stability" in found.stats else {}),
        "rows": [_rows(cluster) for cluster in found],
        "cols": [_columns(cluster) for cluster in found],
    }
    if found[0].is_of_cells:  # The δ of counts is that of one stray cell.
        del table["delta"]
    print_table(table | {name: cells for name, cells in remarks.items() if any(cells)})
    if matrix.preparation.kind == "ratings":
        for index, cluster in enumerate(found):
            say(f"{index}: {cluster.describe()}")


def _rows(cluster: Cluster) -> str:
    """A program is known by the members that follow it best."""
    from patternfold.core.ids import abridge, short_names, titles_of

    if not cluster.fitted:
        return abridge(titles_of(cluster.matrix, cluster.rows, "row"), 2)
    return abridge(short_names(cluster.matrix, cluster.hubs), 4 if cluster.is_of_cells else 3)


def _columns(cluster: Cluster) -> str:
    """Of a pattern on every column, it says more to name those where it stands out."""
    from patternfold.core.ids import abridge, titles_of

    matrix, activity = cluster.matrix, cluster.activity
    if cluster.is_of_cells:
        return f"on in {len(cluster.cols) / (activity == activity).sum():.1%}"
    if len(cluster.cols) < (activity == activity).sum() or cluster.fitted is None:
        return abridge(titles_of(matrix, cluster.cols), 2)
    active = cluster.active_cols
    if not len(active):
        return "all"
    side = "high" if activity[active].mean() > activity[cluster.cols].mean() else "low"
    return f"all; {side} in {abridge(titles_of(matrix, active), 2)}"


def _headline(found: Clusters) -> str:
    if found[0].is_of_cells:
        return f"{counted(len(found), 'gene program')}."
    low, high = found.stats["delta"].min(), found.stats["delta"].max()
    deltas = f"δ = {low:g}" if low == high else f"δ from {low:g} to {high:g}"
    return f"{counted(len(found), 'cluster')}; {deltas}, in {found.parameters['units']}."


_DEFAULTS = {"rank_by": "signal", "max_overlap": 0.25, "alpha": 0.01}


def _command(file: str, reading: list[str], options: dict[str, Any]) -> str:
    """The command that gives the same clusters, with what was chosen from the data spelt out."""
    words = ["patternfold", "discover", file, *reading]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False and value != _DEFAULTS.get(name, "auto"):
            words += [
                word for each in (value if isinstance(value, list) else [value]) for word in (flag, str(each))
            ]
    return shlex.join(words)
