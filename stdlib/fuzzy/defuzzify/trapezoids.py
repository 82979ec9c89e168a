"""The centroid of triangles, trapezoids and ramps in closed form, by integrating over the level, not along the axis.

At level h a term is an interval between two straight sides, there while h is below the rule's strength. If the
terms are in order, the length of their union is the sum of their lengths, less the overlap of each pair that has no
term between them at that level.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet
from rulelang.stdlib.fuzzy.shapes import Ramp, Shape
from rulelang.stdlib.fuzzy.shapes.base import every
from rulelang.stdlib.fuzzy.shapes.straight import FourCornered
from rulelang.stdlib.graph import (
    Buffer,
    Number,
    Truth,
    clamp,
    divide,
    fold,
    indexable,
    is_traced,
    loop,
    maximum,
    minimum,
    multiply_add,
    negation,
    repeat,
    select,
    total,
)

MOST_UNROLLED = 100
BEYOND = 100  # how many ranges away an endless side is put, so that it stays in order with its neighbours' sides
OUTER = 2  # how many traced terms at each end may pass the end of the range, at full speed


class Corners(NamedTuple):
    left: Number
    left_top: Number
    right_top: Number
    right: Number

    def overlap(self, later: "Corners") -> "Corners":
        """Its sides may meet below level 1."""
        return Corners(later.left, later.left_top, self.right_top, self.right)


class Slab(NamedTuple):
    """A layer of a term. Its width and its middle are given at the bottom, with their rates of change upward."""

    bottom: Number
    top: Number
    width: Number
    widening: Number
    middle: Number
    drift: Number

    def below(self, level: Number, highest: float = math.inf) -> Mass:
        """The level is sure not to pass `highest`."""
        depth = level if not is_traced(self.top) and self.top >= highest else minimum(level, self.top)
        if self.bottom != 0:
            depth = maximum(depth - self.bottom, 0.0)
        area = depth * multiply_add(depth, self.widening / 2, self.width)
        if not is_traced(self.drift) and not is_traced(self.width) and abs(self.drift) <= 1e-14 * self.width:
            return Mass(area, area * self.middle)
        linear = (self.width * self.drift + self.widening * self.middle) / 2
        cubic = self.widening * self.drift / 3
        return Mass(area, depth * multiply_add(depth, multiply_add(depth, cubic, linear), self.width * self.middle))


def mass(output: OutputSet, ordered: bool) -> Mass | None:
    """None if the set is not of this kind."""
    found = {shape: corners_of(shape, output) for shape in output.shapes}
    terms = {shape: corners for shape, corners in found.items() if corners}
    if len(terms) < len(found) or not output.is_straight:
        return None
    if output.aggregation.name == "sum":
        return _sum(terms, output)
    if not output.is_clipped_union:
        return None
    strengths = [conclusion.strength for conclusion in output.conclusions]
    if output.is_known:
        return _known_union(list(terms.values()), strengths, output)
    return _traced_union(list(terms.values()), strengths, output) if ordered else None


def corners_of(shape: Shape, output: OutputSet) -> Corners | None:
    """An endless side becomes a vertical one, outside the range."""
    if isinstance(shape, FourCornered):
        left, left_top, right_top, right = shape.corners()
    elif isinstance(shape, Ramp) and shape.is_known:
        rising = shape.zero_at, shape.one_at, math.inf, math.inf
        falling = -math.inf, -math.inf, shape.one_at, shape.zero_at
        left, left_top, right_top, right = rising if shape.zero_at < shape.one_at else falling
    else:
        return None
    beyond = BEYOND * output.span
    first = minimum(output.low - beyond, select(right < math.inf, right_top, math.inf))
    last = maximum(output.high + beyond, select(left > -math.inf, left_top, -math.inf))
    return Corners(
        *(select(left > -math.inf, corner, first) for corner in (left, left_top)),
        *(select(right < math.inf, corner, last) for corner in (right_top, right)),
    )


def _closes_at(gap: Number, rate: Number) -> Number:
    return select(gap > 0, divide(gap, rate), 0.0)


def _slabs(term: Corners, low: float | None, high: float | None) -> list[Slab]:
    """The part of a term between `low` and `high`, each None if the term can't pass it."""
    left_run, right_run = term.left_top - term.left, term.right - term.right_top
    top = minimum(1.0, _closes_at(term.right - term.left, left_run + right_run))
    # Below these levels, the end of the range stands in for the side.
    left_knee: Number = 0.0
    right_knee: Number = 0.0
    if low is not None:
        top = minimum(top, _closes_at(term.right - low, right_run))
        left_knee = _closes_at(low - term.left, left_run)
    if high is not None:
        top = minimum(top, _closes_at(high - term.left, left_run))
        right_knee = _closes_at(term.right - high, right_run)
    knees = [minimum(knee, top) for knee in (left_knee, right_knee) if knee != 0]
    if len(knees) == 2:
        knees = [minimum(*knees), maximum(*knees)]

    slabs = []
    for bottom, ceiling in pairwise([0.0, *knees, top]):
        if bottom == ceiling:
            continue
        left, right = term.left + bottom * left_run, term.right - bottom * right_run
        left_rate, right_rate = left_run, right_run
        if low is not None:
            left, left_rate = maximum(low, left), select(bottom < left_knee, 0.0, left_run)
        if high is not None:
            right, right_rate = minimum(high, right), select(bottom < right_knee, 0.0, right_run)
        slabs.append(
            Slab(
                bottom, ceiling, right - left, -left_rate - right_rate, (left + right) / 2, (left_rate - right_rate) / 2
            )
        )
    return slabs


