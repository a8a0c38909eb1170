"""Tell a long table, with a line for each (row, column, value), or a log of events from a matrix."""

import re
from itertools import pairwise
from typing import NamedTuple

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import any_number, as_whole, holds_text, is_number
from patternfold.io.layout import Layout
from patternfold.io.options import Options

_MOST_COLUMNS, _MOST_IN_LOG = 12, 30  # A wider table is a matrix.
_FEWEST_LINES = 30  # from which unnamed whole numbers can show that they are ratings
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?")


class Triple(NamedTuple):
    """The positions of a long table's columns."""

    row: int
    cols: list[int]  # Two, where it takes a run and a channel to name a sample.
    values: list[int]  # Empty in a log that gives no quantity.
    time: int | None = None
    repeats: str | None = None  # The rule for repeated pairs, where the format has one.
    is_log: bool = False


def find_triple(layout: Layout, options: Options) -> Triple | None:
    """The columns of a long table or a log, or None for a matrix."""
    is_told, used, tool = options.format in ("long", "events"), layout.used, layout.tool
    if not is_told and (options.format or options.id_column is not None):
        return None
    if tool and tool.triple and options.columns is None:
        row, col, value, *channel = names.matching(tool.triple, layout.names)
        return Triple(row, [col, *channel], [value], repeats="first")
    is_told = is_told or bool(tool and tool.triple)
    if not is_told and len(used) > _MOST_IN_LOG:
        return None
    is_numbered = layout.has_header and len(used) > 2 and not layout.names[used[0]]
    if is_numbered and (len(used) > 3 or names.is_id(layout.names[used[1]])):
        used = used[1:]  # Row numbers, from R or pandas.
    times = [i for i in used if _is_time(layout, i, len(used) > 3) and len(used) > 2]
    time = times[-1] if times else None
    used = [i for i in used if i not in times]
    log = None if options.format == "long" else _log_columns(layout, used, bool(times), options)
    found = log or (_by_names(layout, used) if is_told or len(used) <= _MOST_COLUMNS else None)
    if not found and (is_told or (len(used) == 3 and _by_cells(layout, used, bool(times)))):
        found = used[:3]
    if options.columns is not None and (found or is_told):
        found = names.find_columns(options.columns, layout.names)
        time = found.pop() if len(found) == 4 else None if time in found else time
    if found and len(found) == len(set(found)) in (2, 3):
        if len(found) == 2 or options.format == "events" or found == log:
            return Triple(found[0], found[1:2], found[2:], repeats="sum", is_log=True)
        return Triple(found[0], found[1:2], found[2:], time)
    if is_told:
        raise InputError("name a long table's columns with --columns ROW,COLUMN,VALUE, or a log's USER,ITEM")
    return None


def _is_time(layout: Layout, position: int, is_spare: bool) -> bool:
    """Unless the table has a column to spare, a name alone is not enough: a time may be what was measured."""
    name, cells = layout.names[position], layout.column(position)
    is_named = names.says(name, names.TIME) and not names.says(name, names.QUANTITY)
    if (is_named and is_spare) or (cells and all(map(_DATE.fullmatch, cells))):
        return True
    # Seconds or milliseconds since 1970, from 1990 on.
    stamps = (any_number(cell) or 0 for cell in cells)
    may_be_time = bool(cells) and not names.says(name, names.VALUE, names.QUANTITY) and not names.is_id(name)
    return may_be_time and all(6e8 < stamp < 5e9 or 6e11 < stamp < 5e12 for stamp in stamps)


