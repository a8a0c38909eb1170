"""How far found labels are from the true ones."""

import numpy as np


def label_error(truth: np.ndarray, labels: np.ndarray) -> float:
    """The share of points that are mislabelled, under the best pairing of true and found labels."""
    return _weighted_error(truth, labels, np.ones(len(truth)))


def balanced_label_error(truth: np.ndarray, labels: np.ndarray) -> float:
    """The mean over the true classes of the share mislabelled, so that a rare class counts in full."""
    _, true, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    return _weighted_error(truth, labels, 1 / sizes[true])


def _weighted_error(truth: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    from scipy.optimize import linear_sum_assignment

    true, found = (np.unique(each, return_inverse=True)[1] for each in (truth, labels))
    counts = np.zeros((true.max() + 1, found.max() + 1))
    np.add.at(counts, (true, found), weights)
    return float(1 - counts[linear_sum_assignment(counts, maximize=True)].sum() / weights.sum())
