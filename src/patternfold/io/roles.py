"""Which columns of a table are ids, annotations and values."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import any_number, as_whole, holds_text, is_number, is_padded, is_whole, is_word
from patternfold.io.fields import find_fields, find_range, range_fields
from patternfold.io.layout import Layout
from patternfold.io.options import Options
from patternfold.io.tools import Tool

Family = dict[int, str]  # A tool's columns of one quantity, and the sample of each.


class Roles(NamedTuple):
    ids: int | None
    annotations: list[int]
    values: list[int]
    id_parts: list[int]  # of a genomic range or a modified site, where no single column holds the ids
    families: dict[str, Family]  # of a tool's table


def find_roles(layout: Layout, options: Options) -> Roles:
    """Options decide first, then the tool that wrote the table, then the columns' names and cells."""
    everything, tool = range(len(layout.names)), layout.tool
    marks = set(options.missing_marks)
    text = {
        i for i in everything if holds_text([cell for cell in layout.column(i)[-400:] if cell not in marks])
    }
    apart = set(names.find_columns(options.annotations or (), layout.names))
    families = _find_families(layout.names, tool) if tool else {}
    chosen = _chosen(layout, families, options)
    genomic_range = find_range(layout)
    beside_range = range_fields(layout, genomic_range)

    site = names.matching(tool.site, layout.names) if tool else []
    is_none = _says_none(options.id_column)
    if options.id_column is not None:
        ids = None if is_none else names.find_column(options.id_column, layout.names)
    elif site:
        ids = None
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
    parts = site or genomic_range
    has_no_ids = ids is None and not is_none and annotations.issuperset(parts)
    return Roles(ids, sorted(annotations), chosen, parts * has_no_ids, families)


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
    entry = _choose_family(layout, layout.tool, families)
    return list(families[entry]) if entry else None


def _find_families(header: Sequence[str], tool: Tool) -> dict[str, Family]:
    """A column is in the family that spells out most of its name."""
    listed = names.entries(tool.quantities) + names.entries(tool.other_families)
    free = set(range(len(header))).difference(names.matching(tool.fields, header))
    families = {}
    for entry in sorted(listed, key=len, reverse=True):
        pattern = names.template(entry)
        matches = {i: match for i in sorted(free) if (match := pattern.fullmatch(header[i]))}
        free -= matches.keys()
        if matches:
            families[entry] = {i: match["sample"] for i, match in matches.items()}
    return families


def _choose_family(layout: Layout, tool: Tool, families: dict[str, Family]) -> str | None:
    """The most conventional quantity that was measured. None if the samples are named in no such way."""
    for entry in names.entries(tool.quantities):
        # FragPipe fills the columns of a step that was not run with zeros.
        cells = (cell for position in families.get(entry, ()) for cell in layout.column(position))
        if len(families.get(entry, ())) > 1 and any(map(any_number, cells)):
            return entry
    samples = {f"--columns '{entry}'": set(family.values()) for entry, family in families.items()}
    samples["the samples' own names"] = set(layout.names)
    for one, other in combinations(samples, 2):
        if len(samples[one] & samples[other]) > 1:
            raise InputError(
                f"each sample has several columns; choose the values, as with {one} or with {other}"
            )
    return None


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
    is_in_series = layout.has_header and name and names.stem(name) in map(names.stem, others)
    if not others or is_in_series:
        return False
    if layout.has_header and (name in ("", "#") or names.says(name, names.ID)):
        return True
    if names.is_id(name) or names.says(name, names.ROW_NUMBER):
        # Protein or No may head a measurement too, which then has fractions or repeats.
        return 2 * len({cell for cell in cells if as_whole(cell) or not is_number(cell)}) > len(cells)
    if not cells or not all(map(is_whole, cells)) or names.says(name, names.COORDINATE):
        return False
    if any(map(is_padded, cells)) and not any(is_padded(row[-1]) for row in layout.sample):
        return True
    if layout.repeats(position):
        return False
    # Line numbers. A few counts may run so by chance, unless the other names are a series such as t1, t2.
    count = 5 if layout.has_header and len(set(map(names.stem, others))) == 1 else 10
    counts_up = cells[:count] in ([str(first + i) for i in range(count)] for first in (0, 1))
    fewest_others = 2 if layout.has_header else 3
    return (position + 1 in text and len(others) > 1) or (counts_up and len(others) >= fewest_others)


def _may_be_ids(layout: Layout, position: int) -> bool:
    return names.is_unnumbered(layout.names[position]) and all(map(is_whole, layout.column(position)))


def _mostly_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)
