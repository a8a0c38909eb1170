"""Programs that recur in runs or in patients, their preservation, and their hubs."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import patternfold as pf

GENES = [f"G{i}" for i in range(1200)]


def study(seed, *programs, n_samples=30):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, 0.5, (1200, n_samples)) + rng.uniform(-2, 2, (1200, 1))
    for genes in programs:
        values[genes] += rng.normal(size=n_samples)
    return pd.DataFrame(values, GENES)


A, B, C, D = (np.arange(40) + 40 * k for k in range(4))


@pytest.fixture(scope="module")
def runs():
    studies = {
        "one": study(0, A, B, C),
        "two": study(1, A, B, D),
        "three": study(2, A)[::-1].drop(GENES[40:70]),
    }
    return {name: pf.discover(values) for name, values in studies.items()}


def test_runs_share_some_programs_and_could_not_have_seen_others(runs):
    shared = pf.compare(runs)
    assert [set(genes) for genes in shared.genes] == [set(GENES[:40]), set(GENES[40:80])]
    assert shared.presence.to_numpy().tolist() == [["present"] * 3, ["present", "present", "not measured"]]
    for match in shared.matches.query("status == 'present'").itertuples():
        assert set(runs[match.run][match.member].row_names) >= set(shared.genes[match.program])
    last = shared.matches.query("program == 1").iloc[0]
    assert (last.overlap, last.p_value) == (40, pytest.approx(3 * stats.hypergeom.sf(39, 1200, 40, 40)))
    without = pf.compare([runs["one"], runs["one"], runs["three"]]).presence
    assert sorted(without["run 3"]) == ["absent", "not measured", "present"]


def test_the_command_compares_folders_by_orthologs_and_saves(runs, command, tmp_path):
    runs["one"].save(tmp_path / "human")
    pf.discover(study(1, A, D).rename(lambda gene: f"M{gene}")).save(tmp_path / "mouse")
    done = command("compare", "human", "mouse")
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("MG0", " G0", "--id-map"))
    pd.DataFrame({"mouse": [f"MG{i}" for i in range(1200)], "human": GENES}).to_csv(tmp_path / "map.csv")
    assert command("compare", "human", "mouse", "--id-map", "map.csv", "-o", "both").returncode == 0
    shared = pf.load(tmp_path / "both")
    assert (set(*shared.genes), list(shared.presence)) == (set(GENES[:40]), ["human", "mouse"])
    assert "Programs by run" in (tmp_path / "both/report.html").read_text()


def test_what_is_no_list_of_results_is_refused(runs):
    for bad in (runs["one"], [runs["one"]], [runs["one"], np.eye(3)]):
        with pytest.raises(pf.InputError, match="compare"):
            pf.compare(bad)


def patients(shared):
    rng, parts = np.random.default_rng(0), []
    for patient, n_cells in enumerate([200] * 5 + [10]):
        means = np.tile(rng.lognormal(-1.5, 1, (1200, 1)), n_cells)
        for genes in (*shared[: 1 + patient % 2], 600 + 40 * patient + A):
            means[np.ix_(genes, rng.random(n_cells) < 0.2)] += 2
        parts.append(rng.poisson(means))
    names = [f"p{k}" for k, part in enumerate(parts) for _ in part.T]
    return pf.Matrix(np.hstack(parts), GENES, col_annotations={"patient": names})


def test_patients_give_their_shared_programs_and_no_private_one(tmp_path):
    cells = patients([A, B])
    found = pf.discover(cells, by="patient")
    assert [
        (cluster.n_groups, set(cluster.rows) - set(genes))
        for cluster, genes in zip(found, (A, B), strict=True)
    ] == [(5, set()), (2, set())]
    assert found.n_rows.min() >= 36
    np.testing.assert_allclose(found[0].activity, found.matrix.block(found[0].rows).mean(axis=0), atol=1e-5)
    assert "under 30 columns: p5." in " ".join(found.notes)
    found.save(tmp_path)
    status = pd.DataFrame(pf.load(tmp_path)[1:].annotations["recurrence"]).status
    assert status.tolist() == ["absent", "present", "absent", "present", "absent", "not measured"]
    pd.testing.assert_frame_equal(pf.discover(cells, by="patient", n_jobs=1).to_frame(), found.to_frame())
    assert not len(pf.discover(patients([]), by="patient"))


def test_bulk_studies_are_searched_apart_on_dask(dask_client):
    values = pd.concat([study(0, A, B), study(1, A, C), study(2, D)], axis=1, ignore_index=True)
    [cluster] = pf.discover(values, by=np.repeat(list("xyz"), 30), client=dask_client)
    assert (cluster.rows.tolist(), cluster.n_groups) == (A.tolist(), 2)


@pytest.mark.parametrize(
    "options", [{"by": "nobody"}, {"by": ["a"] * 30}, {"by": [0, 1] * 15, "pattern": "shift"}]
)
def test_bad_groups_are_refused(options):
    with pytest.raises(pf.InputError, match="by"):
        pf.discover(study(0), **options)


def test_a_module_is_preserved_in_part_or_not_whatever_its_size():
    modules = np.split(np.arange(480), [20, 40, 60, 200, 340])
    found = pf.discover(study(0, *modules, n_samples=60))
    other = study(1, modules[0], modules[1][::2], modules[3], modules[4][::2], n_samples=60)
    verdicts = dict(
        zip((c.rows[len(c.rows) // 2] for c in found), found.project(other).attrs["verdict"], strict=True)
    )
    assert [verdicts[row] for row in sorted(verdicts)] == ["preserved", "in part", "not preserved"] * 2


def test_of_several_orthologs_the_best_expressed_is_taken(runs):
    other = study(1, A).rename(lambda gene: f"M{gene}")
    silent = study(2).rename(lambda gene: f"X{gene}") - 10
    pairs = pd.DataFrame({"human": GENES * 2, "mouse": [*silent.index, *other.index]})
    projected = runs["one"].project(pd.concat([silent, other]), id_map=pairs)
    assert sorted(projected.attrs["verdict"]) == ["not preserved", "not preserved", "preserved"]


def test_membership_is_pearsons_with_holes_and_in_cells():
    values = study(0, A, B).mask(np.random.default_rng(0).random((1200, 30)) < 0.1)
    for found in (pf.discover(values), pf.discover(patients([A]), 2)):
        expected = found.matrix.to_frame()[:100].astype(float).corrwith(found.activity.iloc[1], axis=1)
        np.testing.assert_allclose(found.membership[1][:100], expected, atol=1e-5)


def test_the_network_has_every_member_and_true_correlations(tmp_path):
    values = study(0, A, B).rename({"G0": "<G0 & \x01>"})
    found = pf.discover(values)
    found.export(tmp_path / "net.graphml")
    graph = ElementTree.parse(tmp_path / "net.graphml").find("{*}graph")
    assert {node.get("id") for node in graph.findall("{*}node")} == {f"n{row}" for row in range(80)}
    edges = graph.findall("{*}edge")
    assert len(edges) >= 200
    for edge in edges:
        rows = [int(edge.get(end)[1:]) for end in ("source", "target")]
        assert float(edge[0].text) == pytest.approx(np.corrcoef(values.iloc[rows])[0, 1])


def test_an_adjusted_batch_is_out_of_the_activities_of_recurrent_programs():
    found = pf.discover(patients([A, B]), by="patient", adjust_for="patient")
    means = found.activity.T.groupby(found.matrix.col_annotations["patient"]).mean()
    np.testing.assert_allclose(means.std(), 0, atol=1e-9)


def test_the_modules_of_a_panel_hold_in_a_whole_table_of_unequal_depths():
    depths, found = np.random.default_rng(0).normal(0, 2, 30), pf.discover(study(0, A, B)[:90])
    modules = found[found.n_rows >= 40]
    assert modules.project(study(1, A, B) + depths).attrs["verdict"] == ["preserved"] * 2
