"""A problem is called convex only if it is, and a few descents then settle it."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.stdlib import graph
from rulelang.stdlib.evolution import descents, solvers
from rulelang.stdlib.evolution.convexity import Curvature, curvatures
from rulelang.stdlib.evolution.descents import UNANIMOUS
from rulelang.stdlib.evolution.interior import Interior

STEPS = [
    *[lambda a, b: a + b, lambda a, b: a - b, graph.maximum, graph.minimum] * 2,
    lambda a, b: a * b,
    lambda a, b: a * a,
    lambda a, b: -2 * a,
    lambda a, b: a / 3,
    lambda a, b: 1 / a,
    lambda a, b: abs(a),
    lambda a, b: graph.exp(a / 4),
    lambda a, b: graph.sqrt(a + 50),
    lambda a, b: graph.select(a < b, a, 0.0),
    lambda a, b: graph.loop(3, lambda _, total: [b - total], [a])[0],
]


def test_random_formulas_curve_as_they_are_said_to():
    generator, seen = np.random.default_rng(0), set()

    def formulas(*values):
        values = list(values)
        for _ in range(6):
            a, b = (values[each] for each in generator.integers(len(values), size=2))
            values.append(STEPS[generator.integers(len(STEPS))](a, b))
        return values

    for _ in range(150):
        program, (p, q) = graph.trace(formulas, 2), generator.uniform(-1, 1, (2, 100, 2))
        at = compile_program(program, "numpy").matrix
        with np.errstate(all="ignore"):
            sags = (at(p) + at(q)) / 2 - at((p + q) / 2)
        for curvature, sag in zip(curvatures(program), sags.T, strict=True):
            seen.add(curvature)
            assert curvature not in Curvature.CONVEX or not (sag < -1e-9).any()
            assert curvature not in Curvature.CONCAVE or not (sag > 1e-9).any()
    assert {Curvature.CONVEX, Curvature.CONCAVE, Curvature.UNKNOWN} <= seen


def nearest(requirement, size=30):
    text = f"evolve best {{ gene x[{size}] in -2..2; minimize: sum((x - 1)^2); require {requirement} }}"
    return rulelang.loads(text)["best"]


def starts(best):
    return int(re.search(r"from (\d+) start", str(best))[1])


def test_a_few_descents_settle_a_convex_problem():
    best = nearest("sum(x^2) <= 7.5 and x[0] == x[1]")  # By symmetry, each is 0.5.
    assert best.value == pytest.approx(7.5, rel=1e-9)
    assert starts(best) < UNANIMOUS / 2


@pytest.mark.parametrize("requirement", ["sum(x^2) >= 4.5", "sum(x^2) == 4.5"])
def test_a_problem_that_is_not_convex_gets_many_descents(requirement):
    best = nearest(requirement, 2)
    assert best.value == pytest.approx(0.5, rel=1e-6)
    assert starts(best) >= UNANIMOUS


@pytest.mark.parametrize("seed", range(2))
def test_newtons_steps_share_out_a_budget_as_water_fills_a_basin(seed):
    floors = np.random.default_rng(seed).uniform(0.2, 3, 24)
    text = f"evolve s {{ gene p[24] in 0..1000; maximize: sum(log({floors.tolist()} + p)); require sum(p) == 5 }}"
    best, level = rulelang.loads(text)["s"], min((5 + np.sort(floors).cumsum()) / np.arange(1, 25))
    assert best.p == pytest.approx(np.maximum(level - floors, 0), rel=1e-6, abs=0)
    assert best.algorithm == "an interior-point method" and starts(best) == 1


def test_a_gene_rests_on_a_bound_that_nothing_pushes_it_against():
    text = "evolve s { gene x[3] in 0..5; minimize: 2 + sum((x - [0, 1, 2])^2); require sum(x) <= 4 }"
    assert rulelang.loads(text)["s"].x == pytest.approx([0, 1, 2], rel=1e-6, abs=0)


BALL = "gene x[6] in -1e12..1e12; minimize: sum(x); require sum(x^2) <= 6"


def solved(body):
    return rulelang.loads(f"evolve s {{ {body} }}")["s"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (BALL, [-1] * 6),
        ("gene x[3] in 0..1e12; maximize: sum([1, 2, 3] * log(x)); require sum(x) <= 6", [1, 2, 3]),
        ("gene x[4] in -200..200; minimize: sum(exp(x)); require sum(x) >= 4", [1] * 4),
        ("gene x[3] in 0..5; minimize: sum((x - 1)^2); require x[0] == 0, x[1] == 5", [0, 5, 1]),
        ("gene x[4] in 0..5; minimize: sum(x^2); require sum(x) <= 9", [0] * 4),
    ],
)
def test_one_descent_settles_vast_ranges_and_corners(body, expected):
    best = solved(body)
    assert best.x == pytest.approx(expected, rel=1e-7, abs=0) and starts(best) == 1


def test_newtons_steps_are_not_cut_short_where_each_is_costly(monkeypatch):
    monkeypatch.setattr(descents, "WORK", 1)
    best = solved(BALL)
    assert best.value == pytest.approx(-6, rel=1e-9) and starts(best) == 1


def test_a_descent_ends_when_the_time_is_up(monkeypatch):
    monkeypatch.setattr(solvers, "time", SimpleNamespace(monotonic=itertools.count(step=100).__next__))
    best = solved("gene x[4] in -200..200; minimize: sum(exp(x)); require sum(x) >= 4; time: 500; evaluations: 300")
    assert best.history["evaluations"][1] - best.history["evaluations"][0] < 20  # The whole descent takes over 50.


def test_newtons_steps_are_taken_once_if_they_prove_nothing(monkeypatch):
    calls, newton = [], Interior._newton
    monkeypatch.setattr(Interior, "_newton", lambda solver: calls.append(newton(solver)))
    with pytest.raises(rulelang.ModelError, match="nothing feasible"):
        solved("gene x[2] in 0..1; minimize: sum(x^2); require sum(x) >= 3; evaluations: 600")
    assert len(calls) == 1


def test_a_bound_from_an_infeasible_point_does_not_vouch_for_a_poor_one(monkeypatch):
    monkeypatch.setattr(Interior, "_minima", lambda *_: ([np.zeros(2), np.full(2, 4.0)], True))
    best = solved("gene x[2] in 0..5; minimize: sum(x^2); require sum(x) >= 2")
    assert best.value == pytest.approx(2, rel=1e-9)
    assert best.algorithm == "an interior-point method, then sequential quadratic programming"
