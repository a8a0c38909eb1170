"""Which columns of a table are ids, annotations and values."""

from itertools import pairwise
from typing import NamedTuple

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import as_whole, holds_text, is_number, is_padded, is_whole, is_word
from patternfold.io.families import Family, choose_family, find_families
from patternfold.io.fields import find_fields, find_range, range_fields
from patternfold.io.layout import Layout
from patternfold.io.options import Options


class Roles(NamedTuple):
    ids: int | None
    annotations: list[int]
    values: list[int]
    genomic_range: list[int]  # The columns that make up the ids, where no single one does.
    families: dict[str, Family]  # of a tool's table


def find_roles(layout: Layout, options: Options) -> Roles:
    """Options decide first, then the tool that wrote the table, then the columns' names and cells."""
    everything, tool = range(len(layout.names)), layout.tool
    marks = set(options.missing_marks)
    text = {
        i for i in everything if holds_text([cell for cell in layout.column(i)[-400:] if cell not in marks])
    }
    apart = set(names.find_columns(options.annotations or (), layout.names))
    families = find_families(layout.names, tool) if tool else {}
    chosen = _chosen(layout, families, options)
    genomic_range = find_range(layout)
    beside_range = range_fields(layout, genomic_range)

    is_none = _says_none(options.id_column)
    if options.id_column is not None:
        ids = None if is_none else names.find_column(options.id_column, layout.names)
    elif tool and (listed := names.matching(tool.ids, layout.names)):
        ids = listed[0]
    elif genomic_range[:1] == layout.used[:1] and genomic_range:
        ids = next((i for i in sorted(text - {*genomic_range}) if _names_ranges(layout, i)), None)
    else:
        ids = _guess_ids(layout, text, apart.union(chosen or ()))
    if chosen is None:
        apart |= text
        if options.annotations is None:
            fields = beside_range.union(names.matching(tool.fields, layout.names) if tool else ())
            if ids == 1 and options.id_column is None and _numbers_are_ids(layout, 0, text):
                fields.add(0)
            candidates = sorted(set(everything) - apart - fields - {0 if is_none else ids})
            fields |= find_fields(layout, candidates, ids is not None)
            apart |= fields - ({0} if is_none else set())
        chosen = list(everything)
    chosen = [i for i in chosen if i not in apart and i != ids]
    if not any(is_number(cell) for i in chosen for cell in layout.column(i)) and len(text) > (ids in text):
        chosen = []
    if not chosen:
        raise InputError("found no column of numbers; check the file, or set --sep or --columns")
    annotations = set(everything) - {ids, *chosen}
    annotations.difference_update(*(family for family in families.values() if len(family) > 1))
    has_no_ids = ids is None and not is_none and annotations.issuperset(genomic_range)
    return Roles(ids, sorted(annotations), chosen, genomic_range * has_no_ids, families)


def _chosen(layout: Layout, families: dict[str, Family], options: Options) -> list[int] | None:
    """The value columns, if the user or the tool's convention names them."""
    if options.columns is not None:
        # As a family's name, "* Intensity" does not reach "S1 MaxLFQ Intensity".
        named = (list(f) for entry, f in families.items() if entry.lower() == str(options.columns).lower())
        return next(named, None) or names.find_columns(options.columns, layout.names)
    if not layout.tool or _says_none(options.annotations):
        return None
    if layout.tool.refusal:
        raise InputError(
            f"this looks like a table of {layout.tool.name}: {layout.tool.refusal}, or set --columns"
        )
    entry = choose_family(layout, layout.tool, families)
    return list(families[entry]) if entry else None


def _says_none(option: object) -> bool:
    return isinstance(option, str) and option.lower() == "none"


def _names_ranges(layout: Layout, position: int) -> bool:
    cells = [row[position] for row in layout.sample]
    is_name = names.is_id(layout.names[position]) if layout.has_header else position == 3
    return is_name and all(map(is_word, cells)) and _mostly_distinct(cells)


def _guess_ids(layout: Layout, text: set[int], taken: set[int]) -> int | None:
    used = [i for i in layout.used if i not in taken]
    if not used:
        return None
    first = used[0]
    if first in text:
        return first
    if not any(i < first for i in taken) and _numbers_are_ids(layout, first, text):
        # Row numbers give way to the names beside them.
        is_counter = not layout.names[first].strip("#") or names.says(layout.names[first], names.ROW_NUMBER)
        has_names = (
            layout.has_header and first + 1 in text - taken and _mostly_distinct(layout.column(first + 1))
        )
        return first + 1 if is_counter and has_names else first
    named = [i for i in used if names.is_id(layout.names[i]) and (i in text or _may_be_ids(layout, i))]
    return next((i for i in named + sorted(text - taken) if _mostly_distinct(layout.column(i))), None)


def _numbers_are_ids(layout: Layout, position: int, text: set[int]) -> bool:
    """Whole numbers alone prove nothing: counts and coordinates are whole too."""
    name, cells = layout.names[position], layout.column(position)
    others = layout.names[position + 1 :]
    if not others or (any(map(str.isdigit, name)) and names.stem(name) in map(names.stem, others)):
        return False
    if layout.has_header and (name in ("", "#") or names.says(name, names.ID)):
        return True
    if names.is_id(name) or names.says(name, names.ROW_NUMBER):
        # Protein or No may head a measurement too, which then has fractions or repeats.
        n_fractions = sum(is_number(cell) and not as_whole(cell) for cell in cells)
        if not cells or (2 * n_fractions < len(cells) and _mostly_distinct(cells)):
            return True
    if not cells or not _all_whole(cells):
        return False
    if any(map(is_padded, cells)) and not any(is_padded(row[-1]) for row in layout.sample):
        return True
    if len(set(cells)) < len(cells) or len(cells) < 3 or names.says(name, names.COORDINATE):
        return False
    if position + 1 in text and len(others) > 1:
        return True
    counts_up = cells[0] in "01" and all(int(b) == int(a) + 1 for a, b in pairwise(cells[:10]))
    rest = [cell for row in layout.sample[:10] for cell in row[position + 1 :] if is_number(cell)]
    has_fractions = 2 * sum(not as_whole(cell.lstrip("-")) for cell in rest) > len(rest)
    if not layout.has_header:
        return counts_up and len(cells) >= 10 and len(others) >= 3 and has_fractions
    stems = {names.stem(other) for other in others if other}
    if names.stem(name) in stems or any(map(str.isdigit, name)):
        return False
    # A name outside a series (locus, t1, t2) heads ids when its numbers only ever rise.
    is_series = len(stems) == 1 < len(others)
    if counts_up and len(cells) >= 5:
        return is_series or has_fractions
    return (
        is_series and has_fractions and len(cells) >= 8 and all(int(a) < int(b) for a, b in pairwise(cells))
    )


def _may_be_ids(layout: Layout, position: int) -> bool:
    """A number in the name, as in ID_01, is the mark of a sample."""
    return not any(map(str.isdigit, layout.names[position])) and _all_whole(layout.column(position))


def _all_whole(cells: list[str]) -> bool:
    return all(map(is_whole, cells))


def _mostly_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)
