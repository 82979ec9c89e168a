"""Finds inputs at which no rule of a tuned block fires, though one did before.

Terms keep their overlap, but a tail may underflow, `and` may have a threshold, and a term that reads an input stays put.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.runtime.calls.compiled import Compiled
from rulelang.stdlib.fuzzy.coverage import Coverage, Stretch, TooManyBoxes
from rulelang.stdlib.fuzzy.system import Default, FuzzySystem
from rulelang.support.wording import number_text

TRIES = 2000


def new_gap(written: FuzzyBlock, tuned: FuzzyBlock) -> str | None:
    """A point such as `x = 1, y = 2` where tuning has opened a gap, if inference confirms one."""
    if not (columns := _doubtful_points(tuned.system)):
        return None
    for row in np.setdiff1d(_unanswered(tuned, columns), _unanswered(written, columns))[:1]:
        values = ((port, column[row]) for port, column in zip(tuned.input_ports, columns, strict=True))
        return ", ".join(
            f"{port.name} = {port.labels[int(x)] if port.labels else number_text(x)}" for port, x in values
        )
    return None


def _doubtful_points(system: FuzzySystem) -> list[NDArray[np.float64]]:
    """A column for each input, or none if it is proved that a rule always fires within the ranges."""
    random = np.random.default_rng(0)
    extents = [
        (0.0, len(each.labels) - 1.0) if each.labels else each.range or (-math.inf, math.inf) for each in system.inputs
    ]
    try:
        coverage = Coverage(system, extents)
        cells = np.flatnonzero(np.any([coverage.uncovered(each, is_sure=False) for each in system.outputs], axis=0))
        if not cells.size:
            return []
        places = np.unravel_index(random.choice(cells, TRIES), coverage.sizes)
        sides = [[stretches[at] for at in each] for stretches, each in zip(coverage.stretches, places, strict=True)]
    except TooManyBoxes:
        sides = [[Stretch(*extent, True, True)] * TRIES for extent in extents]
    columns = [np.array([_within(each, random.random()) for each in side]) for side in sides]
    return [np.round(column) if each.labels else column for each, column in zip(system.inputs, columns, strict=True)]


def _within(stretch: Stretch, share: float) -> float:
    width = stretch.high - stretch.low
    return stretch.low + share * width if math.isfinite(width) else stretch.middle


def _unanswered(block: FuzzyBlock, columns: list[NDArray[np.float64]]) -> NDArray[np.intp]:
    """The rows that would have no answer if the outputs had no defaults."""
    outputs = tuple(replace(each, default=Default()) for each in block.system.outputs)
    bare = FuzzyBlock(block.definition, replace(block.system, outputs=outputs))
    return Compiled(bare, carries_state=False).kernel("numpy").rows(columns, TRIES).failed
