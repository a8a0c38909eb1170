"""From clusters to conclusions: projection beside ICA, the level of the sample test, and neighbours."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.decomposition import FastICA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import patternfold as pf
from benchmarks.bench_known_answers import ECOLI, REGULONS, read_cohorts, sets_of_rows
from benchmarks.common import data_file, on_each_core, print_table, timed

N_CLUSTERS, N_SPLITS, FEWEST_IN_CLASS = 20, 3, 6
HORMONES = "expression/arabidopsis_root_hormones_{}.csv"


def cohorts():
    for values, classes in read_cohorts():
        is_kept = (classes.map(classes.value_counts()) >= FEWEST_IN_CLASS).to_numpy()
        if classes[is_kept].nunique() > 1:
            yield values.T[is_kept], classes[is_kept].to_numpy()


def by_clusters(alpha):
    def activities(train, test):
        found = pf.discover(train.T, N_CLUSTERS, alpha=alpha)
        return found.activity.to_numpy().T, found.project(test.T).to_numpy().T

    return activities


def by_ica(train, test):
    """Independent gene weights, on logarithms of raw values. New samples are fitted to those weights."""
    if min(train.min(), test.min()) >= 0 and train.max() > 50:
        train, test = np.log2(train + 1), np.log2(test + 1)
    means = train.mean(axis=0)
    model = FastICA(min(N_CLUSTERS, len(train) - 2), random_state=0, max_iter=400)
    with warnings.catch_warnings(action="ignore"):
        weights = model.fit_transform((train - means).T)
    return [np.linalg.lstsq(weights, (half - means).T, rcond=None)[0].T for half in (train, test)]


def separation(train, test, known, held):
    """The AUC of each class's best activity, and a classifier's balanced accuracy. Chance, with none."""
    if not train.shape[1]:
        return 0.5, 1 / len(set(known))
    train, test, areas = np.hstack([train, -train]), np.hstack([test, -test]), []
    ranks = train.argsort(axis=0).argsort(axis=0)
    for name in np.unique(known):
        areas.append(roc_auc_score(held == name, test[:, ranks[known == name].sum(axis=0).argmax()]))
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    return np.mean(areas), balanced_accuracy_score(held, model.fit(train, known).predict(test))


def projection():
    """Up to 20 activities from half of each cancer cohort, scored on the other half. Three splits."""
    splits = [
        train_test_split(values, classes, test_size=0.5, stratify=classes, random_state=seed)
        for values, classes in cohorts()
        for seed in range(N_SPLITS)
    ]

    def score(method, train, test, known, held):
        activities = method(train, test)
        return *separation(*activities, known, held), not activities[0].shape[1]

    def measure(name, method):
        areas, accuracies, empty = zip(*on_each_core(partial(score, method), splits), strict=True)
        return name, np.mean(areas), np.mean(accuracies), f"{sum(empty)} of {len(splits)}"

    methods = {"patternfold": by_clusters(0.01), "patternfold, `alpha=1`": by_clusters(1), "FastICA": by_ica}
    header = ["Method", "AUC of one activity", "Balanced accuracy", "Halves with no cluster"]
    print_table(header, map(measure, methods, methods.values(), strict=False))


def sheets():
    """The hormones' clusters in Arabidopsis, and how often 1,000 shuffled sheets give any association."""
    found = pf.discover(pf.read(data_file(HORMONES.format("raw_counts"))))
    sheet = pd.read_csv(data_file(HORMONES.format("sample2conditions")), index_col=0)
    table = pf.enrich_samples(found, sheet).query("direction == 'up'").sort_values("p_adjusted")
    best = table.drop_duplicates("group")[["group", "cluster", "effect", "p_adjusted"]]
    print_table(["Up in", "Cluster", "Effect", "Corrected p"], best.itertuples(index=False))
    rng = np.random.default_rng(0)
    shuffled = (sheet.set_axis(rng.permutation(sheet.index)) for _ in range(1000))
    print(f"\nShuffled: {np.mean([len(pf.enrich_samples(found, each)) > 0 for each in shuffled]):.1%}")


def null_p_values(activities, factors, adjusted=(), kind="bulk"):
    """Of the factor `arm`, which does nothing."""
    frame = pd.DataFrame(activities).rename(columns=str)
    factors = pd.DataFrame(factors).rename(index=str).astype(str)
    frame.attrs = {"kind": kind, "covariates": {name: factors[name].tolist() for name in adjusted}}
    table = pf.enrich_samples(frame, factors, alpha=1)
    return table.query("factor == 'arm'").drop_duplicates("cluster").p_value


