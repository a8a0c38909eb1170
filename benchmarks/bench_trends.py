"""Trends: UniBic's order-preserving sets beside RecBic, and a large matrix."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import patternfold as pf
from benchmarks.bench_discovery import unibic_sets
from benchmarks.common import print_table, timed
from benchmarks.discovery_peers import write_named
from patternfold.datasets import make_trends

RECBIC_SECONDS = 20


def warm_up():
    pf.discover(make_trends((200, 20), 1, random_state=0)[0], pattern="trend")


def by_recbic(values, n_clusters):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "values.txt")
        write_named(values, file)
        words = [os.environ["RECBIC"], "-i", file, "-o", str(n_clusters)]
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True, timeout=RECBIC_SECONDS)
        blocks = Path(f"{file}.cblocks").read_text().split("BC:")[1:]
    return [[list(map(int, re.findall(rf"\b{axis}(\d+)", block))) for axis in "gc"] for block in blocks]


def unibic():
    """Recovery and seconds, given the number of trends. RecBic runs if RECBIC names its program."""

    def recbic(values, truth):
        if "RECBIC" not in os.environ:
            return None, None
        try:
            found, seconds = timed(by_recbic, values, len(truth))
        except subprocess.TimeoutExpired:
            return "stopped", f"over {RECBIC_SECONDS}"
        return pf.metrics.recovery(found, truth), seconds

    def measure(name, values, truth):
        found, seconds = timed(pf.discover, values, len(truth), pattern="trend")
        return name, pf.metrics.recovery(found, truth), seconds, *recbic(values, truth)

    warm_up()
    header = ["Set", "Recovery", "Seconds", "RecBic's recovery", "RecBic's seconds"]
    print_table(header, (measure(*each) for each in unibic_sets(are_trends=True)))


def large():
    """One trend of 100 x 12 in 200 columns, with one adjacent pair swapped in each row. Three seeds."""

    def run(n_rows, seed):
        X, truth = make_trends((n_rows, 200), 1, cluster_shape=(100, 12), swaps=1, random_state=seed)
        found, seconds = timed(pf.discover, X, pattern="trend")
        return pf.metrics.recovery(found, truth), seconds

    def measure(n_rows):
        recoveries, times = zip(*(run(n_rows, seed) for seed in range(100, 103)), strict=True)
        return n_rows, min(recoveries), median(times)

    warm_up()
    print_table(["Rows", "Worst recovery", "Median seconds"], map(measure, (2_000, 20_000)))


EXPERIMENTS = [unibic, large]