def _log_columns(layout: Layout, used: list[int], has_time: bool, options: Options) -> list[int] | None:
    """The user, the item and any quantity, in a table that has no rating."""

    def named(*patterns: re.Pattern[str]) -> list[int]:
        found = [i for i in used if names.says(layout.names[i], *patterns)]
        return sorted(found, key=lambda i: not names.says(layout.names[i], names.ID))  # movieId before title

    users, items = named(names.USER) or named(names.BASKET), named(names.ITEM)
    quantities = named(names.QUANTITY)
    numbers = [i for i in used if not holds_text(layout.column(i)) and layout.column(i)]
    if users and items:
        known = named(
            names.USER, names.BASKET, names.ITEM, names.QUANTITY, names.DETAIL, names.ID, names.TIME
        )
        unknown = set(numbers).difference(known)
        if options.format == "events" or not unknown:
            return [users[0], items[0], *quantities[:1]]
        may_rate = unknown.intersection(named(names.VALUE)) or (len(unknown) == 1 and not quantities)
        if may_rate or options.columns or not all(map(layout.repeats, (users[0], items[0]))):
            return None
        if not quantities:
            raise InputError(
                "the table lists users and items with several numbers; name the rating with "
                "--format long --columns USER,ITEM,RATING, or say --format events or --format matrix"
            )
        return [users[0], items[0], quantities[0]]
    are_ids = all(all(map(as_whole, layout.column(i))) for i in numbers) and has_time
    is_pairs = len(used) == 2 and (not numbers or are_ids) and all(map(layout.repeats, used))
    return used if is_pairs and not quantities + named(names.VALUE) else None


def _by_names(layout: Layout, used: list[int]) -> list[int] | None:
    """Two columns of ids, shown by their names or their text, and one of values."""
    title = layout.names
    keys = [
        i
        for i in used
        if holds_text(layout.column(i))
        or (names.says(title[i], names.ID) and names.says(title[i], names.ROW_KEY, names.COLUMN_KEY))
        or ((names.is_id(title[i]) or title[i] in ("i", "j")) and all(map(as_whole, layout.column(i))))
    ]
    values = [i for i in used if i not in keys]
    ids_first = sorted(keys, key=lambda i: not names.says(title[i], names.ID))  # movieId before title
    rows = [i for i in ids_first if names.says(title[i], names.ROW_KEY)]
    cols = [i for i in ids_first if names.says(title[i], names.COLUMN_KEY)]
    is_plain = bool(rows and cols) and len(values) == 1
    if len(values) > 1 and rows and cols:
        values = [i for i in values if names.says(title[i], names.VALUE)]
    if len(keys) < 2 or len(values) != 1:
        return None
    row = (rows or [i for i in keys if i not in cols[:1]])[0]
    col = (cols or [i for i in keys if i != row])[0]
    return [row, col, values[0]] if is_plain or layout.repeats(row) else None


def _by_cells(layout: Layout, used: list[int], has_time: bool) -> bool:
    """Tell ratings from points and from a three-column matrix, where no name does."""
    titles = [layout.names[i] for i in used]
    is_series = len({names.stem(title) for title in titles[1:]}) == 1
    is_axes = titles[:2] != ["u", "i"] and any(names.says(title, names.COORDINATE) for title in titles[:2])
    if layout.has_header and (is_series or is_axes):
        return False
    rows, cols, cells = ([line[i] for line in layout.sample] for i in used)
    if not all(holds_text(key) or all(map(as_whole, key)) for key in (rows, cols)) or holds_text(cells):
        return False
    n_lines, n_rows, n_cols = len(rows), len(set(rows)), len(set(cols))
    if n_lines - len(set(zip(rows, cols, strict=True))) > max(n_lines // 20, n_lines >= 8):
        return False
    if (has_time or names.says(titles[2], names.VALUE)) and (n_rows < n_lines or not layout.has_header):
        return True
    if holds_text(rows) or holds_text(cols):
        return max(n_rows, n_cols) < n_lines and 3 * min(n_rows, n_cols) <= 2 * n_lines
    levels = {any_number(cell) or 0 for cell in cells if is_number(cell)}
    is_rating = len(levels) > 1 and all(0 < level <= 10 and level % 0.5 == 0 for level in levels)
    if n_lines < _FEWEST_LINES or n_lines > 0.9 * n_rows * n_cols or min(n_rows, n_cols) == 1:
        return False  # Too few lines to tell, or a grid.
    if is_rating:
        return min(n_rows, n_cols) < 0.9 * n_lines
    # Among random points this crowded, many would share their first two coordinates.
    avoids_repeats = n_lines**2 > 20 * n_rows * n_cols and len(set(zip(rows, cols, strict=True))) == n_lines
    n_runs = 1 + sum(a != b for a, b in pairwise(rows))
    if avoids_repeats or (4 * n_runs < n_lines and n_cols < n_lines):
        raise InputError(
            "the three columns may be (row, column, value) or a matrix such as x, y, z; "
            "say which: --format long or --format matrix"
        )
    return False
