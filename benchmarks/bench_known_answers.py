"""`discover` with default settings on data whose answers are known, beside its peers."""

import gzip
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import precision_recall_curve

import patternfold as pf
from benchmarks.bench_discovery import warm_up
from benchmarks.common import best_time, data_file, on_each_core, print_table
from benchmarks.gene_methods import QUICK, by_patternfold, slow_methods

ECOLI, GASCH = "known/regulons/ecoli.csv.gz", "expression/gasch_prelic_yeast.txt"
REGULONS = "known/regulons/ecoli.gmt"


def f1_scores(sets, clusters):
    return np.array([[2 * len(s & c) / (len(s) + len(c)) for c in clusters or [set()]] for s in sets])


def sets_of_rows(gmt, matrix):
    lines = data_file(gmt).read_text().splitlines()
    places = {name: place for place, name in enumerate(matrix.row_names)}
    return [{places[name] for name in line.split("\t")[2:] if name in places} for line in lines]


def known_sets(gmt, matrix):
    """The sets of 5 to 500 measured rows. Of two with a Jaccard of 0.8 or more, the larger is kept."""
    kept = []
    for rows in sorted(sets_of_rows(gmt, matrix), key=lambda rows: (-len(rows), sorted(rows))):
        if 5 <= len(rows) <= 500 and all(len(rows & other) < 0.8 * len(rows | other) for other in kept):
            kept.append(rows)
    return kept


def count_matches(sets, clusters, least_f1):
    hits = f1_scores(sets, clusters) >= least_f1
    return int(hits[linear_sum_assignment(hits, maximize=True)].sum())


def _regulons(method):
    matrix = pf.read(data_file(ECOLI))
    return count_matches(known_sets(REGULONS, matrix), method(matrix.values, 100).rows, 0.5)


def _gene_sets(method):
    matrix = pf.read(data_file(GASCH))
    sets = known_sets("yeast/yeast_go_slim.derived.gmt", matrix)
    return count_matches(sets, method(matrix.values, 50).rows, 0.3)


def _hormones(method):
    counts = pf.read(data_file("expression/arabidopsis_root_hormones_raw_counts.csv")).to_frame()
    logs = np.log2(counts * (counts.sum().median() / counts.sum()) + 8)
    means = logs.T.groupby(lambda sample: sample.split("_")[1]).mean().T
    names = means.columns.drop("control")
    sets = [set(np.flatnonzero(means[name] > means.drop(columns=name).max(axis=1) + 1)) for name in names]
    return f"{f1_scores(sets, method(counts.to_numpy(), 20).rows).max(axis=1).mean():.2f}"


def best_f1(is_class, activities):
    """By any one threshold on any one activity. Jitter breaks ties, as the files sort their classes."""
    jitter = np.random.default_rng(0).random(len(is_class)) * 1e-9
    curves = (precision_recall_curve(is_class, each + jitter) for each in (*activities, *-activities))
    return max(((2 * p * r / np.maximum(p + r, 1e-9)).max() for p, r, _ in curves), default=0.0)


def read_cohorts():
    """Each cancer cohort's values, and its samples' classes."""
    for file in sorted(data_file("known/cohorts").iterdir()):
        with gzip.open(file, "rt") as lines:
            classes = pd.Series(lines.readline().split()[1:])
        yield pd.read_csv(file, sep="\t", index_col=0).to_numpy(float), classes


def _cohorts(method):
    scores = []
    for values, classes in read_cohorts():
        activities, sizes = method(values, 20).activities[:20], classes.value_counts()
        scores.append(np.mean([best_f1(classes == each, activities) for each in sizes.index[sizes >= 4]]))
    return f"{np.mean(scores):.2f}" + (f", {scores.count(0)} empty" if 0 in scores else "")


TASKS = {"Regulons": _regulons, "GO sets": _gene_sets, "Hormones": _hormones, "Cohorts": _cohorts}


def _print_scores(methods, tasks):
    def score(method, task):
        try:
            return task(method)
        except TimeoutError:
            return "stopped"

    scores = on_each_core(score, product(methods.values(), tasks.values()))
    print_table(["Tool", *tasks], ((name, *[next(scores) for _ in tasks]) for name in methods))


