"""A plan that a search found: a grid, a Gantt chart or routes, by the sort of the values that are named."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.patches import Patch
from numpy.typing import NDArray

from rulelang.blocks.evolve.tour_plot import tour_drawings
from rulelang.blocks.evolve.winner_plot import Drawing, Winner
from rulelang.blocks.system.parts import arguments_of
from rulelang.drawing.layout import COLOURS, GREY, apart, caption, label, short
from rulelang.errors import Error
from rulelang.ir import expressions as ir
from rulelang.ir.display import display
from rulelang.runtime.interpreter.builtins import CORE
from rulelang.stdlib.evolution.genes import Permutation, Real
from rulelang.stdlib.limits import MOST_GROUPS
from rulelang.support.wording import suggestion

MOST_LETTERED = (30, 45)  # rows and columns
MOST_NAMED = 30  # rows
MOST_BARS = 120  # that have a label
_SCHEDULE = (("begin", "start"), ("end", "finish"), ("machine", "resource"), ("job",))
_USES = "Name one vector or matrix for a grid, `BEGIN,END,MACHINE,JOB` for a Gantt chart, or `ORDER,VAN` for routes."
# Black would hide a letter, and seven more tell jobs apart.
_FILLS = [*map(to_rgb, COLOURS[:6]), *(colormaps["tab20"](each)[:3] for each in (8, 10, 16, 5, 7, 1, 11, 14))]

Values = NDArray[Any]


def usual_drawings(winner: Winner) -> Iterator[Drawing]:
    """A drawing of each tour, and then a Gantt chart or else a grid of the first gene that is a table of choices."""
    groups = [
        arguments_of(part)["by"]
        for part in winner.parts()
        if isinstance(part, ir.Call) and getattr(part.operands[0], "value", None) is CORE["totals"]
    ]
    vans = next((each for each in groups if isinstance(each, ir.Local) and each.name in winner.goals.definitions), None)
    yield from tour_drawings(winner, (vans.text, np.asarray(winner.evaluate(vans))) if vans else None)
    known, names = winner.named, list[str]()
    for words in _SCHEDULE:
        name = next((each for each in words if each in known), None)
        if name is None or (names and np.shape(known[name]) != np.shape(known[names[0]])):
            break
        names.append(name)
    if len(names) > 1 and _are_times(*(np.asarray(known[each]) for each in names[:2])):
        yield named_drawing(winner, names)
        return
    tables = [
        gene for gene in winner.genes if len(gene.shape) == 2 and not isinstance(gene.parts[0], Real | Permutation)
    ]
    yield from (named_drawing(winner, [gene.name]) for gene in tables[:1])


def named_drawing(winner: Winner, names: Sequence[str]) -> Drawing:
    values = [_array(winner, name) for name in names]
    if len(names) > len(_SCHEDULE):
        raise Error(f"A search can't be drawn over {len(names)} names. {_USES}")
    for name, each in zip(names, values, strict=True):
        if each.shape != values[0].shape:
            raise Error(f"`{names[0]}` and `{name}` differ in size, so they can't be drawn together.")
    if len(names) <= 2:
        vans = (names[1], values[1]) if len(names) == 2 else None
        for drawing in tour_drawings(winner, vans, names[0]):
            return drawing
    if len(names) == 1:
        return partial(_grid, name=names[0], cells=np.atleast_2d(values[0]))
    if not _are_times(*values[:2]):
        raise Error(f"A Gantt chart needs finite times, with no `{names[1]}` before its `{names[0]}`. {_USES}")
    return partial(_gantt, names=names, values=values)


def _array(winner: Winner, name: str) -> Values:
    if name not in winner.named:
        raise Error(
            f"`{winner.result.name}` has no vector or matrix `{name}`. {suggestion(name, winner.named, 'It has')}"
        )
    return winner.named[name]


def _are_times(begin: Values, end: Values) -> bool:
    return begin.dtype.kind == end.dtype.kind == "f" and bool((np.isfinite(end - begin) & (end >= begin)).all())


def _coded(values: Values) -> tuple[list[str], Values]:
    """The distinct values as text, and each element's place among them. Only fractions are rounded."""
    distinct, codes = np.unique(values, return_inverse=True)
    for digits in (4, 10, 17) if values.dtype.kind == "f" and (distinct % 1).any() else (17,):
        texts = [each if isinstance(each, str) else display(each, digits) for each in distinct.tolist()]
        if len(set(texts)) == len(texts):
            break
    return texts, codes.reshape(values.shape)


