"""From a path or a stream to bytes, and from bytes to UTF-8 text."""

import hashlib
import io
import os
import re
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from patternfold.core.errors import InputError
from patternfold.io.limits import check_size, refusing

_COMPRESSION = {
    rb"\x1f\x8b": "gzip",
    rb"\xfd7zXZ\0": "lzma",
    rb"BZh\d1AY": "bz2",
    rb"\(\xb5/\xfd": "zstd",
}
HDF5 = (b"\x89HDF\r\n", b"MuData (format")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Once `unpack` has opened every other zip archive.
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


def name_of(file: Any) -> str:
    if isinstance(file, str | os.PathLike):
        return "standard input" if file == "-" else os.fsdecode(file)
    if hasattr(file, "read"):
        return str(getattr(file, "name", "stream"))
    raise InputError(f"expected a file name or an open file; got {type(file).__name__}")


def is_hdf5(path: Path) -> bool:
    """Such a file may be larger than memory, so it is read in place."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(16).startswith(HDF5)
    return False


def files_in(folder: Path) -> list[Path]:
    """Those that are not hidden, down to three levels, with s2 before s10."""
    paths = (
        path for depth in (1, 2, 3) for path in folder.glob("/".join(["[!._]*"] * depth)) if path.is_file()
    )
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def checksum(content: bytes | Path) -> str:
    """Of some bytes or a file. A folder has none."""
    if not isinstance(content, Path):
        return hashlib.sha256(content).hexdigest()
    if content.is_dir():
        return ""
    with content.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def load(file: Any) -> bytes:
    """The bytes of a file, of an open file, or of standard input for "-"."""
    if hasattr(file, "read"):
        content = file.read()
        return content.encode() if isinstance(content, str) else content
    if file == "-":
        return _drain(sys.stdin.buffer)
    try:
        path = Path(os.path.expanduser(file))
        with path.open("rb") as stream:
            check_size(path.stat().st_size, "the file")
            return stream.read() if path.is_file() else _drain(stream)
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None


def unpack(data: bytes) -> bytes:
    """Undo gzip, bzip2, xz, zstd or zip. A workbook, which is a zip archive too, is left as it is."""
    method = next((name for magic, name in _COMPRESSION.items() if re.match(magic, data)), None)
    if data[257:263] == b"ustar\0" or data[257:265] == b"ustar  \0":
        raise InputError("this is a tar archive; unpack it and name the file or folder to read")
    if method is None and not data.startswith(b"PK\x03\x04"):
        return data
    import zipfile

    with refusing(method or "zip"):
        if method:
            return unpack(_drain(import_module(f"compression.{method}").open(io.BytesIO(data))))
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_size(sum(member.file_size for member in archive.infolist()), "the unpacked archive")
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return data
        names = [n for n in archive.namelist() if not n.endswith("/") and not Path(n).name.startswith(".")]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it and name the one to read")
        return unpack(archive.read(names[0]))


def decode(data: bytes, encoding: str | None, code_page: str | None = None) -> tuple[bytes, str]:
    """The text as UTF-8 with \\n line ends, and the encoding that it had.

    A table has too few words to tell code pages apart, so what is not Unicode is in `code_page`, by
    default Windows-1252.
    """
    if encoding is None and data.isascii() and b"\0" not in data:
        encoding = "ascii"  # Nothing to convert, and chardet takes a tenth of a second to start.
    else:
        from chardet import detect

        found = detect(data, include_encodings=_UNICODE, max_bytes=len(data), no_match_encoding=None)
        encoding = encoding or found["encoding"] or code_page or "windows-1252"
        try:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        except UnicodeError:
            raise InputError(
                f"not a known format, nor text in {encoding}; if it is text, set --encoding"
            ) from None
        if b"\0" in data:
            raise InputError("not a known format, and it has NUL bytes; if it is text, set --encoding")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data, encoding.lower()


def _drain(stream: IO[bytes]) -> bytes:
    """Read to the end, stopping at the size limit: a small archive can unpack to any size."""
    content = io.BytesIO()
    while piece := stream.read(1 << 22):
        content.write(piece)
        check_size(content.tell(), "the content so far")
    return content.getvalue()
