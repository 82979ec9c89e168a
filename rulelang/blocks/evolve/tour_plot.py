"""A round trip: its cities on a map, and the route."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from rulelang.blocks.evolve.tours import functions, tour_distances
from rulelang.blocks.evolve.winner_plot import Drawing, Winner
from rulelang.blocks.system.parts import arguments_of
from rulelang.drawing.diagrams import extent
from rulelang.drawing.layout import COLOURS, caption, label, short, style
from rulelang.errors import Error
from rulelang.formats.tsplib import read_places
from rulelang.ir import expressions as ir
from rulelang.ir.display import display
from rulelang.ir.tables import TableValue
from rulelang.stdlib.limits import MOST_GROUPS
from rulelang.support.wording import counted

MOST_NAMED = 60
MOST_ARROWS = 40
_PANEL = (4.6, 3.6)  # inches, at least


@dataclass(frozen=True)
class _Map:
    places: NDArray[np.float64]  # an x and a y for each city
    titles: tuple[str, str]
    aspect: float = 1.0
    names: tuple[str, ...] = ()
    note: str = ""


def tour_drawings(winner: Winner, vans: tuple[str, NDArray[Any]] | None, only: str = "") -> Iterator[Drawing]:
    """`vans` is a name, and who leaves each stop of the order."""
    for gene in (each for each in winner.genes if only in ("", each.name)):
        matrix = next(filter(None, (tour_distances(part, gene.name) for part in winner.parts())), None)
        if matrix and (distances := winner.evaluate(matrix)) is not None:
            distances = np.asarray(distances, float)
            chart = _given_map(winner, winner.resolved(matrix)) or _estimated_map(distances)
            chart = replace(chart, names=chart.names or tuple(map(str, range(len(distances)))))
            order = winner.result[gene.name].astype(int)
            if vans and vans[1].shape == order.shape and _are_rounds(order, vans[1], distances):
                yield partial(_rounds, chart=chart, order=order, distances=distances, name=vans[0], vans=vans[1])
            elif vans and only:
                raise Error(f"`{vans[0]}` must name the van at each stop of `{only}`, and change only at the depot.")
            else:
                yield partial(_tour, chart=chart, order=order, distances=distances)


def _depots(order: NDArray[np.intp], vans: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(order[vans != np.roll(vans, 1)])


def _are_rounds(order: NDArray[np.intp], vans: NDArray[Any], distances: NDArray[np.float64]) -> bool:
    """Whether the van changes, and only at copies of one place."""
    depots = _depots(order, vans)
    return len(depots) > 0 and bool((distances[np.ix_(depots, depots)] < 1e-6 * np.nanmedian(distances)).all())


def _given_map(winner: Winner, matrix: ir.Expression) -> _Map | None:
    if not isinstance(matrix, ir.Call) or not isinstance(function := matrix.operands[0], ir.Literal):
        return None
    if function.value is functions["tsplib"]:
        places = read_places(winner.evaluate(matrix.operands[1]))
        return None if places is None else _Map(places, ("x", "y"))
    if function.value is not functions["great_circle"]:
        return None
    given = arguments_of(matrix)
    north, east = (np.asarray(winner.evaluate(given[each]), float) for each in ("latitudes", "longitudes"))
    if np.ptp(east % 360) < np.ptp(east) - 1e-9:  # They straddle the date line.
        east = east % 360
    aspect = 1 / max(np.cos(np.radians((north.min() + north.max()) / 2)), 0.2)
    return _Map(np.column_stack([east, north]), ("longitude", "latitude"), aspect, _names(winner, given["latitudes"]))


def _names(winner: Winner, latitudes: ir.Expression) -> tuple[str, ...]:
    """The cities' names come from the column with the most labels, in the table that has the latitudes."""
    column = winner.resolved(latitudes)
    if isinstance(column, ir.Member) and isinstance(owner := winner.evaluate(column.operands[0]), TableValue):
        best = max(owner.table.columns, key=lambda each: len(each.labels or ()))
        return tuple(best.decoded()) if len(best.labels or ()) > len(owner.table) / 2 else ()
    return ()


def _estimated_map(distances: NDArray[np.float64]) -> _Map:
    """Classical scaling: the places on a plane whose distances best fit these."""
    from scipy.sparse.linalg import eigsh

    is_finite = np.isfinite(distances)
    longest = abs(distances[is_finite]).max(initial=0) or 1.0
    products = np.where(is_finite, distances / longest, 1.0)
    products = np.square(products + products.T) / -8
    np.fill_diagonal(products, 0.0)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if len(products) > 500 and products.any():
        sizes, directions = eigsh(products, 2, which="LA", v0=np.random.default_rng(0).random(len(products)))
    else:
        sizes, directions = np.linalg.eigh(np.pad(products, (0, 1)))  # the padding gives one city two directions
    places = (directions[: len(products)] * np.sqrt(sizes.clip(0)))[:, :-3:-1] * longest
    note = "Not a map: the places are estimated from the distances"
    return _Map(places, ("first direction of the distances", "second direction"), note=note)


