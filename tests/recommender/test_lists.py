import inspect
import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score

import patternfold as pf
from patternfold.cli.recommend import recommend as recommend_command
from patternfold.recommender import affinity, regression
from patternfold.recommender.options import RecommenderOptions

TITLES = {0: "Matrix, The (1999)", 1: "Heat (1995)", 2: "Heat (1972)", 3: "7", 4: "Seven (Se7en) (1995)"}


def genres(seed=0, n_users=400):
    """Each user mostly rates one of four genres (item % 4), and dislikes the items from 60 on."""
    rng = np.random.default_rng(seed)
    is_own = np.arange(n_users)[:, None] % 4 == np.arange(80) % 4
    users, items = np.nonzero(rng.random(is_own.shape) < np.where(is_own, 0.5, 0.04))
    ratings = np.clip(np.rint(rng.normal(np.where(items < 60, 4.2, 1.5), 0.7)), 1, 5)
    return pd.DataFrame({"user": users, "item": items, "rating": ratings})


def fit(lines, **options):
    return pf.PatternRecommender(**options).fit(lines[["user", "item"]], lines.rating, titles=TITLES)


@pytest.fixture(scope="module")
def model():
    return fit(genres())


def test_lists_hold_unrated_items_of_the_users_genre_that_people_like(model):
    lists = model.recommend_all(3)
    assert lists.user.tolist() == np.repeat(range(400), 3).tolist()
    assert (lists.item % 4 == lists.user % 4).mean() > 0.95
    assert (lists.item < 60).mean() > 0.95
    assert lists.merge(genres()).empty
    assert (lists.groupby("user").score.diff().dropna() <= 0).all()
    np.testing.assert_allclose(lists.prediction, model.predict(lists[["user", "item"]]))


@pytest.mark.parametrize("rank_by", ["relevance", "prediction"])
def test_a_list_is_the_same_alone_in_a_loop_and_among_all(model, rank_by):
    users = [*range(0, 60, 2), 399, 7, 7]
    lists = model.recommend_all(4, users=users, rank_by=rank_by)
    for other in (model, pickle.loads(pickle.dumps(model)), fit(genres(), n_jobs=1)):
        for user in users:
            alone = other.recommend(user, 4, rank_by=rank_by)
            expected = lists[lists.user == user].drop(columns=["user", "rank"]).reset_index(drop=True)
            pd.testing.assert_frame_equal(alone, expected)
            alone.loc[0, "score"] = -1
    assert len(model.recommend(7, 6)) == 6


def test_every_unrated_item_can_be_listed_also_past_the_head(monkeypatch):
    monkeypatch.setattr(affinity, "_SMALLEST_HEAD", 20)
    monkeypatch.setattr(affinity, "_LARGEST_HEAD", 20)
    monkeypatch.setattr(affinity, "_FEWEST_RATINGS", 65)
    lines = genres()
    model, unrated = fit(lines), set(range(80)) - set(lines.item[lines.user == 5])
    assert sorted(model.recommend(5, 10**12).item) == sorted(unrated)
    counts = lines.item.value_counts()
    assert set(model.recommend(5, 80, min_ratings=65).item) == unrated & set(counts.index[counts >= 65])


def test_the_local_weights_are_non_negative_ridge_regressions():
    values = np.random.default_rng(0).random((900, 12)) < np.linspace(0.2, 0.7, 12)
    values = (values | values[:, :1]).astype(np.float32)
    weights = regression.regress_on_neighbours(csr_array(values), 12, 1).toarray()
    for item in range(12):
        others = np.delete(values, item, axis=1)
        exact, _ = nnls(np.r_[others, regression._RIDGE**0.5 * np.eye(11)], np.r_[values[:, item], [0] * 11])
        np.testing.assert_allclose(weights[:, item], np.insert(exact, item, 0), atol=0.01)


