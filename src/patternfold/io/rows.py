"""Rows that are no measurements of the matrix's kind: counters, decoys and other types of feature."""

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
    counts = Counter(types)
    if wanted == "all" or (wanted is None and len(counts) < 2):
        return
    chosen = [part.strip().lower() for part in (wanted or tools.FEATURE_TYPES[0]).split(",")]
    for part in set(chosen).difference(kind.lower() for kind in counts):
        choices = f"choose from {some(counts, 8)} or all" if counts else "the file gives no types"
        raise InputError(f"no feature type {quoted(part)} (--feature-type); {choices}")
    others = {kind: count for kind, count in counts.items() if kind.lower() not in chosen}
    if others:
        listed = some([f"{count:,} {kind}" for kind, count in others.items()], 12)
        yield f"{listed} (--feature-type)", np.isin(types, list(others))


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
