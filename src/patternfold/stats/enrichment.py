"""Test clusters' rows against gene sets, and their columns against sample groups."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError, check_integer
from patternfold.core.ids import abridge
from patternfold.core.matrix import Matrix
from patternfold.io.gene_sets import GeneSet, find_genes, gene_key, read_gene_sets
from patternfold.io.sheets import sample_groups
from patternfold.io.side import code_page_of
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters
from patternfold.stats.hypergeometric import significant_overlaps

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

    The test is hypergeometric, against the genes in the searched matrix. Ids match whatever their letter
    case or Ensembl version, and a gene on several rows counts once. If an annotation column, such as gene
    symbols, matches the sets better than the row names do, it is used.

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
        `cluster_size`, `set_size`, `fold`, `p_value`, `p_adjusted` and `genes`. Its `attrs` hold the number
        of `measured` genes, how many of them are in no set (`unmapped`), `sets_tested` and `matched_on`.
    """
    matrix, members = _unpack(clusters)
    sets = match_gene_sets(matrix, read_gene_sets(gene_sets, code_page_of(matrix)), min_size, max_size)
    return sets.test(members, alpha, correction)


def enrich_samples(
    clusters: Clusters | Cluster, samples: Any, *, alpha: float = 0.05, correction: str = "fdr"
) -> pd.DataFrame:
    """The sample groups that each cluster's columns hold more of than chance would give.

    Parameters
    ----------
    clusters : Clusters or Cluster
    samples : path of a sample sheet, DataFrame, Series or dict
        One column, or the index, names the samples. Each other one is a factor, such as treatment.
    alpha, correction
        As in `enrich`.

    Returns
    -------
    DataFrame
        As from `enrich`, with `factor`, `group` and `samples` in place of `set`, `description` and `genes`.
    """
    matrix, members = _unpack(clusters)
    return match_samples(matrix, sample_groups(matrix, samples)).test(members, alpha, correction)


class MatchedSets(NamedTuple):
    """Sets of a matrix's rows or columns, ready to test."""

    axis: str  # "rows" or "cols"
    noun: str  # what the members are called
    ids: np.ndarray  # the distinct ids, as typed
    id_of_line: np.ndarray  # each row's or column's position in `ids`; -1 where it has no id
    labels: pd.DataFrame  # one line per set
    sets: list[np.ndarray]
    facts: dict[str, Any]
    summary: str

    def test(self, clusters: Iterable[Cluster], alpha: float = 0.05, correction: str = "fdr") -> pd.DataFrame:
        held = (np.unique(self.id_of_line[getattr(cluster, self.axis)]) for cluster in clusters)
        records = significant_overlaps(
            (ids[ids >= 0] for ids in held), self.sets, len(self.ids), alpha, correction
        )
        found = pd.DataFrame(records, columns=["cluster", "set", *_FIGURES])
        labels = self.labels.iloc[found["set"].to_numpy(int)].reset_index(drop=True)
        table = pd.concat([found["cluster"], labels, found[_FIGURES]], axis=1)
        table[self.noun] = [", ".join(self.ids[record["members"]]) for record in records]
        table.attrs = self.facts | {"measured": len(self.ids), "sets_tested": len(self.sets)}
        return table


def match_gene_sets(
    matrix: Matrix, entries: list[GeneSet], min_size: int = 5, max_size: int = 500
) -> MatchedSets:
    """Find the sets' genes among the matrix's rows."""
    check_integer("max_size", max_size, check_integer("min_size", min_size, 1))
    key_of = {gene: gene_key(gene) for gene in set().union(*(genes for _, _, genes in entries))}
    known = set(key_of.values()) - {""}
    matched_on, typed, keys, key_of_gene = find_genes(matrix, known)
    if not key_of_gene:
        raise InputError(
            f"no row id is in the gene sets: the rows are {abridge(typed)}, "
            f"the sets hold {abridge(sorted(key_of))}"
        )

    id_of_row, distinct = pd.factorize(np.array([key or None for key in keys], object))
    position = {key: index for index, key in enumerate(distinct)}
    id_of_gene = {gene: position[key_of_gene[key]] for gene, key in key_of.items() if key in key_of_gene}
    sets = [
        np.array(sorted({id_of_gene[g] for g in genes if g in id_of_gene}), int) for _, _, genes in entries
    ]
    tested = [index for index, members in enumerate(sets) if min_size <= len(members) <= max_size]
    if not tested:
        raise InputError(f"no gene set has from {min_size} to {max_size} of the matrix's genes")
    unmapped = len(position.keys() - known)
    as_typed = dict(zip(reversed(keys), reversed(typed), strict=True))
    return MatchedSets(
        "rows",
        "genes",
        np.array([as_typed[key] for key in distinct], object),
        id_of_row,
        pd.DataFrame([entries[index][:2] for index in tested], columns=["set", "description"]),
        [sets[index] for index in tested],
        {"unmapped": unmapped, "matched_on": matched_on},
        f"{len(tested):,} gene sets tested; {unmapped:,} of {len(distinct):,} genes are in none.",
    )


def match_samples(matrix: Matrix, factors: Mapping[str, Sequence[str]]) -> MatchedSets:
    """The groups of two or more columns. Columns that the sheet leaves out play no part in the test."""
    groups = pd.DataFrame(factors)
    listed = (groups != "").any(axis=1).to_numpy()
    groups = groups[listed].reset_index(drop=True)
    sets = {
        (factor, group): members
        for factor in groups
        for group, members in groups.groupby(factor, sort=False).indices.items()
        if group and 1 < len(members) < len(groups)
    }
    if not sets:
        raise InputError("the sample sheet has no column that splits the samples into groups of two or more")
    unmapped = int((~listed).sum())
    return MatchedSets(
        "cols",
        "samples",
        matrix.col_names[listed],
        np.where(listed, np.cumsum(listed) - 1, -1),
        pd.DataFrame(list(sets), columns=["factor", "group"]),
        list(sets.values()),
        {"unmapped": unmapped},
        f"{len(sets):,} sample groups tested; {unmapped:,} of {len(listed):,} columns are not in the sheet.",
    )


def _unpack(clusters: Clusters | Cluster) -> tuple[Matrix, Iterable[Cluster]]:
    if not isinstance(clusters, Clusters | Cluster):
        raise InputError(f"expected the result of mine or discover; got {type(clusters).__name__}")
    return clusters.matrix, [clusters] if isinstance(clusters, Cluster) else clusters
