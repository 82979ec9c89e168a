"""Motion along a switch whose two sides both drive the state back to it, as dry friction and a thermostat do.

Steps that follow each crossing must be as short as the tolerance. Filippov's rates are the limit of that chatter: the
mean of the two sides that keeps the state on the switch. They are smooth, and so allow long steps.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from rulelang.stdlib.control.events import ORDERINGS, decisions, state_switches
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import (
    Node,
    Number,
    Truth,
    as_number,
    divide,
    equal,
    fold,
    is_finite,
    loop,
    maximum,
    minimum,
    negation,
    select,
    some,
    tentatively,
    total,
    when,
)
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.flow import needed, reach, sources
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.graph.rewrite import Rewrite, Subgraph

MOST_IN_GROUP = 16  # Looking at each takes two evaluations of the rates, which with more would slow a stiff plant.
MOST_SWITCHES = 100  # More would slow the compiling of any large stiff plant with an `if`.
WIDEST_CHATTER = 1000  # times the error allowed. A step's estimate sees as little as 1/800 of a jump in the rates.
NONE = -1.0  # in place of a switch's number


class Group(NamedTuple):
    """Switches that bear on each other, each as the two numbers that it compares. The sets are of states, as bits."""

    pairs: list[tuple[Node, Node]]
    driven: int  # those whose rates they change
    read: int

    def bears_on(self, other: "Group") -> bool:
        return bool(self.driven & (other.driven | other.read) or self.read & other.driven)


class Sides(NamedTuple):
    """The gap between a switch's two numbers. On each side of it: the rates that it changes, and the gap's slope."""

    gap: Number
    rates: dict[int, tuple[Number, Number]]  # above and below, by the place of the state
    slope_above: Number
    slope_below: Number

    @property
    def wait(self) -> Number:
        """How long the state would take to reach the switch. It is infinite unless the switch would hold the state."""
        wait = maximum(divide(-self.gap, self.slope_above), divide(-self.gap, self.slope_below))
        return select((self.slope_above < 0) & (self.slope_below > 0), wait, math.inf)

    @property
    def lag(self) -> Number:
        """The time in which the jump in the rates would close the gap."""
        return divide(self.gap, self.slope_below - self.slope_above)

    @property
    def share(self) -> Number:
        """How much of the time the state spends above. Once a side no longer drives it back, it leaves by that side."""
        between = divide(self.slope_below, self.slope_below - self.slope_above)
        return select(self.slope_above >= 0, 1.0, select(self.slope_below <= 0, 0.0, between))

    def mean(self) -> dict[int, Number]:
        share = self.share
        return {
            row: select(self.slope_above >= 0, x, select(self.slope_below <= 0, y, y + share * (x - y)))
            for row, (x, y) in self.rates.items()
        }


class Switches:
    """Those of some rates. The state slides along one of each group at a time, and any other chatters as it would.

    `chosen` has the number of that one in each group.
    """

    def __init__(self, rates: Subgraph) -> None:
        self._rates = rates
        self.groups = [each for each in _groups(rates) if len(each.pairs) <= MOST_IN_GROUP]
        self._compared = rates.giving(x for group in self.groups for pair in group.pairs for x in pair)

    def next_to_hold(self, time: Number, state: Vector) -> Vector:
        """Chooses the switch of each group that would catch the state first, or else its first."""
        count = len(self.groups)

        def sooner(which: Number, *so_far: Number) -> Vector:
            waits = [each.wait for each in self.tried([which] * count, time, state)]
            found = [(wait < least, wait, least) for wait, least in zip(waits, so_far[count:], strict=True)]
            return [
                *(select(is_sooner, which, old) for (is_sooner, _, _), old in zip(found, so_far, strict=False)),
                *(select(*each) for each in found),
            ]

        return loop(max(len(each.pairs) for each in self.groups), sooner, [0.0] * count + [math.inf] * count)[:count]

    def tried(self, chosen: Vector, time: Number, state: Vector) -> list[Sides]:
        """Their sides. If one meets a fault, as it may where the run never goes, none holds the state."""
        found, fault = tentatively(lambda: self._sides(chosen, time, state)[1])
        return [each._replace(slope_below=select(equal(fault, 0.0), each.slope_below, 0.0)) for each in found]

    def landed(
        self, chosen: Vector, found: Sequence[Sides], time: Number, state: Vector, allowed: Vector, time_left: Number
    ) -> tuple[Vector, Vector]:
        """The switches that hold the state now, and the state moved onto them. `allowed` is the error in each state."""
        holding, landed, across = [], list(state), list[Number]([0.0] * len(state))
        for which, sides in zip(chosen, found, strict=True):
            pace = fold(maximum, (abs(x - y) / allowed[row] for row, (x, y) in sides.rates.items()))
            distance = abs(sides.lag) * pace
            # Landing early leaves the state wrong by the distance, for as long as the wait.
            is_on = (distance <= WIDEST_CHATTER) & (distance * sides.wait <= time_left)
            holding.append(select(is_on, which, NONE))
            for row, (x, y) in sides.rates.items():
                # To first order, this is all that one side adds to the mean on the way there.
                landed[row] = select(is_on, state[row] + sides.lag * (x - y), state[row])
                across[row] = select(is_on, (x - y) / pace, 0.0)
        # Another jump in the same place would stay on one side, where it should take turns too. So both must chatter.
        either_side = ([x + sign * move for x, move in zip(landed, across, strict=True)] for sign in (1, -1))
        is_shared = self._is_other_between(holding, time, *either_side)
        return (
            [select(is_shared, NONE, each) for each in holding],
            [select(is_shared, *pair) for pair in zip(state, landed, strict=True)],
        )

    def _is_other_between(self, chosen: Vector, time: Number, state: Vector, other: Vector) -> Truth:
        """Whether the rates have another jump between two states, as when one switch is written in two ways."""
        found = decisions(self._rates)

        def decided(point: Vector) -> Vector:
            values = _OnOneSide(self._rates.giving(found), self.groups, chosen, repeat(True)).run([time, *point])
            return [as_number(each) for each in values]

        (first, second), _ = tentatively(lambda: (decided(state), decided(other)))
        return some((x < y) | (x > y) for x, y in zip(first, second, strict=True))

    def rates_along(self, chosen: Vector, duration: Number) -> Subgraph:
        """Along `NONE`, both sides are the plain rates. Each group adds a state: the mean of its share over the duration.

        A state that is held has no error to keep the steps short, and they would pass over a load that frees it briefly.
        The error in the share's mean makes them follow that load.
        """

        def rates(time: Number, *state: Number) -> Vector:
            plain, found = self._sides(chosen, time, state[: -len(chosen)])
            means = {row: mean for each in found for row, mean in each.mean().items()}
            return [
                *(means.get(row, rate) for row, rate in enumerate(plain)),
                *(select(equal(x, NONE), 0.0, each.share / duration) for x, each in zip(chosen, found, strict=True)),
            ]

        return Subgraph.of(rates, len(self._rates.parameters) + len(chosen))

    def is_near(self, time: Number, state: Vector, allowed: Vector) -> Truth:
        """A quick and generous test of whether the state may be on any of them."""
        # The states move unequally, or a gap between two of them would stay as it is.
        move = [0.0, *(100 * WIDEST_CHATTER * math.sqrt(2 + row) * each for row, each in enumerate(allowed))]
        (values, (changes,)), _ = tentatively(lambda: forward(self._compared, [time, *state], [move]))
        return some(
            abs(values[k] - values[k + 1]) <= abs(changes[k] - changes[k + 1]) for k in range(0, len(values), 2)
        )

    def means(self, signals: Subgraph, time: Number, state: Vector, allowed: Vector, span: Number) -> Vector:
        """The means of some signals over the chatter of the switches that hold the state. They share the rates' nodes.

        All the switches are taken to start above together, and each to drop after its share of the time.
        """
        chosen = self.next_to_hold(time, state)
        found = self.tried(chosen, time, state)
        # Very short samples chatter by whole steps, so the state may be several of them from its switch.
        holding, _ = self.landed(chosen, found, time, state, allowed, 100 * span)
        shares = [select(equal(which, NONE), 1.0, each.share) for which, each in zip(holding, found, strict=True)]

        def add(_: Number, start: Number, *so_far: Number) -> Vector:
            end = fold(minimum, (select(share > start, share, 1.0) for share in shares))
            values = _OnOneSide(signals, self.groups, holding, [share > start for share in shares]).run([time, *state])
            # A running mean leaves a signal that reads no switch exactly as it is.
            return [end, *(old + (new - old) * ((end - start) / end) for old, new in zip(so_far, values, strict=True))]

        return loop(len(shares) + 1, add, [0.0] * (1 + len(signals.results)), lambda _, start, *__: start < 1)[1:]

    def _sides(self, chosen: Vector, time: Number, state: Vector) -> tuple[Vector, list[Sides]]:
        """The rates above them all, and each one's sides. No group bears on another, so all are tried at once."""

        def gaps(*point: Number) -> Vector:
            values = Rewrite(self._compared)
            values.run(point)
            return [
                total(select(equal(which, at), values[x] - values[y], 0.0) for at, (x, y) in enumerate(group.pairs))
                for group, which in zip(self.groups, chosen, strict=True)
            ]

        point = [time, *state]
        above, below = (_OnOneSide(self._rates, self.groups, chosen, repeat(x)).run(point) for x in (True, False))
        values, slopes = forward(Subgraph.of(gaps, len(point)), point, [[1.0, *above], [1.0, *below]])
        return above, [
            Sides(gap, {row: (above[row], below[row]) for row in range(len(state)) if group.driven >> row & 1}, *each)
            for group, gap, *each in zip(self.groups, values, *slopes, strict=True)
        ]


