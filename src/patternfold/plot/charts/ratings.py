"""Predicted ratings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from patternfold.plot.chart import Axis, Chart, Dots, Lines, Mark
from patternfold.plot.palette import BLUE, GREY, VERMILION

if TYPE_CHECKING:
    from patternfold.recommender.result import Explanation

_PITCH = 22


def predictions(items: Sequence[Explanation]) -> Chart:
    ends = np.array([(item.baseline, item.prediction) for item in items])
    places = np.arange(len(items))
    return Chart(
        "What the patterns add",
        Axis.around(ends, "rating"),
        Axis.down([item.title for item in items]),
        [
            Lines(ends, places[:, None], GREY, 1.5),
            Dots(ends[:, 0], places, GREY, 7),
            Dots(ends[:, 1], places, BLUE, 9),
        ],
        [("from the user's and item's averages", GREY), ("prediction", BLUE)],
        height=_PITCH * max(len(items), 3),
        wide=True,
    )


def votes(item: Explanation) -> Chart:
    heaviest = item.votes[:10]
    names = [voter(vote) for vote in heaviest] + ["the averages"]
    ratings = [vote["rating"] + vote["offset"] for vote in heaviest] + [item.baseline]
    weights = np.array([vote["weight"] for vote in heaviest] + [item.baseline_weight])
    sizes = np.maximum(18 * np.sqrt(weights / weights.max()), 3)
    y = Axis.down(names)
    marks: list[Mark] = [Lines([item.prediction] * 2, [y.start, y.stop], VERMILION, 1.6)]
    for place, (rating, size) in enumerate(zip(ratings, sizes, strict=True)):
        marks.append(Lines([item.prediction, rating], [place, place], GREY))
        marks.append(Dots([rating], [place], BLUE if place < len(heaviest) else GREY, size))
    return Chart(
        "The heaviest votes",
        Axis.around([*ratings, item.prediction], "rating voted for"),
        y,
        marks,
        [("vote; its area is its weight", BLUE), (f"prediction {item.prediction:.2f}", VERMILION)],
        caption="The prediction is the weighted mean of all the votes, kept within the rating scale.",
        height=_PITCH * max(len(names), 3),
        wide=True,
    )


def voter(vote: dict[str, Any]) -> str:
    """A neighbour's title, or its kind and id."""
    return f"{vote['kind']} " * (vote["title"] == str(vote["neighbour"])) + vote["title"]
