"""A formula search's front: what each size of formula achieves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rulelang.blocks.evolve.winner_plot import Drawing, Winner
from rulelang.drawing.layout import COLOURS, label
from rulelang.stdlib.evolution.genes import Genome


def size_drawings(winner: Winner) -> Iterator[Drawing]:
    if len(winner.result.outcome.size_rows) > 1:
        yield partial(_front, winner=winner)


def _front(axes: Axes, winner: Winner) -> None:
    outcome, gene = winner.result.outcome, Genome(winner.genes[0].parts)
    sizes, values = gene.size(outcome.size_rows), outcome.size_values
    axes.plot(
        sizes, values, drawstyle="steps-post", marker="o", markersize=4, color=COLOURS[0], label="best of its size"
    )
    axes.plot(
        gene.size(outcome.rows),
        outcome.values[0],
        "o",
        markersize=11,
        fillstyle="none",
        color=COLOURS[1],
        label="chosen",
    )
    if 0 <= values.min() < values.max() / 10:
        least = float(np.min(values[values > 0]))
        axes.set_yscale("log") if values.min() else axes.set_yscale("symlog", linthresh=least)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title("The best of each size", fontsize=10)
    axes.legend(fontsize=8)
    label(axes, "size of the formula", winner.goals.objectives[0].expression.text)
