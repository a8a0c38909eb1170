"""Laser scanners' formats: LAS and LAZ through laspy, and PLY.

A point's attributes stay numeric columns after x, y and z, since a scan has too many to hold as text.
"""

import io
import logging
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.io import source
from patternfold.io.limits import check_size, refusing
from patternfold.io.names import find_columns
from patternfold.io.options import Draft, Options

# A table's first word may be LASF or ply too, but a version number or a format does not follow it.
SIGNATURE = re.compile(rb"LASF.{20}\x01|ply\r?\nformat ", re.DOTALL)
SUFFIXES = (".las", ".laz", ".ply")
Fields = Mapping[str, np.ndarray]

_AXES = ("x", "y", "z")
_LAS_ATTRIBUTES = ("intensity", "classification", "withheld", "gps_time", "red", "green", "blue", "nir")
_PLY_TYPES = {
    **{"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort"},
    **{"i4": "int", "u4": "uint", "f4": "float", "f8": "double"},
}
_PLY_CODES = {name: code for code, word in _PLY_TYPES.items() for name in (word, np.dtype(code).name)}

# The entry of a matrix's layout that holds its file's coordinate system: WKT, or a list of GeoTIFF keys.
_SYSTEM, _GEOTIFF = "coordinate system", "GeoTIFF"
_PROJECTION, _WKT_RECORD, _GEOTIFF_RECORD = "LASF_Projection", 2112, 34735
_IN_DEGREES = re.compile(r"(?!.*PROJ(CS|CRS)\[).*GEOG(CS|CRS)\[|GeoTIFF.* 1024 0 1 2\b", re.DOTALL)
_NOISE_CLASSES = (7, 18)

# laspy logs what it is about to raise, or what is checked here.
logging.getLogger("laspy").addHandler(logging.NullHandler())


def read_scan(data: bytes, options: Options) -> Draft:
    format_name, fields, layout = (
        _las_fields(data) if data.startswith(b"LASF") else ("PLY", _ply_fields(data), {})
    )
    names = list(fields)
    if options.columns is not None:
        names = [names[i] for i in find_columns(options.columns, names)]
    if not names:
        raise InputError("--columns leaves no column")
    check_size(8 * len(names) * len(fields["x"]), "the points")
    values = np.empty((len(fields["x"]), len(names)))
    for column, name in enumerate(names):
        values[:, column] = fields[name]
    return Draft(format_name, values, col_names=names, layout=layout)


def is_in_degrees(matrix: Matrix) -> bool:
    """Whether its file says that x and y are longitude and latitude."""
    return bool(_IN_DEGREES.match(matrix.source.get("layout", {}).get(_SYSTEM, "")))


def discarded_points(matrix: Matrix) -> np.ndarray:
    """Whether a LAS file marks each row as withheld or as noise."""
    marked = np.zeros(matrix.shape[0], bool)
    if matrix.source.get("format") in ("LAS", "LAZ"):
        for name, codes in (("withheld", 1), ("classification", _NOISE_CLASSES)):
            marked |= np.isin(matrix.values[:, matrix.col_names == name], codes).any(axis=1)
    return marked


def _las_fields(data: bytes) -> tuple[str, dict[str, Any], dict[str, str]]:
    """Without the standard attributes that were never filled in."""
    las = _open_las(data)
    fields = {name: las[name] for name in _AXES}
    extra, no_data = list(las.point_format.extra_dimension_names), _no_data(las)
    for name in [name for name in _LAS_ATTRIBUTES if name in set(las.point_format.dimension_names)] + extra:
        values = np.asarray(las[name])
        if values.ndim == 1 and (name in extra or values.any()):
            fields[name] = (
                np.where(las.points.array[name] == no_data[name], np.nan, values)
                if name in no_data
                else values
            )
    records = {r.record_id: r for r in [*las.header.vlrs, *(las.evlrs or ())] if r.user_id == _PROJECTION}
    layout = {}
    if _WKT_RECORD in records:
        layout[_SYSTEM] = records[_WKT_RECORD].record_data_bytes().decode(errors="replace").strip("\0")
    elif _GEOTIFF_RECORD in records:
        keys = np.frombuffer(records[_GEOTIFF_RECORD].record_data_bytes(), "<u2").reshape(-1, 4)[1:]
        # The others point into further records, which only a system without an EPSG code needs.
        layout[_SYSTEM] = " ".join(map(str, [_GEOTIFF, *keys[keys[:, 1] == 0].ravel()]))
    return "LAZ" if las.header.are_points_compressed else "LAS", fields, layout


def _extra_fields(las: Any) -> list[Any]:
    """The descriptions of those that have a type."""
    records = las.header.vlrs.get("ExtraBytesVlr")
    return [field for record in records for field in record.extra_bytes_structs if field.data_type]


