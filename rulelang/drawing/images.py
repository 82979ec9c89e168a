"""Pixels as a picture."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from rulelang.drawing.layout import caption, footnote, panels
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.limits import MOST_IMAGES_DRAWN
from rulelang.support.wording import counted

NO_PIXEL = "#DCEBF5"


def show_image(axes: Axes, pixels: NDArray[np.float64]) -> None:
    """The pixels are by row, column and channel, and go from 0 to 1."""
    greys = colormaps["gray"].with_extremes(bad=NO_PIXEL)
    axes.imshow(pixels, cmap=greys, vmin=0, vmax=1, interpolation="nearest")
    axes.set(xticks=[], yticks=[])


def gallery(pixels: list[Column], shape: tuple[int, int, int], titles: Column | None) -> Figure:
    """The first image of each title, then the second of each, and so on while there is room."""
    count = len(pixels[0].values)
    codes = np.nan_to_num(titles.values, nan=-1) if titles else np.zeros(count)
    order = np.argsort(codes, kind="stable")
    turns = np.arange(count) - np.searchsorted(codes[order], codes[order])
    rows = order[np.sort(np.argsort(turns, kind="stable")[:MOST_IMAGES_DRAWN])]
    values = np.column_stack([each.values[rows] for each in pixels])
    known = values[np.isfinite(values)]
    low, high = known.min(initial=0.0), known.max(initial=1.0)
    picture, axes = panels(len(rows), 6, (1.6, 1.7))
    names = titles.take(rows).decoded() if titles else [f"row {row + 1}" for row in rows]
    for panel, image, name in zip(axes, values, names, strict=True):
        show_image(panel, ((image - low) / (high - low)).reshape(shape))
        caption(panel, name if isinstance(name, str) else f"{name:g}", width=18)
    some = f"{len(rows)} of " * (len(rows) < count)
    footnote(picture, f"{some}{counted(count, 'image')} of {shape[1]} × {shape[0]} pixels.")
    return picture