def _tour(axes: Axes, chart: _Map, order: NDArray[np.intp], distances: NDArray[np.float64]) -> None:
    route, is_named = chart.places[np.append(order, order[0])], len(order) <= MOST_NAMED
    axes.plot(
        *route.T, color=COLOURS[0], linewidth=1.3 if is_named else 0.7, marker="o", markersize=4 if is_named else 1.5
    )
    if not np.array_equal(distances, distances.T, equal_nan=True):  # then the way round matters
        arrow = {"arrowstyle": "-|>", "color": COLOURS[0], "linewidth": 0, "mutation_scale": 16}
        for leg in range(0, len(order), -(-len(order) // MOST_ARROWS)):
            axes.annotate("", route[leg] + 0.6 * (route[leg + 1] - route[leg]), route[leg], arrowprops=arrow)
    start = axes.plot(*route[0], "s", color=COLOURS[1], markersize=8)
    axes.set_aspect(chart.aspect, adjustable="datalim")
    axes.margins(0.1)
    label(axes, *chart.titles)
    axes.legend(start, ["start"], fontsize=8)
    caption(
        axes,
        f"A round trip of {distances[order, np.roll(order, -1)].sum():,.6g} through {len(order):,} cities",
        chart.note,
    )
    if is_named:
        _name_cities(axes, chart, order)


def _rounds(
    axes: Axes, chart: _Map, order: NDArray[np.intp], distances: NDArray[np.float64], name: str, vans: NDArray[Any]
) -> None:
    onward, depots = np.roll(order, -1), _depots(order, vans)
    legs, lines, names = distances[order, onward], list[Any](), []
    for van in np.unique(vans[legs > 0]).tolist():
        ends = chart.places[np.column_stack([order, onward])[vans == van]]
        # Each round is one unbroken line, so that its dashes run on.
        ends = np.roll(ends, -int(np.isin(order[vans == van], depots).argmax()), axis=0)
        lines += axes.plot(*np.vstack([ends[:, 0], ends[-1:, 1]]).T, marker="o", markersize=4, **style(len(lines)))
        names.append(
            short(f"{name} {van if isinstance(van, str) else display(van)}: {legs[vans == van].sum():,.6g}", 32)
        )
    depot = axes.plot(*chart.places[depots[0]], "s", color="black", markersize=8)
    axes.set_aspect(chart.aspect, adjustable="datalim")
    axes.margins(0.1)
    label(axes, *chart.titles)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    axes.legend([*depot, *lines[:MOST_GROUPS]], ["depot", *names[:MOST_GROUPS]], fontsize=8, **place)
    unnamed = f"The first {MOST_GROUPS} are named" * (len(lines) > MOST_GROUPS)
    caption(axes, f"{counted(len(lines), 'round')} of {legs.sum():,.6g} in all", chart.note, unnamed)
    if len(order) <= MOST_NAMED:
        _name_cities(
            axes, replace(chart, names=tuple(x * (at not in depots) for at, x in enumerate(chart.names))), order
        )


def _name_cities(axes: Axes, chart: _Map, order: NDArray[np.intp]) -> None:
    """Each name goes on the side away from the route. One that would cover another is left out."""
    flat = chart.places * [1, chart.aspect]
    inches = flat / (1.2 * (np.ptp(flat, axis=0) / _PANEL).max() or 1)
    taken = [Bbox([each - 0.02, each + 0.02]) for each in inches]
    sides = np.array([(x, y) for x in (1, 0, -1) for y in (1, 0, -1) if x or y])
    for before, city, after in zip(np.roll(order, 1), order, np.roll(order, -1), strict=True):
        legs = inches[[before, after]] - inches[city]
        legs /= np.linalg.norm(legs, axis=1, keepdims=True) + 1e-12
        name = short(chart.names[city], 18)
        half = (np.array(extent([name])) - 0.15) / 2
        for side in sides[np.argsort((sides @ legs.T).max(axis=1) / np.linalg.norm(sides, axis=1), kind="stable")]:
            middle = inches[city] + side * (half + 0.05)
            if not (room := Bbox([middle - half, middle + half])).count_overlaps(taken):
                taken.append(room)
                across, up = ("center", "left", "right")[side[0]], ("center", "bottom", "top")[side[1]]
                axes.annotate(
                    name,
                    chart.places[city],
                    (5.5 if city == order[0] else 3.6) * side,
                    textcoords="offset points",
                    ha=across,
                    va=up,
                    fontsize=8,
                )
                break
