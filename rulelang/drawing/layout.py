"""What the plots share: panels, colours and text."""

import math
import re
import textwrap
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rulelang.errors import Error
from rulelang.stdlib.limits import MOST_PANELS

# Okabe and Ito's colours, without the yellow that is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*")
GREY = "#666666"
MOST_BARS = 20
MOST_TICKS = 15
LEGEND_ROWS = 14


def wrapped(text: str, width: int, most_lines: int = 5) -> list[str]:
    """A name that is longer than a line is broken after an underscore, where it has one."""
    piece = re.compile(rf".{{1,{width}}}$|.{{1,{width - 1}}}_|.{{{width}}}")
    text = re.sub(r"\S+", lambda word: " ".join(piece.findall(word[0])), text[: 2 * width * most_lines])
    lines = textwrap.wrap(text, width, break_on_hyphens=False) or [""]
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], lines[most_lines - 1] + "…"]


def literal(text: str) -> str:
    """Escapes each `$`, which Matplotlib would take as the start of a formula."""
    return text.replace("$", r"\$")


def plain(text: str, width: int = 32) -> str:
    return literal("\n".join(wrapped(text, width)))


def style(index: int) -> dict[str, Any]:
    """Neighbours differ in their dashes too, so that they can be told apart in grey."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def tint(index: int) -> tuple[float, ...]:
    """A group's colour, pale enough to write on."""
    return tuple(0.78 + 0.22 * each for each in to_rgb(COLOURS[index % len(COLOURS)]))


def mark(index: int, **changes: Any) -> dict[str, Any]:
    """The style of one group of points. Groups differ in shape as well as colour."""
    shape = {"marker": MARKERS[index % len(MARKERS)], "markeredgecolor": "white", "markeredgewidth": 0.4}
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": "none", "markersize": 5.5, **shape, **changes}


def shortened(text: str, width: int) -> str:
    """On one line. The middle is left out, since long names often differ only at an end."""
    text, half = " ".join(text.split()), width // 2
    return text if len(text) <= width else f"{text[:half]}…{text[1 - half :]}"


def short(text: str, width: int = 24) -> str:
    """Does what `plain` does, but shortens the text rather than wrapping it."""
    return literal(shortened(text, width))


def apart(texts: Sequence[str], width: int = 24) -> list[str]:
    """Shortens each as `short` does. Those that would then be alike keep the place where they begin to differ."""
    groups: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        groups.setdefault(shortened(text, width), []).append(text)
    briefs, head = {}, width // 3
    for brief, group in groups.items():
        start = max(head, len(commonprefix(group)) - 1)
        for text in group:
            briefs[text] = brief if len(group) == 1 else f"{text[:head]}…{shortened(text[start:], width - head)}"
    return [literal(briefs[text]) for text in texts]


def panels(count: int, across: int | None = None, size: tuple[float, float] = (5.8, 3.4)) -> tuple[Figure, list[Axes]]:
    """`size` is each one's, in inches."""
    if not 1 <= count <= MOST_PANELS:
        raise Error(f"This plot needs {count:,} panels, and a picture holds from 1 to {MOST_PANELS}.")
    across = min(count, across or (2 if count <= 6 else 3 if count <= 15 else 4))
    down = math.ceil(count / across)
    picture = Figure(figsize=(size[0] * across, size[1] * down + 0.4), dpi=120, layout="constrained")
    return picture, [picture.add_subplot(down, across, place + 1) for place in range(count)]


def label(axes: Axes, across: str, up: str) -> None:
    inches = axes.get_position().width * axes.get_figure(root=True).get_figwidth()  # type: ignore[union-attr]
    axes.set_xlabel(plain(across, max(28, int(11 * inches))))
    axes.set_ylabel(plain(up))
    if isinstance(ticks := axes.xaxis.get_major_locator(), MaxNLocator):
        ticks.set_params(nbins=6)  # more would touch in a narrow panel
    if lines := [line for line in axes.lines if not str(line.get_label()).startswith("_child")]:
        names = [str(line.get_label()) for line in lines]
        columns = math.ceil(len(lines) / LEGEND_ROWS)
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False, ncols=columns)


def name_ticks(axis: Any, names: Sequence[str] | None) -> None:
    """Of many labels, every second or so is named. Crowded ones slant."""
    if names:
        codes = range(0, len(names), math.ceil(len(names) / MOST_TICKS))
        texts = apart(names, 18)[:: codes.step]
        is_crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts)) > 36
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(codes, texts, fontsize=8, **slant)


def caption(axes: Axes, *notes: str, width: int = 64) -> None:
    axes.set_title("\n".join(plain(note, width) for note in notes if note), fontsize=9)


def footnote(picture: Figure, *notes: str) -> None:
    """It goes below any earlier one."""
    if text := " ".join(filter(None, notes)):
        parts = picture.get_supxlabel(), plain(text, int(13 * picture.get_figwidth()))
        picture.supxlabel("\n".join(filter(None, parts)), fontsize=9, color=GREY)


def bars(axes: Axes, names: Sequence[str], values: ArrayLike, measure: str, noun: str, is_sorted: bool = True) -> None:
    """A bar for each name, with its number. Of too many, those of the largest size are drawn."""
    values = np.asarray(values, float)
    shown = np.argsort(-abs(values), kind="stable")[:MOST_BARS]
    shown = shown if is_sorted else np.sort(shown)
    axes.bar_label(axes.barh(range(len(shown)), values[shown], color=COLOURS[0]), fmt="%.3g", padding=2, fontsize=8)
    axes.set_yticks(range(len(shown)), apart([names[each] for each in shown], 30), fontsize=8)
    axes.set_ylim(max(len(shown), 3) - 0.4, -0.6)
    axes.margins(x=0.15)
    label(axes, measure, noun + f" ({len(shown)} of {len(names):,})" * (len(shown) < len(names)))
