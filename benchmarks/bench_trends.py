"""Trends: UniBic's order-preserving sets beside RecBic, and a large matrix."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import patternfold as pf
from benchmarks.bench_discovery import timed, unibic_sets
from benchmarks.common import print_table
from patternfold.datasets import make_trends


def warm_up():
    pf.discover(make_trends((200, 20), 1, random_state=0)[0], pattern="trend")


def by_recbic(values, n_clusters):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "values.txt")
        pd.DataFrame(values).rename(index="g{}".format, columns="c{}".format).to_csv(
            file, sep="\t", index_label="o"
        )
        words = [os.environ["RECBIC"], "-i", file, "-o", str(n_clusters)]
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
        blocks = Path(f"{file}.cblocks").read_text().split("BC:")[1:]
    return [[list(map(int, re.findall(rf"\b{axis}(\d+)", block))) for axis in "gc"] for block in blocks]


def unibic():
    """Recovery and seconds, given the number of trends. RecBic runs if RECBIC names its program."""

    def measure(name, values, truth):
        found, seconds = timed(pf.discover, values, len(truth), pattern="trend")
        if "RECBIC" not in os.environ:
            return name, pf.metrics.recovery(found, truth), seconds, None, None
        theirs, their_seconds = timed(by_recbic, values, len(truth))
        return (
            name,
            pf.metrics.recovery(found, truth),
            seconds,
            pf.metrics.recovery(theirs, truth),
            their_seconds,
        )

    warm_up()
    header = ["Set", "Recovery", "Seconds", "RecBic's recovery", "RecBic's seconds"]
    print_table(header, (measure(*each) for each in unibic_sets(are_trends=True)))


def large():
    """One trend of 100 x 12 in 200 columns, with one adjacent pair swapped in each row."""

    def measure(n_rows, seed):
        X, truth = make_trends((n_rows, 200), 1, cluster_shape=(100, 12), swaps=1, random_state=seed)
        found, seconds = timed(pf.discover, X, pattern="trend")
        return n_rows, seed, pf.metrics.recovery(found, truth), seconds

    warm_up()
    cases = [(2_000, 100), *((20_000, seed) for seed in range(100, 105))]
    print_table(["Rows", "Seed", "Recovery", "Seconds"], (measure(*case) for case in cases))


EXPERIMENTS = [unibic, large]
