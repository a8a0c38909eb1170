"""Recommended items, and the reasons for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Displayed, Result
from patternfold.results.storage import Store

_VOTE_COLUMNS = [
    "kind",
    "neighbour",
    "title",
    "rating",
    "offset",
    "weight",
    "n_shared",
    "n_compared",
    "shared",
]


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """How one prediction came about.

    `prediction` is `baseline * baseline_weight` plus `(rating + offset) * weight` of every neighbour, kept
    within the rating scale. The weights add up to 1.

    Attributes
    ----------
    user, item : ids
    title : str
        The item's title, or its id.
    prediction, baseline, baseline_weight : float
    n_ratings : int
        How many users have rated the item.
    votes : list of dict
        The lines of `neighbours`.
    """

    kind = "recommendations"

    user: Any
    item: Any
    title: str
    prediction: float
    baseline: float
    baseline_weight: float
    n_ratings: int
    votes: list[dict[str, Any]]

    @property
    def neighbours(self) -> pd.DataFrame:
        """A line per neighbour, heaviest first.

        For `kind` "user", the neighbour gave the item `rating`, and this user rates `offset` above them on
        the `shared` items. For "item", this user gave the neighbour `rating`, and the `shared` users rate
        the item `offset` above it.
        """
        return pd.DataFrame(self.votes, columns=_VOTE_COLUMNS)

    @property
    def reason(self) -> str:
        """The heaviest vote, in words."""
        return _in_words(self.votes[0]) if self.votes else "its average rating"

    def __repr__(self) -> str:
        shown = self.votes[:10]
        lines = [f"Predicted rating of {self.title} by user {self.user}: {self.prediction:.2f}"]
        lines += [f"{v['weight']:6.1%} for {v['rating'] + v['offset']:.2f}: {_in_words(v)}" for v in shown]
        rest = 1 - self.baseline_weight - sum(vote["weight"] for vote in shown)
        if rest > 1e-9:
            lines.append(f"{rest:6.1%} from lighter neighbours")
        lines.append(f"{self.baseline_weight:6.1%} for {self.baseline:.2f}: the user's and item's averages")
        return "\n".join(lines)


def _in_words(vote: Mapping[str, Any]) -> str:
    offset = f"{round(vote['offset'], 1) + 0:+g}"
    among = f"{vote['n_shared']:,} of {vote['n_compared']:,}"
    if vote["kind"] == "user":
        return f"user {vote['title']} rated it {vote['rating']:g} (offset {offset} on {among} items)"
    item = f"item {vote['title']}" if vote["title"] == str(vote["neighbour"]) else vote["title"]
    return f"{item}, rated {vote['rating']:g} (offset {offset} for {among} users)"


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

    def __init__(
        self,
        matrix: Matrix,
        items: Sequence[Explanation],
        parameters: Mapping[str, Any],
        notes: Sequence[str] = (),
    ) -> None:
        self.matrix, self.parameters, self.notes = matrix, dict(parameters), list(notes)
        self._items = list(items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def table(self) -> dict[str, list[Any]]:
        """One line per item."""
        columns = ["item", "title", "prediction", "baseline", "n_ratings", "reason"]
        return {name: [getattr(item, name) for item in self] for name in columns}

    def _contents(self) -> Contents:
        return {"items": [asdict(item) for item in self]}, []

    @classmethod
    def from_store(cls, store: Store) -> Recommendations:
        items = [Explanation(**fields) for fields in store.meta["items"]]
        return cls(store.matrix(), items, store.meta["parameters"], store.meta["notes"])

    def __repr__(self) -> str:
        lines = [f"<Recommendations: {len(self):,} for user {self.parameters['user']}>"]
        lines += [f"  {item.prediction:.2f} {item.title}: {item.reason}" for item in self[:10]]
        return "\n".join(lines + ["  ..."] * (len(self) > 10) + self.notes)
