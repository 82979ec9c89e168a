"""Where a traced formula jumps, bends or turns, so that no step of integration passes over it.

Each formula here takes the time, and then the states.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib import graph
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Node, Number, as_number, loop, select, some, total
from rulelang.stdlib.graph.derivatives import active_nodes, forward
from rulelang.stdlib.graph.flow import needed, reach
from rulelang.stdlib.graph.nodes import Constant, Load, Lookup, Result
from rulelang.stdlib.graph.rewrite import Rewrite, Subgraph

TIME, STATE = 1, 2
LEVEL = 1e-9  # A slope that moves a value by less than this share of it in a sample may be only rounding.

ORDERINGS = (graph.less, graph.less_equal)


def _causes(formula: Subgraph) -> dict[Node, int]:
    time, *states = formula.parameters
    return reach(formula.edges, {time: TIME, **dict.fromkeys(states, STATE)})


class Events:
    """The events of a formula that hang on time alone. `step` is the time between samples."""

    def __init__(self, formula: Subgraph, step: float) -> None:
        causes = _causes(formula)
        self._formula, self._step = formula, step
        self._moving = active_nodes(formula, formula.parameters[:1])
        timed = [node for node in formula.edges if causes[node] == TIME and node.region is formula.parameters[0].region]
        self._switches = [node for node in timed if self._is_switch(node)]
        self.is_driven = self._is_driven(causes)
        mixed = reach(
            formula.edges,
            {node: 1 for node in timed if self._moving.issuperset(node.operands[:2]) and len(node.operands) > 1},
        )
        self._contests = [
            node for node in self._switches if mixed[node] and node.operation in (*ORDERINGS, graph.floor)
        ]
        self._pieces = Subgraph.of(self._traced_pieces, 1)

    def _is_driven(self, causes: Mapping[Node, int]) -> bool:
        """Whether time changes it between events too: smoothly, or by a jump that is not an event.

        Those are the jumps that a state has a part in, and those inside a loop, such as the walk down a tree.
        """
        formula, events = self._formula, set(self._switches)
        hidden = {
            node: 1
            for node, sources in formula.edges.items()
            if causes[node] & STATE or node.region is not formula.parameters[0].region
            if not self._moving.isdisjoint(sources)
        }
        # An event covers a change in the index of a load, but not in the array.
        edges = {
            node: each[: isinstance(node, Load)] if node in events else each for node, each in formula.edges.items()
        }
        changed = reach(edges, hidden)
        return any(each in self._moving or changed[each] for each in (*formula.results, formula.statuses[1]))

    def _is_switch(self, node: Node) -> bool:
        if isinstance(node, Lookup | Load):  # Its index may come from a search of a recording.
            return True
        moves = [each in self._moving for each in node.operands]
        return bool(
            node.operation and node.operation.piece and (all if node.operation is graph.multiply else any)(moves)
        )

    def _at(self, time: Number, nodes: Sequence[Node]) -> Rewrite:
        values = Rewrite(
            self._formula.giving(each for node in nodes for each in node.operands[isinstance(node, Load) :])
        )
        values.run([time, *[0.0] * (len(self._formula.parameters) - 1)])
        return values

    def _traced_pieces(self, time: Number) -> Vector:
        """Numbers that change at each event.

        While the earlier ones stay the same, each goes one way. So if all are the same at two times, no event lies between.
        """
        values, found = self._at(time, self._switches), list[Any]()
        for node in self._switches:
            piece = node.operation.piece if node.operation else None
            found += (
                piece(*map(values.__getitem__, node.operands)) if piece else [graph.floor(values[node.operands[-1]])]
            )
        if self._contests:  # Where time pulls a value both ways, its slope and its curvature tell where it may turn.
            sizes = [total(abs(values[each]) for each in node.operands) for node in self._contests]
            slopes = Subgraph.of(lambda t: forward(Subgraph.of(self._gaps, 1), [t], [[self._step]])[1][0], 1)
            firsts, (seconds,) = forward(slopes, [time], [[self._step]])
            found += [x > LEVEL * size for each in (firsts, seconds) for x, size in zip(each, sizes, strict=True)]
        return [as_number(each) for each in dict.fromkeys(found) if isinstance(each, Node)]

    def _gaps(self, time: Number) -> Vector:
        values = self._at(time, self._contests)
        return [values[node.operands[0]] - total(values[each] for each in node.operands[1:]) for node in self._contests]

    def lie_within(self, starts: NDArray[np.float64], ends: NDArray[np.float64]) -> bool:
        """Whether one may lie between any start and its end. That is known only for plain formulas of time."""
        parts = needed(self._pieces.edges, self._pieces.results) - set(self._pieces.parameters)
        if not all(isinstance(each, Constant) or (each.operation and each in self._pieces.edges) for each in parts):
            return True
        return any(np.any(x != y) for x, y in zip(self._pieces(starts), self._pieces(ends), strict=True))

    def next(self, time: Number, start: Number, end: Number) -> tuple[Number, Number]:
        """How long after `time` it is just before and just after the first event. With none, both are `end`."""
        at_start = self._pieces(time + start)

        def halve(turn: Number, before: Number, after: Number) -> Vector:
            middle = select(turn > 0, (before + after) / 2, after)
            is_past = some((x < y) | (x > y) for x, y in zip(at_start, self._pieces(time + middle), strict=True))
            return select(is_past, before, middle), select(is_past, middle, after)

        before, after = loop(53, halve, [start, end], lambda _, before, after: before < after)
        return before, after


def _moved(formula: Subgraph, causes: Mapping[Node, int]) -> list[Node]:
    """The values outside its loops that the state has a part in."""
    return [node for node in formula.edges if causes[node] & STATE and node.region is formula.parameters[0].region]


def _is_passable(level: Node, moving: Node) -> bool:
    """Infinity is never passed, and nor is an end of the range that a value is clamped to."""
    clamps = [each for each in (moving, *moving.operands) if each.operation in (graph.minimum, graph.maximum)]
    is_end = moving in clamps and any(level in each.operands for each in clamps)
    return not (is_end or (isinstance(level, Constant) and np.isinf(level.value)))


def state_switches(formula: Subgraph) -> list[tuple[Node, Node]]:
    """The pairs of numbers whose order it tests, and that the state moves. It treats no pair apart for being equal."""
    moved, pairs = _moved(formula, _causes(formula)), dict[frozenset[Node], tuple[Node, Node]]()
    for x, y in (each.operands for each in moved if each.operation in ORDERINGS):
        if _is_passable(x, y) and _is_passable(y, x):
            pairs.setdefault(frozenset((x, y)), (x, y))
    ties = {frozenset(each.operands) for each in moved if each.operation is graph.equal}
    return [pair for key, pair in pairs.items() if key not in ties]


def decisions(formula: Subgraph) -> list[Node]:
    """The values in its results that the state changes only by jumps: tests, floors, and what is chosen by those."""
    steps = needed(formula.edges, formula.results).difference(active_nodes(formula, formula.parameters))
    moved = _moved(formula, _causes(formula))
    return [node for node in moved if node in steps and (node.operation or isinstance(node, Result))]


def zones(formula: Subgraph, time: Number, state: Vector) -> Vector:
    """Numbers that change by more than 1 in a step that may have crossed a narrow window of the state unseen."""
    causes, levels = _causes(formula), defaultdict[Node, dict[tuple[Node, float], None]](dict)
    moved = _moved(formula, causes)
    for node in (each for each in moved if each.operation in ORDERINGS):
        fixed, moving = sorted(node.operands, key=lambda each: causes[each] & STATE)
        is_end = moving.operation is graph.minimum and fixed in moving.operands  # The end of a range is never passed.
        if causes[fixed] & STATE or is_end or (isinstance(fixed, Constant) and np.isinf(fixed.value)):
            continue
        if moving.operation is graph.absolute:
            levels[moving.operands[0]] |= {(fixed, 1.0): None, (fixed, -1.0): None}
        else:
            levels[moving][fixed, 1.0] = None
    windows = {moving: each for moving, each in levels.items() if len(each) > 1}
    stairs = [node for node in moved if node.operation in (graph.floor, graph.fmod)]
    values = Rewrite(formula.giving([*stairs, *windows, *(level for each in windows.values() for level, _ in each)]))
    values.run([time, *state])
    return [
        *(
            2 * node.operation.piece(*map(values.__getitem__, node.operands))[0]
            for node in stairs
            if node.operation and node.operation.piece
        ),
        *(total(as_number(values[x] > sign * values[level]) for level, sign in each) for x, each in windows.items()),
    ]
