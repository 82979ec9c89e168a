"""A diagram of what depends on what, as boxes and arrows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from rulelang.drawing.diagrams import box, extent, sheet
from rulelang.drawing.layout import COLOURS, GREY, wrapped
from rulelang.drawing.request import Request
from rulelang.errors import Error
from rulelang.stdlib.limits import MOST_BOXES

GAP = 0.6  # inches between columns
ROOMY_COLUMNS = 6  # More would not fit a page, so their boxes are narrower and taller.
GIVEN: dict[str, Any] = {"rounding": 0.1, "facecolor": "#D6E9F5"}


@dataclass(frozen=True)
class NamedBox:
    name: str
    details: list[str]
    look: Mapping[str, Any]
    letters: int = 30  # in a line of its details

    @property
    def heading(self) -> list[str]:
        return wrapped(self.name, 28, 2)

    @property
    def lines(self) -> list[str]:
        return self.heading + [
            line for each in self.details for line in wrapped(each, self.letters, -(-120 // self.letters))
        ]


def dependency_diagram(
    request: Request, boxes: Mapping[str, NamedBox], arrows: Mapping[tuple[str, str], bool], note: str
) -> Figure:
    """Sugiyama's layout: columns in which arrows run to the right, and a slot in each column that an arrow passes."""
    if not 1 <= len(boxes) <= MOST_BOXES:
        raise Error(f"`{request.name}` needs {len(boxes):,} boxes, and a diagram holds from 1 to {MOST_BOXES}.")
    column: dict[Any, int] = _columns(list(boxes), list(arrows))
    if max(column.values()) >= ROOMY_COLUMNS:
        boxes = {name: replace(each, letters=18) for name, each in boxes.items()}
    routes = {}
    for pair in (each for each in arrows if each[0] != each[1]):
        left, right = sorted(pair, key=column.__getitem__)
        slots = {(pair, at): at for at in range(column[left] + 1, column[right])}
        column |= slots
        routes[pair] = [left, *slots, right]
    size = {each: extent(boxes[each].lines) if each in boxes else (0.0, 0.0) for each in column}
    levels = [[each for each in column if column[each] == at] for at in range(max(column.values()) + 1)]
    neighbours: dict[Any, list[Any]] = {each: [] for each in column}
    for one, other in (step for route in routes.values() for step in pairwise(route)):
        neighbours[one].append(other)
        neighbours[other].append(one)

    y = dict.fromkeys(column, 0.0)
    for level in (levels + levels[::-1]) * 4:  # each goes to the mean height of its neighbours, and they are stacked
        level.sort(key=lambda each: fmean([y[other] for other in neighbours[each]] or [y[each]]))
        rooms = [size[each][1] + (0.5 if (each, each) in arrows else 0.28 if each in boxes else 0.14) for each in level]
        y |= {
            each: end - room / 2 - sum(rooms) / 2
            for each, room, end in zip(level, rooms, accumulate(rooms), strict=True)
        }
    reach = max(abs(y[each]) + size[each][1] / 2 for each in y) + 0.25
    y = {each: at + reach for each, at in y.items()}
    widths = [max(size[each][0] for each in level) for level in levels]
    x = [end - GAP - width / 2 for width, end in zip(widths, accumulate(each + GAP for each in widths), strict=True)]

    def port(place: Any, pair: tuple[str, str], side: int) -> float:
        """The arrows at one side of a box are spread along it, so that they don't merge."""
        others = sorted(
            (y[route[1 if side > 0 else -2]], each)
            for each, route in routes.items()
            if route[0 if side > 0 else -1] == place
        )
        share = ([each for _, each in others].index(pair) + 1) / (len(others) + 1) - 0.5 if place in boxes else 0
        return float(y[place] + share * size[place][1])

    picture, axes = sheet(x[-1] + widths[-1] / 2, 2 * reach, note)
    for name, each in boxes.items():
        box(axes, x[column[name]], y[name], each.lines, len(each.heading), **each.look)
        if (name, name) in arrows:
            middle, top = x[column[name]], y[name] - size[name][1] / 2
            loop = [(middle - 0.12, top), (middle - 0.25, top - 0.3), (middle + 0.25, top - 0.3), (middle + 0.12, top)]
            _arrow(axes, Path(loop, [Path.MOVETO, *[Path.CURVE4] * 3]), "-|>", arrows[name, name])
    for pair, route in routes.items():
        points, codes = [(x[column[route[0]]] + size[route[0]][0] / 2, port(route[0], pair, 1))], [Path.MOVETO]
        for one, other in pairwise(route):
            start, up, down = x[column[one]] + widths[column[one]] / 2, port(one, pair, 1), port(other, pair, -1)
            points += [(start + 0.1, up), (start + GAP / 2, up), (start + GAP / 2, down), (start + GAP - 0.1, down)]
            codes += [Path.LINETO, *[Path.CURVE4] * 3]
        points.append((x[column[route[-1]]] - size[route[-1]][0] / 2, points[-1][1]))
        _arrow(axes, Path(points, [*codes, Path.LINETO]), "-|>" if route[0] == pair[0] else "<|-", arrows[pair])
    return picture


def _arrow(axes: Axes, path: Path, heads: str, is_dashed: bool) -> None:
    look: dict[str, Any] = {"linestyle": (0, (4, 2)), "color": COLOURS[1]} if is_dashed else {"color": GREY}
    axes.add_patch(FancyArrowPatch(path=path, arrowstyle=heads, mutation_scale=11, linewidth=1.1, **look))


def _columns(names: list[str], arrows: list[tuple[str, str]]) -> dict[str, int]:
    """Puts each name to the right of what it reads. A loop is broken where a search from the first names closes it."""
    order: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for target in [target for source, target in arrows if source == name]:
                visit(target)
            order.insert(0, name)

    for name in names:
        visit(name)
    columns: dict[str, int] = {}
    for name in order:
        linked = [other for pair in arrows if name in pair for other in pair if other in columns]
        columns[name] = max((columns[other] + 1 for other in linked), default=0)
    return {name: columns[name] for name in names}
