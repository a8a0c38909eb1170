"""Default settings on public data whose answers are known."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import patternfold as pf


def sets_matched(found, gmt, least_f1):
    """Known sets of 5 to 500 measured rows that have a cluster of their own."""
    measured = set(found.matrix.row_names)
    sets = {frozenset(line.split("\t")[2:]) & measured for line in gmt.read_text().splitlines()}
    clusters = [set(cluster.row_names) for cluster in found]
    hits = np.array(
        [
            [2 * len(s & c) >= least_f1 * (len(s) + len(c)) for c in clusters]
            for s in sets
            if 5 <= len(s) <= 500
        ]
    )
    return hits[linear_sum_assignment(hits, maximize=True)].sum()


@pytest.mark.parametrize(("pattern", "least"), [("auto", 48), ("shift", 15)])  # k-means matches 14.
def test_regulons_of_e_coli(data, pattern, least):
    found = pf.discover(pf.read(data / "known/regulons/ecoli.csv.gz"), 100, pattern=pattern)
    assert sets_matched(found, data / "known/regulons/ecoli.gmt", 0.5) >= least


def test_gene_sets_of_yeast(data):
    found = pf.discover(pf.read(data / "expression/gasch_prelic_yeast.txt"), 50)
    assert sets_matched(found, data / "yeast/yeast_go_slim.derived.gmt", 0.3) > 7  # k-means matches 7.


def test_each_hormone_has_its_program_from_raw_counts(data):
    found = pf.discover(pf.read(data / "expression/arabidopsis_root_hormones_raw_counts.csv"), 5)
    hormones = np.array([name.split("_")[1] for name in found.matrix.col_names])
    by_hormone = {" ".join(hormones[cluster.active_cols]): cluster for cluster in reversed(list(found))}
    assert {"IAA IAA IAA", "ABA ABA ABA", "MeJA MeJA MeJA"} <= set(by_hormone)
    # IAA5, IAA19, GH3.3 and LBD29 are textbook auxin genes.
    assert {"AT1G15580", "AT3G15540", "AT2G23170", "AT3G58190"} <= set(by_hormone["IAA IAA IAA"].row_names)


def test_undetected_genes_at_their_samples_floor_are_no_cluster(data):
    found = pf.discover(pf.read(data / "expression/GSE285754_series_matrix.txt.gz"))
    is_floored = found.matrix.values == found.matrix.values.min(axis=0)
    assert len(found)
    assert max(is_floored[cluster.rows].mean() for cluster in found) < 0.5
