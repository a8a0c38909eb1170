"""What the benchmarks share: the data folder, timers, peers and a table printer."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

OUTPUT = Path(__file__).with_name("output")


def data_file(name: str) -> Path:
    folder = os.environ.get("PATTERNFOLD_DATA")
    if not folder:
        sys.exit("Set PATTERNFOLD_DATA to the folder of public data files; see docs/benchmarks.md.")
    return Path(folder, name).resolve()


def is_asked_for(peer: str) -> bool:
    """A slow peer runs only if PEERS names it."""
    return peer.lower() in os.environ.get("PEERS", "").lower().replace(",", " ").split()


def on_each_core(measure: Callable[..., Any], cases: Iterable[Sequence[Any]]) -> Iterator[Any]:
    """`measure(*case)` for each case, in order. For scores alone: the cases disturb each other's times."""
    from joblib import Parallel, delayed  # Not at the top, where it would count in every peak of memory.

    return Parallel(-1, return_as="generator")(delayed(measure)(*case) for case in cases)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def best_time(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest wall time of `repeats` calls, and the last result."""
    times = []
    for _ in range(repeats):
        result, seconds = timed(work)
        times.append(seconds)
    return min(times), result


def _with_peak(work: Callable[..., Any], arguments: Sequence[Any]) -> tuple[float, Any]:
    result = work(*arguments)
    status = Path("/proc/self/status")
    if status.exists():  # Linux's ru_maxrss counts the parent's memory too.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6, result
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, result


def peak_memory(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Call a module-level function in a new process: that process's peak MB, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, arguments).result()


def print_table(header: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each line as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for line in lines:
        print(f"| {' | '.join(map(_cell, line))} |", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
