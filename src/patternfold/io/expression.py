"""Text formats for gene expression that say where their values are: GCT, GEO and PCL or CDT."""

import re
from dataclasses import replace
from itertools import islice, takewhile

from patternfold.core.errors import InputError
from patternfold.core.words import counted
from patternfold.io.cells import is_whole
from patternfold.io.delimited import distinct_keys, read_layout
from patternfold.io.layout import Layout, sample_rows
from patternfold.io.limits import check_size
from patternfold.io.options import Draft, Options
from patternfold.io.text import Record, Text, split_text, with_literal_quotes

_GCT = re.compile(rb'\s*"?#1\.[23]"?[ \t,;|]*\n')
_GCT_MISSING = -666
_GEO = re.compile(
    rb'\s*"?(!Series_|!series_matrix_table|\^(DATABASE|DATASET|SERIES|SAMPLE|PLATFORM) *=)', re.I
)
_TABLE_MARK = rb'\n"?!(?:series_matrix|dataset)_table_%s'
_CLUSTER_COLUMNS = {"NAME", "GWEIGHT", "GORDER"}
_CLUSTER_ROWS = {"AID", "EWEIGHT", "EORDER"}
# What GEO says of every sample that is of no use in telling them apart.
_GEO_PAPERWORK = re.compile(
    r"contact|protocol|date|status|accession|supplementary|relation|processing|row_count"
)


def read_expression(data: bytes, options: Options) -> Draft | None:
    """None if the text is in none of these formats."""
    if _GCT.match(data):
        return _read_gct(data, options)
    if _GEO.match(data):
        return _read_geo(split_text(with_literal_quotes(data), options.sep or "\t"), options)
    if re.search(rb"(?i)[GE](WEIGHT|ORDER)", data[:4096]) or data.find(b"\nEWEIGHT", 0, 1 << 20) >= 0:
        return _read_pcl(split_text(data, options.sep), options)
    return None


def _read_table(text: Text, headers: list[Record], ids: int, values: list[int], options: Options) -> Draft:
    """Read what follows the header rows, where the format gives each column's role."""
    options.refuse(("header", "skip_footer"), "GCT, GEO or PCL, unless --skip-rows makes it plain text")
    column_names = headers[0].cells
    body = text.part(headers[-1].end)
    sample = sample_rows(body, body.head(), len(column_names))
    extra = [(row.cells + [""] * len(column_names))[: len(column_names)] for row in headers[1:]]
    told = replace(
        options,
        format="matrix",
        id_column=ids + 1 if options.id_column is None else options.id_column,
        columns=[position + 1 for position in values] if options.columns is None else options.columns,
    )
    return read_layout(Layout(body, column_names, True, sample, extra, has_decimal_point=True), told)


def _read_gct(data: bytes, options: Options) -> Draft:
    # The separator is a tab, unless line 2 shows that a spreadsheet has saved the file as CSV.
    resaved = re.match(rb'\s*.*\n\s*"?\d+"? *([,;|])', data)
    sep = options.sep or (resaved[1].decode() if resaved else "\t")
    text = split_text(data if resaved else with_literal_quotes(data), sep)
    records = text.records()
    version = next(records).cells[0][1:4]
    sizes = " ".join(next(records, Record(0, 0, [])).cells).split()
    if not all(map(is_whole, sizes)) or len(sizes) not in ((2,) if version == "1.2" else (2, 4)):
        raise InputError(f"line 2 of a GCT {version} file must hold its {2 if version == '1.2' else 4} sizes")
    n_rows, n_cols, n_row_fields, n_col_fields = [*map(int, sizes), int(version == "1.2"), 0][:4]
    check_size(8 * n_rows * n_cols, f"the matrix that line 2 promises, {n_rows:,} x {n_cols:,},")
    headers = list(islice(records, 1 + min(n_col_fields, len(text.data))))
    width = 1 + n_row_fields + n_cols
    if not headers or len(headers[0].cells) < width or any(headers[0].cells[width:]):
        found = len(headers[0].cells) if headers else 0
        raise InputError(f"line 3 has {counted(found, 'field')}, but the sizes on line 2 call for {width:,}")
    draft = _read_table(text, headers, 0, list(range(1 + n_row_fields, width)), options)
    if len(draft.values) != n_rows:
        raise InputError(f"line 2 promises {counted(n_rows, 'row')}, but the file has {len(draft.values):,}")
    draft.format, draft.missing_code = f"GCT {version}", _GCT_MISSING
    for fields in (draft.row_annotations, draft.col_annotations):
        for key, cells in fields.items():
            fields[key] = ["" if cell.removesuffix(".0") == str(_GCT_MISSING) else cell for cell in cells]
    return draft