def real():
    """Regulons and GO sets matched, and mean F1 for hormones and cancer classes. PEERS adds slow peers."""
    ours = {"patternfold": by_patternfold, "patternfold, `alpha=1`": partial(by_patternfold, alpha=1)}
    _print_scores(ours | QUICK | slow_methods(), TASKS)
    matrix = pf.read(data_file(ECOLI))
    sets, published = known_sets(REGULONS, matrix), sets_of_rows("known/regulons/ecoli.published.gmt", matrix)
    print(f"\nThe published iModulons match {count_matches(sets, published, 0.5)} of {len(sets)} regulons.")


def modules():
    """In whole transcriptomes and proteomes, the known sets that one of 50 clusters matches at F1 0.3."""

    def matches(name, method):
        matrix = pf.read(data_file(f"known/modules/{name}.csv.gz"))
        return count_matches(
            known_sets(f"known/modules/{name}.gmt", matrix), method(matrix.values, 50).rows, 0.3
        )

    names = [file.stem for file in sorted(data_file("known/modules").glob("*.gmt"))]
    _print_scores({"patternfold": by_patternfold}, {name: partial(matches, name) for name in names})


def speed():
    """Seconds for 100 clusters of E. coli on every core, best of two."""
    values = pf.read(data_file(ECOLI)).values
    warm_up()
    names = ["patternfold", "FastICA", "k-means"]
    print_table(names, [[best_time(partial(QUICK[name], values, 100), 2)[0] for name in names]])


def make_subtypes(n_markers):
    """The design of Hartung et al. (2024), with four modules that mark no group."""
    rng = np.random.default_rng(100)
    values = rng.standard_normal((10_000, 200))
    markers, modules = np.split(rng.permutation(len(values)), 2)
    patients = [rng.permutation(200)[:size] for size in (10, 20, 50, 100)]
    truth = list(zip(markers[: 4 * n_markers].reshape(4, -1), patients, strict=True))
    for block in truth:
        values[np.ix_(*block)] += 4
    for genes in modules[:2000].reshape(4, -1):
        values[genes] = (rng.standard_normal(200) + np.sqrt(3) * values[genes]) / 2
    return values, truth


def _smaller_side(activity):
    labels = KMeans(2, n_init=3, random_state=0).fit_predict(activity[:, None])
    return np.flatnonzero(labels == np.bincount(labels).argmin())


def _subtypes(n_markers, method):
    values, truth = make_subtypes(n_markers)
    found = method(values, 20)
    blocks = list(zip(found.rows, found.cols or map(_smaller_side, found.activities), strict=True))
    # A group of half the patients may be named by either half.
    blocks += [(rows, np.delete(np.arange(200), cols)) for rows, cols in blocks if abs(len(cols) - 100) <= 10]
    return f"{pf.metrics.recovery(blocks, truth):.2f}"


def subtypes():
    """Recovery of four groups of patients with their markers, by 20 clusters. PEERS adds slow peers."""
    methods = QUICK | slow_methods()
    methods.pop("FLOC", None)  # A raised block has the residue of the noise around it.
    _print_scores(methods, {f"{n} markers": partial(_subtypes, n) for n in (5, 50, 500)})


def stability():
    """How much of the best 20 comes back: the mean, over them, of the best Jaccard of rows."""

    def measure(name, file):
        values = pf.read(data_file(file)).values
        order, first = np.random.default_rng(100).permutation(len(values)), by_patternfold(values, 20).rows
        again = (
            by_patternfold(values, 20, random_state=100).rows,
            [set(order[list(rows)]) for rows in by_patternfold(values[order], 20).rows],
            by_patternfold(values / 1000, 20).rows,
        )
        best = (f1_scores(first, clusters).max(axis=1) for clusters in again)
        return name, *(f"{np.mean(f1 / (2 - f1)):.2f}" for f1 in best)

    files = {"Gasch": GASCH, "Golub": "expression/all_aml_train.gct"}
    print_table(
        ["Data", "Another seed", "Rows shuffled", "Other units"], on_each_core(measure, files.items())
    )


EXPERIMENTS = [real, modules, speed, subtypes, stability]
