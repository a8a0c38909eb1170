"""Delimited text: its separator, its records and a sample of them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import NamedTuple

from patternfold.core.errors import InputError
from patternfold.io.cells import MISSING, is_number
from patternfold.io.limits import MAX_COLUMNS

SEPARATORS = {"tab": "\t", "::": "::", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_QUOTED_CELL = re.compile(rb'"([^"]|"")*" *')
_SAMPLE_BYTES, _SAMPLE_CELLS = 1 << 16, 200  # of a table, and of a row, from which the layout is guessed
_LONGEST_CELL = 1 << 24  # featureCounts lists every exon of a gene in one cell.


class Record(NamedTuple):
    """One row of cells without their padding, and the bytes of the text that it came from."""

    start: int
    end: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and self.cells[0].lower() not in MISSING


@dataclass(frozen=True)
class Text:
    """The part of a file from `start` to `end`. A space as `sep` stands for any run of blanks."""

    data: bytes
    sep: str
    start: int
    end: int

    def part(self, start: int, end: int | None = None) -> Text:
        return replace(self, start=start, end=self.end if end is None else end)

    def line_number(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def next_line(self, offset: int) -> int:
        return self.data.find(b"\n", offset, self.end) + 1 or self.end

    def without_lines(self, first: int, last: int) -> Text:
        start, end = self.start, self.end
        while first and start < end:
            start, first = self.next_line(start), first - 1
        while last and start < end:
            end, last = self.data.rfind(b"\n", start, end - 1) + 1 or start, last - 1
        return self.part(start, end)

    def records(self) -> Iterator[Record]:
        """Every row that holds anything."""
        stream = io.BytesIO(self.data)
        stream.seek(start := self.start)

        def lines() -> Iterator[str]:
            while stream.tell() < self.end:
                is_first = stream.tell() == start
                line = stream.readline().decode()
                if self.sep == " ":
                    line = line.replace("\t", " ").strip() + "\n"
                if len(line) > MAX_COLUMNS and line.count(self.sep) >= MAX_COLUMNS:
                    raise csv.Error(f"over the limit of {MAX_COLUMNS:,} columns")
                # A lone quote in a comment must not swallow the lines below.
                yield line.replace('"', "") if is_first and line[0] == "#" and line.count('"') % 2 else line

        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        try:
            for row in csv.reader(lines(), delimiter=self.sep, skipinitialspace=True):
                if any(cells := list(map(str.strip, row))):
                    yield Record(start, stream.tell(), cells)
                start = stream.tell()
        except csv.Error as error:
            reason = "a cell never ends; check its quotes and --sep" if "field" in str(error) else error
            raise InputError(f"line {self.line_number(start):,}: {reason}") from None

    def head(self, n_bytes: int = _SAMPLE_BYTES) -> list[Record]:
        """The first rows: `n_bytes` of them after any comments, and a dozen at least."""
        found: list[Record] = []
        count = 0
        for record in self.records():
            found.append(record)
            if not record.is_comment:
                count, n_bytes = count + 1, n_bytes - (record.end - record.start)
            if n_bytes < 0 and count >= 12:
                break
        return found

    def spread(self, count: int) -> list[Record]:
        """Rows from evenly spaced places."""
        starts = {self.next_line(self.start + (self.end - self.start) * i // count) for i in range(count)}
        lines = (self.part(start, self.next_line(start)) for start in sorted(starts))
        return [record for line in lines for record in islice(line.records(), 1)]


def split_text(
    data: bytes, sep: str | None, skip_rows: int | None = None, skip_footer: int | None = None
) -> Text:
    """Settle the separator: as given, as Excel's `sep=` line has it, or as the lines show it."""
    text = Text(data, "\t", 0, len(data)).without_lines(skip_rows or 0, skip_footer or 0)
    if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', data[:64]):
        sep, text = sep or declared[1].decode(), text.part(max(text.start, declared.end()))
    sep = _guess_separator(text) if sep is None else (SEPARATORS | {"\\t": "\t"}).get(sep, sep)
    if not sep or set(sep) & set('"\r\n'):
        raise InputError(f"{sep!r} cannot be a separator")
    return _with_separator(text, sep)


def with_literal_quotes(data: bytes) -> bytes:
    """Tab-separated text in a format without quoting, rewritten so that a CSV parser keeps its quotes.

    A cell that is quoted as a whole, as R and Excel save it, stays a quoted cell.
    """

    def protect(found: re.Match[bytes]) -> bytes:
        cell = found[0]
        opens_cell = not found.start() or data[found.start() - 1] in b"\t\n"
        if not opens_cell or _QUOTED_CELL.fullmatch(cell):
            return cell
        return b'"' + cell.replace(b'"', b'""') + b'"'

    return re.sub(rb'"[^\t\n]*', protect, data)


def usual_width(records: list[Record]) -> int:
    """The commonest number of cells; a tie goes to the wider, since titles and R's header are narrow."""
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width] * min(width, 3), width), default=0)


def _with_separator(text: Text, sep: str) -> Text:
    if len(sep.encode()) == 1:
        return replace(text, sep=sep)
    # The parsers take one byte as the separator.
    body = text.data[text.start : text.end].replace(sep.encode(), b"\x01")
    above = b"\n" * (text.line_number(text.start) - 1)
    return Text(above + body, "\x01", len(above), len(above) + len(body))


def _guess_separator(text: Text) -> str:
    """The one that gives the header and the rows one width; failing that, the most even rows of numbers."""
    lines = [record for record in text.head(1 << 14) if not record.is_comment]
    sample = b"".join(text.data[line.start : line.end] for line in lines[:10] + lines[10:][-20:])

    def merit(sep: str) -> tuple[float, ...]:
        records = list(_with_separator(Text(sample, sep, 0, len(sample)), sep).records())
        counts = [sum(map(is_number, record.cells[:_SAMPLE_CELLS])) for record in records]
        width = usual_width(list(compress(records, counts)) or records)
        is_even = [len(record.cells) == width > 1 for record in records]
        numbers, share = sum(compress(counts, is_even)), sum(is_even) / max(len(records), 1)
        header = next((max(i - 1, 0) for i, count in enumerate(counts) if count), 0)  # Titles may precede it.
        # Spaces and commas also occur inside names and numbers; the other separators seldom do.
        weight = 1 if sep in " ," else 2
        return (
            share > 0.5 and all(is_even[header:]) and not (sep == " " and b"\t" in sample),
            numbers > 0 and share > 0.3,
            share > 0.5,
            numbers * weight,
            share > 0.5 and sep != " ",
            share,
        )

    return max(SEPARATORS.values(), key=merit)
