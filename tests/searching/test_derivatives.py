"""What is read from a problem's graph, the solvers that use it, `start:` and genes on a log scale."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import rulelang
from rulelang.search.scorer import Scorer
from rulelang.stdlib.evolution.slopes import Shape

POINTS = "const x = linspace(1, 2, 20)\nconst y = x^2\n"
X = np.linspace(1, 2, 20)


def formula_of(body):
    model = rulelang.loads(f"{POINTS}evolve s {{ gene a[2] in 0..3; {body} }}", engine="numpy")
    problem = model.symbol("s").definition.problem(model.interpreter)
    return problem.task(0, Scorer(problem).kernel).formula


def found(body, before="", **choices):
    return rulelang.loads(f"{before}evolve s {{ {body} }}", **choices)["s"]


@pytest.mark.parametrize(
    ("objective", "weights"),
    [
        ("minimize: sum((a[0] * x + a[1] - y)^2) + 3", 1),
        ("minimize: sqrt(mean((a[0] * x + a[1] - y)^2))", 1 / 20),
        ("minimize: norm(a[0] * x + a[1] - y)", 1),
        ("minimize: sum((a[0] * x + a[1] - y)^2 / y)", 1 / X**2),
        ("maximize: 1 - sum(x * (a[0] * x + a[1] - y)^2)", X),
        ("minimize: sum([(a[0] * x[i] + a[1] - y[i])^2 for i in indexes(20)])", 1),
    ],
)
def test_residuals_are_found_however_the_sum_is_written(objective, weights):
    values, jacobian = formula_of(objective).residuals(np.array([0.5, 0.7]))
    roots = np.sqrt(weights) * np.ones(20)
    np.testing.assert_allclose(values, roots * (0.5 * X + 0.7 - X**2))
    np.testing.assert_allclose(jacobian, np.column_stack([roots * X, roots]))


@pytest.mark.parametrize(
    "objective", ["-sum((a[0] - y)^2)", "sum((x - 1.5) * (a[0] - y)^2)", "sum(a^2) + a[0]", "norm(a) + norm(a - 1)"]
)
def test_what_only_looks_like_a_sum_of_squares_is_none(objective):
    assert formula_of(f"minimize: {objective}").residuals is None


@pytest.mark.parametrize(
    ("claim", "shape"),
    [
        ("sum(a[0] * x) / 2 <= a[1]", Shape.LINEAR),
        ("a[0] * a[1] <= 1", Shape.SMOOTH),
        ("1 / a[0] <= 1", Shape.SMOOTH),
        ("max(a) <= 1", Shape.KINKED),
        ("x[floor(a[0])] <= 1", Shape.JUMPY),
        ("a[0] < 1 or a[1] < 1", Shape.JUMPY),
    ],
)
def test_shapes(claim, shape):
    assert formula_of(f"minimize: a[0]; require {claim}").shape is shape


def test_a_problem_gives_its_values_slopes_and_kinds_of_constraint():
    formula = formula_of("maximize: a[0] - 2; require 1 < a[1] <= 2 * a[0]; require sum(a) == 3 within 0.5")
    values, slopes = formula.slopes(np.zeros(2))
    assert (values.tolist(), slopes.tolist()) == ([2, 1, 0, -3], [[-1, 0], [0, -1], [-2, 1], [1, 1]])
    assert [each[1:] for each in formula.outline.constraints] == [
        (False, 0, True),
        (False, 0, False),
        (True, 0.5, False),
    ]


def test_a_noisy_fit_agrees_with_minpack_in_few_evaluations():
    result = found("gene a in 0..9; gene k in 0..3; minimize: sum((a * exp(k * x) - y)^2)", POINTS)
    expected = least_squares(lambda b: b[0] * np.exp(b[1] * X) - X**2, [1, 1], method="lm", xtol=1e-14, ftol=1e-14)
    assert [result.a, result.k] == pytest.approx(expected.x, rel=1e-6)
    assert result.algorithm == "Levenberg-Marquardt" and result.evaluations < 500


@pytest.mark.parametrize("most", [0.5, 1e9])
def test_a_fit_agrees_with_scipy_on_a_bound_and_in_a_vast_range(most):
    result = found(
        f"gene a in 0..{most}; gene k in 0..9; minimize: sum((a * x^k - y - 0.3 * x)^2); evaluations: 600",
        "const x = linspace(0.1, 2, 9); const y = x^2\n",
    )
    x, tight = np.linspace(0.1, 2, 9), {"xtol": 1e-15, "ftol": 1e-15, "bounds": (0, [min(most, 9), 9])}
    expected = least_squares(lambda b: b[0] * x ** b[1] - x**2 - 0.3 * x, [0.3, 1], **tight)
    assert [result.a, result.k] == pytest.approx(expected.x, rel=1e-6)


def test_huge_genes_that_cancel_are_no_exact_fit():
    best = found("gene a[3] in -1e16..1e16; minimize: sum((a[0] + a[1] + a[2] * x - y)^2); evaluations: 900", POINTS)
    assert best.value == pytest.approx(np.polyfit(X, X**2, 1, full=True)[1][0])


def test_a_fit_in_a_vast_range_leaves_the_plateau_of_huge_genes():
    before = "const x = linspace(1, 2, 20)\nconst y = 7 * x / (0.3 + x)\n"
    best = found("gene a[2] in 0..1e16; minimize: sum((a[0] * x / (a[1] + x) - y)^2); evaluations: 900", before)
    assert best.a == pytest.approx([7, 0.3]) and "bound" not in str(best)


def test_genes_of_any_size_are_resolved_in_a_vast_range():
    best = found("gene a[2] in -1e16..1e16; minimize: abs(a[0] - 3.3) + abs(a[1] / 1e12 - 1); evaluations: 9000")
    assert best.a == pytest.approx([3.3, 1e12], rel=1e-4)


def test_a_narrowed_range_grows_until_it_holds_the_optimum():
    best = found("gene a[2] in -1e30..1e30; minimize: sum((a - [5e4, -7e7])^2) + abs(a[0] - 5e4); evaluations: 9000")
    assert best.a == pytest.approx([5e4, -7e7], rel=1e-4)


def test_a_vast_range_that_suits_its_optimum_is_searched_once():
    best = found("gene a[2] in 1..1e10; minimize: a[0] * sqrt(a[1]); require a[0] * a[1] >= 1e19")
    assert best.a == pytest.approx([1e9, 1e10]) and best.evaluations < 3000 and "scales" not in str(best)


def test_an_exact_fit_ends_the_search_though_zeros_give_no_value():
    best = found(
        "gene a[2] in 0..9; minimize: sum((sin(a[0] / a[1] * x) + a[0] / a[1] - sin(x / 3) - 1 / 3)^2)", POINTS
    )
    assert best.a[1] == pytest.approx(3 * best.a[0]) and best.evaluations < 1000


def test_a_quadratic_model_survives_an_objective_that_is_all_but_level():
    valley = "z = a / 5e9 - 2; minimize: sum(sqrt(100 * (z[1:] - z[:-1]^2)^2 + (1 - z[:-1])^2 + 1e-9))"
    best = rulelang.loads(f"evolve s {{ gene a[10] in 0..100; {valley}; evaluations: 450 }}", seed=1)["s"]
    assert best.value == pytest.approx(9 * np.hypot(60, 3))


def test_equalities_in_a_list_are_met_to_the_last_digits():
    best = found("gene a[2] in 0..3; minimize: sum(a); require [a[i]^2 == i + 2 for i in indexes(2)]; evaluations: 99")
    assert best.a == pytest.approx(np.sqrt([2, 3]), rel=1e-11)


def test_a_fit_with_many_valleys_finds_the_deepest():
    result = found("gene k in 0..300; minimize: sum((sin(k * x^2) - sin(211 * x^2))^2)", POINTS)
    assert result.k == pytest.approx(211)


def test_exact_equalities_and_strict_limits_hold_beside_a_choice():
    """The can of least area for its volume is as high as it is wide, unless its radius is limited."""
    result = found(
        "gene r in 1..10; gene h in 1..30; gene price in {3, 2}; minimize: price * 2 * pi * r * (r + h); "
        "require pi * r^2 * h == 330; require r < 3; evaluations: 300"
    )
    assert result.r < 3 and result.value == pytest.approx(2 * (18 * np.pi + 220), rel=1e-10)


def test_a_tuning_is_finished_by_derivatives(tmp_path):
    text = """
