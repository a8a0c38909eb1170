"""How long `discover` takes: at scale, on the public files, and by function and command."""

import subprocess
import sys
from functools import partial

import numpy as np

import patternfold as pf
from benchmarks.bench_discovery import warm_up
from benchmarks.common import best_time, data_file, peak_memory, print_table, timed
from patternfold.datasets import make_hidden_blocks

FILES = [
    "cyano_result.cdt",
    "GSE285754_series_matrix.txt.gz",
    "01_alpha_factor.csv",
    "featurecounts_yeast.txt",
    "GDS750.soft.gz",
    "all_aml_train.gct",
    "spellman-combined.txt",
    "gasch_prelic_yeast.txt",
    "arabidopsis_root_hormones_raw_counts.csv",
    "counts.rpkm",
    "10x_v3",
    "10x_pbmc68k_reduced.h5ad",
]


def _discover_in(n_rows, n_cols):
    warm_up()
    X, truth = make_hidden_blocks(
        (n_rows, n_cols), cluster_shape=(n_rows // 100, n_cols // 25), random_state=0
    )
    found, seconds = timed(pf.discover, X)
    return seconds, pf.metrics.recovery(found, truth)


def _print_sizes(search, shapes):
    def measure(shape):
        megabytes, figures = peak_memory(search, *shape)
        return *shape, *figures, megabytes

    print_table(["Rows", "Columns", "Seconds", "Recovery", "Peak MB"], map(measure, shapes))


def scale():
    """Five hidden blocks, each of 1% of the rows by 4% of the columns. Memory includes the input."""
    _print_sizes(_discover_in, [(2_000, 500), (20_000, 500), (200_000, 500), (20_000, 5_000)])


def _programs_in(n_rows, n_cols):
    warm_up()
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(8, 2, (n_rows, 1)), 0.5, (n_rows, n_cols))
    truth = [(np.arange(20 + 4 * k) + 100 * k, range(n_cols)) for k in range(20)]
    for rows, _ in truth:
        X[rows] += rng.normal(0, 0.6, n_cols)
    found, seconds = timed(pf.discover, X)
    return seconds, pf.metrics.recovery(found, truth)


def programs():
    """Twenty programs of 20 to 96 rows, and an unfiltered tumour table. Memory includes the input."""
    _print_sizes(_programs_in, [(6_000, 1_000), (60_000, 100), (60_000, 1_000)])
    tumours = pf.read(data_file("known/modules/ucec_rna.csv.gz"))
    print(f"\nucec_rna takes {best_time(partial(pf.discover, tumours), 3)[0]:.2f} s.")


def sweep():
    """Default settings. The command's seconds include starting Python and reading the file."""

    def measure(name):
        file = data_file(f"expression/{name}")
        matrix = pf.read(file)
        found, function = timed(pf.discover, matrix)
        words = [sys.executable, "-m", "patternfold", "discover", file]
        _, command = timed(subprocess.run, words, capture_output=True, check=True)
        shape = "{:,} x {:,}".format(*matrix.shape)
        return name, shape, found.parameters["transform"], len(found), function, command

    warm_up()
    header = ["File", "Shape", "Transform", "Clusters", "Function s", "Command s"]
    print_table(header, map(measure, FILES))


def top():
    """The best 20 of all exact clusters of yeast with at least 2 rows and 3 columns."""
    found = pf.mine(pf.read(data_file("yeast/yeast.matrix"), missing="none"), 0, 2, 3)
    found[:10].top()
    lines = ((len(found), rank_by, timed(found.top, rank_by=rank_by)[1]) for rank_by in ("signal", "volume"))
    print_table(["Clusters", "rank_by", "Seconds"], lines)


EXPERIMENTS = [scale, programs, sweep, top]
