"""What the page's script needs of a section: every name, each card's members, and the figures' numbers.

It travels as one deflated block, which page/data.js reads: the length of a JSON text, that text, and then the
arrays that it refers to. Equal arrays are held once, and so is an entry that several figures show.
"""

import base64
import json
import zlib
from typing import Any

import numpy as np

from patternfold.core.ids import axis_labels, titles_of
from patternfold.core.matrix import Matrix
from patternfold.plot.chart import Chart
from patternfold.plot.numbers import CellNumbers
from patternfold.report.model import LONGEST_ANNOTATION, Section, shown_annotations
from patternfold.report.svg import CELL_LEVELS

# Single precision is enough if it errs by less than this share of the values' range. Map coordinates fail.
_SINGLE_TOLERANCE = 1e-6


class PageData:
    def __init__(self, section: Section) -> None:
        self._section = section
        self._figures: list[dict[str, Any]] = []
        # By their sorted columns, the blocks of the matrix that grids show: each one's number and rows.
        self._blocks: dict[tuple[int, ...], tuple[int, list[np.ndarray]]] = {}

    def add(self, chart: Chart) -> int:
        """Returns the number by which the script finds the chart's data."""
        numbers, scale = chart.numbers, chart.scale
        assert numbers is not None, chart.title
        figure = {"kind": type(numbers).__name__, **numbers._asdict()}
        figure["axes"] = [(float(axis.start), float(axis.stop), axis.log) for axis in (chart.x, chart.y)]
        if isinstance(numbers, CellNumbers):
            key = tuple(np.union1d(numbers.cols, numbers.own_cols).tolist())
            figure["block"], rows = self._blocks.setdefault(key, (len(self._blocks), []))
            rows.append(numbers.rows)
            if scale:
                figure["scale"] = (scale.low, scale.high, scale.table(CELL_LEVELS).tobytes().hex())
        self._figures.append(figure)
        return len(self._figures) - 1

    def encoded(self) -> str:
        matrix, blocks = self._section.result.matrix, []
        for key, (_, parts) in self._blocks.items():
            rows, cols = np.unique(np.concatenate(parts)), np.array(key, int)
            blocks.append({"rows": rows, "cols": cols, "values": matrix.block(rows, cols)})
        return _pack(
            {
                "names": {axis: _names(matrix, axis) for axis in ("row", "column")},
                "cards": [
                    {"holds": card.positions(), "inverted": card.inverted, "terms": card.terms}
                    for card in self._section.cards
                ],
                "figures": self._figures,
                "blocks": blocks,
            }
        )


def _names(matrix: Matrix, axis: str) -> dict[str, Any]:
    """`ids` is None where positions stand for them."""
    count = matrix.shape[axis != "row"]
    ids = matrix.given_row_names if axis == "row" else matrix.given_col_names
    annotations = [
        [cell[:LONGEST_ANNOTATION] for cell in cells] for cells in shown_annotations(matrix, axis).values()
    ]
    titles = titles_of(matrix, range(count), axis) if annotations else None
    return {
        "count": count,
        "ids": ids,
        "titles": None if titles is None or titles == axis_labels(matrix, axis)[0] else titles,
        "annotations": annotations,
    }


def _pack(contents: Any) -> str:
    starts: dict[bytes, int] = {}
    size = 0

    def refer(array: np.ndarray) -> Any:
        nonlocal size
        if array.dtype == object:
            return array.tolist()
        array = _compact(np.ravel(array))
        if (raw := array.tobytes()) not in starts:
            starts[raw], size = size, size + len(raw)
        return {"array": array.dtype.name, "start": starts[raw], "size": len(raw)}

    text = json.dumps(contents, default=refer, separators=(",", ":")).encode()
    block = b"".join([len(text).to_bytes(4, "little"), text, *starts])
    return base64.b64encode(zlib.compress(block, 3)).decode()


def _compact(array: np.ndarray) -> np.ndarray:
    """Integers become their differences, which deflate well where they are sorted."""
    if array.dtype.kind != "f":
        return np.diff(array.astype(np.int64), prepend=0).astype("<i4")
    with np.errstate(over="ignore"):
        single = array.astype("<f4")
    is_known = np.isfinite(array)
    known = array[is_known]
    is_close = not len(known) or np.abs(single[is_known] - known).max() <= _SINGLE_TOLERANCE * np.ptp(known)
    return single if is_close else array.astype("<f8")
