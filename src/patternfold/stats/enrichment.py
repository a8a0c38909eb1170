"""Test clusters' rows against gene sets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.chunks import live_lines, present_means, row_chunks
from patternfold.core.errors import InputError, check_integer
from patternfold.core.ids import abridge
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import detected_values, row_sums
from patternfold.io.gene_sets import GeneSet, find_genes, gene_key, read_gene_sets
from patternfold.io.side import code_page_of
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters, unpack
from patternfold.stats.background import FEWEST_MOVES
from patternfold.stats.hypergeometric import significant_overlaps

_STRATUM_GENES = 250  # Fewer match levels better, and would be filled by the ribosome alone.
_FIGURES = ["overlap", "cluster_size", "set_size", "fold", "p_value", "p_adjusted"]


def enrich(
    clusters: Clusters | Cluster,
    gene_sets: Any,
    *,
    alpha: float = 0.05,
    correction: str = "fdr",
    min_size: int = 5,
    max_size: int = 500,
) -> pd.DataFrame:
    """The gene sets that each cluster holds more of than chance would give.

    The test is hypergeometric, against genes of like expression that the search could have chosen: not those
    that a filter left out, nor, for fitted patterns, those that hardly ever leave their lowest value. Ids
    match whatever their letter case or Ensembl version, and a gene on several rows counts once. If an
    annotation column, such as gene symbols, matches the sets better than the row names do, it is used.

    Parameters
    ----------
    clusters : Clusters or Cluster
    gene_sets : path of a GMT file or of two columns (set, gene), or dict of name to ids
    alpha : float
        The largest corrected p-value to list. 1 lists every overlap.
    correction : {"fdr", "bonferroni"}
        How each cluster's p-values allow for the number of sets. "fdr" is Benjamini and Hochberg's.
    min_size, max_size : int
        Only sets with this many measured genes are tested.

    Returns
    -------
    DataFrame
        A line per cluster and set: `cluster` (its position), `set`, `description`, `overlap`,
        `cluster_size`, `set_size`, `fold`, `p_value`, `p_adjusted`, `genes` and `side`. Where some members
        are inverted, each side is tested apart, as "upright" or "inverted". Its `attrs` hold the number of
        `measured` genes, how many of them are in no set (`unmapped`), `sets_tested` and `matched_on`.
    """
    matrix, members = unpack(clusters)
    entries = read_gene_sets(gene_sets, code_page_of(matrix))
    sets = match_gene_sets(matrix, entries, min_size, max_size, searched_rows(clusters))
    if not sets.sets:
        raise InputError(f"no gene set has from {min_size} to {max_size} of the genes that were searched")
    return sets.test(members, alpha, correction)


def searched_rows(clusters: Clusters | Cluster) -> np.ndarray:
    """A mask of the rows that the search could have chosen."""
    matrix, members = unpack(clusters)
    is_searched = live_lines(matrix, axis=1)
    if clusters.fitted if isinstance(clusters, Cluster) else clusters.profiles:
        is_searched = _moves(matrix) >= min(FEWEST_MOVES, matrix.shape[1] // 2)
        for cluster in members:
            is_searched[cluster.rows] = True
    return is_searched


def _moves(matrix: Matrix) -> np.ndarray:
    """How many of each row's values lie above its least."""
    if matrix.preparation.kind == "cells":
        return row_sums(detected_values(matrix), 0, np.ones(matrix.shape[1]))
    blocks = (matrix.block(rows) for rows in row_chunks(matrix.shape))
    return np.concatenate([(each > np.fmin.reduce(each, axis=1)[:, None]).sum(axis=1) for each in blocks])


