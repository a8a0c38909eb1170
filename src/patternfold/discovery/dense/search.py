"""The searches of dense values: for programs and blocks, and for pClusters tightened from both."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from patternfold.core.adjustment import Unadjusted
from patternfold.core.chunks import dense_rows
from patternfold.core.ids import abridge
from patternfold.core.tightness import pattern_values
from patternfold.discovery.branches import BRANCHES_PER_TASK
from patternfold.discovery.candidates import (
    Branch,
    Candidate,
    ChanceTest,
    Fitted,
    Program,
    Seed,
    SeedTask,
    in_groups,
)
from patternfold.discovery.dense.block_search import BlockSearch
from patternfold.discovery.dense.programs import ProgramSearch
from patternfold.discovery.dense.significance import SurrogateTest
from patternfold.discovery.dense.tightening import Tightening, exact_values
from patternfold.discovery.dense.values import working_values
from patternfold.discovery.options import DiscoveryOptions
from patternfold.results.profile import Profile, fit_profile
from patternfold.stats.background import row_quantiles

_CLIMBS_PER_TASK, _CLIMBED_BRANCHES = 8, 150
_APART, _FEWEST_ROWS = 2, 100  # A column stands apart with this many times the usual noise, in so many rows.
_SAME_UNIT = 3  # Rows whose spreads are within this factor of the usual one are in the same unit.
_NOTABLE_SHARE = 0.01


class DenseSearch:
    """Over values with no empty row or column. NaN is missing."""

    def __init__(
        self,
        values: np.ndarray,
        before: Unadjusted,
        options: DiscoveryOptions,
        reach: Callable[[float], None],
    ) -> None:
        self._given, self._options = values, options
        shifts = pattern_values(values, "scale") if options.pattern == "scale" else values
        given, covariates, spreads = shifts, None, None
        self._units = np.ones(len(values))
        if options.pattern != "scale" and (before.covariates is not None or before.spreads is not None):
            given, covariates, spreads = dense_rows(before.matrix), before.covariates, before.spreads
        if spreads is not None and not options.is_exact:
            # Each row has a factor of its own anyway. z-scores would only make the noise of low counts loud.
            is_usual = np.abs(np.log(spreads / np.median(spreads))) < np.log(_SAME_UNIT)
            self._units = np.where(is_usual, spreads, np.median(spreads))
            shifts, spreads = values * self._units[:, None], spreads / self._units
        self._values = working_values(shifts, given, covariates, spreads, reach)
        self.programs = ProgramSearch(self._values.residuals, options, reach)
        self.blocks = BlockSearch(self._values.scaled, self.programs.axes, options)

    def notes(self, col_names: np.ndarray, listed: Sequence[Fitted]) -> list[str]:
        censored, shared, notes = self._values.censored_share, self._values.residuals.shared, []
        if censored >= _NOTABLE_SHARE:
            notes.append(f"{censored:.0%} of the values are at a detection limit, and seed no cluster.")
        if shared >= _NOTABLE_SHARE:
            notes.append(f"Effects of whole columns, {shared:.0%} of a usual row's variance, were taken out.")
        programs = [Branch(each.rows, each.factors) for each in listed if isinstance(each, Program)]
        if any(self.programs.values_of(each)[1] for each in programs):
            notes.append(
                "The main difference among the samples is far stronger than the rest, so it was taken out "
                "of the activities and correlations of the programs that do not follow it."
            )
        apart = np.flatnonzero(self.programs.axes.scales < 1 / _APART)
        if 0 < len(apart) <= 1 + len(col_names) / 10 and len(self._given) >= _FEWEST_ROWS:
            names = abridge(col_names[apart].tolist())
            notes.append(f"Standing apart from all other samples, and so making no program: {names}.")
        return notes

    def seed_tasks(self) -> list[SeedTask]:
        return [_branches, _broad_programs, *self.blocks.seed_tasks()]

    def shortlist(self, seeds: list[Any]) -> list[list[Any]]:
        branches = [seed for seed in seeds if isinstance(seed, Branch)]
        spikes = [seed for seed in seeds if isinstance(seed, Seed)]
        return self._program_tasks(branches) + in_groups(
            self.blocks.shortlist(spikes, branches), _CLIMBS_PER_TASK
        )

    def _program_tasks(self, branches: list[Branch]) -> list[list[Any]]:
        return in_groups(branches, BRANCHES_PER_TASK)

    def fit(self, seeds: list[Any]) -> Sequence[Candidate]:
        return self.blocks.fit(seeds) if isinstance(seeds[0], Seed) else self.programs.fit(seeds)

    @cached_property
    def test(self) -> ChanceTest:
        return SurrogateTest(self._values, self.programs)

    def profile(self, candidate: Fitted) -> Profile:
        """A program's pattern is what its rows share beyond the column effects. A block's is as given."""
        values = self._given[candidate.rows].astype(np.float64)
        if isinstance(candidate, Program):
            residuals = self.programs.values_of(Branch(candidate.rows, candidate.factors))[0] * (
                self._values.unit / self._units[candidate.rows, None]
            )
            values = np.where(np.isnan(values), np.nan, residuals + row_quantiles(values, 0.5)[:, None])
        patterns = (
            ("shift", "scale", "shift-scale") if self._options.pattern == "auto" else [self._options.pattern]
        )
        return fit_profile(values, candidate.cols, patterns, candidate.factors)


class PClusterSearch(DenseSearch):
    """The same seeds, each tightened into a pCluster that is valid and maximal at its δ."""

    def __init__(
        self,
        values: np.ndarray,
        before: Unadjusted,
        options: DiscoveryOptions,
        reach: Callable[[float], None],
    ) -> None:
        super().__init__(values, before, options, reach)
        exact = exact_values(values, self._values, options.pattern)
        self._tightening = partial(Tightening, exact, options, self.blocks.constraints)
        # What will not beat chance is not worth a climb, unless it may be all that fits the user's δ.
        self._climbs_all = options.delta is not None or options.alpha == 1

    def seed_tasks(self) -> list[SeedTask]:
        return [_branches, *self.blocks.seed_tasks()]

    def _program_tasks(self, branches: list[Branch]) -> list[list[Any]]:
        programs = self.programs.fit(branches[: self._options.budget(_CLIMBED_BRANCHES)])
        return in_groups(
            [each for each in programs if self._climbs_all or self.test(each, []) <= self._options.alpha],
            _CLIMBS_PER_TASK,
        )

    def fit(self, seeds: list[Any]) -> Sequence[Candidate]:
        starts = [(isinstance(seed, Program), start) for seed in seeds for start in self._starts(seed)]
        return [found for is_program, start in starts for found in self._tightening(is_program).run(*start)]

    def _starts(self, seed: Program | Seed) -> list[tuple[np.ndarray, np.ndarray]]:
        """A program's rows of each sign, or a block's fit."""
        if isinstance(seed, Program):
            return [(seed.rows[seed.factors * sign > 0], seed.cols) for sign in (1, -1)]
        if (fit := self.blocks.refine(seed._replace(factors=None))).gain > 0:
            return [(fit.rows, fit.cols)] * (self._climbs_all or not self.blocks.is_lattice(fit))
        return [(seed.rows, self.blocks.distinct.cols[seed.cols])] * self._climbs_all


def _branches(search: DenseSearch) -> list[Branch]:
    return search.programs.branches()


def _broad_programs(search: DenseSearch) -> list[Any]:
    return search.programs.broad_programs()
