"""Logs of events: how they are read, and what is recommended from them."""

import io

import numpy as np
import pandas as pd
import pytest

import patternfold as pf

nan = np.nan
LINES = [("u1", "pen"), ("u1", "ink"), ("u2", "pen"), ("u3", "cup"), ("u1", "pen")]


def read(text, **options):
    return pf.read(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("user,item\n", "{},{}\n"),
        ("", "{}\t{}\n"),
        ("Who,What\nuser,item\n", "{},{}\n"),
        ("Kunde;Artikel\n", "{};{}\n"),
        (",user,item\n", "{n},{},{}\n"),
        ("user_id,item_id,timestamp\n", "{},{},160425869{n}\n"),
        ("user_id:token\titem_id:token\ttimestamp:float\n", "{}\t{}\t{n}\n"),
        ("Kunde,Artikel,Zeit\n", "{},{},160425869{n}\n"),
        ("", "{} {} 160425869{n}\n"),
        ("", "{},{},2024-05-0{n}\n"),
        ("timestamp,visitorid,event,itemid,transactionid\n", "160425869{n}000,{},view,{},\n"),
        ("order_id,customer_id,product_id,price\n", "{n},{},{},2.5\n"),
        ("session_id,sku\n", "{},{}\n"),
        ("userID\tartistID\tweight\n", "{}\t{}\t1\n"),
    ],
)
def test_a_log_counts_events_and_a_time_is_never_a_value(header, line):
    matrix = read(header + "".join(line.format(*pair, n=n) for n, pair in enumerate(LINES, 1)))
    np.testing.assert_array_equal(matrix.block(), [[2, 1, nan], [1, nan, nan], [nan, nan, 1]])
    assert (*matrix.row_names, *matrix.col_names) == ("u1", "u2", "u3", "pen", "ink", "cup")
    assert matrix.source["format"] == "log of events"


def test_returns_and_blank_customers_are_left_out_and_counted():
    matrix = read(
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
        "1,85123A,PEN,6,12/1/2010 8:26,2.55,17850.0,UK\n1,71053,INK,2,12/1/2010 8:26,3.39,17850.0,UK\n"
        "C2,22752,CUP,-1,12/1/2010 9:41,7.65,14527.0,UK\n3,21730,MUG,5,12/2/2010 8:26,4.25,,UK\n"
        "4,85123A,PEN,3,12/3/2010 8:26,2.55,17850.0,UK\n5,71053,INK,1,12/3/2010 9:00,3.39,13047.0,UK\n"
    )
    np.testing.assert_array_equal(matrix.block(), [[nan, 1], [9, 2]])
    assert (*matrix.row_names, *matrix.col_names) == ("13047", "17850", "85123A", "71053")
    assert "1 line with no id; left out 1 line of returns" in matrix.source["summary"]


@pytest.mark.parametrize("header", ["user,item,Note", "gene,sample,count", "subject,condition,time"])
def test_a_measured_value_makes_no_log(header):
    assert read(f"{header}\na,x,4\na,y,2\nb,x,5\n").source["format"] == "long table"


def test_other_numbers_beside_users_and_items():
    text = "order_id,product_id,position,reordered\n1,7,1,0\n1,8,2,1\n2,7,1,1\n"
    with pytest.raises(pf.InputError, match="--format events or --format matrix"):
        read(text)
    np.testing.assert_array_equal(read(text, format="events").block(), [[1, 1], [1, nan]])
    assert read("member,course,weight,height\na,x,70,1.8\nb,x,60,1.6\n").values.tolist() == [
        [70, 1.8],
        [60, 1.6],
    ]


@pytest.fixture(scope="module")
def log():
    """Each user mostly takes items of their own genre, which is the number modulo 3."""
    rng = np.random.default_rng(0)
    is_own = np.arange(150)[:, None] % 3 == np.arange(45) % 3
    users, items = np.nonzero(rng.random(is_own.shape) < np.where(is_own, 0.5, 0.02))
    return pd.DataFrame({"user": users, "item": items})


