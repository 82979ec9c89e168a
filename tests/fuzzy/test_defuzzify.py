"""Defuzzifiers against brute force."""

import math
from itertools import product

import numpy as np
import pytest

from rulelang.backends.engines import compile_program
from rulelang.stdlib.fuzzy import shapes as s
from rulelang.stdlib.fuzzy.defuzzify import METHODS, Conclusion, defuzzify, tabulated
from rulelang.stdlib.fuzzy.defuzzify.output import OutputSet
from rulelang.stdlib.fuzzy.norms import CONJUNCTIONS, DISJUNCTIONS
from rulelang.stdlib.graph import loop, over, trace
from rulelang.stdlib.graph.derivatives import forward, reverse
from rulelang.stdlib.graph.nodes import Allocation, Loop
from rulelang.stdlib.graph.rewrite import Subgraph
from rulelang.stdlib.graph.splines import Spline

pytestmark = pytest.mark.usefixtures("as_drafts")

from fuzzy.brute_force import RANGES, STRAIGHT, BruteForce, answers, compare, random_strengths, random_terms


def compare_straight(seed, method, implication, aggregation):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    terms, grid = random_terms(random, random.choice(STRAIGHT, 4), low, high, ["not"])
    compare(random, method, terms, grid, implication, aggregation, low, high, 1e-9, traced=seed % 3 == 0)


def compare_curved(seed, method, names, implication, aggregation):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    terms, grid = random_terms(random, names, low, high, ["not", "very", "somewhat", "extremely", "seldom"])
    compare(random, method, terms, grid, implication, aggregation, low, high, 1e-6, traced=seed % 3 == 0)


def compare_ordered(seed):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    reach = (high - low) * random.choice([0, 0.3])
    corners = np.sort(random.uniform(low - reach, high + reach, 20))
    # Sorting both ways gives terms in order; the shuffle decides how far they overlap.
    corners = corners[np.argsort(np.arange(20) + random.uniform(0, random.choice([4, 8, 40]), 20))].reshape(5, 4)
    corners = np.sort(np.sort(corners, axis=1), axis=0)
    terms = [s.Trapezoid(*row) for row in (corners[::-1] if seed % 7 == 0 else corners).tolist()]
    compare(random, "centroid", terms, corners.ravel(), "min", "max", low, high, 1e-9, traced=seed % 2, ordered=True)


def compare_tuned_partition(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 8))
    corners = np.arange(count)[:, None] + [-1, 0, 1] + random.uniform(-0.49, 0.49, (count, 3))
    terms, high = [s.Triangle(*row) for row in corners.tolist()], max(1.0, count - 1.0)
    compare(random, "centroid", terms, corners.ravel(), "min", "max", 0.0, high, 1e-9, 8, traced=True, ordered=True)


def compare_gaussians(seed, count, implication, aggregation, traced=False):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    centres = low + (high - low) * random.uniform(-0.2, 1.2, count)
    sigmas = (high - low) * random.choice([1e-4, 0.05, -0.1, 0.4, 30], 1 if implication == "product" else count)
    terms = [s.Gaussian(float(centre), float(sigma)) for centre, sigma in np.broadcast(centres, sigmas)]
    grid = centres + sigmas * np.linspace(-15, 15, 301)[:, None]
    compare(random, "centroid", terms, grid.ravel(), implication, aggregation, low, high, 1e-8, traced=traced)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(product(METHODS, ["min", "product"], ["max", "sum"]))))
def test_straight_terms_in_any_arrangement(seed, case):
    compare_straight(seed, *case)


@pytest.mark.parametrize("seed", range(len(s.SHAPES)))
def test_every_shape_and_norm(seed):
    names = list(s.SHAPES)
    implication, aggregation = list(CONJUNCTIONS)[seed % 7], list(DISJUNCTIONS)[seed % 9]
    method = list(METHODS)[seed % 4 if seed % 2 else 0]
    compare_curved(seed, method, [names[seed], names[seed - 7]], implication, aggregation)