system line { input u; param gain = 0.5 in 0..9; param offset = 0 in -9..9; output v = gain * u + offset }
tune s { adjust: line.gain, line.offset; minimize: (line(1) - 3)^2 + (line(2) - 5)^2; evaluations: 40 }"""
    for _ in ("afresh", "from the checkpoint"):
        assert rulelang.loads(text, checkpoint=tmp_path / "saved")["s"].value < 1e-20


def test_a_start_is_scored_as_it_was_written():
    genes = (
        "gene m in {steel, oak}; gene n in steps(0..1, 0.1); gene p in permutations(3); gene k[2] in logarithmic(1..9)"
    )
    result = found(f"{genes}; minimize: n; start: oak, 0.3, [2, 0, 1], 4; evaluations: 1")
    assert (result.m, result.n, list(result.p)) == ("oak", 0.3, [2, 0, 1]) and result.k == pytest.approx(4)


def test_a_start_may_come_from_another_search():
    first = "evolve coarse { gene x in integers(0..9); minimize: abs(x - 6); evaluations: 99 }\n"
    assert found("gene x in 0..9; minimize: x != 6; start: coarse.x; evaluations: 9", first).x == 6


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("gene x in 0..1; start: 2", "`x` can't be 2"),
        ("gene x in integers(0..1); start: 0.5", "`x` can't be 0.5"),
        ("gene x in logarithmic(1..2); start: 3", "`x` can't be 3"),
        ("gene x in permutations(2); start: [1, 1]", "`x` can't be"),
        ("gene x[2] in 0..1; start: 0..1", "takes numbers"),
        ("gene x[2] in 0..1; start: [1, 1, 1]", "takes 2 elements, not 3"),
        ("gene x[2] in 0..1; start: 1, 1", "has 2 values, but there is 1 gene"),
        ("gene x in 0..1; start: x == 1", "can't use `x`"),
        ("gene x in logarithmic(0..1)", "above 0"),
    ],
)
def test_a_wrong_start_or_scale_is_refused(body, words):
    with pytest.raises(rulelang.ModelError, match=words):
        rulelang.loads(f"evolve s {{ minimize: 1; {body} }}")


def test_a_log_scale_reaches_small_values_and_keeps_to_its_range():
    result = found("gene k[3] in logarithmic(1e-9..7); minimize: sum(log(k / [3e-7, 1e-12, 9])^2); evaluations: 99")
    assert result.k == pytest.approx([3e-7, 1e-9, 7], rel=1e-6) and 1e-9 <= min(result.k) <= max(result.k) <= 7
    assert "`k[1] = 1e-09` and `k[2] = 7`" in str(result)


def test_few_whole_numbers_are_all_tried():
    result = found("gene n[3] in integers(-9..25); gene on in bits; minimize: on + sin(n[0] + 40 * n[1] + 1600 * n[2])")
    a, b, c = np.meshgrid(*[np.arange(-9, 26)] * 3)
    assert result.value == pytest.approx(np.sin(a + 40 * b + 1600 * c).min(), abs=1e-15)
    assert (result.evaluations, result.stopped_by) == (2 * 35**3, "proved")


def test_a_proof_passes_over_rows_that_the_interpreter_refuses(monkeypatch):
    """It may round otherwise than compiled code does, on the very edge of a requirement."""

    def interpreted(scorer, rows, plain=Scorer.interpreted):
        return plain(scorer, rows) + (rows[:, :1] == 7) * [0, 1e-16, 0]

    monkeypatch.setattr(Scorer, "interpreted", interpreted)
    assert (
        found(
            "gene n in integers(0..9); gene m in integers(1..3); maximize: n * m; require n^2 <= 49; require n >= 0; evaluations: 99"
        ).n
        == 6
    )
