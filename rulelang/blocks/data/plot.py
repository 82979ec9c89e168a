"""A table: histograms of its columns, and scatter plots of a few pairs."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulelang.drawing.images import gallery
from rulelang.drawing.layout import COLOURS, DASHES, apart, caption, footnote, label, panels
from rulelang.drawing.request import Plot, Request
from rulelang.drawing.rows import commonest, groups_of, key, most_telling, name_values, sample, scatter, unplaced
from rulelang.drawing.sketches import verify_drawable
from rulelang.formats.images import image_shape
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.limits import MOST_HISTOGRAMS

PALE = "#E4E4E4"
MOST_LABELS = 10
MOST_OUTLINES = 4  # in a histogram, one for each group


def plot_data(request: Request) -> Figure:
    table: Table = request.value.table
    target = table[table.target] if table.target else None
    groups = _grouping(table)
    pixels = [each for each in table.features if each.labels is None]
    if not request.over and len(table) and (shape := image_shape([each.name for each in pixels])):
        return gallery(pixels, shape, target or next((each for each in table.columns if each.labels), None))
    for column in table.columns:
        verify_drawable(column.name, column.values)
    if request.over:
        columns = request.chosen(request.over, table.columns)
        singles, pairs = (columns, []) if len(columns) == 1 else ([], [(columns[0], columns[1])])
    else:
        singles = list(table.columns)
        if len(singles) > MOST_HISTOGRAMS:
            singles = [*table.features[: MOST_HISTOGRAMS - bool(target)], *filter(None, [target])]
        numbers = most_telling([each for each in table.features if each.labels is None], target or groups, 3)
        is_amount = target is not None and target.labels is None
        pairs = [(each, target) for each in numbers if target] if is_amount else list(combinations(numbers, 2))

    count = len(singles) + len(pairs)
    picture, axes = panels(count, 4 if count > 9 else 3 if count > 4 else 2, (4, 2.9) if count > 1 else (7, 5))
    for panel, column in zip(axes, singles, strict=False):
        _histogram(panel, column, groups)
    rows, sampled = sample(len(table))
    for panel, (across, up) in zip(axes[len(singles) :], pairs, strict=True):
        scatter(panel, across.take(rows), up.take(rows), groups and groups.take(rows))
        caption(panel, unplaced(across, up), width=45)
    if groups:
        outlines = {each.get_label(): each for panel in axes for each in panel.patches}
        marks = {each.get_label(): each for panel in axes for each in panel.lines}
        for name in outlines.keys() & marks.keys():  # one entry then shows both the mark and the dashes
            marks[name] = axes[-1].plot(
                [],
                [],
                label=name,
                color=marks[name].get_color(),
                marker=marks[name].get_marker(),
                linestyle=outlines[name].get_linestyle(),
            )[0]
        key(picture, list((marks or outlines).values()), groups.name)
    is_outlined = bool(groups and singles)
    is_cut = not request.over and len(singles) < len(table.columns)
    footnote(
        picture,
        f"These are {len(singles)} of {len(table.columns):,} columns." * is_cut,
        "Grey bars count all rows." * is_outlined,
        sampled * bool(pairs),
    )
    return picture


def _grouping(table: Table) -> Column | None:
    """The target, or else the last column whose few labels repeat."""
    if table.target:
        return table[table.target] if table[table.target].labels else None
    few = [each for each in table.columns if 1 < len(each.labels or ()) <= min(MOST_LABELS, len(table) / 2)]
    return few[-1] if few else None


def _histogram(axes: Axes, column: Column, groups: Column | None) -> None:
    is_known = np.isfinite(column.values)
    values = column.values[is_known]
    notes = [f"{missing:,} missing"] if (missing := len(column.values) - len(values)) else []
    parts, plain_colour = groups_of(groups, len(column.values)), "#999999" if groups else COLOURS[0]
    is_parted = 1 < len(parts) <= MOST_OUTLINES
    label(axes, *(("rows", column.name) if column.labels else (column.name, "rows")))
    if column.labels:
        counts, shown = np.bincount(values.astype(int), minlength=len(column.labels)), commonest(column, MOST_LABELS)
        if len(shown) < len(counts):
            notes.append(f"the {len(shown)} commonest of {len(counts):,} labels")
        axes.barh(range(len(shown)), counts[shown], color=PALE if is_parted else plain_colour)
        for name, rows, look in parts if is_parted else ():
            own = np.bincount(column.values[rows & is_known].astype(int), minlength=len(counts))[shown]
            offset = 0.6 * ((len(axes.lines) + 0.5) / len(parts) - 0.5)  # so that equal counts don't hide each other
            axes.plot(own[own > 0], np.flatnonzero(own) + offset, label=name, **look)
        axes.set_yticks(range(len(shown)), apart([column.labels[code] for code in shown], 18), fontsize=8)
        axes.invert_yaxis()
    else:
        edges = _edges(values)
        if is_parted:
            axes.hist(values, edges, color=PALE)
            for (name, rows, look), dashes in zip(parts, DASHES, strict=False):
                counts = np.histogram(column.values[rows & is_known], edges)[0]
                axes.stairs(counts, edges, color=look["color"], linestyle=dashes, linewidth=1.5, label=name)
        else:
            axes.hist(values, edges, color=plain_colour, edgecolor="white")
        name_values(axes.xaxis, column)
    (axes.xaxis if column.labels else axes.yaxis).set_major_locator(MaxNLocator(5, integer=True))
    caption(axes, ", ".join(notes), width=45)


def _edges(values: np.ndarray) -> list[float]:
    """A few whole numbers get a bin each, or some bins would hold more of them than others."""
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    if high - low <= 30 and abs(high) < 1e15 and not (values % 1).any():
        return list(np.arange(low - 0.5, high + 1))
    if high - low <= 1e-12 * abs(high):
        return [low - abs(high) / 10, high + abs(high) / 10]
    return list(np.linspace(low, high, 2 + int(np.log2(len(values))) * (1 + (len(values) > 1000))))


DATA = Plot(plot_data, 10, plot_data)