def _strata(matrix: Matrix, id_of_row: np.ndarray) -> np.ndarray:
    """Well expressed genes are the likelier to be in a cluster, and to be in a set."""
    if matrix.preparation.row_means:
        levels = np.array(matrix.preparation.row_means)
    elif matrix.is_sparse:
        levels = np.nan_to_num(row_sums(matrix.values, 1, np.ones(matrix.shape[1])))
    else:
        levels = present_means(matrix.values, axis=1)
    of_ids = np.full(id_of_row.max() + 1, -np.inf)
    np.maximum.at(of_ids, id_of_row[id_of_row >= 0], levels[id_of_row >= 0])
    places = np.searchsorted(np.sort(of_ids), of_ids)
    return np.unique(places * (len(of_ids) // _STRATUM_GENES) // max(len(of_ids), 1), return_inverse=True)[1]


class MatchedSets(NamedTuple):
    """Sets of a matrix's rows, ready to test."""

    ids: np.ndarray  # the distinct ids, as typed
    id_of_row: np.ndarray  # each row's position in `ids`; -1 if it has no id, or was not searched
    labels: pd.DataFrame  # one line per set
    sets: list[np.ndarray]
    strata: np.ndarray  # of the ids, by expression level
    facts: dict[str, Any]
    summary: str

    def test(self, clusters: Iterable[Cluster], alpha: float = 0.05, correction: str = "fdr") -> pd.DataFrame:
        sides = [
            (position, *side) for position, cluster in enumerate(clusters) for side in cluster.sides.items()
        ]
        held = (np.unique(self.id_of_row[rows]) for _, _, rows in sides)
        records = significant_overlaps(
            (ids[ids >= 0] for ids in held), self.sets, self.strata, alpha, correction
        )
        for record in records:
            record["cluster"], record["side"], _ = sides[record["cluster"]]
        records.sort(key=lambda record: (record["cluster"], record["p_value"]))
        found = pd.DataFrame(records, columns=["cluster", "set", *_FIGURES, "side"])
        labels = self.labels.iloc[found["set"].to_numpy(int)].reset_index(drop=True)
        table = pd.concat([found["cluster"], labels, found[_FIGURES]], axis=1)
        table["genes"] = [", ".join(self.ids[record["members"]]) for record in records]
        table["side"] = found["side"]
        table.attrs = self.facts | {"measured": len(self.ids), "sets_tested": len(self.sets)}
        return table


def match_gene_sets(
    matrix: Matrix,
    entries: list[GeneSet],
    min_size: int = 5,
    max_size: int = 500,
    is_searched: np.ndarray | None = None,
) -> MatchedSets:
    """Find the sets' genes among the matrix's rows, or those in the mask `is_searched`."""
    check_integer("max_size", max_size, check_integer("min_size", min_size, 1))
    key_of = {gene: gene_key(gene) for gene in set().union(*(genes for _, _, genes in entries))}
    known = set(key_of.values()) - {""}
    matched_on, typed, keys, key_of_gene = find_genes(matrix, known)
    if not key_of_gene:
        raise InputError(
            f"no row id is in the gene sets: the rows are {abridge(typed)}, "
            f"the sets hold {abridge(sorted(key_of))}"
        )

    if is_searched is not None:
        keys = [key * is_kept for key, is_kept in zip(keys, is_searched.tolist(), strict=True)]
    id_of_row, distinct = pd.factorize(np.array([key or None for key in keys], object))
    position = {key: index for index, key in enumerate(distinct)}
    id_of_gene = {
        gene: position[key_of_gene[key]] for gene, key in key_of.items() if key_of_gene.get(key) in position
    }
    sets = [
        np.array(sorted({id_of_gene[g] for g in genes if g in id_of_gene}), int) for _, _, genes in entries
    ]
    tested = [index for index, members in enumerate(sets) if min_size <= len(members) <= max_size]
    if not tested and is_searched is None:
        raise InputError(f"no gene set has from {min_size} to {max_size} of the matrix's genes")
    unmapped = len(position.keys() - known)
    as_typed = dict(zip(reversed(keys), reversed(typed), strict=True))
    return MatchedSets(
        np.array([as_typed[key] for key in distinct], object),
        id_of_row,
        pd.DataFrame([entries[index][:2] for index in tested], columns=["set", "description"]),
        [sets[index] for index in tested],
        _strata(matrix, id_of_row),
        {"unmapped": unmapped, "matched_on": matched_on},
        f"{len(tested):,} gene sets tested; {unmapped:,} of {len(distinct):,} genes are in none.",
    )
