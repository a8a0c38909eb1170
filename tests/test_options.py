"""A method's function, estimator and command offer the same options, under explicit signatures."""

import inspect
from typing import NamedTuple

import pytest
import typer

import patternfold as pf
from patternfold.cli.app import app

COMMANDS = typer.main.get_command(app).commands
# Options whose name depends on where they stand, and their name in the function.
ALIASES = {
    "jobs": "n_jobs",
    "seed": "random_state",
    "scheduler": "client",
    "max_gb": "max_bytes",
    "transform_values": "transform",
}
# Not options of a method: those of saving, and the progress bar; and in a command, those of reading.
PLUMBING = {"output", "overwrite", "progress"}
READING = {option.name for option in COMMANDS["inspect"].params} - {"jobs"}


class Front(NamedTuple):
    """Another way to call a function, with the options that it lacks or adds on purpose."""

    function: str
    front: str
    lacks: str = ""
    adds: str = ""
    differs: str = ""


FRONTS = [
    Front("dimension_clusters", "DIC"),
    Front("dimension_clusters", "patternfold dimension", adds="on write_scan"),
    Front("correlation_integral", "correlation_dimension"),
    Front("low_rank_submatrices", "low_rank_submatrix", lacks="max_blocks"),
    Front("low_rank_submatrices", "patternfold submatrix"),
    Front("mine", "iter_mine", lacks="max_bytes checkpoint largest max_overlap"),
    Front("mine", "count", lacks="max_bytes checkpoint largest max_overlap"),
    Front("mine", "patternfold mine", lacks="checkpoint", adds="resume count"),
    Front("discover", "patternfold discover", adds="gene_sets samples titles unit within reference"),
    Front("discover", "PCluster", adds="method transpose"),
    Front("similar", "patternfold similar", adds="titles"),
    Front("recommend", "PatternRecommender", lacks="user items n absent"),
    Front(
        "recommend",
        "patternfold recommend",
        lacks="items",
        adds="new_user all_users item evaluate holdout titles",
    ),
]


def defaults_of(name):
    """Each option's default. The data, which comes first, is left out."""
    if name.startswith("patternfold "):
        found = {
            option.name: option.default for option in COMMANDS[name.split()[1]].params if not option.required
        }
        found |= {option.name: None for option in COMMANDS[name.split()[1]].params if option.required}
    else:
        target = getattr(pf, name)
        parameters = list(inspect.signature(target).parameters.values())[not inspect.isclass(target) :]
        assert all(each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters)
        found = {each.name: None if each.default is each.empty else each.default for each in parameters}
    return {ALIASES.get(option, option): value for option, value in found.items() if option not in PLUMBING}


@pytest.mark.parametrize("case", FRONTS, ids=lambda case: f"{case.function}-{case.front}")
def test_the_same_options_with_the_same_defaults(case):
    function, front = defaults_of(case.function), defaults_of(case.front)
    if case.front.startswith("patternfold "):
        function, front = ({k: v for k, v in each.items() if k not in READING} for each in (function, front))
    assert function.keys() - front.keys() == set(case.lacks.split())
    assert front.keys() - function.keys() == set(case.adds.split())
    shared = (function.keys() & front.keys()) - set(case.differs.split())
    assert {name: front[name] for name in shared} == {name: function[name] for name in shared}
