"""The results of `discover` and `mine`."""

import numpy as np

from patternfold.core.ids import short_names, titles_of
from patternfold.core.words import counted
from patternfold.plot.chart import Chart
from patternfold.plot.charts.activity import activity, activity_by, activity_map
from patternfold.plot.charts.cluster import heatmap, profiles
from patternfold.plot.charts.context import sample_factors
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.charts.overview import overlap, overview
from patternfold.plot.selection import best_positions, is_ranked
from patternfold.report.model import (
    MOST_LISTED,
    Card,
    Members,
    Number,
    Section,
    chance,
    first_few,
    members,
    number,
)
from patternfold.report.views import enrichment, run
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters

_GLOSSARY = {
    "Pattern cluster": "Rows that rise and fall together on all or some columns, each at its own level.",
    "Activity": "The pattern that a cluster's rows share: for each column, how high they are there, once "
    "each row's own level and strength are taken out.",
    "Correlation": "How closely the rows follow the cluster's activity: the mean size of their Pearson "
    "correlations r with it, on the cluster's columns. 1 is perfect.",
    "Peak": "The one of a cluster's columns in which its activity is farthest from its median.",
    "Inverted": "An inverted row falls where the others rise.",
    "Scope": "Broad: the columns differ in this way beyond noise, and these rows carry the difference. "
    "Specific: these rows follow each other more closely than the broad differences explain.",
    "Explains": "The share of all the rows' variance that the pattern explains in its members.",
    "p-value": "How often independent rows would give a cluster as good anywhere in the matrix: in columns "
    "that differ only in noise if it is broad, and given the broad differences if it is specific.",
    "Stability": "How well a cluster's rows come back when the columns are resampled: their mean overlap "
    "(Jaccard) with the best match. 1 is always the same rows.",
    "Score": "How sharply a cluster stands out from the nearest rows outside it. Rows that a better cluster "
    "has count for less.",
    "δ": "Between any two of a cluster's rows, the difference varies by at most δ over its columns. "
    "For a scaling pattern this holds for the logarithms.",
    "pScore": "The least δ at which these cells would still be a cluster.",
    "Residue": "The mean square that is left when row and column means are removed.",
    "Row offset": "A row's mean over the cluster's columns.",
    "Row factor": "How strongly a row follows the pattern, as a multiple of it. Negative if it is inverted.",
    "Overlap": "The share of one cluster that lies in another.",
}
_CHANCE_OF_RATINGS = "How often a search of such a table without patterns would find a cluster as good."
_OF_CELLS = {
    "Pattern cluster": "A gene program: genes that are on in the same cells. Its rows are the genes, and its "
    "columns the cells in which it is on.",
    "Activity": "The mean value of a program's genes in a cell, freed of counting noise by way of the other "
    "genes and of similar cells.",
    "Correlation": "The mean Pearson correlation r of the genes with the activity, over all cells. Counts "
    "are noisy, so 0.3 is a good marker.",
    "p-value": "How often genes that are independent, but for each cell's depth, would give a program as "
    "good anywhere in the matrix.",
}
# A list of every column would say nothing, once for each cluster.
_MOST_LISTED_OF_ALL = 30
_MOST_COLS_AT_HALF_WIDTH = 60
_MINOR = ("Rank", "Explains", "Stability", "Score", "pScore", "Residue")


def section(found: Clusters, most: int) -> Section:
    positions = best_positions(found, most)
    clusters = [found[position] for position in positions]
    cards = [card(cluster, position) for cluster, position in zip(clusters, positions, strict=True)]
    if not is_ranked(found) and len(cards) < len(found):
        for rank, each in enumerate(cards, 1):
            each.line = {"Rank": number(rank), **each.line}
    enrichment.add_enrichment(cards, positions, found)
    is_exact = found.parameters.get("method") == "mine"
    charts = _overviews(clusters, list(map(str, positions)), enrichment.cluster_labels(positions, found))
    return Section(
        run.title("Pattern clusters", found.matrix),
        _headline(found, is_exact),
        _status(found, is_exact),
        run.what_was_read(found.matrix),
        _chosen(found),
        found.notes,
        "cluster",
        cards,
        charts[1:],
        _GLOSSARY
        | enrichment.GLOSSARY
        | ({"p-value": _CHANCE_OF_RATINGS} if any(map(_is_of_ratings, clusters)) else {})
        | (_OF_CELLS if found.matrix.preparation.kind == "cells" else {}),
        _shown(found, len(cards)),
        found.complete,
        matrix=found.matrix,
        lead=charts[:1],
        minor=_minor(cards[0], bool(found.profiles)) if cards else (),
    )


def card(cluster: Cluster, position: int | None = None) -> Card:
    matrix, (n_rows, n_cols) = cluster.matrix, cluster.shape
    figures = _figures(cluster)
    line: dict[str, str | Number] = {"Rows": number(n_rows), "Columns": number(n_cols), **figures}
    if cluster.fitted:
        line.pop("Score", None)
    if cluster.fitted and not cluster.is_of_cells:
        line["Peak"] = _peak(cluster)
    part = Excerpt.of(cluster)
    if _is_of_ratings(cluster):  # Users' numbers say less than the titles of what they rated.
        line["Members"] = first_few(titles_of(matrix, cluster.cols[:2]), n_cols)
    else:
        line["Members"] = first_few(short_names(matrix, part.rows[:3]), n_rows, min(n_rows, 3))

    charts = [activity_by(cluster, factor) for factor in sample_factors(matrix) if _has_activity(cluster)]
    charts = [activity_map(cluster), *charts] if matrix.embedding and _has_activity(cluster) else charts
    if cluster.is_of_cells:  # Lines through counts that are mostly zero show nothing.
        charts.append(heatmap(part, aligned=False))
    else:
        charts += [profiles(part), profiles(part, aligned=True), heatmap(part, not _is_of_ratings(cluster))]
    # A heatmap of few columns may fill the last place in a line.
    charts[-1].wide = len(charts) % 2 == 1 or len(part.cols) > _MOST_COLS_AT_HALF_WIDTH
    return Card(
        f"cluster-{position}",
        "Cluster" if position is None else f"Cluster {position}",
        cluster.describe(),
        line,
        {"Size": f"{n_rows:,} × {n_cols:,}"}
        | ({"Scope": cluster.scope} if cluster.scope else {})
        | {name: figure.text for name, figure in figures.items()},
        charts,
        _members(cluster),
    )


