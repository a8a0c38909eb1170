import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold

import patternfold as pf
from patternfold.recommender import sides

VIEWERS = {"ann": [1, 2, 3, 6, 7], "bob": [2, 3, 4, 7], "cy": [4, 5, 6, 9, 9]}
LINES = [(name, film, rating) for name, row in VIEWERS.items() for film, rating in enumerate(row, 10)]


def tastes(seed=0, strength=1.0, shape=(120, 60)):
    """Half-star ratings from four kinds of user, as (pairs, ratings) in random order."""
    rng = np.random.default_rng(seed)
    values = 3 + strength * rng.normal(size=(4, shape[1]))[rng.integers(4, size=shape[0])]
    values += rng.normal(0, 0.4, (shape[0], 1)) + rng.normal(0, 0.4, shape)
    pairs = rng.permutation(np.argwhere(rng.random(shape) < 0.4))
    return pairs, np.clip(np.rint(2 * values[tuple(pairs.T)]) / 2, 0.5, 5)


def test_the_papers_three_viewers():
    model = pf.PatternRecommender().fit([line[:2] for line in LINES], [line[2] for line in LINES])
    assert 7 <= model.predict([("bob", 14)])[0] <= 8
    users = model.explain("bob", 14).neighbours.query("kind == 'user'").set_index("neighbour")
    assert users.offset.to_dict() == {"ann": 1, "cy": -2}
    assert users.shared.tolist() == [[10, 11, 12, 13]] * 2
    assert model.recommend("bob").item.tolist() == [14]
    words = "user cy rated it 9, and you rate about 2 lower on all 4 items you have in common"
    assert words in str(model.explain("bob", 14))


def test_explanations_add_up_and_hold_in_the_data():
    pairs, ratings = tastes()
    table = pd.DataFrame({"user": pairs[50:, 0], "item": pairs[50:, 1], "rating": ratings[50:]})
    table = table.pivot(index="user", columns="item", values="rating")
    model = pf.PatternRecommender(delta=1).fit(pairs[50:], ratings[50:])
    for (user, item), predicted in zip(pairs[:6], model.predict(pairs[:50]), strict=False):
        why = model.explain(user, item)
        lines = why.neighbours
        mean = why.baseline * why.baseline_weight + (lines.rating + lines.offset) @ lines.weight
        assert np.clip(mean, 0.5, 5) == pytest.approx(predicted) == why.prediction
        assert lines.weight.sum() + why.baseline_weight == pytest.approx(1)
        assert set(lines.kind) == {"user", "item"}
        for line in lines.itertuples():
            side, own, target = (table.T, user, item) if line.kind == "user" else (table, item, user)
            gaps = (side[own] - side[line.neighbour]).dropna()
            shared = gaps[line.shared]
            assert (line.rating, line.n_compared) == (side[line.neighbour][target], len(gaps))
            assert np.ptp(shared) <= 1
            assert shared.mean() == pytest.approx(line.offset, abs=1e-6)
            assert len(shared) == max(((gaps.values >= low) & (gaps.values <= low + 1)).sum() for low in gaps)


def test_neighbours_help_where_there_are_tastes_and_do_no_harm_where_there_are_none():
    for strength, most in ((1, 0.6), (0, 1.01)):
        pairs, ratings = tastes(1, strength, (300, 80))
        errors = (
            pf.PatternRecommender().fit(pairs[1500:], ratings[1500:]).evaluate(pairs[:1500], ratings[:1500])
        )
        assert errors.rmse < most * errors.baseline_rmse


def test_results_depend_on_neither_threads_nor_order_nor_the_form_of_input():
    pairs, ratings = tastes(shape=(300, 200))
    asked = np.array([(user, item) for user in (0, 1) for item in range(200)] + [(u, 3) for u in range(300)])
    first = pf.PatternRecommender(n_jobs=1).fit(pairs, ratings)
    expected = first.predict(asked)
    assert [first.predict([pair])[0] for pair in asked[::70]] == expected[::70].tolist()
    np.testing.assert_array_equal(first.predict(asked[:200]), expected[:200])
    sparse = csr_array((ratings, pairs.T))
    for model in (
        pf.PatternRecommender(n_jobs=3).fit(pairs[::-1].astype(float), ratings[::-1]),
        pf.PatternRecommender().fit(sparse, absent="missing"),
        pf.PatternRecommender().fit(pf.Matrix(sparse, range(300), range(200), absent="missing").to_frame()),
        pickle.loads(pickle.dumps(first)),
    ):
        np.testing.assert_array_equal(model.predict(asked), expected)
    tenfold = pf.PatternRecommender().fit(pairs, 10 * ratings - 20)
    np.testing.assert_allclose(tenfold.predict(asked), 10 * expected - 20, atol=0.3)