def _ink(fill: Sequence[float]) -> str:
    return "white" if np.dot(fill[:3], (0.3, 0.59, 0.11)) < 0.52 else "black"


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    places = range(0, len(names), math.ceil(len(names) / MOST_NAMED))
    axes.set_yticks(places, apart(names, 18)[:: places.step], fontsize=8)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _legend(axes: Axes, title: str, names: Sequence[str], fills: Sequence[Any]) -> None:
    patches = [Patch(facecolor=fill, edgecolor=GREY, linewidth=0.4) for fill in fills[: len(names)]]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    axes.legend(patches, apart(names, 16), title=short(title, 16), fontsize=8, **place)


def _grid(axes: Axes, name: str, cells: Values) -> None:
    names, codes = _coded(cells)
    rows, columns = cells.shape
    is_small = rows <= MOST_LETTERED[0] and columns <= MOST_LETTERED[1]
    if len(names) > MOST_GROUPS:
        image = axes.imshow(codes if cells.dtype.kind == "U" else cells, aspect="auto", interpolation="nearest")
        if cells.dtype.kind != "U":
            axes.figure.colorbar(image, ax=axes)
    else:
        colours = iter(_FILLS)
        fills = [(0.94,) * 3 if each in ("0", "false", "off", "none") else next(colours) for each in names]
        axes.imshow(
            codes, ListedColormap(fills), vmin=-0.5, vmax=len(fills) - 0.5, aspect="auto", interpolation="nearest"
        )
        _legend(axes, name, names, fills)
        # As few letters as tell the labels apart, so that colour is not the only sign.
        length = next((n for n in (1, 2) if len({each[:n] for each in names}) == len(names)), 3)
        marks = [short(each[:length].capitalize() if cells.dtype.kind != "f" else each) for each in names]
        if is_small and columns * max(map(len, marks)) <= 2 * MOST_LETTERED[1]:
            for (row, column), code in np.ndenumerate(codes):
                axes.text(column, row, marks[code], ha="center", va="center", fontsize=7, color=_ink(fills[code]))
    if is_small:
        axes.hlines(np.arange(rows) + 0.5, -0.5, columns - 0.5, "white", linewidth=0.8)
        axes.vlines(np.arange(columns) + 0.5, -0.5, rows - 0.5, "white", linewidth=0.8)
    label(axes, "column", "row")
    axes.set_xticks(range(0, columns, 7 if columns % 7 == 0 and 7 < columns < 99 else math.ceil(columns / 12)))
    _name_rows(axes, list(map(str, range(rows))))
    caption(
        axes,
        f"{name}, by row and column",
        f"{len(names):,} labels are too many to name" * (len(names) > MOST_GROUPS and cells.dtype.kind == "U"),
    )


def _gantt(axes: Axes, names: Sequence[str], values: Sequence[Values]) -> None:
    """With no machines or jobs, the rows of the times stand for them. A matrix's columns stand for missing machines."""
    begin, end = (each.ravel() for each in values[:2])
    rows, *columns = np.indices(values[0].shape)
    lanes, lane = _coded((values[2] if len(values) > 2 else columns[0] if columns else rows).ravel())
    jobs, job = _coded((values[3] if len(values) > 3 else rows).ravel())
    fills = [_FILLS[each % len(_FILLS)] for each in job]
    axes.barh(lane, end - begin, 0.7, begin, color=fills, edgecolor="white", linewidth=0.8)
    span = (end.max() - begin.min()) or 1.0
    for bar in range(len(begin) * (len(begin) <= MOST_BARS)):
        if (room := int(55 * (end[bar] - begin[bar]) / span)) >= len(text := jobs[job[bar]]) or room > 4:
            middle = (begin[bar] + end[bar]) / 2
            axes.text(
                middle, lane[bar], short(text, room), ha="center", va="center", fontsize=8, color=_ink(fills[bar])
            )
    axes.axvline(end.max(), color=GREY, linestyle=":", linewidth=1)
    axes.set_xlim(min(0.0, begin.min()) if begin.min() < span else begin.min(), end.max() + span / 50)
    label(axes, "time", names[2] if len(names) > 2 else "column" if columns else "task")
    _name_rows(axes, lanes)
    if len(jobs) <= MOST_GROUPS and (len(names) > 2 or columns):
        _legend(axes, names[3] if len(names) > 3 else "row", jobs, _FILLS)
    caption(axes, f"From {names[0]} to {names[1]}: the last is done at {display(float(end.max()), 6)}")
