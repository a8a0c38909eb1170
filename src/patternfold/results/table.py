"""One line per cluster: as a DataFrame, and as clusters.tsv for any number of clusters."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from patternfold.core.ids import symbols_of
from patternfold.core.jit import bare_helper, kernel
from patternfold.core.matrix import Matrix
from patternfold.core.tightness import PATTERNS, block_p_score, block_residue, pattern_values
from patternfold.core.workers import Workers
from patternfold.results.batch import Batch
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.labels import cluster_labels
from patternfold.results.storage import PathLike, atomic_file
from patternfold.results.tsv import escape

if TYPE_CHECKING:
    import pandas as pd

_MEMBERS_PER_PIECE = 500_000
_FORMATS = {"i": "%d", "f": "%.10g", "U": "%s"}
_TAB, _LINE_FEED, _COMMA, _SPACE = b"\t\n, "


def cluster_frame(clusters: ClusterSequence) -> pd.DataFrame:
    import pandas as pd

    statistics, matrix, symbols = _Statistics(clusters), clusters.matrix, _row_symbols(clusters.matrix)
    frames = [
        pd.DataFrame(
            statistics.of(first, batch)
            | {
                "row_names": _lists(matrix.row_names, batch.rows, batch.row_starts),
                "col_names": _lists(matrix.col_names, batch.cols, batch.col_starts),
            }
            | ({} if symbols is None else {"row_symbols": _lists(symbols, batch.rows, batch.row_starts)})
        )
        for first, batch in (list(_pieces(clusters)) or [(0, Batch.join([]))])
    ]
    return pd.concat(frames, ignore_index=True)


def _row_symbols(matrix: Matrix) -> np.ndarray | None:
    """Each row's gene symbol, or else its id. None if the matrix has no symbols."""
    symbols = np.array(symbols_of(matrix, range(matrix.shape[0])), object)
    return np.where(symbols == "", matrix.row_names, symbols) if symbols.any() else None


def activity_table(clusters: ClusterSequence) -> dict[str, Any]:
    return beside_activity({"cluster": range(len(clusters))}, clusters.activity)


def beside_activity(table: Mapping[str, Any], activity: pd.DataFrame) -> dict[str, Any]:
    """A table with a line per cluster, and a column added for each sample. A repeated name gets a number."""
    joined = dict(table)
    for name, values in zip(activity.columns, activity.to_numpy().T, strict=True):
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        joined[next(each for each in names if each not in joined)] = values.tolist()
    return joined


def _lists(names: np.ndarray, members: np.ndarray, starts: np.ndarray) -> list[list[str]]:
    flat, bounds = names[members].tolist(), starts.tolist()
    return [flat[start:stop] for start, stop in pairwise(bounds)]


def write_cluster_table(clusters: ClusterSequence, path: PathLike) -> None:
    """Members are joined by a comma and a space, which no spreadsheet takes for a number."""
    writer = _TableText(clusters)
    header = [*writer.statistics.of(0, Batch.join([])), "row_names", "col_names"]
    header += ["row_symbols"] * writer.has_symbols
    with atomic_file(path) as file, Workers(writer) as workers:
        file.write("\t".join(header).encode() + b"\n")
        for text in workers.map(_TableText.of, _pieces(clusters)):
            file.write(text.data)


