import numpy as np
import pandas as pd
import pytest

import patternfold as pf

nan = np.nan
REPEATED = "user,item,rating,timestamp\n1,7,2,300\n1,7,5,100\n1,7,-1,400\n1,7,2.5,200\n2,8,0,100\n"


@pytest.mark.parametrize(
    "text",
    [
        "userId,movieId,rating\n10,5,4\n2,5,3.5\n2,30,1\n",
        "Rating;Movie ID;User ID\n4;5;10\n3,5;5;2\n1;30;2\n",
        '"","user","item","stars","date"\n"1",10,5,4,2020-01-02\n"2",2,5,3.5,2020-01-03\n"3",2,30,1,2020-01-01',
        "userId,title,movieId,rating,year\n10,Up,5,4,2009\n2,Up,5,3.5,2009\n2,Big,30,1,1988\n",
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n10\t5\t4\t1\n2\t5\t3.5\t2\n2\t30\t1\t3\n",
        "10::5::4::978300760\n2::5::3.5::978300761\n2::30::1::978300762\n",
        "10.0 5.0 4.0 978300760.0\n2.0 5.0 3.5 978300761.0\n2.0 30.0 1.0 978300762.0\n",
    ],
)
def test_ratings(text, read, parser):
    matrix = read(text)
    np.testing.assert_array_equal(matrix.block(), [[3.5, 1], [4, nan]])
    assert (matrix.absent, *matrix.row_names, *matrix.col_names) == ("missing", "2", "10", "5", "30")


def test_text_ids_keep_their_order_and_spelling(read, parser):
    matrix = read("NA,t9,1\nNA,t10,2\n007,t9,3\n007,t10,4\nMARCH1,t9,5\nMARCH1,t10,6\n")
    assert (*matrix.row_names, *matrix.col_names) == ("NA", "007", "MARCH1", "t9", "t10")
    assert matrix.values.tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(("rule", "value"), [(None, 2), ("first", 5), ("mean", 9.5 / 3), ("sum", 9.5)])
def test_repeated_pairs(rule, value, read):
    matrix = read(REPEATED, repeats=rule, missing=-1)
    np.testing.assert_array_equal(matrix.block(), [[value, nan], [nan, 0]])
    assert "2 repeated pairs" in matrix.source["summary"]


def test_repeats_without_a_time_keep_the_last_line(read):
    assert read("user,item,rating\n1,7,2\n1,7,5\n1,7,3\n").block().tolist() == [[3]]
    with pytest.raises(pf.InputError, match="'1', '7' is repeated"):
        read(REPEATED, repeats="error")


def test_mostly_repeated_pairs_need_a_rule(read):
    text = "gene,condition,value\n" + "".join(f"g{i % 10},c{i // 10 % 2},{i}\n" for i in range(60))
    with pytest.raises(pf.InputError, match="40 of 60 lines are repeats"):
        read(text)
    assert read(text, repeats="mean").values[0].tolist() == [20, 30]


@pytest.mark.parametrize("top", ["patient,condition,score,height\np1,ill", "id,age,score,time\np1,20"])
def test_one_line_per_subject_is_a_matrix(top, read):
    matrix = read(f"{top},3,170\np2,{top[-2:]},4,180\n")
    assert matrix.values[:, -2:].tolist() == [[3, 170], [4, 180]]


def test_options(read):
    text = "a,b,c,d\n1,2,3,4\n5,6,7,8\n"
    assert read(text, format="long", columns="b,a,d", absent="zero").block().tolist() == [[4, 0], [0, 8]]
    assert read("1,2,3,978300760\n1,3,4,978300761\n", format="matrix").shape == (2, 4)


def test_many_ids_stay_sparse(read):
    matrix = read("user,item,rating\n" + "".join(f"{i},{i},3\n" for i in range(30_000)))
    assert (matrix.shape, matrix.values.nnz) == ((30_000, 30_000), 30_000)


def grid(side):
    return np.indices((side, side)).reshape(2, -1).T


CLOUDS = {
    "real": lambda rng, n: rng.normal(size=(n, 3)),
    "small cube": lambda rng, n: rng.integers(1, 6, (n, 3)),
    "cube": lambda rng, n: rng.integers(0, 100, (n, 3)),
    "large cube": lambda rng, n: rng.integers(0, 10_000, (n, 3)),
    "sorted voxels": lambda rng, n: np.unique(rng.integers(0, 30, (n, 3)), axis=0),
    "flat": lambda rng, n: np.c_[rng.integers(0, 500, (n, 2)), np.full(n, 5)],
    "slab": lambda rng, n: np.c_[rng.integers(0, 500, (n, 2)), rng.integers(0, 5, n)],
    "surface": lambda rng, n: np.c_[grid(int(n**0.5)), rng.integers(0, 90, int(n**0.5) ** 2)],
    "counts": lambda rng, n: rng.poisson(rng.lognormal(2, 2, (n, 1)), (n, 3)),
    "four columns": lambda rng, n: rng.integers(1, 50, (n, 4)),
}


@pytest.mark.parametrize("make", CLOUDS.values(), ids=CLOUDS)
@pytest.mark.parametrize("header", [False, True])
def test_points_are_not_taken_for_ratings(make, header, read):
    for seed, n in enumerate([10, 40, 200, 1500]):
        points = make(np.random.default_rng(seed), n)
        frame = pd.DataFrame(points, columns=list("xyzw")[: points.shape[1]])
        np.testing.assert_array_equal(read(frame.to_csv(index=False, header=header)).values, points)


@pytest.mark.parametrize("header", [False, ["Nutzer", "Streifen", "Note"]])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_ratings_are_not_taken_for_points(header, is_sorted, read):
    rng = np.random.default_rng(0)
    for n_users, n_items, n in [(12, 20, 60), (50, 300, 400), (900, 1600, 3000)]:
        cells = rng.choice(n_users * n_items, n, replace=False)
        users, items = divmod(np.sort(cells) if is_sorted else cells, n_items)
        table = pd.DataFrame({"u": users + 1, "i": items + 1, "r": rng.integers(1, 6, n)})
        expected = table.pivot(index="u", columns="i", values="r")
        np.testing.assert_array_equal(read(table.to_csv(index=False, header=header)).block(), expected)


def test_unnamed_play_counts_are_asked_about(read):
    rng = np.random.default_rng(0)
    cells = np.sort(rng.choice(40 * 60, 500, replace=False))
    text = "".join(f"{cell // 60},{cell % 60},{rng.integers(1, 900)}\n" for cell in cells)
    with pytest.raises(pf.InputError, match="--format long or --format matrix"):
        read(text)
    assert read(text, format="long").shape == (40, 60)


@pytest.mark.parametrize("lead", ["", "u"])
def test_a_full_width_digit_makes_no_second_id(lead, read):
    matrix = read(
        f"user,item,rating\n{lead}1,10,4\n{lead}\uff11,11,3\n{lead}2,\uff11\uff10,5\n{lead}2,11,2\n"
    )
    assert matrix.row_names.tolist() == [f"{lead}1", f"{lead}2"]
    assert matrix.values.tolist() == [[4, 3], [5, 2]]
