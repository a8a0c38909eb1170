"""A chart laid out for the page.

Marks are SVG that stretches to any width. Text is HTML placed by percentages, so a phone does not shrink it.
"""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from patternfold.plot.chart import Axis, Box, Cells, Chart, Dots, Lines, Mark, Tag, text_room
from patternfold.plot.ticks import number_ticks

_WIDTH, _HEIGHT = 1000, 600
# The least width of the plotting area in each of the style sheet's classes.
_WIDTHS = {"xs": 150, "s": 200, "m": 400, "l": 800}
CELL_LEVELS, _DOT_LEVELS = 33, 24

Attributes = dict[str, Any]


class Label(NamedTuple):
    """`place` is a percentage from the left or the top; `widths` are the classes in which there is room."""

    place: float
    text: str
    full: str = ""
    widths: str = ""


class Shape(NamedTuple):
    """SVG elements of one kind, in a group that holds what they have in common."""

    tag: str
    look: Attributes
    elements: list[Attributes]


class Drawing(NamedTuple):
    shapes: list[Shape]
    tags: list[tuple[float, float, str]]
    x_labels: list[Label]
    y_labels: list[Label]
    x_turned: bool
    left: int
    below: int
    ratio: float | None
    view_box: str = f"0 0 {_WIDTH} {_HEIGHT}"


def lay_out(chart: Chart) -> Drawing:
    # A chart of half the page is never large, and labels are much of a page's size.
    x_labels = _labels(chart.x, _WIDTHS if chart.wide else _WIDTHS | {"l": _WIDTHS["m"]})
    y_labels = [
        label._replace(place=round(100 - label.place, 2)) for label in _labels(chart.y, {"": chart.height})
    ]
    x_turned = any(len(label.text) > 2 for label in x_labels) and not chart.x.fits_level(_WIDTHS["s"])
    return Drawing(
        [shape for mark in chart.marks for shape in _shapes(chart, mark) if shape.elements],
        [
            (_percent(chart.x, tag.x), 100 - _percent(chart.y, tag.y), tag.text)
            for tag in chart.marks
            if isinstance(tag, Tag)
        ],
        x_labels,
        y_labels,
        x_turned,
        _room(y_labels),
        _room(x_labels) if x_turned else 20 * bool(x_labels),
        (chart.x.stop - chart.x.start) / (chart.y.stop - chart.y.start) if chart.same_units else None,
    )


def _percent(axis: Axis, values: Any) -> Any:
    return (100 * axis.shares(values)).round(2).tolist()


def _room(labels: list[Label]) -> int:
    return round(text_room(label.text for label in labels)) + 11


def _labels(axis: Axis, widths: dict[str, int]) -> list[Label]:
    if axis.names is None:
        return [Label(_percent(axis, at), text) for at, text in number_ticks(axis).items()]
    legible = {name: axis.legible(pixels) for name, pixels in widths.items()}
    texts = axis.texts()
    places = _percent(axis, range(len(axis.names)))
    return [
        Label(places[at], texts[at], name, " ".join(width for width in widths if at in legible[width]))
        for at in sorted(set().union(*legible.values()))
        if (name := axis.names[at])
    ]


def _shapes(chart: Chart, mark: Mark) -> Iterator[Shape]:
    match mark:
        case Lines(x, y, colour, width, opacity, dashed):
            look = _stroke(colour, width, opacity) | {"stroke-dasharray": "5 4" if dashed else None}
            corners = _project(chart, *np.atleast_2d(x, y))
            yield Shape("path", look, [{"d": path} for path in _paths(corners)])
        case Dots(x, y, colour, size, opacity):
            places = _project(chart, x, y)
            for each, chosen in _by_colour(chart, colour):
                shown = places[chosen]
                shown = shown[~np.isnan(shown).any(axis=1)].astype(int).tolist()
                # A stroke of no length is a dot that stays round however the picture is stretched.
                path = "".join(f"M{left} {top}h.01" for left, top in shown)
                yield Shape("path", _stroke(each, size, opacity), [{"d": path}] if path else [])
        case Cells(values):
            height, width = values.shape
            place = _rectangle(chart, (-0.5, width - 0.5), (-0.5, height - 0.5))
            yield Shape("image", {}, [place | {"preserveAspectRatio": "none", "href": _png(chart, values)}])
        case Box(x, y, colour, filled):
            yield Shape(
                "rect", {"fill": colour} if filled else _stroke(colour, 2, 1), [_rectangle(chart, x, y)]
            )


def _stroke(colour: str, width: float, opacity: float) -> Attributes:
    return {"stroke": colour, "stroke-width": round(width, 1), "stroke-opacity": round(opacity, 2)}


def _project(chart: Chart, x: Any, y: Any, decimals: int = 0) -> np.ndarray:
    """Places in the view box, along a last axis. Far ones are drawn in, to keep the numbers short."""
    shares = np.stack(np.broadcast_arrays(chart.x.shares(x), 1 - chart.y.shares(y)), axis=-1)
    return (np.clip(shares, -20, 20) * (_WIDTH, _HEIGHT)).round(decimals)


def _paths(corners: np.ndarray) -> list[str]:
    """Each line's path data, in relative steps, which are short."""
    known = ~np.isnan(corners).any(axis=-1)
    steps = np.diff(np.nan_to_num(corners).astype(int), axis=1, prepend=0)
    # The pen is lifted to the first corner, and into and out of a gap.
    drawn = known & np.pad(known, ((0, 0), (1, 0)))[:, :-1]
    continued = np.pad(drawn, ((0, 0), (1, 0)))[:, :-1]
    forms = np.where(drawn, np.where(continued, " %d %d", "l%d %d"), "m%d %d")
    return [
        ("".join(form.tolist()) % tuple(line.ravel().tolist())).replace(" -", "-")
        for form, line in zip(forms[drawn.any(axis=1)], steps[drawn.any(axis=1)], strict=True)
    ]


def _by_colour(chart: Chart, colour: str | np.ndarray) -> Iterator[tuple[str, Any]]:
    if isinstance(colour, str):
        yield colour, slice(None)
    elif chart.scale is not None:
        levels = chart.scale.levels(colour, _DOT_LEVELS)
        for level, rgb in enumerate(chart.scale.table(_DOT_LEVELS)):
            yield f"#{rgb.tobytes().hex()}", levels == level


def _rectangle(chart: Chart, x: tuple[float, float], y: tuple[float, float]) -> Attributes:
    (left, top), (right, bottom) = np.sort(_project(chart, x, y, 1), axis=0).tolist()
    return {"x": left, "y": top, "width": round(right - left, 1), "height": round(bottom - top, 1)}


def _png(chart: Chart, values: np.ndarray) -> str:
    """A pixel for each cell."""
    assert chart.scale is not None
    image, file = Image.fromarray(chart.scale.levels(values, CELL_LEVELS)), io.BytesIO()
    image.putpalette(chart.scale.table(CELL_LEVELS).tobytes())
    image.save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
