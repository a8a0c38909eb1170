"""Rows that are no measurements of the matrix's kind: counters, decoys, other types of feature or
ranks of taxa. And rows that are parts of one gene."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.large import chosen_rows
from patternfold.core.words import counted
from patternfold.io import names, tools
from patternfold.io.options import Draft, Options, quoted
from patternfold.io.row_matching import find_rows
from patternfold.io.sheets import as_table
from patternfold.io.summary import some

Rows = tuple[str, np.ndarray]  # What to call some rows, and their mask.


def leave_out_rows(draft: Draft, options: Options) -> None:
    found = list(_other_features(draft, options.feature_type))
    if not options.all_rows:
        found += [*_counters(draft.row_names), *_discards(draft)]
    _drop(draft, found, "row")
    if not options.all_rows and (found := list(_counters(draft.col_names))):  # Genes may be columns.
        draft.embedding = None
        draft.turn()
        _drop(draft, found, "column")
        draft.turn()


def _counters(ids: list[str] | None) -> Iterator[Rows]:
    for tool, counters in tools.COUNTERS.items():
        found = set(counters).intersection(ids or ())
        if found - {"ambiguous"}:  # Alone, that is an ordinary word.
            mask = np.array([name in found for name in ids or ()])
            yield f"{tool}'s counters {some([name for name in counters if name in found], 15)}", mask


def _discards(draft: Draft) -> Iterator[Rows]:
    columns = draft.row_annotations | {draft.layout.get("row ids", ""): draft.row_names or []}
    header = [name for name, cells in columns.items() if cells]
    for noun, listed, cell in draft.tool.discards if draft.tool else ():
        starts, mask = re.compile(cell).match, np.zeros(draft.values.shape[0], bool)
        for position in names.matching(listed, header):
            mask |= [bool(starts(text)) for text in columns[header[position]]]
        if mask.any():
            yield counted(int(mask.sum()), noun), mask


def _other_features(draft: Draft, wanted: str | None) -> Iterator[Rows]:
    """Antibody counts are on a scale of their own, so one type is read at a time."""
    fields = (list(draft.row_annotations.get(field, ())) for field in tools.FEATURE_TYPE_FIELDS)
    types = next((cells for cells in fields if not set(cells).isdisjoint(tools.FEATURE_TYPES)), [])
    default = tools.FEATURE_TYPES[0]
    if ranks := _ranks(draft.row_names or []):
        types, default = ranks, min(set(ranks), key=list(tools.RANKS).index)
    counts = Counter(types)
    if wanted == "all" or (wanted is None and len(counts) < 2):
        return
    chosen = [part.strip().lower() for part in (wanted or default).split(",")]
    for part in set(chosen).difference(kind.lower() for kind in counts):
        choices = f"choose from {some(counts, 8)} or all" if counts else "the file gives no types"
        raise InputError(f"no feature type {quoted(part)} (--feature-type); {choices}")
    others = {kind: count for kind, count in counts.items() if kind.lower() not in chosen}
    if others:
        listed = some([f"{count:,} {kind}" for kind, count in others.items()], 12)
        yield f"{listed} (--feature-type)", np.isin(types, list(others))


def _ranks(ids: list[str]) -> list[str]:
    """Each taxon's rank, if some are listed beside the taxa that hold them, and so are counted twice."""
    parents = {re.sub(r"[|;] ?[a-z]__[^|;]*$", "|", name) for name in ids if "__" in name}
    if not any(f"{name}|" in parents for name in ids):
        return []
    return [next(rank for rank, pattern in tools.RANKS.items() if re.search(pattern, name)) for name in ids]


def sum_to_genes(draft: Draft, options: Options) -> None:
    """Add up each gene's transcripts, and alevin-fry's spliced, unspliced and ambiguous counts."""
    ids = draft.row_names or []
    spliced = ids[: len(ids) // 3]
    if (
        ids
        and not options.all_rows
        and ids[len(spliced) :] == [f"{name}-{part}" for part in "UA" for name in spliced]
    ):
        _sum_rows(draft, spliced * 3)
        draft.notes.append("spliced, unspliced and ambiguous counts added up (--all-rows)")
    if options.gene_map is not None:
        ids, table = draft.row_names or [], as_table(options.gene_map, options.encoding)
        places = [find_rows(ids, column) for column in table]
        own = max(range(len(table)), key=lambda column: len(set(places[column])))
        genes = [table[own == 0][line] if line >= 0 else "" for line in places[own]] if table[1:] else []
        if not any(genes):
            raise InputError(f"the gene map needs a column of ids such as {some(ids)}, and one of genes")
        _sum_rows(draft, genes)
        lost = f"; left out {genes.count(''):,} that the map lacks" * ("" in genes)
        draft.notes.append(f"{len(ids) - genes.count(''):,} transcripts summed to genes{lost}")
        draft.layout["row ids"] = "the gene map"


def _sum_rows(draft: Draft, genes: list[str]) -> None:
    from scipy.sparse import csr_array

    places = {gene: place for place, gene in enumerate(dict.fromkeys(filter(None, genes)))}
    rows = np.flatnonzero(list(map(bool, genes)))
    cells = [places[genes[row]] for row in rows], rows
    members = csr_array((np.ones(len(rows), draft.values.dtype), cells), (len(places), len(genes)))
    draft.values, draft.row_names, draft.row_annotations = members @ draft.values, list(places), {}


def _drop(draft: Draft, found: list[Rows], noun: str) -> None:
    if not found:
        return
    kept = ~np.any([mask for _, mask in found], axis=0)
    draft.notes.append(
        f"left out {counted(int((~kept).sum()), noun)}: {', '.join(what for what, _ in found)}"
    )
    draft.values = chosen_rows(draft.values, kept)
    draft.row_names = draft.row_names and list(compress(draft.row_names, kept))
    draft.row_annotations = {key: list(compress(cells, kept)) for key, cells in draft.row_annotations.items()}
