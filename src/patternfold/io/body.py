"""Parse a table's rows, once its layout is known.

Cells are read one by one, which takes every spelling of a number and can name the place of a fault. A large
table is cut into pieces for pandas' parser, on several threads; only a piece that it refuses is read so.
"""

import io
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.words import counted
from patternfold.core.workers import Workers
from patternfold.io.cells import Numbers, is_word
from patternfold.io.layout import Layout
from patternfold.io.limits import check_size
from patternfold.io.options import quoted
from patternfold.io.text import Record, Text

SMALL_BYTES = 1 << 20  # Below this, reading cell by cell takes less time than importing pandas.
PIECE_BYTES = 1 << 22
PIECE_ROWS = 1000  # pandas pays for each column of each piece.
_NARROW = 20  # columns. In a wider table, options for each column would double the time.


class Labels(NamedTuple):
    """A column of text: row i holds `texts[codes[i]]`. A text may be listed more than once."""

    codes: np.ndarray
    texts: list[str]

    def tolist(self) -> list[str]:
        return np.array(self.texts, object)[self.codes].tolist()


class Body(NamedTuple):
    numbers: np.ndarray
    labels: list[Labels]


class StrayWord(InputError):
    """A word among numbers. `cells` is its row."""

    cells: list[str]


class Parser:
    """Reads the columns `numeric` as numbers and the columns `textual` as text."""

    def __init__(
        self, layout: Layout, numeric: Sequence[int], textual: Sequence[int], numbers: Numbers
    ) -> None:
        self.layout, self.numeric, self.textual, self.numbers = layout, list(numeric), list(textual), numbers
        self.width = len(layout.names)
        # A row may leave off the empty columns that trailing separators make.
        self.least = self.width
        while self.least > 1 and not layout.names[self.least - 1] and not layout.column(self.least - 1):
            self.least -= 1

    def parse(self) -> Body:
        text = self.layout.body
        check_size(8 * len(self.numeric) * (text.end - text.start) // self._row_bytes(), "the matrix")
        if text.end - text.start < SMALL_BYTES:
            return self._cell_by_cell(text)
        with Workers(self) as workers:
            parts = list(workers.map(Parser._piece, self._pieces()))
        labels = [_join(column) for column in zip(*(part.labels for part in parts), strict=True)]
        numbers = np.empty((sum(len(part.numbers) for part in parts), len(self.numeric)))
        end = len(numbers)
        while parts:  # Each part is freed as soon as it is copied.
            block = parts.pop().numbers
            numbers[end - len(block) : end] = block
            end -= len(block)
        return Body(numbers, labels)

    def _row_bytes(self) -> int:
        rows = self.layout.sample[-20:]
        return self.width + sum(len(cell) for row in rows for cell in row) // len(rows)

    def _pieces(self) -> Iterator[Text]:
        text = self.layout.body
        size, start = max(PIECE_BYTES, PIECE_ROWS * self._row_bytes()), text.start
        while start < text.end:
            end = text.next_line(min(start + size, text.end))
            # An odd number of quotes means that the cut would fall inside a quoted cell.
            if text.data.count(b'"', start, end) % 2:
                end = text.next_line(max(text.data.find(b'"', end, text.end), end))
            yield text.part(start, end)
            start = end

    def _piece(self, text: Text) -> Body:
        return self._by_pandas(text) or self._cell_by_cell(text)

    def _by_pandas(self, text: Text) -> Body | None:
        """None if the piece has a remark, a line of bare separators, a ragged line or an unusual number."""
        import pandas as pd

        data = b"\n" + text.data[text.start : text.end]
        if re.search(rb'(?m)\n(#|[%s" ]+$)' % re.escape(text.sep.encode()), data):
            return None
        try:
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if text.sep == " " else text.sep,
                header=None,
                usecols=self.numeric + self.textual,
                keep_default_na=False,
                decimal=self.numbers.decimal,
                skipinitialspace=True,
                low_memory=False,
                **self._column_options(),
            )
        except ValueError, IndexError, OverflowError:
            return None
        numbers = frame[self.numeric]
        # pandas pads a short line and cuts a long one without a word.
        is_even = _count_fields(data, text.sep, len(frame)) == len(frame) * self.width
        if not is_even or any(kind.kind not in "fiu" for kind in set(numbers.dtypes)):
            return None
        return Body(numbers.to_numpy(float), [_labels(frame[position]) for position in self.textual])

    def _column_options(self) -> dict[str, Any]:
        """Ids stay as typed, so 007 is no number and NA is not missing."""
        blanks = {
            "NaN",
            *(spell(word) for word in self.numbers.missing for spell in (str, str.upper, str.title)),
        }
        if self.width > _NARROW:
            # `na_values` also applies to converted text, so a blank goes in front, which `_labels` strips.
            return {"converters": dict.fromkeys(self.textual, " ".__add__), "na_values": blanks}
        return {
            "dtype": dict.fromkeys(self.textual, object),
            "na_values": dict.fromkeys(self.numeric, blanks),
        }

    def _cell_by_cell(self, text: Text) -> Body:
        values, n_rows = array("d"), 0
        texts: list[dict[str, int]] = [{} for _ in self.textual]
        codes = [array("i") for _ in self.textual]
        for record in text.records():
            if record.is_comment and self._is_remark(record):
                continue
            cells = record.cells if len(record.cells) == self.width else self._even_out(record)
            try:
                values.extend(map(self.numbers.__getitem__, map(cells.__getitem__, self.numeric)))
            except KeyError as error:
                raise self._stray_word(record._replace(cells=cells), error.args[0]) from None
            for position, known, column in zip(self.textual, texts, codes, strict=True):
                column.append(known.setdefault(cells[position], len(known)))
            n_rows += 1
        labels = [Labels(np.array(c, np.int32), list(t)) for c, t in zip(codes, texts, strict=True)]
        return Body(np.array(values).reshape(n_rows, len(self.numeric)), labels)

    def _is_remark(self, record: Record) -> bool:
        """An id may start with # too."""
        first = record.cells[0]
        if first.lower() in self.numbers.missing:
            return False
        if len(record.cells) != self.width or first.startswith("# ") or 0 in self.numeric:
            return True
        return any(is_word(record.cells[position]) for position in self.numeric)

    def _even_out(self, record: Record) -> list[str]:
        cells, text = record.cells, self.layout.body
        if len(cells) < self.least or any(cells[self.width :]):
            is_open = text.data.count(b"\n", record.start, record.end) > 1
            raise InputError(
                f"line {text.line_number(record.start):,} has {counted(len(cells), 'field')} where the "
                f"table has {self.least:,}{'; a quote there is never closed' * is_open}"
            )
        return (cells + [""] * self.width)[: self.width]

    def _stray_word(self, record: Record, word: str) -> StrayWord:
        position = next(i for i in self.numeric if record.cells[i] == word)
        name = self.layout.names[position]
        advice = "if the column holds no values, use --annotations or --id-column"
        if not is_word(word) and word[0] not in "<>≤≥~":
            advice = f"the decimal mark was taken to be {self.numbers.decimal!r} (--decimal)"
        line, column = self.layout.body.line_number(record.start), quoted(name) if name else position + 1
        error = StrayWord(
            f"line {line:,}, column {column}: {quoted(word)} is not a number; "
            f"if it means missing, use --missing; {advice}"
        )
        error.cells = record.cells
        return error


def _count_fields(data: bytes, sep: str, n_rows: int) -> int:
    marks = np.frombuffer(b"q".join(data.split(b'"')[::2]), np.uint8)  # A quoted cell may hold separators.
    if sep == " ":
        return int(np.count_nonzero(np.diff(marks > ord(" "), append=False))) // 2
    return int(np.count_nonzero(marks == ord(sep))) + n_rows


def _labels(column: Any) -> Labels:
    codes, distinct = column.factorize()
    return Labels(codes.astype(np.int32), list(map(str.strip, distinct.tolist())))


def _join(parts: Sequence[Labels]) -> Labels:
    starts = accumulate((len(part.texts) for part in parts), initial=0)
    codes = [part.codes + start for part, start in zip(parts, starts, strict=False)]
    return Labels(np.concatenate(codes), list(chain.from_iterable(part.texts for part in parts)))