def _pieces(clusters: ClusterSequence) -> Iterator[tuple[int, Batch]]:
    """Small batches, each with the position of its first cluster."""
    first = 0
    for batch in clusters.batches:
        step = max(1, _MEMBERS_PER_PIECE * batch.size // (len(batch.rows) + len(batch.cols) + 1))
        for start in range(0, batch.size, step):
            piece = batch.between(start, start + step)
            if clusters.pattern == "trend":  # Its columns are listed in their order.
                orders = [clusters[first + start + index].order for index in range(piece.size)]
                piece = piece._replace(cols=np.concatenate(orders).astype(piece.cols.dtype))
            if clusters.profiles:
                hubs = [clusters[first + start + index].hubs for index in range(piece.size)]
                piece = piece._replace(rows=np.concatenate(hubs).astype(piece.rows.dtype))
            yield first + start, piece
        first += batch.size


class _Statistics:
    """The columns of the table that are no lists."""

    def __init__(self, clusters: ClusterSequence) -> None:
        self._clusters = clusters
        self._labels = cluster_labels(clusters) if clusters.is_discovered else {}
        matrix = clusters.matrix
        self._values = (
            None
            if matrix.is_sparse or clusters.pattern not in PATTERNS
            else pattern_values(matrix.values, clusters.pattern)
        )

    def of(self, first: int, batch: Batch) -> dict[str, np.ndarray]:
        clusters = self._clusters
        own = {name: values[first : first + batch.size] for name, values in sorted(clusters.stats.items())}
        if clusters.pattern in PATTERNS:
            p_scores, residues = _tightness(*self._cells(clusters.matrix, batch))
        else:
            fitted = [clusters[position] for position in range(first, first + batch.size)]
            p_scores, residues = np.reshape([(c.p_score, c.residue) for c in fitted], (-1, 2)).T
            own["pattern"] = np.array([cluster.pattern for cluster in fitted], str)
        return (
            {
                "cluster": np.arange(first, first + batch.size),
                "n_rows": batch.n_rows,
                "n_cols": batch.n_cols,
                "volume": batch.n_rows * batch.n_cols,
                "delta": np.full(batch.size, clusters.parameters.get("delta"), float),
                "p_score": p_scores,
                "residue": residues,
            }
            | own
            | {name: np.array(cells[first : first + batch.size]) for name, cells in self._labels.items()}
        )

    def _cells(self, matrix: Matrix, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Dense values, and the batch as positions in them."""
        if self._values is not None:
            return self._values, batch
        (rows, row_places), (cols, col_places) = (
            np.unique(members, return_inverse=True) for members in (batch.rows, batch.cols)
        )
        local = batch._replace(rows=row_places.astype(np.int32), cols=col_places.astype(np.int32))
        return pattern_values(matrix.block(rows, cols), self._clusters.pattern), local


@kernel
def _tightness(values: np.ndarray, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's pScore and residue."""
    n_clusters = len(batch.row_starts) - 1
    p_scores, residues = np.empty(n_clusters), np.empty(n_clusters)
    for index in range(n_clusters):
        rows = batch.rows[batch.row_starts[index] : batch.row_starts[index + 1]]
        cols = batch.cols[batch.col_starts[index] : batch.col_starts[index + 1]]
        block = np.empty((len(rows), len(cols)))
        for i in range(len(rows)):
            for j in range(len(cols)):
                block[i, j] = values[rows[i], cols[j]]
        p_scores[index], residues[index] = block_p_score(block), block_residue(block)
    return p_scores, residues


class _TableText:
    """The text of the table. Every cell is a run of words from a vocabulary, so one kernel copies it all."""

    def __init__(self, clusters: ClusterSequence) -> None:
        self.statistics = _Statistics(clusters)
        self._row_words = _vocabulary([escape(name) for name in clusters.matrix.row_names])
        self._col_words = _vocabulary([escape(name) for name in clusters.matrix.col_names])
        symbols = _row_symbols(clusters.matrix)
        self.has_symbols = symbols is not None
        self._symbol_words = _vocabulary([] if symbols is None else [escape(name) for name in symbols])

    def of(self, piece: tuple[int, Batch]) -> np.ndarray:
        first, batch = piece
        statistics = self.statistics.of(first, batch)
        for name, values in statistics.items():
            if values.dtype.kind == "U":
                statistics[name] = np.array([escape(text) for text in values.tolist()])
        form = "\t".join(_FORMATS[values.dtype.kind] for values in statistics.values())
        heads = _vocabulary(
            [form % line for line in zip(*(v.tolist() for v in statistics.values()), strict=True)]
        )
        return _assemble(heads, self._row_words, self._col_words, self._symbol_words, batch)


Vocabulary = tuple[np.ndarray, np.ndarray]


def _vocabulary(words: Sequence[str]) -> Vocabulary:
    """The words' bytes, each ended by a line feed, and where each starts."""
    text = np.frombuffer("\n".join([*words, ""]).encode(errors="replace"), np.uint8)
    return text, np.concatenate([[0], np.flatnonzero(text == _LINE_FEED) + 1])


@kernel
def _assemble(
    heads: Vocabulary, row_words: Vocabulary, col_words: Vocabulary, symbols: Vocabulary, batch: Batch
) -> np.ndarray:
    """For each cluster: its head, its rows' words, its columns' words and, if there are any, its symbols."""
    has_symbols = len(symbols[0]) > 0
    size = len(heads[0]) + _length(row_words, batch.rows) + _length(col_words, batch.cols)
    size += _length(symbols, batch.rows) if has_symbols else 0
    out, end = np.empty(size + 1, np.uint8), 0
    for index in range(len(batch.row_starts) - 1):
        rows = batch.rows[batch.row_starts[index] : batch.row_starts[index + 1]]
        end = _copy_word(heads, index, out, end) - 1
        out[end - 1] = _TAB
        end = _copy_cell(row_words, rows, out, end)
        end = _copy_cell(
            col_words, batch.cols[batch.col_starts[index] : batch.col_starts[index + 1]], out, end
        )
        if has_symbols:
            end = _copy_cell(symbols, rows, out, end)
        out[end - 1] = _LINE_FEED
    return out[:end]


@bare_helper
def _length(words: Vocabulary, members: np.ndarray) -> int:
    size = 0
    for member in members:
        size += words[1][member + 1] - words[1][member] + 1
    return size


@bare_helper
def _copy_cell(words: Vocabulary, members: np.ndarray, out: np.ndarray, end: int) -> int:
    """Append the members' words, and a tab."""
    for member in members:
        end = _copy_word(words, member, out, end)
    out[end - 2] = _TAB
    return end - 1


@bare_helper
def _copy_word(words: Vocabulary, index: int, out: np.ndarray, end: int) -> int:
    """Append a word, a comma and a space."""
    text, starts = words
    word, target = text[starts[index] : starts[index + 1] - 1], out[end:]
    for i in range(len(word)):
        target[i] = word[i]
    target[len(word)], target[len(word) + 1] = _COMMA, _SPACE
    return end + len(word) + 2
