"""Matrices and data frames in R's own files, .rds and .RData."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError
from patternfold.core.large import csr_copy
from patternfold.io.arrays import read_frame
from patternfold.io.limits import import_extra, refusing
from patternfold.io.names import find_column
from patternfold.io.options import Draft, Options
from patternfold.io.summary import some
from patternfold.io.tools import R_VALUES


def read_r_data(data: bytes, options: Options) -> Draft:
    """Only the chosen object is converted, since others may hold what Python has no form for."""
    rdata, is_workspace = import_extra("rdata", "r"), data.startswith(b"RD")

    def convert(node: Any) -> Any:
        classes = {
            **rdata.conversion.DEFAULT_CLASS_MAP,
            "Date": lambda days, _: pd.to_datetime(days, unit="D"),
            "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
            "integer64": lambda bits, _: (
                np.ma.masked_equal(np.asarray(bits, float).view("i8"), -(2**63)) * 1.0
            ),
        }
        return rdata.conversion.convert(node, constructor_dict=classes, default_encoding=encoding)

    def pairs(node: Any) -> Iterator[tuple[str, Any]]:
        while node and node.tag:
            yield convert(node.tag), node.value[0]
            node = node.value[1]

    def kinds(node: Any) -> list[str]:
        own = dict(pairs(node.attributes))
        is_matrix = (
            "dim" in own and len(convert(own["dim"])) == 2 and node.info.type.name in ("INT", "REAL", "LGL")
        )
        plain = "list" if node.info.type.name == "VEC" else "object"
        return ["matrix"] if is_matrix else convert(own["class"]).tolist() if "class" in own else [plain]

    with refusing("R"), warnings.catch_warnings(action="ignore"):
        try:
            parsed = rdata.parser.parse_data(data)
        except NotImplementedError:
            raise _how_to_export("x", "object") from None
        root, encoding = parsed.object, options.encoding or parsed.extra.encoding or "utf-8"
        objects = dict(pairs(root)) if is_workspace else {"x": root}
        tables = [name for name in objects if {"matrix", "data.frame", "dgCMatrix"} & {*kinds(objects[name])}]
        if options.sheet is not None:
            name = list(objects)[find_column(options.sheet, list(objects), "object")]
        elif len(tables) > 1:
            raise InputError(f"the file holds several tables; choose one with --sheet: {some(tables, 10)}")
        else:
            name = [*tables, *objects, "x"][0]
        if name not in tables:
            raise _how_to_export(name, kinds(objects.get(name, root))[0])
        node, own = objects[name], dict(pairs(objects[name].attributes))
        if "row.names" not in own:
            options.refuse(("id_column", "annotations", "columns", "repeats", "decimal"), "an R matrix")
            draft = _matrix(node.value, own, convert)
        elif (frame := convert(node)).shape[1] < len(node.value):  # rdata keeps one column of each name.
            raise InputError(f"column names repeat; in R, run names({name}) <- make.unique(names({name}))")
    if "row.names" in own:
        draft = read_frame(frame, "R data frame", options)
    if is_workspace:
        draft.notes.append(f"object {name!r}, one of {len(objects)}")
    return draft


def _matrix(cells: Any, own: dict[str, Any], convert: Callable[[Any], Any]) -> Draft:
    """From a dense matrix's cells and attributes, or from a dgCMatrix's slots."""
    if "Dim" in own:
        data, indices, starts, shape = (convert(own[slot]) for slot in ("x", "i", "p", "Dim"))
        draft = Draft("R matrix", csr_copy(data, indices, starts, tuple(shape), False, float), absent="zero")
    else:
        draft = Draft(
            "R matrix", np.ma.filled(cells.astype(float), np.nan).reshape(convert(own["dim"]), order="F")
        )
    if labels := own.get("Dimnames") or own.get("dimnames"):
        draft.row_names, draft.col_names = (
            axis.value and list(map(str, convert(axis))) for axis in labels.value
        )
    return draft


def _how_to_export(name: str, kind: str) -> InputError:
    values = next(line for ending, line in R_VALUES.items() if kind.endswith(ending)).format(name)
    return InputError(
        f"this R {kind} is no matrix or data frame; load it in R as {name}, "
        f'and export its values with saveRDS({values}, "values.rds")'
    )