@pytest.mark.parametrize("seed", range(8))
def test_ordered_trapezoids_known_and_traced(seed):
    compare_ordered(seed)


@pytest.mark.parametrize(
    "case", [(0, 4, "min", "max"), (1, 12, "min", "max"), (2, 4, "min", "sum"), (3, 5, "product", "max")]
)
def test_gaussians(case):
    compare_gaussians(*case)


@pytest.mark.parametrize(("seed", "count"), list(enumerate([1, 12, 4, 7, 3])))
def test_traced_gaussians(seed, count):
    compare_gaussians(seed, count, "min", "max", traced=True)


def test_traced_gaussians_that_coincide_or_are_all_but_level():
    pairs = [(3, 1), (3, 1), (math.nextafter(3, 4), 1 + 1e-15), (3, 0.5), (7, 1), (-2e6, 1e6)]
    terms = [s.Gaussian(*map(float, pair)) for pair in pairs]
    grid = np.linspace(0, 10, 301)
    compare(np.random.default_rng(0), "centroid", terms, grid, "min", "max", 0, 10, 1e-8, rows=8, traced=True)


@pytest.mark.parametrize(
    ("method", "aggregation"),
    [("centroid", "sum"), ("centroid", "probor"), ("bisector", "sum"), ("centroid", "bounded_sum")],
)
def test_many_rules_share_a_few_terms(method, aggregation):
    terms = [s.Triangle(0, 2, 5), s.Triangle(1, 6, 7), s.Trapezoid(4, 8, 9, 12)] * 17
    compare(np.random.default_rng(0), method, terms, np.arange(11), "min", aggregation, 0, 10, 1e-8)


@pytest.mark.parametrize(
    ("method", "implication", "aggregation"),
    [
        *product(["centroid", "bisector"], ["min"], ["probor", "bounded_sum"]),
        ("mean_of_max", "min", "bounded_sum"),
        ("centroid", "product", "bounded_sum"),
        ("largest_of_max", "product", "normalized_sum"),
    ],
)
def test_a_partition_whose_rules_add_up(method, implication, aggregation):
    terms = s.straight.even_triangles(0, 9, 4) * 2
    tolerance = 1e-6 if aggregation == "probor" else 1e-9
    compare(np.random.default_rng(0), method, terms, np.arange(10), implication, aggregation, 0, 9, tolerance)


@pytest.mark.parametrize(("method", "expected"), [("mean_of_max", 6), ("smallest_of_max", 5.79)])
def test_a_clipped_term_peaks_at_both_its_knees_under_probor(method, expected):
    """Each neighbour adds a degree of 0.07 at one knee, and less in between."""
    found = answers(method, s.straight.even_triangles(0, 9, 4), [[0, 0.72, 0.93, 0.31]], "min", "probor", 0, 9)
    assert found == pytest.approx([expected], abs=1e-9)


def test_a_faint_plateau_under_a_sum_keeps_its_length():
    strengths = np.c_[np.geomspace(1e-9, 0.1, 40), np.zeros(40)]
    found = answers("smallest_of_max", [s.Triangle(3.3, 4, 7.7), s.Triangle(5, 9, 10)], strengths, "min", "sum", 0, 10)
    assert found == pytest.approx(3.3 + 0.7 * strengths[:, 0], abs=1e-12)


@pytest.mark.parametrize("aggregation", ["max", "sum"])
def test_a_negated_curve_keeps_the_digits_of_its_faint_degrees(aggregation):
    """So near its centre it is a parabola, which reaches the strength at 1."""
    (value,) = answers("centroid", [s.Hedged(s.Gaussian(0.0, 1e7), "not")], [[0.5e-14]], "min", aggregation, 0, 2)
    assert value == pytest.approx((1 / 4 + 3 / 2) / (1 / 3 + 1), abs=1e-8)


