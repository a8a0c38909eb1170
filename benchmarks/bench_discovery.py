"""What `discover` finds: hidden blocks, nothing in noise, and the paper's Table 3."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import patternfold as pf
from benchmarks import discovery_peers as peers
from benchmarks.common import data_file, is_asked_for, on_each_core, print_table, timed
from patternfold.datasets import make_hidden_blocks, make_noise
from patternfold.datasets.noise import KINDS
from patternfold.results.batch import Batch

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


def warm_up():
    for pattern in ("auto", "shift"):
        pf.discover(make_hidden_blocks((200, 20), 1, random_state=0)[0], pattern=pattern, alpha=1)


def hidden_blocks():
    """Five blocks, by default 50 x 12 in 2,000 x 100 at noise 0.1, given only n_clusters=5. Five seeds."""

    def measure(name, options):
        matrices = (make_hidden_blocks(**options, random_state=seed) for seed in range(100, 105))
        recoveries = [pf.metrics.recovery(pf.discover(X, 5), truth) for X, truth in matrices]
        return name, np.mean(recoveries), min(recoveries)

    print_table(["Case", "Mean recovery", "Worst"], on_each_core(measure, HIDDEN.items()))


def hidden_blocks_peers():
    """The default hidden blocks. Cheng-Church and FLOC are told the true residue, with a margin."""
    X, truth = make_hidden_blocks(random_state=100)
    tools = {
        "patternfold": partial(timed, pf.discover),
        "Cheng-Church": partial(peers.cheng_church, residue=0.02),
    }
    slow = {"isa2": peers.isa2, "FLOC": partial(peers.floc, r=0.02, t=50)}
    tools |= {name: run for name, run in slow.items() if is_asked_for(name)}
    lines = ((name, pf.metrics.recovery(run(X, 5)[0], truth)) for name, run in tools.items())
    print_table(["Tool", "Recovery"], lines)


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

    def measure(name, values, truth):
        found = pf.discover(values)
        return name, pf.metrics.recovery(found, truth), pf.metrics.relevance(found, truth)

    print_table(["Set", "Recovery", "Relevance"], on_each_core(measure, unibic_sets(are_trends=False)))


def noise():
    """Of ten matrices of 1,000 x 24 with independent rows, how many give a false cluster."""
    patterns = ("auto", "shift", "trend")

    def alarms(kind):
        matrices = [make_noise((1000, 24), kind, random_state=seed) for seed in range(100, 110)]
        allowed = {"broad"} if "replicates" in kind else set()
        scopes = ([{c.scope for c in pf.discover(X, pattern=each)} for X in matrices] for each in patterns)
        return kind, *(sum(not found <= allowed for found in each) for each in scopes)

    print_table(["Noise", *patterns], on_each_core(alarms, zip(KINDS)))


def table3():
    """Wang and Pei's Table 3: the best 100 clusters of yeast by volume, with -1 missing."""
    matrix = pf.read(data_file("yeast/yeast.matrix"), missing=-1)
    # The peers take no missing cells, so these are filled at random, as Cheng and Church did.
    random = np.random.default_rng(0).uniform(0, 800, matrix.shape)
    filled = pf.Matrix(np.where(np.isnan(matrix.values), random, matrix.values))

    def ours(max_overlap):
        options = {"delta": 95, "min_cols": 12, "rank_by": "volume", "alpha": 1, "max_overlap": max_overlap}
        return timed(pf.discover, matrix, 100, **options)

    def measure(tool, found, seconds):
        if not isinstance(found, pf.Clusters):
            found = pf.Clusters(filled, [Batch.from_members(found)], {"pattern": "shift", "delta": np.inf})
        figures = np.mean([(c.residue, c.volume, *c.shape) for c in found], axis=0)
        return tool, len(found), *figures.tolist(), seconds

    tools = {f"patternfold, `max_overlap={most}`": partial(ours, most) for most in (1, 0.5)}
    tools["Cheng-Church, threshold 300"] = partial(peers.cheng_church, filled.values, 100, 300)
    if is_asked_for("FLOC"):
        settings = {"r": 150, "M": 12, "pSample": 0.9, "t": 50}
        tools["FLOC, threshold 150"] = partial(peers.floc, filled.values, 10, **settings)
    warm_up()
    header = ["Tool", "Clusters", "Residue", "Volume", "Rows", "Columns", "Seconds"]
    print_table(header, (measure(tool, *run()) for tool, run in tools.items()))


EXPERIMENTS = [hidden_blocks, hidden_blocks_peers, unibic, noise, table3]
