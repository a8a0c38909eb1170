"""A depth-first walk over a search tree that can pause, and start again at any node.

A node's path lists the child taken at each level. Paths sort in the order of the walk, so any range of paths
is a task of its own, and the tasks' clusters, joined in order, are the same however the tree was cut.

A frame describes one node on the current path and never changes once built, but for its `child`. Its arrays
lie in the arena, from the end of its parent's up to `top`.
"""

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.jit import bare_helper

BRANCH = 0  # the kind of node, in either search, whose children each add a column


def _record_type(integers: tuple[str, ...], floats: tuple[str, ...]) -> np.dtype:
    """Fields are attributes, with or without Numba."""
    fields = [(name, "i8") for name in integers] + [(name, "f8") for name in floats]
    return np.dtype((np.record, fields))


STATE = _record_type(
    (
        "depth",
        "work",  # estimated operations, roughly nanoseconds
        "room_needed",
        "n_found",
        "n_found_rows",
        "n_found_cols",
        "longest_delay",  # of a pause beyond the budget
        "sampling",
    ),
    ("estimated_work", "estimated_clusters"),
)

# For sampling. All but the first belong to the level, and outlast its frames.
_SAMPLING = (
    "stands_for",  # the inverse of the chance that this node was built
    "offered",  # the importance of the children met so far
    "expected",  # that of all the children at this level
    "quota",  # how many of them to build
    "credit",  # their chances so far, less those built
    "n_drawn",
    "spent",
)


def frame_type(*fields: str) -> np.dtype:
    """`weights` locates a size for each child. `rebuild_work` is that of all the frames up to this one."""
    return _record_type(("kind", "child", "n_children", "weights", "top", "rebuild_work", *fields), _SAMPLING)


class Walk(NamedTuple):
    """One thread's position in the tree, and what it has found since it was last emptied."""

    state: np.ndarray
    frames: np.ndarray
    arena: np.ndarray
    found_rows: np.ndarray
    found_cols: np.ndarray
    found_sizes: np.ndarray


# Another thread must rebuild the frames to take over, so a pause deep in a costly branch is put off.
_REBUILD_SHARE = 6
LONGEST_DELAY = 200_000_000


@bare_helper
def may_step(walk: Walk, stop: np.ndarray, budget: int, n_rows: int, n_cols: int) -> bool:
    """Whether the next node lies before `stop`, with budget left and room for the largest cluster."""
    state, frames = walk.state[0], walk.frames
    if (
        state.work > max(budget, min(_REBUILD_SHARE * frames[state.depth].rebuild_work, state.longest_delay))
        or state.depth + 1 == len(frames)
        or state.n_found == len(walk.found_sizes)
        or state.n_found_rows + n_rows > len(walk.found_rows)
        or state.n_found_cols + n_cols > len(walk.found_cols)
    ):
        return False
    for level in range(min(state.depth + 1, len(stop))):
        if frames[level].child != stop[level]:
            return frames[level].child < stop[level]
    return state.depth + 1 < len(stop)


@bare_helper
def advance(states: np.ndarray, frames: np.ndarray, n_children: int, work_before: int) -> None:
    """Move to the first child of the node just built, or else to the next node."""
    state = states[0]
    state.work += 50
    frames[state.depth].spent += state.work - work_before
    state.estimated_work += frames[state.depth + 1].stands_for * (state.work - work_before)
    if n_children > 0:
        frame = frames[state.depth + 1]
        frame.child = 0
        frame.n_children = n_children
        frame.rebuild_work = frames[state.depth].rebuild_work + state.work - work_before
        state.depth += 1
    else:
        _move_on(state, frames)


@bare_helper
def passes_over(walk: Walk, min_rows: int) -> bool:
    """In a sampling walk, skip the next node unless it is drawn. The work hides under the large ones."""
    state = walk.state[0]
    if not state.sampling:
        return False
    parent = walk.frames[state.depth]
    spare_rows = max(walk.arena[parent.weights + parent.child] - (min_rows - 1 if state.depth else 0), 1)
    # Each child of a BRANCH may use only the columns after its own.
    spare_cols = 1 - parent.child / parent.n_children if parent.kind == BRANCH else 1.0
    importance = parent.stands_for * spare_rows * spare_rows * spare_cols
    parent.offered += importance
    chance = min(1.0, parent.quota * importance / max(parent.offered, parent.expected))
    parent.credit += chance
    if parent.credit >= 1:
        parent.credit -= 1
        parent.n_drawn += 1
        walk.frames[state.depth + 1].stands_for = parent.stands_for / chance
        return False
    state.work += 10
    _move_on(state, walk.frames)
    return True


@bare_helper
def _move_on(state: Any, frames: np.ndarray) -> None:
    """Go to the next sibling, or to that of the nearest ancestor that has one."""
    frames[state.depth].child += 1
    while state.depth > 0 and frames[state.depth].child == frames[state.depth].n_children:
        state.depth -= 1
        frames[state.depth].child += 1


@bare_helper
def record(walk: Walk, rows: np.ndarray, cols: np.ndarray) -> None:
    """Add a cluster, given its sorted members."""
    state = walk.state[0]
    new_rows, new_cols = walk.found_rows[state.n_found_rows :], walk.found_cols[state.n_found_cols :]
    for i in range(len(rows)):
        new_rows[i] = rows[i]
    for i in range(len(cols)):
        new_cols[i] = cols[i]
    walk.found_sizes[state.n_found, 0] = len(rows)
    walk.found_sizes[state.n_found, 1] = len(cols)
    state.n_found += 1
    state.estimated_clusters += walk.frames[state.depth + 1].stands_for
    state.n_found_rows += len(rows)
    state.n_found_cols += len(cols)
    state.work += 2 * (len(rows) + len(cols))
