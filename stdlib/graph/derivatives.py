"""Derivatives of a traced function, through its loops and buffers too. They are traced values like any other.

At a jump or a kink, the derivative is that of the side which is taken.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph.control import carrying, loop, refuse
from rulelang.stdlib.graph.flow import reach, walk
from rulelang.stdlib.graph.nodes import (
    Allocation,
    Carried,
    Fault,
    Load,
    Loop,
    Node,
    Number,
    Result,
    Store,
    Truth,
)
from rulelang.stdlib.graph.operations import COMPARISONS, equal, fmod, select, total
from rulelang.stdlib.graph.rewrite import Rewrite, Subgraph

MOST_TAPED = 1_000_000  # numbers in each lane
TAPE_FULL = Fault("undefined", "derivative", "Its loops take too many turns for a derivative in reverse")

Vector = Sequence[Number]


def forward(function: Subgraph, point: Vector, directions: Sequence[Vector]) -> tuple[Vector, list[Vector]]:
    """The results at a point, and their derivatives along each direction. The cost grows with the directions."""
    walker = _Forward(function, directions)
    results = walker.run(point)
    return results, [[walker.tangent(each)[place] for each in function.results] for place in range(len(directions))]


def jacobian(function: Subgraph, point: Vector) -> tuple[Vector, list[Vector]]:
    """The results at a point, and a column of their derivatives for each parameter."""
    return forward(function, point, np.eye(len(point)).tolist())


def reverse(function: Subgraph, point: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """The results at a point, and the gradient of their weighted sum. The cost does not grow with the parameters."""
    walker = _Reverse(function)
    results = walker.run(point)
    return results, walker.gradient(weights)


def constant_slopes(function: Subgraph) -> NDArray[np.float64] | None:
    """The Jacobian, if the results are linear in the parameters with known coefficients, and no fault hangs on them."""
    values, zero = Rewrite(function), np.zeros(len(function.parameters))
    slopes: dict[Node, Any] = dict(zip(function.parameters, np.eye(len(zero)), strict=True))
    moving = reach(function.edges, dict.fromkeys(function.parameters, 1))
    for node in (each for each in function.edges if moving[each] and each not in slopes):
        operands = [values[each] for each in node.operands]
        moved = {place: slopes.get(each) for place, each in enumerate(node.operands) if moving[each]}
        if (
            node.operation in COMPARISONS
            and math.inf in operands
            or node.operation
            and all(each is zero for each in moved.values())
        ):  # The caller sees that the results are finite.
            slopes[node] = zero
        elif node.operation and node.operation.partials and node.operation is not fmod:
            partials = _probed(node, operands)
            if all(slope is not None and isinstance(partials[place], float) for place, slope in moved.items()):
                slopes[node] = sum(partials[place] * slope for place, slope in moved.items())
    rows = [slopes.get(each) if moving[each] else zero for each in (*function.results, function.statuses[1])]
    return None if any(row is None for row in rows) else np.array(rows[:-1])


def _probed(node: Node, operands: Sequence[Any]) -> Sequence[Any]:
    """Its partials, with some other traced value in the place of each one in the closed function."""
    found: list[Any] = []

    def partials(unknown: Node) -> Vector:
        assert node.operation and node.operation.partials
        found.extend(node.operation.partials(unknown, *(unknown if isinstance(x, Node) else x for x in operands)))
        return ()

    Subgraph.of(partials, 1)
    return found


def scaled(weight: Number, partial: Number | Truth, may_be_wild: bool) -> Number:
    """A weight times a partial. Where the weight is 0, so is this, though the partial may be infinite or NaN."""
    if isinstance(partial, bool) or (isinstance(partial, Node) and partial.is_truth):
        return select(partial, weight, 0.0)
    if weight == 0 or partial == 0:
        return 0.0
    is_safe = not may_be_wild or (not isinstance(partial, Node) and math.isfinite(partial))
    return weight * partial if is_safe else select(equal(weight, 0.0), 0.0, weight * partial)


def active_nodes(function: Subgraph, parameters: Iterable[Node]) -> set[Node]:
    """The nodes that these parameters move smoothly. An index or a condition passes on no derivative."""

    def smooth(node: Node, sources: Sequence[Node]) -> Sequence[Node]:
        match node:
            case Load():
                return sources[:1]
            case Store():
                return sources[::2]
            case Result():
                return [node.carried]
        is_smooth = node.operation.partials if node.operation else isinstance(node, Carried | Allocation)
        return sources if is_smooth and not node.is_truth else ()

    edges = {node: smooth(node, sources) for node, sources in function.edges.items()}
    return {node for node, bits in reach(edges, dict.fromkeys(parameters, 1)).items() if bits}


class _Derivative(Rewrite):
    active: set[Node]

    def partials(self, node: Node) -> dict[int, Any]:
        """The node's partial derivatives, by the place of each active operand."""
        assert node.operation and node.operation.partials
        every = node.operation.partials(self[node], *(self[each] for each in node.operands))
        return {place: every[place] for place, each in enumerate(node.operands) if each in self.active}

    def moving(self, nodes: Iterable[Any]) -> list[Any]:
        return [node for node in nodes if node in self.active]