def test_shown_terms_add_up_to_the_prediction_and_the_score(model):
    lines = genres()
    own = lines[lines.user == 3].set_index("item").rating
    for line in model.recommend(3, 5).itertuples():
        why = model.explain(3, line.item)
        terms = why.prediction_terms()
        assert len(terms) == 12
        assert sum(term.weight for term in terms) == pytest.approx(1)
        rest = why.neighbours[10:]
        assert terms[-2].vote == pytest.approx(np.average(rest.rating + rest.offset, weights=rest.weight))
        assert np.clip(sum(term.vote * term.weight for term in terms), 1, 5) == pytest.approx(line.prediction)
        assert {source["item"]: source["rating"] for source in why.sources} == own.to_dict()
        assert sum(adds for _, adds in why.affinity_terms()) * why.liking == pytest.approx(line.score, 1e-4)
        best = next(source for source in why.sources if source["rating"] >= 4)
        assert why.reason == line.reason
        assert line.reason.endswith(f"{best['title']}, which you rated {best['rating']:g}")


def test_a_new_user_is_served_like_a_known_one_and_changes_nothing(model):
    lines = genres()
    before = model.recommend(0)
    own = lines[lines.user == 9].set_index("item").rating
    assert set(model.recommend(own, 3).item) <= set(model.recommend(9, 6).item)
    assert set(model.recommend({9: 5, 13: 4, 17: 5}, 5).item % 4) == {1}
    harsh, kind = (model.explain(dict.fromkeys([9, 13, 17, 21], rating), 25).prediction for rating in (2, 5))
    assert harsh + 1 < kind
    pd.testing.assert_frame_equal(model.recommend({}), model.recommend("nobody"))
    pd.testing.assert_frame_equal(model.recommend(0), before)


@pytest.mark.parametrize(
    "text",
    [
        "0,5\n1,2.5\n3,4\n4,1\n",
        'title,rating\n"Matrix, The (1999)",5\nheat (1995),2.5\n7,4\nSeven,1\nHeat (1972),\n',
        "\ufeffNote;Film\r\n5;The Matrix\r\n2,5;Heat (1995)\r\n4;7\r\n1;Seven (1995)\r\n",
        "userId,movieId,rating,timestamp\n2,0,5,9648\n2,1,1,9649\n2,3,4,9650\n2,4,1,9651\n2,1,2.5,9652\n",
        "n\tName\tYour Rating\n1\tMatrix\t5\n2\tHeat (1995)\t2.5\n3\t7\t4\n4\tseven\t1\n",
    ],
)
def test_a_new_users_file(model, tmp_path, text):
    (tmp_path / "me.csv").write_bytes(text.encode())
    expected = model.recommend({0: 5, 1: 2.5, 3: 4, 4: 1})
    pd.testing.assert_frame_equal(model.recommend(tmp_path / "me.csv"), expected)


def test_digits_are_a_title_among_titles_and_a_number_is_an_id(model):
    for given, meant in (({"7": 5, "Seven": 4}, [3, 4]), ({7: 5, "Seven": 4}, [4, 7]), ({"7": 5}, [7])):
        assert sorted(source["item"] for source in model.explain(given, 20).sources) == meant


def test_a_new_users_unknown_items_are_named(model):
    with pytest.warns(UserWarning, match="not known: Alien"):
        found = model.recommend(pd.DataFrame({"film": ["Alien", "Seven"], "stars": [5, 4]}))
    pd.testing.assert_frame_equal(found, model.recommend({4: 4}))


@pytest.mark.parametrize(
    ("user", "options", "message"),
    [
        ({"Heat": 5}, {}, r"could be Heat \(1995\) with id 1, Heat \(1972\) with id 2"),
        ({"Heet (1995)": 5}, {}, r"did you mean Heat \(1995\)"),
        ({1: 9}, {}, "from 1 to 5"),
        ({1: "good"}, {}, "from 1 to 5"),
        ([1, 2], {}, "expected an id"),
        (1, {"rank_by": "best"}, "rank_by must be"),
        (1, {"n": 0}, "n must be"),
    ],
)
def test_bad_requests(model, user, options, message):
    with pytest.raises(pf.InputError, match=message):
        model.recommend(user, **options)


