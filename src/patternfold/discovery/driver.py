"""The one pipeline: seeds, their fits, a score, a test against chance, and a selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import Deadline, clock
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.discovery.candidates import Candidate, ChanceTest, Search, Seed, SeedTask, fresh_rows
from patternfold.discovery.options import DiscoveryOptions
from patternfold.results.batch import Batch
from patternfold.results.profile import Profile
from patternfold.stats.ranking import pick_distinct, scorer

_SEEDING_SHARE = 0.6  # of the time limit, and of the progress bar
# At this `max_overlap` the user is asking for variants of a cluster, so each may reuse the same evidence.
_OVERLAP_OF_VARIANTS = 0.5
_CLEAR_P = 0.01  # at which a block claims its rows, whatever `alpha` is
# After this many candidates in a row have failed the test, the weaker programs are not tried.
_PATIENCE = 60


class Findings(NamedTuple):
    """`members` are best first. `n_rejected` counts the candidates passed over as not significant."""

    members: Batch
    stats: dict[str, np.ndarray]
    n_rejected: int = 0
    is_complete: bool = True
    fitted: Sequence[Candidate] = ()
    profiles: Sequence[Profile] = ()
    notes: Sequence[str] = ()

    @classmethod
    def none(cls) -> Findings:
        return cls(Batch.join([]), {name: np.empty(0) for name in ("delta", "p_value", "score")})


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Driver:
    n_jobs: int | None
    client: Any
    deadline: Deadline
    show: Callable[[float], None]

    def run(
        self,
        search: Search,
        matrix: Matrix,
        options: DiscoveryOptions,
        rows: np.ndarray | None = None,
        cols: np.ndarray | None = None,
    ) -> Findings:
        """`search` covers these `rows` and `cols` of the matrix, or all of it."""
        candidates, is_complete = self._candidates(search)
        test = search.test
        if any(candidate.direction is not None for candidate in candidates):
            candidates, test = _blocks_first(candidates, test, matrix.shape[1] if cols is None else len(cols))
        batch = Batch.from_members((candidate.rows, candidate.cols) for candidate in candidates)
        batch = batch if rows is None or cols is None else batch.renumber(rows, cols)
        if options.is_exact:
            own = {"delta": np.array([candidate.delta for candidate in candidates], float)}
            scores = scorer(matrix, options.pattern, options.rank_by)(batch) if candidates else np.empty(0)
        else:
            scores = np.array([candidate.signal for candidate in candidates])
            own = {}
        picks, p_values = _select(candidates, batch, scores, test, options, matrix.shape)
        places = np.array(list(picks), np.int64)
        stats = {name: values[places] for name, values in own.items()}
        stats |= {"score": np.array(list(picks.values())), "p_value": np.array([p_values[p] for p in picks])}
        fitted = [] if options.is_exact else [candidates[place] for place in picks]
        return Findings(batch.take(places), stats, len(p_values) - len(picks), is_complete, fitted)

    def _candidates(self, search: Search) -> tuple[list[Candidate], bool]:
        """The distinct candidates, and whether every task ran."""
        began = clock()
        with Workers(search, self.n_jobs, self.client) as workers:

            def poll() -> None:
                if workers.remote and self.deadline.passed():  # A cluster may never get a worker.
                    raise _OutOfTime

            def gather(function: Callable, tasks: Sequence, start: float, end: float) -> tuple[list, bool]:
                results, until = [], began + end * (self.deadline.at - began)
                try:
                    for done, result in enumerate(workers.map(function, tasks, poll), 1):
                        results += result
                        self.show(start + (end - start) * done / len(tasks))
                        if done < len(tasks) and clock() > until:
                            return results, False
                except _OutOfTime:
                    return results, False
                return results, True

            seeds, is_seeded = gather(_run_seed_task, search.seed_tasks(), 0, _SEEDING_SHARE)
            candidates, is_fitted = gather(_fit_seeds, search.shortlist(seeds), _SEEDING_SHARE, 1)
        distinct: dict[tuple[bytes, bytes], Candidate] = {}
        for candidate in sorted(candidates, key=lambda candidate: -candidate.signal):
            distinct.setdefault((candidate.rows.tobytes(), candidate.cols.tobytes()), candidate)
        return list(distinct.values()), is_seeded and is_fitted


def _run_seed_task(search: Search, task: SeedTask) -> list[Seed]:
    return task(search)


def _fit_seeds(search: Search, seeds: list[Seed]) -> list[Candidate]:
    return search.fit(seeds)


def _blocks_first(
    candidates: list[Candidate], test: ChanceTest, n_cols: int
) -> tuple[list[Candidate], ChanceTest]:
    """A block's rows also correlate a little on all columns, and a few of them on one column more.

    So the blocks that beat chance claim their rows at once, even a flat one that ranks below its shadows.
    """
    blocks: list[Candidate] = []
    p_values = {}
    for candidate in sorted(candidates, key=lambda c: -len(c.rows) * len(c.cols)):
        if len(candidate.cols) < n_cols and (p_value := test(candidate, blocks)) <= _CLEAR_P:
            blocks.append(candidate)
            p_values[id(candidate)] = p_value
    kept = [c for c in candidates if id(c) in p_values or fresh_rows(c.rows, c.cols, blocks).mean() > 0.5]
    return kept, lambda candidate, better: p_values.get(id(candidate)) or test(candidate, [*blocks, *better])


def _select(
    candidates: list[Candidate],
    batch: Batch,
    scores: np.ndarray,
    test: ChanceTest,
    options: DiscoveryOptions,
    shape: tuple[int, int],
) -> tuple[dict[int, float], dict[int, float]]:
    """By position: the scores of the best distinct candidates that beat chance, and all p-values taken."""
    p_values: dict[int, float] = {}
    passed: list[Candidate] = []
    n_failed = 0

    def beats_chance(position: int) -> bool:
        nonlocal n_failed
        if n_failed >= _PATIENCE and candidates[position].direction is not None:
            return False
        p_values[position] = test(candidates[position], passed)
        n_failed = 0 if p_values[position] <= options.alpha else n_failed + 1
        if p_values[position] <= options.alpha and options.max_overlap < _OVERLAP_OF_VARIANTS:
            passed.append(candidates[position])
        return p_values[position] <= options.alpha

    known = {place: c.direction for place, c in enumerate(candidates) if c.direction is not None}
    directions = np.zeros((len(candidates), max(map(len, known.values()), default=0)), np.float32)
    for place, direction in known.items():
        directions[place] = direction
    ranked = pick_distinct(
        [batch], [scores], shape, options.rank_by, options.max_overlap, beats_chance, directions
    )
    return dict(islice(ranked, options.n_clusters)), p_values
