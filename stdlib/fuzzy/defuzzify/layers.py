"""The centroid of a union of clipped, known, straight-sided terms in any arrangement, in closed form.

The terms' outlines cut the plane into regions, each of which lies under one set of terms. The union holds a region up
to the greatest strength in its set. A region is a stack of layers, and a layer's mass is a polynomial in that level.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet
from rulelang.stdlib.fuzzy.defuzzify.polygon import straight_cells
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import Number, fold, maximum, minimum, multiply_add

MOST_LINES = 8  # in one cell
MOST_CELLS = 100
MOST_LAYERS = 300
WIDEST = 1e100  # of a range whose moments surely fit a float


class Line(NamedTuple):
    """In exact fractions, so that the edges which two parts of a region share cancel."""

    offset: Fraction
    slope: Fraction

    def at(self, x: Fraction) -> Fraction:
        return self.offset + self.slope * x


GROUND = Line(Fraction(0), Fraction(0))

# At each level, the edges that begin or end there. An edge gives the place from the level, and counts 1 on a right side.
Boundary: TypeAlias = dict[Fraction, Counter[Line]]


class Layer(NamedTuple):
    """The polynomials are in the share of its thickness that is filled. They begin with the first power."""

    bottom: float
    thickness: float
    area: tuple[float, ...]
    moment: tuple[float, ...]

    def below(self, level: Number) -> Mass:
        share = level * (1 / self.thickness)
        if self.bottom:
            share = maximum(multiply_add(level, 1 / self.thickness, -self.bottom / self.thickness), 0.0)
        share = minimum(1.0, share)
        return Mass(share * _polynomial(self.area, share), share * _polynomial(self.moment, share))


def _polynomial(coefficients: tuple[Number, ...], x: Number) -> Number:
    """Lowest power first."""
    first, *rest = coefficients
    return multiply_add(_polynomial(tuple(rest), x), x, first) if any(each != 0 for each in rest) else first


def mass(output: OutputSet) -> Mass | None:
    """None if the set is not of this kind."""
    cells = straight_cells(output, MOST_LINES) if output.is_clipped_union and output.span < WIDEST else None
    if not cells or len(cells) > MOST_CELLS:
        return None
    regions: dict[frozenset[int], Boundary] = defaultdict(lambda: defaultdict(Counter))
    for cell in cells:
        lines = {line.conclusion: _line(output.shapes[line.conclusion], cell.start) for line in cell.lines}
        _divide(Fraction(cell.start), Fraction(cell.end), lines, regions)
    layers = [(terms, layer) for terms, boundary in regions.items() for layer in _layers(boundary)]
    if len(layers) > MOST_LAYERS:
        return None
    strengths = [conclusion.strength for conclusion in output.conclusions]
    return Mass.sum(layer.below(fold(maximum, (strengths[i] for i in sorted(terms)))) for terms, layer in layers)


def _line(shape: Shape, start: float) -> Line:
    """The side of a shape just to the right of a place."""
    corners = [(float(x), float(degree)) for x, degree in shape.outline() or ()]
    after = bisect_right(corners, start, key=lambda corner: corner[0])
    if after in (0, len(corners)):
        return Line(Fraction(corners[-1 if after else 0][1]), Fraction(0))
    x0, y0, x1, y1 = map(Fraction, corners[after - 1] + corners[after])
    slope = (y1 - y0) / (x1 - x0)
    return Line(y0 - slope * x0, slope)


def _divide(start: Fraction, end: Fraction, lines: dict[int, Line], regions: dict[frozenset[int], Boundary]) -> None:
    """Adds each part of a cell to its region, by going round it against the clock."""
    pairs = combinations(lines.values(), 2)
    crossings = {(b.offset - a.offset) / (a.slope - b.slope) for a, b in pairs if a.slope != b.slope}
    for left, right in pairwise([start, *sorted(x for x in crossings if start < x < end), end]):
        ranked = sorted(lines, key=lambda term: lines[term].at((left + right) / 2), reverse=True)
        for count, (upper, lower) in enumerate(pairwise([*(lines[term] for term in ranked), GROUND]), 1):
            levels = [lower.at(left), lower.at(right), upper.at(right), upper.at(left)]
            edges = [_inverse(lower), Line(right, Fraction(0)), _inverse(upper), Line(left, Fraction(0))]
            boundary = regions[frozenset(ranked[:count])]
            for edge, (first, last) in zip(edges, pairwise([*levels, levels[0]]), strict=True):
                if first != last:
                    boundary[first][edge] += 1
                    boundary[last][edge] -= 1


def _inverse(line: Line) -> Line:
    return Line(-line.offset / line.slope, 1 / line.slope) if line.slope else line


def _layers(boundary: Boundary) -> Iterator[Layer]:
    """By Green's theorem, the area is the integral of x around the boundary, and the moment is that of x² / 2."""
    edges: Counter[Line] = Counter()
    for bottom, top in pairwise(sorted(level for level, changes in boundary.items() if any(changes.values()))):
        edges.update(boundary[bottom])
        thickness = top - bottom
        sides = [(sign * thickness, edge.at(bottom), edge.slope * thickness) for edge, sign in edges.items() if sign]
        if sides and thickness > 1e-14 * top + 1e-300:  # A thinner one comes of rounding in the corners.
            parts = [[k * x, k * run / 2, k * x * x / 2, k * x * run / 2, k * run * run / 6] for k, x, run in sides]
            sums = tuple(float(sum(column)) for column in zip(*parts, strict=True))
            yield Layer(float(bottom), float(thickness), sums[:2], sums[2:])
