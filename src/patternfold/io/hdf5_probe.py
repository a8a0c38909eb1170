"""Walk the HDF5 file that is named, or is on standard input, and print how many bytes its arrays declare.

This runs as a process of its own, because libhdf5 can crash or loop for ever on a damaged file.
"""

import io
import signal
import sys
from pathlib import Path
from typing import Any


def main() -> None:
    import h5py

    data = sys.stdin.buffer.read()
    if hasattr(signal, "setitimer"):  # Counts CPU time, so that a busy computer is not taken for a loop.
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
    sizes = []

    def visit(_: str, item: Any) -> None:
        dict(item.attrs)
        if isinstance(item, h5py.Dataset):
            sizes.append(item.nbytes)
            if item.dtype.hasobject and item.size < size:
                item[()]

    with Path(sys.argv[2]).open("rb") if sys.argv[2:] else io.BytesIO(data) as stream:
        size = stream.seek(0, io.SEEK_END)
        with h5py.File(stream) as file:
            visit("/", file)
            file.visititems(visit)
    print(sum(sizes))


if __name__ == "__main__":
    main()
