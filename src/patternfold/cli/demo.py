"""patternfold demo"""

import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.options import Jobs, Overwrite
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table

if TYPE_CHECKING:
    from patternfold.dimension.result import DimensionClusters
    from patternfold.results.clusters import Clusters

_FOLDER = "patternfold-demo"


def demo(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help=f"By default, a new folder named {_FOLDER}."),
    ] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
) -> None:
    """Try both methods on generated data, and write a report of what they find."""
    from patternfold.report.render import REPORT, check_page, write_report

    folder = output or (Path(_FOLDER) if overwrite else _new_folder())
    check_output(folder / "patterns", overwrite)
    check_output(folder / "points", overwrite)
    check_page(folder / REPORT, overwrite)
    write_run(patterns := _find_patterns(jobs), folder / "patterns", overwrite)
    write_run(cloud := _cluster_points(jobs), folder / "points", overwrite)
    write_report([patterns, cloud], folder / REPORT, title="Two kinds of cluster that distance misses")
    say("\nFor a file of your own: patternfold discover FILE -o DIR, or patternfold dimension FILE -o DIR")
    say(f"Open the report of both methods: {folder / REPORT}")


def _new_folder() -> Path:
    names = (Path(_FOLDER if number == 1 else f"{_FOLDER}-{number}") for number in count(1))
    return next(folder for folder in names if not folder.exists())


def _show(table: dict[str, Any]) -> None:
    """At once, so that it keeps its place among the messages in a log."""
    print_table(table)
    sys.stdout.flush()


def _find_patterns(jobs: int) -> Clusters:
    from patternfold.core.matrix import Matrix
    from patternfold.datasets import make_hidden_blocks
    from patternfold.discovery.api import discover
    from patternfold.stats.metrics import jaccard

    values, truth = make_hidden_blocks((1000, 40), 4, cluster_shape=(40, 12), overlap=0.25, random_state=0)
    genes, samples = (
        [f"{noun}{i}" for i in range(n)] for noun, n in zip(("gene", "s"), values.shape, strict=True)
    )
    planted = "Generated: four groups of 40 genes, each moving together in 12 of the 40 samples, amid noise."
    say(f"1. Pattern clusters\n{planted}")
    found = discover(Matrix(values, genes, samples), n_jobs=jobs, progress=True)
    found.notes.insert(0, planted)
    _show(
        {
            "cluster": range(len(found)),
            "genes": found.n_rows.tolist(),
            "samples": found.n_cols.tolist(),
            "delta": found.stats["delta"].tolist(),
            "p_value": [f"{cluster.p_value:.1g}" for cluster in found],
            "match with a planted group": [f"{best:.0%}" for best in jaccard(found, truth).max(axis=1)],
        }
    )
    return found


def _cluster_points(jobs: int) -> DimensionClusters:
    import numpy as np

    from patternfold.core.matrix import Matrix
    from patternfold.datasets import make_point_cloud
    from patternfold.dimension.clustering import dimension_clusters
    from patternfold.report.views.dimension import excess_dimension

    points, truth = make_point_cloud("river")
    parts = ("land", "lake", "river")
    planted = f"Generated: {len(points):,} points on a broad lake, a narrow river and the land."
    say(f"\n2. Dimension clusters\n{planted}")
    found = dimension_clusters(Matrix(points, col_names="xy"), n_jobs=jobs, progress=True)
    found.notes.insert(0, planted)
    shares = [np.bincount(truth[found.labels == each.cluster]) / each.size for each in found.clusters]
    _show(
        {
            "cluster": range(found.n_clusters),
            "points": [each.size for each in found.clusters],
            "dimension": [f"{each.dimension:.1f}" for each in found.clusters],
            "mostly": [f"{parts[share.argmax()]} ({share.max():.0%})" for share in shares],
        }
    )
    for each in found.clusters:
        if why := excess_dimension(found, each):
            say(f"Cluster {each.cluster} has dimension {each.dimension:.1f}. {why}.")
    return found
