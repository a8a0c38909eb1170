"""Which threshold to relax when a search finds nothing."""

from patternfold.core.matrix import Matrix
from patternfold.mining.columns import ColumnTree
from patternfold.mining.options import MiningOptions
from patternfold.mining.plan import Plan
from patternfold.mining.tree import PathRange, SearchTree

_MOST_TRIAL_CELLS = 2_000_000
_TRIAL_WORK = 20_000_000  # Both keep the advice under a tenth of a second.


def advise(matrix: Matrix, wanted: MiningOptions, plan: Plan | None) -> str:
    """One sentence. Where it can be done quickly, relaxed thresholds are tried."""
    min_rows, min_cols = wanted.min_rows, wanted.min_cols
    start = f"No pCluster of {min_rows} x {min_cols} at δ={wanted.delta:g}"
    for name, least, size, axis in (
        ("min_rows", min_rows, matrix.shape[0], "rows"),
        ("min_cols", min_cols, matrix.shape[1], "columns"),
    ):
        if least > size:
            return f"{start}: the matrix has only {size:,} {axis}, so lower {name}."
    if plan is None:
        gaps = "missing or zero" if wanted.pattern == "scale" else "missing"
        return f"{start}: too many cells are {gaps} for a block that large, so lower min_rows or min_cols."

    if isinstance(plan.search, SearchTree) and plan.search.subproblem.cells.size <= _MOST_TRIAL_CELLS:
        subproblem = plan.search.subproblem
        names = ("min_cols", "min_rows") if plan.transposed else ("min_rows", "min_cols")
        trials = [
            (
                f"lower {names[1]}; {subproblem.min_cols - 1}",
                subproblem._replace(min_cols=subproblem.min_cols - 1),
            ),
            (
                f"lower {names[0]}; {subproblem.min_rows // 2}",
                subproblem._replace(min_rows=subproblem.min_rows // 2),
            ),
        ]
        if wanted.delta:
            trials += [
                (f"raise delta; {wanted.delta * k:g}", subproblem._replace(delta=subproblem.delta * k))
                for k in (2, 4)
            ]
        for advice, relaxed in trials:
            if min(relaxed.min_rows, relaxed.min_cols) >= 2 and _finds_one_quickly(ColumnTree(relaxed)):
                return f"{start}: {advice} gives clusters."
    return f"{start}: raise delta first, or else lower min_cols or min_rows. `discover` chooses all three."


def _finds_one_quickly(tree: SearchTree) -> bool:
    return tree.cursor().run(PathRange((0,), (tree.n_roots,)), _TRIAL_WORK).n_found > 0
