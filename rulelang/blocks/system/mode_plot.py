"""The diagram of a system's modes: a ring of boxes, with a numbered arrow for each way from one to another."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from rulelang.blocks.system.plan import Chart, SystemPlan
from rulelang.drawing.dependencies import GIVEN
from rulelang.drawing.diagrams import box, extent, sheet, write
from rulelang.drawing.layout import COLOURS, GREY, wrapped
from rulelang.errors import Error
from rulelang.stdlib.limits import MOST_BOXES

LINE = 0.19  # inches for a line of the list
LIST = 4.6  # inches for its width
MARGIN = 0.85  # around a ring, for the arrows that come from outside it

Point = NDArray[np.float64]


def plot_modes(name: str, system: SystemPlan) -> Figure:
    rings = [_Ring(state, system.labels(state) or (), chart) for state, chart in system.charts.items()]
    if (count := sum(len(each.labels) for each in rings)) > MOST_BOXES:
        raise Error(f"`{name}` has {count:,} modes, and a diagram holds at most {MOST_BOXES}.")
    width = max(each.size[0] for each in rings)
    notes = ["Of the conditions that hold, the one with the lowest number gives the next mode."]
    notes += ["A dashed mode can't be reached."] * any(len(x.chart.reached) < len(x.labels) for x in rings)
    picture, axes = sheet(width + LIST, sum(each.height for each in rings), *notes)
    top = 0.0
    for each in rings:
        each.draw(axes, np.array([width / 2, top + each.height / 2]))
        each.draw_list(axes, width + 0.1, top + each.height / 2)
        top += each.height
    return picture


class _Ring:
    def __init__(self, state: str, labels: Sequence[str], chart: Chart) -> None:
        self.state, self.labels, self.chart = state, labels, chart
        self.lines = {each: wrapped(each, 16, 3) for each in labels}
        self.halves = {each: np.array(extent(lines)) / 2 for each, lines in self.lines.items()}
        room = 2 * max(each[0] for each in self.halves.values()) + 0.9
        self.radii = max(1.3, room / 2 / math.sin(math.pi / len(labels))) * np.array([1.0, 0.8])
        angles = math.pi + 2 * math.pi * np.arange(len(labels)) / len(labels)
        self.outwards = dict(zip(labels, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
        self.size = 2 * (np.max([abs(self.outwards[x]) * self.radii + self.halves[x] for x in labels], 0) + MARGIN)
        self.causes = [wrapped(each, 58, 6) for each in chart.causes]
        self.height = max(self.size[1], LINE * (2 + sum(map(len, self.causes))))

    def draw(self, axes: Axes, middle: Point) -> None:
        centres = {each: middle + self.radii * way for each, way in self.outwards.items()}
        moves = {pair: set(places) for pair, places in self.chart.moves.items()}
        for label, centre in centres.items():
            look: dict[str, Any] = GIVEN if label in self.chart.reached else {"rounding": 0.1, "linestyle": "--"}
            box(axes, centre[0], centre[1], self.lines[label], len(self.lines[label]), **look)
            # What leads here from everywhere is drawn once, or it would hide the rest.
            ways = [moves.get((other, label), set()) for other in self.labels if other != label]
            common = set.intersection(*ways) if len(ways) > 2 else set()
            for each in ways:
                each -= common
            entries = ["start"] * (label in self.chart.starts) + [f"from any: {_numbers(common)}"] * bool(common)
            for place, text in enumerate(entries):
                self._enter(axes, centre, label, text, place)
        for (source, target), places in moves.items():
            if places:
                self._connect(axes, source, target, centres, _numbers(places))

    def _enter(self, axes: Axes, centre: Point, label: str, text: str, place: int) -> None:
        """Draws an arrow in from above or below, whichever is outside the ring.

        A second comes from the other side or askew.
        """
        across, down = self.outwards[label]
        way = np.array([0.0, 1.0 if down > 0.01 else -1.0])
        way += [0.8 * np.sign(round(across, 2)), 0.0]
        if place:
            way *= [1.0, -1.0] if abs(down) <= 0.01 else [0.0, 1.0] if abs(across) > 0.01 else [1.0, 1.0]
            way[0] += 2.0 * (abs(across) <= 0.01)
        way /= np.hypot(*way)
        end = centre + way * min(self.halves[label] / np.maximum(abs(way), 1e-9))
        _arrow(axes, np.array([end + 0.45 * way, end + 0.02 * way]))
        x, y = end + 0.58 * way
        write(axes, x, y, [text], color=COLOURS[0] if text != "start" else GREY)

    def _connect(self, axes: Axes, source: str, target: str, centres: dict[str, Point], text: str) -> None:
        """It bends if another comes back the same way."""
        start, end = centres[source], centres[target]
        along = (end - start) / np.hypot(*(end - start))
        bend = 0.5 * np.array([along[1], -along[0]]) * ((target, source) in self.chart.moves)
        share = np.linspace(0, 1, 200)[:, None]
        curve = start + share * (end - start) + 2 * share * (1 - share) * bend
        for label in (source, target):
            curve = curve[(abs(curve - centres[label]) > self.halves[label] + 0.02).any(axis=1)]
        _arrow(axes, curve)
        badge = {"boxstyle": "round,pad=0.22", "facecolor": "white", "edgecolor": COLOURS[0], "linewidth": 0.8}
        x, y = curve[int(0.36 * len(curve))]
        write(axes, x, y, [text], color=COLOURS[0], bbox=badge)

    def draw_list(self, axes: Axes, x: float, middle: float) -> None:
        y = middle - LINE * sum(map(len, self.causes)) / 2
        write(axes, x, y, wrapped(self.state, 50, 1), ha="left", fontweight="bold")
        for number, lines in enumerate(self.causes, 1):
            write(axes, x + 0.15, y + LINE, [str(number)], ha="right", color=COLOURS[0])
            for line in lines:
                write(axes, x + 0.28, y := y + LINE, [line], ha="left")


def _numbers(places: set[int]) -> str:
    return ", ".join(str(each + 1) for each in sorted(places))


def _arrow(axes: Axes, points: Point) -> None:
    axes.add_patch(FancyArrowPatch(path=Path(points), arrowstyle="-|>", mutation_scale=11, linewidth=1.1, color=GREY))
