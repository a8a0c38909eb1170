"""The Python side of a walk: what a search provides, and a thread's cursor in it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from patternfold.mining.primitives import transposed_copy, unshared
from patternfold.mining.walk import LONGEST_DELAY, STATE, Walk
from patternfold.results.batch import Batch

NodePath = tuple[int, ...]

_FOUND_MEMBERS = 1 << 19  # A slice ends when its clusters fill this, so batches stay small.
_MOST_ARENA_BYTES = 4 * 10**9


class Stopped(Exception):
    """The search must end before it is complete. The message says why."""


def shared_depth(first: NodePath, second: NodePath) -> int:
    """The depth of two nodes' deepest common ancestor."""
    depth = 0
    while depth < min(len(first), len(second)) - 1 and first[depth] == second[depth]:
        depth += 1
    return depth


class Subproblem(NamedTuple):
    """A dense problem on the grid. `cells[col, row]`, so that a column is contiguous.

    With `required`, only the clusters that hold that column are wanted. `is_coloured` has the pairs search
    bound its cliques by colouring, which pays where `min_rows` is near the most that any cluster has.
    """

    cells: np.ndarray
    delta: int
    min_rows: int
    min_cols: int
    required: int | None = None
    is_coloured: bool = False

    def transpose(self) -> Subproblem:
        return self._replace(
            cells=transposed_copy(self.cells), min_rows=self.min_cols, min_cols=self.min_rows
        )

    def root_order(self, support: np.ndarray) -> np.ndarray:
        """The required column, then the rarest first, since those end their branches soonest."""
        return np.lexsort((support, np.arange(len(support)) != self.required))


class PathRange(NamedTuple):
    """The nodes from `start` up to, but without, `stop`."""

    start: NodePath
    stop: NodePath


class Outcome(NamedTuple):
    """What a time slice on a task found. It goes on at `reached`, whose levels have `widths` children."""

    batch: Batch
    n_found: int
    reached: NodePath
    widths: NodePath
    work: int


class SearchTree(ABC):
    """A search over one subproblem. Child i of the root holds column `order[i]` and none before it."""

    frame_type: np.dtype

    def __init__(self, subproblem: Subproblem, order: np.ndarray, root_weights: np.ndarray) -> None:
        self.subproblem, self.order, self.root_weights = subproblem, order, root_weights
        self.n_roots = len(order) - subproblem.min_cols + 1 if subproblem.required is None else 1

    @abstractmethod
    def init_root(self, frame: Any) -> np.ndarray:
        """Fill the root's frame, and return the start of the arena."""

    @abstractmethod
    def scratch(self, arena: np.ndarray, previous: Any) -> Any:
        """A thread's working arrays; `previous` are those from before the arena moved, if it has."""

    @abstractmethod
    def walk(self, walk: Walk, scratch: Any, stop: np.ndarray, budget: int) -> None:
        """Call the kernel."""

    @staticmethod
    def lay_out(frame: Any, parts: dict[str, np.ndarray]) -> np.ndarray:
        """Join arrays into an arena, noting in the frame where each starts."""
        start = 0
        for name, part in parts.items():
            frame[name] = start
            start += len(part)
        return np.concatenate(list(parts.values()))

    def root_importance(self) -> np.ndarray:
        """As `passes_over` weighs the root's children."""
        spare_cols = 1 - np.arange(self.n_roots) / self.n_roots
        return np.maximum(self.root_weights[: self.n_roots], 1.0) ** 2 * spare_cols

    def cursor(self) -> Cursor:
        return Cursor(self)


