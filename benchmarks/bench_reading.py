"""`pf.read`, which is told nothing, against a pandas call that is told everything."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import patternfold as pf
from benchmarks.common import best_time, peak_memory, print_table

TSV = {"sep": "\t", "index_col": 0}


def write_matrix(path, n_rows, n_cols, digits=4, missing=0.0, **options):
    """Repeats a block of rows under new ids, which is far quicker than formatting them all."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(min(n_rows, 1_000_000 // n_cols), n_cols))
    values = values if digits is None else values.round(digits)
    values[rng.random(values.shape) < missing] = np.nan
    options = {"sep": "\t"} | options
    header, *lines = pd.DataFrame(values).add_prefix("s").to_csv(index=False, **options).splitlines()
    with path.open("w") as file:
        file.write(f"gene{options['sep']}{header}\n")
        file.writelines(f"g{i}{options['sep']}{lines[i % len(lines)]}\n" for i in range(n_rows))


def write_ratings(path, n_ratings):
    rng = np.random.default_rng(0)
    users, items = divmod(np.unique(rng.integers(n_ratings // 150 * 30_000, size=n_ratings)), 30_000)
    stars, times = rng.integers(1, 11, len(users)) / 2, rng.integers(9 * 10**8, 16 * 10**8, len(users))
    table = {"userId": users + 1, "movieId": items + 1, "rating": stars, "timestamp": times}
    pd.DataFrame(table).to_csv(path, index=False)


def ours(path):
    return pf.read(path).values


def pandas_ratings(path):
    from scipy.sparse import csr_array

    table = pd.read_csv(path)
    users, items = (pd.factorize(table[key], sort=True)[0] for key in ("userId", "movieId"))
    return csr_array((table["rating"], (users, items)))


def pandas_frame(path, **options):
    return pd.read_csv(path, **TSV | options)


def compare(cases):
    def lines():
        for label, write, peer in cases:
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, "table.txt"))
                our_time, found = best_time(partial(ours, path), 2)
                peer_time, expected = best_time(partial(peer, path), 2)
                if isinstance(expected, pd.DataFrame):
                    np.testing.assert_array_equal(found, expected)
                else:
                    assert (found != expected).nnz == 0
                yield label, path.stat().st_size / 1e6, our_time, peer_time, our_time / peer_time

    print_table(["Table", "MB", "`pf.read`, s", "pandas, s", "Ratio"], lines())


def matrix(n_rows, n_cols, **options):
    return partial(write_matrix, n_rows=n_rows, n_cols=n_cols, **options)


def speed():
    """Seconds, best of two. Values have four decimals and lie between tabs unless stated."""
    german = {"sep": ";", "decimal": ","}
    compare(
        [
            ("20,000 x 1,000", matrix(20_000, 1000), pandas_frame),
            ("20,000 x 1,000, 5% NA", matrix(20_000, 1000, missing=0.05, na_rep="NA"), pandas_frame),
            ("5,000 x 1,000, 17 digits", matrix(5000, 1000, digits=None), pandas_frame),
            ("5,000 x 1,000, decimal commas", matrix(5000, 1000, **german), partial(pandas_frame, **german)),
            ("500 x 20,000", matrix(500, 20_000), pandas_frame),
            ("1,000,000 x 10", matrix(1_000_000, 10), pandas_frame),
            ("20,000 x 50", matrix(20_000, 50), pandas_frame),
            ("3,000 x 20", matrix(3000, 20), pandas_frame),
            ("2,000,000 ratings", partial(write_ratings, n_ratings=2_000_000), pandas_ratings),
        ]
    )


def _shape(read, path):
    return read(path).shape


def memory():
    """Peak memory of a process that reads a table once, and its seconds with start-up."""

    def lines():
        for n_rows in (20_000, 100_000):
            with tempfile.TemporaryDirectory() as folder:
                write_matrix(path := Path(folder, "table.txt"), n_rows, 1000)
                line = [f"{n_rows:,} x 1,000", path.stat().st_size / 1e6]
                for read in (ours, pandas_frame):
                    seconds, (peak, _) = best_time(partial(peak_memory, _shape, read, path), 1)
                    line += [peak, seconds]
                yield line

    print_table(["Table", "MB", "`pf.read`, MB", "s", "pandas, MB", "s"], lines())


def write_salmon(folder, n_samples, n_transcripts):
    """Ten different samples, linked to again and again, and a map that gives each gene four transcripts."""
    rng = np.random.default_rng(0)
    ids = [f"ENST{i:011}.{i % 9 + 1}" for i in range(n_transcripts)]
    pd.Series([f"ENSG{i // 4:011}" for i in range(n_transcripts)], ids).to_csv(folder / "tx2gene.csv")
    lengths = rng.integers(300, 9000, n_transcripts)
    for sample in range(n_samples):
        (path := folder / f"s{sample}/quant.sf").parent.mkdir()
        if sample >= 10:
            path.hardlink_to(folder / f"s{sample % 10}/quant.sf")
            continue
        reads = (rng.lognormal(2, 2, n_transcripts) * (rng.random(n_transcripts) < 0.6)).round(3)
        columns = {"Name": ids, "Length": lengths, "EffectiveLength": (lengths * 0.9013).round(3)}
        columns |= {"TPM": (1e3 * reads / lengths).round(6), "NumReads": reads}
        pd.DataFrame(columns).to_csv(path, sep="\t", index=False)


def _read_folder(folder, gene_map):
    return pf.read(folder, gene_map=gene_map).shape, time.process_time()


def samples():
    """A folder of 500 Salmon samples of 200,000 transcripts, in a new process."""

    def lines(folder):
        for gene_map in (None, folder / "tx2gene.csv"):
            seconds, (peak, (shape, cpu)) = best_time(partial(peak_memory, _read_folder, folder, gene_map), 1)
            yield f"{shape[0]:,} {'genes' if gene_map else 'transcripts'}", seconds, cpu, peak

    with tempfile.TemporaryDirectory() as folder:
        write_salmon(Path(folder), 500, 200_000)
        print_table(["Rows", "Seconds", "CPU seconds", "Peak MB"], lines(Path(folder)))


EXPERIMENTS = [speed, memory, samples]
