"""A fitted recommender: predictions, lists and their reasons, under the user's own ids."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError, check_integer
from patternfold.core.ids import abridge, id_text, titles_of
from patternfold.core.matrix import Matrix
from patternfold.core.progress import progress_bar
from patternfold.recommender import reasons
from patternfold.recommender.explanation import SOURCES_SHOWN, VOTES_SHOWN, Explanation
from patternfold.recommender.feedback import feedback, is_log, verb_of
from patternfold.recommender.new_user import Catalogue, is_new_user
from patternfold.recommender.options import RecommenderOptions
from patternfold.recommender.ranking import Lists, Ranker
from patternfold.recommender.result import AllRecommendations, Recommendations

Columns = dict[str, np.ndarray]

NEW_USER = "new"
# A loop over users gets lists made this many lines at a time, if it skips no more users than this.
_LINES_AHEAD, _LARGEST_SKIP = 2048, 4
_IMPLICIT = "The values are taken for counts of events; if they are ratings, set implicit=False (--explicit)."


class Asker(NamedTuple):
    """Whom a list is for: a row of a ranker. `skipped` says which of a new user's items are not known."""

    name: Any
    ranker: Ranker
    row: int
    skipped: str = ""


class FittedRecommender:
    """The ids are the matrix's names, unless `ids` gives the users' and the items' own."""

    def __init__(self, matrix: Matrix, options: RecommenderOptions, ids: Any = None) -> None:
        table, self.options = feedback(matrix, options)
        self.matrix, self._verb = matrix, verb_of(matrix) if self.options.implicit else None
        indexes = [pd.Index(names) for names in ids or (matrix.row_names, matrix.col_names)]
        for names, noun in zip(indexes, ("user", "item"), strict=True):
            if names.has_duplicates:
                raise InputError(f"{noun} {names[names.duplicated()][0]!r} is listed twice")
        self.ids = [names.to_numpy() for names in indexes]
        self._positions = [{id_text(name): i for i, name in enumerate(names.tolist())} for names in indexes]
        self.ranker = Ranker(table, self.options)
        is_guessed = self.options.implicit and options.implicit is None and not is_log(matrix)
        self._notes = [_IMPLICIT] if is_guessed else []
        self._titles = np.array(titles_of(matrix, range(matrix.shape[1])), object)
        self._catalogue = Catalogue(matrix)
        self._latest: tuple[Any, range, Columns] = (
            None,
            range(0),
            {},
        )  # Replaced whole, so threads may share it.

    def positions(self, axis: int, ids: Any) -> np.ndarray:
        """Where users (axis 0) or items (1) are; -1 if unknown. 7 and "7" are one id."""
        codes, distinct = pd.factorize(pd.Series(ids), use_na_sentinel=False)
        return np.array([self._position(axis, name) for name in distinct.tolist()], np.int64)[codes]

    def predict(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Ratings or, from a log, affinities. Position -1 is unknown."""
        if self.ranker.predictor:
            return self.ranker.predictor.predict(rows, cols)
        affinities = np.where(cols >= 0, self.ranker.prior(cols), 0.0)
        known = np.flatnonzero((rows >= 0) & (cols >= 0))
        for row, places in pd.Series(known).groupby(rows[known]):
            affinities[places] = self.ranker.affinity(row, cols[places])
        return affinities

    def asker(self, user: Any) -> Asker:
        """`user` is an id, or a new user's ratings. An unknown id is a new user without any."""
        predictor = self.ranker.predictor
        if is_new_user(user) or (not predictor and isinstance(user, list | set)):
            items, ratings, unknown = self._catalogue.read(user, predictor.scale if predictor else None)
            skipped = f"Skipped the items that are not known: {abridge(unknown, 10)}."
            return Asker(NEW_USER, self.ranker.for_new_user(items, ratings), 0, skipped * bool(unknown))
        row = self._position(0, user)
        if row < 0:
            return Asker(user, self.ranker.for_new_user(np.empty(0, int), np.empty(0)), 0)
        return Asker(self._id(0, row), self.ranker, row)

    def table(self, asker: Asker, n: int, options: RecommenderOptions) -> Columns:
        """One user's list as named columns, without the cost of listing every item's votes."""
        columns = self._lists_from(asker, check_integer("n", n, 1), options)
        is_own = columns["user"] == asker.row
        columns = {name: cells[is_own] for name, cells in columns.items() if name != "user"}
        cols = columns.pop("item")
        return {"item": self.ids[1][cols], "title": self._titles[cols]} | columns

    def recommend(self, asker: Asker, n: int, items: list[int] | None) -> Recommendations:
        """One user's best unrated items, or the best of `items`, each with its explanation."""
        n, (name, ranker, row, skipped), options = check_integer("n", n, 1), asker, self.options
        if items is None:
            lists = ranker.lists(np.array([row]), n, options)
        else:
            lists = ranker.order(row, np.unique(np.array(items, np.int64)), n, options.rank_by)
        notes = [skipped] * bool(skipped)
        if not len(ranker.rated(row)[0]):
            notes.append(
                f"User {name} has no {'events' if self._verb else 'ratings'}, so this list is not personal."
            )
        if not len(lists.items) and self._verb:
            notes.append(f"No item is left that user {name} has not {self._verb}.")
        elif not len(lists.items):
            notes.append(
                f"User {name} has rated every item with {ranker.min_ratings(options):,} or more ratings; "
                "if 0 means unrated, read the file with --missing 0."
            )
        explanations = self._explanations(asker, lists, VOTES_SHOWN, SOURCES_SHOWN)
        parameters = self._parameters(options, user=name, n=n)
        return Recommendations(self.matrix, explanations, parameters, self._notes + notes)

    def recommend_all(
        self, n: int, users: Iterable[object] | None, options: RecommenderOptions, progress: bool
    ) -> AllRecommendations:
        n, rows = check_integer("n", n, 1), np.arange(self.matrix.shape[0])
        if users is not None:
            names = [users] if isinstance(users, str) or not isinstance(users, Iterable) else list(users)
            if len(rows := self.positions(0, names)) and rows.min() < 0:
                known = abridge(self.matrix.row_names.tolist())
                raise InputError(f"no user {names[rows.argmin()]!r}; the ids are {known}")
        blocks = []
        with progress_bar("Recommending", progress) as show:
            for done, lists in self.ranker.blocks(np.unique(rows), n, options):
                blocks.append(
                    self._columns(self.ranker, lists, options.rank_by) | {"rank": lists.ranks() + 1}
                )
                show(done)
        lines = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        lines["reason"], distinct = pd.factorize(lines["reason"])
        return AllRecommendations(
            self.matrix, lines, distinct.tolist(), self._parameters(options, n=n), self._notes
        )

    def explain(self, asker: Asker, item: object) -> Explanation:
        """With every vote. An unknown item gets the baseline."""
        if (col := self._position(1, item)) < 0:
            if asker.ranker.predictor is None:
                reason = f"nobody has {self._verb} it"
                return Explanation(asker.name, item, str(item), None, None, 0.0, 0, [], reason, None, 0.0)
            usual = float(asker.ranker.predictor.baseline(np.array([asker.row]), np.array([-1]))[0])
            reason = "nobody has rated it, so it gets your usual rating"
            return Explanation(asker.name, item, str(item), usual, usual, 1.0, 0, [], reason, usual)
        lists = asker.ranker.order(asker.row, np.array([col]), 1, self.options.rank_by)
        return self._explanations(asker, lists, None, None)[0]

    def _lists_from(self, asker: Asker, n: int, options: RecommenderOptions) -> Columns:
        """A user's list, and in a loop those of the next users too: one list alone is mostly overhead."""
        request, (latest, rows, columns) = (asker.ranker, n, options), self._latest
        if request != latest or asker.row not in rows:
            is_loop = request == latest and 0 <= asker.row - rows.stop <= _LARGEST_SKIP
            ahead = _LINES_AHEAD // n if is_loop and options.rank_by == "relevance" else 0
            rows = range(asker.row, min(asker.row + 1 + ahead, asker.ranker.n_users))
            columns = self._columns(
                asker.ranker, asker.ranker.lists(np.array(rows), n, options), options.rank_by
            )
            self._latest = request, rows, columns
        return columns

    def _explanations(
        self, asker: Asker, lists: Lists, n_votes: int | None, n_sources: int | None
    ) -> list[Explanation]:
        name, ranker, row, _ = asker
        columns = self._columns(ranker, lists, self.options.rank_by)
        if ranker.predictor:
            columns["mean_vote"] = ranker.predictor.mean_votes(lists.users, lists.items)
        explanations = []
        for line, col in enumerate(lists.items):
            fields: dict[str, Any] = dict.fromkeys(("prediction", "baseline", "mean_vote"))
            fields |= {key: cells.item(line) for key, cells in columns.items()}
            fields |= {"user": name, "item": self._id(1, col), "title": self._titles[col]}
            fields["votes"], fields["baseline_weight"] = self._votes(ranker, row, col, n_votes)
            if self.options.rank_by == "relevance":
                fields |= self._relevance(ranker, row, col, fields["prediction"], n_sources)
            explanations.append(Explanation(**fields))
        return explanations

    def _relevance(
        self, ranker: Ranker, row: int, col: int, prediction: float | None, most: int | None
    ) -> Any:
        """An explanation's fields that tell how its score came about."""
        (items, ratings), terms = ranker.rated(row), ranker.contributions(row, np.array([col]))[0]
        prior = float(ranker.prior(np.array([col]))[0])
        sources = [
            {
                "item": self._id(1, items[cell]),
                "title": self._titles[items[cell]],
                "rating": None if self._verb else float(ratings[cell]),
                "adds": float(terms[cell]),
            }
            for cell in np.argsort(-terms, kind="stable")[:most]
        ]
        return {
            "affinity": float(terms.sum(dtype=float)) + prior,
            "popularity": prior,
            "liking": float(ranker.liking(np.array(prediction))),
            "sources": sources,
        }

    def _votes(self, ranker: Ranker, row: int, col: int, most: int | None) -> tuple[list[Any], float]:
        votes, baseline_weight = ranker.predictor.votes(row, col, most) if ranker.predictor else ([], 0.0)
        lines = [
            {
                "kind": ("user", "item")[side],
                "neighbour": self._id(side, vote.neighbour),
                "title": titles_of(self.matrix, [vote.neighbour], ("row", "column")[side])[0],
                "rating": vote.rating,
                "offset": vote.offset,
                "weight": vote.weight,
                "n_shared": len(vote.shared),
                "n_compared": vote.compared,
                "shared": self.ids[1 - side][vote.shared].tolist(),
            }
            for side, vote in votes
        ]
        return lines, baseline_weight

    def _columns(self, ranker: Ranker, lists: Lists, rank_by: str) -> Columns:
        """`user` and `item` are positions."""
        columns = {"user": lists.users, "item": lists.items}
        if ranker.predictor:
            columns["prediction"] = lists.predictions
            columns["baseline"] = ranker.predictor.baseline(lists.users, lists.items)
        return columns | {
            "n_ratings": ranker.n_ratings[lists.items],
            "reason": np.array(self._reasons(ranker, lists, rank_by), object),
            "score": lists.scores,
        }

    def _reasons(self, ranker: Ranker, lists: Lists, rank_by: str) -> list[str]:
        if rank_by == "prediction":
            pairs = zip(lists.users, lists.items, strict=True)
            return [reasons.heaviest_vote(self._votes(ranker, row, col, 1)[0]) for row, col in pairs]
        own, ids, titles = ranker.by_user, self.matrix.col_names, self._titles
        return [
            reasons.popular(ranker.n_likes[col], ranker.n_ratings[col], self._verb)
            if cell < 0
            else reasons.chosen_with(
                ids[item := own.indices.item(cell)], titles[item], own.values.item(cell), self._verb
            )
            for col, cell in zip(lists.items.tolist(), ranker.main_sources(lists).tolist(), strict=True)
        ]

    def _parameters(self, options: RecommenderOptions, **asked: Any) -> dict[str, Any]:
        predictor = self.ranker.predictor
        return {
            "method": "recommend",
            **asked,
            "rank_by": options.rank_by,
            "min_ratings": self.ranker.min_ratings(options),
            **(
                {"like_threshold": self.ranker.like_threshold, "delta": predictor.delta}
                if predictor
                else {"implicit": True}
            ),
            "random_state": options.random_state,
        }

    def _id(self, axis: int, position: int) -> Any:
        return self.ids[axis].item(position)

    def _position(self, axis: int, name: Any) -> int:
        if not isinstance(name, Hashable):
            raise InputError(f"expected an id, or a dict of items and ratings; got {name!r:.60}")
        return self._positions[axis].get(id_text(name), -1)
