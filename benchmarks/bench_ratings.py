"""Recommending, predicting ratings, finding taste groups, and nearest neighbours."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import patternfold as pf
from benchmarks.common import best_time, data_file, is_asked_for, on_each_core, peak_memory, print_table
from benchmarks.ratings_paper import figure_13, paper_movies
from patternfold.datasets import make_ratings

SIZES = {"1 million": ((10_000, 5_000), 10**6), "10 million": ((100_000, 20_000), 10**7)}


def errors(predictions, ratings):
    misses = np.asarray(predictions) - np.asarray(ratings)
    return f"{np.sqrt(np.mean(misses**2)):.4f}", f"{np.abs(misses).mean():.4f}"


def fit_and_predict(train, test, n_jobs=-1):
    model = pf.PatternRecommender(n_jobs=n_jobs).fit(train.iloc[:, :2], train.iloc[:, 2])
    return model.predict(test.iloc[:, :2])


def surprise_models():
    import surprise

    def run(model, train, test):
        ratings = surprise.Dataset.load_from_df(train.iloc[:, :3], surprise.Reader(rating_scale=(0.5, 5)))
        model.fit(ratings.build_full_trainset())
        return [model.predict(user, item).est for user, item in test.iloc[:, :2].to_numpy().tolist()]

    def knn(user_based):
        options = {"name": "pearson_baseline", "user_based": user_based}
        return surprise.KNNBaseline(sim_options=options, verbose=False)

    models = {
        "item KNNBaseline": knn(False),
        "user KNNBaseline": knn(True),
        "SVD": surprise.SVD(random_state=0),
        "SlopeOne": surprise.SlopeOne(),
        "CoClustering": surprise.CoClustering(random_state=0),
        "BaselineOnly": surprise.BaselineOnly(verbose=False),
    }
    if is_asked_for("SVD++"):
        models["SVD++"] = surprise.SVDpp(random_state=0, cache_ratings=True)
    return {f"Surprise {name}": partial(run, model) for name, model in models.items()}


def surprise():
    """MovieLens, holding out every fifth line from the first. Seconds are for fitting and predicting."""
    table = pd.read_csv(data_file("movielens/ratings.csv"))
    train, test = table.drop(table.index[::5]), table[::5]
    ours = {"patternfold": fit_and_predict, "patternfold, one thread": partial(fit_and_predict, n_jobs=1)}

    def lines():
        for name, run in (ours | surprise_models()).items():
            seconds, predictions = best_time(partial(run, train, test), 1)
            yield name, *errors(predictions, test.rating), seconds

    fit_and_predict(train, test)
    print_table(["Model", "RMSE", "MAE", "Seconds"], lines())


def as_lines(ratings):
    cells = ratings.values.tocoo()
    return pd.DataFrame({"user": cells.row, "item": cells.col, "rating": cells.data})


def ndcg(lists, likes):
    """The mean over the users in `likes`, of lists of ten."""
    gains = 1 / np.log2(np.arange(10) + 2)
    scores = (
        gains[np.isin(lists[user], list(liked))].sum() / gains[: len(liked)].sum()
        for user, liked in likes.items()
    )
    return float(np.mean(list(scores)))


def likes_of(lines):
    return lines[lines.rating >= 4].groupby("user")["item"].apply(set)


def movielens():
    return (
        pd.read_csv(data_file("movielens/ratings.csv"))
        .iloc[:, :3]
        .set_axis(["user", "item", "rating"], axis=1)
    )


def as_table(lines):
    """Ratings divided by 5, of the items with five or more."""
    kept = lines[lines.groupby("item")["item"].transform("size") >= 5]
    return kept.pivot(index="user", columns="item", values="rating").fillna(0) / 5


def ease_weights(values):
    """EASE (Steck, 2019), with a penalty that suits MovieLens."""
    inverse = np.linalg.inv(values.T @ values + 150 * np.eye(values.shape[1]))
    return np.eye(len(inverse)) - inverse / np.diag(inverse)


def best_unrated(table, merits):
    best = np.argsort(np.where(table > 0, np.inf, -merits), axis=1)[:, :10]
    return dict(zip(table.index, table.columns.to_numpy()[best], strict=True))


def top_ten():
    """NDCG against held-out ratings of 4 and more, on five splits of MovieLens. Seconds include the fit."""
    ratings = movielens()

    def ours(train, **options):
        model = pf.PatternRecommender(**options).fit(train[["user", "item"]], train.rating)
        return {user: model.recommend(user)["item"] for user in model.users_}

    def runs(seed):
        is_held = np.random.default_rng(seed).random(len(ratings)) < 0.2
        train, likes = ratings[~is_held], likes_of(ratings[is_held])
        table = as_table(train)
        values = table.to_numpy()
        ways = {
            "patternfold": partial(ours, train),
            "EASE": lambda: best_unrated(table, values @ ease_weights(values)),
            "Most liked": lambda: best_unrated(table, (values >= 0.8).sum(axis=0)),
        }
        for name, way in ways.items():
            seconds, lists = best_time(way, 1)
            yield name, ndcg(lists, likes), seconds

    ours(ratings)
    means = (
        pd.DataFrame([run for seed in range(100, 105) for run in runs(seed)]).groupby(0, sort=False).mean()
    )
    print_table(["Model", "NDCG", "Seconds, with the fit"], means.itertuples())


def log_of_events():
    """NDCG on the published first split of Epinions, which has no ratings. Seconds include the fit."""
    lines = pd.read_csv(data_file("known/ratings/epinions.csv.gz"))
    train, test = (lines[lines.fold0 == part][["user", "item"]] for part in ("train", "test"))
    table = pd.crosstab(train.user, train.item).astype(np.float32)
    values = table.to_numpy()
    ways = {
        "patternfold": lambda: (
            pf.PatternRecommender().fit(train).recommend_all().groupby("user")["item"].apply(list)
        ),
        "EASE": lambda: best_unrated(table, values @ ease_weights(values)),
        "Most chosen": lambda: best_unrated(table, values.sum(axis=0)),
    }
    if not is_asked_for("EASE"):  # It takes minutes.
        del ways["EASE"]
    ways["patternfold"]()
    likes = test.groupby("user")["item"].apply(set)
    timed = {name: best_time(way, 1) for name, way in ways.items()}
    print_table(
        ["Model", "NDCG", "Seconds, with the fit"],
        ((name, ndcg(lists, likes), seconds) for name, (seconds, lists) in timed.items()),
    )


def new_users():
    """Each fifth of MovieLens's users is left out, gives a few random ratings, and is judged on the rest."""
    ratings, rng = movielens(), np.random.default_rng(100)
    ratings = ratings.iloc[rng.permutation(len(ratings))]
    figures = []
    for fold in range(5):
        is_new = ratings.user % 5 == fold
        train, new = ratings[~is_new], ratings[is_new & ratings.item.isin(ratings.item[~is_new])]
        model = pf.PatternRecommender().fit(train[["user", "item"]], train.rating)
        model.recommend(train.user.iloc[0])
        table = as_table(train)
        weights, n_likes = ease_weights(table.to_numpy()), (table.to_numpy() >= 0.8).sum(axis=0)
        for count in (3, 10):
            is_given = new.groupby("user").cumcount() < count
            given, likes = new[is_given], likes_of(new[~is_given])
            timed = {
                user: best_time(partial(model.recommend, dict(zip(own.item, own.rating, strict=True))), 1)
                for user, own in given.groupby("user")
            }
            known = given.pivot(index="user", columns="item", values="rating")
            known = known.reindex(columns=table.columns).fillna(0) / 5
            lists = (
                {user: found["item"] for user, (_, found) in timed.items()},
                best_unrated(known, known.to_numpy() @ weights),
                best_unrated(known, n_likes),
            )
            times = [1000 * seconds for seconds, _ in timed.values()]
            figures.append([count, *(ndcg(each, likes) for each in lists), np.median(times)])
    summary = pd.DataFrame(figures).groupby(0).mean()
    header = ["Ratings given", "NDCG", "EASE", "Most liked", "Median ms"]
    print_table(header, summary.itertuples())


