"""Serve a loop over users from lists made a block at a time, as a file system serves sequential reads.

One list alone is mostly overhead, and has one thread. Lists do not depend on the block that they are made in.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

Columns = dict[str, np.ndarray]

# A block grows by this factor while each request is at most this far past the last block, up to this many
# lines. So a request at random costs one list, and a loop that stops wastes a few times what it has used.
_GROWTH, _LARGEST_SKIP, _MOST_LINES = 6, 4, 2**13


class UserBlock(NamedTuple):
    key: Hashable
    rows: range
    starts: list[int]  # of each row's lines
    columns: Columns


class ReadAhead:
    """Holds the latest block. It is replaced whole, so threads may share this."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows, self._block = n_rows, UserBlock(None, range(0), [], {})

    def get(self, row: int, n: int, key: Hashable, make: Callable[[np.ndarray], Columns]) -> Columns:
        """A copy of one row's lines. `make(rows)` gives up to `n` for each row, whose column is "user"."""
        block = self._block
        if block.key != (n, key) or row not in block.rows:
            follows = block.key == (n, key) and 0 <= row - block.rows.stop <= _LARGEST_SKIP
            size = max(min(_GROWTH * len(block.rows), _MOST_LINES // n), 1) if follows else 1
            stop = min(row + size, self._n_rows)
            columns = make(np.arange(row, stop))
            starts = columns["user"].searchsorted(np.arange(row, stop + 1)).tolist()
            self._block = block = UserBlock((n, key), range(row, stop), starts, columns)
        start, stop = block.starts[row - block.rows.start : row - block.rows.start + 2]
        return {name: cells[start:stop].copy() for name, cells in block.columns.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadAhead, (self._n_rows,)
