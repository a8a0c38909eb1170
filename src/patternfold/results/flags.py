"""Warnings that a program may be technical. They drop nothing, since each can be the biology too."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from patternfold.core.ids import short_names
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import column_sums
from patternfold.results.cluster import Cluster
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.groups import coded, donor_column

_KINDS_OF_GENE = {
    "mitochondrial": re.compile(r"mt[-:].*|[AS]tMg\d{5}|Q0\d{3}", re.IGNORECASE),
    "ribosomal": re.compile(r"rp[ls](p?\d+[abxyl]?\d?|[a-z])|rna(5|5-8|18|28|45)s.*", re.IGNORECASE),
}
# The letters that a family's symbols start with. Those of genes with no name say nothing.
_STEM = re.compile(r"(?!LOC|LINC|ENS|KIAA|FAM|RP11|A[CLPT]\d|Y[A-P][LR]\d{3})[A-Za-z]{2,}(?=[\d-])")
_COMMON_STEM = 0.05  # of all rows. Such a start is that of the ids, not of a family.
# Names that count along a chromosome: Arabidopsis's, yeast's, E. coli's, and other locus tags.
_LOCUS_TAG = re.compile(
    r"(AT\dG)(\d{5})|(Y[A-P][LR])(\d{3})[WC].*|(b)(\d{4})|([A-Z]{2,}\w*_(?:RS)?)(\d{4,5})"
)
_LOCUS_SPAN = 3  # A locus may hold this many rows for each of its members.
_DEPTH_CORRELATION, _ONE_DONOR = 0.7, 0.8


def flags_of(found: ClusterSequence) -> list[list[str]]:
    matrix = found.matrix
    if not found.profiles:
        return [[] for _ in found]
    names = np.array(short_names(matrix, range(matrix.shape[0])), object)
    stems = np.array([stem[0] if (stem := _STEM.match(name)) else "" for name in names], object)
    places, depths = _places(matrix), _depths(matrix)
    tested = found.annotations.get("samples", {}).get("unit", [])
    unit = next((name for name in tested if name in matrix.col_annotations), None)
    unit = unit or donor_column(matrix.col_annotations)
    donors = coded(matrix.col_annotations[unit] if unit else ())
    return [
        [*_of_genes(cluster.rows, names, stems, places), *_of_activity(cluster, depths, *donors)]
        for cluster in found
    ]


def _of_genes(rows: np.ndarray, names: np.ndarray, stems: np.ndarray, places: np.ndarray) -> list[str]:
    """What most of the members are."""
    for kind, pattern in _KINDS_OF_GENE.items():
        if 2 * sum(bool(pattern.fullmatch(name)) for name in names[rows]) > len(rows):
            return [kind]
    stem, count = Counter(stems[rows]).most_common(1)[0]
    if stem and 2 * count > len(rows) and np.mean(stems == stem) < _COMMON_STEM:
        return [f"gene family {stem}"]
    own, most = np.sort(places[rows]), len(rows) // 2
    return ["one locus"] * bool((own[most:] - own[:-most] <= _LOCUS_SPAN * most).any())


def _of_activity(cluster: Cluster, depths: np.ndarray, codes: np.ndarray, donors: list[str]) -> Iterator[str]:
    is_known = ~np.isnan(cluster.activity)
    activity, depths = cluster.activity[is_known], depths[is_known]
    if len(activity) > 3 and depths.std() * activity.std() > 0:
        # Three standard errors off, on Fisher's scale, so that a few samples are not flagged by chance.
        z = np.arctanh(min(abs(np.corrcoef(activity, depths)[0, 1]), 0.9999)) - 3 / np.sqrt(len(activity) - 3)
        if np.tanh(z) > _DEPTH_CORRELATION:
            yield "follows depth"
    active = cluster.cols if cluster.is_of_cells else cluster.active_cols
    if len(donors) > 2 and len(active) > 1:
        code, count = Counter(codes[active].tolist()).most_common(1)[0]
        if code >= 0 and count >= _ONE_DONOR * len(active) and np.mean(codes == code) < 0.5:
            yield f"one donor's ({donors[code]})"


def _places(matrix: Matrix) -> np.ndarray:
    """Each row's rank along the genome, from featureCounts's or BioMart's columns, or its tag. Else NaN."""
    columns = {name.lower().split("_")[0]: cells for name, cells in matrix.row_annotations.items()}
    if "start" in columns and (chromosomes := columns.get("chr") or columns.get("chromosome")):
        pairs = zip(chromosomes, columns["start"], strict=True)
        tags = [(arm.split(";")[0], start.split(";")[0]) for arm, start in pairs]
    else:
        matches = map(_LOCUS_TAG.fullmatch, matrix.row_names)
        tags = [
            (tag[last - 1], tag[last]) if tag and (last := tag.lastindex) else ("", "") for tag in matches
        ]
    known = sorted((arm, int(start), row) for row, (arm, start) in enumerate(tags) if start.isdecimal())
    places = np.full(len(tags), np.nan)
    places[[row for _, _, row in known]] = np.arange(len(known))
    return places


def _depths(matrix: Matrix) -> np.ndarray:
    """The logarithm of how many rows each column detects, which no normalisation changes."""
    if matrix.is_sparse:
        return np.log1p(column_sums(matrix.values, lambda stored: stored > 0))
    return np.log1p(np.sum(matrix.values > np.fmin.reduce(matrix.values, axis=0), axis=0))
