"""One step of x' = f(t, x) with an estimate of its error, by an explicit method and by one for stiff equations.

The rates take the time and then the states. The coefficients are those of Dormand and Prince's 5(4) pair, and of Hairer and Wanner's RODAS.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.control.matrices import Matrix, for_rows
from rulelang.stdlib.control.sparsity import Sparsity
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Node,
    Number,
    add,
    as_number,
    divide,
    equal,
    is_finite,
    loop,
    maximum,
    minimum,
    multiply,
    multiply_add,
    negate,
    repeat,
    select,
    subtract,
    tentatively,
)
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.flow import needed
from rulelang.stdlib.graph.rewrite import Rewrite, Subgraph

Vector: TypeAlias = Sequence[Number]

STAGES = 6  # that a later stage may read
_STEADY = {add, subtract, multiply, divide, negate, minimum, maximum}


class IntegrationStep(NamedTuple):
    """Loops read these row by row, so that the code does not grow with the plant."""

    state: Buffer
    error: Buffer


def _tableau(*rows: Sequence[float]) -> LookupTable:
    """Each stage's weights for the stages before it, the latest first."""
    return LookupTable([[*reversed(row), *[0] * (STAGES - len(row))] for row in rows])


_EXPLICIT = _tableau(
    [],
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
)
_EXPLICIT_TIMES = LookupTable([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_EXPLICIT_ERROR = LookupTable([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])

_GAMMA = 0.25
_STIFF_TIMES = LookupTable([0, 0.386, 0.21, 0.63, 1, 1])
_STIFF_DRIFT = LookupTable([0.25, -0.1043, 0.1035, -0.0362, 0, 0])
_STIFF = _tableau(
    [],
    [1.544],
    [0.9466785280815826, 0.2557011698983284],
    [3.314825187068521, 2.896124015972201, 0.9986419139977817],
    [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950],
    [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1],
)
_STIFF_COUPLING = _tableau(
    [],
    [-5.6688],
    [-2.430093356833875, -0.2063599157091915],
    [-0.1073529058151375, -9.594562251023355, -20.47028614809616],
    [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160],
    [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
)


def unrolled_step(rates: Subgraph, time: Number, state: Vector, size: Number) -> tuple[Vector, Vector]:
    """As `explicit_step`. It runs faster, but traces `rates` seven times."""
    earlier: list[Vector] = []
    for stage in range(STAGES + 1):
        point = [
            _combined(x, _EXPLICIT, stage, size, [slopes[row] for slopes in earlier[::-1]])
            for row, x in enumerate(state)
        ]
        earlier.append(_ByReciprocals(rates).run([time + size * _EXPLICIT_TIMES[stage], *point]))
    return point, [_error(slopes, size) for slopes in zip(*earlier, strict=True)]


class _ByReciprocals(Rewrite):
    """Most rates divide by a mass or a time constant. Each stage waits for the last, and a product is far quicker.

    The last digit may differ, so a quotient stays as it is if any decision hangs on it.
    """

    def __init__(self, rates: Subgraph) -> None:
        super().__init__(rates)
        self._exact = needed(rates.edges, (each for each in rates.edges if each.operation not in _STEADY))

    def visit(self, node: Node) -> None:
        if node.operation is divide and node not in self._exact and node.operands[1].region is not node.region:
            self.values[node] = self[node.operands[0]] * divide(1.0, self[node.operands[1]])
        else:
            super().visit(node)


def explicit_step(rates: Subgraph, time: Number, start: Buffer, size: Number) -> IntegrationStep:
    n = len(start)
    point, error, stages = Buffer(n), Buffer(n), _Stages(n)

    def stage(index: Number) -> Vector:
        stages.combine(point, start, _EXPLICIT, index, size)
        for row, slope in enumerate(rates(time + size * _EXPLICIT_TIMES[index], *point)):
            stages.store(index, row, slope)
        return ()

    loop(STAGES + 1, stage, ())
    for_rows(n, lambda row: error.store(row, _error([stages.at(each, row) for each in range(STAGES + 1)], size)))
    return IntegrationStep(point, error)


def stiff_step(rates: Subgraph, time: Number, start: Buffer, size: Number, sparsity: Sparsity) -> IntegrationStep:
    """A Rosenbrock step. Its derivatives are taken a little way in, since the rates may bend at its start."""
    n = len(start)
    point, change, stages = Buffer(n), Buffer(n), _Stages(n)
    matrix, drift = _stage_matrix(rates, time + size / 1000, list(start), 1 / (_GAMMA * size), sparsity)
    matrix.factor()

    def stage(index: Number) -> Vector:
        stages.combine(point, start, _STIFF, index, 1.0)
        slopes = rates(time + size * _STIFF_TIMES[index], *point)
        driven = [x + size * _STIFF_DRIFT[index] * dx for x, dx in zip(slopes, drift, strict=True)]
        stages.combine(change, Buffer.of(driven), _STIFF_COUPLING, index, 1 / size)
        matrix.solve(change)
        for_rows(n, lambda row: stages.store(index, row, change[row]))
        return ()

    loop(STAGES, stage, ())
    for_rows(n, lambda row: point.store(row, point[row] + change[row]))
    return IntegrationStep(point, change)


class _Stages:
    """A vector for each stage, and zeros before the first. Carried by a loop, so many numbers would compile slowly."""

    def __init__(self, n: int) -> None:
        self._n, self._numbers = n, Buffer((2 * STAGES + 1) * n)

    def at(self, stage: Number, row: Number, back: int = 0) -> Number:
        return self._numbers[stage * self._n + row + (STAGES - back) * self._n]

    def store(self, stage: Number, row: Number, value: Number) -> None:
        self._numbers.store(stage * self._n + row + STAGES * self._n, value)

    def combine(self, result: Buffer, base: Buffer, tableau: LookupTable, stage: Number, factor: Number) -> None:
        def combine_row(row: Number) -> None:
            earlier = [self.at(stage, row, 1 + age) for age in range(STAGES)]
            result.store(row, _combined(base[row], tableau, stage, factor, earlier))

        for_rows(self._n, combine_row)


def _combined(base: Number, tableau: LookupTable, stage: Number, factor: Number, earlier: Vector) -> Number:
    """`base` plus a weighted sum of the earlier stages. The latest comes first, and is added last."""
    for age in reversed(range(len(earlier))):
        weight = tableau[stage * STAGES + age]
        if isinstance(weight, Node) or weight:
            base = multiply_add(factor * weight, earlier[age], base)
    return base


def _error(slopes: Vector, size: Number) -> Number:
    error: Number = 0.0
    for stage, slope in enumerate(slopes):
        error = multiply_add(size * _EXPLICIT_ERROR[stage], slope, error)
    return error


def _stage_matrix(
    rates: Subgraph, time: Number, state: Vector, diagonal: Number, sparsity: Sparsity
) -> tuple[Matrix, Buffer]:
    """diagonal × I - ∂f/∂x, and ∂f/∂t. Each turn differentiates by a group of states at once, and the last by time."""
    n, groups = len(state), sparsity.group_count
    matrix, slopes = Matrix(n, sparsity.band), Buffer(n)

    def differentiate(turn: Number) -> None:
        def source(row: Number) -> Number:
            return select(turn < groups, sparsity.sources[turn * n + row], -1.0)

        direction = [as_number(equal(turn, groups)), *(as_number(equal(source(row), row)) for row in range(n))]
        for row, slope in enumerate(forward(rates, [time, *state], [direction])[1][0]):
            slopes.store(row, select(is_finite(slope), slope, 0.0))  # It is infinite at the edge of a square root.

        def enter(row: Number) -> None:
            column = source(row)
            matrix.store(row, column, select(equal(row, column), diagonal, 0.0) - slopes[row], where=column >= 0)

        for_rows(n, enter)

    tentatively(lambda: repeat(groups + 1, differentiate, 0))
    return matrix, slopes
