"""Motion along a switch whose two sides both drive the state back to it, as dry friction and a thermostat do.

Steps that follow each crossing must be as short as the tolerance. Filippov's rates are the limit of that chatter: the
mean of the two sides that keeps the state on the switch. They are smooth, and so allow long steps.
"""

import math
from typing import NamedTuple

from rulelang.stdlib.control.events import ORDERINGS, state_switches
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Node, Number, divide, equal, loop, maximum, negation, select, tentatively, total
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.rewrite import Rewrite, Subgraph

MOST_SWITCHES = 16  # Looking at each takes two evaluations of the rates, which with more would slow a stiff plant.
NONE = -1.0  # in place of a switch's number


class Sides(NamedTuple):
    """The gap between the two numbers that a switch compares. On each side of it: the rates, and the gap's slope."""

    gap: Number
    above: Vector
    below: Vector
    slope_above: Number
    slope_below: Number

    @property
    def lag(self) -> Number:
        """The time in which the jump in the rates would close the gap."""
        return divide(self.gap, self.slope_below - self.slope_above)

    def mean(self) -> Vector:
        """Once a side no longer drives the state back, the state leaves by that side."""
        share = divide(self.slope_below, self.slope_below - self.slope_above)
        return [
            select(self.slope_above >= 0, x, select(self.slope_below <= 0, y, y + share * (x - y)))
            for x, y in zip(self.above, self.below, strict=True)
        ]

    def landing(self) -> Vector:
        """The move onto the switch. To first order, it is all that one side adds to the mean on the way there."""
        return [self.lag * (x - y) for x, y in zip(self.above, self.below, strict=True)]


class Switches:
    """Those of some rates, by number. The state slides along one at a time, and any other chatters as it would."""

    def __init__(self, rates: Subgraph) -> None:
        self._rates, found = rates, state_switches(rates)
        self._pairs = found if len(found) <= MOST_SWITCHES else []

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def next_to_hold(self, time: Number, state: Vector) -> Number:
        """The number of the switch that would catch the state first."""

        def sooner(which: Number, soonest: Number, least: Number) -> Vector:
            _, wait = self.approach(which, time, state)
            return select(wait < least, which, soonest), select(wait < least, wait, least)

        return loop(len(self._pairs), sooner, [NONE, math.inf])[0]

    def approach(self, which: Number, time: Number, state: Vector) -> tuple[Sides, Number]:
        """Its sides, and how long the state would take to reach it. That is infinite unless it would hold the state."""
        sides, fault = tentatively(lambda: self._sides(which, time, state))
        holds = (sides.slope_above < 0) & (sides.slope_below > 0) & equal(fault, 0.0)
        wait = maximum(divide(-sides.gap, sides.slope_above), divide(-sides.gap, sides.slope_below))
        return sides, select(holds, wait, math.inf)

    def rates_along(self, which: Number) -> Subgraph:
        """Along `NONE`, both sides are the plain rates."""
        return Subgraph.of(lambda time, *state: self._sides(which, time, state).mean(), len(self._rates.parameters))

    def _sides(self, which: Number, time: Number, state: Vector) -> Sides:
        def gap(*point: Number) -> Vector:
            values = Rewrite(self._rates.giving(each for pair in self._pairs for each in pair))
            values.run(point)
            return [
                total(select(equal(which, at), values[x] - values[y], 0.0) for at, (x, y) in enumerate(self._pairs))
            ]

        point = [time, *state]
        above, below = (_OnOneSide(self._rates, self._pairs, which, side).run(point) for side in (True, False))
        (value,), ((up,), (down,)) = forward(Subgraph.of(gap, len(point)), point, [[1.0, *above], [1.0, *below]])
        return Sides(value, above, below, up, down)


class _OnOneSide(Rewrite):
    """The rates, with one switch held as if the first of its pair were above the second, or else below it."""

    def __init__(self, rates: Subgraph, pairs: list[tuple[Node, Node]], which: Number, is_above: bool) -> None:
        super().__init__(rates)
        self._which = which
        self._held: dict[tuple[Node, ...], tuple[int, bool]] = {}  # The truth is that of `<`, and so of `<=`.
        for at, (x, y) in enumerate(pairs):
            self._held |= {(y, x): (at, is_above), (x, y): (at, not is_above)}

    def visit(self, node: Node) -> None:
        super().visit(node)
        if node.operation in ORDERINGS and node.operands in self._held:
            at, truth = self._held[node.operands]
            is_held = equal(self._which, at)
            self.values[node] = self[node] | is_held if truth else self[node] & negation(is_held)
