"""`patternfold project`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from patternfold.cli.annotations import AdjustFor, Reference, Samples, SideFiles, Unit, Within, best_labels
from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import IdMap, Jobs, Kind, Scale
from patternfold.cli.output import load_clusters, say
from patternfold.cli.printing import print_table
from patternfold.core.errors import InputError


@reads_matrix
def project(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A folder saved by discover or mine.")],
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the table here, with every digit."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    samples: Samples = None,
    unit: Unit = None,
    within: Within = None,
    reference: Reference = None,
    adjust_for: AdjustFor = None,
    id_map: IdMap = None,
    kind: Kind = "auto",
    scale: Scale = "auto",
    transform: Annotated[
        str,
        typer.Option(metavar="auto|none|log2", help="auto brings the values to the scale that was searched."),
    ] = "auto",
    jobs: Jobs = -1,
) -> None:
    """Give saved clusters' activities in another file, and how well they hold there."""
    from patternfold.results.table import beside_activity
    from patternfold.results.tsv import write_tsv

    if output is not None and output.exists() and not overwrite:
        raise InputError(f"{output} exists; choose another name, or overwrite it")
    found = load_clusters(result)
    side = SideFiles(source.read(), samples=samples, unit=unit, within=within, reference=reference or None)
    activity = found.project(
        side.matrix, kind=kind, scale=scale, transform=transform, adjust_for=adjust_for or None, id_map=id_map
    )
    for note in activity.attrs["notes"]:
        say(note)
    table: dict[str, Any] = {"cluster": range(len(found))}
    table |= {
        name: activity.attrs[name]
        for name in ("verdict", "preservation", "p_value", "share_matched", "coherence", "original_coherence")
    }
    if (tests := side.sample_tests(activity, side.matrix)) is not None:
        say(" ".join(tests.attrs["notes"]))
        table["follows"] = best_labels(tests.to_dict("list"), len(found))
    whole = beside_activity(table, activity)
    print_table(whole if output is None else table)
    if output is not None:
        write_tsv(output, whole)
        say(f"Wrote the activities to {output}")
