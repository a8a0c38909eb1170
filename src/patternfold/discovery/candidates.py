"""What the stages of a search hand to one another, and what a kind of data must provide."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from patternfold.results.batch import Batch
from patternfold.stats.ranking import pick_distinct


class Seed(NamedTuple):
    """Rows and columns that may share a pattern. `merit` compares it with others from its `source`."""

    rows: np.ndarray
    cols: np.ndarray
    merit: float
    source: str
    factors: np.ndarray | None = None


class Candidate(NamedTuple):
    """A cluster that is yet to be tested, with sorted members.

    It is either a pCluster that is valid and maximal at `delta`, or a fit with `factors` and a `signal`. A
    fit on all columns has a unit `direction`, by which its pattern is compared with others. A trend
    has the `order` of its columns.
    """

    rows: np.ndarray
    cols: np.ndarray
    delta: float | None = None
    factors: np.ndarray | None = None
    signal: float = 0.0
    direction: np.ndarray | None = None
    order: np.ndarray | None = None


# A task has its own random seed, so its result does not depend on where or when it runs.
SeedTask = Callable[[Any], list[Seed]]
# The p-value of a candidate, given the better ones that passed: what they explain is no evidence.
ChanceTest = Callable[[Candidate, Sequence[Candidate]], float]


class Search(Protocol):
    """The kernels for one kind of data. The driver shares it among threads or Dask workers."""

    def seed_tasks(self) -> list[SeedTask]:
        """Each is called with this search."""

    def shortlist(self, seeds: list[Seed]) -> list[list[Seed]]:
        """The seeds that are worth a fit, in groups that make one task each."""

    def fit(self, seeds: list[Seed]) -> list[Candidate]: ...

    @property
    def test(self) -> ChanceTest: ...


def distinct_seeds(seeds: list[Seed], shape: tuple[int, int], count: int, max_overlap: float) -> list[Seed]:
    """The best seeds, no two with a cell Jaccard above `max_overlap`."""
    merits = np.array([seed.merit for seed in seeds])
    scores = np.where(merits > 0, merits + 1e-9, 1e-9 / (1 + np.abs(merits)))
    batch = Batch.from_members((seed.rows, seed.cols) for seed in seeds)
    picks = pick_distinct([batch], [scores], shape, "signal", max_overlap)
    return [seeds[position] for position, _ in islice(picks, count)]


def line_pairs(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Every pair of `count` lines in random order, or `most` random ones."""
    if count * (count - 1) // 2 <= most:
        return rng.permutation(np.column_stack(np.triu_indices(count, 1)))
    first = rng.integers(count, size=most)
    return np.column_stack([first, (first + rng.integers(1, count, most)) % count])


def in_groups(seeds: list[Seed], size: int) -> list[list[Seed]]:
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def fresh_rows(rows: np.ndarray, cols: np.ndarray, better: Sequence[Candidate]) -> np.ndarray:
    """Which rows no better cluster holds on much the same columns."""
    is_fresh = np.ones(len(rows), bool)
    for other in better:
        is_held = other.rows[np.searchsorted(other.rows[:-1], rows)] == rows
        if is_held.any() and 2 * np.isin(other.cols, cols).sum() > min(len(cols), len(other.cols)):
            is_fresh &= ~is_held
    return is_fresh
