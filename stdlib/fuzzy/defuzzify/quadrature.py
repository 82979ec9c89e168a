"""The walk over any set: adaptive Clenshaw-Curtis quadrature on each of its smooth stretches."""

from collections.abc import Callable

import numpy as np

from rulelang.stdlib.fuzzy.defuzzify.aggregate import Aggregate
from rulelang.stdlib.fuzzy.defuzzify.flanks import NODES, TO_CHEBYSHEV, WEIGHTS
from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet, just_inside
from rulelang.stdlib.fuzzy.defuzzify.pieces import Piece, State, Visit, VisitStretch, Walk, add_piece, curved_bisector
from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    Truth,
    divide,
    exp,
    loop,
    maximum,
    minimum,
    negation,
    over,
    select,
)

MOST_PANELS = 600  # tried in one stretch

# The last two give the interpolant's two highest coefficients.
_RULE = list(map(LookupTable, [NODES, WEIGHTS, *TO_CHEBYSHEV.T[-2:]]))


class Quadrature(Walk):
    def __init__(self, output: OutputSet, fine: bool, least_area: Number = 0.0) -> None:
        """`fine` is for the bisector, which moves far for a small error of area where the set is low.

        Errors are set against `least_area` if that is above 0, and else against the set's own area.
        """
        self._set = Aggregate(output, every_bend=output.is_straight, is_coarse=not fine)
        super().__init__(output, self._set.most_cells)
        self._areas = Buffer(self._set.most_cells, None)  # of the cells, once `mass` has run
        usual = 5e-10 if output.is_known and output.is_clipped_union else 2e-8  # An export must agree with the tables.
        self._tolerance = by_precision(1e-12 if fine else usual, 2e-7)  # of one panel, as a fraction of the whole area
        self._precision = by_precision(1e-14 if fine or output.is_straight else usual, 2e-7)

        def add(start: Number, end: Number, area: State) -> State:
            return [area[0] + self._set.degree((start + end) / 2) * (end - start) / 2]

        self._least_area = select(least_area > 0, least_area, self._set.over_cells(add, [0.0])[0])

    def mass(self) -> Mass:
        def add(start: Number, end: Number, state: State) -> State:
            own = self.mass_in(state[0], start, end)
            self._areas.store(state[0], own[0])
            return state[0] + 1, *Mass.sum([state[1:], own])

        return Mass(*self._set.over_cells(add, (0.0, 0.0, 0.0))[1:])

    def over_cells(self, visit: VisitStretch, state: State) -> State:
        return self._set.over_cells(visit, state)

    def mass_in(self, cell: Number, start: Number, end: Number) -> Mass:
        return Mass(*self._cell(start, end, add_piece, (0.0, 0.0)))

    def seek(self, visit: Visit, state: State, short: Callable[[State], Truth]) -> State:
        def cell(start: Number, end: Number, counted: State) -> State:
            index, lacking, *others = counted
            past = lacking - self._areas[index]
            skip = short([past])
            state = select(skip, past, lacking), *others
            walked = loop(1, lambda _, *state: self._cell(start, end, visit, state), state, lambda *_: negation(skip))
            return index + 1, *walked

        return self._set.over_cells(cell, (0.0, *state), lambda counted: short(counted[1:]))[1:]

    def _cell(self, start: Number, end: Number, visit: Visit, state: State) -> State:
        def stretch(start: Number, end: Number, state: State) -> State:
            if self.output.is_straight:
                return visit(self._line(start, end), state)
            return self._panels(start, end, visit, state)

        return self._set.over_stretches(start, end, self._precision, stretch, state)

    def _line(self, start: Number, end: Number) -> Piece:
        width = end - start
        early, late = start + width / 4, end - width / 4
        first, last = self._set.degree(early), self._set.degree(late)
        # The samples' places were rounded, which matters in a narrow term.
        is_wide = (start < early) & (early < late) & (late < end)
        rise = select(is_wide, (last - first) * divide(width, late - early), 0.0)
        mean = select(is_wide, first + rise * (0.5 - divide(early - start, width)), (first + last) / 2)
        return Piece.straight(start, end, width, mean, rise)

    def _panels(self, start: Number, end: Number, visit: Visit, state: State) -> State:
        before_bend = end - self._precision * (end - start)  # The bend that ends a stretch may lie just within it.

        def attempt(turn: Number, here: Number, step: Number, area: Number, *state: Number) -> State:
            rest = end - here
            # With few turns left, or few digits, any step must do. That sets in gently, to cross a patch of noise.
            finest = abs(here) * by_precision(2**-48, 2**-19)
            least = maximum(rest / (MOST_PANELS - turn) * exp(minimum(0.0, turn - MOST_PANELS / 2) / 2), finest)
            step = maximum(step, least)
            there = select(step < rest * 0.99, here + step, end)
            piece, error = self._panel(here, there, before_bend)
            allowed = self._tolerance * (self._least_area + area + piece.area) + by_precision(1e-320, 1e-42)
            good = (error <= allowed) | (step <= least)
            growth = select(good, select(error * 64 < allowed, 2.0, 1.0), select(error > allowed * 1e4, 0.25, 0.5))
            accepted, kept = (there, area + piece.area, *visit(piece, state)), (here, area, *state)
            place, *others = (select(good, *either) for either in zip(accepted, kept, strict=True))
            return place, minimum(step, rest) * growth, *others

        return loop(MOST_PANELS, attempt, (start, end - start, 0.0, *state), lambda _, here, *__: here < end)[3:]

    def _panel(self, start: Number, end: Number, limit: Number) -> tuple[Piece, Number]:
        """A piece, and a generous bound on the error of its area. No sample is taken beyond `limit`."""
        nodes, weights, odd_weights, even_weights = _RULE
        width = end - start
        first, last = just_inside(start, end)
        last = minimum(last, limit)

        def add(index: Number, *sums: Number) -> State:
            mean, lever, odd, even, hidden, previous, slope = sums
            along = nodes[index]
            degree, _, margin = self._set.sample(minimum(maximum(start + along * width, first), last))
            # A term may show between two samples and at neither, if the margin bends by more than is left of it.
            spacing = along - nodes[index - 1]
            new_slope = (margin - previous) / spacing
            depth = abs(new_slope - slope) * spacing / 2 - minimum(margin, previous)
            may_turn = abs(new_slope) < 4 * abs(new_slope - slope)  # It does not where it heads straight for a bend.
            hidden = select((index > 1) & may_turn & (depth > hidden), depth, hidden)
            weighted = weights[index] * degree
            odd, even = odd + odd_weights[index] * degree, even + even_weights[index] * degree
            return mean + weighted, lever + weighted * along, odd, even, hidden, margin, new_slope

        mean, lever, odd, even, hidden, *_ = loop(len(nodes), add, [0.0] * 7)
        is_hidden = hidden > by_precision(1e-12, 1e-5)
        unseen = select(is_hidden, 1.0, 0.0) if self.output.aggregation.name == "nilpotent_max" else hidden / 8
        area, error = mean * width, (abs(odd) + abs(even) + unseen) * width
        return Piece(start, end, mean, area, area * start + lever * width * width), error

    def bisector(self) -> tuple[Number, Truth]:
        if self.output.is_straight:
            return super().bisector()
        return curved_bisector(self.output, self.mass().area, self._tolerance, self.reaching, self._set.degree)

    def last_degree(self, piece: Piece) -> Number:
        return self._set.degree(just_inside(piece.start, piece.end)[1])

    def within(self, piece: Piece, area: Number) -> Number:
        if self.output.is_straight:
            return super().within(piece, area)
        ends = (piece.start, -1.0), (piece.end, divide(piece.area, area) - 1)
        return zero_between(lambda x: divide(self._panel(piece.start, x, x)[0].area, area) - 1, *ends, self._tolerance)


def mass_of_scaled_sum(output: OutputSet) -> Mass | None:
    """Under `product` and `sum`, each known curve's mass is a constant. None if the set is not of this kind."""
    if output.is_straight or not (output.is_known and output.is_scaled and output.aggregation.name == "sum"):
        return None
    return Mass.sum(_whole(shape, output).times(strength) for shape, strength, _ in output.conclusions)


def _whole(shape: Shape, output: OutputSet) -> Mass:
    """By the tanh-sinh rule, whose nodes crowd toward the joints, where all that is sudden in a shape happens."""
    steps, spacing = np.linspace(-3.5, 3.5, 449, retstep=True)
    stretched = np.pi / 2 * np.sinh(steps)
    nodes, weights = 1 / (1 + np.exp(-2 * stretched)), spacing * np.pi / 4 * np.cosh(steps) / np.cosh(stretched) ** 2
    marks = [output.low, output.high, *map(float, shape.joints() + shape.landmarks())]
    places = np.unique(np.clip(marks, output.low, output.high))
    widths = np.diff(places)[:, None]
    xs = places[:-1, None] + widths * nodes
    areas = over(shape.membership, xs) * widths * weights
    return Mass(float(areas.sum()), float((areas * xs).sum()))