@pytest.mark.parametrize("curve", [s.Gaussian(0, 2), s.Gaussian2(-1, 1, 0, 2), s.Bell(0, 2, 3), s.Sigmoid(3, -30)])
def test_a_negated_curve_is_clipped_where_it_has_the_strength(curve):
    term, strengths = s.Hedged(curve, "not"), [1e-30, 1e-12, 9e-4, 2e-3, 0.9]
    program = trace(lambda strength: [term.membership(term.place_of(strength, 0.0, 10.0))], 1)
    assert compile_program(program, "numpy").matrix(np.c_[strengths]).ravel() == pytest.approx(strengths, 1e-11, 0)


def test_the_slope_by_a_curves_width_is_right_beside_a_bend_that_was_searched_for():
    def formula(sigma):
        pairs = (s.Triangle(0.0, 0.0, 6.5 + sigma), 0.6), (s.Gaussian2(9 + sigma, sigma, 11.0, sigma), 0.1)
        conclusions = [Conclusion(*pair, CONJUNCTIONS["min"]) for pair in pairs]
        return defuzzify("centroid", conclusions, DISJUNCTIONS["max"], 0, 10)[:1]

    def value_and_slope(sigma):
        (value,), ((slope,),) = forward(Subgraph.of(formula, 1), [sigma], [[1.0]])
        return value, slope

    values, slopes = compile_program(trace(value_and_slope, 1), "native").matrix(np.c_[[0.111, 0.112, 0.113]]).T
    assert slopes[1] == pytest.approx((values[2] - values[0]) / 0.002, rel=1e-3)


def test_the_slopes_of_a_bounded_sum():
    terms = [s.Gaussian(3.0, 1.0), s.Triangle(2.0, 5.0, 9.0), s.Gaussian(7.0, 2.0)]

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS["min"]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("centroid", conclusions, DISJUNCTIONS["bounded_sum"], 0, 10)[:1]

    point, nudges = np.array([0.7, 0.6, 1.2]), 1e-4 * np.eye(3)
    program = trace(lambda *x: [each[0] for each in forward(Subgraph.of(formula, 3), x, np.eye(3).tolist())[1]], 3)
    rows = np.r_[point + nudges, point - nudges].tolist()
    sets = [BruteForce(terms, row, "min", "bounded_sum", 0, 10, [2, 5, 9]) for row in rows]
    after, before = np.reshape([each.moments.sum() / each.areas.sum() for each in sets], (2, 3))
    assert compile_program(program, "native").row(point)[0] == pytest.approx((after - before) / 2e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("method", "terms", "strengths", "expected"),
    [
        ("mean_of_max", [s.Triangle(0, 1, 2), s.Triangle(4, 7, 10)], [0.5, 0.5], 5.5),  # plateaus, by length
        ("mean_of_max", [s.Triangle(0, 1, 2), s.Triangle(4, 7, 10)], [0.1 + 0.2, 0.3], 5.5),
        ("mean_of_max", [s.Triangle(0, 1, 2), s.Triangle(4, 7, 10)], [1, 1 - 2e-16], 4),  # peaks, one vote each
        ("mean_of_max", [s.Triangle(0, 1, 2), s.Trapezoid(4, 6, 7, 10)], [1, 1], 6.5),
        ("mean_of_max", [s.Rectangle(0, 4), s.Rectangle(2, 5), s.Rectangle(9, 10)], [1, 1, 1], 22 / 6),
        ("mean_of_max", [s.Gaussian(1, 0.1), s.Bell(7, 2, 4)], [1, 1], 4),
        ("smallest_of_max", [s.Bell(7, 2, 4)], [1], 7),
        ("largest_of_max", [s.Triangle(3, 3, 3), s.Triangle(4, 7, 10)], [0.6, 0.5], 3),
        ("bisector", [s.Triangle(0.1, 1.2, 2.3), s.Triangle(7.1, 8.2, 9.3)], [0.3, 0.3], 2.3),  # not across the gap
        ("bisector", [s.Cosine(1, 2), s.Cosine(8.3, 2)], [0.3, 0.3], 2),
        ("bisector", [s.Gaussian(2, 0.1), s.Gaussian(7, 0.1)], [0.3, 0.3], 4.5),
        ("centroid", [s.Triangle(1, 1 + 2**-40, 1 + 2**-39), s.Triangle(7, 7 + 2**-40, 7 + 2**-39)], [0.3, 0.3], 4),
    ],
)
def test_worked_examples(method, terms, strengths, expected):
    tolerance = 1e-8 if all(term.outline() for term in terms) else 1e-5
    assert answers(method, terms, [strengths], "min", "max", 0, 10) == pytest.approx([expected], abs=tolerance)


