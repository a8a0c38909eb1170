"""Recommended items with their reasons: for one user, and for all."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from patternfold.core.ids import titles_of
from patternfold.core.matrix import Matrix
from patternfold.core.ratings import stored_ratings
from patternfold.recommender.explanation import Explanation
from patternfold.recommender.reasons import called
from patternfold.results.base import Contents, Result
from patternfold.results.storage import Arrays, Store

_PREDICTED = ("prediction", "baseline")  # The columns that a log of events lacks.


@dataclass(repr=False, eq=False)
class Recommendations(Result, Sequence[Explanation]):
    """The result of `recommend`: an `Explanation` for each item, best first, with its heaviest votes.

    Attributes
    ----------
    matrix : Matrix
        The ratings, users x items.
    parameters : dict
    notes : list of str
        What the user should know about the run, one sentence each.
    """

    kind, table_file = "recommendations", "recommendations.tsv"

    matrix: Matrix
    items: list[Explanation]
    parameters: dict[str, Any]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, key: Any) -> Any:
        return self.items[key]

    def table(self) -> dict[str, list[Any]]:
        """One line per item."""
        columns = ["item", "title", "prediction", "baseline", "n_ratings", "reason", "score"]
        lacking = _PREDICTED if self.parameters.get("implicit") else ()
        return {name: [getattr(item, name) for item in self] for name in columns if name not in lacking}

    def _contents(self) -> Contents:
        return {"items": [asdict(item) for item in self]}, []

    @classmethod
    def from_store(cls, store: Store) -> Recommendations | AllRecommendations:
        if "items" not in store.meta:
            return AllRecommendations.from_store(store)
        matrix, saved = store.matrix(), store.meta["items"]
        if saved and "reason" not in saved[0]:
            ratings = stored_ratings(matrix).data
            saved = [fields | _unsaved_in_format_1(fields, ratings.min(), ratings.max()) for fields in saved]
        items = [Explanation(**fields) for fields in saved]
        return cls(matrix, items, store.meta["parameters"], store.meta["notes"])

    def __repr__(self) -> str:
        lines = [f"<Recommendations: {len(self):,} for user {self.parameters['user']}>"]
        lines += [
            f"  {item.score if item.prediction is None else item.prediction:.2f} {item.title}: {item.reason}"
            for item in self[:10]
        ]
        return "\n".join(lines + ["  ..."] * (len(self) > 10) + self.notes)


@dataclass(repr=False, eq=False)
class AllRecommendations(Result):
    """The result of `recommend_all`: a line for each recommendation, by user and then best first.

    Attributes
    ----------
    matrix : Matrix
        The ratings, users x items.
    lines : dict of str to ndarray
        The table's columns. `user` and `item` are positions in the matrix, and `reason` in `reasons`.
    reasons : list of str
    parameters : dict
    notes : list of str
    """

    kind, table_file = "recommendations", "recommendations.tsv"

    matrix: Matrix
    lines: Arrays
    reasons: list[str]
    parameters: dict[str, Any]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.lines["user"])

    @property
    def n_users(self) -> int:
        """How many users have a list."""
        return int(np.count_nonzero(self.lines["rank"] == 1))

    def table(self) -> dict[str, Any]:
        lines = self.lines
        titles = np.array(titles_of(self.matrix, range(self.matrix.shape[1])), object)
        return {
            "user": self.matrix.row_names[lines["user"]],
            "rank": lines["rank"],
            "item": self.matrix.col_names[lines["item"]],
            "title": titles[lines["item"]],
            **{name: lines[name] for name in (*_PREDICTED, "n_ratings") if name in lines},
            "reason": np.array(self.reasons, object)[lines["reason"]],
            "score": lines["score"],
        }

    def _contents(self) -> Contents:
        return {"reasons": self.reasons}, [self.lines]

    @classmethod
    def from_store(cls, store: Store) -> AllRecommendations:
        meta = store.meta
        return cls(store.matrix(), store.chunk(0), meta["reasons"], meta["parameters"], meta["notes"])

    def __repr__(self) -> str:
        return f"<AllRecommendations: {len(self):,} for {self.n_users:,} users>"


def _unsaved_in_format_1(fields: Mapping[str, Any], low: float, high: float) -> dict[str, Any]:
    """The reason as its table worded it, and the mean vote unless the scale may have cut it off."""
    reason = "its average rating"
    if fields["votes"]:
        vote = fields["votes"][0]
        offset = f"offset {round(vote['offset'], 1) + 0:+g}"
        among = f"{vote['n_shared']:,} of {vote['n_compared']:,}"
        if vote["kind"] == "user":
            reason = f"user {vote['title']} rated it {vote['rating']:g} ({offset} on {among} items)"
        else:
            item = called("item", vote["neighbour"], vote["title"])
            reason = f"{item}, rated {vote['rating']:g} ({offset} for {among} users)"
    return {
        "reason": reason,
        "mean_vote": fields["prediction"] if low < fields["prediction"] < high else None,
    }