def _is_of_ratings(cluster: Cluster) -> bool:
    return cluster.matrix.preparation.kind == "ratings" and not cluster.fitted


def _has_activity(cluster: Cluster) -> bool:
    """In a sparse table, a pCluster's rows have next to nothing in common outside its columns."""
    return bool(cluster.fitted) or not cluster.matrix.is_sparse


def _peak(cluster: Cluster) -> str:
    swings = cluster.levels - np.nanmedian(cluster.levels)
    at = np.nanargmax(np.abs(swings))
    return f"{'low' if swings[at] < 0 else 'high'} in {titles_of(cluster.matrix, [cluster.cols[at]])[0]}"


def _figures(cluster: Cluster) -> dict[str, Number]:
    """A fitted pattern's δ is set by its one worst cell, and so says little."""
    if cluster.fitted:
        figures = {"Correlation": number(np.abs(cluster.correlations).mean(), 2)}
    else:
        figures = {"δ": number(cluster.delta, 6)}
    if cluster.p_value is not None:
        figures["p-value"] = chance(cluster.p_value)
    elif not cluster.fitted:  # `discover` fits δ to the cluster, so its pScore would say nothing new.
        figures["pScore"] = number(cluster.p_score)
    if cluster.explained is not None:
        figures["Explains"] = Number(cluster.explained, f"{cluster.explained:.2%}")
    if cluster.stability is not None:
        figures["Stability"] = number(cluster.stability, 2)
    if cluster.score is not None:
        figures["Score"] = number(cluster.score)
    return figures if cluster.fitted else figures | {"Residue": number(cluster.residue)}


def _members(cluster: Cluster) -> list[Members]:
    matrix = cluster.matrix
    remarks = [f"r {number(r, 2).text}" for r in cluster.correlations.tolist()] if cluster.fitted else []
    most = _MOST_LISTED_OF_ALL if len(cluster.cols) == matrix.shape[1] or cluster.is_of_cells else MOST_LISTED
    return [
        members("Rows", matrix, cluster.rows, "row", remarks),
        members("Columns", matrix, cluster.cols, "column", most=most),
    ]


def _minor(first: Card, is_fitted: bool) -> tuple[str, ...]:
    """A phone has room for three figures and one text: the last, which says the most."""
    texts = [name for name, cell in first.line.items() if isinstance(cell, str)]
    return (*_MINOR, "Columns" if is_fitted else "δ" if "p-value" in first.line else "", *texts[:-1])


def _overviews(clusters: list[Cluster], names: list[str], labels: list[str]) -> list[Chart]:
    charts = [activity(clusters, labels)] if clusters and _has_activity(clusters[0]) else []
    if len(clusters) < 2:
        return charts
    are_narrow = not clusters[0].is_of_cells and any(2 * len(c.cols) < c.matrix.shape[1] for c in clusters)
    if not clusters[0].fitted or are_narrow:
        charts.append(overview(clusters, names))
    rows = np.concatenate([cluster.rows for cluster in clusters])
    if len(np.unique(rows)) == len(rows):
        charts[-1].caption = "No two of these clusters share a row."
        return charts
    return [*charts, overview(clusters, names, "rows"), overlap(clusters, names)]


def _headline(found: Clusters, is_exact: bool) -> str:
    count = len(found)
    noun = "maximal pattern cluster" if is_exact else "pattern cluster"
    noun = f"largest {noun}" if count and "largest" in found.parameters else noun
    total = counted(count, noun) if count else f"No {noun}"
    size = f"{found.matrix.shape[0]:,} rows × {found.matrix.shape[1]:,} columns"
    if is_exact:
        total += " of at least {min_rows:,} × {min_cols:,} at δ = {delta:g},".format(**found.parameters)
    return f"{total} in {size}."


def _status(found: Clusters, is_exact: bool) -> str:
    valid = "" if found.profiles else ", but each one here is valid"
    if not found.complete:
        return f"The search stopped early: {found.stopped}. Clusters may be missing{valid}."
    if is_exact:
        return (
            "The search is exact, and ran to its end."
            + " These are its best distinct clusters." * is_ranked(found)
        )
    return f"The search ran to its end. It is local and can miss a cluster{valid}."


def _shown(found: Clusters, count: int) -> str:
    if is_ranked(found) or count == len(found):
        return run.first_of(count, len(found))
    return (
        f"This page shows the best {count:,} distinct clusters of the {len(found):,}, "
        "under their numbers in the whole result."
    )


def _chosen(found: Clusters) -> dict[str, str]:
    parameters, matrix = found.parameters, found.matrix
    including = parameters.get("including") or {"rows": [], "cols": []}
    names = [*matrix.row_names[including["rows"]], *matrix.col_names[including["cols"]]]
    return run.what_was_chosen(
        parameters,
        including=names or None,
        delta="one per cluster"
        if parameters.get("delta") is None and not found.profiles
        else parameters.get("delta"),
        pruning=parameters.get("pruning") if parameters.get("algorithm") == "pairs" else None,
    )
