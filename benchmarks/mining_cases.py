"""The exact-mining cases, and RIn-Close as a peer on them."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import patternfold as pf
from benchmarks.common import data_file

_FILES = {
    "yeast": ("yeast/yeast.matrix", "none"),
    "yeast, -1 missing": ("yeast/yeast.matrix", -1),
    "alpha factor": ("expression/01_alpha_factor.csv", None),
    "MovieLens": ("movielens/ratings.csv", None),
    "Spellman": ("expression/spellman-combined.txt", None),
    "Gasch": ("expression/gasch_prelic_yeast.txt", None),
    "Golub": ("expression/all_aml_train.gct", None),
    "featureCounts": ("expression/featurecounts_yeast.txt", None),
    "Singh": ("known/cohorts/singh-2002.txt.gz", None),
    "GDS750": ("expression/GDS750.soft.gz", None),
}
_RINCLOSE_MISSING = 999999


class Case(NamedTuple):
    """`data` names a file, or gives the generator's rows, columns, and rows and columns of a block."""

    data: str | tuple[int, int, int, int]
    delta: float
    min_rows: int
    min_cols: int

    @property
    def label(self) -> str:
        name = self.data if isinstance(self.data, str) else f"generated {self.data[0]:,} x {self.data[1]}"
        return f"{name}, δ={self.delta:g}, {self.min_rows} x {self.min_cols}"

    def matrix(self) -> pf.Matrix:
        if isinstance(self.data, str):
            name, missing = _FILES[self.data]
            return pf.read(data_file(name), missing=missing)
        n_rows, n_cols, rows, cols = self.data
        return pf.Matrix(pf.datasets.make_pclusters(n_rows, n_cols, cluster_rows=rows, cluster_cols=cols)[0])


STANDARD = [
    Case("yeast", 0, 30, 9),
    Case("yeast", 0, 50, 7),
    Case("yeast", 0, 30, 5),
    Case("yeast, -1 missing", 0, 30, 5),
    Case("yeast", 0, 2, 3),
    Case("yeast", 1, 30, 5),
    Case("yeast", 5, 30, 5),
    Case("yeast", 10, 144, 4),
    Case("yeast", 10, 30, 5),
    Case("yeast", 20, 30, 9),
    Case("yeast", 40, 10, 15),
    Case("alpha factor", 0.3, 10, 8),
    Case("alpha factor", 0.2, 30, 4),
    Case("MovieLens", 0, 10, 5),
    Case("MovieLens", 0.5, 30, 4),
    Case((3000, 120, 30, 6), 3, 30, 5),
    Case((100_000, 30, 1000, 5), 1, 1000, 5),
    Case((20_000, 200, 50, 8), 1, 50, 8),
]


def rinclose(case: Case, timeout: float) -> tuple[float, int | None] | None:
    """RIn-Close's own search time and its count, or the timeout. None unless RINCLOSE names its program."""
    program = os.environ.get("RINCLOSE")
    if not program:
        return None
    # It compares doubles, so it is given whole numbers.
    values = case.matrix().block()
    if case.delta and 4 * values.size * values.shape[1] > 8e9:  # It would store every pair of columns.
        return None
    scale = 1 if np.array_equal(values, values.round(), equal_nan=True) else 100
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "data"), np.nan_to_num((values * scale).round(), nan=_RINCLOSE_MISSING), "%d")
        method = "chv" if case.delta else "chvp"
        arguments = [method, case.min_rows, case.min_cols, round(case.delta * scale), os.devnull]
        command = [Path(program).resolve(), "data", *map(str, arguments)]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=timeout, check=True
            )
        except subprocess.TimeoutExpired:
            return timeout, None
        except subprocess.CalledProcessError:  # It aborts when it runs out of memory.
            return None
    seconds, count = re.findall(r"Runtime\(s\): (\S+)\s+Number of biclusters = (\d+)", done.stdout)[0]
    return float(seconds), int(count)
