"""Colours that stay apart under the common kinds of colour blindness."""

from colorsys import hls_to_rgb
from typing import NamedTuple

import numpy as np

INK, GREY, SHADE = "#1f2933", "#8b949e", "#f1f3f5"
# No scale for cells passes through this grey, so it can only mean a missing cell.
MISSING = "#8c8c8c"
# Okabe and Ito's palette, with a darker yellow that shows on white.
BLUE, VERMILION = "#0072b2", "#d55e00"
CATEGORIES = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", VERMILION, "#b8ab12", "#000000")
# ColorBrewer's RdBu, RdYlBu, YlOrBr and Blues, and viridis.
DIVERGING = (
    "#2166ac",
    "#4393c3",
    "#92c5de",
    "#d1e5f0",
    "#f7f7f7",
    "#fddbc7",
    "#f4a582",
    "#d6604d",
    "#b2182b",
)
DIVERGING_ON_WHITE = ("#313695", "#4575b4", "#abd9e9", "#ffffbf", "#fdae61", "#d73027", "#a50026")
SEQUENTIAL = ("#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506")
ON_GREY = ("#d9dde1", "#fdbb84", "#ef6548", "#b30000", "#4d0000")  # OrRd, from a grey that shows on white
BLUES = ("#ffffff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")
VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725")


# Paul Tol's muted palette, without the colours that are close to Okabe and Ito's.
_MORE_CATEGORIES = ("#882255", "#332288", "#999999", "#117733", "#aa4499", "#ddcc77", "#44aa99", "#cc6677")
_GOLDEN_TURN = (3 - 5**0.5) / 2


def category(index: int) -> str:
    """A colour of its own for each index. After the palettes, hues go round by the golden angle."""
    chosen = (*CATEGORIES, *_MORE_CATEGORIES)
    if index < len(chosen):
        return chosen[index]
    channels = hls_to_rgb(index * _GOLDEN_TURN % 1, (0.3, 0.72, 0.5)[index % 3], 0.7)
    return f"#{bytes(round(255 * channel) for channel in channels).hex()}"


class ColourScale(NamedTuple):
    """Evenly spaced `colours` from `low` to `high`. Values beyond take the end colours, and NaN `blank`.

    A scale without a label gets no colour bar.
    """

    colours: tuple[str, ...]
    low: float
    high: float
    label: str
    blank: str = MISSING

    @classmethod
    def about_zero(cls, values: np.ndarray, label: str) -> ColourScale:
        sizes = np.abs(values[~np.isnan(values)])
        reach = float(f"{np.quantile(sizes, 0.98) or sizes.max():.2g}") if sizes.any() else 1.0
        return cls(DIVERGING, -reach, reach, label)

    @classmethod
    def over(cls, values: np.ndarray, label: str, colours: tuple[str, ...] = SEQUENTIAL) -> ColourScale:
        known = values[np.isfinite(values)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
        return cls(colours, float(low), float(high if high > low else low + 1), label)

    def levels(self, values: np.ndarray, n_levels: int) -> np.ndarray:
        """Each value's place in `table(n_levels)`."""
        share = np.clip((values - self.low) / (self.high - self.low), 0, 1)
        return np.nan_to_num(np.rint(share * (n_levels - 1)), nan=n_levels).astype(np.uint8)

    def table(self, n_levels: int) -> np.ndarray:
        """The red, green and blue bytes of each level, and last those of `blank`."""
        *stops, blank = (list(bytes.fromhex(colour[1:])) for colour in (*self.colours, self.blank))
        places = np.linspace(0, len(stops) - 1, n_levels)
        channels = [np.interp(places, range(len(stops)), channel) for channel in zip(*stops, strict=True)]
        return np.rint([*zip(*channels, strict=True), blank]).astype(np.uint8)