@pytest.mark.parametrize("method", METHODS)
def test_a_set_with_nothing_in_the_range_is_empty(method):
    terms = [s.Triangle(0, 1, 2), s.Triangle(11, 12, 13)]
    values = answers(method, terms, [[0, 0], [0, 1], [1, 1]], "min", "max", 0, 10, engine="numpy")
    assert values == pytest.approx([math.nan, math.nan, 1], nan_ok=True)


@pytest.mark.parametrize("seed", range(2))
def test_a_tuned_partition(seed):
    compare_tuned_partition(seed)


def test_a_flat_topped_curve_has_one_peak_under_a_sum():
    assert answers("smallest_of_max", [s.Bell(7, 2, 3)], [[0.4]], "product", "sum", 0, 10) == pytest.approx([7])


def test_known_strengths_and_an_implication_for_each_rule():
    """A rectangle of 2 by 0.5, and a triangle of area 1."""
    conclusions = [
        Conclusion(s.Rectangle(0, 2), 0.5, CONJUNCTIONS["min"]),
        Conclusion(s.Triangle(4, 6, 8), 0.5, CONJUNCTIONS["product"]),
    ]
    program = trace(lambda: [defuzzify(each, conclusions, DISJUNCTIONS["max"], 0, 10)[0] for each in METHODS], 0)
    assert compile_program(program, "numpy").row([])[0] == pytest.approx([3.5, 2, 1, 0, 6], abs=1e-9)


@pytest.mark.parametrize(
    ("method", "expected"), [("mean_of_max", [0.45, 0.15, 0.75]), ("bisector", [0.3, 0.3 - 2e-6, 0.6 + 2e-6])]
)
def test_far_from_zero_only_equal_sets_tie(method, expected):
    terms = [s.Triangle(1000000.0, 1000000.15, 1000000.3), s.Triangle(1000000.6, 1000000.75, 1000000.9)]
    strengths = [[0.5, 0.5], [0.5 + 1e-10, 0.5], [0.5, 0.5 + 1e-10]]
    found = answers(method, terms, strengths, "product", "sum", 1e6, 1e6 + 1) - 1e6
    assert found == pytest.approx(expected, abs=2e-7)


@pytest.mark.parametrize(
    ("seed", "case"),
    list(enumerate([("min", "max"), ("product", "probor"), ("product", "max"), ("product", "sum")] * 3)),
)
def test_known_straight_terms_need_no_loop(seed, case):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    terms, grid = random_terms(
        random, random.choice(STRAIGHT, 2 if case == ("product", "max") else 5), low, high, ["not"]
    )

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS[case[0]]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("centroid", conclusions, DISJUNCTIONS[case[1]], low, high)

    assert not any(isinstance(node, Loop) for node in trace(formula, len(terms)).nodes())
    compare(random, "centroid", terms, grid, *case, low, high, 1e-9, engine="numpy")


