"""Rows as points: which to draw, along which columns, and marked by their group."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rulelang.drawing.layout import GREY, apart, label, mark, name_ticks, short
from rulelang.drawing.subject import Quantity
from rulelang.ir.display import date_text
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.limits import MOST_GROUPS, MOST_SCATTERED
from rulelang.support.wording import counted

CROWD = 500  # points; more are drawn smaller
FAR = 500 * 365  # days from 1970


def sample(count: int) -> tuple[NDArray[np.intp], str]:
    """The rows to draw, the same each time, and a note if they are not all."""
    if count <= MOST_SCATTERED:
        return np.arange(count), ""
    rows = np.sort(np.random.default_rng(0).choice(count, MOST_SCATTERED, replace=False))
    return rows, f"The points are a random {MOST_SCATTERED:,} of {count:,} rows."


def unplaced(*columns: Column) -> str:
    """A note on the rows that have no place along these columns."""
    count = int((~np.isfinite([each.values for each in columns])).any(axis=0).sum())
    return f"Not drawn: {counted(count, 'row')} with a missing value." * bool(count)


def commonest(column: Column, most: int) -> NDArray[np.intp]:
    """The codes of its commonest labels, in the column's own order."""
    counts = np.bincount(column.values[np.isfinite(column.values)].astype(int), minlength=len(column.labels or ()))
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def groups_of(column: Column | None, count: int) -> list[tuple[str, NDArray[np.bool_], dict[str, Any]]]:
    """The name, the rows and the mark of each group. Rare and missing labels make one grey group."""
    if column is None or not column.labels:
        return [("", np.ones(count, bool), mark(0))]
    codes = commonest(column, MOST_GROUPS)
    names = apart([column.labels[code] for code in codes])
    groups = [(names[place], column.values == code, mark(place)) for place, code in enumerate(codes)]
    if (others := ~np.isin(column.values, codes)).any():
        name = "(others)" if len(codes) < len(column.labels) else "(missing)"
        groups.append((name, others, mark(0, color=GREY, marker=".", zorder=1.5)))
    return groups


def spread(column: Column, seed: int) -> NDArray[np.float64]:
    """Rows with one label are set a little apart, or they would hide each other."""
    return column.values + np.random.default_rng(seed).uniform(-0.2, 0.2, len(column.values)) * bool(column.labels)


def scatter(axes: Axes, across: Column, up: Column, groups: Column | None) -> None:
    """Its lines have their groups' names, for `key`."""
    x, y = spread(across, 0), spread(up, 1)
    name_axes(axes, across, up)
    for name, rows, look in groups_of(groups, len(x)):
        [line] = axes.plot(x[rows], y[rows], label=name, **look)
        if len(x) > CROWD:
            line.set_markersize(3.5)


def name_axes(axes: Axes, across: Column, up: Column) -> None:
    label(axes, across.name, up.name)
    name_values(axes.xaxis, across)
    name_values(axes.yaxis, up)


def name_values(axis: Axis, column: Quantity) -> None:
    if column.labels:
        name_ticks(axis, column.labels)
    elif column.is_date:
        axis.axis_date()
        axis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        axis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]


def name_far_dates(axis: Axis) -> None:
    """Matplotlib's calendar fails near its ends, and a database may write 9999-12-31 for "never"."""
    if isinstance(axis.get_major_locator(), AutoDateLocator) and np.abs(axis.get_view_interval()).max() > FAR:
        axis.set_major_locator(MaxNLocator(3, integer=True))
        axis.set_major_formatter(lambda days, _: date_text(days))


def key(place: Axes | Figure, handles: Sequence[Any], title: str = "") -> None:
    """A legend to the right, of those handles that have a label."""
    named = [each for each in handles if not re.fullmatch(r"_child\d+|_nolegend_|", str(each.get_label() or ""))]
    if named:
        where: Any = (
            {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            if isinstance(place, Axes)
            else {"loc": "outside right center"}
        )
        place.legend(
            named,
            [each.get_label() for each in named],
            title=short(title),
            fontsize=8,
            title_fontsize=9,
            frameon=False,
            **where,
        )


def most_telling(columns: Sequence[Column], target: Column | None, count: int) -> list[Column]:
    """Those that explain most of the target's variance, each of what the ones before it left unexplained."""
    columns = [
        each for each in columns if each.scale != "text" and len(np.unique(each.values[np.isfinite(each.values)])) > 1
    ]
    if target is None or len(columns) <= count or not (known := np.flatnonzero(np.isfinite(target.values))).size:
        return columns[:count]
    rows = known[sample(len(known))[0]]
    values = target.values[rows, None]
    left = (
        (values == commonest(target, MOST_GROUPS)).astype(float) if target.labels else values / (abs(values).max() or 1)
    )
    bins = {each: _bins(each.take(rows)) for each in columns}
    chosen = []
    for _ in range(count):
        chosen.append(best := min(bins, key=lambda each: _unexplained(left, bins[each])))
        left = _residuals(left, bins.pop(best))
    return chosen


def _bins(column: Column) -> NDArray[np.intp]:
    values = np.nan_to_num(column.values, nan=-np.inf)
    cuts = np.quantile(values, np.linspace(0, 1, 9)[1:-1], method="lower")
    return np.unique(values if column.labels else np.searchsorted(cuts, values), return_inverse=True)[1]


def _residuals(values: NDArray[np.float64], bins: NDArray[np.intp]) -> NDArray[np.float64]:
    means = np.column_stack([np.bincount(bins, each) / np.bincount(bins) for each in values.T])
    return np.asarray(values - means[bins])


def _unexplained(values: NDArray[np.float64], bins: NDArray[np.intp]) -> float:
    """Per degree of freedom, or a column that names each row would explain everything."""
    freedom = len(bins) - bins.max() - 1
    return float(np.square(_residuals(values, bins)).sum() / freedom) if freedom else np.inf