def _recommend_in(lines):
    fit_and_predict(*[as_lines(small := make_ratings((300, 200), 6000)[0])] * 2)
    pf.recommend_all(small)
    train, test = lines.drop(lines.index[::5]), lines[::5]
    fitting, model = best_time(partial(pf.PatternRecommender().fit, train.iloc[:, :2], train.rating), 1)
    predicting, predictions = best_time(partial(model.predict, test.iloc[:, :2]), 1)
    return fitting, predicting, errors(predictions, test.rating)[0], best_time(model.recommend_all, 1)[0]


def _discover_in(ratings, groups):
    pf.discover(make_ratings((300, 200), 6000)[0])
    seconds, found = best_time(partial(pf.discover, ratings), 1)
    return seconds, len(found), pf.metrics.recovery(found, groups)


def large():
    """Generated long-tailed ratings with ten planted groups of 50 users x 12 items.

    Fit on four fifths, predict the rest, and list ten items with reasons for every user. Then `discover`.
    """
    made = {size: make_ratings(*SIZES[size], 10, group_shape=(50, 12), random_state=1) for size in SIZES}
    runs = ((size, *peak_memory(_recommend_in, as_lines(made[size][0]))) for size in SIZES)
    header = ["Ratings", "Fit s", "Predict s", "RMSE", "All lists s", "Peak MB"]
    print_table(header, ((size, *figures, peak) for size, peak, figures in runs))
    runs = ((size, *peak_memory(_discover_in, *made[size])) for size in SIZES)
    header = ["Ratings", "Seconds", "Clusters", "Recovery", "Peak MB"]
    print_table(header, ((size, *figures, peak) for size, peak, figures in runs))


