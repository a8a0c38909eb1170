"""Programs that recur in patients, beside per-sample NMF, and the test of preservation."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

import patternfold as pf
from benchmarks.common import data_file, peak_memory, print_table, timed

SIZE, N_SHARED = 30, 6


def patients(n_patients, n_cells, n_genes=2000, n_shared=N_SHARED, seed=0):
    """Each patient has levels of their own, two private programs, and some of the shared ones."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(-1.5 if n_genes <= 2000 else -3.8, 1.2, n_genes)
    shared = rng.permutation(n_genes)[: n_shared * SIZE].reshape(n_shared, SIZE)
    has = [rng.permutation(n_patients) < share * n_patients for share in np.linspace(0.3, 1, n_shared)]
    others, parts = np.setdiff1d(np.arange(n_genes), shared), []
    for patient in range(n_patients):
        means = np.outer(np.exp(levels + rng.normal(0, 0.5, n_genes)), rng.lognormal(0, 0.3, n_cells))
        own = [genes for genes, which in zip(shared, has, strict=True) if which[patient]]
        for genes in [*own, *rng.choice(others, (2, SIZE), replace=False)]:
            means[np.ix_(genes, rng.random(n_cells) < 0.15)] += rng.uniform(0.7, 2.5, (SIZE, 1))
        parts.append(sparse.csc_array(rng.poisson(means).astype(np.float32)))
    labels = {"patient": np.repeat(np.arange(n_patients), n_cells)}
    return pf.Matrix(sparse.hstack(parts, "csc"), absent="zero", col_annotations=labels), shared


def f1(a, b):
    return 2 * len(set(a) & set(b)) / (len(a) + len(b))


def planted():
    """20 patients of 300 cells, in ten draws: with six shared programs, and with none."""
    scores, extras, false = [], [], 0
    for seed in range(10):
        matrix, shared = patients(20, 300, seed=seed)
        found = pf.discover(matrix, by="patient")
        scores += [max((f1(genes, cluster.rows) for cluster in found), default=0) for genes in shared]
        extras.append(len(found) - N_SHARED)
        false += len(pf.discover(patients(20, 300, n_shared=0, seed=seed)[0], by="patient")) > 0
    header = ["Mean gene F1", "Least", "Extra programs", "Draws of private programs that give any"]
    print_table(header, [(np.mean(scores), min(scores), sum(extras), false)])


def by_nmf(matrix, donors):
    """As Gavish et al. (2023): each donor's centred logarithms, cut at 0; k = 4 to 9; 50 genes each."""
    from sklearn.decomposition import NMF

    from patternfold.stats.recurrence import GeneSet, recurrent_programs

    sets, is_searched = [], np.zeros((len(set(donors)), matrix.shape[0]), bool)
    for run, donor in enumerate(np.unique(donors)):
        counts = matrix.values[:, donors == donor].toarray()
        logs = np.log2(1 + counts / counts.sum(axis=0) * 1e4)
        genes = np.argsort(-logs.mean(axis=1))[:7000]
        is_searched[run, genes] = True
        values = np.maximum(logs[genes] - logs[genes].mean(axis=1, keepdims=True), 0)
        for k in range(4, 10):
            with warnings.catch_warnings(action="ignore"):
                weights = NMF(k, init="nndsvda", random_state=0).fit_transform(values)
            sets += [GeneSet(run, 0, genes[np.argsort(-each)[:50]]) for each in weights.T]
    return [program.genes for program in recurrent_programs(sets, is_searched, 4)]


def donors():
    """Kang's eight donors. A program matches a set of blood.gmt at F1 0.3, one to one."""
    from scipy.optimize import linear_sum_assignment

    from benchmarks.bench_known_answers import sets_of_rows

    matrix = pf.read(data_file("known/cells/kang.h5ad"))
    known, labels = sets_of_rows("known/modules/blood.gmt", matrix), np.array(matrix.col_annotations["donor"])
    pf.discover(matrix, by="donor")
    methods = {
        "patternfold": lambda: [cluster.rows for cluster in pf.discover(matrix, by="donor")],
        "NMF, with the same merger": lambda: by_nmf(matrix, labels),
    }
    lines = []
    for name, method in methods.items():
        programs, seconds = timed(method)
        hits = np.array([[f1(genes, each) >= 0.3 for each in known] for genes in programs])
        lines.append((name, len(programs), int(hits[linear_sum_assignment(hits, True)].sum()), seconds))
    print_table(["Method", "Programs", "Matched", "Seconds"], lines)


def preservation():
    """Programs of endometrial tumours' RNA, and 300 random modules, in the same cohort's proteins."""
    from patternfold.stats.preservation import preservations

    found = pf.discover(pf.read(data_file("known/modules/ucec_rna.csv.gz")))
    proteins, rng = pf.read(data_file("known/modules/ucec_protein.csv.gz")), np.random.default_rng(0)
    tests = pd.DataFrame({key: found.project(proteins).attrs[key] for key in ("verdict", "preservation")})
    tests["name"], tests["genes"] = found.to_frame()["name"], found.n_rows
    print_table(list(tests), tests.query("genes >= 50").itertuples(index=False))
    verdicts = {"Programs": Counter(tests.verdict)}
    for size in (10, 100, 1000):
        modules = [(rng.choice(proteins.shape[0], size, replace=False), np.ones(size)) for _ in range(100)]
        verdicts[f"Random, of {size:,}"] = Counter(
            test.verdict for test in preservations(proteins.values, modules)
        )
    kinds = ["preserved", "in part", "not preserved", "not tested"]
    print_table(["Modules", *kinds], ([name, *map(own.__getitem__, kinds)] for name, own in verdicts.items()))


def search_patients(n_patients):
    matrix, shared = patients(n_patients, 2000, 10_000)
    pf.discover(patients(2, 300)[0], by="patient")
    found, seconds = timed(pf.discover, matrix, by="patient")
    recovery = np.mean([max(f1(genes, cluster.rows) for cluster in found) for genes in shared])
    return matrix.values.nnz, seconds, recovery, len(found)


def speed():
    """Patients of 2,000 cells and 10,000 genes. The peak includes making and holding the input."""
    runs = ((n, *peak_memory(search_patients, n)) for n in (10, 100))
    header = ["Patients", "Nonzero values", "Seconds", "Gene F1", "Programs", "Peak MB"]
    print_table(header, ((n, *figures, peak) for n, peak, figures in runs))


EXPERIMENTS = [planted, donors, preservation, speed]
