"""What the graph of a function says about it: how smooth it is, and its derivatives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Engine
from rulelang.stdlib import graph
from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.graph import Buffer, Node, Number, Program, repeat, trace
from rulelang.stdlib.graph.derivatives import forward, reverse
from rulelang.stdlib.graph.flow import fixed_point, sources
from rulelang.stdlib.graph.nodes import Allocation, Load, Lookup, Loop, Store, active_graph
from rulelang.stdlib.graph.rewrite import Subgraph

MOST_NODES = 90_000  # A larger program takes longer to compile than its derivatives save.


class Shape(IntEnum):
    """How a value depends on the inputs. Each allows all that those before it do."""

    CONSTANT = 0
    LINEAR = 1
    SMOOTH = 2
    KINKED = 3  # by `abs`, `min` or `max`
    JUMPY = 4  # by a condition, a rounding or an index


def shapes(program: Program, columns: Iterable[int] | None = None) -> list[Shape]:
    """Of each output, in these inputs or in all. It may be smoother than this says, but never rougher."""
    inputs = program.inputs if columns is None else [program.inputs[each] for each in columns]
    found = defaultdict[Node, Shape](lambda: Shape.CONSTANT, dict.fromkeys(inputs, Shape.LINEAR))
    edges = sources(program.body)

    def rule(node: Node) -> Shape:
        given = [found[each] for each in edges[node]]
        is_test_for_nan = node.operation is graph.equal and node.operands[0] is node.operands[1]
        if is_test_for_nan or not any(given):
            return found[node]
        match node:
            case Load() | Store() if any(found[each] for each in node.operands[1::2]):
                return Shape.JUMPY
            case Lookup() | Loop():
                return Shape.JUMPY
        return max(*given, _shape_added(node, given))

    fixed_point(edges, found, rule)
    return [found[each] for each in program.outputs]


def _shape_added(node: Node, operands: Sequence[Shape]) -> Shape:
    match node.operation:
        case None | graph.add | graph.subtract | graph.negate | graph.select:  # A condition that moves is jumpy itself.
            return Shape.LINEAR
        case graph.multiply | graph.multiply_add:
            return Shape.SMOOTH if all(operands[:2]) else Shape.LINEAR
        case graph.divide:
            return Shape.SMOOTH if operands[1] else Shape.LINEAR
        case graph.absolute | graph.minimum | graph.maximum:
            return Shape.KINKED
    return Shape.SMOOTH if node.operation.partials and node.operation is not graph.fmod else Shape.JUMPY


class Slopes:
    """A compiled function that gives its values and its Jacobian. Each lane takes the derivative by one input.

    The function gives numbers and buffers, and their elements are the values, in order.
    """

    def __init__(self, function: Callable[..., Sequence[Number | Buffer]], width: int, engine: Engine) -> None:
        def results(*point: Number) -> list[Number]:
            return [each.allocated() if isinstance(each, Buffer) else each for each in function(*point)]

        def along(*given: Number) -> list[Buffer]:
            values, [tangents] = forward(Subgraph.of(results, width), given[:width], [given[width:]])
            return [_gathered(values, values), _gathered(tangents, values)]

        program = trace(along, 2 * width, MOST_NODES)
        self._run = compile_program(program, engine).filling(width)
        self.size = program.buffers[0].size * width  # of its Jacobian
        # About the operations of a call, and of factorising its Jacobian.
        self.cost = width * (program.cost + self.size + width**2)
        self._inputs = np.vstack([np.zeros((width, width)), np.eye(width)])

    def __call__(self, point: Array) -> tuple[Array, Array]:
        """The values, which are NaN where there is no answer, and a row of derivatives for each."""
        self._inputs[: len(point)] = point[:, None]
        _, statuses, (values, jacobian) = self._run(self._inputs)
        return np.where(statuses[0], np.nan, values[:, 0]), jacobian


class Curvatures(Slopes):
    """It gives a Hessian too. Each lane takes the gradient of a weighted sum of the values, so they should be few."""

    def __init__(self, function: Callable[..., Sequence[Number]], width: int, count: int, engine: Engine) -> None:
        def backward(*given: Number) -> list[Number]:
            values, gradient = reverse(Subgraph.of(function, width), given[:width], given[width:])
            return [*gradient, *values]

        self._kernel = compile_program(trace(backward, width + count, MOST_NODES), engine)
        self._inputs = np.hstack([np.zeros((count, width)), np.eye(count)])
        self.size, self.cost = width * count, (width + count) * (self._kernel.program.cost + width**2 // 20)

    def __call__(self, point: Array) -> tuple[Array, Array]:
        self._inputs[:, : len(point)] = point
        found = self._kernel.matrix(self._inputs)
        return found[0, len(point) :], found[:, : len(point)]

    def hessian(self, point: Array, weights: Array, columns: Array, steps: Array) -> Array:
        """Of the weighted sum in these inputs, by the change of its exact gradient over a small step in each."""
        rows, moved = np.tile(np.append(point, weights), (len(columns) + 1, 1)), point[columns] + steps
        rows[range(len(columns)), columns] = moved
        gradients = self._kernel.matrix(rows)[:, columns]
        changes = (gradients[:-1] - gradients[-1]) / (moved - point[columns])[:, None]
        return np.asarray((changes + changes.T) / 2)


def _gathered(parts: Sequence[Number], like: Sequence[Number]) -> Buffer:
    """Numbers and arrays, one after another. An array that does not move has a plain 0 for its tangent."""
    sizes = [each.size if isinstance(each, Allocation) else 1 for each in like]
    whole, start = Buffer(sum(sizes)), 0
    for part, size in zip(parts, sizes, strict=True):

        def copy(index: Number, part: Number = part, start: int = start) -> None:
            whole.store(start + index, active_graph().load(part, index) if isinstance(part, Allocation) else part)

        repeat(size, copy, 1)
        start += size
    return whole
