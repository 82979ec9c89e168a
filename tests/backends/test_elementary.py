"""The native elementary functions against the C library's."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rulelang.backends.llvm import NativeKernel
from rulelang.stdlib.graph import OPERATIONS, log, maximum, minimum, trace

EDGES = [0.0, 5e-324, 1e-310, 1e-20, 0.5, 1.0, 2.0, 3.0, math.pi, 27.2, 709.7, 709.8, 745.1, 746.0, 1e5, 1e22, 1.7e308]
EDGES = [*EDGES, *np.negative(EDGES), math.inf, -math.inf, math.nan]


def assert_within_ulps(name, columns, ulps, *known):
    kernel = NativeKernel(trace(lambda *x: [OPERATIONS[name](*x, *known)], len(columns)))
    (found,) = kernel.rows(columns, len(columns[0])).outputs
    with np.errstate(all="ignore"):
        expected = OPERATIONS[name].compute(*columns, *known)
    ordinary = np.isfinite(expected)
    assert_array_equal(found[~ordinary], expected[~ordinary])
    assert_array_equal(np.signbit(found[ordinary]), np.signbit(expected[ordinary]))
    assert np.max(np.abs(found[ordinary] - expected[ordinary]) / np.spacing(np.abs(expected[ordinary]))) <= ulps
    singly = [kernel.row(inputs)[0][0] for inputs in zip(*columns, strict=True)]
    assert list(map(repr, singly)) == list(map(repr, found.tolist()))


# The bounds allow for the library's own error.
@pytest.mark.parametrize(
    ("name", "reach", "ulps"),
    [("exp", 750, 2), ("log", 2, 2), ("tanh", 21, 4), ("erfc", 28, 5), ("sin", 2e5, 2), ("cos", 2e5, 2)],
)
def test_function_of_one_number(name, reach, ulps):
    random = np.random.default_rng(1)
    any_size = random.choice([-1, 1], 1000) * np.exp(random.uniform(-745, 709, 1000))
    x = np.concatenate([EDGES, any_size, random.uniform(-reach, reach, 2000), random.uniform(-2, 2, 2000)])
    assert_within_ulps(name, [x], ulps)


def test_a_gaussian_is_a_power_of_two():
    z = np.concatenate([EDGES, np.linspace(-34, 34, 20001), np.geomspace(1e-9, 1e200, 500)])
    kernel = NativeKernel(trace(lambda z: [OPERATIONS["exp"](-math.log(2) * (z * z))], 1))
    (found,) = kernel.rows([z], len(z)).outputs
    with np.errstate(over="ignore"):
        expected = np.exp2(-z * z)
    assert_array_equal(np.isnan(found), np.isnan(z))
    assert np.nanmax(np.abs(found - expected) / np.spacing(expected)) <= 2
    assert np.nanmax(found) == found[0] == 1
    assert_array_equal([kernel.row([each])[0][0] for each in z[::50]], found[::50])


def test_power():
    random = np.random.default_rng(2)
    x = np.concatenate([np.exp(random.uniform(-745, 709, 1000)), random.uniform(0, 2, 2000)])
    y = random.uniform(-750, 715, len(x)) / np.log(x)
    assert_within_ulps("power", list(np.hstack([np.transpose(list(itertools.product(EDGES, EDGES))), [x, y]])), 2)


@pytest.mark.parametrize("exponent", [4.02, -0.37, 15.99, 1e-7])
def test_a_known_exponent(exponent):
    random = np.random.default_rng(3)
    x = np.concatenate([EDGES, 2.0 ** np.arange(-42, 27), np.exp(random.uniform(-35, 25, 500))])
    assert_within_ulps("power", [x], 2, exponent)


def test_the_logarithm_of_a_clamped_number():
    x = np.array([*EDGES, *np.geomspace(1e-305, 9, 200)])
    (found,) = NativeKernel(trace(lambda x: [log(maximum(minimum(x, 2.0), 1e-300))], 1)).rows([x], len(x)).outputs
    np.testing.assert_allclose(found, np.log(np.fmin(x, 2).clip(1e-300)), rtol=5e-16)


def test_a_power_that_a_float_can_hold_is_exact():
    whole = [(base, n, base**n) for base in range(1, 400) for n in range(54) if base**n < 2**53]
    x, y, expected = np.array([*whole, *((n * n, 0.5, n) for n in range(999)), (2, -1074, 5e-324)], dtype=float).T
    assert_array_equal(NativeKernel(trace(lambda x, y: [x**y], 2)).rows([x, y], len(x)).outputs[0], expected)


def test_the_remaining_functions_are_the_right_ones():
    functions = [math.tan, math.asin, math.acos, math.sinh, math.cosh]
    program = trace(lambda x, y: [*(OPERATIONS[f.__name__](x) for f in functions), OPERATIONS["atan2"](x, y)], 2)
    x = np.linspace(-1, 1, 11)
    expected = [[*(function(value) for function in functions), math.atan2(value, 0.3)] for value in x]
    np.testing.assert_allclose(NativeKernel(program).rows([x, np.full(11, 0.3)], 11).outputs.T, expected, rtol=1e-15)
