"""Karnik and Mendel's interval: the least and the greatest centroid of any set between a lower and an upper one.

The least has the upper set to its left and the lower set to its right. So it is where those two parts balance.
"""

import math
from collections.abc import Iterable
from operator import or_

from rulelang.stdlib.fuzzy.defuzzify.aggregate import VANISHING
from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, Mass, OutputSet
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.defuzzify.polygon import Polygon
from rulelang.stdlib.fuzzy.defuzzify.quadrature import Quadrature
from rulelang.stdlib.fuzzy.norms import Norm
from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import Buffer, Number, Truth, fold, log, loop, maximum, select, times, when


class _Beam:
    """A set whose cells are weighed once. Only the cell under a pivot is weighed again."""

    def __init__(self, output: OutputSet, least_area: Number = 0.0) -> None:
        """Parts of it will be set against as little as `least_area`, so must be known to a fraction of that."""
        self._walk = walk = Polygon.of(output) or Quadrature(output, fine=False, least_area=least_area)
        self._columns = [Buffer(walk.most_cells, None) for _ in range(4)]

        def note(start: Number, end: Number, state: State) -> State:
            cell, area, first, last = state
            own = walk.mass_in(cell, start, end)
            for column, value in zip(self._columns, (start, end, *own), strict=True):
                column.store(cell, value)
            return cell + 1, area + own.area, select(area > 0, first, start), select(own.area > 0, end, last)

        self._count, self.area, *ends = walk.over_cells(note, (0.0, 0.0, output.low, output.high))
        limits = output.low, output.high
        self.support = [select(_has_tail_at(output, x), x, end) for x, end in zip(limits, ends, strict=True)]

    def torque(self, pivot: Number, is_left: Truth) -> Number:
        """The moment about a place of the part on one side of it."""
        starts, ends, areas, moments = self._columns

        def add(cell: Number, under: Number, *so_far: Number) -> State:
            counts = select(is_left, ends[cell] - pivot, pivot - starts[cell]) <= 0
            own = (select(counts, each[cell], 0.0) for each in (areas, moments))
            return select(starts[cell] < pivot, cell, under), *Mass.sum([so_far, list(own)])

        cell, *whole = times(self._count, len(starts), add, 0.0, 0.0, 0.0)
        start, end = starts[cell], ends[cell]
        ends_of_part = select(is_left, start, pivot), select(is_left, pivot, end)
        is_cut = (start < pivot) & (pivot < end) & (areas[cell] > 0)
        area, moment = Mass.sum([whole, when(is_cut, lambda: self._walk.mass_in(cell, *ends_of_part), 0.0, 0.0)])
        return maximum(0.0, select(is_left, 1.0, -1.0) * (pivot * area - moment))


def _has_tail_at(output: OutputSet, x: float) -> Truth:
    """A tail belongs to the support even where it is too faint to weigh."""
    kept = (each for each in output.conclusions if each.implication.name not in VANISHING)
    found: Truth = fold(or_, ((each.strength > 0) & each.shape.is_surely_positive(x) for each in kept), False)
    return found


def middle_centroid(
    lowers: Iterable[Conclusion], uppers: Iterable[Conclusion], aggregation: Norm, low: float, high: float
) -> tuple[Number, Truth]:
    """The middle of the interval, and whether the upper set has area."""
    inner, outer = (OutputSet.of(each, aggregation, low, high) for each in (lowers, uppers))
    lower = _Beam(inner)
    upper = _Beam(outer, lower.area)
    first, last = upper.support

    def add_end(turn: Number, so_far: Number) -> State:
        is_least = turn < 1

        def excess(pivot: Number) -> Number:
            """A torque is nearly straight in logarithms, even on a tail."""
            own = upper.torque(pivot, is_least)
            return select(own > 0, log(own) - log(lower.torque(pivot, turn >= 1)), -math.inf)

        start, end = select(is_least, first, last), select(is_least, last, first)
        # With no lower set, the interval is the upper set's support. Most often that ends where a cell does.
        is_searched = (upper.area > 0) & ((lower.area > 0) | bool(outer.implications & VANISHING))
        ends = (start, -math.inf), (end, math.inf)
        (place,) = when(is_searched, lambda: [zero_between(excess, *ends, by_precision(1e-9, 1e-5))], start)
        return [so_far + place]

    return outer.origin + loop(2, add_end, [0.0])[0] / 2, upper.area > 0
