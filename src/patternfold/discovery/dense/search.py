"""The kernels for dense values: programs from trees, blocks from spikes, and pClusters from both."""

from functools import cached_property, partial

import numpy as np

from patternfold.core.adjustment import Adjustment
from patternfold.core.tightness import pattern_values
from patternfold.discovery.candidates import Candidate, ChanceTest, Seed, SeedTask, distinct_seeds, in_groups
from patternfold.discovery.dense.block_seeds import distinct_columns, seeds_from_program, spike_tasks
from patternfold.discovery.dense.blocks import BlockFit, Constraints, fit_block, has_edges
from patternfold.discovery.dense.hidden_floors import with_floors_restored
from patternfold.discovery.dense.programs import Views, branch_seeds, fit_programs, neighbour_seeds
from patternfold.discovery.dense.significance import SurrogateTest
from patternfold.discovery.dense.tightening import Tightening, exact_values
from patternfold.discovery.dense.values import working_values
from patternfold.discovery.dense.views import axes_after_imputing, broad_view, specific_view
from patternfold.discovery.options import DiscoveryOptions
from patternfold.results.profile import Profile, fit_profile
from patternfold.stats.background import row_quantiles
from patternfold.stats.signal import block_signal

_PROGRAMS_PER_TASK, _CLIMBS_PER_TASK = 64, 8
# Seeds from each source: so many, and so many more for each cluster asked for. Programs are quick to fit, and
# pClusters slow.
_FITTED_SEEDS = {"specific": (100, 4), "broad": (100, 0), "spikes": (100, 1)}
_EXACT_SEEDS = {"specific": (40, 3), "broad": (20, 1), "spikes": (60, 2)}
_VOLUME_SEEDS = {"specific": (20, 1), "broad": (20, 0), "spikes": (60, 4)}
_MOST_CENSORED = 0.8  # beyond this share of cells on a floor, as in single cells, no pair of columns spikes
_PROGRAMS_AS_BLOCKS, _NEIGHBOURHOODS = 10, 30