def _below(slabs: Sequence[Slab], level: Number, highest: float = math.inf) -> Mass:
    return Mass.sum(slab.below(level, highest) for slab in slabs)


def _between(slabs: Sequence[Slab], floor: Number, level: Number) -> Mass:
    return _below(slabs, level).minus(_below(slabs, minimum(floor, level)))


def _sum(terms: dict[Shape, Corners], output: OutputSet) -> Mass:
    slabs = {shape: _slabs(corners, output.low, output.high) for shape, corners in terms.items()}
    parts = []
    clipped = defaultdict(list)
    for shape, strength, implication in output.conclusions:
        if implication.name == "product":
            parts.append(_below(slabs[shape], 1.0).times(strength))
        else:
            clipped[shape].append([strength])
    parts += [Mass.sum_over(rows, partial(_below, slabs[shape]), 16) for shape, rows in clipped.items()]
    return Mass.sum(parts)


def _sides(term: Corners, level: Number, output: OutputSet) -> list[Number]:
    sides = term.left + level * (term.left_top - term.left), term.right + level * (term.right_top - term.right)
    return [clamp(side, output.low, output.high) for side in sides]


def _precedes(term: Corners, later: Corners, output: OutputSet) -> bool:
    """Whether, within the range, neither side of a known term is ever right of the same side of the later one."""
    if all(a <= b for a, b in zip(term, later, strict=True)):
        return True
    levels = {0.0, 1.0, *(slab.top for each in (term, later) for slab in _slabs(each, output.low, output.high))}
    return all(
        a <= b
        for level in levels
        for a, b in zip(_sides(term, level, output), _sides(later, level, output), strict=True)
    )


def _overlapping(terms: list[Corners]) -> Iterator[tuple[int, int]]:
    """The terms are known and in order."""
    for i, term in enumerate(terms):
        for j in range(i + 1, len(terms)):
            if terms[j].left >= term.right:
                break
            yield i, j


def in_known_order(terms: list[Corners], output: OutputSet) -> list[int] | None:
    """Their places in the list, from left to right. None if one lies inside another at some level."""
    order = sorted(range(len(terms)), key=lambda i: sum(map(float, _sides(terms[i], 0.5, output))))
    return order if all(_precedes(terms[i], terms[j], output) for i, j in pairwise(order)) else None


