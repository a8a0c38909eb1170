"""Gene programs in single cells: on sorted blood cells beside NMF and cNMF, and at scale."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import load_npz, save_npz

import patternfold as pf
from benchmarks.common import data_file, is_asked_for, peak_memory, print_table, timed
from patternfold.datasets import make_cells

SHARES = (0.4, 0.25, 0.15, 0.1, 0.05, 0.02, 0.01, 0.005)
# The steps of its tutorial, with the 20 restarts used there. Its manual advises 100 or more.
CNMF = """
import time, cnmf
start, run = time.perf_counter(), cnmf.cNMF(".", "run")
run.prepare("cells.h5ad", components=[20], n_iter=20, seed=0, num_highvar_genes=2000)
run.factorize()
run.combine()
run.consensus(20, density_threshold=0.5, show_clustering=False)
run.load_results(20, 0.5)[0].to_csv("usage.csv")
open("seconds.txt", "w").write(str(time.perf_counter() - start))
"""


def _warm_up():
    pf.discover(make_cells(random_state=0)[0], absent="zero")


def _by_patternfold(matrix):
    found, seconds = timed(pf.discover, matrix)
    return found.activity.to_numpy(), seconds


def _by_nmf(matrix):
    """On the 2,000 genes whose logarithms vary most, each scaled to variance 1."""
    from sklearn.decomposition import NMF

    def fit():
        totals = matrix.values.sum(axis=0)
        logs = (matrix.values * (np.median(totals) / totals)).tocsr().log1p()
        spreads = np.sqrt(logs.power(2).mean(axis=1) - logs.mean(axis=1) ** 2)
        genes = np.sort(np.argsort(-spreads)[:2000])
        return NMF(20, init="nndsvda", random_state=0).fit(logs[genes].toarray() / spreads[genes, None])

    with warnings.catch_warnings(action="ignore"):
        model, seconds = timed(fit)
    return model.components_, seconds


def _by_cnmf(matrix):
    """CNMF_PYTHON may name the Python of another environment."""
    import anndata

    with tempfile.TemporaryDirectory() as folder:
        anndata.AnnData(matrix.values.T.tocsr()).write_h5ad(Path(folder, "cells.h5ad"))
        words = [os.environ.get("CNMF_PYTHON", sys.executable), "-I", "-c", CNMF]
        subprocess.run(words, cwd=folder, capture_output=True, check=True)
        usage = pd.read_csv(Path(folder, "usage.csv"), index_col=0)
        return usage.to_numpy().T, float(Path(folder, "seconds.txt").read_text())


def sorted_cells():
    """Mean F1 of the ten sorted populations, by one threshold on one of 20 activities. PEERS adds cNMF."""
    from benchmarks.bench_known_answers import best_f1

    matrix = pf.read(data_file("known/cells/pbmc_sorted"))
    types = pd.read_csv(data_file("known/cells/pbmc_sorted.labels.csv"))["celltype"]
    methods = {"patternfold": _by_patternfold, "NMF": _by_nmf} | (
        {"cNMF": _by_cnmf} if is_asked_for("cNMF") else {}
    )

    def measure(name):
        activities, seconds = methods[name](matrix)
        scores = {each: best_f1(types == each, activities) for each in types.unique()}
        others = ["CD19+ B", "CD14+ Monocyte", "CD34+", "CD56+ NK"]
        of_t_cells = [score for each, score in scores.items() if each not in others]
        return (
            name,
            np.mean([*scores.values()]),
            np.mean(of_t_cells),
            np.mean([scores[each] for each in others]),
            seconds,
        )

    _warm_up()
    print_table(["Tool", "All ten", "Six kinds of T cell", "Other four", "Seconds"], map(measure, methods))


def _discover_in(file, truth):
    _warm_up()
    counts = load_npz(file)
    found, seconds = timed(pf.discover, counts, absent="zero")
    return seconds, len(found), pf.metrics.recovery(found, truth), pf.metrics.recovery(found, truth[-1:])


def scale():
    """20,000 genes and eight programs, the rarest in 0.5% of the cells. Memory includes the input."""

    def measure(n_cells):
        counts, truth = make_cells((20_000, n_cells), SHARES, random_state=n_cells)
        entries, size = counts.nnz, (counts.data.nbytes + counts.indices.nbytes) / 1e6
        with tempfile.TemporaryDirectory() as folder:
            save_npz(
                file := Path(folder, "counts.npz"), counts.tocsc(), compressed=False
            )  # As in an AnnData.
            del counts
            megabytes, figures = peak_memory(_discover_in, file, truth)
        return n_cells, entries, size, megabytes, *figures

    header = ["Cells", "Entries", "Matrix MB", "Peak MB", "Seconds", "Programs", "Recovery", "Of the rarest"]
    print_table(header, map(measure, (10_000, 100_000)))


EXPERIMENTS = [sorted_cells, scale]
