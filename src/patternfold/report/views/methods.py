"""A paragraph for a paper's methods, from what a result of `discover` or `mine` saved."""

from collections.abc import Iterator

from patternfold.core.preparation import BASES
from patternfold.core.words import counted
from patternfold.results.clusters import Clusters
from patternfold.results.sentence import joined

_KINDS = {
    "bulk": "a matrix of {:,} rows and {:,} columns",
    "cells": "{:,} genes in {:,} single cells",
    "ratings": "a table of ratings with {:,} rows and {:,} columns",
}
_UNDETECTED = {
    "missing": "Zeros were treated as missing.",
    "row minimum": "Each gene's least value was taken to mean undetected.",
    "row mean": "Values below a gene's mean were taken to mean undetected.",
}
_FITTED = "rows that follow one activity, each with an offset and a factor of its own"
_MODELS = {
    "shift": "pClusters (Wang and Pei) of rows that differ by an offset",
    "scale": "pClusters (Wang and Pei) of rows that differ by a factor",
    "trend": "rows that rank some columns in the same order",
}


def methods(found: Clusters) -> str:
    data = _KINDS[found.preparation.kind].format(*found.matrix.shape)
    return " ".join(
        [f"We analysed {data} with patternfold.", *_preparation(found), *_search(found), *_tests(found)]
    )


def _preparation(found: Clusters) -> Iterator[str]:
    preparation, offset = found.preparation, found.preparation.pseudocount
    if preparation.scale in BASES and offset is not None:
        yield f"The input's logarithms ({preparation.scale}) were undone."
    if preparation.undetected in _UNDETECTED:
        yield _UNDETECTED[preparation.undetected]
    if preparation.column_total:
        yield f"Each column was scaled to a total of {preparation.column_total:,.6g}."
    if preparation.depth == "unchanged rows":
        yield "Columns were brought to one depth with size factors."
    if offset is not None:
        yield f"Values were transformed to {f'log2(1 + x / {offset:.3g})' if offset else 'log2(x)'}.".replace(
            " / 1)", ")"
        )
    if covariates := preparation.covariates:
        yield f"The effects of {joined(list(covariates))} were removed by least squares."
    if top_rows := found.parameters.get("top_rows"):
        yield f"At most the {top_rows:,} most variable rows were kept."
    if found.parameters.get("standardize"):
        yield "Each row was scaled to mean 0 and variance 1."


def _search(found: Clusters) -> Iterator[str]:
    chosen = found.parameters
    how = f"a heuristic search (discover, seed {chosen.get('random_state')})"
    yield (
        f"We looked for {_MODELS.get(found.pattern, _FITTED)}"
        + (f", at δ = {chosen['delta']:g}" if chosen.get("delta") is not None else "")
        + (
            ", in at least {min_rows:,} rows and {min_cols:,} columns".format(**chosen)
            if "min_rows" in chosen
            else ""
        )
        + f", by {how if found.is_discovered else 'an exhaustive search (mine)'}."
    )
    if "largest" in chosen:
        yield "Only the largest clusters were sought."
    if any((chosen.get("including") or {}).values()):
        yield "Every cluster had to hold some given rows or columns."
    if "n_groups" in found.stats:
        yield "Each group of columns was searched apart, and the programs of two or more groups were kept."
    if "alpha" in chosen:
        yield (
            f"We report {counted(len(found), 'cluster')} with p ≤ {chosen['alpha']:g}, where p bounds the "
            "chance that independent rows would give a cluster as good anywhere in the matrix."
        )
    if not found.complete:
        yield f"The search stopped early ({found.stopped})."
    if "stability" in found.stats:
        yield "Stability is the mean Jaccard index of the members in ten searches of 80% of the columns."


def _tests(found: Clusters) -> Iterator[str]:
    """Results that lack these columns were saved with other tests."""
    if "side" in found.annotations.get("gene_sets", {}):
        yield (
            "Gene sets were tested with a hypergeometric test against genes of similar expression, "
            "with the Benjamini–Hochberg correction in each cluster."
        )
    if "unit" in (tests := found.annotations.get("samples", {})):
        units = f" (units: {joined(sorted(set(tests['unit'])))})" if tests["unit"] else ""
        yield (
            f"Activities were tested against each sample annotation with a linear model{units}, with the "
            "Benjamini–Hochberg correction within an annotation and Bonferroni's across them."
        )
