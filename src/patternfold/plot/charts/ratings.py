"""Predicted ratings, and recommendations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from patternfold.core.errors import InputError
from patternfold.plot.chart import Axis, Chart, Dots, Lines, Mark
from patternfold.plot.numbers import Records
from patternfold.plot.palette import BLUE, GREY, VERMILION

if TYPE_CHECKING:
    from patternfold.recommender.explanation import Explanation

_PITCH = 22


def predictions(items: Sequence[Explanation]) -> Chart:
    _refuse_log(*items)
    ends = np.array([(item.baseline, item.prediction) for item in items])
    columns = {"baseline": ends[:, 0], "prediction": ends[:, 1]}
    chart = _lollipops("What the patterns add", "rating", [item.title for item in items], ends, columns)
    chart.marks.insert(1, Dots(ends[:, 0], np.arange(len(items)), GREY, 7))
    chart.legend = [("from the user's and item's averages", GREY), ("prediction", BLUE)]
    return chart


def votes(item: Explanation) -> Chart:
    _refuse_log(item)
    terms = [term for term in item.prediction_terms() if term.vote is not None]
    ratings = np.array([term.vote for term in terms], float)
    weights = np.array([term.weight for term in terms])
    sizes = np.maximum(18 * np.sqrt(weights / weights.max()), 3)
    y = Axis.down(names := [term.name for term in terms])
    mean = item.prediction if item.mean_vote is None else item.mean_vote
    marks: list[Mark] = [Lines([mean] * 2, [y.start, y.stop], VERMILION, 1.6)]
    for place, (rating, size) in enumerate(zip(ratings, sizes, strict=True)):
        marks.append(Lines([mean, rating], [place, place], GREY))
        marks.append(Dots([rating], [place], BLUE if place < len(terms) - 1 else GREY, size))
    return Chart(
        "The votes",
        Axis.around([*ratings, mean], "rating voted for"),
        y,
        marks,
        [("vote; its area is its weight", BLUE), (f"weighted mean {mean:.2f}", VERMILION)],
        caption="The prediction is the weighted mean, kept within the rating scale.",
        height=_PITCH * max(len(terms), 3),
        numbers=Records(ratings, np.arange(len(terms)), {"from": names, "vote": ratings, "weight": weights}),
        wide=True,
    )


def _refuse_log(*items: Explanation) -> None:
    if any(item.prediction is None for item in items):
        raise InputError("a log of events has no predicted ratings to draw")


def most_recommended(titles: Sequence[str], counts: np.ndarray) -> Chart:
    return _lollipops(
        "The items on most lists", "lists", titles, np.c_[0 * counts, counts], {"lists": counts}
    )


def _lollipops(
    title: str, label: str, items: Sequence[str], ends: np.ndarray, columns: dict[str, np.ndarray]
) -> Chart:
    """For each item, a line between its two `ends`, with a dot at the second."""
    places = np.arange(len(items))
    return Chart(
        title,
        Axis.around(ends, label),
        Axis.down(items),
        [Lines(ends, places[:, None], GREY, 1.5), Dots(ends[:, 1], places, BLUE, 9)],
        height=_PITCH * max(len(items), 3),
        numbers=Records(ends[:, 1], places, {"item": items, **columns}),
        wide=True,
    )
