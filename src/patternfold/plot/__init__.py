"""Pictures of results, on matplotlib. docs/reports.md has examples.

Every function draws on `ax`, or on a new figure without one, and returns the Axes. Save it with
``ax.figure.savefig("name.png")``, or as .svg or .pdf.
"""

from importlib import import_module
from typing import Any

__all__ = [
    "activity",
    "activity_by",
    "activity_map",
    "correlation_integral",
    "dimensions",
    "growth_curves",
    "heatmap",
    "intrinsic_dimension",
    "overlap",
    "overview",
    "pair",
    "plane",
    "points",
    "predictions",
    "profiles",
    "singular_values",
    "submatrix",
    "votes",
]


def __getattr__(name: str) -> Any:
    """Load on first use: the report draws its charts without matplotlib, which is slow to import."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
