"""Dimension Induced Clustering: accuracy, the paper's experiments, and their figures."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import HDBSCAN, OPTICS, cluster_optics_dbscan, cluster_optics_xi

import patternfold as pf
from benchmarks.common import OUTPUT, data_file, on_each_core, print_table
from patternfold.datasets import label_error, make_fractal, make_low_rank, make_point_cloud
from patternfold.datasets.points import POINT_CLOUDS
from patternfold.dimension.plane import Standardiser, fit_plane

SEEDS = range(1000, 1010)


def _save(figure, name):
    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / f"{name}.png", dpi=110)
    print(f"\nFigure: {OUTPUT / name}.png")


def _grid(rows, cols):
    figure = Figure((3.6 * cols, 3.2 * rows), layout="constrained")
    return figure, figure.subplots(rows, cols, squeeze=False)


def _scatter(axes, x, y, labels, title, x_label="", y_label=""):
    axes.scatter(x, y, s=5, linewidths=0, c=[f"C{label}" if label >= 0 else "0.7" for label in labels])
    axes.set(title=title, xlabel=x_label, ylabel=y_label)


def _mean_error(name, seeds=SEEDS, **options):
    clouds = (make_point_cloud(name, random_state=seed) for seed in seeds)
    errors = [label_error(y, pf.dimension_clusters(X, y.max() + 1, **options).labels) for X, y in clouds]
    return f"{100 * np.mean(errors):.1f}"


def accuracy():
    """Error in percent, as a mean of ten seeds, given the number of clusters; and how often it is chosen."""

    def line(name):
        turned = [make_point_cloud(name, rotate=True, random_state=seed) for seed in SEEDS]
        right = sum(pf.dimension_clusters(X).n_clusters == y.max() + 1 for X, y in turned)
        return name, _mean_error(name), _mean_error(name, method="paper"), f"{right} of {len(turned)}"

    print_table(
        ["Cloud", "Default", '`method="paper"`', "Right number"], on_each_core(line, zip(POINT_CLOUDS))
    )


def published():
    """The published method's error in percent, as a mean of 100 seeds, beside the paper's own (quoted)."""
    quoted = {"flat2in3": "8.1", "flat40in50": "1.2"}
    settings = {"Defaults": {}, "`k_min=10`": {"k_min": 10}, "Euclidean": {"metric": "euclidean"}}

    def line(name):
        errors = (_mean_error(name, seeds=range(2000, 2100), method="paper", **s) for s in settings.values())
        return name, quoted[name], *errors

    print_table(["Cloud", "Published (quoted)", *settings], on_each_core(line, zip(quoted)))


def one_population():
    """Runs, of ten, in which a single population gives one cluster."""
    widths = (1, 2, 3, 10, 50)

    def ones(law, shape):
        clouds = (getattr(np.random.default_rng(seed), law)(size=shape) for seed in SEEDS)
        return sum(pf.dimension_clusters(points).n_clusters == 1 for points in clouds)

    def line(n_points, law):
        return law, n_points, *(ones(law, (n_points, width)) for width in widths)

    lines = on_each_core(line, product((100, 1000, 5000), ("uniform", "normal")))
    print_table(["Law", "Points", *(f"{width}-D" for width in widths)], lines)


def flats():
    """The paper's flats, and its river and lake: the truth, the published method and the default."""
    names = {"flat2in3": (0, 2), "flat40in50": (0, 49), "river": (0, 1)}
    figure, grid = _grid(len(names), 4)
    for row, (name, shown) in zip(grid, names.items(), strict=True):
        points, truth = make_point_cloud(name, random_state=SEEDS[0])
        view, axes_names = points[:, shown].T, [f"coordinate {axis + 1}" for axis in shown]
        paper, refined = (
            pf.dimension_clusters(points, truth.max() + 1, method=m) for m in ("paper", "refined")
        )
        by_dimension = truth.max() - truth
        _scatter(row[0], *view, by_dimension, f"{name}: truth", *axes_names)
        _scatter(row[1], paper.dimension, paper.density, by_dimension, "truth in the plane", "d", "c")
        for axes, found in zip(row[2:], (paper, refined), strict=True):
            title = f"{found.parameters['method']}: {label_error(truth, found.labels):.1%} wrong"
            _scatter(axes, *view, found.labels, title, *axes_names)
    _save(figure, "dimension_flats")


