import math
from itertools import pairwise
from math import exp, inf, nan

import numpy as np
import pytest

from rulelang.backends.engines import compile_program
from rulelang.stdlib.fuzzy import shapes as s
from rulelang.stdlib.graph import over, trace


def logistic(x):
    return 1 / (1 + exp(-x))


# Degrees worked out by hand from each shape's definition.
TABLES = {
    s.Triangle(0, 49, 59): {-inf: 0, 0: 0, 24.5: 0.5, 49: 1, 57: 0.2, 59: 0, inf: 0},
    s.Triangle(1, 1, 3): {0.999: 0, 1: 1, 2: 0.5},
    s.Triangle(2, 2, 2): {1.999: 0, 2: 1, 2.001: 0},
    s.Triangle(-inf, 1, 3): {-inf: 1, -1e9: 1, 2: 0.5, inf: 0},
    s.Trapezoid(0, 2, 3, 3): {-inf: 0, 0.5: 0.25, 2.5: 1, 3: 1, 3.001: 0, inf: 0},
    s.Trapezoid(0, 2, inf, inf): {-inf: 0, 1: 0.5, 1e9: 1, inf: 1},
    s.Rectangle(1, 2): {-inf: 0, 1: 1, 2: 1, 2.001: 0, inf: 0},
    s.Ramp(1, 5): {-inf: 0, 1: 0, 2: 0.25, 5: 1, inf: 1},
    s.Ramp(49, 0): {-inf: 1, 0: 1, 24.5: 0.5, 49: 0, inf: 0},
    s.Points((0, 2, 2, 4), (0.2, 1, 0.5, 0.1)): {-inf: 0.2, 1: 0.6, 2: 1, 3: 0.3, 4: 0.1, inf: 0.1},
    s.Points((1, 1, 3), (0, 0.5, 1)): {0: 0, 1: 0.5, 2: 0.75, inf: 1},
    s.Gaussian(1, -2): {-inf: 0, 1: 1, 3: exp(-0.5), 41: exp(-200), inf: 0},
    s.Gaussian2(1, 1, 3, 2): {-inf: 0, 0: exp(-0.5), 2: 1, 7: exp(-2), inf: 0},
    s.Gaussian2(3, 1, 1, 2): {2: exp(-0.5 - 0.125)},
    s.HalfGaussian(1, 2): {-inf: 0, -1: exp(-0.5), 1: 1, 3: 1, inf: 1},
    s.HalfGaussian(1, -2): {-inf: 1, 0: 1, 5: exp(-2), inf: 0},
    s.Bell(1, 2, 1.5): {-inf: 0, -3: 1 / 9, 1: 1, 3: 0.5, inf: 0},
    s.Sigmoid(1, -2): {-inf: 1, 1: 0.5, 2: logistic(-2), inf: 0},
    s.Sigmoid(1, 0): {-inf: 0.5, 3: 0.5},
    s.SigmoidDifference(0, 2, 3, 5): {-inf: 0, 1: logistic(2) - logistic(-10), 50: exp(-100), inf: 0},
    s.SigmoidDifference(0, 2, 3, 2): {1: logistic(2) - logistic(-4)},
    s.SigmoidExcess(2, 5, 3, 1): {-inf: 0, 1: 0, 3: logistic(5) - 0.5, inf: 0},
    s.SigmoidProduct(0, 2, 3, -5): {-inf: 0, 1: logistic(2) * logistic(10), inf: 0},
    s.SShape(0, 4): {-inf: 0, 1: 0.125, 3: 0.875, 4: 1, inf: 1},
    s.SShape(4, 0): {1.999: 0, 2: 1},
    s.ZShape(0, 4): {-inf: 1, 1: 0.875, 3: 0.125, 4: 0, inf: 0},
    s.PiShape(0, 4, 5, 7): {-inf: 0, 1: 0.125, 4.5: 1, 6: 0.5, inf: 0},
    s.PiShape(0, 4, 1, 3): {2: 0.25},
    s.Cosine(1, 6): {-inf: 0, -2: 0, 1: 1, 2: 0.75, 4: 0, inf: 0},
    s.Spike(1, 5): {-inf: 0, 0: exp(-2), 1: 1, inf: 0},
    s.Concave(1, 2): {-inf: 0, -1: 0.25, 1: 0.5, 2: 1, inf: 1},
    s.Concave(2, 1): {-inf: 1, 2: 0.5, 4: 0.25, inf: 0},
    s.Binary(1, inf): {-inf: 0, 0.999: 0, 1: 1, inf: 1},
    s.Binary(1, -inf): {-inf: 1, 1: 1, 1.001: 0, inf: 0},
    s.Arc(0, 5): {-inf: 0, 0: 0, 2: 0.8, 5: 1, inf: 1},
    s.Arc(5, 0): {-inf: 1, 3: 0.8, inf: 0},
    s.SemiEllipse(0, 10): {-inf: 0, 0: 0, 2: 0.8, 5: 1, 9: 0.6, inf: 0},
    s.Scaled(s.Ramp(0, 4), 0.5): {1: 0.125, inf: 0.5},
    s.Powered(s.Ramp(0, 4), 3): {2: 0.125, inf: 1},
    s.Hedged(s.Triangle(0, 1, 2), "not"): {-inf: 1, 0.25: 0.75, 1: 0},
    s.Hedged(s.Sigmoid(0, 1), "not"): {0: 0.5, inf: 0},
    s.Hedged(s.Gaussian(0, 1), "very"): {1: exp(-1)},
}
GRID = np.linspace(-20, 70, 9001) + 1e-4


