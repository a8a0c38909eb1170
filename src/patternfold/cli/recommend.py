"""`patternfold recommend`."""

from typing import Annotated

import typer

from patternfold.cli.annotations import SideFiles, Titles
from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import InputError


@reads_matrix
def recommend(
    source: Source,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Whom to recommend to.")] = None,
    n: Annotated[int, typer.Option("-n", help="The number of items.")] = 10,
    item: Annotated[
        list[str] | None,
        typer.Option(metavar="ID|TITLE", help="Predict and explain this item. May be repeated."),
    ] = None,
    titles: Titles = None,
    min_ratings: Annotated[
        int | None,
        typer.Option(metavar="N", help="Skip items with fewer. Default: 1% of the users, at most 50."),
    ] = None,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Print the errors on held-out ratings, beside the baseline's.")
    ] = False,
    holdout: Annotated[
        float, typer.Option(metavar="SHARE", help="The share that --evaluate holds out.")
    ] = 0.2,
    delta: Annotated[
        float | None,
        typer.Option(
            metavar="D", help="How far neighbours' gaps may spread. Default: the standard deviation."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Picks the held-out ratings.")] = 0,
    output: Output = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
) -> None:
    """Recommend items to a user and say why, or test the predictions on held-out ratings."""
    if user is None and (not evaluate or item or output):
        raise InputError("say whom to recommend to with --user ID, or give --evaluate alone")
    from patternfold.recommender import advice

    check_output(output, overwrite)
    matrix = SideFiles(source.read(), titles=titles).matrix
    if evaluate:
        errors = advice.evaluate_ratings(matrix, holdout, delta=delta, n_jobs=jobs, random_state=seed)
        say(f"Held out {errors.n_ratings:,} at random. Coverage is the share on which neighbours voted.")
        print_table(
            {
                "model": ["patterns", "biases"],
                "RMSE": [errors.rmse, errors.baseline_rmse],
                "MAE": [errors.mae, errors.baseline_mae],
                "coverage": [errors.coverage, None],
            }
        )
    if user is None:
        return
    best = advice.recommend(
        matrix,
        user,
        n,
        items=item or None,
        min_ratings=min_ratings,
        delta=delta,
        n_jobs=jobs,
        random_state=seed,
    )
    for note in best.notes:
        say(note)
    if item:
        print("\n\n".join(map(str, best)))
    else:
        frame = best.to_frame().drop(columns=[] if titles else ["title"])
        print_table({name: cells.tolist() for name, cells in frame.items()})
    if output is not None:
        write_run(best, output, overwrite)
