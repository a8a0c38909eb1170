"""Which of a table's first lines is its header, and which are titles."""

from itertools import filterfalse, pairwise, takewhile

from patternfold.io import names
from patternfold.io.cells import holds_text, is_number, is_whole, is_word, number
from patternfold.io.options import Options
from patternfold.io.text import Record, usual_width

_MOST_TITLES = 100


class Top:
    """The first records of a table.

    Attributes
    ----------
    width : int
        The number of cells in a row.
    left, numeric : int, list of int
        The first column that holds anything, and the columns that hold numbers.
    full : Record or None
        The first row with numbers in most of those columns. No header lies below it.
    """

    def __init__(self, head: list[Record], options: Options) -> None:
        self.head, self.options = head, options
        self.rows = [record for record in head if not record.is_comment] or head
        self.width = usual_width([row for row in self.rows if any(map(is_number, row.cells))] or self.rows)
        even = [row.cells for row in self.rows if len(row.cells) == self.width]
        lower = even[min(len(even) // 2, _MOST_TITLES) :][:200]
        columns = [self._unmarked(column) for column in zip(*lower, strict=True)]
        self.left = next((i for i, column in enumerate(columns) if any(column)), 0)
        self.numeric = [i for i, column in enumerate(columns) if any(column) and not holds_text(column)]
        self.has_ids = self.left not in self.numeric
        self.full = next(filter(self._is_full, self.rows[:_MOST_TITLES]), None)

    def header(self) -> Record | None:
        if self.options.header is False:
            return None
        if self.options.header and self.options.skip_rows is not None:
            return self._uncommented(self.head[0]) or self.head[0]
        above = list(takewhile(lambda row: row is not self.full, self.head))
        wordy = [row for row in above if not row.is_comment and self._is_wordy(row)]
        # A blank line parts titles from the header, unless groups or units follow it.
        gaps = [b.start for a, b in pairwise(wordy) if a.end < b.start and b.cells[self.left :][:1] != [""]]
        wordy = [row for row in wordy if row.start >= max(gaps, default=0)]
        # Of several rows of words, groups and units repeat themselves, and the names do not.
        best = max(wordy, key=lambda row: self._fits(row) * len(set(self._values(row)) - {""}), default=None)
        has_corner = best and self._fits(best) and (len(best.cells) < self.width or best.cells[self.left])
        if self.full and not has_corner and self._names_by_number(self.full, is_alone=best is None):
            return self.full
        comments = [row for row in above if row.is_comment]
        if found := best or (comments and self._uncommented(comments[-1])):
            return found
        # Above text alone, a header may follow a title or a row of groups.
        named = (
            row for row in above[:_MOST_TITLES] if self._fits(row) and sum(map(names.is_id, row.cells)) > 1
        )
        first = next(named, None) or self.first_row()
        is_text = not any(self._values(first)) and sum(map(is_word, first.cells)) >= min(self.width, 2)
        return first if self.options.header or (is_text and not self._is_like_the_rest(first)) else None

    def _is_like_the_rest(self, row: Record) -> bool:
        """Whether a row with no number is data, as u7 is like u12."""
        below = zip(*(other.cells for other in self.rows if other.start > row.start), strict=False)
        return any(
            names.stem(cell) in map(names.stem, cells)
            for cell, cells in zip(row.cells, below, strict=False)
            if cell
        )

    def rows_under(self, header: Record) -> list[Record]:
        """Further header rows, such as units, groups, or the numbers of replicates."""
        names_repeat = len(set(self._values(header))) < len(self.numeric) if self._fits(header) else False

        def is_heading(row: Record) -> bool:
            if len(row.cells) != self.width:
                return False
            cells, corner = self._values(row), row.cells[self.left]
            if any(map(is_number, cells)):
                is_design = names.says(corner, names.DESIGN) or (names_repeat and not corner)
                return self.has_ids and is_design and _are_levels(cells)
            if not any(cells):  # Under several header rows, pandas gives the ids' name a row of its own.
                return names_repeat and names.is_id(corner)
            n_marks = sum(is_word(cell) or set(cell) == {"-"} for cell in cells)
            has_id = corner.strip("-").lower() not in ("", "unit", "units")
            return sum(map(is_word, cells)) >= 2 or (n_marks > 0 and not has_id)

        return list(takewhile(is_heading, (row for row in self.rows if row.start > header.start)))

    def first_row(self) -> Record:
        """The first row of a table without a header."""
        if self.options.skip_rows is not None:
            return self.rows[0]
        return next(filterfalse(self._is_title, self.rows), self.rows[-1])

    def _is_title(self, row: Record) -> bool:
        """Words, or a line far too short, such as the count of rows that starts a .pts or word2vec file."""
        is_phrase = " " in row.cells[0] and not any(row.cells[1:])
        return is_phrase or 2 * len(row.cells) <= self.width or self._is_wordy(row)

    def _fits(self, row: Record) -> bool:
        return self.width - 1 <= len(row.cells) and not any(row.cells[self.width :])

    def _unmarked(self, cells: list[str] | tuple[str, ...]) -> list[str]:
        marks = self.options.missing_marks
        return ["NA" if cell in marks and is_word(cell) else cell for cell in cells]

    def _values(self, row: Record) -> list[str]:
        cells = [""] * (self.width - len(row.cells)) + row.cells
        return self._unmarked([cells[position] for position in self.numeric])

    def _is_full(self, row: Record) -> bool:
        return self._fits(row) and 2 * sum(map(is_number, self._values(row))) > len(self.numeric)

    def _is_wordy(self, row: Record) -> bool:
        if not self._fits(row):
            # Single words right on top of the numbers are a header, even one of the wrong length.
            is_names = all(is_word(cell) and " " not in cell for cell in row.cells)
            adjoins = self.full is not None and row.end == self.full.start
            return len(row.cells) > max(2, self.width / 2) and is_names and adjoins
        cells = self._values(row)
        n_words = sum(map(is_word, cells))
        if 2 * n_words == len(cells) > 0:  # With one word of two, this may be a title or a row with a typo.
            return names.is_id(row.cells[0]) or any(map(is_whole, cells))
        return 2 * n_words > len(cells)

    def _uncommented(self, row: Record) -> Record | None:
        """A header written as a comment, as NumPy and many tools do."""
        first = row.cells[0].lstrip("# ")
        cells = [first, *row.cells[1:]] if first else row.cells[len(row.cells) > self.width :]
        header = row._replace(cells=cells)
        if len(cells) != self.width or self.width == 1 or not all(cells):
            return None
        return header if self._is_wordy(header) or self._names_by_number(header) else None

    def _names_by_number(self, row: Record, is_alone: bool = True) -> bool:
        """Whether a row of numbers names the columns, as times, doses, years and item ids do.

        Under a row of words (not `is_alone`), only the name of the id column can show that.
        """
        below = [r for r in self.rows if r.start > row.start and len(r.cells) == self.width][:50]
        if not below:
            return False
        if len(row.cells) < self.width:
            return is_alone and self.has_ids and not is_word(row.cells[0]) and any(r.cells[-1] for r in below)
        corner, ids = row.cells[self.left], [r.cells[self.left] for r in below]
        if (
            corner == "#"
            or names.is_id(corner)
            or (corner.islower() and names.says(corner, names.ROW_NUMBER))
        ):
            return True
        if not is_alone:
            return False
        is_corner_a_value = not self.has_ids and not is_number(corner)
        labels = self._values(row)[1 if is_corner_a_value else 0 :]
        if not corner and all(ids):
            is_ordered = _rises(labels) or (len(ids) >= 5 and _rises(ids))
            return self.has_ids or (all(map(is_whole, ids)) and len(set(ids)) == len(ids) and is_ordered)
        values = [self._values(r)[-len(labels) :] for r in below]
        is_odd_id = is_word(corner) and names.is_unnumbered(corner) and not any(map(names.is_unnumbered, ids))
        return _stands_out(labels, values, is_word(corner), is_odd_id)


def _stands_out(labels: list[str], rows: list[list[str]], has_id: bool, is_odd_id: bool) -> bool:
    """Whether a row of numbers is too unlike the rows below it to be one of them."""
    cells = [cell for row in rows for cell in row if is_number(cell)]
    if len(labels) < 2 or not _rises(labels):
        return False
    if all(map(_is_year, labels)):
        return 4 * sum(map(_is_year, cells)) < len(cells)
    counts_up = labels == [str(i) for i in range(len(labels))]
    if len(labels) < 3 or len(rows) < 3:
        return False
    is_long = len(labels) >= 6
    if all(map(is_whole, labels)) and 5 * sum(is_whole(cell.lstrip("-")) for cell in cells) < len(cells):
        return has_id or counts_up or is_long
    return (is_odd_id or (counts_up and is_long)) and 2 * sum(map(_rises, rows)) < len(rows)


def _are_levels(cells: list[str]) -> bool:
    """As times, doses and replicates are: they rise, or repeat."""
    return (
        len(cells) > 2
        and any(cell != "0" for cell in cells)
        and (_rises(cells) or 2 * len(set(cells)) <= len(cells))
    )


def _rises(cells: list[str]) -> bool:
    values = [number(cell.replace(",", ".")) for cell in cells if cell]
    return all(a is not None and b is not None and a < b for a, b in pairwise(values))


def _is_year(cell: str) -> bool:
    return is_whole(cell) and 1900 <= int(cell) <= 2100
