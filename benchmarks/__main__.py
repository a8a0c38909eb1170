"""Run benchmarks by name: a whole module, or one of its EXPERIMENTS as module.experiment."""

import argparse
import inspect
import pkgutil
import subprocess
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from benchmarks.common import timed

PREFIX = "bench_"


def run_experiment(topic: str, experiment: Callable[[], None]) -> bool:
    print(f"\n## {topic}.{experiment.__name__}\n\n{inspect.getdoc(experiment)}", flush=True)
    try:
        _, seconds = timed(experiment)
    except Exception:
        print(f"\nFailed:\n{traceback.format_exc()}", flush=True)
        return False
    print(f"\nThis took {seconds:.0f} s.", flush=True)
    return True


def run_name(name: str) -> bool:
    topic, _, wanted = name.partition(".")
    experiments = import_module(f"benchmarks.{PREFIX}{topic}").EXPERIMENTS
    chosen = [each for each in experiments if wanted in ("", each.__name__)]
    if not chosen:
        sys.exit(f"{topic} has: {', '.join(each.__name__ for each in experiments)}")
    outcomes = [run_experiment(topic, each) for each in chosen]
    return all(outcomes)


def main() -> None:
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    topics = [module.name.removeprefix(PREFIX) for module in found if module.name.startswith(PREFIX)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=topics, help=f"default: all of {', '.join(topics)}")
    names = parser.parse_args().names
    for name in names:
        if name.partition(".")[0] not in topics:
            parser.error(f"no benchmark {name!r}")
    if len(names) == 1:
        sys.exit(0 if run_name(names[0]) else 1)
    # Each has a process of its own, so that not even a crash stops the rest.
    failed = [name for name in names if subprocess.call([sys.executable, "-m", "benchmarks", name])]
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
