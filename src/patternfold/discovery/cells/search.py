"""The kernels for single cells: seeds from a tree of genes, their programs, and a test on the values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from patternfold.core.adjustment import Adjustment
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import detected_values
from patternfold.core.words import counted
from patternfold.discovery.candidates import Candidate, ChanceTest, Seed, SeedTask, fresh_rows, in_groups
from patternfold.discovery.cells.activity import Activities
from patternfold.discovery.cells.axes import CellAxes, cell_axes
from patternfold.discovery.cells.programs import ALL_CELLS, TREE_GENES, fit_program, gene_view
from patternfold.discovery.cells.significance import program_evidence
from patternfold.discovery.dense.programs import branch_seeds, neighbour_seeds
from patternfold.discovery.dense.views import normalise
from patternfold.discovery.driver import Driver, Findings
from patternfold.discovery.evidence import p_value
from patternfold.discovery.options import DiscoveryOptions, places_among
from patternfold.results.batch import Batch
from patternfold.results.profile import Profile, high_columns

# What a better program explains is no evidence for one whose activity has this correlation with its own.
_ALIKE = 0.7
_FEWEST_SEEDS, _SEEDS_PER_CLUSTER = 200, 6  # Near-copies and noise take most of them.
_SEEDS_PER_TASK, _NEIGHBOURHOODS = 64, 30


def search_cells(
    matrix: Matrix, options: DiscoveryOptions, adjustment: Adjustment | None, driver: Driver
) -> Findings:
    """A cluster's columns are the cells in which its program is on."""
    values = detected_values(matrix)
    axes = cell_axes(values, adjustment and adjustment.basis, driver.n_jobs, driver.client, driver.deadline)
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
    is_complete = findings.is_complete and axes.is_complete
    return findings._replace(
        members=members, profiles=profiles, notes=[note] * bool(n_empty), is_complete=is_complete
    )


class CellSearch:
    """Over the genes of `axes`, among which `options.rows` are positions."""

    def __init__(self, values: Any, axes: CellAxes, options: DiscoveryOptions) -> None:
        self._values, self._axes, self._options = values, axes, options
        self._view, self._activities = gene_view(axes), Activities(axes)
        self._required = np.array(options.rows, np.int64)
        self._profiles: dict[bytes, Profile] = {}

    def seed_tasks(self) -> list[SeedTask]:
        return [CellSearch._tree_seeds]

    def shortlist(self, seeds: list[Seed]) -> list[list[Seed]]:
        return in_groups(seeds, _SEEDS_PER_TASK)

    def fit(self, seeds: list[Seed]) -> list[Candidate]:
        fixed = self._options.min_rows, self._required
        return [
            each for seed in seeds for each in fit_program(self._values, self._axes, self._view, seed, *fixed)
        ]

    @property
    def test(self) -> ChanceTest:
        return self._p_value

    def profile(self, candidate: Candidate) -> Profile:
        key = candidate.rows.tobytes()
        if key not in self._profiles:
            self._profiles[key] = self._activities.profile(candidate.rows)
        return self._profiles[key]

    def cells_of(self, profile: Profile) -> np.ndarray:
        """Those in which the program is on, and no fewer than were asked for."""
        highest = np.argsort(-profile.activity, kind="stable")[: self._options.min_cols]
        return np.union1d(high_columns(profile.activity), highest)

    def _tree_seeds(self) -> list[Seed]:
        count = max(_FEWEST_SEEDS, _SEEDS_PER_CLUSTER * self._options.n_clusters)
        min_rows = self._options.min_rows
        seeds = branch_seeds(self._view, "cells", count, min_rows, self._required, TREE_GENES)
        if len(self._required):
            seeds += neighbour_seeds(self._view, _NEIGHBOURHOODS, min_rows, self._required)
        return seeds

    def _p_value(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        """Infinite if the program is off in a cell that it must include."""
        rows = candidate.rows[fresh_rows(candidate.rows, candidate.cols, better)]
        if 2 * len(rows) <= len(candidate.rows):
            return 1.0
        rows = rows[np.argsort(-self._view.amplitudes[rows], kind="stable")]
        known = self._likest_activity(candidate, better)
        chance = p_value(program_evidence(self._values, self._axes, rows, known))
        if chance > self._options.alpha:
            return chance
        profile = self.profile(candidate)
        if not np.isin(self._options.cols, self.cells_of(profile)).all():
            return np.inf
        return chance if len(high_columns(profile.activity)) >= self._options.min_cols else 1.0

    def _likest_activity(self, candidate: Candidate, better: Sequence[Candidate]) -> np.ndarray | None:
        """That of the better program whose activity is most like this one's, if any is much like it."""
        patterns = np.array([self._activities.pattern(each.rows) for each in (*better, candidate)])
        normalise(patterns)
        likeness = patterns[:-1] @ patterns[-1]
        return self.profile(better[likeness.argmax()]).activity if likeness.max(initial=0) > _ALIKE else None
