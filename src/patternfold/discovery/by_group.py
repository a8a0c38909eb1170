"""`discover(by=...)`: search each patient or study apart, and keep the programs that recur."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from patternfold.core.adjustment import Unadjusted, covariate_basis
from patternfold.core.blas import one_blas_thread
from patternfold.core.chunks import row_correlations
from patternfold.core.clock import Deadline
from patternfold.core.errors import InputError
from patternfold.core.ids import abridge
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.discovery.compare import gene_sets
from patternfold.discovery.driver import Driver, Findings
from patternfold.discovery.options import USUAL_LIST, DiscoveryOptions
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters
from patternfold.results.groups import coded
from patternfold.results.profile import Profile, fit_profile, high_columns
from patternfold.stats.enrichment import searched_rows
from patternfold.stats.recurrence import GeneSet, Recurrent, match_table, recurrent_programs

_FEWEST_CELLS, _FEWEST_SAMPLES = 30, 4
_PASSES = 8  # over a sparse matrix, each of which holds a copy of that share of the groups

Search = Callable[[Matrix, DiscoveryOptions, Unadjusted, Driver], Findings]


def search_by(
    labels: list[str],
    search: Search,
    matrix: Matrix,
    options: DiscoveryOptions,
    before: Unadjusted,
    driver: Driver,
) -> Findings:
    """`labels` has each column's group. A blank is in none, but gets an activity all the same."""
    codes, names = coded(labels)
    fewest = max(_FEWEST_CELLS if matrix.preparation.kind == "cells" else _FEWEST_SAMPLES, options.min_cols)
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    columns = np.split(np.argsort(codes, kind="stable")[np.sum(codes < 0) :], np.cumsum(sizes)[:-1])
    if len(groups := np.flatnonzero(sizes >= fewest)) < 2:
        raise InputError(
            f"by needs two groups of {fewest} columns or more; {len(groups)} of {len(names):,} have them"
        )

    sets: list[GeneSet] = []
    is_searched, stats = np.zeros((len(names), matrix.shape[0]), bool), {}
    tasks = zip(groups, _parts(matrix, before, [columns[group] for group in groups]), strict=True)
    with Workers((search, replace(options, n_clusters=None)), driver.n_jobs, driver.client) as workers:
        for group, own, searched, tests in workers.map(_search_group, tasks):
            sets += own
            is_searched[group], stats[group] = searched, tests
            driver.show(len(stats) / len(groups))
            if driver.deadline.passed():
                break

    programs = _distinct(recurrent_programs(sets, is_searched, options.min_rows), options.max_overlap)
    listed = programs[: options.n_clusters or USUAL_LIST]
    members, profiles = [], []
    for program in listed:
        rows = np.sort(program.genes)
        cols, profile = _mean_profile(matrix, rows, before.covariates)
        members.append((rows, cols))
        profiles.append(profile)
    # The second best group's test, since two must have it.
    passed = [
        sorted(stats[g][match[1]] for g, match in enumerate(each.matches) if match[1] is not None)
        for each in listed
    ]
    figures = {
        "n_groups": np.array([each.n_present for each in listed], int),
        "score": np.array([each.n_present / len(stats) for each in listed]),
        "p_value": np.array([each[1][0] for each in passed]),
        "scope": np.array([each[1][1] for each in passed], str),
        "explained": np.array([np.sum(each.correlations**2) / matrix.shape[0] for each in profiles]),
    }
    notes = [f"{len(stats):,} groups were searched apart, and these programs are those in two or more."]
    if small := [name for name, size in zip(names, sizes, strict=True) if size < fewest]:
        notes.append(f"Too small to search, with under {fewest} columns: {abridge(small, 20)}.")
    tables = {"recurrence": match_table(listed, names, ("cluster", "group"))}
    n_more, is_complete = len(programs) - len(listed), len(stats) == len(groups)
    return Findings(Batch.from_members(members), figures, n_more, 0, is_complete, (), profiles, notes, tables)


def _parts(
    matrix: Matrix, before: Unadjusted, groups: list[np.ndarray]
) -> Iterator[tuple[Matrix, Unadjusted]]:
    """Taking each group from a CSR array would take a pass over all of it."""
    for batch in filter(len, np.array_split(np.arange(len(groups)), _PASSES)):
        values = matrix.values[:, np.concatenate([groups[group] for group in batch])]
        values, start = values.tocsc() if matrix.is_sparse else values, 0
        for cols in (groups[group] for group in batch):
            part = Matrix(
                values[:, start : (start := start + len(cols))],
                absent=matrix.absent,
                preparation=matrix.preparation,
            )
            if before.matrix.values is matrix.values:
                yield (
                    part,
                    Unadjusted(
                        part,
                        None if before.covariates is None else covariate_basis(before.covariates[cols]),
                        before.spreads,
                    ),
                )
            else:
                yield part, before.part(np.arange(matrix.shape[0]), cols)


def _search_group(shared: tuple[Search, DiscoveryOptions], task: Any) -> tuple[Any, ...]:
    (search, options), (group, (part, before)) = shared, task
    with one_blas_thread():
        findings = search(part, options, before, Driver(1, None, Deadline(None), lambda share: None))
    found = Clusters(part, [findings.members], {"pattern": options.pattern}, profiles=findings.profiles)
    tests = list(zip(findings.stats["p_value"].tolist(), findings.stats["scope"].tolist(), strict=True))
    return group, gene_sets(group, found, np.arange(part.shape[0])), searched_rows(found), tests


def _distinct(programs: list[Recurrent], max_overlap: float) -> list[Recurrent]:
    kept: list[Recurrent] = []
    for program in programs:
        shared = np.array([len(np.intersect1d(program.genes, other.genes)) for other in kept])
        if (
            shared
            <= max_overlap * (len(program.genes) + np.array([len(other.genes) for other in kept]) - shared)
        ).all():
            kept.append(program)
    return kept


def _mean_profile(
    matrix: Matrix, rows: np.ndarray, covariates: np.ndarray | None
) -> tuple[np.ndarray, Profile]:
    """Its columns, and the members' plain mean. The whole matrix's axes would be those of the patients."""
    if matrix.preparation.kind != "cells":
        cols = np.arange(matrix.shape[1])
        return cols, fit_profile(matrix.block(rows), cols, ["shift"])
    members = Matrix(matrix.values[rows], absent=matrix.absent)
    activity = members.values.mean(axis=0, dtype=float)
    if covariates is not None:  # The values of cells keep them, so as to stay sparse.
        activity -= covariates @ (activity @ covariates)
    correlations = row_correlations(members, activity[None])[:, 0]
    return high_columns(activity), Profile("shift", np.ones(len(rows)), correlations, activity)