class _Forward(_Derivative):
    """Each active node has a tangent for each direction. An array's tangents are arrays."""

    def __init__(self, function: Subgraph, directions: Sequence[Vector]) -> None:
        super().__init__(function)
        self._zero: list[Any] = [0.0] * len(directions)
        columns = zip(function.parameters, map(list, zip(*directions, strict=True)), strict=False)
        self._tangents: dict[Node, list[Any]] = {node: each for node, each in columns if each != self._zero}
        self.active = active_nodes(function, self._tangents)

    def tangent(self, node: Node) -> list[Any]:
        return self._tangents.get(node, self._zero)

    def visit(self, node: Node) -> None:
        super().visit(node)
        if node not in self.active:
            return
        graph, tangents = self.graph, [self.tangent(each) for each in node.operands]
        match node:
            case Node(operation=operation) if operation:
                partials = self.partials(node).items()
                self._tangents[node] = [
                    total(scaled(each[place], partial, operation.is_singular) for place, partial in partials)
                    for each in zip(*tangents, strict=True)
                ]
            case Allocation():
                self._tangents[node] = [graph.allocate(node.size, fill) for fill in (tangents or [self._zero])[0]]
            case Load(operands=(_, index)):
                self._tangents[node] = [graph.load(array, self[index]) for array in tangents[0]]
            case Store(operands=(_, index, _, where)):
                for array, tangent in zip(tangents[0], tangents[2], strict=True):
                    graph.store(array, self[index], tangent, self[where])
            case Result():
                self._tangents[node] = self.tangent(node.carried)

    def hand_on(self, loop: Loop, is_first: bool) -> Any:
        return [self.tangent(each.initial if is_first else each.updated) for each in self.moving(loop.carried)]

    def receive(self, loop: Loop, more: Any) -> None:
        self._tangents.update(zip(self.moving(loop.carried), more, strict=True))


