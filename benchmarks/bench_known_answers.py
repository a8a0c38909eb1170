"""`discover` with default settings on public data whose answers are known, beside k-means and ICA."""

import gzip
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA
from sklearn.metrics import precision_recall_curve

import patternfold as pf
from benchmarks.bench_discovery import timed, warm_up
from benchmarks.common import data_file, print_table


def by_patternfold(values, n_clusters, **options):
    found = pf.discover(values, n_clusters, **options)
    return [set(cluster.rows) for cluster in found], found.activity.to_numpy()


def for_peers(values):
    """Centred logarithms of the 5,000 most variable rows. Counts are brought to one depth first."""
    if values.min() == 0:
        values = np.log2(values * (np.median(values.sum(axis=0)) / values.sum(axis=0)) + 1)
        values[values.mean(axis=1) < 4] = 0
    elif values.min() > 0:
        values = np.log2(values)
    rows = np.sort(np.argsort(-values.var(axis=1))[:5000])
    return rows, values[rows] - values[rows].mean(axis=1, keepdims=True)


def by_k_means(values, n_clusters):
    rows, centred = for_peers(values)
    model = KMeans(n_clusters, n_init=1, random_state=0).fit(centred / (centred.std(axis=1)[:, None] + 1e-9))
    return [set(rows[model.labels_ == label]) for label in range(n_clusters)], model.cluster_centers_


def by_ica(values, n_clusters):
    """A component's members lie five standard deviations out."""
    rows, centred = for_peers(values)
    model = FastICA(min(n_clusters, values.shape[1] - 2), random_state=0, max_iter=400)
    with warnings.catch_warnings(action="ignore"):
        weights = model.fit_transform(centred)
    return [set(rows[members]) for members in (np.abs(weights) > 5 * weights.std(axis=0)).T], model.mixing_.T


METHODS = {
    "patternfold": by_patternfold,
    'patternfold, pattern="shift"': partial(by_patternfold, pattern="shift"),
    "FastICA": by_ica,
    "k-means": by_k_means,
}


def f1_scores(sets, clusters):
    return np.array([[2 * len(s & c) / (len(s) + len(c)) for c in clusters or [set()]] for s in sets])


def known_sets(gmt, matrix):
    """The sets of 5 to 500 measured rows. Of two with a Jaccard of 0.8 or more, the larger is kept."""
    lines = data_file(gmt).read_text().splitlines()
    sets = [set(np.flatnonzero(np.isin(matrix.row_names, line.split("\t")[2:])).tolist()) for line in lines]
    kept = []
    for rows in sorted(sets, key=lambda rows: (-len(rows), sorted(rows))):
        if 5 <= len(rows) <= 500 and all(len(rows & other) < 0.8 * len(rows | other) for other in kept):
            kept.append(rows)
    return kept


def print_matches(file, gmt, n_clusters, least_f1):
    matrix = pf.read(data_file(file))
    sets = known_sets(gmt, matrix)

    def measure(name, method):
        (clusters, _), seconds = timed(method, matrix.values, n_clusters)
        hits = f1_scores(sets, clusters) >= least_f1
        return name, int(hits[linear_sum_assignment(hits, maximize=True)].sum()), seconds

    warm_up()
    print_table(["Tool", f"Matched, of {len(sets)}", "Seconds"], map(measure, METHODS, METHODS.values()))


def regulons():
    """E. coli's regulons that one of 100 clusters matches at F1 0.5, one to one."""
    print_matches("known/regulons/ecoli.csv.gz", "known/regulons/ecoli.gmt", 100, 0.5)


def gene_sets():
    """Yeast's GO slim sets that one of 50 clusters of Gasch's data matches at F1 0.3, one to one."""
    print_matches("expression/gasch_prelic_yeast.txt", "yeast/yeast_go_slim.derived.gmt", 50, 0.3)


def hormones():
    """The best F1 of 20 clusters with the Arabidopsis genes that one hormone alone raises twofold."""
    counts = pf.read(data_file("expression/arabidopsis_root_hormones_raw_counts.csv")).to_frame()
    logs = np.log2(counts * (counts.sum().median() / counts.sum()) + 8)
    means = logs.T.groupby(lambda sample: sample.split("_")[1]).mean().T
    names = means.columns.drop("control")
    sets = [set(np.flatnonzero(means[name] > means.drop(columns=name).max(axis=1) + 1)) for name in names]
    best = {name: f1_scores(sets, run(counts.to_numpy(), 20)[0]).max(axis=1) for name, run in METHODS.items()}
    print_table(["Tool", *names, "Mean"], ((name, *f1, f1.mean()) for name, f1 in best.items()))


def best_f1(is_class, activities):
    """By any one threshold on any one activity. Jitter breaks ties, as the files sort their classes."""
    jitter = np.random.default_rng(0).random(len(is_class)) * 1e-9
    curves = (precision_recall_curve(is_class, each + jitter) for each in (*activities, *-activities))
    return max(((2 * p * r / np.maximum(p + r, 1e-9)).max() for p, r, _ in curves), default=0.0)


def cohorts():
    """How well the activities of 20 clusters tell apart the classes of four or more, in 20 cohorts."""
    methods = METHODS | {"patternfold, alpha=1": partial(by_patternfold, alpha=1)}
    scores = {name: [] for name in methods if "shift" not in name}
    for file in sorted(data_file("known/cohorts").iterdir()):
        with gzip.open(file, "rt") as lines:
            classes = pd.Series(lines.readline().split()[1:])
        values, sizes = pd.read_csv(file, sep="\t", index_col=0).to_numpy(float), classes.value_counts()
        for name, own in scores.items():
            activities = methods[name](values, 20)[1]
            own.append(np.mean([best_f1(classes == each, activities) for each in sizes.index[sizes >= 4]]))
    lines = ((name, np.mean(own), own.count(0)) for name, own in scores.items())
    print_table(["Tool", "Mean F1", "Cohorts with no cluster"], lines)


EXPERIMENTS = [regulons, gene_sets, hormones, cohorts]