class DenseSearch:
    """Over values with no empty row or column. NaN is missing."""

    def __init__(
        self, values: np.ndarray, options: DiscoveryOptions, adjustment: Adjustment | None = None
    ) -> None:
        self._given, self._options, self._shape = values, options, values.shape
        rows, cols = np.array(options.rows, np.int64), np.array(options.cols, np.int64)
        least = max(options.min_rows, len(rows)), max(options.min_cols, len(cols))
        self._constraints = Constraints(*least, rows, cols, not options.is_exact)
        shifts = pattern_values(values, "scale") if options.pattern == "scale" else values
        shifts, covariates = adjustment or (shifts, None)
        self._values = working_values(
            shifts if options.is_exact else with_floors_restored(shifts), covariates
        )
        residuals = self._values.residuals
        principal = axes_after_imputing(residuals, np.isnan(self._values.given))
        self._views = Views(specific_view(residuals, principal), broad_view(residuals, principal))
        self.distinct = distinct_columns(self._values.scaled, principal, cols)
        self._exact = exact_values(values, self._values, options.pattern) if options.is_exact else None

    @property
    def notes(self) -> list[str]:
        share = self._values.censored_share
        return [f"{share:.0%} of the cells lie on a floor or ceiling, and make no pattern."] * (share >= 0.01)

    def seed_tasks(self) -> list[SeedTask]:
        rng = np.random.default_rng(self._options.random_state)
        trees: list[SeedTask] = [partial(DenseSearch._tree_seeds, source=source) for source in Views._fields]
        if self._values.censored_share > _MOST_CENSORED and not self._options.seeks_volume:
            return trees
        return trees + spike_tasks(self.distinct.values.by_row.shape, 2 * self._n_seeds("spikes"), rng)

    def shortlist(self, seeds: list[Seed]) -> list[list[Seed]]:
        spikes = [seed for seed in seeds if seed.source == "spikes"]
        blocks, groups = distinct_seeds(spikes, self._shape, self._n_seeds("spikes"), 0.5), []
        for source in Views._fields:
            programs = [seed for seed in seeds if seed.source == source]
            for program in programs[:_PROGRAMS_AS_BLOCKS]:
                blocks += seeds_from_program(self.distinct.values, program)
            if self._exact:
                groups += in_groups(list(filter(self._may_pass, programs)), _CLIMBS_PER_TASK)
            else:
                groups += in_groups(programs, _PROGRAMS_PER_TASK)
        return groups + in_groups(blocks, _CLIMBS_PER_TASK)

    def fit(self, seeds: list[Seed]) -> list[Candidate]:
        if self._exact:
            tightening = partial(Tightening, self._exact, self._options, self._constraints)
            starts = [(seed.source != "spikes", start) for seed in seeds for start in self._starts(seed)]
            return [found for is_program, start in starts for found in tightening(is_program).run(*start)]
        if seeds[0].source != "spikes":
            return fit_programs(
                self._views, self._values.residuals, seeds, self._constraints.min_rows, self._constraints.rows
            )
        fits = [fit for fit in map(self._fit_block, seeds) if fit.gain > 0 and has_edges(fit)]
        return [self._block_candidate(fit) for fit in fits if self._fits_required_lines(fit)]

    @cached_property
    def test(self) -> ChanceTest:
        return SurrogateTest(self._values, self._views.specific)

    def profile(self, candidate: Candidate) -> Profile:
        """A program's pattern is what its rows share beyond the column effects. A block's is as given."""
        values = self._given[candidate.rows].astype(np.float64)
        if len(candidate.cols) == self._shape[1]:
            residuals = self._values.residuals[candidate.rows].astype(np.float64) * self._values.unit
            values = np.where(np.isnan(values), np.nan, residuals + row_quantiles(values, 0.5)[:, None])
        patterns = (
            ("shift", "scale", "shift-scale") if self._options.pattern == "auto" else [self._options.pattern]
        )
        return fit_profile(values, candidate.cols, patterns, candidate.factors)

    def _n_seeds(self, source: str) -> int:
        budgets = (
            _VOLUME_SEEDS if self._options.seeks_volume else _EXACT_SEEDS if self._exact else _FITTED_SEEDS
        )
        least, more = budgets[source]
        return least + more * self._options.n_clusters

    def _tree_seeds(self, source: str) -> list[Seed]:
        wanted, view = self._constraints, getattr(self._views, source)
        seeds = branch_seeds(view, source, self._n_seeds(source), wanted.min_rows, wanted.rows)
        if len(wanted.rows) and source == "specific":
            seeds += neighbour_seeds(self._views.specific, _NEIGHBOURHOODS, wanted.min_rows, wanted.rows)
        return seeds

    def _may_pass(self, program: Seed) -> bool:
        """A climb is slow, and not worth starting from a program that chance explains."""
        if self._options.delta is not None or self._options.alpha == 1:
            return True
        return self.test(Candidate(program.rows, program.cols, None, program.factors), []) < 1

    def _starts(self, seed: Seed) -> list[tuple[np.ndarray, np.ndarray]]:
        """Where to tighten from: a program's rows of each sign, or a block's fit."""
        if seed.source != "spikes":
            assert seed.factors is not None
            return [(seed.rows[seed.factors * sign > 0], seed.cols) for sign in (1, -1)]
        fit = self._fit_block(seed._replace(factors=None))
        if fit.gain > 0:
            return [(fit.rows, fit.cols)]
        # A seed that gains nothing will not beat chance, but may be all that fits the user's δ.
        is_wanted = self._options.delta is not None or self._options.alpha == 1
        return [(seed.rows, self.distinct.cols[seed.cols])] * is_wanted

    def _fit_block(self, seed: Seed) -> BlockFit:
        """First on the distinct columns, since replicates would count as evidence. Then on all."""
        factors = np.ones(len(seed.rows), np.float32) if seed.factors is None else seed.factors
        distinct, wanted = self.distinct, self._constraints
        among_distinct = wanted._replace(cols=distinct.places[wanted.cols])
        fit = fit_block(distinct.values, among_distinct, seed.rows, seed.cols, factors)
        if len(distinct.cols) == self._shape[1]:
            return fit
        if fit.gain <= 0 or not has_edges(fit):
            return fit._replace(gain=-np.inf)
        cols = np.flatnonzero(np.isin(distinct.places, fit.cols))
        return fit_block(self._values.scaled, wanted, fit.rows, cols, fit.factors)

    def _fits_required_lines(self, fit: BlockFit) -> bool:
        """Required lines are in every fit, whether or not they follow its pattern."""
        misfits = np.r_[fit.row_misfits[self._constraints.rows], fit.col_misfits[self._constraints.cols]]
        return bool((misfits < 4 * fit.noise).all())

    def _block_candidate(self, fit: BlockFit) -> Candidate:
        own = fit.factors[:, None] * fit.pattern[fit.cols] - self._values.scaled.trend[fit.cols]
        value = block_signal(len(fit.rows), len(fit.cols) / self._shape[1], own.var(axis=1).mean(), fit.noise)
        return Candidate(fit.rows, fit.cols, None, fit.factors, float(value))
