"""One matrix from a folder with a file for each sample, as from Salmon, kallisto, RSEM, STAR or HTSeq."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from patternfold.core.errors import InputError
from patternfold.io import tools
from patternfold.io.cells import holds_text
from patternfold.io.delimited import read_layout
from patternfold.io.layout import find_layout
from patternfold.io.limits import check_size
from patternfold.io.names import matching
from patternfold.io.options import Draft, Options, quoted
from patternfold.io.side import naming
from patternfold.io.source import decode, files_in, load, unpack
from patternfold.io.summary import some
from patternfold.io.text import split_text

# Of the reads counted on either strand, one strand of a stranded library has over 90%, and else near half.
_STRANDED_SHARE = 0.8


def read_samples(folder: Path, options: Options) -> Draft:
    files = _find_files(folder)
    first, *others = files
    draft, starts = _read_sample(files[first], options)
    ids, odd = draft.row_names or [], {}
    # Other numbers, such as TPM, are the first sample's alone.
    draft.row_annotations = {
        key: cells for key, cells in draft.row_annotations.items() if holds_text(cells[:100])
    }
    check_size(8 * len(ids) * len(files), "the matrix")
    values = np.empty((len(ids), len(files)))
    values[:, :1] = draft.values
    for column, name in enumerate(others, 1):
        sample, _ = _read_sample(files[name], options, starts, ids)
        own = sample.row_names or []
        if sample.notes[-1] != draft.notes[-1] and "strand" in draft.notes[-1]:
            raise InputError(f"{first} has its {draft.notes[-1]}, but {name} its {sample.notes[-1]}")
        if own == ids:
            values[:, column] = sample.values[:, 0]
        elif sorted(own) == sorted(ids):
            values[np.argsort(ids, stable=True), column] = sample.values[np.argsort(own, stable=True), 0]
        else:
            odd[name] = min(set(own) ^ set(ids), default="a repeated id")
    if odd:
        raise InputError(
            f"the ids of {some(odd, 10)} differ from those of {first}, as in {quoted(min(odd.values()))}; "
            "count all samples against one reference"
        )
    used = {folder / file.relative_to(folder).parts[0] for file in files.values()}
    unused = sorted(path.name for path in folder.glob("[!.]*/") if path not in used)
    if unused and all(map(Path.is_dir, used)):  # A run that failed leaves its folder.
        draft.notes.append(f"no such file in {some(unused)}")
    return replace(
        draft, format="a file per sample", values=values, col_names=list(files), col_annotations={}
    )


def _find_files(folder: Path) -> dict[str, Path]:
    """Each sample's file. Its name is the innermost part of its path that tells the samples apart."""
    paths = {
        re.sub(r"\.(gz|bz2|xz|zst)$", "", path.relative_to(folder).as_posix()): path
        for path in files_in(folder)
        if not re.match(tools.NO_SAMPLE_FILES, path.name, re.IGNORECASE)
    }
    for ending in tools.SAMPLE_FILES:
        matches = {path: re.fullmatch(f"(.*?)[-_./]?{ending}", name, re.I) for name, path in paths.items()}
        found = {match[1]: path for path, match in matches.items() if match}
        if len(found) > 1:
            levels = zip(*(name.split("/")[::-1] for name in found), strict=False)
            names = next((level for level in levels if len(set(level)) == len(found)), found)
            return dict(zip(names, found.values(), strict=True))
    raise InputError(
        "this folder has neither a .mtx file nor a file for each of several samples; name a file"
    )


def _read_sample(
    file: Path, options: Options, known_starts: list[bytes] | None = None, ids: list[str] | None = None
) -> tuple[Draft, list[bytes]]:
    """One column of values, which the last note names, and how each line starts if that is with its id.

    Lines that start as another file's have its `ids`. Not parsing them again halves the time.
    """
    with naming(file):
        data = decode(unpack(load(file)), options.encoding)[0]
        layout = find_layout(split_text(data, options.sep, options.skip_rows, options.skip_footer), options)
        counts = [position + 1 for position in matching(tools.SAMPLE_COUNTS, layout.names)[:1]]
        told = replace(options, format="matrix", columns=options.columns or counts or None)
        if not layout.has_header:  # Its ids may be Entrez numbers.
            told = replace(told, id_column=options.id_column or layout.used[0] + 1)
        body = layout.body
        starts = re.findall(
            rb"\n[^%s]*" % re.escape(body.sep.encode()), b"\n" + body.data[body.start : body.end]
        )
        draft = read_layout(layout, told, values_only=starts == known_starts)
        if starts == known_starts:
            draft.row_names = ids
        taken = f"column {quoted(draft.col_names[0])}" if told.columns and draft.col_names else "last column"
        if _has_strands(draft):
            strand = _strand(draft.values[~np.isin(draft.row_names or (), tools.COUNTERS["STAR"])])
            draft.values, taken = draft.values[:, [strand]], tools.STAR_COLUMNS[strand]
        if draft.values.shape[1] > 1 or not draft.row_names:
            raise InputError(
                "a sample's file needs ids and one column of values; set --id-column or --columns"
            )
    draft.notes.append(f"values from the {taken if options.columns is None else 'column given'} (--columns)")
    starts_with_ids = layout.label(0) == draft.layout["row ids"] and all(draft.row_names)
    return draft, starts if starts_with_ids else []


def refuse_one_sample(draft: Draft, options: Options) -> None:
    """STAR's own file has no header, and one count of unmapped reads for all three columns."""
    if _has_strands(draft) and not (draft.col_names or options.columns or np.ptp(draft.values[0])):
        raise InputError(
            "this looks like STAR's counts of one sample, by strand; name the folder that holds all the "
            "samples' files, or set --columns"
        )


def _has_strands(draft: Draft) -> bool:
    return draft.values.shape[1] == 3 and tools.COUNTERS["STAR"][0] in (draft.row_names or ())


def _strand(counts: np.ndarray) -> int:
    """Which of STAR's three columns fits the library."""
    _, forward, reverse = counts.sum(axis=0)
    if max(forward, reverse) <= _STRANDED_SHARE * (forward + reverse):
        return 0
    return 1 if forward > reverse else 2
