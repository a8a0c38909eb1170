"""Which gene sets of several runs are one program: average linkage on their shared genes.

These are the meta-programs of Gavish et al. (2023), with a cosine in place of a fixed overlap, since our sets
differ in size. Two sets are compared only on the genes that both their runs searched.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array

from patternfold.stats.hypergeometric import log_factorials, upper_tails

_LEAST_COSINE = 0.2  # A lower one joins a cell type's states into one program.
_ALPHA = 0.05  # that a set matches any of another run's by chance
_CONSENSUS = 1 / 3  # of the runs with the program that searched a gene must hold it, and two at least
_SEEN = 0.5  # With a smaller share of a program's genes, a run could not have shown it.


class GeneSet(NamedTuple):
    """One side of a run's cluster. `genes` are distinct positions among those of all runs, hubs first."""

    run: int
    cluster: int
    genes: np.ndarray


class Recurrent(NamedTuple):
    """The consensus `genes`, most often held first, and a line of `MATCH_COLUMNS` for each run."""

    genes: np.ndarray
    matches: list[tuple[Any, ...]]

    @property
    def n_present(self) -> int:
        return sum(status == "present" for status, *_ in self.matches)


MATCH_COLUMNS = ("status", "member", "n_genes", "overlap", "p_value")


def recurrent_programs(sets: Sequence[GeneSet], is_searched: np.ndarray, min_genes: int) -> list[Recurrent]:
    """Those in two runs or more, the commonest first. `is_searched` is runs x genes."""
    if len(sets) < 2:
        return []
    runs, sizes = np.array([each.run for each in sets]), [len(each.genes) for each in sets]
    genes = np.concatenate([each.genes for each in sets])
    weights = np.concatenate([np.linspace(1, 0.5, size) for size in sizes])
    hubness = csr_array((weights, genes, np.cumsum([0, *sizes])), (len(sets), is_searched.shape[1]))
    held = (hubness > 0).astype(np.float32)
    distances, partners = _compare_all(held, runs, is_searched)
    labels = fcluster(linkage(distances, "average"), 1 - _LEAST_COSINE, "distance")
    programs = []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = np.flatnonzero(labels == label)
        present = np.unique(runs[members])
        counts = sum(held[members[runs[members] == run]].sum(axis=0) > 0 for run in present)
        shares = counts / np.maximum(is_searched[present].sum(axis=0), 1)
        order = np.lexsort((-hubness[members].sum(axis=0), -counts))
        if len(consensus := order[((counts > 1) & (shares >= _CONSENSUS))[order]]) < min_genes:
            continue
        is_seen = is_searched[:, consensus].mean(axis=1) >= _SEEN
        matches: list[tuple[Any, ...]] = [
            ("absent" if seen else "not measured", None, None, None, None) for seen in is_seen
        ]
        for m in members[np.argsort(held[members][:, consensus].sum(axis=1), kind="stable")]:
            matches[runs[m]] = ("present", sets[m].cluster, sizes[m], *partners[m])
        programs.append(Recurrent(consensus, matches))
    return sorted(programs, key=lambda program: (-program.n_present, -len(program.genes)))


def _compare_all(
    held: Any, runs: np.ndarray, is_searched: np.ndarray
) -> tuple[np.ndarray, list[tuple[int, float]]]:
    """Condensed distances; and each set's overlap and p-value with its best match in another run."""
    searched = is_searched.astype(np.float32)
    sizes_in, universes = (held @ searched.T).astype(int), (searched @ searched.T).astype(int)
    table, holders, n_sets = log_factorials(is_searched.shape[1]), held.T.tocsr(), np.bincount(runs)[runs]
    distances, partners = [], []
    for index, run in enumerate(runs):
        overlaps = np.bincount(holders[held[[index]].indices].indices, minlength=len(runs))
        own, others = sizes_in[index, runs], sizes_in[:, run]
        p_values = np.minimum(upper_tails(overlaps, others, own, universes[run, runs], table) * n_sets, 1)
        cosines = overlaps / np.sqrt(np.maximum(own * others, 1)) * (p_values <= _ALPHA)
        distances.append(1 - cosines[index + 1 :])
        best = np.argmax(cosines * (runs != run))
        partners.append((int(overlaps[best]), max(float(p_values[best]), 1e-300)))
    return np.concatenate(distances), partners


def match_table(
    programs: Sequence[Recurrent], names: Sequence[str], keys: tuple[str, str]
) -> dict[str, list[Any]]:
    """A line for each program and run. `keys` head the columns that number the first and name the second."""
    lines = [
        (at, name, *match)
        for at, each in enumerate(programs)
        for name, match in zip(names, each.matches, strict=True)
    ]
    return {key: [line[place] for line in lines] for place, key in enumerate((*keys, *MATCH_COLUMNS))}
