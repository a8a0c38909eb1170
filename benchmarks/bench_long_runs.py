"""Long runs: streaming, a Dask cluster, many workers and many rows."""

import heapq
import tempfile
import time
import warnings
from itertools import count

from distributed import Client, LocalCluster

import patternfold as pf
from benchmarks.common import best_time, peak_memory, print_table
from benchmarks.mining_cases import Case
from patternfold.mining.building import Resources
from patternfold.mining.options import MiningOptions
from patternfold.mining.planning import on_grid
from patternfold.mining.schedule import Schedule
from patternfold.mining.tree import PathRange

MINUTE_RUN = Case("Spellman", 0.09, 60, 4)


def _stream(n_clusters):
    warnings.simplefilter("ignore", pf.IncompleteWarning)
    case = Case("yeast", 20, 4, 4)
    with tempfile.TemporaryDirectory() as folder:
        seconds, found = best_time(
            lambda: pf.mine(case.matrix(), *case[1:], max_clusters=n_clusters, checkpoint=folder), 1
        )
        opening, loaded = best_time(lambda: pf.load(folder))
        return len(found), sum(batch.nbytes for batch in loaded.batches) / 1e6, seconds, opening


def streaming():
    """The first clusters of yeast at δ=20, 4 x 4, written to disk as they are found."""
    measured = (peak_memory(_stream, n) for n in (5_000_000, 50_000_000))
    header = ["Clusters", "MB on disk", "Seconds", "Seconds to open", "Peak MB"]
    print_table(header, ((*figures, peak) for peak, figures in measured))


def cluster():
    """Seconds for Spellman at δ=0.09, 60 x 4, on one-thread Dask workers."""
    matrix, times = MINUTE_RUN.matrix(), []
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    for n_workers in (1, 2):
        with (
            LocalCluster(n_workers=n_workers, threads_per_worker=1, **local) as workers,
            Client(workers) as client,
        ):
            pf.count(matrix, 0.02, 40, 4, client=client)
            times.append(
                best_time(lambda client=client: pf.mine(matrix, *MINUTE_RUN[1:], client=client), 1)[0]
            )
    print_table(["One worker", "Two workers", "Gain"], [(*times, times[0] / times[1])])


def many_workers(n_workers=64):
    """The same run under the real schedule for 64 workers, on a simulated clock.

    Each task is run and timed, on its worker's own cursor. The network's delay is left out.
    """
    alone = Resources("block", 1, None, lambda: None)
    gridded = on_grid(MINUTE_RUN.matrix(), MiningOptions(*MINUTE_RUN[1:]))
    search = gridded.plans(*MINUTE_RUN[2:], "auto", alone).by_columns().search
    schedule = Schedule(PathRange((0,), (search.n_roots,)), n_workers, remote=True)
    idle = [search.cursor() for _ in range(n_workers)]
    running, tickets = [], count()
    clock = busy = 0.0
    while not schedule.finished:
        while idle and (order := schedule.take()):
            cursor, start = idle.pop(), time.thread_time()
            outcome = cursor.run(*order)
            seconds = time.thread_time() - start
            busy += seconds
            heapq.heappush(running, (clock + seconds, next(tickets), cursor, order[0], outcome))
        clock, _, cursor, task, outcome = heapq.heappop(running)
        idle.append(cursor)
        schedule.finish(task, outcome)
        list(schedule.ready())
    line = (next(tickets), busy, clock, f"{busy / (n_workers * clock):.0%}")
    print_table(["Tasks", "Task seconds", "Elapsed", "Busy"], [line])


def many_rows():
    """Seconds for the paper's generator with 30 columns at δ=1, min_rows 1% of the rows, min_cols 5."""

    def seconds(n_rows):
        case = Case((n_rows, 30, n_rows // 100, 5), 1, n_rows // 100, 5)
        matrix = case.matrix()
        return best_time(lambda: pf.mine(matrix, *case[1:]), 5)[0]

    small, large = seconds(100_000), seconds(1_000_000)
    print_table(["100,000 rows", "1,000,000 rows", "Ratio"], [(small, large, large / small)])


EXPERIMENTS = [streaming, cluster, many_workers, many_rows]