def planted_groups():
    """Five groups in 100,000 ratings whose own noise is 0.85 stars. Means of three seeds."""
    cases = {
        "40 x 10, exact": {},
        "40 x 10, on the 30 most rated items": {"among": 30},
        "40 x 10, noise 0.25 stars": {"noise": 0.25},
        "40 x 10, noise 0.4 stars": {"noise": 0.4},
        "12 x 6, exact": {"group_shape": (12, 6)},
        "200 x 5, exact": {"group_shape": (200, 5)},
        "10 x 30, exact": {"group_shape": (10, 30)},
    }

    def scores(options, seed):
        ratings, groups = make_ratings(n_groups=5, random_state=seed, **options)
        found = pf.discover(ratings)
        return pf.metrics.recovery(found, groups), pf.metrics.relevance(found, groups)

    def line(name, options):
        return name, *np.mean([scores(options, seed) for seed in (11, 12, 13)], axis=0)

    print_table(["Groups", "Recovery", "Relevance"], on_each_core(line, cases.items()))


def chance():
    """Biases plus independent noise, rounded to half stars: how many of 25 seeds give any cluster."""

    def finds(freedom, unevenness, seed):
        rng, (n_users, n_items) = np.random.default_rng(seed), (shape := (1000, 200))
        users, items = cells = make_ratings(shape, 20_000, 0, random_state=seed)[0].values.tocoo().coords
        spreads = rng.lognormal(0, unevenness, n_users)[users] * rng.lognormal(0, unevenness, n_items)[items]
        stars = rng.normal(3.6, 0.5, n_users)[users] + rng.normal(0, 0.5, n_items)[items]
        stars += 0.7 * spreads * rng.standard_t(freedom, len(users))
        ratings = csr_array((np.clip(np.rint(2 * stars) / 2, 0.5, 5), cells), shape)
        return len(pf.discover(ratings, absent="missing")) > 0

    cases = {"normal": (1000, 0), "heavy tails": (3, 0), "unequal spreads": (1000, 0.5), "both": (3, 0.5)}

    def line(name, case):
        return name, sum(finds(*case, seed) for seed in range(25))

    print_table(["Noise", "Seeds with a cluster"], on_each_core(line, cases.items()))


def sweep():
    """Seconds on MovieLens through the function and the command, which also starts Python and reads."""
    file = data_file("movielens/ratings.csv")
    ratings = pf.read(file)
    tasks = {
        "recommend": (partial(pf.recommend, ratings, 7), ["recommend", file, "--user", "7"]),
        "evaluate": (partial(pf.evaluate_ratings, ratings), ["recommend", file, "--evaluate"]),
        "similar": (partial(pf.similar, ratings, 7), ["similar", file, "7"]),
        "discover": (partial(pf.discover, ratings), ["discover", file]),
    }

    def line(task):
        function, words = tasks[task]
        words = [sys.executable, "-m", "patternfold", *words]
        command = partial(subprocess.run, words, check=True, capture_output=True)
        return task, best_time(function, 2)[0], best_time(command, 1)[0]

    print_table(["Task", "Function", "Command"], map(line, tasks))


EXPERIMENTS = [
    top_ten,
    log_of_events,
    new_users,
    surprise,
    large,
    planted_groups,
    chance,
    sweep,
    paper_movies,
    figure_13,
]