def _read_pcl(text: Text, options: Options) -> Draft | None:
    top = [row for row in islice(text.records(), 50) if not row.is_comment or row.start]
    column_names = [name.upper() for name in top[0].cells] if top else []
    marked = [i for i, row in enumerate(top) if row.cells[0].upper() in _CLUSTER_ROWS]
    if not {"GWEIGHT", "GORDER"}.intersection(column_names) and not marked:
        return None
    # Every row down to EWEIGHT describes the columns, and every column up to GWEIGHT the rows.
    last = next((i for i in marked if top[i].cells[0].upper() == "EWEIGHT"), 0)
    while last + 1 in marked and (top[last + 1].cells[0].upper() != "AID" or not last):
        last += 1
    ids = int(column_names[0] == "GID")
    first = 1 + max(i for i, name in enumerate(column_names) if i <= ids or name in _CLUSTER_COLUMNS)
    draft = _read_table(text, top[: last + 1], ids, list(range(first, len(column_names))), options)
    draft.format = "CDT" if ids else "PCL"
    return draft


def _read_geo(text: Text, options: Options) -> Draft:
    begin = re.search(_TABLE_MARK % b"begin", b"\n" + text.data[: 1 << 26], re.I)
    if begin is None:
        raise InputError("this GEO file has no table of values; use the series matrix or the GDS SOFT file")
    start = text.next_line(begin.start())
    end = re.compile(_TABLE_MARK % b"end", re.I).search(text.data, max(start - 1, text.end - 4096))
    if end is None:
        raise InputError(
            f"the file is cut short: the table has no end mark by line {text.line_number(text.end):,}"
        )
    table = text.part(start, end.start() + 1)
    top = list(islice(table.records(), 2))
    if len(top) < 2:
        raise InputError(
            "this GEO table has no rows; a sequencing series keeps its counts in supplementary files"
        )
    # A full GDS file has platform annotations after the samples, some of them numeric.
    samples = [i for i, name in enumerate(top[0].cells) if re.fullmatch(r"GSM\d+", name)]
    draft = _read_table(table, top[:1], 0, samples or list(range(1, len(top[0].cells))), options)
    preamble, column_names = text.part(0, start), list(map(str, draft.col_names or ()))
    if b"series" in begin[0].lower():
        draft.format, facts = "GEO series matrix", _series_facts(preamble, top[0].cells)
    else:
        draft.format, facts = "GEO SOFT", _dataset_facts(preamble)
    draft.col_annotations = {
        key: [fact.get(name, "") for name in column_names] for key, fact in facts.items()
    }
    return draft


def _series_facts(preamble: Text, column_names: list[str]) -> dict[str, dict[str, str]]:
    """Each `!Sample_` line, by sample. A characteristic such as `sex: male` may stand on any line."""
    facts: dict[str, list[tuple[str, str]]] = {sample: [] for sample in column_names[1:]}
    for label, *cells in (record.cells for record in preamble.records()):
        key = label.removeprefix("!Sample_")
        if key == label or _GEO_PAPERWORK.search(key):
            continue
        for sample, cell in zip(column_names[1:], cells, strict=False):
            if not key.startswith("characteristics"):
                facts[sample].append((key, cell))
            elif cell:
                tagged = re.fullmatch(r"(.+?) *:(?: +(.*))?", cell)
                facts[sample].append((tagged[1], tagged[2] or "") if tagged else (key, cell))
    by_key: dict[str, dict[str, str]] = {}
    for sample, pairs in facts.items():
        for key, value in distinct_keys(pairs).items():
            by_key.setdefault(key, {})[sample] = value
    return by_key


def _dataset_facts(preamble: Text) -> dict[str, dict[str, str]]:
    """Each sample's title, and the subsets that it is in."""
    text = preamble.data[: preamble.end].decode()
    facts = {"title": dict(re.findall(r"(?m)^#(GSM\d+) = (?:Value for \1: )?([^;\n]*)", text))}
    for block in text.split("\n^SUBSET")[1:]:
        lines = takewhile(lambda line: line.startswith("!"), block.split("\n")[1:])
        subset = {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
        for sample in subset.get("!subset_sample_id", "").split(","):
            fact = facts.setdefault(subset.get("!subset_type", "subset"), {})
            fact[sample.strip()] = subset.get("!subset_description", "")
    return facts
