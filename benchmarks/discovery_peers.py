"""Other tools that find groups of genes, each run from its own package.

Each takes values and a number of clusters, and gives (rows, cols) pairs, the best first, and its seconds.
"""

import os
import resource
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import patternfold as pf
from benchmarks.common import timed

CPU_SECONDS = 600

# A call finds `x` and `n`, and leaves logical matrices `rows` and `cols` with a column for each cluster.
R_SCRIPT = """
    suppressMessages(library({package}))
    x <- as.matrix(read.delim("values.tsv", row.names = 1))
    n <- {n_clusters}; set.seed(0)
    seconds <- system.time({{{call}}})[["user.self"]]
    write.table(t(rbind(rows, cols)) * 1, "members.txt", row.names = FALSE, col.names = FALSE)
    cat(seconds, file = "seconds.txt")
"""
ISA2 = """
    found <- isa(x{settings})
    best <- order(-found$seeddata$rob)
    rows <- found$rows[, best, drop = FALSE] != 0
    cols <- found$columns[, best, drop = FALSE] != 0"""
FLOC = """
    found <- FLOC(ExpressionSet(x), k = n{settings})
    rows <- t(found$bicRow != 0)
    cols <- t(found$bicCol != 0)"""
# Its tutorial's steps. If no power makes the network scale-free, its FAQ gives one by the number of samples.
WGCNA = """
    x <- t(x)
    power <- pickSoftThreshold(x, powerVector = c(1:10, seq(12, 20, 2)))$powerEstimate
    if (is.na(power) || power < 3) power <- 9 - findInterval(nrow(x), c(20, 30, 40))
    labels <- blockwiseModules(x, power = power, numericLabels = TRUE{settings})$colors
    rows <- outer(labels, seq_len(max(labels)), "==")
    cols <- matrix(TRUE, nrow(x), ncol(rows))"""


def isa2(values, n_clusters, **settings):
    """It tries 25 pairs of thresholds, so its most robust modules are thinned as `discover` thins its own."""
    found, seconds = _in_r("isa2", ISA2.format(settings=_as_arguments(settings)), values, n_clusters)
    overlap, kept = pf.metrics.jaccard(found, found), []
    for index in range(len(found)):
        if (overlap[index, kept] <= 0.25).all():
            kept.append(index)
    return [found[index] for index in kept[:n_clusters]], seconds


def floc(values, n_clusters, **settings):
    settings.setdefault(
        "r", "residue(ExpressionSet(x)) / 10"
    )  # Its default, which fails in R 4.2 if left out.
    return _in_r("BicARE", FLOC.format(settings=_as_arguments(settings)), values, n_clusters)


def wgcna(values, n_clusters, **settings):
    """Its modules have no rank but their size, so all are given."""
    settings = {"mergeCutHeight": 0.25, "reassignThreshold": 0, "minModuleSize": 30} | settings
    return _in_r("WGCNA", WGCNA.format(settings=_as_arguments(settings)), values, n_clusters)


def unpast(values, n_clusters, binarization="kmeans"):
    """It needs an older NumPy, so UNPAST may name its program in another environment."""
    fewest = 5 if values.shape[1] >= 20 else 2  # As its manual advises.
    program = os.environ.get("UNPAST", "unpast")
    with _folder_with(values) as folder:
        words = [program, "--exprs", "values.tsv", "-o", ".", "-s", str(fewest), "-b", binarization]
        _, seconds = timed(_run, words, folder)
        if not (file := folder / "biclusters.tsv").exists():
            return [], seconds
        table = pd.read_csv(file, sep="\t", comment="#").nlargest(n_clusters, "SNR")
    members = table[["genes", "samples"]].to_numpy()
    return [[np.array([int(id_[1:]) for id_ in ids.split()]) for ids in pair] for pair in members], seconds


def cheng_church(values, n_clusters, residue):
    from biclustlib.algorithms import ChengChurchAlgorithm

    np.random.seed(0)
    found, seconds = timed(ChengChurchAlgorithm(n_clusters, msr_threshold=residue).run, values)
    return [(block.rows, block.cols) for block in found.biclusters], seconds


def write_named(values, file):
    """Rows are named g0, g1, ... and columns c0, c1, ..."""
    table = pd.DataFrame(values).rename(index="g{}".format, columns="c{}".format)
    table.to_csv(file, sep="\t", index_label="gene")


@contextmanager
def _folder_with(values):
    with tempfile.TemporaryDirectory() as folder:
        write_named(values, Path(folder, "values.tsv"))
        yield Path(folder)


def _run(words, folder):
    """The limit is on processor time, so that a score does not depend on what else the machine is doing."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    alone |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(words, cwd=folder, env=alone, preexec_fn=limit, capture_output=True, text=True)
    if done.returncode < 0:
        raise TimeoutError(f"{words[0]} was stopped; its limit is {CPU_SECONDS} s")
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{done.stderr[-1000:]}")


def _as_arguments(settings):
    return "".join(f", {name} = {value}" for name, value in settings.items())


def _in_r(package, call, values, n_clusters):
    with _folder_with(values) as folder:
        (folder / "run.R").write_text(R_SCRIPT.format(package=package, call=call, n_clusters=n_clusters))
        _run(["Rscript", "run.R"], folder)
        lines = [np.array(line.split(), int) for line in (folder / "members.txt").read_text().splitlines()]
        seconds = float((folder / "seconds.txt").read_text())
    return [tuple(map(np.flatnonzero, np.split(line, [len(values)]))) for line in lines], seconds