def test_evaluation_agrees_with_scikit_learn():
    lines = genres()
    train, test = lines.drop(lines.index[::5]), lines[::5]
    model = fit(train)
    scores = model.evaluate(test[["user", "item"]], test.rating, n=5)
    likes = pd.crosstab(*test[test.rating >= 4][["user", "item"]].T.to_numpy())
    likes = likes.reindex(columns=range(80), fill_value=0)
    lists = model.recommend_all(5, users=likes.index)
    ours = lists.pivot(index="user", columns="item", values="score").reindex(columns=range(80)).fillna(-1)
    assert (scores.n_users, scores.like_threshold) == (len(likes), 4)
    assert scores.ndcg == pytest.approx(ndcg_score(likes, ours, k=5))
    assert scores.recall == pytest.approx(((likes * (ours >= 0)).sum(axis=1) / likes.sum(axis=1)).mean())
    assert scores.catalogue_coverage == lists.item.nunique() / 80
    popularity = np.bincount(train.item, train.rating >= 4) - np.arange(80) / 100
    popular = np.where(pd.crosstab(train.user, train.item).loc[likes.index], -1, popularity)
    assert scores.popular_ndcg == pytest.approx(ndcg_score(likes, popular, k=5))
    assert scores.ndcg > 3 * scores.popular_ndcg


@pytest.mark.parametrize(
    ("ratings", "like"), [(np.arange(1, 11) / 2, 4), (np.arange(1, 11), 8), ([0] * 9 + [1], 1), ([3], 3)]
)
def test_a_like_follows_the_scale(ratings, like):
    pairs = [(0, item) for item in range(len(ratings))]
    assert pf.PatternRecommender().fit(pairs, ratings).like_threshold_ == like


def test_lists_do_not_depend_on_the_ratings_units(model):
    lines = genres()
    shifted = fit(lines.assign(rating=20 * lines.rating - 60)).recommend_all(3)
    assert (shifted.item == model.recommend_all(3).item).mean() > 0.99


def test_the_functions_the_estimator_and_the_command_have_the_same_options():
    defaults = pf.PatternRecommender().get_params()
    assert set(defaults) == {field.name for field in fields(RecommenderOptions)}
    flags = {"n_jobs": "jobs", "random_state": "seed"}
    for way in (pf.recommend, pf.recommend_all, pf.evaluate_ratings, recommend_command):
        parameters = inspect.signature(way).parameters
        names = flags if way is recommend_command else {}
        assert {name: parameters[names.get(name, name)].default for name in defaults} == defaults


def test_a_drawn_seed_is_recorded_and_repeats_the_run():
    table = genres().pivot(index="user", columns="item", values="rating")
    first = pf.recommend(table, 3, random_state=np.random.RandomState(1))
    again = pf.recommend(table, 3, random_state=first.parameters["random_state"])
    pd.testing.assert_frame_equal(first.to_frame(), again.to_frame())


def test_the_command_for_all_users_and_for_a_new_one(model, command, tmp_path):
    genres().to_csv(tmp_path / "r.csv", index=False)
    command("recommend", "r.csv", "--all", "-n", "2", "-o", "run")
    table = pd.read_csv(tmp_path / "run/recommendations.tsv", sep="\t")
    assert (table["rank"].tolist(), table.user.nunique()) == ([1, 2] * 400, 400)
    assert (table.item % 4 == table.user % 4).mean() > 0.95
    assert pf.load(tmp_path / "run").to_frame().reason.tolist() == table.reason.tolist()
    assert "Lists for 400 users" in (tmp_path / "run/report.html").read_text()
    (tmp_path / "me.csv").write_text("item,rating\n9,5\n13,4\n17,5\n999,3\n")
    done = command("recommend", "r.csv", "--new-user", "me.csv", "-n", "3")
    assert [int(line.split("\t")[0]) % 4 for line in done.stdout.splitlines()[1:]] == [1, 1, 1]
    assert "not known: 999" in done.stderr


def test_movielens_lists_double_the_ndcg_of_popularity(data):
    scores = pf.evaluate_ratings(pf.read(data / "movielens/ratings.csv"))
    assert scores.ndcg > max(0.32, 1.9 * scores.popular_ndcg)