def is_valid(shape):
    return all(holds for holds, _ in shape.requirements())


def test_every_shape_has_a_table():
    assert set(s.SHAPES.values()) <= set(map(type, TABLES))


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_degrees_on_floats_arrays_and_traced_parameters(shape):
    table = TABLES[shape] | {nan: nan}
    expected = pytest.approx(list(table.values()), rel=1e-12, abs=0, nan_ok=True)
    assert [shape.membership(x) for x in table] == expected
    assert over(shape.membership, list(table)).tolist() == expected

    parameters = shape.parameters()
    program = trace(lambda x, *given: [shape.with_parameters(iter(given)).membership(x)], 1 + len(parameters))
    assert [compile_program(program, "numpy").row([x, *parameters])[0][0] for x in table] == expected
    assert all(shape.membership(x) == 1 for x, degree in table.items() if degree == 1)


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_cuts_hold_the_points_that_are_high_enough(shape):
    degrees = over(shape.membership, GRID)
    for level in (0.1234, 0.7321):
        inside = sum((start <= GRID) & (end >= GRID) for start, end in shape.cut(level))
        assert (inside == (degrees >= level)).all()
    inside = sum((start <= GRID) & (end >= GRID) for start, end in shape.support())
    assert (inside == ((degrees > 0) | (shape.has_tails and not isinstance(shape, s.SigmoidExcess)))).all()


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_a_shape_turns_only_at_its_joints(shape):
    for start, end in pairwise(sorted([-inf, *shape.joints(), inf])):
        steps = np.diff(over(shape.membership, GRID[(start < GRID) & (end > GRID)]))
        assert (steps >= -1e-15).all() or (steps <= 1e-15).all()


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_positions_are_the_parameters_that_move_with_the_shape(shape):
    moved = shape.shifted(lambda x: x + 8)
    assert np.allclose(over(moved.membership, GRID + 8), over(shape.membership, GRID), rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [shape for shape in TABLES if type(shape) in s.SHAPE_NAMES], ids=repr)
def test_a_shape_without_tails_is_level_beyond_its_joints(shape):
    joints = [x for x in shape.joints() if math.isfinite(x)]
    sides = (GRID[min(joints, default=inf) > GRID], GRID[max(joints, default=-inf) < GRID])
    assert shape.has_tails or all(len(set(over(shape.membership, side))) <= 1 for side in sides)


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_the_place_of_a_degree_between_two_joints(shape):
    joints = sorted({-8.0, 12.0, *(float(x) for x in shape.joints() if -8 < x < 12)})
    sides = [(a + 1e-6, a + 0.4 * (b - a), b - 1e-6) for a, b in pairwise(joints) if b - a > 1e-3]
    sides = [side for side in sides if abs(shape.membership(side[1] + 1e-4) - shape.membership(side[1])) > 1e-11]
    program = trace(lambda start, x, end: [shape.place_of(shape.membership(x), start, end)], 3)
    for side in sides:
        assert compile_program(program, "numpy").row(side)[0] == pytest.approx([side[1]], abs=1e-8)


@pytest.mark.parametrize("shape", [shape for shape in TABLES if shape.is_monotonic], ids=repr)
def test_inverse_is_where_the_degree_is_passed(shape):
    for degree in (0.1, 0.4):
        x = shape.inverse(degree)
        assert (shape.membership(x - 1e-9) - degree) * (shape.membership(x + 1e-9) - degree) < 0


@pytest.mark.parametrize("shape", TABLES, ids=repr)
def test_no_parameter_may_be_nan(shape):
    assert is_valid(shape)
    for spoiled in np.where(np.eye(len(shape.parameters())), nan, shape.parameters()):
        assert not is_valid(shape.with_parameters(iter(spoiled.tolist())))


@pytest.mark.parametrize(
    "shape", [s.Triangle(0, 3, 2), s.Gaussian(0, 0), s.Ramp(1, 1), s.Points((1, 0), (0, 1)), s.Points((0,), (2,))]
)
def test_impossible_shapes_are_refused(shape):
    assert not is_valid(shape)


def test_exact_cuts():
    assert s.Triangle(10, 22, 30).cut(0.5) == [(16, 26)]
    assert s.Hedged(s.Triangle(0, 1, 2), "not").cut(1) == [(-inf, 0), (2, inf)]
    assert s.Hedged(s.Gaussian2(0, 1, 2, 1), "not").support() == [(-inf, 0), (2, inf)]
    assert s.Bell(1, 2, 5).cut(1) == [(1, 1)]
    assert s.Gaussian(0, 1).cut(0.5) == [pytest.approx((-math.sqrt(math.log(4)), math.sqrt(math.log(4))))]
