"""The one pipeline: seeds, their fits, and a selection among those that beat chance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import Deadline, clock
from patternfold.core.ids import Table
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.discovery.candidates import BroadProgram, Candidate, Fitted, Maximal, Search, SeedTask
from patternfold.discovery.options import USUAL_LIST, DiscoveryOptions
from patternfold.discovery.selection import select
from patternfold.results.batch import Batch
from patternfold.results.profile import Profile
from patternfold.stats.ranking import scorer

# The shares of the progress bar at which seeding, fitting and selecting begin.
SEEDING, _FITTING, _SELECTING = 0.4, 0.7, 0.9
_GRACE = 1.0  # seconds past the time limit, in which a step that has nothing to show yet may finish


class Findings(NamedTuple):
    """`members` are best first. `n_more` others passed, and `n_rejected` did not beat chance."""

    members: Batch
    stats: dict[str, np.ndarray]
    n_more: int = 0
    n_rejected: int = 0
    is_complete: bool = True
    fitted: Sequence[Any] = ()
    profiles: Sequence[Profile] = ()
    notes: Sequence[str] = ()
    annotations: Mapping[str, Table] | None = None

    @classmethod
    def none(cls, is_complete: bool = True) -> Findings:
        stats = {name: np.empty(0) for name in ("delta", "p_value", "score")}
        return cls(Batch.join([]), stats | {"scope": np.empty(0, str)}, is_complete=is_complete)


class OutOfTime(Exception):
    """The time limit passed before there was anything to keep."""


@dataclass(frozen=True)
class Driver:
    n_jobs: int | None
    client: Any
    deadline: Deadline
    show: Callable[[float], None]

    def reach(self, share: float) -> None:
        """Mark that this share of the work before the seeding is done. Raises OutOfTime."""
        self.show(share * SEEDING)
        if clock() > self.deadline.at + _GRACE:
            raise OutOfTime

    def run(
        self, search: Search, matrix: Matrix, options: DiscoveryOptions, rows: np.ndarray, cols: np.ndarray
    ) -> Findings:
        """`search` covers these `rows` and `cols` of the matrix."""
        candidates, is_complete = self._candidates(search)
        batch = _batch(candidates).renumber(rows, cols)
        if options.is_exact and candidates:
            scores = scorer(matrix, options.pattern, options.rank_by)(batch)
        else:
            scores = np.array([each.signal for each in candidates if isinstance(each, Fitted)])
        passed, n_rejected = select(candidates, scores, search, options, (len(rows), len(cols)))
        listed = passed[: options.n_clusters or USUAL_LIST]
        chosen = [pick.candidate for pick in listed]
        fitted = [each for each in chosen if isinstance(each, Fitted)]
        stats = {
            "score": np.array([pick.score for pick in listed]),
            "p_value": np.array([pick.p_value for pick in listed]),
            "scope": np.array(
                ["broad" if isinstance(each, BroadProgram) else "specific" for each in chosen], str
            ),
        }
        if options.is_exact:
            stats["delta"] = np.array([each.delta for each in chosen if isinstance(each, Maximal)])
        else:
            stats["explained"] = np.array([each.explained / len(rows) for each in fitted])
        members = _batch(chosen).renumber(rows, cols)
        return Findings(members, stats, len(passed) - len(listed), n_rejected, is_complete, fitted)

    def _candidates(self, search: Search) -> tuple[list[Candidate], bool]:
        """The distinct candidates, and whether every task ran."""
        with Workers(search, self.n_jobs, self.client) as workers:

            def poll() -> None:
                if workers.remote and self.deadline.passed():  # A cluster may never get a worker.
                    raise OutOfTime

            def gather(function: Callable, tasks: Sequence, start: float, end: float) -> tuple[list, bool]:
                results, until = [], clock() + (self.deadline.at - clock()) * (end - start) / (1 - start)
                try:
                    for done, result in enumerate(workers.map(function, tasks, poll), 1):
                        results += result
                        self.show(start + (end - start) * done / len(tasks))
                        if done < len(tasks) and clock() > until:
                            return results, False
                except OutOfTime:
                    return results, False
                return results, True

            found, is_seeded = gather(_run_seed_task, search.seed_tasks(), SEEDING, _FITTING)
            fits, is_fitted = gather(_fit_seeds, search.shortlist(found), _FITTING, _SELECTING)
        distinct: dict[tuple[type, bytes, bytes], Candidate] = {}
        candidates = [each for each in found + fits if isinstance(each, Candidate)]
        for each in sorted(candidates, key=lambda each: -each.signal if isinstance(each, Fitted) else 0):
            distinct.setdefault((type(each), each.rows.tobytes(), each.cols.tobytes()), each)
        return list(distinct.values()), is_seeded and is_fitted


def _batch(candidates: Sequence[Candidate]) -> Batch:
    return Batch.from_members((candidate.rows, candidate.cols) for candidate in candidates)


def _run_seed_task(search: Search, task: SeedTask) -> list[Any]:
    return task(search)


def _fit_seeds(search: Search, seeds: list[Any]) -> Sequence[Candidate]:
    return search.fit(seeds)
