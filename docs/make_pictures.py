"""Draw the manual's pictures, with PATTERNFOLD_DATA set: python docs/make_pictures.py"""

import os
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import patternfold as pf

FOLDER = Path(__file__).with_name("pictures")


def real_data() -> Figure:
    files = Path(os.environ["PATTERNFOLD_DATA"], "expression")
    roots = pf.discover(pf.read(files / "arabidopsis_root_hormones_raw_counts.csv"), 8)
    cells = pf.discover(pf.read(files / "10x_pbmc68k_reduced.h5ad", layer="raw"))
    figure = Figure((11.5, 3.7), layout="constrained")
    left, *maps = figure.subplots(1, 3, gridspec_kw={"wspace": 0.04, "width_ratios": (1.35, 1, 1)})
    pf.plot.activity(roots, groups=[name.split("_")[1] for name in roots.matrix.col_names], ax=left)
    left.set_title("Programs in roots under four hormones", loc="left", pad=22)
    left.set(xticks=[], xlabel="15 samples")
    for marker, ax in zip(("NKG7", "CD79A"), maps, strict=True):
        program = next(each for each in cells if marker in each.row_names)
        best = [program.row_names[at] for at in (-program.correlations).argsort()[:3]]
        pf.plot.activity_map(program, ax=ax).set_title(f"Blood cells: {', '.join(best)}, ...", loc="left")
        ax.set(xticks=[], yticks=[])
    return figure


def pattern_cluster() -> Figure:
    values, _ = pf.datasets.make_hidden_blocks((600, 24), 1, cluster_shape=(36, 11), random_state=3)
    genes, samples = (
        [f"{noun}{i}" for i in range(n)] for noun, n in zip(("gene", "s"), values.shape, strict=True)
    )
    cluster = pf.discover(pf.Matrix(values, genes, samples))[0]
    figure = Figure((11.5, 3.7), layout="constrained")
    raw, aligned, context = figure.subplots(1, 3, gridspec_kw={"wspace": 0.06})
    pf.plot.profiles(cluster, ax=raw)
    pf.plot.profiles(cluster, aligned=True, ax=aligned)
    pf.plot.heatmap(cluster, ax=context).set_yticks([])
    return figure


def dimension_clusters() -> Figure:
    found = pf.dimension_clusters(pf.Matrix(pf.datasets.make_point_cloud("river")[0], col_names="xy"))
    figure = Figure((11.5, 3.7), layout="constrained")
    by_dimension, plane, by_cluster = figure.subplots(1, 3, gridspec_kw={"wspace": 0.06})
    pf.plot.points(found, by="dimension", ax=by_dimension)
    pf.plot.plane(found, ax=plane)
    pf.plot.points(found, ax=by_cluster)
    return figure


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for draw in (real_data, pattern_cluster, dimension_clusters):
        path = FOLDER / f"{draw.__name__.replace('_', '-')}.png"
        draw().savefig(path, dpi=140)
        # A palette makes the file much smaller.
        Image.open(path).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


if __name__ == "__main__":
    main()
