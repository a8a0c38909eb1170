"""The result of `recommend`."""

from typing import Any

from patternfold.io.options import counted
from patternfold.plot.charts.ratings import predictions, voter, votes
from patternfold.recommender.result import Explanation, Recommendations
from patternfold.report.model import Card, Number, Section, Table, number
from patternfold.report.views import run

_MOST_VOTES = 10
_GLOSSARY = {
    "Prediction": "A weighted mean of the votes and the baseline, kept within the rating scale.",
    "Baseline": "What the user's and the item's average ratings would predict by themselves.",
    "Vote": "A neighbour's rating plus its offset. The neighbour is another user who rated the item, or "
    "another item that this user rated.",
    "Shared": "The ratings on which the offset holds to within δ, out of those compared.",
}


def section(found: Recommendations, most: int) -> Section:
    items = found[:most]
    total = counted(len(found), "item") if len(found) else "No item"
    return Section(
        run.title(f"Recommendations for user {found.parameters['user']}", found.matrix),
        f"{total} out of {found.matrix.shape[1]:,}, from the ratings of {found.matrix.shape[0]:,} users.",
        "Every eligible item was scored.",
        run.what_was_read(found.matrix),
        run.what_was_chosen(found.parameters),
        found.notes,
        "item",
        [card(item, position) for position, item in enumerate(items)],
        [predictions(items)] if items else [],
        _GLOSSARY,
        run.first_of(len(items), len(found)),
    )


def card(item: Explanation, position: int | None = None) -> Card:
    figures = {
        "Prediction": Number(item.prediction, f"{item.prediction:.2f}"),
        "Baseline": Number(item.baseline, f"{item.baseline:.2f}"),
        "Ratings": number(item.n_ratings),
    }
    lines = [_vote_line(vote) for vote in item.votes[:_MOST_VOTES]]
    return Card(
        f"item-{position}",
        f"Item {item.title}" if item.title == str(item.item) else item.title,
        f"Predicted {item.prediction:.2f}. Main reason: {item.reason}.",
        {**figures, "Main reason": item.reason},
        {"Id": str(item.item)} | {name: figure.text for name, figure in figures.items()},
        [votes(item)],
        tables=[Table("Votes", lines, "" if lines else "None: the prediction is the baseline.")],
    )


def _vote_line(vote: dict[str, Any]) -> dict[str, str | Number]:
    return {
        "Neighbour": voter(vote),
        "Rating": number(vote["rating"]),
        "Offset": number(round(vote["offset"], 2) + 0),
        "Weight, %": number(100 * vote["weight"], 2),
        "Shared": number(vote["n_shared"]),
        "Compared": number(vote["n_compared"]),
    }