def _best_density_labels(points, truth):
    """OPTICS's and HDBSCAN's labels at whichever setting is nearest the truth. Noise counts as a cluster."""
    by_optics = []
    for min_samples in (10, 50):
        fit = OPTICS(min_samples=min_samples).fit(points)
        plot = {"reachability": fit.reachability_, "ordering": fit.ordering_}
        for eps in np.quantile(fit.core_distances_, np.linspace(0.02, 0.98, 49)):
            by_optics.append(cluster_optics_dbscan(core_distances=fit.core_distances_, eps=eps, **plot))
        for xi in (0.005, 0.02, 0.05):
            found = cluster_optics_xi(
                predecessor=fit.predecessor_, min_samples=min_samples, min_cluster_size=0.04, xi=xi, **plot
            )
            by_optics.append(found[0])
    by_hdbscan = [
        HDBSCAN(size, min_samples, allow_single_cluster=single, copy=True).fit_predict(points)
        for size in (50, 200)
        for min_samples in (5, 25)
        for single in (False, True)
    ]
    return [min(tries, key=lambda labels: label_error(truth, labels)) for tries in (by_optics, by_hdbscan)]


def density_methods():
    """Error in percent on one seed. OPTICS and HDBSCAN get their best setting for each cloud."""
    methods, drawn = ["patternfold", "OPTICS", "HDBSCAN"], {"river": (0, 1), "nested3": (1, 2)}
    figure, grid = _grid(len(drawn), len(methods))

    def label(name):
        points, truth = make_point_cloud(name, random_state=SEEDS[0])
        return (
            name,
            points,
            truth,
            [pf.dimension_clusters(points).labels, *_best_density_labels(points, truth)],
        )

    def line(name, points, truth, found):
        errors = [label_error(truth, labels) for labels in found]
        if name in drawn:
            for axes, method, labels, error in zip(
                grid[list(drawn).index(name)], methods, found, errors, strict=True
            ):
                _scatter(axes, *points[:, drawn[name]].T, labels, f"{name}, {method}: {error:.1%} wrong")
        return name, *(f"{100 * error:.1f}" for error in errors)

    print_table(["Cloud", *methods], (line(*run) for run in on_each_core(label, zip(POINT_CLOUDS))))
    _save(figure, "dimension_density_methods")


def fractals():
    """Correlation dimension of 20,000 points: the lowest and highest of ten seeds."""

    def circle(seed):
        angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, 20_000)
        return np.column_stack([np.cos(angles), np.sin(angles)])

    shapes = {
        "circle": (circle, 1),
        "Sierpinski triangle": (lambda seed: make_fractal("sierpinski", random_state=seed), np.log2(3)),
        "Cantor set": (lambda seed: make_fractal("cantor", random_state=seed), 1 / np.log2(3)),
    }
    figure, (row,) = _grid(1, len(shapes))

    def line(axes, name):
        make, truth = shapes[name]
        integrals = [pf.correlation_integral(make(seed)) for seed in SEEDS]
        radii, fractions, fitted, slope, intercept = integrals[0]
        axes.loglog(radii, fractions, ".", markersize=3)
        axes.loglog(radii[fitted], np.exp(intercept) * radii[fitted] ** slope)
        axes.set(title=f"{name}: {slope:.3f}", xlabel="r", ylabel="C(r)")
        slopes = [integral.dimension for integral in integrals]
        return name, *(f"{value:.3f}" for value in (truth, min(slopes), max(slopes)))

    print_table(["Shape", "True", "Lowest", "Highest"], map(line, row, shapes, strict=False))
    _save(figure, "dimension_fractals")


