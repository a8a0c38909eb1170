"""How near `auto` comes to the better exact search, on random settings.

For more settings, at about ten seconds each: python -m benchmarks.bench_choice SEED [N_SETTINGS]
"""

import math
import signal
import sys
import time
import warnings
from itertools import islice

import numpy as np

import patternfold as pf
from benchmarks.common import print_table
from benchmarks.mining_cases import Case

FILES = [
    "yeast",
    "yeast, -1 missing",
    "alpha factor",
    "GDS750",
    "Golub",
    "Spellman",
    "featureCounts",
    "Singh",
]
GENERATED = ["normal", "uneven rows", "wide", "planted"]
SHORTEST, LONGEST = 0.1, 20


def _log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _draw_matrix(rng):
    name = str(rng.choice(FILES + GENERATED))
    if name in FILES:
        return name, Case(name, 0, 2, 2).matrix().block()
    n_rows, n_cols = int(_log_uniform(rng, 200, 6000)), int(_log_uniform(rng, 10, 80))
    values = rng.normal(size=(n_rows, n_cols))
    if name == "uneven rows":
        values = (values * rng.lognormal(0, 0.6, (n_rows, 1))).round(2)
    elif name == "wide":
        values = values.T.round(2)
    elif name == "planted":
        blocks = {"n_clusters": 5, "cluster_rows": n_rows // 20, "cluster_cols": n_cols // 3}
        values = pf.datasets.make_pclusters(n_rows, n_cols, **blocks, random_state=rng)[0]
    return f"{name} {len(values):,} x {values.shape[1]:,}", values


def _draw_thresholds(rng, values):
    """A tight δ, as a share of the median pScore, and a size that suits the shape."""
    short, long = sorted(values.shape)
    sizes = int(_log_uniform(rng, 4, min(150, long / 8))), int(rng.integers(3, min(14, 0.75 * short) + 1))
    (x, y), (a, b) = (rng.integers(size, size=(2, 4000)) for size in values.shape)
    scores = np.abs(values[x, a] - values[x, b] - values[y, a] + values[y, b])
    delta = np.median(scores[scores > 0]) * _log_uniform(rng, 0.02, 0.15)
    return delta, sizes if len(values) == long else sizes[::-1]


def _seconds(values, thresholds, algorithm, most):
    """The process's CPU time on one thread, and the count. Infinite if it needs more than `most`."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    with warnings.catch_warnings(action="error", category=pf.IncompleteWarning):
        try:
            start = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, most)
            n_clusters = pf.count(values, *thresholds, algorithm=algorithm, n_jobs=1)
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (pf.IncompleteWarning, KeyboardInterrupt, RuntimeError) as error:
            # The timer's interrupt may land inside a lock, which then raises RuntimeError.
            if signal.setitimer(signal.ITIMER_PROF, 0)[0] and not isinstance(error, pf.IncompleteWarning):
                raise  # The timer is still running, so this is not its doing.
            return math.inf, None
    return time.process_time() - start, n_clusters


def _compare(values, thresholds):
    """Seconds for auto and for the better search. A search is stopped once it is slower than auto."""
    auto, n_clusters = _seconds(values, thresholds, "auto", 1.3 * LONGEST)
    best = min(auto, LONGEST)
    for algorithm in ("pairs", "columns") if auto > SHORTEST else ():
        seconds, n_forced = _seconds(values, thresholds, algorithm, best)
        if None not in (n_forced, n_clusters) and n_forced != n_clusters:
            raise AssertionError(f"{algorithm} finds {n_forced} clusters, and auto {n_clusters}")
        best = min(best, seconds)
    return auto, best


def _settings(rng):
    """From each matrix and size, up to three settings as δ loosens."""
    while True:
        name, values = _draw_matrix(rng)
        delta, sizes = _draw_thresholds(rng, values)
        n_given, previous = 0, math.inf
        for _ in range(16):
            delta = float(f"{delta * rng.uniform(1.15, 1.4):.2g}")
            auto, best = _compare(values, (delta, *sizes))
            if auto > 1.3 * best:  # Other load can add that much, so both are timed again.
                auto, best = map(min, (auto, best), _compare(values, (delta, *sizes)), strict=False)
            if SHORTEST < best < LONGEST:
                yield Case(name, delta, *sizes).label, auto, best, auto / best
                n_given += 1
            if n_given == 3 or best * max(best / previous, 2) ** 2 > LONGEST:
                break
            previous = max(best, SHORTEST / 2)


def choice(seed=0, n_settings=20):
    """CPU seconds on one thread for auto and for the better search, where that takes 0.1 to 20 s."""
    for n_cols in (20, 70):  # So that every kernel is compiled.
        for algorithm in ("columns", "pairs"):
            pf.count(np.random.default_rng(0).normal(size=(100, n_cols)), 0.1, 4, 4, algorithm=algorithm)
    pf.count([[1, 2], [3, 4]], 0, 2, 2)
    ratios = []

    def lines():
        for line in islice(_settings(np.random.default_rng(seed)), n_settings):
            ratios.append(line[-1])
            yield line

    print_table(["Setting", "auto", "Better search", "Ratio"], lines())
    within = (f"{np.mean(np.less_equal(ratios, factor)):.1%}" for factor in (1.3, 2))
    summary = len(ratios), float(np.median(ratios)), *within, max(ratios)
    print_table(["Settings", "Median ratio", "Within 1.3x", "Within 2x", "Worst"], [summary])


EXPERIMENTS = [choice]

if __name__ == "__main__":
    choice(*map(int, sys.argv[1:]))
