"""The results of `discover` and `mine`."""

import numpy as np

from patternfold.core.ids import abridge, titles_of
from patternfold.plot.chart import Chart
from patternfold.plot.charts.activity import activity, activity_by, activity_map, sample_maps
from patternfold.plot.charts.cluster import heatmap, profiles
from patternfold.plot.charts.context import sample_factors
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.charts.overview import overlap, overview
from patternfold.plot.selection import best_positions, is_ranked
from patternfold.report.model import (
    MOST_LISTED,
    Card,
    Line,
    Members,
    Number,
    Section,
    chance,
    members,
    number,
    total,
)
from patternfold.report.views import enrichment
from patternfold.report.views.findings import findings
from patternfold.report.views.methods import methods
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters
from patternfold.results.labels import cluster_labels

_GLOSSARY = {
    "Pattern cluster": "Rows that rise and fall together on all or some columns, each at its own level.",
    "Name": "A gene set that matches the cluster strongly, or else its first three members.",
    "Activity": "The pattern that a cluster's rows share: for each column, how high they are there, once "
    "each row's own level and strength are taken out.",
    "p-value": "How often independent rows would give a cluster as good anywhere in the matrix: in columns "
    "that differ only in noise if it is broad, and given the broad differences if it is specific.",
    "Stability": "How well a cluster's rows come back when the columns are resampled: their mean overlap "
    "(Jaccard) with the best match. 1 is always the same rows.",
    "Score": "How sharply a cluster stands out from the nearest rows outside it. Rows that a better cluster "
    "has count for less.",
    "Row offset": "A row's mean over the cluster's columns.",
    "Row factor": "How strongly a row follows the pattern, as a multiple of it. Negative if it is inverted.",
    "Overlap": "The share of one cluster that lies in another.",
}
_OF_FITTED = {
    "Correlation": "How closely the rows follow the cluster's activity: the mean size of their Pearson "
    "correlations r with it, on the cluster's columns. 1 is perfect.",
    "Inverted": "An inverted row falls where the others rise. Its r is negative.",
    "Scope": "Broad: the columns differ in this way beyond noise, and these rows carry the difference. "
    "Specific: these rows follow each other more closely than the broad differences explain.",
    "Explains": "The share of all the rows' variance that the pattern explains in its members.",
    "Flags": "Signs that a cluster may be technical. Each can be the biology too.",
}
_OF_PCLUSTERS = {
    "δ": "Between any two of a cluster's rows, the difference varies by at most δ over its columns. "
    "For a scaling pattern this holds for the logarithms.",
    "pScore": "The least δ at which these entries would still be a cluster.",
    "Residue": "The mean square that is left when row and column means are removed.",
}
_CHANCE_OF_RATINGS = "How often a search of such a table without patterns would find a cluster as good."
_OF_CELLS = {
    "Pattern cluster": "A gene program: genes that are on in the same cells. Its rows are the genes, and its "
    "columns the cells in which it is on.",
    "Activity": "The mean value of a program's genes in a cell, freed of counting noise by way of the other "
    "genes and of similar cells.",
    "Correlation": "The mean Pearson correlation r of the genes with the activity, over all cells. Counts "
    "are noisy, so 0.3 is a good marker.",
    "Explains": "The share of all the genes' variance that the program explains in its own. It is small, "
    "since most of that variance is counting noise.",
    "p-value": "How often genes that are independent, but for each cell's depth, would give a program as "
    "good anywhere in the matrix.",
}
# A list of every column would say nothing, once for each cluster.
_MOST_LISTED_OF_ALL = 30
_MOST_COLS_AT_HALF_WIDTH = 60
# Of a fitted pattern. The table needs its width for names.
_NOT_IN_TABLE = ("Correlation", "Score")
_MINOR = ("Rank", "Stability", "Groups", "Score", "pScore", "Residue")
# The smaller clusters keep undrawn columns for their tables, up to so many entries in all: 1 to 2 MB.
_MOST_TABLED = 400_000


def section(found: Clusters, most: int) -> Section:
    positions = best_positions(found, most)
    shown = found[positions]
    clusters, labels = list(shown), cluster_labels(shown)
    volumes = shown.n_rows * shown.n_cols
    has_room = [volumes[volumes <= own].sum() <= _MOST_TABLED for own in volumes]
    cards = list(map(card, clusters, positions, has_room, strict=True))
    is_picked = not is_ranked(found) and len(cards) < len(found)
    for place, (each, cluster) in enumerate(zip(cards, clusters, strict=True)):
        if _is_of_ratings(cluster):  # Users' numbers say less than the titles of what they rated.
            labels["name"][place] = abridge(titles_of(found.matrix, cluster.cols), 2)
        each.line = {"Name": labels["name"][place], **each.line}
        if is_picked:
            each.line["Rank"] = number(place + 1)
    enrichment.add_enrichment(cards, shown)
    if any(labels["flags"]):
        for each, flags in zip(cards, labels["flags"], strict=True):
            each.line["Flags"] = each.facts["Flags"] = flags
    return Section(
        found,
        "Pattern clusters",
        _headline(found),
        _status(found),
        "cluster",
        cards,
        len(found),
        _GLOSSARY
        | (_OF_FITTED if found.profiles else _OF_PCLUSTERS)
        | (enrichment.GLOSSARY if found.annotations else {})
        | ({"p-value": _CHANCE_OF_RATINGS} if any(map(_is_of_ratings, clusters)) else {})
        | (_OF_CELLS if found.preparation.kind == "cells" else {}),
        findings=findings(shown, cards) if cards else (),
        lead=sample_maps(clusters) if found.profiles else (),
        charts=_overviews(clusters, list(map(str, positions)), labels["name"]) if cards else (),
        methods=methods(found),
        minor=(*_MINOR, "Columns") if found.profiles else _MINOR,
        instead={"including": _included(found) or None},
        shown=f"This page shows the best {len(cards):,} distinct clusters of the {len(found):,}, "
        "under their numbers in the whole result." * is_picked,
        complete=found.complete,
    )


