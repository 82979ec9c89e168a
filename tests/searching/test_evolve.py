"""What an evolve block means. Expected values are by hand or by brute force."""

import itertools
import json
import math
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.search.scorer import Scorer
from rulelang.stdlib.graph.flow import walk

GAP = """fuzzy gap {
  input a in 0..10 { high = ramp(5, 10) }
  output b { one = 1 }
  if a is high then b is one
}
"""


def search(body, above="", **choices):
    return rulelang.loads(f"{above}\nevolve s {{ {body} }}", **{"engine": "numpy", **choices})["s"]


def scorer(body, above="", engine="numpy"):
    model = rulelang.loads(f"{above}\nevolve s {{ {body} }}", engine=engine)
    return Scorer(model.symbol("s").definition.problem(model.interpreter))


def test_mixed_genes_reach_the_optimum_of_brute_force():
    result = search("""
        gene metal[2] in {iron, "red brass"}; gene size in {4.7, 1, 2.2}; gene n in integers(-2..3)
        gene on in {true, false}; gene order in permutations(3)
        maximize: worth
        worth = cost * size - (n - 1)^2 + order[0] - order[2] + (if on then 1 else 0)
        cost = sum(if metal == "iron" then [1, 3] else [2, 1])
        require size * cost < 12; evaluations: 1500""")
    options = itertools.product([1, 2], [3, 1], [4.7, 1, 2.2])
    assert result.value == result.worth == max((a + b) * size for a, b, size in options if (a + b) * size < 12) + 3
    assert (list(result.metal), result.size, result.n, result.on) == (["red brass", "iron"], 2.2, 1, True)


@pytest.mark.parametrize(
    ("claim", "wanted"),
    [
        ("x[0] <= 1", 2),
        ("x[0] >= 1", 0),
        ("x[0] < 3", 1e-300),
        ("0 <= x <= 2", 1 + 1),
        ("x[0] == 2.5 within 0.125", 0.375),
        ("x[0] == 2.5 within 0.5", 0),
        ("x in 0..1", 2 + 1),
        ("x[0] in {1, 3.5, 9}", 0.5),
        ("x[0] < 1 or x[1] > 0", 1),
        ("x[0] < 1 and x[1] > 0", 3),
        ("x[0] < 1, x[1] > 0", 3),
        ("not x[0] > 1", 2),
        ("not x[0] in 0..5", 1),
        ("x != [3, 0]", 0),
        ("x != [3, -1]", 1),
        ("all(x > 4)", 6),
        ("any(x > 4)", 1),
        ("all(x != [3, 0])", 1),
        ("not all(x > -4)", 3),
        ("not any(x > -4)", 7 + 3),
        ("not (x[0] > 1 or x[1] < 2)", 2 + 3),
        ("not 0 < x[0] < 3.5", 0.5),
        ("not sqrt(x[1]) > 1", 0),
        ("if x[1] < 0 then x[0] < 0.5 else [1, 2][x[0]] > 0", 2.5),
        ("is_below(limit: 0.5, a: x[0])", 2.5),
        ("is_below(x, -2) within 0.5", 4.5 + 0.5),
        ("is_low; is_low = is_small; is_small = is_below(x[0], -1)", 4),
        ("not is_high; is_high = x[0] > -1", 4),
        ("differs; differs = x != [3, 0]", 1),
        ("x[0] * 0.1 == 0.3", 0),
        ("x[0] * 0.1 == 0.3 within 0", 3 * 0.1 - 0.3),
        ("rest == 0; rest = x[0] * 0.1 - 0.3", 0),
        ("sum(x * [0.1, 0.3]) == 0", 0),
        ("x[0] / 2^70 + x[1] / 2^70 == 0", 2**-69),
        ("x[0] + 1e15 == 2 + 1e15", 1),
        ("1 / (x[0] - 3) == 5", math.inf),
        ("is_nan(x[0])", 1),
        ("sqrt(x[1]) < 1", math.inf),
        ("sqrt(x[1]) < 1 or x[0] < 2", 1),
        ("(x[0] < 2 and [1, 2][x[0]] > 0) or x[1] < 0", 0),
        ("x[0] > 2 or [1, 2][x[0]] > 0", 0),
        ("[each == 2 for each in x] within 0.5", 0.5 + 2.5),
        ("[x[0] > i - 8.5 or x[1] > i for i in indexes(14)]", 0.5 + 1.5),
        ("indexes(14) <= 4 * x[0]", 1),
    ],
)
def test_a_violation_is_the_distance_from_holding(claim, wanted):
    both = scorer(f"gene x[2] in -5..5; minimize: 0; require {claim}", "def is_below(a, limit) = a <= limit")
    rows = np.array([[3.0, -1.0]])
    assert both.kernel
    assert both.score(rows)[0, 1:].sum() == both.interpreted(rows)[0, 1:].sum() == wanted


