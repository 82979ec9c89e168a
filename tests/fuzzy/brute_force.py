"""Random output sets, and their answers by brute force: a dense grid, refined wherever Simpson's rule has not settled."""

import math
from functools import reduce

import numpy as np
import pytest

from rulelang.backends.engines import compile_program
from rulelang.stdlib.fuzzy import shapes as s
from rulelang.stdlib.fuzzy.defuzzify import Conclusion, defuzzify
from rulelang.stdlib.fuzzy.norms import CONJUNCTIONS, DISJUNCTIONS
from rulelang.stdlib.graph import UNTRACED, loop, over, trace

pytestmark = pytest.mark.usefixtures("as_drafts")

STRAIGHT = ["triangle", "trapezoid", "rectangle", "ramp", "points", "binary"]
RANGES = [(0.0, 10.0), (-1.0, 1.0), (1e6, 1e6 + 1), (-3e-4, 5e-4), (-500.0, -20.0)]


def random_shape(random, name, centre, width):
    """A shape that does all its bending within some tens of widths of the centre."""
    a, b, c, d = (centre + width * np.sort(random.uniform(-1, 1, 4))).tolist()
    sign, size = float(random.choice([-1, 1])), random.uniform(0.2, 0.6) * width
    ends = (a, d) if sign > 0 else (d, a)
    inner = (b, c) if random.random() < 0.7 else (c, b)
    parameters = {
        "triangle": (a, [a, b, b, b, d][random.integers(5)], d),
        "trapezoid": [(a, b, c, d), (a, b, c, d), (a, a, c, d), (-math.inf, -math.inf, c, d)][random.integers(4)],
        "points": ((a, b, b, c, d), tuple(random.choice([0, 0, 0.3, 0.8, 1], 5).tolist())),
        "bell": (centre, size, random.uniform(0.6, 3)),
        "gaussian2": (inner[0], size, inner[1], size / 2),
        "sigmoid": (centre, sign * 2 / size),
        "sigmoid_difference": (a, 3 / size, d, sign * 2 / size),
        "sigmoid_excess": (a, 3 / size, d, 2 / size),
        "half_gaussian": (centre, sign * size),
        "sigmoid_product": (a, 3 / size, d, -2 / size),
        "pi_shape": (a, *inner, d),
        **dict.fromkeys(["gaussian", "cosine", "spike"], (centre, size)),
        **dict.fromkeys(["rectangle", "s_shape", "z_shape"], (a, d)),
    }
    return s.SHAPES[name](*parameters.get(name, ends))


def random_terms(random, names, low, high, hedges):
    """Shapes, and a grid that sees each of them."""
    terms, grids = [], []
    for name in names:
        centre = random.uniform(low, high)
        width = (high - low) * random.choice([1e-4, 0.1, 0.3, 0.6, 1.5], p=[0.15, 0.15, 0.3, 0.3, 0.1])
        shape = random_shape(random, name, centre, float(width))
        grids += [centre + width * np.sinh(np.linspace(-6, 6, 1501)) / 4, shape.parameters()]
        if random.random() < 0.15:
            shape = s.Hedged(shape, str(random.choice(hedges)))
        if random.random() < 0.15:
            shape = s.Scaled(shape, random.uniform(0.2, 1))
        terms.append(shape)
    return terms, np.concatenate(grids)


def random_strengths(random, count, rows):
    strengths = random.random((rows, count))
    strengths[1] *= 1e-30
    strengths[2] = random.choice([0.25, 0.6])
    strengths[3] = random.choice([0, 0.5, 1], count)
    strengths[4:] *= random.random((rows - 4, count)) < 0.6
    return strengths


def answers(
    method, terms, strengths, implication, aggregation, low, high, traced=False, ordered=False, engine="native"
):
    """The value for each row of strengths, or NaN where the set is empty.

    Terms that are `traced="tuned"` keep their numbers through a loop, as in a simulation. They must need no walk.
    """
    parameters = [number for term in terms for number in term.parameters()] if traced else []

    def formula(*inputs):
        given = iter(inputs[len(terms) :])
        shapes = [term.with_parameters(given) for term in terms] if traced else terms
        conclusions = [Conclusion(*pair, CONJUNCTIONS[implication]) for pair in zip(shapes, inputs, strict=False)]
        return defuzzify(method, conclusions, DISJUNCTIONS[aggregation], low, high, ordered=ordered)

    def in_loop(*inputs):
        return loop(1, lambda *_: formula(*inputs), (0.0, False))

    strengths, is_tuned = np.array(strengths, dtype=float), traced == "tuned"
    columns = [*strengths.T, *(np.full(len(strengths), number) for number in parameters)]
    program = trace(in_loop if is_tuned else formula, len(columns), is_hopeful=is_tuned)
    batch = compile_program(program, engine).rows(columns, len(strengths))
    assert not batch.statuses.any() and program.faults == (UNTRACED,) * is_tuned
    values, exists = batch.outputs
    return np.where(exists, values, np.nan)