class _Reverse(_Derivative):
    """The way out notes each partial and index. A loop pushes its notes on a tape at each turn, for the way back."""

    def __init__(self, function: Subgraph) -> None:
        super().__init__(function)
        self.active = active_nodes(function, function.parameters)
        self.active |= {each for each in function.edges if isinstance(each, Loop) and self.moving(walk(each.body))}
        self._may_be_wild = any(each.operation and each.operation.is_singular for each in function.edges)
        self._notes: dict[Node, Mapping[int, Any]] = {}
        self._taped: dict[Loop, list[Node]] = {}
        self._adjoints: dict[Node, Node] = {}  # of arrays
        self._tape, self._depth = self.graph.allocate(1, None), self.graph.region.depth
        self._top: Number = 0.0

    def visit(self, node: Node) -> None:
        super().visit(node)
        if node in self.active and node.operation:
            self._notes[node] = self.partials(node)
        elif node in self.active and isinstance(node, Load | Store):
            self._notes[node] = dict(enumerate(self[each] for each in node.operands[1::2]))

    def hand_on(self, loop: Loop, is_first: bool) -> Any:
        if loop not in self.active:
            return ()
        if is_first:
            return self._top, 0.0
        notes = (note for node in loop.body for note in self._notes.get(node, {}).values() if isinstance(note, Node))
        self._taped[loop] = taped = list(dict.fromkeys(note for note in notes if note.region.depth > self._depth))
        for place, note in enumerate(taped):
            self.graph.store(self._tape, self._top + place, select(note, 1.0, 0.0) if note.is_truth else note)
        return self._top + len(taped), self[loop.counter] + 1

    def receive(self, loop: Loop, more: Any) -> None:
        if more:
            self._top, self._notes[loop] = more[0], {0: more[1]}

    def _room(self, nodes: Iterable[Node]) -> int:
        loops = [each for each in self.moving(nodes) if isinstance(each, Loop)]
        return sum(each.counter.limit * (len(self._taped[each]) + self._room(each.body)) for each in loops)

    def gradient(self, weights: Vector) -> Vector:
        self._tape.size = max(1, min(room := self._room(self.function.body), MOST_TAPED))
        refuse(room > MOST_TAPED and self._top > MOST_TAPED, TAPE_FULL)
        found = self._back(self.function.body, zip(self.function.results, weights, strict=True), {})
        return [found[each] for each in self.function.parameters]

    def _back(
        self, body: Sequence[Node], seeds: Iterable[tuple[Node, Number]], taped: Mapping[Node, Any]
    ) -> dict[Node, Number]:
        """Carries the weights of some nodes back to all that the body reads."""
        graph, weights = self.graph, defaultdict[Node, Number](float)
        for node, weight in seeds:
            weights[node] += weight
        nodes = self.moving(body)
        self._adjoints |= {each: graph.allocate(each.size, 0.0) for each in nodes if isinstance(each, Allocation)}
        for node in reversed(nodes):
            notes = {place: taped.get(note, note) for place, note in self._notes.get(node, {}).items()}
            match node:
                case Node(operation=operation) if operation:
                    for place, partial in notes.items():
                        weights[node.operands[place]] += scaled(weights[node], partial, self._may_be_wild)
                case Load(operands=(array, _)):
                    adjoint = self._adjoints[array]
                    graph.store(adjoint, notes[0], graph.load(adjoint, notes[0]) + weights[node])
                case Store(operands=(array, _, value, _)):
                    weights[value] += select(notes[1], graph.load(self._adjoints[array], notes[0]), 0.0)
                    graph.store(self._adjoints[array], notes[0], 0.0, notes[1])
                case Allocation(operands=(fill,)):
                    weights[fill] += self._sum(self._adjoints[node], node.size)
                case Result():
                    weights[node.carried] += weights[node]
                case Loop():
                    self._loop_back(node, notes[0], weights)
        return weights

    def _sum(self, array: Node, size: int) -> Number:
        return loop(size, lambda index, so_far: [so_far + self.graph.load(array, index)], [0.0])[0]

    def _loop_back(self, loop: Loop, turns: Number, weights: dict[Node, Number]) -> None:
        carried, inside, taped = self.moving(loop.carried), set(walk(loop.body)), self._taped[loop]
        read = (source for node in self.moving(walk(loop.body)) for source in self.function.edges[node])
        outside = self.moving(
            dict.fromkeys(x for x in read if x not in inside and not isinstance(x, Allocation | Store))
        )

        def turn(index: Number, now: tuple[Truth, Number, Vector, Vector]) -> tuple[Truth, Number, Vector, Vector]:
            self._top = top = now[1] - len(taped)
            loads = {note: self.graph.load(self._tape, top + place) for place, note in enumerate(taped)}
            notes = {note: value > 0.5 if note.is_truth else value for note, value in loads.items()}
            found = self._back(loop.body, zip((each.updated for each in carried), now[2], strict=True), notes)
            sums = [so_far + found[each] for so_far, each in zip(now[3], outside, strict=True)]
            return index + 1 < turns, self._top, [found[each] for each in carried], sums

        last: Any = turns > 0, self._top, [weights[each] for each in carried], [0.0] * len(outside)
        _, self._top, firsts, sums = carrying(loop.counter.limit, turn, last, lambda now: now[0])
        for node, weight in zip([*(each.initial for each in carried), *outside], [*firsts, *sums], strict=True):
            weights[node] += weight
