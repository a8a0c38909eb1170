"""Gene sets, from a GMT file or a dict."""

import os
import re
from collections.abc import Mapping
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.ids import id_key
from patternfold.io.side import read_rows

_ENSEMBL_VERSION = re.compile(r"(?<=^ens)([a-z]*\d{11})\.\d+$")
_NO_DESCRIPTION = re.compile(r"https?://|(na|n/a|none|null)$", re.IGNORECASE)
_WEIGHT = re.compile(r",\d+\.\d+$")
GeneSet = tuple[str, str, list[str]]  # name, description, genes


def gene_key(gene: str) -> str:
    """What the spellings of one gene share; blank for a row with no gene."""
    key = id_key(gene)
    return "" if key in ("nan", "---") else _ENSEMBL_VERSION.sub(r"\1", key)


def read_gene_sets(gene_sets: Any) -> list[GeneSet]:
    """From a GMT file or a dict."""
    if isinstance(gene_sets, Mapping):
        return [(str(name), "", list(map(str, genes))) for name, genes in gene_sets.items()]
    if not isinstance(gene_sets, str | os.PathLike):
        raise InputError(
            f"gene_sets must be a GMT file or a dict of name to ids; got {type(gene_sets).__name__}"
        )
    return _read_gmt(gene_sets)


def _read_gmt(file: str | os.PathLike[str]) -> list[GeneSet]:
    lines = [line for line in read_rows(file, sep="\t") if len(line) > 2]
    if not lines:
        raise InputError(
            f"{file} is not a GMT file: each line needs a name, a description and genes, with tabs"
        )
    return [
        # MSigDB's descriptions are mere links. Enrichr puts a weight after each gene.
        (
            name,
            "" if _NO_DESCRIPTION.match(text) else text,
            [_WEIGHT.sub("", g) if "," in g else g for g in genes],
        )
        for name, text, *genes in lines
    ]