def test_every_form_of_a_log_gives_the_same_lists(log):
    model = pf.PatternRecommender().fit(log)
    lists = model.recommend_all(3)
    assert (lists.item % 3 == lists.user % 3).mean() > 0.95
    assert lists.merge(log).empty
    assert list(lists) == ["user", "rank", "item", "title", "n_ratings", "reason", "score"]
    np.testing.assert_allclose(model.predict(lists[["user", "item"]]), lists.score, rtol=1e-4)
    plays = np.ceil(np.random.default_rng(0).lognormal(4, 2, len(log)))
    for other in (
        pf.PatternRecommender().fit(log, plays),
        pf.PatternRecommender().fit(log, np.ones(len(log))),
        pf.PatternRecommender(implicit=True).fit(pd.crosstab(log.user, log.item)),
    ):
        pd.testing.assert_frame_equal(other.recommend_all(3), lists)
    assert "which you rated" in pf.PatternRecommender(implicit=False).fit(log, plays).recommend(0).reason[0]


@pytest.mark.parametrize(
    ("header", "verb"),
    [("user,artist,plays", "played"), ("customer,item,quantity", "bought"), ("user,item,count", "chosen")],
)
def test_reasons_say_what_users_did(log, header, verb):
    matrix = read(log.assign(n=7).to_csv(index=False, header=header.split(",")))
    best = pf.recommend(matrix, "4", 3)[0]
    assert best.reason == f"often {verb} with item {best.sources[0]['item']}"
    assert sum(adds for _, adds in best.affinity_terms()) == pytest.approx(best.score, 1e-4)
    assert "rat" not in str(best)
    most = log.item.value_counts().max()
    assert pf.recommend(matrix, "nobody", 1)[0].reason == f"{verb} by {most} users"


def test_a_new_user_gives_items_alone(log, tmp_path):
    model = pf.PatternRecommender().fit(log, titles={item: f"The item {item}" for item in range(45)})
    expected = model.recommend([1, 4, 7], 5)
    assert set(expected.item % 3) == {1}
    for text in ("The item 1\nThe item 4\nThe item 7\n", "item\n1\n4\n7\n", "user,item\nme,1\nme,4\nme,7\n"):
        (tmp_path / "me.csv").write_text(text)
        pd.testing.assert_frame_equal(model.recommend(tmp_path / "me.csv", 5), expected)


def test_what_needs_ratings_is_refused(log):
    with pytest.raises(pf.InputError, match="need ratings"):
        pf.PatternRecommender(rank_by="prediction").fit(log)
    text = log.assign(one=1, day=11).to_csv(index=False, header=False)
    with pytest.raises(pf.InputError, match="--format events"):
        pf.evaluate_ratings(read(text))
    scores = pf.evaluate_ratings(read(text, format="events"))
    assert np.isnan(scores.rmse)
    assert scores.ndcg > 2 * scores.popular_ndcg


def test_the_command_gives_no_rmse_and_saves_the_lists(log, command, tmp_path):
    log.to_csv(tmp_path / "purchases.csv", index=False)
    done = command("recommend", "purchases.csv", "--user", "4", "--evaluate", "-o", "run")
    assert done.stdout.startswith("model\tNDCG\trecall\tcatalogue\n")
    saved = pf.load(tmp_path / "run")
    assert saved[0].reason.startswith("often bought with")
    assert saved[0].reason in (tmp_path / "run/report.html").read_text("utf-8")
    pf.write_report(pf.recommend_all(pf.read(tmp_path / "purchases.csv"), 1), tmp_path / "all.html")
    assert "Prediction" not in (tmp_path / "all.html").read_text("utf-8")


def test_epinions_needs_its_rare_items(data):
    lines = pd.read_csv(data / "known/ratings/epinions.csv.gz")
    train, test = (lines[lines.fold0 == part][["user", "item"]] for part in ("train", "test"))
    assert pf.PatternRecommender().fit(train).evaluate(test).ndcg > 0.165
