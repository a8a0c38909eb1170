"""The hypergeometric test of many groups against many sets."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from patternfold.core.errors import check_choice, check_number
from patternfold.core.jit import kernel

CORRECTIONS = ("fdr", "bonferroni")


def significant_overlaps(
    groups: Iterable[np.ndarray],
    sets: Sequence[np.ndarray],
    strata: np.ndarray,
    alpha: float,
    correction: str,
) -> list[dict[str, Any]]:
    """One record for each group and set that share more members than chance gives, best first in a group.

    Members are distinct positions in `strata`, and chance draws each from its own stratum. The universe
    shrinks until the hypergeometric mean is that chance's. A group's p-values are corrected for all the sets.
    """
    from scipy.sparse import csr_array

    check_choice("correction", correction, CORRECTIONS)
    alpha = check_number("alpha", alpha, 0, 1)
    if not sets:
        return []
    sizes, universe, counts = np.array([len(members) for members in sets]), len(strata), np.bincount(strata)
    shares = np.array([np.bincount(strata[members], minlength=len(counts)) for members in sets]) / counts
    holders = csr_array(
        (np.ones(sizes.sum(), bool), (np.concatenate(sets), np.repeat(np.arange(len(sets)), sizes))),
        (universe, len(sets)),
    )
    log_factorial = log_factorials(universe)
    records = []
    for position, group in enumerate(groups):
        overlaps = np.bincount(holders[group].indices, minlength=len(sets))
        expected = np.maximum(shares @ np.bincount(strata[group], minlength=len(counts)), 1e-9)
        universes = np.clip(np.rint(len(group) * sizes / expected), len(group) + sizes - overlaps, universe)
        p_values = upper_tails(
            overlaps, sizes, np.full(len(sets), len(group)), universes.astype(int), log_factorial
        )
        order = np.argsort(p_values, kind="stable")
        adjusted = adjust_p_values(p_values, correction)[order]
        kept = (adjusted <= alpha) & (overlaps[order] > 0)
        inside = np.zeros(universe, bool)
        inside[group] = True
        records += [
            {
                "cluster": position,
                "set": int(index),
                "overlap": int(overlaps[index]),
                "cluster_size": len(group),
                "set_size": int(sizes[index]),
                "fold": float(overlaps[index] * universes[index] / (len(group) * sizes[index])),
                "p_value": float(p_values[index]),
                "p_adjusted": float(corrected),
                "members": sets[index][inside[sets[index]]],
            }
            for index, corrected in zip(order[kept], adjusted[kept], strict=True)
        ]
    return records


def adjust_p_values(p_values: np.ndarray, correction: str) -> np.ndarray:
    """Bonferroni's or Benjamini and Hochberg's correction."""
    scaled = p_values * len(p_values)
    if correction == "fdr":
        falling = np.argsort(-p_values, kind="stable")
        scaled[falling] = np.minimum.accumulate(scaled[falling] / np.arange(len(p_values), 0, -1))
    return np.minimum(scaled, 1)


def log_choose(total: int, size: int) -> float:
    """The nats needed to name `size` things among `total`."""
    return math.lgamma(total + 1) - math.lgamma(size + 1) - math.lgamma(max(total - size, 0) + 1)


def log_factorials(most: int) -> np.ndarray:
    return np.array([math.lgamma(n + 1) for n in range(most + 1)])


@kernel
def upper_tails(
    overlaps: np.ndarray,
    sizes: np.ndarray,
    draws: np.ndarray,
    universes: np.ndarray,
    log_factorial: np.ndarray,
) -> np.ndarray:
    """The chance of each overlap or more. SciPy's takes most of a second to import, and 50 µs a value."""
    tails = np.ones(len(sizes))
    for index, size in enumerate(sizes):
        drawn, universe = draws[index], universes[index]
        ways = log_factorial[universe] - log_factorial[drawn] - log_factorial[universe - drawn]
        others = universe - size
        if overlaps[index] <= max(0, drawn - others):
            continue
        total = 0.0
        for hits in range(overlaps[index], min(size, drawn) + 1):
            inside = log_factorial[size] - log_factorial[hits] - log_factorial[size - hits]
            outside = (
                log_factorial[others] - log_factorial[drawn - hits] - log_factorial[others - drawn + hits]
            )
            term = math.exp(inside + outside - ways)
            total += term
            if term < total * 1e-17:
                break
        tails[index] = min(total, 1.0)
    return tails
