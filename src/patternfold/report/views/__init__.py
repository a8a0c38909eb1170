"""A section of the report for each kind of result."""

from importlib import import_module
from typing import Any

from patternfold.core.errors import InputError
from patternfold.report.model import Card, Section

# By class name, so that one kind's report does not import what the others need.
_RESULTS = {
    "Clusters": "clusters",
    "DimensionClusters": "dimension",
    "Submatrices": "submatrices",
    "Neighbours": "neighbours",
    "Recommendations": "recommendations",
}
_ITEMS = {"Cluster": "clusters", "Submatrix": "submatrices", "Explanation": "recommendations"}


def section_of(result: Any, most: int) -> Section:
    result = getattr(result, "result_", result)
    if (view := _view(result, _RESULTS)) is None:
        raise InputError(f"a report needs the whole result of a search; got {type(result).__name__}")
    return view.section(result, most)


def card_of(item: Any) -> Card | None:
    """None unless it is a single item of a result."""
    view = _view(item, _ITEMS)
    return view and view.card(item)


def _view(value: Any, views: dict[str, str]) -> Any:
    names = [views[kind.__name__] for kind in type(value).__mro__ if kind.__name__ in views]
    return import_module(f"{__name__}.{names[0]}") if names else None
