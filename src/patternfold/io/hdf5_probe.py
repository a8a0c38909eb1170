"""Walk the HDF5 file that is named, or is on standard input, and print how many bytes its arrays declare.

This runs as a process of its own, because libhdf5 can crash or loop for ever on a damaged file.
"""

import io
import os
import signal
import sys
from typing import Any


def main() -> None:
    import h5py

    data = sys.stdin.buffer.read()
    source, size = (
        (sys.argv[2], os.path.getsize(sys.argv[2])) if sys.argv[2:] else (io.BytesIO(data), len(data))
    )
    if hasattr(signal, "setitimer"):  # Counts CPU time, so that a busy computer is not taken for a loop.
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
    sizes = []

    def visit(_: str, item: Any) -> None:
        dict(item.attrs)
        if isinstance(item, h5py.Dataset):
            sizes.append(item.nbytes)
            if item.dtype.hasobject and item.size < size:
                item[()]

    with h5py.File(source, locking=False) as file:
        visit("/", file)
        file.visititems(visit)
    print(sum(sizes))


if __name__ == "__main__":
    main()