def card(cluster: Cluster, position: int | None = None, has_room: bool = True) -> Card:
    matrix, part, line = cluster.matrix, Excerpt.of(cluster, has_room=has_room), _line(cluster)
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
        charts,
        _members(cluster),
        facts={name: line.pop(name) for name in _NOT_IN_TABLE if cluster.fitted and name in line}
        | {"Scope": cluster.scope or ""},
        inverted=cluster.sides.get("inverted"),
    )


def _is_of_ratings(cluster: Cluster) -> bool:
    return cluster.matrix.preparation.kind == "ratings" and not cluster.fitted


def _has_activity(cluster: Cluster) -> bool:
    """In a sparse table, a pCluster's rows have next to nothing in common outside its columns."""
    return bool(cluster.fitted) or not cluster.matrix.is_sparse


def _line(cluster: Cluster) -> Line:
    line: Line = {"Scope": cluster.scope} if cluster.scope else {}
    line |= {"Rows": number(len(cluster.rows)), "Columns": number(len(cluster.cols))}
    if (share := cluster.explained) is not None:
        line["Explains"] = Number(share, f"{share:.1%}" if share >= 0.01 else f"{share:.2%}")
    if cluster.fitted:  # Its δ is set by its one worst entry, and so says little.
        line["Correlation"] = number(np.abs(cluster.correlations).mean(), 2)
    else:
        line["δ"] = number(cluster.delta, 6)
    if cluster.p_value is not None:
        line["p-value"] = chance(cluster.p_value)
    elif not cluster.fitted:  # `discover` fits δ to the cluster, so its pScore would say nothing new.
        line["pScore"] = number(cluster.p_score)
    optional = {"Groups": cluster.n_groups, "Stability": cluster.stability, "Score": cluster.score}
    line |= {name: number(value) for name, value in optional.items() if value is not None}
    return line if cluster.fitted else line | {"Residue": number(cluster.residue)}


def _members(cluster: Cluster) -> list[Members]:
    matrix, correlations = cluster.matrix, cluster.correlations[cluster.hub_order] if cluster.fitted else None
    most = _MOST_LISTED_OF_ALL if len(cluster.cols) == matrix.shape[1] or cluster.is_of_cells else MOST_LISTED
    return [
        members("Rows", matrix, cluster.hubs, "row", correlations),
        members("Columns", matrix, cluster.cols, "column", most=most),
    ]


def _overviews(clusters: list[Cluster], numbers: list[str], names: list[str]) -> list[Chart]:
    first, labels = clusters[0], [*map("{} · {}".format, numbers, names, strict=True)]
    charts = [activity(clusters, labels)] if _has_activity(first) else []
    if len(clusters) < 2:
        return charts
    are_narrow = not first.is_of_cells and any(2 * len(c.cols) < c.matrix.shape[1] for c in clusters)
    if not first.fitted or are_narrow:
        charts.append(overview(clusters, numbers))
    rows = np.concatenate([cluster.rows for cluster in clusters])
    if len(np.unique(rows)) == len(rows) and not first.is_of_cells:
        charts[-1].caption = "No two of these clusters share a row."
        return charts
    return [*charts, overview(clusters, numbers, "rows"), overlap(clusters, numbers)]


def _headline(found: Clusters) -> str:
    size = f"in {found.matrix.shape[0]:,} rows × {found.matrix.shape[1]:,} columns"
    if not found.is_discovered:
        least = "of at least {min_rows:,} × {min_cols:,} at δ = {delta:g},".format(**found.parameters)
        noun = "largest " * (len(found) > 0 and "largest" in found.parameters) + "maximal pattern cluster"
        return f"{total(len(found), noun)} {least} {size}."
    if n_broad := list(found.stats.get("scope", ())).count("broad"):
        size += f": {n_broad:,} broad and {len(found) - n_broad:,} specific"
    return f"{total(len(found), 'pattern cluster')} {size}."


def _status(found: Clusters) -> str:
    valid = "" if found.profiles else ", but each one here is valid"
    if not found.complete:
        return f"The search stopped early: {found.stopped}. Clusters may be missing{valid}."
    if found.is_discovered:
        return f"The search ran to its end. It is heuristic, and can miss a cluster{valid}."
    return "The search is exact, and ran to its end." + " These are its best distinct clusters." * is_ranked(
        found
    )


def _included(found: Clusters) -> list[str]:
    including = found.parameters.get("including") or {"rows": [], "cols": []}
    return [*found.matrix.row_names[including["rows"]], *found.matrix.col_names[including["cols"]]]
