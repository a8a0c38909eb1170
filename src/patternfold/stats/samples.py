"""Test clusters' activities against the groups and traits of a sample sheet."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError, check_choice, check_number
from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.io.sheets import as_numbers, sample_groups
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters, unpack
from patternfold.results.groups import groupings, traits
from patternfold.stats.association import Associations, compare_groups, follow_trait
from patternfold.stats.hypergeometric import CORRECTIONS, adjust_p_values

_FEWEST_SAMPLES = 4
_COLUMNS = ["cluster", "factor", "group", "direction", *Associations._fields, "p_adjusted"]


def enrich_samples(
    clusters: Clusters | Cluster | pd.DataFrame,
    samples: Any = None,
    *,
    alpha: float = 0.05,
    correction: str = "fdr",
) -> pd.DataFrame:
    """The sample groups in which each cluster's activity is high or low, and the traits that it follows.

    Each group is compared with the other samples of its factor, by ranks. Three replicates are enough if
    they lie well apart from the others. A column of numbers is a trait; if each of its values repeats, as
    doses do, they are groups as well.

    Parameters
    ----------
    clusters : Clusters, Cluster, or the activities from `Clusters.project`
    samples : path of a sample sheet, DataFrame, Series or dict, optional
        One column, or the index, names the samples. Each other one is a factor, such as treatment or age.
        By default, the columns' own annotations, such as an AnnData's `obs`.
    alpha : float
        The largest corrected p-value to list. 1 lists every test.
    correction : {"fdr", "bonferroni"}
        How the p-values allow for all clusters, factors and groups. "fdr" is Benjamini and Hochberg's.

    Returns
    -------
    DataFrame
        A line per cluster and group or trait, best first in each cluster: `cluster` (its position), `factor`,
        `group` (blank for a trait), `direction` ("up" or "down"), `n_samples`, `effect`, `correlation`,
        `p_value` and `p_adjusted`. `effect` is the group's mean activity less that of the others, or the
        slope per unit of a trait. Its `attrs` hold the number of `measured` samples, of columns that are not
        in the sheet (`unmapped`), and of groups and traits (`sets_tested`).
    """
    activities: Iterable[np.ndarray]
    if isinstance(clusters, pd.DataFrame):
        matrix = Matrix(np.zeros((1, clusters.shape[1])), None, clusters.columns)
        activities, lost = clusters.to_numpy(float), clusters.attrs.get("adjusted_share", 0)
    else:
        matrix, members = unpack(clusters)
        activities, lost = (cluster.activity for cluster in members), matrix.preparation.adjusted_share
    matched = match_annotations(matrix) if samples is None else match_samples(sample_groups(matrix, samples))
    return matched.test(activities, alpha, correction, lost)


class _Factor(NamedTuple):
    """`values` has each column's trait, or its position in `groups`. NaN where the sheet has neither."""

    name: str
    values: np.ndarray
    groups: list[str]
    tested: np.ndarray

    def test(self, activity: np.ndarray, lost: float) -> Iterable[tuple[Any, ...]]:
        """For each group: its name, whether it mirrors the line before, and its figures."""
        is_known = ~np.isnan(activity + self.values)
        if is_known.sum() < _FEWEST_SAMPLES:
            return []
        activity, values = activity[is_known], self.values[is_known]
        if not self.groups:
            return [("", False, *(figure[0] for figure in follow_trait(activity, values, lost)))]
        found = compare_groups(activity, values.astype(int), len(self.groups), lost)
        is_pair = len(self.groups) == len(self.tested) == 2
        if is_pair:
            found.p_value[:] = found.p_value.min()
        return [(self.groups[i], is_pair and i == 1, *(figure[i] for figure in found)) for i in self.tested]


