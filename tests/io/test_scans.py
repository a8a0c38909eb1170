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


def test_a_ply_file_with_other_elements_around_its_vertices(tmp_path):
    header = "ply\nformat binary_little_endian 1.0\nobj_info x\nelement camera 1\nproperty int32 width\n"
    header += f"element face 0\nelement vertex {len(XYZ)}\n" + "".join(
        f"property double {a}\n" for a in "xyz"
    )
    (tmp_path / "pcl.ply").write_bytes(f"{header}end_header\n".encode() + bytes(4) + XYZ.tobytes())
    np.testing.assert_array_equal(pf.read(tmp_path / "pcl.ply").values, XYZ)


def rewrite(path, change):
    write_las(path, 7)
    las = laspy.read(path)
    change(las)
    las.write(path)
    return pf.read(path)


def test_extra_fields_keep_their_missing_values_and_claim_no_range(tmp_path):
    def add_amplitude(las):
        las.add_extra_dim(laspy.ExtraBytesParams("amplitude", "u2", "", [0.0], [0.5], no_data=[180]))
        las.points.array["amplitude"] = RED

    found = pf.dimension_clusters(rewrite(tmp_path / "in.laz", add_amplitude), 2)
    found.write_scan(tmp_path / "out.laz")
    written = pf.read(tmp_path / "out.laz").to_frame()
    np.testing.assert_array_equal(written["amplitude"], np.where(RED == 180, np.nan, RED / 2))
    for field in laspy.read(tmp_path / "out.laz").vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs:
        assert (field.min, field.max) == (None, None)


def test_withheld_points_and_noise_stay_out_of_the_fit(tmp_path):
    def mark(las):
        las.classification[:20], las.withheld[20:30] = [7, 18] * 10, 1

    matrix = rewrite(tmp_path / "marked.las", mark)
    with pytest.warns(UserWarning, match="30 points marked as withheld or noise"):
        model = pf.DIC(2).fit(matrix)
    assert (model.labels_[:30] == -1).all()
    np.testing.assert_allclose(model.dimension_[30:], pf.dimension_clusters(XYZ[30:], 2).dimension, rtol=1e-5)
    write_las(tmp_path / "unmarked.las")
    np.testing.assert_array_equal(model.predict(pf.read(tmp_path / "unmarked.las"))[30:], model.labels_[30:])
    assert (pf.dimension_clusters(pf.read(tmp_path / "marked.las", columns="x:z"), 2).labels >= 0).all()


GEOGRAPHIC = {
    2112: b'GEOGCS["WGS 84",UNIT["degree",0.0174532925199433]]\0',
    34735: np.array([1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326], "<u2").tobytes(),
}


@pytest.mark.parametrize("record", GEOGRAPHIC)
def test_degrees_are_measured_in_metres_and_the_system_is_kept(tmp_path, monkeypatch, record):
    header = laspy.LasHeader(point_format=3)
    header.offsets, header.scales = [8, 60, 0], [1e-11, 1e-11, 1e-6]
    header.vlrs.append(laspy.VLR("LASF_Projection", record, record_data=GEOGRAPHIC[record]))
    las = laspy.LasData(header)
    # A degree is 111.2 km northwards, and half of that eastwards at this latitude.
    las.x, las.y, las.z = ((XYZ - XYZ.min(axis=0)) / [55_600, 111_200, 1] + [8, 60, 0]).T
    monkeypatch.chdir(tmp_path)
    las.write("degrees.las")
    found = pf.dimension_clusters(pf.read("degrees.las"), 2)
    np.testing.assert_allclose(found.dimension, pf.dimension_clusters(XYZ, 2).dimension, rtol=1e-3)
    monkeypatch.chdir(tmp_path.parent)
    found.write_scan(tmp_path / "labelled.las")
    (kept,) = laspy.read(tmp_path / "labelled.las").vlrs.get_by_id("LASF_Projection")
    assert kept.record_data_bytes() == GEOGRAPHIC[record]
    np.testing.assert_allclose(
        pf.read(tmp_path / "labelled.las").values[:, :3], found.matrix.values, atol=1e-7
    )


def test_a_projected_system_is_not_in_degrees(tmp_path):
    system = laspy.VLR(
        "LASF_Projection", 2112, record_data=b'PROJCS["UTM 32N",' + GEOGRAPHIC[2112][:-1] + b"]"
    )
    matrix = rewrite(tmp_path / "utm.las", lambda las: las.vlrs.append(system))
    assert not any("degrees" in note for note in pf.dimension_clusters(matrix, 2).notes)
