"""What the stages of a search hand to one another, and what a kind of data must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from patternfold.results.batch import Batch
from patternfold.stats.ranking import pick_distinct


class Seed(NamedTuple):
    """Rows and columns that may share a pattern. `merit` compares it with others that were found alike."""

    rows: np.ndarray
    cols: np.ndarray
    merit: float
    factors: np.ndarray | None = None


class Branch(NamedTuple):
    """Rows that may follow one pattern on all columns, each turned by its sign."""

    rows: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True, eq=False)
class Candidate:
    """A cluster that is yet to be tested, with sorted members."""

    rows: np.ndarray
    cols: np.ndarray

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return self.rows[self.rows[:-1].searchsorted(rows)] == rows


@dataclass(frozen=True, eq=False)
class Maximal(Candidate):
    """A pCluster that is valid and maximal at `delta`."""

    delta: float
    is_from_program: bool = False


@dataclass(frozen=True, eq=False)
class Fitted(Candidate):
    """Each row has a signed factor. `explained` is how many rows' worth of variance the pattern explains."""

    factors: np.ndarray
    signal: float
    explained: float


@dataclass(frozen=True, eq=False)
class Block(Fitted):
    """A pattern that holds on some columns only."""


@dataclass(frozen=True, eq=False)
class OrderedBlock(Block):
    """A trend, with the `order` of its columns."""

    order: np.ndarray


@dataclass(frozen=True, eq=False)
class Program(Fitted):
    """A pattern on all columns: as a unit vector, and as its `direction` once the broad axes are damped."""

    pattern: np.ndarray
    direction: np.ndarray


@dataclass(frozen=True, eq=False)
class BroadProgram(Program):
    """A way in which the columns differ. It gives way to a specific group that has over `claim` in signal."""

    claim: float


# A task has its own random seed, so its result does not depend on where or when it runs.
SeedTask = Callable[[Any], list[Any]]
# The p-value of a candidate, given the better ones that passed: what they explain is no evidence.
ChanceTest = Callable[[Any, Sequence[Candidate]], float]


class Search(Protocol):
    """The kernels for one kind of data. The driver shares it among threads or Dask workers."""

    def seed_tasks(self) -> list[SeedTask]:
        """Each is called with this search, and gives seeds, or candidates that need no more fitting."""

    def shortlist(self, seeds: list[Any]) -> list[list[Any]]:
        """The seeds that are worth a fit, in groups that make one task each."""

    def fit(self, seeds: list[Any]) -> Sequence[Candidate]: ...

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


def in_groups[Item](seeds: list[Item], size: int) -> list[list[Item]]:
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def fresh_rows(rows: np.ndarray, cols: np.ndarray, better: Sequence[Candidate]) -> np.ndarray:
    """Which rows no better cluster holds on much the same columns."""
    is_fresh = np.ones(len(rows), bool)
    for other in better:
        is_held = other.holds(rows)
        if is_held.any() and 2 * np.isin(other.cols, cols).sum() > min(len(cols), len(other.cols)):
            is_fresh &= ~is_held
    return is_fresh
