"""The result of `similar`."""

from typing import Any

from patternfold.core.ids import titles_of
from patternfold.plot.chart import some_of
from patternfold.plot.charts.cluster import pair
from patternfold.report.model import Card, Line, Section, members, number, total
from patternfold.results.neighbours import Neighbours

_GLOSSARY = {
    "Shared": "The most columns on which the difference between the two rows varies by at most δ.",
    "Compared": "The columns in which both rows have a value.",
    "Offset, factor": "On the shared columns, the neighbour is about the query plus its offset or, for a "
    "scaling pattern, times its factor.",
    "pScore": "How much the difference does vary on the shared columns.",
}
_SIMILARITY = {
    "Similarity": "What orders the list. It grows with the share of the compared columns that are shared, "
    "and of each row's own. Rows with few columns in common score far below 1, even the nearest.",
}
_WEAK_CORRELATION = 0.3  # Below it, two rows share under a tenth of their variance.
_SIGNAL_GLOSSARY = {
    "Similarity": "What orders the list: the size of the two rows' correlation, once what many rows share "
    "has been played down. Compare it within the list only.",
    "Correlation": "Pearson's, on the columns in which both rows have a value. Negative if one is inverted.",
    "Factor": "How far the neighbour moves for each unit that the query does.",
}


def _by_signal(table: dict[str, list[Any]], index: int, query: str) -> tuple[Line, str]:
    figures: Line = {
        name.title(): number(table[name][index], 2) for name in ("similarity", "correlation", "factor")
    }
    r = table["correlation"][index]
    if abs(r) >= _WEAK_CORRELATION:
        return figures, f"Moves {'against' if r < 0 else 'with'} {query}."
    return figures, f"Has little correlation with {query} over all columns (r = {number(r, 2)})."


def _at_delta(table: dict[str, list[Any]], index: int, query: str) -> tuple[Line, str]:
    step = "factor" if "factor" in table else "offset"
    figures: Line = {
        "Shared": number(table["n_shared"][index]),
        "Compared": number(table["n_compared"][index]),
        step.title(): number(table[step][index]),
        "pScore": number(table["p_score"][index]),
    }
    size, where = table[step][index], some_of(table["n_shared"][index], table["n_compared"][index], "column")
    relation = f"{number(abs(size)).text} {'below' if size < 0 else 'above'}"
    relation = f"{number(size).text} times" if step == "factor" else relation
    return figures, f"About {relation} {query} on {where}."


def section(found: Neighbours, most: int) -> Section:
    matrix, shown = found.matrix, found[:most]
    query, *names = (
        f"row {name}" if name.isdigit() else name
        for name in titles_of(matrix, [found.query, *shown.rows], "row")
    )
    table = shown.table()
    delta = found.parameters["delta"]
    # Otherwise the similarity orders nothing, and would only mislead.
    is_by_similarity = found.parameters["rank_by"] == "similarity"
    cards = []
    for index, (name, cluster) in enumerate(zip(names, shown, strict=True)):
        figures, sentence = (_at_delta if delta is not None else _by_signal)(table, index, query)
        if is_by_similarity:
            figures["Similarity"] = number(table["similarity"][index], 2)
        cards.append(
            Card(
                f"neighbour-{index}",
                name,
                sentence,
                figures,
                [pair(cluster, found.query)],
                [
                    members("Rows", matrix, cluster.rows, "row"),
                    members(
                        "Compared columns" if delta is None else "Shared columns",
                        matrix,
                        cluster.cols,
                        "column",
                    ),
                ],
            )
        )
    at_delta = "" if delta is None else f" at δ = {delta:g},"
    return Section(
        found,
        f"Rows that move with {query}",
        f"{total(len(found), 'neighbour')}{at_delta} among {matrix.shape[0]:,} rows.",
        "Every row was compared.",
        "neighbour",
        cards,
        len(found),
        _SIGNAL_GLOSSARY if delta is None else _GLOSSARY | (_SIMILARITY if is_by_similarity else {}),
        minor=("pScore",),
    )
