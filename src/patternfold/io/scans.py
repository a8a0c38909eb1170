"""Laser scanners' formats: LAS and LAZ through laspy, and PLY through trimesh.

A point's attributes stay numeric columns after x, y and z, since a scan has too many to hold as text.
"""

import hashlib
import io
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.io import source
from patternfold.io.limits import check_size, refusing
from patternfold.io.names import find_columns
from patternfold.io.options import Draft, Options

# A table's first word may be LASF or ply too, but a version number or a format does not follow it.
SIGNATURE = re.compile(rb"LASF.{20}\x01|ply\r?\nformat ", re.DOTALL)
SUFFIXES = (".las", ".laz", ".ply")
Fields = Mapping[str, np.ndarray]

_AXES = ("x", "y", "z")
_LAS_ATTRIBUTES = ("intensity", "classification", "gps_time", "red", "green", "blue", "nir")
_PLY_TYPES = {"u1": "uchar", "i2": "short", "f4": "float", "f8": "double"}

# laspy logs what it is about to raise, or what is checked here.
logging.getLogger("laspy").addHandler(logging.NullHandler())


def read_scan(data: bytes, options: Options) -> Draft:
    format_name, fields = _las_fields(data) if data.startswith(b"LASF") else _ply_fields(data)
    names = list(fields)
    if options.columns is not None:
        names = [names[i] for i in find_columns(options.columns, names)]
    if not names:
        raise InputError("--columns leaves no column")
    check_size(8 * len(names) * len(fields["x"]), "the points")
    values = np.empty((len(fields["x"]), len(names)))
    for column, name in enumerate(names):
        values[:, column] = fields[name]
    return Draft(format_name, values, col_names=names)


def _las_fields(data: bytes) -> tuple[str, dict[str, Any]]:
    """Without the standard attributes that were never filled in."""
    las = _open_las(data)
    fields = {name: las[name] for name in _AXES}
    extra = list(las.point_format.extra_dimension_names)
    for name in [name for name in _LAS_ATTRIBUTES if name in set(las.point_format.dimension_names)] + extra:
        values = np.asarray(las[name])
        if values.ndim == 1 and (name in extra or values.any()):
            fields[name] = values
    return "LAZ" if las.header.are_points_compressed else "LAS", fields


def _open_las(data: bytes) -> Any:
    import laspy

    with refusing("LAS"), laspy.open(io.BytesIO(data)) as reader:
        promised = reader.header.point_count
        check_size(promised * reader.header.point_format.size, "the points")
        las = reader.read()
    _check_count(len(las.points), promised)
    return las


def _ply_fields(data: bytes) -> tuple[str, dict[str, Any]]:
    """The properties of the vertices. Faces are left out, and a texture file is never opened."""
    from trimesh.exchange.ply import load_ply

    with refusing("PLY"):
        loaded = load_ply(io.BytesIO(data), skip_materials=True, fix_texture=False)
        vertex = loaded["metadata"]["_ply_raw"]["vertex"]
        scalars = [name for name, kind in vertex["properties"].items() if "," not in kind]
        fields = {name: np.ravel(vertex["data"][name]) for name in (*_AXES, *scalars)}
    for values in fields.values():
        _check_count(len(values), vertex["length"])
    return "PLY", fields


def _check_count(found: int, promised: int) -> None:
    if found != promised:
        raise InputError(f"the file is cut short: it has {found:,} of the {promised:,} points in its header")


def write_las(
    file: IO[bytes],
    xyz: np.ndarray,
    attributes: Fields,
    added: Fields,
    origin: Mapping[str, Any],
    compress: bool,
) -> None:
    """Write `added` as extra bytes.

    If the points came from a LAS file that is still as it was (`origin` is a matrix's source), that file is
    copied, with its header, coordinate system and every attribute.
    """
    import laspy

    las = _unchanged_las(origin)
    if las is None or len(las.points) != len(xyz):
        las, added = _new_las(xyz), {**_renamed(attributes), **added}
    added = dict(added)
    for name in added.keys() & set(las.point_format.standard_dimension_names):
        limits, values = las.point_format.dimension_by_name(name), added.pop(name)
        fits = name == "gps_time" or (values == np.clip(np.rint(values), limits.min, limits.max)).all()
        if fits:
            las[name] = values.astype(np.asarray(las[name]).dtype)
        else:
            added[f"input_{name}"] = values
    las.remove_extra_dims(added.keys() & set(las.point_format.extra_dimension_names))
    las.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in added.items()])
    for name, values in added.items():
        las[name] = values
    las.write(file, do_compress=compress)


def _unchanged_las(origin: Mapping[str, Any]) -> Any:
    if origin.get("format") not in ("LAS", "LAZ") or not Path(origin["name"]).expanduser().is_file():
        return None
    data = source.load(origin["name"])
    if hashlib.sha256(data).hexdigest() != origin["sha256"]:
        return None
    las = _open_las(source.unpack(data))
    # A cloud-optimised file's index would no longer match the points.
    for records in filter(None, (las.header.vlrs, las.evlrs)):
        records[:] = [record for record in records if record.user_id != "copc"]
    return las


def _new_las(xyz: np.ndarray) -> Any:
    import laspy

    if np.isnan(xyz).any():
        raise InputError("LAS cannot hold a point with a missing coordinate; write a PLY file")
    header = laspy.LasHeader(version="1.4", point_format=7)
    # Coordinates are 32-bit multiples of a step, so take the finest power of ten that spans them.
    header.offsets = xyz.min(axis=0)
    header.scales = np.full(3, 10 ** np.ceil(np.log10(np.ptp(xyz, axis=0).max() / 2e9)))
    las = laspy.LasData(header)
    las.x, las.y, las.z = xyz.T
    return las


def write_ply(file: IO[bytes], xyz: np.ndarray, attributes: Fields, added: Fields) -> None:
    """Binary, in double precision: trimesh would round map coordinates to float32."""
    fields = dict(zip(_AXES, xyz.astype(np.float64).T, strict=True))
    for name, values in {**_renamed(attributes), **added}.items():
        if name in ("red", "green", "blue") and np.isin(values, np.arange(256)).all():
            fields[name] = values.astype(np.uint8)
        else:
            # CloudCompare loads a property as a scalar field if it has this prefix.
            fields[name if name in ("nx", "ny", "nz") else f"scalar_{name}"] = values
    records = np.empty(len(xyz), [(name, values.dtype.newbyteorder("<")) for name, values in fields.items()])
    for name, values in fields.items():
        records[name] = values
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(xyz)}"]
    header += [f"property {_PLY_TYPES[values.dtype.str[1:]]} {name}" for name, values in fields.items()]
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(records.data)


def _renamed(attributes: Fields) -> dict[str, np.ndarray]:
    """Under short ASCII words, as both formats need."""
    renamed: dict[str, np.ndarray] = {}
    for name, values in attributes.items():
        word = re.sub(r"[^a-z0-9]+", "_", name.lower().removeprefix("scalar_"))[:20]
        word = {"r": "red", "g": "green", "b": "blue"}.get(word, word)
        is_free = word and word not in _AXES and word not in renamed
        renamed[word if is_free else f"{word}_{len(renamed) + 1}"] = values
    return renamed
