"""`discover` and its peers behind one call: method(values, n_clusters) gives `Found`.

`discover` gets the values as they are, and the peers get the usual preparation.
"""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA

import patternfold as pf
from benchmarks import discovery_peers as peers
from benchmarks.common import is_asked_for


class Found(NamedTuple):
    """For each cluster: a set of rows, an activity in every column, and its columns if it chooses any."""

    rows: list[set[int]]
    activities: np.ndarray
    cols: list[np.ndarray] | None = None


def by_patternfold(values, n_clusters, **options):
    found = pf.discover(values, n_clusters, **options)
    return Found([set(c.rows) for c in found], found.activity.to_numpy(), [c.active_cols for c in found])


def for_peers(values):
    """Centred logarithms of the 5,000 most variable rows. Counts are brought to one depth first."""
    if values.min() == 0:
        values = np.log2(values * (np.median(values.sum(axis=0)) / values.sum(axis=0)) + 1)
        values[values.mean(axis=1) < 4] = 0
    elif values.min() > 0:
        values = np.log2(values)
    rows = np.sort(np.argsort(-values.var(axis=1))[:5000])
    return rows, values[rows] - values[rows].mean(axis=1, keepdims=True)


def _standardised(centred):
    return centred / (centred.std(axis=1, keepdims=True) + 1e-9)


def by_k_means(values, n_clusters):
    rows, centred = for_peers(values)
    model = KMeans(n_clusters, n_init=1, random_state=0).fit(_standardised(centred))
    return Found([set(rows[model.labels_ == label]) for label in range(n_clusters)], model.cluster_centers_)


def by_ica(values, n_clusters, cut_off=5):
    """A component's members lie `cut_off` standard deviations out."""
    rows, centred = for_peers(values)
    model = FastICA(min(n_clusters, values.shape[1] - 2), random_state=0, max_iter=400)
    with warnings.catch_warnings(action="ignore"):
        weights = model.fit_transform(centred)
    members = (np.abs(weights) > cut_off * weights.std(axis=0)).T
    return Found([set(rows[each]) for each in members], model.mixing_.T)


def by_peer(peer, values, n_clusters, **settings):
    """An activity is the first principal component of a cluster's rows: WGCNA's eigengene."""
    rows, centred = for_peers(values)
    found, _ = peer(centred, n_clusters, **settings)
    activities = [np.linalg.svd(_standardised(centred[own]), False)[2][0] for own, _ in found]
    cols = None if peer is peers.wgcna else [cols for _, cols in found]
    return Found([set(rows[own]) for own, _ in found], np.reshape(activities, (-1, values.shape[1])), cols)


QUICK = {
    "patternfold": by_patternfold,
    "FastICA": by_ica,
    "FastICA, broad modules": partial(by_ica, cut_off=2),
    "k-means": by_k_means,
}
SLOW = {
    "WGCNA": partial(by_peer, peers.wgcna),
    "WGCNA, small modules": partial(by_peer, peers.wgcna, minModuleSize=5, deepSplit=4),
    "UnPaSt": partial(by_peer, peers.unpast),
    "UnPaSt, GMM": partial(by_peer, peers.unpast, binarization="GMM"),
    "isa2": partial(by_peer, peers.isa2),
    "isa2, small modules": partial(by_peer, peers.isa2, **{"thr.row": "3:7"}),
    # From its default seeds, half of all genes, one of its 500 rounds on E. coli takes minutes.
    "FLOC": partial(by_peer, peers.floc, pGene="50 / nrow(x)", pSample=0.6, t=20),
}


def slow_methods():
    return {name: method for name, method in SLOW.items() if is_asked_for(name.partition(",")[0])}
