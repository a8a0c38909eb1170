"""What `discover` finds: hidden blocks, nothing in noise, and the paper's Table 3."""

import re
import time
from itertools import chain, starmap
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd

import patternfold as pf
from benchmarks import discovery_peers as peers
from benchmarks.common import data_file, print_table
from patternfold.datasets import make_hidden_blocks, make_noise
from patternfold.datasets.noise import KINDS

HIDDEN = {
    "noise 0": {"noise": 0},
    "noise 0.1": {},
    "noise 0.25": {"noise": 0.25},
    "10% missing": {"missing": 0.1},
    "10% missing, noise 0.25": {"missing": 0.1, "noise": 0.25},
    "blocks share 30% of rows and columns": {"overlap": 0.3},
    "blocks of 25 x 8": {"cluster_shape": (25, 8)},
    "blocks of 300 x 40": {"cluster_shape": (300, 40)},
    "500 x 300, blocks of 30 x 30": {"shape": (500, 300), "cluster_shape": (30, 30)},
    "10,000 x 30, blocks of 200 x 8": {"shape": (10_000, 30), "cluster_shape": (200, 8)},
    "100 x 2,000, blocks of 12 x 50": {"shape": (100, 2000), "cluster_shape": (12, 50)},
}


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def warm_up():
    for pattern in ("auto", "shift"):
        pf.discover(make_hidden_blocks((200, 20), 1, random_state=0)[0], pattern=pattern, alpha=1)


def hidden_blocks():
    """Five blocks, by default 50 x 12 in 2,000 x 100 at noise 0.1, given only n_clusters=5. Five seeds."""

    def measure(name, options):
        recoveries, times = [], []
        for seed in range(100, 105):
            X, truth = make_hidden_blocks(**options, random_state=seed)
            found, seconds = timed(pf.discover, X, 5)
            recoveries.append(pf.metrics.recovery(found, truth))
            times.append(seconds)
        return name, mean(recoveries), min(recoveries), mean(times)

    warm_up()
    print_table(["Case", "Mean recovery", "Worst", "Seconds"], (measure(*case) for case in HIDDEN.items()))


def hidden_blocks_peers():
    """The default hidden blocks. Cheng-Church and FLOC are told the true residue, with a margin."""
    X, truth = make_hidden_blocks(random_state=100)
    warm_up()
    runs = chain([("patternfold", *timed(pf.discover, X, 5))], peers.run_all(X, 5, residue=0.02))
    lines = ((tool, pf.metrics.recovery(found, truth), seconds) for tool, found, seconds in runs)
    print_table(["Tool", "Recovery", "Seconds"], lines)


def unibic_sets(are_trends):
    """The UniBic benchmark's sets, each with its name and truth. Their lines are shuffled."""
    rng = np.random.default_rng(0)
    for file in sorted(data_file("known/unibic").glob("*.txt.gz")):
        name = file.name.removeprefix("square_").partition("_data")[0]
        if (name.endswith("typeI") or "type" not in name) == are_trends:
            values = pd.read_csv(file, sep="\t", index_col=0).dropna(axis=1, how="all").to_numpy()
            rows, cols = (rng.permutation(size) for size in values.shape)
            lists = re.findall(r"\[(.*?)\]", Path(str(file).replace(".txt.gz", ".truth")).read_text())
            members = [np.array(each.split(","), int) for each in lists]
            truth = [
                (rows.argsort()[r], cols.argsort()[c])
                for r, c in zip(members[::2], members[1::2], strict=True)
            ]
            yield name, values[np.ix_(rows, cols)], truth


def unibic():
    """UniBic's constant (II, III), shift-scale (IV), shifting (V) and scaling (VI) blocks, by default."""
    runs = ((name, pf.discover(values), truth) for name, values, truth in unibic_sets(are_trends=False))
    lines = ((name, pf.metrics.recovery(*run), pf.metrics.relevance(*run)) for name, *run in runs)
    print_table(["Set", "Recovery", "Relevance"], lines)


def noise():
    """Of ten matrices of 1,000 x 24 with independent rows, how many give any cluster."""
    patterns = ("auto", "shift", "trend")

    def alarms(kind):
        matrices = [make_noise((1000, 24), kind, random_state=seed) for seed in range(100, 110)]
        return kind, *(sum(len(pf.discover(X, pattern=each)) > 0 for X in matrices) for each in patterns)

    print_table(["Noise", *patterns], map(alarms, KINDS))


def table3():
    """Wang and Pei's Table 3: the best 100 clusters of yeast by volume, with -1 missing."""
    matrix = pf.read(data_file("yeast/yeast.matrix"), missing=-1)
    # The peers take no missing cells, so these are filled at random, as Cheng and Church did.
    random = np.random.default_rng(0).uniform(0, 800, matrix.shape)
    filled = pf.Matrix(np.where(np.isnan(matrix.values), random, matrix.values))

    def measure(tool, found, seconds):
        clusters = peers.as_clusters(filled, found)
        figures = np.mean([(c.residue, c.volume, *c.shape) for c in clusters], axis=0)
        return tool, len(clusters), *figures.tolist(), seconds

    warm_up()
    options = {"delta": 95, "min_cols": 12, "rank_by": "volume", "alpha": 1}
    ours = (
        (f"patternfold, max_overlap={most}", *timed(pf.discover, matrix, 100, **options, max_overlap=most))
        for most in (1, 0.5)
    )
    theirs = peers.run_all(filled.values, 100, residue=300, tools=("Cheng-Church", "FLOC"))
    header = ["Tool", "Clusters", "Residue", "Volume", "Rows", "Columns", "Seconds"]
    print_table(header, starmap(measure, chain(ours, theirs)))


EXPERIMENTS = [hidden_blocks, hidden_blocks_peers, unibic, noise, table3]
