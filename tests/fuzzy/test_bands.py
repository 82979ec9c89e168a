"""Type-2 answers against brute force."""

import itertools
from functools import reduce

import numpy as np
import pytest
from fuzzy.brute_force import RANGES, random_shape

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.stdlib.fuzzy.defuzzify import Conclusion
from rulelang.stdlib.fuzzy.defuzzify.interval import middle_centroid
from rulelang.stdlib.fuzzy.norms import CONJUNCTIONS, DISJUNCTIONS
from rulelang.stdlib.fuzzy.shapes import Scaled, Triangle
from rulelang.stdlib.graph import over, trace
from rulelang.stdlib.graph.derivatives import forward
from rulelang.stdlib.graph.rewrite import Subgraph

INPUT = """input x in 0..1 {
  a = band(ramp(0.6, 0), ramp(1, 0.2))
  b = band(triangle(0.3, 0.5, 0.7, height: 0.6), triangle(0, 0.5, 1))
  c = ramp(0.5, 1)
}"""
RULES = "if x is a then y is p; if x is b then y is q with 0.8; if x is c and x is not b then y is r"
XS = [0, 0.1, 0.35, 0.55, 0.65, 0.8, 0.95]


def strengths(x):
    a = np.interp(x, [0, 0.6], [1, 0]), np.interp(x, [0.2, 1], [1, 0])
    b = np.interp(x, [0.3, 0.5, 0.7], [0, 0.6, 0]), np.interp(x, [0, 0.5, 1], [0, 1, 0])
    c = np.interp(x, [0.5, 1], [0, 1])
    return np.array([a, 0.8 * np.array(b), [min(c, 1 - b[1]), min(c, 1 - b[0])]])


@pytest.mark.parametrize("seed", range(3))
def test_sugeno_is_the_middle_of_the_extreme_corners(seed):
    places = np.random.default_rng(seed).normal(size=3).tolist()
    terms = "; ".join(f"{name} = {place}" for name, place in zip("pqr", places, strict=True))
    block = rulelang.loads(f"fuzzy f {{ {INPUT}; output y {{ {terms} }}; {RULES} }}").main
    for x, answer in zip(XS, block(XS), strict=True):
        means = [np.dot(each, places) / sum(each) for each in itertools.product(*strengths(x)) if sum(each) > 0]
        assert answer == pytest.approx((min(means) + max(means)) / 2, abs=1e-12)


def test_mamdani_is_the_middle_of_the_extreme_switch_points():
    terms = "p = band(triangle(1, 2, 3), triangle(0, 2, 5)); q = band(gaussian(5, 0.5), gaussian(5, 1)); r = ramp(6, 9)"
    block = rulelang.loads(f"fuzzy f {{ {INPUT}; output y in 0..10 {{ {terms} }}; {RULES} }}").main
    ys = (np.arange(100_000) + 0.5) / 10_000
    r = np.interp(ys, [6, 9], [0, 1])
    shapes = [
        [np.interp(ys, [1, 2, 3], [0, 1, 0]), np.exp(-2 * (ys - 5) ** 2), r],
        [np.interp(ys, [0, 2, 5], [0, 1, 0]), np.exp(-0.5 * (ys - 5) ** 2), r],
    ]
    for x, answer in zip(XS, block(XS), strict=True):
        lower, upper = (np.minimum(strengths(x)[:, [side]], shapes[side]).max(axis=0) for side in (0, 1))

        def centroids(left, right):
            return ((ys * right).sum() + np.cumsum(ys * (left - right))) / (right.sum() + np.cumsum(left - right))

        assert answer == pytest.approx((centroids(upper, lower).min() + centroids(lower, upper).max()) / 2, abs=1e-5)


def test_with_no_lower_set_the_interval_is_the_upper_support():
    text = f"fuzzy f {{ {INPUT}; output y in 0..10 {{ p = triangle(1, 2, 6) }}; if x is a then y is p }}"
    assert rulelang.loads(text).main(0.8) == pytest.approx(3.5, abs=1e-5)


@pytest.mark.parametrize(
    ("term", "hedge", "middle"),
    [
        ("gaussian(2, 0.05)", "", 5),
        ("gaussian(2 + x, 0.05)", "very", 5),
        ("sigmoid(2, 500)", "not", 5),
        ("half_gaussian(3, 0.01)", "not", 1.5),
        ("sigmoid_excess(3, 500, 3.01, 1000)", "", 1.51),  # The sigmoids cross at 3.02.
    ],
)
def test_the_support_takes_in_tails_that_round_to_0(term, hedge, middle):
    """So the corners of `q`, whose rule does not fire, make no difference."""
    rules = f"if x is a then y is {hedge} p; if x is c then y is q with 0.5"
    terms = f"p = {term}; q = triangle(7, 8, 9)"
    inputs = "input x in 0..1 { a = band(ramp(0.5, 1), ramp(0, 1)); c = ramp(0.9, 1) }"
    block = rulelang.loads(f"fuzzy f {{ {inputs}; output y in 0..10 {{ {terms} }}; {rules} }}").main
    assert block(0.2) == pytest.approx(middle, abs=1e-5)