def test_two_equalities_need_no_tolerance():
    body = """gene x in 0..10; gene y in 0..10; gene z in 0..10; maximize: x * y * z
        require 2 * (x * y + y * z + x * z) == 24; require x == 2 * y; evaluations: 15000"""
    assert search(body, engine="native").value == pytest.approx(16 * 2**0.5 / 3)  # at y = sqrt(2), by Lagrange


@pytest.mark.parametrize("claim", ["cost(x) - 0.5 == 0 or x > 0", "is_fine; is_fine = cost(x) > 0.1"])
def test_measuring_a_claim_calls_its_extern_once(claim):
    calls = []
    body = f"gene x in 0..1; minimize: x; evaluations: 30; require {claim}"
    search(body, "extern cost(x)", functions={"cost": lambda x: calls.append(x) or x})
    assert len(calls) == 30


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_compiled_and_one_by_one_agree_on_values_and_faults(engine):
    body = """gene x in 0..10; gene k in integers(0..3); gene m[2, 2] in {a, b}
        minimize: gap(x) * sin(x) + [5, 6, 7][k]; maximize: sum(m == "a"); require m[0, 1] == "b" or x < 7"""
    both = scorer(body, GAP, engine)
    rows = both.problem.genome.random(40, np.random.default_rng(1))
    scores = both.score(rows)
    assert both.kernel
    assert np.array_equal(np.isnan(scores[:, 0]), (rows[:, 0] <= 5) | (rows[:, 1] == 3))
    np.testing.assert_allclose(scores, both.interpreted(rows), rtol=1e-12)


@pytest.mark.parametrize("objective", ["sqrt(x - 5)", "gap(x) * (x - 5)", "sort([sqrt(x - 5)])[0]"])
def test_a_candidate_with_no_answer_never_wins(objective):
    result = search(f"gene x in 0..10; minimize: {objective}; evaluations: 400", GAP)
    assert 5 <= result.x < 5.1


@pytest.mark.parametrize("seed", range(4))
def test_the_result_agrees_with_its_genes_to_the_last_digit(seed):
    text = """def load(x) = sum(exp(x) * [1.1, 2.3, 0.7])
        evolve s { gene x[3] in 0..2; maximize: sum(sin(x)); require load(x) <= 7.3; evaluations: 15000 }
        expect load(s.x) <= 7.3 and s.value == sum(sin(s.x)) == last(s.history.best) == max(s.history.best[1:])
        expect load(s.x) == 7.3 within 1e-6"""
    rulelang.loads(text, seed=seed).verify()


def test_a_front_is_a_table_in_the_senses_written():
    model = rulelang.loads("evolve s { gene n in integers(0..3); maximize: n; minimize: cost; cost = n^2; stall: 5 }")
    front = model["s"].front
    assert sorted(zip(front["n"], front["cost"], strict=True)) == [(0, 0), (1, 1), (2, 4), (3, 9)]
    assert np.array_equal(model["s"].value, np.column_stack([model["s"].n, model["s"].cost]))
    assert model.evaluate("hypervolume(s.front, [-1, 10])") == 10 + 9 + 6 + 1


@pytest.mark.parametrize(
    ("body", "algorithm"),
    [
        ("gene o in permutations(9); minimize: km; km = tour_length(o, d); d = 2 * far", "iterated Lin-Kernighan"),
        ("gene o in permutations(9); minimize: tour_length(o, d); d = o[0] * far", "elitist"),
        ("gene o in permutations(9); minimize: tour_length(o, far); require o[0] < 8", "elitist"),
        ("gene o in permutations(9); maximize: tour_length(o, far)", "elitist"),
        ("gene o in permutations(9); minimize: tour_length(o, far); mutation: swap", "genetic algorithm"),
        ("gene f in formulas({x}); minimize: abs(f(3) - 12)", "genetic programming"),
    ],
)
def test_a_special_search_serves_only_its_own_problem(body, algorithm):
    above = "const far = great_circle(linspace(0, 80, 9), zeros(9))"
    assert search(f"{body}; generations: 2", above).algorithm.startswith(algorithm)


def test_an_encoding_must_reach_every_whole_number():
    body = "gene n in integers(1..{}); minimize: abs(n - 11); encoding: gray(4); generations: 3"
    assert search(body.format(16)).n == 11
    with pytest.raises(rulelang.ModelError, match=r"(?s)17 whole numbers.*only 16.*gray\(5\)"):
        search(body.format(17))