def averaged_over_chatter(
    formula: Callable[..., Vector], point: Vector, allowed: Vector, span: Number, signals: Vector
) -> Vector:
    """The signals, with its mean in place of each that reads a switch which holds the state.

    The point is the time and the state. From those, the formula gives the rates and then the signals.
    """
    traced = needed(sources(active_graph().region.nodes), [each for each in signals if isinstance(each, Node)])
    if not any(node.operation in ORDERINGS for node in traced):  # Most plants need not be traced again.
        return signals
    whole, (time, *state) = Subgraph.of(formula, len(point)), point
    switches = Switches(whole.giving(whole.results[: len(state)]))
    pairs = {order for group in switches.groups for pair in group.pairs for order in (pair, pair[::-1])}
    reads = reach(whole.edges, {x: 1 for x in whole.edges if x.operation in ORDERINGS and x.operands in pairs})
    readers = {at: node for at, node in enumerate(whole.results[len(state) :]) if reads[node]}
    if not readers:
        return signals

    def means() -> Vector:
        found, fault = tentatively(lambda: switches.means(whole.giving(readers.values()), time, state, allowed, span))
        return [select(equal(fault, 0.0) & is_finite(x), x, signals[at]) for at, x in zip(readers, found, strict=True)]

    averaged = dict(
        zip(readers, when(switches.is_near(time, state, allowed), means, *(signals[at] for at in readers)), strict=True)
    )
    return [averaged.get(at, each) for at, each in enumerate(signals)]


