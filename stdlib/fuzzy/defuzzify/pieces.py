"""The centroid and the bisector of a set that is met piece by piece, from left to right."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet
from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.graph import Number, Truth, divide, loop, maximum, minimum, select, sqrt
from rulelang.stdlib.graph.nodes import active_graph

State: TypeAlias = Sequence[Number]


class Piece(NamedTuple):
    start: Number
    end: Number
    first: Number  # the degree at the start
    area: Number
    moment: Number

    @classmethod
    def straight(cls, start: Number, end: Number, width: Number, mean: Number, rise: Number) -> "Piece":
        """`width` is given apart, since `end - start` has few digits if the piece is narrow."""
        area = mean * width
        return cls(start, end, mean - rise / 2, area, area * (start + width / 2) + rise * width * width * (1 / 12))


def add_piece(piece: Piece, so_far: State) -> Mass:
    return Mass.sum([so_far, (piece.area, piece.moment)])


Visit: TypeAlias = Callable[[Piece, State], State]
VisitStretch: TypeAlias = Callable[[Number, Number, State], State]


class Walk(ABC):
    def __init__(self, output: OutputSet, most_cells: int) -> None:
        self.output, self.most_cells = output, most_cells

    @abstractmethod
    def mass(self) -> Mass: ...

    @abstractmethod
    def over_cells(self, visit: VisitStretch, state: State) -> State:
        """Trace `state = visit(start, end, state)` for each cell. In a cell, each term only rises or only falls."""

    @abstractmethod
    def mass_in(self, cell: Number, start: Number, end: Number) -> Mass:
        """Between two places in the cell with this number."""

    @abstractmethod
    def seek(self, visit: Visit, state: State, short: Callable[[State], Truth]) -> State:
        """After `mass`, trace `state = visit(piece, state)` for each piece, at least while `short(state)`.

        `state[0]` is an area that the pieces use up. Those that leave it short may be taken off without a visit.
        """

    def bisector(self) -> tuple[Number, Truth]:
        area = self.mass().area
        return self.reaching(area / 2, area * self.output.tie), area > 0

    def reaching(self, target: Number, slack: Number) -> Number:
        """The first place with this area to its left.

        A piece that ends within `slack` of it ends there: rounding must not carry the answer across a gap.
        """

        def short(state: State) -> Truth:
            return state[0] > slack

        def visit(piece: Piece, state: State) -> State:
            new = (state[0] - piece.area, *piece)
            return [select(short(state), *either) for either in zip(new, state, strict=True)]

        lacking, *last = self.seek(visit, (target, *[0.0] * len(Piece._fields)), short)
        piece = Piece(*last)
        at_end = newton_step(self.output, piece.end, lacking, self.last_degree(piece))
        return select(lacking >= -slack, at_end, self.within(piece, piece.area + lacking))

    def last_degree(self, piece: Piece) -> Number:
        return divide(2 * piece.area, piece.end - piece.start) - piece.first

    def within(self, piece: Piece, area: Number) -> Number:
        """The place in a straight piece with this much of its area to the left."""
        width, share = piece.end - piece.start, divide(area, piece.area)
        first = divide(piece.first * width, piece.area)  # as a multiple of the mean degree
        root = sqrt(maximum(0.0, first * first + 4 * (1 - first) * share))
        return piece.start + width * minimum(divide(2 * share, first + root), 1.0)


def newton_step(output: OutputSet, place: Number, lacking: Number, degree: Number) -> Number:
    """From a place that lacks next to no area to its left. The step hardly moves it, but gives it the right derivative.

    A loop at rest is often at such a place, and its margins need that.
    """
    if active_graph().is_printed:
        return place
    is_short = abs(lacking) < 5e-10 * output.span * degree
    return place + divide(select(is_short, lacking, 0.0), select(is_short, degree, 1.0))


def curved_bisector(
    output: OutputSet,
    area: Number,
    tolerance: float,
    reaching: Callable[[Number, Number], Number],
    degree: Callable[[Number], Number],
) -> tuple[Number, Truth]:
    """For a set whose areas are known only to `tolerance`. `reaching` is as in `Walk`."""
    slack = area * (output.tie + by_precision(20, 2) * tolerance)
    if not any(shape.has_tails for shape in output.shapes):
        return reaching(area / 2, slack), area > 0

    # Between two equal humps the tails hold less area than rounding does. The answer is then halfway between
    # the places with a little less and a little more than half, unless there is a true gap.
    def find(turn: Number, *found: Number) -> State:
        shift = select(turn < 2, (2 * turn - 1) * by_precision(100, 4) * slack, 0.0)
        return *found[1:], reaching(area / 2 + shift, select(turn < 2, 0.0, slack))

    def is_open(turn: Number, before: Number, after: Number) -> Truth:
        return (turn < 2) | (degree((before + after) / 2) <= 0)

    before, after = loop(3, find, (0.0, 0.0), is_open)
    middle = (before + after) / 2
    return select((before <= after) & (degree(middle) > 0), middle, after), area > 0
