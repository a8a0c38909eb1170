"""Test clusters' activities against the groups and traits of a sample sheet."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from patternfold.core.chunks import present_means, sample_rows, unit_rows
from patternfold.core.errors import InputError, check_choice, check_number
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import Preparation
from patternfold.io.sheets import sample_groups
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters, unpack
from patternfold.results.groups import groupings, traits
from patternfold.stats.background import row_quantiles
from patternfold.stats.covariates import confounding, covariates_of
from patternfold.stats.design import Design, Factor, read_design
from patternfold.stats.hypergeometric import CORRECTIONS, adjust_p_values
from patternfold.stats.linear_model import fit_contrasts, group_means

_FEWEST_SAMPLES = 4
_FEWEST_CELLS = 3  # of a donor in a group. The mean of fewer is mostly noise, and would drown the others'.
_COLUMNS = [
    *("cluster", "factor", "group", "direction", "n_samples", "effect", "correlation", "p_value"),
    *("p_adjusted", "explained", "against", "within", "unit", "n_units"),
]


def enrich_samples(
    clusters: Clusters | Cluster | pd.DataFrame,
    samples: Any = None,
    *,
    unit: str | None = None,
    within: str | None = None,
    reference: Any = None,
    alpha: float = 0.05,
    correction: str = "fdr",
) -> pd.DataFrame:
    """The sample groups in which each cluster's activity is high or low, and the traits that it follows.

    Each factor has a linear model, with any covariates that the search adjusted for. It is fitted to the
    units' mean activities, and is paired where most units are in several groups.

    Parameters
    ----------
    clusters : Clusters, Cluster, or the activities from `Clusters.project`
    samples : path of a sample sheet, DataFrame, Series or dict, optional
        One column, or the index, names the samples. Each other one is a factor, such as treatment or age.
        By default, the columns' own annotations, such as an AnnData's `obs`.
    unit : str, optional
        The annotation that says which columns are of one donor. By default one that is named like it, or
        else one within whose groups a factor is constant.
    within : str, optional
        An annotation, such as the cell type, in each group of which the other factors are tested apart.
    reference : str or list of str, optional
        The group that the others of its factor are compared with. By default one that is named like a
        control. With none, each group is compared with all the others.
    alpha : float
        The largest corrected p-value to list. 1 lists every test.
    correction : {"fdr", "bonferroni"}
        How the p-values allow for all clusters, factors and groups. "fdr" is Benjamini and Hochberg's.

    Returns
    -------
    DataFrame
        A line per cluster and group or trait, with the factor that explains most of a cluster first:
        `cluster` (its position), `factor`, `group` (blank for a trait), `direction` ("up" or "down"),
        `n_samples`, `effect`, `correlation`, `p_value`, `p_adjusted`, `explained` (the factor's share of the
        activity's variance), `against` (the reference), `within`, `unit` and `n_units`. `effect` is a
        difference of means, or the slope per unit of a trait. A factor with one unit a side has no p-value.
        `attrs` hold `notes`, and the number of `measured` samples, of columns that are not in the sheet
        (`unmapped`), and of groups and traits (`sets_tested`).

    Examples
    --------
    >>> activity = pd.DataFrame([[0.1, -0.1, 0.0, 2.1, 1.9, 2.0]], columns=list("abcdef"))
    >>> table = enrich_samples(activity, dict(zip("abcdef", ["control"] * 3 + ["drug"] * 3)))
    >>> table[["group", "direction", "against"]].values.tolist()
    [['drug', 'up', 'control']]
    """
    check_choice("correction", correction, CORRECTIONS)
    alpha = check_number("alpha", alpha, 0, 1)
    matrix, activities = _activities(clusters)
    sheet = groupings(matrix) | traits(matrix) if samples is None else sample_groups(matrix, samples)
    if not sheet:
        raise InputError("the columns have no groups or traits; give a sample sheet")
    design = read_design(sheet, matrix, unit, within, reference)
    covariates = covariates_of(matrix.preparation.covariates or {}, ~np.isnan(activities).all(axis=1))
    table = _listed(
        list(_all_tests(activities, design, covariates.basis)), alpha, correction, design.is_cells
    )

    is_listed = np.any([~np.isnan(factor.values) for factor in design.factors], axis=0)
    n_tested = sum(max(len(f.groups) - (f.reference is not None), 1) for f in design.factors)
    table.attrs = {"unmapped": int((~is_listed).sum()), "measured": int(is_listed.sum())}
    table.attrs["sets_tested"] = n_tested
    table.attrs["notes"] = [*design.notes, *confounding(covariates, sheet), *_advice(matrix, design.factors)]
    return table


def _activities(clusters: Clusters | Cluster | pd.DataFrame) -> tuple[Matrix, np.ndarray]:
    """A matrix that describes the columns, and columns x clusters."""
    if isinstance(clusters, pd.DataFrame):
        preparation = Preparation(
            clusters.attrs.get("kind", "bulk"), covariates=clusters.attrs.get("covariates")
        )
        matrix = Matrix(np.zeros((1, clusters.shape[1])), None, clusters.columns, preparation=preparation)
        return matrix, np.ascontiguousarray(clusters.to_numpy(float).T)
    matrix, members = unpack(clusters)
    activities = np.reshape([cluster.activity for cluster in members], (-1, matrix.shape[1]))
    return matrix, np.ascontiguousarray(activities.T)


def _all_tests(activities: np.ndarray, design: Design, covariates: np.ndarray) -> Iterator[pd.DataFrame]:
    """Clusters that have an activity in the same columns share their fits."""
    alike: dict[bytes, list[int]] = {}
    for position, holes in enumerate(np.isnan(activities).T):
        alike.setdefault(holes.tobytes(), []).append(position)
    for positions, factor in product(alike.values(), design.factors):
        cols = np.flatnonzero(~np.isnan(activities[:, positions[0]] + factor.values))
        if len(cols) < _FEWEST_SAMPLES:
            continue
        own = activities[np.ix_(cols, positions)]
        known = {"cluster": np.array(positions), "explained": _explained(own, factor, cols)}
        strata = {"": slice(None)} if factor.name == design.within else design.strata(cols)
        for stratum, part in strata.items():
            if design.is_cells and factor.unit != "cells" and len(cols[part]):
                samples = _samples(factor.values[cols[part]], factor, cols[part])[0]
                part = np.arange(len(cols))[part][np.bincount(samples)[samples] >= _FEWEST_CELLS]
            if len(cols[part]) >= _FEWEST_SAMPLES:
                lines = known | _tests(own[part], factor, cols[part], covariates[cols[part]])
                columns = np.broadcast_arrays(*lines.values())
                frame = pd.DataFrame({name: each.ravel() for name, each in zip(lines, columns, strict=True)})
                yield frame.assign(factor=factor.name, within=stratum, unit=factor.unit)


def _tests(
    activities: np.ndarray, factor: Factor, cols: np.ndarray, covariates: np.ndarray
) -> dict[str, Any]:
    """Figures that broadcast to contrasts x clusters."""
    values = factor.values[cols]
    samples, blocks = _samples(values, factor, cols)
    means, covariates, levels = (group_means(samples, each) for each in (activities, covariates, values))
    if not factor.groups:
        tests = fit_contrasts(means, levels[:, None], np.ones((1, 1)), covariates, blocks)
        figures: dict[str, Any] = {
            "group": "",
            "against": "",
            "n_samples": len(cols),
            "n_units": len(np.unique(factor.units[cols])),
        }
        figures |= {"correlation": _correlations(activities, values), "is_mirror": False, "is_plain": True}
        return figures | {"effect": tests.effects, "p_value": tests.p_values}

    present, codes, sizes = np.unique(values.astype(int), return_inverse=True, return_counts=True)
    own = np.eye(len(present))
    terms = own[np.searchsorted(present, np.rint(levels))]
    n_units, has_reference = terms.sum(axis=0), factor.reference is not None
    others = (1 - own) * (present == factor.reference if has_reference else n_units)
    is_tested = (sizes > 1) & others.any(axis=1)
    contrasts = own - others / np.maximum(others.sum(axis=1, keepdims=True), 1)
    tests = fit_contrasts(means, terms, contrasts, covariates, blocks)
    is_replicated = (n_units > 1) & ((others > 0) @ n_units > 1)
    # Against all others, every group is "down" if one is up. So a group must leave the middle one too.
    departures = tests.coefficients - np.median(
        np.repeat(tests.coefficients, n_units.astype(int), axis=0), axis=0
    )
    is_plain = has_reference | (len(present) == 2) | (2 * departures * tests.effects > tests.effects**2)
    shifts = group_means(codes, activities) - activities.mean(axis=0)
    spreads = np.outer(np.sqrt(np.maximum(len(cols) / sizes - 1, 1e-9)), activities.std(axis=0) + 1e-300)
    names = np.array([*factor.groups, ""], object)
    figures = {
        "group": names[present, None],
        "n_samples": sizes[:, None],
        "n_units": n_units.astype(int)[:, None],
        "effect": tests.effects,
        "p_value": np.where(is_replicated[:, None], tests.p_values, np.nan),
        "correlation": shifts / spreads,
        "is_plain": is_plain,
        "is_mirror": (is_tested.sum() == len(present) == 2) & (present == present[-1])[:, None],
    }
    against = names[-1 if factor.reference is None else factor.reference]
    return {name: each[is_tested] for name, each in figures.items()} | {"against": against}


def _samples(values: np.ndarray, factor: Factor, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's pseudo-bulk sample, which is its unit's columns of one group; and each sample's block.

    A trait that varies within a unit parts it into its lower and upper columns.
    """
    units = np.unique(factor.units[cols], return_inverse=True)[1]
    sides = values if factor.groups else values > group_means(units, values)[units] + 1e-9 * np.ptp(values)
    _, firsts, samples = np.unique(units * (sides.max() + 1) + sides, return_index=True, return_inverse=True)
    is_paired = np.mean(np.bincount(units[firsts]) > 1) >= 0.5
    return samples, units[firsts] * is_paired


def _correlations(activities: np.ndarray, trait: np.ndarray) -> np.ndarray:
    return (
        unit_rows(trait[None] - trait.mean())
        @ activities
        / (activities.std(axis=0) * len(trait) ** 0.5 + 1e-300)
    )


def _explained(activities: np.ndarray, factor: Factor, cols: np.ndarray) -> np.ndarray:
    """Each activity's R², adjusted for the number of groups."""
    if factor.groups:
        _, codes, sizes = np.unique(factor.values[cols], return_inverse=True, return_counts=True)
        between = sizes @ (group_means(codes, activities) - activities.mean(axis=0)) ** 2 / len(cols)
        shares, n_terms = between / (activities.var(axis=0) + 1e-300), len(sizes)
    else:
        shares, n_terms = _correlations(activities, factor.values[cols])[0] ** 2, 2
    return np.clip(1 - (1 - shares) * (len(cols) - 1) / max(len(cols) - n_terms, 0.5), 0, 1)


def _listed(parts: list[pd.DataFrame], alpha: float, correction: str, is_cells: bool) -> pd.DataFrame:
    """Each factor is corrected apart, or the many findings of one would lower the bar for another."""
    if not parts:
        return pd.DataFrame(columns=_COLUMNS)
    table = pd.concat(parts, ignore_index=True).dropna(subset="effect").assign(p_adjusted=np.nan)
    tested = table.dropna(subset="p_value").groupby("factor")
    for _, lines in tested:
        is_own = ~lines["is_mirror"].to_numpy(bool)  # The two groups of a factor are one test.
        own = np.sort(lines["p_value"].to_numpy()[is_own])
        adjusted = np.interp(lines["p_value"], own, adjust_p_values(own, correction))
        table.loc[lines.index, "p_adjusted"] = np.minimum(adjusted * tested.ngroups, 1)
    is_found = table["is_plain"] & ((table["p_adjusted"] <= alpha) | ~table["factor"].isin(tested.groups))
    table = table[is_found | (alpha == 1)]
    table["direction"] = np.where(table["effect"] < 0, "down", "up")
    # Among cells, a program is known by the type that has it.
    table["strength"] = (table["correlation"] if is_cells else table["correlation"].abs()).round(9)
    order = ["cluster", "explained", "strength", "direction"]
    return table.sort_values(order, ascending=[True, False, False, False])[_COLUMNS].reset_index(drop=True)


def _advice(matrix: Matrix, factors: list[Factor]) -> Iterator[str]:
    """Where one factor of several holds most of the matrix's variance, it may hide the others."""
    if matrix.is_sparse or len({factor.name for factor in factors}) < 2:
        return
    rows = matrix.values[sample_rows(matrix.shape)].astype(float)
    rows -= present_means(rows, axis=1)[:, None]
    rows = np.nan_to_num(rows - row_quantiles(rows.T, 0.5)).T
    variances = rows.var(axis=0) + 1e-300
    columns = {factor.name: np.flatnonzero(~np.isnan(factor.values)) for factor in factors}
    shares = {
        f.name: np.average(_explained(rows[columns[f.name]], f, columns[f.name]), weights=variances)
        for f in factors
    }
    if shares[name := max(shares, key=shares.__getitem__)] > 0.5:
        yield (
            f"{name} explains {shares[name]:.0%} of the variance. If it is not what you study, "
            "adjust_for (--adjust-for) takes it out."
        )