def _groups(rates: Subgraph) -> list[Group]:
    pairs = state_switches(rates)
    if not 0 < len(pairs) <= MOST_SWITCHES:
        return []
    bits: dict[tuple[Node, ...], int] = {
        order: 1 << at for at, pair in enumerate(pairs) for order in (pair, pair[::-1])
    }
    tests = {node: bits.get(node.operands, 0) for node in rates.edges if node.operation in ORDERINGS}
    switched = reach(rates.edges, tests)
    read = reach(rates.edges, {node: 1 << row for row, node in enumerate(rates.parameters[1:])})
    groups: list[Group] = []
    for at, (x, y) in enumerate(pairs):
        driven = sum(1 << row for row, rate in enumerate(rates.results) if switched[rate] >> at & 1)
        if not driven:  # It only tests for a fault.
            continue
        new = Group([(x, y)], driven, read[x] | read[y])
        for old in [each for each in groups if each.bears_on(new)]:
            groups.remove(old)
            new = Group(old.pairs + new.pairs, old.driven | new.driven, old.read | new.read)
        groups.append(new)
    return groups


class _OnOneSide(Rewrite):
    """The rates, with each chosen switch held as if the first of its pair were above the second, or else below it."""

    def __init__(self, rates: Subgraph, groups: Sequence[Group], chosen: Vector, are_above: Iterable[Truth]) -> None:
        super().__init__(rates)
        self._held: dict[tuple[Node, ...], tuple[Truth, Truth]] = {  # The truth is that of `<`, and so of `<=`.
            order: (equal(which, at), truth)
            for group, which, is_above in zip(groups, chosen, are_above, strict=False)
            for at, pair in enumerate(group.pairs)
            for order, truth in ((pair[::-1], is_above), (pair, negation(is_above)))
        }

    def visit(self, node: Node) -> None:
        super().visit(node)
        if node.operation in ORDERINGS and node.operands in self._held:
            is_held, truth = self._held[node.operands]
            self.values[node] = (is_held & truth) | (negation(is_held) & self[node])
