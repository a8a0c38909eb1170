"""The results of `recommend` and `recommend_all`."""

import numpy as np

from patternfold.core.ids import id_text, titles_of
from patternfold.core.words import counted
from patternfold.plot.charts.ratings import most_recommended, predictions, votes
from patternfold.recommender.explanation import Explanation
from patternfold.recommender.result import AllRecommendations, Recommendations
from patternfold.report.model import Card, Line, Number, Section, Table, number, total
from patternfold.report.run import Facts

_MOST_CHARTED = 15
_PREDICTION = {
    "Prediction": "A weighted mean of the votes and the baseline, kept within the rating scale.",
    "Baseline": "What the user's and the item's average ratings would predict by themselves.",
    "Vote": "A like-minded user's rating of the item, or this user's rating of a like item, moved by the "
    "usual difference between the two.",
}
_LOG = {
    "Score": "The affinity: how well the item goes with the user's own, judged by who has what. It orders "
    "the list, and is not a probability."
}
_RELEVANCE = {
    "Score": "Affinity times liking. It orders the list, and is not a probability.",
    "Affinity": "How well the item goes with those that the user rated, judged by who rated what. It says "
    "how likely they are to take it up.",
    "Liking": "From 0 to 1. It grows with the prediction, and is a half where that just rounds to a like.",
}


def section(found: Recommendations | AllRecommendations, most: int) -> Section:
    if isinstance(found, AllRecommendations):
        return _all_users(found, most)
    items, user = found[:most], found.parameters["user"]
    given = "events" if _is_log(found) else "ratings"
    cards = [card(item, position) for position, item in enumerate(items)]
    for each, item in zip(cards, items, strict=True):
        each.holds["column"] = np.flatnonzero(found.matrix.col_names == id_text(item.item))
    return Section(
        found,
        f"Recommendations for user {user}",
        f"{total(len(found), 'item')} out of {found.matrix.shape[1]:,}, "
        f"from the {given} of {found.matrix.shape[0]:,} users.",
        _order(found),
        "item",
        cards,
        len(found),
        _glossary(found),
        charts=[predictions(items)] if items and not _is_log(found) else [],
        minor=("Baseline", "Ratings", "Score"),
    )


def card(item: Explanation, position: int | None = None) -> Card:
    figures = {} if item.affinity is None else {"Score": _fixed(item.score, 3)}
    name, opening, charts, tables = "Users", "", [], _affinity_table(item)
    if item.prediction is not None:
        figures |= {"Prediction": _fixed(item.prediction), "Baseline": _fixed(item.baseline)}
        name, opening, charts = "Ratings", f"Predicted {item.prediction:.2f}. ", [votes(item)]
        tables.append(_vote_table(item))
    figures[name] = number(item.n_ratings)
    return Card(
        f"item-{position}",
        f"Item {item.title}" if item.title == str(item.item) else item.title,
        f"{opening}Main reason: {item.reason}.",
        {**figures, "Main reason": item.reason},
        charts,
        tables=tables,
        facts={"Id": str(item.item)},
    )


def _affinity_table(item: Explanation) -> list[Table]:
    if item.affinity is None:
        return []
    lines: list[Line] = [
        {"Because": words, "Adds": _fixed(adds, 3)}
        for words, adds in [*item.affinity_terms(), ("Total: the affinity", item.affinity)]
    ]
    note = f"Affinity {max(item.affinity, 0):.3f} × liking {item.liking:.2f} = score {item.score:.3f}."
    return [Table("Why it is on the list", lines, "" if item.prediction is None else note)]


def _vote_table(item: Explanation) -> Table:
    terms = [term[1:] for term in item.prediction_terms()]
    lines: list[Line] = [
        {"Because": words, "Vote": _fixed(vote), "Weight, %": _fixed(100 * weight, 1)}
        for words, vote, weight in [*terms, ("Total: the weighted mean", item.mean_vote, 1.0)]
    ]
    note = "" if item.votes else "No neighbour voted, so the prediction is the baseline."
    if item.mean_vote != item.prediction:
        note = f"The scale ends at {item.prediction:g}, so that is the prediction."
    return Table("How the rating is predicted", lines, note)


def _all_users(found: AllRecommendations, most: int) -> Section:
    matrix, lines = found.matrix, found.lines
    counts = np.bincount(lines["item"], minlength=matrix.shape[1])
    top = np.argsort(-counts, kind="stable")[: min(_MOST_CHARTED, np.count_nonzero(counts))]
    bounds = [*np.flatnonzero(lines["rank"] == 1), len(found)][: most + 1]
    cards = [_user_card(found, slice(bounds[i], bounds[i + 1]), i) for i in range(len(bounds) - 1)]
    return Section(
        found,
        "Recommendations for all users",
        f"Lists for {counted(found.n_users, 'user')}, which hold {np.count_nonzero(counts):,} "
        f"of the {matrix.shape[1]:,} items.",
        _order(found),
        "user",
        cards,
        found.n_users,
        _glossary(found),
        charts=[most_recommended(titles_of(matrix, top), counts[top])] if len(top) else [],
    )


def _user_card(found: AllRecommendations, span: slice, position: int) -> Card:
    own = {name: cells[span] for name, cells in found.lines.items()}
    titles, user = titles_of(found.matrix, own["item"]), found.matrix.row_names[own["user"][0]]
    reasons = [found.reasons[code] for code in own["reason"]]
    lines: list[Line] = [
        {
            "Item": title,
            **{
                name.title(): _fixed(own[name][i], places)
                for name, places in (("score", 3), ("prediction", 2))
                if name in own
            },
            "Main reason": reasons[i],
        }
        for i, title in enumerate(titles)
    ]
    return Card(
        f"user-{position}",
        f"User {user}",
        f"First is {titles[0]}: {reasons[0]}.",
        {"First item": titles[0], "Main reason": reasons[0]},
        [],
        tables=[Table("List", lines)],
        holds={"row": own["user"][:1], "column": own["item"]},
    )


def _by_relevance(found: Recommendations | AllRecommendations) -> bool:
    return found.parameters.get("rank_by") == "relevance"


def _is_log(found: Recommendations | AllRecommendations) -> bool:
    return bool(found.parameters.get("implicit"))


def _order(found: Recommendations | AllRecommendations) -> str:
    if _is_log(found):
        return "In order of how likely the user is to take an item up."
    if _by_relevance(found):
        return "In order of how likely the user is to take an item up and like it."
    return "In order of predicted rating."


def _glossary(found: Recommendations | AllRecommendations) -> Facts:
    if _is_log(found):
        return _LOG
    return (_RELEVANCE if _by_relevance(found) else {}) | _PREDICTION


def _fixed(value: float | None, places: int = 2) -> Number:
    if value is None:
        return number(np.nan)
    return Number(float(value), f"{round(float(value), places) + 0:.{places}f}".replace("-", "−"))
