"""Streaming a run to a saved result, from which it can go on after any interruption."""

import hashlib
import shutil
import time
from typing import Any

import numpy as np

from patternfold.core.errors import InputError, describe_os_error
from patternfold.core.matrix import Matrix
from patternfold.mining.race import STRATEGIES
from patternfold.mining.relay import Standing
from patternfold.mining.run import ENDS_A_RUN, START, Position, Run, reason
from patternfold.mining.tree import Stopped
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters
from patternfold.results.storage import PathLike, Store, holds_result

# Raise this whenever a change to the trees or the race changes what a position means.
SEARCH_VERSION = 3
_SAME_TREES = (1, 2, 3)  # An earlier one's race cannot be held again, so its leader runs to the end.
_ONE_LEADER_VERSION = 1  # Its position is one path in the tree that it names.

_CHUNK_BYTES = 32_000_000
_MOST_BYTES = 20 * 10**9
_UNFINISHED = "the run did not finish"


def stream(run: Run, folder: PathLike, max_bytes: float | None, overwrite: bool) -> Clusters:
    """Run into a claimed folder, or go on with the run that it holds. Returns the result as stored."""
    identity = {
        "search_version": SEARCH_VERSION,
        "algorithm": run.options.algorithm,
        "data": _checksum(run.matrix),
    }
    if holds_result(folder) and not overwrite:
        store = Store.open(folder)
        _check_same_run(store, run, identity)
        if store.meta["stopped"] is None:
            return Clusters.from_store(store)
        if store.meta["resume"].get("is_reserve"):
            store = _without_reserve(store, run.matrix)
    else:
        store = Store.create(folder, "clusters", run.matrix)
    writer = _Writer(store, run, identity)
    if max_bytes is None:
        # A third, since the table of the clusters needs room too.
        max_bytes = min(_MOST_BYTES, shutil.disk_usage(folder).free // 3)

    try:
        for batch, position in run.batches(writer.position, _remembered(store, writer.position)):
            writer.add(batch, position)
            if writer.n_bytes > max_bytes:
                raise Stopped(
                    f"the result passed {max_bytes / 1e9:.3g} GB on disk, so δ may be far too loose"
                )
        writer.commit(None)
    except ENDS_A_RUN as cause:
        writer.rescue(reason(cause))
    except OSError as error:
        store.roll_back()
        if not store.meta:  # Any result in the folder is that of an earlier run.
            raise
        result = Clusters.from_store(store)
        result.stopped = f"the run could not go on: {describe_os_error(error)}"
        return result
    return Clusters.from_store(Store.open(folder))


class _Writer:
    """Gathers batches into chunks. Each commit records the position that its chunks reach."""

    def __init__(self, store: Store, run: Run, identity: dict[str, Any]) -> None:
        self._store, self._run, self._identity = store, run, identity
        self._pending: list[tuple[Batch, Position]] = []
        self._pending_bytes = self.n_bytes = 0
        self._began = self._committed = time.monotonic()

    @property
    def position(self) -> Position:
        return self._pending[-1][1] if self._pending else self._stored_position()

    def add(self, batch: Batch, position: Position) -> None:
        self._pending.append((batch, position))
        self._pending_bytes += batch.nbytes
        self.n_bytes += batch.nbytes
        # A crash loses at most a fiftieth of the run, or a minute, and a long run leaves few small chunks.
        interval = min(max(0.5, (self._committed - self._began) / 50), 60)
        if self._pending_bytes > _CHUNK_BYTES or time.monotonic() > self._committed + interval:
            self.commit(_UNFINISHED)

    def commit(self, stopped: str | None) -> None:
        batch = Batch.join([batch for batch, _ in self._pending])
        if batch.size:
            self._store.append(batch._asdict())
        meta = self._run.result([], stopped).meta
        if "algorithm" not in meta["parameters"] and self._store.meta:  # Stopped while planning a resumption.
            meta["parameters"] = self._store.meta["parameters"]
        self._store.commit(meta | {"resume": self._identity | self.position._asdict()})
        self._pending, self._pending_bytes, self._committed = [], 0, time.monotonic()

    def rescue(self, stopped: str) -> None:
        """Commit after an interruption, which may have come in the middle of a commit."""
        self._store.roll_back()
        if self._stored_position() == self.position:
            self._pending = []
        self.commit(stopped)

    def _stored_position(self) -> Position:
        return _read_position(self._store.meta) if self._store.meta else START


def _read_position(meta: dict[str, Any]) -> Position:
    resume = meta["resume"]
    if resume["search_version"] == _ONE_LEADER_VERSION:
        path, n_before, n_found = resume["position"]
        if "algorithm" not in meta["parameters"]:  # It stopped before it had chosen.
            return START
        leader = STRATEGIES.index((meta["parameters"]["algorithm"], meta["parameters"]["transposed"]))
        return Position(Standing.at(tuple(path), leader, None), n_before, n_found)
    standing = None
    if resume["standing"]:
        leader, paths, works, n_reviews, n_earlier = resume["standing"]
        n_reviews = n_reviews if resume["search_version"] == SEARCH_VERSION else None
        standing = Standing(leader, tuple(map(tuple, paths)), tuple(works), n_reviews, n_earlier)
    return Position(standing, resume["n_before"], resume["n_found"], resume["is_reserve"])


def _remembered(store: Store, position: Position) -> list[Batch]:
    """The stored clusters that a later leader must not give again."""
    standing, batches = position.standing, []
    n_left = (
        0 if standing is None else standing.n_earlier if standing.n_reviews is None else position.n_before
    )
    for index in range(store.n_chunks):
        if n_left:
            batch = Batch(**store.chunk(index))
            batches.append(batch.between(0, min(n_left, batch.size)))
            n_left -= batches[-1].size
    return batches


def _without_reserve(store: Store, matrix: Matrix) -> Store:
    emptied = Store.create(store.folder, "clusters", matrix)
    emptied.commit(store.meta | {"resume": store.meta["resume"] | {"n_found": 0, "is_reserve": False}})
    return emptied


def _checksum(matrix: Matrix) -> str:
    values = matrix.values
    digest = hashlib.sha256(
        repr((matrix.shape, matrix.absent, matrix.given_row_names, matrix.given_col_names)).encode()
    )
    for array in (values.data, values.indices, values.indptr) if matrix.is_sparse else (values,):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _check_same_run(store: Store, run: Run, identity: dict[str, Any]) -> None:
    def refuse(why: str) -> InputError:
        return InputError(f"cannot resume {store.folder}: {why}")

    if "resume" not in store.meta:
        raise refuse("it holds a result, but not a checkpoint of mine")
    before = store.meta["parameters"] | store.meta["resume"]
    for name, value in (run.parameters | {"algorithm": run.options.algorithm}).items():
        if before[name] != value:
            raise refuse(f"it was begun with {name}={before[name]}, not {value}")
    if before["data"] != identity["data"]:
        raise refuse("it was begun on other data")
    if before["search_version"] not in _SAME_TREES and store.meta["stopped"] is not None:
        raise refuse("it was begun by a release that searches in another order; it still loads")