@pytest.mark.parametrize(("seed", "case"), list(enumerate([*product(list(METHODS)[2:], ["min", "product"])] * 3)))
def test_the_maxima_of_known_terms_in_order_need_no_loop(seed, case):
    random, (method, implication) = np.random.default_rng(seed), case
    low, high = RANGES[seed % len(RANGES)]
    tops = np.sort(random.uniform(low, high, 10)).reshape(5, 2)
    tops[:, 1] = np.where(random.random(5) < seed % 3 / 2, tops[:, 0], tops[:, 1])
    feet = np.sort(tops + (high - low) * random.choice([0, 0.1, 0.5], (5, 2)) * [-1, 1], axis=0)
    terms = [s.Trapezoid(a, *top, d) for (a, d), top in zip(feet.tolist(), tops.tolist(), strict=True)]

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS[implication]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify(method, conclusions, DISJUNCTIONS["max"], low, high)

    assert not any(isinstance(node, Loop) for node in trace(formula, len(terms)).nodes())
    strengths = random.choice([0, 0.05, 0.6, 1], (12, 5)) * random.choice([1, 1, 0.3], (12, 1))  # with many ties
    values = answers(method, terms, strengths, implication, "max", low, high, engine="numpy")
    for row, value in zip(strengths.tolist(), values, strict=True):
        BruteForce(terms, row, implication, "max", low, high, np.r_[feet, tops].ravel()).verify(method, value, 1e-9)


def test_a_scaled_partition():
    terms = s.straight.even_triangles(0, 10, 4)
    compare(np.random.default_rng(0), "centroid", terms, np.arange(4) * 10 / 3, "product", "max", 0, 10, 1e-9)


@pytest.mark.parametrize(("seed", "count"), list(enumerate([1, 3, 4, 3, 5])))
def test_known_curves_come_from_tables(seed, count):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed]
    names = random.choice([name for name in s.SHAPES if name not in STRAIGHT], count)
    terms, grid = random_terms(random, names, low, high, ["not", "very", "somewhat"])
    output = OutputSet.of(
        [Conclusion(each, 1.0, CONJUNCTIONS["min"]) for each in terms], DISJUNCTIONS["max"], low, high
    )
    assert trace(lambda: tabulated.mass(output), 0).outputs
    compare(random, "centroid", terms, grid, "min", "max", low, high, 1e-9, engine="numpy")


def test_an_export_agrees_with_the_tables_of_many_overlapping_curves():
    terms = [s.Bell(k / 2, 0.4 + k % 3 / 5, 1.3) for k in range(13)]
    strengths = random_strengths(np.random.default_rng(0), len(terms), 12)

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS["min"]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("centroid", conclusions, DISJUNCTIONS["max"], 0, 6)[:1]

    tables, walk = (trace(formula, len(terms), branches=is_export) for is_export in (False, True))
    assert [any(isinstance(node.operation, Spline) for node in each.nodes()) for each in (tables, walk)] == [
        True,
        False,
    ]
    assert sum(map(len, walk.tables)) < 500
    found, expected = (compile_program(each, "native").matrix(strengths) for each in (tables, walk))
    assert found == pytest.approx(expected, abs=6e-9)


def test_the_slopes_of_a_tabulated_centroid():
    terms = [s.Bell(2, 1, 1.5), s.Hedged(s.Gaussian(4, 2), "not"), s.Cosine(7, 5)]

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS["min"]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("centroid", conclusions, DISJUNCTIONS["max"], 0, 10)[:1]

    point, nudges = np.array([0.7, 0.2, 0.5]), 1e-4 * np.eye(3)
    slopes = compile_program(trace(lambda *x: reverse(Subgraph.of(formula, 3), x, [1.0])[1], 3), "numpy").row(point)[0]
    sets = [BruteForce(terms, row, "min", "max", 0, 10, [2]) for row in np.r_[point + nudges, point - nudges].tolist()]
    after, before = np.reshape([each.moments.sum() / each.areas.sum() for each in sets], (2, 3))
    assert slopes == pytest.approx((after - before) / 2e-4, abs=1e-5)


