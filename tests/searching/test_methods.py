"""What every method promises: its name, its budget, and one answer for a seed, whatever happens on the way."""

import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import rulelang
from rulelang.search.scorer import Scorer
from rulelang.stdlib.evolution.methods import METHODS
from rulelang.stdlib.evolution.search import Search

CITIES = "const miles = [abs(sin(i * indexes(12) + i + indexes(12))) for i in indexes(12)]\n"

# For each key of `METHODS`: a part of its name, a budget, and a model whose search is `s`. Keep them small.
ROWS = {
    "textbook": ("genetic", 60, "evolve s { gene x in 0..1; minimize: x; selection: rank; population: 10 }"),
    "assembled tour": (
        "edge assembly",
        830,
        CITIES.replace("12", "24") + "evolve s { gene x in permutations(24); minimize: tour_length(x, miles) }",
    ),
    "tour": ("Lin-Kernighan", 120, CITIES + "evolve s { gene x in permutations(12); minimize: tour_length(x, miles) }"),
    "regression": (
        "symbolic regression",
        1200,
        "const x = linspace(1, 3, 9)\n"
        + "evolve s { gene f in formulas({a}, constants: -2..2); minimize: sum((f(x) - sin(x))^2); population: 40 }",
    ),
    "formula": (
        "genetic programming",
        90,
        "evolve s { gene f in formulas(inputs: {a}); minimize: abs(f(2) - 7.1) + abs(f(3)); population: 20 }",
    ),
    "many objectives": (
        "NSGA-III",
        120,
        "evolve s { gene x[3] in 0..1; minimize: x[0], x[1], x[2]; require sum(x) >= 1; population: 10 }",
    ),
    "constrained front": (
        "NSGA-II",
        80,
        "evolve s { gene x[2] in 0..1; minimize: x[0], x[1]; require sum(x) >= 1; population: 10 }",
    ),
    "linear": (
        "linear programming",
        60,
        "evolve s { gene x[4] in integers(0..9); maximize: dot(x, [3, 5, 4, 7]); require dot(x, [2, 4, 3, 5]) <= 31 }",
    ),
    "zooming": ("CMA-ES", 3300, "evolve s { gene x[2] in -1e16..1e16; minimize: sum(abs(x - 3)); population: 100 }"),
    "exhaustive": ("exhaustive", 50_000, "evolve s { gene x[3] in integers(1..36); minimize: sin(product(x)) }"),
    "squares": ("Levenberg", 400, "evolve s { gene x[2] in -9..9; minimize: sum((sin(x) - x / 5 - 2)^2) }"),
    "smooth": (
        "quadratic programming",
        400,
        "evolve s { gene x[2] in -9..9; minimize: sum(x); require sum(x^2) == 1 }",
    ),
    "annealing": (
        "annealing",
        3000,
        "evolve s { gene x in permutations(12); minimize: sum(sin(cumsum(x))); require x[0] * x[1] > 50 }",
    ),
    "front": ("NSGA-II", 60, "evolve s { gene x in 0..1; minimize: x, 1 - x; population: 10 }"),
    "relay": ("quadratic model", 200, "evolve s { gene x[2] in -9..9; minimize: abs(x[0] * x[1] - 3) + sin(x[0]) }"),
    "numbers": ("CMA-ES", 5000, "evolve s { gene x[2] in -9..9; minimize: sum(floor(x)^2 + abs(x)); population: 500 }"),
    "elitist": ("genetic", 60, "evolve s { gene x[20] in bits; minimize: sin(sum(x)); population: 10 }"),
}


def test_every_method_has_a_row():
    assert ROWS.keys() == METHODS.keys()


@pytest.mark.parametrize("method", ROWS)
def test_a_run_with_workers_that_is_interrupted_and_resumed_equals_a_plain_one(method, tmp_path, monkeypatch):
    name, budget, text = ROWS[method]
    text, saved = f"{text.removesuffix('}')}; evaluations: {budget} }}", tmp_path / "saved"
    plain = rulelang.loads(text, seed=5)["s"]
    assert name in plain.algorithm and f"by {plain.algorithm}" in str(plain) and plain.evaluations <= budget

    def tell(search, scores, tell=Search.tell):
        tell(search, scores)
        if search.method == method and search.generation == (plain.generations + 1) // 2:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as workers:
        patch.setattr(Search, "tell", tell)
        with pytest.raises(rulelang.Interrupted) as caught:
            rulelang.loads(text, seed=5, checkpoint=saved, executor=workers)["s"]
    best = caught.value.best
    assert best.history["best"][-1] == pytest.approx(plain.history["best"][int(best.generations) - 1])
    resumed = rulelang.loads(text, seed=5, checkpoint=saved)["s"]
    np.testing.assert_equal(vars(resumed.outcome), vars(plain.outcome))


@pytest.mark.parametrize("method", [key for key, row in ROWS.items() if "formulas(" not in row[2]])
def test_a_known_design_is_scored_first(method):
    _, budget, text = ROWS[method][:3]
    model = rulelang.loads(f"{text.removesuffix('}')}; evaluations: {budget} }}")
    problem = model.symbol("s").definition.problem(model.interpreter)
    scorer, known = Scorer(problem), problem.genome.random(1, np.random.default_rng(9))
    rows = METHODS[method](replace(problem.task(0, scorer.kernel), known=known)).ask()
    assert np.isclose(scorer.score(rows), scorer.score(known), rtol=1e-12, atol=0).all(axis=1).any()
