"""The kernels for single cells: seeds from a tree of genes, their programs, and a test on the values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from patternfold.core.chunks import unit_rows
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import detected_values
from patternfold.core.words import counted
from patternfold.discovery.branches import BRANCHES_PER_TASK, branches
from patternfold.discovery.candidates import (
    Branch,
    BroadProgram,
    Candidate,
    ChanceTest,
    SeedTask,
    fresh_rows,
    in_groups,
)
from patternfold.discovery.cells.activity import Activities
from patternfold.discovery.cells.axes import CellAxes, cell_axes
from patternfold.discovery.cells.programs import (
    ALL_CELLS,
    TREE_GENES,
    broad_programs,
    gene_view,
    specific_groups,
)
from patternfold.discovery.cells.significance import program_evidence
from patternfold.discovery.driver import Driver, Findings
from patternfold.discovery.evidence import p_value
from patternfold.discovery.options import DiscoveryOptions, places_among
from patternfold.results.batch import Batch
from patternfold.results.profile import Profile, high_columns

# What a better program explains is no evidence for one whose activity has this correlation with its own.
_ALIKE = 0.7
_BRANCHES = 200  # Cells have a few dozen programs, and each branch takes a pass over its genes.
_SAME = 0.95  # From this correlation, a population only repeats a better program.


def search_cells(
    matrix: Matrix, options: DiscoveryOptions, covariates: np.ndarray | None, driver: Driver
) -> Findings:
    """A cluster's columns are the cells in which its program is on."""
    values = detected_values(matrix)
    axes = cell_axes(values, covariates, driver.n_jobs, driver.client, driver.reach)
    inside = replace(options, rows=places_among(options.rows, axes.genes, matrix.row_names))
    if len(axes.genes) < options.min_rows or axes.is_cell.sum() < options.min_cols:
        return Findings.none()
    search = CellSearch(values, axes, inside)
    # What is left after the passes is too little to send to a cluster.
    findings = replace(driver, client=None).run(search, matrix, options, axes.genes, ALL_CELLS)
    profiles = [search.profile(candidate) for candidate in findings.fitted]
    members = Batch.from_members(
        (axes.genes[candidate.rows], search.cells_of(profile))
        for candidate, profile in zip(findings.fitted, profiles, strict=True)
    )
    n_empty = int(np.sum(~axes.is_cell))
    note = f"{counted(n_empty, 'barcode')} with too few genes to be a cell got no activity."
    notes = ["Genes are compared with depth and counting noise taken out, which hide a faint gene's pattern."]
    return findings._replace(members=members, profiles=profiles, notes=notes + [note] * bool(n_empty))


class CellSearch:
    """Over the genes of `axes`, among which `options.rows` are positions."""

    def __init__(self, values: Any, axes: CellAxes, options: DiscoveryOptions) -> None:
        self._values, self._axes, self._options = values, axes, options
        self._view, self._activities = gene_view(axes), Activities(axes)
        self._required = np.array(options.rows, np.int64)
        self._pattern = cache(lambda each: unit_rows(self._activities.pattern(each.rows)[None])[0])
        self.profile = cache(lambda each: self._activities.profile(each.rows))

    def seed_tasks(self) -> list[SeedTask]:
        return [CellSearch._branches, CellSearch._broad_programs]

    def shortlist(self, seeds: list[Any]) -> list[list[Branch]]:
        return in_groups([seed for seed in seeds if isinstance(seed, Branch)], BRANCHES_PER_TASK)

    def fit(self, seeds: list[Branch]) -> Sequence[Candidate]:
        fixed = self._options.min_rows, self._required
        return [
            each
            for seed in seeds
            for each in specific_groups(self._values, self._axes, self._view, seed, *fixed)
        ]

    @property
    def test(self) -> ChanceTest:
        return self._p_value

    def cells_of(self, profile: Profile) -> np.ndarray:
        """Those in which the program is on, and no fewer than were asked for."""
        highest = np.argsort(-profile.activity, kind="stable")[: self._options.min_cols]
        return np.union1d(high_columns(profile.activity), highest)

    def _branches(self) -> list[Branch]:
        return branches(self._view, TREE_GENES, _BRANCHES, self._options)

    def _broad_programs(self) -> list[Any]:
        return broad_programs(self._axes, self._view, self._options.min_rows, self._required)

    def _p_value(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        """Infinite if the program is off in a cell that it must include."""
        patterns = np.array([self._pattern(each) for each in (*better, candidate)])
        rows, known, likeness = candidate.rows, None, patterns[:-1] @ patterns[-1]
        if isinstance(candidate, BroadProgram):
            if likeness.max(initial=0) > _SAME:
                return 1.0
        else:
            if 2 * len(rows := rows[fresh_rows(rows, candidate.cols, better)]) <= len(candidate.rows):
                return 1.0
            if likeness.max(initial=0) > _ALIKE:
                known = self.profile(better[likeness.argmax()]).activity
        rows = rows[np.argsort(-self._view.amplitudes[rows], kind="stable")]
        chance = p_value(program_evidence(self._values, self._axes, rows, known))
        if chance > self._options.alpha:
            return chance
        profile = self.profile(candidate)
        if not np.isin(self._options.cols, self.cells_of(profile)).all():
            return np.inf
        return chance if len(high_columns(profile.activity)) >= self._options.min_cols else 1.0
