"""Why one item is recommended, in terms that add up."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from patternfold.recommender.reasons import called, own_rating, vote_in_words
from patternfold.results.base import Displayed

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
VOTES_SHOWN, SOURCES_SHOWN = 10, 5  # A list keeps no more of them for each item.
_NEGLIGIBLE = 1e-6  # The kernels' weights are single precision.


class Term(NamedTuple):
    """One line of the weighted mean that is a prediction."""

    name: str
    words: str
    vote: float | None
    weight: float


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """How one item's prediction and score came about.

    `mean_vote` is `baseline * baseline_weight` plus `(rating + offset) * weight` of every neighbour. The
    weights add up to 1, and `prediction` is that mean kept within the rating scale.

    In the order by relevance, `score` is `max(affinity, 0) * liking`, and `affinity` is `popularity` plus
    what every source `adds`. In the order by prediction, `score` is `mean_vote` and the rest are empty.
    A log of events has no `prediction`, `baseline` or votes, and its `liking` is 1.

    Attributes
    ----------
    user, item : ids
    title : str
        The item's title, or its id.
    prediction, baseline, baseline_weight, mean_vote : float
    n_ratings : int
        How many users have rated the item.
    votes : list of dict
        The lines of `neighbours`.
    reason : str
    score, affinity, popularity, liking : float
    sources : list of dict
        The user's ratings that add most to the affinity, each with `item`, `title`, `rating` and `adds`.
    """

    kind = "recommendations"

    user: Any
    item: Any
    title: str
    prediction: Any
    baseline: Any
    baseline_weight: float
    n_ratings: int
    votes: list[dict[str, Any]]
    reason: str
    mean_vote: float | None
    score: float | None = None
    affinity: float | None = None
    popularity: float = 0.0
    liking: float | None = None
    sources: list[dict[str, Any]] = field(default_factory=list)

    @property
    def neighbours(self) -> pd.DataFrame:
        """A line per neighbour, heaviest first.

        For `kind` "user", the neighbour gave the item `rating`, and this user rates `offset` above them on
        the `shared` items. For "item", this user gave the neighbour `rating`, and the `shared` users rate
        the item `offset` above it.
        """
        return pd.DataFrame(self.votes, columns=_VOTE_COLUMNS)

    def prediction_terms(self) -> list[Term]:
        """The heaviest votes, all the others as one, and the baseline. Their weighted mean is `mean_vote`."""
        if self.prediction is None:
            return []
        terms = [
            Term(
                called(vote["kind"], vote["neighbour"], vote["title"]),
                vote_in_words(vote),
                vote["rating"] + vote["offset"],
                vote["weight"],
            )
            for vote in self.votes[:VOTES_SHOWN]
        ]
        baseline = Term(
            "the baseline",
            "the baseline, from your average and the item's",
            self.baseline,
            self.baseline_weight,
        )
        rest = 1 - sum(term.weight for term in (*terms, baseline))
        if rest > _NEGLIGIBLE:
            listed = sum((term.vote or 0) * term.weight for term in (*terms, baseline))
            vote = None if self.mean_vote is None else (self.mean_vote - listed) / rest
            terms.append(Term("all other votes", "all the lighter votes together", vote, rest))
        return [*terms, baseline]

    def affinity_terms(self) -> list[tuple[str, float]]:
        """What the largest sources, all the others, and popularity add. The sum is `affinity`."""
        if self.affinity is None:
            return []
        terms = [
            (
                own_rating(called("item", source["item"], source["title"]), source["rating"]),
                source["adds"],
            )
            for source in self.sources[:SOURCES_SHOWN]
            if source["adds"] > 0
        ]
        rest = self.affinity - self.popularity - sum(adds for _, adds in terms)
        noun = "items" if self.prediction is None else "ratings"
        others = [(f"{'all your other' if terms else 'your'} {noun}", rest)] * (abs(rest) > _NEGLIGIBLE)
        return [*terms, *others, ("its popularity", self.popularity)]

    def __repr__(self) -> str:
        if self.prediction is None:
            lines = [f"Affinity of {self.title} for user {self.user}: {self.affinity or 0:.3f}"]
            return "\n".join(lines + [f"{adds:+7.3f} {words}" for words, adds in self.affinity_terms()])
        lines = [f"Predicted rating of {self.title} by user {self.user}: {self.prediction:.2f}"]
        for _, words, vote, weight in self.prediction_terms():
            lines.append(f"{weight:7.1%} for {'   ?' if vote is None else f'{vote:.2f}'}: {words}")
        if self.mean_vote is not None:
            kept = f", kept within the scale at {self.prediction:g}" * (self.mean_vote != self.prediction)
            lines.append(f"{1:7.1%} for {self.mean_vote:.2f}: in all{kept}")
        if self.affinity is not None:
            lines.append(
                f"Score {self.score:.3f}: affinity {self.affinity:.3f} times liking {self.liking:.2f}"
            )
            lines += [f"{adds:+7.3f} affinity: {words}" for words, adds in self.affinity_terms()]
        return "\n".join(lines)
