"""How a predictor answered some rows: a confusion matrix, or its numbers against the actual ones."""

import numpy as np
from matplotlib.axes import Axes

from rulelang.drawing.layout import GREY, caption, label, mark, name_ticks
from rulelang.drawing.rows import sample
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.metrics import Array, Trial
from rulelang.stdlib.limits import MOST_CONFUSED


def confusion(axes: Axes, counts: Array, target: Column, name: str) -> None:
    """Of too many classes, it keeps those with the most mistakes."""
    labels, corner = list(target.labels or ()), ""
    if (count := len(labels)) > MOST_CONFUSED:
        mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        kept = np.sort(np.argsort(-mistakes, kind="stable")[: MOST_CONFUSED - 1])
        parts = np.eye(count)[kept]
        parts = np.vstack([parts, 1 - parts.sum(axis=0)])
        # The last cell is on the diagonal, but it also holds the mistakes among the other classes.
        corner = f"\n{round(parts[-1] @ counts.diagonal(), 1):.10g} right"
        counts, labels = parts @ counts @ parts.T, [*(labels[each] for each in kept), "(any other)"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), rows in np.ndenumerate(counts):
        if rows or len(labels) <= 6:
            colour, size = "white" if shares[row, column] > 0.6 else "black", 10 if len(labels) <= 6 else 7
            text = f"{round(rows, 1):.10g}" + corner * (row == column == len(labels) - 1)
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    label(axes, f"answered {target.name}", f"actual {target.name}")
    for axis in (axes.xaxis, axes.yaxis):
        name_ticks(axis, labels)
    cut = f"the {MOST_CONFUSED - 1} most confused of {count:,} classes" * (count > MOST_CONFUSED)
    caption(axes, f"{name}: confusion matrix", cut, width=42)


def predicted_against_actual(axes: Axes, trial: Trial, target: Column) -> str:
    """Gives a note if the points are a sample."""
    rows, note = sample(len(trial.actual))
    axes.plot(trial.actual[rows], trial.answers[rows, 0], **mark(0, markersize=4))
    ends = [min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])]
    axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=1)
    axes.set(xlim=ends, ylim=ends)
    label(axes, f"actual {target.name}", f"predicted {target.name}")
    return note
