"""`patternfold recommend`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.annotations import SideFiles, Titles
from patternfold.cli.inputs import Source, reads_matrix
from patternfold.cli.options import Jobs, Output, Overwrite
from patternfold.cli.output import check_output, say, write_run
from patternfold.cli.printing import print_table
from patternfold.core.errors import InputError

if TYPE_CHECKING:
    from patternfold.recommender.evaluation import Evaluation


@reads_matrix
def recommend(
    source: Source,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Whom to recommend to.")] = None,
    new_user: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Recommend to someone new, from their titles or ids with ratings."),
    ] = None,
    all_users: Annotated[bool, typer.Option("--all", help="Make a table of every user's list.")] = False,
    n: Annotated[int, typer.Option("-n", help="The number of items in a list.")] = 10,
    item: Annotated[
        list[str] | None,
        typer.Option(metavar="ID|TITLE", help="Predict and explain this item. May be repeated."),
    ] = None,
    titles: Titles = None,
    rank_by: Annotated[
        str,
        typer.Option(
            metavar="relevance|prediction",
            help="What the user is likely to take up and like, or the highest predicted ratings.",
        ),
    ] = "relevance",
    min_ratings: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Skip items with fewer. Default by prediction: 1% of the users, at most 50."
        ),
    ] = None,
    like_threshold: Annotated[
        float | None,
        typer.Option(metavar="RATING", help="The lowest rating that is a like. Default: 4 of 5, 8 of 10."),
    ] = None,
    implicit: Annotated[
        bool | None,
        typer.Option(
            "--implicit/--explicit",
            help="Whether the values count events, such as purchases, or are ratings. Default: as they look.",
            show_default=False,
        ),
    ] = None,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Score predictions and lists on held-out ratings.")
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
    seed: Annotated[int, typer.Option(help="Picks the held-out ratings, and starts the fit.")] = 0,
    output: Output = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
) -> None:
    """Recommend items and say why: to one user, a new one or all. Or test on held-out ratings."""
    person = new_user if user is None else user
    if (user is not None) + (new_user is not None) + all_users > 1:
        raise InputError("give only one of --user, --new-user and --all")
    if person is None and item:
        raise InputError("--item needs --user ID or --new-user FILE")
    if person is None and not all_users and (not evaluate or output):
        raise InputError(
            "say whom to recommend to with --user ID, --new-user FILE or --all, or give --evaluate alone"
        )
    from patternfold.recommender import api

    check_output(output, overwrite)
    matrix = SideFiles(source.read(), titles=titles).matrix
    options: dict[str, Any] = {
        "delta": delta,
        "rank_by": rank_by,
        "min_ratings": min_ratings,
        "like_threshold": like_threshold,
        "implicit": implicit,
        "n_jobs": jobs,
        "random_state": seed,
    }
    if evaluate:
        _print_evaluation(api.evaluate_ratings(matrix, holdout, n=n, **options), n)
    if person is None and not all_users:
        return
    best = (
        api.recommend_all(matrix, n, progress=True, **options)
        if all_users
        else api.recommend(matrix, person, n, items=item or None, **options)
    )
    for note in best.notes:
        say(note)
    if item and isinstance(best, Iterable):
        print("\n\n".join(map(str, best)))
    elif not (all_users and output):
        print_table({name: cells for name, cells in best.table().items() if titles or name != "title"})
    if output is not None:
        write_run(best, output, overwrite)


def _print_evaluation(scores: Evaluation, n: int) -> None:
    errors = {
        "RMSE": [scores.rmse, scores.baseline_rmse, None],
        "MAE": [scores.mae, scores.baseline_mae, None],
        "coverage": [scores.coverage, None, None],
    }
    lists = {
        "NDCG": [scores.ndcg, None, scores.popular_ndcg],
        "recall": [scores.recall, None, scores.popular_recall],
        "catalogue": [scores.catalogue_coverage, None, scores.popular_catalogue_coverage],
    }
    table: dict[str, Any] = {"model": ["patterns", "biases", "popularity"]}
    if math.isnan(scores.rmse):  # A log has no ratings to predict.
        say(f"Held out {scores.n_ratings:,} of the log's (user, item) pairs at random.")
        table, like = {name: cells[::2] for name, cells in (table | lists).items()}, "item"
    else:
        say(f"Held out {scores.n_ratings:,} ratings at random. Coverage is the share that got votes.")
        table, like = table | errors | lists, f"rating of {scores.like_threshold:g} or more"
    say(
        f"Lists of {n} are scored for the {scores.n_users:,} users with a held-out {like}. "
        "Catalogue is the share of all items that are on some list."
    )
    print_table(table)
