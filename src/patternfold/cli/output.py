"""What commands print, and what they leave in `-o DIR`."""

import errno
import io
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from patternfold import __version__
from patternfold.core.errors import InputError

claimed_folders = ExitStack()


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' word for it.
                raise
            return len(data)


def outlasting_reader(stream: Any) -> Any:
    """A standard stream that drops what is written once its reader has left, so that the run goes on."""
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(
        pipe, stream.encoding, stream.errors, line_buffering=stream.line_buffering or stream.write_through
    )


def say(message: str) -> None:
    """Messages go to standard error, so that results can be piped."""
    print(message, file=sys.stderr)


def check_output(folder: Path | None, overwrite: bool) -> None:
    """Refuse a folder before the search, not after it; or else keep other runs out until this one ends."""
    from patternfold.results.storage import claim

    if folder is not None:
        claimed_folders.enter_context(claim(folder, overwrite))


def load_clusters(folder: Path) -> Any:
    from patternfold.results.clusters import Clusters
    from patternfold.results.registry import load

    clusters = load(folder)
    if not isinstance(clusters, Clusters):
        raise InputError(f"{folder} holds no pattern clusters; its table is the .tsv file in that folder")
    return clusters


def write_run(result: Any, folder: Path, overwrite: bool) -> None:
    """Save a result with its table, run.json and report."""
    result.save(folder, overwrite=overwrite)
    describe_run(result, folder)


def describe_run(result: Any, folder: Path, brief: bool = False) -> None:
    """Add run.json and, unless `brief`, the tables and the report to a folder that holds the saved result."""
    from patternfold.results.storage import RUN_RECORD, write_json

    before = set(folder.iterdir())
    if not brief:
        from patternfold.report.render import REPORT, write_report

        result.write_table(folder)
        write_report(result, folder / REPORT)
    run = {
        "version": __version__,
        "arguments": sys.argv[1:],
        "parameters": result.parameters,
        "input": result.matrix.source,
        "files": sorted(path.name for path in set(folder.iterdir()) - before),
    }
    write_json(folder / RUN_RECORD, run)
    if brief:
        say("`patternfold export` and `report` make its table and its report.")
    else:
        say(f"Saved in {folder}; the report is {folder / REPORT}")