def _cell_f1(found, rows, cols):
    if found is None:
        return 0.0
    shared = np.isin(found.rows, rows).sum() * np.isin(found.cols, cols).sum()
    return 2 * shared / (len(found.rows) * len(found.cols) + len(rows) * len(cols))


def submatrix():
    """Cell F1 for a block in 1000 x 1000 normal noise, as a mean of ten seeds (three for "paper")."""
    methods = {"refined": SEEDS, "paper": SEEDS[:3]}

    def score(side, rank, method):
        planted = (make_low_rank(block=(side, side), ranks=rank, random_state=s) for s in methods[method])
        scores = [_cell_f1(pf.low_rank_submatrix(X, method=method), *block) for X, [block] in planted]
        return f"{np.mean(scores):.2f}"

    def line(side, rank):
        return side, rank, *(score(side, rank, method) for method in methods)

    def in_noise(method):
        noises = (np.random.default_rng(seed).normal(size=(1000, 1000)) for seed in methods[method])
        nones = sum(pf.low_rank_submatrix(noise, method=method) is None for noise in noises)
        return f"{method}: None in {nones} of {len(methods[method])} matrices of pure noise"

    lines = on_each_core(line, product((100, 50, 30), (2, 5)))
    print_table(["Side", "Rank", "Default", '`method="paper"`'], lines)
    print("", *on_each_core(in_noise, zip(methods)), sep="\n")

    values, [(rows, cols)] = make_low_rank(random_state=SEEDS[0])
    figure, (row,) = _grid(1, 3)
    for axes, name, lines, members in zip(
        row, ("rows", "columns"), (values, values.T), (rows, cols), strict=False
    ):
        found = pf.dimension_clusters(lines, 2, method="paper")
        inside = np.isin(np.arange(len(lines)), members).astype(int)
        _scatter(axes, found.dimension, found.density, inside, f"{name} (orange: in the block)", "d", "c")
    for method in methods:
        found = pf.low_rank_submatrix(values, method=method)
        row[2].semilogy(np.arange(1, 21), found.singular_values[:20], "o-", label=method)
    row[2].set(title="singular values of the block found", xticks=[1, 5, 10, 15, 20])
    row[2].legend()
    _save(figure, "dimension_submatrix")


def yeast():
    """The yeast genes in three clusters by d alone, by c alone and by both."""
    genes = pf.read(data_file("yeast/yeast.matrix"), missing=-1)
    both = pf.dimension_clusters(genes, 3, method="paper")
    known = np.isfinite(both.dimension)
    d, c = both.dimension[known], both.density[known]

    def alone(feature):
        return fit_plane(Standardiser.fit(feature[None]).scale(feature[None]), 3).posteriors.argmax(axis=0)

    ways = {"d alone": alone(d), "c alone": alone(c), "both": both.labels[known]}
    ways["default method"] = pf.dimension_clusters(genes, 3).labels[known]
    figure, grid = _grid(2, len(ways))
    values = genes.values[known]

    def line(column, way):
        labels = ways[way]
        _scatter(column[0], d, c, labels, way, "d", "c")
        _scatter(
            column[1], np.nanmean(values, axis=1), np.nanstd(values, axis=1), labels, "", "mean level", "sd"
        )
        sizes = ", ".join(f"{size:,}" for size in sorted(np.bincount(labels)))
        return way, sizes, f"{label_error(ways['both'], labels):.0%}"

    print_table(["Clustered by", "Sizes", "Differs from both"], map(line, grid.T, ways, strict=False))
    print(f"\nClusters chosen by the default method: {pf.dimension_clusters(genes).n_clusters}")
    _save(figure, "dimension_yeast")


EXPERIMENTS = [accuracy, published, one_population, flats, density_methods, fractals, submatrix, yeast]