class Cursor:
    """One thread's walk. It keeps its frames between tasks, so a nearby task need not rebuild them."""

    def __init__(self, tree: SearchTree) -> None:
        self._tree = tree
        frames = np.zeros(64, tree.frame_type)
        arena = tree.init_root(frames[0])
        frames[0]["n_children"], frames[0]["top"] = tree.n_roots, len(arena)
        n_cols, n_rows = tree.subproblem.cells.shape
        self._walk = Walk(
            unshared(1, STATE),
            frames,
            arena,
            np.empty(_FOUND_MEMBERS + n_rows, np.int32),
            np.empty(_FOUND_MEMBERS + n_cols, np.int32),
            np.empty((_FOUND_MEMBERS // 4, 2), np.int32),
        )
        self._state = self._walk.state[0]
        self._scratch = tree.scratch(arena, None)

    def run(self, task: PathRange, budget: int, longest_delay: int = LONGEST_DELAY) -> Outcome:
        """Work on a task until just past `budget` operations, not counting those of finding its start."""
        self._seek(task.start)
        self._go(task.stop, budget, longest_delay)
        walk, state = self._walk, self._state
        n_rows, n_cols = walk.found_sizes[: state["n_found"]].T
        rows, cols = walk.found_rows[: state["n_found_rows"]], walk.found_cols[: state["n_found_cols"]]
        widths = walk.frames["n_children"][: state["depth"] + 1]
        batch = Batch.from_sizes(rows.copy(), n_rows, cols.copy(), n_cols)
        return Outcome(batch, batch.size, self._path(), tuple(widths.tolist()), int(state["work"]))

    def begin_sampling(self, expected: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> None:
        """Make a new cursor a sampling one. The last of `quotas` serves all deeper levels."""
        while len(self._walk.frames) < len(quotas):
            self._add_frames()
        frames = self._walk.frames
        frames["expected"][: len(expected)] = expected
        frames["quota"], frames["quota"][: len(quotas)] = quotas[-1], quotas
        frames["credit"] = rng.random(len(frames))
        frames[0]["stands_for"] = self._state["sampling"] = 1

    def sample(self, budget: int) -> tuple[int, bool]:
        """Go on sampling. Returns the work, and whether the walk is over."""
        self._go((self._tree.n_roots,), budget)
        return int(self._state["work"]), self._path()[0] == self._tree.n_roots

    def dearest_path(self) -> int:
        """The most work that the frames on a recent path from the root took."""
        return int(self._walk.frames["rebuild_work"].max())

    def halve_quotas(self) -> None:
        self._walk.frames["quota"] /= 2

    def sampled(self) -> tuple[float, float, np.ndarray]:
        """The work and the clusters that the sample stands for, and the frames of the levels that it met."""
        state, frames = self._state, self._walk.frames
        return (
            float(state["estimated_work"]),
            float(state["estimated_clusters"]),
            frames[frames["offered"] > 0],
        )

    def _path(self) -> NodePath:
        return tuple(self._walk.frames["child"][: self._state["depth"] + 1].tolist())

    def _seek(self, path: NodePath) -> None:
        """Make `path` the next node, building those of its ancestors that are not built."""
        self._state["depth"] = depth = shared_depth(self._path(), path)
        for level in range(depth, len(path)):
            self._walk.frames["child"][level] = path[level]
            if level < len(path) - 1:
                self._go((self._tree.n_roots,), 0)

    def _go(self, stop: NodePath, budget: int, longest_delay: int = 0) -> None:
        state = self._state
        state["work"] = state["n_found"] = state["n_found_rows"] = state["n_found_cols"] = 0
        state["longest_delay"] = longest_delay
        while True:
            self._tree.walk(self._walk, self._scratch, np.array(stop), budget)
            if not self._grow():
                return

    def _grow(self) -> bool:
        """Enlarge whatever the walk ran out of, if anything."""
        walk, state = self._walk, self._state
        if state["room_needed"] > len(walk.arena):
            if 8 * state["room_needed"] > _MOST_ARENA_BYTES:
                raise Stopped(f"one branch needs over {_MOST_ARENA_BYTES / 1e9:g} GB; tighten the thresholds")
            used = walk.frames["top"][state["depth"]]
            arena = np.empty(max(2 * state["room_needed"], 1 << 17), np.int64)
            arena[:used] = walk.arena[:used]
            self._walk, self._scratch = walk._replace(arena=arena), self._tree.scratch(arena, self._scratch)
        elif state["depth"] + 1 == len(walk.frames):
            self._add_frames()
        return self._walk is not walk

    def _add_frames(self) -> None:
        frames = self._walk.frames
        added = np.zeros_like(frames)
        added["quota"] = frames["quota"][-1]
        self._walk = self._walk._replace(frames=np.concatenate([frames, added]))
