"""The walk over known, straight-sided terms in any arrangement.

Between two corners each term is one line, and the set bends only where lines meet each other or a strength.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations, pairwise
from typing import NamedTuple, Self

import numpy as np

from rulelang.stdlib.fuzzy.defuzzify.output import BOUNDED_SUMS, Mass, OutputSet
from rulelang.stdlib.fuzzy.defuzzify.pieces import Piece, State, Visit, VisitStretch, Walk, add_piece
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import LookupTable, Number, Truth, divide, fold, indexable, loop, minimum, select

MOST_LINES = 8  # in one cell; the number of meetings grows with its square


class Line(NamedTuple):
    """A conclusion's term across a cell that runs from 0 to 1."""

    conclusion: int
    first: float
    rise: float


class Cell(NamedTuple):
    start: float
    end: float
    lines: list[Line]


class Polygon(Walk):
    def __init__(self, output: OutputSet, cells: list[Cell]) -> None:
        super().__init__(output, len(cells))
        self._starts, self._ends = (
            LookupTable([cell.start for cell in cells]),
            LookupTable([cell.end for cell in cells]),
        )
        self._strengths = indexable([conclusion.strength for conclusion in output.conclusions])
        most = max(len(cell.lines) for cell in cells)
        padded = np.array([cell.lines + [Line(0, 0.0, 0.0)] * (most - len(cell.lines)) for cell in cells])
        self._slots = [[LookupTable(column) for column in slot] for slot in padded.transpose(1, 2, 0)]

    @classmethod
    def of(cls, output: OutputSet) -> Self | None:
        """None if the set is not of this kind."""
        if not output.is_straight or len(output.implications) > 1 or output.aggregation.name in BOUNDED_SUMS:
            return None
        cells = straight_cells(output, MOST_LINES)
        return cls(output, cells) if cells else None

    def mass(self) -> Mass:
        return Mass(*self.seek(add_piece, (0.0, 0.0), lambda _: True))

    def seek(self, visit: Visit, state: State, short: Callable[[State], Truth]) -> State:
        def across(cell: Number, *state: Number) -> State:
            return self._across(cell, 0.0, 1.0, visit, state)

        return loop(self.most_cells, across, state, lambda _, *state: short(state))

    def over_cells(self, visit: VisitStretch, state: State) -> State:
        return loop(self.most_cells, lambda cell, *state: visit(self._starts[cell], self._ends[cell], state), state)

    def mass_in(self, cell: Number, start: Number, end: Number) -> Mass:
        first, last = (divide(x - self._starts[cell], self._ends[cell] - self._starts[cell]) for x in (start, end))
        return Mass(*self._across(cell, first, last, add_piece, (0.0, 0.0)))

    def _across(self, cell: Number, first: Number, last: Number, visit: Visit, state: State) -> State:
        """Between two shares of the way across a cell."""
        start, end = self._starts[cell], self._ends[cell]
        degree, bends = self._form(cell)

        def advance(_: Number, here: Number, *state: Number) -> State:
            there = fold(minimum, (select(bend > here, minimum(bend, last), last) for bend in bends), last)
            step, width = there - here, end - start
            # Sampled inside: at an end, a strength of 1e-30 can't be told from the term's foot.
            early, late = degree(here + step * 0.25), degree(here + step * 0.75)
            ends = start + here * width, end - (1 - there) * width
            return there, *visit(Piece.straight(*ends, step * width, (early + late) / 2, 2 * (late - early)), state)

        return loop(len(bends) + 1, advance, (first, *state), lambda _, here, *__: here < last)[1:]

    def _form(self, cell: Number) -> tuple[Callable[[Number], Number], Sequence[Number]]:
        """The set's degree across a cell, and the places where it may bend, some of them outside it or NaN."""
        lines = [(self._strengths[index[cell]], first[cell], rise[cell]) for index, first, rise in self._slots]
        is_union, is_clipped = self.output.aggregation.name == "max", self.output.implications == {"min"}
        bends: list[Number] = []
        if is_clipped:
            for own, first, rise in lines:
                run = divide(1.0, rise)
                bends += [(level - first) * run for level in ([line[0] for line in lines] if is_union else [own])]
        else:
            lines = [(strength, strength * first, strength * rise) for strength, first, rise in lines]
        if is_union:
            bends += [divide(b[1] - a[1], a[2] - b[2]) for a, b in combinations(lines, 2)]

        def degree(along: Number) -> Number:
            heights = [(strength, first + along * rise) for strength, first, rise in lines]
            result: Number = fold(self.output.aggregation, (minimum(*h) if is_clipped else h[1] for h in heights))
            return result

        return degree, bends


def straight_cells(output: OutputSet, most_lines: int) -> list[Cell] | None:
    """Those that hold a term. None unless the terms are known and straight, and no cell has too many."""
    if not (output.is_known and all(shape.outline() for shape in output.shapes)):
        return None
    corners = [float(x) for shape in output.shapes for x in shape.joints()]
    places = np.unique(np.clip([output.low, output.high, *corners], output.low, output.high))
    cells = [Cell(start, end, []) for start, end in pairwise(places.tolist())]
    lines = cache(partial(_lines, places=places))
    for index, conclusion in enumerate(output.conclusions):
        for position, first, last in lines(conclusion.shape):
            if len(cells[position].lines) == most_lines:
                return None
            cells[position].lines.append(Line(index, first, last - first))
    return [cell for cell in cells if cell.lines]


def _lines(shape: Shape, places: np.ndarray) -> list[tuple[int, float, float]]:
    """For each cell where the shape is above 0: the cell's position, and the degree at each of its ends."""
    xs, ys = np.array(shape.outline(), dtype=float).T
    # Only the cells under the shape are looked at, or many terms would take quadratic time.
    skipped = 0 if ys[0] else max(0, int(np.searchsorted(places, xs[0])) - 1)
    places = places[skipped : None if ys[-1] else np.searchsorted(places, xs[-1]) + 1]
    xs, ys = np.r_[min(xs[0], places[0]), xs, max(xs[-1], places[-1])], np.r_[ys[0], ys, ys[-1]]
    side = np.searchsorted(xs, places[:-1], side="right") - 1
    x0, x1, y0, y1 = xs[side], xs[side + 1], ys[side], ys[side + 1]
    first, last = ((y0 * (x1 - x) + y1 * (x - x0)) / (x1 - x0) for x in (places[:-1], places[1:]))
    return [(skipped + int(cell), float(first[cell]), float(last[cell])) for cell in np.flatnonzero(first + last)]
