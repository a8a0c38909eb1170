"""The options that the functions, the estimator and the command share."""

import math
from dataclasses import dataclass
from typing import Any, Self

from patternfold.core.errors import InputError, check_choice, check_integer, check_number
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.workers import thread_count


@dataclass(frozen=True)
class RecommenderOptions:
    """See `PatternRecommender`. None leaves the choice to the data."""

    delta: float | None
    rank_by: str
    min_ratings: int | None
    like_threshold: float | None
    implicit: bool | None
    n_jobs: int
    random_state: int

    @classmethod
    def checked(
        cls,
        delta: float | None,
        rank_by: str,
        min_ratings: int | None,
        like_threshold: float | None,
        implicit: bool | None,
        n_jobs: int | None,
        random_state: RandomState,
    ) -> Self:
        check_choice("rank_by", rank_by, ("relevance", "prediction"))
        if implicit not in (None, True, False):
            raise InputError(f"implicit must be True, False or None; got {implicit!r}")
        return cls(
            None if delta is None else check_number("delta", delta),
            rank_by,
            None if min_ratings is None else check_integer("min_ratings", min_ratings, 1),
            None if like_threshold is None else check_number("like_threshold", like_threshold, -math.inf),
            implicit,
            thread_count(n_jobs),
            as_seed(random_state),
        )

    def __post_init__(self) -> None:
        is_for_ratings = (
            self.delta is not None or self.like_threshold is not None or self.rank_by == "prediction"
        )
        if self.implicit and is_for_ratings:
            raise InputError(
                "delta, like_threshold and the order by prediction need ratings, not a log of events; "
                "if its values are ratings, set implicit=False (--explicit)"
            )

    def for_one_call(self, rank_by: str | None, min_ratings: int | None) -> Self:
        """These options with those of the two that are given, since neither needs a new fit."""
        changes: dict[str, Any] = {"rank_by": rank_by, "min_ratings": min_ratings}
        changes = {name: value for name, value in changes.items() if value is not None}
        return self.checked(**vars(self) | changes) if changes else self