def test_a_symmetric_set_with_no_uncertainty_has_a_slope():
    """The centroid of two like triangles, scaled by a and by 1, is (4a + 6) / (a + 1)."""

    def formula(a):
        pairs = (Triangle(2.0, 4.0, 6.0), a), (Triangle(4.0, 6.0, 8.0), 1.0)
        both = [Conclusion(*pair, CONJUNCTIONS["product"]) for pair in pairs]
        return middle_centroid(both, both, DISJUNCTIONS["sum"], 0, 10)[:1]

    program = trace(lambda a: forward(Subgraph.of(formula, 1), [a], [[1.0]])[1][0], 1)
    assert compile_program(program, "numpy").row([1.0])[0] == pytest.approx([-0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("const b = band(ramp(0, 1), ramp(0.5, 1))", "lower shape is above its upper one"),
        ("const m = membership(band(ramp(0.5, 1), ramp(0, 1)), 0.7)", "two degrees"),
        (
            f"fuzzy f {{ {INPUT}; output y in 0..1 {{ partition: p, q, r; defuzzify: bisector }}; {RULES} }}",
            "no meaning",
        ),
    ],
)
def test_misuse_is_refused(text, words):
    with pytest.raises(rulelang.ModelError, match=words):
        rulelang.loads(text)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_labels_go_with_bands(engine):
    rules = RULES.replace("if x is a", "if k is not v and x is a")
    text = f"fuzzy f {{ {INPUT}; input k in {{u, v}}; output y in {{p, q, r}}; {rules} }}"
    model = rulelang.loads(text, engine=engine)
    for x, k in itertools.product(XS[2:], "uv"):
        middles = strengths(x).mean(axis=1) * [k == "u", 1, 1]
        assert model.main(x, k) == "pqr"[middles.argmax()]
        assert model.evaluate(f'f.probabilities({x}, "{k}").q') == pytest.approx(middles[1] / middles.sum())


@pytest.mark.parametrize(("condition", "warnings"), [("y is p", 0), ("x is a", 1)])
def test_a_sugeno_aggregation_counts_only_if_a_condition_reads_the_output(condition, warnings):
    outputs = "output y { aggregation: sum; p = 0; q = 1; r = 2 }; output z { on = 1 }"
    model = rulelang.loads(f"fuzzy f {{ {INPUT}; {outputs}; {RULES}; if {condition} then z is on }}")
    assert len(model.warnings) == warnings


def test_a_labelled_input_chooses_among_banded_rules():
    rules = RULES.replace("if x is a", "if k is u and x is a")
    block = rulelang.loads(
        f"fuzzy f {{ {INPUT}; input k in {{u, v}}; output y {{ p = 0; q = 1; r = 2 }}; {rules} }}"
    ).main
    (least_p, most_p), (least_q, most_q), _ = strengths(0.35)
    assert block(0.35, "u") == pytest.approx((least_q / (least_q + most_p) + most_q / (most_q + least_p)) / 2)
    assert block(0.35, "v") == pytest.approx(1)


def compare_interval(seed, names, implication, aggregation):
    """Each lower term is its upper one, scaled. The rows have lower strengths that are equal, faint, none or any."""
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    uppers = [random_shape(random, name, random.uniform(low, high), 0.4 * (high - low)) for name in names]
    lowers = [Scaled(each, 0.7) for each in uppers]
    most = random.uniform(0.3, 1, (6, len(names)))
    least = most * np.r_[[[1], [1e-6], [0]], random.random((3, 1))] * (random.random(most.shape) < 0.8)
    norms = CONJUNCTIONS[implication], DISJUNCTIONS[aggregation]

    def formula(*given):
        strengths = iter(given)
        sets = [[Conclusion(each, next(strengths), norms[0]) for each in terms] for terms in (lowers, uppers)]
        return middle_centroid(*sets, norms[1], low, high)

    found = compile_program(trace(formula, 2 * len(names)), "native").matrix(np.c_[least, most])
    shares = (np.arange(200_000) + 0.5) / 200_000

    def degrees(terms, strengths):
        implied = (
            over(norms[0], a, over(each.membership, low + shares * (high - low)))
            for each, a in zip(terms, strengths, strict=True)
        )
        return over(lambda *each: reduce(norms[1], each), *implied)

    for (answer, exists), *strengths in zip(found, least, most, strict=True):
        lower, upper = map(degrees, (lowers, uppers), strengths)
        assert exists == upper.any()
        if exists:
            ends = least_centroid(shares, lower, upper), -least_centroid(-shares[::-1], lower[::-1], upper[::-1])
            assert (answer - low) / (high - low) == pytest.approx(np.mean(ends), abs=2e-5)


def least_centroid(xs, lower, upper):
    area, moment = (np.cumsum(k * upper)[:-1] + np.cumsum((k * lower)[::-1])[::-1][1:] for k in (1, xs))
    return np.min(moment[area > 0] / area[area > 0])


@pytest.mark.parametrize(
    ("seed", "names", "implication", "aggregation"),
    [
        (0, ["triangle", "trapezoid", "triangle"], "min", "max"),
        (1, ["gaussian", "bell"], "min", "max"),
        (2, ["triangle", "cosine"], "product", "probor"),
        (3, ["triangle", "triangle"], "bounded_difference", "max"),
    ],
)
def test_the_interval_of_random_sets(seed, names, implication, aggregation):
    compare_interval(seed, names, implication, aggregation)
