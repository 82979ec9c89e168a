"""Forward and reverse derivatives, against central differences."""

import math

import numpy as np
import pytest
from backends.random_programs import INPUTS, formula

from rulelang.backends.engines import compile_program
from rulelang.stdlib import graph
from rulelang.stdlib.graph import OPERATIONS, Buffer, loop, select, sin, sqrt, trace
from rulelang.stdlib.graph.derivatives import TAPE_FULL, constant_slopes, jacobian, reverse
from rulelang.stdlib.graph.flow import ranges, sources
from rulelang.stdlib.graph.nodes import Bounds, ValueType
from rulelang.stdlib.graph.rewrite import Subgraph
from rulelang.stdlib.graph.tensors import matmul, on_arrays, pull_back, row_sums, transpose

SMOOTH = sorted(
    name for name, each in OPERATIONS.items() if each.partials and hasattr(graph, name) and name != "select"
)


def run(function, points, engine="numpy"):
    return compile_program(trace(function, len(points)), engine).rows(list(points), points.shape[1]).outputs


def slopes(function, points, nudge):
    """By input, output and point."""
    moves = nudge * np.eye(len(points))[:, :, None]
    with np.errstate(all="ignore"):
        values = run(function, np.hstack([*(points + moves), *(points - moves)]))
        above, below = np.split(np.array(np.hsplit(values, 2 * len(moves))), 2)
        return (above - below) / (2 * nudge)


def by_forward(function, count):
    return lambda *x: [each for column in jacobian(Subgraph.of(function, count), x)[1] for each in column]


@pytest.mark.parametrize("name", SMOOTH)
def test_each_operation(name):
    operation = OPERATIONS[name]
    count = operation.partials.__code__.co_argcount - 1
    points = np.random.default_rng(0).uniform(0.1, 0.9, (count, 20))

    def function(*x):
        return [operation(*x)]

    expected = slopes(function, points, 1e-7)[:, 0]
    np.testing.assert_allclose(run(by_forward(function, count), points), expected, rtol=1e-5, atol=1e-7)
    backward = run(lambda *x: reverse(Subgraph.of(function, count), x, [1.0])[1], points)
    np.testing.assert_allclose(backward, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("seed", sorted(set(range(30)) - {17}))  # That one takes a remainder by 5e-324.
def test_random_programs_with_loops_and_buffers(seed, as_drafts):
    function, engine = formula(seed, rounded=seed % 2), ["native", "numpy", "numpy"][seed % 3]
    points = np.random.default_rng(seed).uniform(-3, 7, (INPUTS, 40))
    values = run(function, points)
    np.testing.assert_array_equal(run(lambda *x: Subgraph.of(function, INPUTS)(*x), points), values)
    fine, coarse = slopes(function, points, 1e-6), slopes(function, points, 1e-5)
    with np.errstate(all="ignore"):
        is_smooth = (abs(fine - coarse) < 1e-5 * (1 + abs(fine))) & (abs(values) < 1e4)
    found = run(by_forward(function, INPUTS), points, engine).reshape(fine.shape)
    is_smooth &= np.isfinite(found)  # A value such as atan2(x, 1 / 0) is smooth, though its parts are not.
    np.testing.assert_allclose(found[is_smooth], fine[is_smooth], rtol=1e-4, atol=1e-4)

    weights = np.random.default_rng(seed).normal(size=len(values)) * (is_smooth.mean(axis=(0, 2)) > 0.5)
    backward = run(lambda *x: reverse(Subgraph.of(function, INPUTS), x, weights.tolist())[1], points, engine)
    is_fair = is_smooth[:, weights != 0].all(axis=(0, 1)) & np.isfinite(backward).all(axis=0)
    expected = np.einsum("o,iop->ip", weights, np.where(is_smooth, found, 0))
    np.testing.assert_allclose(backward[:, is_fair], expected[:, is_fair], rtol=1e-6, atol=1e-6)
    assert is_fair.any() or not weights.any() or np.isnan(values).all()


def test_an_unwanted_side_with_no_value_spoils_nothing():
    def function(x):
        return [select(x > 0, sqrt(x), 2 * x)]

    points = np.array([[-1.0, 4.0]])
    assert run(by_forward(function, 1), points).tolist() == [[2, 0.25]]
    assert run(lambda x: reverse(Subgraph.of(function, 1), [x], [1.0])[1], points).tolist() == [[2, 0.25]]


def test_a_second_derivative_through_a_loop_that_overwrites_its_buffer():
    def cube(x):
        product = Buffer(1, 1.0)
        loop(3, lambda _: product.store(0, product[0] * x) or (), ())
        return [product[0]]

    def slope(x):
        return reverse(Subgraph.of(cube, 1), [x], [1.0])[1]

    assert run(lambda x: [*slope(x), *by_forward(slope, 1)(x)], np.array([[2.0]])).ravel().tolist() == [12, 12]


def test_a_tape_that_is_too_short_is_a_fault(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.graph.derivatives.MOST_TAPED", 50)

    def gradient(x, turns):
        repeated = Subgraph.of(lambda y: loop(10**7, lambda _, z: [sin(z)], [y], lambda index, _: index < turns), 1)
        return reverse(repeated, [x], [1.0])[1]

    kernel = compile_program(trace(gradient, 2), "native")
    assert kernel.row([1.0, 2.0]) == ((pytest.approx(math.cos(1) * math.cos(math.sin(1))),), 0)
    assert kernel.program.faults[kernel.row([1.0, 60.0])[1] - 1] == TAPE_FULL


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y: [2 * x - y / 4 + 1, -y], [[2, -0.25], [0, -1]]),
        (lambda x, y: [x * y], None),
        (lambda x, y: [x + graph.floor(y)], None),
        (lambda x, y: [select(x > 0, 1.0, 2.0)], None),
    ],
)
def test_what_is_linear(function, expected):
    found = []
    trace(lambda: found.append(constant_slopes(Subgraph.of(function, 2))) or [], 0)
    assert (found[0] if found[0] is None else found[0].tolist()) == expected


