"""Exact mining: speed, memory, the choice of search and the whole command."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy.sparse import random_array

import patternfold as pf
from benchmarks.common import best_time, data_file, peak_memory, print_table
from benchmarks.mining_cases import STANDARD, Case, rinclose

PEER_SECONDS = float(os.environ.get("PEER_SECONDS", "60"))
warnings.simplefilter("ignore", pf.IncompleteWarning)


def _time(matrix, thresholds, repeats=5, **options):
    """Repeats after a first call that loads the kernels, unless that call was long."""
    seconds, found = best_time(lambda: pf.mine(matrix, *thresholds, **options), 1)
    if seconds > 4 and not found.complete:
        return seconds, found
    return best_time(lambda: pf.mine(matrix, *thresholds, **options), 1 if seconds > 4 else repeats)


def speed():
    """Warm seconds for `mine`, best of five. RIn-Close runs where RINCLOSE names its program."""

    def lines():
        for case in STANDARD:
            matrix = case.matrix()
            (one, found), (two, _) = (_time(matrix, case[1:], n_jobs=n) for n in (1, 2))
            peer, count = rinclose(case, PEER_SECONDS) or (None, None)
            if count not in (None, len(found)):
                raise AssertionError(f"{case.label}: RIn-Close finds {count}, not {len(found)}")
            over = "over " if count is None else ""
            versus = (
                (f"{over}{peer:.3g}", f"{over}{peer / two:,.{int(peer < 10 * two)}f}")
                if peer
                else (None, None)
            )
            yield case.label, len(found), found.parameters["algorithm"], one, two, one / two, *versus

    header = ["Case", "Clusters", "Search", "1 thread", "2 threads", "Gain", "RIn-Close", "Ratio"]
    print_table(header, lines())


def _output_bytes(case):
    return sum(batch.nbytes for batch in pf.mine(case.matrix(), *case[1:]).batches)


def memory():
    """Peak MB of a process that reads or generates the matrix and mines it on every core."""
    measured = ((case, *peak_memory(_output_bytes, case)) for case in STANDARD)
    print_table(["Case", "Peak", "Result"], ((case.label, peak, size / 1e6) for case, peak, size in measured))


def command():
    """Seconds for the whole process. A first run has an empty cache; a start is a run on a 4 x 4 table."""

    def seconds(repeats, *arguments, **environment):
        line = [sys.executable, "-m", "patternfold", *map(str, arguments)]
        options = {"check": True, "capture_output": True, "env": os.environ | environment}
        return best_time(lambda: subprocess.run(line, **options), repeats)[0]

    def lines(folder):
        yeast = data_file("yeast/yeast.matrix"), "--missing", "none"
        mine = "mine", *yeast, "--delta", 0, "--min-rows", 30, "--min-cols", 5
        output = "-o", folder / "out", "--overwrite"
        tiny = folder / "tiny.npy"
        np.save(tiny, np.random.default_rng(0).normal(size=(4, 4)))
        yield "--help", seconds(5, "--help")
        yield "mine, first run", seconds(1, *mine, NUMBA_CACHE_DIR=folder / "a")
        yield "discover -o, first run", seconds(1, "discover", *yeast, *output, NUMBA_CACHE_DIR=folder / "b")
        yield "compile", seconds(1, "compile", NUMBA_CACHE_DIR=folder / "c")
        yield "mine, start", seconds(5, "mine", tiny, "--delta", 0, "--min-rows", 2, "--min-cols", 2)
        yield "discover, start", seconds(5, "discover", tiny)
        yield "mine", seconds(5, *mine)
        yield "mine -o", seconds(3, *mine, *output)

    with tempfile.TemporaryDirectory() as folder:
        print_table(["Command", "Seconds"], lines(Path(folder)))


def _sweep_cases():
    rng = np.random.default_rng(7)
    ratings = random_array(
        (20_000, 3000), density=0.01, rng=rng, data_sampler=lambda size: rng.integers(1, 6, size)
    )
    yield "tiny 20 x 8, δ=2, 3 x 3", rng.integers(0, 10, (20, 8)), (2, 3, 3), {}
    yield "tall normal 200,000 x 12, δ=0.01, 30 x 4", rng.normal(size=(200_000, 12)), (0.01, 30, 4), {}
    yield "wide normal 30 x 5,000, δ=0.05, 5 x 12", rng.normal(size=(30, 5000)), (0.05, 5, 12), {}
    yield "square normal 300 x 300, δ=0.05, 6 x 6", rng.normal(size=(300, 300)), (0.05, 6, 6), {}
    yield "normal 1,500 x 20, δ=1, 8 x 10", rng.normal(size=(1500, 20)), (1, 8, 10), {}
    yield "binary 2,000 x 24, δ=0, 40 x 6", rng.integers(0, 2, (2000, 24)), (0, 40, 6), {}
    yield "tied 900 x 22, δ=14, 12 x 4", rng.integers(0, 100, (900, 22)), (14, 12, 4), {}
    yield (
        "scaling 5,000 x 40, δ=0.05, 12 x 4",
        rng.normal(size=(5000, 40)),
        (0.05, 12, 4),
        {"pattern": "scale"},
    )
    yield "sparse 20,000 x 3,000 at 1%, δ=1, 3 x 3", ratings, (1, 3, 3), {"absent": "missing"}
    for case in (
        Case("Golub", 0, 400, 10),
        Case("GDS750", 0.2, 20, 11),
        Case("Spellman", 0.05, 40, 4),
        Case("Gasch", 0.05, 50, 5),
    ):
        yield case.label, case.matrix(), case[1:], {}


def sweep():
    """Seconds on every core for other kinds of input. A forced search gets twice as long as auto took."""

    def lines():
        for label, matrix, thresholds, options in _sweep_cases():
            auto, found = _time(matrix, thresholds, 1, time_limit=30, **options)
            times = [auto if found.complete else "over 30"]
            for algorithm in ("columns", "pairs"):
                limit = 2 * auto + 0.1
                seconds, forced = _time(
                    matrix, thresholds, 1, algorithm=algorithm, time_limit=limit, **options
                )
                times.append(seconds if forced.complete else "stopped")
            yield label, len(found), found.parameters["algorithm"], *times

    print_table(["Case", "Clusters", "Chosen", "auto", "columns", "pairs"], lines())


EXPERIMENTS = [speed, memory, command, sweep]