class MatchedSamples(NamedTuple):
    """A sample sheet's factors, ready to test."""

    factors: list[_Factor]
    facts: dict[str, int]
    summary: str
    cell_types: str | None = None

    def test(
        self, activities: Iterable[np.ndarray], alpha: float = 0.05, correction: str = "fdr", lost: float = 0
    ) -> pd.DataFrame:
        check_choice("correction", correction, CORRECTIONS)
        alpha = check_number("alpha", alpha, 0, 1)
        lines = [
            (position, factor.name, *line)
            for position, activity in enumerate(activities)
            for factor in self.factors
            for line in factor.test(activity, lost)
        ]
        table = pd.DataFrame(lines, columns=["cluster", "factor", "group", "mirrors", *Associations._fields])
        # The two groups of a factor are one test.
        is_own = ~table["mirrors"].to_numpy(bool)
        adjusted = adjust_p_values(table["p_value"].to_numpy(float)[is_own], correction)
        table["p_adjusted"] = adjusted[np.cumsum(is_own) - 1]
        table["direction"] = np.where(table["correlation"] < 0, "down", "up")
        table = table[table["p_adjusted"] <= alpha]
        # Among thousands of cells nearly all is significant, so the types that have a program come first.
        is_first = (table["factor"] == self.cell_types) & (table["direction"] == "up")
        table["lead"] = np.where(is_first, table["correlation"], 0)
        order = {"cluster": True, "lead": False, "p_value": True, "direction": False}
        table = table.sort_values(list(order), ascending=list(order.values()))
        table = table[_COLUMNS].reset_index(drop=True)
        table.attrs = dict(self.facts)
        return table


def match_samples(sheet: Mapping[str, Sequence[str]]) -> MatchedSamples:
    """The traits, and the groups of two or more. A column that a factor leaves blank plays no part in it."""
    factors = [factor for name, cells in sheet.items() for factor in _factors(name, cells)]
    if not factors:
        raise InputError("the sample sheet has no column of numbers, and none with groups of two or more")
    return _matched(factors)


def match_annotations(matrix: Matrix) -> MatchedSamples:
    """The groupings and traits that came with the matrix."""
    factors = [_grouping(name, cells) for name, cells in groupings(matrix).items()]
    factors += [_trait(name, cells) for name, cells in traits(matrix).items()]
    if not factors:
        raise InputError("the columns have no groups or traits; give a sample sheet")
    matched = _matched(factors)._replace(
        cell_types=factors[0].name if matrix.preparation.kind == "cells" else None
    )
    return matched._replace(summary=f"{matched.summary.partition(';')[0]}.")


def _matched(factors: list[_Factor]) -> MatchedSamples:
    is_listed = np.any([~np.isnan(factor.values) for factor in factors], axis=0)
    n_traits, n_groups = sum(not factor.groups for factor in factors), sum(len(f.tested) for f in factors)
    unmapped = int((~is_listed).sum())
    tested = " and ".join(
        counted(count, noun) for count, noun in ((n_groups, "sample group"), (n_traits, "trait")) if count
    )
    return MatchedSamples(
        factors,
        {"unmapped": unmapped, "measured": int(is_listed.sum()), "sets_tested": n_groups + n_traits},
        f"{tested} tested; {unmapped:,} of {len(is_listed):,} columns are not in the sheet.",
    )


def _factors(name: str, cells: Sequence[str]) -> Iterable[_Factor]:
    grouping = _grouping(name, cells)
    if len(grouping.groups) > 2 and as_numbers(cells) is not None:
        yield _trait(name, cells)
        if len(grouping.tested) < len(grouping.groups):
            return
    if len(grouping.groups) > 1 and len(grouping.tested):
        yield grouping


def _grouping(name: str, cells: Sequence[str]) -> _Factor:
    codes, groups = pd.factorize(np.array([cell or None for cell in cells], object))
    tested = np.flatnonzero(np.bincount(codes[codes >= 0]) > 1)
    return _Factor(name, np.where(codes < 0, np.nan, codes), groups.tolist(), tested)


def _trait(name: str, cells: Sequence[str]) -> _Factor:
    return _Factor(name, np.asarray(as_numbers(cells)), [], np.empty(0, int))
