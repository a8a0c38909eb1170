"""The kernels for trends. They see only each row's ranks."""

import heapq
from collections.abc import Sequence
from functools import partial

import numpy as np

from patternfold.discovery.candidates import (
    Candidate,
    ChanceTest,
    OrderedBlock,
    Seed,
    SeedTask,
    distinct_seeds,
    in_groups,
    line_pairs,
)
from patternfold.discovery.options import DiscoveryOptions
from patternfold.discovery.trends.fitting import Trend, fit_trend
from patternfold.discovery.trends.ranks import row_ranks, without_column_lattices
from patternfold.discovery.trends.seeds import narrow_down, pair_surprises, row_sets
from patternfold.discovery.trends.significance import TrendTest
from patternfold.results.profile import Profile, fit_profile
from patternfold.stats.signal import signal

_PAIRS_PER_TASK, _MOST_PAIRS = 10_000, 1_000_000
# Pairs of sets to narrow down for each row, and the bounds on that. More rows hide a trend's pairs better.
_NARROWED, _FEWEST_NARROWED, _MOST_NARROWED = 0.4, 1500, 8000
# Chains followed from each pair. With one, a trend of 67 rows in 20,000 is missed every other time; with ten,
# in none of twenty matrices, for three times the work.
_ROWS_PER_CHAIN, _MOST_CHAINS = 2000, 10
_SEEDS, _FITS_PER_TASK = 70, 8
_SEED_OVERLAP = 0.3  # Seeds that share more lead to the same trend.
_FEWEST_SEED_ROWS = 6  # fewer rows keep a long order by chance


class TrendSearch:
    """Over values with no empty row or column. NaN is missing."""

    def __init__(self, values: np.ndarray, options: DiscoveryOptions) -> None:
        self._options, kept = options, without_column_lattices(values)
        self._had_lattices = kept is not values
        self._by_row = row_ranks(kept)
        self._by_col = self._by_row.T.copy()
        self._sets = row_sets(self._by_col)
        self._n_seeds = options.budget(_SEEDS)

    def notes(self, col_names: np.ndarray, listed: Sequence[Candidate]) -> list[str]:
        return ["Floors and low counts that differ by column were taken to be missing."] * self._had_lattices

    def seed_tasks(self) -> list[SeedTask]:
        rng, n_cols = np.random.default_rng(self._options.random_state), len(self._by_col)
        starts = np.arange(2 * n_cols)
        for row in self._options.rows[:1]:
            starts = starts[self._sets.kinds[row, starts % n_cols] >> (starts // n_cols) & 1 == 1]
        pairs = starts[line_pairs(len(starts), _MOST_PAIRS, rng)]
        pairs = pairs[pairs[:, 0] % n_cols != pairs[:, 1] % n_cols]
        share = np.clip(_NARROWED * len(self._by_row), _FEWEST_NARROWED, _MOST_NARROWED) / max(len(pairs), 1)
        parts = np.array_split(pairs, len(pairs) // _PAIRS_PER_TASK + 1)
        return [partial(TrendSearch._seeds, pairs=part, share=share) for part in parts]

    def shortlist(self, seeds: list[Seed]) -> list[list[Seed]]:
        return in_groups(
            distinct_seeds(seeds, self._by_row.shape, self._n_seeds, _SEED_OVERLAP), _FITS_PER_TASK
        )

    def fit(self, seeds: list[Seed]) -> list[Candidate]:
        trends = (fit_trend(self._by_row, self._by_col, seed.rows, self._options.min_rows) for seed in seeds)
        return [self._candidate(trend) for trend in trends if trend and self._is_wanted(trend)]

    @property
    def test(self) -> ChanceTest:
        return TrendTest(self._by_col)

    def profile(self, candidate: OrderedBlock) -> Profile:
        """The activity is the rows' mean rank, so it has the trend's order."""
        signs = candidate.factors.astype(np.float64)
        fit = fit_profile(self._by_row[candidate.rows] * signs[:, None], candidate.cols, ["shift"])
        return Profile("trend", signs, fit.correlations * signs, fit.activity)

    def _seeds(self, pairs: np.ndarray, share: float) -> list[Seed]:
        count = int(np.ceil(share * len(pairs)))
        best = pairs[np.argsort(-pair_surprises(self._sets, pairs), kind="stable")[:count]]
        fewest = min(_FEWEST_SEED_ROWS, len(self._by_row) // 10)
        n_chains = min(-(-len(self._by_row) // _ROWS_PER_CHAIN), _MOST_CHAINS)
        seeds = (Seed(*narrow_down(self._sets, pair, max(fewest, 2), n_chains)) for pair in best)
        kept = heapq.nlargest(2 * self._n_seeds, seeds, key=lambda seed: seed.merit)
        return [seed for seed in kept if len(seed.rows) >= 2]

    def _is_wanted(self, trend: Trend) -> bool:
        options = self._options
        holds_required = np.isin(options.rows, trend.rows).all() and np.isin(options.cols, trend.order).all()
        return len(trend.order) >= options.min_cols and bool(holds_required)

    def _candidate(self, trend: Trend) -> Candidate:
        """Most of its rows rise along its order."""
        rows, signs, order, agreement = trend
        if signs.sum() < 0:
            signs, order = -signs, order[::-1].copy()
        value = signal(len(rows), share := len(order) / len(self._by_col), agreement)
        return OrderedBlock(rows, np.sort(order), signs, float(value), len(rows) * share * agreement, order)
