"""Results for people, spreadsheets and other tools, in which users' ids stay text."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from patternfold.core.errors import InputError, check_choice
from patternfold.results.anndata_output import write_h5ad
from patternfold.results.cluster import Cluster
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.network import write_graphml
from patternfold.results.storage import PathLike, atomic_file, naming_file
from patternfold.results.table import cluster_frame, write_cluster_table
from patternfold.results.tsv import Records, cell_of, is_blank, write_lines

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_MOST_SHEETS = 200


def export_clusters(
    clusters: ClusterSequence, path: PathLike, what: str | None = None, overwrite: bool = False
) -> None:
    """Write clusters in the format that the ending of `path` asks for.

    Parameters
    ----------
    clusters : Clusters
    path : path
        A .tsv, .csv, .json, .gmt, .xlsx, .h5ad or .graphml file; or, for "values", a folder with a matrix
        per cluster.
    what : {"table", "members", "values", "activity"}, optional
        Whether a .tsv or .csv file has a line per cluster (the default), per member or per cell, or the
        clusters' activities in every column.
    overwrite : bool
        Replace what is at `path`.
    """
    target = Path(path)
    ending = target.suffix.lower()
    if what is not None:
        check_choice("what", what, _TABLES)
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists; choose another name, or overwrite it")
    if not ending and what == "values":
        return _write_folder(clusters, target)
    if ending not in (".tsv", ".txt", ".csv", *_WRITERS) or target.is_dir():
        raise InputError(
            f"{target} must be a file whose name ends in .tsv, .csv, .json, .gmt, .xlsx, .h5ad or .graphml"
        )
    if ending in _WRITERS and what is not None:
        raise InputError(f"a {ending} file has a fixed content; for {what!r}, write a .tsv or .csv file")
    if ending in (".tsv", ".txt") and what in (None, "table"):
        return write_cluster_table(clusters, target)
    with atomic_file(target) as file:
        if ending in _WRITERS:
            _WRITERS[ending](file, clusters)
        else:
            (_write_csv if ending == ".csv" else write_lines)(file, _TABLES[what or "table"](clusters))


def _table(clusters: ClusterSequence) -> Iterator[Sequence[Any]]:
    frame = cluster_frame(clusters)
    yield list(frame.columns)
    yield from frame.itertuples(index=False)


def _members(clusters: ClusterSequence) -> Iterator[Sequence[Any]]:
    """A row has its factor and correlation, and a column the activity there. Descriptions follow."""
    matrix = clusters.matrix
    header = ["cluster", "axis", "position", "id", "factor", "correlation", "activity"]
    described = list(dict.fromkeys([*matrix.row_annotations, *matrix.col_annotations]))
    yield [*header, *(f"{name} (annotation)" if name in header else name for name in described)]
    for number, cluster in enumerate(clusters):
        order = cluster.hub_order
        of_rows = zip(cluster.factors[order].tolist(), cluster.correlations[order].tolist(), repeat(None))
        of_cols = zip(repeat(None), repeat(None), cluster.activity[cluster.cols].tolist())
        for axis, positions, names, figures, annotations in (
            ("row", cluster.hubs, _hub_names(cluster), of_rows, matrix.row_annotations),
            ("column", cluster.cols, cluster.col_names, of_cols, matrix.col_annotations),
        ):
            for position, name, own in zip(positions.tolist(), names, figures, strict=True):
                texts = (annotations[key][position] if key in annotations else None for key in described)
                yield number, axis, position, name, *own, *texts


def _hub_names(cluster: Cluster) -> list[str]:
    return cluster.matrix.row_names[cluster.hubs].tolist()


def _activity(clusters: ClusterSequence) -> Iterator[Sequence[Any]]:
    yield "cluster", *clusters.matrix.col_names
    yield from ((number, *cluster.activity.tolist()) for number, cluster in enumerate(clusters))


def _values(clusters: ClusterSequence) -> Iterator[Sequence[Any]]:
    yield "cluster", "row", "column", "value"
    for number, cluster in enumerate(clusters):
        (_, *columns), *rows = _block(cluster)
        for name, *values in rows:
            yield from ((number, name, *cell) for cell in zip(columns, values, strict=True))


def _block(cluster: Cluster) -> list[list[Any]]:
    values = cluster.values[cluster.hub_order]
    if values.itemsize == 4:  # Through text, so that float32(0.1) is written as 0.1.
        values = values.astype(str).astype(float)
    rows = zip(_hub_names(cluster), values.tolist(), strict=True)
    return [["id", *cluster.col_names], *([name, *row] for name, row in rows)]


def _write_csv(file: IO[bytes], lines: Records) -> None:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark to see UTF-8.
    try:
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell_of, line) for line in lines)
    finally:
        text.detach()


def _write_gmt(file: IO[bytes], clusters: ClusterSequence) -> None:
    sets = ([f"cluster_{n}", c.col_names, *dict.fromkeys(_hub_names(c))] for n, c in enumerate(clusters))
    write_lines(file, sets)


def _write_json(file: IO[bytes], clusters: ClusterSequence) -> None:
    def dump(content: Any) -> bytes:
        return json.dumps(content, ensure_ascii=False, default=lambda value: value.tolist()).encode()

    facts = {"input": clusters.matrix.source, "complete": clusters.complete, **clusters.meta}
    facts |= {"activity_columns": clusters.matrix.col_names} if clusters.is_discovered else {}
    file.write(dump(facts).removesuffix(b"}") + b', "clusters": [')
    table = _table(clusters)
    header = next(table)
    for number, (cluster, line) in enumerate(zip(clusters, table, strict=True)):
        entry = {key: None if is_blank(value) else value for key, value in zip(header, line, strict=True)}
        entry |= {"row_positions": cluster.hubs, "col_positions": cluster.cols}
        if cluster.pattern == "trend":
            entry["order"] = cluster.order
        if clusters.is_discovered:
            activity = [None if is_blank(value) else value for value in cluster.activity.tolist()]
            entry |= {
                "factors": cluster.factors[cluster.hub_order],
                "correlations": cluster.correlations[cluster.hub_order],
                "activity": activity,
            }
        file.write((b",\n" if number else b"\n") + dump(entry))
    file.write(b"\n]}\n")


def _write_excel(file: IO[bytes], clusters: ClusterSequence) -> None:
    import xlsxwriter

    n_members = int(clusters.n_rows.sum() + clusters.n_cols.sum())
    if n_members >= _SHEET_ROWS or clusters.n_cols[:_MOST_SHEETS].max(initial=0) >= _SHEET_COLUMNS:
        raise InputError(
            f"{n_members:,} members do not fit in a workbook; export fewer clusters, or a .tsv file"
        )
    sheets: dict[str, Records] = {"clusters": _table(clusters), "members": _members(clusters)}
    if clusters.is_discovered and clusters.matrix.shape[1] < _SHEET_COLUMNS:
        sheets["activity"] = _activity(clusters)
    sheets |= {
        name: [table, *zip(*table.values(), strict=True)] for name, table in clusters.annotations.items()
    }
    sheets |= {f"cluster_{n}": _block(cluster) for n, cluster in enumerate(islice(clusters, _MOST_SHEETS))}
    content = io.BytesIO()  # XlsxWriter would hide a full disk in an error of its own.
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for row, line in enumerate(lines):
                for column, value in enumerate(line):
                    value = ", ".join(value) if isinstance(value, list) else value
                    if isinstance(value, str):
                        text = value if len(value) <= _CELL_LENGTH else "(too long: see the members sheet)"
                        sheet.write_string(row, column, text, None if row else bold)
                    elif not is_blank(value):
                        sheet.write_number(row, column, value)
    file.write(content.getbuffer())


def _write_folder(clusters: ClusterSequence, target: Path) -> None:
    is_ours = re.compile(r"cluster_\d+\.tsv").fullmatch
    if target.exists() and not (target.is_dir() and all(is_ours(entry.name) for entry in target.iterdir())):
        raise InputError(f"{target} holds something other than exported clusters; choose another folder")
    target = target.resolve()
    draft, earlier = (target.with_name(f".{target.name}.{uuid4().hex[:8]}.{end}") for end in ("part", "old"))
    draft.mkdir()
    try:
        for number, cluster in enumerate(clusters):
            with naming_file(target), (draft / f"cluster_{number}.tsv").open("wb") as file:
                write_lines(file, _block(cluster))
        if target.exists():
            target.rename(earlier)
        draft.rename(target)
        shutil.rmtree(earlier, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


_TABLES = {"table": _table, "members": _members, "values": _values, "activity": _activity}
_WRITERS = {
    ".json": _write_json,
    ".gmt": _write_gmt,
    ".xlsx": _write_excel,
    ".h5ad": write_h5ad,
    ".graphml": write_graphml,
}