def test_only_the_busiest_vote_when_there_are_too_many(monkeypatch):
    pairs, ratings = tastes()
    monkeypatch.setattr(sides, "_MOST_WORK", 50_000)
    model = pf.PatternRecommender().fit(pairs[300:], ratings[300:])
    sizes = np.bincount(pairs[300:, 0])
    voters = model.explain(*pairs[0]).neighbours.query("kind == 'user'").neighbour.tolist()
    assert sizes[voters].min() > np.median(sizes)
    errors = model.evaluate(pairs[:300], ratings[:300])
    assert errors.rmse < 0.8 * errors.baseline_rmse


def test_the_order_by_prediction_has_the_best_unrated_items_under_the_users_ids():
    pairs, ratings = tastes()
    frame = pd.DataFrame({"user": pairs[:, 0] * 7, "item": [f"film {item}" for item in pairs[:, 1]]})
    model = pf.PatternRecommender().fit(frame, ratings, titles={f"film {i}": f"Title {i}" for i in range(60)})
    unrated = sorted(set(frame.item) - set(frame.item[frame.user == 14]))
    predictions = pd.Series(model.predict([(14, item) for item in unrated]), unrated)
    best = model.recommend(14, 5, rank_by="prediction")
    assert best.prediction.tolist() == predictions.nlargest(5).tolist() == predictions[best.item].tolist()
    assert best.title.tolist() == [item.replace("film", "Title") for item in best.item]


def test_strangers_get_the_biases():
    pairs = [(user, item) for user in "abc" for item in "xyz"]
    model = pf.PatternRecommender().fit(pairs, [5, 4, 3, 4, 3, 2, 3, 2, 1])
    generous, good, neither = model.predict([("a", "new"), ("new", "x"), ("new", None)])
    assert min(generous, good) > neither == 3
    assert model.explain("new", "x").neighbours.empty
    assert model.recommend("new").item.tolist() == ["x", "y", "z"]


def test_zero_is_a_rating_and_the_last_of_a_repeated_pair_counts():
    model = pf.PatternRecommender().fit([(1, 1), (1, 2), (2, 1), (2, 2), (1, 2)], [0, 4, 0, np.nan, 1])
    assert model.scale_ == (0, 1)
    assert model.explain(2, 2).neighbours.query("kind == 'user'").shared.tolist() == [[1]]
    assert pf.PatternRecommender().fit([(1, 1), (2, 2)], [3, 3]).predict([(1, 2)]).tolist() == [3]


def test_continuous_ratings_in_a_grid_search():
    pairs, ratings = tastes()
    ratings = ratings + np.random.default_rng(0).normal(0, 0.1, len(ratings))
    search = GridSearchCV(pf.PatternRecommender(), {"delta": [0.5, 1]}, cv=KFold(3), error_score="raise")
    assert search.fit(pairs, ratings).best_score_ > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(1, 2, 3)], [1]), "shape"),
        (([(1, 2)], [1, 2]), "2 ratings for 1 pairs"),
        (([(1, 2)], ["good"]), "must be numbers"),
        (([(1, None)], [1]), "lacks"),
        (([(1, 2)], [np.nan]), "no ratings"),
        (([(1, 2)], [np.inf]), "infinite"),
        (([(1, 2, 5), (1, 3, 4)],), "ratings as y"),
        ((csr_array(np.eye(3)),), "absent="),
        ((np.eye(6),), "--missing 0"),
        ((pf.Matrix(csr_array(np.eye(3)), absent="zero"),), "unrated is not zero"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(pf.InputError, match=message):
        pf.PatternRecommender().fit(*arguments)


def test_predicting_before_fitting():
    with pytest.raises(NotFittedError):
        pf.PatternRecommender().predict([(1, 2)])


def test_movielens_beats_item_knn(data):
    lines = pd.read_csv(data / "movielens/ratings.csv")
    test, train = lines[::5], lines.drop(lines.index[::5])
    model = pf.PatternRecommender().fit(train[["userId", "movieId"]], train.rating)
    assert np.sqrt(np.mean((model.predict(test[["userId", "movieId"]]) - test.rating) ** 2)) <= 0.845


def test_the_command(command, tmp_path):
    pd.DataFrame(LINES, columns=["user", "movie", "rating"]).to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "t.csv").write_text("movie,title\n13,Old\n14,=New\n")
    done = command("recommend", "r.csv", "--user", "Bob", "--titles", "t.csv", "--evaluate", "-o", "run")
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    assert [line[0] for line in lines] == ["model", "patterns", "biases", "popularity", "item", "14"]
    assert "\t'=New\t" in (tmp_path / "run/recommendations.tsv").read_text()
    (saved,) = pf.load(tmp_path / "run")
    assert (saved.title, saved.neighbours.offset[:2].tolist()) == ("=New", [1, -2])
    assert saved.prediction == pytest.approx(float(lines[-1][2]), abs=0.01)
    refused = command("recommend", "r.csv")
    assert (refused.returncode, "--user" in refused.stderr) == (2, True)
