"""From a long table's lines to a matrix."""

import re
import unicodedata
from itertools import compress

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import LOG
from patternfold.core.words import counted
from patternfold.io.body import Body, Labels
from patternfold.io.cells import as_whole
from patternfold.io.layout import Layout
from patternfold.io.long import Triple
from patternfold.io.missing import declared_codes
from patternfold.io.options import Draft, Options, quoted
from patternfold.io.tools import NO_USER


def pivot(layout: Layout, triple: Triple, body: Body, options: Options) -> Draft:
    """A sparse matrix, or a dense one if every cell is listed."""
    keys = [body.labels[0], _joined(*body.labels[1 : 1 + len(triple.cols)])]
    values = body.numbers[:, 0] if triple.values else np.ones(len(body.numbers))
    # Missing values go first, so that none displaces a real value or enters a mean.
    values[np.isin(values, declared_codes(options))] = np.nan
    blanks = NO_USER if triple.is_log else ("",)
    unusable = {"with no id": np.any([np.isin(key.texts, blanks)[key.codes] for key in keys], axis=0)}
    if triple.is_log:
        unusable["of returns, or with no quantity"] = ~(values > 0) & ~unusable["with no id"]
    notes = [
        f"left out {counted(int(mask.sum()), 'line')} {why}" for why, mask in unusable.items() if mask.any()
    ]
    is_kept = ~np.any(list(unusable.values()), axis=0)
    if not is_kept.any():
        raise InputError(f"no line is left: {'; '.join(notes)}")
    rows, cols = (_in_order(key, is_kept) for key in keys)
    n_rows, n_cols = len(rows.texts), len(cols.texts)
    cells = rows.codes.astype(np.int64) * n_cols + cols.codes
    lines = np.flatnonzero(is_kept if options.absent == "zero" else is_kept & ~np.isnan(values))
    lines = lines[np.argsort(cells[lines], kind="stable")]
    cells, values = cells[lines], values[lines]

    is_first = np.diff(cells, prepend=-1) != 0
    if n_repeats := len(cells) - int(np.count_nonzero(is_first)):
        rule = options.repeats or triple.repeats or "last"
        # So many repeats suggest replicates, or a further column that tells the lines apart.
        if rule == "error" or (
            not (options.repeats or triple.repeats) and n_repeats >= max(20, len(cells) / 2)
        ):
            row, col = divmod(int(cells[is_first.argmin()]), n_cols)
            raise InputError(
                f"the pair {quoted(rows.texts[row])}, {quoted(cols.texts[col])} is repeated ({n_repeats:,} "
                f"of {len(cells):,} lines are repeats); set --repeats mean, sum, first or last, or --columns"
            )
        times = _times(body) if triple.time is not None and rule in ("first", "last") else None
        if times is not None:
            values = values[np.lexsort((times[lines], cells))]
        values, cells = _merge(values, np.flatnonzero(is_first), rule), cells[is_first]
        notes.append(
            f"{counted(n_repeats, 'repeated pair')}: kept the {rule}{' by time' * (times is not None)}"
        )

    labels = map(layout.label, [triple.row, triple.cols[0], *triple.values])
    roles = dict(zip(("row ids", "column ids", "values"), labels, strict=False))
    name, matrix = LOG if triple.is_log else "long table", _shaped(values, cells, n_rows, n_cols)
    return Draft(name, matrix, rows.texts, cols.texts, "missing", layout=roles, notes=notes)


def _joined(runs: Labels, channels: Labels | None = None) -> Labels:
    if channels is None:
        return runs
    pairs, codes = np.unique(
        runs.codes.astype(np.int64) * len(channels.texts) + channels.codes, return_inverse=True
    )
    parts = (divmod(pair, len(channels.texts)) for pair in pairs.tolist())
    return Labels(codes, [f"{runs.texts[run]} {channels.texts[channel]}".strip() for run, channel in parts])


def _shaped(values: np.ndarray, cells: np.ndarray, n_rows: int, n_cols: int) -> object:
    if len(cells) == n_rows * n_cols:
        return values.reshape(n_rows, n_cols)
    from scipy.sparse import csr_array

    return csr_array((values, np.array(np.divmod(cells, n_cols), np.int32)), (n_rows, n_cols))


def _in_order(key: Labels, is_kept: np.ndarray) -> Labels:
    """Each id of the kept lines once. Whole numbers are sorted; other ids keep their first order."""
    is_used = np.bincount(key.codes[is_kept], minlength=len(key.texts))
    spelling = {text: as_whole(text) for text in dict.fromkeys(compress(key.texts, is_used))}
    if all(spelling.values()):
        ids = sorted(dict.fromkeys(spelling.values()), key=int)
    else:
        # A full-width digit, or an accent typed on its own, makes no second id.
        firsts: dict[str, str] = {}
        spelling = {text: firsts.setdefault(unicodedata.normalize("NFKC", text), text) for text in spelling}
        ids = list(firsts.values())
    places = {text: place for place, text in enumerate(ids)}
    return Labels(
        np.array([places.get(spelling.get(text, ""), 0) for text in key.texts], np.int32)[key.codes], ids
    )


def _times(body: Body) -> np.ndarray | None:
    """Something that sorts as the lines' times do. Of dates, only year-month-day is unambiguous."""
    if body.numbers.shape[1] > 1:
        return np.nan_to_num(body.numbers[:, 1], nan=-np.inf)
    if all(re.match(r"\d{4}.\d\d.\d\d|$", text) for text in body.labels[2].texts):
        return np.unique(body.labels[2].texts, return_inverse=True)[1][body.labels[2].codes]
    return None


def _merge(values: np.ndarray, starts: np.ndarray, rule: str) -> np.ndarray:
    sizes = np.diff(starts, append=len(values))
    if rule in ("first", "last"):
        return values[starts if rule == "first" else starts + sizes - 1]
    return np.add.reduceat(values, starts) / (sizes if rule == "mean" else 1)