def test_the_seed_decides_the_answer():
    def found(setting="", **choices):
        return search(f"gene x in 0..1; minimize: x; evaluations: 5; {setting}", **choices).x

    assert found() == found("seed: 0") == found("seed: 7", seed=0) != found("seed: 7") == found(seed=7)


def test_a_target_has_the_sense_of_its_objective():
    result = search("gene x[3] in 0..10; maximize: sum(x); target: 29")
    assert result.value >= 29 > result.history["best"][-2]
    assert result.stopped_by == "target"


def test_the_report_names_the_method_the_ending_and_a_gene_on_its_bound(tmp_path):
    (tmp_path / "a.model").write_text(
        "evolve s { gene x[2] in 1..5; minimize: norm(x - [0, 2]); generations: 200; twice = 2 * x }"
    )
    done = CliRunner().invoke(app, ["run", str(tmp_path / "a.model")])
    assert "L-SHADE" in done.stdout and "stopped after" in done.stdout
    assert done.stdout.endswith("on its bound: `x[0] = 1`\n")
    assert done.stderr == ""
    data = json.loads(CliRunner().invoke(app, ["run", str(tmp_path / "a.model"), "--json"]).stdout)["s"]
    assert [data["value"], *data["twice"]] == pytest.approx([1, 2, 4], abs=1e-4)
    assert len(data["history"]["mean"]) == data["generations"]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("minimize: n; require n >= 12", "nothing feasible.*nearest miss is n = 9, which misses `n >= 12` by 3"),
        ("minimize: sqrt(-1 - n)", "nothing feasible.*None had a finite objective"),
        ("minimize: gap(n / 2)", "nothing feasible.*None had an answer.*rule"),
        ("minimize: n + [1, 2][5]", "no element 5 among 2"),
        ("minimize: [[n, 1]][0]", "An objective must be a number, but is a vector"),
    ],
)
def test_a_search_with_no_answer_says_why(rest, words):
    with pytest.raises(rulelang.ModelError, match=f"(?s){words}"):
        search(f"gene n in integers(0..9); evaluations: 200; {rest}", GAP)


def test_an_exception_in_an_extern_names_the_genes():
    body = "gene n in integers(0..3); gene m in {oak}; minimize: cost(n)"
    with pytest.raises(rulelang.ModelError, match=r'(?s)ZeroDivisionError.*genes were n = 2, m = "oak"'):
        search(body, "extern cost(n)", functions={"cost": lambda n: 1 / (n - 2)})


def test_an_extern_that_exits_is_an_error():
    with pytest.raises(rulelang.ModelError, match="raised SystemExit"):
        search("gene x in 0..1; minimize: cost(0 * x)", "extern cost(x)", functions={"cost": sys.exit})


def test_an_extern_is_called_once_for_each_evaluation():
    calls = []
    body = "gene x in 0..1; c = cost(x); minimize: c; require c > 0.1; evaluations: 77"
    result = search(body, "extern cost(x)", functions={"cost": lambda x: calls.append(x) or x})
    assert len(calls) == result.evaluations == 77
    assert result.value == min(x for x in calls if x > 0.1)


@pytest.mark.parametrize("objectives", ["x", "x, 1 - x"])
def test_what_only_compiled_code_finds_feasible_is_no_answer(objectives, monkeypatch):
    interpreted = Scorer.interpreted
    monkeypatch.setattr(Scorer, "interpreted", lambda *given: interpreted(*given) + 1e-16)  # as if it rounded otherwise
    with pytest.raises(rulelang.ModelError, match="nothing feasible"):
        search(f"gene x in 0..1; minimize: {objectives}; require x >= 0.5; evaluations: 50")


@pytest.mark.parametrize(
    ("rest", "most"),
    [("elite: 1000", "1,000"), ("islands: 2; migrants: 500", "1,000"), ("encoding: gray(50); islands: 11", "20")],
)
def test_a_population_that_other_settings_imply_has_the_same_limit(rest, most):
    with pytest.raises(rulelang.ModelError, match=f"at most {most} individuals"):
        search(f"gene x[20000] in 0..1; minimize: x[0]; {rest}")


def test_a_hypervolume_of_too_many_points_is_refused():
    with pytest.raises(rulelang.Error, match="20,001 points with 3 objectives takes too long"):
        rulelang.loads("const ramp = linspace(0, 1, 20001)\nconst points = transpose([ramp, 1 - ramp, ramp])").evaluate(
            "hypervolume(points, [2, 2, 2])"
        )


def test_loops_inside_a_fold_over_a_long_vector_are_not_written_out():
    above = "def step(x, u) = [sum(sin(a * x + 1)) for a in x] + u\n"
    program = scorer("gene u[30] in -1..1; minimize: sum(fold(step, linspace(0, 1, 14), u))", above).kernel.program
    assert len(list(walk(program.body))) < 2 * 14**2