class BruteForce:
    """All places are measured from `low`."""

    def __init__(self, terms, strengths, implication, aggregation, low, high, grid):
        origin = low if abs(low) > 100 * (high - low) else 0.0
        self.origin, self.span = origin, high - low
        self.terms = list(zip((term.shifted(lambda x: x - origin) for term in terms), strengths, strict=True))
        self.norms = CONJUNCTIONS[implication], DISJUNCTIONS[aggregation]
        places = np.unique(np.clip(np.r_[grid, np.linspace(low, high, 2001)], low, high) - origin)
        starts, ends, done, scale = places[:-1], places[1:], [], None
        for depth in range(25):
            xs = np.linspace(starts, ends, 5)
            ys, widths = self.degree(xs), ends - starts
            weights = np.array([1, 4, 2, 4, 1]) / 12
            areas = weights @ ys * widths
            scale = scale or areas.sum()
            rough = abs(np.array([1, -4, 6, -4, 1]) @ ys) * widths > 1e-14 * scale + 1e-320
            rough &= depth < 24 and len(starts) < 100_000
            done.append(np.array([starts, ends, areas, weights @ (xs * ys) * widths])[:, ~rough])
            starts, ends = xs[:-1, rough].ravel(), xs[1:, rough].ravel()
            if not rough.any():
                break
        cells = np.concatenate(done, axis=1)
        self.starts, self.ends, self.areas, self.moments = cells[:, np.lexsort(cells[1::-1])]

    def degree(self, xs):
        implication, aggregation = self.norms
        return over(lambda x: reduce(aggregation, (implication(a, term.membership(x)) for term, a in self.terms)), xs)

    def area_up_to(self, x):
        cell = max(0, np.searchsorted(self.starts, x) - 1)
        xs = np.linspace(self.starts[cell], np.clip(x, self.starts[0], self.ends[-1]), 3)
        return self.areas[:cell].sum() + np.array([1, 4, 1]) @ self.degree(xs) / 6 * (xs[2] - xs[0])

    def bounds_of_maxima(self, method):
        """The least and the greatest answer, as degrees count as highest from exactly to within rounding."""
        xs = np.r_[self.starts, self.ends[-1]]
        for _ in range(12):  # closes in on peaks, and on the edges of plateaus
            ys = self.degree(xs)
            top = ys >= ys.max() * (1 - 1e-14)
            edges = np.flatnonzero(top[:-1] != top[1:])[:200]
            xs = np.unique(np.r_[xs, np.linspace(xs[edges], xs[edges + 1], 9).ravel()])
        ys, found = self.degree(xs), []
        for tie in (0, 1e-14, 1e-11):
            top = ys >= ys.max() * (1 - tie)
            firsts, lasts = xs[top & ~np.r_[False, top[:-1]]], xs[top & ~np.r_[top[1:], False]]
            middles, lengths = (firsts + lasts) / 2, lasts - firsts
            mean = np.average(middles, weights=lengths if lengths.sum() > 1e-7 * self.span else None)
            found.append({"smallest_of_max": firsts[0], "largest_of_max": lasts[-1], "mean_of_max": mean}[method])
            if (lengths > 1e-7 * self.span).any() and np.ptp(ys[top]) > 0 and tie > 1e-14:
                # A curve that is level to within rounding still has a true peak, somewhere on that stretch.
                found += [firsts[0], lasts[-1]] if abs(found[-1] - found[0]) > 1e-9 * self.span else []
        return min(found), max(found)

    def verify(self, method, value, tolerance):
        area, slack, value = self.areas.sum(), tolerance * self.span, value - self.origin
        # These implications can keep only the places where a degree is 1, which rounding alone gives a width.
        is_sliver = self.norms[0].name in ("bounded_difference", "drastic_product", "nilpotent_min") and (
            (self.ends - self.starts)[self.areas > 0].sum() < 1e-4 * self.span
        )
        if area < 1e-300 or is_sliver:
            assert math.isnan(value) or self.starts[0] - slack <= value <= self.ends[-1] + slack
        elif method == "centroid":
            assert value == pytest.approx(self.moments.sum() / area, abs=slack, rel=0)
        elif method == "bisector":
            assert self.area_up_to(value - slack) <= area * (0.5 + 1e-11)
            assert self.area_up_to(value + slack) >= area * (0.5 - 1e-11)
        else:
            least, greatest = self.bounds_of_maxima(method)
            assert least - slack <= value <= greatest + slack


def compare(random, method, terms, grid, implication, aggregation, low, high, tolerance, rows=5, **options):
    strengths = random_strengths(random, len(terms), rows)
    values = answers(method, terms, strengths, implication, aggregation, low, high, **options)
    for row, value in zip(strengths, values, strict=True):
        BruteForce(terms, row.tolist(), implication, aggregation, low, high, grid).verify(method, value, tolerance)
