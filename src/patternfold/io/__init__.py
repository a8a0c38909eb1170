"""Read the files that users have. docs/formats.md gives the rules."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.io import source
from patternfold.io.formats import read_content
from patternfold.io.market import matrix_file
from patternfold.io.missing import settle_missing
from patternfold.io.options import Column, Draft, Options
from patternfold.io.rows import leave_out_rows, sum_to_genes
from patternfold.io.side import naming, read_ids
from patternfold.io.summary import one_line

File = str | os.PathLike[str]


def read(
    file: File | IO[Any],
    *,
    missing: float | str | Sequence[float | str] | None = None,
    transpose: bool = False,
    row_names: File | Iterable[object] | None = None,
    col_names: File | Iterable[object] | None = None,
    format: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    header: bool | None = None,
    id_column: Column | None = None,
    annotations: Column | Sequence[Column] | None = None,
    columns: Column | Sequence[Column] | None = None,
    repeats: str | None = None,
    absent: str | None = None,
    sheet: Column | None = None,
    layer: str | None = None,
    feature_type: str | None = None,
    all_rows: bool = False,
    gene_map: Any = None,
) -> Matrix:
    """Read a matrix or a long table. The format and layout come from the content; options override them.

    Parameters
    ----------
    file : path, open file or "-"
        It may be compressed, or a folder of cells or of samples' files. "-" is standard input.
    missing : number, word, list of them, or "none"
        What means missing, besides blanks, NA and the like. "none" says that every number is a value.
    transpose : bool
        Swap rows and columns. Every other option describes the file as it is.
    row_names, col_names : path or list
        Ids to use, one per line.
    format : {"matrix", "long", "events"}
        Whether a table is a matrix, has a line for each (row, column, value), or is a log of events.
    sep, decimal, encoding : str
        The separator ("space" is any run of blanks), the decimal mark and the text encoding.
    skip_rows, skip_footer : int
        The number of lines above and below the table.
    header : bool
        Whether the table starts with column names.
    id_column : column or "none"
        The row ids. A column is given by its name or its number, counted from 1.
    annotations : columns or "none"
        Columns to keep out of the values, in place of those that their names give away.
    columns : columns
        The value columns, where "A:B" is a range and `*` any text; for a long table its row, column, value
        and optional time; for a log its user, item and optional quantity.
    repeats : {"last", "first", "mean", "sum", "error"}
        What to do with a long table's repeated pairs. The default is "last", by time if there is one,
        and "sum" in a log.
    absent : {"missing", "zero"}
        What an unlisted or blank cell means. The default is missing in a table, and zero in sparse formats.
    sheet : str or int
        The sheet of a workbook, or the object in an .RData file.
    layer : str
        The layer of an h5ad file, or "raw"; a MuData's modality; the genome of a Cell Ranger 2 file.
    feature_type : str
        The type of 10x feature or rank of taxa to read, several with commas between, or "all". The default
        is genes, or species.
    all_rows : bool
        Keep the counters of STAR and HTSeq, and the decoys and contaminants of a proteomics table.
    gene_map : path, DataFrame, Series or dict
        Transcripts and their genes. Each gene's rows are added up.

    Returns
    -------
    Matrix
        Its `source` holds the file's `name`, `sha256` (blank for a folder of samples or zarr) and `format`,
        a one-line `summary`, the `layout` that was found, and the `options` given, also as command-line
        `arguments`.

    Raises
    ------
    InputError
        If the file is faulty or can be read in two ways. The message names the place and the remedy.

    Examples
    --------
    >>> from io import StringIO
    >>> read(StringIO("gene;t0;t1\\n007;1,5;2\\nNA;;4\\n")).to_frame()
          t0   t1
    007  1.5  2.0
    NA   NaN  4.0
    """
    given = {key: value for key, value in locals().items() if key != "file"}
    options = Options(**given)
    with naming(file) as name, ThreadPoolExecutor(1) as pool:
        path = Path(os.path.expanduser(file)) if isinstance(file, str | os.PathLike) and file != "-" else None
        if path and path.is_dir():
            path = matrix_file(path) or path
        data = path if path and (path.is_dir() or source.is_hdf5(path)) else source.load(path or file)
        checksum = pool.submit(source.checksum, data)
        draft = read_content(data, path, options)
        del data
        matrix = _finish(draft, options)
    matrix.source = draft.source | {
        "name": name,
        "sha256": checksum.result(),
        "format": draft.format,
        "summary": one_line(Path(name).name or name, matrix, draft),
        "layout": draft.layout,
        "notes": draft.notes,
        "options": options.given(),
        "arguments": options.arguments(),
    }
    return matrix


def _finish(draft: Draft, options: Options) -> Matrix:
    """Apply the options that mean the same in every format."""
    if options.absent == "zero" and not draft.absent:
        draft.values[np.isnan(draft.values)] = 0
        draft.missing_code = draft.missing_code or None
    draft.absent = options.absent or draft.absent
    if options.row_names is not None:
        draft.row_names = _names(options.row_names, draft.values.shape[0], "row", options)
        draft.layout["row ids"] = Path(options.given().get("row_names", "the given list")).name
    if options.col_names is not None:
        draft.col_names = _names(options.col_names, draft.values.shape[1], "column", options)
    leave_out_rows(draft, options)
    settle_missing(draft, options)
    sum_to_genes(draft, options)
    if not isinstance(draft.values, np.ndarray) and draft.absent == "missing":
        from patternfold.core.ratings import keep_cells  # SciPy is loaded only for sparse values.

        if (is_missing := np.isnan((table := draft.values.tocsr()).data)).any():
            draft.values = keep_cells(table, ~is_missing)
    matrix = Matrix(
        draft.values,
        draft.row_names,
        draft.col_names,
        absent=draft.absent,
        row_annotations=draft.row_annotations,
        col_annotations=draft.col_annotations,
        embedding=draft.embedding,
    )
    if options.transpose:
        draft.notes.append("transposed")
    return matrix.transpose() if options.transpose else matrix


def _names(given: Any, count: int, axis: str, options: Options) -> list[str]:
    if isinstance(given, str | os.PathLike):
        given = read_ids(given, count, encoding=options.encoding)
    if not isinstance(given, Iterable):
        raise InputError(f"row_names and col_names take a file name or a list; got {given!r}")
    texts = list(map(str, given))
    if len(texts) != count:  # Now, since rows may be left out before a Matrix checks it.
        raise InputError(f"{len(texts):,} {axis} names for {count:,} {axis}s")
    return texts