@pytest.mark.parametrize(("aggregation", "traced"), [("sum", False), ("max", True)])
def test_half_a_gaussian_is_not_taken_for_a_whole_one(aggregation, traced):
    terms = [s.HalfGaussian(2.0, -1.0), s.HalfGaussian(7.0, 1.0)]
    compare(np.random.default_rng(0), "centroid", terms, [2, 7], "min", aggregation, 0, 10, 1e-6, traced=traced)


@pytest.mark.parametrize(
    ("seed", "method", "implication", "aggregation", "names"),
    [
        (0, "centroid", "min", "max", ["bell"] * 5),
        (1, "centroid", "min", "max", ["gaussian2", "points", "sigmoid_difference"]),
        (2, "centroid", "product", "max", ["gaussian"] * 4),
        (3, "centroid", "min", "sum", ["cosine", "spike"]),
        (4, "centroid", "product", "sum", ["sigmoid", "arc"]),
        (5, "bisector", "product", "max", ["bell"] * 3),
        (6, "bisector", "min", "sum", ["semi_ellipse", "concave"]),
    ],
)
def test_tuned_curves(seed, method, implication, aggregation, names):
    random = np.random.default_rng(seed)
    low, high = RANGES[seed % len(RANGES)]
    terms, grid = random_terms(random, names, low, high, ["very", "somewhat"])
    strengths = random_strengths(random, len(terms), 5)
    strengths[1] *= 1e15
    values = answers(method, terms, strengths, implication, aggregation, low, high, traced="tuned")
    for row, value in zip(strengths.tolist(), values, strict=True):
        BruteForce(terms, row, implication, aggregation, low, high, grid).verify(method, value, 2e-9)


def test_tuned_curves_are_cut_into_cells_once_outside_the_loop():
    def simulation(width):
        def step(time, before):
            conclusions = [Conclusion(s.Bell(k, width, 2.0), 1 / (time + k), CONJUNCTIONS["min"]) for k in (1.0, 2.0)]
            return [before + defuzzify("centroid", conclusions, DISJUNCTIONS["max"], 0, 3)[0]]

        return loop(10, step, loop(10, step, [0.0]))

    program = trace(simulation, 1, is_hopeful=True)
    table = max((node for node in program.nodes() if isinstance(node, Allocation)), key=lambda node: node.size)
    assert table in program.body
    assert [node.size for node in program.nodes() if isinstance(node, Allocation)].count(table.size) == 1


def test_the_walk_takes_over_in_tails_that_the_cells_neglect():
    terms = [s.Gaussian(-2.0, 0.1), s.Gaussian(-4.0, 0.2)]
    compare(np.random.default_rng(0), "centroid", terms, np.linspace(0, 0.3, 3001), "product", "max", 0, 10, 1e-8)


def test_a_jump_just_past_another_joint():
    """The two count as one, so a cell starts before the jump."""
    terms = [s.Gaussian(5 - 1e-11, 0.1), s.Points((0.0, 5.0, 5.0, 6.0), (0.3, 0.0, 0.3, 1.0))]
    (value,) = answers("centroid", terms, [[0.1, 0.32]], "min", "max", 0, 10, traced="tuned")
    BruteForce(terms, [0.1, 0.32], "min", "max", 0, 10, [5, 6]).verify("centroid", value, 1e-9)