def levels():
    """How often 1,000 activities with no effect give p < 0.05, and p < 0.001."""
    rng = np.random.default_rng(0)
    noises = {"normal": rng.standard_normal, "skewed": lambda shape: rng.lognormal(0, 1, shape)}
    batch, donors = np.repeat([0, 1, 0, 1], [10, 2, 2, 10]), rng.integers(6, size=1200)
    pairs = np.arange(12) // 2
    designs = {
        "3 v 3": lambda e: null_p_values(e((1000, 6)), {"arm": list("aaabbb")}),
        "Six pairs": lambda e: null_p_values(
            e((1000, 12)) + 3 * e((1000, 6))[:, pairs], {"arm": list("ab" * 6), "patient": pairs}
        ),
        "An unbalanced batch": lambda e: null_p_values(
            e((1000, 24)) + 3 * batch, {"arm": np.repeat(["a", "b"], 12), "batch": batch}, ["batch"]
        ),
        "3 against 275": lambda e: null_p_values(e((1000, 278)), {"arm": np.repeat(["a", "b"], [3, 275])}),
        "Cells from six donors": lambda e: null_p_values(
            e((1000, 1200)) + e((1000, 6))[:, donors], {"arm": donors < 3, "id": donors}, kind="cells"
        ),
    }
    header = ["Design", *(f"{name}, p < {level}" for name in noises for level in (0.05, 0.001))]
    lines = [
        [name, *(f"{np.mean(p < level):.1%}" for p in map(draw, noises.values()) for level in (0.05, 0.001))]
        for name, draw in designs.items()
    ]
    print_table(header, lines)


def gene_sets():
    """The share of kang's programs with a hit among 2,000 random sets of genes like those in programs."""
    found, rng = pf.discover(pf.read(data_file("known/cells/kang.h5ad"))), np.random.default_rng(0)
    order = np.argsort(-found.matrix.values.sum(axis=1))
    ranks = np.argsort(order)[np.concatenate([cluster.rows for cluster in found])]
    draws = {
        "The 2,000 best expressed": lambda: rng.choice(2000, 50, replace=False),
        "Matched to the members": lambda: np.abs(rng.choice(ranks, 50) + rng.integers(-100, 100, 50)),
    }
    lines = []
    for name, draw in draws.items():
        sets = {k: found.matrix.row_names[order.take(draw(), mode="clip")] for k in range(2000)}
        table = pf.enrich(found, sets)
        lines.append((name, len(table), f"{table.cluster.nunique()} of {len(found)}"))
    print_table(["Genes drawn from", "Hits", "Programs with a hit"], lines)


def many_cells():
    """Seconds to test 100 activities in 100,000 cells against 20 types, and a condition in 12 donors."""
    rng, lines = np.random.default_rng(0), []
    for n_cells in (100_000, 1_000_000):
        activity = pd.DataFrame(rng.standard_normal((100, n_cells), np.float32)).rename(columns=str)
        activity.attrs["kind"] = "cells"
        sheet = pd.DataFrame(
            {"cell_type": rng.integers(20, size=n_cells), "donor": rng.integers(12, size=n_cells)}
        )
        sheet = sheet.assign(condition=sheet.donor < 6).rename(index=str).map("g{}".format)
        jobs = [(sheet[["cell_type"]], None), (sheet, "cell_type")]
        lines.append(
            [
                n_cells,
                *(timed(partial(pf.enrich_samples, activity, own, within=within))[1] for own, within in jobs),
            ]
        )
    print_table(["Cells", "Types", "Types, donors, and the condition within each type"], lines)


def neighbours():
    """Of 200 E. coli genes' ten nearest, the share that lies with the gene in a regulon of 5 to 50."""
    matrix = pf.read(data_file(ECOLI))
    regulons = [genes for genes in sets_of_rows(REGULONS, matrix) if 5 <= len(genes) <= 50]
    queries = np.random.default_rng(0).choice(sorted(set().union(*regulons)), 200, replace=False)
    pearson = np.corrcoef(matrix.values)
    methods = {
        "`similar`": lambda gene: pf.similar(matrix, gene, n=10).rows,
        '`rank_by="columns"`': lambda gene: pf.similar(matrix, gene, n=10, rank_by="columns").rows,
        "Pearson": lambda gene: np.argsort(-pearson[gene])[1:11],
    }

    def share(nearest):
        return np.mean([any({a, b} <= genes for genes in regulons) for a in queries for b in nearest(a)])

    print_table(["Method", "Share"], ((name, share(nearest)) for name, nearest in methods.items()))


EXPERIMENTS = [projection, sheets, levels, gene_sets, many_cells, neighbours]
