"""Walk the HDF5 file that is named, or is on standard input.

This runs as a process of its own, because libhdf5 can crash or loop for ever on a damaged file.
"""

import io
import signal
import sys
from typing import Any

import h5py


def visit(_: str, item: Any) -> None:
    dict(item.attrs)
    if isinstance(item, h5py.Dataset) and item.dtype.hasobject and item.id.get_storage_size():
        item[()]


if __name__ == "__main__":
    data = sys.stdin.buffer.read()
    if hasattr(signal, "setitimer"):  # Counts CPU time, so that a busy computer is not taken for a loop.
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
    with h5py.File(sys.argv[2] if sys.argv[2:] else io.BytesIO(data), locking=False) as file:
        visit("/", file)
        file.visititems(visit)
