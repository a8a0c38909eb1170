import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import patternfold as pf

describe = pf.Cluster.describe


def whole(matrix, pattern="shift"):
    return pf.Cluster(matrix, *map(np.arange, matrix.shape), pattern, 0)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ([1, 1, 3, 3], "rate C and D about two stars above B and A."),
        ([1, 1.5, 1, 1], "rate B about half a star above D, C and A."),
        ([1, 2, 3, 4], "rate D and C on average two stars above A and B."),
        ([9, 7.5, 7.5, 7.5], "rate A about one and a half points above D, C and B."),
        ([2, 2, 2, 2], "give much the same mean rating to A, B, C and D."),
    ],
)
def test_ratings(first, words):
    ratings = pf.Matrix(csr_array(np.add.outer([0, 1, 0.5], first)), col_names=[5, 6, 7, 8], absent="missing")
    titled = pf.with_titles(ratings, {5: "A", 6: "B", 7: "C", 8: "D"})
    assert describe(whole(titled)) == f"These 3 users {words}"


def test_other_matrices():
    matrix = pf.Matrix([[1, 1, 1, 1, 1, 8], [-2, -2, -2, -2, -2, -16]])
    assert describe(whole(matrix, "scale")) == (
        "These 2 rows are on average 8 times as large in column 5 as in 5 columns "
        "(lowest in columns 4, 3 and 2)."
    )
    genes = pf.Matrix([[0.1, 1.3], [1.1, 2.3]], col_names=["cold", "hot"])
    assert describe(whole(genes)) == (
        "These 2 rows are higher in hot than in cold, by 1.2 on average, in the input's units."
    )
    assert "level across columns 0 and 1" in describe(whole(pf.Matrix([[1, 1], [3, 3]])))


def test_a_wide_delta_does_not_make_a_swing_level():
    values = np.outer([1, 1, 1], [-2.6, 4.3, -2.6]) + 9 * np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]])
    cluster = pf.Cluster(pf.Matrix(values), np.arange(3), np.arange(3), "shift", 36)
    assert re.search(r"higher in column 1 than in columns . and ., by 6.9 on average", describe(cluster))


def test_groups_units_and_inverted_rows_are_named():
    values = np.outer([1, 2, 3, -1], [0, 0, 2, 2, 0, 0]) + 5
    matrix = pf.Matrix(values, col_annotations={"batch": "ababab", "hormone": ["-", "-", *"AAMM"]})
    cluster = pf.Cluster(matrix, np.arange(4), np.arange(6), "shift-scale", 0, units="log2 units")
    assert describe(cluster) == (
        "Of these 4 rows, 3 are higher where hormone is A than where it is M or -, "
        "by 4 log2 units on average. The other is inverted."
    )


def test_a_result_gives_its_clusters_their_units():
    assert "by 2 log2 units" in describe(pf.mine([[1, 4], [2, 8]], 0.1, 2, 2, transform="log2")[0])


def side_of(words, ranked):
    """What the words name or count. What they name must be the first of `ranked`."""
    named = re.findall(r"\b[cg]\d+\b", words)
    count = int(many[1]) if (many := re.search(r"(\d+) (columns|groups|items)", words)) else len(named)
    np.testing.assert_allclose(ranked[named], ranked.iloc[: len(named)], atol=1e-9)
    return ranked.index[:count]


@given(
    st.integers(0, 10**6),
    st.sampled_from(["shift", "scale", "shift-scale"]),
    st.integers(2, 40),
    st.integers(0, 12),
    st.sampled_from([0, 0.1, 3]),
    st.sampled_from([0, 0.15]),
)
def test_every_sentence_holds_against_its_clusters_values(seed, pattern, n_cols, n_groups, noise, holes):
    rng = np.random.default_rng(seed)
    groups = rng.integers(max(n_groups, 1), size=n_cols)
    levels = (
        rng.normal(size=13)[groups] + rng.choice([0.1, 2]) * rng.normal(size=n_cols) + rng.choice([0, 20])
    )
    factors = np.ones(9) if pattern == "shift" else rng.choice([-1, 0.5, 1, 2], 9)
    values = np.outer(factors, levels) + (pattern != "scale") * rng.normal(size=(9, 1))
    values += noise * rng.normal(size=values.shape)
    values[:, 2:][rng.random((9, n_cols - 2)) < holes] = np.nan
    frame = pd.DataFrame(values, columns=[f"c{j}" for j in range(n_cols)])
    labels = pd.Series([f"g{group}" for group in groups], frame.columns)
    cluster = whole(pf.Matrix(values, col_names=frame.columns, col_annotations={"kind": labels}), pattern)
    sentence = describe(cluster)

    if ratio := re.fullmatch(r"These 9 rows are on average (\S+) times as large (.+) as (.+)\.", sentence):
        size, few, many = ratio.groups()
        is_higher = float(size.replace(",", "")) > 1
        assert (np.sign(frame).nunique(axis=1) == 1).all()
        frame = np.log2(frame.abs())
    else:
        way, few, many, size = re.search(r"(\w+er) (.+) than (.+), by (\S+) on average", sentence).groups()
        is_higher = way == "higher"
        frame = frame[cluster.factors >= 0]
        assert re.match(rf"(These 9 rows|Of these 9 rows, {len(frame)}) ", sentence)
        assert ("inverted" in sentence) == (len(frame) < 9)
    high, low = (few, many) if is_higher else (many, few)
    means = frame.sub(frame.mean(axis=1), axis=0).mean().dropna()
    units = labels[means.index] if "kind" in few else means.index.to_series()
    ranked = means.groupby(units).mean().sort_values()
    above, below = side_of(high, ranked[::-1]), side_of(low, ranked)
    assert sorted([*above, *below]) == sorted(ranked.index)
    gap = means[units.isin(above)].mean() - means[units.isin(below)].mean()
    expected = 2 ** (gap if is_higher else -gap) if ratio else gap
    assert float(size.replace(",", "")) == pytest.approx(expected, rel=0.05)


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_every_sentence_on_a_trend_holds(seed, n_cols):
    rng = np.random.default_rng(seed)
    values = rng.exponential(size=(7, n_cols)).cumsum(axis=1) * rng.choice([1, 1, -1], (7, 1))
    values = values[:, rng.permutation(n_cols)]
    sentence = describe(whole(pf.Matrix(values, col_names=(f"c{j}" for j in range(n_cols))), "trend"))
    steps = np.diff(values[:, [int(j) for j in re.findall(r"\bc(\d+)", sentence)]])
    n_rising = int(re.search(r"(\d+)( rows)? rise", sentence)[1])
    assert steps.shape[1] == n_cols - 1
    assert ((steps > 0).all(axis=1).sum(), (steps < 0).all(axis=1).sum()) == (n_rising, 7 - n_rising)


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_every_sentence_on_ratings_holds(seed, n_items):
    stars = np.random.default_rng(seed).integers(1, 11, (4, n_items)) / 2
    names = [f"c{j}" for j in range(n_items)]
    means = pd.Series(stars.mean(axis=0), names).sort_values()
    sentence = describe(whole(pf.Matrix(csr_array(stars), col_names=names, absent="missing")))
    if "much the same" in sentence:
        assert means.std(ddof=0) <= 0.25
        return
    high, size, low = re.search(r"rate (.+) (?:about|on average) (.+) stars? above (.+)", sentence).groups()
    gap = means[side_of(high, means[::-1])].mean() - means[side_of(low, means)].mean()
    said = ["half", "one", "two", "three", "four"].index(size.split()[0]) + 0.5 * ("half" in size)
    assert abs(said - gap) <= 0.25 + 1e-9
