"""The largest clusters of yeast, proved: their time, against listing all, and at the paper's Table 3."""

import time
import warnings

import patternfold as pf
from benchmarks.common import print_table, timed
from benchmarks.mining_cases import Case

warnings.simplefilter("ignore", pf.IncompleteWarning)


def _measure(function, *arguments, **options):
    """The result, and the seconds of the clock and of the processor."""
    start = time.process_time()
    return *timed(function, *arguments, **options), time.process_time() - start


def _yeast(name="yeast"):
    """The matrix, once the kernels are loaded."""
    matrix = Case(name, 0, 2, 2).matrix()
    for algorithm in ("columns", "pairs"):
        pf.mine(matrix, 1, 30, 9, algorithm=algorithm)
    pf.mine(matrix, 1, min_cols=15, largest=1)
    return matrix


def _size(cluster):
    return "{:,} x {}".format(*cluster.shape)


def speed():
    """Seconds for the largest ten on every core, over every `min_cols` from 2 to 17."""
    matrix = _yeast()

    def lines():
        for delta in (6, 14, 20, 40):
            runs = {n: _measure(pf.mine, matrix, delta, min_cols=n, largest=10) for n in range(2, 18)}
            slowest = max(runs, key=lambda n: runs[n][2])
            found, _, processor = runs[slowest]
            clock = sorted(seconds for _, seconds, _ in runs.values())
            yield delta, clock[len(clock) // 2], clock[-1], processor, slowest, _size(found[0])

    print_table(["δ", "Median", "Most", "Most processor time", "At min_cols", "Its largest"], lines())


def listing():
    """Processor seconds on one thread for the largest ten, and for counting all, up to 100 times as long."""
    matrix = _yeast()

    def lines():
        for case in (Case("yeast", 14, 2, 3), Case("yeast", 20, 2, 7), Case("yeast", 40, 30, 10)):
            largest = _measure(pf.mine, matrix, *case[1:], largest=10, n_jobs=1)[2]
            with warnings.catch_warnings(record=True, action="always") as stopped:
                n_clusters, _, every = _measure(
                    pf.count, matrix, *case[1:], n_jobs=1, time_limit=100 * largest
                )
            over = "over " * bool(stopped)
            yield (
                case.label,
                largest,
                f"{over}{n_clusters:,}",
                f"{over}{every:.0f}",
                f"{over}{every / largest:.0f}",
            )

    print_table(["Case", "Largest ten", "Clusters", "Counting all", "Ratio"], lines())


def table3():
    """The largest cluster with -1 missing, δ = 95 and 12 or more columns, in at most ten minutes."""
    found, *seconds = _measure(
        pf.mine, _yeast("yeast, -1 missing"), 95, min_cols=12, largest=1, time_limit=600
    )
    best = found[0]
    line = (
        _size(best),
        best.values.size,
        found.parameters.get("upper_bound", "proved"),
        best.residue,
        *seconds,
    )
    print_table(["Largest", "Cells", "Bound", "Residue", "Seconds", "Processor time"], [line])


EXPERIMENTS = [speed, listing, table3]
