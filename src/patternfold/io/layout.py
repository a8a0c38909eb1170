"""Where a table lies in a text: titles above it, its header, its rows and notes below it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from patternfold.core.errors import InputError
from patternfold.core.words import counted
from patternfold.io import names
from patternfold.io.cells import holds_text, is_whole, is_word
from patternfold.io.header import Top
from patternfold.io.options import Options, quoted
from patternfold.io.text import Record, Text, usual_width
from patternfold.io.tools import Tool

STRAY_SHARE = 0.2  # of the rows. Under a header, a column with no name and no more cells is no part of it.
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass
class Layout:
    """A table's rows, with a name for each column ("" where it has none)."""

    body: Text
    names: list[str]
    has_header: bool
    sample: list[list[str]]
    more_headers: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_decimal_point: bool = False  # by the format's own rule

    @cached_property
    def tool(self) -> Tool | None:
        return names.recognise(self.names)

    def column(self, position: int) -> list[str]:
        """The sample's filled cells in one column."""
        return [row[position] for row in self.sample if row[position]]

    def repeats(self, position: int) -> bool:
        cells = self.column(position)
        return len(set(cells)) < len(cells)

    @property
    def used(self) -> list[int]:
        """The columns with a name or, in the sample, more than stray cells."""
        most = STRAY_SHARE * len(self.sample) if self.has_header else 0
        return [i for i, name in enumerate(self.names) if name or len(self.column(i)) > most]

    def label(self, position: int) -> str:
        return self.names[position] or f"column {position + 1}"


def find_layout(text: Text, options: Options) -> Layout:
    notes: list[str] = []
    if options.skip_footer is None:
        text = _without_footer(text, notes)
    head = text.head()
    if not head:
        raise InputError("the file is empty")
    top = Top(head, options)
    width = top.width
    header = top.header()
    extra = top.rows_under(header) if header else []
    start = [header, *extra][-1].end if header else top.first_row().start
    body = text.part(start)
    above = sum(not row.is_comment for row in head if row.start < (header.start if header else start))
    if above:
        notes.append(f"skipped {counted(above, 'line')} above the table")

    sample = sample_rows(body, [row for row in head if row.start >= start], width)
    if header is None:
        return Layout(body, [""] * width, False, sample, notes=notes)
    column_names = _fit_header(header, sample, text)
    groups = [row.cells for row in top.rows if row.end == header.start and len(row.cells) == width]
    under = [row.cells for row in extra if any(row.cells[top.left + 1 :])]
    if compound := _compound_names([*groups, column_names, *under], column_names, top.numeric):
        column_names = [compound.get(position, name) for position, name in enumerate(column_names)]
        notes.append("column names joined from several rows")
    return Layout(body, column_names, True, sample, under, notes)


def _compound_names(rows: list[list[str]], header: list[str], columns: list[int]) -> dict[int, str]:
    """Names such as "treated 2", if it takes several header rows to tell the columns apart."""
    if len(rows) < 2 or len({header[i] for i in columns}) == len(columns):
        return {}
    filled = [accumulate([row[i] for i in columns], _or_left) for row in rows]
    joined = [" ".join(filter(None, parts)) for parts in zip(*filled, strict=True)]
    return dict(zip(columns, joined, strict=True)) if len(set(joined)) == len(columns) else {}


def _or_left(left: str, cell: str) -> str:
    """A merged cell is saved as its text and then blanks."""
    return cell or left


def sample_rows(body: Text, head: list[Record], width: int) -> list[list[str]]:
    """The first rows of a table, and some from all over the rest."""
    if not head:
        raise InputError("the file has no rows of numbers below its header")
    rows = head + body.part(head[-1].end).spread(max(4, min(200, 20_000 // width)))
    even = [row for row in rows if len(row.cells) == width]
    sample = [row.cells for row in even if not row.is_comment] or [row.cells for row in even]
    # With no row of the right length, the parser is left to name the first line.
    return sample or [(head[0].cells + [""] * width)[:width]]


def _fit_header(header: Record, sample: list[list[str]], text: Text) -> list[str]:
    cells, width = header.cells.copy(), len(sample[0])
    while cells and not cells[-1]:
        cells.pop()
    used = width
    while used > len(cells) and not any(row[used - 1] for row in sample):
        used -= 1
    first = [row[0] for row in sample]
    has_ids = holds_text(first) or (all(map(is_whole, first)) and len(set(first)) == len(first))
    is_series = len({names.stem(cell) for cell in cells[:2]}) == 1
    if len(cells) == used - 1 and has_ids and (len(header.cells) < width or is_series):
        cells = ["", *cells]  # R leaves out the name of the id column.
    elif len(header.cells) >= used:
        cells += [""] * (used - len(cells))
    if len(cells) != used:
        raise InputError(
            f"line {text.line_number(header.start):,}: the header has {counted(len(cells), 'name')} but "
            f"the rows have {used:,} fields; correct it, or skip it with --skip-rows and --no-header"
        )
    return cells + [""] * (width - used)


def _without_footer(text: Text, notes: list[str]) -> Text:
    """Cut off totals and remarks below the table."""
    start = text.without_lines(0, 12).end
    tail = list(text.part(start).records())
    while len(tail) > 2:
        above, last = tail[-2:]
        filled = [cell for cell in last.cells if cell]
        label = " ".join(filled) if text.sep == " " else filled[0]
        stands_out = above.end < last.start or len(last.cells) < usual_width(tail)
        is_prose = all(map(is_word, filled)) and (text.sep == " " or len(filled) == 1)
        is_remark = is_prose and (re.search("^```|:( |$)", label) or (" " in label and stands_out))
        if not is_remark and not _TOTAL.fullmatch(filled[0]):
            break
        notes.append(f"skipped {quoted(label)} below the table")
        text = text.part(text.start, tail.pop().start)
    return text
