"""What a predictor answers over one or two of its inputs, with rows on top."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from numpy.typing import NDArray

from rulelang.drawing.layout import COLOURS, GREY, caption, mark, plain
from rulelang.drawing.request import Request
from rulelang.drawing.rows import CROWD, commonest, key, most_telling, name_axes, sample, scatter, spread, unplaced
from rulelang.drawing.subject import one_code, value_text
from rulelang.errors import Error
from rulelang.ir.blocks import port_for
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.learner import matched
from rulelang.stdlib.limits import MOST_GROUPS

SIDE = 120  # points along each axis
MOST_NEARBY = 400  # rows that set the other inputs
REACH = 0.08  # of an axis: how far a row counts as near


def has_regions(fitted: Fitted, rows: Table) -> bool:
    is_free = fitted.predictor.initial_state or any(each.scale == "text" for each in fitted.inputs)
    return not is_free and bool(most_telling(rows.features, None, 1))


def regions(axes: Axes, request: Request, fitted: Fitted, rows: Table, noun: str, is_raw: bool) -> str:
    """Gives a note if the points are not all the rows. These may lack a target.

    If `is_raw`, it is over the inputs that `run` takes, and the others are computed at each point.
    """
    shown, note = sample(len(rows))
    inputs = [matched(rows[each.name], each) for each in fitted.inputs]
    if is_raw:
        columns_by_name = {each.name: each for each in (*rows.readable, *inputs)}
        inputs = [columns_by_name[name] for name in request.block.inputs]
    actual = matched(rows[rows.target], fitted.target) if rows.target else None
    named = request.chosen(list(request.inputs), inputs)
    given = {each.name: one_code(port_for(each), request.inputs[each.name]) for each in named}
    free = most_telling([each for each in inputs if each.name not in given], actual, 2)
    swept = request.chosen(request.over, inputs) or free or most_telling(inputs, actual, 2)
    held = {each: given.get(each.name, _usual(each)) for each in inputs if each not in swept}

    sides = [_along(each, given.get(each.name, np.nan)) for each in swept]
    grid = np.meshgrid(*sides)
    columns = [replace(each, values=values.ravel()) for each, values in zip(swept, grid, strict=True)]
    is_slice = bool(request.over or given) or not held
    if is_slice:
        columns += [replace(each, values=np.full(grid[0].size, value)) for each, value in held.items()]
    else:  # a flat slice through many inputs passes far from most rows, and may miss a whole class
        columns += _nearby(columns, swept, list(held))
    table = Table(tuple(columns))
    with np.errstate(all="ignore"):
        table = request.value.derivation.completed(table) if is_raw else table
    answers = _answers(fitted, table).reshape(grid[0].shape)

    points, truth = [each.take(shown) for each in swept], actual and actual.take(shown)
    unknown = replace(fitted.target, values=np.full(len(shown), np.nan))
    if len(swept) == 1:
        _curve(axes, sides[0], answers, points[0], truth or unknown)
    elif fitted.target.labels:
        _classes(axes, sides, answers, points, truth or unknown, "" if truth else noun)
    else:
        _amounts(axes, sides, answers, points, truth, fitted.target)
    if len(swept) == 2 and truth and truth.labels:
        is_wrong = (_answers(fitted, rows.take(shown)) != truth.values) & np.isfinite(truth.values)
        if is_wrong.any():
            x, y = spread(points[0], 0)[is_wrong], spread(points[1], 1)[is_wrong]
            size = 9 if len(shown) <= CROWD else 5
            axes.plot(
                x, y, "ko", markerfacecolor="none", markersize=size, markeredgewidth=size / 13, label="answered wrongly"
            )
    if len(swept) == 2 and all(each.name in given for each in swept):
        axes.plot(*(given[each.name] for each in swept), "w*", markeredgecolor="black", markersize=16, label="given")
    elif len(swept) == 1 and swept[0].name in given:
        axes.axvline(given[swept[0].name], color=GREY, linestyle="--", label="given")
    if fitted.target.labels or len(swept) == 1:
        key(axes, axes.lines, fitted.target.name if fitted.target.labels else "")
    others = _held_text(held, given) if is_slice else "with the other inputs as is usual for the rows nearby"
    caption(axes, f"Its answers, and the {noun}" if truth or len(swept) == 2 else "Its answers", others)
    placing = [*points, truth] if truth and (len(swept) == 1 or not truth.labels) else points
    return f"{note} {unplaced(*placing)}".strip()


def _usual(column: Column) -> float:
    known = column.values[np.isfinite(column.values)]
    return np.nan if not known.size else float(commonest(column, 1)[0] if column.labels else np.median(known))


def _nearby(grid: list[Column], swept: list[Column], others: list[Column]) -> list[Column]:
    """At each point of the grid, the others' means or commonest labels, with the nearer rows weighing more."""
    rows = np.flatnonzero(np.isfinite([each.values for each in swept]).all(axis=0))
    rows = np.random.default_rng(0).permutation(rows)[:MOST_NEARBY]
    squares = np.zeros((len(grid[0].values), len(rows)))
    for points, column in zip(grid, swept, strict=True):
        gaps = points.values[:, None] - column.values[rows]
        squares += np.square(5.0 * (gaps != 0) if column.labels else gaps / (REACH * np.ptp(points.values)))
    weights = np.exp((squares.min(axis=1, keepdims=True, initial=np.inf) - squares) / 2) + 1e-200

    def usual(column: Column) -> NDArray[np.float64]:
        values = column.values[rows]
        if not (is_known := np.isfinite(values)).any():
            return np.full(len(weights), _usual(column))
        if column.labels:
            codes = np.unique(values[is_known])
            return np.asarray(codes[(weights @ (values[:, None] == codes)).argmax(axis=1)])
        return np.asarray(weights @ np.where(is_known, values, 0) / (weights @ is_known))

    return [replace(each, values=usual(each)) for each in others]