def test_whole_arrays():
    def layer(weights, bias, rows):
        values = graph.tanh(matmul(rows, transpose(weights)) + bias)
        return [values / row_sums(graph.exp(values))]

    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape) for shape in ((3, 4), 3, (5, 4))]
    gradients = on_arrays(lambda *x: pull_back(layer, x, lambda y: [y])[1], 3)(*arrays)
    for place, gradient in enumerate(gradients):
        move = random.normal(size=gradient.shape) * 1e-6
        up, down = (
            layer(*(x + sign * move if at == place else x for at, x in enumerate(arrays)))[0] for sign in (1, -1)
        )
        assert (gradient * move).sum() == pytest.approx(((up**2).sum() - (down**2).sum()) / 4, rel=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_values_stay_within_their_ranges(seed):
    program = trace(formula(seed, rounded=True), INPUTS)
    bounds = ranges(sources(program.body), dict.fromkeys(program.inputs, Bounds(-3, 7, may_be_nan=False)))
    points = np.random.default_rng(seed).uniform(-3, 7, (50, INPUTS))
    values = np.array([compile_program(program, "numpy").row(each)[0] for each in points[:12]])
    for node, column in zip(program.outputs, values.T, strict=True):
        low, high, _, may_be_nan = bounds(node)
        assert not ((column < low - 1e-9) | (column > high + 1e-9)).any()
        assert may_be_nan or not np.isnan(column).any()


def test_an_index_that_follows_a_table_is_an_integer():
    following = graph.LookupTable([2, 0, 1])
    program = trace(
        lambda x: [
            graph.LookupTable([0.5, 1.5, 2.5])[loop(9, lambda _, at: [following[at]], [0.0], lambda i, _: i < x)[0]]
        ],
        1,
    )
    (index,) = program.outputs[0].operands
    assert index.type is ValueType.INTEGER and program.is_within(index, 3)
