"""Dimension Induced Clustering on laser scans and embeddings."""

import tempfile
from functools import partial
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

import patternfold as pf
from benchmarks.common import (
    best_time,
    data_file,
    is_asked_for,
    on_each_core,
    peak_memory,
    print_table,
    timed,
)
from patternfold.datasets import (
    balanced_label_error,
    label_error,
    make_embedding,
    make_flats,
    make_street_scan,
)

SHAPE_OF = {"wire": 0, "pole": 0, "ground": 1, "facade": 1, "vegetation": 2}
PARTS = {
    "whole": "x > 0",
    "west": "x < 122",
    "east": "x >= 122",
    "low": "z < -4",
    "few trees": "label != 'vegetation' or x < 112 or x > 137",
    "every second point": "index % 2 == 0",
    "every fourth point": "index % 4 == 0",
}


def _oakland(part="whole"):
    table = pd.read_csv(data_file("known/scans/oakland.csv.gz")).query(PARTS[part])
    return table[["x", "y", "z"]].to_numpy(), table.label.map(SHAPE_OF).to_numpy()


def accuracy():
    """Balanced error on parts of the Oakland scan, and on simulated streets."""
    scans = {f"Oakland, {part}": _oakland(part) for part in PARTS}
    for spacing in (0.35, 0.2):
        size = int(4000 / spacing**2)
        scans[f"street, lines {spacing} m apart"] = make_street_scan(size, spacing=spacing, random_state=1000)

    def line(name, scan):
        points, truth = scan
        runs = (pf.dimension_clusters(points, n) for n in (3, None))
        shares = ", ".join(f"{100 * share:.0f}" for share in np.bincount(truth) / len(truth))
        return name, len(points), shares, *(f"{balanced_label_error(truth, run.labels):.2f}" for run in runs)

    header = ["Scan", "Points", "Lines, surfaces, volumes (%)", "Given 3", "Not given"]
    print_table(header, on_each_core(line, scans.items()))


def _pgeof(points, optimal):
    """k-means on linearity, planarity and scattering, of 50 neighbours or the best number up to 100."""
    import pgeof
    from sklearn.cluster import KMeans

    xyz, k = np.ascontiguousarray(points - points.mean(axis=0), np.float32), 100 if optimal else 50
    graph = pgeof.knn_search(xyz, xyz, k)[0].ravel(), np.arange(len(xyz) + 1, dtype=np.uint32) * k
    compute = partial(pgeof.compute_features_optimal, k_min_search=10) if optimal else pgeof.compute_features
    return KMeans(3, random_state=0).fit_predict(compute(xyz, *graph)[:, :3])


def _hidalgo(points):
    """With 25 of its usual 1,000 sweeps, and each point's likeliest label."""
    from aeon.segmentation import HidalgoSegmenter

    # Its ratio of the first two distances must not be 1, as it is on rounded coordinates.
    jittered = points + np.random.default_rng(0).uniform(-0.005, 0.005, points.shape)
    model = HidalgoSegmenter(K=3, n_iter=25, burn_in=0.5, sampling_rate=2)
    return model.fit(jittered, axis=0)._Pi.argmax(axis=0)


def peers():
    """Balanced error and seconds on every core, with three clusters asked for. PEERS may name Hidalgo."""
    oakland, street = _oakland(), make_street_scan(200_000, random_state=1000)
    methods = {
        "patternfold": lambda points: pf.dimension_clusters(points, 3).labels,
        '`method="paper"`': lambda points: pf.dimension_clusters(points, 3, method="paper").labels,
        "pgeof, 50 neighbours": partial(_pgeof, optimal=False),
        "pgeof, optimal neighbours": partial(_pgeof, optimal=True),
    }

    def measure(method, points, truth, repeats=1):
        seconds, found = best_time(partial(method, points), repeats)
        return f"{balanced_label_error(truth, found):.2f}", seconds

    def lines():
        for name, method in methods.items():
            yield name, *measure(method, *oakland, repeats=2), *measure(method, *street)
        if is_asked_for("Hidalgo"):
            yield "Hidalgo", *measure(_hidalgo, *oakland), None, None

    print_table(["Method", "Oakland", "Seconds", "Street of 200,000 points", "Seconds"], lines())


def _label_file(path):
    pf.dimension_clusters(make_street_scan(20_000)[0])

    def label():
        found = pf.dimension_clusters(pf.read(path))
        found.write_scan(path.with_name("labelled.las"))
        return found.labels.astype(np.int8)

    return timed(label)


def large():
    """Five million simulated points from LAS to labelled LAS: seconds, and the process's peak memory."""
    points, truth = make_street_scan(5_000_000, spacing=0.1, random_state=1000)
    las = laspy.create(point_format=1)
    las.header.scales = np.full(3, 0.001)
    las.x, las.y, las.z = points.T
    las.intensity, las.gps_time = np.arange(len(points)) % 4096, np.arange(len(points)) * 1e-5
    with tempfile.TemporaryDirectory() as folder:
        las.write(Path(folder, "street.las"))
        megabytes, (labels, seconds) = peak_memory(_label_file, Path(folder, "street.las"))
    error = balanced_label_error(truth, labels)
    print_table(
        ["Points", "Seconds", "MB", "Balanced error"],
        [(len(points), seconds, round(megabytes), f"{error:.2f}")],
    )


def embeddings():
    """Seconds on every core for curved manifolds of 4, 12 and 32 dimensions in 384."""
    pf.dimension_clusters(make_embedding(30_000)[0])

    def line(n_points):
        points, _ = make_embedding(n_points, random_state=1000)
        return n_points, timed(pf.dimension_clusters, points)[1]

    print_table(["Points", "Seconds"], map(line, (30_000, 100_000, 300_000)))


def agreement():
    """The approximate search against the exact one at 40,000 x 384. An inverted file suits noise least."""
    clouds = {
        "Manifolds of 4, 12 and 32 dimensions": make_embedding(40_000, random_state=1000)[0],
        "A 20-flat in a uniform cube": make_flats(384, [20], 20_000, random_state=1000)[0],
    }

    def line(name):
        found, exact = runs = [pf.dimension_clusters(clouds[name], exact=choice) for choice in (False, True)]
        dimensions = (", ".join(f"{cluster.dimension:.1f}" for cluster in run.clusters) for run in runs)
        return name, f"{1 - label_error(exact.labels, found.labels):.2%}", *dimensions

    print_table(["Cloud", "Labels that agree", "Median dimensions", "With `exact=True`"], map(line, clouds))


EXPERIMENTS = [accuracy, peers, large, embeddings, agreement]