def _no_data(las: Any) -> dict[str, np.ndarray]:
    """The stored value that means missing, for each extra field that has one."""
    return {field.format_name(): field.no_data for field in _extra_fields(las) if field.no_data is not None}


def _open_las(data: bytes) -> Any:
    import laspy

    with refusing("LAS"), laspy.open(io.BytesIO(data)) as reader:
        promised = reader.header.point_count
        check_size(promised * reader.header.point_format.size, "the points")
        las = reader.read()
    _check_count(len(las.points), promised)
    return las


def _ply_fields(data: bytes) -> dict[str, np.ndarray]:
    """The properties of the vertices. Faces and other elements are left out."""
    with refusing("PLY"):
        end = re.search(rb"\nend_header *\r?\n", data)
        if end is None:
            raise ValueError("its header has no end")
        header, body = data[: end.start()].decode("latin-1"), io.BytesIO(data)
        body.seek(end.end())
        order = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}[header.split()[2]]
        for element in header.split("\nelement ")[1:]:
            name, count = element.split()[:2]
            properties = re.findall(r"^property +(\w+) +(\S+)", element, re.MULTILINE)
            if any(kind == "list" for kind, _ in properties):
                raise InputError("a PLY file with lists before or among its vertices is not supported")
            layout = np.dtype(
                [(key, order + _PLY_CODES[kind] if order else "f8") for kind, key in properties]
            )
            if order:
                records = (
                    np.frombuffer(body.read(int(count) * layout.itemsize), layout) if properties else None
                )
            else:
                lines = list(islice(body, int(count)))
                records = np.loadtxt(lines, layout, ndmin=1) if lines else np.empty(0, layout)
            if name == "vertex" and records is not None:
                _check_count(len(records), int(count))
                return {key: records[key] for key in (*_AXES, *(key for _, key in properties))}
        raise ValueError("it has no vertices")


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
    copied, with its header, coordinate system and every attribute. Otherwise the coordinate system is
    the one that was read.
    """
    import laspy

    las = _unchanged_las(origin)
    if las is None or len(las.points) != len(xyz):
        las, added = (
            _new_las(xyz, origin.get("layout", {}).get(_SYSTEM, "")),
            {**_renamed(attributes), **added},
        )
    added, no_data = dict(added), _no_data(las)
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
    # laspy forgets `no_data` when a field is added, and would take each field's range from the first point.
    for field in _extra_fields(las):
        field.no_data = None if field.format_name() in added else no_data.get(field.format_name())
        field.options &= ~(field.MIN_BIT_MASK | field.MAX_BIT_MASK)
    las.write(file, do_compress=compress)


def _unchanged_las(origin: Mapping[str, Any]) -> Any:
    if origin.get("format") not in ("LAS", "LAZ") or not Path(origin["name"]).expanduser().is_file():
        return None
    data = source.load(origin["name"])
    if source.checksum(data) != origin["sha256"]:
        return None
    las = _open_las(source.unpack(data))
    # A cloud-optimised file's index would no longer match the points.
    for records in filter(None, (las.header.vlrs, las.evlrs)):
        records[:] = [record for record in records if record.user_id != "copc"]
    return las


def _new_las(xyz: np.ndarray, system: str) -> Any:
    import laspy

    if np.isnan(xyz).any():
        raise InputError("LAS cannot hold a point with a missing coordinate; write a PLY file")
    has_keys = system.startswith(_GEOTIFF)  # Which only the older point formats may have.
    header = laspy.LasHeader(version="1.4", point_format=3 if has_keys else 7)
    header.global_encoding.wkt = not has_keys
    if has_keys:
        keys = system.split()[1:]
        directory = np.array([1, 1, 0, len(keys) // 4, *map(int, keys)], "<u2").tobytes()
        header.vlrs.append(laspy.VLR(_PROJECTION, _GEOTIFF_RECORD, record_data=directory))
    elif system:
        header.vlrs.append(laspy.VLR(_PROJECTION, _WKT_RECORD, record_data=system.encode() + b"\0"))
    # Coordinates are 32-bit multiples of a step, so take the finest power of ten that spans them.
    header.offsets = xyz.min(axis=0)
    header.scales = 10 ** np.ceil(np.log10(np.where(spans := np.ptp(xyz, axis=0), spans, 1) / 2e9))
    las = laspy.LasData(header)
    las.x, las.y, las.z = xyz.T
    return las


def write_ply(file: IO[bytes], xyz: np.ndarray, attributes: Fields, added: Fields) -> None:
    """Binary, in double precision, which map coordinates need."""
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
