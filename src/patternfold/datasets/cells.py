"""Single-cell counts with planted gene programs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.randomness import RandomState, as_generator

_GENE_SPREAD, _DEPTH_SPREAD, _FACTOR_SPREAD = 1.8, 0.4, 0.5  # standard deviations of logarithms
_MEAN_BURST = 1.25


def make_cells(
    shape: tuple[int, int] = (2000, 1000),
    shares: Sequence[float] = (0.3, 0.2, 0.05),
    *,
    program_size: int = 40,
    depth: float = 2000,
    strength: float = 1.5,
    random_state: RandomState = None,
) -> tuple[Any, list[tuple[np.ndarray, np.ndarray]]]:
    """Sparse counts of genes in cells, in which some genes are switched on together.

    Genes' levels and cells' depths are log-normal, and counts come in bursts, so they are overdispersed.

    Parameters
    ----------
    shape : (n_genes, n_cells)
    shares : sequence of float
        For each program, the share of the cells in which it is on. A cell may have several, or none.
    program_size : int
        The genes of each program. No gene is in two.
    depth : float
        The counts in a usual cell, before programs.
    strength : float
        The counts that a program adds to a faint gene of its own, in a usual cell. A high gene gets more, in
        step with its noise.
    random_state : int, RandomState, Generator or None

    Returns
    -------
    X : scipy.sparse.csr_array of float32
    truth : list of (rows, cols)

    Examples
    --------
    >>> X, truth = make_cells((500, 400), [0.25], random_state=0)
    >>> X.shape, [(len(genes), len(cells)) for genes, cells in truth]
    ((500, 400), [(40, 100)])
    """
    from scipy.sparse import csr_array

    n_genes, n_cells = (check_integer("shape", side, 1) for side in shape)
    if len(shares) * check_integer("program_size", program_size, 1) > n_genes:
        raise InputError(f"{len(shares)} programs of {program_size} genes do not fit in {n_genes:,} genes")
    rng = as_generator(random_state)
    levels, depths = rng.lognormal(0, _GENE_SPREAD, n_genes), rng.lognormal(0, _DEPTH_SPREAD, n_cells)
    levels *= check_number("depth", depth) / levels.sum()
    order, truth = rng.permutation(n_genes), []
    cells_of: dict[int, np.ndarray] = {}
    for k, share in enumerate(shares):
        size = round(check_number("shares", share, 0, 1) * n_cells)
        genes = np.sort(order[k * program_size : (k + 1) * program_size])
        truth.append((genes, np.sort(rng.choice(n_cells, size, replace=False))))
        cells_of |= dict.fromkeys(genes.tolist(), truth[-1][1])

    cumulative, data, indices = np.cumsum(depths), [], []
    for gene, level in enumerate(levels):
        own = cumulative
        if gene in cells_of:
            rates = np.ones(n_cells)
            added = check_number("strength", strength) * rng.lognormal(0, _FACTOR_SPREAD) * np.sqrt(1 + level)
            rates[cells_of[gene]] += added / level
            own = np.cumsum(rates * depths)
        # Drawing the bursts, and not every cell, takes time in step with the counts.
        hits = own.searchsorted(np.sort(rng.uniform(0, own[-1], rng.poisson(level * own[-1] / _MEAN_BURST))))
        firsts = np.flatnonzero(np.diff(hits, prepend=-1))
        data.append(np.add.reduceat(rng.geometric(1 / _MEAN_BURST, len(hits)), firsts).astype(np.float32))
        indices.append(hits[firsts].astype(np.int32))
    starts = np.cumsum([0, *map(len, data)])
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    return csr_array((np.concatenate(data), np.concatenate(indices), starts), shape), truth
