"""Intrinsic dimension beside scikit-dimension's estimators, and clusters of close dimensions."""

from functools import partial

import numpy as np
from skdim.datasets import BenchmarkManifolds
from skdim.id import ESS, MLE, DANCo, TwoNN

import patternfold as pf
from benchmarks.common import best_time, on_each_core, print_table
from patternfold.datasets import label_error, make_flats

# ESS and DANCo at their quick settings. With their defaults each takes minutes.
PEERS = {
    "TwoNN": lambda points: TwoNN().fit(points),
    "MLE": lambda points: MLE().fit(points),
    "ESS": lambda points: ESS().fit(points, n_neighbors=30),
    "DANCo": lambda points: DANCo(D=min(points.shape[1], 100), ver="DANCoFit").fit(points),
}


def _standard(n_points, seed):
    suite = BenchmarkManifolds(random_state=seed)
    return [
        (points, suite.truth["Intrinsic Dimension"][name])
        for name, points in suite.generate(n=n_points).items()
    ]


def standard():
    """The 24 manifolds of Campadelli et al. (2015), at seeds that the method was not designed on."""

    def line(n_points, seed):
        clouds = _standard(n_points, seed)
        ours = [(pf.intrinsic_dimension(points), truth) for points, truth in clouds]
        errors = (
            np.mean([abs(float(found) / truth - 1) for found, truth in ours]),
            np.mean([abs(TwoNN().fit(points).dimension_ / truth - 1) for points, truth in clouds]),
        )
        covered = sum(
            round(found.interval[0], 2) <= truth <= round(found.interval[1], 2) for found, truth in ours
        )
        split = sum(pf.dimension_clusters(points).n_clusters > 1 for points, _ in clouds)
        return n_points, seed, *(f"{error:.1%}" for error in errors), covered, split

    cases = [(n_points, seed) for n_points in (2500, 1000) for seed in (1000, 1001, 1002)]
    print_table(
        ["Points", "Seed", "patternfold", "TwoNN", "In the interval", "Split"], on_each_core(line, cases)
    )


def _curved_manifolds(n=2500):
    """Each one's dimension, points and columns. None was used to design the method."""
    rng = np.random.default_rng(1000)
    u, v = rng.uniform(0, 2 * np.pi, (2, n))
    ring, ball = 2 + np.cos(v), rng.normal(size=(n, 8))
    centres, pixels = rng.uniform(3, 9, (n, 2, 1)), np.indices((12, 12)).reshape(2, -1)
    times, (phase, pitch, decay) = np.linspace(0, 1, 60), rng.random((3, n, 1))
    left, right = rng.normal(size=(2, n, 5))
    layers = [rng.normal(size=shape) / np.sqrt(shape[0]) for shape in ((10, 60), (60, 60))]
    return {
        "Trefoil knot": (
            1,
            np.c_[np.sin(u) + 2 * np.sin(2 * u), np.cos(u) - 2 * np.cos(2 * u), np.sin(3 * u)],
            10,
        ),
        "Klein bottle": (
            2,
            np.c_[ring * np.cos(u), ring * np.sin(u), np.sin(v) * np.cos(u / 2), np.sin(v) * np.sin(u / 2)],
            20,
        ),
        "Pictures of a spot": (2, np.exp(-((pixels - centres) ** 2).sum(axis=1) / 4), 144),
        "Rotations": (3, np.linalg.qr(rng.normal(size=(n, 3, 3)))[0].reshape(n, 9), 20),
        "Damped waves": (
            3,
            np.sin(2 * np.pi * (phase + (2 + pitch) * times)) * np.exp(-3 * decay * times),
            60,
        ),
        "Waves of a 5-cube": (5, np.sin(rng.random((n, 5)) @ rng.normal(0, 1.5, (5, 40))), 40),
        "Saddle": (8, np.c_[ball, (ball[:, :4] ** 2 - ball[:, 4:] ** 2) / 4], 30),
        "Matrices of rank 1": (9, np.einsum("ni,nj->nij", left, right).reshape(n, -1), 25),
        "ReLU network": (10, np.maximum(rng.normal(size=(n, 10)) @ layers[0] + 1, 0) @ layers[1], 60),
        "Simplex, by roots": (15, np.sqrt(rng.dirichlet(np.ones(16), n)), 50),
    }


def held_out():
    """Ten curved manifolds, with noise in all columns that is 2% as long as each cloud's radius."""

    def estimates(name, manifold):
        truth, points, width = manifold
        points = np.pad(points, ((0, 0), (0, width - points.shape[1])))
        points = np.random.default_rng(0).normal(points, 0.02 * np.sqrt(points.var(axis=0).mean()))
        peers = (peer(points).dimension_ for peer in PEERS.values())
        return name, truth, np.array([float(pf.intrinsic_dimension(points)), *peers])

    found = list(on_each_core(estimates, _curved_manifolds().items()))
    errors = np.mean([np.abs(values / truth - 1) for _, truth, values in found], axis=0)
    lines = [(name, truth, *(f"{value:.1f}" for value in values)) for name, truth, values in found]
    print_table(
        ["Manifold", "True", "patternfold", *PEERS],
        [*lines, ("Mean error", "", *map("{:.0%}".format, errors))],
    )


def close_dimensions():
    """Error in percent on normal clouds about one centre, each in its own subspace of 30, over five seeds."""

    def error(dimensions, n_clusters, seed):
        rng = np.random.default_rng(seed)
        parts = [
            rng.normal(0, d**-0.5, (1000, d)) @ np.linalg.qr(rng.normal(size=(30, d)))[0].T
            for d in dimensions
        ]
        found = pf.dimension_clusters(rng.normal(np.vstack(parts), 0.002), n_clusters)
        return label_error(np.repeat(range(len(parts)), 1000), found.labels)

    def line(*dimensions):
        errors = ([error(dimensions, n, seed) for seed in range(1000, 1005)] for n in (len(dimensions), None))
        return ", ".join(map(str, dimensions)), *(f"{100 * np.mean(each):.1f}" for each in errors)

    cases = [(4, 5), (8, 9), (1, 2, 4, 5, 9), (12, 13)]
    print_table(["Dimensions", "Number given", "Not given"], on_each_core(line, cases))


def speed():
    """Seconds on every core."""
    small, large = (
        make_flats(width, [flat], [0, n])[0] for width, flat, n in ((20, 10, 2500), (50, 40, 100_000))
    )
    pf.intrinsic_dimension(small)
    ours = [best_time(partial(pf.intrinsic_dimension, points))[0] for points in (small, large)]
    theirs = [best_time(partial(PEERS[name], small), 1)[0] for name in ("ESS", "DANCo")]
    print_table(
        ["Points", "patternfold", "ESS", "DANCo"],
        [("2,500 x 20", ours[0], *theirs), ("100,000 x 50", ours[1], None, None)],
    )


EXPERIMENTS = [standard, held_out, close_dimensions, speed]
