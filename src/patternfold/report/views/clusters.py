"""The results of `discover` and `mine`."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from patternfold.core.ids import titles_of
from patternfold.io.options import counted
from patternfold.plot.chart import Chart
from patternfold.plot.charts.cluster import heatmap, profiles
from patternfold.plot.charts.overview import overlap, overview
from patternfold.plot.selection import best_positions, is_ranked
from patternfold.report.model import Card, Number, Section, Table, chance, first_few, members, number
from patternfold.report.views import run
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters

Line = dict[str, Any]

_MOST_ENRICHED = 8
_TESTS = {"gene_sets": "gene sets", "samples": "sample groups"}
_GLOSSARY = {
    "Pattern cluster": "Rows that rise and fall together on some of the columns, each at its own level.",
    "δ": "Between any two of a cluster's rows, the difference varies by at most δ over its columns. "
    "For a scaling pattern this holds for the logarithms, and for a shift-scale one after each row is "
    "divided by its factor.",
    "Residue": "The mean square that is left when row and column means are removed.",
    "Row offset": "A row's mean over the cluster's columns. A row factor is its geometric mean.",
}
_TIGHTNESS = {"pScore": "The least δ at which these cells would still be a cluster."}
_CHANCE = {"p-value": "How often a search of data without such patterns finds a cluster as good."}
_SCORE = {"Score": "What the clusters are ranked by. Rows that a better cluster has count for less."}
_ENRICHMENT = {"q": "A p-value, adjusted for the number of gene sets or sample groups tested."}


def section(found: Clusters, most: int) -> Section:
    positions = best_positions(found, most)
    clusters, names = [found[position] for position in positions], list(map(str, positions))
    cards = [card(cluster, position) for cluster, position in zip(clusters, positions, strict=True)]
    if not is_ranked(found) and len(cards) < len(found):
        for rank, each in enumerate(cards, 1):
            each.line = {"Rank": number(rank), **each.line}
    for name, table in found.annotations.items():
        if name in _TESTS:
            _add_enrichment(cards, positions, name, table)
    is_exact = found.parameters.get("method") == "mine"
    return Section(
        run.title("Pattern clusters", found.matrix),
        _headline(found, is_exact),
        _status(found, is_exact),
        run.what_was_read(found.matrix),
        _chosen(found),
        found.notes,
        "cluster",
        cards,
        _overviews(clusters, names),
        _GLOSSARY
        | (_CHANCE if "p_value" in found.stats else _TIGHTNESS)
        | (_SCORE if is_ranked(found) else {})
        | (_ENRICHMENT if found.annotations else {}),
        _shown(found, len(cards)),
        found.complete,
    )


def card(cluster: Cluster, position: int | None = None) -> Card:
    matrix, (n_rows, n_cols) = cluster.matrix, cluster.shape
    figures = {"δ": number(cluster.delta, 6)}
    if cluster.p_value is None:  # `discover` fits δ to the cluster, so its pScore would say nothing new.
        figures["pScore"] = number(cluster.p_score)
    else:
        figures["p-value"] = chance(cluster.p_value)
    if cluster.score is not None:
        figures["Score"] = number(cluster.score)
    figures["Residue"] = number(cluster.residue)
    line: dict[str, str | Number] = {"Rows": number(n_rows), "Columns": number(n_cols), **figures}
    # Users' numbers say less than the titles of what they rated.
    is_ratings = matrix.absent == "missing"
    axis, named = ("column", cluster.cols) if is_ratings else ("row", cluster.rows)
    line["Members"] = first_few(titles_of(matrix, named[:2], axis), len(named))
    return Card(
        f"cluster-{position}",
        "Cluster" if position is None else f"Cluster {position}",
        cluster.describe(),
        line,
        {"Size": f"{n_rows:,} × {n_cols:,}"} | {name: figure.text for name, figure in figures.items()},
        [profiles(cluster), profiles(cluster, aligned=True), heatmap(cluster, aligned=not is_ratings)],
        [members("Rows", matrix, cluster.rows, "row"), members("Columns", matrix, cluster.cols, "column")],
    )


def _overviews(clusters: list[Cluster], names: list[str]) -> list[Chart]:
    if len(clusters) < 2:
        return []
    patterns, rows = overview(clusters, names), np.concatenate([cluster.rows for cluster in clusters])
    if len(np.unique(rows)) == len(rows):
        patterns.caption = "No two of these clusters share a row."
        return [patterns]
    return [patterns, overview(clusters, names, "rows"), overlap(clusters, names)]


def _headline(found: Clusters, is_exact: bool) -> str:
    count = len(found)
    noun = "maximal pattern cluster" if is_exact else "pattern cluster"
    total = counted(count, noun) if count else f"No {noun}"
    size = f"{found.matrix.shape[0]:,} rows × {found.matrix.shape[1]:,} columns"
    if is_exact:
        total += " of at least {min_rows:,} × {min_cols:,} at δ = {delta:g},".format(**found.parameters)
    return f"{total} in {size}."


def _status(found: Clusters, is_exact: bool) -> str:
    if not found.complete:
        return (
            f"The search stopped early: {found.stopped}. Clusters may be missing, but each one here is valid."
        )
    if is_exact:
        return (
            "The search is exact, and ran to its end."
            + " These are its best distinct clusters." * is_ranked(found)
        )
    return "The search ran to its end. It is local and can miss a cluster, but each one here is valid."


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
        delta="one per cluster" if parameters.get("delta") is None else parameters["delta"],
        pruning=parameters.get("pruning") if parameters.get("algorithm") == "pairs" else None,
    )


def _add_enrichment(cards: list[Card], positions: list[int], name: str, table: dict[str, list[Any]]) -> None:
    hits: dict[int, list[Line]] = defaultdict(list)
    for cells in zip(*table.values(), strict=True):
        hit = dict(zip(table, cells, strict=True))
        hits[hit["cluster"]].append(hit)
    for each, position in zip(cards, positions, strict=True):
        own = hits[position]
        lines = [_enrichment_line(hit) for hit in own[:_MOST_ENRICHED]]
        note = f"The best {len(lines)} of {len(own):,}." * (len(lines) < len(own)) if own else "None."
        each.tables.append(Table(f"Enriched {_TESTS[name]}", lines, note))
        if table.get("cluster"):
            each.line.pop("Members", None)
            best = f"{_set_name(own[0])} (q {chance(own[0]['p_adjusted']).text})" if own else ""
            each.line[f"Best {_TESTS[name][:-1]}"] = best


def _set_name(hit: Line) -> str:
    if "direction" in hit:
        return f"{hit['factor']}: {hit['group']} {hit['direction']}"
    return f"{hit['factor']}: {hit['group']}" if "factor" in hit else hit["description"] or hit["set"]


def _enrichment_line(hit: Line) -> dict[str, str | Number]:
    if "direction" in hit:
        return {"Group": _set_name(hit), "Effect": number(hit["effect"], 2), "q": chance(hit["p_adjusted"])}
    names = (
        {"Group": _set_name(hit)}
        if "factor" in hit
        else {"Set": hit["set"], "Description": hit["description"]}
    )
    return {
        **names,
        "In cluster": number(hit["overlap"]),
        "In data": number(hit["set_size"]),
        "Fold": number(hit["fold"], 2),
        "q": chance(hit["p_adjusted"]),
    }
