"""Diagrams of boxes and lines. They are laid out in inches, so that their text fits."""

from typing import Any
from unicodedata import east_asian_width

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from rulelang.drawing.layout import footnote, literal, wrapped

FONT = 8.5  # points
LINE = 0.15  # inches
PADDING = 0.07
_TOP, _NARROWEST = 0.65, 6.0


def sheet(width: float, height: float, *notes: str) -> tuple[Figure, Axes]:
    """Its y runs downwards."""
    whole = max(width + 0.4, _NARROWEST)
    bottom = 0.3 + 0.18 * len(wrapped(" ".join(notes), int(13 * whole)))
    picture = Figure(figsize=(whole, height + _TOP + bottom), dpi=120)
    tall = picture.get_figheight()
    axes = picture.add_axes((0, 0, 1, 1), xlim=((width - whole) / 2, (width + whole) / 2), ylim=(tall - _TOP, -_TOP))
    axes.set_axis_off()
    footnote(picture, *notes)
    return picture, axes


def extent(lines: list[str]) -> tuple[float, float]:
    """The width and height of a box for these lines. The width is a generous guess."""

    def ems(letter: str) -> float:
        return 1.05 if east_asian_width(letter) in "WF" or letter in "mwMW@%" else 0.8 if letter.isupper() else 0.64

    return max(sum(map(ems, line)) for line in lines) * FONT / 72 + 2 * PADDING, LINE * len(lines) + 2 * PADDING


def write(axes: Axes, x: float, y: float, lines: list[str], **look: Any) -> None:
    look = {"ha": "center", "va": "center", "fontsize": FONT, "zorder": 4, **look}
    axes.text(x, y, literal("\n".join(lines)), **look)


def box(axes: Axes, x: float, y: float, lines: list[str], bold: int, rounding: float = 0.0, **look: Any) -> None:
    """Draws a box with its middle at x, y. The first `bold` lines are its heading."""
    width, height = extent(lines)
    shape = f"round,pad=0,rounding_size={rounding}" if rounding else "square,pad=0"
    look = {"facecolor": "white", "edgecolor": "#444444", "linewidth": 0.9, "zorder": 3, **look}
    axes.add_patch(FancyBboxPatch((x - width / 2, y - height / 2), width, height, shape, **look))
    for place, line in enumerate(lines):
        write(
            axes, x, y + (place - (len(lines) - 1) / 2) * LINE, [line], fontweight="bold" if place < bold else "normal"
        )
