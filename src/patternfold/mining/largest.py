"""The largest maximal clusters, proved, by branch and bound on the exact searches.

A pass is one search, with `min_rows` raised as far as a number of cells allows at its width. When it ends, it
bounds the rows of the clusters not yet seen, at that width and all greater ones. One series of passes asks
for the cells that would enter the list, and starts a pass again when those have risen. Another asks for more,
to lower the bound meanwhile. Ties go by the members, so the timing of the two cannot change the answer.

A cluster's width counts the lines of the matrix's shorter side, since each width may need a pass.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from patternfold.core.clock import clock
from patternfold.core.progress import progress_bar
from patternfold.mining.advice import advise
from patternfold.mining.building import Resources
from patternfold.mining.options import MiningOptions
from patternfold.mining.pair_bitmaps import find_windows
from patternfold.mining.planning import Gridded, on_grid
from patternfold.mining.relay import Relay
from patternfold.mining.run import ENDS_A_RUN, Run, reason
from patternfold.mining.shortlist import Shortlist, as_batch
from patternfold.mining.tree import Outcome, PathRange
from patternfold.results.clusters import Clusters

# Starting a pass again repeats its work, so that waits for this rise in min_rows, or for so many clusters.
_RISE, _FLOOD = 1.1, 1000
_OPENING = 15_000_000  # work before a pass starts its race. It is repeated, but a race can cost far more.
_BOUNDING_SHARE = 0.05  # of the other series' time: a tighter bound if the run stops, a later end if not
_PATIENCE = 2  # seconds until a wide gap to the bound earns both series equal time
# The least share of the bound that a bounding pass asks for. Near-copies of a pick multiply with each step.
_STEP, _STEP_AMONG_COPIES = 0.5, 0.85


def find_largest(run: Run, n_wanted: int) -> Clusters:
    """If the search is stopped, the best so far, with `upper_bound` among the parameters."""
    options = run.options
    run.parameters |= {name: getattr(options, name) for name in ("largest", "max_overlap", "algorithm")}
    if (gridded := on_grid(run.matrix, options)) is None:
        run.notes.append(advise(run.matrix, options, None))
        return run.result([])
    search, stopped = _Search(gridded, n_wanted, options, run.resources), None
    try:
        with progress_bar("Mining", options.progress) as show:
            for _ in search.steps():
                shortlist, bound = search.shortlist, search.shortlist.upper_bound
                show(shortlist.least / bound, f"best {shortlist.most:,} cells, bound {bound:,}")
    except ENDS_A_RUN as cause:
        stopped = reason(cause)
        bound = run.parameters["upper_bound"] = search.shortlist.upper_bound
        run.notes.append(
            f"The best has {search.shortlist.most:,} cells, and none left out has over {bound:,}."
        )
    best = search.shortlist.best()
    if not best and stopped is None:
        plans = gridded.plans(options.min_rows, options.min_cols, "columns", run.resources)
        run.notes.append(advise(run.matrix, options, plans.plan(0)))
    return run.result([as_batch(best)], stopped)


class _Search:
    def __init__(self, gridded: Gridded, n_wanted: int, options: MiningOptions, resources: Resources) -> None:
        self._is_turned = len(gridded.rows) < len(gridded.cols)
        self._gridded = gridded = gridded.transpose() if self._is_turned else gridded
        self._min_rows, min_width = (options.min_rows, options.min_cols)[:: -1 if self._is_turned else 1]
        if isinstance(gridded.cells, np.ndarray) and options.algorithm != "columns":
            resources = resources._replace(windows=find_windows(gridded.cells, gridded.delta))
        self._options, self._resources = options, resources
        most_rows = len(gridded.rows) * (np.arange(len(gridded.cols) + 1) >= min_width)
        self.shortlist = Shortlist(n_wanted, options.max_overlap, [], most_rows)

    def steps(self) -> Iterator[None]:
        """Yield after each time slice, until the answer is proved."""
        yield from self._prove()
        while following := self.shortlist.following():
            self.shortlist = following
            yield from self._prove()

    def _prove(self) -> Iterator[None]:
        """Run the two series in turn, until the shortlist is proved."""
        shortlist, credit, start = self.shortlist, 0.0, clock()
        with closing(self._passes(1)) as rising, closing(self._falling()) as falling:
            while True:
                is_bounding, began = credit > 0, clock()
                next(falling if is_bounding else rising, None)
                # Far below the optimum, or among near-copies of a pick, a pass may never end.
                is_far = began > start + _PATIENCE and shortlist.upper_bound > 2 * shortlist.least
                share = 1 if is_far or shortlist.picks else _BOUNDING_SHARE
                credit += (clock() - began) * (-1 if is_bounding else share)
                if not self._open_widths(1).size:
                    return
                yield
                self._resources.check_time()

    def _falling(self) -> Generator[None]:
        """Ask for ever fewer cells, between the bound and what would enter the shortlist."""
        shortlist = self.shortlist
        while self._open_widths(1).size:
            bound, step = shortlist.upper_bound, _STEP_AMONG_COPIES if shortlist.picks else _STEP
            yield from self._passes(int(max(math.sqrt(bound * shortlist.least), step * bound)))

    def _passes(self, n_cells: int) -> Generator[None]:
        """Show the shortlist each cluster that has `n_cells` or more, and enough to enter it."""
        shortlist, was_flooded = self.shortlist, False
        while (widths := self._open_widths(n_cells)).size:
            width = int(widths[0])
            widest = width if was_flooded else min(self._widest(n_cells, width), int(widths[-1]))
            min_rows, n_found = self._rows_for(n_cells, widest), 0
            for step, outcome in enumerate(self._outcomes(min_rows, width)):
                shortlist.add(outcome.batch.transpose() if self._is_turned else outcome.batch)
                n_found += outcome.n_found
                if outcome.reached[0] < outcome.widths[0]:  # Otherwise the bound is about to fall.
                    yield
                was_flooded = n_found > _FLOOD and self._rows_for(n_cells, width) > min_rows
                if was_flooded or self._rows_for(n_cells, widest) > min_rows * (_RISE if step else 1):
                    break
            else:
                most_rows = shortlist.most_rows[width:]
                np.minimum(most_rows, min_rows - 1 if min_rows > self._min_rows else 0, out=most_rows)
            yield

    def _outcomes(self, min_rows: int, width: int) -> Iterator[Outcome]:
        """Those of one pass. Many end or start again within a time slice, so the race waits for that."""
        options, resources = self._options, self._resources
        plans = self._gridded.plans(min_rows, width, options.algorithm, resources)
        opener = plans.opener()
        whole = PathRange((0,), (opener.search.n_roots,))
        yield (first := opener.run((whole, _OPENING, True)))
        if first.reached < whole.stop:
            yield from Relay(plans, options, None, ()).outcomes(True, resources.check_time)

    def _widest(self, n_cells: int, width: int) -> int:
        """One pass serves more widths the further it is from the best cluster, in width or in cells."""
        entries = self.shortlist.entries
        best_width = len(entries[0][1] if self._is_turned else entries[0][2]) if entries else width
        spare = math.sqrt(n_cells / self.shortlist.least)
        return max(width, 2 * width - best_width, int(spare * width))

    def _open_widths(self, n_cells: int) -> np.ndarray:
        """Those at which a cluster not yet seen may have `n_cells` or more, and enter the shortlist."""
        return np.flatnonzero(self.shortlist.bounds >= max(n_cells, self.shortlist.least))

    def _rows_for(self, n_cells: int, width: int) -> int:
        return max(self._min_rows, -(-max(n_cells, self.shortlist.least) // width))
