"""Piecewise polynomials, on both engines, against a search by hand."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulelang.backends.engines import compile_program
from rulelang.stdlib.graph import trace
from rulelang.stdlib.graph.splines import Splines


def random_splines(random, most_pieces):
    """Some pieces start on a round number, and some crowd together."""
    each = []
    for count in random.integers(1, most_pieces + 1, 3):
        near = random.choice([0.5, 2.0, 3.0, 1e-9, 77.7], count - 1)
        each.append(
            np.unique([0.0, *(near * (1 + random.choice([0, 1e-12, 1e-3, 1], count - 1) * random.random(count - 1)))])
        )
    owners = np.repeat(range(3), list(map(len, each)))
    return Splines(np.array([2, 0, 1, 0]), owners, np.concatenate(each), random.normal(size=(len(owners), 8, 2)))


def by_hand(splines, choice, x):
    own = np.flatnonzero(splines.owners == splines.curves[int(min(max(choice, 0), 3))])
    piece = max(each for each in own if splines.starts[each] <= x)
    return sum(pair * (x - splines.starts[piece]) ** k for k, pair in enumerate(splines.coefficients[piece]))


@pytest.mark.parametrize(("engine", "most_pieces"), [("numpy", 30), ("native", 1), ("native", 4), ("native", 30)])
def test_each_x_gets_its_own_piece(engine, most_pieces):
    random = np.random.default_rng(most_pieces)
    splines = random_splines(random, most_pieces)
    xs = np.r_[splines.starts, np.nextafter(splines.starts, 0), np.geomspace(1e-12, 300, 100)]
    choices = random.integers(-1, 6, len(xs)).astype(float)
    kernel = compile_program(trace(splines, 2), engine)
    found = kernel.rows([choices, xs], len(xs)).outputs.T
    assert_allclose(found, [by_hand(splines, *each) for each in zip(choices, xs, strict=True)], rtol=1e-9)
    assert_array_equal(found, [kernel.row(each)[0] for each in zip(choices, xs, strict=True)])
    wild = np.array([math.nan, math.inf, -math.inf, -1.0])
    assert np.isnan(kernel.rows([wild, wild], 4).outputs[:, 0]).all()


def test_a_pickled_program_keeps_its_table():
    splines = random_splines(np.random.default_rng(0), 5)
    program = pickle.loads(pickle.dumps(trace(splines, 2)))
    assert compile_program(program, "native").row([1, 2.5])[0] == pytest.approx(by_hand(splines, 1, 2.5))
