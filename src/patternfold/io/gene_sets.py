"""Gene sets from a file or a dict, and the rows that their genes stand for."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from patternfold.core.errors import InputError
from patternfold.core.ids import id_key, id_parts
from patternfold.core.matrix import Matrix
from patternfold.io import names
from patternfold.io.side import cells_of, naming, open_text, table_of
from patternfold.io.text import split_text, with_literal_quotes

_ENSEMBL_VERSION = re.compile(r"(?<=^ens)([a-z]*\d{11})\.\d+$")
_NO_DESCRIPTION = re.compile(r"https?://|(na|n/a|none|null)$", re.IGNORECASE)
_WEIGHT = re.compile(r",\d+\.\d+$")
GeneSet = tuple[str, str, list[str]]  # name, description, genes


class RowGenes(NamedTuple):
    """The gene of each row, as the gene sets know it."""

    matched_on: str  # "row names", or the annotation that holds the ids
    typed: list[str]
    keys: list[str]  # one for each row; rows of the same gene share it
    key_of_gene: dict[str, str]  # for each of the sets' genes that some row bears


def gene_key(gene: str) -> str:
    """What the spellings of one gene share; blank for a row with no gene."""
    key = id_key(gene)
    return "" if key in ("nan", "---") else _ENSEMBL_VERSION.sub(r"\1", key)


def find_genes(matrix: Matrix, known: set[str]) -> RowGenes:
    """Match rows to the gene keys `known`, by the row names or the annotation that holds most of them."""
    found = [_match("row names", matrix.row_names.tolist(), known)]
    words = {key for key in known if not key.isdigit()}
    for name, cells in matrix.row_annotations.items():
        # Lengths, positions and line numbers would pass for Entrez ids.
        found.append(_match(name, cells, known if names.says(name, names.GENE) else words))
    return max(found, key=lambda genes: len(genes.key_of_gene))


def _match(source: str, ids: list[str], known: set[str]) -> RowGenes:
    """A row of several genes counts once, as the first known one, and is in the sets of all of them."""
    keys, key_of_gene = [], {}
    for name in ids:
        key = gene_key(name)
        genes = [key] if key in known else [g for g in map(gene_key, id_parts(name)) if g in known]
        if genes:
            key = key_of_gene[genes[0]] = genes[0]
        for gene in genes[1:]:
            key_of_gene.setdefault(gene, key)
        keys.append(key)
    return RowGenes(source, ids, keys, key_of_gene)


def read_gene_sets(gene_sets: Any, code_page: str | None = None) -> list[GeneSet]:
    """From a dict, a GMT file, or a table of two columns: set and gene."""
    if isinstance(gene_sets, Mapping):
        return [(str(name), "", list(map(str, genes))) for name, genes in gene_sets.items()]
    if not isinstance(gene_sets, str | os.PathLike):
        raise InputError(f"gene_sets must be a file or a dict of name to ids; got {type(gene_sets).__name__}")
    with naming(gene_sets):
        data = open_text(gene_sets, "\t", code_page).data
        lines = cells_of(split_text(with_literal_quotes(data), "\t"))
        widest = max(map(len, lines), default=0)
        if widest > 2 and not _are_pairs(lines, widest):
            return [_gmt_line(*line) for line in lines if len(line) > 2]
        return _from_pairs(table_of(split_text(data, "\t" if widest > 1 else None)))


def _are_pairs(lines: list[list[str]], widest: int) -> bool:
    """Tell GMT from pairs with row numbers before them, or with further columns after them."""
    is_numbered = widest == 3 and all(line[0].isdigit() for line in lines[1:] or lines)
    names_repeat = len({line[0] for line in lines}) < len(lines)
    return is_numbered or (names_repeat and (widest == 3 or _has_gene_heading(lines[0])))


def _has_gene_heading(line: list[str]) -> bool:
    return any(names.says(cell, names.GENE) for cell in line[:2])


def _gmt_line(name: str, description: str, *genes: str) -> GeneSet:
    """MSigDB's descriptions are mere links. Enrichr puts a weight after each gene."""
    return (
        name,
        "" if _NO_DESCRIPTION.match(description) else description,
        [_WEIGHT.sub("", gene) if "," in gene else gene for gene in genes],
    )


def _from_pairs(table: Sequence[list[str]]) -> list[GeneSet]:
    if len(table) > 2 and _has_gene_heading(table[1]):  # Under a row of groups or a title.
        table = table[1:]
    if not table[0][0]:  # Row numbers, from R or pandas.
        table = [line[1:] for line in table]
    is_gene = [names.says(cell, names.GENE) for cell in table[0][:2]]
    if len(table[0]) < 2 or (len(table[0]) > 2 and sum(is_gene) != 1):
        raise InputError(
            "gene sets need two columns, set and gene, or GMT: a name, a description and genes, with tabs"
        )
    sets: dict[str, GeneSet] = {}
    for line in table[any(is_gene) :]:
        name, gene = line[1::-1] if is_gene == [True, False] else line[:2]
        if name and gene:
            sets.setdefault(id_key(name), (name, "", []))[2].append(gene)
    return list(sets.values())
