"""Dimension Induced Clustering: time and memory."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import patternfold as pf
from benchmarks.common import best_time, data_file, peak_memory, print_table
from patternfold.datasets import make_flats, make_low_rank


def _warm_up():
    pf.DIC().fit(make_flats()[0])


def peer():
    """Seconds for 100,000 points and 100 neighbours: our whole fit, and scikit-dimension's pointwise MLE."""
    from skdim.id import MLE

    def line(width, flat):
        points, _ = make_flats(width, [flat], 50_000, random_state=7)
        pf.DIC().fit(points[::3])  # Loads the kernels of this width's search.
        ours, _ = best_time(partial(pf.DIC().fit, points), 1)
        theirs, _ = best_time(partial(MLE().fit, points, n_neighbors=100, n_jobs=-1), 1)
        return f"{flat}-flat in {width}-D", ours, theirs, f"{theirs / ours:.1f}x"

    print_table(
        ["Cloud", "patternfold", "scikit-dimension", "Ratio"], map(line, (3, 50), (2, 40), strict=False)
    )


def _fit_flat(n_points):
    points, truth = make_flats(3, [2], n_points // 2)
    _warm_up()
    seconds, model = best_time(partial(pf.DIC().fit, points), 1)
    return seconds, f"{pf.datasets.label_error(truth, model.labels_):.1%}"


def growth():
    """A flat in 3-D, on every core: seconds, and the peak memory of the whole process."""

    def line(n_points):
        megabytes, (seconds, error) = peak_memory(_fit_flat, n_points)
        return n_points, seconds, round(megabytes), error

    print_table(["Points", "Seconds", "MB", "Error"], map(line, (10_000, 100_000, 1_000_000)))


def sweep():
    """Seconds on every core, with the number of clusters chosen."""
    rng = np.random.default_rng(11)
    tall, _ = make_flats(6, [2, 4], 20_000, random_state=rng)
    spellman = pf.read(data_file("expression/spellman-combined.txt")).values
    cases = {
        "small": (make_flats(4, [1], 100, random_state=rng)[0], "euclidean"),
        "tall": (tall, "euclidean"),
        "tall, 5% missing": (np.where(rng.random(tall.shape) < 0.05, np.nan, tall), "euclidean"),
        "tied (1 to 5)": (rng.integers(1, 6, (20_000, 12)), "manhattan"),
        "heavy tails": (rng.lognormal(0, 3, (20_000, 8)), "euclidean"),
        "wide": (rng.normal(size=(300, 20_000)), "euclidean"),
        "80 axes": (make_flats(80, [30], 5000, random_state=rng)[0], "euclidean"),
        "sparse, 1% full": (
            sparse.random_array((10_000, 5000), density=0.01, format="csr", rng=rng),
            "cosine",
        ),
        "distances": (cdist(tall[:2000], tall[:2000]), "precomputed"),
        "other metric": (tall[:10_000], "chebyshev"),
        "Spellman's genes": (spellman, "correlation"),
        "raw counts": (pf.read(data_file("expression/counts.rpkm")).values, "euclidean"),
    }

    def line(name):
        values, metric = cases[name]
        calls = (pf.dimension_clusters, pf.correlation_dimension)
        times = (best_time(partial(call, values, metric=metric), 1)[0] for call in calls)
        return name, "{:,} x {:,}".format(*values.shape), metric, *times

    _warm_up()
    print_table(
        ["Input", "Shape", "Metric", "`dimension_clusters`", "`correlation_dimension`"], map(line, cases)
    )


def submatrix_sweep():
    """Seconds on every core to find every block."""
    cases = {
        "small": make_low_rank((100, 80), (25, 20), random_state=11)[0],
        "three blocks": make_low_rank(ranks=[2, 3, 5], random_state=11)[0],
        "tall": make_low_rank((20_000, 100), (1000, 20), 3, random_state=11)[0],
        "large": make_low_rank((3000, 3000), (200, 200), 4, random_state=11)[0],
        "Gasch's genes": pf.read(data_file("expression/gasch_prelic_yeast.txt")).values,
    }

    def line(name):
        seconds, found = best_time(partial(pf.low_rank_submatrices, cases[name]), 1)
        shape = "{:,} x {:,}".format(*cases[name].shape)
        return name, shape, len(found), seconds

    pf.low_rank_submatrices(cases["small"])
    print_table(["Input", "Shape", "Blocks", "Seconds"], map(line, cases))


EXPERIMENTS = [peer, growth, sweep, submatrix_sweep]