def _held_text(held: dict[Column, float], given: dict[str, float]) -> str:
    named = {
        each: value for each, value in held.items() if np.isfinite(value) and (len(held) <= 3 or each.name in given)
    }
    parts = [f"{each.name} = {value_text(each, value, _width(each))}" for each, value in named.items()]
    if len(named) < len(held):
        usual = "median or commonest label" if any(each.labels for each in held) else "median"
        parts.append(f"each other input at its {usual}")
    return f"with {', '.join(parts)}" * bool(parts)


def _width(column: Column) -> float:
    return float(np.ptp(known)) if (known := column.values[np.isfinite(column.values)]).size else 0.0


def _along(column: Column, given: float) -> NDArray[np.float64]:
    if column.labels:
        return np.arange(len(column.labels), dtype=float)
    values = np.append(column.values, given)
    if not (known := values[np.isfinite(values)]).size:
        raise Error(f"`{column.name}` has no values to plot over.")
    margin = np.ptp(known) / 20 or 1.0
    return np.linspace(known.min() - margin, known.max() + margin, SIDE)


def _answers(fitted: Fitted, table: Table) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        answers = fitted.predict_table(table)
    return np.where(
        np.isfinite(answers).all(axis=1), answers.argmax(axis=1) if fitted.target.labels else answers[:, 0], np.nan
    )


def _curve(axes: Axes, x: NDArray[np.float64], answers: NDArray[np.float64], column: Column, actual: Column) -> None:
    scatter(axes, column, actual, actual)
    look: Any = {"marker": "_", "markersize": 30, "linestyle": "none"} if column.labels else {}
    axes.plot(x, answers, color="black", drawstyle="steps-mid" if actual.labels else "default", label="answer", **look)


def _classes(
    axes: Axes,
    sides: list[NDArray[np.float64]],
    answers: NDArray[np.float64],
    points: list[Column],
    actual: Column,
    noun: str,
) -> None:
    """`noun` names the points if they have no classes."""
    codes = commonest(actual, MOST_GROUPS)
    places = np.where(np.isnan(answers), np.nan, len(codes))
    for place, code in enumerate(codes):
        places[answers == code] = place
    colours = ListedColormap([*(COLOURS[place % len(COLOURS)] for place in range(len(codes))), GREY])
    axes.pcolormesh(
        *sides, places, cmap=colours, vmin=-0.5, vmax=len(codes) + 0.5, alpha=0.2, shading="nearest", rasterized=True
    )
    _borders(axes, sides, answers)
    scatter(axes, points[0], points[1], actual)
    if noun:
        axes.lines[-1].set_label(noun)
    for place, code in enumerate(codes):  # a faint, large mark names each region without colour
        if (inside := answers == code).any():
            row, column = _deepest(inside)
            axes.plot(sides[0][column], sides[1][row], **mark(place, markersize=20, alpha=0.3, zorder=1.2))


def _deepest(inside: NDArray[np.bool_]) -> tuple[Any, ...]:
    from scipy.ndimage import distance_transform_edt

    return np.unravel_index(np.asarray(distance_transform_edt(np.pad(inside, 1)))[1:-1, 1:-1].argmax(), inside.shape)


def _borders(axes: Axes, sides: list[NDArray[np.float64]], answers: NDArray[np.float64]) -> None:
    """A line wherever two neighbouring cells differ."""
    x, y = (
        np.append(side - (half := (side[1] - side[0]) / 2 if len(side) > 1 else 0.5), side[-1] + half) for side in sides
    )
    known = np.nan_to_num(answers, nan=-1)
    row, column = np.nonzero(np.diff(known, axis=1))
    axes.vlines(x[column + 1], y[row], y[row + 1], GREY, linewidth=0.6, zorder=1.1)
    row, column = np.nonzero(np.diff(known, axis=0))
    axes.hlines(y[row + 1], x[column], x[column + 1], GREY, linewidth=0.6, zorder=1.1)


def _amounts(
    axes: Axes,
    sides: list[NDArray[np.float64]],
    answers: NDArray[np.float64],
    points: list[Column],
    actual: Column | None,
    target: Column,
) -> None:
    scale = Normalize()
    scale.autoscale(np.ma.masked_invalid(np.append(answers, actual.values if actual else [])))
    mesh = axes.pcolormesh(*sides, answers, norm=scale, shading="nearest", rasterized=True)
    fill: Any = {"c": actual.values, "norm": scale} if actual else {"color": "black"}
    axes.scatter(spread(points[0], 0), spread(points[1], 1), 18, edgecolors="white", linewidths=0.5, **fill)
    axes.figure.colorbar(mesh, ax=axes, label=plain(target.name))
    name_axes(axes, *points)
