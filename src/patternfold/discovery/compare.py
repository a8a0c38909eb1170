"""`compare`: the programs that recur in finished results."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import symbols_of
from patternfold.core.matrix import Matrix
from patternfold.io.row_matching import match_rows
from patternfold.results.base import result_of
from patternfold.results.clusters import Clusters
from patternfold.results.comparison import Comparison
from patternfold.results.registry import load
from patternfold.stats.enrichment import searched_rows
from patternfold.stats.recurrence import GeneSet, match_table, recurrent_programs

_MOST_CLUSTERS, _FEWEST_GENES = 1000, 3


def compare(results: Iterable[Any] | Mapping[str, Any], *, id_map: Any = None) -> Comparison:
    """The programs that recur in two or more results, with their consensus genes.

    Clusters are linked by the genes that they share, so the runs may be of any samples, bulk or single cells.

    Parameters
    ----------
    results : list or dict of Clusters, or of the folders that they were saved in
        A dict's keys name the runs. Otherwise their folders or input files do.
    id_map : path of a table, DataFrame, Series or dict, optional
        Ids that stand for one gene, such as orthologs. Symbols match in any letter case without it.

    Returns
    -------
    Comparison
        `to_frame()` lists the programs, `presence` is programs x runs, and `matches` names their clusters.

    Examples
    --------
    >>> import patternfold as pf
    >>> counts, _ = pf.datasets.make_cells(random_state=0)
    >>> halves = [pf.discover(counts[:, start::2], absent="zero") for start in (0, 1)]
    >>> compare(halves).to_frame()["n_runs"].tolist()
    [2, 2, 2]
    """
    runs = _named_runs(results)
    genes, places = _shared_genes(runs, id_map)
    is_searched, sets = np.zeros((len(runs), genes.shape[0]), bool), list[GeneSet]()
    for index, (found, own) in enumerate(zip(runs.values(), places, strict=True)):
        is_searched[index, own[searched_rows(found)]] = True
        sets += gene_sets(index, found, own)
    programs = recurrent_programs(sets, is_searched, _FEWEST_GENES)
    matrix = genes.replace(values=is_searched.T.astype(np.float32), col_names=list(runs))
    n_shared = int(np.sum(is_searched.sum(axis=0) > 1))
    notes = [f"{n_shared:,} of {is_searched.any(axis=0).sum():,} genes were searched in two runs or more."]
    notes += [f"{name} is incomplete: {found.stopped}." for name, found in runs.items() if not found.complete]
    rows = [program.genes.tolist() for program in programs]
    return Comparison(
        matrix, rows, match_table(programs, list(runs), ("program", "run")), {"method": "compare"}, notes
    )


def gene_sets(run: int, found: Clusters, places: np.ndarray) -> list[GeneSet]:
    """Which side of a cluster is upright may differ by run, so each is a set of its own."""
    return [
        GeneSet(run, position, np.array(list(dict.fromkeys(places[rows].tolist()))))
        for position, cluster in enumerate(found)
        for rows in cluster.sides.values()
        if len(rows) > 1
    ]


def _named_runs(results: Iterable[Any] | Mapping[str, Any]) -> dict[str, Clusters]:
    is_one = isinstance(results, Clusters | str | os.PathLike) or not isinstance(results, Iterable)
    given = (
        results.items() if isinstance(results, Mapping) else [(None, r) for r in ([] if is_one else results)]
    )
    runs: dict[str, Clusters] = {}
    for number, (name, result) in enumerate(given, 1):
        is_folder = isinstance(result, str | os.PathLike)
        found = load(result) if is_folder else result_of(result)
        if not isinstance(found, Clusters):
            raise InputError(
                f"compare takes results of discover or mine; run {number} is a {type(found).__name__}"
            )
        if len(found) > _MOST_CLUSTERS:
            raise InputError(
                f"run {number} has {len(found):,} clusters; keep the best {_MOST_CLUSTERS:,} with top()"
            )
        if name is None:
            name = Path(os.path.abspath(result) if is_folder else found.matrix.source.get("name", "")).name
        runs[f"{name} ({number})" if str(name) in runs else str(name) or f"run {number}"] = found
    if len(runs) < 2:
        raise InputError("compare needs a list of two results or more")
    return runs


def _shared_genes(runs: dict[str, Clusters], id_map: Any) -> tuple[Matrix, list[np.ndarray]]:
    """The genes of all runs, and each run's rows' places among them."""
    ids: list[str] = []
    symbols: list[str] = []
    every, genes = [], None
    for name, found in runs.items():
        matrix, sides = found.matrix, (f"{name} has", "the runs before it")
        places = (
            np.full(matrix.shape[0], -1) if genes is None else match_rows(matrix, genes, id_map, sides)[0]
        )
        new = np.flatnonzero(places < 0)
        places[new] = len(ids) + np.arange(len(new))
        ids, symbols = [*ids, *matrix.row_names[new]], symbols + symbols_of(matrix, new)
        described = {"symbol": symbols} if any(symbols) else {}
        genes = Matrix(np.zeros((len(ids), 1)), matrix.given_row_names and ids, row_annotations=described)
        every.append(places)
    assert genes is not None
    return genes, every
