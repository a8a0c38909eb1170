import numpy as np
import pandas as pd
import pytest

import patternfold as pf


def flags(names, others="gene{}".format, **annotations):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 40))
    values[: len(names)] += 3 * rng.normal(size=40)
    matrix = pf.Matrix(values, [*names, *map(others, range(len(names), 400))], **annotations)
    return pf.discover(matrix).to_frame()["flags"].tolist()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("MT-CO1 MT-CO2 mt-Nd1 MT-ND4 MALAT1 MT-CYB", "mitochondrial"),
        ("RPL3 RPS27A Rplp0 RPL13A EEF1A1 RPS4X", "ribosomal"),
        ("HOXB3 HOXB4 HOXB-AS3 HOXB8 PRAC1 HOXB9", "gene family HOXB"),
        ("AT1G00010 AT1G00020 AT1G00030 AT1G00040 AT1G00050 AT5G77770", "one locus"),
        ("AT1G00010 AT2G00500 AT2G02000 AT2G03500 AT4G00050 AT5G77770", ""),
        ("YBR018C YBR019C YBR020W YBR021W YLR081W YDR009W", "one locus"),
        ("MKI67 TOP2A BUB1 CCNB2 MT-CO1 RPS6KA1", ""),
    ],
)
def test_what_most_members_are(names, expected):
    assert flags(names.split(), lambda i: f"AT2G{10 * i + 1:05}") == [expected]


def test_a_locus_is_read_from_the_rows_positions():
    starts = np.random.default_rng(0).permutation(400) * 1000
    names, place = list("ABCDEF"), lambda: {"Chr": ["I"] * 400, "Start": starts}
    assert flags(names, row_annotations=place()) == [""]
    starts[:6] = np.arange(6) + 50_001
    assert flags(names, row_annotations=place()) == ["one locus"]


def test_programs_of_one_donor_or_of_depth():
    rng, donors = np.random.default_rng(0), np.repeat(list("abcde"), 12)
    values, limits = rng.normal(size=(600, 60)), rng.uniform(-2, -0.5, 60)
    values[:20] += 6 * (donors == "c")
    values[20:40] += 6 * limits
    values[300:][values[300:] < limits] = np.nan
    found = pf.discover(pf.Matrix(values, col_annotations={"Patient": donors}))
    by_row = pd.Series(found.to_frame()["flags"].tolist(), [cluster.hubs[0] // 20 for cluster in found])
    assert (by_row[0], by_row[1]) == ("one donor's (c)", "follows depth")