def _known_union(terms: list[Corners], strengths: list[Number], output: OutputSet) -> Mass | None:
    if not (order := in_known_order(terms, output)):
        return None
    terms, strengths = [terms[i] for i in order], [strengths[i] for i in order]
    pairs = list(islice(_overlapping(terms), MOST_UNROLLED + 1))
    if len(pairs) > MOST_UNROLLED:
        return None
    cut = partial(_slabs, low=output.low, high=output.high)
    overlaps = []
    for i, j in pairs:
        slabs, level = cut(terms[i].overlap(terms[j])), minimum(strengths[i], strengths[j])
        inner = strengths[i + 1 : j]
        overlaps.append(_between(slabs, fold(maximum, inner), level) if inner else _below(slabs, level))
    wholes = map(partial(_below, highest=output.highest), map(cut, terms), strengths)
    return Mass.sum(wholes).minus(Mass.sum(overlaps))


def _in_order(term: Sequence[Number], later: Sequence[Number]) -> Truth:
    return every(*(a <= b for a, b in zip(term, later, strict=True)))


def _traced_union(terms: list[Corners], strengths: list[Number], output: OutputSet) -> Mass:
    """Nearly always only neighbours' overlaps count, and only the outer terms pass the ends of the range."""
    last = len(terms) - 1

    def part(i: int, j: int) -> Mass:
        low, high = output.low if j < OUTER else None, output.high if i > last - OUTER else None
        return _below(_slabs(terms[i].overlap(terms[j]), low, high), minimum(strengths[i], strengths[j]))

    wholes, overlaps = (part(i, i) for i in range(last + 1)), (part(i, i + 1) for i in range(last))
    usual = Mass.sum(wholes).minus(Mass.sum(overlaps))

    laid_out = every(
        *(_in_order(a, b) for a, b in pairwise(terms)),
        *(term.left >= output.low for term in terms[OUTER:][:1]),
        *(term.right <= output.high for term in terms[:-OUTER][-1:]),
    )
    apart = every(*(a.right <= b.left for a, b in zip(terms, terms[2:], strict=False)))
    before = list(accumulate(strengths, maximum))
    no_valley = every(*(strengths[i] >= minimum(before[i - 1], strengths[i + 1]) for i in range(1, last)))
    unusual = negation(laid_out & (apart | no_valley))
    # A loop of at most one turn is a branch.
    return Mass(*loop(1, lambda *_: _every_pair(terms, strengths, output), usual, lambda *_: unusual))


def _every_pair(terms: list[Corners], strengths: list[Number], output: OutputSet) -> Mass:
    count = len(terms)
    *corners, ranked_strengths = _ranked(terms, strengths)

    def from_term(i: Number, *so_far: Number) -> Sequence[Number]:
        term, strength = Corners(*(column[i] for column in corners)), ranked_strengths[i]

        def with_later(offset: Number, area: Number, moment: Number, floor: Number) -> Sequence[Number]:
            """At offset 0 the overlap is the term itself, which is added."""
            later, level = Corners(*(column[i + offset] for column in corners)), ranked_strengths[i + offset]
            part = _between(_slabs(term.overlap(later), output.low, output.high), floor, minimum(strength, level))
            part = part.times(select(offset > 0, -1.0, 1.0))
            return area + part.area, moment + part.moment, select(offset > 0, maximum(floor, level), 0.0)

        def matters(offset: Number, _area: Number, _moment: Number, floor: Number) -> Truth:
            return (i + offset < count) & (floor < strength)

        return loop(count, with_later, (*so_far, 0.0), matters)[:2]

    return Mass(*loop(count, from_term, (0.0, 0.0)))


def _ranked(terms: list[Corners], strengths: list[Number]) -> list[Buffer]:
    """The four corners and the strength, each as an array with the terms from left to right."""
    count = len(terms)
    given = [indexable(column) for column in (*zip(*terms, strict=True), strengths)]
    ranked = [Buffer(count) for _ in given]

    def key(index: Number) -> Number:
        return total(column[index] for column in given[:4])

    def place(i: Number) -> None:
        own = key(i)

        def count_earlier(j: Number, rank: Number) -> list[Number]:
            other = key(j)
            return [rank + select((other < own) | (other <= own) & (j < i), 1.0, 0.0)]

        (rank,) = loop(count, count_earlier, [0.0])
        for source, target in zip(given, ranked, strict=True):
            target.store(rank, source[i])

    repeat(count, place, 0)
    return ranked
