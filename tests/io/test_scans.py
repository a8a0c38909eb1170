"""LAS, LAZ and PLY, in and out."""

import laspy
import numpy as np
import pytest

import patternfold as pf

XYZ = np.round(40 * pf.datasets.make_flats(3, [1], 100)[0] + [500_000, 4_100_000, 200], 3)
RED = np.arange(len(XYZ)) % 7 * 30


def write_las(path, point_format=3):
    header = laspy.LasHeader(point_format=point_format)
    header.offsets, header.scales = np.floor(XYZ.min(axis=0)), np.full(3, 0.001)
    header.vlrs.append(laspy.VLR("surveyor", 7, record_data=b"kept"))
    las = laspy.LasData(header)
    las.x, las.y, las.z = XYZ.T
    las.red, las.user_data = RED, RED
    las.write(path)


def write_ply(path, encoding):
    header = f"ply\nformat {encoding} 1.0\ncomment TextureFile none.png\nelement vertex {len(XYZ)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + "property uchar red\n"
    header += "element face 1\nproperty list uchar uchar vertex_indices\nend_header\n"
    if encoding == "ascii":
        lines = "".join(f"{x} {y} {z} {red}\n" for (x, y, z), red in zip(XYZ, RED, strict=True))
        path.write_text(header + lines + "3 0 1 2\n", newline="\r\n")
    else:
        double = ">f8" if "big" in encoding else "<f8"
        records = np.rec.fromarrays([*XYZ.T, RED], formats=[double] * 3 + ["u1"])
        path.write_bytes(header.encode() + records.tobytes() + bytes([3, 0, 1, 2]))


FILES = {
    "old.las": write_las,
    "new.laz": lambda path: write_las(path, 7),
    "text.ply": lambda path: write_ply(path, "ascii"),
    "little.ply": lambda path: write_ply(path, "binary_little_endian"),
    "big.ply": lambda path: write_ply(path, "binary_big_endian"),
}


@pytest.fixture(params=FILES)
def scan(request, tmp_path):
    FILES[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_reading(scan):
    matrix = pf.read(scan)
    assert list(matrix.col_names) == ["x", "y", "z", "red"]
    np.testing.assert_allclose(matrix.values, np.column_stack([XYZ, RED]), rtol=0, atol=1e-6)
    assert pf.read(scan, columns="x:z").shape == XYZ.shape


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_file_that_is_cut_short(scan, share, capfd):
    scan.write_bytes(scan.read_bytes()[: int(share * scan.stat().st_size)])
    with pytest.raises(pf.InputError, match="cut short"):
        pf.read(scan)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply"])
def test_labels_are_written_beside_the_points(scan, suffix):
    found, path = pf.dimension_clusters(pf.read(scan), 2), scan.with_name("labelled" + suffix)
    found.write_scan(path)
    table = pf.read(path).to_frame().rename(columns=lambda name: name.removeprefix("scalar_"))
    np.testing.assert_allclose(table[["x", "y", "z", "red"]], found.matrix.values, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(table["cluster"], found.labels)
    np.testing.assert_allclose(table["dimension"], found.dimension, rtol=1e-6)
    with pytest.raises(pf.InputError, match="exists"):
        found.write_scan(path)


def test_a_las_file_keeps_its_records_through_two_runs(tmp_path):
    write_las(tmp_path / "0.las")
    for run in range(2):
        pf.dimension_clusters(pf.read(tmp_path / f"{run}.las"), 2).write_scan(tmp_path / f"{run + 1}.las")
    las = laspy.read(tmp_path / "2.las")
    assert las.vlrs.get_by_id("surveyor")[0].record_data == b"kept"
    assert las.user_data.tolist() == RED.tolist()
    assert list(las.point_format.extra_dimension_names) == ["cluster", "dimension", "density", "probability"]


def test_only_three_coordinates_make_a_scan(tmp_path):
    with pytest.raises(pf.InputError, match="have 2"):
        pf.dimension_clusters(XYZ[:, :2], 1).write_scan(tmp_path / "flat.ply")