def test_a_curve_that_barely_pokes_through_another():
    """The steeper bell would touch the other at one place, but is a little too wide. So they cross twice, close together."""
    random, xs, rows, expected = np.random.default_rng(0), (np.arange(50_000) + 0.5) / 5000, [], []
    for way, slope in random.uniform([0.5, 2], [3, 5], (40, 2)).tolist():
        rows.append([3 + way - way * slope, way * slope / way ** (1 / slope) * (1 + 2e-5), slope])
        degrees = np.maximum(*(over(each.membership, xs) for each in (s.Bell(3, 1, 1), s.Bell(*rows[-1]))))
        expected.append(np.average(xs, weights=degrees))

    def formula(*numbers):
        conclusions = [Conclusion(each, 1.0, CONJUNCTIONS["min"]) for each in (s.Bell(3.0, 1.0, 1.0), s.Bell(*numbers))]
        return loop(1, lambda *_: defuzzify("centroid", conclusions, DISJUNCTIONS["max"], 0, 10)[:1], [0.0])

    found = compile_program(trace(formula, 3, is_hopeful=True), "native").matrix(np.array(rows))
    assert found.ravel() == pytest.approx(expected, abs=2e-8)


def test_a_bisector_at_the_end_of_a_cell_has_a_slope():
    """A faint term on the right adds its strength times its width of 2, and half of that must be passed at height 1."""

    def formula(faint):
        pairs = (s.Cosine(2.0, 2.0), 1.0), (s.Cosine(6.0, 2.0), faint)
        conclusions = [Conclusion(*pair, CONJUNCTIONS["min"]) for pair in pairs]
        return defuzzify("bisector", conclusions, DISJUNCTIONS["max"], 0, 10)[:1]

    program = trace(lambda x: forward(Subgraph.of(formula, 1), [x], [[1.0]])[1][0], 1)
    assert compile_program(program, "numpy").row([1e-12])[0] == pytest.approx([1], abs=1e-5)


@pytest.mark.parametrize(
    ("terms", "aggregation", "surplus", "degree"),
    [
        ([s.Triangle(-4.0, -3.0, -2.0), s.Triangle(-2.0, 0.0, 2.0), s.Triangle(2.0, 3.0, 4.0)], "max", 1, 0.5),
        ([s.Triangle(-4.0, -3.0, -2.0), s.Triangle(-2.0, 0.0, 2.0), s.Triangle(2.0, 3.0, 4.0)], "probor", 1, 0.5),
        ([s.Ramp(5.0, -5.0), s.Ramp(-5.0, 5.0)], "probor", 2.5, 0.4375),
    ],
)
def test_the_bisector_of_a_symmetric_set_has_a_slope(terms, aggregation, surplus, degree):
    """The last rule adds `surplus` more area on the right than on the left, and the middle has this `degree`."""

    def formula(last):
        strengths = [0.5] * (len(terms) - 1) + [last]
        conclusions = [Conclusion(*pair, CONJUNCTIONS["product"]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("bisector", conclusions, DISJUNCTIONS[aggregation], -5, 5)[:1]

    program = trace(lambda x: forward(Subgraph.of(formula, 1), [x], [[1.0]])[1][0], 1)
    assert compile_program(program, "numpy").row([0.5])[0] == pytest.approx([surplus / 2 / degree], abs=1e-4)


@pytest.mark.parametrize(("implication", "aggregation"), [("min", "sum"), ("product", "max")])
def test_known_curves_with_no_faint_tails_need_no_walk_and_an_export_has_no_cells(implication, aggregation):
    terms = [s.SemiEllipse(1.0, 4.0), s.Cosine(5.0, 4.0), s.Bell(9.0, 1.0, 2.0)]

    def formula(*strengths):
        conclusions = [Conclusion(*pair, CONJUNCTIONS[implication]) for pair in zip(terms, strengths, strict=True)]
        return defuzzify("centroid", conclusions, DISJUNCTIONS[aggregation], 0, 10)[:1]

    program, rows = trace(formula, 3, is_hopeful=True), [[1e-300, 3e-300, 0], [1e-30, 0, 2e-30]]
    assert not program.faults and sum(map(len, trace(formula, 3, is_printed=True).tables)) < 100
    for row, (value,) in zip(rows, compile_program(program, "numpy").matrix(np.array(rows)), strict=True):
        BruteForce(terms, row, implication, aggregation, 0, 10, np.arange(11)).verify("centroid", value, 1e-8)
